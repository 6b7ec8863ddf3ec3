package io.chsink.flink.internal.encode.rowdata;

import io.chsink.flink.internal.encode.reflect.UnrolledWriter;
import io.chsink.flink.internal.vector.BytesVector;
import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.FixedVector;
import io.chsink.flink.internal.vector.ListVector;
import io.chsink.flink.internal.vector.RowLayout;
import io.chsink.flink.internal.vector.ScalarEncoders;
import io.chsink.flink.internal.vector.StructVector;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryArrayData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinarySection;
import org.apache.flink.table.data.binary.BinarySegmentUtils;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.logical.utils.LogicalTypeUtils;

/**
 * Reads common types directly from the bytes of a BinaryRowData, which avoids the checks and
 * allocations of its getters. The format is stable because savepoints store it: a null bitmap, an
 * 8-byte word for each field, then the variable-length data.
 */
final class BinaryRows {
    private static final VarHandle LONG_VIEW =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final VarHandle INT_VIEW =
            MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    private BinaryRows() {}

    /**
     * Struct field k is read from row field {@code fieldIndexes[k]}. {@code getterWriters[k]}
     * writes it if its type has no direct writer.
     */
    static Encoder.Writer<StructVector, BinaryRowData> createWriter(
            List<LogicalType> allTypes,
            int[] fieldIndexes,
            RowLayout layout,
            List<Encoder.Writer<StructVector, RowData>> getterWriters) {
        List<Encoder.Writer<StructVector, byte[]>> directWriters = new ArrayList<>();
        List<Encoder.Writer<StructVector, RowData>> fallbackWriters = new ArrayList<>();
        int firstWordOffset = BinaryRowData.calculateBitSetWidthInBytes(allTypes.size());
        for (int k = 0; k < fieldIndexes.length; k++) {
            int wordOffset = firstWordOffset + Long.BYTES * fieldIndexes[k];
            Encoder.Writer<StructVector, byte[]> valueWriter =
                    createDirectWriter(allTypes.get(fieldIndexes[k]), wordOffset, k, layout);
            if (valueWriter == null) {
                fallbackWriters.add(getterWriters.get(k));
            } else {
                // A list's length causes branch mispredictions, which cost least early in a row.
                boolean isList = allTypes.get(fieldIndexes[k]).is(LogicalTypeRoot.ARRAY);
                int nullBitIndex = BinaryRowData.HEADER_SIZE_IN_BITS + fieldIndexes[k];
                directWriters.add(
                        isList ? 0 : directWriters.size(),
                        withNullCheck(valueWriter, nullBitIndex, k));
            }
        }
        Encoder.Writer<StructVector, byte[]> bytesWriter =
                UnrolledWriter.combineWriters(directWriters);
        Encoder.Writer<StructVector, RowData> rowWriter =
                UnrolledWriter.combineWriters(fallbackWriters);
        return (struct, row) -> {
            bytesWriter.write(struct, getBytes(row));
            rowWriter.write(struct, row);
        };
    }

    /** Returns the heap array that holds all of {@code section} from its offset on, or null. */
    static byte[] findBackingArray(BinarySection section) {
        byte[] bytes = section.getSegments()[0].getHeapMemory();
        return bytes != null && section.getSizeInBytes() <= bytes.length - section.getOffset()
                ? bytes
                : null;
    }

    private static byte[] getBytes(BinaryRowData row) {
        byte[] bytes = findBackingArray(row);
        return bytes != null && row.getOffset() == 0
                ? bytes
                : BinarySegmentUtils.copyToBytes(
                        row.getSegments(), row.getOffset(), row.getSizeInBytes());
    }

    private static Encoder.Writer<StructVector, byte[]> withNullCheck(
            Encoder.Writer<StructVector, byte[]> valueWriter, int nullBitIndex, int fieldIndex) {
        return (struct, bytes) -> {
            if (isBitSet(bytes, 0, nullBitIndex)) {
                struct.addNull(fieldIndex);
            } else {
                valueWriter.write(struct, bytes);
            }
        };
    }

