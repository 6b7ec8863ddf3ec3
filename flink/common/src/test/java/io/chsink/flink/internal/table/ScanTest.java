package io.chsink.flink.internal.table;

import static io.chsink.flink.internal.table.Results.queryRows;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.JobMetrics;
import io.chsink.flink.testing.Jobs;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ScanTest {
    /** Each type, and an expression of {@code n} for its values. */
    private static final String[][] COLUMNS = {
        {"UInt64", "18446744073709551615 - n"},
        {"Int64", "-9223372036854775808 + n"},
        {"Nullable(UInt8)", "if(n % 3 = 0, NULL, n % 256)"},
        {"Bool", "n % 2"},
        {"UInt256", "toUInt256(-1) - n"},
        {"Float32", "[nan, inf, -0., 0.1, 3.4e38][n % 5 + 1]"},
        {"Float64", "n / 7"},
        {"Decimal(9, 2)", "toDecimal32(n, 2) / -3"},
        {"Decimal(38, 10)", "toDecimal128('9999999999999999999999999999.9999999999', 10) - n"},
        {"Decimal(60, 5)", "toDecimal256(n, 5) / 7"},
        {"String", "concat(repeat('é', n % 9), unhex('FF00'))"},
        {"LowCardinality(Nullable(String))", "if(n % 4 = 0, NULL, toString(n % 5))"},
        {"FixedString(4)", "toString(n % 1000)"},
        {"Enum8('a' = -1, 'it''s' = 2)", "['a', 'it''s'][n % 2 + 1]"},
        {"UUID", "reinterpretAsUUID(MD5(toString(n)))"},
        {"IPv6", "toIPv6(concat('2001:db8::', toString(n)))"},
        {"Date32", "toDate32('1900-01-01') + n"},
        {"DateTime('Europe/Madrid')", "1761436800 + n * 10"},
        {"DateTime64(9, 'Asia/Tokyo')", "fromUnixTimestamp64Nano(toInt64(n) * -123456789123)"},
        {"Time64(3)", "'12:34:56.789'"},
        {"JSON", "concat('{\"a\":{\"b\":', toString(n), '},\"c\":\"x\"}')"},
        {
            "Array(Nullable(UInt64))",
            "arrayMap(i -> nullIf(-1 - i::UInt64, -3)::Nullable(UInt64), range(n % 40))"
        },
        {"Map(String, Array(Date))", "map(toString(n), [toDate(n)], 'empty', [])"},
        {"Tuple(`a b` Int8, c Array(String))", "(n % 100, [toString(n)])"},
        {"Point", "(n, -1.5)"},
    };

    @RegisterExtension final Database db = new Database();

    @Test
    void copyThroughTheCatalogGivesAnEqualTable() throws Exception {
        List<String[]> columns = new ArrayList<>(List.of(COLUMNS));
        columns.removeIf(column -> !db.supportsType(column[0]));
        db.executeSql(
                IntStream.range(0, columns.size())
                        .mapToObj(i -> "c" + i + " " + columns.get(i)[0])
                        .collect(
                                joining(
                                        ", ",
                                        "CREATE TABLE source (n UInt32, ",
                                        ", raw String EPHEMERAL '', m MATERIALIZED n + 1)"
                                                + " ENGINE = MergeTree ORDER BY n % 7"
                                                + " SETTINGS index_granularity = 64")));
        db.executeSql(
                columns.stream()
                        .map(column -> column[1])
                        .collect(
                                joining(
                                        ", ",
                                        "INSERT INTO source SELECT number AS n, ",
                                        " FROM numbers(3000)")));
        db.executeSql("CREATE TABLE copy AS source");
        SqlSession sql =
                new SqlSession(db, Map.of("parallelism.default", "2"))
                        .createCatalog("scan.split.max-rows=1000", "lookup.cache=NONE");
        sql.tables.getConfig().set("table.local-time-zone", "America/Denver");

        String prefix = "ch." + db.getName();
        JobClient job =
                sql.start("INSERT INTO " + prefix + ".copy SELECT * FROM " + prefix + ".source");
        Jobs.awaitEnd(job);

        assertThat(db.queryRows("SELECT *, m FROM copy ORDER BY n"))
                .hasSize(3000)
                .isEqualTo(db.queryRows("SELECT *, m FROM source ORDER BY n"));
        // The source and the writer each count every row.
        assertThat(JobMetrics.getSum(job.getJobID(), "numRecordsIn"))
                .isGreaterThanOrEqualTo(2 * 3000);
        assertThat(JobMetrics.getSum(job.getJobID(), "numBytesIn")).isGreaterThan(3000 * 16);
        assertThat(JobMetrics.findByName(job.getJobID(), "pendingRecords")).hasSize(2);
    }

    @Test
    @AnyFlink
    void readsFinalRowsViewsQueriesAndCommunityBoundsInBatchMode() {
        db.executeSql(
                "CREATE TABLE t (id Int64, name String, ver UInt64, deleted UInt8)"
                        + " ENGINE = ReplacingMergeTree(ver, deleted) ORDER BY id");
        db.executeSql("SYSTEM STOP MERGES t");
        db.executeSql("INSERT INTO t VALUES (1, 'old', 1, 0), (2, 'gone', 1, 0), (3, 'c', 1, 0)");
        db.executeSql("INSERT INTO t VALUES (1, 'new', 2, 0), (2, 'gone', 2, 1), (4, 'd', 1, 0)");
        db.executeSql("CREATE VIEW v AS SELECT toString(max(id)) AS name FROM t");
        SqlSession sql =
                new SqlSession(db, Map.of("execution.runtime-mode", "BATCH"))
                        .createCatalog()
                        .declareTable("q", "name STRING", "table", "scan.query=SELECT 42 AS name")
                        .declareTable(
                                "bounded",
                                "id BIGINT, name STRING",
                                "table",
                                "table-name=t",
                                "scan.partition.column=id",
                                "scan.partition.num=4",
                                "scan.partition.lower-bound=2",
                                "scan.partition.upper-bound=3");
        String query =
                "SELECT 'final', name FROM $.t"
                        + " UNION ALL SELECT 'count', CAST(COUNT(*) AS STRING)"
                        + " FROM $.t /*+ OPTIONS('scan.final' = 'false') */"
                        + " UNION ALL SELECT 'view', name FROM $.v"
                        + " UNION ALL SELECT 'query', name FROM q"
                        + " UNION ALL SELECT 'bounds', name FROM bounded";

        assertThat(queryRows(sql, query.replace("$", "ch." + db.getName())))
                .containsExactlyInAnyOrder(
                        "final, new",
                        "final, c",
                        "final, d",
                        "count, 6",
                        "view, 4",
                        "query, 42",
                        "bounds, c");
    }

    @Test
    void plannerDoesNotTakeAnInferredKeyAsUnique() {
        db.executeSql(
                "CREATE TABLE t (id Int64, ts DateTime) ENGINE = ReplacingMergeTree"
                        + " ORDER BY (id, toDate(ts))");
        SqlSession sql =
                new SqlSession(db, Map.of("execution.runtime-mode", "BATCH")).createCatalog();
        sql.tables.useCatalog("ch");

        String plan = sql.tables.explainSql("SELECT id, MAX(ts) FROM t GROUP BY id");

        assertThat(plan.substring(plan.indexOf("Optimized Execution Plan"))).contains("Aggregate");
        assertThat(sql.tables.from("t").getResolvedSchema().getPrimaryKey()).isEmpty();
    }

    @Test
    void scanParallelismOverridesTheDefault() {
        SqlSession sql = new SqlSession(db).declareTable("t", "a INT", "scan.parallelism=3");
        sql.tables.toDataStream(sql.tables.from("t")).print();
        assertThat(sql.env.getStreamGraph().getStreamNodes())
                .filteredOn(node -> node.getInEdges().isEmpty())
                .extracting(StreamNode::getParallelism)
                .containsExactly(3);
    }

    @Test
    @AnyFlink
    void errorsNameTheCauseAndNoSecret() {
        db.executeSql("CREATE TABLE t (a Nullable(Int32)) ENGINE = Memory");
        db.executeSql("INSERT INTO t VALUES (NULL), (300)");
        String header = "clickhouse.client.http_header_X-Key=hunter2";
        SqlSession sql =
                new SqlSession(db)
                        .declareTable("typo", "a INT", header, "scan.finall=true")
                        .declareTable("bounds", "a INT", header, "scan.partition.column=a")
                        .declareTable("missing", "b INT", header, "table=t")
                        .declareTable("narrow", "a TINYINT", header, "table=t")
                        .declareTable("required", "a INT NOT NULL", header, "table=t");
        Map.of(
                        "typo", "scan.final",
                        "bounds", "needs scan.partition.lower-bound",
                        "missing", "Cannot plan the ClickHouse scan",
                        "narrow", "300",
                        "required", "not nullable")
                .forEach(
                        (table, reason) ->
                                assertThat(
                                                SqlSession.getErrorText(
                                                        () ->
                                                                queryRows(
                                                                        sql,
                                                                        "SELECT * FROM " + table)))
                                        .contains(reason)
                                        .doesNotContain("hunter2"));
    }
}
