package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.JobMetrics;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.LogCapture;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.NumberedRow;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoggingTest {
    @RegisterExtension final Database db = new Database();
    @RegisterExtension final LogCapture log = new LogCapture();
    @TempDir Path directory;

    private JobClient startJob(StreamExecutionEnvironment env, NumberSource numbers)
            throws Exception {
        NumberedRow.createTable(db, "t", 100);
        numbers.createStream(env)
                .map(NumberedRow::of)
                .sinkTo(db.createSinkBuilder(NumberedRow.class, "t").build());
        return env.executeAsync();
    }

    @Test
    void logsOneLineAtStartAndOneOnRecovery() throws Exception {
        NumberSource numbers = new NumberSource(directory);
        var env = Cluster.createEnv(Cluster.RESTART_OPTIONS);
        env.enableCheckpointing(1_000_000_000);
        env.getCheckpointConfig().setMinPauseBetweenCheckpoints(1_000_000_000);
        var job = startJob(env, numbers);
        Jobs.triggerCheckpoint(job);
        assertThat(JobMetrics.findByName(job.getJobID(), "degradedTables")).hasSize(1);
        assertThat(log.getMessages("INFO"))
                .singleElement()
                .asString()
                .endsWith(
                        String.format(
                                "table=%s.t, guarantee=at-least-once, endpoints=%s, staging=none",
                                db.getName(), db.getUrl()));

        numbers.fail();
        numbers.emitUpTo(1);
        numbers.awaitEmitted(1);
        Jobs.cancel(job);
        assertThat(log.getMessages("INFO"))
                .filteredOn(message -> message.contains("recovering"))
                .containsExactly("The sink for t is recovering from checkpoint 1.");
        assertThat(log.getMessages("WARN")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"STREAMING, 1", "BATCH, 0"})
    void warnsAboutAStreamingJobWithoutCheckpoints(String mode, int expectedCount)
            throws Exception {
        NumberSource numbers = new NumberSource(directory);
        numbers.finishAt(10);
        Jobs.awaitEnd(startJob(Cluster.createEnv(Map.of("execution.runtime-mode", mode)), numbers));
        assertThat(log.getMessages("WARN"))
                .hasSize(expectedCount)
                .allMatch(message -> message.contains("a restart loses the rows"));
    }

    @Test
    @AnyFlink
    void omitsSecrets() throws Exception {
        var options =
                Map.of(
                        "url", db.getUrl(),
                        "password", "secret",
                        "sink.delivery-guarantee", "exactly-once",
                        "sink.staging-dir", "store://key:secret@bucket/staging");
        try (Engine engine = Engine.open(options)) {
            engine.logConfiguration();
        }
        assertThat(log.getMessages("INFO"))
                .singleElement()
                .asString()
                .contains("guarantee=exactly-once", "staging=store://bucket/staging")
                .doesNotContain("secret");
    }
}
