package io.chsink.flink;

import io.chsink.flink.internal.sink.CommitTopology;
import io.chsink.flink.internal.sink.FlinkCompat;
import io.chsink.flink.internal.sink.SinkSpec;
import io.chsink.flink.internal.sink.StagingDirectory;
import java.util.Map;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A class of its own, because Flink adds commit operators to any sink whose type can commit. */
final class ExactlyOnceSink<T> extends ClickHouseAsyncSink<T>
        implements FlinkCompat.CommittingSink<T> {
    private static final long serialVersionUID = 1L;

    /** Set while the job graph is built, before Flink serializes the sink for its writers. */
    private String defaultStagingDir;

    ExactlyOnceSink(SinkSettings<T> settings) {
        super(settings);
    }

    @Override
    public DataStream<T> addPreWriteTopology(DataStream<T> input) {
        StreamExecutionEnvironment env = input.getExecutionEnvironment();
        CommitTopology.checkCheckpointing(env);
        if (!super.getOptions().containsKey(SinkSpec.STAGING_DIR)) {
            defaultStagingDir = StagingDirectory.findForJob(env);
        }
        return super.addPreWriteTopology(input);
    }

    @Override
    public DataStream<CommittableMessage<byte[]>> addPreCommitTopology(
            DataStream<CommittableMessage<byte[]>> committables) {
        return CommitTopology.addCommitOperator(committables, createSpec());
    }

    @Override
    Map<String, String> getOptions() {
        Map<String, String> options = super.getOptions();
        options.computeIfAbsent(SinkSpec.STAGING_DIR, key -> defaultStagingDir);
        return options;
    }
}
