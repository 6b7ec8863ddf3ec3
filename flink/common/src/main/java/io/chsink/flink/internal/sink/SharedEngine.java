package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.compat.ChainHandoff;
import io.chsink.flink.internal.compat.MetricVariables;
import io.chsink.flink.internal.jni.Engine;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.util.EnvironmentInformation;

/**
 * A task's engine and its metrics. A writer and the commit operator that is chained to it share
 * one, so that they have one memory limit, one set of connections and one set of metrics. Only the
 * task thread uses it.
 */
final class SharedEngine {
    /** The commit operator offers its engine, and the writer takes it. */
    private static final ChainHandoff<SharedEngine> HANDOFF = new ChainHandoff<>();

    /**
     * An unchained writer is not notified of commits. Above this count, it queries their status.
     */
    private static final int MAX_UNCHECKED_COMMITTABLES = 64;

    final Engine engine;
    private final String sinkId;
    private final SinkMetrics metrics = new SinkMetrics();
    private final Deque<byte[]> uncommitted = new ArrayDeque<>();
    private final Deque<byte[]> pendingCommits = new ArrayDeque<>();
    private BooleanSupplier tryScheduleWriterPoll = () -> false;
    private boolean isChained;
    private boolean hasRegisteredMetrics;

    private SharedEngine(
            SinkSpec<?> spec, MetricGroup group, int parallelism, RuntimeContext context)
            throws IOException {
        sinkId = spec.id;
        engine =
                Engine.open(
                        createOptions(spec, group, parallelism, context),
                        metrics,
                        spec.deadLetterHandler);
    }

    private static Map<String, String> createOptions(
            SinkSpec<?> spec, MetricGroup group, int parallelism, RuntimeContext context) {
        Map<String, String> options = new LinkedHashMap<>(spec.options);
        options.computeIfAbsent("sink.memory.group", key -> MetricVariables.getJobId(group));
        MemoryGrant.findBudgetBytes(context)
                .ifPresent(bytes -> options.putIfAbsent("sink.memory.max-bytes", bytes + "b"));
        options.putIfAbsent("sink.writers", Integer.toString(parallelism));
        options.merge(
                "sink.user-agent",
                "Flink/" + EnvironmentInformation.getVersion(),
                (userValue, flinkValue) -> flinkValue + " " + userValue);
        return options;
    }

    static SharedEngine openForCommits(
            SinkSpec<?> spec, MetricGroup group, int parallelism, RuntimeContext context)
            throws IOException {
        SharedEngine sharedEngine = new SharedEngine(spec, group, parallelism, context);
        HANDOFF.offer(sharedEngine);
        return sharedEngine;
    }

    static SharedEngine openForWrites(SinkSpec<?> spec, TaskContext task) throws IOException {
        SharedEngine offered = HANDOFF.take(candidate -> candidate.sinkId.equals(spec.id));
        if (offered == null) {
            return new SharedEngine(spec, task.metrics, task.parallelism, task.runtimeContext);
        }
        offered.isChained = true;
        return offered;
    }

    /** Only the first call has an effect, which is the writer's if the task has one. */
    void registerMetrics(MetricGroup group, LongSupplier chunkBytes) {
        if (!hasRegisteredMetrics) {
            hasRegisteredMetrics = true;
            metrics.register(group, engine, chunkBytes);
        }
    }

    /** Returns a committable for the batches staged since the last call, or an empty list. */
    List<byte[]> prepareCommit() throws IOException {
        byte[] committable = engine.prepareCommit();
        if (committable.length == 0) {
            return List.of();
        }
        uncommitted.add(committable);
        if (!isChained && uncommitted.size() > MAX_UNCHECKED_COMMITTABLES) {
            removeCommittedElsewhere();
        }
        return List.of(committable);
    }

    /** Commits finish in order, so one lookup in the staging directory covers the older ones. */
    private void removeCommittedElsewhere() throws IOException {
        int count = uncommitted.size() - MAX_UNCHECKED_COMMITTABLES / 2;
        if (engine.isCommitted(new ArrayList<>(uncommitted).get(count - 1))) {
            for (int i = 0; i < count; i++) {
                uncommitted.remove();
            }
        }
    }

    /**
     * Lets a commit continue in the background whenever {@code tryScheduleWriterPoll} returns true,
     * which guarantees that the writer will poll the engine.
     */
    void enableAsyncCommits(BooleanSupplier tryScheduleWriterPoll) {
        this.tryScheduleWriterPoll = tryScheduleWriterPoll;
    }

    /**
     * Starts the commits, and blocks until all pending ones are complete unless the writer polls.
     */
    void commit(List<byte[]> committables) throws IOException {
        for (byte[] committable : committables) {
            engine.startCommit(committable);
            pendingCommits.add(committable);
        }
        if (!tryScheduleWriterPoll.getAsBoolean()) {
            engine.finishCommits();
        }
    }

    /** Returns the committables that were passed to {@link #commit}, and are still in progress. */
    List<byte[]> getPendingCommits() throws IOException {
        removeCommitted();
        return new ArrayList<>(pendingCommits);
    }

    /** Returns the results of {@link #prepareCommit} that are not known to be committed. */
    List<byte[]> getUncommitted() throws IOException {
        removeCommitted();
        return new ArrayList<>(uncommitted);
    }

    private void removeCommitted() throws IOException {
        for (int pendingCount = engine.getPendingCommitCount();
                pendingCommits.size() > pendingCount; ) {
            if (Arrays.equals(pendingCommits.remove(), uncommitted.peek())) {
                uncommitted.remove();
            }
        }
    }

    /** Either operator may close it, since a chain's operators close together. */
    void close() {
        HANDOFF.take(candidate -> candidate == this);
        engine.close();
    }
}
