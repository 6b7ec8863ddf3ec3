package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.reflect.Reflection;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.BytesVector;
import io.chsink.flink.internal.vector.ContainerEncoders;
import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.FixedVector;
import io.chsink.flink.internal.vector.ScalarEncoders;
import io.chsink.flink.internal.vector.Vector;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAmount;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.LongFunction;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * Avro's logical types. A value is either raw or, where a conversion is registered, converted; both
 * give the same row. The types are read from the schema's properties, so those of later Avro
 * releases work too.
 */
final class AvroLogicalTypes {
    private static final long MILLIS_PER_SECOND = 1_000;
    private static final long MICROS_PER_SECOND = 1_000_000;
    private static final long NANOS_PER_SECOND = 1_000_000_000;
    private static final long SECONDS_PER_DAY = 86_400;

    private static final Map<String, ValueType> INTEGER_TYPES =
            Map.of(
                    "date", createIntegerType(LocalDate.class, AvroLogicalTypes::decodeDate),
                    "time-millis", createTimeType(MILLIS_PER_SECOND),
                    "time-micros", createTimeType(MICROS_PER_SECOND),
                    "timestamp-millis", createTimestampType(MILLIS_PER_SECOND),
                    "timestamp-micros", createTimestampType(MICROS_PER_SECOND),
                    "timestamp-nanos", createTimestampType(NANOS_PER_SECOND),
                    "local-timestamp-millis", createLocalTimestampType(MILLIS_PER_SECOND),
                    "local-timestamp-micros", createLocalTimestampType(MICROS_PER_SECOND),
                    "local-timestamp-nanos", createLocalTimestampType(NANOS_PER_SECOND));

    private static final ValueType BIG_DECIMAL =
            createType(
                    BigDecimal.class,
                    AvroLogicalTypes::isBytes,
                    value -> decodeBigDecimal(ByteBuffer.wrap(AvroScalars.toBytes(value))));

    private AvroLogicalTypes() {}

    static ValueType resolveInteger(Object schema, ValueType underlyingType) {
        String name = getLogicalTypeName(schema);
        return name.isEmpty()
                ? underlyingType
                : INTEGER_TYPES.getOrDefault(name, ValueType.BY_CLASS);
    }

    /** A UUID is written as a string, which the engine parses for a UUID column. */
    static ValueType resolveString(Object schema, ValueType underlyingType) {
        switch (getLogicalTypeName(schema)) {
            case "":
                return underlyingType;
            case "uuid":
                Encoder.Writer<Vector, Object> writer = underlyingType.encoder.writer;
                return ValueType.of(
                        ScalarEncoders.TEXT.withWriter(
                                (Vector vector, Object value) ->
                                        writer.write(
                                                vector,
                                                value instanceof UUID ? value.toString() : value)));
            default:
                return ValueType.BY_CLASS;
        }
    }

    static ValueType resolveBytes(Object schema) {
        switch (getLogicalTypeName(schema)) {
            case "":
                return AvroScalars.BYTES;
            case "decimal":
                return createDecimalType(schema, AvroLogicalTypes::isBytes, AvroScalars::toBytes);
            case "big-decimal":
                return BIG_DECIMAL;
            default:
                return ValueType.BY_CLASS;
        }
    }

    static ValueType resolveFixed(
            Object schema, Class<?> rawClass, UnaryOperator<Object> bytesGetter) {
        int byteCount = Reflection.<Integer>invoke(schema, "getFixedSize");
        UnaryOperator<Object> checkedGetter =
                value -> {
                    byte[] bytes = (byte[]) bytesGetter.apply(value);
                    if (bytes.length != byteCount) {
                        throw new UnsupportedValueException(
                                "its schema requires " + byteCount + " bytes, not " + bytes.length);
                    }
                    return bytes;
                };
        String name = getLogicalTypeName(schema);
        if (name.equals("decimal")) {
            return createDecimalType(schema, rawClass::isInstance, checkedGetter);
        } else if (name.equals("uuid") && byteCount == 16) {
            return createType(
                    UUID.class,
                    rawClass::isInstance,
                    value -> {
                        ByteBuffer bytes = ByteBuffer.wrap((byte[]) checkedGetter.apply(value));
                        return new UUID(bytes.getLong(), bytes.getLong());
                    });
        } else if (name.equals("duration") && byteCount == 12) {
            return ValueType.ofConverted(
                    ContainerEncoders.forMap(ScalarEncoders.TEXT, ScalarEncoders.LONG),
                    value -> decodeDuration(value, checkedGetter));
        } else if (name.isEmpty()) {
            return ValueType.ofConverted(ScalarEncoders.BINARY, checkedGetter);
        }
        // A custom conversion may have replaced the value.
        UnaryOperator<Object> converter =
                value -> rawClass.isInstance(value) ? checkedGetter.apply(value) : value;
        return ValueType.ofUnion(
                null, (union, value) -> union.putByClass(converter.apply(value)), converter);
    }

