package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.StructVector;
import java.util.function.UnaryOperator;

/**
 * Reads the instances of one class of a serialization library through that library's public API.
 * The libraries are the user's dependencies, so adapters call them through method handles.
 */
public interface Adapter extends UnaryOperator<Object> {
    /** Returns the type of {@code value}, which may depend on the schema that it carries. */
    ValueType getType(Object value);

    /** Puts the fields of {@code record} into the dynamic fields of {@code struct}. */
    default void writeRecord(StructVector struct, Object record) {
        Encoder.Writer<StructVector, Object> writer = getType(record).recordWriter;
        if (writer == null) {
            throw new UnsupportedValueException(
                    "a " + record.getClass().getName() + " has no fields to match with columns");
        }
        writer.write(struct, record);
    }

    /** Returns {@code value} as a standard Java value, for dead letters and key hashes. */
    @Override
    default Object apply(Object value) {
        try {
            return getType(value).toJavaOrText(value);
        } catch (UnsupportedValueException e) {
            return value.getClass().getName(); // Its schema is invalid, so toString may fail too.
        }
    }
}
