package io.chsink.flink;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.apache.flink.core.execution.SavepointFormatType.CANONICAL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.internal.sink.SinkState;
import io.chsink.flink.internal.sink.WriterDriver;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.BarrierDelayFunction;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.JobMetrics;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.NumberedRow;
import io.chsink.flink.testing.ObjectStore;
import io.chsink.flink.testing.Proxy;
import io.chsink.flink.testing.Proxy.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExactlyOnceTest {
    private static final int WINDOW_SIZE = 100;

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    private final Map<String, String> flinkOptions = new HashMap<>();
    private final Map<String, String> sinkOptions = new HashMap<>();
    private NumberSource numbers;
    private Proxy proxy;
    private boolean isRaw;
    private boolean shouldDelayRows;

    @BeforeEach
    void configureJob() throws IOException {
        NumberedRow.createTable(db, "t", WINDOW_SIZE);
        numbers = new NumberSource(directory);
        proxy = new Proxy(db.getUrl());
        setCheckpointInterval(50);
        sinkOptions.put("url", proxy.getUrl());
        sinkOptions.put("sink.delivery-guarantee", "exactly-once");
        sinkOptions.put("sink.buffer-flush.max-rows", "500");
        sinkOptions.put("sink.buffer-flush.interval", "1h");
    }

    @AfterEach
    void closeProxy() throws IOException {
        proxy.close();
    }

    private JobClient startJob(int parallelism) throws Exception {
        var env = Cluster.createEnv(flinkOptions);
        var csvBuilder =
                db.createSinkBuilder(String.class, "t").setClickHouseFormat(ClickHouseFormat.CSV);
        var typedBuilder = db.createSinkBuilder(NumberedRow.class, "t");
        var source =
                shouldDelayRows
                        ? BarrierDelayFunction.applyTo(numbers.createStream(env))
                        : numbers.createStream(env);
        var sink =
                isRaw
                        ? source.map(NumberedRow::formatCsv)
                                .sinkTo(csvBuilder.setOptions(sinkOptions).build())
                        : source.map(NumberedRow::of)
                                .sinkTo(typedBuilder.setOptions(sinkOptions).build());
        sink.uid("sink").setParallelism(parallelism);
        return env.executeAsync();
    }

    private void runJobUntil(long count, int parallelism) throws Exception {
        numbers.finishAt(count);
        Jobs.awaitEnd(startJob(parallelism));
    }

    /** Leaves rows staged and uncommitted, in a savepoint that the next job restores. */
    private void stageRowsInSavepoint(long count, int parallelism) throws Exception {
        disablePeriodicCheckpoints();
        var job = startJob(parallelism);
        Jobs.awaitRunning(job);
        numbers.emitUpTo(count);
        numbers.awaitEmitted(count);
        flinkOptions.putAll(Cluster.getRestoreOptions(Jobs.triggerSavepoint(job, directory)));
        Jobs.cancel(job);
        setCheckpointInterval(50);
        assertThat(listStagedBatches()).isNotEmpty();
    }

    private void disablePeriodicCheckpoints() {
        setCheckpointInterval(1_000_000_000);
    }

    /** Also sets min-pause, without which Flink takes its first checkpoint early. */
    private void setCheckpointInterval(long intervalMs) {
        flinkOptions.putAll(Cluster.getCheckpointOptions(directory, intervalMs));
        flinkOptions.put("execution.checkpointing.min-pause", intervalMs + " ms");
    }

    private List<Path> listStagedBatches() throws IOException {
        return listStagingFiles().stream()
                .filter(file -> file.toString().endsWith(".batch"))
                .collect(Collectors.toList());
    }

    private List<Path> listStagingFiles() throws IOException {
        try (var files = Files.walk(directory.resolve("chsink-staging"))) {
            return files.filter(Files::isRegularFile).collect(Collectors.toList());
        }
    }

    private void assertEachRowOnce(long count) {
        assertThat(NumberedRow.countLost(db, "t", count)).as("lost").isZero();
        assertThat(db.queryLong("SELECT count() FROM t")).isEqualTo(count);
    }

    @ParameterizedTest(name = "raw: {0}, chained: {1}, on an object store: {2}")
    @CsvSource({
        "false, true, false",
        "true, true, false",
        "false, false, false",
        "false, true, true"
    })
    void storesEachRowOnceAcrossTaskFailuresAndLostResponses(
            boolean isRaw, boolean isChained, boolean usesObjectStore) throws Exception {
        if (usesObjectStore) {
            sinkOptions.put("sink.staging-dir", ObjectStore.toUri(directory.resolve("staged")));
        }
        this.isRaw = isRaw;
        flinkOptions.putAll(Cluster.RESTART_OPTIONS);
        flinkOptions.put("pipeline.operator-chaining", "" + isChained);
        var job = startJob(2);
        for (int round = 1; round <= 3; round++) {
            proxy.injectFaults(Fault.DROP_RESPONSE, Fault.TRUNCATE_REQUEST);
            numbers.emitUpTo(round * 3000L - 1000);
            Await.until("both faults are injected", () -> !proxy.hasPendingFaults());
            numbers.emitUpTo(round * 3000L);
            numbers.fail();
        }
        numbers.finishAt(10_000);
        Jobs.awaitEnd(job);
        assertEachRowOnce(10_000);
        assertThat(Jobs.countRestarts(job)).isPositive();
    }

    @ParameterizedTest(name = "{0}, raw: {1}")
    @CsvSource({"STREAMING, false", "BATCH, false", "BATCH, true", "AUTOMATIC, false"})
    void recoversFromAFailureInTheLastCommit(String mode, boolean isRaw) throws Exception {
        this.isRaw = isRaw;
        flinkOptions.putAll(Cluster.RESTART_OPTIONS);
        flinkOptions.put("execution.runtime-mode", mode);
        if (mode.equals("STREAMING")) {
            disablePeriodicCheckpoints();
        } else {
            flinkOptions.remove("execution.checkpointing.interval");
        }
        sinkOptions.put("sink.max-retries", "0");
        proxy.injectFaults(Fault.DROP_RESPONSE, Fault.HTTP_503, Fault.DROP_RESPONSE);
        numbers.finishAt(4000);
        var job = startJob(2);
        if (mode.equals("STREAMING")) {
            Await.until("the job ends", () -> triggerCheckpointAndCheckTermination(job));
        }
        Jobs.awaitEnd(job);

        assertEachRowOnce(4000);
        assertThat(Jobs.countRestarts(job)).isPositive();
        assertThat(listStagedBatches()).isEmpty();
        assertThat(JobMetrics.getSum(job.getJobID(), "numRequestSubmitted"))
                .isGreaterThanOrEqualTo(8);
    }

    private boolean triggerCheckpointAndCheckTermination(JobClient job) throws Exception {
        numbers.awaitEmitted(4000);
        // Flink declines the checkpoint while tasks start, restart or finish, and may not answer.
        Cluster.get()
                .triggerCheckpoint(job.getJobID())
                .orTimeout(5, TimeUnit.SECONDS)
                .handle((path, failure) -> path)
                .get();
        return job.getJobStatus().get().isGloballyTerminalState();
    }

    @Test
    void rowsAndMetricsUpdateOnlyAfterACheckpoint() throws Exception {
        disablePeriodicCheckpoints();
        var job = startJob(1);
        var jobId = job.getJobID();
        int fileCount = 0;
        for (int round = 1; round <= 5; round++) {
            long count = round * 1200L;
            numbers.emitUpTo(count);
            numbers.awaitEmitted(count);
            Jobs.triggerSavepoint(job, directory);
            assertThat(JobMetrics.getSum(jobId, "commitBacklog")).isEqualTo(3);
            assertEachRowOnce(count - 1200);

            Jobs.triggerCheckpoint(job);
            Await.until(
                    "the rows are counted",
                    () -> JobMetrics.getSum(jobId, "numRecordSend") == count);
            Await.until(
                    "the backlog is empty", () -> JobMetrics.getSum(jobId, "commitBacklog") == 0);
            // An idle job's checkpoint waits for the commit before it, which removes the files.
            Jobs.triggerCheckpoint(job);
            assertEachRowOnce(count);
            fileCount = round <= 2 ? listStagingFiles().size() : fileCount;
            assertThat(listStagingFiles()).hasSize(fileCount);
        }
        Jobs.cancel(job);
        assertThat(listStagedBatches()).isEmpty();
        assertThat(JobMetrics.getSum(jobId, "numRecordsSend")).isEqualTo(6000);
        assertThat(JobMetrics.getSum(jobId, "writeLatencyHistogram")).isEqualTo(15);
    }

    /** Takes two checkpoints whose commits stay pending, because the proxy holds their inserts. */
    private JobClient startJobWithTwoPendingCommits() throws Exception {
        shouldDelayRows = true;
        sinkOptions.put("sink.buffer-flush.max-rows", "150");
        disablePeriodicCheckpoints();
        proxy.setHolding(true);
        var job = startJob(1);
        for (long count = 1000; count <= 2000; count += 1000) {
            numbers.emitUpTo(count);
            numbers.awaitEmitted(count);
            Jobs.triggerCheckpoint(job);
            Await.until("the commit starts", () -> proxy.getHeldInsertCount() > 0);
        }
        return job;
    }

    @Test
    void pendingCommitBlocksNeitherRowsNorCheckpointsAndCompletesInBackground() throws Exception {
        var job = startJobWithTwoPendingCommits();
        proxy.setHolding(false);
        Await.until(
                "both checkpoints are committed", () -> NumberedRow.countLost(db, "t", 2000) == 1);
        assertThat(NumberedRow.countDuplicates(db, "t")).isZero();
        Jobs.cancel(job);
    }

    @Test
    void checkpointStateIncludesPendingCommits() throws Exception {
        flinkOptions.putAll(Cluster.RESTART_OPTIONS);
        var job = startJobWithTwoPendingCommits();
        numbers.fail();
        proxy.setHolding(false);
        Await.until(
                "the restore commits both checkpoints",
                () -> NumberedRow.countLost(db, "t", 2000) == 1);
        assertThat(NumberedRow.countDuplicates(db, "t")).isZero();
        assertThat(Jobs.countRestarts(job)).isPositive();
        Jobs.cancel(job);
    }

    @Test
    void stopCompletesCommitsEvenIfARowFollowsTheSavepoint() throws Exception {
        var job = startJobWithTwoPendingCommits();
        numbers.emitUpTo(2100);
        numbers.awaitEmitted(2100);
        var stopFuture = job.stopWithSavepoint(false, directory.toString(), CANONICAL);
        assertThatThrownBy(() -> stopFuture.get(1, SECONDS)).isInstanceOf(TimeoutException.class);
        proxy.setHolding(false);
        stopFuture.get();
        assertThat(db.executeSql("SELECT count(), uniqExact(n), countIf(n = 2000) FROM t"))
                .isEqualTo("2099\t2099\t0");
    }

    @Test
    @AnyFlink
    void writesEachObjectOnceOnAnObjectStore() throws Exception {
        Path storeDirectory = directory.resolve("chsink-staging");
        sinkOptions.put("sink.staging-dir", ObjectStore.toUri(storeDirectory));
        sinkOptions.put("sink.on-error", "dead-letter");
        sinkOptions.put(
                "sink.dead-letter.path", ObjectStore.toUri(storeDirectory.resolve("dead-letters")));
        db.executeSql("ALTER TABLE t ADD CONSTRAINT c CHECK n % 5000 != 13");
        runJobUntil(15_000, 1);
        assertThat(db.executeSql("SELECT count(), uniqExact(n) FROM t")).isEqualTo("14997\t14997");
        assertThat(ObjectStore.getWriteCounts(storeDirectory))
                .hasSizeGreaterThan(30)
                .allSatisfy((path, count) -> assertThat(count).as(path).isOne());
        assertThat(listStagingFiles())
                .filteredOn(file -> file.toString().contains("progress-"))
                .hasSize(2);
    }

    @Test
    @AnyFlink
    void unchainedWriterKeepsEveryUncommittedBatchInState() throws Exception {
        sinkOptions.put("sink.staging-dir", directory.resolve("chsink-staging").toString());
        var exactlyOnce =
                db.createSinkBuilder(NumberedRow.class, "t").setOptions(sinkOptions).build();
        sinkOptions.put("sink.delivery-guarantee", "at-least-once");
        var atLeastOnce =
                db.createSinkBuilder(NumberedRow.class, "t").setOptions(sinkOptions).build();
        try (var writer = new WriterDriver<>(exactlyOnce)) {
            List<SinkState> state = List.of();
            for (int n = 0; n < 70; n++) {
                writer.write(NumberedRow.of(n));
                state = writer.checkpoint();
            }
            new WriterDriver<>(atLeastOnce, state).close();
            assertEachRowOnce(70);

            writer.write(NumberedRow.of(70));
            assertThat(WriterDriver.countCommittables(writer.checkpoint())).isLessThan(64);
        }
    }

    @Test
    void stagedBatchesSurviveRescaling() throws Exception {
        stageRowsInSavepoint(3000, 3);
        stageRowsInSavepoint(6000, 1);
        runJobUntil(9000, 2);
        assertEachRowOnce(9000);
        assertThat(listStagedBatches()).isEmpty();
    }

    @Test
    void stoppedJobResumesAfterItsTokensLeftTheDeduplicationWindow() throws Exception {
        disablePeriodicCheckpoints();
        var job = startJob(2);
        numbers.emitUpTo(3000);
        numbers.awaitEmitted(3000);
        flinkOptions.putAll(Cluster.getRestoreOptions(Jobs.stopWithSavepoint(job, directory)));
        assertEachRowOnce(3000);

        // This clears the deduplication window, as enough other inserts would.
        db.executeSql("CREATE TABLE replacement AS t");
        db.executeSql("INSERT INTO replacement SELECT * FROM t");
        db.executeSql("EXCHANGE TABLES t AND replacement");
        setCheckpointInterval(50);
        runJobUntil(5000, 3);
        assertEachRowOnce(5000);
    }

    @ParameterizedTest(name = "raw: {0}")
    @ValueSource(booleans = {false, true})
    @AnyFlink
    void stagedBatchesCommitAfterAlterTable(boolean isRaw) throws Exception {
        this.isRaw = isRaw;
        stageRowsInSavepoint(1000, 1);
        db.executeSql("ALTER TABLE t MODIFY COLUMN text LowCardinality(String) FIRST");
        db.executeSql("ALTER TABLE t ADD COLUMN added UInt8 DEFAULT 7 FIRST");
        db.executeSql("ALTER TABLE t RENAME COLUMN text TO renamed");
        assertThatThrownBy(() -> runJobUntil(2000, 1)).rootCause().hasMessageContaining("text");

        db.executeSql("ALTER TABLE t RENAME COLUMN renamed TO text");
        runJobUntil(2000, 1);
        assertEachRowOnce(2000);
        assertThat(db.executeSql("SELECT DISTINCT added FROM t")).isEqualTo("7");
    }

    @Test
    @AnyFlink
    void commitUsesTheCurrentErrorPolicy() throws Exception {
        db.executeSql("ALTER TABLE t ADD CONSTRAINT not_thirteen CHECK n != 13");
        stageRowsInSavepoint(1000, 1);
        assertThatThrownBy(() -> runJobUntil(1000, 1)).hasStackTraceContaining("not_thirteen");

        sinkOptions.put("sink.on-error", "dead-letter");
        sinkOptions.put("sink.dead-letter.table", "dead");
        runJobUntil(1000, 1);
        assertThat(db.executeSql("SELECT count(), uniqExact(n) FROM t")).isEqualTo("999\t999");
        assertThat(db.queryRows("SELECT JSONExtractInt(record, 'n') FROM dead"))
                .containsExactly("13");
    }

    @Test
    @AnyFlink
    void missingStagedFileFailsTheJobUnlessSkipMissingIsSet() throws Exception {
        stageRowsInSavepoint(1000, 1);
        Files.delete(listStagedBatches().get(0));
        assertThatThrownBy(() -> runJobUntil(1000, 1))
                .hasStackTraceContaining("sink.staging.skip-missing");
        sinkOptions.put("sink.staging.skip-missing", "true");
        runJobUntil(1000, 1);
        assertThat(db.executeSql("SELECT count(), uniqExact(n) FROM t")).isEqualTo("500\t500");
    }

    @ParameterizedTest(name = "chained: {0}")
    @ValueSource(booleans = {true, false})
    void switchingToAtLeastOnceCommitsStagedBatches(boolean isChained) throws Exception {
        flinkOptions.put("pipeline.operator-chaining", "" + isChained);
        stageRowsInSavepoint(2000, 2);
        sinkOptions.put("sink.delivery-guarantee", "at-least-once");
        assertThatThrownBy(() -> runJobUntil(3000, 1))
                .hasStackTraceContaining("allowNonRestoredState");

        flinkOptions.put("execution.savepoint.ignore-unclaimed-state", "true");
        runJobUntil(3000, 1);
        assertEachRowOnce(3000);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "execution.checkpointing.interval,, execution.checkpointing.interval",
        "execution.checkpointing.mode, AT_LEAST_ONCE, mode=EXACTLY_ONCE",
        "execution.checkpointing.checkpoints-after-tasks-finish.enabled, false, enabled=true",
        "state.checkpoints.dir,, sink.staging-dir"
    })
    void rejectsJobConfigurationThatBreaksExactlyOnce(
            String key, String value, String expectedMessage) {
        flinkOptions.compute(key, (unusedKey, defaultValue) -> value);
        assertThatThrownBy(() -> runJobUntil(1, 1)).hasMessageContaining(expectedMessage);
    }

    @Test
    void rejectsTableWithoutDeduplicationWindow() {
        db.executeSql("ALTER TABLE t RESET SETTING non_replicated_deduplication_window");
        assertThatThrownBy(() -> runJobUntil(1, 1))
                .rootCause()
                .hasMessageContainingAll("ALTER TABLE", "non_replicated_deduplication_window");
    }

    @Test
    void oneSinkWithoutAUidAcceptsTwoStreams() throws Exception {
        var env = Cluster.createEnv(flinkOptions);
        var sink = db.createSinkBuilder(NumberedRow.class, "t").setOptions(sinkOptions).build();
        var source = numbers.createStream(env);
        source.map(n -> NumberedRow.of(2 * n)).sinkTo(sink);
        source.map(n -> NumberedRow.of(2 * n + 1)).sinkTo(sink);
        numbers.finishAt(1000);
        env.execute();
        assertEachRowOnce(2000);
    }
}
