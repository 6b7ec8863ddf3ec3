package io.chsink.bench.job;

import io.chsink.bench.data.RowAdapter;
import io.chsink.bench.data.Workload;
import io.chsink.bench.plan.ChangelogTable;
import io.chsink.bench.plan.Variant;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.UUID;
import java.util.function.Function;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.runtime.typeutils.InternalSerializers;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Converts a workload's rows to the record type of a variant. */
final class RecordPools {
    private RecordPools() {}

    static Object[] createPool(Workload workload, Variant variant, int maxRowCount) {
        ChangelogTable changelog = ChangelogTable.of(variant);
        if (changelog != null && changelog.needsRetractions()) {
            return createRetractingPool(workload, maxRowCount);
        }
        // The expected bad row count assumes the full pool, so maxRowCount does not apply.
        boolean includesBadRows = variant == Variant.BAD_ROWS;
        return workload.generatePool(includesBadRows)
                .limit(includesBadRows ? Integer.MAX_VALUE : maxRowCount)
                .map(createRecordConverter(workload, variant))
                .toArray();
    }

    /** The second half deletes the rows of the first, so that the pool can be replayed. */
    private static Object[] createRetractingPool(Workload workload, int maxRowCount) {
        Object[] pool = workload.generatePool(false).limit(maxRowCount).map(Row::of).toArray();
        int insertCount = pool.length / 2;
        for (int i = 0; i < insertCount; i++) {
            Row retraction = Row.copy((Row) pool[i]);
            retraction.setKind(RowKind.DELETE);
            pool[insertCount + i] = retraction;
        }
        return Arrays.copyOf(pool, 2 * insertCount);
    }

    static DataType getSqlType(Workload workload) {
        return DataTypes.ROW(
                workload.columns.stream()
                        .map(column -> DataTypes.FIELD(column.name(), column.type().sqlType()))
                        .toList());
    }

    private static Function<Object[], Object> createRecordConverter(
            Workload workload, Variant variant) {
        if (workload.getTextFormat() != null) {
            return workload.getTextFormat()::formatLine;
        }
        switch (variant) {
            case ROW:
                return Row::of;
            case CHANGELOG, UNVERSIONED, CLOCK_VERSION, COALESCING:
                return values ->
                        Row.ofKind(
                                (Long) values[0] % 10 == 0 ? RowKind.DELETE : RowKind.UPDATE_AFTER,
                                values);
            case SQL, SQL_GENERIC, READ_GENERIC:
                var converter = DataStructureConverters.getConverter(getSqlType(workload));
                converter.open(RecordPools.class.getClassLoader());
                var serializer =
                        InternalSerializers.create((RowType) getSqlType(workload).getLogicalType());
                return values -> {
                    Row row = Row.of(Arrays.stream(values).map(RecordPools::toSqlValue).toArray());
                    RowData genericRow = (RowData) converter.toInternal(row);
                    // Both the converter and the serializer reuse the returned object.
                    return variant == Variant.SQL
                            ? serializer.toBinaryRow(genericRow).copy()
                            : serializer.copy(genericRow);
                };
            default:
                return RowAdapter.of(workload)::createRow;
        }
    }

    private static Object toSqlValue(Object value) {
        if (value instanceof UUID) {
            return value.toString();
        }
        if (value instanceof BigInteger integer) {
            return new BigDecimal(integer);
        }
        if (value instanceof Tuple2<?, ?> pair) {
            return Row.of(pair.f0, pair.f1);
        }
        if (value instanceof Tuple2<?, ?>[] pairs) {
            return Arrays.stream(pairs).map(RecordPools::toSqlValue).toArray(Row[]::new);
        }
        return value;
    }
}
