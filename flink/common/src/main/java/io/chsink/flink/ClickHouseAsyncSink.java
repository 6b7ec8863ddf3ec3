package io.chsink.flink;

import io.chsink.flink.internal.sink.FlinkCompat;
import io.chsink.flink.internal.sink.SinkSpec;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.connector.base.sink.writer.ElementConverter;
import org.apache.flink.streaming.api.datastream.DataStream;

/**
 * A Flink sink that writes a stream into ClickHouse. Create one with {@link #builder}.
 *
 * <p>Creating a sink opens no connection and loads no native code. The options and the table are
 * validated when the job starts.
 *
 * @param <T> the record type
 */
@PublicEvolving
public class ClickHouseAsyncSink<T> extends FlinkCompat.BaseSink<T> {
    private static final long serialVersionUID = 1L;

    private final String id = UUID.randomUUID().toString();
    private final SinkSettings<T> settings;

    /** May be null. */
    private transient Consumer<DataStream<T>> inputValidator;

    /**
     * Creates a sink with the default delivery guarantee. The builder has defaults for the six
     * limits, which apply to each subtask.
     *
     * @param convertor a {@link ClickHouseConvertor}
     * @param maxBatchSize the maximum number of rows in one insert
     * @param maxInFlightRequests the maximum number of concurrent inserts
     * @param maxBufferedRequests the number of unsent rows above which the sink applies
     *     backpressure
     * @param maxBatchSizeInBytes the maximum size of one insert before compression
     * @param maxTimeInBufferMS the maximum time that a row waits for its batch to fill
     * @param maxRecordSizeInBytes the size above which a record is a bad row
     * @param config the endpoints, the credentials and the table
     */
    public ClickHouseAsyncSink(
            ElementConverter<T, ClickHousePayload> convertor,
            int maxBatchSize,
            int maxInFlightRequests,
            int maxBufferedRequests,
            long maxBatchSizeInBytes,
            long maxTimeInBufferMS,
            long maxRecordSizeInBytes,
            ClickHouseClientConfig config) {
        this(
                ClickHouseAsyncSink.<T>builder()
                        .setElementConverter(convertor)
                        .setMaxBatchSize(maxBatchSize)
                        .setMaxInFlightRequests(maxInFlightRequests)
                        .setMaxBufferedRequests(maxBufferedRequests)
                        .setMaxBatchSizeInBytes(maxBatchSizeInBytes)
                        .setMaxTimeInBufferMS(maxTimeInBufferMS)
                        .setMaxRecordSizeInBytes(maxRecordSizeInBytes)
                        .setClickHouseClientConfig(config)
                        .buildSettings());
    }

    ClickHouseAsyncSink(SinkSettings<T> settings) {
        this.settings = settings;
    }

    /** Returns a new builder. */
    public static <T> ClickHouseAsyncSinkBuilder<T> builder() {
        return new ClickHouseAsyncSinkBuilder<>();
    }

    /** Sets the format of String and byte[] records. Typed rows ignore it. */
    public void setClickHouseFormat(ClickHouseFormat format) {
        settings.format = format;
    }

    /** Returns the format of raw records, or null if none is set. */
    public ClickHouseFormat getClickHouseFormat() {
        return settings.format;
    }

    /** For the table sink. {@code validator} runs when the job graph is built. */
    @Internal
    public void setInputValidator(Consumer<DataStream<T>> validator) {
        inputValidator = validator;
    }

    @Override
    public DataStream<T> addPreWriteTopology(DataStream<T> input) {
        if (inputValidator != null) {
            inputValidator.accept(input);
        }
        return super.addPreWriteTopology(input);
    }

    @Override
    protected final SinkSpec<T> createSpec() {
        return settings.toSpec(id, getOptions());
    }

    Map<String, String> getOptions() {
        return settings.mergeOptions();
    }
}
