package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.encode.KeyFields;
import io.chsink.flink.internal.jni.ColumnMatcher;
import io.chsink.flink.internal.jni.ServerColumn;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** The columns of a table's key. */
final class KeyColumns implements KeyFields {
    private final ColumnMatcher matcher;
    private final List<String> positionalColumns;
    private final List<String> positionalInputColumns;
    private final Map<String, Integer> keyIndexByFieldName = new HashMap<>();

    /** Sorted, so that state does not depend on the table's column order. */
    private final List<String> keyColumns;

    private KeyColumns(SinkSpec<?> spec, List<ServerColumn> columns, List<String> keyNames) {
        matcher = new ColumnMatcher(columns);
        keyColumns = keyNames.stream().map(this::findColumn).sorted().collect(Collectors.toList());
        List<String> configuredColumns = spec.getNameList(SinkSpec.COLUMNS);
        positionalColumns =
                configuredColumns.isEmpty()
                        ? getNames(columns, column -> column.isStored)
                        : matchConfiguredColumns(configuredColumns);
        List<String> generatedColumns =
                getNames(columns, column -> column.isVersion || column.isDeleted || column.isSign);
        positionalInputColumns =
                positionalColumns.stream()
                        .filter(name -> !generatedColumns.contains(name))
                        .collect(Collectors.toList());
    }

    /** The declared primary key, else the table's own, which may have no columns. */
    static KeyColumns ofPrimaryKey(SinkSpec<?> spec, List<ServerColumn> columns) {
        List<String> declared = spec.getNameList(SinkSpec.PRIMARY_KEY);
        return new KeyColumns(
                spec,
                columns,
                declared.isEmpty() ? getNames(columns, column -> column.isInPrimaryKey) : declared);
    }

    static KeyColumns ofNames(SinkSpec<?> spec, List<ServerColumn> columns, List<String> names) {
        return new KeyColumns(spec, columns, names);
    }

    /** The table's version column, if it has one. */
    static KeyColumns ofVersion(SinkSpec<?> spec, List<ServerColumn> columns) {
        return new KeyColumns(spec, columns, getNames(columns, column -> column.isVersion));
    }

    /** The columns of the sorting, partition and sharding keys. */
    static KeyColumns ofStorageKey(SinkSpec<?> spec, List<ServerColumn> columns) {
        return new KeyColumns(spec, columns, getNames(columns, column -> column.isKey));
    }

    /**
     * Fails a job whose positional records are written to the columns in {@code layout}, if the
     * table's current order has a key column at another index. A key selector has no state, so it
     * knows only the current order.
     */
    static void checkLayout(SinkSpec<?> spec, String table, String layout) throws IOException {
        if (!spec.readsPrimaryKey || spec.options.containsKey(SinkSpec.COLUMNS)) {
            return;
        }
        List<ServerColumn> columns = spec.describeTable(table);
        KeyColumns current = ofStorageKey(spec, columns);
        KeyColumns original = ofStorageKey(spec.withOption(SinkSpec.COLUMNS, layout), columns);
        if (!current.getFieldIndexes().equals(original.getFieldIndexes())) {
            throw new SuppressRestartsException(
                    new IllegalStateException(
                            String.format(
                                    "The columns of %s were reordered, so the sink cannot find the"
                                            + " key %s in records without field names. Set %s=%s",
                                    table, current.keyColumns, SinkSpec.COLUMNS, layout)));
        }
    }

    List<String> getNames() {
        return keyColumns;
    }

    /**
     * The field index of each key column, in records with and without the columns that the sink
     * fills.
     */
    private List<Integer> getFieldIndexes() {
        return keyColumns.stream()
                .flatMap(
                        name ->
                                Stream.of(
                                        positionalColumns.indexOf(name),
                                        positionalInputColumns.indexOf(name)))
                .collect(Collectors.toList());
    }

    @Override
    public int getColumnCount() {
        return keyColumns.size();
    }

    @Override
    public int findKeyIndex(String fieldName) {
        Integer index = keyIndexByFieldName.get(fieldName);
        if (index == null) {
            index = fieldName == null ? -1 : keyColumns.indexOf(findColumn(fieldName));
            keyIndexByFieldName.put(fieldName, index);
        }
        return index;
    }

    @Override
    public int findKeyIndex(int fieldIndex, int fieldCount) {
        List<String> names =
                fieldCount < positionalColumns.size() ? positionalInputColumns : positionalColumns;
        return fieldIndex < names.size() ? keyColumns.indexOf(names.get(fieldIndex)) : -1;
    }

    /** The names in sink.columns match as field names do, unless the column is listed itself. */
    private List<String> matchConfiguredColumns(List<String> names) {
        return names.stream()
                .map(name -> names.contains(findColumn(name)) ? name : findColumn(name))
                .collect(Collectors.toList());
    }

    /** Returns {@code name} itself if no column matches it. */
    private String findColumn(String name) {
        ServerColumn column = matcher.findColumn(name);
        return column == null ? name : column.name;
    }

    private static List<String> getNames(
            List<ServerColumn> columns, Predicate<ServerColumn> filter) {
        return columns.stream()
                .filter(filter)
                .map(column -> column.name)
                .collect(Collectors.toList());
    }
}
