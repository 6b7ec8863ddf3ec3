package io.chsink.flink.internal.jni;

import java.util.List;
import java.util.Locale;
import org.apache.flink.annotation.Internal;

/** How a table's engine stores a changelog, as chsink_describe reports it. */
@Internal
public enum TableEngine {
    /** It cannot store one. */
    OTHER,
    REPLACING,
    COALESCING,
    COLLAPSING,
    VERSIONED_COLLAPSING,
    SUMMING;

    /** Returns {@link #OTHER} if {@code columns} is empty. */
    public static TableEngine of(List<ServerColumn> columns) {
        return columns.isEmpty() ? OTHER : columns.get(0).tableEngine;
    }

    static TableEngine parse(String name) {
        return name.isEmpty() ? OTHER : valueOf(name.toUpperCase(Locale.ROOT).replace('-', '_'));
    }

    /** Whether a new row replaces its key's stored row, so that a repeated one is harmless. */
    public boolean replacesRows() {
        return this == REPLACING || this == COALESCING;
    }

    /** Whether a retraction is the old row, negated, so that a repeated change counts twice. */
    public boolean isAdditive() {
        return this == COLLAPSING || isCommutative();
    }

    /** Whether the result does not depend on the order of a key's changes. */
    public boolean isCommutative() {
        return this == VERSIONED_COLLAPSING || this == SUMMING;
    }
}
