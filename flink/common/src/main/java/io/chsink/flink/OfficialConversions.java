package io.chsink.flink;

import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalAmount;
import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Date;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * Converts the values that the official connector interprets differently from the engine, so that
 * both store the same. Like that connector, it uses the type that the job declares. Any other value
 * is returned unchanged, and the engine checks every result against the table's type.
 */
final class OfficialConversions {
    private static final UnaryOperator<Object> UNCHANGED = UnaryOperator.identity();

    /** If sink.timezone is set, the engine applies it, and no time zone is applied here. */
    private final boolean hasSinkTimeZone;

    OfficialConversions(boolean hasSinkTimeZone) {
        this.hasSinkTimeZone = hasSinkTimeZone;
    }

    /** For a whole column. Unlike an element, it ignores the declared time zone. */
    UnaryOperator<Object> forColumn(String typeText) {
        DeclaredType type = DeclaredType.parse(typeText);
        if (type.isDateTime()) {
            return this::convertDateTime;
        }
        // The official connector takes only a String here.
        return type.name.endsWith("String") ? UNCHANGED : forElement(typeText);
    }

    /** For an Array, a Map or a Tuple, and for the elements of one. */
    UnaryOperator<Object> forElement(String typeText) {
        DeclaredType type = DeclaredType.parse(typeText);
        if (type.isDateTime()) {
            return forTimeZone(type.getTimeZoneName());
        } else if (type.name.matches("U?Int\\d+")) {
            return OfficialConversions::convertInteger;
        }
        switch (type.name) {
            case "Date":
            case "Date32":
                return this::convertDate;
            case "Time64":
                return value ->
                        value instanceof Instant
                                ? Duration.between(Instant.EPOCH, (Instant) value)
                                : value;
            case "String":
            case "FixedString":
                return OfficialConversions::convertString;
            case "Dynamic":
                return value -> applyTimeZone(value, ZoneId.systemDefault());
            case "Variant":
                return forVariant(type);
            case "Array":
                return forArray(forArguments(type));
            case "Tuple":
                return forTuple(forArguments(type));
            case "Map":
                return forMap(forArguments(type));
            default:
                return UNCHANGED;
        }
    }

    Object convertDateTime(Object value) {
        return applyTimeZone(value, ZoneOffset.UTC);
    }

    /** The day in UTC, whatever the value's own time zone. */
    Object convertDate(Object value) {
        boolean hasOffset = value instanceof ZonedDateTime || value instanceof OffsetDateTime;
        if (hasSinkTimeZone || !hasOffset) {
            return value;
        }
        Instant instant = Instant.from((TemporalAccessor) value);
        long epochDay = Math.floorDiv(instant.getEpochSecond(), Duration.ofDays(1).getSeconds());
        // Beyond the range of int, LocalDate may throw; the engine rejects the instant instead.
        return epochDay == (int) epochDay ? LocalDate.ofEpochDay(epochDay) : instant;
    }

    private Object applyTimeZone(Object value, ZoneId zone) {
        return value instanceof LocalDateTime && !hasSinkTimeZone
                ? ((LocalDateTime) value).atZone(zone)
                : value;
    }

    /** A Timestamp counts as the local date-time that it prints, as in JDBC. */
    private UnaryOperator<Object> forTimeZone(String zoneName) {
        if (hasSinkTimeZone) {
            return UNCHANGED;
        }
        ZoneId zone = ZoneId.of(zoneName, ZoneId.SHORT_IDS);
        return value ->
                applyTimeZone(
                        value instanceof Timestamp ? ((Timestamp) value).toLocalDateTime() : value,
                        zone);
    }

    /** A timestamp goes to a DateTime member, else to a Date member. */
    private UnaryOperator<Object> forVariant(DeclaredType variant) {
        UnaryOperator<Object> conversion = UNCHANGED;
        for (String argument : variant.arguments) {
            DeclaredType member = DeclaredType.parse(argument);
            if (member.isDateTime()) {
                return forElement(argument);
            } else if (member.name.startsWith("Date")) {
                conversion = forElement(argument);
            }
        }
        return conversion;
    }

