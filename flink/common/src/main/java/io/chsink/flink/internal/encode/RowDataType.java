package io.chsink.flink.internal.encode;

import io.chsink.flink.internal.encode.rowdata.RowDataAccess;
import io.chsink.flink.internal.encode.rowdata.RowDataEncoders;
import io.chsink.flink.internal.encode.rowdata.RowDataSchema;
import io.chsink.flink.internal.vector.ArrowExport;
import io.chsink.flink.internal.vector.Encoder;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataTypeQueryable;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * The record type of RowData. It is a separate class so that only jobs that use RowData load
 * Flink's table modules.
 */
final class RowDataType implements RecordMapping.RecordType {
    private static final long serialVersionUID = 1L;

    private final LogicalType type;
    private final int[] fieldIndexes;

    private RowDataType(LogicalType type, int[] fieldIndexesOrNull) {
        this.type = type;
        fieldIndexes =
                fieldIndexesOrNull == null
                        ? RowDataAccess.getAllFieldIndexes(type)
                        : fieldIndexesOrNull.clone();
    }

    static Mapping<RowData> createMapping(RowType type, int[] fieldIndexes) {
        return RecordMapping.createTyped(RowData.class, new RowDataType(type, fieldIndexes));
    }

    static <T> Mapping<T> createMapping(TypeInformation<T> typeInfo) {
        if (!(typeInfo instanceof DataTypeQueryable)
                || !RowData.class.isAssignableFrom(typeInfo.getTypeClass())) {
            return RecordMapping.of(typeInfo.getTypeClass());
        }
        LogicalType type = ((DataTypeQueryable) typeInfo).getDataType().getLogicalType();
        return RecordMapping.createTyped(typeInfo.getTypeClass(), new RowDataType(type, null));
    }

    static <T> Mapping.RowKindExtractor<T> createRowKindExtractor() {
        return row -> ((RowData) row).getRowKind();
    }

    @Override
    public Encoder createEncoder(EncoderRegistry unused) {
        return RowDataEncoders.createRowEncoder(type, fieldIndexes);
    }

    @Override
    public ArrowExport.Node describeFields(ArrowExport exporter, EncoderRegistry unused) {
        return RowDataSchema.describeRow(exporter, type, fieldIndexes);
    }

    @Override
    public Object toJavaValue(Object record) {
        return RowDataAccess.toJavaRow(type, fieldIndexes, (RowData) record);
    }

    @Override
    public Function<Object, Object[]> newKeyReader(KeyFields key) {
        List<String> names = LogicalTypeChecks.getFieldNames(type);
        List<LogicalType> types = LogicalTypeChecks.getFieldTypes(type);
        int[] keyFieldIndexes =
                IntStream.of(fieldIndexes)
                        .filter(i -> key.findKeyIndex(names.get(i)) >= 0)
                        .toArray();
        RowData.FieldGetter[] getters =
                IntStream.of(keyFieldIndexes)
                        .mapToObj(i -> RowDataAccess.createFieldGetter(types.get(i), i))
                        .toArray(RowData.FieldGetter[]::new);
        int[] keyIndexes =
                IntStream.of(keyFieldIndexes).map(i -> key.findKeyIndex(names.get(i))).toArray();
        return row -> {
            Object[] values = new Object[key.getColumnCount()];
            for (int i = 0; i < getters.length; i++) {
                Object value = getters[i].getFieldOrNull((RowData) row);
                values[keyIndexes[i]] =
                        RowDataAccess.toJavaValue(types.get(keyFieldIndexes[i]), value);
            }
            return values;
        };
    }
}
