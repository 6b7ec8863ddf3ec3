package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.DataWriter;
import io.chsink.flink.POJOConvertor;
import io.chsink.flink.RowDataConvertor;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The sink sends all changes of a key to one subtask. */
class KeyPartitioningTest {
    /** Odd, so that round-robin distribution separates the two changes of each key. */
    private static final int KEY_COUNT = 101;

    private static final Map<String, String> PARALLEL = Map.of("parallelism.default", "2");

    @RegisterExtension final Database db = new Database();

    public static final class Order {
        public String status;
        public long orderId;

        static Order of(long index) {
            Order order = new Order();
            order.status = getStatus(index);
            order.orderId = index % KEY_COUNT;
            return order;
        }

        RowKind getKind() {
            return status.equals("new") ? RowKind.INSERT : RowKind.UPDATE_AFTER;
        }
    }

    private static final class OrderConvertor extends POJOConvertor<Order> {
        private static final long serialVersionUID = 1L;

        @Override
        public void instrument(DataWriter writer, Order order) {
            writer.write("status", order.status);
            writer.writeInt64("order_id", order.orderId);
        }
    }

    @Test
    void unkeyedChangelogOfEveryRecordTypeKeepsTheLastUpdate() throws Exception {
        var env = Cluster.createEnv(PARALLEL);
        var named = Types.ROW_NAMED(new String[] {"status", "orderId"}, Types.STRING, Types.LONG);
        addSink(env, named, KeyPartitioningTest::toRow, createBuilder("named", named));
        var unnamed = Types.ROW(Types.STRING, Types.LONG);
        addSink(env, unnamed, KeyPartitioningTest::toRow, createBuilder("unnamed", unnamed));

        // Only the stream's type has the field names, in another order than the table.
        addSink(
                env,
                Types.ROW_NAMED(new String[] {"order_id", "status"}, Types.LONG, Types.STRING),
                index ->
                        Row.ofKind(
                                RowKind.UPDATE_AFTER,
                                index % KEY_COUNT,
                                getStatus(index) + "-" + index),
                createBuilder("untyped", new ClickHouseConvertor<>(Row.class)));

        TypeInformation<Tuple2<String, Long>> tuples = Types.TUPLE(Types.STRING, Types.LONG);
        addSink(
                env,
                tuples,
                index -> Tuple2.of(getStatus(index), index % KEY_COUNT),
                createBuilder("tuples", tuples).setRowKindExtractor(tuple -> RowKind.UPDATE_AFTER));

        var orders = Types.POJO(Order.class);
        addSink(
                env,
                orders,
                Order::of,
                createBuilder("objects", orders)
                        .setPrimaryKey("order_id")
                        .setRowKindExtractor(Order::getKind));
        addSink(
                env,
                orders,
                Order::of,
                createBuilder(
                                "custom",
                                new ClickHouseConvertor<>(Order.class, new OrderConvertor()))
                        .setRowKindExtractor(Order::getKind));

        RowType rowType =
                RowType.of(
                        new LogicalType[] {VarCharType.STRING_TYPE, new BigIntType()},
                        new String[] {"status", "order_id"});
        addSink(
                env,
                InternalTypeInfo.of(rowType),
                index ->
                        GenericRowData.ofKind(
                                Order.of(index).getKind(),
                                StringData.fromString(getStatus(index)),
                                index % KEY_COUNT),
                createBuilder("row_data", new RowDataConvertor(rowType)));
        env.execute();

        for (String table : db.queryRows("SHOW TABLES")) {
            assertThat(
                            db.executeSql(
                                    "SELECT left(status, 4) AS s, count() FROM "
                                            + table
                                            + " FINAL GROUP BY s"))
                    .as(table)
                    .isEqualTo("paid\t" + KEY_COUNT);
            // Each subtask counts its versions up from a different initial value.
            assertThat(db.queryLong("SELECT max(ver) - min(ver) FROM " + table + " FINAL"))
                    .as("the range of versions in " + table)
                    .isGreaterThan(2 * KEY_COUNT);
        }
    }

