package io.chsink.flink.internal.encode;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoField;
import java.util.Locale;
import java.util.regex.Pattern;

/** Orders the values that records carry for a table's version column. */
public final class InputVersions {
    private static final Pattern NUMBER = Pattern.compile("[+-]?\\d{1,80}(\\.\\d{0,80})?");

    private static final DateTimeFormatter ISO_DATE_OR_TIMESTAMP =
            new DateTimeFormatterBuilder()
                    .append(DateTimeFormatter.ISO_LOCAL_DATE)
                    .optionalStart()
                    .appendLiteral('T')
                    .append(DateTimeFormatter.ISO_LOCAL_TIME)
                    .appendPattern("[XXX][X]")
                    .optionalEnd()
                    .parseDefaulting(ChronoField.HOUR_OF_DAY, 0)
                    .toFormatter(Locale.ROOT);

    private InputVersions() {}

    /** Returns false if either is null, or if the two cannot be compared. */
    @SuppressWarnings("unchecked")
    public static boolean isLower(Object version, Object otherVersion) {
        Object first = toComparable(version);
        Object second = toComparable(otherVersion);
        return first instanceof Comparable
                && second != null
                && first.getClass() == second.getClass()
                && ((Comparable<Object>) first).compareTo(second) < 0;
    }

    private static Object toComparable(Object version) {
        Object value = KeyValues.normalize(version);
        boolean isNumber =
                (value instanceof Number || value instanceof String)
                        && NUMBER.matcher(value.toString()).matches();
        if (isNumber) {
            return new BigDecimal(value.toString());
        }
        return value instanceof String ? parseTimestamp((String) value) : value;
    }

    /**
     * Returns null unless {@code text} is in ISO 8601. As strings, timestamps with different
     * offsets or numbers of fraction digits would not sort by time.
     */
    private static Object parseTimestamp(String text) {
        try {
            return ISO_DATE_OR_TIMESTAMP.parseBest(
                    text.replace(' ', 'T'), Instant::from, LocalDateTime::from);
        } catch (DateTimeParseException e) {
            return null;
        }
    }
}
