package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.ClickHouseClientConfig;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.ClickHouseFormat;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.util.CollectionUtil;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Flink stores no password that comes from a file, and local files are not world-readable. */
class SecretsTest {
    /** The password of the test server's user {@code writer}. */
    private static final String PASSWORD = "secret";

    private static final String INSERT = "INSERT INTO t VALUES (1)";

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;
    private Path passwordFile;

    @BeforeEach
    void createTable() {
        passwordFile = directory.resolve("credential");
        db.executeSql(
                "CREATE TABLE t (a Int32, user String MATERIALIZED currentUser())"
                        + " ENGINE = MergeTree ORDER BY a");
    }

    @Test
    void sqlTableExposesOnlyThePath() throws Exception {
        SqlSession sql =
                new SqlSession(db).declareTable("t", "a INT", "username=writer", getFileOption());
        // The file does not exist yet: planning this statement needs no connection.
        JobGraph graph = buildJobGraph(sql);
        Files.writeString(passwordFile, PASSWORD + "\n");

        assertOnlyPathIsExposed(serialize(graph));
        assertOnlyPathIsExposed(getOutput(sql, "SHOW CREATE TABLE t"));
        assertOnlyPathIsExposed(sql.tables.compilePlanSql(INSERT).asJsonString());
        assertExplainOmitsPassword(sql);
        assertJobInsertsAsWriter(graph);
    }

    @Test
    void catalogExposesOnlyThePath() throws Exception {
        Files.writeString(passwordFile, PASSWORD + "\n");
        SqlSession sql = new SqlSession(db).createCatalog("username=writer", getFileOption());
        sql.tables.useCatalog("ch");
        JobGraph graph = buildJobGraph(sql);

        assertOnlyPathIsExposed(serialize(graph));
        assertThat(getOutput(sql, "SHOW CREATE TABLE t")).doesNotContain(PASSWORD);
        assertThat(sql.tables.compilePlanSql(INSERT).asJsonString()).doesNotContain(PASSWORD);
        assertExplainOmitsPassword(sql);
        // Flink has these statements since 1.20.
        if (Stream.of("1.17", "1.18", "1.19").noneMatch(SqlSession::isFlink)) {
            assertOnlyPathIsExposed(getOutput(sql, "SHOW CREATE CATALOG ch"));
            assertThat(getOutput(sql, "DESCRIBE CATALOG EXTENDED ch"))
                    .contains("password-file")
                    .doesNotContain(PASSWORD);
        }
        assertJobInsertsAsWriter(graph);
    }

    @Test
    void dataStreamJobGraphExposesOnlyThePath() throws Exception {
        Files.writeString(passwordFile, PASSWORD + "\n");
        JobGraph graph = buildDataStreamJobGraph("password-file", passwordFile.toString());
        assertOnlyPathIsExposed(serialize(graph));
        assertJobInsertsAsWriter(graph);

        // Shows that the search finds a password that is in the job graph.
        assertThat(serialize(buildDataStreamJobGraph("password", PASSWORD))).contains(PASSWORD);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "file://localhost"})
    void localFilesGrantNoAccessToOthers(String uriPrefix) throws Exception {
        new SqlSession(db, Cluster.getCheckpointOptions(directory.resolve("checkpoints"), 50))
                .declareTable(
                        "t",
                        "a BIGINT",
                        "sink.delivery-guarantee=after-checkpoint",
                        "sink.staging-dir=" + uriPrefix + directory + "/output/staging",
                        "sink.on-error=dead-letter",
                        "sink.dead-letter.path=" + uriPrefix + directory + "/output/dead-letters")
                .run("INSERT INTO t VALUES (1), (9999999999)");

        List<Path> paths;
        try (Stream<Path> tree = Files.walk(directory.resolve("output"))) {
            paths = tree.collect(Collectors.toList());
        }
        assertThat(paths.toString()).contains(".jsonl", "progress-");
        for (Path path : paths) {
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
                    .as("permissions of %s", path)
                    .endsWith("---");
        }
    }

    private String getFileOption() {
        return "password-file=" + passwordFile;
    }

    private static JobGraph buildJobGraph(SqlSession sql) {
        sql.tables.createStatementSet().addInsertSql(INSERT).attachAsDataStream();
        return sql.env.getStreamGraph().getJobGraph();
    }

    private JobGraph buildDataStreamJobGraph(String optionKey, String optionValue) {
        var config = new ClickHouseClientConfig(db.getUrl(), "writer", null, db.getName(), "t");
        StreamExecutionEnvironment env = Cluster.createEnv();
        env.fromSequence(1, 1)
                .map(String::valueOf, Types.STRING)
                .sinkTo(
                        ClickHouseAsyncSink.<String>builder()
                                .setClickHouseClientConfig(config)
                                .setElementConverter(new ClickHouseConvertor<>(String.class))
                                .setClickHouseFormat(ClickHouseFormat.CSV)
                                .setOption(optionKey, optionValue)
                                .build());
        return env.getStreamGraph().getJobGraph();
    }

    private static String serialize(JobGraph graph) throws IOException {
        return new String(InstantiationUtil.serializeObject(graph), StandardCharsets.ISO_8859_1);
    }

    private static String getOutput(SqlSession sql, String statement) {
        return CollectionUtil.iteratorToList(sql.tables.executeSql(statement).collect()).toString();
    }

    private void assertOnlyPathIsExposed(String text) {
        assertThat(text).contains(passwordFile.toString()).doesNotContain(PASSWORD);
    }

    private static void assertExplainOmitsPassword(SqlSession sql) {
        assertThat(sql.tables.explainSql(INSERT, ExplainDetail.JSON_EXECUTION_PLAN))
                .doesNotContain(PASSWORD);
    }

    private void assertJobInsertsAsWriter(JobGraph graph) throws Exception {
        Cluster.get().executeJobBlocking(graph);
        assertThat(db.executeSql("SELECT a, user FROM t")).isEqualTo("1\twriter");
    }
}
