package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Proxy;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.Schema;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tables in which the row that arrives last wins, behind a proxy that delays the first insert. */
class ArrivalOrderTest {
    /** Odd, so that round-robin distribution separates the two changes of each key. */
    private static final int KEY_COUNT = 2001;

    private static final String WINDOW_SETTING =
            " SETTINGS non_replicated_deduplication_window = 10000";

    /** Without a value, {@link SqlSession#declareTable} leaves the option unset. */
    private static final String GUARANTEE = "sink.delivery-guarantee";

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    @ParameterizedTest
    @ValueSource(strings = {GUARANTEE, GUARANTEE + "=at-least-once", GUARANTEE + "=exactly-once"})
    void deleteWithTheVersionOfItsRowWins(String guarantee) throws Exception {
        db.executeSql(
                "CREATE TABLE t (id Int64, updated_at UInt32, del UInt8)"
                        + " ENGINE = ReplacingMergeTree(updated_at, del) ORDER BY id"
                        + WINDOW_SETTING);
        SqlSession sql = createSession();
        DataStream<Row> changes =
                createIndexes(sql)
                        .map(
                                index ->
                                        Row.ofKind(
                                                index < KEY_COUNT ? RowKind.INSERT : RowKind.DELETE,
                                                index % KEY_COUNT,
                                                1_700_000_000L),
                                Types.ROW_NAMED(
                                        new String[] {"id", "updated_at"}, Types.LONG, Types.LONG))
                        .setParallelism(1);
        Schema schema =
                Schema.newBuilder()
                        .column("id", "BIGINT NOT NULL")
                        .column("updated_at", "BIGINT")
                        .primaryKey("id")
                        .build();
        sql.tables.createTemporaryView("input", sql.tables.fromChangelogStream(changes, schema));
        runInsert(sql, "updated_at BIGINT", guarantee);
        assertThat(db.queryLong("SELECT count() FROM t FINAL")).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {GUARANTEE, GUARANTEE + "=exactly-once"})
    void newerInsertWinsWithoutAVersionColumn(String guarantee) throws Exception {
        db.executeSql(
                "CREATE TABLE t (id Int64, status String) ENGINE = ReplacingMergeTree ORDER BY id"
                        + WINDOW_SETTING);
        SqlSession sql = createSession();
        DataStream<Row> rows =
                createIndexes(sql)
                        .map(
                                index ->
                                        Row.of(
                                                index % KEY_COUNT,
                                                index < KEY_COUNT ? "old" : "new"),
                                Changelogs.ROW_TYPE)
                        .setParallelism(1);
        sql.tables.createTemporaryView("input", sql.tables.fromDataStream(rows));
        runInsert(sql, "status STRING", guarantee);
        assertThat(db.executeSql("SELECT status, count() FROM t FINAL GROUP BY status"))
                .isEqualTo("new\t" + KEY_COUNT);
    }

    private SqlSession createSession() {
        return new SqlSession(
                db,
                Cluster.getCheckpointOptions(directory, 500),
                Map.of("parallelism.default", "2"));
    }

    private static DataStream<Long> createIndexes(SqlSession sql) {
        return sql.env.fromSequence(0, 2 * KEY_COUNT - 1).setParallelism(1);
    }

    private void runInsert(SqlSession sql, String valueColumn, String guarantee) throws Exception {
        try (Proxy proxy = new Proxy(db.getUrl())) {
            AtomicBoolean isFirst = new AtomicBoolean(true);
            proxy.setHeadRewriter(
                    head -> {
                        if (isFirst.getAndSet(false)) {
                            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(500));
                        }
                        return head;
                    });
            sql.declareTable(
                            "t",
                            "id BIGINT, " + valueColumn + ", PRIMARY KEY (id) NOT ENFORCED",
                            "url=" + proxy.getUrl(),
                            "sink.parallelism=2",
                            "sink.buffer-flush.max-rows=500",
                            guarantee)
                    .run("INSERT INTO t SELECT * FROM `input`");
        }
    }
}
