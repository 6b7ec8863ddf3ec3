package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Rows that move to another sorting key, and whose own versions arrive out of order. */
class MovedVersionedRowsTest {
    private static final TypeInformation<Row> ROW_TYPE =
            Types.ROW_NAMED(
                    new String[] {"id", "status", "ver"}, Types.LONG, Types.STRING, Types.LONG);

    private static final List<Row> CHANGES =
            List.of(
                    // A stale change with another sorting key.
                    Row.of(1L, "paid", 10L),
                    Row.of(1L, "new", 9L),
                    // A stale change with the same sorting key, and then a move.
                    Row.of(2L, "new", 5L),
                    Row.of(2L, "new", 3L),
                    Row.of(2L, "paid", 6L),
                    // The later of two equal versions wins.
                    Row.of(3L, "new", 5L),
                    Row.of(3L, "paid", 5L));

    @RegisterExtension final Database db = new Database();

    @BeforeEach
    void createTable() {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "(status, id)");
    }

    @Test
    void highestVersionWinsInDataStream() throws Exception {
        var env = Cluster.createEnv();
        createStream(env)
                .sinkTo(
                        db.createSinkBuilder(new ClickHouseConvertor<>(ROW_TYPE), "t")
                                .setPrimaryKey("id")
                                .build());
        env.execute();
        assertOnlyLatestVersions();
    }

    @Test
    void highestVersionWinsInSql() throws Exception {
        runSql(ChangelogMode.insertOnly());
        assertOnlyLatestVersions();
    }

    @Test
    void highestVersionWinsInSqlWithRetractions() throws Exception {
        runSql(ChangelogMode.all());
        assertOnlyLatestVersions();
    }

    private void runSql(ChangelogMode mode) throws Exception {
        SqlSession sql = new SqlSession(db, Map.of("table.exec.sink.upsert-materialize", "NONE"));
        sql.tables.createTemporaryView(
                "changes",
                sql.tables.fromChangelogStream(
                        createStream(sql.env), Schema.newBuilder().build(), mode));
        Jobs.awaitEnd(
                sql.declareTable(
                                "t",
                                "id BIGINT, status STRING, ver BIGINT, PRIMARY KEY (id) NOT ENFORCED")
                        .start("INSERT INTO t SELECT * FROM changes"));
    }

    private static DataStream<Row> createStream(StreamExecutionEnvironment env) {
        env.setParallelism(1);
        return env.fromSequence(0, CHANGES.size() - 1)
                .map(index -> CHANGES.get(index.intValue()), ROW_TYPE);
    }

    private void assertOnlyLatestVersions() {
        assertThat(db.queryRows("SELECT id, status, ver FROM t FINAL ORDER BY id, status"))
                .containsExactly("1\tpaid\t10", "2\tpaid\t6", "3\tpaid\t5");
    }
}
