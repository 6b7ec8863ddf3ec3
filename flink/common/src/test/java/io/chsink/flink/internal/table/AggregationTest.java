package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberSource;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * A GROUP BY across failures and rescaling, compared with ClickHouse's result for the same query.
 */
class AggregationTest {
    private static final String COLUMNS =
            " (id Int64, n Int64, total Int64, ver UInt64, deleted UInt8)"
                    + " ENGINE = ReplacingMergeTree(ver, deleted) ORDER BY ";
    private static final String SELECT =
            "SELECT MOD(number, 1009) AS id, COUNT(*), SUM(number) FROM ";

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    @Test
    void millionUpdatesMatchTheQueryResult() throws Exception {
        db.executeSql("CREATE TABLE t" + COLUMNS + "id");
        runAndVerifyAggregation(1_000_000, "at-least-once");
    }

    @Test
    void sortingKeyChangesMatchTheQueryResultUnderExactlyOnce() throws Exception {
        db.executeSql(
                "CREATE TABLE t"
                        + COLUMNS
                        + "(n, id) SETTINGS non_replicated_deduplication_window = 10000");
        runAndVerifyAggregation(20_000, "exactly-once");
    }

    @Test
    void sortingKeyChangesMatchTheQueryResultUnderAfterCheckpointWithoutAWindow() throws Exception {
        db.executeSql("CREATE TABLE t" + COLUMNS + "(n, id)");
        runAndVerifyAggregation(20_000, "after-checkpoint");
    }

    private void runAndVerifyAggregation(long rowCount, String guarantee) throws Exception {
        NumberSource numbers = new NumberSource(directory);
        JobClient job = startJob(numbers, guarantee, 2, Map.of());
        numbers.emitUpTo(rowCount / 4);
        Await.until("rows arrive", () -> db.queryLong("SELECT count() FROM t") > 0);
        numbers.fail();
        numbers.emitUpTo(rowCount / 2);
        Await.until(
                "half of the input is stored",
                () -> db.queryLong("SELECT sum(n) FROM t FINAL") == rowCount / 2);
        String savepoint =
                job.stopWithSavepoint(
                                false, directory.toUri().toString(), SavepointFormatType.CANONICAL)
                        .get();

        job = startJob(numbers, guarantee, 3, Cluster.getRestoreOptions(savepoint));
        awaitRestore(job);
        numbers.emitUpTo(rowCount * 3 / 4);
        numbers.fail();
        numbers.finishAt(rowCount);
        job.getJobExecutionResult().get();

        assertThat(db.queryRows("SELECT id, n, total FROM t FINAL ORDER BY id"))
                .hasSize(1009)
                .isEqualTo(
                        db.queryRows(SELECT + "numbers(" + rowCount + ") GROUP BY id ORDER BY id"));
    }

    private static void awaitRestore(JobClient job) throws Exception {
        Await.until(
                "the savepoint is restored",
                () -> {
                    var checkpoints =
                            Cluster.get()
                                    .getArchivedExecutionGraph(job.getJobID())
                                    .get()
                                    .getCheckpointStatsSnapshot();
                    return checkpoints != null && checkpoints.getLatestRestoredCheckpoint() != null;
                });
    }

    private JobClient startJob(
            NumberSource numbers,
            String guarantee,
            int parallelism,
            Map<String, String> restoreOptions) {
        SqlSession sql =
                new SqlSession(
                        db,
                        Cluster.RESTART_OPTIONS,
                        Cluster.getCheckpointOptions(directory, 500),
                        Map.of("parallelism.default", "" + parallelism),
                        restoreOptions);
        sql.tables.createTemporaryView(
                "numbers", sql.tables.fromDataStream(numbers.createStream(sql.env)).as("number"));
        return sql.declareTable(
                        "t",
                        "id BIGINT, n BIGINT, total BIGINT, PRIMARY KEY (id) NOT ENFORCED",
                        "sink.delivery-guarantee=" + guarantee,
                        "sink.buffer-flush.max-rows=20000")
                .start("INSERT INTO t " + SELECT + "numbers GROUP BY MOD(number, 1009)");
    }
}
