package io.chsink.flink.internal.table;

import io.chsink.flink.internal.encode.InputVersions;
import io.chsink.flink.internal.encode.rowdata.RowDataAccess;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.util.StateConfigUtil;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;

/**
 * The SQL operator "Tombstones". It deletes a key's stored row when its next one goes to another
 * sorting key, partition or shard. For an additive engine it does so before every change, so that
 * each retraction has exactly the values that were written.
 *
 * <p>Requesting UPDATE_BEFORE rows from Flink is not enough. A second insert of a key has none.
 * Where a key's changes take several paths, as after a join, older Flink versions order them in an
 * upsert materializer, which drops the old rows, and newer ones leave them out of order.
 */
final class TombstoneFunction extends RichFlatMapFunction<RowData, RowData> {
    private static final long serialVersionUID = 1L;

    /** A state that was written with a TTL cannot be restored without one. */
    private static final long UNLIMITED_TTL_MS = TimeUnit.DAYS.toMillis(200 * 365);

    private final RowProjection fullRow;
    private final RowProjection storageKey;
    private final boolean hasRetractions;
    private final boolean isAdditive;
    private final long stateTtlMs;

    /** Both are null unless the input has the table's version. */
    private final RowData.FieldGetter versionGetter;

    private final LogicalType versionType;

    /** Whether a key's stored row must outlive the TTL, because its next row may retract it. */
    private final boolean keepsExpiredRows;

    /** The key's rows that are not retracted yet. {@link #findCurrentRow} is in the table. */
    private transient ValueState<List<RowData>> liveRows;

    /** When the key last changed. Null unless the TTL applies to retractions. */
    private transient ValueState<Long> updateTimeMs;

    /**
     * {@code hasRetractions}: the input retracts each row, instead of replacing it by an upsert.
     */
    TombstoneFunction(
            KeyLayout layout,
            boolean hasRetractions,
            long stateTtlMs,
            boolean hasImmutableKeyColumns) {
        int[] fieldIndexes = IntStream.range(0, layout.rowType.getFieldCount()).toArray();
        fullRow = new RowProjection(layout.rowType, fieldIndexes);
        storageKey = new RowProjection(layout.rowType, layout.getStorageKeyFields());
        this.hasRetractions = hasRetractions;
        this.stateTtlMs = stateTtlMs;
        int versionIndex = layout.getVersionField();
        versionType = versionIndex < 0 ? null : layout.rowType.getTypeAt(versionIndex);
        versionGetter =
                versionIndex < 0
                        ? null
                        : RowDataAccess.createFieldGetter(versionType, versionIndex);
        isAdditive = layout.engine.isAdditive();
        keepsExpiredRows = stateTtlMs > 0 && (isAdditive || !hasImmutableKeyColumns);
    }

    @Override
    public void flatMap(RowData change, Collector<RowData> out) throws IOException {
        List<RowData> rows = getLiveRowsState().value();
        if (rows == null) {
            rows = new ArrayList<>(1);
        }
        RowData stored = findCurrentRow(rows);
        if (!hasRetractions && stored != null && hasLowerVersion(change, stored)) {
            // Elsewhere in the table, no newer row would hide it.
            if (replaces(change, stored)) {
                emit(change, isRetraction(change) ? RowKind.DELETE : RowKind.INSERT, out);
            }
            return;
        }
        if (updateTimeMs != null && refreshUpdateTime()) {
            // Upstream operators have expired these rows, and will never retract them.
            rows.clear();
        }
        applyChange(change, rows);
        RowData next = findCurrentRow(rows);
        if (next == null) {
            liveRows.clear();
            if (updateTimeMs != null) {
                updateTimeMs.clear();
            }
            // Without state for the key, the row may be an earlier job's.
            emit(stored == null || replaces(change, stored) ? change : stored, RowKind.DELETE, out);
            return;
        }
        liveRows.update(rows);
        if (next != stored) {
            if (stored != null && !replaces(next, stored)) {
                emit(stored, RowKind.DELETE, out);
            }
            // As an insert, because the engine rejects updates without their old rows.
            emit(next, RowKind.INSERT, out);
        }
    }

    /** Returns whether the key's previous change is older than the TTL. */
    private boolean refreshUpdateTime() throws IOException {
        Long previousMs = updateTimeMs.value();
        long nowMs = System.currentTimeMillis();
        updateTimeMs.update(nowMs);
        return previousMs != null && nowMs - previousMs >= stateTtlMs;
    }

    private void applyChange(RowData change, List<RowData> rows) {
        if (!hasRetractions) {
            rows.clear();
        }
        if (!isRetraction(change)) {
            rows.add(fullRow.getKey(change));
        } else if (!rows.isEmpty()) {
            // With a column such as NOW(), a retraction equals no row. Remove the oldest.
            rows.remove(rows.size() == 1 ? 0 : Math.max(0, rows.indexOf(fullRow.getKey(change))));
        }
    }

    private boolean replaces(RowData row, RowData stored) {
        return !isAdditive && storageKey.getKey(row).equals(storageKey.getKey(stored));
    }

    private static boolean isRetraction(RowData change) {
        return change.getRowKind() == RowKind.DELETE
                || change.getRowKind() == RowKind.UPDATE_BEFORE;
    }

    /** Returns the last row with the highest version, or null if there is no row. */
    private RowData findCurrentRow(List<RowData> rows) {
        RowData current = null;
        for (RowData row : rows) {
            if (current == null || !hasLowerVersion(row, current)) {
                current = row;
            }
        }
        return current;
    }

    private boolean hasLowerVersion(RowData row, RowData other) {
        return versionGetter != null && InputVersions.isLower(getVersion(row), getVersion(other));
    }

    private Object getVersion(RowData row) {
        return RowDataAccess.toJavaValue(versionType, versionGetter.getFieldOrNull(row));
    }

    /** Restores the row's kind, since state or another operator may hold it. */
    private static void emit(RowData row, RowKind kind, Collector<RowData> out) {
        RowKind originalKind = row.getRowKind();
        row.setRowKind(kind);
        out.collect(row);
        row.setRowKind(originalKind);
    }

    /**
     * Initializes the state lazily, because the signature of open() differs between Flink 1 and 2.
     */
    private ValueState<List<RowData>> getLiveRowsState() {
        if (liveRows == null) {
            var descriptor =
                    new ValueStateDescriptor<>("live-rows", Types.LIST(fullRow.getTypeInfo()));
            if (stateTtlMs > 0) {
                descriptor.enableTimeToLive(
                        StateConfigUtil.createTtlConfig(
                                keepsExpiredRows ? UNLIMITED_TTL_MS : stateTtlMs));
            }
            if (keepsExpiredRows && hasRetractions) {
                updateTimeMs =
                        getRuntimeContext()
                                .getState(new ValueStateDescriptor<>("update-time", Types.LONG));
            }
            liveRows = getRuntimeContext().getState(descriptor);
        }
        return liveRows;
    }
}