    /** Returns an empty string if the schema has no logical type. */
    private static String getLogicalTypeName(Object schema) {
        Object name = Reflection.invoke(schema, "getProp", "logicalType");
        return name == null ? "" : (String) name;
    }

    private static boolean isBytes(Object value) {
        return value instanceof ByteBuffer || value instanceof byte[];
    }

    /** {@code decoder} converts a raw value to an instance of {@code javaClass}. */
    private static ValueType createType(
            Class<?> javaClass, Predicate<Object> isRaw, UnaryOperator<Object> decoder) {
        Encoder encoder = ScalarEncoders.findEncoder(javaClass);
        Encoder.Writer<Vector, Object> writer = encoder.writer;
        return ValueType.of(
                encoder.withWriter(
                        (Vector vector, Object value) -> {
                            if (isRaw.test(value)) {
                                writer.write(vector, decoder.apply(value));
                            } else if (javaClass.isInstance(value)) {
                                writer.write(vector, value);
                            } else {
                                getCustomEncoder(encoder, javaClass, value)
                                        .writer
                                        .write(vector, value);
                            }
                        }),
                value -> isRaw.test(value) ? decoder.apply(value) : value);
    }

    /** A custom conversion may give an equivalent class, such as ZonedDateTime for Instant. */
    private static Encoder getCustomEncoder(Encoder expected, Class<?> javaClass, Object value) {
        Encoder encoder = ScalarEncoders.findEncoder(value.getClass());
        if (encoder == null || !encoder.hasSameVectorType(expected)) {
            throw ValueType.createMismatchError(
                    value, "a " + javaClass.getName() + " or its raw Avro value");
        }
        return encoder;
    }

    private static ValueType createIntegerType(Class<?> javaClass, LongFunction<Object> decoder) {
        return createType(
                javaClass,
                AvroScalars::isInteger,
                value -> decoder.apply(AvroScalars.toLong(value)));
    }

    private static LocalDate decodeDate(long days) {
        if (days != (int) days) {
            throw new UnsupportedValueException(days + " is outside the range of an Avro date");
        }
        return LocalDate.ofEpochDay(days);
    }

    private static ValueType createTimeType(long ticksPerSecond) {
        return createIntegerType(
                LocalTime.class,
                ticks -> {
                    if (ticks < 0 || ticks >= SECONDS_PER_DAY * ticksPerSecond) {
                        throw new UnsupportedValueException(
                                ticks + " is outside the range of an Avro time");
                    }
                    return LocalTime.ofNanoOfDay(ticks * (NANOS_PER_SECOND / ticksPerSecond));
                });
    }

    private static ValueType createTimestampType(long ticksPerSecond) {
        ValueType type =
                createIntegerType(Instant.class, ticks -> decodeTimestamp(ticks, ticksPerSecond));
        Encoder.Writer<Vector, Object> writer = type.encoder.writer;
        return type.withWriter(
                (FixedVector vector, Object value) -> {
                    if (value instanceof Long) {
                        ScalarEncoders.addInstant(
                                vector, decodeTimestamp((Long) value, ticksPerSecond));
                    } else {
                        writer.write(vector, value);
                    }
                });
    }

    private static ValueType createLocalTimestampType(long ticksPerSecond) {
        return createIntegerType(
                LocalDateTime.class,
                ticks ->
                        LocalDateTime.ofInstant(
                                decodeTimestamp(ticks, ticksPerSecond), ZoneOffset.UTC));
    }

