package io.chsink.flink.internal.encode.library;

import static java.lang.invoke.MethodType.methodType;

import io.chsink.flink.internal.encode.reflect.Reflection;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The getters of one message type. Generated accessors are preferred, since on a generated class
 * {@code getField} makes a reflective call for each value.
 */
final class ProtobufAccessors {
    final Object descriptor;
    private final Class<?> messageClass;
    private final Class<?> fieldClass;

    /** The methods without parameters of the generated ...OrBuilder interface, by name. */
    private final Map<String, Method> generatedMethods = new HashMap<>();

    private final Set<String> accessorNames = new HashSet<>();

    /**
     * {@code messageClass} is MessageOrBuilder, and {@code schema} is a generated message class or
     * a Descriptor.
     */
    ProtobufAccessors(Class<?> messageClass, Object schema) {
        this.messageClass = messageClass;
        fieldClass = Reflection.loadSibling(messageClass, "Descriptors$FieldDescriptor");
        if (!(schema instanceof Class)) {
            descriptor = schema;
            return;
        }
        Class<?> generated = (Class<?>) schema;
        descriptor = Reflection.invokeStatic(generated, "getDescriptor");
        // That interface has only the fields' accessors, so getSerializedSize is never mistaken for
        // the getter of a field serialized_size.
        for (Class<?> interfaceType : generated.getInterfaces()) {
            if (interfaceType.getName().equals(generated.getName() + "OrBuilder")) {
                for (Method method : interfaceType.getDeclaredMethods()) {
                    if (method.getParameterCount() == 0) {
                        generatedMethods.put(method.getName(), method);
                    }
                }
            }
        }
        getFields().forEach(field -> accessorNames.add(getAccessorName(field)));
    }

    List<?> getFields() {
        return Reflection.invoke(descriptor, "getFields");
    }

    /** The handle returns null for a field that has presence and is not set. */
    MethodHandle createGetter(Object field) {
        MethodHandle getter = createValueGetter(field);
        if (!Reflection.<Boolean>invoke(field, "hasPresence")) {
            return getter;
        }
        Method generated = generatedMethods.get("has" + getAccessorName(field));
        MethodHandle presence =
                generated != null ? getHandle(generated) : bindField("hasField", field);
        return MethodHandles.guardWithTest(
                presence.asType(methodType(boolean.class, Object.class)),
                getter.asType(methodType(Object.class, Object.class)),
                MethodHandles.empty(methodType(Object.class, Object.class)));
    }

    /** The handle returns the default value for a field that is not set. */
    MethodHandle createValueGetter(Object field) {
        Method generated = findGeneratedGetter(field);
        MethodHandle getter =
                generated != null ? getHandle(generated) : bindField("getField", field);
        // A primitive result would be written as it is, so an enum's number is boxed.
        boolean isEnum = Reflection.<Enum<?>>invoke(field, "getType").name().equals("ENUM");
        return isEnum ? getter.asType(methodType(Object.class, Object.class)) : getter;
    }

    /** Returns the generated class of a field's messages, or null if it is not known. */
    Class<?> findValueClass(Object field) {
        Method getter = findGeneratedGetter(field);
        Type type = getter == null ? null : getter.getGenericReturnType();
        if (type instanceof ParameterizedType) {
            Type[] arguments = ((ParameterizedType) type).getActualTypeArguments();
            type = arguments[arguments.length - 1];
        }
        return type instanceof Class ? (Class<?>) type : null;
    }

    /** Returns null where protoc has renamed the accessor to avoid a conflict. */
    private Method findGeneratedGetter(Object field) {
        String name = getAccessorName(field);
        if (accessorNames.contains(name + "Value")) {
            return null;
        }
        String suffix = "";
        if (Reflection.<Boolean>invoke(field, "isRepeated")) {
            suffix = Reflection.<Boolean>invoke(field, "isMapField") ? "Map" : "List";
        }
        // Only an open enum has this variant, which keeps unrecognized numbers.
        Method numberGetter = generatedMethods.get("get" + name + "Value" + suffix);
        return numberGetter != null ? numberGetter : generatedMethods.get("get" + name + suffix);
    }

    private static MethodHandle getHandle(Method method) {
        return Reflection.getHandle(method.getDeclaringClass(), method.getName());
    }

    private MethodHandle bindField(String methodName, Object field) {
        return MethodHandles.insertArguments(
                Reflection.getHandle(messageClass, methodName, fieldClass), 1, field);
    }

    /** Follows protoc: a letter after an underscore or a digit starts a word. */
    private static String getAccessorName(Object field) {
        StringBuilder name = new StringBuilder();
        boolean startsWord = true;
        for (char c : Reflection.<String>invoke(field, "getName").toCharArray()) {
            if (c != '_') {
                name.append(startsWord ? Character.toUpperCase(c) : c);
            }
            startsWord = !Character.isLetter(c);
        }
        return name.toString();
    }
}
