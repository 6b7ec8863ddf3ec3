package io.chsink.flink.internal.encode;

import io.chsink.flink.internal.encode.library.Adapter;
import io.chsink.flink.internal.encode.library.LibraryValues;
import io.chsink.flink.internal.encode.reflect.Property;
import io.chsink.flink.internal.vector.Fields;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;

/** Functions that read a record's values for the columns of a key. An absent field gives null. */
final class KeyReaders {
    private KeyReaders() {}

    /**
     * Creates the reader for automatically mapped records. {@code rowFieldNames} is null if a Row's
     * type has no names.
     */
    static Function<Object, Object[]> forRecords(KeyFields key, String[] rowFieldNames) {
        Map<Class<?>, Property[]> keyProperties = new HashMap<>();
        RowKeyReader rowReader = new RowKeyReader(key, rowFieldNames);
        LibraryValues libraryValues = new LibraryValues();
        return record -> {
            Object[] values = new Object[key.getColumnCount()];
            Adapter adapter = libraryValues.findAdapter(record);
            if (record instanceof Row) {
                rowReader.readKey((Row) record, values);
            } else if (adapter != null || record instanceof Map) {
                readMap(key, adapter != null ? adapter.apply(record) : record, values);
            } else {
                Property[] properties =
                        keyProperties.computeIfAbsent(
                                record.getClass(), type -> findKeyProperties(key, type));
                Arrays.setAll(
                        values, i -> properties[i] == null ? null : properties[i].getValue(record));
            }
            return libraryValues.convertAll(values);
        };
    }

    /** Creates the reader for records whose fields are put by user code. */
    static <T> Function<T, Object[]> forWriter(
            KeyFields key, Fields.WriterFactory<T> writerFactory) {
        KeyCollector fields = new KeyCollector(key);
        Fields.Writer<T> writer = writerFactory.open(fields);
        LibraryValues libraryValues = new LibraryValues();
        return record -> {
            fields.values = new Object[key.getColumnCount()];
            fields.positionalValues.clear();
            try {
                writer.write(record);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            // Which indexes are in the key depends on the row's field count.
            int fieldCount = fields.positionalValues.size();
            for (int i = 0; i < fieldCount; i++) {
                setKeyValue(
                        fields.values,
                        key.findKeyIndex(i, fieldCount),
                        fields.positionalValues.get(i));
            }
            return libraryValues.convertAll(fields.values);
        };
    }

    private static void setKeyValue(Object[] values, int keyIndex, Object value) {
        if (keyIndex >= 0) {
            values[keyIndex] = value;
        }
    }

    /** If {@code fields} is not a Map, the key stays null; the sink's writer rejects the record. */
    private static void readMap(KeyFields key, Object fields, Object[] values) {
        if (!(fields instanceof Map)) {
            return;
        }
        for (Map.Entry<?, ?> field : ((Map<?, ?>) fields).entrySet()) {
            int keyIndex = key.findKeyIndex(String.valueOf(field.getKey()));
            if (keyIndex >= 0) {
                values[keyIndex] = field.getValue(); // Converts a library's field lazily.
            }
        }
    }

    /** Returns the property of each key column, or null where the class has none. */
    private static Property[] findKeyProperties(KeyFields key, Class<?> type) {
        List<Property> allProperties = Property.listProperties(type);
        boolean isPositional = Property.arePositional(type, allProperties);
        Property[] properties = new Property[key.getColumnCount()];
        for (int i = 0; i < allProperties.size(); i++) {
            Property property = allProperties.get(i);
            int keyIndex =
                    isPositional
                            ? key.findKeyIndex(i, allProperties.size())
                            : key.findKeyIndex(property.name);
            setKeyValue(properties, keyIndex, property);
        }
        return properties;
    }

    private static final class RowKeyReader {
        private final KeyFields key;
        private final String[] declaredNames;

        // The key's fields in a row of resolvedArity fields, and the key index of each.
        private int resolvedArity = -1;
        private int[] fieldIndexes;
        private int[] keyIndexes;

        RowKeyReader(KeyFields key, String[] declaredNamesOrNull) {
            this.key = key;
            declaredNames = declaredNamesOrNull;
        }

        void readKey(Row row, Object[] values) {
            Set<String> names =
                    declaredNames != null
                            ? row.getFieldNames(false)
                            : StructEncoders.getFieldNames(row);
            if (names != null) {
                names.forEach(
                        name -> setKeyValue(values, key.findKeyIndex(name), row.getField(name)));
                return;
            }
            if (row.getArity() != resolvedArity) {
                resolvedArity = row.getArity();
                fieldIndexes =
                        IntStream.range(0, resolvedArity)
                                .filter(i -> findKeyIndex(i) >= 0)
                                .toArray();
                keyIndexes = IntStream.of(fieldIndexes).map(this::findKeyIndex).toArray();
            }
            for (int i = 0; i < fieldIndexes.length; i++) {
                values[keyIndexes[i]] = row.getField(fieldIndexes[i]);
            }
        }

        private int findKeyIndex(int fieldIndex) {
            if (declaredNames == null) {
                return key.findKeyIndex(fieldIndex, resolvedArity);
            }
            return fieldIndex < declaredNames.length
                    ? key.findKeyIndex(declaredNames[fieldIndex])
                    : -1;
        }
    }

    private static final class KeyCollector implements Fields {
        private final KeyFields key;
        private final List<Object> positionalValues = new ArrayList<>();
        private Object[] values;

        KeyCollector(KeyFields key) {
            this.key = key;
        }

        @Override
        public void put(String name, Object value) {
            setKeyValue(values, key.findKeyIndex(name), value);
        }

        @Override
        public void put(int index, Object value) {
            positionalValues.add(value);
        }

        @Override
        public void putDefault(int index) {
            put(index, null);
        }

        /** Ignored here: the sink's writer rejects the record later. */
        @Override
        public void rejectRow(String reason) {}

        @Override
        public void declare(String name) {}

        @Override
        public void putBoolean(String name, boolean value) {
            put(name, value);
        }

        @Override
        public void putLong(String name, long value) {
            put(name, value);
        }

        @Override
        public void putFloat(String name, float value) {
            put(name, value);
        }

        @Override
        public void putDouble(String name, double value) {
            put(name, value);
        }

        @Override
        public void putText(String name, CharSequence value) {
            put(name, value);
        }

        @Override
        public void putJson(String name, CharSequence document) {
            put(name, document);
        }

        @Override
        public void putDecimal(String name, BigDecimal value) {
            put(name, value);
        }

        @Override
        public void putInstant(String name, Instant value) {
            put(name, value);
        }

        @Override
        public void putUuid(String name, UUID value) {
            put(name, value);
        }
    }
}
