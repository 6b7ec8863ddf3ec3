package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** sink.create-table in the DataStream API. */
@AnyFlink
class CreateTableTest {
    @RegisterExtension final Database db = new Database();

    public static final class Position {
        public double x;
        public String label;
    }

    public static final class Event {
        public long id;
        public Integer count;
        public String tenant;
        public Instant time = Instant.parse("2025-01-15T12:00:00.123456789Z");
        public BigDecimal price = new BigDecimal("1.25");
        public UUID session;
        public float[] embedding = {0.5f};
        public Map<String, Long> totals;
        public Position position;

        static Event create(long id, String tenant) {
            Event event = new Event();
            event.id = id;
            event.tenant = tenant;
            return event;
        }
    }

    @Test
    void createsEachSelectedTableFromTheClass() throws Exception {
        WriterDriver.writeAll(
                db.createSinkBuilder(Event.class, null)
                        .setTableSelector(event -> "events_" + event.tenant)
                        .setOption("sink.create-table", "true")
                        .setOption("table.order-by", "time, id")
                        .setOption("table.columns", "tenant LowCardinality(String)")
                        .build(),
                List.of(Event.create(1, "a"), Event.create(2, "b`; --"), Event.create(3, "a")));
        assertThat(db.queryRows("SHOW TABLES")).containsExactly("events_a", "events_b`; --");
        assertThat(
                        db.queryRows(
                                "SELECT name || ' ' || type FROM system.columns WHERE database ="
                                        + " currentDatabase() AND table = 'events_a' FORMAT TSVRaw"))
                .containsExactly(
                        "id Int64",
                        "count Nullable(Int32)",
                        "tenant LowCardinality(String)",
                        "time DateTime64(9, 'UTC')",
                        "price Nullable(Decimal(38, 18))",
                        "session Nullable(UUID)",
                        "embedding Array(Float32)",
                        "totals Map(String, Nullable(Int64))",
                        "position Tuple(x Float64, label Nullable(String))");
        assertThat(db.executeSql("SELECT * FROM `events_b``; --`"))
                .isEqualTo(
                        "2\t\\N\tb`; --\t2025-01-15 12:00:00.123456789\t1.25\t\\N\t[0.5]\t{}\t(0,NULL)");
        assertThat(db.queryRows("SELECT id FROM events_a ORDER BY id")).containsExactly("1", "3");
    }

    @Test
    void createsATableThatAcceptsAChangelog() throws Exception {
        var type = Types.ROW_NAMED(new String[] {"id", "name"}, Types.LONG, Types.STRING);
        var env = Cluster.createEnv();
        env.fromSequence(0, 3)
                .setParallelism(1)
                .map(
                        n ->
                                Row.ofKind(
                                        n == 3 ? RowKind.DELETE : RowKind.UPDATE_AFTER,
                                        n % 2,
                                        "v" + n))
                .returns(type)
                .setParallelism(1)
                .sinkTo(
                        db.createSinkBuilder(new ClickHouseConvertor<>(type), "t")
                                .setPrimaryKey("id")
                                .setOption("sink.create-table", "true")
                                .build())
                .setParallelism(2);
        env.execute();
        assertThat(db.queryRows("SELECT id, name FROM t FINAL")).containsExactly("0\tv2");
    }

    @Test
    void rejectsRecordsWithoutDeclaredFields() {
        var sink = db.createSinkBuilder(Map.class, "t").setOption("sink.create-table", "true");
        assertThatThrownBy(() -> new WriterDriver<>(sink.build()))
                .hasMessageContaining("table.columns");
    }
}
