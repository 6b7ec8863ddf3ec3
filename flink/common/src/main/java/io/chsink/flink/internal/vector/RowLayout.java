package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.HeapArrays;
import java.util.Arrays;
import java.util.BitSet;

/**
 * The slot offsets of a record's primitives and short strings in a {@link StructVector}'s row
 * buffer.
 */
public final class RowLayout {
    static final RowLayout EMPTY = new RowLayout(0);

    private final int[] slotOffsets;
    private final BitSet nonNullFields = new BitSet();
    private int rowBytes;

    public RowLayout(int fieldCount) {
        slotOffsets = new int[fieldCount];
        Arrays.fill(slotOffsets, -1);
    }

    /** Assigns a slot to the field, and returns the slot's byte offset. */
    public int addPrimitiveSlot(int fieldIndex) {
        return addSlot(fieldIndex, Long.BYTES);
    }

    public int addTextSlot(int fieldIndex) {
        return addSlot(fieldIndex, HeapArrays.SLOT_BYTES);
    }

    private int addSlot(int fieldIndex, int slotBytes) {
        slotOffsets[fieldIndex] = rowBytes;
        rowBytes += slotBytes;
        return slotOffsets[fieldIndex];
    }

    /** Declares that the field's type has no null, so that a created column is not Nullable. */
    public void markNonNull(int fieldIndex) {
        nonNullFields.set(fieldIndex);
    }

    boolean isNullable(int fieldIndex) {
        return !nonNullFields.get(fieldIndex);
    }

    public boolean hasSlot(int fieldIndex) {
        return slotOffsets[fieldIndex] >= 0;
    }

    public int getSlotOffset(int fieldIndex) {
        return slotOffsets[fieldIndex];
    }

    int getRowBytes() {
        return rowBytes;
    }
}
