package io.chsink.flink.internal.encode;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.Vector;
import io.chsink.flink.internal.vector.VectorContext;
import java.io.IOException;
import java.io.UncheckedIOException;

/** The base class of raw and typed chunks, which adds each record atomically. */
abstract class VectorChunk<T, V extends Vector> implements Chunk<T> {
    final VectorContext context;
    final V root;
    private boolean isClosed;

    VectorChunk(VectorContext context, V root) {
        this.context = context;
        this.root = root;
    }

    abstract void appendRecord(T record) throws IOException;

    abstract void exportRows(Target target) throws IOException;

    /** Called before the partially written record is rolled back. */
    abstract BadRowException createBadRowException(T record, UnsupportedValueException error);

    @Override
    public final void add(T record) {
        checkOpen();
        if (record == null) {
            throw new BadRowException("the record is null", "null");
        }
        int rowCount = root.length;
        long byteCount = context.chunkState.rowBytes;
        try {
            appendRecord(record);
        } catch (UnsupportedValueException e) {
            throw createBadRowException(record, e);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            if (root.length == rowCount) {
                rollBack(rowCount);
                context.chunkState.rowBytes = byteCount;
            }
        }
    }

    void rollBack(int rowCount) {
        root.truncate(rowCount);
        if (rowCount == 0) {
            // An empty chunk is not flushed, so free the memory of a large rejected record here.
            clear(false);
        }
    }

    void clear(boolean shouldFree) {
        root.clear(shouldFree);
        context.chunkState.rowBytes = 0;
    }

    @Override
    public final int getRowCount() {
        return root.length;
    }

    @Override
    public final long getByteCount() {
        return context.chunkState.rowBytes;
    }

    @Override
    public final long getMemoryBytes() {
        return context.chunkState.memory.getAllocatedBytes();
    }

    @Override
    public final void writeTo(Target target) throws IOException {
        checkOpen();
        try {
            exportRows(target);
        } finally {
            clear(false);
        }
    }

    @Override
    public final void close() {
        isClosed = true;
        clear(true);
    }

    private void checkOpen() {
        if (isClosed) {
            throw new IllegalStateException("The chunk is closed.");
        }
    }
}
