package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.reflect.Getters;
import io.chsink.flink.internal.encode.reflect.Reflection;
import java.util.Arrays;
import java.util.Collection;
import java.util.Iterator;
import java.util.function.ToIntFunction;
import java.util.function.UnaryOperator;

/** The adapter of Jackson's JsonNode, in versions 2 and 3. */
final class JacksonTrees {
    /** The constants of Jackson's JsonNodeType. */
    private enum Kind {
        ARRAY,
        BINARY,
        BOOLEAN,
        MISSING,
        NULL,
        NUMBER,
        OBJECT,
        POJO,
        STRING
    }

    private JacksonTrees() {}

    static ValueType createType(Class<?> nodeClass) {
        Object[] nodeTypes =
                Reflection.findMethod(nodeClass, "getNodeType").getReturnType().getEnumConstants();
        Kind[] kinds =
                Arrays.stream(nodeTypes)
                        .map(nodeType -> Kind.valueOf(((Enum<?>) nodeType).name()))
                        .toArray(Kind[]::new);
        UnaryOperator<Object> typeGetter = Getters.createGetter(nodeClass, "getNodeType");
        boolean isVersion2 = Reflection.findMethod(nodeClass, "fields") != null;
        UnaryOperator<Object> textGetter =
                Getters.createGetter(nodeClass, isVersion2 ? "textValue" : "stringValue");
        UnaryOperator<Object> membersGetter =
                Getters.createGetter(nodeClass, isVersion2 ? "fields" : "properties");
        UnaryOperator<Object> numberGetter = Getters.createGetter(nodeClass, "numberValue");
        UnaryOperator<Object> booleanGetter = Getters.createGetter(nodeClass, "booleanValue");
        UnaryOperator<Object> bytesGetter = Getters.createGetter(nodeClass, "binaryValue");
        UnaryOperator<Object> pojoGetter =
                Getters.createGetter(Reflection.loadSibling(nodeClass, "node.POJONode"), "getPojo");
        UnaryOperator<Object> unwrapper =
                node -> {
                    switch (kinds[((Enum<?>) typeGetter.apply(node)).ordinal()]) {
                        case STRING:
                            return textGetter.apply(node);
                        case NUMBER:
                            return numberGetter.apply(node);
                        case BOOLEAN:
                            return booleanGetter.apply(node);
                        case BINARY:
                            return bytesGetter.apply(node);
                        case ARRAY:
                            return new IteratorViews.ListView((Iterable<?>) node);
                        case OBJECT:
                            return new IteratorViews.MapView(
                                    () -> toIterator(membersGetter.apply(node)));
                        case POJO:
                            return pojoGetter.apply(node);
                        case MISSING:
                            return JsonTrees.MISSING;
                        default:
                            return null;
                    }
                };
        // Exact class checks avoid a virtual call for the most common nodes.
        Class<?> arrayClass = Reflection.loadSibling(nodeClass, "node.ArrayNode");
        Class<?> objectClass = Reflection.loadSibling(nodeClass, "node.ObjectNode");
        Class<?> textClass =
                Reflection.loadSibling(nodeClass, isVersion2 ? "node.TextNode" : "node.StringNode");
        return JsonTrees.createType(
                node -> {
                    if (node.getClass() == textClass) {
                        return textGetter.apply(node);
                    } else if (node.getClass() == arrayClass) {
                        return new IteratorViews.ListView((Iterable<?>) node);
                    } else if (node.getClass() == objectClass) {
                        return new IteratorViews.MapView(
                                () -> toIterator(membersGetter.apply(node)));
                    }
                    return unwrapper.apply(node);
                },
                createFastPath(nodeClass, textClass, textGetter),
                createPrefetcher(arrayClass, textClass, textGetter));
    }

    private static ToIntFunction<Object> createPrefetcher(
            Class<?> arrayClass, Class<?> textClass, UnaryOperator<Object> textGetter) {
        UnaryOperator<Object> sizeGetter = Getters.createGetter(arrayClass, "size");
        return node -> {
            if (node.getClass() == textClass) {
                return JsonTrees.prefetchText(textGetter.apply(node));
            }
            return node.getClass() == arrayClass ? (Integer) sizeGetter.apply(node) : 0;
        };
    }

    /** Each getter has its own call site, so that the JIT compiler inlines it. */
    private static JsonTrees.FastPath createFastPath(
            Class<?> nodeClass, Class<?> textClass, UnaryOperator<Object> textGetter) {
        Class<?> intClass = Reflection.loadSibling(nodeClass, "node.IntNode");
        Class<?> longClass = Reflection.loadSibling(nodeClass, "node.LongNode");
        Class<?> doubleClass = Reflection.loadSibling(nodeClass, "node.DoubleNode");
        Class<?> booleanClass = Reflection.loadSibling(nodeClass, "node.BooleanNode");
        Class<?> nullClass = Reflection.loadSibling(nodeClass, "node.NullNode");
        UnaryOperator<Object> intGetter = Getters.createGetter(intClass, "longValue");
        UnaryOperator<Object> longGetter = Getters.createGetter(longClass, "longValue");
        UnaryOperator<Object> doubleGetter = Getters.createGetter(doubleClass, "doubleValue");
        UnaryOperator<Object> booleanGetter = Getters.createGetter(booleanClass, "booleanValue");
        return (union, node) -> {
            Class<?> type = node.getClass();
            String text;
            if (type == textClass && (text = (String) textGetter.apply(node)) != null) {
                union.addText(text);
            } else if (type == intClass) {
                union.addLong((Long) intGetter.apply(node));
            } else if (type == longClass) {
                union.addLong((Long) longGetter.apply(node));
            } else if (type == doubleClass) {
                union.addDouble((Double) doubleGetter.apply(node));
            } else if (type == booleanClass) {
                union.addBoolean((Boolean) booleanGetter.apply(node));
            } else if (type == nullClass) {
                union.addNull();
            } else {
                return false;
            }
            return true;
        };
    }

    private static Iterator<?> toIterator(Object members) {
        return members instanceof Iterator
                ? (Iterator<?>) members
                : ((Collection<?>) members).iterator();
    }
}
