package io.chsink.bench.records;

import io.chsink.bench.data.TextFormat;
import java.io.IOException;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;

/** Trees that are parsed from the lines of the JSON workload. */
abstract class JsonEvents<T> extends LibraryEvents<T> {
    private static final long serialVersionUID = 1L;

    abstract T parseTree(String json) throws IOException;

    @Override
    final T parseEvent(Object[] values) throws IOException {
        return parseTree(TextFormat.JSON.formatLine(values));
    }

    static ZonedDateTime parseTimestamp(String text) {
        return LocalDateTime.parse(text.replace(' ', 'T')).atZone(ZoneOffset.UTC);
    }
}
