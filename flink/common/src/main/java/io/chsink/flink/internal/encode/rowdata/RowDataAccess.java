package io.chsink.flink.internal.encode.rowdata;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.ScalarEncoders;
import io.chsink.flink.internal.vector.StructVector;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.DistinctType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Reads the fields and elements of Flink SQL's internal data structures. */
public final class RowDataAccess {
    private RowDataAccess() {}

    static LogicalType unwrapDistinctType(LogicalType type) {
        return type instanceof DistinctType
                ? unwrapDistinctType(((DistinctType) type).getSourceType())
                : type;
    }

    public static int[] getAllFieldIndexes(LogicalType type) {
        return IntStream.range(0, LogicalTypeChecks.getFieldCount(type)).toArray();
    }

    /** A multiset is a map from each element to its count. */
    static LogicalType getMapValueType(LogicalType mapType) {
        return mapType.is(LogicalTypeRoot.MULTISET) ? new IntType() : mapType.getChildren().get(1);
    }

    /** The getter also checks NOT NULL fields for null, which occurs in a key-only delete. */
    public static RowData.FieldGetter createFieldGetter(LogicalType type, int index) {
        return type.is(LogicalTypeRoot.NULL)
                ? row -> null
                : RowData.createFieldGetter(unwrapDistinctType(type).copy(true), index);
    }

    static ArrayData.ElementGetter createElementGetter(LogicalType type) {
        return type.is(LogicalTypeRoot.NULL)
                ? (array, index) -> null
                : ArrayData.createElementGetter(unwrapDistinctType(type).copy(true));
    }

    /**
     * Returns a map of standard Java values, or {@code row.toString()} if it does not match {@code
     * type}.
     */
    public static Object toJavaRow(LogicalType type, int[] fieldIndexes, RowData row) {
        List<String> names = LogicalTypeChecks.getFieldNames(type);
        List<LogicalType> types = LogicalTypeChecks.getFieldTypes(type);
        Map<String, Object> values = new LinkedHashMap<>();
        try {
            StructVector.checkArity(row.getArity(), types.size());
            for (int i : fieldIndexes) {
                values.put(
                        names.get(i),
                        toJavaValue(
                                types.get(i),
                                createFieldGetter(types.get(i), i).getFieldOrNull(row)));
            }
        } catch (UnsupportedValueException | ClassCastException e) {
            return row.toString();
        }
        return values;
    }

    /** Converts an internal value of {@code declaredType} to standard Java values. */
    public static Object toJavaValue(LogicalType declaredType, Object value) {
        LogicalType type = unwrapDistinctType(declaredType);
        if (value instanceof RowData) {
            return toJavaRow(type, getAllFieldIndexes(type), (RowData) value);
        } else if (value instanceof ArrayData) {
            return toJavaList(type.getChildren().get(0), (ArrayData) value);
        } else if (value instanceof MapData) {
            List<Object> keys = toJavaList(type.getChildren().get(0), ((MapData) value).keyArray());
            List<Object> values = toJavaList(getMapValueType(type), ((MapData) value).valueArray());
            Map<Object, Object> map = new LinkedHashMap<>();
            IntStream.range(0, Math.min(keys.size(), values.size()))
                    .forEach(i -> map.put(keys.get(i), values.get(i)));
            return map;
        } else if (value instanceof DecimalData) {
            return ((DecimalData) value).toBigDecimal();
        } else if (value instanceof TimestampData) {
            TimestampData time = (TimestampData) value;
            return type.is(LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE)
                    ? time.toLocalDateTime()
                    : time.toInstant();
        } else if (value != null && type.is(LogicalTypeRoot.DATE)) {
            return LocalDate.ofEpochDay((Integer) value);
        } else if (value != null && type.is(LogicalTypeRoot.TIME_WITHOUT_TIME_ZONE)) {
            return LocalTime.MIDNIGHT.plusNanos((Integer) value * 1_000_000L);
        }
        return value == null || ScalarEncoders.findEncoder(value.getClass()) != null
                ? value
                : value.toString();
    }

    private static List<Object> toJavaList(LogicalType type, ArrayData array) {
        ArrayData.ElementGetter getter = createElementGetter(type);
        List<Object> items = new ArrayList<>();
        for (int i = 0; i < array.size(); i++) {
            items.add(toJavaValue(type, getter.getElementOrNull(array, i)));
        }
        return items;
    }
}
