package io.chsink.bench.job;

import com.sun.management.ThreadMXBean;
import io.chsink.bench.data.Workload;
import io.chsink.bench.plan.Case;
import io.chsink.bench.plan.Result;
import io.chsink.bench.plan.Result.Metric;
import io.chsink.bench.plan.Variant;
import java.lang.management.ManagementFactory;

/**
 * Measures throughput, from the first row written to an idle sink until the last is stored, and the
 * server's CPU time until its merges have ended.
 */
final class ThroughputBenchmark {
    private static final int SAMPLE_INTERVAL_MILLIS = 150;
    private static final String JIT_THREAD_PATTERN = "C[12] Compiler";

    /** The number of invocations after which the optimizing JIT compiler compiles a method. */
    private static final int JIT_THRESHOLD_ROW_COUNT = 15_000;

    private static final int COLD_START_ROW_COUNT = 1_000_000;

    private record Snapshot(
            long nanos, long clientCpuNanos, double serverCpuNanos, long heapBytes) {
        static Snapshot capture(BenchmarkTable table) {
            return new Snapshot(
                    System.nanoTime(),
                    ClickHouseServer.getCpuNanos(ProcessHandle.current()),
                    table.getServerCpuNanos(),
                    ((ThreadMXBean) ManagementFactory.getThreadMXBean())
                            .getTotalThreadAllocatedBytes());
        }
    }

    private ThroughputBenchmark() {}

    /**
     * Each chsink job generates code for SQL and for objects, which an earlier job cannot warm up.
     * The peer generates no code, and an in-job warm-up would leave it a partial batch that would
     * count toward the measured time.
     */
    static boolean needsInJobWarmUp(Case benchmarkCase) {
        return benchmarkCase.variant() != Variant.PEER
                && benchmarkCase.workload().getTextFormat() == null;
    }

    static Result measure(
            BenchmarkJob job, Case benchmarkCase, long durationMillis, Profiler profiler)
            throws Exception {
        if (needsInJobWarmUp(benchmarkCase)) {
            warmUpInJob(job, benchmarkCase);
        }
        MemoryReporter.getAndResetPeakMiB();
        long warmUpRowCount = job.replay.emittedRowCount.get();
        profiler.start();
        Snapshot start = Snapshot.capture(job.table);
        job.replay.setRowLimit(Long.MAX_VALUE);
        Thread.sleep(durationMillis);
        job.finish();
        job.table.flushDistributedQueue();
        Snapshot end = Snapshot.capture(job.table);
        profiler.stop();
        job.table.waitForMerges();
        double serverCpuNanos = job.table.getServerCpuNanos() - start.serverCpuNanos;

        long emittedRowCount = job.replay.emittedRowCount.get();
        job.table.verifyRowCounts(
                getExpectedRowCount(benchmarkCase, emittedRowCount),
                getExpectedDeadLetterCount(benchmarkCase, emittedRowCount));
        long measuredRowCount = emittedRowCount - warmUpRowCount;
        return Result.of(
                        measuredRowCount,
                        end.nanos - start.nanos,
                        end.clientCpuNanos - start.clientCpuNanos,
                        serverCpuNanos)
                .with(
                        Metric.HEAP_BYTES_PER_ROW,
                        (end.heapBytes - start.heapBytes) / (double) measuredRowCount)
                .with(Metric.NATIVE_MIB, MemoryReporter.getAndResetPeakMiB());
    }

    /** Measures a job's first rows, including the opening of its tables and JIT compilation. */
    static Result measureColdStart(BenchmarkJob job, Profiler profiler) throws Exception {
        profiler.start();
        Snapshot start = Snapshot.capture(job.table);
        job.replay.setRowLimit(COLD_START_ROW_COUNT);
        job.waitUntil(() -> job.replay.getRemainingRowCount() == 0);
        job.finish();
        Snapshot end = Snapshot.capture(job.table);
        profiler.stop();
        job.table.verifyRowCounts(COLD_START_ROW_COUNT, 0);
        long clientCpuNanos = end.clientCpuNanos - start.clientCpuNanos;
        double serverCpuNanos = end.serverCpuNanos - start.serverCpuNanos;
        return Result.of(
                        COLD_START_ROW_COUNT,
                        end.nanos - start.nanos,
                        clientCpuNanos,
                        serverCpuNanos)
                .with(Metric.TOTAL_CPU_SECONDS, (clientCpuNanos + serverCpuNanos) / 1e9)
                .with(Metric.NATIVE_MIB, MemoryReporter.getAndResetPeakMiB());
    }

    private static long getExpectedRowCount(Case benchmarkCase, long emittedRowCount) {
        return benchmarkCase.variant().storesRows()
                ? emittedRowCount - getExpectedDeadLetterCount(benchmarkCase, emittedRowCount)
                : 0;
    }

    private static long getExpectedDeadLetterCount(Case benchmarkCase, long emittedRowCount) {
        return benchmarkCase.variant() == Variant.BAD_ROWS
                ? Workload.countBadRows(emittedRowCount)
                : 0;
    }

    /** Writes until the JIT compiler is idle for two samples, or {@code maxMillis} has elapsed. */
    static void warmUp(BenchmarkJob job, long maxMillis) throws Exception {
        job.replay.setRowLimit(Long.MAX_VALUE);
        job.waitUntil(() -> job.replay.emittedRowCount.get() > 0);
        for (int sampleIndex = 0, idleSampleCount = 0;
                sampleIndex < maxMillis / SAMPLE_INTERVAL_MILLIS && idleSampleCount < 2;
                sampleIndex++) {
            long jitCpuNanos = ThreadCpuTime.getNanos(JIT_THREAD_PATTERN);
            long processCpuNanos = ClickHouseServer.getCpuNanos(ProcessHandle.current());
            Thread.sleep(SAMPLE_INTERVAL_MILLIS);
            jitCpuNanos = Math.abs(ThreadCpuTime.getNanos(JIT_THREAD_PATTERN) - jitCpuNanos);
            processCpuNanos =
                    ClickHouseServer.getCpuNanos(ProcessHandle.current()) - processCpuNanos;
            idleSampleCount =
                    jitCpuNanos <= processCpuNanos / 8
                                    && job.replay.emittedRowCount.get() > JIT_THRESHOLD_ROW_COUNT
                            ? idleSampleCount + 1
                            : 0;
        }
    }

    /**
     * Warms up {@code job}, waits until its rows are stored, and truncates the table to cancel
     * merges.
     */
    private static void warmUpInJob(BenchmarkJob job, Case benchmarkCase) throws Exception {
        warmUp(job, 40_000);
        job.replay.setRowLimit(0);
        Thread.sleep(30);
        if (benchmarkCase.variant().usesCheckpoints()) {
            job.triggerCheckpoint();
        }
        job.waitUntil(
                () ->
                        job.table.countRows()
                                == getExpectedRowCount(
                                        benchmarkCase, job.replay.emittedRowCount.get()));
        job.table.truncate();
    }
}
