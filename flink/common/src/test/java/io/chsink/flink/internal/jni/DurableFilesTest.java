package io.chsink.flink.internal.jni;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.ObjectStore;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import org.apache.flink.core.fs.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@AnyFlink
class DurableFilesTest {
    @TempDir java.nio.file.Path directory;

    @Test
    void writesReplacesListsAndRemoves() throws IOException {
        Path parent = new Path(ObjectStore.toUri(directory) + "/a/b");
        Path file = new Path(parent, "file");
        assertThat(DurableFiles.list(parent)).isEmpty();
        assertThat(DurableFiles.read(file, (buffer, size) -> {})).isFalse();

        byte[] data = new byte[3 * DurableFiles.BUFFER_BYTES];
        new Random(1).nextBytes(data);
        DurableFiles.write(file, new ByteBuffer[] {ByteBuffer.allocate(2 * data.length)});
        DurableFiles.write(
                file,
                new ByteBuffer[] {
                    ByteBuffer.wrap(data, 0, 5), null, ByteBuffer.wrap(data, 5, data.length - 5)
                });
        var content = new ByteArrayOutputStream();
        assertThat(DurableFiles.read(file, (buffer, size) -> content.write(buffer, 0, size)))
                .isTrue();
        assertThat(content.toByteArray()).isEqualTo(data);
        assertThat(DurableFiles.list(parent)).containsExactly("file");

        DurableFiles.remove(file);
        DurableFiles.remove(file);
        assertThat(DurableFiles.list(parent)).isEmpty();
    }

    @Test
    void normalizesLocalPathsForTheEngine() {
        for (String path :
                List.of(
                        "/a b/c%20",
                        "file:/a b/c%20/", "file:///a b//c%20", "file://localhost/a b/c%20")) {
            assertThat(DurableFiles.toEnginePath(path)).isEqualTo("file:/a b/c%20");
        }
        assertThat(DurableFiles.toEnginePath("a"))
                .isEqualTo("file:" + System.getProperty("user.dir") + "/a");
        assertThat(DurableFiles.toEnginePath("s3://bucket/a")).isEqualTo("s3://bucket/a");
    }

    @Test
    void unreadableFileIsNotReportedAsMissing() {
        assertThatThrownBy(
                        () ->
                                DurableFiles.read(
                                        new Path(ObjectStore.toUri(directory)),
                                        (buffer, size) -> {}))
                .isInstanceOf(IOException.class);
    }
}
