package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.lineage.LineageTable;
import io.chsink.flink.internal.lineage.TableDataset;
import io.chsink.flink.writer.FlinkLine;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreCommitTopology;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreWriteTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.apache.flink.streaming.api.lineage.LineageVertexProvider;

/** The code that is specific to Flink 2.x. Each jar has its own version of this class. */
@Internal
public final class FlinkCompat {
    private FlinkCompat() {}

    /** What all of the connector's writers implement. */
    interface Writer<T> extends FlinkLine.Writer<T> {}

    /** A sink without a committer. */
    public abstract static class BaseSink<T>
            implements Sink<T>,
                    SupportsWriterState<T, SinkState>,
                    SupportsPreWriteTopology<T>,
                    LineageVertexProvider {
        private static final long serialVersionUID = 1L;

        private final SinkPlan plan = new SinkPlan();

        protected BaseSink() {}

        protected abstract SinkSpec<T> createSpec();

        @Override
        public DataStream<T> addPreWriteTopology(DataStream<T> input) {
            return plan.prepareInput(input, createSpec());
        }

        /** Lazy, because the config may change between sinkTo and the start of the job. */
        @Override
        public LineageVertex getLineageVertex() {
            return () -> TableDataset.fromTables(LineageTable.fromOptions(createSpec().options));
        }

        @Override
        public FlinkLine.Writer<T> createWriter(WriterInitContext context) throws IOException {
            return restoreWriter(context, List.of());
        }

        @Override
        public FlinkLine.Writer<T> restoreWriter(
                WriterInitContext context, Collection<SinkState> state) throws IOException {
            TaskContext task =
                    new TaskContext(
                            context.metricGroup(),
                            context.getProcessingTimeService(),
                            context.getTaskInfo().getNumberOfParallelSubtasks(),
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
    public interface CommittingSink<T>
            extends SupportsCommitter<byte[]>, SupportsPreCommitTopology<byte[], byte[]> {
        @Override
        default Committer<byte[]> createCommitter(CommitterInitContext context) {
            return CommitTopology.createNoOpCommitter();
        }

        @Override
        default SimpleVersionedSerializer<byte[]> getCommittableSerializer() {
            return new CommittableSerializer();
        }

        @Override
        default SimpleVersionedSerializer<byte[]> getWriteResultSerializer() {
            return getCommittableSerializer();
        }
    }

    static <T> TypeSerializer<T> createSerializer(DataStream<T> input) {
        return input.getType().createSerializer(input.getExecutionConfig().getSerializerConfig());
    }

    static int getParallelism(RuntimeContext context) {
        return context.getTaskInfo().getNumberOfParallelSubtasks();
    }

    static boolean hasExactlyOnceCheckpoints(StreamExecutionEnvironment env) {
        return env.getCheckpointConfig().getCheckpointingConsistencyMode()
                == CheckpointingMode.EXACTLY_ONCE;
    }

    /** Returns null if the job configures none. */
    static String getCheckpointDirectory(StreamExecutionEnvironment env) {
        return env.getConfiguration().get(CheckpointingOptions.CHECKPOINTS_DIRECTORY);
    }
}
