package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberSource;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TableSinkTest {
    private static final String ENGINE = " ENGINE = MergeTree ORDER BY tuple()";

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    /**
     * The Flink type, a value of it, the ClickHouse type, and the value as ClickHouse formats it.
     */
    private static final String[][] VALUES = {
        {"BOOLEAN", "TRUE", "Bool", "true"},
        {"TINYINT", "CAST(-128 AS TINYINT)", "Int8", "-128"},
        {"SMALLINT", "CAST(255 AS SMALLINT)", "UInt8", "255"},
        {"INT", "-2147483648", "Int32", "-2147483648"},
        {"BIGINT", "9223372036854775807", "Int64", "9223372036854775807"},
        {"BIGINT", "CAST(NULL AS BIGINT)", "Nullable(Int64)", "\\N"},
        {"FLOAT", "CAST(0.1 AS FLOAT)", "Float32", "0.1"},
        {"DOUBLE", "1e100", "Float64", "1e100"},
        {"DECIMAL(5, 2)", "-1.25", "Decimal(18, 4)", "-1.25"},
        {
            "DECIMAL(20, 0)",
            "CAST('18446744073709551615' AS DECIMAL(20, 0))",
            "UInt64",
            "18446744073709551615"
        },
        {"CHAR(2)", "'ab'", "LowCardinality(String)", "ab"},
        {"STRING", "'größe'", "String", "größe"},
        {"BINARY(2)", "x'4142'", "FixedString(2)", "AB"},
        {"BYTES", "x'410042'", "String", "A\\0B"},
        {"DATE", "DATE '1969-12-31'", "Date32", "1969-12-31"},
        {"TIME(3)", "TIME '23:59:58'", "Time", "23:59:58"},
        {
            "TIMESTAMP(6)",
            "TIMESTAMP '2025-01-15 12:00:00.789'",
            "DateTime64(3, 'Asia/Tokyo')",
            "2025-01-15 12:00:00.789"
        },
        {
            "TIMESTAMP_LTZ(3)",
            "TO_TIMESTAMP_LTZ(1736942400789, 3)",
            "DateTime64(3, 'UTC')",
            "2025-01-15 12:00:00.789"
        },
        {"INTERVAL YEAR TO MONTH", "INTERVAL '1-2' YEAR TO MONTH", "Int32", "14"},
        {
            "INTERVAL DAY TO SECOND(3)",
            "INTERVAL '1 01:00:00.5' DAY TO SECOND",
            "Time64(3)",
            "25:00:00.500"
        },
        {"ARRAY<INT>", "ARRAY[3, CAST(NULL AS INT), 4]", "Array(Nullable(Int32))", "[3,NULL,4]"},
        {"ARRAY<INT>", "CAST(NULL AS ARRAY<INT>)", "Array(Int32)", "[]"},
        {"MAP<STRING, ARRAY<INT>>", "MAP['p', ARRAY[1]]", "Map(String, Array(UInt8))", "{'p':[1]}"},
        {"ROW<b STRING, a INT>", "ROW('x', 1)", "Tuple(a Int8, b String)", "(1,'x')"},
        {"ROW<x DOUBLE, y DOUBLE>", "ROW(1.5e0, 2e0)", "Point", "(1.5,2)"},
        {"STRING", "'b'", "Enum8('a' = 1, 'b' = 2)", "b"},
        {
            "STRING",
            "'00112233-4455-6677-8899-aabbccddeeff'",
            "UUID",
            "00112233-4455-6677-8899-aabbccddeeff"
        },
        {"STRING", "'10.0.0.1'", "IPv4", "10.0.0.1"},
        {"STRING", "'2001:db8::1'", "IPv6", "2001:db8::1"},
        {"STRING", "'{\"k\":{\"n\":\"v\"}}'", "JSON", "{\"k\":{\"n\":\"v\"}}"},
        {"STRING", "'xyz'", "FixedString(3)", "xyz"},
        {"INT", "7", "Variant(Int32, String)", "7"},
        {"ARRAY<STRING>", "ARRAY['d']", "Dynamic", "['d']"},
    };

    @Test
    void writesEveryType() throws Exception {
        db.executeSql("CREATE TABLE t (" + formatColumns(2) + ")" + ENGINE);
        db.executeSql("CREATE TABLE bags (bag Map(String, UInt32))" + ENGINE);
        String values = List.of(VALUES).stream().map(v -> v[1]).collect(Collectors.joining(", "));
        SqlSession sql = new SqlSession(db, Map.of("execution.runtime-mode", "BATCH"));
        sql.tables.getConfig().set("table.local-time-zone", "America/Denver");
        // Not in DDL, which has no way to declare an interval.
        sql.tables.createTable(
                "t",
                TableDescriptor.forConnector("chsink")
                        .schema(
                                Schema.newBuilder()
                                        .fromRowDataType(
                                                DataTypes.of(
                                                        LogicalTypeParser.parse(
                                                                "ROW<" + formatColumns(0) + ">",
                                                                getClass().getClassLoader())))
                                        .build())
                        .option("url", db.getUrl())
                        .option("database", db.getName())
                        .option("table", "t")
                        .build());
        sql.declareTable("bags", "bag MULTISET<STRING>")
                .run(
                        "INSERT INTO t SELECT " + values,
                        "INSERT INTO bags SELECT COLLECT(x) FROM (VALUES 'a', 'a') AS v(x)");
        assertThat(db.executeSql("SELECT * FROM t").split("\t"))
                .containsExactly(List.of(VALUES).stream().map(v -> v[3]).toArray(String[]::new));
        assertThat(db.executeSql("SELECT * FROM bags")).isEqualTo("{'a':2}");
    }

    private static String formatColumns(int typeIndex) {
        StringBuilder columns = new StringBuilder();
        for (int i = 0; i < VALUES.length; i++) {
            columns.append(i > 0 ? ", c" : "c").append(i).append(' ').append(VALUES[i][typeIndex]);
        }
        return columns.toString();
    }

    @Test
    void writesVariantAsJson() throws Exception {
        assumeFalse(
                SqlSession.isFlink("1.") || SqlSession.isFlink("2.0."),
                "VARIANT came with Flink 2.1");
        db.executeSql("CREATE TABLE t (j JSON)" + ENGINE);
        new SqlSession(db)
                .declareTable("t", "j VARIANT")
                .run("INSERT INTO t SELECT PARSE_JSON('{\"n\": 2}')");
        assertThat(db.executeSql("SELECT j.n FROM t")).isEqualTo("2");
    }

    @Test
    void omittedColumnsGetTheirDefault() throws Exception {
        db.executeSql(
                "CREATE TABLE t (id Int32, n Nullable(Int32) DEFAULT 7, twice Int32 DEFAULT id * 2,"
                        + " undeclared Nullable(Int32) DEFAULT 9)"
                        + ENGINE);
        SqlSession sql =
                new SqlSession(db).declareTable("t", "computed AS 1, n INT, twice INT, id INT");
        sql.run("INSERT INTO t (id, n) VALUES (2, 1)", "INSERT INTO t VALUES (5, 6, 3)");
        assertThat(db.queryRows("SELECT * FROM t ORDER BY id"))
                .containsExactly("2\t1\t4\t9", "3\t5\t6\t9");

        assumeFalse(SqlSession.isFlink("1.17."), "Flink 1.17 rejects these statements");
        sql.run(
                "INSERT INTO t (id) VALUES (4)",
                "INSERT INTO t (id, n) VALUES (5, CAST(NULL AS INT))");
        assertThat(db.queryRows("SELECT * FROM t WHERE id > 3 ORDER BY id"))
                .containsExactly("4\t7\t8\t9", "5\t\\N\t10\t9");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "(id) VALUES (1), (2)",
                "(id, origin) SELECT id, 'web' FROM ids",
                "(unitPrice, id) SELECT 1.5, id FROM ids",
                "(id) SELECT id FROM ids UNION SELECT id FROM ids WHERE id > 1"
            })
    void unlistedNullableColumnGetsItsDefaultOrIsRejected(String query) throws Exception {
        db.executeSql(
                "CREATE TABLE t (id Int32, origin LowCardinality(Nullable(String)) DEFAULT 'web',"
                        + " unit_price Nullable(Decimal(5, 2)) DEFAULT 1.5)"
                        + ENGINE);
        SqlSession sql = new SqlSession(db, Map.of("execution.runtime-mode", "BATCH"));
        sql.declareTable("t", "id INT, origin STRING, unitPrice DECIMAL(5, 2)");
        sql.tables.executeSql("CREATE VIEW ids AS SELECT * FROM (VALUES (1), (2)) AS v(id)");
        String insert = "INSERT INTO t " + query;
        if (SqlSession.isFlink("1.17.")) {
            assertThat(sql.runAndGetError(insert))
                    .contains("ValidationException", "Flink 1.17")
                    .contains(query.contains("origin") ? "t.unit_price" : "t.origin");
            assertThat(db.queryLong("SELECT count() FROM t")).isZero();
        } else {
            sql.run(insert);
            assertThat(db.queryRows("SELECT * FROM t ORDER BY id"))
                    .containsExactly("1\tweb\t1.5", "2\tweb\t1.5");
        }
    }

    @Test
    void nullIsStoredWhereItIsComputedOrTheDefault() throws Exception {
        db.executeSql(
                "CREATE TABLE t (id Int32, origin Nullable(String) DEFAULT 'web', note"
                        + " Nullable(String), tag Nullable(String) DEFAULT NULL)"
                        + ENGINE);
        new SqlSession(db)
                .declareTable("t", "id INT, origin STRING, note STRING, tag STRING")
                .run(
                        "INSERT INTO t (id, origin) SELECT id, NULLIF(origin, 'a')"
                                + " FROM (VALUES (1, 'a'), (2, 'b')) AS v(id, origin)");
        assertThat(db.queryRows("SELECT * FROM t ORDER BY id"))
                .containsExactly("1\t\\N\t\\N\t\\N", "2\tb\t\\N\t\\N");
    }

    @Test
    void acceptsCommunityConnectorDdl() throws Exception {
        db.executeSql("CREATE TABLE t (user_id Int64) ENGINE = MergeTree ORDER BY user_id");
        db.executeSql("SYSTEM STOP MERGES t");
        new SqlSession(db)
                .declareTable(
                        "t",
                        "user_id BIGINT, PRIMARY KEY (user_id) NOT ENFORCED",
                        "url=jdbc:ch:" + db.getUrl(),
                        "database",
                        "table",
                        "database-name=" + db.getName(),
                        "table-name=t",
                        "sink.batch-size=2",
                        "sink.flush-interval=10 minutes",
                        "sink.buffer-flush.max-bytes=1 mebibytes",
                        "sink.max-retries=3")
                .run("INSERT INTO t VALUES (1), (2), (3), (4), (5)");
        assertThat(db.executeSql("SELECT sum(user_id), uniqExact(_part) FROM t"))
                .isEqualTo("15\t3");
    }

    @Test
    void reportsEveryIncompatibleColumnInOneMessage() {
        db.executeSql("CREATE TABLE t (fine Int32, tags Int32, born Array(Int8))" + ENGINE);
        SqlSession sql =
                new SqlSession(db)
                        .declareTable("t", "fine INT, tags ARRAY<INT>, born DATE, extra_field INT");
        assertThat(sql.runAndGetError("INSERT INTO t SELECT 1, ARRAY[1], DATE '2020-01-01', 2"))
                .containsPattern("(?s)SinkException: ((?!\tat ).)*tags((?!\tat ).)*born")
                .containsPattern("(?s)SinkException: ((?!\tat ).)*extra_field");
        assertThat(db.queryLong("SELECT count() FROM t")).isZero();
    }

    @Test
    void planningReportsInvalidOptionsWithoutSecrets() {
        String header = "clickhouse.client.http_header_X-Key=hunter2";
        SqlSession sql =
                new SqlSession(db)
                        .declareTable("typo", "a INT", header, "sink.compresion=zstd")
                        .declareTable("unit", "a INT", header, "sink.flush-interval=5 weeks")
                        .declareTable("credentials", "a INT", "url=http://me:hunter2@127.0.0.1")
                        .declareTable("twice", "a INT", "password=hunter2", "access-token=hunter2")
                        .declareTable(
                                "fine", "a INT", header, "password=hunter2", "sink.parallelism=3");
        Map.of(
                        "INSERT INTO typo VALUES (1)", "sink.compression",
                        "INSERT INTO unit VALUES (1)", "is not a duration",
                        "INSERT INTO credentials VALUES (1)", "must not contain credentials",
                        "INSERT INTO twice VALUES (1)", "not both",
                        "SELECT * FROM typo", "sink.compression")
                .forEach(
                        (statement, reason) ->
                                assertThat(
                                                SqlSession.getErrorText(
                                                        () -> sql.tables.explainSql(statement)))
                                        .contains(reason)
                                        .doesNotContain("hunter2"));
        assertThat(
                        sql.tables.explainSql(
                                "INSERT INTO fine VALUES (1)", ExplainDetail.JSON_EXECUTION_PLAN))
                .contains("\"parallelism\" : 3")
                .doesNotContain("hunter2");
    }

    @Test
    void exactlyOnceSurvivesAFailureAndWritesDeadLetters() throws Exception {
        db.executeSql(
                "CREATE TABLE t (n UInt8)"
                        + ENGINE
                        + " SETTINGS non_replicated_deduplication_window = 10000");
        NumberSource numbers = new NumberSource(directory);
        SqlSession sql = new SqlSession(db, Cluster.RESTART_OPTIONS);
        // As the SQL client's SET does it.
        Cluster.getCheckpointOptions(directory, 200).forEach(sql.tables.getConfig()::set);
        sql.tables.createTemporaryView("numbers", numbers.createStream(sql.env));
        JobClient job =
                sql.declareTable(
                                "t",
                                "n BIGINT",
                                "sink.delivery-guarantee=exactly-once",
                                "sink.buffer-flush.max-rows=10",
                                "sink.parallelism=2",
                                "sink.on-error=dead-letter",
                                "sink.dead-letter.table=dead_letters")
                        .start("INSERT INTO t SELECT * FROM numbers");
        numbers.emitUpTo(100);
        Await.until(
                "the first rows are committed", () -> db.queryLong("SELECT count() FROM t") == 100);
        numbers.emitUpTo(200);
        numbers.fail();
        numbers.finishAt(258);
        job.getJobExecutionResult().get();
        assertThat(db.executeSql("SELECT count(), uniqExact(n) FROM t")).isEqualTo("256\t256");
        assertThat(db.queryRows("SELECT record FROM dead_letters ORDER BY record"))
                .containsExactly("{\"n\":256}", "{\"n\":257}");
    }
}
