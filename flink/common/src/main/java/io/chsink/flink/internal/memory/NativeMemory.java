package io.chsink.flink.internal.memory;

import static org.apache.flink.core.memory.MemoryUtils.UNSAFE;

/**
 * Unchecked access to native memory, in the CPU's byte order. An invalid address crashes the JVM.
 * Only this package uses Unsafe.
 */
public final class NativeMemory {
    private NativeMemory() {}

    /** The caller must pass the result to {@link #freeMemory}. */
    public static long allocateMemory(long byteCount) {
        return UNSAFE.allocateMemory(byteCount);
    }

    public static void freeMemory(long address) {
        UNSAFE.freeMemory(address);
    }

    public static void setMemory(long address, long byteCount, byte value) {
        UNSAFE.setMemory(address, byteCount, value);
    }

    public static void copyMemory(long sourceAddress, long targetAddress, long byteCount) {
        UNSAFE.copyMemory(sourceAddress, targetAddress, byteCount);
    }

    /** Returns the offset of element 0 in an array of {@code arrayClass}. */
    public static long getArrayBaseOffset(Class<?> arrayClass) {
        return UNSAFE.arrayBaseOffset(arrayClass);
    }

    /**
     * {@code baseOffset} is the result of {@link #getArrayBaseOffset} for the primitive {@code
     * array}.
     */
    public static void copyFromArray(
            Object array, long baseOffset, long targetAddress, long byteCount) {
        UNSAFE.copyMemory(array, baseOffset, null, targetAddress, byteCount);
    }

    public static byte getByte(long address) {
        return UNSAFE.getByte(address);
    }

    public static int getInt(long address) {
        return UNSAFE.getInt(address);
    }

    public static long getLong(long address) {
        return UNSAFE.getLong(address);
    }

    public static void putByte(long address, byte value) {
        UNSAFE.putByte(address, value);
    }

    public static void putShort(long address, short value) {
        UNSAFE.putShort(address, value);
    }

    public static void putInt(long address, int value) {
        UNSAFE.putInt(address, value);
    }

    public static void putLong(long address, long value) {
        UNSAFE.putLong(address, value);
    }

    public static void putFloat(long address, float value) {
        UNSAFE.putFloat(address, value);
    }

    public static void putDouble(long address, double value) {
        UNSAFE.putDouble(address, value);
    }
}
