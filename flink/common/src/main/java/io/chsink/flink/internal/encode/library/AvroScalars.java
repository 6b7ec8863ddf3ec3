package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.reflect.Getters;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.BytesVector;
import io.chsink.flink.internal.vector.FixedVector;
import io.chsink.flink.internal.vector.ScalarEncoders;
import java.nio.ByteBuffer;
import java.util.function.UnaryOperator;

/** Avro's primitive types. Like Avro's writer, they accept other Number classes if lossless. */
final class AvroScalars {
    static final ValueType BOOLEAN = ValueType.of(ScalarEncoders.BOOLEAN);
    static final ValueType INT =
            ValueType.of(
                    ScalarEncoders.INT.withWriter(
                            (FixedVector vector, Object value) -> vector.add(toInt(value))));
    static final ValueType LONG =
            ValueType.of(
                    ScalarEncoders.LONG.withWriter(
                            (FixedVector vector, Object value) -> vector.add(toLong(value))));
    static final ValueType FLOAT =
            ValueType.of(
                    ScalarEncoders.FLOAT.withWriter(
                            (FixedVector vector, Object value) -> vector.add(toFloat(value))));
    static final ValueType DOUBLE =
            ValueType.of(
                    ScalarEncoders.DOUBLE.withWriter(
                            (FixedVector vector, Object value) -> vector.add(toDouble(value))));
    static final ValueType BYTES =
            ValueType.ofConverted(ScalarEncoders.BINARY, AvroScalars::toBytes);
    static final ValueType STRINGABLE =
            ValueType.ofConverted(ScalarEncoders.TEXT, Object::toString);

    private AvroScalars() {}

    /** Copies the bytes of a Utf8 without decoding them. */
    static ValueType createStringType(Class<?> utf8Class) {
        UnaryOperator<Object> bytesGetter = Getters.createGetter(utf8Class, "getBytes");
        UnaryOperator<Object> lengthGetter = Getters.createGetter(utf8Class, "getByteLength");
        return ValueType.of(
                ScalarEncoders.TEXT.withWriter(
                        (BytesVector vector, Object value) -> {
                            if (utf8Class.isInstance(value)) {
                                vector.addBytes(
                                        (byte[]) bytesGetter.apply(value),
                                        0,
                                        (Integer) lengthGetter.apply(value));
                            } else {
                                vector.addText(toText(value));
                            }
                        }),
                AvroScalars::toText);
    }

    static boolean isInteger(Object value) {
        return value instanceof Long
                || value instanceof Integer
                || value instanceof Short
                || value instanceof Byte;
    }

    static long toLong(Object value) {
        if (value instanceof Long) {
            return (Long) value;
        } else if (isInteger(value)) {
            return ((Number) value).longValue();
        }
        throw ValueType.createMismatchError(value, "an integer");
    }

    private static int toInt(Object value) {
        if (value instanceof Integer) {
            return (Integer) value;
        }
        long number = toLong(value);
        if (number != (int) number) {
            throw new UnsupportedValueException(number + " is outside the range of an Avro int");
        }
        return (int) number;
    }

    private static float toFloat(Object value) {
        if (value instanceof Float) {
            return (Float) value;
        }
        double number = toDouble(value);
        if (Float.isInfinite((float) number) && Double.isFinite(number)) {
            throw new UnsupportedValueException(number + " is outside the range of an Avro float");
        }
        return (float) number;
    }

    private static double toDouble(Object value) {
        if (value instanceof Double) {
            return (Double) value;
        } else if (value instanceof Float || isInteger(value)) {
            return Double.parseDouble(value.toString());
        }
        throw ValueType.createMismatchError(value, "a floating-point number");
    }

    private static String toText(Object value) {
        if (value instanceof CharSequence) {
            return value.toString();
        }
        throw ValueType.createMismatchError(value, "a string");
    }

    /** Copies a buffer's remaining bytes, and leaves its position unchanged. */
    static byte[] toBytes(Object value) {
        if (value instanceof ByteBuffer) {
            return ScalarEncoders.copyRemainingBytes((ByteBuffer) value);
        } else if (value instanceof byte[]) {
            return (byte[]) value;
        }
        throw ValueType.createMismatchError(value, "bytes");
    }
}
