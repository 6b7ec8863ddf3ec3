package io.chsink.flink.internal.source;

import io.chsink.flink.internal.decode.ArrowSchemas;
import io.chsink.flink.internal.jni.NativeSource;
import io.chsink.flink.internal.sink.SinkSpec;
import io.chsink.flink.internal.vector.ArrowExport;
import java.io.IOException;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/** What a scan or a lookup reads: the engine's options, the fields, the filters and the limit. */
@Internal
public final class ReadSpec implements Serializable {
    private static final long serialVersionUID = 1L;

    public static final String QUERY = "scan.query";

    final TreeMap<String, String> options;
    final RowType rowType;
    private final Filter[] filters;
    private final Filter partitionBounds;
    private final long limit;

    /** The fields of {@link #rowType}, and then those that only the filters use. */
    private final RowType requestedType;

    public ReadSpec(Map<String, String> options, RowType rowType) {
        this(options, rowType, List.of(), null, 0);
    }

    /**
     * The server may ignore any of {@code filters}, but must apply {@code partitionBounds} unless
     * that is null. A {@code limit} of 0 means none.
     *
     * @throws IllegalArgumentException if a field's type cannot be read
     */
    public ReadSpec(
            Map<String, String> options,
            RowType rowType,
            List<Filter> filters,
            Filter partitionBounds,
            long limit) {
        this.options = new TreeMap<>(options);
        // A table that is also written may set it, and the engine would then need a staging
        // directory.
        this.options.remove(SinkSpec.GUARANTEE);
        this.rowType = rowType;
        this.filters = filters.toArray(new Filter[0]);
        this.partitionBounds = partitionBounds;
        this.limit = limit;
        Map<String, RowType.RowField> fields = new LinkedHashMap<>();
        rowType.getFields().forEach(field -> fields.put(field.getName(), field));
        Stream.concat(filters.stream(), Stream.of(partitionBounds).filter(Objects::nonNull))
                .flatMap(Filter::streamFields)
                .forEach(field -> fields.putIfAbsent(field.getName(), field));
        requestedType = new RowType(List.copyOf(fields.values()));
        try (ArrowExport exporter = new ArrowExport()) {
            ArrowSchemas.exportSchema(requestedType, exporter);
        }
    }

    /** Queries the columns, and checks that they can be read as the fields' types. */
    NativeSource openSource() throws IOException {
        NativeSource source;
        try (ArrowExport exporter = new ArrowExport()) {
            long schemaAddress = ArrowSchemas.exportSchema(requestedType, exporter);
            source = new NativeSource(options, schemaAddress, rowType.getFieldCount(), limit);
        }
        try {
            addFilters(source);
            return source;
        } catch (IOException | RuntimeException e) {
            source.close();
            throw e;
        }
    }

    private void addFilters(NativeSource source) throws IOException {
        List<String> fieldNames = requestedType.getFieldNames();
        for (Filter filter : filters) {
            filter.addTo(source, fieldNames);
        }
        if (partitionBounds != null && !partitionBounds.addTo(source, fieldNames)) {
            throw new IOException(
                    "The server cannot compare scan.partition.column with its bounds. Remove the"
                            + " scan.partition.* options, and put the bounds in a WHERE clause.");
        }
    }
}
