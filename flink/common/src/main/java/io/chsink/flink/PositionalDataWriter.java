package io.chsink.flink;

import io.chsink.flink.internal.vector.Fields;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.temporal.Temporal;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.PublicEvolving;

/**
 * The methods that {@link DataWriter} shares with the official connector's 0.1.4 release. As there,
 * they fill the table's columns in order, and {@code column} appears only in error messages. A row
 * cannot mix them with the methods that take the column's name first.
 *
 * <p>A null is the column's DEFAULT if {@code hasDefault} is set, else NULL if {@code isNullable}
 * is set, else a bad row. The table's type, precision, scale and size apply, not the arguments'.
 */
@PublicEvolving
public abstract class PositionalDataWriter {
    final Fields fields;
    private final OfficialConversions conversions;
    private final boolean schemaHasDefaults;
    private final Map<String, UnaryOperator<Object>> conversionsByType = new HashMap<>();
    private int valueCount;

    /** The first row's count, which the engine checks against the table; 0 before that row. */
    private int expectedValueCount;

    PositionalDataWriter(
            Fields fields, OfficialConversions conversions, boolean schemaHasDefaults) {
        this.fields = fields;
        this.conversions = conversions;
        this.schemaHasDefaults = schemaHasDefaults;
    }

    /** Writes the next column, as a Bool. */
    public void writeBoolean(
            Boolean value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as an Int8. */
    public void writeInt8(
            Byte value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as an Int16. */
    public void writeInt16(
            Short value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as an Int32. */
    public void writeInt32(
            Integer value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as an Int64. */
    public void writeInt64(
            Long value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as an Int128. */
    public void writeInt128(
            BigInteger value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as an Int256. */
    public void writeInt256(
            BigInteger value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a UInt8. */
    public void writeUInt8(
            int value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a UInt16. */
    public void writeUInt16(
            int value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a UInt32. */
    public void writeUInt32(
            long value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** A negative value is a bad row; from 2^63 on, pass a BigInteger. */
    public void writeUInt64(
            long value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a UInt64. */
    public void writeUInt64(
            BigInteger value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a UInt128. */
    public void writeUInt128(
            BigInteger value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a UInt256. */
    public void writeUInt256(
            BigInteger value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a Float32. */
    public void writeFloat32(
            Float value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a Float64. */
    public void writeFloat64(
            Double value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a Decimal. */
    public void writeDecimal(
            BigDecimal value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column,
            int precision,
            int scale)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a String. */
    public void writeString(
            String value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a FixedString. */
    public void writeFixedString(
            String value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column,
            int size)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a JSON. */
    public void writeJSON(
            String value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes the next column, as a UUID. */
    public void writeUUID(
            UUID value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(value, isNullable, hasDefault, column);
    }

    /** Writes a LocalDate, or the day of a ZonedDateTime in sink.timezone, else in UTC. */
    public void writeDate(
            Temporal value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(conversions.convertDate(value), isNullable, hasDefault, column);
    }

    /** Writes the next column, as a Date32. */
    public void writeDate32(
            Temporal value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(conversions.convertDate(value), isNullable, hasDefault, column);
    }

    /** Writes a ZonedDateTime, or a LocalDateTime in sink.timezone, else in UTC. */
    public void writeDateTime(
            Temporal value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column)
            throws IOException {
        writeScalar(conversions.convertDateTime(value), isNullable, hasDefault, column);
    }

    /** Writes the next column, as a DateTime64. */
    public void writeDateTime64(
            Temporal value,
            boolean isNullable,
            ClickHouseDataType dataType,
            boolean hasDefault,
            String column,
            int scale)
            throws IOException {
        writeScalar(conversions.convertDateTime(value), isNullable, hasDefault, column);
    }

    /** Writes the next column, as an Array. */
    public void writeArray(Object value, ClickHouseColumn column) throws IOException {
        writeComposite(value, column);
    }

    /** Writes the next column, as a Map. */
    public void writeMap(Object value, ClickHouseColumn column) throws IOException {
        writeComposite(value, column);
    }

    /** Writes the next column, as a Tuple. */
    public void writeTuple(Object value, ClickHouseColumn column) throws IOException {
        writeComposite(value, column);
    }

    final void beginRow() {
        valueCount = 0;
    }

    /** An omitted value would move each later one into the wrong column. */
    final void checkValueCount() {
        if (expectedValueCount == 0) {
            expectedValueCount = valueCount;
        } else if (valueCount != 0 && valueCount != expectedValueCount) {
            fields.rejectRow(
                    "instrument wrote "
                            + valueCount
                            + " positional values, but "
                            + expectedValueCount
                            + " for the first record");
        }
    }

    final void writeComposite(Object value, ClickHouseColumn column) {
        UnaryOperator<Object> conversion =
                conversionsByType.computeIfAbsent(
                        column.getOriginalTypeName(), conversions::forElement);
        fields.put(valueCount, conversion.apply(value));
        valueCount++;
    }

    private void writeScalar(Object value, boolean isNullable, boolean hasDefault, String column) {
        if (value == null && hasDefault && schemaHasDefaults) {
            fields.putDefault(valueCount);
        } else if (value != null || isNullable) {
            fields.put(valueCount, value);
        } else {
            fields.rejectRow(
                    "column "
                            + column
                            + ": the value is null, but isNullable is false and so is "
                            + (hasDefault ? "schemaHasDefaults" : "hasDefault"));
        }
        valueCount++;
    }
}
