package io.chsink.flink.internal.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.chsink.flink.internal.jni.NativeSource;
import java.io.IOException;
import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/** A predicate for the server to evaluate: the Java form of chsink_filter. */
@Internal
public final class Filter implements Serializable {
    private static final long serialVersionUID = 1L;

    /** In the order of chsink_operator. */
    public enum Operator {
        AND,
        OR,
        NOT,
        IS_NULL,
        EQUAL,
        NOT_EQUAL,
        LESS,
        LESS_OR_EQUAL,
        GREATER,
        GREATER_OR_EQUAL,
        IN,
        STARTS_WITH
    }

    // The values of chsink_kind.
    private static final int BOOL = 2;
    private static final int INT = 3;
    private static final int DOUBLE = 6;
    private static final int DECIMAL = 7;
    private static final int STRING = 8;
    private static final int DATE = 13;
    private static final int INSTANT = 14;
    private static final int DATETIME = 15;
    private static final int TIME = 16;

    public final Operator operator;

    /** Null for AND, OR and NOT. */
    public final RowType.RowField field;

    private final Filter[] operands;
    private final Serializable[] literals;

    private Filter(
            Operator operator, RowType.RowField field, Filter[] operands, Serializable[] literals) {
        this.operator = operator;
        this.field = field;
        this.operands = operands;
        this.literals = literals;
    }

    public static Filter combine(Operator operator, Filter... operands) {
        return new Filter(operator, null, operands, new Serializable[0]);
    }

    /**
     * A literal is a Boolean, Long, Double, BigDecimal, String, LocalDate, LocalTime, LocalDateTime
     * or Instant.
     */
    public static Filter compare(
            Operator operator, RowType.RowField field, Serializable... literals) {
        return new Filter(operator, field, new Filter[0], literals);
    }

    public List<Filter> getOperands() {
        return List.of(operands);
    }

    public List<Serializable> getLiterals() {
        return List.of(literals);
    }

    Stream<RowType.RowField> streamFields() {
        return field != null ? Stream.of(field) : Stream.of(operands).flatMap(Filter::streamFields);
    }

    /** Returns whether the server applies the filter. */
    boolean addTo(NativeSource source, List<String> fieldNames) throws IOException {
        List<Filter> filters = new ArrayList<>(List.of(this));
        List<byte[]> encodedLiterals = new ArrayList<>();
        IntStream.Builder nodes = IntStream.builder();
        // Breadth first, so that each node's operands are adjacent.
        for (int i = 0; i < filters.size(); i++) {
            Filter filter = filters.get(i);
            nodes.add(filter.operator.ordinal());
            if (filter.field == null) {
                nodes.add(-1).add(filters.size()).add(filter.operands.length);
                filters.addAll(filter.getOperands());
            } else {
                nodes.add(fieldNames.indexOf(filter.field.getName()));
                nodes.add(encodedLiterals.size()).add(filter.literals.length);
                filter.getLiterals().forEach(value -> encodedLiterals.add(encodeLiteral(value)));
            }
        }
        return source.addFilter(nodes.build().toArray(), encodedLiterals.toArray(new byte[0][]));
    }

    private static byte[] encodeLiteral(Object value) {
        if (value instanceof Boolean) {
            return encodeParts(BOOL, 0, (Boolean) value ? 1 : 0);
        } else if (value instanceof Long) {
            return encodeParts(INT, 0, (Long) value);
        } else if (value instanceof Double) {
            return encodeParts(DOUBLE, 0, Double.doubleToLongBits((Double) value));
        } else if (value instanceof BigDecimal) {
            BigDecimal decimal = (BigDecimal) value;
            byte[] bigEndian = decimal.unscaledValue().toByteArray();
            byte[] littleEndian = new byte[bigEndian.length];
            for (int i = 0; i < bigEndian.length; i++) {
                littleEndian[i] = bigEndian[bigEndian.length - 1 - i];
            }
            return encodeParts(DECIMAL, decimal.scale(), 0, littleEndian);
        } else if (value instanceof String) {
            return encodeParts(STRING, 0, 0, ((String) value).getBytes(UTF_8));
        } else if (value instanceof LocalDate) {
            return encodeParts(DATE, 0, ((LocalDate) value).toEpochDay());
        } else if (value instanceof LocalTime) {
            LocalTime time = (LocalTime) value;
            return encodeParts(TIME, time.getNano(), time.toSecondOfDay());
        } else if (value instanceof LocalDateTime) {
            LocalDateTime time = (LocalDateTime) value;
            return encodeParts(DATETIME, time.getNano(), time.toEpochSecond(ZoneOffset.UTC));
        }
        Instant instant = (Instant) value;
        return encodeParts(INSTANT, instant.getNano(), instant.getEpochSecond());
    }

    private static byte[] encodeParts(int kind, int scaleOrNanos, long number, byte... bytes) {
        return ByteBuffer.allocate(16 + bytes.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(kind)
                .putInt(scaleOrNanos)
                .putLong(number)
                .put(bytes)
                .array();
    }
}
