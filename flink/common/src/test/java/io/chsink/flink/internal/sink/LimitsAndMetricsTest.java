package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseFormat;
import io.chsink.flink.engine.SinkException;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberedRow;
import io.chsink.flink.testing.Proxy;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@AnyFlink
class LimitsAndMetricsTest {
    private static final long HOUR_MS = 3_600_000;

    @RegisterExtension final Database db = new Database();

    @BeforeEach
    void createTable() {
        NumberedRow.createTable(db, "t", 100);
    }

    private ClickHouseAsyncSinkBuilder<NumberedRow> createTypedBuilder() {
        return db.createSinkBuilder(NumberedRow.class, "t").setMaxTimeInBufferMS(HOUR_MS);
    }

    private ClickHouseAsyncSinkBuilder<String> createCsvBuilder() {
        return db.createSinkBuilder(String.class, "t")
                .setClickHouseFormat(ClickHouseFormat.CSV)
                .setMaxTimeInBufferMS(HOUR_MS);
    }

    private static void writeRows(WriterDriver<NumberedRow> writer, long from, long to)
            throws IOException {
        for (long n = from; n < to; n++) {
            writer.write(NumberedRow.of(n));
        }
    }

    /** Evaluates {@code expression} for each insert in system.query_log. */
    private List<String> readQueryLog(String expression, int insertCount) throws Exception {
        String query =
                "SELECT "
                        + expression
                        + " AS x FROM system.query_log WHERE type = 'QueryFinish' AND query_kind ="
                        + " 'Insert' AND has(databases, currentDatabase()) ORDER BY x";
        Await.until(
                "the inserts are logged",
                () ->
                        db.executeSql("SYSTEM FLUSH LOGS").isEmpty()
                                && db.queryRows(query).size() >= insertCount);
        return db.queryRows(query);
    }

    @Test
    void fullBatchIsSentImmediatelyWithExactlyMaxRows() throws Exception {
        try (var writer = new WriterDriver<>(createTypedBuilder().setMaxBatchSize(1500).build())) {
            writeRows(writer, 0, 3007);
            Await.until(
                    "both batches are counted", () -> writer.getMetric("numRecordSend") == 3000);
            assertThat(db.queryLong("SELECT count() FROM t")).isEqualTo(3000);
            writer.flush();

            assertThat(readQueryLog("written_rows", 3)).containsExactly("7", "1500", "1500");
            assertThat(writer.getSamples("actualRecordsPerBatch"))
                    .containsExactlyInAnyOrder(7, 1500, 1500);
            assertThat(writer.getMetric("triggeredByMaxBatchSizeCounter")).isEqualTo(2);
            assertThat(writer.getMetric("triggeredByMaxBatchSizeInBytesCounter")).isZero();
            assertThat(writer.getMetric("triggeredByMaxTimeInBufferMSCounter")).isZero();
            assertThat(writer.getMetric("numRecordSend")).isEqualTo(3007);
            assertThat(writer.getMetric("numRecordsSend")).isEqualTo(3007);
            assertThat(writer.getMetric("numRequestSubmitted")).isEqualTo(3);
            assertThat(writer.getMetric("writeLatencyHistogram")).isEqualTo(3);
            assertThat(writer.getMetric("numBytesSend"))
                    .isGreaterThan(3007 * 12)
                    .isEqualTo(Arrays.stream(writer.getSamples("actualBytesPerBatch")).sum());
            assertThat(writer.getMetric("oldestUnacknowledgedBatchMs")).isZero();
            assertThat(writer.getPendingTimerCount()).isZero();
        }
    }

    @Test
    void noBatchExceedsMaxBytes() throws Exception {
        try (var writer =
                new WriterDriver<>(createTypedBuilder().setMaxBatchSizeInBytes(10_000).build())) {
            writeRows(writer, 0, 3000);
            writer.flush();
            long[] sizes = writer.getSamples("actualBytesPerBatch");
            assertThat(Arrays.stream(sizes).max().getAsLong()).isBetween(9_000L, 10_000L);
            assertThat(writer.getMetric("triggeredByMaxBatchSizeInBytesCounter"))
                    .isEqualTo(sizes.length - 1);
        }
        assertThat(NumberedRow.countLost(db, "t", 3000)).isZero();
    }

    @Test
    void singleRowIsSentAfterTheFlushIntervalAndLeavesNoTimer() throws Exception {
        try (var writer =
                new WriterDriver<>(createTypedBuilder().setMaxTimeInBufferMS(300).build())) {
            assertThat(writer.getPendingTimerCount()).isZero();
            for (int n = 0; n < 2; n++) {
                long sentCount = n + 1;
                writer.write(NumberedRow.of(n));
                Await.until(
                        "the row is counted", () -> writer.getMetric("numRecordSend") == sentCount);
                Await.until("no timer is pending", () -> writer.getPendingTimerCount() == 0);
            }
            assertThat(writer.getMetric("triggeredByMaxTimeInBufferMSCounter")).isEqualTo(2);
            assertThat(Arrays.stream(writer.getSamples("actualTimeInBuffer")))
                    .hasSize(2)
                    .allMatch(bufferTimeMs -> bufferTimeMs >= 300);
        }
        assertThat(NumberedRow.countLost(db, "t", 2)).isZero();
    }

