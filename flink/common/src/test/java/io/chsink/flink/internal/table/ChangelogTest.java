package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.PrivateServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.connector.ChangelogMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Changelogs through SQL. */
class ChangelogTest {
    private static final String KEYED_COLUMNS =
            "id BIGINT, status STRING, PRIMARY KEY (id) NOT ENFORCED";
    private static final String RETRACTIONS =
            "+I 1 a, +I 2 a, -U 1 a, +U 1 b, -U 2 a, +U 2 b, -D 1 b";
    private static final String UPSERTS = "+I 1 a, +I 2 a, +U 1 b, +U 2 b, -D 1";

    /** As after a join, where a new row can arrive before the retraction of the old one. */
    private static final String REORDERED =
            "+I 1 a, +U 1 b, -U 1 a, -D 1 b, +I 2 a, +U 2 b, +U 2 b, +U 2 c, -U 2 c, -U 2 a, -U 2 b";

    @RegisterExtension final Database db = new Database();

    /** Without a primary key, a changelog may go through Flink's upsert materializer. */
    private static void createView(
            SqlSession sql,
            String name,
            String changes,
            ChangelogMode mode,
            boolean hasPrimaryKey) {
        Schema.Builder schema =
                Schema.newBuilder().column("id", "BIGINT NOT NULL").column("status", "STRING");
        if (hasPrimaryKey) {
            schema.primaryKey("id");
        }
        sql.tables.createTemporaryView(
                name,
                sql.tables.fromChangelogStream(
                        Changelogs.createStream(sql.env, changes), schema.build(), mode));
    }

    private static List<String> readRows(Database db, String table) {
        return db.queryRows("SELECT id, status FROM " + table + " FINAL ORDER BY id");
    }

