package io.chsink.flink;

import static io.chsink.flink.ClickHouseColumn.formatType;

import java.io.Serializable;
import java.util.Objects;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Binds one key of a {@link DataMapper}'s map to a column. The type given here determines how a
 * value is interpreted, as in the official connector. The table's type determines how it is stored.
 *
 * <p>In each factory method, {@code key} is the map key and {@code name} the column name.
 */
@PublicEvolving
public final class ColumnBinding implements Serializable {
    private static final long serialVersionUID = 1L;

    /** The key in the mapper's map. */
    public final String mapKey;

    /** The name of the target column. */
    public final String columnName;

    /** The declared type. */
    public final ClickHouseColumn column;

    private ColumnBinding(String key, String name, ClickHouseColumn type) {
        mapKey = Objects.requireNonNull(key, "the map key");
        columnName = Objects.requireNonNull(name, "the column's name");
        column = Objects.requireNonNull(type, "the column");
    }

    /** Binds a column of any type. */
    public static ColumnBinding of(String key, String name, ClickHouseColumn column) {
        return new ColumnBinding(key, name, column);
    }

    private static ColumnBinding ofTypeName(String key, String name, String type) {
        return of(key, name, ClickHouseColumn.of(name, type));
    }

    /** Binds a column whose type has no arguments. */
    public static ColumnBinding scalar(String key, String name, ClickHouseDataType type) {
        return ofTypeName(key, name, type.name());
    }

    /** Binds a column whose type may be wrapped in Nullable and LowCardinality. */
    public static ColumnBinding scalar(
            String key,
            String name,
            ClickHouseDataType type,
            boolean nullable,
            boolean lowCardinality) {
        return of(key, name, ClickHouseColumn.of(name, type, nullable, lowCardinality));
    }

    /** Binds a Decimal column. */
    public static ColumnBinding decimal(String key, String name, int precision, int scale) {
        return ofTypeName(key, name, formatType("Decimal", "" + precision, "" + scale));
    }

    /** Binds a FixedString column. */
    public static ColumnBinding fixedString(String key, String name, int length) {
        return ofTypeName(key, name, formatType("FixedString", "" + length));
    }

    /** Binds a DateTime64 column. */
    public static ColumnBinding dateTime64(String key, String name, int scale) {
        return ofTypeName(key, name, formatType("DateTime64", "" + scale));
    }

    /** Binds a DateTime64 column with a time zone. */
    public static ColumnBinding dateTime64(String key, String name, int scale, String zone) {
        return ofTypeName(key, name, formatType("DateTime64", "" + scale, "'" + zone + "'"));
    }

    /** Binds an Array column. */
    public static ColumnBinding array(String key, String name, ClickHouseColumn element) {
        return of(key, name, ClickHouseColumn.of(name, ClickHouseDataType.Array, false, element));
    }

    /** Binds a Map column. */
    public static ColumnBinding map(
            String key, String name, ClickHouseColumn keys, ClickHouseColumn values) {
        return of(
                key, name, ClickHouseColumn.of(name, ClickHouseDataType.Map, false, keys, values));
    }

    /** Binds a Tuple column. */
    public static ColumnBinding tuple(String key, String name, ClickHouseColumn... elements) {
        return of(key, name, ClickHouseColumn.of(name, ClickHouseDataType.Tuple, false, elements));
    }

    @Override
    public boolean equals(Object other) {
        if (!(other instanceof ColumnBinding)) {
            return false;
        }
        ColumnBinding binding = (ColumnBinding) other;
        return mapKey.equals(binding.mapKey)
                && columnName.equals(binding.columnName)
                && column.equals(binding.column);
    }

    @Override
    public int hashCode() {
        return Objects.hash(mapKey, columnName, column);
    }

    @Override
    public String toString() {
        return mapKey + " -> " + columnName + " " + column.getOriginalTypeName();
    }
}
