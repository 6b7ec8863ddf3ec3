package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.HeapArrays;
import io.chsink.flink.internal.memory.NativeBuffer;
import io.chsink.flink.internal.memory.NativeMemory;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import java.util.List;

/**
 * A vector of records: the fixed fields of their type, then any dynamic fields. Call {@link
 * #beginRow} if there are fixed fields, add each field, then call {@link #endRow}.
 *
 * <p>Primitives and short strings are staged in a row-major buffer, which is periodically
 * transposed into the child vectors. Staging takes so few instructions that the CPU can overlap all
 * of a record's cache misses, and it writes to one memory region instead of one per column.
 */
public final class StructVector extends Vector {
    /** Fits the L2 cache. A buffer that fits the L1 cache is flushed too often. */
    private static final int ROW_BUFFER_BYTES = 256 * 1024;

    private static final int MIN_STAGED_ROWS = 16;
    private static final int NO_FIELD = -1;

    public final DynamicFields dynamicFields;
    private final Vector[] children;
    private final List<String> names;
    private final boolean isPositional;
    private final VectorContext.ChunkState chunkState;

    private final RowLayout layout;
    private final NativeBuffer rowBuffer;
    private final int rowBytes;
    private final int maxStagedRows;
    private int firstStagedRow;
    private long rowAddress;

    /**
     * By field index. Such a field bypasses the row buffer for the rest of the chunk, because a
     * branch per string would be mispredicted.
     */
    private final boolean[] hasLongText;

    private int currentFieldIndex = NO_FIELD;

    /** If {@code isPositional} is set, {@code names} are used only in error messages. */
    public StructVector(
            VectorContext context,
            List<String> names,
            List<Encoder> encoders,
            RowLayout layout,
            boolean isPositional) {
        super(context, 0);
        VectorContext childContext = context.createChildContext();
        this.names = names;
        this.isPositional = isPositional;
        this.layout = layout;
        children =
                encoders.stream()
                        .map(encoder -> encoder.newVector(childContext))
                        .toArray(Vector[]::new);
        dynamicFields = new DynamicFields(childContext, this);
        chunkState = context.chunkState;
        rowBuffer = context.newBuffer();
        rowBytes = layout.getRowBytes();
        maxStagedRows = Math.max(MIN_STAGED_ROWS, ROW_BUFFER_BYTES / (rowBytes + 1));
        hasLongText = new boolean[children.length];
    }

    /** Creates a struct with only dynamic fields. */
    public StructVector(VectorContext context) {
        this(context, List.of(), List.of(), RowLayout.EMPTY, false);
    }

    public void beginRow() {
        if (length - firstStagedRow >= maxStagedRows) {
            flushStagedRows(length);
        }
        rowAddress =
                rowBuffer.reserve(
                        (long) (length - firstStagedRow) * rowBytes,
                        rowBytes + HeapArrays.SLOT_BYTES);
    }

    /** Sets the field that an error message names. */
    public void setCurrentField(int fieldIndex) {
        currentFieldIndex = fieldIndex;
    }

    /** Returns the vector of a field that is not staged, and makes that field current. */
    public Vector selectChild(int fieldIndex) {
        setCurrentField(fieldIndex);
        return children[fieldIndex];
    }

    public Vector selectDynamicField(String name) {
        return dynamicFields.selectField(name);
    }

    public void addNull(int fieldIndex) {
        if (layout.hasSlot(fieldIndex) && !hasLongText[fieldIndex]) {
            stage(layout.getSlotOffset(fieldIndex), 0L);
            children[fieldIndex].markNull(length);
        } else {
            selectChild(fieldIndex).addNull();
        }
    }

    public void stage(int slotOffset, boolean value) {
        stage(slotOffset, (byte) (value ? 1 : 0));
    }

    public void stage(int slotOffset, byte value) {
        NativeMemory.putByte(rowAddress + slotOffset, value);
    }

    public void stage(int slotOffset, short value) {
        NativeMemory.putShort(rowAddress + slotOffset, value);
    }

    public void stage(int slotOffset, int value) {
        NativeMemory.putInt(rowAddress + slotOffset, value);
    }

    public void stage(int slotOffset, long value) {
        NativeMemory.putLong(rowAddress + slotOffset, value);
    }

    public void stage(int slotOffset, float value) {
        NativeMemory.putFloat(rowAddress + slotOffset, value);
    }

    public void stage(int slotOffset, double value) {
        NativeMemory.putDouble(rowAddress + slotOffset, value);
    }