    @Test
    void keepsTheLatestRowsAcrossAReplay() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        db.executeSql("CREATE TABLE u" + Changelogs.TABLE_DEFINITION + "id");
        db.executeSql("INSERT INTO u VALUES (1, 'from a faster clock', 8e18, 0)");
        for (int parallelism : new int[] {1, 3}) {
            SqlSession sql = new SqlSession(db);
            createView(
                    sql,
                    "changes",
                    "+I 5 a, -D 5 a, +I 5 b, +I 6 c, -D 6 c",
                    ChangelogMode.all(),
                    true);
            createView(sql, "upserts", UPSERTS, ChangelogMode.upsert(), true);
            sql.declareTable("t", KEYED_COLUMNS, "sink.parallelism=" + parallelism)
                    .declareTable("u", KEYED_COLUMNS, "sink.parallelism=" + parallelism)
                    .run(
                            "INSERT INTO t SELECT * FROM changes",
                            "INSERT INTO u SELECT * FROM upserts");
            assertThat(readRows(db, "t")).containsExactly("5\tb");
            assertThat(readRows(db, "u")).containsExactly("2\tb");
        }
    }

    @Test
    void sortingKeyChangeLeavesNoStaleRow() throws Exception {
        SqlSession sql = new SqlSession(db, Map.of("pipeline.object-reuse", "true"));
        createView(sql, "retractions", RETRACTIONS, ChangelogMode.all(), true);
        createView(sql, "upserts", UPSERTS, ChangelogMode.upsert(), true);
        createView(sql, "inserts", "+I 2 a, +I 2 b", ChangelogMode.insertOnly(), false);
        createView(sql, "continued", "-U 2 a, +U 2 b", ChangelogMode.all(), true);
        createView(
                sql,
                "nondeterministic",
                "+I 1 a, +I 2 a, -U 2 x, +U 2 b, -D 1 x",
                ChangelogMode.all(),
                true);
        createView(sql, "reordered", REORDERED, ChangelogMode.all(), false);
        sql.tables.createTemporaryView(
                "timed",
                sql.tables.fromChangelogStream(
                        Changelogs.createStream(sql.env, REORDERED),
                        Schema.newBuilder()
                                .columnByExpression("ts", "TO_TIMESTAMP_LTZ(id, 3)")
                                .watermark("ts", "ts")
                                .build()));
        List<String> sources =
                List.of(
                        "retractions",
                        "upserts",
                        "inserts",
                        "continued",
                        "nondeterministic",
                        "reordered",
                        "timed");
        for (String source : sources) {
            db.executeSql(
                    "CREATE TABLE t_" + source + Changelogs.TABLE_DEFINITION + "(status, id)");
            String columns =
                    source.equals("timed")
                            ? "id BIGINT, status STRING, ts TIMESTAMP_LTZ(3), PRIMARY KEY (id) NOT ENFORCED"
                            : KEYED_COLUMNS;
            sql.declareTable(
                    "t_" + source,
                    columns,
                    "sink.parallelism=2",
                    // Its input retracts the existing row, so the table need not be empty.
                    "sink.immutable-key-columns=" + source.equals("continued"),
                    "sink.ignore-unknown-columns=true");
        }
        db.executeSql("INSERT INTO t_continued VALUES (2, 'a', 1, 0)");
        sql.run(
                sources.stream()
                        .map(s -> "INSERT INTO t_" + s + " SELECT * FROM " + s)
                        .toArray(String[]::new));
        for (String source : sources) {
            assertThat(readRows(db, "t_" + source)).as(source).containsExactly("2\tb");
        }
    }

    @Test
    void deletesRowThatStopsMatchingTheFilter() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        SqlSession sql = new SqlSession(db).declareTable("t", KEYED_COLUMNS);
        createView(sql, "changes", "+I 1 a, +I 2 a, -U 1 a, +U 1 b", ChangelogMode.all(), true);
        sql.run("INSERT INTO t SELECT * FROM changes WHERE status < 'b'");
        assertThat(readRows(db, "t")).containsExactly("2\ta");
    }

    @Test
    void usesInputVersionsAndMatchesCamelCaseNames() throws Exception {
        db.executeSql(
                "CREATE TABLE t (user_id Int64, order_status String, ver UInt32, deleted UInt8)"
                        + " ENGINE = ReplacingMergeTree(ver, deleted) ORDER BY (order_status, user_id)");
        new SqlSession(db)
                .declareTable(
                        "t",
                        "userId BIGINT, orderStatus STRING, ver INT, PRIMARY KEY (userId) NOT ENFORCED")
                .run("INSERT INTO t VALUES (1, 'a', 10), (1, 'b', 11)");
        assertThat(db.queryRows("SELECT user_id, order_status, ver FROM t FINAL"))
                .containsExactly("1\tb\t11");
    }

    @Test
    void batchJobReplacesRowsExactlyOnce(@TempDir Path directory) throws Exception {
        db.executeSql(
                "CREATE TABLE t"
                        + Changelogs.TABLE_DEFINITION
                        + "id PARTITION BY status SETTINGS non_replicated_deduplication_window = 10000");
        db.executeSql("INSERT INTO t VALUES (1, 'a', 5, 1)");
        new SqlSession(db, Map.of("execution.runtime-mode", "BATCH", "parallelism.default", "2"))
                .declareTable(
                        "t",
                        KEYED_COLUMNS,
                        "sink.delivery-guarantee=exactly-once",
                        "sink.staging-dir=" + directory.toUri())
                .run("INSERT INTO t SELECT DISTINCT * FROM (VALUES (1, 'a'), (1, 'a'), (2, 'b'))");
        assertThat(readRows(db, "t")).containsExactly("1\ta", "2\tb");
    }

    @Test
    void runsACompiledPlan() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        new SqlSession(db)
                .declareTable("t", KEYED_COLUMNS)
                .runCompiled(Changelogs.UPDATING_INSERT, new SqlSession(db));
        assertThat(readRows(db, "t")).containsExactly("1\tb");
    }

    @Test
    void updatingQueryRequiresAPrimaryKey() {
        SqlSession sql = new SqlSession(db).declareTable("t", "id BIGINT, status STRING");
        createView(sql, "changes", RETRACTIONS, ChangelogMode.all(), true);
        assertThat(sql.runAndGetError("INSERT INTO t SELECT * FROM changes"))
                .contains("Declare PRIMARY KEY");
    }

    @Test
    void unsupportedTableErrorSuggestsWorkingDdl() throws Exception {
        Map<String, String> reasons =
                Map.of(
                        "MergeTree ORDER BY id", "replaces no rows",
                        "ReplacingMergeTree(ver) ORDER BY id", "no is_deleted column",
                        "ReplacingMergeTree(ver, deleted) ORDER BY status",
                                "lacks the primary key");
        SqlSession sql = new SqlSession(db).declareTable("t", KEYED_COLUMNS);
        createView(sql, "changes", RETRACTIONS, ChangelogMode.all(), true);
        String insert = "INSERT INTO t SELECT * FROM changes";
        for (var reason : reasons.entrySet()) {
            db.executeSql(
                    "CREATE OR REPLACE TABLE t (id Int64, status String, ver UInt64, deleted UInt8)"
                            + " ENGINE = "
                            + reason.getKey());
            String errorText = sql.runAndGetError(insert);
            assertThat(errorText).contains(reason.getValue());
            assertThat(db.queryLong("SELECT count() FROM t")).isZero();

            Matcher suggestedDdl = Pattern.compile("CREATE TABLE .*").matcher(errorText);
            assertThat(suggestedDdl.find()).isTrue();
            db.executeSql("DROP TABLE t");
            db.executeSql(suggestedDdl.group());
            sql.run(insert);
            assertThat(readRows(db, "t")).containsExactly("2\tb");
        }
    }

    @Test
    void shardChangeLeavesNoStaleRow(@TempDir Path directory) throws Exception {
        int[] ports = {PrivateServer.findFreePort(), PrivateServer.findFreePort()};
        try (PrivateServer firstShard = startShard(directory.resolve("one"), ports[0], ports);
                PrivateServer secondShard = startShard(directory.resolve("two"), ports[1], ports)) {
            Database initiatorDb = Database.createOn(firstShard);
            String engine = " AS shop.local ENGINE = Distributed(pair, shop, local, ";
            initiatorDb.executeSql("CREATE TABLE t" + engine + "ascii(status))");
            initiatorDb.executeSql("CREATE TABLE random" + engine + "rand())");
            SqlSession sql =
                    new SqlSession(initiatorDb)
                            .declareTable("t", KEYED_COLUMNS)
                            .declareTable("random", KEYED_COLUMNS);
            createView(sql, "upserts", UPSERTS, ChangelogMode.upsert(), true);
            sql.run("INSERT INTO t SELECT * FROM upserts");
            assertThat(readRows(initiatorDb, "t")).containsExactly("2\tb");
            assertThat(secondShard.executeSql("SELECT DISTINCT status FROM shop.local"))
                    .isEqualTo("a");
            assertThat(sql.runAndGetError("INSERT INTO random SELECT * FROM upserts"))
                    .contains("rand()");
        }
    }

    private static PrivateServer startShard(Path directory, int port, int[] ports)
            throws Exception {
        StringBuilder config =
                new StringBuilder(
                        "<clickhouse><tcp_port>" + port + "</tcp_port><remote_servers><pair>");
        for (int shardPort : ports) {
            config.append(
                    "<shard><replica><host>127.0.0.1</host><port>"
                            + shardPort
                            + "</port></replica></shard>");
        }
        Files.writeString(
                Files.createDirectories(directory.resolve("config.d")).resolve("cluster.xml"),
                config.append("</pair></remote_servers></clickhouse>"));
        PrivateServer server = new PrivateServer(directory);
        server.executeSql("SYSTEM START LISTEN TCP");
        server.executeSql("CREATE DATABASE shop");
        server.executeSql("CREATE TABLE shop.local" + Changelogs.TABLE_DEFINITION + "id");
        return server;
    }
}
