package io.chsink.flink.internal.jni;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/**
 * Loads libchsink_jni. The JVM lets only one class loader load a given file, and each job has its
 * own, so every load uses a new copy.
 */
final class NativeLibrary {
    /** The path of a library to load instead of the jar's. */
    static final String PATH_PROPERTY = "chsink.native.path";

    /** The directory for the copy, if the JVM's temporary directory is mounted noexec. */
    static final String TEMP_DIR_PROPERTY = "chsink.native.tmpdir";

    private static final String FILE_NAME = System.mapLibraryName("chsink_jni");

    /** Guarded by the class's monitor. */
    private static boolean isLoaded;

    private NativeLibrary() {}

    static synchronized void load() throws IOException {
        if (isLoaded) {
            return;
        }
        String tempDirectory =
                System.getProperty(TEMP_DIR_PROPERTY, System.getProperty("java.io.tmpdir"));
        try (InputStream library = open()) {
            Path directory = createPrivateDirectory(Path.of(tempDirectory));
            Path copy = directory.resolve(FILE_NAME);
            try {
                Files.copy(library, copy);
                System.load(copy.toString());
            } finally {
                Files.deleteIfExists(copy);
                Files.delete(directory);
            }
        } catch (UnsatisfiedLinkError e) {
            throw new IOException(describeLinkError(String.valueOf(e.getMessage())), e);
        }
        isLoaded = true;
    }

    private static Path createPrivateDirectory(Path parent) throws IOException {
        try {
            // Before Java 19, createDirectories fails on a symbolic link to a directory.
            if (!Files.isDirectory(parent)) {
                Files.createDirectories(parent);
            }
            return Files.createTempDirectory(parent, "chsink-").toAbsolutePath();
        } catch (IOException e) {
            throw new IOException(
                    "Cannot copy chsink's native library to "
                            + parent
                            + " ("
                            + e
                            + "). Specify a writable directory with -D"
                            + TEMP_DIR_PROPERTY
                            + "=DIR in env.java.opts.all.",
                    e);
        }
    }

    static InputStream open() throws IOException {
        String overridePath = System.getProperty(PATH_PROPERTY);
        if (overridePath != null) {
            return Files.newInputStream(Path.of(overridePath));
        }
        InputStream library =
                NativeLibrary.class.getResourceAsStream(getPlatform() + "/" + FILE_NAME);
        if (library == null) {
            throw new IOException(
                    "This chsink jar has no native library for "
                            + getPlatform()
                            + ". "
                            + getBuildAdvice());
        }
        return library;
    }

    private static String getPlatform() {
        String os = System.getProperty("os.name").toLowerCase(Locale.ROOT);
        String arch = System.getProperty("os.arch");
        return (os.startsWith("mac") ? "darwin" : os.replace(' ', '_'))
                + "-"
                + (arch.equals("amd64") ? "x86_64" : arch);
    }

    private static String describeLinkError(String linkError) {
        String advice;
        if (linkError.contains("libcurl")) {
            advice =
                    "Install libcurl 7.81 or newer where Flink runs: `apt-get install libcurl4`"
                            + " on Debian and Ubuntu, `dnf install libcurl` on Fedora.";
        } else if (linkError.contains("failed to map segment")) {
            advice =
                    "The temporary directory does not allow execution. Specify one that does with -D"
                            + TEMP_DIR_PROPERTY
                            + "=DIR in env.java.opts.all.";
        } else {
            advice = "On Linux it needs glibc 2.35 or newer. " + getBuildAdvice();
        }
        return "Cannot load chsink's native library (" + linkError + "). " + advice;
    }

    private static String getBuildAdvice() {
        return "Run `make dist` in chsink's source on this platform (Linux or macOS), and use that"
                + " jar, or specify its "
                + FILE_NAME
                + " with -D"
                + PATH_PROPERTY
                + "=FILE.";
    }
}
