package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A changelog that can delete rows is written only after its checkpoint. */
class AfterCheckpointTest {
    private static final String KEYED_COLUMNS =
            "id BIGINT, status STRING, PRIMARY KEY (id) NOT ENFORCED";

    private static final Map<String, String> CHECKPOINTS_WITHOUT_DIRECTORY =
            Map.of("execution.checkpointing.interval", "100 ms");

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    @BeforeEach
    void createTable() {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
    }

    @Test
    void topThreeHasNoRowOfTheFailedAttempt() throws Exception {
        NumberSource lowScores = new NumberSource(directory);
        NumberSource highScores = new NumberSource(directory);
        SqlSession sql = new SqlSession(db, Cluster.RESTART_OPTIONS, getManualCheckpoints());
        sql.tables.getConfig().set("table.exec.sink.require-on-conflict", "false");
        var scores =
                sql.env
                        .fromSource(highScores, WatermarkStrategy.noWatermarks(), "high")
                        .map(number -> number + 1000)
                        .union(lowScores.createStream(sql.env));
        sql.tables.createTemporaryView("scores", sql.tables.fromDataStream(scores).as("id"));
        JobClient job =
                sql.declareTable("t", KEYED_COLUMNS, "sink.buffer-flush.interval=10 ms")
                        .start(
                                "INSERT INTO t SELECT id, CAST(grp AS STRING) FROM (SELECT id, grp,"
                                        + " ROW_NUMBER() OVER (PARTITION BY grp ORDER BY id DESC)"
                                        + " AS rownum FROM (SELECT id, MOD(id, 100) AS grp FROM"
                                        + " scores)) WHERE rownum <= 3");
        lowScores.emitUpTo(300);
        awaitStoredOrStaged();
        lowScores.emitUpTo(0);
        lowScores.fail();

        // The replay reads the splits in the other order, so no low score enters the top three.
        Await.until("the job restarts", () -> Jobs.countRestarts(job) > 0);
        highScores.emitUpTo(300);
        highScores.awaitEmitted(300);
        Jobs.triggerCheckpoint(job);
        lowScores.emitUpTo(301);
        lowScores.awaitEmitted(301);
        Jobs.stopWithSavepoint(job, directory);

        assertThat(db.executeSql("SELECT count(), min(id) FROM t FINAL")).isEqualTo("300\t1000");
    }

    @Test
    void dataStreamRowsOfTheFailedAttemptAreNotStored() throws Exception {
        NumberSource numbers = new NumberSource(directory);
        JobClient job = startJob(numbers, createBuilder(), Cluster.RESTART_OPTIONS);
        numbers.emitUpTo(10);
        awaitStoredOrStaged();
        numbers.emitUpTo(3);
        numbers.fail();
        numbers.awaitEmitted(3);

        Jobs.triggerCheckpoint(job);
        Await.until("the commit is stored", () -> countRows() >= 3);
        Jobs.cancel(job);
        assertThat(countRows()).isEqualTo(3);
    }

    @Test
    void stagedRowsSurviveARestoreUnderEveryGuarantee() throws Exception {
        for (String guarantee : List.of("after-checkpoint", "at-least-once", "exactly-once")) {
            db.executeSql(
                    "CREATE OR REPLACE TABLE t"
                            + Changelogs.TABLE_DEFINITION
                            + "id SETTINGS non_replicated_deduplication_window = 10000");
            NumberSource numbers = new NumberSource(directory);
            JobClient job = startJob(numbers, createBuilder(), Map.of());
            numbers.emitUpTo(10);
            numbers.awaitEmitted(10);
            String savepoint = Jobs.triggerSavepoint(job, directory);
            Jobs.cancel(job);
            assertThat(countRows()).isZero();

            var builder = createBuilder().setOption("sink.delivery-guarantee", guarantee);
            job = startJob(numbers, builder, Cluster.getRestoreOptions(savepoint));
            numbers.emitUpTo(15);
            numbers.awaitEmitted(15);
            Jobs.stopWithSavepoint(job, directory);
            assertThat(countRows()).as(guarantee).isEqualTo(15);
        }
    }

