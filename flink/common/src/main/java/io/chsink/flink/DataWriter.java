package io.chsink.flink;

import io.chsink.flink.internal.vector.Fields;
import java.math.BigDecimal;
import java.net.InetAddress;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZonedDateTime;
import java.time.temporal.Temporal;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.java.tuple.Tuple2;

/**
 * Writes the columns of one row, by name and in any order, inside {@link POJOConvertor#instrument}.
 *
 * <p>The table determines each column's type, precision, scale and zone, and a value that does not
 * fit makes a bad row. A null is NULL. A column that is not written takes its DEFAULT, and one that
 * is written twice makes a bad row.
 *
 * <p>The inherited methods, which take the value first, are those of the official connector.
 */
@PublicEvolving
public final class DataWriter extends PositionalDataWriter {
    DataWriter(Fields fields, OfficialConversions conversions, boolean schemaHasDefaults) {
        super(fields, conversions, schemaHasDefaults);
    }

    /** Writes a value of any class that the automatic mapping supports. */
    public void write(String column, Object value) {
        fields.put(column, value);
    }

    /** Writes a value to a Bool column. */
    public void writeBoolean(String column, boolean value) {
        fields.putBoolean(column, value);
    }

    /** Writes a value to a Bool column. */
    public void writeBoolean(String column, Boolean value) {
        fields.put(column, value);
    }

