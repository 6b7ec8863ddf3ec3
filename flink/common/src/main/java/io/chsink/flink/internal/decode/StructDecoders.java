package io.chsink.flink.internal.decode;

import static java.lang.invoke.MethodType.methodType;

import io.chsink.flink.internal.encode.reflect.Unrolling;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.function.FunctionWithException;

/** Creates the decoders of objects that have the fields {@code names}. */
final class StructDecoders {
    private final String[] names;
    private final List<Decoder> fields;

    StructDecoders(String[] names, List<Decoder> fields) {
        this.names = names;
        this.fields = fields;
    }

    /** For an object that {@code factory} creates from the values of its fields. */
    Decoder createWithFactory(
            FunctionWithException<Object[], Object, ReflectiveOperationException> factory) {
        List<BiConsumer<Object, Object>> setters = new ArrayList<>();
        for (int i = 0; i < names.length; i++) {
            int index = i;
            setters.add((values, value) -> ((Object[]) values)[index] = value);
        }
        BiConsumer<Object, RowData> copier = createCopier(setters);
        int fieldCount = names.length;
        return createDecoder(
                row -> {
                    Object[] values = new Object[fieldCount];
                    copier.accept(values, row);
                    try {
                        return factory.apply(values);
                    } catch (RuntimeException | ReflectiveOperationException e) {
                        throw createError("a record", e);
                    }
                });
    }

    /** For a class whose accessible fields are set after a constructor without parameters. */
    Decoder createWithSetters(Constructor<?> constructor, Field[] classFields)
            throws IllegalAccessException {
        List<BiConsumer<Object, Object>> setters = new ArrayList<>();
        for (Field field : classFields) {
            MethodHandle setter =
                    MethodHandles.lookup()
                            .unreflectSetter(field)
                            .asType(methodType(void.class, Object.class, Object.class));
            setters.add(
                    (instance, value) -> {
                        try {
                            setter.invokeExact(instance, value);
                        } catch (Throwable e) {
                            throw Unrolling.toUnchecked(e);
                        }
                    });
        }
        BiConsumer<Object, RowData> copier = createCopier(setters);
        return createDecoder(
                row -> {
                    try {
                        Object instance = constructor.newInstance();
                        copier.accept(instance, row);
                        return instance;
                    } catch (ReflectiveOperationException e) {
                        throw createError("a record", e);
                    }
                });
    }

    /** Returns a consumer that passes each field of a row to its setter. */
    private BiConsumer<Object, RowData> createCopier(List<BiConsumer<Object, Object>> setters) {
        List<BiConsumer<Object, RowData>> steps = new ArrayList<>();
        for (int i = 0; i < names.length; i++) {
            String subject = "the field " + names[i];
            Function<RowData, Object> reader = fields.get(i).createFieldReader(i);
            BiConsumer<Object, Object> setter = setters.get(i);
            steps.add(
                    (target, row) -> {
                        try {
                            setter.accept(target, reader.apply(row));
                        } catch (RuntimeException e) {
                            throw createError(subject, e);
                        }
                    });
        }
        return Unrolling.combineConsumers(steps);
    }

    private Decoder createDecoder(Function<RowData, Object> conversion) {
        LogicalType[] types = fields.stream().map(field -> field.type).toArray(LogicalType[]::new);
        return new Decoder(RowType.of(types, names), RowData.class, conversion);
    }

    private static IllegalArgumentException createError(String subject, Exception cause) {
        return new IllegalArgumentException("Cannot create " + subject + ".", cause);
    }
}
