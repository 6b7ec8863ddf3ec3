package io.chsink.flink.internal.table;

import java.util.Arrays;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Copies some fields of a row into a binary row, whose equals and hashCode are the same in every
 * JVM.
 */
final class RowProjection implements KeySelector<RowData, RowData> {
    private static final long serialVersionUID = 1L;

    private final int[] fieldIndexes;
    private final RowType projectedType;
    private transient ProjectedRowData view;
    private transient RowDataSerializer serializer;

    RowProjection(RowType rowType, int[] fieldIndexes) {
        this.fieldIndexes = fieldIndexes;
        // Nullable, for a delete that carries only its key.
        projectedType =
                RowType.of(
                        Arrays.stream(fieldIndexes)
                                .mapToObj(fieldIndex -> rowType.getTypeAt(fieldIndex).copy(true))
                                .toArray(LogicalType[]::new));
    }

    InternalTypeInfo<RowData> getTypeInfo() {
        return InternalTypeInfo.of(projectedType);
    }

    @Override
    public RowData getKey(RowData row) {
        if (view == null) {
            view = ProjectedRowData.from(fieldIndexes);
            serializer = new RowDataSerializer(projectedType);
        }
        RowData copy = serializer.toBinaryRow(view.replaceRow(row)).copy();
        copy.setRowKind(RowKind.INSERT);
        return copy;
    }
}
