package io.chsink.flink.internal.encode.library;

import java.util.AbstractCollection;
import java.util.AbstractList;
import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** Read-only views of a library's containers, which copy nothing. */
public final class IteratorViews {
    private IteratorViews() {}

    static final class ListView extends AbstractCollection<Object> {
        private final Iterable<?> items;

        ListView(Iterable<?> items) {
            this.items = items;
        }

        @Override
        @SuppressWarnings("unchecked")
        public Iterator<Object> iterator() {
            return (Iterator<Object>) items.iterator();
        }

        @Override
        public int size() {
            return countItems(iterator());
        }
    }

    public static final class MapView extends AbstractMap<String, Object> {
        private final Supplier<Iterator<?>> entries;

        /** The iterators give instances of Map.Entry with String keys. */
        public MapView(Supplier<Iterator<?>> entries) {
            this.entries = entries;
        }

        @SuppressWarnings("unchecked")
        Iterator<Map.Entry<String, Object>> iterator() {
            return (Iterator<Map.Entry<String, Object>>) entries.get();
        }

        @Override
        public Set<Map.Entry<String, Object>> entrySet() {
            return new AbstractSet<>() {
                @Override
                public Iterator<Map.Entry<String, Object>> iterator() {
                    return MapView.this.iterator();
                }

                @Override
                public int size() {
                    return countItems(iterator());
                }
            };
        }
    }

    private static int countItems(Iterator<?> items) {
        int count = 0;
        for (; items.hasNext(); items.next()) {
            count++;
        }
        return count;
    }

    /** Returns a list whose item at each index is computed by {@code itemGetter} on demand. */
    public static List<Object> createListView(int size, IntFunction<Object> itemGetter) {
        return new AbstractList<>() {
            @Override
            public Object get(int index) {
                return itemGetter.apply(index);
            }

            @Override
            public int size() {
                return size;
            }
        };
    }
}
