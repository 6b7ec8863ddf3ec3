package io.chsink.flink.internal.table;

import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.data.RowData;

/**
 * Provides a sink together with the operators in front of it. The planner builds the job from the
 * {@link DataStreamSinkProvider}, but takes lineage only from a {@link SinkV2Provider}, so this is
 * both. LineageTest and MovedRowsTest assert each half.
 */
final class TopologyProvider implements DataStreamSinkProvider, SinkV2Provider {
    private final Sink<RowData> sink;
    private final BiFunction<ProviderContext, DataStream<RowData>, DataStreamSink<?>> topology;

    TopologyProvider(
            Sink<RowData> sink,
            BiFunction<ProviderContext, DataStream<RowData>, DataStreamSink<?>> topology) {
        this.sink = sink;
        this.topology = topology;
    }

    @Override
    public DataStreamSink<?> consumeDataStream(ProviderContext context, DataStream<RowData> rows) {
        return topology.apply(context, rows);
    }

    @Override
    public Sink<RowData> createSink() {
        return sink;
    }

    /** The topology sets the parallelism of its operators. */
    @Override
    public Optional<Integer> getParallelism() {
        return Optional.empty();
    }
}
