package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.OptionalLong;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.taskexecutor.TaskExecutorResourceUtils;
import org.junit.jupiter.api.Test;

class MemoryGrantTest {
    private static OptionalLong computeBudgetBytes(String offHeapSize, String overheadSize) {
        return computeBudgetBytes(offHeapSize, overheadSize, 1);
    }

    private static OptionalLong computeBudgetBytes(
            String offHeapSize, String overheadSize, int slotCount) {
        return MemoryGrant.computeBudgetBytes(
                Configuration.fromMap(
                        Map.of(
                                "taskmanager.memory.task.off-heap.size",
                                offHeapSize,
                                "taskmanager.memory.jvm-overhead.min",
                                overheadSize,
                                "taskmanager.numberOfTaskSlots",
                                Integer.toString(slotCount))));
    }

    @Test
    void defaultAndLocalTaskManagersKeepTheDefaultBudget() {
        assertThat(MemoryGrant.computeBudgetBytes(new Configuration())).isEmpty();
        assertThat(
                        MemoryGrant.computeBudgetBytes(
                                TaskExecutorResourceUtils.adjustForLocalExecution(
                                        new Configuration())))
                .isEmpty();
        assertThat(computeBudgetBytes("128m", "192m")).isEmpty();
    }

    @Test
    void budgetGrowsWithOffHeapMemoryAndOverhead() {
        assertThat(computeBudgetBytes("512m", "192m")).hasValue(384L << 20);
        assertThat(computeBudgetBytes("0", "1g")).hasValue(336L << 20);
        assertThat(computeBudgetBytes("16g", "1g")).hasValue(1L << 30);
    }

    @Test
    void jobsInAllSlotsTogetherStayWithinTheGrant() {
        // The off-heap size covers the default budgets of three further jobs.
        assertThat(computeBudgetBytes("384m", "192m", 4)).isEmpty();
        assertThat(computeBudgetBytes("2g", "192m", 4)).hasValue(384L << 20);
    }
}
