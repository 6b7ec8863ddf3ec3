package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.vector.VectorContext;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Converts the values of serialization libraries to standard Java values. Not thread-safe. */
public final class LibraryValues {
    private final Adapters adapters = new Adapters();
    private final Map<Class<?>, Optional<Adapter>> adaptersByClass = new HashMap<>();

    /** Returns null if {@code value} belongs to no supported library. */
    public Adapter findAdapter(Object value) {
        Optional<Adapter> adapter = adaptersByClass.get(value.getClass());
        if (adapter == null) {
            adapter = Optional.ofNullable(adapters.findAdapter(value.getClass()));
            adaptersByClass.put(value.getClass(), adapter);
        }
        return adapter.orElse(null);
    }

    /** Converts each element in place, also inside collections and maps, and returns the array. */
    public Object[] convertAll(Object[] values) {
        for (int i = 0; i < values.length; i++) {
            values[i] = convert(values[i], 0);
        }
        return values;
    }

    /** Levels beyond the nesting limit become null, which also ends a cycle. */
    private Object convert(Object value, int depth) {
        if (value instanceof String || value instanceof Number) {
            return value;
        } else if (value == null || depth > VectorContext.MAX_NESTING_DEPTH) {
            return null;
        }
        Adapter adapter = findAdapter(value);
        Object converted = adapter == null ? value : adapter.apply(value);
        if (converted instanceof Collection) {
            List<Object> items = new ArrayList<>();
            ((Collection<?>) converted).forEach(item -> items.add(convert(item, depth + 1)));
            return items;
        } else if (converted instanceof Map) {
            Map<Object, Object> entries = new LinkedHashMap<>();
            ((Map<?, ?>) converted).forEach((k, v) -> entries.put(k, convert(v, depth + 1)));
            return entries;
        }
        return converted == value ? value : convert(converted, depth + 1);
    }
}
