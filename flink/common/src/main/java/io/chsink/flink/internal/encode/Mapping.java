package io.chsink.flink.internal.encode;

import io.chsink.flink.internal.vector.ArrowExport;
import io.chsink.flink.internal.vector.Fields;
import java.io.Serializable;
import java.util.function.Function;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Converts records of one Java type to rows, independently of the table's schema. The factory
 * methods throw IllegalArgumentException for a type that can never be written.
 */
public interface Mapping<T> extends Serializable {
    /** What a chunk contains: raw records from String or byte[], or typed rows. */
    enum Kind {
        RAW_TEXT,
        RAW_BYTES,
        TYPED
    }

    /** Returns the change that a record represents. */
    interface RowKindExtractor<T> extends Serializable {
        RowKind extractRowKind(T record);
    }

    Chunk<T> newChunk();

    Kind getKind();

    /**
     * Returns the schema of the fields that the records' type declares. It has none for raw
     * records, maps and other records that name their own fields.
     */
    ArrowExport.Node describeFields(ArrowExport exporter);

    /** True for Row and RowData, and after {@link #withRowKind}. */
    boolean carriesRowKind();

    /** Requires {@link #carriesRowKind}. */
    RowKind getRowKind(T record);

    /**
     * Returns a function that reads the values of the key's columns. It requires typed rows, and is
     * not thread-safe.
     */
    Function<T, Object[]> newKeyReader(KeyFields key);

    /**
     * Returns a copy of this typed mapping that gets each record's RowKind from {@code extractor}.
     */
    Mapping<T> withRowKind(RowKindExtractor<? super T> extractor);

    /** String and byte[] are raw records; any other class is read field by field. */
    static <T> Mapping<T> of(Class<T> type) {
        return RecordMapping.of(type);
    }

    /** Like {@link #of(Class)}, with the field names and types that {@code type} adds. */
    static <T> Mapping<T> of(TypeInformation<T> type) {
        return RecordMapping.of(type);
    }

    /** Creates a mapping whose fields are put by the writers from {@code writerFactory}. */
    static <T> Mapping<T> ofFields(Class<T> type, Fields.WriterFactory<T> writerFactory) {
        return RecordMapping.ofFields(type, writerFactory);
    }

    /** Writes the fields of {@code type} at {@code fieldIndexes}, or all fields if that is null. */
    static Mapping<RowData> ofRowData(RowType type, int[] fieldIndexes) {
        return RowDataType.createMapping(type, fieldIndexes);
    }
}
