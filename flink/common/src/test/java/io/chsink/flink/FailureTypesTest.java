package io.chsink.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * A failed job's cause chain contains exactly one of the official connector's exception classes.
 */
class FailureTypesTest {
    @RegisterExtension final Database db = new Database();

    /** Writes one CSV record to the table t, with no retries. */
    private List<Class<?>> runAndGetFailureClasses(String record) {
        ClickHouseClientConfig config = db.createConfig("t");
        config.setNumberOfRetries(0);
        assertThat(config.getNumberOfRetries()).isZero();
        StreamExecutionEnvironment env = Cluster.createEnv();
        env.fromSequence(1, 1)
                .map(unused -> record)
                .sinkTo(
                        db.createSinkBuilder(String.class, "t")
                                .setClickHouseClientConfig(config)
                                .setClickHouseFormat(ClickHouseFormat.CSV)
                                .build());
        List<Class<?>> classes = new ArrayList<>();
        for (Throwable cause = catchThrowable(env::execute);
                cause != null;
                cause = cause.getCause()) {
            if (cause instanceof FlinkWriteException) {
                classes.add(cause.getClass());
            }
        }
        return classes;
    }

    @Test
    void exhaustedRetriesCarryRetriableException() {
        db.executeSql(
                "CREATE TABLE t (n Int32) ENGINE = MergeTree ORDER BY n SETTINGS parts_to_throw_insert = 1");
        db.executeSql("INSERT INTO t VALUES (1)");
        assertThat(runAndGetFailureClasses("2")).containsExactly(RetriableException.class);
    }

    @Test
    void badRowCarriesDataCorruptionException() {
        db.executeSql("CREATE TABLE t (n Int32) ENGINE = Memory");
        assertThat(runAndGetFailureClasses("text")).containsExactly(DataCorruptionException.class);
    }

    @Test
    void missingTableCarriesFlinkWriteException() {
        assertThat(runAndGetFailureClasses("1")).containsExactly(FlinkWriteException.class);
    }
}
