package io.chsink.flink.internal.source;

import io.chsink.flink.internal.decode.RowBatch;
import io.chsink.flink.internal.jni.NativeSource;
import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;

/** Reads splits in order on a thread of its own, so that a slow server delays no checkpoint. */
final class SplitFetcher {
    /** A checkpoint waits for the end of a batch, so a batch must be short under backpressure. */
    static final int BATCH_ROW_COUNT = 1024;

    /** Enough rows for several scheduler time slices. A larger batch is queued alone. */
    private static final int MAX_QUEUED_BYTES = 8 << 20;

    /** A batch, the end of the current split, or a failure. */
    static final class Result {
        /** Null at the end of a split. */
        RowBatch rows;

        byte[] remainder;
        long totalReceivedBytes;
        Throwable failure;
        private int queuedBytes;
    }

    private final ReadSpec spec;
    private final BlockingQueue<ScanSplit> splits = new LinkedBlockingQueue<>();
    private final BlockingQueue<Result> results = new LinkedBlockingQueue<>();
    private final Semaphore freeBytes = new Semaphore(MAX_QUEUED_BYTES);
    private final WorkerThread thread;

    /** Only the task's thread replaces it. */
    private volatile CompletableFuture<Void> availability = new CompletableFuture<>();

    SplitFetcher(ReadSpec spec) {
        this.spec = spec;
        thread = new WorkerThread("chsink scan", this::readSplits);
    }

    void addSplit(ScanSplit split) {
        splits.add(split);
    }

    /** Returns null if nothing is ready. */
    Result pollResult() {
        Result result = results.poll();
        if (result != null) {
            freeBytes.release(result.queuedBytes);
        }
        return result;
    }

    CompletableFuture<Void> getAvailability() {
        if (availability.isDone()) {
            availability = new CompletableFuture<>();
        }
        // After the replacement, so that no result is queued unnoticed.
        if (!results.isEmpty()) {
            notifyAvailable();
        }
        return availability;
    }

    /** Completes the future of {@link #getAvailability}. */
    void notifyAvailable() {
        availability.complete(null);
    }

    void close() {
        thread.stop();
    }

    private void readSplits() throws InterruptedException {
        ScanSplit firstSplit = splits.take();
        try (NativeSource source = spec.openSource()) {
            for (ScanSplit split = firstSplit; ; split = splits.take()) {
                readSplit(source, split);
            }
        } catch (IOException | RuntimeException | Error e) {
            Result result = new Result();
            result.failure = e;
            putResult(result);
        }
    }

    private void readSplit(NativeSource source, ScanSplit split)
            throws IOException, InterruptedException {
        source.startScan(split.range, BATCH_ROW_COUNT);
        byte[][] remainder = new byte[1][];
        byte[][] rows;
        do {
            rows = source.readBatch(remainder);
            Result result = new Result();
            result.rows = rows == null ? null : new RowBatch(rows, spec.rowType.getFieldCount());
            result.queuedBytes =
                    rows == null
                            ? 0
                            : (int) Math.min(result.rows.getSizeInBytes(), MAX_QUEUED_BYTES);
            result.remainder = remainder[0];
            result.totalReceivedBytes = source.getReceivedBytes();
            putResult(result);
        } while (rows != null);
    }

    private void putResult(Result result) throws InterruptedException {
        freeBytes.acquire(result.queuedBytes);
        results.add(result);
        notifyAvailable();
    }
}
