package io.chsink.bench.job;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Controls which rows the running job's {@link ReplaySource} emits, and when. The job runs in this
 * JVM, so the benchmark thread and the source's task threads share this object.
 */
final class ReplayController {
    static volatile ReplayController current;

    final Object[] pool;
    final AtomicLong emittedRowCount = new AtomicLong();
    private volatile long rowLimit;
    private volatile boolean isEnded;

    // Guarded by this.
    private CompletableFuture<Void> limitChanged = new CompletableFuture<>();
    private int readerCount;

    ReplayController(Object[] pool) {
        this.pool = pool;
    }

    /** Lets the source run until it has emitted {@code newRowLimit} rows in total. */
    synchronized void setRowLimit(long newRowLimit) {
        rowLimit = newRowLimit;
        CompletableFuture<Void> previousFuture = limitChanged;
        limitChanged = new CompletableFuture<>();
        previousFuture.complete(null);
    }

    synchronized void endInput() {
        isEnded = true;
        setRowLimit(0);
    }

    synchronized void registerReader() {
        readerCount++;
    }

    synchronized int getReaderCount() {
        return readerCount;
    }

    long getRemainingRowCount() {
        return Math.max(0, rowLimit - emittedRowCount.get());
    }

    boolean hasEnded() {
        return isEnded;
    }

    synchronized CompletableFuture<Void> getAvailabilityFuture() {
        return isEnded || getRemainingRowCount() > 0
                ? CompletableFuture.completedFuture(null)
                : limitChanged;
    }
}