    private static Instant decodeTimestamp(long ticks, long ticksPerSecond) {
        return Instant.ofEpochSecond(
                ticks / ticksPerSecond,
                ticks % ticksPerSecond * (NANOS_PER_SECOND / ticksPerSecond));
    }

    private static ValueType createDecimalType(
            Object schema, Predicate<Object> isRaw, UnaryOperator<Object> bytesGetter) {
        Object property = Reflection.invoke(schema, "getObjectProp", "scale");
        if (property != null && !property.toString().matches("\\d{1,9}")) {
            throw new UnsupportedValueException(
                    "the Avro decimal has the invalid scale " + property);
        }
        int scale = property == null ? 0 : Integer.parseInt(property.toString());
        ValueType type =
                createType(
                        BigDecimal.class,
                        isRaw,
                        value -> decodeDecimal((byte[]) bytesGetter.apply(value), scale));
        Encoder.Writer<Vector, Object> writer = type.encoder.writer;
        return type.withWriter(
                (BytesVector vector, Object value) -> {
                    int byteCount =
                            value instanceof ByteBuffer ? ((ByteBuffer) value).remaining() : 0;
                    if (byteCount > 0 && byteCount <= Long.BYTES) {
                        vector.addDecimal(readUnscaledLong((ByteBuffer) value), scale);
                    } else {
                        writer.write(vector, value);
                    }
                });
    }

    /** Reads the remaining 1 to 8 bytes, and leaves the position unchanged. */
    private static long readUnscaledLong(ByteBuffer bytes) {
        long unscaled = bytes.get(bytes.position());
        for (int i = bytes.position() + 1; i < bytes.limit(); i++) {
            unscaled = unscaled << 8 | bytes.get(i) & 0xFF;
        }
        return unscaled;
    }

    /** The unscaled value is in big-endian two's complement. */
    private static BigDecimal decodeDecimal(byte[] bytes, int scale) {
        if (bytes.length == 0) {
            throw new UnsupportedValueException(
                    "the Avro decimal has no bytes; its ByteBuffer may have been read");
        }
        return new BigDecimal(new BigInteger(bytes), scale);
    }

    /** The unscaled value as Avro bytes, then the scale as an Avro int. */
    private static BigDecimal decodeBigDecimal(ByteBuffer input) {
        try {
            int byteCount = readVarint(input);
            if (byteCount < 0 || byteCount > input.remaining()) {
                throw new BufferUnderflowException();
            }
            byte[] unscaled = new byte[byteCount];
            input.get(unscaled);
            return decodeDecimal(unscaled, readVarint(input));
        } catch (BufferUnderflowException e) {
            throw new UnsupportedValueException("the Avro big-decimal is truncated");
        }
    }

    private static int readVarint(ByteBuffer input) {
        int zigzag = 0;
        for (int shift = 0; shift < Integer.SIZE; shift += 7) {
            byte nextByte = input.get();
            zigzag |= (nextByte & 0x7F) << shift;
            if (nextByte >= 0) {
                return zigzag >>> 1 ^ -(zigzag & 1);
            }
        }
        throw new UnsupportedValueException(
                "the Avro big-decimal has an integer of more than 5 bytes");
    }

    /** Months and days have no fixed length, so the three counts stay separate. */
    private static Map<String, Long> decodeDuration(Object value, UnaryOperator<Object> getter) {
        Map<String, ChronoUnit> units = new LinkedHashMap<>();
        units.put("months", ChronoUnit.MONTHS);
        units.put("days", ChronoUnit.DAYS);
        units.put("milliseconds", ChronoUnit.MILLIS);
        Map<String, Long> counts = new LinkedHashMap<>();
        if (Reflection.hasSimpleName(value.getClass(), "TimePeriod")) {
            units.forEach((name, unit) -> counts.put(name, ((TemporalAmount) value).get(unit)));
        } else {
            ByteBuffer bytes =
                    ByteBuffer.wrap((byte[]) getter.apply(value)).order(ByteOrder.LITTLE_ENDIAN);
            units.forEach((name, unit) -> counts.put(name, Integer.toUnsignedLong(bytes.getInt())));
        }
        return counts;
    }
}
