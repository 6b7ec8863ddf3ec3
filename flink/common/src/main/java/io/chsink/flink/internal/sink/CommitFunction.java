package io.chsink.flink.internal.sink;

import io.chsink.flink.engine.SinkException;
import io.chsink.flink.internal.compat.MetricVariables;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableSummary;
import org.apache.flink.streaming.api.connector.sink2.CommittableWithLineage;
import org.apache.flink.util.Collector;

/**
 * Commits each committable once a checkpoint that holds it has completed, and emits nothing.
 *
 * <p>It precedes Flink's committer operator and replaces it, because that operator mishandles the
 * end of input in most supported releases. It cannot recover from a failure in the last commit
 * (FLINK-25920), delays restored committables (FLINK-37605), may leave a batch job's uncommitted
 * (FLINK-38370), and commits the last ones when an earlier checkpoint completes. Before 1.19 it
 * also has no metrics.
 */
final class CommitFunction
        extends RichFlatMapFunction<CommittableMessage<byte[]>, CommittableMessage<byte[]>>
        implements CheckpointedFunction, CheckpointListener {
    private static final long serialVersionUID = 1L;

    private final SinkSpec<?> spec;
    private final boolean isBatchMode;

    private transient SharedEngine sharedEngine;
    private transient ListState<byte[]> state;
    private transient List<byte[]> committablesSinceSnapshot;
    private transient NavigableMap<Long, List<byte[]>> committablesByCheckpoint;
    private transient int writerCount;

    CommitFunction(SinkSpec<?> spec, boolean isBatchMode) {
        this.spec = spec;
        this.isBatchMode = isBatchMode;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
        committablesSinceSnapshot = new ArrayList<>();
        committablesByCheckpoint = new TreeMap<>();
        sharedEngine =
                SharedEngine.openForCommits(
                        spec,
                        getRuntimeContext().getMetricGroup(),
                        FlinkCompat.getParallelism(getRuntimeContext()),
                        getRuntimeContext());
        state =
                context.getOperatorStateStore()
                        .getListState(
                                new ListStateDescriptor<>(
                                        "chsink_committables",
                                        BytePrimitiveArraySerializer.INSTANCE));
        for (byte[] restored : state.get()) {
            sharedEngine.commit(
                    SimpleVersionedSerialization.readVersionAndDeSerialize(
                                    new SinkState.Serializer(), restored)
                            .committables);
        }
    }

    @Override
    public void flatMap(
            CommittableMessage<byte[]> message, Collector<CommittableMessage<byte[]>> unused)
            throws IOException {
        sharedEngine.registerMetrics(getRuntimeContext().getMetricGroup(), () -> 0);
        if (message instanceof CommittableSummary) {
            var summary = (CommittableSummary<byte[]>) message;
            writerCount = summary.getNumberOfSubtasks();
            if (isBatchMode && summary.getNumberOfCommittables() == 0) {
                claimCommit(message.getSubtaskId(), new byte[0]);
            }
        } else if (message instanceof CommittableWithLineage) {
            byte[] committable = ((CommittableWithLineage<byte[]>) message).getCommittable();
            if (isBatchMode) {
                // The writer has finished, and Flink replays its output if this task fails.
                claimCommit(message.getSubtaskId(), committable);
                sharedEngine.commit(List.of(committable));
            } else {
                committablesSinceSnapshot.add(committable);
            }
        }
    }

    /**
     * Prevents a duplicate commit in BATCH mode. If a writer's output is lost, Flink runs the
     * writer again, and it stages the same rows under new tokens.
     */
    private void claimCommit(int writerIndex, byte[] committable) throws IOException {
        String jobId =
                MetricVariables.getSinkInstanceId(spec.id, getRuntimeContext().getMetricGroup());
        try {
            sharedEngine.engine.claimCommit(jobId, writerIndex, writerCount, committable);
        } catch (SinkException e) {
            if (e.getKind() == SinkException.Kind.CONFIG) {
                throw new SuppressRestartsException(e);
            }
            throw e;
        }
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
        if (!committablesSinceSnapshot.isEmpty()) {
            committablesByCheckpoint.put(context.getCheckpointId(), committablesSinceSnapshot);
            committablesSinceSnapshot = new ArrayList<>();
        }
        List<byte[]> pending = sharedEngine.getPendingCommits();
        committablesByCheckpoint.values().forEach(pending::addAll);
        state.clear();
        if (!pending.isEmpty()) {
            state.add(
                    SimpleVersionedSerialization.writeVersionAndSerialize(
                            new SinkState.Serializer(), new SinkState(pending, Map.of())));
        }
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) throws IOException {
        Map<Long, List<byte[]>> completed = committablesByCheckpoint.headMap(checkpointId, true);
        List<byte[]> committables = new ArrayList<>();
        completed.values().forEach(committables::addAll);
        sharedEngine.commit(committables);
        completed.clear();
    }

    @Override
    public void close() {
        if (sharedEngine != null) {
            sharedEngine.close();
        }
    }
}
