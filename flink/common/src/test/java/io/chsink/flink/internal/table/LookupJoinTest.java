package io.chsink.flink.internal.table;

import static io.chsink.flink.internal.table.Results.queryRows;
import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.JobMetrics;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.PrivateServer;
import io.chsink.flink.testing.Proxy;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class LookupJoinTest {
    private static final String PARTIAL_CACHE =
            "'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '100'";
    private static final String FULL_CACHE =
            "'lookup.cache' = 'FULL', 'lookup.full-cache.periodic-reload.interval' = '%s'";
    private static final List<String> MODES =
            List.of(
                    "'lookup.max-retries' = '3'",
                    "'lookup.async' = 'false'",
                    PARTIAL_CACHE,
                    PARTIAL_CACHE + ", 'lookup.async' = 'false'",
                    String.format(FULL_CACHE, "1 h"));

    @RegisterExtension final Database db = new Database();

    @Test
    void everyModeJoinsCurrentRowsOnSingleCompositeAndConstantKeys() {
        db.executeSql(
                "CREATE TABLE d (id Int64, region String, name String, ver UInt64, deleted UInt8)"
                        + " ENGINE = ReplacingMergeTree(ver, deleted) ORDER BY (id, region)");
        db.executeSql("SYSTEM STOP MERGES d");
        db.executeSql(
                "INSERT INTO d VALUES (1, 'eu', 'old', 1, 0), (1, 'it''s', 'b', 1, 0),"
                        + " (2, 'eu', 'gone', 1, 0), (-9223372036854775807, 'eu', 'min', 1, 0)");
        db.executeSql("INSERT INTO d VALUES (1, 'eu', 'new', 2, 0), (2, 'eu', 'gone', 2, 1)");
        SqlSession sql = createSession();
        sql.tables.executeSql(
                "CREATE TEMPORARY VIEW o AS SELECT *, PROCTIME() AS t FROM (VALUES"
                        + " (1, CAST('eu' AS STRING)), (1, 'it''s'), (2, 'eu'),"
                        + " (-9223372036854775807, 'eu'), (CAST(NULL AS BIGINT), 'eu'))"
                        + " AS v(id, region)");
        List<String> queries = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        String[][] joins = {
            {"LEFT", "d.id = o.id AND d.region = o.region", "new,b,null,min,null"},
            {"INNER", "d.id = o.id AND d.name <> 'min'", "new,b,new,b"},
            {"INNER", "d.id = 1 AND d.region = o.region", "new,b,new,new,new"},
        };
        for (String mode : MODES) {
            // These modes share their handling of keys and filters with the first one.
            boolean usesSameClient = mode.contains("PARTIAL") || mode.contains("async");
            for (String[] join : Arrays.copyOf(joins, usesSameClient ? 1 : joins.length)) {
                for (String name : join[2].split(",")) {
                    expected.add(queries.size() + ", " + name);
                }
                queries.add(
                        String.format(
                                "SELECT %d, d.name FROM o %s JOIN d /*+ OPTIONS(%s) */"
                                        + " FOR SYSTEM_TIME AS OF o.t AS d ON %s",
                                queries.size(), join[0], mode, join[1]));
            }
        }

        assertThat(queryRows(sql, String.join(" UNION ALL ", queries)))
                .containsExactlyInAnyOrderElementsOf(expected);
    }

    @Test
    @AnyFlink
    void waitingKeysShareQueriesThatSurviveTruncationAndADeadEndpoint() throws Exception {
        db.executeSql(
                "CREATE TABLE d ENGINE = MergeTree ORDER BY id AS"
                        + " SELECT number * 2 AS id, toInt64(number) AS half FROM numbers(1000)");
        AtomicInteger responseCount = new AtomicInteger();
        try (Proxy proxy = new Proxy(db.getUrl())) {
            proxy.setReadResponseRewriter(
                    response ->
                            responseCount.incrementAndGet() == 3
                                    ? Arrays.copyOf(response, response.length - 20)
                                    : response);
            String deadUrl = "http://127.0.0.1:" + PrivateServer.findFreePort();
            SqlSession sql = createSession("url=" + deadUrl + "," + proxy.getUrl());
            sql.tables.createTemporaryView("numbers", sql.env.fromSequence(0, 1999));

            // The key is a UInt64, which the catalog declares as a DECIMAL.
            List<String> rows =
                    queryRows(
                            sql,
                            "SELECT o.f0 - 2 * d.half FROM (SELECT *, PROCTIME() AS t FROM numbers)"
                                    + " AS o JOIN d FOR SYSTEM_TIME AS OF o.t AS d ON d.id = o.f0");

            assertThat(rows).hasSize(1000).containsOnly("0");
            assertThat(responseCount.get()).isBetween(3, 500);
            assertThat(
                            queryRows(
                                    sql,
                                    "SELECT d.half FROM (SELECT PROCTIME() AS t) AS o JOIN d FOR SYSTEM_TIME AS OF o.t AS d ON d.id = 14"))
                    .containsExactly("7");
        }
    }

    @Test
    @AnyFlink
    void partialCacheKeepsRowsWhileFullCacheReloads(@TempDir Path directory) throws Exception {
        db.executeSql(
                "CREATE TABLE d (id Int64, name String) ENGINE = ReplacingMergeTree ORDER BY id");
        db.executeSql("INSERT INTO d VALUES (0, 'old')");
        db.executeSql("CREATE TABLE target (cached String, reloaded String) ENGINE = Memory");
        NumberSource numbers = new NumberSource(directory);
        SqlSession sql = createSession("sink.buffer-flush.interval=10ms");
        sql.tables.createTemporaryView("numbers", numbers.createStream(sql.env));
        JobClient job =
                sql.start(
                        String.format(
                                "INSERT INTO target SELECT a.name, b.name FROM"
                                        + " (SELECT f0 / 1000000 AS id, PROCTIME() AS t FROM numbers) AS o"
                                        + " JOIN d /*+ OPTIONS(%s) */ FOR SYSTEM_TIME AS OF o.t AS a ON a.id = o.id"
                                        + " JOIN d /*+ OPTIONS(%s) */ FOR SYSTEM_TIME AS OF o.t AS b ON b.id = o.id",
                                PARTIAL_CACHE, String.format(FULL_CACHE, "100 ms")));
        AtomicInteger rowCount = new AtomicInteger(1);
        numbers.emitUpTo(1);
        Await.until("a row is joined", () -> db.queryLong("SELECT count() FROM target") > 0);

        db.executeSql("INSERT INTO d VALUES (0, 'new')");
        Await.until(
                "the full cache is reloaded",
                () -> {
                    numbers.emitUpTo(rowCount.incrementAndGet());
                    return db.queryLong("SELECT countIf(reloaded = 'new') FROM target") > 0;
                });
        numbers.finishAt(rowCount.get());
        Jobs.awaitEnd(job);

        assertThat(db.queryRows("SELECT DISTINCT * FROM target"))
                .containsExactlyInAnyOrder("old\told", "old\tnew");
        assertThat(JobMetrics.getSum(job.getJobID(), "missCount")).isEqualTo(1);
    }

    private SqlSession createSession(String... options) {
        SqlSession sql = new SqlSession(db).createCatalog(options);
        sql.tables.useCatalog("ch");
        return sql;
    }
}
