package io.chsink.flink.internal.jni;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.chsink.flink.engine.DeadLetter;
import io.chsink.flink.engine.SinkException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.fs.Path;
import org.apache.flink.util.function.ThrowingConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Implements chsink_host. jni/host.c looks up the private instance methods by name, and calls them
 * on the thread that is inside an {@link Engine} call.
 */
final class Host {
    private static final Logger LOG = LoggerFactory.getLogger(Engine.LOGGER_NAME);
    private static final Sample[] SAMPLES = Sample.values();

    private final EngineListener listener;
    private final ThrowingConsumer<List<DeadLetter>, Exception> deadLetterHandler;

    /** Collected for the next handler call. Guarded by the engine's monitor. */
    private List<DeadLetter> deadLetters = new ArrayList<>();

    /** What a callback threw during the current call, or null. Guarded by the engine's monitor. */
    private Throwable callbackFailure;

    /** Set by the thread that closes the engine, and read by the thread inside a call. */
    private volatile boolean isCancelled;

    /** Null accepts each proposed layout. Guarded by the engine's monitor. */
    LayoutResolver layoutResolver;

    Host(EngineListener listener, ThrowingConsumer<List<DeadLetter>, Exception> deadLetterHandler) {
        this.listener = listener;
        this.deadLetterHandler = deadLetterHandler;
    }

    /** Cancels a call that blocks on another thread. */
    void cancel() {
        isCancelled = true;
    }

    /** Appends the exception that a callback threw, if any, to the cause chain. */
    SinkException addCallbackFailure(SinkException exception) {
        if (callbackFailure != null) {
            exception.getCause().initCause(callbackFailure);
        }
        return exception;
    }

    void endCall() {
        callbackFailure = null;
        listener.onProgress();
    }

    /** Returns the text for chsink_error.message. */
    private byte[] recordFailure(Throwable thrown) {
        callbackFailure = thrown;
        return thrown.toString().getBytes(UTF_8);
    }

    private boolean shouldKeepWaiting() {
        listener.onProgress();
        return !isCancelled && !Thread.currentThread().isInterrupted();
    }

    private void logWarning(byte[] message) {
        LOG.warn("{}", decodeString(message));
    }

    private void logInfo(byte[] message) {
        LOG.info("{}", decodeString(message));
    }

    private void recordSample(int sample, long value) {
        listener.onSample(SAMPLES[sample], value);
    }

    private void addDeadLetter(
            byte[] id,
            long timeMs,
            byte[] database,
            byte[] table,
            byte[] format,
            byte[] columns,
            byte[] record,
            int errorCode,
            byte[] errorMessage) {
        deadLetters.add(
                new DeadLetter(
                        decodeString(id),
                        Instant.ofEpochMilli(timeMs),
                        decodeString(database),
                        decodeString(table),
                        decodeString(format),
                        decodeString(columns),
                        record,
                        errorCode,
                        decodeString(errorMessage)));
    }

    private void deliverDeadLetters() throws Exception {
        List<DeadLetter> delivered = deadLetters;
        deadLetters = new ArrayList<>();
        deadLetterHandler.accept(delivered);
    }

    private boolean resolveLayout(byte[] table, byte[] proposed, long receiver) throws IOException {
        return layoutResolver != null
                && layoutResolver.resolveLayout(
                        decodeString(table),
                        decodeString(proposed),
                        layout -> sendString(receiver, layout));
    }

    private void writeFile(byte[] path, ByteBuffer[] parts) throws IOException {
        DurableFiles.write(decodePath(path), parts);
    }

    private boolean readFile(byte[] path, long receiver) throws IOException {
        return DurableFiles.read(
                decodePath(path), (buffer, size) -> sendBytes(receiver, buffer, size));
    }

    private long getModifiedTime(byte[] path) throws IOException {
        return DurableFiles.getModifiedTime(decodePath(path));
    }

    private void listFiles(byte[] path, long receiver) throws IOException {
        for (String name : DurableFiles.list(decodePath(path))) {
            sendString(receiver, name);
        }
    }

    private void removeFile(byte[] path) throws IOException {
        DurableFiles.remove(decodePath(path));
    }

    private static void sendString(long receiver, String text) throws IOException {
        byte[] bytes = text.getBytes(UTF_8);
        sendBytes(receiver, bytes, bytes.length);
    }

    private static void sendBytes(long receiver, byte[] data, int size) throws IOException {
        if (!NativeMethods.receive(receiver, data, size)) {
            throw new IOException("Out of native memory for " + size + " bytes.");
        }
    }

    private static Path decodePath(byte[] bytes) {
        return new Path(decodeString(bytes));
    }

    private static String decodeString(byte[] bytes) {
        return new String(bytes, UTF_8);
    }
}
