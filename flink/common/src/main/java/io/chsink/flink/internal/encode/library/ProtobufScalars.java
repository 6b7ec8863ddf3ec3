package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.reflect.Getters;
import io.chsink.flink.internal.encode.reflect.Reflection;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.FixedVector;
import io.chsink.flink.internal.vector.ScalarEncoders;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Protobuf's scalar types and enums. */
final class ProtobufScalars {
    private static final ValueType INT32 = ValueType.of(ScalarEncoders.INT);
    private static final ValueType INT64 = ValueType.of(ScalarEncoders.LONG);

    // Java holds the bits of an unsigned number in the signed type of the same width.
    private static final ValueType UINT32 =
            ValueType.of(
                    ScalarEncoders.createFixedWidth(
                            "I", null, 4, (FixedVector vector, Integer value) -> vector.add(value)),
                    value -> Integer.toUnsignedLong((Integer) value));
    private static final ValueType UINT64 =
            ValueType.of(
                    ScalarEncoders.createFixedWidth(
                            "L", null, 8, (FixedVector vector, Long value) -> vector.add(value)),
                    value -> new BigInteger(Long.toUnsignedString((Long) value)));

    /** By the name of a FieldDescriptor.Type; it lacks BYTES, ENUM, MESSAGE and GROUP. */
    static final Map<String, ValueType> BY_NAME =
            Map.ofEntries(
                    Map.entry("INT32", INT32),
                    Map.entry("SINT32", INT32),
                    Map.entry("SFIXED32", INT32),
                    Map.entry("UINT32", UINT32),
                    Map.entry("FIXED32", UINT32),
                    Map.entry("INT64", INT64),
                    Map.entry("SINT64", INT64),
                    Map.entry("SFIXED64", INT64),
                    Map.entry("UINT64", UINT64),
                    Map.entry("FIXED64", UINT64),
                    Map.entry("FLOAT", ValueType.of(ScalarEncoders.FLOAT)),
                    Map.entry("DOUBLE", ValueType.of(ScalarEncoders.DOUBLE)),
                    Map.entry("BOOL", ValueType.of(ScalarEncoders.BOOLEAN)),
                    Map.entry("STRING", ValueType.of(ScalarEncoders.TEXT)));

    private ProtobufScalars() {}

    static ValueType createBytesType(Class<?> byteStringClass) {
        return ValueType.ofConverted(
                ScalarEncoders.BINARY, Getters.createGetter(byteStringClass, "toByteArray"));
    }

    /**
     * The type of an enum field, whose values are numbers, generated constants or
     * EnumValueDescriptors. {@code enumClass} is Internal.EnumLite.
     */
    static ValueType createEnumType(Object descriptor, Class<?> enumClass) {
        if (Reflection.invoke(descriptor, "getFullName").equals("google.protobuf.NullValue")) {
            return ValueType.ofConverted(ScalarEncoders.NULL, value -> null);
        }
        Map<Integer, String> names = new HashMap<>();
        for (Object value : Reflection.<List<?>>invoke(descriptor, "getValues")) {
            // The first name of a number is the canonical one, and the others are aliases.
            names.putIfAbsent(
                    Reflection.invoke(value, "getNumber"), Reflection.invoke(value, "getName"));
        }
        UnaryOperator<Object> numberGetter = Getters.createGetter(enumClass, "getNumber");
        UnaryOperator<Object> converter =
                value -> {
                    Object number = value instanceof Integer ? value : numberGetter.apply(value);
                    String name = names.get(number);
                    // An Enum column has its own numbering, and would store an integer as one of
                    // its labels. It rejects a decimal, which other columns store as the number.
                    return name != null ? name : BigDecimal.valueOf((Integer) number);
                };
        return ValueType.ofUnion(
                ScalarEncoders.TEXT,
                (union, value) -> {
                    Object name = converter.apply(value);
                    if (name instanceof String) {
                        union.addText((String) name);
                    } else {
                        union.putByClass(name);
                    }
                },
                converter);
    }

    /**
     * Returns the adapter of a generated constant or an EnumValueDescriptor outside a message, or
     * null for other classes.
     */
    static Adapter createStandaloneEnumType(Class<?> type) {
        if (Reflection.hasSimpleName(type, "EnumValueDescriptor")) {
            Class<?> enumClass =
                    Reflection.findAncestor(
                            type, ancestor -> Reflection.hasSimpleName(ancestor, "EnumLite"));
            SchemaCache enums =
                    new SchemaCache(descriptor -> createEnumType(descriptor, enumClass));
            UnaryOperator<Object> descriptorGetter = Getters.createGetter(type, "getType");
            return value -> enums.getType(descriptorGetter.apply(value));
        } else if (!type.isEnum()) {
            return null;
        }
        return ValueType.ofConverted(
                ScalarEncoders.TEXT,
                value -> {
                    String name = ((Enum<?>) value).name();
                    if (name.equals("UNRECOGNIZED")) {
                        throw new UnsupportedValueException(
                                type.getName()
                                        + ".UNRECOGNIZED does not carry its number; write the message"
                                        + " itself, or regenerate the class from a newer .proto");
                    }
                    return name;
                });
    }
}