    @Test
    void fullBufferBlocksTheWriterUntilTheServerResponds() throws Exception {
        try (var proxy = new Proxy(db.getUrl());
                var writer =
                        new WriterDriver<>(
                                createTypedBuilder()
                                        .setOption("url", proxy.getUrl())
                                        .setMaxBatchSize(10)
                                        .setMaxInFlightRequests(3)
                                        .setMaxBufferedRequests(50)
                                        .build())) {
            proxy.setHolding(true);
            AtomicLong writtenCount = new AtomicLong();
            FutureTask<Void> writeTask =
                    new FutureTask<>(
                            () -> {
                                for (; writtenCount.get() < 200; writtenCount.incrementAndGet()) {
                                    writer.write(NumberedRow.of(writtenCount.get()));
                                }
                                writer.flush();
                                return null;
                            });
            new Thread(writeTask).start();
            try {
                Await.until("the buffer fills", () -> writtenCount.get() >= 79);
                Await.until("three inserts are in flight", () -> proxy.getHeldInsertCount() >= 3);
                long ageMs = writer.getMetric("oldestUnacknowledgedBatchMs");
                Await.until(
                        "the oldest batch is 300 ms older",
                        () -> writer.getMetric("oldestUnacknowledgedBatchMs") > ageMs + 300);

                assertThat(proxy.getHeldInsertCount()).isEqualTo(3);
                assertThat(writtenCount.get()).isLessThanOrEqualTo(3 * 10 + 50);
                assertThat(writer.getMetric("numRequestSubmitted")).isEqualTo(3);
                assertThat(writer.getMetric("numRecordSend")).isZero();
                assertThat(writer.getMetric("nativeMemoryBytes")).isPositive();
            } finally {
                proxy.setHolding(false);
            }
            writeTask.get();
        }
        assertThat(NumberedRow.countLost(db, "t", 200)).isZero();
    }

    @Test
    void oversizedRecordIsABadRow() throws Exception {
        List<String> records = List.of("1," + "x".repeat(98), "2," + "x".repeat(99), "3,x");
        var builder = createCsvBuilder().setMaxRecordSizeInBytes(100);
        try (var writer = new WriterDriver<>(builder.setOption("sink.on-error", "skip").build())) {
            for (String record : records) {
                writer.write(record);
            }
            writer.flush();
            assertThat(writer.getMetric("numOfDroppedRecords")).isEqualTo(1);
            assertThat(writer.getMetric("numRecordsOutErrors")).isEqualTo(1);
            assertThat(writer.getMetric("numOfDroppedBatches")).isZero();
        }
        assertThat(db.queryRows("SELECT n FROM t ORDER BY n")).containsExactly("1", "3");

        builder.setOption("sink.on-error", "fail");
        assertThatThrownBy(() -> WriterDriver.writeAll(builder.build(), records))
                .isInstanceOfSatisfying(
                        SinkException.class,
                        e -> assertThat(e.getKind()).isEqualTo(SinkException.Kind.BAD_ROW))
                .hasMessageContaining("sink.record.max-bytes");
    }

    @Test
    void countsBatchAsDroppedIfNoRowIsStored() throws Exception {
        db.executeSql("ALTER TABLE t ADD CONSTRAINT positive CHECK n > 0");
        try (var writer =
                new WriterDriver<>(createCsvBuilder().setOption("sink.on-error", "skip").build())) {
            writer.write("1,a");
            writer.flush();
            writer.write("0,b");
            writer.flush();
            assertThat(writer.getMetric("numOfDroppedBatches")).isEqualTo(1);
            assertThat(writer.getMetric("numRecordSend")).isEqualTo(1);
        }
    }

    @Test
    void countsRetries() throws Exception {
        try (var proxy = new Proxy(db.getUrl());
                var writer =
                        new WriterDriver<>(
                                createTypedBuilder().setOption("url", proxy.getUrl()).build())) {
            proxy.injectFaults(Proxy.Fault.values());
            writeRows(writer, 0, 1000);
            writer.flush();
            assertThat(writer.getMetric("totalBatchRetries")).isEqualTo(3);
            assertThat(writer.getMetric("numRequestSubmitted")).isEqualTo(4);
            assertThat(writer.getMetric("writeFailureLatencyHistogram")).isEqualTo(3);
            assertThat(writer.getMetric("writeLatencyHistogram")).isEqualTo(1);
            assertThat(writer.getMetric("numRecordSend")).isEqualTo(1000);
            assertThat(writer.getMetric("numPossibleDuplicates")).isZero();
        }
        assertThat(db.queryLong("SELECT count() FROM t")).isEqualTo(1000);
    }

    @Test
    void timerPropagatesAFailureToAnIdleTask() throws Exception {
        try (var writer = new WriterDriver<>(createTypedBuilder().setMaxBatchSize(1).build())) {
            db.executeSql("ALTER TABLE t ADD CONSTRAINT positive CHECK n > 0");
            writer.write(NumberedRow.of(0));
            Await.until("the timer fails", () -> writer.getTimerFailure() != null);
            assertThat(writer.getTimerFailure()).hasMessageContaining("positive");
        }
    }

    @Test
    void insertsCanBeTracedInTheQueryLog() throws Exception {
        var sink =
                createTypedBuilder().setOption("clickhouse.client.client_name", "billing").build();
        WriterDriver.writeAll(sink, List.of(NumberedRow.of(1)));
        assertThat(readQueryLog("concat(query_id, ' ', http_user_agent)", 1))
                .singleElement()
                .asString()
                .matches("chsink-\\S+ billing chsink/[\\d.]+ Flink/[12]\\.\\d+\\.\\d+.*");
    }
}
