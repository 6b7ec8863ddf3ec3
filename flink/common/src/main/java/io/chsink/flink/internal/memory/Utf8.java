package io.chsink.flink.internal.memory;

import static org.apache.flink.core.memory.MemoryUtils.UNSAFE;

import java.util.stream.IntStream;

/**
 * Encodes UTF-8 into native memory. The JDK's encoders allocate, or replace an unpaired surrogate
 * with '?'.
 */
public final class Utf8 {
    /** Writes may pass the end of the result by up to this many bytes. */
    public static final int PADDING_BYTES = 3;

    private static final int BLOCK_COUNT = 1024;

    /**
     * For each block of 64 chars: the UTF-8 of its first char in the low three bytes, and the bit
     * offset of the last of those bytes in the top byte.
     */
    private static final int[] BLOCKS =
            IntStream.range(0, BLOCK_COUNT).map(Utf8::createBlockEntry).toArray();

    private Utf8() {}

    /** Returns the size of the result, which is at most 3 bytes per char. */
    public static int encode(String text, long targetAddress) {
        return encode(text, targetAddress, false);
    }

    /**
     * With {@code allowsUnpairedSurrogates} the result is WTF-8, which only a dead letter may
     * contain.
     */
    public static int encode(String text, long targetAddress, boolean allowsUnpairedSurrogates) {
        long nextAddress = targetAddress;
        for (int i = 0, charCount = text.length(); i < charCount; i++) {
            char c = text.charAt(i);
            if (!Character.isSurrogate(c)) {
                nextAddress += encodeChar(c, nextAddress);
            } else {
                nextAddress += encodeSurrogate(text, i, nextAddress, allowsUnpairedSurrogates);
            }
        }
        return (int) (nextAddress - targetAddress);
    }

    /** Returns the size of the result, which is at most 2 bytes per source byte. */
    public static int encodeLatin1(long sourceAddress, int byteCount, long targetAddress) {
        long nextAddress = targetAddress;
        for (int i = 0; i < byteCount; i++) {
            nextAddress += encodeChar(UNSAFE.getByte(sourceAddress + i) & 0xFF, nextAddress);
        }
        return (int) (nextAddress - targetAddress);
    }

    /** Has no branch, because the lengths in mixed text are unpredictable. Writes 4 bytes. */
    private static int encodeChar(int c, long targetAddress) {
        int entry = BLOCKS[c >>> 6 & BLOCK_COUNT - 1];
        int lastByteShift = entry >>> 24;
        UNSAFE.putInt(targetAddress, entry | (c & 0x3F) << lastByteShift);
        return (lastByteShift >>> 3) + 1;
    }

    /** A pair is written at its high surrogate. Returns the number of bytes written. */
    private static int encodeSurrogate(
            String text, int index, long targetAddress, boolean allowsUnpairedSurrogates) {
        int c = text.codePointAt(index);
        if (!Character.isBmpCodePoint(c)) {
            UNSAFE.putInt(
                    targetAddress,
                    0x808080F0
                            | c >> 18
                            | (c >> 12 & 0x3F) << 8
                            | (c >> 6 & 0x3F) << 16
                            | (c & 0x3F) << 24);
            return 4;
        }
        if (index > 0 && Character.isSurrogatePair(text.charAt(index - 1), (char) c)) {
            return 0;
        }
        if (allowsUnpairedSurrogates) {
            return encodeChar(c, targetAddress);
        }
        throw new UnsupportedValueException(
                "the text has half a surrogate pair at index "
                        + index
                        + ", which UTF-8 cannot encode");
    }

    private static int createBlockEntry(int blockIndex) {
        int c = blockIndex << 6;
        if (c < 0x80) {
            return c;
        }
        return c < 0x800
                ? 8 << 24 | 0x80C0 | blockIndex
                : 16 << 24 | 0x8080E0 | c >> 12 | (blockIndex & 0x3F) << 8;
    }
}
