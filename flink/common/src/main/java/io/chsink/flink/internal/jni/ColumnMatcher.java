package io.chsink.flink.internal.jni;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.chsink.flink.engine.SinkException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/**
 * Matches input fields to a table's columns with chsink_find_column, which is the engine's rule. It
 * is not thread-safe.
 */
@Internal
public final class ColumnMatcher {
    private final List<ServerColumn> columns;

    /** The field's name, which each call replaces, and then the columns' names. */
    private final byte[][] arguments;

    /** {@code columns} is a result of {@link Engine#describeTable}, which loads the library. */
    public ColumnMatcher(List<ServerColumn> columns) {
        this.columns = columns;
        arguments = new byte[columns.size() + 1][];
        for (int i = 0; i < columns.size(); i++) {
            arguments[i + 1] = columns.get(i).name.getBytes(UTF_8);
        }
    }

    /** Returns null if {@code fieldName} matches no column, or is ambiguous. */
    public ServerColumn findColumn(String fieldName) {
        // C would read only the part before a NUL.
        if (fieldName.indexOf(0) >= 0) {
            return null;
        }
        arguments[0] = fieldName.getBytes(UTF_8);
        try {
            int index = NativeMethods.findColumn(arguments);
            return index < 0 ? null : columns.get(index);
        } catch (SinkException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Maps each column that has a field to that field's index in {@code fieldNames}. */
    public Map<ServerColumn, Integer> matchFields(List<String> fieldNames) {
        Map<ServerColumn, Integer> fieldIndexes = new HashMap<>();
        for (int i = 0; i < fieldNames.size(); i++) {
            ServerColumn column = findColumn(fieldNames.get(i));
            if (column != null) {
                fieldIndexes.putIfAbsent(column, i);
            }
        }
        return fieldIndexes;
    }
}
