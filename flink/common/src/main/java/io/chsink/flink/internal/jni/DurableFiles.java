package io.chsink.flink.internal.jni;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileSystem;
import org.apache.flink.util.function.BiConsumerWithException;

/**
 * Reads and writes whole files on a Flink file system. It neither renames nor appends, so that it
 * works on S3. The engine handles local files itself.
 */
final class DurableFiles {
    static final int BUFFER_BYTES = 64 * 1024;

    private DurableFiles() {}

    /**
     * Converts a local path to the "file:" form that the engine recognizes. Others are unchanged.
     */
    static String toEnginePath(String path) {
        if (path.isBlank()) {
            return path;
        }
        Path parsed = new Path(path);
        String scheme = parsed.toUri().getScheme();
        return "file".equals(scheme != null ? scheme : FileSystem.getDefaultFsUri().getScheme())
                ? "file:" + LocalFileSystem.getSharedInstance().pathToFile(parsed).getAbsolutePath()
                : path;
    }

    /** Returns once the file is durable. A null part is empty. */
    static void write(Path path, ByteBuffer[] parts) throws IOException {
        byte[] buffer = new byte[BUFFER_BYTES];
        try (FSDataOutputStream out =
                path.getFileSystem().create(path, FileSystem.WriteMode.OVERWRITE)) {
            for (ByteBuffer part : parts) {
                while (part != null && part.hasRemaining()) {
                    int size = Math.min(part.remaining(), buffer.length);
                    part.get(buffer, 0, size);
                    out.write(buffer, 0, size);
                }
            }
            try {
                out.sync();
            } catch (UnsupportedOperationException ignored) {
                // An object store has no sync: closing the stream uploads the file.
            }
        }
    }

    /** Returns false only if the file is certainly missing. */
    static boolean read(Path path, BiConsumerWithException<byte[], Integer, IOException> receiver)
            throws IOException {
        try (InputStream in = path.getFileSystem().open(path)) {
            byte[] buffer = new byte[BUFFER_BYTES];
            for (int size = in.read(buffer); size >= 0; size = in.read(buffer)) {
                receiver.accept(buffer, size);
            }
            return true;
        } catch (IOException e) {
            // flink-s3-fs-presto reports a missing file at the first read, and with its own class.
            if (isMissing(path)) {
                return false;
            }
            throw e;
        }
    }

    /** Returns Unix milliseconds, or -1 if the file is missing. */
    static long getModifiedTime(Path path) throws IOException {
        try {
            return path.getFileSystem().getFileStatus(path).getModificationTime();
        } catch (FileNotFoundException e) {
            return -1;
        }
    }

    static List<String> list(Path directory) throws IOException {
        List<String> names = new ArrayList<>();
        if (!isMissing(directory)) {
            FileStatus[] entries = directory.getFileSystem().listStatus(directory);
            if (entries == null) {
                throw new IOException("Cannot list " + directory);
            }
            for (FileStatus entry : entries) {
                names.add(entry.getPath().getName());
            }
        }
        return names;
    }

    static void remove(Path path) throws IOException {
        if (!path.getFileSystem().delete(path, false) && !isMissing(path)) {
            throw new IOException("Cannot remove " + path);
        }
    }

    private static boolean isMissing(Path path) throws IOException {
        return !path.getFileSystem().exists(path);
    }
}
