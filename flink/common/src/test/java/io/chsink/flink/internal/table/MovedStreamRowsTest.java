package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** DataStream changelogs into tables whose primary key is id, and that sort by (status, id). */
class MovedStreamRowsTest {
    private static final int CHANGE_COUNT = 600;
    private static final List<Row> CHANGES = generateChanges();
    private static final List<String> TABLES =
            List.of("unkeyed", "keyed", "forwarded", "positional", "objects", "even", "odd");

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    public static final class Order {
        public long id;
        public String status;
    }

    @Test
    void randomChangesLeaveOnlyCurrentRowsAcrossFailoverAndRescaling() throws Exception {
        TABLES.forEach(this::createTable);
        NumberSource numbers = new NumberSource(directory);
        JobClient job = startJob(numbers, 2, Map.of());
        numbers.emitUpTo(200);
        numbers.awaitEmitted(200);
        Jobs.triggerCheckpoint(job);
        numbers.emitUpTo(300);
        numbers.fail();
        numbers.emitUpTo(400);
        numbers.awaitEmitted(400);
        String savepoint = Jobs.stopWithSavepoint(job, directory);

        numbers.finishAt(CHANGE_COUNT);
        Jobs.awaitEnd(startJob(numbers, 3, Cluster.getRestoreOptions(savepoint)));
        assertOnlyCurrentRows();
    }

    @Test
    void batchModeLeavesOnlyCurrentRows() throws Exception {
        TABLES.forEach(this::createTable);
        var env =
                Cluster.createEnv(
                        Map.of("execution.runtime-mode", "BATCH", "pipeline.object-reuse", "true"));
        addSinks(env.fromSequence(0, CHANGE_COUNT - 1), false);
        env.execute();
        assertOnlyCurrentRows();
    }

    @Test
    void keyIsFoundIfSinkColumnsDiffersInCase() throws Exception {
        createTable("t");
        TypeInformation<Tuple2<Long, String>> type = Types.TUPLE(Types.LONG, Types.STRING);
        var env = Cluster.createEnv();
        Changelogs.createStream(env, "+I 1 a, +I 2 a, +I 1 b")
                .map(row -> Tuple2.of(row.<Long>getFieldAs(0), row.<String>getFieldAs(1)), type)
                .sinkTo(
                        db.createSinkBuilder(new ClickHouseConvertor<>(type), "t")
                                .setOption("sink.columns", "ID, Status")
                                .setPrimaryKey("id")
                                .setRowKindExtractor(tuple -> RowKind.INSERT)
                                .build());
        env.execute();
        assertThat(db.queryRows("SELECT id, status FROM t FINAL ORDER BY id"))
                .containsExactly("1\tb", "2\ta");
    }

    @Test
    void deleteOfAnUnknownKeyWithoutItsSortingKeyFails() {
        createTable("t");
        var env = Cluster.createEnv();
        Changelogs.createStream(env, "-D 1").sinkTo(createBuilder("t").build());
        assertThat(SqlSession.getErrorText(env::execute))
                .contains("A delete must carry its whole key");
    }

    @Test
    void rowsWithAServerComputedPrimaryKeyStayDistinct() throws Exception {
        db.executeSql(
                "CREATE TABLE t (id Int64, status String, ver UInt64, deleted UInt8, bucket Int64"
                        + " DEFAULT id * 2) ENGINE = ReplacingMergeTree(ver, deleted)"
                        + " ORDER BY (status, bucket)");
        var env = Cluster.createEnv();
        Changelogs.createStream(env, "+I 1 a, +I 2 b, -U 1 a, +U 1 c")
                .sinkTo(createBuilder("t").setPrimaryKey("bucket").build());
        env.execute();
        assertThat(readRows("t")).containsExactly("1\tc", "2\tb");
    }

    @Test
    void reorderedKeyOfPositionalRecordsIsRejectedUntilColumnsAreSet() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        NumberSource numbers = new NumberSource(directory);
        JobClient job = startPositionalJob(numbers, Map.of(), Map.of());
        numbers.emitUpTo(300);
        numbers.awaitEmitted(300);
        var restoreOptions = Cluster.getRestoreOptions(Jobs.stopWithSavepoint(job, directory));
        db.executeSql("ALTER TABLE t MODIFY COLUMN status String FIRST");

