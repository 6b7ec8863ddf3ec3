package io.chsink.bench.job;

import io.chsink.bench.plan.Result;
import io.chsink.bench.plan.Result.Metric;

/** Measures the latency until a single row is visible, and the CPU usage of an idle sink. */
final class LowRateBenchmark {
    private static final int ROW_COUNT = 8;
    private static final int IDLE_MILLIS = 4000;

    /** The task's thread, its timers, and the engine's threads, which inherit the task's name. */
    private static final String SINK_THREAD_PATTERN = "Source: replay|chsink|Time Trigger";

    private LowRateBenchmark() {}

    static Result measure(BenchmarkJob job) throws Exception {
        double maxLatencyMillis = 0;
        for (int rowNumber = 1; rowNumber <= ROW_COUNT; rowNumber++) {
            long expectedRowCount = rowNumber;
            long startNanos = System.nanoTime();
            job.replay.setRowLimit(expectedRowCount);
            job.waitUntil(() -> job.table.countRows() == expectedRowCount);
            // The first row's latency includes class loading.
            if (rowNumber > 1) {
                maxLatencyMillis =
                        Math.max(maxLatencyMillis, (System.nanoTime() - startNanos) / 1e6);
            }
        }
        Thread.sleep(PipelineBuilder.TRICKLE_INTERVAL_MILLIS);
        long cpuNanosBefore = ThreadCpuTime.getNanos(SINK_THREAD_PATTERN);
        Thread.sleep(IDLE_MILLIS);
        double idleCpuMillis = (ThreadCpuTime.getNanos(SINK_THREAD_PATTERN) - cpuNanosBefore) / 1e6;
        job.finish();
        job.table.verifyRowCounts(ROW_COUNT, 0);
        return new Result()
                .with(
                        Metric.VISIBILITY_DELAY_MILLIS,
                        maxLatencyMillis - PipelineBuilder.TRICKLE_INTERVAL_MILLIS)
                .with(Metric.IDLE_CPU_PERCENT, 100 * idleCpuMillis / IDLE_MILLIS);
    }
}
