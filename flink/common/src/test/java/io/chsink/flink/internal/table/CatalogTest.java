package io.chsink.flink.internal.table;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Database;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.Schema.UnresolvedPrimaryKey;
import org.apache.flink.table.catalog.ObjectPath;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CatalogTest {
    @RegisterExtension final Database db = new Database();

    private SqlSession createSession(String... options) {
        SqlSession sql = new SqlSession(db).createCatalog(options);
        sql.tables.useCatalog("ch");
        return sql;
    }

    @Test
    void listsDatabasesAndTablesAndRejectsCreateView() {
        db.executeSql("CREATE TABLE `it's` (a Int8) ENGINE = Null");
        db.executeSql("CREATE VIEW v AS SELECT 1");
        SqlSession sql = createSession();
        assertThat(sql.queryFirstColumn("SHOW DATABASES")).contains(db.getName(), "system");
        assertThat(sql.queryFirstColumn("SHOW TABLES")).containsExactly("it's", "v");
        assertThat(sql.queryFirstColumn("DESCRIBE `it's`")).containsExactly("a");
        assertThat(sql.runAndGetError("INSERT INTO missing VALUES (1)")).contains("missing");
        assertThat(
                        SqlSession.getErrorText(
                                () -> sql.tables.executeSql("CREATE VIEW w AS SELECT 1")))
                .contains("Run the statement in ClickHouse");
    }

    @Test
    void insertsWithoutDdlAndImplicitCastsPreserveValues() throws Exception {
        db.executeSql(
                "CREATE TABLE t (small UInt8, big UInt64, price Nullable(Decimal(5, 2)), f Float32,"
                        + " ts DateTime64(3, 'Asia/Tokyo'), note String DEFAULT 'none',"
                        + " pair Tuple(`a b` Int8, c Array(UUID)), raw String EPHEMERAL '',"
                        + " size UInt64 MATERIALIZED length(raw), twice ALIAS small * 2,"
                        + " state AggregateFunction(sum, Int8)) ENGINE = MergeTree ORDER BY small");
        SqlSession sql = createSession("sink.on-error=skip");
        sql.tables.getConfig().set("table.local-time-zone", "America/Denver");
        assertThat(sql.queryFirstColumn("DESCRIBE t"))
                .containsExactly("small", "big", "price", "f", "ts", "note", "pair", "raw");
        sql.run(
                "INSERT INTO t /*+ OPTIONS('sink.on-error' = 'dead-letter',"
                        + " 'sink.dead-letter.table' = 'dead_letters') */"
                        + " SELECT n, 9223372036854775807, price, 0.1e0,"
                        + " TO_TIMESTAMP_LTZ(1736942400789, 3), CAST(NULL AS STRING),"
                        + " ROW(1, ARRAY['00112233-4455-6677-8899-aabbccddeeff']), 'abc'"
                        + " FROM (VALUES (1, 1.299), (300, 1.0), (2, 123456.78)) AS v(n, price)");
        assertThat(
                        db.executeSql(
                                "SELECT small, big, price, f, toUnixTimestamp64Milli(ts), note, pair, size FROM t"))
                .isEqualTo(
                        "1\t9223372036854775807\t1.29\t0.1\t1736942400789\tnone"
                                + "\t(1,['00112233-4455-6677-8899-aabbccddeeff'])\t3");
        assertThat(db.executeSql("SELECT error_message FROM dead_letters"))
                .contains("300", "123456.78");
    }

    @Test
    void engineAcceptsEveryTypeThatTheCatalogReports() throws Exception {
        String[][] columns = {
            {"Bool", "TRUE", "true"},
            {
                "Int128",
                "'-170141183460469231731687303715884105728'",
                "-170141183460469231731687303715884105728"
            },
            {"Decimal(50, 2)", "'1.25'", "1.25"},
            {"BFloat16", "1.5", "1.5"},
            {"Date", "DATE '2025-01-15'", "2025-01-15"},
            {"Time", "TIME '12:00:01'", "12:00:01"},
            {"Time64(6)", "'100:00:00.000001'", "100:00:00.000001"},
            {"Enum8('a' = 1)", "'a'", "a"},
            {"IPv4", "'10.0.0.1'", "10.0.0.1"},
            {"JSON", "'{\"k\":\"v\"}'", "{\"k\":\"v\"}"},
            {"Variant(Int8, String)", "'x'", "x"},
            {"Dynamic", "'x'", "x"},
            {"Map(UInt64, LowCardinality(String))", "MAP[1, 'x']", "{1:'x'}"},
            {"Ring", "ARRAY[ROW(1, 2)]", "[(1,2)]"},
            {"Nested(a Int8)", "ARRAY[1]", "[1]"},
            {"SimpleAggregateFunction(max, Int8)", "1", "1"},
        };
        db.executeSql(
                IntStream.range(0, columns.length)
                        .mapToObj(i -> "c" + i + " " + columns[i][0])
                        .collect(joining(", ", "CREATE TABLE t (", ") ENGINE = Memory")));
        createSession()
                .run(
                        Stream.of(columns)
                                .map(c -> c[1])
                                .collect(joining(", ", "INSERT INTO t SELECT ", "")));
        assertThat(db.executeSql("SELECT * FROM t"))
                .isEqualTo(Stream.of(columns).map(c -> c[2]).collect(joining("\t")));
    }

    @Test
    void replacingMergeTreeAcceptsAnUpdatingQuery() throws Exception {
        db.executeSql(
                "CREATE TABLE t (word String, n UInt32, ver UInt64, deleted UInt8)"
                        + " ENGINE = ReplacingMergeTree(ver, deleted) PARTITION BY n ORDER BY word");
        createSession()
                .run(
                        "INSERT INTO t SELECT word, COUNT(*)"
                                + " FROM (VALUES 'a', 'b', 'a', 'c', 'a', 'c') AS v(word)"
                                + " GROUP BY word HAVING COUNT(*) < 3");
        assertThat(
                        db.queryRows(
                                "SELECT word, n FROM t FINAL ORDER BY word"
                                        + " SETTINGS do_not_merge_across_partitions_select_final = 1"))
                .containsExactly("b\t1", "c\t2");
    }

    @Test
    void reportsThePlainSortingColumnsAsThePrimaryKey() throws Exception {
        String columns = " (id Int64, ts DateTime, ver UInt64) ENGINE = ";
        db.executeSql(
                "CREATE TABLE hashed"
                        + columns
                        + "ReplacingMergeTree(ver) ORDER BY (intHash32(id), id)");
        db.executeSql("CREATE TABLE timed" + columns + "ReplacingMergeTree(ts) ORDER BY id");
        db.executeSql(
                "CREATE TABLE daily"
                        + columns
                        + "ReplacingMergeTree(ver) ORDER BY (toDate(ts), id)");
        db.executeSql("CREATE TABLE plain" + columns + "MergeTree ORDER BY id");
        SqlSession sql = createSession();
        assertThat(describeSchema(sql, "hashed")).isEqualTo("[id, ts] by [id]");
        assertThat(describeSchema(sql, "timed")).isEqualTo("[id, ts, ver] by [id]");
        assertThat(describeSchema(sql, "daily")).isEqualTo("[id, ts] by [id]");
        assertThat(describeSchema(sql, "plain")).isEqualTo("[id, ts, ver] by []");
    }

    /** The key is read from the catalog, because a query does not see an inferred one. */
    private String describeSchema(SqlSession sql, String table) throws Exception {
        var catalog = sql.tables.getCatalog("ch").orElseThrow();
        var schema = catalog.getTable(new ObjectPath(db.getName(), table)).getUnresolvedSchema();
        List<String> key =
                schema.getPrimaryKey().map(UnresolvedPrimaryKey::getColumnNames).orElse(List.of());
        return sql.tables.from(table).getResolvedSchema().getColumnNames() + " by " + key;
    }

    @ParameterizedTest
    @ValueSource(strings = {"ALL", "SCHEMA", "IDENTIFIER"})
    void compiledPlanUsesTheCatalogOfTheLoadingSession(String catalogObjects) throws Exception {
        db.executeSql("CREATE TABLE source ENGINE = Memory AS SELECT 7::Int8 AS a");
        db.executeSql(
                "CREATE TABLE t (a Int8, who String MATERIALIZED currentUser()) ENGINE = Memory");
        SqlSession sql = createSession();
        sql.tables.getConfig().set("table.plan.compile.catalog-objects", catalogObjects);

        sql.runCompiled(
                "INSERT INTO t SELECT * FROM source",
                createSession("username=writer", "password=secret"));

        assertThat(db.executeSql("SELECT a, who FROM t")).isEqualTo("7\twriter");
    }

    @Test
    void compiledPlanReadsATableWithAnInferredKeyByIdentifier() throws Exception {
        db.executeSql(
                "CREATE TABLE source (id Int64, ts DateTime) ENGINE = ReplacingMergeTree"
                        + " ORDER BY (toDate(ts), id)");
        db.executeSql("INSERT INTO source VALUES (1, 0), (1, 1000000)");
        db.executeSql("CREATE TABLE t AS source");
        String insert = "INSERT INTO t SELECT * FROM source";
        SqlSession sql = createSession();
        assertThat(SqlSession.getErrorText(() -> sql.runCompiled(insert, sql)))
                .contains("does not match the schema");

        sql.tables.getConfig().set("table.plan.compile.catalog-objects", "IDENTIFIER");
        sql.runCompiled(insert, createSession());

        assertThat(db.executeSql("SELECT count() FROM t FINAL")).isEqualTo("2");
    }

    @Test
    void usesCredentialsWithoutExposingThem() throws Exception {
        db.executeSql("CREATE TABLE t (who String DEFAULT currentUser(), a Int8) ENGINE = Memory");
        SqlSession sql = createSession("username=writer", "password=secret");
        String insert = "INSERT INTO t (a) VALUES (1)";
        sql.run(insert);
        assertThat(db.executeSql("SELECT who FROM t")).isEqualTo("writer");
        assertThat(sql.queryFirstColumn("SHOW CREATE TABLE t").get(0))
                .contains("chsink")
                .doesNotContain("secret");
        assertThat(sql.tables.compilePlanSql(insert).asJsonString()).doesNotContain("secret");
        assertThat(
                        SqlSession.getErrorText(
                                () ->
                                        createSession("password=hunter2")
                                                .queryFirstColumn("SHOW TABLES")))
                .contains("Authentication failed")
                .doesNotContain("hunter2");
        assertThat(
                        SqlSession.getErrorText(
                                () -> createSession("url=jdbc:ch://127.0.0.1?password=hunter2")))
                .contains("takes only the parameters")
                .doesNotContain("hunter2");
    }
}
