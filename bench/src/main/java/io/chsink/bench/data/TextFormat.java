package io.chsink.bench.data;

import static java.util.stream.Collectors.joining;

import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Formats a row of the events table as text. None of its values needs escaping. */
public enum TextFormat {
    CSV("CSV"),
    JSON("JSONEachRow");

    private static final DateTimeFormatter TIMESTAMP_FORMAT =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSS").withZone(ZoneOffset.UTC);

    public final String clickHouseName;

    TextFormat(String clickHouseName) {
        this.clickHouseName = clickHouseName;
    }

    public String formatLine(Object[] values) {
        if (this == CSV) {
            return Arrays.stream(values).map(this::formatValue).collect(joining(","));
        }
        return IntStream.range(0, values.length)
                .mapToObj(
                        i ->
                                formatValue(TableSchemas.EVENTS.get(i).name())
                                        + ":"
                                        + formatValue(values[i]))
                .collect(joining(",", "{", "}"));
    }

    private String formatValue(Object value) {
        if (value == null) {
            return this == CSV ? "\\N" : "null";
        }
        if (value instanceof Number || value instanceof Boolean) {
            return value.toString();
        }
        if (value instanceof Object[] items) {
            String list =
                    Arrays.stream(items).map(this::formatValue).collect(joining(",", "[", "]"));
            return this == CSV ? formatValue(list.replace('"', '\'')) : list;
        }
        return "\""
                + (value instanceof Instant time ? TIMESTAMP_FORMAT.format(time) : value)
                + "\"";
    }
}
