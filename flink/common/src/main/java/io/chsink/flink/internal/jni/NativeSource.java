package io.chsink.flink.internal.jni;

import static org.apache.flink.util.Preconditions.checkState;

import io.chsink.flink.engine.SinkException;
import java.io.IOException;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/**
 * Owns a chsink_source, its engine and at most one scan; see chsink.h and jni/source.c. Rows are
 * returned on the heap, in the format of jni/binary_rows.h. An interrupt cancels a call that
 * blocks.
 */
@Internal
public final class NativeSource implements AutoCloseable {
    private final Engine engine;

    /** 0 once closed. Guarded by the engine's monitor. */
    private long address;

    /**
     * {@code schemaAddress} points to an ArrowSchema whose first {@code fieldCount} fields are
     * read; filters may use the others too. A {@code limit} of 0 means none.
     */
    public NativeSource(Map<String, String> options, long schemaAddress, int fieldCount, long limit)
            throws IOException {
        engine = Engine.open(options);
        try {
            address =
                    engine.callWithHandle(
                            (handle, host) ->
                                    openSource(handle, host, schemaAddress, fieldCount, limit));
        } finally {
            if (address == 0) {
                engine.close();
            }
        }
    }

    /**
     * Returns whether the server applies the filter.
     *
     * <p>Each node is four integers: a chsink_operator, a field index or -1, and the start and
     * count of its literals or, without a field, of its operands. The first node is the root. Each
     * literal is little-endian: an int32 chsink_kind, an int32 scale or nanoseconds, an int64, then
     * bytes.
     */
    public boolean addFilter(int[] nodes, byte[][] literals) throws IOException {
        return engine.callWithHandle(
                (handle, host) -> addFilter(handle, host, getAddress(), nodes, literals));
    }

    /** Returns two cells for each split: its bytes, and its estimated row count as text. */
    public byte[][][] planSplits(int parallelism) throws IOException {
        return engine.callWithHandle(
                (handle, host) -> planSplits(handle, host, getAddress(), parallelism));
    }

    /** Abandons the previous scan. */
    public void startScan(byte[] split, int batchRowCount) throws IOException {
        engine.callWithHandle(
                (handle, host) -> {
                    startScan(handle, host, getAddress(), split, batchRowCount);
                    return null;
                });
    }

    /**
     * Returns the next rows of the scan, as the segments of a RowBatch, or null at its end. Sets
     * {@code remainder[0]} to the split of the rows after them.
     */
    public byte[][] readBatch(byte[][] remainder) throws IOException {
        return engine.callWithHandle(
                (handle, host) -> readBatch(handle, host, getAddress(), remainder));
    }

    /** The addresses are those of the keys' ArrowSchema and ArrowArray. */
    public byte[][] lookUpKeys(long[] fieldIndexes, long schemaAddress, long keysAddress)
            throws IOException {
        return engine.callWithHandle(
                (handle, host) ->
                        lookUpKeys(
                                handle,
                                host,
                                getAddress(),
                                fieldIndexes,
                                schemaAddress,
                                keysAddress));
    }

    public long getReceivedBytes() throws IOException {
        return engine.callWithHandle((handle, host) -> getReceivedBytes(getAddress()));
    }

    /** Waits for a call on another thread to return. */
    @Override
    public void close() throws IOException {
        synchronized (engine) {
            long closingAddress = address;
            address = 0;
            if (closingAddress != 0) {
                engine.callWithHandle(
                        (handle, host) -> {
                            closeSource(handle, host, closingAddress);
                            return null;
                        });
            }
            engine.close();
        }
    }

    private long getAddress() {
        checkState(address != 0, "The source is closed.");
        return address;
    }

    private static native long openSource(
            long handle, Host host, long schemaAddress, int fieldCount, long limit)
            throws SinkException;

    private static native void closeSource(long handle, Host host, long address);

    private static native boolean addFilter(
            long handle, Host host, long address, int[] nodes, byte[][] literals)
            throws SinkException;

    private static native byte[][][] planSplits(
            long handle, Host host, long address, int parallelism) throws SinkException;

    private static native void startScan(
            long handle, Host host, long address, byte[] split, int batchRowCount)
            throws SinkException;

    private static native byte[][] readBatch(
            long handle, Host host, long address, byte[][] remainder) throws SinkException;

    private static native byte[][] lookUpKeys(
            long handle,
            Host host,
            long address,
            long[] fieldIndexes,
            long schemaAddress,
            long keysAddress)
            throws SinkException;

    private static native long getReceivedBytes(long address);
}
