package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Changelogs into each engine that can express them. */
class ChangelogEnginesTest {
    private static final int KEY_COUNT = 60;
    private static final int STEP_COUNT = 1200;

    /** For each step, the changes of one key. */
    private static final List<List<Row>> STEPS = createSteps(Long.getLong("chsink.seed", 1));

    private static final TypeInformation<Row> ROW_TYPE =
            Types.ROW_NAMED(new String[] {"id", "grp", "amount"}, Types.INT, Types.INT, Types.INT);
    private static final String FIELDS = "id INT, grp INT, amount INT";
    private static final String KEYED_FIELDS = FIELDS + ", PRIMARY KEY (id) NOT ENFORCED";
    private static final String DELETE_COLUMN = "sink.delete-column=gone";

    private static final String COLLAPSING = ", sign Int8) ENGINE = CollapsingMergeTree(sign)";
    private static final String VERSIONED =
            ", sign Int8, v UInt64) ENGINE = VersionedCollapsingMergeTree(sign, v)";
    private static final String SUMMING = ") ENGINE = SummingMergeTree";
    private static final String FLAGGED = ", gone UInt8) ENGINE = ReplacingMergeTree";

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    private static List<List<Row>> createSteps(long seed) {
        Random random = new Random(seed);
        Map<Integer, Row> rows = new HashMap<>();
        List<List<Row>> steps = new ArrayList<>();
        while (steps.size() < STEP_COUNT) {
            int id = random.nextInt(KEY_COUNT);
            Row next = Row.of(id, random.nextInt(3), 1 + random.nextInt(5));
            Row previous = rows.put(id, next);
            if (previous == null) {
                steps.add(List.of(next));
            } else if (random.nextInt(4) == 0) {
                rows.remove(id);
                steps.add(List.of(copyAs(RowKind.DELETE, previous)));
            } else {
                steps.add(
                        List.of(
                                copyAs(RowKind.UPDATE_BEFORE, previous),
                                copyAs(RowKind.UPDATE_AFTER, next)));
            }
        }
        return steps;
    }

    private static Row copyAs(RowKind kind, Row row) {
        Row copy = Row.copy(row);
        copy.setKind(kind);
        return copy;
    }

    private static List<String> getExpectedRows(boolean appliesDeletes) {
        Map<Object, String> rows = new TreeMap<>();
        for (List<Row> step : STEPS) {
            Row row = step.get(step.size() - 1);
            if (row.getKind() != RowKind.DELETE) {
                rows.put(
                        row.getField(0),
                        row.getField(0) + "\t" + row.getField(1) + "\t" + row.getField(2));
            } else if (appliesDeletes) {
                rows.remove(row.getField(0));
            }
        }
        return new ArrayList<>(rows.values());
    }

    /** A table of the random changelog. It has no `fields` if DataStream writes it. */
    private static final class Target {
        final String name;
        final String definition;
        final String fields;
        final String[] options;

        Target(String name, String definition, String fields, String... options) {
            this.name = name;
            this.definition = definition;
            this.fields = fields;
            this.options = options;
        }
    }

    private List<Target> createTargets() {
        String byId = " ORDER BY id";
        String byGroup = " ORDER BY (grp, id)";
        String clock =
                ", v DateTime DEFAULT now(), gone UInt8) ENGINE = ReplacingMergeTree(v, gone)";
        List<Target> targets =
                new ArrayList<>(
                        List.of(
                                new Target(
                                        "flagged", FLAGGED + byGroup, KEYED_FIELDS, DELETE_COLUMN),
                                new Target("clock", clock + byId, KEYED_FIELDS),
                                new Target(
                                        "ignoring",
                                        ") ENGINE = ReplacingMergeTree" + byId,
                                        KEYED_FIELDS,
                                        "sink.ignore-delete=true"),
                                new Target("collapsing", COLLAPSING + byId, KEYED_FIELDS),
                                new Target("versioned", VERSIONED + byGroup, KEYED_FIELDS),
                                new Target("summing", SUMMING + byGroup, FIELDS),
                                new Target("stream_collapsing", COLLAPSING + byGroup, null),
                                new Target("stream_versioned", VERSIONED + byId, null)));
        if (!db.isBefore(25, 8)) {
            String coalescing = ", gone UInt8) ENGINE = CoalescingMergeTree";
            targets.add(new Target("coalescing", coalescing + byId, KEYED_FIELDS, DELETE_COLUMN));
        }
        targets.forEach(target -> createTable(target.name, target.definition));
        return targets;
    }

