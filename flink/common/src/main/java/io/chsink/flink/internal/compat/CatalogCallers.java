package io.chsink.flink.internal.compat;

import org.apache.flink.annotation.Internal;

/**
 * Catalog.getTable is not told whether the table will be read or written. Flink resolves the tables
 * of a query through the two callers below, and the target of an insert through neither. ScanTest
 * asserts the former, and the tests of inferred keys the latter.
 */
@Internal
public final class CatalogCallers {
    private static final String SQL_SCHEMA_CLASS =
            "org.apache.flink.table.planner.catalog.DatabaseCalciteSchema";
    private static final String TABLE_API_CLASS =
            "org.apache.flink.table.api.internal.TableEnvironmentImpl";

    private CatalogCallers() {}

    /** Whether the current thread is resolving a table that a query reads. */
    public static boolean isResolvingQueryInput() {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(CatalogCallers::resolvesQueryInput));
    }

    private static boolean resolvesQueryInput(StackWalker.StackFrame frame) {
        return frame.getClassName().equals(SQL_SCHEMA_CLASS)
                || (frame.getClassName().equals(TABLE_API_CLASS)
                        && frame.getMethodName().equals("scanInternal"));
    }
}
