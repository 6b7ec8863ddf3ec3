package io.chsink.flink.internal.encode.reflect;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.types.Row;

/** One field of a POJO, record, case class or tuple, with its getter. */
public final class Property {
    /** Scala does not mark the fields that it adds as synthetic. */
    private static final Pattern SCALA_INTERNAL_FIELD =
            Pattern.compile("\\$outer|bitmap\\$.*|.*\\$(sp|module|lzy\\d+)");

    public final String name;
    public final Type type;
    final Class<?> owner;
    final boolean isPublic;
    public final MethodHandle getter;
    private final UnaryOperator<Object> boxingGetter;

    private Property(Field field, Method method) throws IllegalAccessException {
        name = field.getName();
        type = field.getGenericType();
        owner = field.getDeclaringClass();
        isPublic = Modifier.isPublic(field.getModifiers());
        if (!(method == null ? field : method).trySetAccessible()) {
            throw new IllegalAccessException(
                    "its module does not open " + field.getDeclaringClass().getPackageName());
        }
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        getter = method == null ? lookup.unreflectGetter(field) : lookup.unreflect(method);
        boxingGetter = UnrolledWriter.toFunction(getter);
    }

    public Object getValue(Object instance) {
        return boxingGetter.apply(instance);
    }

    /** Returns the fields of {@code type} in declaration order, inherited ones first. */
    public static List<Property> listProperties(Class<?> type) {
        if (isJdkClass(type) || type.isArray() || type == Row.class) {
            throw createUnsupportedError(type, "convert it to a supported type");
        }
        if (type.getName().startsWith("org.apache.flink.table.data.")) {
            throw createUnsupportedError(
                    type, "RowData needs a RowDataConvertor, which knows its RowType");
        }
        Map<String, Property> properties = new LinkedHashMap<>();
        collectProperties(type, type, type.getMethods(), properties);
        return new ArrayList<>(properties.values());
    }

    /** Whether {@code type} is a tuple whose {@code properties} have only generated names. */
    public static boolean arePositional(Class<?> type, List<Property> properties) {
        boolean isTuple =
                Tuple.class.isAssignableFrom(type) || type.getName().startsWith("scala.Tuple");
        return isTuple
                && properties.stream().allMatch(property -> property.name.matches("[f_]\\d+"));
    }

    private static void collectProperties(
            Class<?> type,
            Class<?> declaringClass,
            Method[] methods,
            Map<String, Property> properties) {
        if (declaringClass.getSuperclass() != null) {
            collectProperties(type, declaringClass.getSuperclass(), methods, properties);
        }
        for (Field field : declaringClass.getDeclaredFields()) {
            boolean isInstanceState =
                    (field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0;
            if (!isInstanceState
                    || field.isSynthetic()
                    || SCALA_INTERNAL_FIELD.matcher(field.getName()).matches()) {
                continue;
            }
            if (isJdkClass(declaringClass)) {
                throw createUnsupportedError(type, "it extends " + declaringClass.getName());
            }
            try {
                properties.put(field.getName(), new Property(field, findGetter(field, methods)));
            } catch (IllegalAccessException e) {
                throw createUnsupportedError(type, e.getMessage());
            }
        }
    }

    /** Returns null if {@code field} has no getter and is read directly. */
    private static Method findGetter(Field field, Method[] methods) {
        String name = field.getName();
        String capitalized = Character.toUpperCase(name.charAt(0)) + name.substring(1);
        // A specialized Scala class leaves a public field empty, and overrides its accessor.
        List<String> candidates =
                Modifier.isPublic(field.getModifiers())
                        ? List.of(name)
                        : List.of(name, "get" + capitalized, "is" + capitalized);
        for (String candidate : candidates) {
            for (Method method : methods) {
                if (method.getName().equals(candidate)
                        && method.getParameterCount() == 0
                        && method.getReturnType() == field.getType()
                        && method.getDeclaringClass() != Object.class
                        && !Modifier.isStatic(method.getModifiers())) {
                    return method;
                }
            }
        }
        return null;
    }

    /** The fields of a JDK class are implementation details, and are never read. */
    public static boolean isJdkClass(Class<?> type) {
        ClassLoader loader = type.getClassLoader();
        return loader == null || loader == ClassLoader.getPlatformClassLoader();
    }

    private static UnsupportedValueException createUnsupportedError(Class<?> type, String reason) {
        return new UnsupportedValueException(type.getTypeName() + " cannot be written; " + reason);
    }
}
