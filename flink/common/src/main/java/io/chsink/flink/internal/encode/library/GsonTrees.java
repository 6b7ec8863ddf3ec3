package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.reflect.Getters;
import io.chsink.flink.internal.encode.reflect.Reflection;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.JsonNumber;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Set;
import java.util.function.UnaryOperator;

/** The adapter of Gson's JsonElement. */
final class GsonTrees {
    private GsonTrees() {}

    static ValueType createType(Class<?> elementClass) {
        Class<?> primitiveClass = Reflection.loadSibling(elementClass, "JsonPrimitive");
        Class<?> objectClass = Reflection.loadSibling(elementClass, "JsonObject");
        Class<?> arrayClass = Reflection.loadSibling(elementClass, "JsonArray");
        Class<?> nullClass = Reflection.loadSibling(elementClass, "JsonNull");
        UnaryOperator<Object> isString = Getters.createGetter(primitiveClass, "isString");
        UnaryOperator<Object> isNumber = Getters.createGetter(primitiveClass, "isNumber");
        UnaryOperator<Object> textGetter = Getters.createGetter(primitiveClass, "getAsString");
        UnaryOperator<Object> numberGetter = Getters.createGetter(primitiveClass, "getAsNumber");
        UnaryOperator<Object> booleanGetter = Getters.createGetter(primitiveClass, "getAsBoolean");
        UnaryOperator<Object> membersGetter = Getters.createGetter(objectClass, "entrySet");
        return JsonTrees.createType(
                node -> {
                    if (node.getClass() == primitiveClass) {
                        if ((Boolean) isString.apply(node)) {
                            return textGetter.apply(node);
                        }
                        return (Boolean) isNumber.apply(node)
                                ? normalizeNumber(numberGetter.apply(node))
                                : booleanGetter.apply(node);
                    } else if (node.getClass() == objectClass) {
                        return new IteratorViews.MapView(
                                ((Set<?>) membersGetter.apply(node))::iterator);
                    } else if (node.getClass() == arrayClass) {
                        return new IteratorViews.ListView((Iterable<?>) node);
                    } else if (node.getClass() == nullClass) {
                        return null;
                    }
                    throw new UnsupportedValueException(
                            node.getClass().getName() + " is not one of Gson's own JsonElements");
                });
    }

    /** Gson's parser keeps numbers as text, and its writer prints a number of any class. */
    private static Object normalizeNumber(Object number) {
        boolean isStandard =
                number instanceof Integer
                        || number instanceof Long
                        || number instanceof Double
                        || number instanceof Float
                        || number instanceof BigDecimal
                        || number instanceof BigInteger;
        return isStandard ? number : JsonNumber.parse(number.toString());
    }
}
