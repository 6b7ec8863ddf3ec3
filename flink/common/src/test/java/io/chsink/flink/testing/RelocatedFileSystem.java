package io.chsink.flink.testing;

import java.io.File;
import java.net.URI;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileSystem;

/** Maps relocated://root to a local directory, so that paths in a stored savepoint stay valid. */
public final class RelocatedFileSystem implements FileSystemFactory {
    public static final String ROOT = "relocated://root";

    private static volatile File rootDirectory;

    public static void setRootDirectory(java.nio.file.Path directory) {
        rootDirectory = directory.toFile();
    }

    @Override
    public String getScheme() {
        return "relocated";
    }

    @Override
    public FileSystem create(URI uri) {
        return new LocalFileSystem() {
            @Override
            public URI getUri() {
                return URI.create(ROOT);
            }

            @Override
            public File pathToFile(Path path) {
                return new File(rootDirectory, path.getPath());
            }
        };
    }
}
