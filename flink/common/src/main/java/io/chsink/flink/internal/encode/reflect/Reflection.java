package io.chsink.flink.internal.encode.reflect;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.util.function.Predicate;

/** Access to the public API of libraries that are the user's dependencies and not chsink's. */
public final class Reflection {
    private Reflection() {}

    /** Returns the first match among {@code type}, its interfaces and its superclasses, or null. */
    public static Class<?> findAncestor(Class<?> type, Predicate<Class<?>> filter) {
        if (type == null || filter.test(type)) {
            return type;
        }
        for (Class<?> interfaceType : type.getInterfaces()) {
            Class<?> ancestor = findAncestor(interfaceType, filter);
            if (ancestor != null) {
                return ancestor;
            }
        }
        return findAncestor(type.getSuperclass(), filter);
    }

    /** Unlike Class.getSimpleName, this accepts every class name that Scala generates. */
    public static boolean hasSimpleName(Class<?> type, String simpleName) {
        return type.getName().endsWith("." + simpleName)
                || type.getName().endsWith("$" + simpleName);
    }

    /** Loads a class by a name that is relative to the package of {@code sibling}. */
    public static Class<?> loadSibling(Class<?> sibling, String relativeName) {
        String name = sibling.getPackageName() + "." + relativeName;
        try {
            return Class.forName(name, false, sibling.getClassLoader());
        } catch (ClassNotFoundException e) {
            throw new UnsupportedValueException(
                    "this version of the library lacks the class " + name);
        }
    }

    /** Returns null if {@code owner} has no such public method. */
    public static Method findMethod(Class<?> owner, String name, Class<?>... parameterTypes) {
        try {
            return owner.getMethod(name, parameterTypes);
        } catch (NoSuchMethodException e) {
            return null;
        }
    }

    public static MethodHandle getHandle(Class<?> owner, String name, Class<?>... parameterTypes) {
        Method method = findMethod(owner, name, parameterTypes);
        if (method == null) {
            throw new UnsupportedValueException(
                    "this version of " + owner.getName() + " lacks the method " + name);
        }
        try {
            // A public method may be declared by a class that is not public.
            method.trySetAccessible();
            return MethodHandles.lookup().unreflect(method);
        } catch (IllegalAccessException e) {
            throw new UnsupportedValueException(method + " is not accessible");
        }
    }

    /** Calls a static method without parameters. */
    public static Object invokeStatic(Class<?> owner, String name) {
        MethodHandle handle = MethodHandles.dropArguments(getHandle(owner, name), 0, Object.class);
        return UnrolledWriter.toFunction(handle).apply(null);
    }

    /** Calls a method without parameters. It is slow, so use it only to resolve a schema. */
    @SuppressWarnings("unchecked")
    public static <T> T invoke(Object target, String name) {
        return (T) UnrolledWriter.toFunction(getHandle(target.getClass(), name)).apply(target);
    }

    /** Like {@link #invoke(Object, String)}, for a method with one String parameter. */
    public static Object invoke(Object target, String name, String argument) {
        MethodHandle handle = getHandle(target.getClass(), name, String.class);
        return UnrolledWriter.toFunction(MethodHandles.insertArguments(handle, 1, argument))
                .apply(target);
    }
}
