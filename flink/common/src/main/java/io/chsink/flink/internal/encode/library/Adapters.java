package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.reflect.Reflection;
import io.chsink.flink.internal.vector.JsonNumber;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;

/**
 * Finds the adapter of a class. A library is recognized by the simple name and one method of a base
 * type, not by its package, so that relocated copies work too.
 */
public final class Adapters {
    /** Guarded by this. Keyed by base type, since a job may have several copies of one library. */
    private final Map<Class<?>, Object> libraries = new HashMap<>();

    /** Returns null if {@code type} belongs to no supported library. */
    public synchronized Adapter findAdapter(Class<?> type) {
        Class<?> baseType;
        if ((baseType = findBaseType(type, "GenericContainer", "getSchema")) != null) {
            return getLibrary(baseType, AvroTypes::new).createAdapter(type);
        } else if ((baseType = findBaseType(type, "Utf8", "getByteLength")) != null) {
            return AvroScalars.createStringType(baseType);
        } else if ((baseType = findBaseType(type, "MessageOrBuilder", "getDescriptorForType"))
                != null) {
            return getLibrary(baseType, ProtobufTypes::new).createAdapter(type);
        } else if ((baseType = findBaseType(type, "ByteString", "toStringUtf8")) != null) {
            return ProtobufScalars.createBytesType(baseType);
        } else if (findBaseType(type, "EnumLite", "getNumber") != null) {
            return ProtobufScalars.createStandaloneEnumType(type);
        } else if ((baseType = findBaseType(type, "JsonNode", "getNodeType")) != null) {
            return getLibrary(baseType, JacksonTrees::createType);
        } else if ((baseType = findBaseType(type, "JsonElement", "getAsJsonPrimitive")) != null) {
            return getLibrary(baseType, GsonTrees::createType);
        } else if (findBaseType(type, "LazilyParsedNumber", "longValue") != null) {
            return JsonTrees.createType(number -> JsonNumber.parse(number.toString()));
        }
        return null;
    }

    @SuppressWarnings("unchecked")
    private <T> T getLibrary(Class<?> baseType, Function<Class<?>, T> factory) {
        return (T) libraries.computeIfAbsent(baseType, factory);
    }

    private static Class<?> findBaseType(Class<?> type, String simpleName, String methodName) {
        return Reflection.findAncestor(
                type,
                ancestor ->
                        Reflection.hasSimpleName(ancestor, simpleName)
                                && Reflection.findMethod(ancestor, methodName) != null);
    }
}
