package io.chsink.bench.job;

import io.chsink.bench.plan.Case;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FileUtils;

/** A case's Flink job and its table. The source emits nothing until a row limit is set. */
final class BenchmarkJob implements AutoCloseable {
    private static final long TIMEOUT_SECONDS = 300;

    final ReplayController replay;
    final BenchmarkTable table;
    private final Path checkpointDirectory = Files.createTempDirectory("chsink-bench");
    private final DelayProxy proxy;
    private CompletableFuture<JobResult> result;
    private Callable<?> checkpointTrigger;

    BenchmarkJob(Case benchmarkCase, Object[] pool) throws IOException {
        replay = new ReplayController(pool);
        table = new BenchmarkTable(benchmarkCase);
        int roundTripMillis = benchmarkCase.workload().getRoundTripMillis();
        proxy = roundTripMillis > 0 ? new DelayProxy(roundTripMillis) : null;
    }

    void start(MiniCluster cluster, Case benchmarkCase, Map<String, String> options)
            throws Exception {
        ReplayController.current = replay;
        var env =
                new StreamExecutionEnvironment(
                        Configuration.fromMap(
                                Map.of(
                                        "pipeline.object-reuse", "true",
                                        "restart-strategy.type", "none",
                                        "execution.checkpointing.dir",
                                                checkpointDirectory.toUri().toString())));
        // The source's watermark timer would be counted as CPU time of the idle sink.
        env.getConfig().setAutoWatermarkInterval(0);
        env.setParallelism(benchmarkCase.workload().getParallelism());
        if (benchmarkCase.variant().usesCheckpoints()) {
            env.enableCheckpointing(5000);
        }
        new PipelineBuilder(
                        env,
                        benchmarkCase,
                        proxy == null ? table.getUrl() : proxy.getUrl(),
                        table,
                        options)
                .build();
        JobGraph graph = env.getStreamGraph().getJobGraph();
        cluster.submitJob(graph).get();
        result = cluster.requestJobResult(graph.getJobID());
        checkpointTrigger = () -> cluster.triggerCheckpoint(graph.getJobID()).get();
        waitUntil(() -> replay.getReaderCount() == env.getParallelism());
    }

    void triggerCheckpoint() throws Exception {
        checkpointTrigger.call();
    }

    /** Waits until {@code condition} is true. Throws the job's exception if the job fails first. */
    void waitUntil(Callable<Boolean> condition) throws Exception {
        long deadlineNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(TIMEOUT_SECONDS);
        while (!condition.call()) {
            if (result.isDone() || System.nanoTime() > deadlineNanos) {
                finish();
                throw new IllegalStateException(
                        "The job finished, or "
                                + TIMEOUT_SECONDS
                                + " s elapsed, before the awaited condition became true.");
            }
            Thread.sleep(5);
        }
    }

    /** Ends the input, and returns once the sink has stored all of it. */
    void finish() throws Exception {
        replay.endInput();
        result.get(TIMEOUT_SECONDS, TimeUnit.SECONDS)
                .toJobExecutionResult(BenchmarkJob.class.getClassLoader());
    }

    @Override
    public void close() throws IOException {
        replay.endInput();
        if (proxy != null) {
            proxy.close();
        }
        table.close();
        FileUtils.deleteDirectory(checkpointDirectory.toFile());
    }
}
