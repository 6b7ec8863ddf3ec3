package io.chsink.flink.internal.encode.reflect;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/**
 * Replaces a loop over a record's fields with composed method handles. The JVM compiles a hot
 * handle with its parts as constants, including the values that a bound lambda captured. The result
 * is as fast as code generated for the type, without defining a class in the user's class loader.
 */
public final class Unrolling {
    /** Code for more steps takes seconds to compile, and exceeds the CPU's instruction cache. */
    public static final int MAX_STEPS = 128;

    /** More steps in one handle exceed the JIT compiler's inlining limits. */
    private static final int STEPS_PER_GROUP = 16;

    private static final MethodType CONSUMER_TYPE =
            methodType(void.class, Object.class, Object.class);
    private static final MethodHandle ACCEPT =
            findVirtualMethod(BiConsumer.class, "accept", CONSUMER_TYPE);

    private Unrolling() {}

    /** Returns a consumer that calls each of {@code steps} in order. */
    public static <A, B> BiConsumer<A, B> combineConsumers(List<BiConsumer<A, B>> steps) {
        if (steps.size() > MAX_STEPS) {
            return (first, second) -> {
                for (int i = 0; i < steps.size(); i++) {
                    steps.get(i).accept(first, second);
                }
            };
        }
        MethodHandle[] groups =
                groupSteps(steps.stream().map(ACCEPT::bindTo).collect(Collectors.toList()));
        return (first, second) -> {
            try {
                for (MethodHandle group : groups) {
                    group.invokeExact(first, second);
                }
            } catch (Throwable e) {
                throw toUnchecked(e);
            }
        };
    }

    /**
     * Returns handles that together call {@code steps} in order. All have one type, without a
     * result.
     */
    static MethodHandle[] groupSteps(List<MethodHandle> steps) {
        MethodHandle[] groups =
                new MethodHandle[(steps.size() + STEPS_PER_GROUP - 1) / STEPS_PER_GROUP];
        for (int i = 0; i < groups.length; i++) {
            groups[i] =
                    chainSteps(
                            steps,
                            i * STEPS_PER_GROUP,
                            Math.min(steps.size(), (i + 1) * STEPS_PER_GROUP));
        }
        return groups;
    }

    private static MethodHandle chainSteps(List<MethodHandle> steps, int fromIndex, int toIndex) {
        if (toIndex - fromIndex == 1) {
            return steps.get(fromIndex);
        }
        int middleIndex = (fromIndex + toIndex) / 2;
        return MethodHandles.foldArguments(
                chainSteps(steps, middleIndex, toIndex), chainSteps(steps, fromIndex, middleIndex));
    }

    static MethodHandle findVirtualMethod(Class<?> owner, String name, MethodType type) {
        try {
            return MethodHandles.lookup().findVirtual(owner, name, type);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    /** For what a method handle threw. An Error is thrown instead of returned. */
    public static RuntimeException toUnchecked(Throwable thrown) {
        if (thrown instanceof Error) {
            throw (Error) thrown;
        }
        return thrown instanceof RuntimeException
                ? (RuntimeException) thrown
                : new UndeclaredThrowableException(thrown);
    }
}
