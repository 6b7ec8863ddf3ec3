package io.chsink.flink.internal.sink;

import java.io.Serializable;
import java.util.Arrays;
import java.util.LinkedHashMap;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.RowTypeInfo;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowUtils;

/**
 * Gives a Row its type's field names before a shuffle. The writer sees them anyway, because Flink's
 * serializer adds them.
 */
final class RowFieldNames<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Empty unless the stream has a Row type. */
    private final LinkedHashMap<String, Integer> fieldIndexes = new LinkedHashMap<>();

    RowFieldNames(TypeInformation<T> type) {
        if (type instanceof RowTypeInfo) {
            for (String name : ((RowTypeInfo) type).getFieldNames()) {
                fieldIndexes.put(name, fieldIndexes.size());
            }
        }
    }

    @SuppressWarnings("unchecked")
    T addTo(T record) {
        if (fieldIndexes.isEmpty() || ((Row) record).getFieldNames(true) != null) {
            return record;
        }
        Row row = (Row) record;
        Object[] fields = new Object[row.getArity()];
        Arrays.setAll(fields, row::getField);
        return (T) RowUtils.createRowWithNamedPositions(row.getKind(), fields, fieldIndexes);
    }
}
