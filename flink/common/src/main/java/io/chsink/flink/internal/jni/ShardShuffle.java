package io.chsink.flink.internal.jni;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.chsink.flink.engine.SinkException;
import java.io.IOException;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * Owns a chsink_shard_shuffle, which chsink.h documents. It is not thread-safe. Flink never closes
 * a partitioner, so a cleaner frees the native memory.
 */
@Internal
public final class ShardShuffle {
    private static final Cleaner CLEANER = Cleaner.create();

    // As in shard_shuffle.c.
    private static final byte TAG_NULL = 0;
    private static final byte TAG_INTEGER = 1;
    private static final byte TAG_STRING = 2;
    private static final byte TAG_BINARY = 3;

    private final long handle;
    private final List<String> columns = new ArrayList<>();
    private ByteBuffer buffer = ByteBuffer.allocate(0);

    /** A null {@code table} is the engine's own. The engine may be closed afterwards. */
    public ShardShuffle(Engine engine, String table) throws IOException {
        byte[][] name = {table == null ? null : table.getBytes(UTF_8)};
        long shuffle = engine.callWithHandle((sink, host) -> openShuffle(sink, host, name));
        handle = shuffle;
        CLEANER.register(this, () -> closeShuffle(shuffle));
        for (byte[] column; (column = getColumn(shuffle, columns.size())) != null; ) {
            columns.add(new String(column, UTF_8));
        }
    }

    public List<String> getColumns() {
        return columns;
    }

    /** The value of column i is {@code values[valueIndexes[i]]}. */
    public int selectWriter(Object[] values, int[] valueIndexes, int writerCount) {
        buffer.clear();
        for (int index : valueIndexes) {
            putValue(values[index]);
        }
        try {
            return selectWriter(handle, buffer.array(), writerCount);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** The engine reads UUIDs, decimals, dates and times from their text. */
    private void putValue(Object value) {
        if (value == null) {
            putHeader(TAG_NULL, 0, 0);
        } else if (value instanceof Long
                || value instanceof Integer
                || value instanceof Short
                || value instanceof Byte) {
            putHeader(TAG_INTEGER, ((Number) value).longValue(), 0);
        } else {
            boolean isBinary = value instanceof byte[];
            byte[] bytes = isBinary ? (byte[]) value : value.toString().getBytes(UTF_8);
            putHeader(isBinary ? TAG_BINARY : TAG_STRING, bytes.length, bytes.length);
            buffer.put(bytes);
        }
    }

    private void putHeader(byte tag, long number, int followingSize) {
        int size = 1 + Long.BYTES + followingSize;
        if (buffer.remaining() < size) {
            ByteBuffer larger = ByteBuffer.allocate(2 * buffer.position() + size);
            buffer = larger.order(ByteOrder.nativeOrder()).put(buffer.flip());
        }
        buffer.put(tag).putLong(number);
    }

    private static native long openShuffle(long sink, Host host, byte[][] table)
            throws SinkException;

    private static native void closeShuffle(long shuffle);

    private static native byte[] getColumn(long shuffle, int index);

    private static native int selectWriter(long shuffle, byte[] values, int writerCount);
}
