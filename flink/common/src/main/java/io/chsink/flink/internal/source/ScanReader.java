package io.chsink.flink.internal.source;

import io.chsink.flink.engine.SinkException;
import io.chsink.flink.internal.decode.RowBatch;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.ExceptionUtils;

/**
 * Emits the rows of its splits. Each poll emits a whole batch, because a split can resume only
 * between batches: the order of rows with equal sorting keys changes when parts merge.
 */
final class ScanReader<T> implements SourceReader<T, ScanSplit> {
    private final SourceReaderContext context;
    private final SourceReaderMetricGroup metrics;
    private final Function<RowData, T> conversion;
    private final SplitFetcher fetcher;

    /** In the fetcher's order. The first one excludes the rows that were emitted. */
    private final Deque<ScanSplit> splits = new ArrayDeque<>();

    private boolean hasNoMoreSplits;
    private long receivedBytes;
    private volatile long pendingRowCount;

    ScanReader(ReadSpec spec, Function<RowData, T> conversion, SourceReaderContext context) {
        this.context = context;
        this.conversion = conversion;
        metrics = context.metricGroup();
        metrics.setPendingRecordsGauge(() -> pendingRowCount);
        fetcher = new SplitFetcher(spec);
    }

    @Override
    public void start() {
        requestSplitIfIdle();
    }

    @Override
    public InputStatus pollNext(ReaderOutput<T> output) throws Exception {
        SplitFetcher.Result result = fetcher.pollResult();
        if (result == null) {
            return isFinished() ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
        }
        if (result.failure != null) {
            throwFailure(result.failure);
        }
        metrics.getIOMetricGroup()
                .getNumBytesInCounter()
                .inc(result.totalReceivedBytes - receivedBytes);
        receivedBytes = result.totalReceivedBytes;
        if (result.rows == null) {
            splits.removeFirst();
            requestSplitIfIdle();
        } else {
            int rowCount = emitRows(result.rows, output);
            metrics.getIOMetricGroup().getNumRecordsInCounter().inc(rowCount);
            splits.addFirst(splits.removeFirst().withRemainder(result.remainder, rowCount));
        }
        updatePendingRowCount();
        return InputStatus.MORE_AVAILABLE;
    }

    private boolean isFinished() {
        return hasNoMoreSplits && splits.isEmpty();
    }

    private int emitRows(RowBatch rows, ReaderOutput<T> output) {
        int rowCount = 0;
        for (; rows.hasNext(); rowCount++) {
            output.collect(conversion.apply(rows.next()));
        }
        return rowCount;
    }

    private void throwFailure(Throwable failure) throws Exception {
        if (failure instanceof SinkException
                && ((SinkException) failure).getKind() == SinkException.Kind.BAD_ROW) {
            metrics.getNumRecordsInErrorsCounter().inc();
        }
        ExceptionUtils.rethrowException(failure);
    }

    private void requestSplitIfIdle() {
        if (splits.isEmpty() && !hasNoMoreSplits) {
            context.sendSplitRequest();
        }
    }

    private void updatePendingRowCount() {
        long rowCount = 0;
        for (ScanSplit split : splits) {
            rowCount += split.estimatedRowCount;
        }
        pendingRowCount = rowCount;
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
        return isFinished() ? CompletableFuture.completedFuture(null) : fetcher.getAvailability();
    }

    @Override
    public void addSplits(List<ScanSplit> newSplits) {
        splits.addAll(newSplits);
        newSplits.forEach(fetcher::addSplit);
        updatePendingRowCount();
    }

    @Override
    public void notifyNoMoreSplits() {
        hasNoMoreSplits = true;
        fetcher.notifyAvailable();
    }

    @Override
    public List<ScanSplit> snapshotState(long checkpointId) {
        return List.copyOf(splits);
    }

    @Override
    public void close() {
        fetcher.close();
    }
}
