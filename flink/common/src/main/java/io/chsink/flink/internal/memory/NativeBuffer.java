package io.chsink.flink.internal.memory;

import static org.apache.flink.core.memory.MemoryUtils.UNSAFE;

/** A growable buffer from malloc, which does not count against MaxDirectMemorySize. */
public final class NativeBuffer {
    private static final long MIN_BYTES = 64;
    private static final long MAX_BYTES = Integer.MAX_VALUE; // Arrow's offsets are 32-bit
    private static final long ALWAYS_RETAINED_BYTES = 1 << 10;
    private static final long MAX_RETAINED_BYTES = 1 << 20;

    /** The total capacity of a group of buffers. Not thread-safe. */
    public static final class Accounting {
        private long allocatedBytes;

        public long getAllocatedBytes() {
            return allocatedBytes;
        }
    }

    private final Accounting accounting;
    private long address;
    private long capacityBytes;

    public NativeBuffer(Accounting accounting) {
        this.accounting = accounting;
    }

    /**
     * Ensures capacity for {@code byteCount} bytes at {@code offset}, and returns their address. A
     * later call may move the buffer.
     */
    public long reserve(long offset, long byteCount) {
        if (offset + byteCount > capacityBytes) {
            grow(offset + byteCount);
        }
        return address + offset;
    }

    /** Never returns 0. */
    public long getAddress() {
        return reserve(0, 1);
    }

    private void grow(long requiredBytes) {
        if (requiredBytes > MAX_BYTES) {
            throw new UnsupportedValueException(
                    "the encoded data needs " + requiredBytes + " bytes, but the limit is 2 GiB");
        }
        long newCapacityBytes =
                Math.min(
                        MAX_BYTES, Math.max(requiredBytes, Math.max(MIN_BYTES, 2 * capacityBytes)));
        address = UNSAFE.reallocateMemory(address, newCapacityBytes);
        accounting.allocatedBytes += newCapacityBytes - capacityBytes;
        capacityBytes = newCapacityBytes;
    }

    /** Frees the memory if it is very large, or far exceeds the last chunk's {@code usedBytes}. */
    public void trim(long usedBytes) {
        if (capacityBytes > MAX_RETAINED_BYTES
                || capacityBytes > Math.max(ALWAYS_RETAINED_BYTES, 8 * usedBytes)) {
            free();
        }
    }

    public void free() {
        UNSAFE.freeMemory(address);
        accounting.allocatedBytes -= capacityBytes;
        address = 0;
        capacityBytes = 0;
    }
}
