package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.reflect.UnrolledWriter;
import io.chsink.flink.internal.encode.reflect.Unrolling;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.RowLayout;
import io.chsink.flink.internal.vector.StructVector;
import io.chsink.flink.internal.vector.UnionVector;
import java.lang.invoke.MethodHandle;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** Collects the fields of an Avro record or a Protobuf message, and compiles their writers. */
final class RecordFields {
    private final List<String> names = new ArrayList<>();
    private final List<MethodHandle> getters = new ArrayList<>();
    private final List<UnaryOperator<Object>> boxingGetters = new ArrayList<>();
    private final List<ValueType> types = new ArrayList<>();

    /** A {@code getter} that returns a primitive needs a type that writes it unchanged. */
    void add(String name, MethodHandle getter, ValueType type) {
        names.add(name.intern()); // DynamicFields compares names by identity first.
        getters.add(getter);
        boxingGetters.add(UnrolledWriter.toFunction(getter));
        types.add(type);
    }

    ValueType createType() {
        return ValueType.ofStruct(createStructEncoder(), createRecordWriter(), this::createMapView);
    }

    private Encoder createStructEncoder() {
        RowLayout layout = new RowLayout(names.size());
        List<Encoder> encoders =
                types.stream().map(type -> type.encoder).collect(Collectors.toList());
        Encoder.Writer<StructVector, Object> fieldsWriter =
                checkCasts(UnrolledWriter.fromGetters(getters, encoders, layout)::write);
        return new Encoder(
                context -> new StructVector(context, names, encoders, layout, false),
                (StructVector struct, Object record) -> {
                    struct.beginRow();
                    fieldsWriter.write(struct, record);
                    struct.endRow();
                });
    }

    private Encoder.Writer<StructVector, Object> createRecordWriter() {
        if (names.size() > Unrolling.MAX_STEPS) {
            return checkCasts(this::writeFieldsInLoop);
        }
        List<MethodHandle> steps = new ArrayList<>();
        for (int i = 0; i < names.size(); i++) {
            steps.add(
                    UnrolledWriter.createDynamicFieldStep(
                            names.get(i), getters.get(i), types.get(i).unionWriter));
        }
        return checkCasts(new UnrolledWriter(steps)::write);
    }

    private void writeFieldsInLoop(StructVector struct, Object record) {
        for (int i = 0; i < names.size(); i++) {
            UnionVector field = struct.dynamicFields.selectField(names.get(i));
            Object value = boxingGetters.get(i).apply(record);
            if (value == null) {
                field.addNull();
            } else {
                types.get(i).unionWriter.write(field, value);
            }
        }
    }

    /**
     * Generic records accept values of any class, so a ClassCastException indicates bad data, not a
     * bug.
     */
    private static Encoder.Writer<StructVector, Object> checkCasts(
            Encoder.Writer<StructVector, Object> writer) {
        return (struct, record) -> {
            try {
                writer.write(struct, record);
            } catch (ClassCastException e) {
                throw new UnsupportedValueException(
                        "the value does not match its schema: " + e.getMessage());
            }
        };
    }

    /** Reads a field only on demand, since a key hash needs few of them. */
    private Map<String, Object> createMapView(Object record) {
        List<Object> entries =
                IteratorViews.createListView(
                        names.size(),
                        i ->
                                new AbstractMap.SimpleImmutableEntry<>(names.get(i), null) {
                                    private static final long serialVersionUID = 1L;

                                    @Override
                                    public Object getValue() {
                                        Object value = boxingGetters.get(i).apply(record);
                                        return types.get(i).toJavaOrText(value);
                                    }
                                });
        return new IteratorViews.MapView(entries::iterator);
    }
}