    @Test
    void sqlInsertsIntoAnUnversionedTableAreKeyed() {
        db.executeSql(
                "CREATE TABLE t (id Int64, status String) ENGINE = ReplacingMergeTree ORDER BY id");
        db.executeSql(
                "CREATE TABLE plain (id Int64, status String) ENGINE = MergeTree ORDER BY id");
        for (String table : List.of("t", "plain")) {
            SqlSession sql = new SqlSession(db, PARALLEL);
            var rows = sql.env.fromSequence(0, 9).map(id -> Row.of(id, "a"), Changelogs.ROW_TYPE);
            sql.declareTable(table, "id BIGINT, status STRING, PRIMARY KEY (id) NOT ENFORCED");
            sql.tables
                    .createStatementSet()
                    .addInsert(table, sql.tables.fromDataStream(rows))
                    .attachAsDataStream();
            assertThat(getPartitioners(sql.env).contains("HASH")).isEqualTo(table.equals("t"));
        }
    }

    @Test
    void appendSinksAndExplicitForwardingKeepTheirGraph() {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        db.executeSql(
                "CREATE TABLE plain (id Int64, status String) ENGINE = MergeTree ORDER BY id");
        var env = Cluster.createEnv(PARALLEL, Map.of("execution.checkpointing.interval", "1 s"));
        var rows = env.fromSequence(0, 9).map(id -> Row.of(id, "a"), Changelogs.ROW_TYPE);
        var convertor = new ClickHouseConvertor<>(Changelogs.ROW_TYPE);
        rows.sinkTo(db.createSinkBuilder(convertor, "plain").build());
        rows.sinkTo(db.createSinkBuilder(convertor, "t").setExpectedRowKinds(List.of()).build());
        rows.forward().sinkTo(db.createSinkBuilder(convertor, "t").setPrimaryKey("id").build());
        assertThat(getPartitioners(env)).hasSize(4).containsOnly("FORWARD");
    }

    @Test
    void objectsWithoutARowKindAreAppends() throws Exception {
        var env = Cluster.createEnv(PARALLEL);
        var orders = Types.POJO(Order.class);
        var builder = createBuilder("t", orders).setExpectedRowKinds(List.of(RowKind.INSERT));
        addSink(env, orders, Order::of, builder.setTableSelector(order -> "t"));
        env.execute();
        assertThat(db.queryLong("SELECT count() FROM t FINAL")).isEqualTo(KEY_COUNT);
    }

    @Test
    void updateFailsIfTheClientCouldNotReadTheKey() throws Exception {
        var env = Cluster.createEnv(PARALLEL);
        Changelogs.createStream(env, "+I 1 a, +U 1 b")
                .sinkTo(
                        db.createSinkBuilder(new ClickHouseConvertor<>(Changelogs.ROW_TYPE), "t")
                                .build());
        var graph = env.getStreamGraph();
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        assertThat(SqlSession.getErrorText(() -> env.execute(graph))).contains("setPrimaryKey");
    }

    private static String getStatus(long index) {
        return index < KEY_COUNT ? "new" : "paid";
    }

    private static Row toRow(long index) {
        return Row.ofKind(Order.of(index).getKind(), getStatus(index), index % KEY_COUNT);
    }

    private <T> ClickHouseAsyncSinkBuilder<T> createBuilder(String table, TypeInformation<T> type) {
        return createBuilder(table, new ClickHouseConvertor<>(type));
    }

    private <T> ClickHouseAsyncSinkBuilder<T> createBuilder(
            String table, ClickHouseConvertor<T> convertor) {
        db.executeSql(
                "CREATE TABLE "
                        + table
                        + " (ver UInt64, status String, order_id Int64, deleted UInt8)"
                        + " ENGINE = ReplacingMergeTree(ver, deleted) ORDER BY order_id");
        return db.createSinkBuilder(convertor, table);
    }

    private static <T> void addSink(
            StreamExecutionEnvironment env,
            TypeInformation<T> type,
            MapFunction<Long, T> toRecord,
            ClickHouseAsyncSinkBuilder<T> builder) {
        env.fromSequence(0, 2 * KEY_COUNT - 1)
                .setParallelism(1)
                .map(toRecord, type)
                .setParallelism(1)
                .sinkTo(builder.build());
    }

    private static List<String> getPartitioners(StreamExecutionEnvironment env) {
        return env.getStreamGraph().getStreamNodes().stream()
                .flatMap(node -> node.getInEdges().stream())
                .map(StreamEdge::getPartitioner)
                .map(Object::toString)
                .collect(Collectors.toList());
    }
}
