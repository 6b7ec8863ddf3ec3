package io.chsink.flink.internal.sink;

import io.chsink.flink.writer.FlinkLine;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.StatefulSink;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.runtime.state.storage.FileSystemCheckpointStorage;
import org.apache.flink.streaming.api.CheckpointingMode;
import org.apache.flink.streaming.api.connector.sink2.WithPreCommitTopology;
import org.apache.flink.streaming.api.connector.sink2.WithPreWriteTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The code that is specific to Flink 1.17 to 1.20. Each jar has its own version of this class. */
@Internal
public final class FlinkCompat {
    private FlinkCompat() {}

    /** What all of the connector's writers implement. */
    interface Writer<T> extends FlinkLine.Writer<T> {}

    /** A sink without a committer. */
    public abstract static class BaseSink<T>
            implements StatefulSink<T, SinkState>, WithPreWriteTopology<T> {
        private static final long serialVersionUID = 1L;

        private final SinkPlan plan = new SinkPlan();

        protected BaseSink() {}

        protected abstract SinkSpec<T> createSpec();

        @Override
        public DataStream<T> addPreWriteTopology(DataStream<T> input) {
            return plan.prepareInput(input, createSpec());
        }

        @Override
        public FlinkLine.Writer<T> createWriter(InitContext context) throws IOException {
            return restoreWriter(context, List.of());
        }

        @Override
        public FlinkLine.Writer<T> restoreWriter(InitContext context, Collection<SinkState> state)
                throws IOException {
            TaskContext task =
                    new TaskContext(
                            context.metricGroup(),
                            context.getProcessingTimeService(),
                            context.getNumberOfParallelSubtasks(),
                            context.getRestoredCheckpointId(),
                            context);
            return plan.createWriter(createSpec(), task, state);
        }

        @Override
        public SimpleVersionedSerializer<SinkState> getWriterStateSerializer() {
            return new SinkState.Serializer();
        }
    }

    /** The committer interfaces, which only an exactly-once sink implements. */
    public interface CommittingSink<T> extends WithPreCommitTopology<T, byte[]> {
        @Override
        default Committer<byte[]> createCommitter() {
            return CommitTopology.createNoOpCommitter();
        }

        @Override
        default SimpleVersionedSerializer<byte[]> getCommittableSerializer() {
            return new CommittableSerializer();
        }
    }

    static <T> TypeSerializer<T> createSerializer(DataStream<T> input) {
        return input.getType().createSerializer(input.getExecutionConfig());
    }

    static int getParallelism(RuntimeContext context) {
        return context.getNumberOfParallelSubtasks();
    }

    static boolean hasExactlyOnceCheckpoints(StreamExecutionEnvironment env) {
        return env.getCheckpointConfig().getCheckpointingMode() == CheckpointingMode.EXACTLY_ONCE;
    }

    /** Returns null if the job configures none. */
    static String getCheckpointDirectory(StreamExecutionEnvironment env) {
        Object storage = env.getCheckpointConfig().getCheckpointStorage();
        return storage instanceof FileSystemCheckpointStorage
                ? ((FileSystemCheckpointStorage) storage).getCheckpointPath().toString()
                : env.getConfiguration().get(CheckpointingOptions.CHECKPOINTS_DIRECTORY);
    }
}
