package io.chsink.flink.internal.jni;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.testing.AnyFlink;
import java.io.IOException;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.util.ChildFirstClassLoader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@AnyFlink
class NativeLibraryTest {
    @TempDir Path directory;

    /** Calls into the library from a new class loader, as each job does. */
    private static List<?> loadWithProperty(String property, String value) throws Exception {
        URL[] classes = {Engine.class.getProtectionDomain().getCodeSource().getLocation()};
        String previousValue = System.setProperty(property, value);
        try (var loader =
                new ChildFirstClassLoader(
                        classes, Engine.class.getClassLoader(), new String[0], ignored -> {})) {
            Class<?> engine = loader.loadClass(Engine.class.getName());
            assertThat(engine).isNotSameAs(Engine.class);
            return (List<?>) engine.getMethod("getOptionKeys").invoke(null);
        } finally {
            System.getProperties().compute(property, (key, current) -> previousValue);
        }
    }

    @Test
    void eachClassLoaderLoadsItsOwnCopyAndLeavesNoFile() throws Exception {
        for (int i = 0; i < 2; i++) {
            assertThat(loadWithProperty(NativeLibrary.TEMP_DIR_PROPERTY, directory.toString()))
                    .isEqualTo(Engine.getOptionKeys());
        }
        assertThat(directory).isEmptyDirectory();
    }

    @Test
    void createsMissingTempDirectory() throws Exception {
        Path missing = directory.resolve("a/b");
        assertThat(loadWithProperty(NativeLibrary.TEMP_DIR_PROPERTY, missing.toString()))
                .isEqualTo(Engine.getOptionKeys());
        assertThat(missing).isEmptyDirectory();
    }

    @Test
    void unusableTempDirectoryNamesTheProperty() throws IOException {
        Path file = Files.createFile(directory.resolve("file"));
        assertThatThrownBy(() -> loadWithProperty(NativeLibrary.TEMP_DIR_PROPERTY, file.toString()))
                .cause()
                .hasMessageContainingAll(file.toString(), NativeLibrary.TEMP_DIR_PROPERTY);
    }

    @Test
    void unsupportedPlatformErrorNamesTheBuildCommand() {
        assertThatThrownBy(() -> loadWithProperty("os.arch", "riscv64"))
                .cause()
                .hasMessageContainingAll("-riscv64", "make dist", NativeLibrary.PATH_PROPERTY);
    }

    @Test
    void missingLibcurlErrorNamesThePackage() throws IOException {
        // The same library, but linked to a libcurl name that does not exist.
        Path library = directory.resolve("library");
        try (var in = NativeLibrary.open()) {
            String bytes = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
            Files.writeString(
                    library, bytes.replace("libcurl.", "libcurl_"), StandardCharsets.ISO_8859_1);
        }
        assertThatThrownBy(() -> loadWithProperty(NativeLibrary.PATH_PROPERTY, library.toString()))
                .cause()
                .hasMessageContaining("apt-get install libcurl4");
    }
}
