package io.chsink.flink;

import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkNotNull;
import static org.apache.flink.util.Preconditions.checkState;

import io.chsink.flink.internal.sink.SinkSpec;
import io.chsink.flink.rows.Mapping;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.base.sink.writer.ElementConverter;
import org.apache.flink.types.RowKind;

/**
 * Builds a {@link ClickHouseAsyncSink}.
 *
 * <pre>{@code
 * var config = new ClickHouseClientConfig("http://localhost:8123", "default", "", "db", "events");
 * ClickHouseAsyncSink<Event> sink =
 *         ClickHouseAsyncSink.<Event>builder()
 *                 .setClickHouseClientConfig(config)
 *                 .setElementConverter(new ClickHouseConvertor<>(Event.class))
 *                 .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
 *                 .build();
 * events.sinkTo(sink).uid("clickhouse-events");
 * }</pre>
 *
 * <p>The convertor is required, and so is either a config or the option {@code url}. Each limit
 * applies to one subtask, and must be positive. Every setter returns this builder.
 *
 * @param <T> the record type
 */
@PublicEvolving
public final class ClickHouseAsyncSinkBuilder<T> {
    private final SinkSettings<T> settings = new SinkSettings<>();
    private ClickHouseConvertor<T> convertor;
    private Mapping.RowKindExtractor<? super T> rowKindExtractor;

    /** Creates an empty builder, as {@link ClickHouseAsyncSink#builder} does. */
    public ClickHouseAsyncSinkBuilder() {}

    /** Sets the endpoints, the credentials and the default table. */
    public ClickHouseAsyncSinkBuilder<T> setClickHouseClientConfig(ClickHouseClientConfig config) {
        settings.config = checkNotNull(config, "config");
        return this;
    }

    /**
     * Sets how records are converted to rows.
     *
     * @throws IllegalArgumentException if {@code convertor} is not a {@link ClickHouseConvertor}
     */
    public ClickHouseAsyncSinkBuilder<T> setElementConverter(
            ElementConverter<T, ClickHousePayload> convertor) {
        checkArgument(
                convertor instanceof ClickHouseConvertor,
                "The element converter must be a ClickHouseConvertor.");
        this.convertor = (ClickHouseConvertor<T>) convertor;
        return this;
    }

    /** Sets the format of String and byte[] records. Typed rows ignore it. */
    public ClickHouseAsyncSinkBuilder<T> setClickHouseFormat(ClickHouseFormat format) {
        settings.format = format;
        return this;
    }

    /** Sets {@code sink.buffer-flush.max-rows}, the maximum number of rows in one insert. */
    public ClickHouseAsyncSinkBuilder<T> setMaxBatchSize(int rows) {
        return setLimit("sink.buffer-flush.max-rows", rows);
    }

    /** Sets {@code sink.max-in-flight-requests}, the maximum number of concurrent inserts. */
    public ClickHouseAsyncSinkBuilder<T> setMaxInFlightRequests(int requests) {
        return setLimit("sink.max-in-flight-requests", requests);
    }

    /**
     * Sets {@code sink.max-buffered-requests}, the number of unsent rows above which the sink
     * applies backpressure.
     */
    public ClickHouseAsyncSinkBuilder<T> setMaxBufferedRequests(int rows) {
        return setLimit("sink.max-buffered-requests", rows);
    }

    /**
     * Sets {@code sink.buffer-flush.max-bytes}, the maximum size of one insert before compression.
     */
    public ClickHouseAsyncSinkBuilder<T> setMaxBatchSizeInBytes(long bytes) {
        return setLimit("sink.buffer-flush.max-bytes", bytes);
    }

    /**
     * Sets {@code sink.buffer-flush.interval}, the maximum time that a row waits for its batch to
     * fill.
     */
    public ClickHouseAsyncSinkBuilder<T> setMaxTimeInBufferMS(long milliseconds) {
        return setLimit("sink.buffer-flush.interval", milliseconds);
    }

    /** Sets {@code sink.record.max-bytes}. A larger record is a bad row. */
    public ClickHouseAsyncSinkBuilder<T> setMaxRecordSizeInBytes(long bytes) {
        return setLimit("sink.record.max-bytes", bytes);
    }

    /**
     * Sets {@code sink.delivery-guarantee}. {@code NONE} means at-least-once, since the sink has no
     * weaker mode.
     *
     * <p>By default, a changelog that can delete rows is written after each checkpoint, and any
     * other stream at least once.
     */
    public ClickHouseAsyncSinkBuilder<T> setDeliveryGuarantee(DeliveryGuarantee guarantee) {
        boolean isExactlyOnce = checkNotNull(guarantee) == DeliveryGuarantee.EXACTLY_ONCE;
        return setOption(
                SinkSpec.GUARANTEE, isExactlyOnce ? SinkSpec.EXACTLY_ONCE : SinkSpec.AT_LEAST_ONCE);
    }

