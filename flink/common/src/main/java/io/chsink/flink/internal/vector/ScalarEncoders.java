package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import java.lang.invoke.MethodType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/**
 * The encoders of scalar values. Each names an Arrow format string and optionally an extension
 * type.
 */
public final class ScalarEncoders {
    public static final Encoder NULL = createNullEncoder(null);
    static final Encoder DEFAULT = createNullEncoder("chsink.default");

    public static final Encoder BOOLEAN =
            createFixedWidth(
                    "c",
                    "arrow.bool8",
                    1,
                    (FixedVector vector, Boolean value) -> vector.add(value));
    public static final Encoder BYTE =
            createFixedWidth("c", null, 1, (FixedVector vector, Byte value) -> vector.add(value));
    public static final Encoder SHORT =
            createFixedWidth("s", null, 2, (FixedVector vector, Short value) -> vector.add(value));
    public static final Encoder INT =
            createFixedWidth(
                    "i", null, 4, (FixedVector vector, Integer value) -> vector.add(value));
    public static final Encoder LONG =
            createFixedWidth("l", null, 8, (FixedVector vector, Long value) -> vector.add(value));
    public static final Encoder FLOAT =
            createFixedWidth("f", null, 4, (FixedVector vector, Float value) -> vector.add(value));
    public static final Encoder DOUBLE =
            createFixedWidth("g", null, 8, (FixedVector vector, Double value) -> vector.add(value));

    public static final Encoder TEXT = createVariableWidth("u", null, BytesVector::addText);
    public static final Encoder JSON = createVariableWidth("u", "arrow.json", BytesVector::addText);
    public static final Encoder BINARY =
            createVariableWidth(
                    "z", null, (BytesVector vector, byte[] value) -> vector.addBytes(value));
    public static final Encoder DECIMAL =
            createVariableWidth(
                    "z",
                    "chsink.decimal",
                    (BytesVector vector, BigDecimal value) -> vector.addDecimal(value));

    public static final Encoder UUID_BYTES =
            createFixedWidth("w:16", "arrow.uuid", 16, ScalarEncoders::addUuid);

    public static final Encoder DATE = createFixedWidth("tdD", null, 4, ScalarEncoders::addDate);
    public static final Encoder INSTANT =
            createFixedWidth("w:16", "chsink.instant", 16, ScalarEncoders::addInstant);
    public static final Encoder LOCAL_DATE_TIME =
            createFixedWidth(
                    "w:16",
                    "chsink.datetime",
                    16,
                    (FixedVector vector, LocalDateTime value) ->
                            vector.add(value.toEpochSecond(ZoneOffset.UTC), value.getNano()));
    static final Encoder TIME =
            createFixedWidth(
                    "ttn",
                    null,
                    8,
                    (FixedVector vector, LocalTime value) -> vector.add(value.toNanoOfDay()));

    /** Ordered: a class uses the first entry that it is assignable to. */
    private static final Map<Class<?>, Encoder> BY_CLASS = new LinkedHashMap<>();