    /** The engine accepts an integral BigDecimal for an integer, but no float. */
    private static Object convertInteger(Object value) {
        boolean isFloat = value instanceof Double || value instanceof Float;
        return isFloat && Double.isFinite(((Number) value).doubleValue())
                ? new BigDecimal(((Number) value).doubleValue())
                : value;
    }

    /** Uses toString for the classes that the engine would format differently or reject. */
    private static Object convertString(Object value) {
        boolean usesToString =
                !(value instanceof String)
                        && (value instanceof Number
                                || value instanceof Enum
                                || value instanceof Date
                                || value instanceof TemporalAccessor
                                || value instanceof TemporalAmount);
        return usesToString ? value.toString() : value;
    }

    /** The conversion of each type argument, by index; UNCHANGED beyond the last. */
    private IntFunction<UnaryOperator<Object>> forArguments(DeclaredType type) {
        List<UnaryOperator<Object>> conversions =
                type.arguments.stream().map(this::forElement).collect(Collectors.toList());
        return index -> index < conversions.size() ? conversions.get(index) : UNCHANGED;
    }

    /** Null is an empty array even if the column has a DEFAULT, and a byte[] holds numbers. */
    private static UnaryOperator<Object> forArray(IntFunction<UnaryOperator<Object>> arguments) {
        UnaryOperator<Object> element = arguments.apply(0);
        IntFunction<UnaryOperator<Object>> everyElement = index -> element;
        return value -> value == null ? new ArrayList<>() : convertElements(value, everyElement);
    }

    private static UnaryOperator<Object> forTuple(IntFunction<UnaryOperator<Object>> arguments) {
        return value -> convertElements(value, arguments);
    }

    private static Object convertElements(
            Object value, IntFunction<UnaryOperator<Object>> conversions) {
        List<Object> elements;
        if (value instanceof Collection) {
            elements = new ArrayList<>((Collection<?>) value);
        } else if (value instanceof Object[]) {
            elements = new ArrayList<>(Arrays.asList((Object[]) value));
        } else if (value instanceof byte[]
                || value instanceof float[]
                || value instanceof double[]) {
            elements = new ArrayList<>();
            for (int i = 0; i < Array.getLength(value); i++) {
                elements.add(Array.get(value, i));
            }
        } else {
            return value;
        }
        for (int i = 0; i < elements.size(); i++) {
            elements.set(i, conversions.apply(i).apply(elements.get(i)));
        }
        return elements;
    }

    private static UnaryOperator<Object> forMap(IntFunction<UnaryOperator<Object>> arguments) {
        UnaryOperator<Object> keys = arguments.apply(0);
        UnaryOperator<Object> values = arguments.apply(1);
        return value ->
                value instanceof Map ? new ConvertedMap((Map<?, ?>) value, keys, values) : value;
    }

    /** A view, not a copy: it keeps both entries if two keys convert to the same value. */
    private static final class ConvertedMap extends AbstractMap<Object, Object> {
        private final Map<?, ?> source;
        private final UnaryOperator<Object> keys;
        private final UnaryOperator<Object> values;

        ConvertedMap(Map<?, ?> source, UnaryOperator<Object> keys, UnaryOperator<Object> values) {
            this.source = source;
            this.keys = keys;
            this.values = values;
        }

        @Override
        public Set<Entry<Object, Object>> entrySet() {
            return new AbstractSet<>() {
                @Override
                public Iterator<Entry<Object, Object>> iterator() {
                    return source.entrySet().stream()
                            .map(ConvertedMap.this::convertEntry)
                            .iterator();
                }

                @Override
                public int size() {
                    return source.size();
                }
            };
        }

        private Entry<Object, Object> convertEntry(Entry<?, ?> entry) {
            return new SimpleEntry<>(keys.apply(entry.getKey()), values.apply(entry.getValue()));
        }
    }
}
