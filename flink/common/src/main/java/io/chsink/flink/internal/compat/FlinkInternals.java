package io.chsink.flink.internal.compat;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;

/** Access to the private members of Flink's classes. */
final class FlinkInternals {
    /** Runs after a method has returned, and gives the result that the caller gets. */
    interface Interceptor {
        Object intercept(String methodName, Object[] arguments, Object result) throws Exception;
    }

    private FlinkInternals() {}

    static Field getField(Class<?> type, String name) throws NoSuchFieldException {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    /** Returns a dynamic proxy that implements {@code type} by calling {@code target}. */
    static Object decorate(Class<?> type, Object target, Interceptor interceptor) {
        InvocationHandler handler =
                (proxy, method, arguments) -> {
                    Object result;
                    try {
                        result = method.invoke(target, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                    return interceptor.intercept(method.getName(), arguments, result);
                };
        return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler);
    }

    /** Searches the fields of the objects that are {@code depth} references from {@code owner}. */
    static <F> F findField(Object owner, Class<F> fieldType, int depth) {
        Class<?> type = owner == null ? null : owner.getClass();
        for (; type != null && !type.getModule().isNamed(); type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                Object value = readField(owner, field);
                Object found = depth == 0 ? value : findField(value, fieldType, depth - 1);
                if (fieldType.isInstance(found)) {
                    return fieldType.cast(found);
                }
            }
        }
        return null;
    }

    private static Object readField(Object owner, Field field) {
        try {
            boolean isReadable =
                    !Modifier.isStatic(field.getModifiers()) && field.trySetAccessible();
            return isReadable ? field.get(owner) : null;
        } catch (IllegalAccessException inaccessible) {
            return null;
        }
    }
}
