package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.chsink.flink.testing.Database;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The catalog's DDL statements, and sink.create-table and sink.add-columns in SQL. */
class SqlDdlTest {
    private static final String WORD_COUNTS =
            "SELECT word, COUNT(*) FROM (VALUES 'a', 'b', 'a', 'c', 'a', 'c') AS v(word)"
                    + " GROUP BY word HAVING COUNT(*) < 3";

    @RegisterExtension final Database db = new Database();

    private SqlSession createCatalogSession() {
        SqlSession sql = new SqlSession(db).createCatalog();
        sql.tables.useCatalog("ch");
        return sql;
    }

    private static String getError(SqlSession sql, String statement) {
        return SqlSession.getErrorText(() -> sql.tables.executeSql(statement));
    }

    private List<String> listColumns(String table) {
        return db.queryRows(
                "SELECT trim(name || ' ' || type || ' ' || comment) FROM system.columns WHERE"
                        + " database = currentDatabase() AND table = '"
                        + table
                        + "' ORDER BY position FORMAT TSVRaw");
    }

    private String describeTable(String table) {
        return db.executeSql(
                "SELECT engine, partition_key, sorting_key, comment FROM system.tables"
                        + " WHERE database = currentDatabase() AND name = '"
                        + table
                        + "'");
    }

    @Test
    void catalogCreatesTablesThatAcceptTheirDeclaredTypes() throws Exception {
        SqlSession sql = createCatalogSession();
        sql.tables.getConfig().set("table.local-time-zone", "America/Denver");
        sql.tables.executeSql(
                "CREATE TABLE t (id INT NOT NULL COMMENT 'it''s', price DECIMAL(12, 2),"
                        + " ts TIMESTAMP(3), ltz TIMESTAMP_LTZ(5), bin BYTES,"
                        + " tags MAP<STRING, ARRAY<INT NOT NULL>>, pos ROW<x DOUBLE, y BOOLEAN>,"
                        + " dt DATE) COMMENT 'events' PARTITIONED BY (dt)"
                        + " WITH ('table.order-by' = 'id')");
        sql.tables.executeSql(
                "CREATE TABLE words (word STRING, n BIGINT, PRIMARY KEY (word) NOT ENFORCED)");
        assertThat(listColumns("t"))
                .containsExactly(
                        "id Int32 it's",
                        "price Nullable(Decimal(12, 2))",
                        "ts Nullable(DateTime64(3, 'UTC')) [Flink type: TIMESTAMP(3)]",
                        "ltz Nullable(DateTime64(6, 'UTC'))",
                        "bin Nullable(String) [Flink type: VARBINARY(2147483647)]",
                        "tags Map(String, Array(Int32))",
                        "pos Tuple(x Nullable(Float64), y Nullable(Bool))",
                        "dt Date32");
        assertThat(describeTable("t")).isEqualTo("MergeTree\tdt\tid\tevents");

        sql.run(
                "INSERT INTO t SELECT 1, 1.25, TIMESTAMP '2025-03-09 02:30:00.125',"
                        + " TO_TIMESTAMP_LTZ(1736942400789, 3), x'FF00', MAP['k', ARRAY[1]],"
                        + " CAST(NULL AS ROW<x DOUBLE, y BOOLEAN>), DATE '1950-01-02'",
                "INSERT INTO words " + WORD_COUNTS);
        assertThat(db.executeSql("SELECT id, price, ts, ltz, hex(bin), tags, pos, dt FROM t"))
                .isEqualTo(
                        "1\t1.25\t2025-03-09 02:30:00.125\t2025-01-15 12:00:00.789000\tFF00"
                                + "\t{'k':[1]}\t(NULL,NULL)\t1950-01-02");
        assertThat(db.queryRows("SELECT word, n FROM words FINAL ORDER BY word"))
                .containsExactly("b\t1", "c\t2");
    }

    @Test
    void catalogCreatesATableFromAQuery() throws Exception {
        createCatalogSession()
                .tables
                .executeSql(
                        "CREATE TABLE t WITH ('table.order-by' = 'n') AS SELECT n, x'FF' AS bin,"
                                + " TIMESTAMP '2025-01-15 12:00:00' AS ts"
                                + " FROM (VALUES 2, 1) AS v(n)")
                .await();
        assertThat(db.queryRows("SELECT n, hex(bin), ts FROM t ORDER BY n"))
                .containsExactly("1\tFF\t2025-01-15 12:00:00", "2\tFF\t2025-01-15 12:00:00");
        assertThat(describeTable("t")).isEqualTo("MergeTree\t\tn\t");
    }

