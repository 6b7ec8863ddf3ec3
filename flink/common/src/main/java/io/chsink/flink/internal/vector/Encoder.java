package io.chsink.flink.internal.vector;

import java.util.function.Function;

/** Creates the vectors for one Java type, and writes its values to them. Stateless. */
public final class Encoder {
    /** Appends one value that is not null. */
    public interface Writer<V extends Vector, T> {
        void write(V vector, T value);
    }

    public final Writer<Vector, Object> writer;
    private final Function<VectorContext, ? extends Vector> vectorFactory;

    /** A value that is not a T causes a ClassCastException in {@code writer}. */
    @SuppressWarnings("unchecked")
    public <V extends Vector, T> Encoder(
            Function<VectorContext, V> vectorFactory, Writer<V, T> writer) {
        this.vectorFactory = vectorFactory;
        this.writer = (Writer<Vector, Object>) writer;
    }

    public Vector newVector(VectorContext context) {
        return vectorFactory.apply(context);
    }

    /** Returns a node that can export only the schema of this encoder's vectors. */
    public ArrowExport.Node describe(ArrowExport exporter, VectorContext context) {
        Vector vector = newVector(context);
        try {
            return vector.export(exporter);
        } finally {
            vector.clear(true);
        }
    }

    /** Whether each encoder can write into the other's vectors. */
    public boolean hasSameVectorType(Encoder other) {
        return vectorFactory == other.vectorFactory;
    }

    public static void putNullable(
            Writer<Vector, Object> writer, Vector vector, Object valueOrNull) {
        if (valueOrNull == null) {
            vector.addNull();
        } else {
            writer.write(vector, valueOrNull);
        }
    }

    /** Returns an encoder that first applies {@code converter}, whose result may be null. */
    public <T> Encoder compose(Function<T, Object> converter) {
        Writer<Vector, Object> targetWriter = writer;
        return withWriter(
                (Vector vector, T value) ->
                        putNullable(targetWriter, vector, converter.apply(value)));
    }

    /** Returns an encoder with the same vector type, which must be V, and {@code newWriter}. */
    @SuppressWarnings("unchecked")
    public <V extends Vector, T> Encoder withWriter(Writer<V, T> newWriter) {
        return new Encoder((Function<VectorContext, V>) vectorFactory, newWriter);
    }
}