    /** Passes bad rows to {@code handler} instead of failing the job. */
    public ClickHouseAsyncSinkBuilder<T> setDeadLetterHandler(DeadLetterHandler handler) {
        settings.deadLetterHandler = checkNotNull(handler, "handler");
        return this;
    }

    /** Writes each record to the table that {@code selector} returns for it. */
    public ClickHouseAsyncSinkBuilder<T> setTableSelector(TableSelector<? super T> selector) {
        settings.tableSelector = checkNotNull(selector, "selector");
        return this;
    }

    /**
     * Makes the stream a changelog, for records that have no {@link RowKind} of their own, unlike
     * Row and RowData.
     */
    public ClickHouseAsyncSinkBuilder<T> setRowKindExtractor(
            Mapping.RowKindExtractor<? super T> extractor) {
        rowKindExtractor = checkNotNull(extractor, "extractor");
        return this;
    }

    /**
     * Declares the row kinds that the stream is known to contain. A table that cannot store them is
     * then rejected at start, instead of at the first such record. An empty collection declares an
     * append-only stream.
     */
    public ClickHouseAsyncSinkBuilder<T> setExpectedRowKinds(Collection<RowKind> kinds) {
        settings.changes =
                kinds.stream().mapToInt(kind -> 1 << kind.toByteValue()).reduce(0, (a, b) -> a | b);
        return this;
    }

    /**
     * Sets the columns that identify a row of a changelog. The sink partitions its input by them.
     *
     * @throws IllegalArgumentException if {@code columns} is empty
     */
    public ClickHouseAsyncSinkBuilder<T> setPrimaryKey(String... columns) {
        checkArgument(columns.length > 0, "A primary key needs a column.");
        return setOption(SinkSpec.PRIMARY_KEY, SinkSpec.formatNameList(List.of(columns)));
    }

    /**
     * Sets any option of the sink. It overrides the config, and is validated when the job starts.
     */
    public ClickHouseAsyncSinkBuilder<T> setOption(String key, String value) {
        checkNotNull(key, "key");
        checkNotNull(value, "The option %s needs a value.", key);
        settings.options.put(
                key, key.equals(SinkSpec.GUARANTEE) ? normalizeGuarantee(value) : value);
        return this;
    }

    /** Calls {@link #setOption} for each entry. */
    public ClickHouseAsyncSinkBuilder<T> setOptions(Map<String, String> options) {
        options.forEach(this::setOption);
        return this;
    }

    /**
     * Creates the sink, without opening a connection. The builder can be reused.
     *
     * @throws IllegalStateException if the convertor or the URL is missing, or if String records
     *     have no format
     */
    public ClickHouseAsyncSink<T> build() {
        SinkSettings<T> built = buildSettings();
        // Fails now, rather than in the job, if the records need a format.
        built.getFormatName();
        if (SinkSpec.isOverwrite(built.options)) {
            return new OverwriteSink<>(built);
        }
        return SinkSpec.EXACTLY_ONCE.equals(built.options.get(SinkSpec.GUARANTEE))
                ? new ExactlyOnceSink<>(built)
                : new ClickHouseAsyncSink<>(built);
    }

    SinkSettings<T> buildSettings() {
        checkState(convertor != null, "Call setElementConverter first.");
        checkState(
                settings.mergeOptions().containsKey("url"),
                "Call setClickHouseClientConfig first.");
        SinkSettings<T> built = settings.copy();
        built.mapping = convertor.createMapping(built.options);
        if (rowKindExtractor != null) {
            built.mapping = built.mapping.withRowKind(rowKindExtractor::rowKind);
            built.hasRowKindExtractor = true;
        }
        return built;
    }

    private ClickHouseAsyncSinkBuilder<T> setLimit(String key, long value) {
        checkArgument(value > 0, "The limit %s must be positive, but is %s.", key, value);
        return setOption(key, Long.toString(value));
    }

    /** The guarantee determines the job graph, so Java and the engine must parse it identically. */
    private static String normalizeGuarantee(String value) {
        String name = value.toLowerCase(Locale.ROOT).replace('_', '-');
        checkArgument(
                List.of(SinkSpec.AT_LEAST_ONCE, SinkSpec.AFTER_CHECKPOINT, SinkSpec.EXACTLY_ONCE)
                        .contains(name),
                "%s is after-checkpoint, at-least-once or exactly-once, not '%s'.",
                SinkSpec.GUARANTEE,
                value);
        return name;
    }
}
