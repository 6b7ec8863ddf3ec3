package io.chsink.flink.internal.encode;

import java.io.IOException;

/**
 * Buffers encoded records in native memory until they are written to the engine. Not thread-safe.
 */
public interface Chunk<T> extends AutoCloseable {
    /** Receives a chunk's data. The addresses are valid only during the call. */
    interface Target {
        /**
         * Receives an ArrowSchema and an ArrowArray. {@code changesAddressOr0} points to one
         * RowKind byte per row, or is 0 if all rows are inserts.
         */
        void writeArrow(long schemaAddress, long arrayAddress, long changesAddressOr0)
                throws IOException;

        /** Receives the records' bytes, and {@code recordCount + 1} 32-bit offsets into them. */
        void writeRaw(long dataAddress, long offsetsAddress, int recordCount) throws IOException;
    }

    /**
     * Encodes {@code record} immediately and keeps no reference to it. On any exception the chunk
     * is rolled back. Exceptions from user code propagate unchanged.
     *
     * @throws BadRowException if {@code record} cannot be encoded without loss
     */
    void add(T record);

    /**
     * Adds a record that {@link #add} rejected to an empty chunk, for its dead letter. If the
     * record can be encoded with unpaired surrogates as WTF-8, it keeps each value's type;
     * otherwise the chunk holds only a description. Returns false, and adds nothing, for a raw or
     * null record.
     */
    default boolean addBadRow(T record) {
        return false;
    }

    int getRowCount();

    /**
     * Returns the rows' estimated size: exact for long strings and binary values, and about 8 bytes
     * for each other value.
     */
    long getByteCount();

    /** Returns the size of the chunk's allocated native memory. */
    long getMemoryBytes();

    /**
     * Writes the rows to {@code target} and clears the chunk. If there are no rows, the engine only
     * validates the fields.
     */
    void writeTo(Target target) throws IOException;

    /** Frees the native memory. */
    @Override
    void close();
}
