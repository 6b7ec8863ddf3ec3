package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.encode.InputVersions;
import io.chsink.flink.internal.encode.KeyValues;
import io.chsink.flink.internal.jni.ServerColumn;
import io.chsink.flink.internal.jni.TableEngine;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.function.FunctionWithException;

/**
 * Deletes a key's stored row when a change goes to another sorting key or shard, so that the table
 * has the same rows as one that is sorted by the primary key alone. This is for DataStream
 * changelogs, where an operator like SQL's Tombstones would change the job's operator ids.
 *
 * <p>A change of a key without a stored row passes unchanged, because release 0.1.0 may have
 * written its row. The engine rejects such a change if it lacks the old values.
 */
final class TombstoneWriter<T> implements FlinkCompat.Writer<T> {
    private final SinkSpec<T> spec;
    private final StoredRows<T> storedRows;
    private final FlinkCompat.Writer<T> writer;

    /** Empty for a table whose rows cannot move. */
    private final Map<String, Optional<TableKeys<T>>> keysByTable = new HashMap<>();

    /** The kind of the record that {@link #writer} is writing. */
    private RowKind currentKind;

    @SuppressWarnings("serial") // javac warns of serializable lambdas in internal packages.
    TombstoneWriter(
            SinkSpec<T> spec,
            StoredRows<T> storedRows,
            FunctionWithException<SinkSpec<T>, FlinkCompat.Writer<T>, IOException> createWriter)
            throws IOException {
        this.spec = spec;
        this.storedRows = storedRows;
        writer = createWriter.apply(spec.withMapping(spec.mapping.withRowKind(row -> currentKind)));
    }

    /** Whether a primary key's row can move, and the sink can delete it. */
    static boolean isRequired(SinkSpec<?> spec, List<ServerColumn> columns) {
        return TableEngine.of(columns) == TableEngine.REPLACING
                && columns.stream().anyMatch(column -> column.canMoveRows)
                && columns.stream().anyMatch(column -> column.isDeleted)
                && KeyColumns.ofPrimaryKey(spec, columns).getColumnCount() > 0;
    }

    @Override
    public void write(T record, Context context) throws IOException, InterruptedException {
        RowKind kind = spec.mapping.getRowKind(record);
        String table = spec.selectTable(record);
        TableKeys<T> keys = getKeys(table);
        String primaryKey = keys == null ? null : keys.getPrimaryKey(record);
        if (primaryKey == null) {
            writeAs(kind, record, context);
            return;
        }
        boolean isRetraction = kind == RowKind.DELETE || kind == RowKind.UPDATE_BEFORE;
        T stored = storedRows.replace(table, primaryKey, isRetraction ? null : record);
        if (stored == null) {
            writeAs(kind, record, context);
        } else if (keys.hasLowerVersion(record, stored)) {
            storedRows.replace(table, primaryKey, stored);
            // Elsewhere in the table, no newer row would hide it.
            if (keys.haveSameStorageKey(stored, record)) {
                writeAs(isRetraction ? kind : RowKind.INSERT, record, context);
            }
        } else if (isRetraction) {
            // Prefer the record itself, which may carry the version.
            writeAs(kind, keys.haveSameStorageKey(stored, record) ? record : stored, context);
        } else {
            if (!keys.haveSameStorageKey(stored, record)) {
                writeAs(RowKind.DELETE, stored, context);
            }
            // As an insert, because the engine rejects updates without their old rows.
            writeAs(RowKind.INSERT, record, context);
        }
    }

    @Override
    public void flush(boolean endOfInput) throws IOException, InterruptedException {
        writer.flush(endOfInput);
    }

    @Override
    public Collection<byte[]> prepareCommit() throws IOException, InterruptedException {
        return writer.prepareCommit();
    }

    @Override
    public List<SinkState> snapshotState(long checkpointId) throws IOException {
        return writer.snapshotState(checkpointId);
    }

    @Override
    public void close() {
        writer.close();
    }

    private void writeAs(RowKind kind, T record, Context context)
            throws IOException, InterruptedException {
        currentKind = kind;
        writer.write(record, context);
    }

    /** Returns null if the table's rows cannot move. */
    private TableKeys<T> getKeys(String table) throws IOException {
        Optional<TableKeys<T>> keys = keysByTable.get(table);
        if (keys == null) {
            List<ServerColumn> columns = spec.describeTable(table);
            keys =
                    isRequired(spec, columns)
                            ? Optional.of(new TableKeys<>(spec, columns))
                            : Optional.empty();
            keysByTable.put(table, keys);
        }
        return keys.orElse(null);
    }

    private static final class TableKeys<T> {
        private final Function<T, Object[]> primaryKeyReader;
        private final Function<T, Object[]> storageKeyReader;
        private final Function<T, Object[]> versionReader;

        /** The indexes of the primary key's columns that have a default expression. */
        private final int[] computedIndexes;

        TableKeys(SinkSpec<T> spec, List<ServerColumn> columns) {
            KeyColumns primaryKey = KeyColumns.ofPrimaryKey(spec, columns);
            primaryKeyReader = spec.mapping.newKeyReader(primaryKey);
            storageKeyReader = spec.mapping.newKeyReader(KeyColumns.ofStorageKey(spec, columns));
            versionReader = spec.mapping.newKeyReader(KeyColumns.ofVersion(spec, columns));
            computedIndexes =
                    columns.stream()
                            .filter(column -> !column.defaultExpression.isEmpty())
                            .mapToInt(column -> primaryKey.findKeyIndex(column.name))
                            .filter(index -> index >= 0)
                            .toArray();
        }

        /** Returns null if the server computes a part of the key, which the sink cannot read. */
        String getPrimaryKey(T record) {
            Object[] values = primaryKeyReader.apply(record);
            for (int index : computedIndexes) {
                if (values[index] == null) {
                    return null;
                }
            }
            return KeyValues.encode(values);
        }

        boolean hasLowerVersion(T record, T other) {
            Object[] version = versionReader.apply(record);
            return version.length > 0
                    && InputVersions.isLower(version[0], versionReader.apply(other)[0]);
        }

        boolean haveSameStorageKey(T first, T second) {
            return KeyValues.encode(storageKeyReader.apply(first))
                    .equals(KeyValues.encode(storageKeyReader.apply(second)));
        }
    }
}
