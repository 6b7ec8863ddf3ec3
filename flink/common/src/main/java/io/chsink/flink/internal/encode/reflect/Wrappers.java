package io.chsink.flink.internal.encode.reflect;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;

/** Classes that only wrap a value: Java's optionals, and Scala's counterparts of Java's types. */
public final class Wrappers {
    private Wrappers() {}

    /**
     * Returns a function that gives the wrapped value, which may be null. Returns null if {@code
     * type} is not a wrapper.
     */
    public static UnaryOperator<Object> findUnwrapper(Class<?> type) {
        if (type == Optional.class) {
            return value -> ((Optional<?>) value).orElse(null);
        } else if (type == OptionalInt.class) {
            return value ->
                    ((OptionalInt) value).isPresent() ? ((OptionalInt) value).getAsInt() : null;
        } else if (type == OptionalLong.class) {
            return value ->
                    ((OptionalLong) value).isPresent() ? ((OptionalLong) value).getAsLong() : null;
        } else if (type == OptionalDouble.class) {
            return value ->
                    ((OptionalDouble) value).isPresent()
                            ? ((OptionalDouble) value).getAsDouble()
                            : null;
        }
        return findScalaUnwrapper(type);
    }

    // Classes are matched by name, because Scala is the user's dependency and not chsink's.
    private static UnaryOperator<Object> findScalaUnwrapper(Class<?> type) {
        Class<?> baseType;
        if ((baseType = findAncestorByName(type, "scala.Option")) != null) {
            UnaryOperator<Object> isEmpty = Getters.createGetter(baseType, "isEmpty");
            UnaryOperator<Object> valueGetter = Getters.createGetter(baseType, "get");
            return value -> (Boolean) isEmpty.apply(value) ? null : valueGetter.apply(value);
        } else if ((baseType = findAncestorByName(type, "scala.math.BigDecimal")) != null) {
            return Getters.createGetter(baseType, "bigDecimal");
        } else if ((baseType = findAncestorByName(type, "scala.math.BigInt")) != null) {
            return Getters.createGetter(baseType, "bigInteger");
        } else if ((baseType = findAncestorByName(type, "scala.collection.Map")) != null) {
            return createScalaConverter(baseType, "mapAsJavaMap");
        } else if ((baseType = findAncestorByName(type, "scala.collection.Iterable")) != null) {
            return createScalaConverter(baseType, "asJavaCollection");
        }
        return null;
    }

    private static UnaryOperator<Object> createScalaConverter(
            Class<?> baseType, String methodName) {
        try {
            return UnrolledWriter.toFunction(
                    Reflection.getHandle(
                            Class.forName(
                                    "scala.collection.JavaConverters",
                                    true,
                                    baseType.getClassLoader()),
                            methodName,
                            baseType));
        } catch (ClassNotFoundException e) {
            throw new UnsupportedValueException("Scala's collections need Scala 2.12 or later");
        }
    }

    /**
     * Returns the class, superclass or interface of {@code type} that is named {@code className},
     * or null.
     */
    public static Class<?> findAncestorByName(Class<?> type, String className) {
        return Reflection.findAncestor(type, ancestor -> ancestor.getName().equals(className));
    }
}
