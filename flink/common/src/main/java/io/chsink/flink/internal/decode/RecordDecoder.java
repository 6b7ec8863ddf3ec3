package io.chsink.flink.internal.decode;

import java.io.Serializable;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/** The fields that a source reads, and their conversion to its record type. */
@Internal
public final class RecordDecoder<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    public final TypeInformation<T> typeInfo;
    public final RowType rowType;

    private RecordDecoder(TypeInformation<T> typeInfo, RowType rowType) {
        this.typeInfo = typeInfo;
        this.rowType = rowType;
    }

    public static RecordDecoder<RowData> ofRowData(RowType type) {
        return new RecordDecoder<>(TableRuntime.createTypeInfo(type), type);
    }

    /** Throws IllegalArgumentException unless the type is a Row or a class with readable fields. */
    public static <T> RecordDecoder<T> ofObjects(TypeInformation<T> typeInfo) {
        Decoder decoder = new ObjectDecoders().createDecoder(typeInfo);
        if (!(decoder.type instanceof RowType)) {
            throw new IllegalArgumentException(
                    typeInfo.getTypeClass().getTypeName()
                            + " has no fields to match with columns. Use a POJO, a record or Row.");
        }
        return new RecordDecoder<>(typeInfo, (RowType) decoder.type);
    }

    @SuppressWarnings("unchecked")
    public Function<RowData, T> createConversion() {
        if (typeInfo.getTypeClass() == RowData.class) {
            return row -> (T) row;
        }
        Function<Object, Object> decoding =
                new ObjectDecoders().createDecoder(typeInfo).createDecoding();
        return row -> (T) decoding.apply(row);
    }

    /** A separate class, so that only jobs that read RowData load flink-table-runtime. */
    private static final class TableRuntime {
        static TypeInformation<RowData> createTypeInfo(RowType type) {
            return InternalTypeInfo.of(type);
        }
    }
}
