package io.chsink.flink.chaos;

import io.chsink.flink.internal.decode.RecordDecoder;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Proxy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Scans a table through a schedule of faults, and counts how often each row is emitted. Most
 * sorting keys repeat, some more often than a batch has rows, and merges reorder the rows of a key.
 */
final class ScanRunner implements AutoCloseable {
    private static final int ROWS_PER_FAULT = 20_000;
    private static final int PARTITION_COUNT = 3;
    private static final int PART_COUNT = 8;
    private static final int CHECKPOINT_INTERVAL_MS = 100;

    private final Path directory;
    private final Random random;
    private final int rowCount;
    private final boolean isNegativeControl;
    private final ServerGroup servers;

    /** Null selects the shared MiniCluster, whose TaskManager cannot be killed. */
    private final ProcessCluster cluster;

    /** The fault for the next response that has rows, or null. */
    private final AtomicReference<Fault> responseFault = new AtomicReference<>();

    private Proxy proxy;
    private JobClient job;
    private int parallelism = 2;
    private boolean isMerged;

    private ScanRunner(
            Path directory,
            Random random,
            int rowCount,
            ProcessCluster cluster,
            boolean isNegativeControl) {
        this.directory = directory;
        this.random = random;
        this.rowCount = rowCount;
        this.cluster = cluster;
        this.isNegativeControl = isNegativeControl;
        servers = new ServerGroup(random);
    }

    /**
     * With {@code isNegativeControl} the run should fail: checkpoints omit the splits' positions.
     */
    static VerificationResult run(
            Path directory, List<Fault> schedule, Random random, boolean isNegativeControl)
            throws Exception {
        ProcessCluster cluster =
                schedule.contains(Fault.KILL_TASK_MANAGER)
                        ? new ProcessCluster(directory.resolve("flink"))
                        : null;
        int rowCount = (schedule.size() + 3) * ROWS_PER_FAULT;
        try (ScanRunner runner =
                new ScanRunner(directory, random, rowCount, cluster, isNegativeControl)) {
            runner.start();
            for (Fault fault : schedule) {
                runner.inject(fault);
            }
            return runner.finish();
        }
    }

    private void start() throws Exception {
        if (cluster != null) {
            cluster.start();
        }
        servers.start(directory);
        // Only OPTIMIZE FINAL merges these parts.
        servers.db.executeSql(
                "CREATE TABLE t (id Int32, bucket UInt32, name Nullable(String)) ENGINE = MergeTree"
                        + " PARTITION BY intHash32(id) % "
                        + PARTITION_COUNT
                        + " ORDER BY (bucket, name) SETTINGS"
                        + " allow_nullable_key = 1, index_granularity = 256,"
                        + " max_bytes_to_merge_at_max_space_in_pool = 1");
        for (int part = 0; part < PART_COUNT; part++) {
            servers.db.executeSql(
                    String.format(
                            "INSERT INTO t SELECT number, intDiv(number, 12000), if(intDiv(number,"
                                    + " 12000) %% 3 = 0, NULL, toString(number %% 97)) FROM numbers(%d)"
                                    + " WHERE cityHash64(number) %% %d = %d",
                            rowCount, PART_COUNT, part));
        }
        servers.db.executeSql("CREATE TABLE original CLONE AS t");
        proxy = new Proxy(servers.getUrls());
        proxy.setReadResponseRewriter(this::applyResponseFault);
        submitJob(Map.of());
    }

    private void submitJob(Map<String, String> restoreOptions) throws Exception {
        Map<String, String> jobOptions = new HashMap<>(Cluster.RESTART_OPTIONS);
        jobOptions.putAll(
                Cluster.getCheckpointOptions(
                        directory.resolve("checkpoints"), CHECKPOINT_INTERVAL_MS));
        jobOptions.putAll(restoreOptions);
        StreamExecutionEnvironment env =
                cluster == null ? Cluster.createEnv(jobOptions) : cluster.createEnv(jobOptions);
        Map<String, String> options =
                Map.of(
                        "url", proxy.getUrl(),
                        "database", servers.db.getName(),
                        "table", "t",
                        "scan.split.max-rows", "5000",
                        // A truncated response then has complete blocks before its end.
                        "scan.compression", "none",
                        "clickhouse.server.max_block_size", "500");
        var decoder = RecordDecoder.ofObjects(Types.ROW_NAMED(new String[] {"id"}, Types.INT));
        env.fromSource(
                        new GatedSource<>(options, decoder, directory, isNegativeControl),
                        WatermarkStrategy.noWatermarks(),
                        "scan")
                .uid("scan")
                .setParallelism(parallelism)
                .rebalance()
                .transform(
                        "count",
                        Types.VOID,
                        new EmissionCounter(directory.resolve("counts"), rowCount))
                .uid("count")
                .setParallelism(1);
        job = env.executeAsync("scan");
    }

