package io.chsink.flink.internal.decode;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.SmallIntType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;

/** The decoders of scalar Java types. A value that no SQL type holds exactly is read as text. */
final class ScalarDecoders {
    private static final Pattern IP_LITERAL =
            Pattern.compile(
                    "((25[0-5]|2[0-4]\\d|1?\\d?\\d)(\\.(?!$)|$)){4}|\\p{XDigit}*:[\\p{XDigit}:.]+");
    private static final Map<Class<?>, Decoder> DECODERS = new HashMap<>();

    static {
        addPrimitive(boolean.class, Boolean.class, new BooleanType());
        addPrimitive(byte.class, Byte.class, new TinyIntType());
        addPrimitive(short.class, Short.class, new SmallIntType());
        addPrimitive(int.class, Integer.class, new IntType());
        addPrimitive(long.class, Long.class, new BigIntType());
        addPrimitive(float.class, Float.class, new FloatType());
        addPrimitive(double.class, Double.class, new DoubleType());
        DECODERS.put(
                byte[].class, Decoder.createIdentity(new VarBinaryType(VarBinaryType.MAX_LENGTH)));
        DECODERS.put(String.class, createFromText(text -> text));
        DECODERS.put(BigDecimal.class, createFromText(BigDecimal::new));
        DECODERS.put(BigInteger.class, createFromText(BigInteger::new));
        DECODERS.put(UUID.class, createFromText(UUID::fromString));
        DECODERS.put(InetAddress.class, createFromText(ScalarDecoders::parseAddress));
        DECODERS.put(LocalTime.class, createFromText(LocalTime::parse));
        DECODERS.put(LocalDate.class, createFromDate(date -> date));
        DECODERS.put(java.sql.Date.class, createFromDate(java.sql.Date::valueOf));
        DECODERS.put(
                LocalDateTime.class,
                new Decoder(
                        new TimestampType(9), TimestampData.class, TimestampData::toLocalDateTime));
        DECODERS.put(Instant.class, createFromInstant(instant -> instant));
        DECODERS.put(OffsetDateTime.class, createFromInstant(i -> i.atOffset(ZoneOffset.UTC)));
        DECODERS.put(ZonedDateTime.class, createFromInstant(i -> i.atZone(ZoneOffset.UTC)));
        DECODERS.put(java.sql.Timestamp.class, createFromInstant(java.sql.Timestamp::from));
        DECODERS.put(java.util.Date.class, createFromInstant(java.util.Date::from));
    }

    private ScalarDecoders() {}

    /** Returns null if {@code type} is not a scalar type. */
    static Decoder findDecoder(Class<?> type) {
        return type.isEnum() ? createForEnum(type) : DECODERS.get(type);
    }

    private static void addPrimitive(Class<?> primitive, Class<?> wrapper, LogicalType type) {
        DECODERS.put(wrapper, Decoder.createIdentity(type));
        DECODERS.put(primitive, Decoder.createIdentity(type).toNotNull());
    }

    private static Decoder createFromText(Function<String, Object> parser) {
        return new Decoder(
                VarCharType.STRING_TYPE,
                BinaryStringData.class,
                text -> parser.apply(decodeText(text)));
    }

    /**
     * toString() is slower, since it decodes into a char[] first. A row of a RowBatch lies in one
     * heap array.
     */
    private static String decodeText(BinaryStringData text) {
        return new String(
                text.getSegments()[0].getArray(),
                text.getOffset(),
                text.getSizeInBytes(),
                StandardCharsets.UTF_8);
    }

    private static Decoder createFromDate(Function<LocalDate, Object> conversion) {
        return new Decoder(
                new DateType(),
                Integer.class,
                days -> conversion.apply(LocalDate.ofEpochDay(days)));
    }

    private static Decoder createFromInstant(Function<Instant, Object> conversion) {
        return new Decoder(
                new LocalZonedTimestampType(9),
                TimestampData.class,
                timestamp -> conversion.apply(timestamp.toInstant()));
    }

    private static Decoder createForEnum(Class<?> type) {
        Map<String, Object> constants = new HashMap<>();
        for (Object constant : type.getEnumConstants()) {
            constants.put(((Enum<?>) constant).name(), constant);
        }
        return createFromText(
                name -> {
                    Object constant = constants.get(name);
                    if (constant == null) {
                        throw new IllegalArgumentException(
                                type.getName() + " has no constant '" + name + "'.");
                    }
                    return constant;
                });
    }

    private static InetAddress parseAddress(String text) {
        try {
            // getByName would resolve any other text through DNS.
            if (!IP_LITERAL.matcher(text).matches()) {
                throw new UnknownHostException(text);
            }
            return InetAddress.getByName(text);
        } catch (UnknownHostException e) {
            throw new IllegalArgumentException("'" + text + "' is not an IP address.", e);
        }
    }
}
