package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.HeapArrays;
import io.chsink.flink.internal.memory.JdkInternals;
import io.chsink.flink.internal.memory.NativeBuffer;
import io.chsink.flink.internal.memory.NativeMemory;
import io.chsink.flink.internal.memory.Utf8;
import java.math.BigDecimal;
import java.math.BigInteger;

/** A vector of variable-length values: strings, binary values and decimals. */
public final class BytesVector extends Vector implements StructVector.Stageable {

    private final String format;
    private final String extensionName;
    private final VectorContext.ChunkState chunkState;
    public final NativeBuffer data;
    private int dataBytes;

    public BytesVector(VectorContext context, String format, String extensionName) {
        super(context, 4);
        this.format = format;
        this.extensionName = extensionName;
        chunkState = context.chunkState;
        data = context.newBuffer();
    }

    private void commitValue(int byteCount) {
        int endOffset = dataBytes + byteCount;
        addEndOffset(endOffset);
        dataBytes = endOffset;
        chunkState.rowBytes += byteCount;
    }

    public void addText(String text) {
        commitValue(copyText(text));
    }

    /** Appends to a value that {@link #endValue} completes. */
    public void appendText(String text) {
        int byteCount = copyText(text);
        dataBytes += byteCount;
        chunkState.rowBytes += byteCount;
    }

    public void appendAscii(char c) {
        NativeMemory.putByte(data.reserve(dataBytes, 1), (byte) c);
        dataBytes++;
        chunkState.rowBytes++;
    }

    public void endValue() {
        addEndOffset(dataBytes);
    }

    /** Copies {@code text} to the end of the data as UTF-8, and returns the byte count. */
    private int copyText(String text) {
        byte[] latin1 = JdkInternals.getLatin1Bytes(text);
        boolean isCopied =
                latin1 != null
                        && HeapArrays.copyAndCheckAscii(
                                latin1,
                                0,
                                latin1.length,
                                data.reserve(dataBytes, latin1.length + 8L));
        return isCopied ? latin1.length : encodeText(text);
    }

    private int encodeText(String text) {
        return Utf8.encode(
                text,
                data.reserve(dataBytes, 3L * text.length() + Utf8.PADDING_BYTES),
                chunkState.allowsUnpairedSurrogates);
    }

    public void addBytes(byte[] bytes) {
        addBytes(bytes, 0, bytes.length);
    }

    public void addBytes(byte[] bytes, int offset, int byteCount) {
        HeapArrays.copyBytes(bytes, offset, byteCount, data.reserve(dataBytes, byteCount + 8L));
        commitValue(byteCount);
    }

    public void addDecimal(BigDecimal value) {
        long unscaled = JdkInternals.getCompactUnscaledValue(value);
        if (unscaled != JdkInternals.NOT_COMPACT) {
            addDecimal(unscaled, value.scale());
        } else {
            addDecimal(value.unscaledValue(), value.scale());
        }
    }

    public void addDecimal(long unscaled, int scale) {
        long address = data.reserve(dataBytes, 12);
        NativeMemory.putInt(address, scale);
        NativeMemory.putLong(address + 4, unscaled);
        commitValue(12);
    }

    void addDecimal(BigInteger unscaled, int scale) {
        if (unscaled.bitLength() < Long.SIZE) {
            addDecimal(unscaled.longValue(), scale);
            return;
        }
        byte[] bigEndian = unscaled.toByteArray();
        int byteCount = 4 + bigEndian.length;
        long address = data.reserve(dataBytes, byteCount);
        NativeMemory.putInt(address, scale);
        for (int i = 0; i < bigEndian.length; i++) {
            NativeMemory.putByte(address + byteCount - 1 - i, bigEndian[i]);
        }
        commitValue(byteCount);
    }

    boolean hasLongAverageLength() {
        return dataBytes >= (long) HeapArrays.SLOT_BYTES * length;
    }

    /** Adds staged short strings. {@link HeapArrays#SLOT_BYTES} describes a slot. */
    @Override
    public void addSlots(long firstSlotAddress, long strideBytes, int slotCount) {
        long startAddress = data.reserve(dataBytes, (long) HeapArrays.SLOT_BYTES * (slotCount + 1));
        long offsetsAddress = slots.reserve(4L * (length + 1), 4L * slotCount);
        long dataAddress = startAddress - dataBytes;
        long nextAddress = startAddress;
        long slotAddress = firstSlotAddress;
        int commonFlags = HeapArrays.UTF8_FLAG;
        for (int i = 0; i < slotCount; i++, slotAddress += strideBytes) {
            int header = NativeMemory.getByte(slotAddress);
            commonFlags &= header;
            long byteCount = header & ~HeapArrays.UTF8_FLAG;
            long textAddress = slotAddress + HeapArrays.SLOT_BYTES - byteCount;
            NativeMemory.putLong(nextAddress, NativeMemory.getLong(textAddress));
            NativeMemory.putLong(nextAddress + 8, NativeMemory.getLong(textAddress + 8));
            nextAddress += byteCount;
            NativeMemory.putInt(offsetsAddress + 4L * i, (int) (nextAddress - dataAddress));
        }
        if (commonFlags != 0 || isAscii(startAddress, nextAddress)) {
            length += slotCount;
            dataBytes = (int) (nextAddress - dataAddress);
        } else {
            addSlotsWithTranscoding(firstSlotAddress, strideBytes, slotCount);
        }
    }

    /** Overwrites the 8 bytes at {@code endAddress}. */
    private static boolean isAscii(long startAddress, long endAddress) {
        NativeMemory.putLong(endAddress, 0);
        long combinedBits = 0;
        for (int i = 0, wordCount = (int) (endAddress - startAddress + 7 >>> 3);
                i < wordCount;
                i++) {
            combinedBits |= NativeMemory.getLong(startAddress + 8L * i);
        }
        return (combinedBits & HeapArrays.HIGH_BITS) == 0;
    }

    private void addSlotsWithTranscoding(long slotAddress, long strideBytes, int slotCount) {
        for (int i = 0; i < slotCount; i++, slotAddress += strideBytes) {
            int header = NativeMemory.getByte(slotAddress);
            int byteCount = header & ~HeapArrays.UTF8_FLAG;
            long textAddress = slotAddress + HeapArrays.SLOT_BYTES - byteCount;
            long targetAddress =
                    data.reserve(dataBytes, 2L * HeapArrays.SLOT_BYTES + Utf8.PADDING_BYTES);
            if (header == byteCount) {
                commitValue(Utf8.encodeLatin1(textAddress, byteCount, targetAddress));
            } else {
                NativeMemory.copyMemory(textAddress, targetAddress, byteCount);
                commitValue(byteCount);
            }
        }
    }

    @Override
    public void addPlaceholder() {
        addEndOffset(dataBytes);
    }

    @Override
    public void truncate(int newLength) {
        dataBytes = getStartOffset(newLength);
        super.truncate(newLength);
    }

    @Override
    public void clear(boolean shouldFree) {
        releaseBuffer(data, dataBytes, shouldFree);
        dataBytes = 0;
        super.clear(shouldFree);
    }

    @Override
    public ArrowExport.Node export(ArrowExport exporter) {
        return createNode(exporter, format, getOffsetsAddress(), data.getAddress())
                .withExtension(extensionName);
    }
}
