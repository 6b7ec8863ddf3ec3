package io.chsink.flink.internal.jni;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.flink.util.Preconditions.checkState;

import io.chsink.flink.engine.DeadLetter;
import io.chsink.flink.engine.SinkException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * Owns one native sink. Each method wraps the corresponding function of chsink.h, which documents
 * it.
 *
 * <p>Calls are serialized on this object's monitor. An interrupt or {@link #close} cancels a call
 * that blocks. The engine's errors are thrown as {@link SinkException}.
 */
@Internal
public final class Engine implements AutoCloseable {
    /** The documented name of the connector's logger. */
    public static final String LOGGER_NAME = "io.chsink.flink.engine.Engine";

    private static final int SWEEP_DELETE = 1;
    private static final int SWEEP_PROGRESS = 2;

    private final Host host;

    /** Lets a metric be read while a call holds the monitor, but not while the handle is freed. */
    private final Object metricLock = new Object();

    /** 0 once closed. Written under both the monitor and {@link #metricLock}; read under either. */
    private long handle;

    private Engine(Host host, long handle) {
        this.host = host;
        this.handle = handle;
    }

    /** Opens an engine for metadata queries, with no listener and no dead-letter handler. */
    public static Engine open(Map<String, String> options) throws IOException {
        return open(options, EngineListener.NONE, null);
    }

    /** Opens no connection yet. {@code deadLetterHandler} may be null. */
    public static Engine open(
            Map<String, String> options,
            EngineListener listener,
            ThrowingConsumer<List<DeadLetter>, Exception> deadLetterHandler)
            throws IOException {
        NativeLibrary.load();
        Host host = new Host(listener, deadLetterHandler);
        Map<String, String> resolved = new LinkedHashMap<>(options);
        for (String key : List.of("sink.staging-dir", "sink.dead-letter.path")) {
            resolved.computeIfPresent(key, (unusedKey, path) -> DurableFiles.toEnginePath(path));
        }
        return new Engine(
                host, NativeMethods.open(host, encodeOptions(resolved), deadLetterHandler != null));
    }

    /** Checks each option by itself; {@link #open} also checks them together. */
    public static void validateOptions(Map<String, String> options) throws IOException {
        NativeLibrary.load();
        NativeMethods.validateOptions(encodeOptions(options));
    }

    /** A trailing '*' in a key is a wildcard. */
    public static List<String> getOptionKeys() throws IOException {
        NativeLibrary.load();
        List<String> keys = new ArrayList<>();
        for (byte[] key; (key = NativeMethods.getOptionKey(keys.size())) != null; ) {
            keys.add(new String(key, UTF_8));
        }
        return keys;
    }

    /** Splits the value of an option such as sink.columns, which may be empty. */
    public static List<String> parseNames(String text) throws IOException {
        NativeLibrary.load();
        List<String> names = new ArrayList<>();
        if (!text.isEmpty()) {
            decodeRows(NativeMethods.parseNames(encodeStrings(text))).forEach(names::addAll);
        }
        return names;
    }

    /**
     * Returns the paths of the files that were found, and removed if {@code shouldDelete} is set.
     */
    public static List<String> sweep(
            String directory, String olderThan, boolean includesProgress, boolean shouldDelete)
            throws IOException {
        NativeLibrary.load();
        Host host = new Host(EngineListener.NONE, null);
        byte[][] arguments = encodeStrings(DurableFiles.toEnginePath(directory), olderThan);
        int flags = (shouldDelete ? SWEEP_DELETE : 0) | (includesProgress ? SWEEP_PROGRESS : 0);
        try {
            List<String> paths = new ArrayList<>();
            decodeRows(NativeMethods.sweep(host, arguments, flags)).forEach(paths::addAll);
            return paths;
        } catch (SinkException e) {
            throw host.addCallbackFailure(e);
        }
    }

    /** The arguments are those of chsink_stream_options, and null where it takes NULL. */
    public Stream openStream(String table, String format, int changes, boolean isResumed)
            throws IOException {
        byte[][] target = encodeStrings(null, table, format);
        return new Stream(
                call(() -> NativeMethods.openStream(handle, host, target, changes, isResumed)));
    }

    public synchronized void setLayoutResolver(LayoutResolver resolver) {
        host.layoutResolver = resolver;
    }

