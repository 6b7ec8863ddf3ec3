package io.chsink.flink.internal.memory;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.internal.encode.Chunk;
import io.chsink.flink.internal.encode.Mapping;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The self-test of the JDK's private fields, and the portable path that replaces them. */
class JdkInternalsTest {
    private static final List<String> TEXTS =
            List.of("", "short", "é", "世😀", "longer than one slot");

    public static final class Sample {
        public String text;
        public BigDecimal decimal;
    }

    /** Encodes samples, and returns the data buffers of both columns. */
    public static final class SampleEncoder implements Callable<List<byte[]>>, Chunk.Target {
        private final List<byte[]> columns = new ArrayList<>();

        @Override
        public List<byte[]> call() throws IOException {
            try (Chunk<Sample> chunk = Mapping.of(Sample.class).newChunk()) {
                for (int i = 0; i < TEXTS.size(); i++) {
                    Sample sample = new Sample();
                    sample.text = TEXTS.get(i);
                    sample.decimal = new BigDecimal("-1234567.8").pow(i);
                    chunk.add(sample);
                }
                chunk.writeTo(this);
            }
            return columns;
        }

        @Override
        public void writeArrow(long schemaAddress, long arrayAddress, long changesAddress) {
            // In an ArrowArray, word 5 points to the buffers and word 6 to the children.
            for (int column = 0; column < 2; column++) {
                long buffers = readWord(readWord(readWord(arrayAddress, 6), column), 5);
                byte[] data =
                        new byte[NativeMemory.getInt(readWord(buffers, 1) + 4L * TEXTS.size())];
                for (int i = 0; i < data.length; i++) {
                    data[i] = NativeMemory.getByte(readWord(buffers, 2) + i);
                }
                columns.add(data);
            }
        }

        @Override
        public void writeRaw(long dataAddress, long offsetsAddress, int recordCount) {
            throw new AssertionError("expected typed rows");
        }

        private static long readWord(long address, int index) {
            return NativeMemory.getLong(address + 8L * index);
        }
    }

    @Test
    void selfTestPassesOnThisJvm() {
        assertThat(
                        JdkInternals.testStringLayout(
                                JdkInternals.findFieldOffset(String.class, "value", byte[].class),
                                JdkInternals.findFieldOffset(String.class, "coder", byte.class)))
                .isTrue();
        assertThat(JdkInternals.getCompactUnscaledValue(new BigDecimal("-1.25"))).isEqualTo(-125);
    }

    @Test
    void selfTestFailsForFieldWithOtherTypeOrMeaning() {
        long valueOffset = JdkInternals.findFieldOffset(String.class, "value", byte[].class);
        long hashOffset = JdkInternals.findFieldOffset(String.class, "hash", int.class);
        long scaleOffset = JdkInternals.findFieldOffset(BigDecimal.class, "scale", int.class);
        assertThat(List.of(valueOffset, hashOffset, scaleOffset)).allMatch(offset -> offset > 0);
        assertThat(JdkInternals.testDecimalLayout(scaleOffset)).isFalse();
        assertThat(
                        JdkInternals.testDecimalLayout(
                                JdkInternals.findFieldOffset(
                                        BigDecimal.class, "intCompact", int.class)))
                .isFalse();
        // A new string's hash field is 0, so every sample appears to be Latin-1.
        assertThat(JdkInternals.testStringLayout(valueOffset, hashOffset)).isFalse();
    }

    /** Simulates a JDK without the fields, by renaming them in a copy of the class file. */
    @Test
    void portablePathEncodesSameBytes(@TempDir Path directory) throws Exception {
        String resource = JdkInternals.class.getName().replace('.', '/') + ".class";
        Path classFile = directory.resolve(resource);
        Files.createDirectories(classFile.getParent());
        try (InputStream input = JdkInternals.class.getResourceAsStream("/" + resource)) {
            // In the constant pool, a string follows its 2-byte length.
            String patched =
                    new String(input.readAllBytes(), ISO_8859_1)
                            .replace("\0\5coder", "\0\5other")
                            .replace("\0\nintCompact", "\0\notherField");
            Files.writeString(classFile, patched, ISO_8859_1);
        }
        List<URL> urls = new ArrayList<>(List.of(directory.toUri().toURL()));
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
            urls.add(new File(entry).toURI().toURL());
        }
        try (URLClassLoader loader =
                new URLClassLoader(
                        urls.toArray(new URL[0]), ClassLoader.getPlatformClassLoader())) {
            Class<?> patchedClass = loader.loadClass(JdkInternals.class.getName());
            var bytesGetter = patchedClass.getDeclaredMethod("getLatin1Bytes", String.class);
            var unscaledGetter =
                    patchedClass.getDeclaredMethod("getCompactUnscaledValue", BigDecimal.class);
            bytesGetter.setAccessible(true);
            unscaledGetter.setAccessible(true);
            assertThat(bytesGetter.invoke(null, "ascii")).isNull();
            assertThat(unscaledGetter.invoke(null, BigDecimal.ONE))
                    .isEqualTo(JdkInternals.NOT_COMPACT);

            Object encoder =
                    loader.loadClass(SampleEncoder.class.getName()).getConstructor().newInstance();
            List<?> portableColumns = (List<?>) ((Callable<?>) encoder).call();
            assertThat(portableColumns.get(0)).isEqualTo(String.join("", TEXTS).getBytes(UTF_8));
            assertThat(portableColumns.toArray()).isEqualTo(new SampleEncoder().call().toArray());
        }
    }
}
