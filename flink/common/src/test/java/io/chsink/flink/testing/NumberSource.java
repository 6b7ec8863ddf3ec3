package io.chsink.flink.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * A checkpointed source of 0, 1, 2 and so on, up to a limit that the test sets. It is controlled
 * through files, so it also works in another process.
 */
public final class NumberSource extends NumberSequenceSource {
    private static final long serialVersionUID = 1L;
    private static final long MAX_NUMBER = Long.MAX_VALUE / 2;

    private final String directory;

    public NumberSource(Path directory) throws IOException {
        super(0, MAX_NUMBER);
        this.directory = Files.createTempDirectory(directory, "numbers").toString();
        emitUpTo(0);
    }

    public DataStream<Long> createStream(StreamExecutionEnvironment env) {
        return env.fromSource(this, WatermarkStrategy.noWatermarks(), "numbers")
                .uid("numbers")
                .setParallelism(1);
    }

    /** Lets the source emit the numbers below {@code count}. */
    public void emitUpTo(long count) throws IOException {
        writeCommand(count + " wait");
    }

    /** Lets the source emit the numbers below {@code count}, and ends the input after them. */
    public void finishAt(long count) throws IOException {
        writeCommand(count + " finish");
    }

    /** Fails the task once it has reached the current limit, and waits for that failure. */
    public void fail() throws Exception {
        Files.createFile(resolveFile("fail"));
        Await.until("the task fails", () -> Files.notExists(resolveFile("fail")));
    }

    /** Waits until a task has emitted the numbers below {@code count}, and no others. */
    public void awaitEmitted(long count) throws Exception {
        Await.until(
                count + " numbers are emitted",
                () -> Files.exists(resolveFile("emitted-" + count)));
    }

    @Override
    public SourceReader<Long, NumberSequenceSplit> createReader(SourceReaderContext context) {
        return new Reader(context);
    }

    private void writeCommand(String command) throws IOException {
        Files.move(
                Files.writeString(resolveFile("command.tmp"), command),
                resolveFile("command"),
                StandardCopyOption.ATOMIC_MOVE);
    }

    private Path resolveFile(String name) {
        return Path.of(directory, name);
    }

    private final class Reader implements SourceReader<Long, NumberSequenceSplit> {
        private final SourceReaderContext context;
        private long nextNumber = -1;
        private long limit = -1;

        Reader(SourceReaderContext context) {
            this.context = context;
        }

        @Override
        public void start() {
            if (nextNumber < 0) {
                context.sendSplitRequest();
            }
        }

        @Override
        public InputStatus pollNext(ReaderOutput<Long> output) throws IOException {
            if (nextNumber < 0) {
                return InputStatus.NOTHING_AVAILABLE;
            }
            if (nextNumber < limit) {
                output.collect(nextNumber++);
                return InputStatus.MORE_AVAILABLE;
            }
            // Read the failure flag before the command, so a limit set before fail() is reached.
            boolean shouldFail = Files.exists(resolveFile("fail"));
            String[] command = Files.readString(resolveFile("command")).split(" ");
            limit = Long.parseLong(command[0]);
            if (nextNumber < limit) {
                return InputStatus.MORE_AVAILABLE;
            }
            if (shouldFail && Files.deleteIfExists(resolveFile("fail"))) {
                throw new IOException("Failure injected by the test.");
            }
            Files.write(resolveFile("emitted-" + nextNumber), new byte[0]);
            return command[1].equals("finish")
                    ? InputStatus.END_OF_INPUT
                    : InputStatus.NOTHING_AVAILABLE;
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            return new CompletableFuture<Void>().completeOnTimeout(null, 20, TimeUnit.MILLISECONDS);
        }

        @Override
        public List<NumberSequenceSplit> snapshotState(long checkpointId) {
            return nextNumber < 0
                    ? List.of()
                    : List.of(new NumberSequenceSplit("1", nextNumber, MAX_NUMBER));
        }

        @Override
        public void addSplits(List<NumberSequenceSplit> splits) {
            nextNumber = splits.get(0).from();
        }

        @Override
        public void notifyNoMoreSplits() {}

        @Override
        public void close() {}
    }
}
