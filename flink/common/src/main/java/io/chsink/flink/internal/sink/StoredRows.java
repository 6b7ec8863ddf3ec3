package io.chsink.flink.internal.sink;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** The record that a writer last stored for each primary key. */
interface StoredRows<T> {
    /**
     * Stores a copy of {@code record}, or removes the entry if that is null. Returns the previous
     * record, or null.
     */
    T replace(String table, String primaryKey, T record) throws IOException;

    /** A map in keyed state, because the stream's key is a hash, or a part of the primary key. */
    static <T> StoredRows<T> inKeyedState(RuntimeContext context, TypeSerializer<T> serializer) {
        var descriptor =
                new MapStateDescriptor<>(
                        "chsink_stored_rows", StringSerializer.INSTANCE, serializer);
        return new StoredRows<>() {
            /**
             * Null until the first record: Flink 1 creates a writer before its keyed state store.
             */
            private MapState<String, T> state;

            @Override
            public T replace(String table, String primaryKey, T record) throws IOException {
                if (state == null) {
                    state = context.getMapState(descriptor);
                }
                String key = table + "\0" + primaryKey;
                try {
                    T previous = state.get(key);
                    if (record != null) {
                        state.put(key, serializer.copy(record));
                    } else if (previous != null) {
                        state.remove(key);
                    }
                    return previous;
                } catch (Exception e) {
                    throw new IOException("Cannot access the state chsink_stored_rows.", e);
                }
            }
        };
    }

    /** For a job without checkpoints. */
    static <T> StoredRows<T> onHeap(TypeSerializer<T> serializer) {
        Map<List<String>, T> rows = new HashMap<>();
        return (table, primaryKey, record) ->
                record == null
                        ? rows.remove(List.of(table, primaryKey))
                        : rows.put(List.of(table, primaryKey), serializer.copy(record));
    }

    /** For a writer whose input is not keyed. It fails before the table's first row is written. */
    static <T> StoredRows<T> unavailable() {
        return (table, primaryKey, record) -> {
            throw new SuppressRestartsException(
                    new IllegalStateException(
                            table
                                    + " sorts or shards by a column outside the primary key, so the"
                                    + " sink needs keyed state to delete moved rows. Call"
                                    + " setPrimaryKey on the builder, or set "
                                    + SinkSpec.IMMUTABLE_KEY_COLUMNS
                                    + "=true if that column never changes for a key."));
        };
    }
}
