package io.chsink.flink.internal.encode;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.chsink.flink.internal.encode.reflect.Property;
import io.chsink.flink.internal.encode.reflect.Wrappers;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.time.temporal.Temporal;
import java.util.Arrays;
import java.util.Collection;
import java.util.Date;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.flink.util.MathUtils;

/** Hashes and encodes the values of a key. Flink's state depends on both, so neither may change. */
public final class KeyValues {
    private KeyValues() {}

    public static int hash(Object[] values) {
        int hash = 0;
        for (Object value : values) {
            hash = 31 * hash + hashValue(normalize(value));
        }
        return hash;
    }

    /** Returns text that is equal for equal keys. */
    public static String encode(Object[] values) {
        StringBuilder encoded = new StringBuilder();
        for (Object value : values) {
            Object normalized = normalize(value);
            if (normalized != null) {
                String text = encodeValue(normalized);
                encoded.append(text.length()).append(':').append(text);
            }
            encoded.append(',');
        }
        return encoded.toString();
    }

    /** Unwraps an Optional, and converts the classes of one kind of value to a single class. */
    public static Object normalize(Object value) {
        if (value instanceof Optional) {
            return normalize(((Optional<?>) value).orElse(null));
        } else if (value instanceof ZonedDateTime || value instanceof OffsetDateTime) {
            return Instant.from((Temporal) value);
        } else if (value instanceof Timestamp) {
            return ((Timestamp) value).toInstant();
        } else if (value instanceof Date) {
            return Instant.ofEpochMilli(((Date) value).getTime());
        } else if (value instanceof InetAddress) {
            return ((InetAddress) value).getHostAddress();
        } else if (value instanceof Enum) {
            return ((Enum<?>) value).name();
        }
        return value instanceof CharSequence ? value.toString() : value;
    }

    /** A value whose hashCode may differ between JVMs hashes as 0, which only skews the load. */
    private static int hashValue(Object value) {
        int hash = 0;
        if (value instanceof Number) {
            // Equal numbers get equal hashes, regardless of their class or scale.
            hash = Double.hashCode(((Number) value).doubleValue() + 0.0);
        } else if (value instanceof byte[]) {
            hash = Arrays.hashCode((byte[]) value);
        } else if (isValueType(value)) {
            hash = value.hashCode();
        }
        return MathUtils.bitMix(hash);
    }

    private static String encodeValue(Object value) {
        if (value instanceof BigDecimal) {
            return ((BigDecimal) value).stripTrailingZeros().toPlainString();
        } else if (value instanceof byte[]) {
            return new String((byte[]) value, ISO_8859_1);
        } else if (value instanceof Number || isValueType(value)) {
            return value.toString();
        }
        return encode(getElements(value));
    }

    private static Object[] getElements(Object value) {
        UnaryOperator<Object> unwrapper = Wrappers.findUnwrapper(value.getClass());
        if (unwrapper != null) {
            return new Object[] {unwrapper.apply(value)};
        } else if (value instanceof Collection) {
            return ((Collection<?>) value).toArray();
        } else if (value instanceof Map) {
            return ((Map<?, ?>) value)
                    .entrySet().stream()
                            .map(entry -> encode(new Object[] {entry.getKey(), entry.getValue()}))
                            .sorted()
                            .toArray();
        } else if (value instanceof Row) {
            Row row = (Row) value;
            return StructEncoders.getFieldNames(row) != null
                    ? getElements(StructEncoders.toMap(row))
                    : IntStream.range(0, row.getArity()).mapToObj(row::getField).toArray();
        } else if (value.getClass().isArray()) {
            return IntStream.range(0, Array.getLength(value))
                    .mapToObj(i -> Array.get(value, i))
                    .toArray();
        } else if (value instanceof ByteBuffer) {
            return new Object[] {ISO_8859_1.decode(((ByteBuffer) value).duplicate())};
        } else if (Property.isJdkClass(value.getClass())) {
            return new Object[] {value.toString()};
        }
        return Property.listProperties(value.getClass()).stream()
                .map(property -> property.getValue(value))
                .toArray();
    }

    /** Whether the hashCode and toString of {@code value} are the same in every JVM. */
    private static boolean isValueType(Object value) {
        return value instanceof String
                || value instanceof UUID
                || value instanceof Temporal
                || value instanceof Boolean
                || value instanceof Character;
    }
}
