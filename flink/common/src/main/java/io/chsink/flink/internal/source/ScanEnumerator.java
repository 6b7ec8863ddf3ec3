package io.chsink.flink.internal.source;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.FlinkRuntimeException;

/** Plans the splits once, and assigns one for each request of a reader. */
final class ScanEnumerator implements SplitEnumerator<ScanSplit, EnumeratorState> {
    private final ReadSpec spec;
    private final SplitEnumeratorContext<ScanSplit> context;

    /** A metric reporter's thread reads its size. */
    private final Queue<ScanSplit> unassignedSplits;

    private final Set<Integer> waitingSubtasks = new LinkedHashSet<>();
    private boolean isPlanned;
    private volatile boolean isClosed;

    ScanEnumerator(
            ReadSpec spec, SplitEnumeratorContext<ScanSplit> context, EnumeratorState state) {
        this.spec = spec;
        this.context = context;
        unassignedSplits = new LinkedBlockingQueue<>(state.unassignedSplits);
        isPlanned = state.isPlanned;
    }

    @Override
    public void start() {
        // Flink 1.17 has no metric group for enumerators.
        if (context.metricGroup() != null) {
            context.metricGroup().setUnassignedSplitsGauge(() -> (long) unassignedSplits.size());
        }
        if (!isPlanned) {
            int parallelism = context.currentParallelism();
            context.callAsync(() -> ScanSplit.planSplits(spec, parallelism), this::acceptPlan);
        }
    }

    private void acceptPlan(List<ScanSplit> splits, Throwable failure) {
        if (isClosed) {
            return;
        }
        if (failure != null) {
            throw new FlinkRuntimeException(
                    "Cannot plan the ClickHouse scan: " + failure.getMessage(), failure);
        }
        isPlanned = true;
        unassignedSplits.addAll(splits);
        assignSplits();
    }

    @Override
    public void handleSplitRequest(int subtask, String hostname) {
        waitingSubtasks.add(subtask);
        assignSplits();
    }

    /** The subtask has failed. It requests a split again when it restarts. */
    @Override
    public void addSplitsBack(List<ScanSplit> splits, int subtask) {
        waitingSubtasks.remove(subtask);
        unassignedSplits.addAll(splits);
    }

    @Override
    public void addReader(int subtask) {}

    private void assignSplits() {
        if (!isPlanned) {
            return;
        }
        waitingSubtasks.retainAll(context.registeredReaders().keySet());
        for (int subtask : waitingSubtasks) {
            if (unassignedSplits.isEmpty()) {
                context.signalNoMoreSplits(subtask);
            } else {
                context.assignSplit(unassignedSplits.remove(), subtask);
            }
        }
        waitingSubtasks.clear();
    }

    @Override
    public EnumeratorState snapshotState(long checkpointId) {
        return new EnumeratorState(isPlanned, List.copyOf(unassignedSplits));
    }

    /** Flink then interrupts the thread that plans. */
    @Override
    public void close() {
        isClosed = true;
    }
}
