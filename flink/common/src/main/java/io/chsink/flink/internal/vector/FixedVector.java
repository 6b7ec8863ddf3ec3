package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.NativeMemory;

/** A vector of fixed-width values. The caller must use the {@code add} overload of that width. */
public final class FixedVector extends Vector implements StructVector.Stageable {
    private final String format;
    private final String extensionName;

    FixedVector(VectorContext context, String format, String extensionName, int widthBytes) {
        super(context, widthBytes);
        this.format = format;
        this.extensionName = extensionName;
    }

    private long appendSlot(int byteCount) {
        int index = length;
        long address = slots.reserve((long) byteCount * index, byteCount);
        length = index + 1;
        return address;
    }

    void add(boolean value) {
        add((byte) (value ? 1 : 0));
    }

    public void add(byte value) {
        NativeMemory.putByte(appendSlot(1), value);
    }

    void add(short value) {
        NativeMemory.putShort(appendSlot(2), value);
    }

    public void add(int value) {
        NativeMemory.putInt(appendSlot(4), value);
    }

    public void add(long value) {
        NativeMemory.putLong(appendSlot(8), value);
    }

    public void add(float value) {
        NativeMemory.putFloat(appendSlot(4), value);
    }

    public void add(double value) {
        NativeMemory.putDouble(appendSlot(8), value);
    }

    void add(long first, long second) {
        long address = appendSlot(16);
        NativeMemory.putLong(address, first);
        NativeMemory.putLong(address + 8, second);
    }

    /** Copies a primitive array whose elements start at {@code baseOffset} and have this width. */
    void addAll(Object array, long baseOffset, int valueCount) {
        long byteCount = (long) widthBytes * valueCount;
        NativeMemory.copyFromArray(
                array, baseOffset, slots.reserve((long) widthBytes * length, byteCount), byteCount);
        length += valueCount;
    }

    @Override
    public void addSlots(long slotAddress, long strideBytes, int slotCount) {
        // Each store writes 8 bytes; the next store overwrites the excess of a narrower value.
        long stepBytes = widthBytes;
        long targetAddress = slots.reserve(stepBytes * length, stepBytes * slotCount + Long.BYTES);
        for (int i = 0;
                i < slotCount;
                i++, slotAddress += strideBytes, targetAddress += stepBytes) {
            NativeMemory.putLong(targetAddress, NativeMemory.getLong(slotAddress));
        }
        length += slotCount;
    }

    @Override
    public void addPlaceholder() {
        // For a narrower value, the excess bytes are beyond the vector's length.
        long address = slots.reserve((long) widthBytes * length, 16);
        NativeMemory.putLong(address, 0);
        NativeMemory.putLong(address + 8, 0);
        length++;
    }

    @Override
    public ArrowExport.Node export(ArrowExport exporter) {
        return createNode(exporter, format, slots.getAddress()).withExtension(extensionName);
    }
}
