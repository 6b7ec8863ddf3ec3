package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

class ChunkMemoryTest {
    private static final Chunk.Target DISCARDING_TARGET =
            new Chunk.Target() {
                @Override
                public void writeArrow(long schema, long array, long changes) {}

                @Override
                public void writeRaw(long data, long offsets, int recordCount) {}
            };

    @Test
    void allocatesLazilyAndFreesMemoryOnClose() throws IOException {
        Chunk<Row> chunk = Mapping.of(Row.class).newChunk();
        assertThat(chunk.getMemoryBytes()).isZero();
        chunk.add(
                Row.of(1, "text", Map.of("k", Arrays.asList(1, null, "x")), Tuple2.of(1.0, null)));
        chunk.writeTo(DISCARDING_TARGET);
        chunk.add(Row.of("other", null));
        assertThat(chunk.getMemoryBytes()).isBetween(1L, 4096L);
        chunk.close();
        assertThat(chunk.getMemoryBytes()).isZero();
        assertThatThrownBy(() -> chunk.add(Row.of(1))).isInstanceOf(IllegalStateException.class);
    }

    @Test
    void shrinksAfterAcceptedOrRejectedLargeRecord() throws IOException {
        String largeText = "x".repeat(5_000_000);
        try (Chunk<String> chunk = Mapping.of(String.class).newChunk()) {
            chunk.add(largeText);
            assertThat(chunk.getByteCount()).isEqualTo(largeText.length());
            chunk.writeTo(DISCARDING_TARGET);
            assertThat(chunk.getMemoryBytes()).isLessThan(4096);
            assertThatThrownBy(() -> chunk.add(largeText + "\ud83d"))
                    .isInstanceOf(BadRowException.class);
            assertThat(chunk.getMemoryBytes()).isLessThan(4096);
            assertThat(chunk.getByteCount()).isZero();
        }
    }

    @Test
    void boundsMemoryForUnboundedMapKeys() throws IOException {
        try (Chunk<Object> chunk = Mapping.of(Object.class).newChunk()) {
            for (int i = 0; i < 6000; i += 20) {
                Map<String, Object> row = new HashMap<>();
                IntStream.range(i, i + 20).forEach(key -> row.put("key" + key, key));
                chunk.add(row);
                if (chunk.getByteCount() > 256 << 10) {
                    chunk.writeTo(DISCARDING_TARGET);
                }
            }
            // Retaining all 6,000 fields would add 8 bytes per field to every row.
            chunk.writeTo(DISCARDING_TARGET);
            chunk.add(Map.of());
            assertThat(chunk.getByteCount()).isLessThan(8 * 4096);
            assertThat(chunk.getMemoryBytes()).isLessThan(2 << 20);
        }
    }
}
