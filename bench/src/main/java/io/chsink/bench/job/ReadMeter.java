package io.chsink.bench.job;

import io.chsink.bench.plan.Result;

/** Sums the rows, the elapsed time and the CPU time of the passes of a {@link ReadBenchmark}. */
final class ReadMeter {
    /** Prevents the JIT compiler from eliminating the reads. */
    static volatile long checksum;

    private long rowCount;
    private long passRowCount;
    private long elapsedNanos;
    private long clientCpuNanos;
    private double serverCpuNanos;

    synchronized void startPass() {
        addClocks(-1);
    }

    synchronized void endPass(long newRowCount, long newChecksum) {
        addClocks(1);
        passRowCount = newRowCount;
        rowCount += newRowCount;
        checksum = newChecksum;
    }

    private void addClocks(int sign) {
        elapsedNanos += sign * System.nanoTime();
        clientCpuNanos += sign * ClickHouseServer.getCpuNanos(ProcessHandle.current());
        serverCpuNanos += sign * ClickHouseServer.DEFAULT.getCpuNanos();
    }

    /** Throws unless the last pass read that many rows, so that lost rows yield no result. */
    synchronized void verifyPassRowCount(long expectedRowCount) {
        if (passRowCount != expectedRowCount) {
            throw new IllegalStateException(
                    "Expected %d rows, but read %d.".formatted(expectedRowCount, passRowCount));
        }
    }

    synchronized long getElapsedMillis() {
        return elapsedNanos / 1_000_000;
    }

    synchronized Result getResult() {
        return Result.of(rowCount, elapsedNanos, clientCpuNanos, serverCpuNanos);
    }
}
