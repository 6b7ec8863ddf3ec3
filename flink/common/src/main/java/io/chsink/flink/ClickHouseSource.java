package io.chsink.flink;

import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkNotNull;
import static org.apache.flink.util.Preconditions.checkState;

import io.chsink.flink.internal.decode.RecordDecoder;
import io.chsink.flink.internal.source.ReadSpec;
import io.chsink.flink.internal.source.ScanSource;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.RowTypeInfo;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;

/**
 * A bounded source that reads a ClickHouse table in parallel, or a query as one split. Fields match
 * columns by name, and only those columns are read.
 *
 * <pre>{@code
 * var config = new ClickHouseClientConfig("http://localhost:8123", "default", "", "db", "events");
 * var source = ClickHouseSource.forClass(Event.class).setClickHouseClientConfig(config).build();
 * DataStream<Event> events = env.fromSource(source, WatermarkStrategy.noWatermarks(), "events");
 * }</pre>
 *
 * <p>It needs {@code flink-table-common}, which every Flink distribution includes.
 *
 * @param <T> the record type
 */
@PublicEvolving
public final class ClickHouseSource<T> extends ScanSource<T> {
    private static final long serialVersionUID = 1L;

    private ClickHouseSource(Map<String, String> options, RecordDecoder<T> decoder) {
        super(new ReadSpec(options, decoder.rowType), decoder);
    }

    /**
     * Returns a builder for records of a POJO class, a Java record or a Scala case class.
     *
     * @throws IllegalArgumentException if the class or one of its fields cannot be read
     */
    public static <T> Builder<T> forClass(Class<T> type) {
        return new Builder<>(RecordDecoder.ofObjects(TypeInformation.of(type)));
    }

    /**
     * Returns a builder for Rows.
     *
     * @param type a result of {@code Types.ROW_NAMED}
     * @throws IllegalArgumentException if a field's type cannot be read
     */
    public static Builder<Row> forRows(TypeInformation<Row> type) {
        checkArgument(type instanceof RowTypeInfo, "type must be a result of Types.ROW_NAMED.");
        return new Builder<>(RecordDecoder.ofObjects(type));
    }

    /** Returns a builder for RowData, which also needs {@code flink-table-runtime}. */
    public static Builder<RowData> forRowData(RowType type) {
        return new Builder<>(RecordDecoder.ofRowData(type));
    }

    /**
     * Builds a {@link ClickHouseSource}. Every setter returns this builder.
     *
     * @param <T> the record type
     */
    @PublicEvolving
    public static final class Builder<T> {
        private final RecordDecoder<T> decoder;
        private final Map<String, String> options = new LinkedHashMap<>();
        private ClickHouseClientConfig config;

        private Builder(RecordDecoder<T> decoder) {
            this.decoder = decoder;
        }

        /** Sets the endpoints, the credentials and the table. */
        public Builder<T> setClickHouseClientConfig(ClickHouseClientConfig config) {
            this.config = checkNotNull(config, "config");
            return this;
        }

        /** Sets {@code scan.query}, a SELECT in ClickHouse's SQL that replaces the table. */
        public Builder<T> setQuery(String sql) {
            return setOption(ReadSpec.QUERY, sql);
        }

        /** Sets any option. It overrides the config, and is validated when the job starts. */
        public Builder<T> setOption(String key, String value) {
            options.put(
                    checkNotNull(key, "key"),
                    checkNotNull(value, "The option %s needs a value.", key));
            return this;
        }

        /**
         * Creates the source, without opening a connection. The builder can be reused.
         *
         * @throws IllegalStateException if the URL is missing, or both the table and the query
         * @throws IllegalArgumentException if a field's type cannot be read
         */
        public ClickHouseSource<T> build() {
            Map<String, String> merged =
                    new LinkedHashMap<>(config == null ? Map.of() : config.toOptions());
            merged.putAll(options);
            checkState(merged.containsKey("url"), "Call setClickHouseClientConfig first.");
            checkState(
                    merged.containsKey("table") || merged.containsKey(ReadSpec.QUERY),
                    "Name a table in the config, or call setQuery.");
            return new ClickHouseSource<>(merged, decoder);
        }
    }
}
