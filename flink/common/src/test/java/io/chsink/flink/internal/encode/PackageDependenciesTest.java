package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Checks the layering of the encoders' packages in the source files. */
class PackageDependenciesTest {
    private static final Path FLINK_DIRECTORY = Path.of(System.getProperty("chsink.root"), "flink");
    private static final Path INTERNAL_DIRECTORY =
            FLINK_DIRECTORY.resolve("common/src/main/java/io/chsink/flink/internal");

    /** A package may import only the packages before it. */
    private static final List<String> LAYERS =
            List.of(
                    "jni",
                    "memory",
                    "vector",
                    "encode.reflect",
                    "encode.library",
                    "encode.rowdata",
                    "encode");

    private static final Pattern INTERNAL_IMPORT =
            Pattern.compile(
                    "import (?:static )?io\\.chsink\\.flink\\.internal\\.([a-z.]+)\\.[A-Z]");

    private static List<Path> listMainSources(Path directory, int maxDepth) throws IOException {
        try (Stream<Path> paths = Files.walk(directory, maxDepth)) {
            List<Path> sources =
                    paths.filter(path -> path.toString().matches(".*/src/main/java/.*\\.java"))
                            .collect(Collectors.toList());
            assertThat(sources).as("the sources in %s", directory).isNotEmpty();
            return sources;
        }
    }

    @Test
    void packagesImportOnlyLowerLayers() throws IOException {
        for (int layer = 1; layer < LAYERS.size(); layer++) {
            Path directory = INTERNAL_DIRECTORY.resolve(LAYERS.get(layer).replace('.', '/'));
            for (Path source : listMainSources(directory, 1)) {
                for (Matcher match = INTERNAL_IMPORT.matcher(Files.readString(source));
                        match.find(); ) {
                    assertThat(match.group(1))
                            .as("an import of %s", source)
                            .isIn(LAYERS.subList(0, layer + 1));
                }
            }
        }
    }

    @Test
    void onlyMemoryPackageUsesUnsafe() throws IOException {
        Pattern unsafe = Pattern.compile("\\bUNSAFE\\b|misc\\.Unsafe");
        for (Path source : listMainSources(FLINK_DIRECTORY, Integer.MAX_VALUE)) {
            if (unsafe.matcher(Files.readString(source)).find()) {
                assertThat(source).hasParentRaw(INTERNAL_DIRECTORY.resolve("memory"));
            }
        }
    }
}
