package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.library.IteratorViews.ListView;
import io.chsink.flink.internal.encode.library.IteratorViews.MapView;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.BytesVector;
import io.chsink.flink.internal.vector.DynamicFields;
import io.chsink.flink.internal.vector.JsonNumber;
import io.chsink.flink.internal.vector.ScalarEncoders;
import io.chsink.flink.internal.vector.StructVector;
import io.chsink.flink.internal.vector.UnionVector;
import java.util.Iterator;
import java.util.Map;
import java.util.function.ToIntFunction;
import java.util.function.UnaryOperator;

/**
 * The shared encoder of Jackson's, Gson's and Protobuf's JSON trees. A scalar node is written as
 * its Java value, and an array or an object as JSON text, which the engine converts to its column's
 * type.
 */
final class JsonTrees {
    /** The unwrapped value of a node that represents an absent member. */
    static final Object MISSING = new Object();

    /** Writes a library's most common nodes without boxing their values. */
    interface FastPath {

        /** Returns false, and adds nothing, if {@code node} is of another class. */
        boolean tryPutNode(UnionVector union, Object node);
    }

    private final UnaryOperator<Object> unwrapper;
    private final FastPath fastPath;
    private final ToIntFunction<Object> prefetcher;
    private final JsonTextWriter textWriter;

    private JsonTrees(
            UnaryOperator<Object> unwrapper, FastPath fastPath, ToIntFunction<Object> prefetcher) {
        this.unwrapper = unwrapper;
        this.fastPath = fastPath;
        this.prefetcher = prefetcher;
        textWriter = new JsonTextWriter(unwrapper);
    }

    /**
     * {@code unwrapper} turns a node into null, {@link #MISSING}, a String, a Boolean, a Number, a
     * byte[], or a ListView or a MapView of nodes. Any other result is an embedded Java object.
     */
    static ValueType createType(UnaryOperator<Object> unwrapper) {
        return createType(unwrapper, (union, node) -> false, null);
    }

    /**
     * {@code prefetcher} reads a node's content, and returns any number that depends on it. Null
     * disables prefetching.
     */
    static ValueType createType(
            UnaryOperator<Object> unwrapper, FastPath fastPath, ToIntFunction<Object> prefetcher) {
        JsonTrees trees = new JsonTrees(unwrapper, fastPath, prefetcher);
        return ValueType.ofUnion(
                        null,
                        trees::putNode,
                        node -> {
                            Object value = unwrapper.apply(node);
                            return value == MISSING ? null : value;
                        })
                .withRecordWriter(trees::putMembers);
    }

    private void putMembers(StructVector struct, Object node) {
        Object value = unwrapper.apply(node);
        if (!(value instanceof MapView)) {
            throw new UnsupportedValueException(
                    "a JSON tree must be an object to be written as a record");
        }
        DynamicFields fields = struct.dynamicFields;
        if (prefetcher != null) {
            fields.prefetchChecksum = prefetchMembers((MapView) value);
        }
        for (Iterator<Map.Entry<String, Object>> members = ((MapView) value).iterator();
                members.hasNext(); ) {
            Map.Entry<String, Object> member = members.next();
            putNode(fields.selectField(member.getKey()), member.getValue());
        }
    }

    /**
     * Reaching a member takes several dependent cache misses. The CPU overlaps the misses of
     * different members only in a loop as short as this one, not in the loop that encodes them.
     */
    private int prefetchMembers(MapView object) {
        int checksum = 0;
        for (Iterator<Map.Entry<String, Object>> members = object.iterator(); members.hasNext(); ) {
            Map.Entry<String, Object> member = members.next();
            checksum += prefetchText(member.getKey());
            if (member.getValue() != null) {
                checksum += prefetcher.applyAsInt(member.getValue());
            }
        }
        return checksum;
    }

    /** Loads the header of the string's array into the CPU's cache. */
    static int prefetchText(Object textOrNull) {
        return textOrNull == null ? 0 : ((String) textOrNull).length();
    }

    private void putNode(UnionVector union, Object node) {
        if (node == null) {
            union.addNull();
        } else if (!fastPath.tryPutNode(union, node)) {
            putUnwrappedNode(union, node, unwrapper.apply(node));
        }
    }

    private void putUnwrappedNode(UnionVector union, Object node, Object value) {
        if (value instanceof String) {
            union.addText((String) value);
        } else if (value instanceof Integer || value instanceof Long) {
            // Parsers choose Integer or Long by magnitude; widening keeps the union at one child.
            union.addLong(value instanceof Long ? (Long) value : (Integer) value);
        } else if (value instanceof Double) {
            union.addDouble((Double) value);
        } else if (value instanceof Boolean) {
            union.addBoolean((Boolean) value);
        } else if (value instanceof JsonNumber) {
            ((BytesVector) union.selectChild(ScalarEncoders.JSON)).addText(value.toString());
            union.length++;
        } else if (value instanceof MapView || value instanceof ListView) {
            textWriter.write((BytesVector) union.selectChild(ScalarEncoders.JSON), node, value);
            union.length++;
        } else if (value == MISSING) {
            union.addPlaceholder();
        } else {
            union.putByClass(value);
        }
    }
}
