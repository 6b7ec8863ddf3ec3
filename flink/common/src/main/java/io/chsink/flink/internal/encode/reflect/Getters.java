package io.chsink.flink.internal.encode.reflect;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/**
 * Converts the getters of a library's classes to functions.
 *
 * <p>The JIT compiler inlines a method handle only where the handle is a constant, but it inlines a
 * lambda at any monomorphic call site. So a getter becomes a lambda if chsink's class loader can
 * link to it. Otherwise, as with chsink in Flink's lib/ and the library in the job's jar, each call
 * goes through a method handle.
 */
public final class Getters {
    /**
     * Shared by all jobs, so that call sites stay monomorphic. It retains no class that chsink's
     * own class loader does not retain.
     */
    private static final Map<Method, UnaryOperator<Object>> LAMBDAS = new ConcurrentHashMap<>();

    private Getters() {}

    /** Returns a function that calls the public method {@code name} on its argument. */
    public static UnaryOperator<Object> createGetter(Class<?> owner, String name) {
        MethodHandle handle = Reflection.getHandle(owner, name);
        Method method = Reflection.findMethod(owner, name);
        if (isLinkable(method.getDeclaringClass()) && isLinkable(method.getReturnType())) {
            return LAMBDAS.computeIfAbsent(method, unused -> createLambda(handle));
        }
        return UnrolledWriter.toFunction(handle);
    }

    private static boolean isLinkable(Class<?> type) {
        try {
            return type.isPrimitive()
                    || Modifier.isPublic(type.getModifiers())
                            && Class.forName(type.getName(), false, Getters.class.getClassLoader())
                                    == type;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    @SuppressWarnings("unchecked")
    private static UnaryOperator<Object> createLambda(MethodHandle getter) {
        try {
            return (UnaryOperator<Object>)
                    LambdaMetafactory.metafactory(
                                    MethodHandles.lookup(),
                                    "apply",
                                    methodType(UnaryOperator.class),
                                    methodType(Object.class, Object.class),
                                    getter,
                                    getter.type().wrap())
                            .getTarget()
                            .invokeExact();
        } catch (Throwable e) {
            throw Unrolling.toUnchecked(e);
        }
    }
}
