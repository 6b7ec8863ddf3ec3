package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.UnionVector;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;

/** Resolves each Avro schema or Protobuf descriptor once, and links the types that nest. */
final class SchemaCache {
    /** Bounds memory use if every record has a new schema or descriptor. */
    private static final int MAX_ENTRIES = 1024;

    private static final class Entry {
        final Object schema;
        final ValueType type;
        final boolean containsRecursion;

        Entry(Object schema, ValueType type, boolean containsRecursion) {
            this.schema = schema;
            this.type = type;
            this.containsRecursion = containsRecursion;
        }
    }

    private final Function<Object, ValueType> resolver;
    private final Map<Object, Entry> entries = new ConcurrentHashMap<>();

    /** Entries are immutable, so threads may race on this field. */
    private Entry lastEntry;

    // Guarded by this.
    private final Set<Object> schemasInProgress = new HashSet<>();
    private long recursiveReferenceCount;

    SchemaCache(Function<Object, ValueType> resolver) {
        this.resolver = resolver;
    }

    ValueType getType(Object schema) {
        Entry entry = lastEntry;
        if (entry == null || entry.schema != schema) {
            entry = entries.get(schema);
            lastEntry = entry = entry != null ? entry : resolve(schema);
        }
        return entry.type;
    }

    /**
     * For the resolver: returns the type of a field that declares {@code schema}. A value that
     * fails {@code schemaMatcherOrNull} is read by its own schema. Null means that the field's
     * class excludes such values.
     */
    synchronized ValueType getNestedType(Object schema, Predicate<Object> schemaMatcherOrNull) {
        Entry entry = schemasInProgress.contains(schema) ? null : resolve(schema);
        if (entry == null || entry.containsRecursion) {
            // Vectors are then created only for the levels that the values reach.
            recursiveReferenceCount++;
            return ValueType.BY_CLASS;
        } else if (schemaMatcherOrNull == null) {
            return entry.type;
        }
        Encoder.Writer<UnionVector, Object> writer = entry.type.unionWriter;
        boolean isUnion = writer == (Object) entry.type.encoder.writer;
        return ValueType.ofUnion(
                isUnion ? null : entry.type.encoder,
                (union, value) -> {
                    if (schemaMatcherOrNull.test(value)) {
                        writer.write(union, value);
                    } else {
                        union.putByClass(value);
                    }
                },
                value -> value);
    }

    private synchronized Entry resolve(Object schema) {
        Entry entry = entries.get(schema);
        if (entry != null) {
            return entry;
        }
        if (schemasInProgress.isEmpty() && entries.size() >= MAX_ENTRIES) {
            entries.clear();
        }
        long referenceCountBefore = recursiveReferenceCount;
        schemasInProgress.add(schema);
        try {
            ValueType type = resolver.apply(schema);
            entry = new Entry(schema, type, recursiveReferenceCount != referenceCountBefore);
        } finally {
            schemasInProgress.remove(schema);
        }
        entries.put(schema, entry);
        return entry;
    }
}
