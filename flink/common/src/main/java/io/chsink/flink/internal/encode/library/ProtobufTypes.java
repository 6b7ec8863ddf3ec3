package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.reflect.Getters;
import io.chsink.flink.internal.encode.reflect.Reflection;
import io.chsink.flink.internal.encode.reflect.UnrolledWriter;
import java.lang.reflect.Modifier;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * The adapter of Protobuf: generated messages, dynamic messages and builders. A message's schema is
 * its generated class, or else its Descriptor.
 */
final class ProtobufTypes {
    private final Class<?> messageClass;
    private final Class<?> enumClass;
    private final UnaryOperator<Object> descriptorGetter;
    private final ValueType bytesType;
    private final SchemaCache schemas = new SchemaCache(this::createMessageType);
    private final ProtobufWellKnownTypes wellKnownTypes = new ProtobufWellKnownTypes(this);

    /** {@code messageClass} is MessageOrBuilder. */
    ProtobufTypes(Class<?> messageClass) {
        this.messageClass = messageClass;
        enumClass = Reflection.loadSibling(messageClass, "Internal$EnumLite");
        descriptorGetter = Getters.createGetter(messageClass, "getDescriptorForType");
        bytesType =
                ProtobufScalars.createBytesType(Reflection.loadSibling(messageClass, "ByteString"));
    }

    Adapter createAdapter(Class<?> type) {
        boolean isGenerated =
                Modifier.isFinal(type.getModifiers())
                        && Reflection.findMethod(type, "getDefaultInstance") != null
                        && Reflection.findMethod(type, "getDescriptor") != null;
        return isGenerated
                ? schemas.getType(type)
                : message -> schemas.getType(getDescriptor(message));
    }

    Object getDescriptor(Object message) {
        return descriptorGetter.apply(message);
    }

    ProtobufAccessors createAccessors(Object schema) {
        return new ProtobufAccessors(messageClass, schema);
    }

    private ValueType createMessageType(Object schema) {
        ProtobufAccessors accessors = createAccessors(schema);
        ValueType wellKnownType = wellKnownTypes.findType(accessors);
        if (wellKnownType != null) {
            return wellKnownType;
        }
        RecordFields fields = new RecordFields();
        for (Object field : accessors.getFields()) {
            fields.add(
                    Reflection.invoke(field, "getName"),
                    accessors.createGetter(field),
                    createFieldType(field, accessors.findValueClass(field)));
        }
        return fields.createType();
    }

    private ValueType createFieldType(Object field, Class<?> valueClassOrNull) {
        if (Reflection.<Boolean>invoke(field, "isMapField")) {
            List<?> entryFields = Reflection.invoke(getMessageType(field), "getFields");
            return ValueType.ofMap(
                            createValueType(entryFields.get(0), null),
                            createValueType(entryFields.get(1), valueClassOrNull))
                    .wrap(createMapConverter(field));
        }
        ValueType type = createValueType(field, valueClassOrNull);
        return Reflection.<Boolean>invoke(field, "isRepeated") ? ValueType.ofList(type) : type;
    }

    /** The type of a singular field, or of each element of a repeated one. */
    ValueType createValueType(Object field, Class<?> valueClassOrNull) {
        String typeName = Reflection.<Enum<?>>invoke(field, "getType").name();
        switch (typeName) {
            case "BYTES":
                return bytesType;
            case "ENUM":
                return ProtobufScalars.createEnumType(
                        Reflection.invoke(field, "getEnumType"), enumClass);
            case "MESSAGE":
            case "GROUP":
                if (valueClassOrNull != null) {
                    return schemas.getNestedType(valueClassOrNull, null);
                }
                Object descriptor = getMessageType(field);
                UnaryOperator<Object> getter = descriptorGetter;
                return schemas.getNestedType(
                        descriptor, message -> getter.apply(message) == descriptor);
            default:
                return ProtobufScalars.BY_NAME.get(typeName);
        }
    }

    /** {@code getField} returns a map as a list of entry messages; the last entry of a key wins. */
    UnaryOperator<Object> createMapConverter(Object field) {
        ProtobufAccessors entry = createAccessors(getMessageType(field));
        UnaryOperator<Object> keyGetter =
                UnrolledWriter.toFunction(entry.createValueGetter(entry.getFields().get(0)));
        UnaryOperator<Object> valueGetter =
                UnrolledWriter.toFunction(entry.createValueGetter(entry.getFields().get(1)));
        return value -> {
            if (value instanceof Map) {
                return value;
            }
            Map<Object, Object> map = new LinkedHashMap<>();
            for (Object entryMessage : (List<?>) value) {
                map.put(keyGetter.apply(entryMessage), valueGetter.apply(entryMessage));
            }
            return map;
        };
    }

    /** Returns the standard Java value of any message. */
    Object toJava(Object message) {
        return schemas.getType(getDescriptor(message)).toJava(message);
    }

    private static Object getMessageType(Object field) {
        return Reflection.invoke(field, "getMessageType");
    }
}
