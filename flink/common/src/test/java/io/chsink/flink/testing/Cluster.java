package io.chsink.flink.testing;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.api.dag.Pipeline;
import org.apache.flink.client.cli.ExecutionConfigAccessor;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.core.execution.PipelineExecutorFactory;
import org.apache.flink.core.execution.PipelineExecutorServiceLoader;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;

/**
 * One MiniCluster for all the tests in this JVM. Options are set by string key, which works on
 * every Flink version.
 */
public final class Cluster {
    /** For {@link #createEnv}: restart immediately, with no practical limit on attempts. */
    public static final Map<String, String> RESTART_OPTIONS =
            Map.of(
                    "restart-strategy.type", "fixed-delay",
                    "restart-strategy.fixed-delay.attempts", "1000000",
                    "restart-strategy.fixed-delay.delay", "10 ms");

    private static MiniCluster cluster;

    private Cluster() {}

    public static synchronized MiniCluster get() {
        if (cluster == null) {
            Map<String, String> options =
                    Map.of(
                            "rest.bind-address", "127.0.0.1",
                            "rest.address", "127.0.0.1",
                            "rest.bind-port", "0",
                            "jobmanager.bind-host", "127.0.0.1",
                            "taskmanager.bind-host", "127.0.0.1",
                            "metrics.reporter.test.factory.class", JobMetrics.class.getName());
            cluster =
                    new MiniCluster(
                            new MiniClusterConfiguration.Builder()
                                    .setConfiguration(Configuration.fromMap(options))
                                    .setNumSlotsPerTaskManager(8)
                                    .build());
            try {
                cluster.start();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }
        return cluster;
    }

    /**
     * Defaults to parallelism 1 and no restarts; {@code options} override that. SQL jobs use it
     * too.
     */
    @SafeVarargs
    public static StreamExecutionEnvironment createEnv(Map<String, String>... options) {
        Map<String, String> mergedOptions = new HashMap<>();
        mergedOptions.put("execution.target", "test");
        mergedOptions.put("execution.attached", "true");
        mergedOptions.put("parallelism.default", "1");
        mergedOptions.put("restart-strategy.type", "none");
        for (Map<String, String> overrides : options) {
            mergedOptions.putAll(overrides);
        }
        return new StreamExecutionEnvironment(
                new Executor(),
                Configuration.fromMap(mergedOptions),
                Cluster.class.getClassLoader());
    }

    /** For {@link #createEnv}. */
    public static Map<String, String> getCheckpointOptions(Path directory, long intervalMs) {
        return Map.of(
                "execution.checkpointing.interval",
                intervalMs + " ms",
                "state.checkpoints.dir",
                directory.toUri().toString());
    }

    /** For {@link #createEnv}. */
    public static Map<String, String> getRestoreOptions(String savepoint) {
        return Map.of("execution.savepoint.path", savepoint);
    }

    private static final class Executor
            implements PipelineExecutorServiceLoader, PipelineExecutorFactory, PipelineExecutor {
        @Override
        public CompletableFuture<JobClient> execute(
                Pipeline pipeline, Configuration configuration, ClassLoader loader)
                throws IOException {
            var graph = ((StreamGraph) pipeline).getJobGraph();
            graph.setClasspaths(
                    ExecutionConfigAccessor.fromConfiguration(configuration).getClasspaths());
            return get().submitJob(graph)
                    .thenApply(
                            submitted ->
                                    new MiniClusterJobClient(
                                            submitted.getJobID(),
                                            get(),
                                            loader,
                                            MiniClusterJobClient.JobFinalizationBehavior.NOTHING));
        }

        @Override
        public PipelineExecutorFactory getExecutorFactory(Configuration configuration) {
            return this;
        }

        @Override
        public PipelineExecutor getExecutor(Configuration configuration) {
            return this;
        }

        @Override
        public boolean isCompatibleWith(Configuration configuration) {
            return true;
        }

        @Override
        public String getName() {
            return "test";
        }

        @Override
        public Stream<String> getExecutorNames() {
            return Stream.of(getName());
        }
    }
}