    private void inject(Fault fault) throws Exception {
        // A checkpoint is likely to lie between the steps, and rows to follow it.
        sendCommand(GatedSource.STEP);
        sendCommand(GatedSource.STEP);
        Thread.sleep(random.nextInt(3 * CHECKPOINT_INTERVAL_MS));
        sendCommand(GatedSource.STEP);
        switch (fault) {
            case FAIL_TASK:
                sendCommand(GatedSource.FAIL);
                break;
            case KILL_TASK_MANAGER:
                cluster.killTaskManager(random.nextInt(ProcessCluster.TASK_MANAGER_COUNT));
                break;
            case MERGE_PARTS:
                mergeParts();
                sendCommand(GatedSource.FAIL);
                break;
            case RESCALE:
                parallelism = (parallelism + random.nextInt(2)) % 3 + 1;
                submitJob(Cluster.getRestoreOptions(stopWithSavepoint()));
                break;
            default:
                responseFault.set(fault);
                Await.until(
                        "a response is hit by " + fault,
                        () -> {
                            Files.write(directory.resolve(GatedSource.STEP), new byte[0]);
                            return responseFault.get() == null;
                        });
                if (fault == Fault.KILL_SERVER) {
                    servers.servers.get(0).start();
                }
        }
    }

    /** Every second call restores the original parts, so that there is more to merge. */
    private void mergeParts() {
        isMerged = !isMerged;
        for (int partition = 0; partition < PARTITION_COUNT; partition++) {
            String format =
                    isMerged
                            ? "OPTIMIZE TABLE t PARTITION %d FINAL"
                            : "ALTER TABLE t REPLACE PARTITION %d FROM original";
            servers.db.executeSql(String.format(format, partition));
        }
    }

    /** Retries while a task restarts from an earlier fault. */
    private String stopWithSavepoint() throws Exception {
        AtomicReference<String> path = new AtomicReference<>();
        String target = directory.resolve("savepoints").toString();
        Await.until(
                "the job stops with a savepoint",
                () -> {
                    try {
                        path.set(
                                job.stopWithSavepoint(false, target, SavepointFormatType.CANONICAL)
                                        .get());
                        return true;
                    } catch (ExecutionException notRunning) {
                        return false;
                    }
                });
        return path.get();
    }

    /** Cuts the response, as the client sees it if the server dies while it sends. */
    private synchronized byte[] applyResponseFault(byte[] response) {
        Fault fault = responseFault.get();
        if (fault == null) {
            return response;
        }
        if (fault == Fault.KILL_SERVER) {
            servers.servers.get(0).kill();
        }
        responseFault.set(null);
        return Arrays.copyOf(response, random.nextInt(response.length));
    }

    /** Waits until a reader has taken the command. */
    private void sendCommand(String command) throws Exception {

        Path file = Files.write(directory.resolve(command), new byte[0]);
        Await.until("a reader takes the command " + command, () -> Files.notExists(file));
    }

    private VerificationResult finish() throws Exception {
        Files.createFile(directory.resolve(GatedSource.OPEN));
        job.getJobExecutionResult().get(3, TimeUnit.MINUTES);
        byte[] counts = Files.readAllBytes(directory.resolve("counts"));
        long lostCount = IntStream.range(0, rowCount).filter(id -> counts[id] == 0).count();
        long emittedCount = IntStream.range(0, rowCount).map(id -> counts[id] & 0xFF).sum();
        return new VerificationResult(
                "scan", rowCount, lostCount, emittedCount - (rowCount - lostCount), 0, 0);
    }

    @Override
    public void close() throws IOException {
        if (cluster != null) {
            cluster.close();
        } else if (job != null) {
            job.cancel();
        }
        servers.close();
        if (proxy != null) {
            proxy.close();
        }
    }
}
