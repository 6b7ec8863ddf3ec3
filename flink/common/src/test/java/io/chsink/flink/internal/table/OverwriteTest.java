package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberedRow;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** INSERT OVERWRITE, PARTITION clauses, and sink.overwrite in a DataStream job. */
class OverwriteTest {
    private static final Map<String, String> BATCH = Map.of("execution.runtime-mode", "BATCH");
    private static final int ROW_COUNT = 20_000;
    private static final AtomicInteger REMAINING_FAILURE_COUNT = new AtomicInteger();

    @RegisterExtension final Database db = new Database();

    @Test
    void eachStatementReplacesItsScope() throws Exception {
        var sql = new SqlSession(db, BATCH).createCatalog();
        String partitionedBy = " PARTITIONED BY (dt, h)";
        declareTable(sql, "whole", "");
        declareTable(sql, "dynamic_keys", partitionedBy);
        declareTable(sql, "mixed_keys", partitionedBy);
        declareTable(sql, "emptied", partitionedBy);
        declareTable(sql, "by_day", " PARTITIONED BY (dt)");
        declareTable(sql, "hinted", "");
        declareTable(sql, "appended", partitionedBy);
        createTable("cataloged");
        db.executeSql(
                "CREATE TABLE monthly AS cataloged ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY v");
        db.executeSql("INSERT INTO monthly VALUES ('2024-01-05', 1, 0), ('2024-02-06', 1, 0)");
        String row = " VALUES (DATE '2024-01-01', 1, 7)";
        String hint = " /*+ OPTIONS('sink.overwrite' = 'partitions') */";
        sql.run(
                "INSERT OVERWRITE whole /*+ OPTIONS('sink.parallelism' = '3') */"
                        + row
                        + ", (DATE '2024-01-01', 1, 8), (DATE '2024-01-03', 1, 9)",
                "INSERT OVERWRITE dynamic_keys" + row,
                "INSERT OVERWRITE mixed_keys PARTITION (dt = '2024-01-01') VALUES (2, 7)",
                "INSERT OVERWRITE emptied PARTITION (dt = '2024-01-01', h = 2)"
                        + " SELECT v FROM (VALUES (1), (2)) AS t(v) WHERE v > 5",
                "INSERT OVERWRITE by_day PARTITION (dt = '2024-01-01') VALUES (3, 7)",
                "INSERT OVERWRITE hinted" + hint + row,
                "INSERT INTO appended" + hint + " PARTITION (dt = '2024-01-01') (h, v) SELECT 1, 7",
                "INSERT OVERWRITE ch." + db.getName() + ".monthly" + row,
                "INSERT OVERWRITE ch."
                        + db.getName()
                        + ".cataloged PARTITION (dt = '2024-01-02', h = 1) VALUES (7)");

        assertThat(queryRows("whole")).containsExactly("1/1=7", "1/1=8", "3/1=9");
        assertThat(queryRows("dynamic_keys")).containsExactly("1/1=7", "1/2=0", "2/1=0");
        assertThat(queryRows("mixed_keys")).containsExactly("1/1=0", "1/2=7", "2/1=0");
        assertThat(queryRows("emptied")).containsExactly("1/1=0", "2/1=0");
        assertThat(queryRows("by_day")).containsExactly("1/3=7", "2/1=0");
        assertThat(queryRows("hinted")).containsExactly("1/1=7", "1/2=0", "2/1=0");
        assertThat(queryRows("appended")).containsExactly("1/1=0", "1/1=7", "1/2=0", "2/1=0");
        assertThat(queryRows("cataloged")).containsExactly("1/1=0", "1/2=0", "2/1=7");
        assertThat(queryRows("monthly")).containsExactly("1/1=7", "6/1=0");
        assertThat(listStagingTables()).isEmpty();
    }

