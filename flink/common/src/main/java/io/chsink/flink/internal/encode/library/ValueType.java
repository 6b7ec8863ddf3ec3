package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.ContainerEncoders;
import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.StructVector;
import io.chsink.flink.internal.vector.UnionVector;
import io.chsink.flink.internal.vector.Vector;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * A type of a serialization library: how its values are written, and how they convert to standard
 * Java values. It is also the adapter of a class whose instances all have this type.
 */
public final class ValueType implements Adapter {
    /** Selects the encoder by each value's runtime class. */
    static final ValueType BY_CLASS = ofUnion(null, UnionVector::putByClass, value -> value);

    public final Encoder encoder;

    /** Adds a value to any union, without nesting another union in it. */
    public final Encoder.Writer<UnionVector, Object> unionWriter;

    /** Puts a value's fields into a struct's dynamic fields. Null if no value can be a record. */
    public final Encoder.Writer<StructVector, Object> recordWriter;

    /** Whether the vectors of {@link #encoder} are structs. */
    public final boolean isStruct;

    private final UnaryOperator<Object> converter;

    private ValueType(
            Encoder encoder,
            Encoder.Writer<UnionVector, Object> unionWriter,
            Encoder.Writer<StructVector, Object> recordWriter,
            boolean isStruct,
            UnaryOperator<Object> converter) {
        this.encoder = encoder;
        this.unionWriter = unionWriter;
        this.recordWriter = recordWriter;
        this.isStruct = isStruct;
        this.converter = converter;
    }

    /** For values that are standard Java values already. */
    static ValueType of(Encoder encoder) {
        return of(encoder, value -> value);
    }

    static ValueType of(Encoder encoder, UnaryOperator<Object> converter) {
        return new ValueType(encoder, createUnionWriter(encoder), null, false, converter);
    }

    /** For values that {@code converter} converts to the input of {@code javaEncoder}. */
    static ValueType ofConverted(Encoder javaEncoder, UnaryOperator<Object> converter) {
        return of(javaEncoder.compose(converter), converter);
    }

    static ValueType ofStruct(
            Encoder encoder,
            Encoder.Writer<StructVector, Object> recordWriter,
            UnaryOperator<Object> converter) {
        return new ValueType(encoder, createUnionWriter(encoder), recordWriter, true, converter);
    }

    /**
     * For a type whose {@code writer} selects an encoder for each value. The table is validated
     * against {@code declaredEncoderOrNull} before the first value.
     */
    static ValueType ofUnion(
            Encoder declaredEncoderOrNull,
            Encoder.Writer<UnionVector, Object> writer,
            UnaryOperator<Object> converter) {
        Encoder encoder =
                new Encoder(context -> new UnionVector(context, declaredEncoderOrNull), writer);
        return new ValueType(encoder, writer, null, false, converter);
    }

    static ValueType ofList(ValueType itemType) {
        return of(
                ContainerEncoders.forCollection(itemType.encoder),
                value -> {
                    List<Object> items = new ArrayList<>();
                    ((Collection<?>) value).forEach(item -> items.add(itemType.toJavaOrText(item)));
                    return items;
                });
    }

    static ValueType ofMap(ValueType keyType, ValueType valueType) {
        return of(
                ContainerEncoders.forMap(keyType.encoder, valueType.encoder),
                map -> {
                    Map<Object, Object> entries = new LinkedHashMap<>();
                    ((Map<?, ?>) map)
                            .forEach(
                                    (k, v) ->
                                            entries.put(
                                                    keyType.toJavaOrText(k),
                                                    valueType.toJavaOrText(v)));
                    return entries;
                });
    }

    /**
     * Returns the type of wrappers that {@code unwrapper} converts to values of this type, or to
     * null.
     */
    ValueType wrap(UnaryOperator<Object> unwrapper) {
        return of(encoder.compose(unwrapper), value -> toJavaOrText(unwrapper.apply(value)));
    }

    /** Returns the same scalar type with a faster writer. */
    <V extends Vector> ValueType withWriter(Encoder.Writer<V, Object> writer) {
        return of(encoder.withWriter(writer), converter);
    }

    ValueType withRecordWriter(Encoder.Writer<StructVector, Object> writer) {
        return new ValueType(encoder, unionWriter, writer, isStruct, converter);
    }

    private static Encoder.Writer<UnionVector, Object> createUnionWriter(Encoder encoder) {
        // The JIT compiler treats a captured writer as a constant, unlike a field of the encoder.
        Encoder.Writer<Vector, Object> writer = encoder.writer;
        return (union, value) -> {
            writer.write(union.selectChild(encoder), value);
            union.length++;
        };
    }

    @Override
    public ValueType getType(Object value) {
        return this;
    }

    /** Returns the standard Java value, whose items may be a library's values again. */
    Object toJava(Object value) {
        return converter.apply(value);
    }

    /**
     * Like {@link #toJava}, but accepts null, and returns {@code toString()} for an invalid value.
     */
    Object toJavaOrText(Object value) {
        try {
            return value == null ? null : converter.apply(value);
        } catch (UnsupportedValueException | ClassCastException e) {
            return value.toString();
        }
    }

    static UnsupportedValueException createMismatchError(Object value, String expectedType) {
        return new UnsupportedValueException(
                "its schema requires "
                        + expectedType
                        + ", but it is a "
                        + value.getClass().getName());
    }
}