    @Test
    void otherSinksDoNotWaitForACheckpoint() throws Exception {
        db.executeSql(
                "CREATE TABLE upserts (id Int64, status String, ver UInt64)"
                        + " ENGINE = ReplacingMergeTree(ver) ORDER BY id");
        db.executeSql("CREATE TABLE explicit AS t");
        NumberSource numbers = new NumberSource(directory);
        SqlSession sql = new SqlSession(db, getManualCheckpoints());
        sql.tables.createTemporaryView(
                "numbers", sql.tables.fromDataStream(numbers.createStream(sql.env)).as("id"));
        String countQuery = " SELECT id, CAST(COUNT(*) AS STRING) FROM numbers GROUP BY id";
        JobClient job =
                sql.declareTable("t", KEYED_COLUMNS)
                        .declareTable("upserts", KEYED_COLUMNS)
                        .declareTable(
                                "explicit", KEYED_COLUMNS, "sink.delivery-guarantee=at-least-once")
                        .start(
                                "INSERT INTO t SELECT id, 'insert only' FROM numbers",
                                "INSERT INTO upserts" + countQuery,
                                "INSERT INTO explicit" + countQuery);
        numbers.emitUpTo(5);
        for (String table : List.of("t", "upserts", "explicit")) {
            Await.until(
                    table + " is filled", () -> db.queryLong("SELECT count() FROM " + table) == 5);
        }
        Jobs.cancel(job);
        assertThat(directory.resolve("chsink-staging")).doesNotExist();
    }

    @Test
    void boundedJobStoresItsLastRowsInEveryMode() throws Exception {
        List<Map<String, String>> modes =
                List.of(
                        Map.of(),
                        Map.of("execution.checkpointing.mode", "AT_LEAST_ONCE"),
                        Map.of("execution.runtime-mode", "BATCH"),
                        Map.of(
                                "execution.checkpointing.checkpoints-after-tasks-finish.enabled",
                                "false"));
        for (Map<String, String> mode : modes) {
            db.executeSql("TRUNCATE TABLE t");
            writeChanges(Cluster.createEnv(CHECKPOINTS_WITHOUT_DIRECTORY, mode), createBuilder());
            assertThat(db.queryRows("SELECT id, status FROM t FINAL"))
                    .as(mode.toString())
                    .containsExactly("2\tc");
        }
    }

    @Test
    void explicitGuaranteeNeedsCheckpointsOrBatchMode() throws Exception {
        var builder = createBuilder().setOption("sink.delivery-guarantee", "after-checkpoint");
        assertThat(SqlSession.getErrorText(() -> writeChanges(Cluster.createEnv(), builder)))
                .contains("execution.checkpointing.interval");
        assertThat(countRows()).isZero();

        writeChanges(Cluster.createEnv(Map.of("execution.runtime-mode", "BATCH")), builder);
        assertThat(db.queryRows("SELECT id, status FROM t FINAL")).containsExactly("2\tc");
    }

    @Test
    void compiledPlanStagesItsRows() throws Exception {
        SqlSession runner = new SqlSession(db, Cluster.getCheckpointOptions(directory, 100));
        new SqlSession(db)
                .declareTable("t", KEYED_COLUMNS)
                .runCompiled(Changelogs.UPDATING_INSERT, runner);
        assertThat(db.queryRows("SELECT id, status FROM t FINAL")).containsExactly("1\tb");
        assertThat(directory.resolve("chsink-staging")).isNotEmptyDirectory();
    }

    /** Postpones periodic checkpoints beyond the test, which triggers its own. */
    private Map<String, String> getManualCheckpoints() {
        return Map.of(
                "execution.checkpointing.interval", "1 h",
                "execution.checkpointing.min-pause", "1 h",
                "state.checkpoints.dir", directory.toUri().toString());
    }

    /** The builder declares neither a primary key nor row kinds. */
    private ClickHouseAsyncSinkBuilder<Row> createBuilder() {
        return db.createSinkBuilder(new ClickHouseConvertor<>(Changelogs.ROW_TYPE), "t")
                .setMaxTimeInBufferMS(10);
    }

    private JobClient startJob(
            NumberSource numbers,
            ClickHouseAsyncSinkBuilder<Row> builder,
            Map<String, String> options)
            throws Exception {
        var env = Cluster.createEnv(getManualCheckpoints(), options);
        numbers.createStream(env)
                .map(id -> Row.of(id, "a"), Changelogs.ROW_TYPE)
                .uid("rows")
                .sinkTo(builder.build())
                .uid("sink");
        return env.executeAsync();
    }

    private static void writeChanges(
            StreamExecutionEnvironment env, ClickHouseAsyncSinkBuilder<Row> builder)
            throws Exception {
        Changelogs.createStream(env, "+I 1 a, +I 2 b, -D 1 a, +U 2 c").sinkTo(builder.build());
        env.execute();
    }

    private long countRows() {
        return db.queryLong("SELECT count() FROM t FINAL");
    }

    private void awaitStoredOrStaged() throws Exception {
        Await.until("a batch is stored or staged", () -> countRows() > 0 || hasStagedBatch());
    }

    private boolean hasStagedBatch() throws IOException {
        Path staging = directory.resolve("chsink-staging");
        if (Files.notExists(staging)) {
            return false;
        }
        try (Stream<Path> files = Files.walk(staging)) {
            return files.anyMatch(file -> file.toString().endsWith(".batch"));
        } catch (UncheckedIOException concurrentlyRenamed) {
            return false;
        }
    }
}
