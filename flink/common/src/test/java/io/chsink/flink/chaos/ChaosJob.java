package io.chsink.flink.chaos;

import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Proxy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A checkpointed job that writes through a proxy of its own, and whose input the run controls. */
abstract class ChaosJob implements AutoCloseable {
    final ServerGroup servers;
    final Proxy proxy;
    private JobClient client;

    ChaosJob(ServerGroup servers) throws IOException {
        this.servers = servers;
        proxy = new Proxy(servers.getUrls());
    }

    abstract JobClient submit(StreamExecutionEnvironment env) throws Exception;

    /** Releases more input, of which the total so far is {@code rowCount}. */
    abstract void emitUpTo(long rowCount) throws IOException;

    abstract void endInputAt(long rowCount) throws IOException;

    abstract void failTask() throws Exception;

    /** Compares the table with what {@code rowCount} input rows should have produced. */
    abstract VerificationResult verify(long rowCount, Path taskManagerLog) throws Exception;

    final void start(ProcessCluster cluster, Path checkpointDirectory) throws Exception {
        Map<String, String> options = new HashMap<>(Cluster.RESTART_OPTIONS);
        options.putAll(Cluster.getCheckpointOptions(checkpointDirectory, 200));
        options.put("parallelism.default", "" + ProcessCluster.TASK_MANAGER_COUNT);
        client = submit(cluster.createEnv(options));
    }

    final void awaitEnd() throws Exception {
        client.getJobExecutionResult().get(3, TimeUnit.MINUTES);
    }

    @Override
    public final void close() throws IOException {
        proxy.close();
    }
}
