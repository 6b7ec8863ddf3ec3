package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.compat.CheckpointNotifications;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Stages rows, and commits them itself once their checkpoint has completed. It has the operator and
 * the state format of the at-least-once writer, so a job can switch between the two.
 */
final class AfterCheckpointWriter<T> implements FlinkCompat.Writer<T> {
    /**
     * An empty committable, which commits nothing. It terminates this writer's lists, to
     * distinguish them from an exactly-once writer's, which are copies of its Commit operator's.
     */
    private static final byte[] STATE_MARKER = new byte[0];

    private final boolean isBatchMode;
    private final SharedEngine sharedEngine;
    private final ClickHouseWriter<T> writer;
    private final NavigableMap<Long, List<byte[]>> committablesByCheckpoint = new TreeMap<>();
    private List<byte[]> committablesSinceSnapshot = new ArrayList<>();
    private boolean isClosed;

    AfterCheckpointWriter(
            SinkSpec<T> spec, TaskContext task, Collection<SinkState> states, boolean isBatchMode)
            throws IOException {
        this.isBatchMode = isBatchMode;
        CheckpointNotifications.subscribe(task.runtimeContext, this::commitUpTo);
        sharedEngine =
                SharedEngine.openForCommits(
                        spec, task.metrics, task.parallelism, task.runtimeContext);
        try {
            for (SinkState state : states) {
                sharedEngine.commit(state.committables);
            }
            // It takes over the shared engine, and keeps the uncommitted committables in its state.
            writer = new ClickHouseWriter<>(spec, task, states);
        } catch (IOException | RuntimeException | Error e) {
            sharedEngine.close();
            throw e;
        }
    }

    /** For a job that switches to exactly-once, whose new Commit operator has no state. */
    static void commitRestored(SinkSpec<?> spec, TaskContext task, Collection<SinkState> states)
            throws IOException {
        List<byte[]> committables = new ArrayList<>();
        for (SinkState state : states) {
            if (state.committables.stream()
                    .anyMatch(committable -> Arrays.equals(committable, STATE_MARKER))) {
                committables.addAll(state.committables);
            }
        }
        if (committables.isEmpty()) {
            return;
        }
        SharedEngine sharedEngine =
                SharedEngine.openForCommits(
                        spec, task.metrics, task.parallelism, task.runtimeContext);
        try {
            sharedEngine.commit(committables);
        } finally {
            sharedEngine.close();
        }
    }

    @Override
    public void write(T record, Context context) throws IOException {
        writer.write(record, context);
    }

    @Override
    public void flush(boolean endOfInput) throws IOException {
        writer.flush(endOfInput);
        committablesSinceSnapshot.addAll(writer.prepareCommit());
        if (endOfInput && isBatchMode) {
            sharedEngine.commit(committablesSinceSnapshot);
        }
    }

    @Override
    public Collection<byte[]> prepareCommit() {
        return List.of();
    }

    @Override
    public List<SinkState> snapshotState(long checkpointId) throws IOException {
        if (!committablesSinceSnapshot.isEmpty()) {
            committablesByCheckpoint.put(checkpointId, committablesSinceSnapshot);
            committablesSinceSnapshot = new ArrayList<>();
        }
        List<SinkState> states = writer.snapshotState(checkpointId);
        for (SinkState state : states) {
            if (!state.committables.isEmpty()) {
                state.committables.add(STATE_MARKER);
            }
        }
        return states;
    }

    @Override
    public void close() {
        isClosed = true;
        writer.close();
    }

    private void commitUpTo(long checkpointId) throws IOException {
        if (isClosed) {
            return;
        }
        Map<Long, List<byte[]>> completed = committablesByCheckpoint.headMap(checkpointId, true);
        List<byte[]> committables = new ArrayList<>();
        completed.values().forEach(committables::addAll);
        completed.clear();
        sharedEngine.commit(committables);
    }
}
