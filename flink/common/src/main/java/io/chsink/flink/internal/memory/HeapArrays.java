package io.chsink.flink.internal.memory;

import static org.apache.flink.core.memory.MemoryUtils.UNSAFE;

import java.util.Objects;

/** Copies strings and byte arrays from the heap to native memory. Requires a little-endian CPU. */
public final class HeapArrays {
    /**
     * The size of a slot that stages a short string. The string is right-aligned, and the first
     * byte holds its length and optionally {@link #UTF8_FLAG}.
     */
    public static final int SLOT_BYTES = 16;

    /** Set if a slot holds UTF-8. Otherwise it holds Latin-1, which may need transcoding. */
    public static final int UTF8_FLAG = SLOT_BYTES;

    public static final long HIGH_BITS = 0x8080808080808080L;

    private static final long BYTE_ARRAY_OFFSET = UNSAFE.arrayBaseOffset(byte[].class);

    /**
     * A slot is filled with the 16 bytes before the string's end, so the array header must be that
     * large.
     */
    private static final int MAX_SLOT_TEXT_BYTES =
            BYTE_ARRAY_OFFSET >= SLOT_BYTES ? SLOT_BYTES - 1 : -1;

    private HeapArrays() {}

    /** Returns false, and copies nothing, unless {@code text} is Latin-1 and fits a slot. */
    public static boolean tryCopyToSlot(String text, long slotAddress) {
        byte[] bytes = JdkInternals.getLatin1Bytes(text);
        return bytes != null && tryFillSlot(bytes, 0, bytes.length, 0, slotAddress);
    }

    /** Returns false, and copies nothing, unless {@code byteCount} bytes fit a slot. */
    public static boolean tryCopyToSlot(byte[] utf8, int offset, int byteCount, long slotAddress) {
        return tryFillSlot(
                utf8,
                Objects.checkFromIndexSize(offset, byteCount, utf8.length),
                byteCount,
                UTF8_FLAG,
                slotAddress);
    }

    private static boolean tryFillSlot(
            byte[] bytes, int offset, int byteCount, int flags, long slotAddress) {
        if (byteCount > MAX_SLOT_TEXT_BYTES) {
            return false;
        }
        long endOffset = BYTE_ARRAY_OFFSET + offset + byteCount;
        UNSAFE.putLong(slotAddress, UNSAFE.getLong(bytes, endOffset - 16));
        UNSAFE.putLong(slotAddress + 8, UNSAFE.getLong(bytes, endOffset - 8));
        UNSAFE.putByte(slotAddress, (byte) (byteCount | flags));
        return true;
    }

    /** Copies {@code byteCount} bytes, and may overwrite the 8 bytes after them. */
    public static void copyBytes(byte[] bytes, int offset, int byteCount, long targetAddress) {
        if (byteCount <= SLOT_BYTES) {
            // Copying two words inline is faster than a call to copyMemory.
            copyAndCheckAscii(bytes, offset, byteCount, targetAddress);
        } else {
            Objects.checkFromIndexSize(offset, byteCount, bytes.length);
            UNSAFE.copyMemory(bytes, BYTE_ARRAY_OFFSET + offset, null, targetAddress, byteCount);
        }
    }

    /** Like {@link #copyBytes}, and returns whether all bytes are ASCII. */
    public static boolean copyAndCheckAscii(
            byte[] bytes, int offset, int byteCount, long targetAddress) {
        Objects.checkFromIndexSize(offset, byteCount, bytes.length);
        long sourceOffset = BYTE_ARRAY_OFFSET + offset;
        // Lengths are unpredictable, so the first and last words are copied without a branch. Below
        // 8 bytes, both loads end at the last byte, and may start inside the array header.
        int lastWordOffset = byteCount - 8;
        int paddingBytes = -lastWordOffset & lastWordOffset >> 31;
        long firstWord =
                UNSAFE.getLong(bytes, sourceOffset - paddingBytes)
                        >>> 4 * paddingBytes
                        >>> 4 * paddingBytes;
        long lastWord =
                UNSAFE.getLong(bytes, sourceOffset + lastWordOffset)
                        >>> 4 * paddingBytes
                        >>> 4 * paddingBytes;
        UNSAFE.putLong(targetAddress, firstWord);
        UNSAFE.putLong(targetAddress + lastWordOffset + paddingBytes, lastWord);
        long combinedBits = firstWord | lastWord;
        for (int i = 8; i < lastWordOffset; i += 8) {
            long word = UNSAFE.getLong(bytes, sourceOffset + i);
            UNSAFE.putLong(targetAddress + i, word);
            combinedBits |= word;
        }
        return (combinedBits & HIGH_BITS) == 0;
    }
}
