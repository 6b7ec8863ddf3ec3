package io.chsink.flink.internal.compat;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Inverts MurmurHash3 x64 128 with seed 0, by which Flink turns a uid into an operator id. */
final class Murmur3Preimage {
    private static final int LENGTH = 32;
    private static final long C1 = 0x87c37b91114253d5L;
    private static final long C2 = 0x4cf5ad432745937fL;
    private static final long N1 = 0x52dce729L;
    private static final long N2 = 0x38495ab5L;
    private static final long INVERSE_C1 = invertMultiplier(C1);
    private static final long INVERSE_C2 = invertMultiplier(C2);
    private static final long INVERSE_5 = invertMultiplier(5);
    private static final long NON_ASCII_BITS = 0x8080808080808080L;

    /** "chsink--", little-endian. */
    private static final long PREFIX = 0x2d2d6b6e69736863L;

    private Murmur3Preimage() {}

    /**
     * Returns an ASCII string with this 16-byte hash. Its first block is a prefix and a counter,
     * which determine the second block. That is ASCII for about one counter in 65,536.
     */
    static String find(byte[] hash) {
        ByteBuffer words = ByteBuffer.wrap(hash).order(ByteOrder.LITTLE_ENDIAN);
        // Undo the finalization, then the last steps of the second block.
        long h2 = words.getLong(8) - words.getLong(0);
        long h1 = invertFinalMix(words.getLong(0) - h2);
        h2 = invertFinalMix(h2) - h1;
        h1 = (h1 - h2) ^ LENGTH;
        h2 ^= LENGTH;
        long mixedH2 = Long.rotateRight((h2 - N2) * INVERSE_5 - h1, 31);
        long rotatedH1PlusH2 = (h1 - N1) * INVERSE_5;

        long firstH1 = Long.rotateLeft(Long.rotateLeft(PREFIX * C1, 31) * C2, 27) * 5 + N1;
        for (long counter = 0; ; counter = (counter + NON_ASCII_BITS + 1) & ~NON_ASCII_BITS) {
            long firstK2 = Long.rotateLeft(counter * C2, 33) * C1;
            long firstH2 = (Long.rotateLeft(firstK2, 31) + firstH1) * 5 + N2;
            long mixedK1 = Long.rotateRight(rotatedH1PlusH2 - firstH2, 27) ^ firstH1;
            long k1 = Long.rotateRight(mixedK1 * INVERSE_C2, 31) * INVERSE_C1;
            long k2 = Long.rotateRight((mixedH2 ^ firstH2) * INVERSE_C1, 33) * INVERSE_C2;
            if (((k1 | k2) & NON_ASCII_BITS) == 0) {
                ByteBuffer text = ByteBuffer.allocate(LENGTH).order(ByteOrder.LITTLE_ENDIAN);
                text.putLong(PREFIX).putLong(counter).putLong(k1).putLong(k2);
                return new String(text.array(), US_ASCII);
            }
        }
    }

    private static long invertFinalMix(long mixed) {
        long value = (mixed ^ mixed >>> 33) * invertMultiplier(0xc4ceb9fe1a85ec53L);
        value = (value ^ value >>> 33) * invertMultiplier(0xff51afd7ed558ccdL);
        return value ^ value >>> 33;
    }

    private static long invertMultiplier(long odd) {
        return BigInteger.valueOf(odd).modInverse(BigInteger.ONE.shiftLeft(Long.SIZE)).longValue();
    }
}
