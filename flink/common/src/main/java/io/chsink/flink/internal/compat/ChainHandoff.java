package io.chsink.flink.internal.compat;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;

/**
 * Passes objects from an operator to a preceding operator of the same chain. Flink initializes a
 * chain on its task thread, from the last operator to the first, and gives each task a thread of
 * its own. TaskAssumptionsTest asserts that.
 */
@Internal
public final class ChainHandoff<T> {
    /** Unset while empty, so that the thread does not pin the job's class loader. */
    private final ThreadLocal<List<T>> offers = new ThreadLocal<>();

    public void offer(T value) {
        if (offers.get() == null) {
            offers.set(new ArrayList<>());
        }
        offers.get().add(value);
    }

    /** Removes and returns this thread's first offer that matches {@code filter}, or null. */
    public T take(Predicate<T> filter) {
        List<T> values = offers.get() == null ? new ArrayList<>() : offers.get();
        T value = values.stream().filter(filter).findFirst().orElse(null);
        values.remove(value);
        if (values.isEmpty()) {
            offers.remove();
        }
        return value;
    }
}
