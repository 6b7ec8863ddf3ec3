package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.encode.BadRowException;
import io.chsink.flink.internal.jni.Engine;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Encodes records into one chunk for each table, and passes full chunks to the engine, which
 * batches and sends them. The task thread runs all its methods and its timer.
 */
final class ClickHouseWriter<T> implements FlinkCompat.Writer<T> {
    private static final Logger LOG = LoggerFactory.getLogger(Engine.LOGGER_NAME);

    /** Small enough for the CPU's cache; large enough to amortize a JNI call over wide rows. */
    private static final int MAX_CHUNK_BYTES = 768 * 1024;

    /** The native memory limit for the chunks of all tables together. */
    private static final int MAX_CHUNK_MEMORY_BYTES = 8 * 1024 * 1024;

    /** The limit for the data in all chunks. It is lower, because their capacity grows in steps. */
    private static final int MAX_BUFFERED_BYTES = MAX_CHUNK_MEMORY_BYTES / 4;

    /**
     * The timer fires every 50 ms during inserts. With more tables, flushing their chunks each time
     * would pass only a few rows in each.
     */
    private static final int MAX_TABLES_FLUSHED_BY_EACH_POLL = 16;

    private static final long NO_ROWS = Long.MAX_VALUE;

    /** A selected table without a row for this long is evicted. Reopening costs several queries. */
    static final long IDLE_TABLE_TIMEOUT_MS = TimeUnit.MINUTES.toMillis(10);

    private final SinkSpec<T> spec;
    private final TaskContext task;
    private final String defaultTable;
    private final boolean isRestored;
    private final SubtaskLayouts layouts;
    private final SharedEngine sharedEngine;
    private final PollTimer pollTimer;
    private final long flushIntervalMs;

    /** By table name. The default table has the key null. */
    private final Map<String, TableBuffer<T>> buffers = new HashMap<>();

    /** The former keys of {@link #buffers}. Their streams are reopened as resumed. */
    private final Set<String> evictedTables = new HashSet<>();

    /** Null if each record selects its table. */
    private final TableBuffer<T> singleBuffer;

    /** Written by the task thread, and read by metric reporter threads. */
    private volatile long chunkMemoryBytes;

    /** Null unless the sink overwrites its table. */
    private StagingTable stagingTable;

    private boolean hasWrittenSinceFlush;

    /** The processing time of the first row since all chunks were flushed, or NO_ROWS. */
    private long firstRowMs = NO_ROWS;