    private void createTable(String name, String definition) {
        // Only the engines that count rows may depend on a deduplication window.
        boolean isAdditive = definition.contains("Collapsing") || definition.contains("Summing");
        db.executeSql(
                "CREATE TABLE "
                        + name
                        + " (id Int32, grp Int32, amount UInt32"
                        + definition
                        + (isAdditive
                                ? " SETTINGS non_replicated_deduplication_window = 999"
                                : ""));
    }

    private JobClient startJob(
            NumberSource numbers,
            List<Target> targets,
            int parallelism,
            Map<String, String> restore)
            throws Exception {
        SqlSession sql =
                new SqlSession(
                        db,
                        Cluster.RESTART_OPTIONS,
                        Map.of("restart-strategy.fixed-delay.attempts", "1"),
                        Cluster.getCheckpointOptions(directory, 3_600_000),
                        Map.of("execution.checkpointing.min-pause", "1 h"),
                        restore);
        DataStream<Row> changes =
                numbers.createStream(sql.env)
                        .flatMap(
                                (Long step, Collector<Row> out) ->
                                        STEPS.get(step.intValue())
                                                .forEach(row -> out.collect(Row.copy(row))),
                                ROW_TYPE);
        Schema schema = Schema.newBuilder().primaryKey("id").build();
        sql.tables.createTemporaryView(
                "changes", sql.tables.fromChangelogStream(changes, schema, ChangelogMode.all()));
        var statements = sql.tables.createStatementSet();
        for (Target target : targets) {
            if (target.fields == null) {
                var convertor = new ClickHouseConvertor<>(ROW_TYPE);
                changes.sinkTo(
                                db.createSinkBuilder(convertor, target.name)
                                        .setPrimaryKey("id")
                                        .setMaxBatchSize(150)
                                        .build())
                        .uid(target.name)
                        .setParallelism(parallelism);
                continue;
            }
            List<String> options = new ArrayList<>(List.of(target.options));
            options.add("sink.parallelism=" + parallelism);
            options.add("sink.buffer-flush.max-rows=150");
            sql.declareTable(target.name, target.fields, options.toArray(String[]::new));
            statements.addInsertSql("INSERT INTO " + target.name + " SELECT * FROM changes");
        }
        statements.attachAsDataStream();
        return sql.env.executeAsync();
    }

    private static void emitSteps(NumberSource numbers, int count) throws Exception {
        numbers.emitUpTo(count);
        numbers.awaitEmitted(count);
    }

    @Test
    void randomChangelogSurvivesAFailureAndRescaling() throws Exception {
        List<Target> targets = createTargets();
        NumberSource numbers = new NumberSource(directory);
        JobClient first = startJob(numbers, targets, 2, Map.of());
        Jobs.awaitRunning(first);
        emitSteps(numbers, 300);
        Jobs.triggerCheckpoint(first);
        emitSteps(numbers, 700);
        numbers.fail();
        Await.until("the job restarts", () -> Jobs.countRestarts(first) > 0);
        emitSteps(numbers, 1100);
        // A savepoint commits nothing, so other subtasks commit its batches after the restore.
        String savepoint = Jobs.triggerSavepoint(first, directory);
        Jobs.cancel(first);

        JobClient second = startJob(numbers, targets, 3, Cluster.getRestoreOptions(savepoint));
        emitSteps(numbers, STEP_COUNT);
        Jobs.stopWithSavepoint(second, directory);

        for (Target target : targets) {
            String query =
                    "SELECT id, grp, amount FROM "
                            + target.name
                            + " FINAL"
                            + (target.definition.contains("gone") ? " WHERE NOT gone" : "")
                            + " ORDER BY id";
            List<String> expected = getExpectedRows(!target.name.equals("ignoring"));
            assertThat(db.queryRows(query)).as(target.name).isEqualTo(expected);
            db.executeSql("OPTIMIZE TABLE " + target.name + " FINAL");
            assertThat(db.queryRows(query)).as(target.name + ", merged").isEqualTo(expected);
        }
    }

