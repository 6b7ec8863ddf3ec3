package io.chsink.flink.internal.encode;

import io.chsink.flink.internal.encode.library.Adapter;
import io.chsink.flink.internal.encode.reflect.Property;
import io.chsink.flink.internal.encode.reflect.UnrolledWriter;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.DynamicFields;
import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.RowLayout;
import io.chsink.flink.internal.vector.StructVector;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.flink.types.Row;

/** The encoders of values with fields: objects, Rows, and maps that represent a whole row. */
final class StructEncoders {
    private StructEncoders() {}

    /**
     * Encodes instances of {@code type}. The additional fields of a subclass become dynamic fields.
     */
    static Encoder forObject(
            EncoderRegistry registry,
            Class<?> type,
            List<Property> properties,
            Function<Property, Encoder> encoderResolver) {
        List<String> names = new ArrayList<>();
        List<Encoder> encoders = new ArrayList<>();
        List<MethodHandle> getters = new ArrayList<>();
        RowLayout layout = new RowLayout(properties.size());
        for (Property property : properties) {
            Encoder encoder;
            try {
                encoder = encoderResolver.apply(property);
            } catch (UnsupportedValueException e) {
                throw e.withFieldName(property.name);
            }
            getters.add(property.getter);
            names.add(property.name);
            encoders.add(encoder);
        }
        boolean isPositional = Property.arePositional(type, properties);
        UnrolledWriter fieldsWriter = UnrolledWriter.fromGetters(getters, encoders, layout);
        RuntimeFieldsWriter subclassFieldsWriter =
                new RuntimeFieldsWriter(registry, names.size(), false);
        return new Encoder(
                context -> new StructVector(context, names, encoders, layout, isPositional),
                (StructVector struct, Object value) -> {
                    struct.beginRow();
                    fieldsWriter.write(struct, value);
                    if (value.getClass() != type) {
                        subclassFieldsWriter.write(struct, type.cast(value));
                    }
                    struct.endRow();
                });
    }

    /**
     * Encodes top-level records of any class: maps by their keys, and other objects by their
     * fields.
     */
    static Encoder forAnyRecord(EncoderRegistry registry) {
        RuntimeFieldsWriter fieldsWriter = new RuntimeFieldsWriter(registry, 0, true);
        return new Encoder(
                StructVector::new,
                (StructVector struct, Object value) -> {
                    fieldsWriter.write(struct, value);
                    struct.endRow();
                });
    }

    /**
     * Encodes Rows with declared fields. A null element of {@code encoders} means that each value's
     * class selects the encoder.
     */
    static Encoder forTypedRow(String[] names, List<Encoder> encoders) {
        boolean isPositional = areDefaultNames(Arrays.asList(names));
        return new Encoder(
                context -> {
                    StructVector struct = new StructVector(context);
                    for (int i = 0; i < names.length; i++) {
                        struct.dynamicFields.declare(names[i], encoders.get(i), isPositional);
                    }
                    return struct;
                },
                (StructVector struct, Row row) -> {
                    Set<String> ownNames = row.getFieldNames(false);
                    if (ownNames == null) {
                        StructVector.checkArity(row.getArity(), names.length);
                    }
                    writeRow(struct, row, ownNames);
                });
    }

    /** Encodes Rows without type information. */
    static Encoder forUntypedRow() {
        return new Encoder(
                StructVector::new,
                (StructVector struct, Row row) -> writeRow(struct, row, getFieldNames(row)));
    }

    /** Returns null if the fields of {@code row} are only positional. */
    static Set<String> getFieldNames(Row row) {
        Set<String> names = row.getFieldNames(true);
        return names == null || row.getFieldNames(false) == null && areDefaultNames(names)
                ? null
                : names;
    }

    /** Requires that {@code row} has field names. */
    static Map<String, Object> toMap(Row row) {
        Map<String, Object> fields = new LinkedHashMap<>();
        row.getFieldNames(true).forEach(name -> fields.put(name, row.getField(name)));
        return fields;
    }

    private static void writeRow(StructVector struct, Row row, Set<String> namesOrNull) {
        if (namesOrNull == null) {
            for (int i = 0; i < row.getArity(); i++) {
                struct.dynamicFields.put(i, row.getField(i));
            }
        } else {
            for (String name : namesOrNull) {
                struct.dynamicFields.put(name, row.getField(name));
            }
        }
        struct.endRow();
    }

    /** Whether {@code names} are f0, f1 and so on, which Flink generates for unnamed fields. */
    static boolean areDefaultNames(Iterable<String> names) {
        int index = 0;
        for (String name : names) {
            if (!name.startsWith("f") || !name.equals("f" + index++)) {
                return false;
            }
        }
        return true;
    }

    /**
     * Writes the fields of a value's runtime class, after the first {@code fixedFieldCount}, as
     * dynamic fields.
     */
    private static final class RuntimeFieldsWriter {
        private final EncoderRegistry registry;
        private final int fixedFieldCount;
        private final Map<Class<?>, Map.Entry<Class<?>, Encoder.Writer<StructVector, Object>>>
                entries = new ConcurrentHashMap<>();

        private final boolean acceptsMaps;

        /** Entries are immutable, so threads may race on this field. */
        private Map.Entry<Class<?>, Encoder.Writer<StructVector, Object>> lastEntry;

        RuntimeFieldsWriter(EncoderRegistry registry, int fixedFieldCount, boolean acceptsMaps) {
            this.registry = registry;
            this.acceptsMaps = acceptsMaps;
            this.fixedFieldCount = fixedFieldCount;
        }

        void write(StructVector struct, Object value) {
            Map.Entry<Class<?>, Encoder.Writer<StructVector, Object>> entry = lastEntry;
            if (entry == null || entry.getKey() != value.getClass()) {
                lastEntry = entry = getEntry(value.getClass());
            }
            entry.getValue().write(struct, value);
        }

        private Map.Entry<Class<?>, Encoder.Writer<StructVector, Object>> getEntry(Class<?> type) {
            Map.Entry<Class<?>, Encoder.Writer<StructVector, Object>> entry = entries.get(type);
            if (entry == null) {
                entry = Map.entry(type, createWriter(type));
                entries.put(type, entry);
            }
            return entry;
        }

        private Encoder.Writer<StructVector, Object> createWriter(Class<?> type) {
            // Decided once for each class, since a failing instanceof on an interface is slow.
            if (acceptsMaps && Map.class.isAssignableFrom(type)) {
                return (struct, value) -> struct.dynamicFields.putAll((Map<?, ?>) value);
            }
            UnaryOperator<Object> converter =
                    fixedFieldCount == 0 ? registry.findConverter(type) : null;
            if (converter instanceof Adapter) {
                return ((Adapter) converter)::writeRecord;
            }
            List<Property> allProperties = registry.getProperties(type);
            Property[] remainingProperties =
                    allProperties
                            .subList(fixedFieldCount, allProperties.size())
                            .toArray(new Property[0]);
            boolean isPositional = Property.arePositional(type, allProperties);
            return (struct, value) -> {
                DynamicFields fields = struct.dynamicFields;
                for (int i = 0; i < remainingProperties.length; i++) {
                    if (isPositional) {
                        fields.put(i, remainingProperties[i].getValue(value));
                    } else {
                        fields.put(
                                remainingProperties[i].name,
                                remainingProperties[i].getValue(value));
                    }
                }
            };
        }
    }
}