    public void stageText(int fieldIndex, int slotOffset, String textOrNull) {
        if (textOrNull == null) {
            addNull(fieldIndex);
        } else if (hasLongText[fieldIndex]
                || !HeapArrays.tryCopyToSlot(textOrNull, rowAddress + slotOffset)) {
            selectLongTextVector(fieldIndex).addText(textOrNull);
        }
    }

    public void stageUtf8(int fieldIndex, int slotOffset, byte[] bytes, int offset, int byteCount) {
        if (hasLongText[fieldIndex]
                || !HeapArrays.tryCopyToSlot(bytes, offset, byteCount, rowAddress + slotOffset)) {
            selectLongTextVector(fieldIndex).addBytes(bytes, offset, byteCount);
        }
    }

    private BytesVector selectLongTextVector(int fieldIndex) {
        if (!hasLongText[fieldIndex]) {
            flushStagedField(fieldIndex, length);
            hasLongText[fieldIndex] = true;
        }
        return (BytesVector) selectChild(fieldIndex);
    }

    public void endRow() {
        currentFieldIndex = NO_FIELD;
        length++;
        chunkState.rowBytes +=
                (long) (children.length + dynamicFields.endRow())
                        * VectorContext.ChunkState.VALUE_BYTES;
    }

    /** Whether a new field may be added: a struct's fields are all named or all positional. */
    boolean acceptsField(boolean isFieldPositional) {
        return children.length == 0 || isPositional == isFieldPositional;
    }

    /** Returns the name of the field at which an incomplete record stopped, or null. */
    public String getCurrentFieldName() {
        String name = dynamicFields.getCurrentFieldName();
        return name != null || currentFieldIndex == NO_FIELD ? name : names.get(currentFieldIndex);
    }

    /**
     * Moves the staged rows before {@code endRowIndex} into the child vectors, and discards the
     * others.
     */
    private void flushStagedRows(int endRowIndex) {
        for (int i = 0; i < children.length; i++) {
            if (children[i].length < endRowIndex) {
                flushStagedField(i, endRowIndex);
            }
        }
        firstStagedRow = endRowIndex;
    }

    private void flushStagedField(int fieldIndex, int endRowIndex) {
        Vector child = children[fieldIndex];
        long firstRowAddress =
                rowBuffer.getAddress() + (long) (child.length - firstStagedRow) * rowBytes;
        ((Stageable) child)
                .addSlots(
                        firstRowAddress + layout.getSlotOffset(fieldIndex),
                        rowBytes,
                        endRowIndex - child.length);
    }

    @Override
    public void addPlaceholder() {
        beginRow();
        for (int i = 0; i < children.length; i++) {
            addNull(i);
        }
        endRow();
    }

    @Override
    public void truncate(int newLength) {
        flushStagedRows(newLength);
        for (Vector child : children) {
            child.truncate(newLength);
        }
        dynamicFields.truncate(newLength);
        currentFieldIndex = NO_FIELD;
        super.truncate(newLength);
    }

    @Override
    public void clear(boolean shouldFree) {
        for (int i = 0; i < children.length; i++) {
            hasLongText[i] = hasLongText[i] && ((BytesVector) children[i]).hasLongAverageLength();
            children[i].clear(shouldFree);
        }
        dynamicFields.clear(shouldFree);
        releaseBuffer(rowBuffer, (long) Math.min(length, maxStagedRows) * rowBytes, shouldFree);
        firstStagedRow = 0;
        super.clear(shouldFree);
    }

    @Override
    public ArrowExport.Node export(ArrowExport exporter) {
        flushStagedRows(length);
        ArrowExport.Node node = createNode(exporter, "+s");
        for (int i = 0; i < children.length; i++) {
            node.addChild(
                    isPositional ? "" : names.get(i),
                    children[i].export(exporter).withNullable(layout.isNullable(i)));
        }
        dynamicFields.export(exporter, node);
        return node;
    }

    /** A vector whose values may be staged. */
    interface Stageable {
        /** Adds the values of {@code slotCount} slots that are {@code strideBytes} apart. */
        void addSlots(long firstSlotAddress, long strideBytes, int slotCount);
    }

    /** Rejects a row whose number of fields differs from that of its type. */
    public static void checkArity(int actualArity, int expectedArity) {
        if (actualArity != expectedArity) {
            throw new UnsupportedValueException(
                    "the row has " + actualArity + " fields, but its type has " + expectedArity);
        }
    }
}
