package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

class KeyValuesTest {
    @Test
    void equalValuesOfDifferentClassesHaveEqualEncodingAndHash() {
        Instant time = Instant.ofEpochSecond(5, 7);
        Object[] first = {1, new BigDecimal("10.0"), "a", time, Timestamp.from(time), null};
        Object[] second = {
            1L, 10, new StringBuilder("a"), time.atOffset(ZoneOffset.MAX), time, Optional.empty()
        };
        assertThat(KeyValues.encode(first)).isEqualTo(KeyValues.encode(second));
        assertThat(KeyValues.hash(first)).isEqualTo(KeyValues.hash(second));
    }

    @Test
    void differentKeysHaveDifferentEncodings() {
        Object[][] keys = {
            {"a,", "b"},
            {"a", ",b"},
            {null, ""},
            {"", null},
            {"null", ""},
            {Long.MAX_VALUE, 0},
            {Long.MAX_VALUE - 1, 0},
            {new byte[] {1}, ByteBuffer.wrap(new byte[] {1})},
            {new byte[] {1}, ByteBuffer.wrap(new byte[] {2})},
            {new int[] {1, 2}, List.of()},
            {new int[] {1}, List.of(2)},
            {Tuple2.of(1, "a"), Row.of(1)},
            {Tuple2.of(1, "b"), Row.of(1)},
            {Tuple2.of(1, "b"), Row.of(2)}
        };
        assertThat(List.of(keys)).extracting(KeyValues::encode).doesNotHaveDuplicates();
    }

    /** Savepoints depend on both the encoding and the hash. */
    @Test
    void encodingAndHashAreStable() {
        Object[] key = {42L, "a", null, List.of(1)};
        assertThat(KeyValues.encode(key)).isEqualTo("2:42,1:a,,4:1:1,,");
        assertThat(KeyValues.hash(key)).isEqualTo(872354614);
    }
}
