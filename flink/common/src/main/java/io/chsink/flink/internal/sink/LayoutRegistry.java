package io.chsink.flink.internal.sink;

import java.io.Serializable;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.functions.AggregateFunction;

/**
 * The record layouts of all of a sink's subtasks. It is the accumulator of a global aggregate in
 * the JobManager, so it survives task failures without a checkpoint. Only the JobManager's main
 * thread uses it.
 */
final class LayoutRegistry {
    private final Map<String, RecordLayout> layouts = new HashMap<>();
    private final Map<Integer, BitSet> startedSubtasksByParallelism = new HashMap<>();

    /** Whether it has the restored layouts of every subtask. */
    private boolean isComplete;

    /** Adds layouts from a checkpoint, unless this deployment has used a newer one. */
    void addRestored(Map<String, RecordLayout> restored, String deploymentId) {
        restored.forEach(
                (targetId, layout) ->
                        layouts.merge(
                                targetId,
                                layout,
                                (existing, added) ->
                                        existing.deploymentId.equals(deploymentId)
                                                ? existing
                                                : added));
    }

    void markStarted(int subtaskIndex, int parallelism) {
        BitSet startedSubtasks =
                startedSubtasksByParallelism.computeIfAbsent(parallelism, p -> new BitSet());
        startedSubtasks.set(subtaskIndex);
        isComplete |= startedSubtasks.cardinality() == parallelism;
    }

    void put(String targetId, RecordLayout layout) {
        layouts.put(targetId, layout);
    }

    /**
     * Keeps the first layout that is proposed. Returns null while a subtask may yet add a restored
     * layout.
     */
    RecordLayout resolve(String targetId, RecordLayout proposed, boolean waitsForSubtasks) {
        if (isComplete || !waitsForSubtasks) {
            layouts.putIfAbsent(targetId, proposed);
        }
        return layouts.get(targetId);
    }

    /** A call of the registry. Flink serializes it to the JobManager as an aggregate function. */
    interface Request extends Serializable {
        /** The result may hold only JDK classes, since Flink's RPC deserializes it. */
        String[] apply(LayoutRegistry registry);
    }

    static final class RequestFunction
            implements AggregateFunction<Void, LayoutRegistry, String[]> {
        private static final long serialVersionUID = 1L;

        private final Request request;
        private transient String[] response;

        RequestFunction(Request request) {
            this.request = request;
        }

        @Override
        public LayoutRegistry createAccumulator() {
            return new LayoutRegistry();
        }

        @Override
        public LayoutRegistry add(Void unused, LayoutRegistry registry) {
            response = request.apply(registry);
            return registry;
        }

        @Override
        public String[] getResult(LayoutRegistry registry) {
            return response;
        }

        @Override
        public LayoutRegistry merge(LayoutRegistry first, LayoutRegistry second) {
            throw new UnsupportedOperationException("A global aggregate has one accumulator.");
        }
    }
}
