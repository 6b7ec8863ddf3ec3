package io.chsink.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.JobMetrics;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.NumberedRow;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Exactly-once through task failures, at the limits of the table's deduplication window. */
class DeduplicationWindowTest {
    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    private NumberSource numbers;

    @BeforeEach
    void createSource() throws IOException {
        numbers = new NumberSource(directory);
    }

    private JobClient startJob() throws Exception {
        var env =
                Cluster.createEnv(
                        Cluster.RESTART_OPTIONS, Cluster.getCheckpointOptions(directory, 200));
        numbers.createStream(env)
                .map(NumberedRow::of)
                .shuffle()
                .sinkTo(
                        db.createSinkBuilder(NumberedRow.class, "t")
                                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                                .setMaxBatchSize(1000)
                                .build())
                .setParallelism(2);
        JobClient job = env.executeAsync();
        Jobs.awaitRunning(job);
        return job;
    }

    private void waitForRows(long rowCount) throws Exception {
        Await.until(
                rowCount + " rows are stored",
                () -> db.queryLong("SELECT count() FROM t") >= rowCount);
    }

    @Test
    void storesEachRowOnceWhenBatchesSpanManyPartitions() throws Exception {
        db.executeSql(
                "CREATE TABLE t (n Int64, text String) ENGINE MergeTree PARTITION BY n % 365"
                        + " ORDER BY n SETTINGS non_replicated_deduplication_window = 1000");
        db.executeSql("SYSTEM STOP MERGES t");
        JobClient job = startJob();
        numbers.emitUpTo(12_000);
        for (long storedCount = 2000; storedCount <= 8000; storedCount += 3000) {
            waitForRows(storedCount);
            numbers.fail();
        }
        numbers.finishAt(12_000);
        Jobs.awaitEnd(job);

        assertThat(NumberedRow.countLost(db, "t", 12_000)).isZero();
        assertThat(NumberedRow.countDuplicates(db, "t")).isZero();
    }

    @Test
    void recoversAfterAViewWithoutAWindowIsAdded() throws Exception {
        NumberedRow.createTable(db, "t", 1000);
        JobClient job = startJob();
        NumberedRow.createTable(db, "copy", 0);
        db.executeSql("CREATE MATERIALIZED VIEW v TO copy AS SELECT n, text FROM t");
        numbers.emitUpTo(100);
        waitForRows(100);
        assertThat(JobMetrics.getSum(job.getJobID(), "degradedTables")).isEqualTo(2);

        numbers.fail();
        numbers.finishAt(200);
        Jobs.awaitEnd(job);
        assertThat(NumberedRow.countLost(db, "copy", 200)).isZero();
        assertThat(NumberedRow.countDuplicates(db, "t")).isZero();
    }
}
