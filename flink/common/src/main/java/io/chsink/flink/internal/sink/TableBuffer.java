package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.encode.BadRowException;
import io.chsink.flink.internal.encode.Chunk;
import io.chsink.flink.internal.jni.Engine;
import java.io.IOException;
import java.util.concurrent.TimeUnit;

/**
 * One table's chunk, which collects rows, and the engine stream to which it is flushed. Only the
 * task thread uses it.
 */
final class TableBuffer<T> implements Chunk.Target {
    private static final int MAX_ROW_COUNT = 2048;

    private final Engine.Stream stream;

    /** Null while the buffer holds no memory. */
    Chunk<T> chunk;

    /**
     * The writer takes its slow path at this limit or {@link #byteLimit}. It is 1 while the chunk
     * is empty, so that the first row takes that path too.
     */
    private int rowLimit = 1;

    private long byteLimit;
    private boolean hasRows;
    private long firstRowNanos;

    /** Null unless the chunk holds a bad row. */
    private String rejectionReason;

    /** The chunk's share of the writer's memory total. */
    long accountedMemoryBytes;

    /** The processing time at which the stream was opened, or its last chunk was started. */
    long lastUsedMs;

    TableBuffer(Engine.Stream stream) {
        this.stream = stream;
    }

    boolean isAtLimit() {
        return chunk.getRowCount() >= rowLimit || chunk.getByteCount() >= byteLimit;
    }

    boolean hasRows() {
        return hasRows;
    }

    /** Records the first row's arrival time, and sets the chunk's limits. */
    void startChunk(int maxBytes) throws IOException {
        hasRows = true;
        firstRowNanos = System.nanoTime();
        rowLimit = Math.min(MAX_ROW_COUNT, stream.getRemainingRowCount());
        byteLimit = Math.min(maxBytes, stream.getRemainingBytes());
    }

    void flushChunk() throws IOException {
        if (hasRows) {
            stream.backdate(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - firstRowNanos));
            chunk.writeTo(this);
            hasRows = false;
            rowLimit = 1;
        }
    }

    /** Passes a bad row to the engine, which applies sink.on-error. The chunk must be empty. */
    void rejectRecord(T record, BadRowException error) throws IOException {
        if (!chunk.addBadRow(record)) {
            stream.writeBadRow(error.getRecordText(), error.getReason());
            return;
        }
        rejectionReason = error.getReason();
        try {
            chunk.writeTo(this);
        } finally {
            rejectionReason = null;
        }
    }

    String getLayout() throws IOException {
        return stream.getLayout();
    }

    /** Blocks until the rows that were flushed to the stream are stored or staged. */
    void closeStream() throws IOException {
        stream.close();
    }

    void releaseChunk() {
        if (chunk != null) {
            chunk.close();
            chunk = null;
        }
    }

    @Override
    public void writeArrow(long schemaAddress, long arrayAddress, long changesAddress)
            throws IOException {
        if (rejectionReason == null) {
            stream.writeArrow(schemaAddress, arrayAddress, changesAddress);
        } else {
            stream.writeBadArrow(schemaAddress, arrayAddress, changesAddress, rejectionReason);
        }
    }

    @Override
    public void writeRaw(long dataAddress, long offsetsAddress, int recordCount)
            throws IOException {
        stream.writeRaw(dataAddress, offsetsAddress, recordCount);
    }
}
