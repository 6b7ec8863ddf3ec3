package io.chsink.flink.chaos;

import io.chsink.flink.internal.decode.RecordDecoder;
import io.chsink.flink.internal.source.ReadSpec;
import io.chsink.flink.internal.source.ScanSource;
import io.chsink.flink.internal.source.ScanSplit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;

/**
 * The real scan, paused between batches without blocking checkpoints. Files control it, so it also
 * works in another process: a reader that deletes {@link #STEP} advances by one batch.
 */
final class GatedSource<T> extends ScanSource<T> {
    static final String STEP = "step";
    static final String FAIL = "fail";

    /** While this file exists, the readers do not pause. */
    static final String OPEN = "open";

    private static final long serialVersionUID = 1L;

    private final String directory;
    private final boolean forgetsPositions;

    /** With {@code forgetsPositions}, a checkpoint has each split as it was assigned. */
    GatedSource(
            Map<String, String> options,
            RecordDecoder<T> decoder,
            Path directory,
            boolean forgetsPositions) {
        super(new ReadSpec(options, decoder.rowType), decoder);
        this.directory = directory.toString();
        this.forgetsPositions = forgetsPositions;
    }

    @Override
    public SourceReader<T, ScanSplit> createReader(SourceReaderContext context) {
        return new Reader(super.createReader(context));
    }

    @SuppressWarnings("try") // close() throws what SourceReader.close declares.
    private final class Reader implements SourceReader<T, ScanSplit> {
        private final SourceReader<T, ScanSplit> delegate;
        private final Map<String, ScanSplit> assignedSplits = new HashMap<>();

        Reader(SourceReader<T, ScanSplit> delegate) {
            this.delegate = delegate;
        }

        @Override
        public InputStatus pollNext(ReaderOutput<T> output) throws Exception {
            if (Files.deleteIfExists(Path.of(directory, FAIL))) {
                throw new IOException("Failure injected by the test.");
            }
            boolean mayAdvance =
                    delegate.isAvailable().isDone()
                            && (Files.exists(Path.of(directory, OPEN))
                                    || Files.deleteIfExists(Path.of(directory, STEP)));
            return mayAdvance ? delegate.pollNext(output) : InputStatus.NOTHING_AVAILABLE;
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            return new CompletableFuture<Void>().completeOnTimeout(null, 5, TimeUnit.MILLISECONDS);
        }

        @Override
        public List<ScanSplit> snapshotState(long checkpointId) {
            return delegate.snapshotState(checkpointId).stream()
                    .map(split -> forgetsPositions ? assignedSplits.get(split.splitId()) : split)
                    .collect(Collectors.toList());
        }

        @Override
        public void addSplits(List<ScanSplit> splits) {
            splits.forEach(split -> assignedSplits.put(split.splitId(), split));
            delegate.addSplits(splits);
        }

        @Override
        public void start() {
            delegate.start();
        }

        @Override
        public void notifyNoMoreSplits() {
            delegate.notifyNoMoreSplits();
        }

        @Override
        public void close() throws Exception {
            delegate.close();
        }
    }
}
