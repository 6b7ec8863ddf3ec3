package io.chsink.flink.internal.sink;

import java.util.OptionalLong;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;

/** Derives {@code sink.memory.max-bytes} from the native memory that a TaskManager was given. */
final class MemoryGrant {
    private static final long DEFAULT_BUDGET_BYTES = 128L << 20;

    /** The JVM overhead of a default TaskManager, into which the default budget fits. */
    private static final long DEFAULT_OVERHEAD_BYTES = 192L << 20;

    private static final long MAX_BUDGET_BYTES = 1L << 30;

    /** Local execution sets the task off-heap size to this, which stands for no limit. */
    private static final long UNLIMITED_BYTES = 1L << 40;

    private MemoryGrant() {}

    /** {@code context} may be null. */
    static OptionalLong findBudgetBytes(RuntimeContext context) {
        return context instanceof StreamingRuntimeContext
                ? computeBudgetBytes(
                        ((StreamingRuntimeContext) context)
                                .getTaskManagerRuntimeInfo()
                                .getConfiguration())
                : OptionalLong.empty();
    }

    /**
     * Other code uses this memory too, so the sink takes half of the task off-heap memory and a
     * quarter of the additional JVM overhead. Each slot may run another job with a budget of its
     * own, so a job gets one slot's part of that. The result is empty below twice the default,
     * because a single writer gets only half of an explicit budget.
     */
    static OptionalLong computeBudgetBytes(Configuration taskManager) {
        long offHeapBytes = getBytes(taskManager, TaskManagerOptions.TASK_OFF_HEAP_MEMORY);
        // The start scripts and the resource managers set both bounds to the derived size.
        long overheadBytes = getBytes(taskManager, TaskManagerOptions.JVM_OVERHEAD_MIN);
        long grantedBytes =
                offHeapBytes / 2 + Math.max(0, overheadBytes - DEFAULT_OVERHEAD_BYTES) / 4;
        int slotCount = Math.max(1, taskManager.get(TaskManagerOptions.NUM_TASK_SLOTS));
        long budgetBytes = DEFAULT_BUDGET_BYTES + grantedBytes / slotCount;
        return offHeapBytes >= UNLIMITED_BYTES || budgetBytes < 2 * DEFAULT_BUDGET_BYTES
                ? OptionalLong.empty()
                : OptionalLong.of(Math.min(budgetBytes, MAX_BUDGET_BYTES));
    }

    private static long getBytes(Configuration taskManager, ConfigOption<MemorySize> option) {
        return taskManager.get(option).getBytes();
    }
}
