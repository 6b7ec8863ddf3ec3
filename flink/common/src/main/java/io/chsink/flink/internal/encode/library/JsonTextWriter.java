package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.library.IteratorViews.ListView;
import io.chsink.flink.internal.encode.library.IteratorViews.MapView;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.BytesVector;
import java.util.Base64;
import java.util.Iterator;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Serializes an array or an object of a JSON tree directly into a vector, as one JSON text. */
final class JsonTextWriter {
    /** ClickHouse parses 1,024 levels. */
    private static final int MAX_DEPTH = 1000;

    private final UnaryOperator<Object> unwrapper;

    /** {@link JsonTrees#createType} defines the results of {@code unwrapper}. */
    JsonTextWriter(UnaryOperator<Object> unwrapper) {
        this.unwrapper = unwrapper;
    }

    /** {@code value} is what {@code node} unwraps to. */
    void write(BytesVector vector, Object node, Object value) {
        appendValue(vector, node, value, 0);
        vector.endValue();
    }

    private void appendValue(BytesVector vector, Object node, Object value, int depth) {
        if (value instanceof String) {
            appendString(vector, (String) value);
        } else if (value == null || value == JsonTrees.MISSING) {
            vector.appendText("null");
        } else if ((value instanceof Double || value instanceof Float)
                && !Double.isFinite(((Number) value).doubleValue())) {
            appendString(vector, value.toString());
        } else if (value instanceof Number || value instanceof Boolean) {
            vector.appendText(value.toString());
        } else if (value instanceof byte[]) {
            appendString(vector, Base64.getEncoder().encodeToString((byte[]) value));
        } else if (depth == MAX_DEPTH) {
            throw new UnsupportedValueException(
                    "the JSON tree has a reference cycle, or is nested more than "
                            + MAX_DEPTH
                            + " levels deep");
        } else if (value instanceof ListView) {
            appendArray(vector, (ListView) value, depth + 1);
        } else if (value instanceof MapView) {
            appendObject(vector, (MapView) value, depth + 1);
        } else {
            vector.appendText(serializeEmbeddedObject(node, value));
        }
    }

    private void appendArray(BytesVector vector, ListView items, int depth) {
        vector.appendAscii('[');
        boolean isFirst = true;
        for (Object item : items) {
            if (!isFirst) {
                vector.appendAscii(',');
            }
            isFirst = false;
            appendValue(vector, item, item == null ? null : unwrapper.apply(item), depth);
        }
        vector.appendAscii(']');
    }

    private void appendObject(BytesVector vector, MapView object, int depth) {
        vector.appendAscii('{');
        boolean isFirst = true;
        for (Iterator<Map.Entry<String, Object>> members = object.iterator(); members.hasNext(); ) {
            Map.Entry<String, Object> member = members.next();
            Object node = member.getValue();
            Object value = node == null ? null : unwrapper.apply(node);
            if (value == JsonTrees.MISSING) {
                continue;
            } else if (!isFirst) {
                vector.appendAscii(',');
            }
            isFirst = false;
            appendString(vector, String.valueOf(member.getKey()));
            vector.appendAscii(':');
            appendValue(vector, node, value, depth);
        }
        vector.appendAscii('}');
    }

    /** Only the node's library knows the JSON form of an embedded object. */
    private static String serializeEmbeddedObject(Object node, Object value) {
        try {
            return node.toString();
        } catch (RuntimeException e) {
            throw new UnsupportedValueException(
                    "the JSON tree embeds a "
                            + value.getClass().getName()
                            + " that its library cannot serialize; convert it with valueToTree");
        }
    }

    private static void appendString(BytesVector vector, String text) {
        vector.appendAscii('"');
        vector.appendText(escapeString(text));
        vector.appendAscii('"');
    }

    /** Returns {@code text} as the content of a JSON string, without the quotes around it. */
    private static String escapeString(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (needsEscape(text.charAt(i))) {
                return escapeFrom(text, i);
            }
        }
        return text;
    }

    private static boolean needsEscape(char c) {
        return c < ' ' || c == '"' || c == '\\';
    }

    private static String escapeFrom(String text, int firstIndex) {
        StringBuilder escaped = new StringBuilder(text.length() + 16).append(text, 0, firstIndex);
        for (int i = firstIndex; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c < ' ') {
                escaped.append(c < 0x10 ? "\\u000" : "\\u00").append(Integer.toHexString(c));
            } else if (needsEscape(c)) {
                escaped.append('\\').append(c);
            } else {
                escaped.append(c);
            }
        }
        return escaped.toString();
    }
}
