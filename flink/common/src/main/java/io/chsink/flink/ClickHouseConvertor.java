package io.chsink.flink;

import io.chsink.flink.internal.encode.Mapping;
import java.io.Serializable;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.connector.base.sink.writer.ElementConverter;

/**
 * Specifies how the sink converts records to rows. The column types always come from the table.
 *
 * @param <T> the record type
 */
@PublicEvolving
public class ClickHouseConvertor<T> implements ElementConverter<T, ClickHousePayload> {
    private static final long serialVersionUID = 1L;

    private interface MappingFactory<T> extends Serializable {
        Mapping<T> create(boolean hasSinkTimeZone);
    }

    private final MappingFactory<T> mappings;

    /**
     * Writes String and byte[] as raw records. For other classes, matches fields to columns by
     * name.
     */
    public ClickHouseConvertor(Class<T> type) {
        this(Mapping.of(type));
    }

    /**
     * Like the constructor for a class, with the field names and types of a Row, a Tuple or
     * RowData.
     */
    public ClickHouseConvertor(TypeInformation<T> type) {
        this(Mapping.of(type));
    }

    /** Lets {@code convertor} write each row, column by column. */
    @SuppressWarnings("unchecked") // The official signature also takes Map.class for a Map<K, V>.
    public ClickHouseConvertor(Class<?> type, POJOConvertor<T> convertor) {
        Objects.requireNonNull(convertor, "convertor");
        mappings =
                hasSinkTimeZone ->
                        Mapping.ofFields(
                                (Class<T>) type,
                                fields ->
                                        new POJOConvertorWriter<>(
                                                convertor,
                                                fields,
                                                new OfficialConversions(hasSinkTimeZone)));
    }

    /** Lets {@code mapper} convert each record to a map of values. */
    public ClickHouseConvertor(Class<T> type, DataMapper<T> mapper) {
        Objects.requireNonNull(mapper, "mapper");
        mappings =
                hasSinkTimeZone ->
                        Mapping.ofFields(
                                type,
                                fields ->
                                        new DataMapperWriter<>(
                                                mapper,
                                                fields,
                                                new OfficialConversions(hasSinkTimeZone)));
    }

    ClickHouseConvertor(Mapping<T> mapping) {
        mappings = hasSinkTimeZone -> mapping;
    }

    Mapping<T> createMapping(Map<String, String> options) {
        return mappings.create(options.containsKey("sink.timezone"));
    }

    /** Always throws, because the sink encodes records directly into columns. */
    @Override
    public final ClickHousePayload apply(T element, SinkWriter.Context context) {
        throw new UnsupportedOperationException(
                "Pass the ClickHouseConvertor itself to ClickHouseAsyncSink; it makes no payloads.");
    }
}