    /** Returns null if the type has to be read through the row's getters. */
    private static Encoder.Writer<StructVector, byte[]> createDirectWriter(
            LogicalType declaredType, int wordOffset, int fieldIndex, RowLayout layout) {
        int slotOffset = layout.getSlotOffset(fieldIndex);
        LogicalType type = RowDataAccess.unwrapDistinctType(declaredType);
        if (hasInternalClass(type, StringData.class)) {
            return (struct, bytes) -> {
                long word = readWord(bytes, wordOffset);
                struct.stageUtf8(
                        fieldIndex,
                        slotOffset,
                        bytes,
                        getStringOffset(word, 0, wordOffset),
                        getStringByteCount(word));
            };
        } else if (layout.hasSlot(fieldIndex)) {
            return (struct, bytes) -> struct.stage(slotOffset, readWord(bytes, wordOffset));
        } else if (hasInternalClass(type, ArrayData.class)
                && hasInternalClass(type.getChildren().get(0), StringData.class)) {
            return (struct, bytes) -> {
                ListVector list = (ListVector) struct.selectChild(fieldIndex);
                addStrings(
                        (BytesVector) list.items,
                        bytes,
                        (int) (readWord(bytes, wordOffset) >>> 32));
                list.endList();
            };
        } else if (hasInternalClass(type, DecimalData.class)
                && DecimalData.isCompact(LogicalTypeChecks.getPrecision(type))) {
            int scale = LogicalTypeChecks.getScale(type);
            return (struct, bytes) ->
                    ((BytesVector) struct.selectChild(fieldIndex))
                            .addDecimal(readWord(bytes, wordOffset), scale);
        } else if (hasInternalClass(type, TimestampData.class)
                && TimestampData.isCompact(LogicalTypeChecks.getPrecision(type))) {
            return (struct, bytes) ->
                    ScalarEncoders.addEpochMillis(
                            (FixedVector) struct.selectChild(fieldIndex),
                            readWord(bytes, wordOffset),
                            0);
        }
        return null;
    }

    private static boolean hasInternalClass(LogicalType type, Class<?> internalClass) {
        return LogicalTypeUtils.toInternalConversionClass(type) == internalClass;
    }

    /**
     * {@code word} holds either up to 7 inline bytes, with 0x80 plus their count in its top byte,
     * or an offset in its upper half and a byte count in its lower half. Which form occurs is
     * unpredictable, so the code is branchless.
     */
    private static int getStringOffset(long word, int containerOffset, int wordOffset) {
        int inlineMask = (int) (word >> 63);
        return inlineMask & wordOffset | ~inlineMask & containerOffset + (int) (word >>> 32);
    }

    private static int getStringByteCount(long word) {
        int inlineMask = (int) (word >> 63);
        return inlineMask & (int) (word >>> 56) & 7 | ~inlineMask & (int) word;
    }

    /** Returns false, and adds nothing, unless {@code array} is contiguous on the heap. */
    static boolean tryAddStrings(BytesVector items, BinaryArrayData array) {
        byte[] bytes = findBackingArray(array);
        if (bytes != null) {
            addStrings(items, bytes, array.getOffset());
        }
        return bytes != null;
    }

    /**
     * Array layout: an int32 item count, a null bitmap padded to 32 bits, then a word for each
     * item.
     */
    private static void addStrings(BytesVector items, byte[] bytes, int arrayOffset) {
        int itemCount = (int) INT_VIEW.get(bytes, arrayOffset);
        int nullBitmapOffset = arrayOffset + Integer.BYTES;
        int firstWordOffset = nullBitmapOffset + Integer.BYTES * (itemCount + 31 >>> 5);
        for (int i = 0; i < itemCount; i++) {
            if (isBitSet(bytes, nullBitmapOffset, i)) {
                items.addNull();
            } else {
                int wordOffset = firstWordOffset + Long.BYTES * i;
                long word = readWord(bytes, wordOffset);
                items.addBytes(
                        bytes,
                        getStringOffset(word, arrayOffset, wordOffset),
                        getStringByteCount(word));
            }
        }
    }

    private static long readWord(byte[] bytes, int wordOffset) {
        return (long) LONG_VIEW.get(bytes, wordOffset);
    }

    private static boolean isBitSet(byte[] bytes, int bitmapOffset, int index) {
        return (bytes[bitmapOffset + (index >>> 3)] >> (index & 7) & 1) != 0;
    }
}