    static {
        BY_CLASS.put(Boolean.class, BOOLEAN);
        BY_CLASS.put(Byte.class, BYTE);
        BY_CLASS.put(Short.class, SHORT);
        BY_CLASS.put(Integer.class, INT);
        BY_CLASS.put(Long.class, LONG);
        BY_CLASS.put(Float.class, FLOAT);
        BY_CLASS.put(Double.class, DOUBLE);
        BY_CLASS.put(Void.class, NULL);
        BY_CLASS.put(BigDecimal.class, DECIMAL);
        BY_CLASS.put(
                BigInteger.class,
                DECIMAL.withWriter(
                        (BytesVector vector, BigInteger value) -> vector.addDecimal(value, 0)));

        BY_CLASS.put(JsonNumber.class, JSON.compose(JsonNumber::toString));

        BY_CLASS.put(String.class, TEXT);
        BY_CLASS.put(
                Enum.class,
                TEXT.withWriter(
                        (BytesVector vector, Enum<?> value) -> vector.addText(value.name())));
        BY_CLASS.put(char[].class, TEXT.compose((char[] value) -> new String(value)));
        Encoder toStringEncoder = TEXT.compose(Object::toString);
        for (Class<?> type :
                List.of(
                        CharSequence.class,
                        Character.class,
                        OffsetTime.class,
                        Period.class,
                        YearMonth.class,
                        MonthDay.class,
                        ZoneId.class)) {
            BY_CLASS.put(type, toStringEncoder);
        }
        BY_CLASS.put(byte[].class, BINARY);
        BY_CLASS.put(ByteBuffer.class, BINARY.compose(ScalarEncoders::copyRemainingBytes));
        BY_CLASS.put(UUID.class, UUID_BYTES);
        BY_CLASS.put(
                InetAddress.class,
                createVariableWidth(
                        "z",
                        "chsink.ip",
                        (BytesVector vector, InetAddress value) ->
                                vector.addBytes(value.getAddress())));

        BY_CLASS.put(LocalDate.class, DATE);
        BY_CLASS.put(LocalTime.class, TIME);
        BY_CLASS.put(LocalDateTime.class, LOCAL_DATE_TIME);
        BY_CLASS.put(Instant.class, INSTANT);
        BY_CLASS.put(
                ZonedDateTime.class,
                INSTANT.withWriter(
                        (FixedVector vector, ZonedDateTime value) ->
                                vector.add(value.toEpochSecond(), value.getNano())));
        BY_CLASS.put(
                OffsetDateTime.class,
                INSTANT.withWriter(
                        (FixedVector vector, OffsetDateTime value) ->
                                vector.add(value.toEpochSecond(), value.getNano())));
        BY_CLASS.put(Duration.class, createFixedWidth("tDn", null, 8, ScalarEncoders::addDuration));
        BY_CLASS.put(
                Year.class,
                INT.withWriter((FixedVector vector, Year value) -> vector.add(value.getValue())));
        // JDBC encodes a date or a time of day in the JVM's time zone, so it is decoded in that
        // zone.
        BY_CLASS.put(java.sql.Date.class, DATE.compose(java.sql.Date::toLocalDate));
        BY_CLASS.put(
                Time.class,
                TIME.compose(
                        (Time value) ->
                                value.toLocalTime().withNano(getNanoOfSecond(value.getTime()))));
        BY_CLASS.put(Timestamp.class, INSTANT.compose(Timestamp::toInstant));
        BY_CLASS.put(
                Date.class,
                INSTANT.withWriter(
                        (FixedVector vector, Date value) ->
                                addEpochMillis(vector, value.getTime(), 0)));
    }

    private ScalarEncoders() {}

    /**
     * Returns null if {@code type} is not a scalar. A primitive class is treated as its wrapper
     * class.
     */
    public static Encoder findEncoder(Class<?> type) {
        Class<?> boxedType = MethodType.methodType(type).wrap().returnType();
        for (Map.Entry<Class<?>, Encoder> entry : BY_CLASS.entrySet()) {
            if (entry.getKey().isAssignableFrom(boxedType)) {
                return entry.getValue();
            }
        }
        return null;
    }

    public static <T> Encoder createFixedWidth(
            String format,
            String extensionName,
            int widthBytes,
            Encoder.Writer<FixedVector, T> writer) {
        return new Encoder(
                context -> new FixedVector(context, format, extensionName, widthBytes), writer);
    }

    private static <T> Encoder createVariableWidth(
            String format, String extensionName, Encoder.Writer<BytesVector, T> writer) {
        return new Encoder(context -> new BytesVector(context, format, extensionName), writer);
    }

    private static Encoder createNullEncoder(String extensionName) {
        return new Encoder(
                context -> new NullVector(context, extensionName),
                (vector, value) -> vector.addNull());
    }

    public static void addEpochMillis(FixedVector vector, long millis, int nanoOfMilli) {
        vector.add(Math.floorDiv(millis, 1000), getNanoOfSecond(millis) + nanoOfMilli);
    }

    private static int getNanoOfSecond(long millis) {
        return Math.floorMod(millis, 1000) * 1_000_000;
    }

    public static void addInstant(FixedVector vector, Instant value) {
        vector.add(value.getEpochSecond(), value.getNano());
    }

    public static void addUuid(FixedVector vector, UUID value) {
        vector.add(
                Long.reverseBytes(value.getMostSignificantBits()),
                Long.reverseBytes(value.getLeastSignificantBits()));
    }

    private static void addDate(FixedVector vector, LocalDate value) {
        long days = value.toEpochDay();
        if (days != (int) days) {
            throw createRangeError(value);
        }
        vector.add((int) days);
    }

    private static void addDuration(FixedVector vector, Duration value) {
        try {
            vector.add(value.toNanos());
        } catch (ArithmeticException e) {
            throw createRangeError(value);
        }
    }

    private static UnsupportedValueException createRangeError(Object value) {
        return new UnsupportedValueException(
                value + " is outside the range of every ClickHouse type");
    }

    public static byte[] copyRemainingBytes(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.remaining()];
        buffer.duplicate().get(bytes);
        return bytes;
    }
}
