package io.chsink.bench.job;

import io.chsink.bench.data.Workload;
import io.chsink.bench.plan.Case;
import io.chsink.bench.plan.Result;
import io.chsink.bench.plan.Settings;
import io.chsink.bench.plan.Variant;
import java.io.EOFException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;

/**
 * A JVM with a Flink cluster for one variant. It reads cases from stdin and writes their results to
 * stdout.
 */
public final class Worker {
    private final MiniCluster cluster;
    private final Settings settings;
    private final Set<Workload> warmedUpWorkloads = new HashSet<>();
    private final ReadBenchmark readBenchmark;
    private Workload poolWorkload;
    private Object[] pool;

    private Worker(MiniCluster cluster, Settings settings) {
        this.cluster = cluster;
        this.settings = settings;
        readBenchmark = new ReadBenchmark(cluster, settings);
    }

    public static void main(String[] args) throws Exception {
        System.setOut(System.err);
        var responses = new ObjectOutputStream(new FileOutputStream(FileDescriptor.out));
        var requests = new ObjectInputStream(System.in);
        MiniCluster cluster =
                new MiniCluster(
                        new MiniClusterConfiguration.Builder()
                                .setConfiguration(
                                        Configuration.fromMap(
                                                Map.of(
                                                        "rest.bind-address", "127.0.0.1",
                                                        "rest.bind-port", "0",
                                                        "jobmanager.bind-host", "127.0.0.1",
                                                        "taskmanager.bind-host", "127.0.0.1",
                                                        "metrics.reporter.memory.factory.class",
                                                                MemoryReporter.class.getName(),
                                                        "metrics.reporter.memory.interval",
                                                                "100 ms")))
                                .setNumSlotsPerTaskManager(2)
                                .build());
        cluster.start();
        try {
            Worker worker = new Worker(cluster, (Settings) requests.readObject());
            while (true) {
                responses.writeObject(worker.measure((Case) requests.readObject()));
                responses.flush();
            }
        } catch (EOFException endOfRequests) {
            System.exit(0);
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    private Result measure(Case benchmarkCase) throws Exception {
        if (benchmarkCase.variant().readsTable()) {
            return readBenchmark.measure(benchmarkCase);
        }
        if (poolWorkload != benchmarkCase.workload()) {
            pool =
                    RecordPools.createPool(
                            benchmarkCase.workload(),
                            benchmarkCase.variant(),
                            settings.maxPoolRows());
            poolWorkload = benchmarkCase.workload();
        }
        if (benchmarkCase.workload() == Workload.TABLES) {
            try (BenchmarkJob job = new BenchmarkJob(benchmarkCase, pool)) {
                job.start(cluster, benchmarkCase, settings.sinkOptions());
                return ThroughputBenchmark.measureColdStart(
                        job, new Profiler(settings.profiler(), benchmarkCase));
            }
        }
        boolean needsWarmUp =
                warmedUpWorkloads.isEmpty()
                        || !(ThroughputBenchmark.needsInJobWarmUp(benchmarkCase)
                                || warmedUpWorkloads.contains(poolWorkload));
        if (needsWarmUp && benchmarkCase.variant() != Variant.TRICKLE) {
            try (BenchmarkJob job = new BenchmarkJob(benchmarkCase, pool)) {
                job.start(cluster, benchmarkCase, settings.sinkOptions());
                ThroughputBenchmark.warmUp(job, warmedUpWorkloads.isEmpty() ? 6000 : 3000);
                job.finish();
            }
            warmedUpWorkloads.add(poolWorkload);
        }
        // Compacts the pool and collects the previous run's garbage.
        System.gc();
        try (BenchmarkJob job = new BenchmarkJob(benchmarkCase, pool)) {
            job.start(cluster, benchmarkCase, settings.sinkOptions());
            return benchmarkCase.variant() == Variant.TRICKLE
                    ? LowRateBenchmark.measure(job)
                    : ThroughputBenchmark.measure(
                            job,
                            benchmarkCase,
                            settings.getDurationMillis(benchmarkCase),
                            new Profiler(settings.profiler(), benchmarkCase));
        }
    }
}
