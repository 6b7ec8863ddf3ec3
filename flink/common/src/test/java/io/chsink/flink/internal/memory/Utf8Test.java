package io.chsink.flink.internal.memory;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class Utf8Test {
    @Test
    void everyCodePointMatchesTheJdk() {
        int[] codePoints =
                IntStream.rangeClosed(0, Character.MAX_CODE_POINT)
                        .filter(c -> c < Character.MIN_SURROGATE || c > Character.MAX_SURROGATE)
                        .toArray();
        String text = new String(codePoints, 0, codePoints.length);
        assertThat(encode(text, false)).isEqualTo(text.getBytes(UTF_8));
    }

    @Test
    void unpairedSurrogateIsRejectedOrEncodedAsWtf8() {
        assertRejectedAt("\udc00", 0);
        assertRejectedAt("a\ud83d", 1);
        assertRejectedAt("\ud83d\ud83d\ude00", 0);
        assertRejectedAt("\ud83d\ude00\ude00", 2);
        assertThat(encode("\ude00\ud83d\ude00\ud83d", true))
                .containsExactly(0xED, 0xB8, 0x80, 0xF0, 0x9F, 0x98, 0x80, 0xED, 0xA0, 0xBD);
    }

    private static void assertRejectedAt(String text, int index) {
        assertThatThrownBy(() -> encode(text, false))
                .isInstanceOf(UnsupportedValueException.class)
                .hasMessageContaining("at index " + index);
    }

    private static byte[] encode(String text, boolean allowsUnpairedSurrogates) {
        long address = NativeMemory.allocateMemory(3L * text.length() + Utf8.PADDING_BYTES);
        try {
            byte[] bytes = new byte[Utf8.encode(text, address, allowsUnpairedSurrogates)];
            for (int i = 0; i < bytes.length; i++) {
                bytes[i] = NativeMemory.getByte(address + i);
            }
            return bytes;
        } finally {
            NativeMemory.freeMemory(address);
        }
    }
}
