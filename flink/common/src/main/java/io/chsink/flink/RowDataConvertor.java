package io.chsink.flink;

import io.chsink.flink.internal.encode.Mapping;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * Converts RowData, and matches fields to columns by the names in its RowType. It is a separate
 * class so that other jobs compile and run without Flink's table modules.
 */
@PublicEvolving
public final class RowDataConvertor extends ClickHouseConvertor<RowData> {
    private static final long serialVersionUID = 1L;

    /** Writes all fields of {@code type}. */
    public RowDataConvertor(RowType type) {
        this(type, null);
    }

    /** Writes only the fields at {@code fieldIndexes}, or all fields if that is null. */
    public RowDataConvertor(RowType type, int[] fieldIndexes) {
        super(Mapping.ofRowData(type, fieldIndexes));
    }
}
