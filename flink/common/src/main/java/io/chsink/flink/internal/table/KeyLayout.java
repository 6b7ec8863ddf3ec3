package io.chsink.flink.internal.table;

import io.chsink.flink.internal.jni.ColumnMatcher;
import io.chsink.flink.internal.jni.ServerColumn;
import io.chsink.flink.internal.jni.TableEngine;
import io.chsink.flink.internal.sink.SinkSpec;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** How a Flink table's primary key relates to the keys of its ClickHouse table. */
final class KeyLayout {
    final RowType rowType;
    final TableEngine engine;

    /** Empty if the engine needs no key and Flink's table declares none. */
    final int[] primaryKey;

    /** Whether the catalog derived the key, although the table can store it more than once. */
    final boolean isInferred;

    private final List<ServerColumn> columns;
    private final Map<ServerColumn, Integer> fieldIndexes;
    private final boolean ignoresDeletes;

    /** {@code declaredKey} is null if the Flink table has none. */
    KeyLayout(
            RowType rowType,
            UniqueConstraint declaredKey,
            List<ServerColumn> columns,
            Map<String, String> options) {
        this.rowType = rowType;
        this.columns = columns;
        engine = TableEngine.of(columns);
        fieldIndexes = new ColumnMatcher(columns).matchFields(rowType.getFieldNames());
        ignoresDeletes = Boolean.parseBoolean(options.get(SinkSpec.IGNORE_DELETE));
        isInferred =
                declaredKey != null && declaredKey.getName().equals(ServerTable.INFERRED_KEY_NAME);
        primaryKey =
                declaredKey != null
                        ? declaredKey.getColumns().stream()
                                .mapToInt(rowType::getFieldIndex)
                                .toArray()
                        : findFields(column -> column.isInPrimaryKey && !engine.isCommutative());
    }

    String[] getPrimaryKeyNames() {
        return IntStream.of(primaryKey)
                .mapToObj(rowType.getFieldNames()::get)
                .toArray(String[]::new);
    }

    /** The indexes of the fields in the sorting, partition and sharding keys. */
    int[] getStorageKeyFields() {
        return findFields(column -> column.isKey);
    }

    /** Returns -1 unless the input has the version that decides which row replaces another. */
    int getVersionField() {
        int[] fields = findFields(column -> column.isVersion);
        return hasVersions() && fields.length > 0 ? fields[0] : -1;
    }

    /** Whether each row of an insert-only query is appended, instead of replacing its key's row. */
    boolean appendsInserts() {
        return engine.isAdditive() || isInferred;
    }

    boolean hasVersions() {
        return engine == TableEngine.REPLACING
                && columns.stream().anyMatch(column -> column.isVersion);
    }

    /**
     * Whether a key's stored row must be retracted before its next one: always in an additive
     * engine, else if the next may have another storage key and the previous can be deleted.
     */
    boolean needsTombstones() {
        if (engine.isAdditive()) {
            return primaryKey.length > 0;
        }
        return engine == TableEngine.REPLACING
                && !ignoresDeletes
                && canRowsMove()
                && columns.stream().anyMatch(column -> column.isDeleted);
    }

    /** Returns the first of {@code fields} that is a storage key outside the primary key. */
    Optional<String> findMovingField(int[] fields) {
        return IntStream.of(getStorageKeyFields())
                .filter(i -> !isInPrimaryKey(i) && IntStream.of(fields).anyMatch(j -> i == j))
                .mapToObj(rowType.getFieldNames()::get)
                .findFirst();
    }

    /** The minimal changelog mode that the sink needs from an updating query. */
    ChangelogMode getChangelogMode() {
        // Flink may send an upsert sink the same row twice, which only replacing makes harmless.
        if (needsTombstones() || !engine.replacesRows()) {
            return ChangelogMode.all();
        }
        // Since Flink 2.1, upsert() lets a delete carry only its key, and a built mode does not.
        return acceptsKeyOnlyDeletes()
                ? ChangelogMode.upsert()
                : ChangelogMode.newBuilder()
                        .addContainedKind(RowKind.INSERT)
                        .addContainedKind(RowKind.UPDATE_AFTER)
                        .addContainedKind(RowKind.DELETE)
                        .build();
    }

    private boolean canRowsMove() {
        return columns.stream()
                .filter(column -> column.isKey)
                .anyMatch(column -> !isInPrimaryKey(fieldIndexes.getOrDefault(column, -1)));
    }

    /** False if a delete needs the input's version, or if Flink would reject its NULLs. */
    private boolean acceptsKeyOnlyDeletes() {
        return findFields(column -> column.isVersion).length == 0
                && IntStream.range(0, rowType.getFieldCount())
                        .allMatch(i -> isInPrimaryKey(i) || rowType.getTypeAt(i).isNullable());
    }

    private boolean isInPrimaryKey(int fieldIndex) {
        return Arrays.stream(primaryKey).anyMatch(key -> key == fieldIndex);
    }

    private int[] findFields(Predicate<ServerColumn> filter) {
        return columns.stream()
                .filter(filter)
                .mapToInt(column -> fieldIndexes.getOrDefault(column, -1))
                .filter(fieldIndex -> fieldIndex >= 0)
                .toArray();
    }
}
