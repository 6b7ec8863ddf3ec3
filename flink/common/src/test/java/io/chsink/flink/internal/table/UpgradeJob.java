package io.chsink.flink.internal.table;

import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberSource;
import java.util.EnumSet;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;

/**
 * The jobs whose savepoints release 0.1.0 wrote, after {@link #SAVEPOINT_ROW_COUNT} numbers. Each
 * keeps, for every remainder of 10, a sum in Flink's state. A change to a job's operators
 * invalidates its savepoints.
 */
enum UpgradeJob {
    /** Two sinks at different depths, so an operator added to one shifts the ids of the other. */
    SQL_STATEMENT_SET("t", "moving") {
        @Override
        JobClient start(SqlSession sql, Database db, NumberSource numbers) {
            sql.tables.getConfig().set("table.exec.state.ttl", "36500 d");
            sql.tables.createTemporaryView(
                    "numbers", sql.tables.fromDataStream(createSource(sql, numbers)).as("number"));
            sql.declareTable("t", COLUMNS).declareTable("moving", COLUMNS);
            return sql.start(
                    "INSERT INTO t " + SUMS,
                    "INSERT INTO moving SELECT id + 0, CAST(MAX(total) AS STRING) FROM (SELECT"
                            + " MOD(number, 10) AS id, MOD(number, 1) AS part, SUM(number) AS"
                            + " total FROM numbers GROUP BY MOD(number, 10), MOD(number, 1))"
                            + " GROUP BY id");
        }
    },

    SQL_WITH_UIDS("moving") {
        @Override
        JobClient start(SqlSession sql, Database db, NumberSource numbers) {
            sql.tables.getConfig().set("table.exec.uid.generation", "ALWAYS");
            sql.tables.getConfig().set("table.exec.uid.format", "<type>_<transformation>");
            return insertSums(sql, numbers, "moving");
        }
    },

    /** The sink was chained to a stateful operator, and now keys its input. */
    SQL_INSERTS("unversioned") {
        @Override
        JobClient start(SqlSession sql, Database db, NumberSource numbers) {
            return insertSums(sql, numbers, "unversioned");
        }
    },

    /** As above, plus a deeper branch with state. */
    SQL_INSERTS_WITH_BRANCH("unversioned", "t") {
        @Override
        JobClient start(SqlSession sql, Database db, NumberSource numbers) {
            sql.tables.createTemporaryView(
                    "sums", sql.tables.fromDataStream(computeSums(sql, numbers, RowKind.INSERT)));
            sql.declareTable("unversioned", COLUMNS).declareTable("t", COLUMNS);
            return sql.start(
                    "INSERT INTO unversioned SELECT * FROM sums",
                    "INSERT INTO t SELECT id, CAST(MAX(total) AS STRING) FROM (SELECT id, status,"
                            + " MAX(CAST(status AS BIGINT)) AS total FROM sums GROUP BY id, status)"
                            + " GROUP BY id");
        }
    },

    /** Again two sinks at different depths. */
    STREAM_KEYED("t", "second") {
        @Override
        JobClient start(SqlSession sql, Database db, NumberSource numbers) throws Exception {
            var sums = computeSums(sql, numbers, RowKind.UPDATE_AFTER);
            sums.keyBy(row -> row.<Long>getFieldAs(0), Types.LONG)
                    .reduce((previous, row) -> row)
                    .keyBy(row -> row.<Long>getFieldAs(0), Types.LONG)
                    .sinkTo(createBuilder(db, "second").build());
            sums.keyBy(row -> row.<Long>getFieldAs(0), Types.LONG)
                    .sinkTo(createBuilder(db, "t").build());
            return sql.env.executeAsync();
        }
    },

    STREAM_UNKEYED("t") {
        @Override
        JobClient start(SqlSession sql, Database db, NumberSource numbers) throws Exception {
            computeSums(sql, numbers, RowKind.UPDATE_AFTER).sinkTo(createBuilder(db, "t").build());
            return sql.env.executeAsync();
        }
    },

    /** Both sinks were chained, at different depths. */
    STREAM_UNKEYED_WITH_BRANCH("moving", "t") {
        @Override
        JobClient start(SqlSession sql, Database db, NumberSource numbers) throws Exception {
            DataStream<Long> source = createSource(sql, numbers);
            source.flatMap(UpgradeJob::emitSumChanges, Changelogs.ROW_TYPE)
                    .setParallelism(1)
                    .sinkTo(createBuilder(db, "moving").build())
                    .setParallelism(1);
            computeSums(source.map(number -> number).setParallelism(1), RowKind.UPDATE_AFTER)
                    .sinkTo(createBuilder(db, "t").build());
            return sql.env.executeAsync();
        }
    },

