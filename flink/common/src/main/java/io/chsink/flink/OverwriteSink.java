package io.chsink.flink;

import io.chsink.flink.internal.sink.FlinkCompat;
import io.chsink.flink.internal.sink.OverwriteCommitOperator;
import io.chsink.flink.internal.sink.SinkSpec;
import java.util.Map;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.datastream.DataStream;

/** The sink for sink.overwrite. Like {@link ExactlyOnceSink}, it needs a type that can commit. */
final class OverwriteSink<T> extends ClickHouseAsyncSink<T>
        implements FlinkCompat.CommittingSink<T> {
    private static final long serialVersionUID = 1L;

    OverwriteSink(SinkSettings<T> settings) {
        super(settings);
    }

    @Override
    public DataStream<CommittableMessage<byte[]>> addPreCommitTopology(
            DataStream<CommittableMessage<byte[]>> committables) {
        return OverwriteCommitOperator.addTo(committables, createSpec());
    }

    /** Staging tables already store each row once, so no batch is staged in a file. */
    @Override
    Map<String, String> getOptions() {
        Map<String, String> options = super.getOptions();
        options.put(SinkSpec.GUARANTEE, SinkSpec.AT_LEAST_ONCE);
        return options;
    }
}
