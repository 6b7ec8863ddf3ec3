package io.chsink.flink;

import java.io.Serializable;
import java.util.Objects;
import org.apache.flink.annotation.PublicEvolving;

/**
 * A column name and a ClickHouse type. It replaces the ClickHouse Java client's class of this name,
 * so that jobs written for the official connector compile.
 */
@PublicEvolving
public final class ClickHouseColumn implements Serializable {
    private static final long serialVersionUID = 1L;

    private final String name;
    private final String type;

    private ClickHouseColumn(String name, String type) {
        this.name = Objects.requireNonNull(name, "name");
        this.type = Objects.requireNonNull(type, "type");
    }

    /** Creates a column from a type name, such as {@code Array(Nullable(Int32))}. */
    public static ClickHouseColumn of(String name, String type) {
        return new ClickHouseColumn(name, type);
    }

    /** Creates a column whose type has the types of {@code nested} as its arguments. */
    public static ClickHouseColumn of(
            String name, ClickHouseDataType type, boolean nullable, ClickHouseColumn... nested) {
        String[] arguments = new String[nested.length];
        for (int i = 0; i < nested.length; i++) {
            arguments[i] = nested[i].type;
        }
        return of(name, type, nullable, false, arguments);
    }

    /** Creates a column whose type has {@code parameters} as its arguments. */
    public static ClickHouseColumn of(
            String name,
            ClickHouseDataType type,
            boolean nullable,
            boolean lowCardinality,
            String... parameters) {
        String baseType =
                parameters.length == 0 ? type.name() : formatType(type.name(), parameters);
        String nullableType = nullable ? formatType("Nullable", baseType) : baseType;
        return of(name, lowCardinality ? formatType("LowCardinality", nullableType) : nullableType);
    }

    /** Ignores {@code precision} and {@code scale}, because the table's apply. */
    public static ClickHouseColumn of(
            String name, ClickHouseDataType type, boolean nullable, int precision, int scale) {
        return of(name, type, nullable);
    }

    /** Creates an unnamed column that is not nullable. */
    public static ClickHouseColumn of(ClickHouseDataType type) {
        return of(type, false);
    }

    /** Creates an unnamed column. */
    public static ClickHouseColumn of(ClickHouseDataType type, boolean nullable) {
        return of("", type, nullable);
    }

    static String formatType(String type, String... arguments) {
        return type + "(" + String.join(", ", arguments) + ")";
    }

    /** Returns the name, which is empty for an unnamed column. */
    public String getColumnName() {
        return name;
    }

    /** Returns the complete type name. */
    public String getOriginalTypeName() {
        return type;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof ClickHouseColumn
                && name.equals(((ClickHouseColumn) other).name)
                && type.equals(((ClickHouseColumn) other).type);
    }

    @Override
    public int hashCode() {
        return Objects.hash(name, type);
    }

    @Override
    public String toString() {
        return name + " " + type;
    }
}