    @Test
    void overwritesKeyedTablesAndCreatesMissingOnes() throws Exception {
        db.executeSql(
                "CREATE TABLE keyed (k Int32, total Int32, version UInt64, is_deleted UInt8)"
                        + " ENGINE = ReplacingMergeTree(version, is_deleted) ORDER BY k");
        db.executeSql("INSERT INTO keyed VALUES (1, 0, 1, 0), (9, 0, 1, 0)");
        String query = " SELECT k, SUM(v) FROM (VALUES (1, 2), (1, 3), (2, 4)) t(k, v) GROUP BY k";
        new SqlSession(db, BATCH)
                .declareTable(
                        "keyed", "k INT PRIMARY KEY NOT ENFORCED, total INT", "sink.parallelism=2")
                .declareTable("created", "k INT, total INT", "sink.create-table=true")
                .run("INSERT OVERWRITE keyed" + query, "INSERT OVERWRITE created" + query);
        for (String table : List.of("keyed FINAL", "created")) {
            assertThat(db.queryRows("SELECT k, total FROM " + table + " ORDER BY k"))
                    .containsExactly("1\t5", "2\t4");
        }
    }

    @Test
    void rejectsStreamingMode() {
        var sql = new SqlSession(db);
        declareTable(sql, "t", "");
        assertThat(sql.runAndGetError("INSERT OVERWRITE t VALUES (DATE '2024-01-01', 1, 7)"))
                .contains("execution.runtime-mode=BATCH");
    }

    @Test
    void taskRetriesDuplicateNoRow() throws Exception {
        createFailingJob(2, Cluster.createEnv(BATCH, Cluster.RESTART_OPTIONS))
                .setParallelism(2)
                .execute();
        assertThat(REMAINING_FAILURE_COUNT).hasNegativeValue();
        assertThat(db.queryLong("SELECT count() FROM t")).isEqualTo(ROW_COUNT);
        assertThat(NumberedRow.countLost(db, "t", ROW_COUNT)).isZero();
        assertThat(listStagingTables()).isEmpty();
    }

    @Test
    void failedJobLeavesTheOldRows() throws Exception {
        var env = createFailingJob(1, Cluster.createEnv(BATCH));
        assertThat(SqlSession.getErrorText(env::execute)).contains("Injected failure");
        assertThat(db.queryRows("SELECT n FROM t")).containsExactly(String.valueOf(ROW_COUNT));
        Await.until("the staging table is dropped", () -> listStagingTables().isEmpty());
    }

    /** The job fails at its last row, when the staging table has earlier ones. */
    private StreamExecutionEnvironment createFailingJob(
            int failureCount, StreamExecutionEnvironment env) {
        NumberedRow.createTable(db, "t", 0);
        db.executeSql("INSERT INTO t (n) VALUES (" + ROW_COUNT + ")");
        REMAINING_FAILURE_COUNT.set(failureCount);
        env.fromSequence(0, ROW_COUNT - 1)
                .map(OverwriteTest::createRow)
                .sinkTo(
                        db.createSinkBuilder(NumberedRow.class, "t")
                                .setOption("sink.overwrite", "table")
                                .setMaxBatchSize(1000)
                                .setMaxInFlightRequests(1)
                                .build());
        return env;
    }

    private static NumberedRow createRow(long n) {
        if (n == ROW_COUNT - 1 && REMAINING_FAILURE_COUNT.getAndDecrement() > 0) {
            throw new IllegalStateException("Injected failure");
        }
        return NumberedRow.of(n);
    }

    /** The old rows have v = 0. */
    private void createTable(String table) {
        db.executeSql(
                "CREATE TABLE "
                        + table
                        + " (dt Date, h Int32, v Int32) ENGINE = MergeTree PARTITION BY (dt, h)"
                        + " ORDER BY v");
        db.executeSql(
                "INSERT INTO "
                        + table
                        + " VALUES ('2024-01-01', 1, 0), ('2024-01-01', 2, 0),"
                        + " ('2024-01-02', 1, 0)");
    }

    private void declareTable(SqlSession sql, String table, String partitionClause) {
        createTable(table);
        sql.tables.executeSql(
                String.format(
                        "CREATE TABLE %s (dt DATE, h INT, v INT)%s WITH ('connector' = 'chsink',"
                                + " 'url' = '%s', 'database' = '%s', 'table' = '%1$s')",
                        table, partitionClause, db.getUrl(), db.getName()));
    }

    /** Each row as day/h=v. */
    private List<String> queryRows(String table) {
        return db.queryRows(
                "SELECT format('{}/{}={}', toDayOfMonth(dt), h, v) FROM " + table + " ORDER BY 1");
    }

    private List<String> listStagingTables() {
        return db.queryRows("SHOW TABLES LIKE '_chsink%'");
    }
}