    public void logConfiguration() throws IOException {
        run(() -> NativeMethods.logConfiguration(handle, host));
    }

    public long getFlushIntervalMs() throws IOException {
        return call(() -> NativeMethods.getFlushIntervalMs(handle, host));
    }

    /** Returns the milliseconds until the next poll, or -1 if nothing is pending. */
    public long poll() throws IOException {
        return call(() -> NativeMethods.poll(handle, host));
    }

    public void flush() throws IOException {
        run(() -> NativeMethods.flush(handle, host));
    }

    /** Returns the committable, which is empty if nothing was staged. */
    public byte[] prepareCommit() throws IOException {
        return call(() -> NativeMethods.prepareCommit(handle, host));
    }

    public void startCommit(byte[] committable) throws IOException {
        run(() -> NativeMethods.startCommit(handle, host, committable));
    }

    /** Blocks until all started commits are complete: chsink_commit with an empty committable. */
    public void finishCommits() throws IOException {
        run(() -> NativeMethods.finishCommits(handle, host));
    }

    public int getPendingCommitCount() throws IOException {
        return call(() -> NativeMethods.getPendingCommitCount(handle, host));
    }

    public boolean isCommitted(byte[] committable) throws IOException {
        return call(() -> NativeMethods.isCommitted(handle, host, new byte[][] {committable}));
    }

    public void claimCommit(String jobId, int writerIndex, int writerCount, byte[] committable)
            throws IOException {
        byte[][] arguments = {encodeStrings(jobId)[0], committable};
        run(() -> NativeMethods.claimCommit(handle, host, arguments, writerIndex, writerCount));
    }

    /** Any thread may call it, also during another call. Returns 0 once the engine is closed. */
    public long getMetric(Metric metric) {
        synchronized (metricLock) {
            return handle == 0 ? 0 : NativeMethods.getMetric(handle, metric.ordinal());
        }
    }

    /** Parameter i is the text of {@code {p<i>:String}}. A cell is null for SQL's NULL. */
    public List<List<String>> query(String sql, String... parameters) throws IOException {
        List<String> texts = new ArrayList<>(List.of(sql));
        texts.addAll(List.of(parameters));
        byte[][] arguments = encodeStrings(texts.toArray(new String[0]));
        return decodeRows(call(() -> NativeMethods.query(handle, host, arguments)));
    }

    /** A null {@code database} or {@code table} selects that of the options. */
    public List<ServerColumn> describeTable(String database, String table) throws IOException {
        byte[][] target = encodeStrings(database, table, null);
        return decodeRows(call(() -> NativeMethods.inspectTable(handle, host, target, 0, false)))
                .stream()
                .map(ServerColumn::new)
                .collect(Collectors.toList());
    }

    /** {@code schemaAddress} points to the ArrowSchema of a record batch. */
    public void setInputSchema(long schemaAddress) throws IOException {
        run(() -> NativeMethods.setInputSchema(handle, host, schemaAddress));
    }

    /** A null {@code table} selects that of the options. */
    public void runDdl(Ddl kind, String table) throws IOException {
        byte[][] target = encodeStrings(null, table, null);
        run(() -> NativeMethods.runDdl(handle, host, kind.ordinal(), target));
    }

    /** Returns a row for each check: its name, "ok", "warning" or "failed", and a message. */
    public List<List<String>> checkTable(String database, String table, int changes)
            throws IOException {
        byte[][] target = encodeStrings(database, table, null);
        return decodeRows(
                call(() -> NativeMethods.inspectTable(handle, host, target, changes, true)));
    }

    /** Discards unflushed rows, and joins the native threads. Any thread may call it. */
    @Override
    public void close() {
        host.cancel();
        synchronized (this) {
            long closingHandle = handle;
            synchronized (metricLock) {
                handle = 0;
            }
            if (closingHandle != 0) {
                NativeMethods.close(closingHandle, host);
            }
        }
    }

    /** A chsink_stream: one table and one kind of input. Closing the engine frees it too. */
    public final class Stream {
        /** 0 once closed. Guarded by the engine's monitor. */
        private long address;

        private Stream(long address) {
            this.address = address;
        }

