package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseFormat;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** sink.add-columns for records that name their own fields. */
@AnyFlink
class AddColumnsTest {
    @RegisterExtension final Database db = new Database();

    private <T> ClickHouseAsyncSinkBuilder<T> createBuilder(Class<T> type) {
        return db.createSinkBuilder(type, "t")
                .setOption("sink.create-table", "true")
                .setOption("sink.add-columns", "true")
                .setOption("table.columns", "n Int64");
    }

    /** Each record is a chunk of its own. */
    private <T> void writeSeparately(Class<T> type, List<? extends T> records) throws Exception {
        try (var writer = new WriterDriver<>(createBuilder(type).build())) {
            for (T record : records) {
                writer.write(record);
                writer.flush();
            }
        }
    }

    private List<String> listColumns() {
        return db.queryRows(
                "SELECT name || ' ' || type FROM system.columns"
                        + " WHERE database = currentDatabase() ORDER BY name FORMAT TSVRaw");
    }

    @Test
    void addsTheNewKeysOfMaps() throws Exception {
        writeSeparately(
                Map.class,
                List.of(
                        Map.of("n", 0),
                        Map.of("n", 1, "count", 5, "time", Instant.EPOCH),
                        Map.of("n", 2, "count", 5_000_000_000L, "tags", List.of("a")),
                        Map.of("n", 3, "labels", Map.of("k", 1, "l", "v"))));
        assertThat(listColumns())
                .containsExactly(
                        "count Nullable(Int64)",
                        "labels Map(String, Nullable(String))",
                        "n Int64",
                        "tags Array(Nullable(String))",
                        "time Nullable(DateTime64(9, 'UTC'))");
        assertThat(db.queryRows("SELECT count, toYear(time), tags, labels['k'] FROM t ORDER BY n"))
                .containsExactly(
                        "\\N\t\\N\t[]\t\\N",
                        "5\t1970\t[]\t\\N",
                        "5000000000\t\\N\t['a']\t\\N",
                        "\\N\t\\N\t[]\t1");
    }

    @Test
    void addsTheNewMembersOfJsonTrees() throws Exception {
        ObjectMapper mapper = new ObjectMapper();
        writeSeparately(
                JsonNode.class,
                List.of(
                        mapper.readTree("{\"n\":0,\"price\":null}"),
                        mapper.readTree("{\"n\":1,\"price\":1.5,\"ids\":[1,2],\"o\":{\"a\":1}}")));
        assertThat(listColumns())
                .containsExactly(
                        "ids Array(Nullable(Int64))",
                        "n Int64",
                        "o Nullable(String)",
                        "price Nullable(Float64)");
        assertThat(db.queryRows("SELECT price, ids, o FROM t ORDER BY n"))
                .containsExactly("\\N\t[]\t\\N", "1.5\t[1,2]\t{\"a\":1}");
    }

    @Test
    void widensIntegerColumnsForFractions() throws Exception {
        ObjectMapper mapper = new ObjectMapper();
        writeSeparately(
                JsonNode.class,
                List.of(
                        mapper.readTree("{\"n\":0,\"a\":10}"),
                        mapper.readTree("{\"n\":1,\"a\":10.5}")));
        writeSeparately(
                Map.class,
                List.of(
                        Map.of("n", 2, "b", 1, "point", Map.of("x", 1)),
                        Map.of("n", 3, "b", new BigDecimal("0.1"), "point", Map.of("x", 0.5))));
        assertThat(db.queryRows("SELECT a, b, point FROM t ORDER BY n"))
                .containsExactly(
                        "10\t\\N\t{}", "10.5\t\\N\t{}", "\\N\t1\t{'x':1}", "\\N\t0.1\t{'x':0.5}");
        assertThat(listColumns()).contains("b Nullable(Decimal(38, 18))");
    }

    @Test
    void addsTheFieldsOfANewAvroSchema() throws Exception {
        Schema address =
                SchemaBuilder.record("Address")
                        .fields()
                        .requiredString("city")
                        .optionalInt("zip")
                        .endRecord();
        Schema first = SchemaBuilder.record("Event").fields().requiredLong("n").endRecord();
        Schema second =
                SchemaBuilder.record("Event")
                        .fields()
                        .requiredLong("n")
                        .optionalDouble("score")
                        .name("address")
                        .type()
                        .optional()
                        .type(address)
                        .endRecord();
        writeSeparately(
                GenericRecord.class,
                List.of(
                        new GenericRecordBuilder(first).set("n", 0L).build(),
                        new GenericRecordBuilder(second).set("n", 1L).build(),
                        new GenericRecordBuilder(second)
                                .set("n", 2L)
                                .set("score", 0.5)
                                .set(
                                        "address",
                                        new GenericRecordBuilder(address)
                                                .set("city", "Oslo")
                                                .build())
                                .build()));
        assertThat(listColumns())
                .containsExactly(
                        "address Tuple(city Nullable(String), zip Nullable(Int32))",
                        "n Int64",
                        "score Nullable(Float64)");
        assertThat(db.queryRows("SELECT score, address.city FROM t ORDER BY n"))
                .containsExactly("\\N\t\\N", "\\N\t\\N", "0.5\tOslo");
    }

    @Test
    void keepsEachValueOnceAcrossAFailure(@TempDir Path directory) throws Exception {
        var env =
                Cluster.createEnv(
                        Cluster.getCheckpointOptions(directory, 200), Cluster.RESTART_OPTIONS);
        NumberSource numbers = new NumberSource(directory);
        numbers.createStream(env)
                .map(n -> "{\"n\":" + n + ",\"f" + n / 100 + "\":1}")
                .sinkTo(
                        createBuilder(String.class)
                                .setClickHouseFormat(ClickHouseFormat.JSONEachRow)
                                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                                .build());
        numbers.emitUpTo(150);
        var job = env.executeAsync();
        Await.until(
                "the first rows are committed",
                () -> listColumns().size() > 1 && db.queryLong("SELECT count() FROM t") > 0);
        numbers.emitUpTo(250);
        numbers.awaitEmitted(250);
        numbers.fail();
        numbers.finishAt(400);
        Jobs.awaitEnd(job);
        assertThat(
                        db.executeSql(
                                "SELECT count(), uniqExact(n), sum(f0), sum(f1), sum(f2), sum(f3) FROM t"))
                .isEqualTo("400\t400\t100\t100\t100\t100");
    }
}
