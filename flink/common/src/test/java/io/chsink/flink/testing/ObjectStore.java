package io.chsink.flink.testing;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileSystem;

/**
 * Local files under the scheme store:, with no rename and no sync. A file appears when it is
 * closed.
 */
public final class ObjectStore implements FileSystemFactory {
    private static final Map<String, Integer> WRITE_COUNTS = new ConcurrentHashMap<>();

    /**
     * How often each file under {@code directory} was written. GCS limits the write rate per
     * object.
     */
    public static Map<String, Integer> getWriteCounts(java.nio.file.Path directory) {
        Map<String, Integer> counts = new HashMap<>(WRITE_COUNTS);
        counts.keySet().removeIf(path -> !path.startsWith(directory.toString()));
        return counts;
    }

    public static String toUri(java.nio.file.Path localPath) {
        return "store://bucket" + localPath;
    }

    @Override
    public String getScheme() {
        return "store";
    }

    @Override
    public FileSystem create(URI uri) {
        return new LocalFileSystem() {
            @Override
            public URI getUri() {
                return URI.create("store://bucket");
            }

            @Override
            public boolean rename(Path source, Path target) {
                throw new UnsupportedOperationException("rename");
            }

            @Override
            public FSDataOutputStream create(Path path, WriteMode mode) {
                WRITE_COUNTS.merge(path.getPath(), 1, Integer::sum);
                return new Upload(new Path(path.getPath()), mode);
            }
        };
    }

    private static final class Upload extends FSDataOutputStream {
        private final ByteArrayOutputStream content = new ByteArrayOutputStream();
        private final Path localPath;
        private final FileSystem.WriteMode mode;

        Upload(Path localPath, FileSystem.WriteMode mode) {
            this.localPath = localPath;
            this.mode = mode;
        }

        @Override
        public long getPos() {
            return content.size();
        }

        @Override
        public void write(int value) {
            content.write(value);
        }

        @Override
        public void flush() {}

        @Override
        public void sync() {
            throw new UnsupportedOperationException("sync");
        }

        @Override
        public void close() throws IOException {
            try (var out = LocalFileSystem.getSharedInstance().create(localPath, mode)) {
                content.writeTo(out);
            }
        }
    }
}
