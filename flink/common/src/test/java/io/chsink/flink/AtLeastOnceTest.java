package io.chsink.flink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.JobMetrics;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.NumberedRow;
import io.chsink.flink.testing.PrivateServer;
import io.chsink.flink.testing.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.Map;
import java.util.Random;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class AtLeastOnceTest {
    private static final long HOUR_MS = 3_600_000;

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;
    private NumberSource numbers;

    @BeforeEach
    void createTable() throws Exception {
        NumberedRow.createTable(db, "t", 0);
        numbers = new NumberSource(directory);
    }

    private JobClient startJob(
            StreamExecutionEnvironment env, ClickHouseAsyncSinkBuilder<NumberedRow> sink)
            throws Exception {
        numbers.createStream(env).map(NumberedRow::of).sinkTo(sink.build());
        return env.executeAsync();
    }

    @Test
    void skipsOnlyHeaderRecordsAcrossBatchesAndSubtasks() throws Exception {
        db.executeSql("CREATE TABLE words (a String, b String) ENGINE MergeTree ORDER BY a");
        var env = Cluster.createEnv(Map.of("parallelism.default", "3"));
        env.fromSequence(0, 999)
                .map(n -> n % 100 == 7 ? "a,b" : n + ",x")
                .sinkTo(
                        db.createSinkBuilder(String.class, "words")
                                .setClickHouseFormat(ClickHouseFormat.CSVWithNames)
                                .setMaxBatchSize(25)
                                .build());
        env.execute();
        assertThat(db.queryLong("SELECT count() FROM words")).isEqualTo(990);
        assertThat(db.queryLong("SELECT uniqExactIf(a, b = 'x') FROM words")).isEqualTo(990);
    }

    @Test
    void csvFileMatchesDirectInsert() throws Exception {
        StringBuilder csv = new StringBuilder("day,key,cases,rate,note\n");
        String[] notes = {"", "plain", "\"a, \"\"quoted\"\" one\"", "Zürich 😀", "\\N", " padded "};
        Random random = new Random(1);
        for (int i = 0; i < 20_000; i++) {
            csv.append(LocalDate.ofEpochDay(18_000 + random.nextInt(900)))
                    .append(",K_" + random.nextInt(300))
                    .append("," + (random.nextBoolean() ? "" : random.nextInt()))
                    .append("," + random.nextGaussian())
                    .append("," + notes[random.nextInt(notes.length)] + "\n");
        }
        Path file = Files.writeString(directory.resolve("cases.csv"), csv);
        db.executeSql(
                "CREATE TABLE actual (day Date, key LowCardinality(String), cases Nullable(Int32),"
                        + " rate Float64, note String) ENGINE MergeTree ORDER BY (key, day)");
        db.executeSql("CREATE TABLE expected AS actual");
        db.insertData("INSERT INTO expected FORMAT CSV", csv.toString().getBytes(UTF_8));

        var convertor = new ClickHouseConvertor<>(String.class);
        var sink =
                new ClickHouseAsyncSink<>(
                        convertor, 5000, 2, 20_000, 1 << 20, 5000, 1000, db.createConfig("actual"));
        sink.setClickHouseFormat(ClickHouseFormat.CSV);
        var env = Cluster.createEnv(Map.of("parallelism.default", "2"));
        var path = new org.apache.flink.core.fs.Path(file.toUri());
        env.fromSource(
                        FileSource.forRecordStreamFormat(new TextLineInputFormat(), path).build(),
                        WatermarkStrategy.noWatermarks(),
                        "file")
                .rebalance()
                .sinkTo(sink);
        var job = env.execute().getJobID();

        assertThat(db.queryRows("SELECT * FROM actual ORDER BY ALL"))
                .hasSize(20_000)
                .isEqualTo(db.queryRows("SELECT * FROM expected ORDER BY ALL"));
        assertThat(JobMetrics.getSum(job, "numRecordSend")).isEqualTo(20_000);
        assertThat(JobMetrics.getSum(job, "numRecordsSend")).isEqualTo(20_000);
        assertThat(JobMetrics.getSum(job, "numBytesSend")).isGreaterThan(200_000);
        assertThat(JobMetrics.getSum(job, "actualRecordsPerBatch"))
                .isEqualTo(JobMetrics.getSum(job, "numRequestSubmitted"))
                .isGreaterThanOrEqualTo(4);
    }

    @Test
    void checkpointFlushesBufferedRows() throws Exception {
        var env = Cluster.createEnv(Cluster.getCheckpointOptions(directory, HOUR_MS));
        var job =
                startJob(
                        env,
                        db.createSinkBuilder(NumberedRow.class, "t").setMaxTimeInBufferMS(HOUR_MS));
        numbers.emitUpTo(17);
        numbers.awaitEmitted(17);
        Jobs.triggerCheckpoint(job);
        assertThat(db.queryLong("SELECT count() FROM t")).isEqualTo(17);
        Jobs.cancel(job);
    }

    @Test
    void processingTimeTimerFlushesPartialBatches() throws Exception {
        var job =
                startJob(
                        Cluster.createEnv(),
                        db.createSinkBuilder(NumberedRow.class, "t").setMaxTimeInBufferMS(50));
        for (int step = 1; step <= 3; step++) {
            long rowCount = step;
            numbers.emitUpTo(rowCount);
            Await.until("the row is stored", () -> NumberedRow.countLost(db, "t", rowCount) == 0);
        }
        Jobs.cancel(job);
    }

    @Test
    void rejectedFinalFlushFailsTheJob() throws Exception {
        db.executeSql("ALTER TABLE t ADD CONSTRAINT small CHECK n < 10");
        numbers.finishAt(17);
        var job =
                startJob(
                        Cluster.createEnv(),
                        db.createSinkBuilder(NumberedRow.class, "t").setMaxTimeInBufferMS(HOUR_MS));
        assertThatThrownBy(() -> Jobs.awaitEnd(job)).hasStackTraceContaining("small");
    }

    @Test
    void restartLosesNoRows() throws Exception {
        var env =
                Cluster.createEnv(
                        Cluster.getCheckpointOptions(directory, 50), Cluster.RESTART_OPTIONS);
        var job = startJob(env, db.createSinkBuilder(NumberedRow.class, "t").setMaxBatchSize(700));
        for (int round = 1; round <= 3; round++) {
            numbers.emitUpTo(round * 2000L);
            numbers.fail();
        }
        numbers.finishAt(7000);
        Jobs.awaitEnd(job);
        assertThat(NumberedRow.countLost(db, "t", 7000)).isZero();
    }

    @Test
    void pendingStringsSurviveRescaling() throws Exception {
        Map<String, String> restoreOptions = Map.of();
        long rowCount = 0;
        for (int parallelism : new int[] {2, 1, 3}) {
            var env = Cluster.createEnv(restoreOptions);
            var sink =
                    db.createSinkBuilder(NumberedRow.class, "t")
                            .setMaxTimeInBufferMS(HOUR_MS)
                            .build();
            numbers.createStream(env)
                    .map(AtLeastOnceTest::createRowWithVaryingLength)
                    .sinkTo(sink)
                    .uid("sink")
                    .setParallelism(parallelism);
            var job = env.executeAsync();
            numbers.emitUpTo(rowCount += 3);
            numbers.awaitEmitted(rowCount);
            restoreOptions = Cluster.getRestoreOptions(Jobs.triggerSavepoint(job, directory));
            Jobs.cancel(job);
        }
        assertThat(
                        db.executeSql(
                                "SELECT groupArray(length(text)) FROM (SELECT * FROM t ORDER BY n)"))
                .isEqualTo("[0,5,70000,0,5,70000,0,5,70000]");
    }

    private static NumberedRow createRowWithVaryingLength(long n) {
        NumberedRow row = NumberedRow.of(n);
        row.text = "x".repeat(new int[] {0, 5, 70_000}[(int) n % 3]);
        return row;
    }

    @Test
    void positionalRecordsKeepTheirColumnsAcrossAReorderAndRescaling() throws Exception {
        db.executeSql("CREATE TABLE pairs (a Int64, b Int64) ENGINE MergeTree ORDER BY tuple()");
        var sink =
                db.createSinkBuilder(String.class, "pairs")
                        .setClickHouseFormat(ClickHouseFormat.CSV)
                        .build();
        var firstEnv = Cluster.createEnv();
        numbers.createStream(firstEnv).map(n -> "1,2").sinkTo(sink).uid("sink");
        var job = firstEnv.executeAsync();
        numbers.emitUpTo(1);
        numbers.awaitEmitted(1);
        var restoredEnv =
                Cluster.createEnv(
                        Cluster.getRestoreOptions(Jobs.stopWithSavepoint(job, directory)));

        db.executeSql("ALTER TABLE pairs MODIFY COLUMN b Int64 FIRST");
        numbers.finishAt(10);
        numbers.createStream(restoredEnv)
                .map(n -> "1,2")
                .sinkTo(sink)
                .uid("sink")
                .setParallelism(3);
        restoredEnv.execute();
        assertThat(db.executeSql("SELECT a, b, count() FROM pairs GROUP BY ALL"))
                .isEqualTo("1\t2\t10");
    }

    @Test
    void cancellationInterruptsABlockedFlush() throws Exception {
        try (Proxy proxy = new Proxy(db.getUrl())) {
            proxy.setHolding(true);
            numbers.finishAt(1);
            var job =
                    startJob(
                            Cluster.createEnv(),
                            db.createSinkBuilder(NumberedRow.class, "t")
                                    .setOption("url", proxy.getUrl()));
            Await.until("the final insert is held", () -> proxy.getHeldInsertCount() == 1);
            Jobs.cancel(job);
        }
        assertThat(db.queryLong("SELECT count() FROM t")).isZero();
    }

    @Test
    @AnyFlink
    void jobSurvivesATwentySecondOutage() throws Exception {
        try (PrivateServer server = new PrivateServer(directory.resolve("server"))) {
            Database privateDb = Database.createOn(server);
            NumberedRow.createTable(privateDb, "t", 100);
            var env = Cluster.createEnv(Cluster.getCheckpointOptions(directory, 200));
            var job = startJob(env, privateDb.createSinkBuilder(NumberedRow.class, "t"));
            numbers.emitUpTo(1000);
            Jobs.triggerCheckpoint(job);

            server.kill();
            numbers.finishAt(5000);
            Thread.sleep(20_000);
            server.start();
            // Without restarts, any failure would have ended the job.
            Jobs.awaitEnd(job);
            assertThat(NumberedRow.countLost(privateDb, "t", 5000)).isZero();
            assertThat(JobMetrics.getSum(job.getJobID(), "totalBatchRetries")).isPositive();
        }
    }
}
