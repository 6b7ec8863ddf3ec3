package io.chsink.flink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.NumberedRow;
import io.chsink.flink.testing.Proxy;
import io.chsink.flink.testing.S3Server;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Staging and dead letters on a real S3 server: s3p is flink-s3-fs-presto, s3a is -hadoop. */
class S3Test {
    private static final long NEVER_MS = 1_000_000_000;
    private static S3Server server;

    @RegisterExtension final Database db = new Database();
    @TempDir java.nio.file.Path directory;

    private final Map<String, String> flinkOptions = new HashMap<>();
    private final Map<String, String> sinkOptions = new HashMap<>();
    private NumberSource numbers;

    @BeforeAll
    static void startServer(@TempDir java.nio.file.Path serverDirectory) throws Exception {
        server = new S3Server(serverDirectory);
    }

    @AfterAll
    static void stopServer() throws IOException {
        if (server != null) {
            server.stop();
        }
    }

    @BeforeEach
    void createTable() throws IOException {
        NumberedRow.createTable(db, "t", 100);
        numbers = new NumberSource(directory);
    }

    @ParameterizedTest
    @ValueSource(strings = {"s3p", "s3a"})
    void storesEachRowOnceAcrossAFailureAndKeepsDeadLetters(String scheme) throws Exception {
        db.executeSql("ALTER TABLE t ADD CONSTRAINT c CHECK n != 2500");
        String staging = getUri(scheme, "staging");
        String deadLetters = getUri(scheme, "dead-letters");
        sinkOptions.put("sink.on-error", "dead-letter");
        sinkOptions.put("sink.dead-letter.path", deadLetters);
        flinkOptions.putAll(Cluster.RESTART_OPTIONS);
        flinkOptions.put("restart-strategy.fixed-delay.attempts", "5");
        try (Proxy proxy = new Proxy(db.getUrl())) {
            // The server stores a batch and the task fails, so the restore finds it in doubt.
            sinkOptions.put("url", proxy.getUrl());
            sinkOptions.put("sink.max-retries", "0");
            proxy.injectFaults(Proxy.Fault.DROP_RESPONSE);
            numbers.finishAt(3000);
            JobClient job = startJob(staging, 50);
            Jobs.awaitEnd(job);
            assertThat(Jobs.countRestarts(job)).isPositive();
        }
        assertThat(db.executeSql("SELECT count(), uniqExact(n) FROM t")).isEqualTo("2999\t2999");
        assertThat(listFiles(staging)).anyMatch(file -> file.contains("/progress-"));
        assertThat(listFiles(deadLetters))
                .isNotEmpty()
                .allSatisfy(file -> assertThat(readFile(file)).contains("row 2500"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"s3p", "s3a"})
    void sweepRemovesOnlySelectedFilesAndALaterRestoreFails(String scheme) throws Exception {
        String staging = getUri(scheme, "staging");
        JobClient job = startJob(staging, NEVER_MS);
        numbers.emitUpTo(1000);
        numbers.awaitEmitted(1000);
        Jobs.triggerCheckpoint(job);
        Await.until("the rows are committed", () -> NumberedRow.countLost(db, "t", 1000) == 0);
        numbers.emitUpTo(2000);
        numbers.awaitEmitted(2000);
        flinkOptions.putAll(Cluster.getRestoreOptions(Jobs.triggerSavepoint(job, directory)));
        Jobs.cancel(job);
        List<String> files = listFiles(staging);
        assertThat(files).anyMatch(file -> file.endsWith(".batch"));

        Sweep.main(new String[] {staging, "--older-than", "1h", "--include-progress", "--delete"});
        Sweep.main(new String[] {staging, "--older-than", "0s", "--include-progress"});
        assertThat(listFiles(staging)).isEqualTo(files);
        Sweep.main(new String[] {staging, "--older-than", "0s", "--delete"});
        assertThat(listFiles(staging))
                .anyMatch(file -> file.contains("/progress-"))
                .noneMatch(file -> file.endsWith(".batch"));
        // Under load, the test server can list a deleted file again, so the sweep may be repeated.
        String[] arguments = {"--delete", "--include-progress", "--older-than", "0s", staging};
        Await.until(
                "only one file is left",
                () -> {
                    Sweep.main(arguments);
                    return listFiles(staging).size() == 1;
                });
        assertThat(listFiles(staging)).singleElement().asString().contains("/verified/");

        numbers.finishAt(2000);
        assertThatThrownBy(() -> Jobs.awaitEnd(startJob(staging, 50)))
                .hasStackTraceContaining("A sweep may have removed it");
        assertThat(db.executeSql("SELECT count(), uniqExact(n) FROM t")).isEqualTo("1000\t1000");
    }

    private String getUri(String scheme, String name) {
        assumeTrue(
                scheme.equals("s3p") || Runtime.version().feature() < 23,
                "Hadoop's S3 client calls Subject.getSubject, which fails from Java 23.");
        return scheme + "://" + S3Server.BUCKET + "/" + db.getName() + "/" + name;
    }

    private JobClient startJob(String staging, long checkpointIntervalMs) throws Exception {
        flinkOptions.putAll(Cluster.getCheckpointOptions(directory, checkpointIntervalMs));
        flinkOptions.put("execution.checkpointing.min-pause", checkpointIntervalMs + " ms");
        var env = Cluster.createEnv(flinkOptions);
        numbers.createStream(env)
                .map(NumberedRow::of)
                .sinkTo(
                        db.createSinkBuilder(NumberedRow.class, "t")
                                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                                .setOption("sink.staging-dir", staging)
                                .setOptions(sinkOptions)
                                .setMaxBatchSize(400)
                                .build())
                .uid("sink")
                .setParallelism(2);
        return env.executeAsync();
    }

    private static List<String> listFiles(String uri) throws IOException {
        Path path = new Path(uri);
        List<String> files = new ArrayList<>();
        for (FileStatus entry : path.getFileSystem().listStatus(path)) {
            String child = uri + "/" + entry.getPath().getName();
            files.addAll(entry.isDir() ? listFiles(child) : List.of(child));
        }
        return files;
    }

    private static String readFile(String uri) throws IOException {
        Path path = new Path(uri);
        try (var in = path.getFileSystem().open(path)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }
}