    private static String createGroupByInsert(String table, String amount) {
        return "INSERT INTO "
                + table
                + " SELECT id, 0, "
                + amount
                + " FROM (VALUES (1, 2), (2, 4), (1, 3), (1, 4)) AS v(id, n) GROUP BY id";
    }

    private List<String> readAmounts(String table) {
        return db.queryRows("SELECT amount FROM " + table + " FINAL ORDER BY id");
    }

    @Test
    void groupByNeedsNoOptions() throws Exception {
        createTable("plain", ") ENGINE = ReplacingMergeTree ORDER BY id");
        createTable(
                "clock", ", v DateTime DEFAULT now()) ENGINE = ReplacingMergeTree(v) ORDER BY id");
        createTable("keyless", COLLAPSING + " ORDER BY id");
        createTable("summing", SUMMING + " ORDER BY id");
        createTable("random", VERSIONED + " ORDER BY id");
        new SqlSession(db, Cluster.getCheckpointOptions(directory, 100))
                .declareTable("plain", KEYED_FIELDS)
                .declareTable("clock", KEYED_FIELDS)
                .declareTable("keyless", FIELDS)
                .declareTable("random", KEYED_FIELDS)
                .createCatalog()
                .run(
                        createGroupByInsert("plain", "SUM(n)"),
                        createGroupByInsert("clock", "SUM(n)"),
                        createGroupByInsert("keyless", "SUM(n)"),
                        createGroupByInsert("ch." + db.getName() + ".summing", "SUM(n)"),
                        // Flink's retractions of this query differ from the rows that they retract.
                        createGroupByInsert("random", "SUM(n) + RAND_INTEGER(1000000)"));
        for (String table : List.of("plain", "clock", "keyless", "summing")) {
            assertThat(readAmounts(table)).as(table).containsExactly("9", "4");
        }
        assertThat(db.queryRows("SELECT id, sign FROM random FINAL ORDER BY id"))
                .containsExactly("1\t1", "2\t1");
    }

    @Test
    void additiveTableWithoutCheckpointsTakesOnlyInserts() throws Exception {
        createTable("t", SUMMING + " ORDER BY id");
        SqlSession sql = new SqlSession(db).declareTable("t", KEYED_FIELDS);
        assertThat(sql.runAndGetError(createGroupByInsert("t", "SUM(n)")))
                .contains("would count twice", "needs checkpoints");
        sql.runCompiled("INSERT INTO t VALUES (1, 0, 2), (1, 0, 3)", new SqlSession(db));
        assertThat(readAmounts("t")).containsExactly("5");
    }

    @Test
    void compiledPlanRetractsExactlyOnce() throws Exception {
        createTable("t", SUMMING + " ORDER BY id");
        new SqlSession(db)
                .declareTable("t", KEYED_FIELDS)
                .runCompiled(
                        createGroupByInsert("t", "SUM(n)"),
                        new SqlSession(db, Cluster.getCheckpointOptions(directory, 100)));
        assertThat(readAmounts("t")).containsExactly("9", "4");
    }

    @Test
    void catalogInfersTheKeyBesideADateExpression() throws Exception {
        for (String table : List.of("updated", "appended")) {
            db.executeSql(
                    "CREATE TABLE "
                            + table
                            + " (id Int32, created_at Date, v UInt64, gone UInt8) ENGINE ="
                            + " ReplacingMergeTree(v, gone) ORDER BY (toYear(created_at), id)");
        }
        String rows = " FROM (VALUES (1, DATE '2023-01-01'), (1, DATE '2024-01-01')) AS v(id, d)";
        SqlSession sql = new SqlSession(db).createCatalog();
        sql.tables.useCatalog("ch");
        assertThat(
                        sql.runAndGetError(
                                "INSERT INTO updated SELECT id, d"
                                        + rows
                                        + " GROUP BY id, d HAVING COUNT(*) = 1"))
                .contains("a row for each value of created_at");
        sql.run(
                "INSERT INTO updated SELECT id, MAX(d)" + rows + " GROUP BY id",
                "INSERT INTO appended SELECT id, d" + rows);
        String query = "SELECT toYear(created_at) FROM %s FINAL ORDER BY 1";
        assertThat(db.queryRows(String.format(query, "updated"))).containsExactly("2024");
        assertThat(db.queryRows(String.format(query, "appended"))).containsExactly("2023", "2024");
    }
}