    STREAM_UNKEYED_WITH_UIDS("t") {
        @Override
        JobClient start(SqlSession sql, Database db, NumberSource numbers) throws Exception {
            computeSums(sql, numbers, RowKind.UPDATE_AFTER)
                    .uid("sums")
                    .sinkTo(createBuilder(db, "t").build())
                    .uid("sink");
            return sql.env.executeAsync();
        }
    },

    /** Its savepoint refers to staged batches, and the table is still empty. */
    STREAM_UNKEYED_EXACTLY_ONCE("t") {
        @Override
        JobClient start(SqlSession sql, Database db, NumberSource numbers) throws Exception {
            computeSums(sql, numbers, RowKind.UPDATE_AFTER)
                    .sinkTo(
                            createBuilder(db, "t")
                                    .setOption("database", STAGED_DATABASE)
                                    .setOption("sink.delivery-guarantee", "exactly-once")
                                    .setOption("sink.staging-dir", STAGING_DIRECTORY)
                                    .build());
            return sql.env.executeAsync();
        }
    };

    static final int SAVEPOINT_ROW_COUNT = 100;

    /** The staged batches contain their database name, and the savepoint their absolute path. */
    static final String STAGED_DATABASE = "chsink_upgrade_test";

    static final String STAGING_DIRECTORY = "/proc/self/cwd/target/upgrade-staging";

    private static final String COLUMNS = "id BIGINT, status STRING, PRIMARY KEY (id) NOT ENFORCED";
    private static final String SUMS =
            "SELECT MOD(number, 10), CAST(SUM(number) AS STRING) FROM numbers"
                    + " GROUP BY MOD(number, 10)";

    final List<String> tables;

    UpgradeJob(String... tables) {
        this.tables = List.of(tables);
    }

    abstract JobClient start(SqlSession sql, Database db, NumberSource numbers) throws Exception;

    static String getDefinition(String table) {
        if (table.equals("unversioned")) {
            return " (id Int64, status String) ENGINE = ReplacingMergeTree ORDER BY id";
        }
        // The staged batches contain these column names.
        return " (id Int64, status String, ver UInt64, gone UInt8)"
                + " ENGINE = ReplacingMergeTree(ver, gone) ORDER BY "
                + (table.equals("moving") ? "(status, id)" : "id")
                + " SETTINGS non_replicated_deduplication_window = 10000";
    }

    private static DataStream<Long> createSource(SqlSession sql, NumberSource numbers) {
        return sql.env
                .fromSource(numbers, WatermarkStrategy.noWatermarks(), "numbers")
                .setParallelism(1);
    }

    private static JobClient insertSums(SqlSession sql, NumberSource numbers, String table) {
        sql.tables.createTemporaryView(
                "sums", sql.tables.fromDataStream(computeSums(sql, numbers, RowKind.INSERT)));
        return sql.declareTable(table, COLUMNS)
                .start("INSERT INTO " + table + " SELECT * FROM sums");
    }

    private static SingleOutputStreamOperator<Row> computeSums(
            SqlSession sql, NumberSource numbers, RowKind kind) {
        return computeSums(createSource(sql, numbers), kind);
    }

    private static SingleOutputStreamOperator<Row> computeSums(
            DataStream<Long> numbers, RowKind kind) {
        return numbers.map(
                        number -> Row.ofKind(kind, number % 10, number.toString()),
                        Changelogs.ROW_TYPE)
                .setParallelism(1)
                .keyBy(row -> row.<Long>getFieldAs(0), Types.LONG)
                .reduce(
                        (total, row) ->
                                Row.ofKind(
                                        kind,
                                        row.getField(0),
                                        Long.toString(getValue(total) + getValue(row))));
    }

    /** The retract stream of the sums, computed without state. */
    private static void emitSumChanges(long number, Collector<Row> output) {
        long id = number % 10;
        long sum = (number / 10 + 1) * (id + number) / 2;
        if (number >= 10) {
            output.collect(Row.ofKind(RowKind.UPDATE_BEFORE, id, Long.toString(sum - number)));
        }
        RowKind kind = number >= 10 ? RowKind.UPDATE_AFTER : RowKind.INSERT;
        output.collect(Row.ofKind(kind, id, Long.toString(sum)));
    }

    private static long getValue(Row row) {
        return Long.parseLong(row.getFieldAs(1));
    }

    private static ClickHouseAsyncSinkBuilder<Row> createBuilder(Database db, String table) {
        return db.createSinkBuilder(new ClickHouseConvertor<>(Changelogs.ROW_TYPE), table)
                .setPrimaryKey("id")
                .setExpectedRowKinds(EnumSet.allOf(RowKind.class));
    }
}
