package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.reflect.Reflection;
import io.chsink.flink.internal.encode.reflect.UnrolledWriter;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.ScalarEncoders;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** The google.protobuf messages that represent a single value. */
final class ProtobufWellKnownTypes {
    private static final int MAX_NANOS = 999_999_999;

    /** A double represents every integer up to this magnitude exactly. */
    private static final long MAX_EXACT_INTEGER = 1L << 53;

    private final ProtobufTypes types;

    ProtobufWellKnownTypes(ProtobufTypes types) {
        this.types = types;
    }

    /** Returns null for any other message type. */
    ValueType findType(ProtobufAccessors message) {
        switch (Reflection.<String>invoke(message.descriptor, "getFullName")) {
            case "google.protobuf.Timestamp":
                return createTimestampType(getGetter(message, 0), getGetter(message, 1));
            case "google.protobuf.Duration":
                return createDurationType(getGetter(message, 0), getGetter(message, 1));
            case "google.protobuf.DoubleValue":
            case "google.protobuf.FloatValue":
            case "google.protobuf.Int64Value":
            case "google.protobuf.UInt64Value":
            case "google.protobuf.Int32Value":
            case "google.protobuf.UInt32Value":
            case "google.protobuf.BoolValue":
            case "google.protobuf.StringValue":
            case "google.protobuf.BytesValue":
                return types.createValueType(message.getFields().get(0), null)
                        .wrap(getGetter(message, 0));
            case "google.protobuf.Struct":
                UnaryOperator<Object> fieldsGetter = getGetter(message, 0);
                UnaryOperator<Object> toMap = types.createMapConverter(message.getFields().get(0));
                return createTreeType(
                        message,
                        node -> {
                            Map<?, ?> map = (Map<?, ?>) toMap.apply(fieldsGetter.apply(node));
                            return new IteratorViews.MapView(map.entrySet()::iterator);
                        });
            case "google.protobuf.ListValue":
                UnaryOperator<Object> valuesGetter = getGetter(message, 0);
                return createTreeType(
                        message,
                        node -> new IteratorViews.ListView((List<?>) valuesGetter.apply(node)));
            case "google.protobuf.Value":
                return createTreeType(message, createValueUnwrapper(message));
            default:
                return null;
        }
    }

    private static UnaryOperator<Object> getGetter(ProtobufAccessors message, int fieldIndex) {
        return UnrolledWriter.toFunction(
                message.createValueGetter(message.getFields().get(fieldIndex)));
    }

    private static ValueType createTimestampType(
            UnaryOperator<Object> secondsGetter, UnaryOperator<Object> nanosGetter) {
        return ValueType.ofConverted(
                ScalarEncoders.INSTANT,
                message -> {
                    long seconds = (Long) secondsGetter.apply(message);
                    int nanos = (Integer) nanosGetter.apply(message);
                    if (nanos < 0
                            || nanos > MAX_NANOS
                            || seconds < Instant.MIN.getEpochSecond()
                            || seconds > Instant.MAX.getEpochSecond()) {
                        throw createRangeError("Timestamp", seconds, nanos);
                    }
                    return Instant.ofEpochSecond(seconds, nanos);
                });
    }

    private static ValueType createDurationType(
            UnaryOperator<Object> secondsGetter, UnaryOperator<Object> nanosGetter) {
        return ValueType.ofConverted(
                ScalarEncoders.findEncoder(Duration.class),
                message -> {
                    long seconds = (Long) secondsGetter.apply(message);
                    int nanos = (Integer) nanosGetter.apply(message);
                    boolean hasMixedSigns = Long.signum(seconds) * Integer.signum(nanos) < 0;
                    if (nanos < -MAX_NANOS
                            || nanos > MAX_NANOS
                            || hasMixedSigns
                            || seconds == Long.MIN_VALUE) {
                        throw createRangeError("Duration", seconds, nanos);
                    }
                    return Duration.ofSeconds(seconds, nanos);
                });
    }

    private static UnsupportedValueException createRangeError(
            String typeName, long seconds, int nanos) {
        return new UnsupportedValueException(
                "seconds=" + seconds + " and nanos=" + nanos + " are not a valid " + typeName);
    }

    /**
     * {@code unwrapper} reads nodes of type {@code message}; nodes of other types are resolved by
     * descriptor.
     */
    private ValueType createTreeType(ProtobufAccessors message, UnaryOperator<Object> unwrapper) {
        return JsonTrees.createType(
                node ->
                        types.getDescriptor(node) == message.descriptor
                                ? unwrapper.apply(node)
                                : types.toJava(node));
    }

    private UnaryOperator<Object> createValueUnwrapper(ProtobufAccessors message) {
        List<UnaryOperator<Object>> getters = new ArrayList<>();
        for (Object field : message.getFields()) {
            if (!Reflection.invoke(field, "getName").equals("null_value")) {
                getters.add(UnrolledWriter.toFunction(message.createGetter(field)));
            }
        }
        return node -> {
            for (UnaryOperator<Object> getter : getters) {
                Object value = getter.apply(node);
                if (value instanceof Double) {
                    return narrowNumber((Double) value);
                } else if (value instanceof String || value instanceof Boolean) {
                    return value;
                } else if (value != null) {
                    return types.toJava(value);
                }
            }
            return null;
        };
    }

    /** A Value has only doubles, so an integer has to be recognized by its value. */
    private static Object narrowNumber(double number) {
        long integer = (long) number;
        if (Double.compare(integer, number) == 0 && Math.abs(number) <= MAX_EXACT_INTEGER) {
            return integer;
        }
        return number;
    }
}
