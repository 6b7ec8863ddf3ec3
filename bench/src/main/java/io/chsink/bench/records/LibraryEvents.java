package io.chsink.bench.records;

import io.chsink.bench.data.RowAdapter;
import io.chsink.flink.DataWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.function.BiConsumer;

/** The events as a serialization library's records, with the mapper that a peer needs for them. */
public abstract class LibraryEvents<T> extends RowAdapter<T> {
    private static final long serialVersionUID = 1L;

    /** Serializes and parses the event, so that the record resembles one from a Flink source. */
    abstract T parseEvent(Object[] values) throws IOException;

    /** Passes each column's name and value to {@code out}, in the table's order. */
    abstract void putColumns(T record, BiConsumer<String, Object> out);

    @Override
    public final T createRow(Object[] values) {
        try {
            return parseEvent(values);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public final void toMap(T record, Map<String, Object> map) {
        putColumns(record, map::put);
    }

    @Override
    public final void toArray(T record, Object[] values) {
        int[] index = {0};
        putColumns(record, (name, value) -> values[index[0]++] = value);
    }

    @Override
    public final void instrument(DataWriter writer, T record) {
        throw new UnsupportedOperationException("Library records have no DataWriter variant.");
    }

    @Override
    public final long computeChecksum(T record) {
        throw new UnsupportedOperationException("Library records have no read variant.");
    }
}
