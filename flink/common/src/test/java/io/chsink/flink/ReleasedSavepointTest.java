package io.chsink.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.NumberedRow;
import io.chsink.flink.testing.RelocatedFileSystem;
import io.chsink.flink.testing.Server;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Restores savepoints that release 0.1.0 wrote for {@link #buildJob}, on Flink 1.17.2 and 2.0.0 at
 * parallelism 2. Rows 0 to 99 were committed, and rows 100 to 299 are staged. Never change the
 * files in tests/staging/savepoint-0.1.0.
 */
class ReleasedSavepointTest {
    /** Staged batches contain their database name. */
    static final String DATABASE = "chsink_savepoint_0_1_0";

    static final List<String> TABLES = List.of("csv", "typed", "unstaged");

    private final Server server = Server.getShared();

    /** Only one sink has a uid; the state of the others depends on the shape of the job graph. */
    static void buildJob(StreamExecutionEnvironment env, NumberSource numbers, int parallelism) {
        var source = numbers.createStream(env);
        source.map(NumberedRow::formatCsv)
                .sinkTo(
                        createBuilder(String.class, "csv")
                                .setClickHouseFormat(ClickHouseFormat.CSV)
                                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                                .build())
                .uid("csv")
                .setParallelism(parallelism);
        source.map(NumberedRow::of)
                .sinkTo(
                        createBuilder(NumberedRow.class, "typed")
                                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                                .build())
                .setParallelism(parallelism);
        source.map(NumberedRow::formatCsv)
                .sinkTo(
                        createBuilder(String.class, "unstaged")
                                .setClickHouseFormat(ClickHouseFormat.CSV)
                                .build())
                .setParallelism(parallelism);
    }

    private static <T> ClickHouseAsyncSinkBuilder<T> createBuilder(Class<T> type, String table) {
        String url = Server.getShared().getUrl();
        return ClickHouseAsyncSink.<T>builder()
                .setClickHouseClientConfig(
                        new ClickHouseClientConfig(url, "default", "", DATABASE, table))
                .setElementConverter(new ClickHouseConvertor<>(type))
                .setOption("sink.staging-dir", RelocatedFileSystem.ROOT + "/staging")
                .setMaxBatchSize(60);
    }

    @AfterEach
    void dropDatabase() {
        server.executeSql("DROP DATABASE IF EXISTS " + DATABASE + " SYNC");
    }

    @Test
    void restoresStagedRowsAndColumnOrderAfterRescaling(@TempDir Path directory) throws Exception {
        Path fixture =
                Path.of(
                        System.getProperty("chsink.root"),
                        "tests/staging/savepoint-0.1.0",
                        "flink-" + EnvironmentInformation.getVersion().charAt(0));
        Path copy = directory.resolve("fixture");
        FileUtils.copy(toFlinkPath(fixture), toFlinkPath(copy), false);
        RelocatedFileSystem.setRootDirectory(copy);
        dropDatabase();
        server.executeSql("CREATE DATABASE " + DATABASE);
        for (String table : TABLES) {
            // The savepoint was taken while n was the first column.
            server.executeSql(
                    String.format(
                            "CREATE TABLE %s.%s (text String, n Int64) ENGINE MergeTree ORDER BY n"
                                    + " SETTINGS non_replicated_deduplication_window = 100",
                            DATABASE, table));
        }

        var env =
                Cluster.createEnv(
                        Cluster.getCheckpointOptions(directory, 50),
                        Cluster.getRestoreOptions(copy.resolve("savepoint").toString()));
        NumberSource numbers = new NumberSource(directory);
        numbers.finishAt(500);
        buildJob(env, numbers, 3);
        env.execute();

        assertThat(summarizeTable("csv")).isEqualTo("100\t499\t400\t400");
        assertThat(summarizeTable("typed")).isEqualTo("100\t499\t400\t400");
        assertThat(summarizeTable("unstaged")).isEqualTo("300\t499\t200\t200");
    }

    private String summarizeTable(String table) {
        return server.executeSql(
                "SELECT min(n), max(n), count(), uniqExactIf(n, text = concat('row ', toString(n)))"
                        + (" FROM " + DATABASE + "." + table));
    }

    private static org.apache.flink.core.fs.Path toFlinkPath(Path path) {
        return new org.apache.flink.core.fs.Path(path.toUri());
    }
}
