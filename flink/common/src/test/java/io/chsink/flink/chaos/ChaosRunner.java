package io.chsink.flink.chaos;

import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.PrivateServer;
import io.chsink.flink.testing.Proxy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.connector.base.DeliveryGuarantee;

/** Runs the jobs of a {@link Mode} through a seeded schedule of faults. tools/chaos starts it. */
final class ChaosRunner implements AutoCloseable {
    private static final int ROWS_PER_FAULT = 3000;

    private final Random random;
    private final ServerGroup servers;
    private final ProcessCluster cluster;
    private final List<ChaosJob> jobs = new ArrayList<>();

    private long rowCount;

    private ChaosRunner(Mode mode, Path directory, Random random) throws IOException {
        this.random = random;
        servers = mode == Mode.REPLICATED ? new ReplicaGroup(random) : new ServerGroup(random);
        cluster = new ProcessCluster(directory.resolve("flink"));
    }

    /** The arguments are those of {@link #run}, with a fault count and a seed for the schedule. */
    public static void main(String[] arguments) throws Exception {
        // An interrupted run must not leave its servers running.
        Runnable killChildren =
                () -> ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly);
        Runtime.getRuntime().addShutdownHook(new Thread(killChildren));
        Mode mode = Mode.valueOf(arguments[0].toUpperCase(Locale.ROOT));
        Random random = new Random(Long.parseLong(arguments[3]));
        List<Fault> schedule = mode.createSchedule(Integer.parseInt(arguments[2]), random);
        Map<Fault, Integer> faultCounts = new TreeMap<>();
        schedule.forEach(fault -> faultCounts.merge(fault, 1, Integer::sum));
        System.out.println("Seed " + arguments[3] + ": " + faultCounts);
        int exitCode = 1;
        try {
            boolean isNegativeControl = Boolean.parseBoolean(arguments[4]);
            List<VerificationResult> results =
                    run(mode, Path.of(arguments[1]), schedule, random, isNegativeControl);
            System.out.println(VerificationResult.HEADER);
            results.forEach(System.out::println);
            exitCode = results.stream().allMatch(VerificationResult::isCorrect) ? 0 : 1;
        } catch (Exception | AssertionError failure) {
            failure.printStackTrace();
        }
        // Flink's threads would keep the JVM alive.
        System.exit(exitCode);
    }

    /**
     * With {@code isNegativeControl} the run should fail: the changelog job uses at-least-once, the
     * scan forgets its positions, and the other jobs lose their deduplication tokens.
     */
    static List<VerificationResult> run(
            Mode mode,
            Path directory,
            List<Fault> schedule,
            Random random,
            boolean isNegativeControl)
            throws Exception {
        if (mode == Mode.SCAN) {
            return List.of(ScanRunner.run(directory, schedule, random, isNegativeControl));
        }
        try (ChaosRunner chaos = new ChaosRunner(mode, directory, random)) {
            chaos.start(mode, directory, isNegativeControl);
            for (Fault fault : schedule) {
                chaos.inject(fault);
            }
            return chaos.finish();
        }
    }

    @Override
    public void close() throws IOException {
        cluster.close();
        servers.close();
        for (ChaosJob job : jobs) {
            job.close();
        }
    }

    private void start(Mode mode, Path directory, boolean isNegativeControl) throws Exception {
        cluster.start();
        servers.start(directory);
        if (mode == Mode.CHANGELOG) {
            jobs.add(new TopNJob(isNegativeControl, servers, directory));
        } else {
            jobs.add(new NumberedJob(DeliveryGuarantee.EXACTLY_ONCE, servers, directory));
            jobs.add(new NumberedJob(DeliveryGuarantee.AT_LEAST_ONCE, servers, directory));
            if (isNegativeControl) {
                jobs.forEach(job -> job.proxy.stripTokens());
            }
        }
        for (ChaosJob job : jobs) {
            job.start(cluster, directory.resolve("checkpoints"));
        }
    }

    private void inject(Fault fault) throws Exception {
        switch (fault) {
            case FAIL_TASK:
                holdInserts();
                releaseInserts();
                for (ChaosJob job : jobs) {
                    job.failTask();
                }
                break;
            case KILL_TASK_MANAGER:
                holdInserts();
                releaseInserts();
                cluster.killTaskManager(random.nextInt(ProcessCluster.TASK_MANAGER_COUNT));
                break;
            case TRUNCATE_REQUEST:
            case DROP_RESPONSE:
            case HTTP_503:
                holdInserts();
                jobs.forEach(job -> job.proxy.injectFaults(Proxy.Fault.valueOf(fault.name())));
                releaseInserts();
                for (ChaosJob job : jobs) {
                    Await.until(
                            "an insert is hit by " + fault, () -> !job.proxy.hasPendingFaults());
                }
                break;
            default:
                holdInserts();
                servers.inject(fault, chooseServer(), this::releaseInserts);
        }
    }

    /**
     * Returns once each job has an insert waiting in its proxy. Held inserts time out and are
     * resent, so exactly-once, which waits for a checkpoint, is held first.
     */
    private void holdInserts() throws Exception {
        rowCount += ROWS_PER_FAULT;
        for (ChaosJob job : jobs) {
            job.proxy.setHolding(true);
            job.emitUpTo(rowCount);
            Await.until("an insert arrives", () -> job.proxy.getHeldInsertCount() > 0);
        }
    }

    /** Returns after a random delay, during which the released inserts make progress. */
    private void releaseInserts() {
        jobs.forEach(job -> job.proxy.setHolding(false));
        LockSupport.parkNanos(TimeUnit.MICROSECONDS.toNanos(random.nextInt(20_000)));
    }

    /** A server that the first job is about to insert into. */
    private PrivateServer chooseServer() {
        int serverCount = servers.servers.size();
        int index = random.nextInt(serverCount);
        boolean isInUse = jobs.get(0).proxy.holdsInsertFor(index);
        return servers.servers.get(isInUse ? index : (index + 1) % serverCount);
    }

    private List<VerificationResult> finish() throws Exception {
        for (ChaosJob job : jobs) {
            job.endInputAt(rowCount);
        }
        for (ChaosJob job : jobs) {
            job.awaitEnd();
        }
        servers.awaitRecovery();
        List<VerificationResult> results = new ArrayList<>();
        for (ChaosJob job : jobs) {
            results.add(job.verify(rowCount, cluster.getTaskManagerLog()));
        }
        return results;
    }
}