    @Test
    void catalogAltersAndDropsObjects() {
        SqlSession sql = createCatalogSession();
        sql.tables.executeSql("CREATE TABLE t (a INT, b INT, PRIMARY KEY (a) NOT ENFORCED)");
        sql.tables.executeSql("CREATE TABLE IF NOT EXISTS t (other INT)");
        sql.tables.executeSql("ALTER TABLE t ADD (`it's` STRING FIRST, c TINYINT AFTER a, d DATE)");
        sql.tables.executeSql("ALTER TABLE t DROP b");
        assertThat(listColumns("t"))
                .containsExactly(
                        "it's Nullable(String)",
                        "a Int32",
                        "c Nullable(Int8)",
                        "d Nullable(Date32)",
                        "_version UInt64",
                        "_is_deleted UInt8");

        assertThat(getError(sql, "CREATE TABLE t (a INT)")).contains("already exists");
        assertThat(getError(sql, "ALTER TABLE t RENAME c TO e")).contains("in ClickHouse");
        assertThat(getError(sql, "CREATE TABLE u (a INT, b AS a + 1)")).contains("computed");
        assertThat(getError(sql, "CREATE TABLE u (a INT) WITH ('password' = 'hunter2')"))
                .contains("cannot accept [password]")
                .doesNotContain("hunter2");
        sql.tables.executeSql("CREATE TABLE u LIKE t");
        assertThat(listColumns("u")).hasSameSizeAs(listColumns("t"));
        sql.tables.executeSql("DROP TABLE t");
        sql.tables.executeSql("DROP TABLE IF EXISTS t");
        assertThat(db.queryRows("SHOW TABLES")).containsExactly("u");

        String other = db.getName() + "_other";
        sql.tables.executeSql("CREATE DATABASE " + other);
        sql.tables.executeSql("CREATE DATABASE IF NOT EXISTS " + other);
        db.executeSql("CREATE VIEW " + other + ".v AS SELECT 1");
        sql.tables.executeSql("DROP TABLE IF EXISTS " + other + ".v");
        assertThat(getError(sql, "DROP TABLE " + other + ".v")).contains("is a view");
        assertThat(getError(sql, "DROP DATABASE " + other)).contains("is not empty");
        sql.tables.executeSql("DROP DATABASE " + other + " CASCADE");
        assertThat(db.queryLong("EXISTS DATABASE " + other)).isZero();
    }

    @Test
    void truncateRemovesAllRows() {
        assumeFalse(SqlSession.isFlink("1.17"), "Flink 1.17 has no TRUNCATE TABLE");
        db.executeSql("CREATE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n");
        SqlSession sql = new SqlSession(db, Map.of("execution.runtime-mode", "batch"));
        sql.createCatalog().tables.executeSql("TRUNCATE TABLE ch." + db.getName() + ".t");
        assertThat(db.queryLong("SELECT count() FROM t")).isZero();
    }

    @Test
    void sinkCreatesMissingTablesAndColumns() throws Exception {
        db.executeSql("CREATE TABLE narrow (a Int32) ENGINE = MergeTree ORDER BY a");
        new SqlSession(db)
                .declareTable(
                        "words",
                        "word STRING, n BIGINT, PRIMARY KEY (word) NOT ENFORCED",
                        "sink.create-table=true")
                .declareTable("plain", "a INT, b DATE", "sink.create-table=true")
                .declareTable("narrow", "a INT, price DECIMAL(5, 2)", "sink.add-columns=true")
                .run(
                        "INSERT INTO words " + WORD_COUNTS,
                        "INSERT INTO plain (a) VALUES (1)",
                        "INSERT INTO narrow VALUES (1, 2.5)");
        assertThat(describeTable("words")).isEqualTo("ReplacingMergeTree\t\tword\t");
        assertThat(db.queryRows("SELECT word, n FROM words FINAL ORDER BY word"))
                .containsExactly("b\t1", "c\t2");
        assertThat(db.executeSql("SELECT * FROM plain")).isEqualTo("1\t\\N");
        assertThat(db.executeSql("SELECT price, toTypeName(price) FROM narrow"))
                .isEqualTo("2.5\tNullable(Decimal(5, 2))");
    }
}
