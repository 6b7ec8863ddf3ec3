package io.chsink.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.NumberedRow;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Each job has a class loader and a native library of its own, as with the sink in its jar. */
@AnyFlink
@EnabledOnOs(OS.LINUX)
class ResubmissionTest {
    /** A leak of one resource per job would add 24. */
    private static final int LEAK_TOLERANCE = 10;

    private static final int BUFFERED_MIB = 8;

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;
    private int startedJobCount;

    @Test
    void thirtyJobsLeakNoThreadsDescriptorsOrMemory() throws Exception {
        db.executeSql("CREATE TABLE t (n Int64, text String) ENGINE Memory");
        runOverlappingJobs(6);
        collectClassLoaders();
        long threadCount = countNativeThreads();
        long descriptorCount = countDirectoryEntries("/proc/self/fd");
        long residentMib = getOffHeapResidentMib();

        runOverlappingJobs(24);
        collectClassLoaders();
        assertThat(countNativeThreads()).isLessThan(threadCount + LEAK_TOLERANCE);
        assertThat(countDirectoryEntries("/proc/self/fd"))
                .isLessThan(descriptorCount + LEAK_TOLERANCE);

        assertThat(getOffHeapResidentMib()).isLessThan(residentMib + 24 * BUFFERED_MIB / 2);
    }

    private void runOverlappingJobs(int jobCount) throws Exception {
        JobClient previous = startJob();
        for (int i = 1; i < jobCount; i++) {
            JobClient next = startJob();
            assertThat(countLoadedLibraries()).isGreaterThanOrEqualTo(2);
            Jobs.cancel(previous);
            previous = next;
        }
        Jobs.cancel(previous);
    }

    /**
     * The JDK's cache of serializable classes evicts old jobs' classes only when a new class is
     * added.
     */
    private void collectClassLoaders() throws Exception {
        System.gc();
        System.gc();
        Jobs.cancel(startJob());
        Await.until(
                "the libraries are unloaded",
                () -> {
                    System.gc();
                    return countLoadedLibraries() < LEAK_TOLERANCE;
                });
    }

    /** Returns once the job has sent one batch and buffered most of a second one. */
    private JobClient startJob() throws Exception {
        var classes = ClickHouseAsyncSink.class.getProtectionDomain().getCodeSource().getLocation();
        var env = Cluster.createEnv(Map.of("pipeline.classpaths", classes.toString()));
        NumberSource numbers = new NumberSource(directory);
        String padding = "x".repeat(BUFFERED_MIB * 1024);
        numbers.createStream(env)
                .map(n -> NumberedRow.formatCsv(n) + (n < 1025 ? "" : padding))
                .sinkTo(
                        db.createSinkBuilder(String.class, "t")
                                .setClickHouseFormat(ClickHouseFormat.CSV)
                                .setMaxBatchSize(1025)
                                .setMaxBatchSizeInBytes(2L * BUFFERED_MIB << 20)
                                .setMaxTimeInBufferMS(3_600_000)
                                .build());
        numbers.emitUpTo(2049);
        JobClient job = env.executeAsync();
        long expectedRowCount = 1025L * ++startedJobCount;
        numbers.awaitEmitted(2049);
        Await.until(
                "the first batch is stored",
                () -> db.queryLong("SELECT count() FROM t") == expectedRowCount);
        return job;
    }

    private static long countNativeThreads() {
        return countDirectoryEntries("/proc/self/task")
                - ManagementFactory.getThreadMXBean().getThreadCount();
    }

    private static long countDirectoryEntries(String directory) {
        return new File(directory).list().length;
    }

    /** Also asserts that the file of each library was deleted. */
    private static long countLoadedLibraries() throws IOException {
        try (var maps = Files.lines(Path.of("/proc/self/maps"))) {
            String[] files =
                    maps.filter(line -> line.contains("libchsink_jni"))
                            .map(line -> line.substring(line.indexOf('/')))
                            .distinct()
                            .toArray(String[]::new);
            assertThat(files).allMatch(file -> file.endsWith("(deleted)"));
            return files.length;
        }
    }

    private static long getOffHeapResidentMib() throws IOException {

        String status = Files.readString(Path.of("/proc/self/status"));
        long residentKib = Long.parseLong(status.replaceAll("(?s).*VmRSS:\\s*(\\d+).*", "$1"));
        return (residentKib >> 10) - (Runtime.getRuntime().totalMemory() >> 20);
    }
}
