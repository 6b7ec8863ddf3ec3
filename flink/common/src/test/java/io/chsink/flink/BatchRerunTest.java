package io.chsink.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberedRow;
import io.chsink.flink.testing.Proxy;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * In BATCH mode, a writer's output is lost with its TaskManager, and Flink runs the writer again.
 */
class BatchRerunTest {
    private static final int ROW_COUNT = 1000;
    private static final AtomicBoolean IS_WRITER_BLOCKED = new AtomicBoolean();
    private static final AtomicBoolean HAS_WRITER_STAGED = new AtomicBoolean();

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;
    private MiniCluster cluster;
    private Proxy proxy;

    @BeforeEach
    void startCluster() throws Exception {
        NumberedRow.createTable(db, "t", 100);
        proxy = new Proxy(db.getUrl());
        IS_WRITER_BLOCKED.set(false);
        HAS_WRITER_STAGED.set(false);
        var options =
                Map.of(
                        "rest.bind-address", "127.0.0.1",
                        "rest.address", "127.0.0.1",
                        "rest.bind-port", "0",
                        "jobmanager.bind-host", "127.0.0.1",
                        "taskmanager.bind-host", "127.0.0.1");
        cluster =
                new MiniCluster(
                        new MiniClusterConfiguration.Builder()
                                .setConfiguration(Configuration.fromMap(options))
                                .build());
        cluster.start();
    }

    @AfterEach
    void stopCluster() throws Exception {
        cluster.close();
        proxy.close();
    }

    @Test
    void failsWithoutDuplicatesIfTheCommitHadBegun() throws Exception {
        proxy.setHeadRewriter(
                head -> {
                    // Forward the first insert, and hold the later ones.
                    proxy.setHolding(proxy.getInsertCount() == 1);
                    return head;
                });
        JobGraph job = submitJob();
        Await.until("the second insert is held", () -> proxy.getInsertCount() == 2);
        JobResult result = replaceTaskManager(job);

        assertThat(NumberedRow.countDuplicates(db, "t")).isZero();
        assertThat(result.getSerializedThrowable().orElseThrow())
                .hasStackTraceContaining("ran again after the commit of its earlier run had begun");
    }

    @Test
    void storesEachRowOnceIfTheCommitHadNotBegun() throws Exception {
        IS_WRITER_BLOCKED.set(true);
        JobGraph job = submitJob();
        Await.until("the writer is at its last row", HAS_WRITER_STAGED::get);
        assertThat(replaceTaskManager(job).getSerializedThrowable()).isEmpty();
        assertThat(NumberedRow.countLost(db, "t", ROW_COUNT)).isZero();
        assertThat(NumberedRow.countDuplicates(db, "t")).isZero();
    }

    private JobGraph submitJob() throws Exception {
        var env =
                Cluster.createEnv(
                        Cluster.RESTART_OPTIONS, Map.of("execution.runtime-mode", "BATCH"));
        env.fromSequence(0, ROW_COUNT - 1)
                .map(BatchRerunTest::createRow)
                .sinkTo(
                        db.createSinkBuilder(NumberedRow.class, "t")
                                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                                .setOption("url", proxy.getUrl())
                                .setOption("sink.staging-dir", directory.toString())
                                .setMaxBatchSize(100)
                                .setMaxInFlightRequests(1)
                                .build());
        JobGraph job = env.getStreamGraph().getJobGraph();
        cluster.submitJob(job).get();
        return job;
    }

    private static NumberedRow createRow(long n) throws Exception {
        if (n == ROW_COUNT - 1) {
            HAS_WRITER_STAGED.set(true);
            Await.until("the writer is unblocked", () -> !IS_WRITER_BLOCKED.get());
        }
        return NumberedRow.of(n);
    }

    private JobResult replaceTaskManager(JobGraph job) throws Exception {
        cluster.terminateTaskManager(0).get();
        IS_WRITER_BLOCKED.set(false);
        proxy.setHolding(false);
        cluster.startTaskManager();
        return cluster.requestJobResult(job.getJobID()).get();
    }
}
