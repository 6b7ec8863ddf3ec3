package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.PlanReference;
import org.apache.flink.table.api.Schema;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The primary key is id, and a new status moves a row to another sorting key. */
class MovedRowsTest {
    private static final String KEYED_COLUMNS =
            "id BIGINT, status STRING, PRIMARY KEY (id) NOT ENFORCED";

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    @BeforeEach
    void createTable() {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "(status, id)");
    }

    @Test
    void secondJobIsRejectedBeforeAnyWrite() throws Exception {
        new SqlSession(db).declareTable("t", KEYED_COLUMNS).run("INSERT INTO t VALUES (1, 'new')");

        String insert = "INSERT INTO t VALUES (1, 'paid')";
        assertThat(new SqlSession(db).declareTable("t", KEYED_COLUMNS).runAndGetError(insert))
                .contains("already has rows", "status");

        var env = Cluster.createEnv(Cluster.RESTART_OPTIONS);
        Changelogs.createStream(env, "+I 1 paid")
                .sinkTo(
                        db.createSinkBuilder(new ClickHouseConvertor<>(Changelogs.ROW_TYPE), "t")
                                .setPrimaryKey("id")
                                .build());
        JobClient job = env.executeAsync();
        assertThat(SqlSession.getErrorText(() -> Jobs.awaitEnd(job))).contains("already has rows");
        assertThat(job.getJobStatus().get()).isEqualTo(JobStatus.FAILED);
        assertThat(readRows()).containsExactly("1\tnew");

        new SqlSession(db)
                .declareTable("t", KEYED_COLUMNS, "sink.immutable-key-columns=true")
                .run("INSERT INTO t VALUES (2, 'paid')");
        assertThat(readRows()).containsExactly("1\tnew", "2\tpaid");
    }

    @Test
    void failoverBeforeTheFirstCheckpointIsNotRejected() throws Exception {
        NumberSource numbers = new NumberSource(directory);
        SqlSession sql = new SqlSession(db, Cluster.RESTART_OPTIONS);
        JobClient job = startJob(sql, numbers, "+I 1 new, -U 1 new, +U 1 paid", true);
        numbers.emitUpTo(1);
        Await.until("the row is stored", () -> readRows().size() == 1);
        numbers.fail();
        numbers.finishAt(3);
        Jobs.awaitEnd(job);
        assertThat(readRows()).containsExactly("1\tpaid");
    }

    /** Without a key or a materializer, the sink counts inserts against deletes. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void rowIsDeletedAfterTheStateTtl(boolean hasInputKey) throws Exception {
        NumberSource numbers = new NumberSource(directory);
        SqlSession sql = new SqlSession(db);
        sql.tables.getConfig().set("table.exec.state.ttl", "1 ms");
        sql.tables.getConfig().set("table.exec.sink.upsert-materialize", "NONE");
        // An operator whose state has expired sends a new insert, and no retraction.
        String changes = "+I 1 new, +I 2 new, +I 1 paid, +I 2 paid, -D 2 paid";
        JobClient job = startJob(sql, numbers, changes, hasInputKey);
        numbers.emitUpTo(2);
        Await.until("the rows are stored", () -> readRows().size() == 2);
        Thread.sleep(5);
        numbers.finishAt(5);
        Jobs.awaitEnd(job);
        assertThat(readRows()).containsExactly("1\tpaid");
    }

    @Test
    void repeatedCdcEventsLeaveOnlyCurrentRows() throws Exception {
        NumberSource numbers = new NumberSource(directory);
        String events = "+I 1 new, +I 2 new, -U 1 new, +U 1 paid, -U 2 new, +U 2 paid, ";
        numbers.finishAt(13);
        Jobs.awaitEnd(startJob(new SqlSession(db), numbers, events + events + "-D 2 paid", true));
        assertThat(readRows()).containsExactly("1\tpaid");
    }

    @Test
    void compiledInsertOnlyPlanKeepsOneRowOfAKeyInState() throws Exception {
        SqlSession compiler = new SqlSession(db).declareTable("t", KEYED_COLUMNS);
        compiler.tables.executeSql(
                "CREATE TABLE ids (id BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' ="
                        + " '5000', 'fields.id.min' = '0', 'fields.id.max' = '999')");
        String plan =
                compiler.tables
                        .compilePlanSql(
                                "INSERT INTO t SELECT 1, LPAD(CAST(id AS STRING), 200, '0') FROM ids")
                        .asJsonString();
        SqlSession sql = new SqlSession(db, Map.of("state.storage.fs.memory-threshold", "1 mb"));
        JobClient job =
                sql.tables
                        .executePlan(PlanReference.fromJsonString(plan))
                        .getJobClient()
                        .orElseThrow();
        Await.until(
                "1,000 changes are written",
                () -> db.queryLong("SELECT max(ver) - min(ver) FROM t") > 1000);
        Path savepoint = Path.of(URI.create(Jobs.stopWithSavepoint(job, directory)));
        assertThat(Files.size(savepoint.resolve("_metadata"))).isLessThan(20_000);
        assertThat(readRows()).hasSize(1);
    }

    private JobClient startJob(
            SqlSession sql, NumberSource numbers, String changes, boolean hasInputKey) {
        List<Row> rows = Changelogs.parse(changes);
        var stream =
                numbers.createStream(sql.env)
                        .map(index -> rows.get(index.intValue()), Changelogs.ROW_TYPE);
        var schema = Schema.newBuilder().column("id", "BIGINT NOT NULL").column("status", "STRING");
        if (hasInputKey) {
            schema.primaryKey("id");
        }
        sql.tables.createTemporaryView(
                "changes", sql.tables.fromChangelogStream(stream, schema.build()));
        return sql.declareTable(
                        "t",
                        KEYED_COLUMNS,
                        "sink.parallelism=2",
                        "sink.buffer-flush.interval=10 ms")
                .start("INSERT INTO t SELECT * FROM changes");
    }

    private List<String> readRows() {
        return db.queryRows("SELECT id, status FROM t FINAL ORDER BY id, status");
    }
}
