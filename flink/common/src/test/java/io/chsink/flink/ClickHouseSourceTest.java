package io.chsink.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClickHouseSourceTest {
    public static class Position {
        public double x;
        public Integer y;
    }

    public static class Event {
        public long userId;
        public BigInteger big;
        public BigDecimal price;
        public DayOfWeek day;
        public Instant instant;
        public LocalDateTime localTime;
        public int[] codes;
        public Position position;
        public String missing;
    }

    static class Identifiers {
        UUID id;
        InetAddress address;
        List<Map<String, LocalDate>> dates;
    }

    public static class Texts {
        public String[] texts;
        public final Long count = null;
    }

    public static class Weekday {
        public DayOfWeek day;
    }

    static class Node {
        List<Node> children;
    }

    static class Immutable {
        final int value;

        Immutable(int value) {
            this.value = value;
        }
    }

    @RegisterExtension final Database db = new Database();

    @Test
    @AnyFlink
    void readsObjectsByFieldName() throws Exception {
        db.executeSql(
                "CREATE TABLE t (unused String, user_id UInt32, big UInt64, price Decimal(50, 2),"
                        + " day Enum8('FRIDAY' = 5), instant DateTime64(9, 'UTC'),"
                        + " local_time DateTime('Asia/Tokyo'), codes Array(UInt16),"
                        + " position Tuple(y Nullable(Int8), x Float32), missing Nullable(String))"
                        + " ENGINE = MergeTree ORDER BY user_id");
        db.executeSql(
                "INSERT INTO t VALUES ('', 7, 18446744073709551615, -1.25, 'FRIDAY',"
                        + " '1969-12-31 23:59:59.000000001', '2025-01-15 12:00:00', [1, 65535],"
                        + " (NULL, 1.5), NULL)");
        Event expected = new Event();
        expected.userId = 7;
        expected.big = new BigInteger("18446744073709551615");
        expected.price = new BigDecimal("-1.25");
        expected.day = DayOfWeek.FRIDAY;
        expected.instant = Instant.ofEpochSecond(-1, 1);
        expected.localTime = LocalDateTime.of(2025, 1, 15, 12, 0);
        expected.codes = new int[] {1, 65535};
        expected.position = new Position();
        expected.position.x = 1.5;

        assertThat(readRecords(ClickHouseSource.forClass(Event.class)))
                .singleElement()
                .usingRecursiveComparison()
                .isEqualTo(expected);
    }

    @Test
    void readsAQueryAsRowsAndAsAClassWithPrivateFields() throws Exception {
        String query =
                "SELECT toUUID('00112233-4455-6677-8899-aabbccddeeff') AS id,"
                        + " toIPv6('2001:db8::1') AS address,"
                        + " [map('a', toDate('2025-01-15'))] AS dates, tuple(3) AS pair";
        var rowType =
                Types.ROW_NAMED(
                        new String[] {"pair", "dates"},
                        Types.ROW(Types.LONG),
                        Types.LIST(Types.MAP(Types.STRING, Types.LOCAL_DATE)));
        var dates = List.of(Map.of("a", LocalDate.of(2025, 1, 15)));

        Row row = readRecords(ClickHouseSource.forRows(rowType).setQuery(query)).get(0);
        var source =
                ClickHouseSource.forClass(Identifiers.class)
                        .setClickHouseClientConfig(db.createConfig(null))
                        .setQuery(query)
                        .build();
        // Kryo cannot copy an InetAddress.
        List<String> texts =
                Cluster.createEnv(Map.of("pipeline.object-reuse", "true"))
                        .fromSource(source, WatermarkStrategy.noWatermarks(), "t")
                        .map(value -> value.id + " " + value.address + " " + value.dates)
                        .executeAndCollect(10);

        assertThat(row.<Row>getFieldAs("pair").getField(0)).isEqualTo(3L);
        assertThat(row.getField("dates")).isEqualTo(dates);
        assertThat(texts)
                .containsExactly(
                        "00112233-4455-6677-8899-aabbccddeeff /2001:db8:0:0:0:0:0:1 " + dates);
    }

    @Test
    @AnyFlink
    void decodesTextsOfAnyLengthAndSetsFinalFields() throws Exception {
        String query =
                "SELECT ['', NULL, 'é', '東京大阪😀', concat('a', unhex('FF')), repeat('ab', 300000)] AS texts, 7 AS count";

        Texts record = readRecords(ClickHouseSource.forClass(Texts.class).setQuery(query)).get(0);

        assertThat(record.texts)
                .containsExactly("", null, "é", "東京大阪😀", "a\uFFFD", "ab".repeat(300000));
        assertThat(record.count).isEqualTo(7);
    }

    /** The sizes need several groups of unrolled steps, and too many steps to unroll. */
    @ParameterizedTest
    @ValueSource(ints = {40, 200})
    void readsWideRowsAcrossSegments(int fieldCount) throws Exception {
        String[] names =
                IntStream.range(0, fieldCount).mapToObj(i -> "c" + i).toArray(String[]::new);
        String columns =
                IntStream.range(0, fieldCount)
                        .mapToObj(i -> "number + " + i + " AS c" + i)
                        .collect(Collectors.joining(", "));
        db.executeSql(
                "CREATE TABLE t ENGINE = MergeTree ORDER BY c0 AS SELECT "
                        + columns
                        + " FROM numbers(1100)");
        var types = Collections.nCopies(fieldCount, Types.LONG).toArray(new TypeInformation<?>[0]);

        List<Row> rows = readRecords(ClickHouseSource.forRows(Types.ROW_NAMED(names, types)));

        assertThat(rows)
                .containsExactlyInAnyOrderElementsOf(
                        LongStream.range(0, 1100)
                                .mapToObj(
                                        n ->
                                                Row.of(
                                                        LongStream.range(n, n + fieldCount)
                                                                .boxed()
                                                                .toArray()))
                                .collect(Collectors.toList()));
    }

    @Test
    void errorNamesTheFieldThatCannotBeCreated() {
        var builder = ClickHouseSource.forClass(Weekday.class).setQuery("SELECT 'NEVER' AS day");

        assertThatThrownBy(() -> readRecords(builder))
                .hasStackTraceContaining("Cannot create the field day.")
                .hasStackTraceContaining("has no constant 'NEVER'");
    }

    @Test
    @AnyFlink
    void rejectsUnreadableClassesAndIncompleteBuilders() {
        assertThatThrownBy(() -> ClickHouseSource.forClass(Node.class))
                .hasMessageContaining("contains itself");
        assertThatThrownBy(() -> ClickHouseSource.forClass(Immutable.class))
                .hasMessageContaining("constructor without parameters");
        assertThatThrownBy(() -> ClickHouseSource.forClass(String.class))
                .hasMessageContaining("no fields to match");
        var builder = ClickHouseSource.forClass(Event.class);
        assertThatThrownBy(builder::build).hasMessageContaining("setClickHouseClientConfig");
        assertThatThrownBy(builder.setClickHouseClientConfig(db.createConfig(null))::build)
                .hasMessageContaining("setQuery");
    }

    private <T> List<T> readRecords(ClickHouseSource.Builder<T> builder) throws Exception {
        var source = builder.setClickHouseClientConfig(db.createConfig("t")).build();
        return Cluster.createEnv()
                .fromSource(source, WatermarkStrategy.noWatermarks(), "t")
                .executeAndCollect(10_000);
    }
}
