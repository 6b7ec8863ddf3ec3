package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.NativeBuffer;
import io.chsink.flink.internal.memory.NativeMemory;

/**
 * The builder of one Arrow array. It allocates no native memory before its first value. Not
 * thread-safe.
 */
public abstract class Vector {
    /** A fixed number of bytes for each value: the value, its end offset or its type id. */
    public final NativeBuffer slots;

    final int widthBytes;
    public int length;

    // Only a NULL updates the bitmap. Values beyond its first validityBytes bytes are valid.
    private final NativeBuffer validity;
    private int validityBytes;
    private int nullCount;

    Vector(VectorContext context, int widthBytes) {
        this.widthBytes = widthBytes;
        slots = context.newBuffer();
        validity = context.newBuffer();
    }

    /** Appends the placeholder value of a NULL. A union appends a DEFAULT marker instead. */
    public abstract void addPlaceholder();

    public abstract ArrowExport.Node export(ArrowExport exporter);

    public void addNull() {
        markNull(length);
        addPlaceholder();
    }

    /** Marks the value at {@code index}, which has not been added yet, as NULL. */
    final void markNull(int index) {
        extendValidity(index + 1);
        flipValidity(index);
        nullCount++;
    }

    /** Discards the values from index {@code newLength} on, including a partially written one. */
    public void truncate(int newLength) {
        for (long i = newLength; i < 8L * validityBytes; i++) {
            if ((NativeMemory.getByte(validity.reserve(i >>> 3, 1)) >> (i & 7) & 1) == 0) {
                flipValidity(i);
                nullCount--;
            }
        }
        length = newLength;
    }

    /** Empties the vector for the next chunk. With {@code shouldFree}, it also frees all memory. */
    public void clear(boolean shouldFree) {
        releaseBuffer(slots, (long) widthBytes * length, shouldFree);
        releaseBuffer(validity, validityBytes, shouldFree);
        length = 0;
        validityBytes = 0;
        nullCount = 0;
    }

    static void releaseBuffer(NativeBuffer buffer, long usedBytes, boolean shouldFree) {
        if (shouldFree) {
            buffer.free();
        } else {
            buffer.trim(usedBytes);
        }
    }

    /** Creates a node whose buffers are the validity bitmap and then {@code bufferAddresses}. */
    final ArrowExport.Node createNode(
            ArrowExport exporter, String format, long... bufferAddresses) {
        long[] allAddresses = new long[1 + bufferAddresses.length];
        if (nullCount > 0) {
            extendValidity(length);
            allAddresses[0] = validity.getAddress();
        }
        System.arraycopy(bufferAddresses, 0, allAddresses, 1, bufferAddresses.length);
        return exporter.createNode(format, length, nullCount, allAddresses);
    }

    /** For variable-length vectors: completes the next value, which ends at {@code endOffset}. */
    final void addEndOffset(int endOffset) {
        int newLength = length + 1;
        NativeMemory.putInt(slots.reserve(4L * newLength, 4), endOffset);
        length = newLength;
    }

    /**
     * For variable-length vectors: returns the offset at which the value at {@code index} starts.
     */
    final int getStartOffset(int index) {
        return index == 0 ? 0 : NativeMemory.getInt(slots.reserve(4L * index, 4));
    }

    public final long getOffsetsAddress() {
        long address = slots.reserve(0, 4);
        NativeMemory.putInt(address, 0);
        return address;
    }

    private void extendValidity(int valueCount) {
        for (; 8L * validityBytes < valueCount; validityBytes += 8) {
            NativeMemory.putLong(validity.reserve(validityBytes, 8), -1L);
        }
    }

    private void flipValidity(long index) {
        long address = validity.reserve(index >>> 3, 1);
        NativeMemory.putByte(address, (byte) (NativeMemory.getByte(address) ^ 1 << (index & 7)));
    }
}
