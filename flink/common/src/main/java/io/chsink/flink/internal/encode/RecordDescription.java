package io.chsink.flink.internal.encode;

import io.chsink.flink.internal.encode.library.IteratorViews;
import io.chsink.flink.internal.encode.reflect.Property;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.ArrowExport;
import io.chsink.flink.internal.vector.JsonNumber;
import io.chsink.flink.internal.vector.ScalarEncoders;
import io.chsink.flink.internal.vector.UnionVector;
import io.chsink.flink.internal.vector.VectorContext;
import java.io.IOException;
import java.lang.reflect.Array;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.sql.Timestamp;
import java.util.AbstractMap.SimpleImmutableEntry;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.Collections;
import java.util.Date;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.flink.types.Row;

/**
 * The description of a record that cannot be encoded, for its dead letter. The record is reduced to
 * a bounded tree that can always be encoded, and the engine writes that as JSON.
 */
final class RecordDescription {
    /** Replaces a reference cycle, and whatever exceeds the nesting limit or MAX_BYTES. */
    private static final String ELLIPSIS = "...";

    /** The limit of {@link #byteCount}, and of the length of one string. */
    private static final int MAX_BYTES = 1 << 24;

    /** The estimated size of a value, in addition to its text. */
    private static final int VALUE_BYTES = 16;

    private final Set<Object> enclosingValues = Collections.newSetFromMap(new IdentityHashMap<>());
    private final Map<Class<?>, List<Property>> propertiesByClass = new HashMap<>();
    private final EncoderRegistry registry;

    /** The estimated size of the tree so far. */
    private long byteCount;

    private RecordDescription(EncoderRegistry registry) {
        this.registry = registry;
    }

    /** Returns null, a Boolean, a Number, a String, or a Collection or a Map of such values. */
    static Object createTree(Object record, EncoderRegistry registry) {
        return new RecordDescription(registry).describeValue(record);
    }

    /** Writes {@code tree} as a one-row batch of the extension type chsink.description. */
    static void writeTree(Object tree, EncoderRegistry registry, Chunk.Target target)
            throws IOException {
        VectorContext context = new VectorContext(registry);
        context.chunkState.allowsUnpairedSurrogates = true;
        UnionVector vector = new UnionVector(context, null);
        try (ArrowExport exporter = new ArrowExport()) {
            vector.putByClass(tree);
            ArrowExport.Node batch =
                    exporter.createNode("+s", 1, 0, 0L)
                            .withExtension("chsink.description")
                            .addChild("record", vector.export(exporter));
            target.writeArrow(batch.exportSchema(), batch.exportArray(), 0);
        } finally {
            vector.clear(true);
        }
    }

    private Object describeValue(Object value) {
        byteCount += VALUE_BYTES;
        Object simplified = value == null ? null : simplify(value);
        if (simplified == null || simplified instanceof Boolean) {
            return simplified;
        } else if (simplified instanceof Number) {
            return JsonNumber.parse(describeText(simplified.toString()));
        } else if (simplified instanceof String) {
            return describeText((String) simplified);
        } else if (enclosingValues.size() > VectorContext.MAX_NESTING_DEPTH
                || !enclosingValues.add(value)) {
            return ELLIPSIS;
        }
        Object container =
                simplified instanceof Map
                        ? describeMap((Map<?, ?>) simplified)
                        : describeCollection((Collection<?>) simplified);
        enclosingValues.remove(value);
        return container;
    }

    private String describeText(String text) {
        byteCount += text.length();
        return text.length() > MAX_BYTES ? text.substring(0, MAX_BYTES) + ELLIPSIS : text;
    }

    private List<Object> describeCollection(Collection<?> collection) {
        List<Object> items = new ArrayList<>();
        for (Object item : collection) {
            if (byteCount > MAX_BYTES) {
                items.add(ELLIPSIS);
                break;
            }
            items.add(describeValue(item));
        }
        return items;
    }

    /** The result may have duplicate keys, because different keys can have the same text. */
    private Map<String, Object> describeMap(Map<?, ?> map) {
        List<Map.Entry<String, Object>> entries = new ArrayList<>();
        for (Map.Entry<?, ?> entry : map.entrySet()) {
            if (byteCount > MAX_BYTES) {
                entries.add(new SimpleImmutableEntry<>(ELLIPSIS, null));
                break;
            }
            Object key = entry.getKey() == null ? null : simplify(entry.getKey());
            String name =
                    key instanceof Map || key instanceof Collection
                            ? ELLIPSIS
                            : String.valueOf(key);
            entries.add(
                    new SimpleImmutableEntry<>(
                            describeText(name), describeValue(entry.getValue())));
        }
        return new IteratorViews.MapView(entries::iterator);
    }

    /**
     * Converts {@code value} to null, a Boolean, a finite Number, a String, a Collection or a Map.
     */
    private Object simplify(Object value) {
        Class<?> type = value.getClass();
        UnaryOperator<Object> converter = registry.findConverter(type);
        if (converter != null) {
            Object content = converter.apply(value);
            return content == null ? null : simplify(content);
        } else if (value instanceof Collection || value instanceof Map) {
            return value;
        } else if (ScalarEncoders.findEncoder(type) != null) {
            return simplifyScalar(value);
        } else if (type.isArray()) {
            return IteratorViews.createListView(Array.getLength(value), i -> Array.get(value, i));
        } else if (value instanceof Row) {
            Row row = (Row) value;
            return StructEncoders.getFieldNames(row) == null
                    ? IteratorViews.createListView(row.getArity(), row::getField)
                    : StructEncoders.toMap(row);
        }
        try {
            Map<String, Object> fields = new LinkedHashMap<>();
            propertiesByClass
                    .computeIfAbsent(type, registry::getProperties)
                    .forEach(field -> fields.put(field.name, field.getValue(value)));
            return fields;
        } catch (UnsupportedValueException e) {
            return value.toString();
        }
    }

    private static Object simplifyScalar(Object value) {
        if (value instanceof Double || value instanceof Float) {
            return Double.isFinite(((Number) value).doubleValue()) ? value : value.toString();
        } else if (value instanceof Boolean || value instanceof Number) {
            return value;
        } else if (value instanceof byte[] || value instanceof ByteBuffer) {
            byte[] bytes =
                    value instanceof byte[]
                            ? (byte[]) value
                            : ScalarEncoders.copyRemainingBytes((ByteBuffer) value);
            return Base64.getEncoder().encodeToString(bytes);
        } else if (value instanceof char[]) {
            return new String((char[]) value);
        } else if (value instanceof InetAddress) {
            return ((InetAddress) value).getHostAddress();
        } else if (value instanceof Enum) {
            return ((Enum<?>) value).name();
        } else if (value.getClass() == Date.class || value instanceof Timestamp) {
            return ((Date) value).toInstant().toString();
        }
        return value.toString();
    }
}