    /** Writes a value to an Int8 column. */
    public void writeInt8(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to an Int8 column. */
    public void writeInt8(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to an Int16 column. */
    public void writeInt16(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to an Int16 column. */
    public void writeInt16(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to an Int32 column. */
    public void writeInt32(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to an Int32 column. */
    public void writeInt32(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to an Int64 column. */
    public void writeInt64(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to an Int64 column. */
    public void writeInt64(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to an Int128 column. */
    public void writeInt128(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to an Int128 column. */
    public void writeInt128(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to an Int256 column. */
    public void writeInt256(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to an Int256 column. */
    public void writeInt256(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to a UInt8 column. */
    public void writeUInt8(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to a UInt8 column. */
    public void writeUInt8(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to a UInt16 column. */
    public void writeUInt16(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to a UInt16 column. */
    public void writeUInt16(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to a UInt32 column. */
    public void writeUInt32(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to a UInt32 column. */
    public void writeUInt32(String column, Number value) {
        writeInteger(column, value);
    }

    /** A negative value is a bad row; from 2^63 on, pass a BigInteger. */
    public void writeUInt64(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to a UInt64 column. */
    public void writeUInt64(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to a UInt128 column. */
    public void writeUInt128(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to a UInt128 column. */
    public void writeUInt128(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to a UInt256 column. */
    public void writeUInt256(String column, long value) {
        fields.putLong(column, value);
    }

    /** Writes a value to a UInt256 column. */
    public void writeUInt256(String column, Number value) {
        writeInteger(column, value);
    }

    /** Writes a value to a BFloat16 column. */
    public void writeBFloat16(String column, float value) {
        fields.putFloat(column, value);
    }

    /** Writes a value to a BFloat16 column. */
    public void writeBFloat16(String column, Number value) {
        fields.put(column, value);
    }

    /** Writes a value to a Float32 column. */
    public void writeFloat32(String column, float value) {
        fields.putFloat(column, value);
    }

    /** Writes a value to a Float32 column. */
    public void writeFloat32(String column, Number value) {
        fields.put(column, value);
    }

    /** Writes a value to a Float64 column. */
    public void writeFloat64(String column, double value) {
        fields.putDouble(column, value);
    }

    /** Writes a value to a Float64 column. */
    public void writeFloat64(String column, Number value) {
        fields.put(column, value);
    }

    /** Writes a value to a Decimal column. */
    public void writeDecimal(String column, BigDecimal value) {
        fields.putDecimal(column, value);
    }

    /** Writes a value to a String column. */
    public void writeString(String column, CharSequence value) {
        fields.putText(column, value);
    }

    /** Writes a value to a FixedString column. */
    public void writeFixedString(String column, CharSequence value) {
        fields.putText(column, value);
    }

    /** Writes a String or FixedString that need not be UTF-8. */
    public void writeBytes(String column, byte[] value) {
        fields.put(column, value);
    }

    /** Writes an enum's label. For its number, use writeInt8 or writeInt16. */
    public void writeEnum(String column, CharSequence value) {
        fields.putText(column, value);
    }

    /** Writes a value to an Enum column. */
    public void writeEnum(String column, Enum<?> value) {
        fields.put(column, value);
    }

    /** Writes a value to a UUID column. */
    public void writeUUID(String column, UUID value) {
        fields.putUuid(column, value);
    }

    /** Writes a value to an IPv4 column. */
    public void writeIPv4(String column, InetAddress value) {
        fields.put(column, value);
    }

    /** Writes a value to an IPv6 column. */
    public void writeIPv6(String column, InetAddress value) {
        fields.put(column, value);
    }

    /** Writes the text of a JSON document. For a map or an object, use {@link #write}. */
    public void writeJSON(String column, CharSequence value) {
        fields.putJson(column, value);
    }

    /** Writes a LocalDate, or the day that a ZonedDateTime has in its own zone. */
    public void writeDate(String column, Temporal value) {
        fields.put(column, value instanceof ZonedDateTime ? LocalDate.from(value) : value);
    }

    /** Writes a value to a Date32 column. */
    public void writeDate32(String column, Temporal value) {
        writeDate(column, value);
    }

    /**
     * Writes an Instant, ZonedDateTime or OffsetDateTime, or a LocalDateTime as a local date-time.
     */
    public void writeDateTime(String column, Temporal value) {
        if (value instanceof Instant) {
            fields.putInstant(column, (Instant) value);
        } else {
            fields.put(column, value);
        }
    }

    /** Writes a value to a DateTime64 column. */
    public void writeDateTime64(String column, Temporal value) {
        writeDateTime(column, value);
    }

    /** Writes a value to a Time column. */
    public void writeTime(String column, LocalTime value) {
        fields.put(column, value);
    }

    /** Writes a value to a Time column. */
    public void writeTime(String column, Duration value) {
        fields.put(column, value);
    }

    /** Writes a value to a Time64 column. */
    public void writeTime64(String column, LocalTime value) {
        fields.put(column, value);
    }

    /** Writes a value to a Time64 column. */
    public void writeTime64(String column, Duration value) {
        fields.put(column, value);
    }

    /** Writes a collection or an array. The geo types beyond Point are arrays of points. */
    public void writeArray(String column, Object value) {
        fields.put(column, value);
    }

    /** Writes a value to a Map column. */
    public void writeMap(String column, Map<?, ?> value) {
        fields.put(column, value);
    }

    /** Writes a list, an array, a Tuple or a positional Row in order, or an object by name. */
    public void writeTuple(String column, Object value) {
        fields.put(column, value);
    }

    /** Writes a value to a Variant column. */
    public void writeVariant(String column, Object value) {
        fields.put(column, value);
    }

    /** Writes a value to a Dynamic column. */
    public void writeDynamic(String column, Object value) {
        fields.put(column, value);
    }

    /** Writes a value to a Point column. */
    public void writePoint(String column, double x, double y) {
        fields.put(column, Tuple2.of(x, y));
    }

    /** Resolves {@code writeArray("name", null)} and {@code writeArray(null, column)}. */
    public void writeArray(String nameOrNull, ClickHouseColumn columnOrNull) {
        writeNullLiteral(nameOrNull, columnOrNull);
    }

    /** Resolves {@code writeMap("name", null)}, for which two other overloads are applicable. */
    public <C extends ClickHouseColumn & Map<?, ?>> void writeMap(String column, C nullValue) {
        writeNullLiteral(column, nullValue);
    }

    /** Resolves {@code writeTuple("name", null)} and {@code writeTuple(null, column)}. */
    public void writeTuple(String nameOrNull, ClickHouseColumn columnOrNull) {
        writeNullLiteral(nameOrNull, columnOrNull);
    }

    private void writeNullLiteral(String nameOrValue, ClickHouseColumn columnOrNull) {
        if (columnOrNull == null) {
            fields.put(nameOrValue, null);
        } else {
            writeComposite(nameOrValue, columnOrNull);
        }
    }

    private void writeInteger(String column, Number value) {
        if (value instanceof Integer || value instanceof Long) {
            fields.putLong(column, value.longValue());
        } else {
            fields.put(column, value);
        }
    }
}