        numbers.finishAt(CHANGE_COUNT);
        assertThat(
                        SqlSession.getErrorText(
                                () ->
                                        Jobs.awaitEnd(
                                                startPositionalJob(
                                                        numbers, restoreOptions, Map.of()))))
                .contains("sink.columns=`id`");
        Jobs.awaitEnd(
                startPositionalJob(numbers, restoreOptions, Map.of("sink.columns", "id, status")));
        assertThat(readRows("t")).isEqualTo(getExpectedRows());
    }

    /** Repeated inserts, updates without old rows, and deletes of only a key, or of a stale row. */
    private static List<Row> generateChanges() {
        Random random = new Random(1);
        Map<Long, String> statuses = new TreeMap<>();
        List<Row> changes = new ArrayList<>();
        while (changes.size() < CHANGE_COUNT) {
            long id = random.nextInt(60);
            String status = "status-" + random.nextInt(4);
            RowKind kind = RowKind.values()[random.nextInt(4)];
            boolean exists = statuses.containsKey(id);
            if (kind == RowKind.UPDATE_AFTER && !exists) {
                kind = RowKind.INSERT;
            }
            boolean isKeyOnly = isRetraction(kind) && exists && random.nextBoolean();
            changes.add(Row.ofKind(kind, id, isKeyOnly ? null : status));
            statuses.put(id, status);
            if (isRetraction(kind)) {
                statuses.remove(id);
            }
        }
        return changes;
    }

    private static boolean isRetraction(RowKind kind) {
        return kind == RowKind.DELETE || kind == RowKind.UPDATE_BEFORE;
    }

    private static List<String> getExpectedRows() {
        Map<Long, Object> statuses = new TreeMap<>();
        for (Row change : CHANGES) {
            statuses.compute(
                    change.getFieldAs(0),
                    (id, previous) -> isRetraction(change.getKind()) ? null : change.getField(1));
        }
        return statuses.entrySet().stream()
                .map(row -> row.getKey() + "\t" + row.getValue())
                .collect(Collectors.toList());
    }

    private void assertOnlyCurrentRows() {
        for (String table : TABLES.subList(0, TABLES.size() - 2)) {
            assertThat(readRows(table)).as(table).isEqualTo(getExpectedRows());
        }
        assertThat(List.of(readRows("even"), readRows("odd")).stream().flatMap(List::stream))
                .containsExactlyInAnyOrderElementsOf(getExpectedRows());
    }

    private JobClient startJob(NumberSource numbers, int parallelism, Map<String, String> options)
            throws Exception {
        var env = createEnv(parallelism, options, Cluster.RESTART_OPTIONS);
        addSinks(numbers.createStream(env), true);
        return env.executeAsync();
    }

    private JobClient startPositionalJob(
            NumberSource numbers, Map<String, String> options, Map<String, String> sinkOptions)
            throws Exception {
        var env = createEnv(2, options, Map.of());
        addPositionalSink(toChanges(numbers.createStream(env)), "t", sinkOptions);
        return env.executeAsync();
    }

    private StreamExecutionEnvironment createEnv(
            int parallelism, Map<String, String> options, Map<String, String> restartOptions) {
        return Cluster.createEnv(
                Cluster.getCheckpointOptions(directory, 100),
                Map.of("parallelism.default", "" + parallelism, "pipeline.object-reuse", "true"),
                restartOptions,
                options);
    }

    private static DataStream<Row> toChanges(DataStream<Long> indexes) {
        return indexes.map(index -> Row.copy(CHANGES.get(index.intValue())), Changelogs.ROW_TYPE)
                .setParallelism(1);
    }

    /** BATCH mode sorts a keyed stream, so that it is no longer a changelog. */
    private void addSinks(DataStream<Long> indexes, boolean isStreaming) {
        DataStream<Row> changes = toChanges(indexes);
        changes.sinkTo(createBuilder("unkeyed").build());
        (isStreaming ? changes.keyBy(row -> row.<Long>getFieldAs(0) % 5, Types.LONG) : changes)
                .sinkTo(createBuilder("keyed").build());
        changes.forward().sinkTo(createBuilder("forwarded").build()).setParallelism(1);
        addPositionalSink(changes, "positional", Map.of());
        changes.sinkTo(
                createBuilder("even")
                        .setTableSelector(row -> row.<Long>getFieldAs(0) % 2 == 0 ? null : "odd")
                        .build());
        indexes.map(new OrderMapper())
                .setParallelism(1)
                .sinkTo(
                        db.createSinkBuilder(Order.class, "objects")
                                .setPrimaryKey("id")
                                .setRowKindExtractor(
                                        order ->
                                                order.status.equals("none")
                                                        ? RowKind.DELETE
                                                        : RowKind.INSERT)
                                .build());
    }

    private void addPositionalSink(
            DataStream<Row> changes, String table, Map<String, String> options) {
        var type = Types.ROW(Types.LONG, Types.STRING);
        var builder =
                db.createSinkBuilder(new ClickHouseConvertor<>(type), table).setOptions(options);
        changes.map(row -> Row.ofKind(row.getKind(), row.getField(0), row.getField(1)), type)
                .setParallelism(1)
                .sinkTo(builder.setPrimaryKey("id").build());
    }

    private ClickHouseAsyncSinkBuilder<Row> createBuilder(String table) {
        return db.createSinkBuilder(new ClickHouseConvertor<>(Changelogs.ROW_TYPE), table)
                .setPrimaryKey("id");
    }

    private void createTable(String table) {
        db.executeSql("CREATE TABLE " + table + Changelogs.TABLE_DEFINITION + "(status, id)");
    }

    private List<String> readRows(String table) {
        return db.queryRows("SELECT id, status FROM " + table + " FINAL ORDER BY id, status");
    }

    private static final class OrderMapper implements MapFunction<Long, Order> {
        private static final long serialVersionUID = 1L;

        @Override
        public Order map(Long index) {
            Row change = CHANGES.get(index.intValue());
            Order order = new Order();
            order.id = change.getFieldAs(0);
            order.status = isRetraction(change.getKind()) ? "none" : change.getFieldAs(1);
            return order;
        }
    }
}