        public void writeArrow(long schemaAddress, long arrayAddress, long changesAddress)
                throws IOException {
            run(
                    () ->
                            NativeMethods.writeArrow(
                                    handle,
                                    host,
                                    getAddress(),
                                    schemaAddress,
                                    arrayAddress,
                                    changesAddress));
        }

        public void writeRaw(long dataAddress, long offsetsAddress, int recordCount)
                throws IOException {
            run(
                    () ->
                            NativeMethods.writeRaw(
                                    handle,
                                    host,
                                    getAddress(),
                                    dataAddress,
                                    offsetsAddress,
                                    recordCount));
        }

        public void writeBadRow(String record, String reason) throws IOException {
            byte[][] texts = {record.getBytes(UTF_8), reason.getBytes(UTF_8)};
            run(() -> NativeMethods.writeBadRow(handle, host, getAddress(), texts));
        }

        public void writeBadArrow(
                long schemaAddress, long arrayAddress, long changesAddress, String reason)
                throws IOException {
            byte[][] texts = {reason.getBytes(UTF_8)};
            run(
                    () ->
                            NativeMethods.writeBadArrow(
                                    handle,
                                    host,
                                    getAddress(),
                                    schemaAddress,
                                    arrayAddress,
                                    changesAddress,
                                    texts));
        }

        public void backdate(long waitedMs) throws IOException {
            run(() -> NativeMethods.backdate(getAddress(), waitedMs));
        }

        public String getLayout() throws IOException {
            return new String(call(() -> NativeMethods.getLayout(getAddress())), UTF_8);
        }

        public int getRemainingRowCount() throws IOException {
            return (int) (call(() -> NativeMethods.getRemainingCapacity(getAddress())) >> 32);
        }

        public int getRemainingBytes() throws IOException {
            return call(() -> NativeMethods.getRemainingCapacity(getAddress())).intValue();
        }

        /** Blocks until the rows are stored or staged. The stream is freed after a failure too. */
        public void close() throws IOException {
            run(
                    () -> {
                        long closingAddress = getAddress();
                        address = 0;
                        NativeMethods.closeStream(handle, host, closingAddress);
                    });
        }

        private long getAddress() {
            checkState(address != 0, "The stream is closed.");
            return address;
        }
    }

    /** A native call that is declared outside this class. */
    interface HandleCall<R> {
        R call(long handle, Host host) throws SinkException;
    }

    <R> R callWithHandle(HandleCall<R> call) throws IOException {
        return call(() -> call.call(handle, host));
    }

    private interface NativeCall<R> {
        R call() throws SinkException;
    }

    private interface NativeAction {
        void run() throws SinkException;
    }

    private synchronized <R> R call(NativeCall<R> call) throws IOException {
        if (handle == 0) {
            throw new IOException("The ClickHouse sink is closed.");
        }
        try {
            return call.call();
        } catch (SinkException e) {
            throw host.addCallbackFailure(e);
        } finally {
            host.endCall();
        }
    }

    private void run(NativeAction action) throws IOException {
        call(
                () -> {
                    action.run();
                    return null;
                });
    }

    private static byte[][] encodeOptions(Map<String, String> options) {
        List<String> texts = new ArrayList<>();
        options.forEach((key, value) -> texts.addAll(List.of(key, value)));
        return encodeStrings(texts.toArray(new String[0]));
    }

    /**
     * Rejects a string that C would truncate or UTF-8 would alter. The message omits the string,
     * which may be a secret.
     */
    private static byte[][] encodeStrings(String... texts) {
        byte[][] strings = new byte[texts.length][];
        for (int i = 0; i < texts.length; i++) {
            if (texts[i] != null) {
                if (texts[i].indexOf(0) >= 0 || !UTF_8.newEncoder().canEncode(texts[i])) {
                    throw new IllegalArgumentException(
                            "A name or an option holds a NUL character or a lone surrogate.");
                }
                strings[i] = texts[i].getBytes(UTF_8);
            }
        }
        return strings;
    }

    private static List<List<String>> decodeRows(byte[][][] cells) {
        List<List<String>> rows = new ArrayList<>();
        for (byte[][] row : cells) {
            String[] texts = new String[row.length];
            Arrays.setAll(texts, i -> row[i] == null ? null : new String(row[i], UTF_8));
            rows.add(Arrays.asList(texts));
        }
        return rows;
    }
}