    ClickHouseWriter(SinkSpec<T> spec, TaskContext task, Collection<SinkState> states)
            throws IOException {
        this.spec = spec;
        this.task = task;
        defaultTable = spec.options.get("table");
        isRestored = task.restoredCheckpointId.isPresent();
        layouts = new SubtaskLayouts(spec, task, states);
        pollTimer = new PollTimer(task.timers, this::flushChunksAndPoll);
        sharedEngine = SharedEngine.openForWrites(spec, task);
        try {
            logStart(task);
            InputSchema.declare(spec, sharedEngine.engine);
            sharedEngine.engine.setLayoutResolver(layouts);
            sharedEngine.registerMetrics(task.metrics, () -> chunkMemoryBytes);
            // A job's final checkpoint is followed by no row, and must be committed synchronously.
            sharedEngine.enableAsyncCommits(
                    () -> hasWrittenSinceFlush && pollTimer.scheduleImmediately());
            if (!spec.isStaged()) {
                commitRestored(states);
            }
            flushIntervalMs = sharedEngine.engine.getFlushIntervalMs();
            singleBuffer = spec.tableSelector == null ? openBuffer(null) : null;
        } catch (IOException | RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    @Override
    public void write(T record, Context context) throws IOException {
        TableBuffer<T> buffer = singleBuffer != null ? singleBuffer : selectBuffer(record);
        if (buffer.chunk == null) {
            buffer.chunk = spec.mapping.newChunk();
        }
        try {
            buffer.chunk.add(record);
        } catch (BadRowException error) {
            // Flush the preceding rows first, so that the engine's record numbers and bad-row
            // ratio are correct.
            buffer.flushChunk();
            buffer.rejectRecord(record, error);
            enforceMemoryLimit(buffer);
            return;
        }
        if (buffer.isAtLimit() || buffer.chunk.getMemoryBytes() != buffer.accountedMemoryBytes) {
            handleChunkThreshold(buffer);
        }
    }

    @Override
    public void flush(boolean endOfInput) throws IOException {
        flushChunks();
        evictIdleTables();
        sharedEngine.engine.flush();
        if (endOfInput) {
            sharedEngine.engine.finishCommits();
        }
        hasWrittenSinceFlush = false;
        pollTimer.cancel();
        pollTimer.scheduleWithin(sharedEngine.engine.poll());
    }

    @Override
    public Collection<byte[]> prepareCommit() throws IOException {
        if (stagingTable != null) {
            return stagingTable.prepareCommit();
        }
        return spec.isStaged() ? sharedEngine.prepareCommit() : List.of();
    }

    @Override
    public List<SinkState> snapshotState(long checkpointId) throws IOException {
        for (Map.Entry<String, TableBuffer<T>> buffer : buffers.entrySet()) {
            layouts.update(buffer.getKey(), buffer.getValue().getLayout());
        }
        SinkState state = new SinkState(sharedEngine.getUncommitted(), layouts.snapshot());
        return state.committables.isEmpty() && state.layouts.isEmpty() ? List.of() : List.of(state);
    }

    @Override
    public void close() {
        pollTimer.cancel();
        // Close the engine first: that waits for a write that may still be reading a chunk.
        sharedEngine.close();
        if (stagingTable != null) {
            stagingTable.dropUnlessPrepared();
        }
        buffers.values().forEach(TableBuffer::releaseChunk);
        chunkMemoryBytes = 0;
    }

    private void logStart(TaskContext task) throws IOException {
        sharedEngine.engine.logConfiguration();
        String table = defaultTable != null ? defaultTable : "the selected tables";
        if (isRestored) {
            LOG.info(
                    "The sink for {} is recovering from checkpoint {}.",
                    table,
                    task.restoredCheckpointId.getAsLong());
        }
        if (task.runtime != null && task.runtime.isStreamingWithoutCheckpoints()) {
            LOG.warn(
                    "Checkpointing is disabled, so a restart loses the rows that are buffered for"
                            + " {} unless the source reads them again. Set"
                            + " execution.checkpointing.interval.",
                    table);
        }
    }

    /** For a job that staged its batches before the restore, and has no Commit operator now. */
    private void commitRestored(Collection<SinkState> states) throws IOException {
        for (SinkState state : states) {
            sharedEngine.commit(state.committables);
        }
    }

    private TableBuffer<T> selectBuffer(T record) throws IOException {
        String selected = spec.tableSelector.apply(record);
        // One buffer for each table, or a changelog would get two version sequences.
        String table = Objects.equals(selected, defaultTable) ? null : selected;
        TableBuffer<T> buffer = buffers.get(table);
        return buffer != null ? buffer : openBuffer(table);
    }

    /** A null {@code table} is the default table. */
    private TableBuffer<T> openBuffer(String table) throws IOException {
        evictIdleTables();
        boolean wasEvicted = evictedTables.remove(table);
        if (SinkSpec.isOverwrite(spec.options)) {
            stagingTable = new StagingTable(sharedEngine.engine, spec, task);
        }
        Engine.Stream stream =
                ChangelogStart.openStream(
                        spec,
                        task,
                        table,
                        isRestored || wasEvicted,
                        isResumed ->
                                sharedEngine.engine.openStream(
                                        table, spec.format, spec.changes, isResumed));
        TableBuffer<T> buffer = new TableBuffer<>(stream);
        buffer.lastUsedMs = task.timers.getCurrentProcessingTime();
        buffers.put(table, buffer);
        buffer.chunk = spec.mapping.newChunk();
        // With no rows, this checks the fields against the table.
        buffer.chunk.writeTo(buffer);
        layouts.update(table, buffer.getLayout());
        return buffer;
    }

    /**
     * Closes the streams of idle tables, so that a selector of tables by date does not accumulate
     * them. It runs at each checkpoint and before a table is opened, so it needs no timer.
     */
    private void evictIdleTables() throws IOException {
        if (spec.tableSelector == null) {
            return;
        }
        long idleSinceMs = task.timers.getCurrentProcessingTime() - IDLE_TABLE_TIMEOUT_MS;
        for (var entries = buffers.entrySet().iterator(); entries.hasNext(); ) {
            Map.Entry<String, TableBuffer<T>> entry = entries.next();
            TableBuffer<T> buffer = entry.getValue();
            if (buffer.lastUsedMs <= idleSinceMs && !buffer.hasRows()) {
                // The layout stays in the checkpoints, and the next stream resolves to it.
                layouts.update(entry.getKey(), buffer.getLayout());
                evictedTables.add(entry.getKey());
                entries.remove();
                buffer.releaseChunk();
                updateMemoryUsage(buffer);
                buffer.closeStream();
            }
        }
    }

    /** The slow path of a write: at a chunk's first row, at its limit, and when it has grown. */
    private void handleChunkThreshold(TableBuffer<T> buffer) throws IOException {
        if (!buffer.hasRows()) {
            buffer.startChunk(Math.min(MAX_CHUNK_BYTES, MAX_BUFFERED_BYTES / buffers.size()));
            buffer.lastUsedMs = task.timers.getCurrentProcessingTime();
            firstRowMs = Math.min(firstRowMs, buffer.lastUsedMs);
            pollTimer.scheduleWithin(flushIntervalMs);
            hasWrittenSinceFlush = true;
        }
        if (buffer.isAtLimit()) {
            buffer.flushChunk();
        }
        enforceMemoryLimit(buffer);
    }

    /**
     * Frees all chunks if they exceed their limit. Polls the engine if {@code buffer} was flushed.
     */
    private void enforceMemoryLimit(TableBuffer<T> buffer) throws IOException {
        updateMemoryUsage(buffer);
        if (chunkMemoryBytes > MAX_CHUNK_MEMORY_BYTES) {
            flushChunks();
            for (TableBuffer<T> other : buffers.values()) {
                other.releaseChunk();
                updateMemoryUsage(other);
            }
        }
        if (!buffer.hasRows()) {
            pollTimer.scheduleWithin(sharedEngine.engine.poll());
        }
    }

    private void updateMemoryUsage(TableBuffer<T> buffer) {
        long memory = buffer.chunk == null ? 0 : buffer.chunk.getMemoryBytes();
        chunkMemoryBytes += memory - buffer.accountedMemoryBytes;
        buffer.accountedMemoryBytes = memory;
    }

    private void flushChunks() throws IOException {
        for (TableBuffer<T> buffer : buffers.values()) {
            buffer.flushChunk();
            updateMemoryUsage(buffer);
        }
        firstRowMs = NO_ROWS;
    }

    private void flushChunksAndPoll() throws IOException {
        if (firstRowMs != NO_ROWS) {
            long ageMs = Math.max(0, task.timers.getCurrentProcessingTime() - firstRowMs);
            if (buffers.size() <= MAX_TABLES_FLUSHED_BY_EACH_POLL || ageMs >= flushIntervalMs) {
                flushChunks();
            } else {
                pollTimer.scheduleWithin(flushIntervalMs - ageMs);
            }
        }
        pollTimer.scheduleWithin(sharedEngine.engine.poll());
    }
}
