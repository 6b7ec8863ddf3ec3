package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseColumn;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.ColumnBinding;
import io.chsink.flink.DataMapper;
import io.chsink.flink.DataWriter;
import io.chsink.flink.POJOConvertor;
import io.chsink.flink.internal.sink.WriterDriver;
import java.io.IOException;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Both official APIs against a real table. Without sink.timezone, each expected value is what the
 * encoders of the official 0.1.4 and 0.2.0 releases store.
 */
class OfficialConversionsTest extends EncoderTestBase {
    private static final LocalDateTime NOON = LocalDateTime.parse("2025-01-15T12:00");

    /** 14 January in UTC and in Tokyo. */
    private static final ZonedDateTime JANUARY_14_UTC =
            ZonedDateTime.parse("2025-01-15T00:30+14:00");

    /** 15 January in UTC, and 16 January in Tokyo. */
    private static final OffsetDateTime JANUARY_15_UTC =
            OffsetDateTime.parse("2025-01-16T01:00+09:00");

    private final List<String> types = new ArrayList<>();
    private final List<Object> values = new ArrayList<>();
    private final List<String> expectedTexts = new ArrayList<>();

    private static final class ListMapper extends DataMapper<List<?>> {
        private static final long serialVersionUID = 1L;
        private final String[] types;

        ListMapper(List<String> types) {
            this.types = types.toArray(new String[0]);
        }

        @Override
        public void toMap(List<?> row, Map<String, Object> map) {
            IntStream.range(0, row.size()).forEach(i -> map.put("c" + i, row.get(i)));
        }

        @Override
        public List<ColumnBinding> bindings() {
            return IntStream.range(0, types.length)
                    .mapToObj(
                            i ->
                                    ColumnBinding.of(
                                            "c" + i, "c" + i, ClickHouseColumn.of("", types[i])))
                    .collect(Collectors.toList());
        }
    }

    private static final class ListConvertor extends POJOConvertor<List<?>> {
        private static final long serialVersionUID = 1L;
        private final String[] types;

        ListConvertor(List<String> types) {
            super(false);
            this.types = types.toArray(new String[0]);
        }

        @Override
        public void instrument(DataWriter writer, List<?> row) throws IOException {
            for (int i = 0; i < types.length; i++) {
                Object value = row.get(i);
                if (value instanceof LocalDateTime) {
                    writer.writeDateTime((LocalDateTime) value, false, null, false, "");
                } else if (value instanceof ZonedDateTime) {
                    writer.writeDate((ZonedDateTime) value, false, null, false, "");
                } else {
                    writer.writeTuple(value, ClickHouseColumn.of("", types[i]));
                }
            }
        }
    }

    private void addColumn(String type, Object value, String expectedText) {
        types.add(type);
        values.add(value);
        expectedTexts.add(expectedText);
    }

    @SuppressWarnings("unchecked")
    private void assertStoredByBothApis(Map<String, String> options) throws Exception {
        createTable(
                IntStream.range(0, types.size())
                        .mapToObj(i -> "c" + i + " " + types.get(i))
                        .collect(Collectors.joining(", ")));
        Class<List<?>> rowClass = (Class<List<?>>) (Class<?>) List.class;
        for (ClickHouseConvertor<List<?>> convertor :
                List.of(
                        new ClickHouseConvertor<>(rowClass, new ListMapper(types)),
                        new ClickHouseConvertor<>(List.class, new ListConvertor(types)))) {
            db.executeSql("TRUNCATE TABLE t");
            WriterDriver.writeAll(
                    db.createSinkBuilder(convertor, "t").setOptions(options).build(),
                    List.of(values));
            assertThat(
                            db.executeSql(
                                            "SELECT * FROM t SETTINGS date_time_output_format = 'unix_timestamp'")
                                    .split("\t"))
                    .containsExactlyElementsOf(expectedTexts);
        }
    }

    @Test
    void localDateTimeUsesUtcInColumnAndDeclaredZoneInElement() throws Exception {
        addColumn("DateTime('Asia/Tokyo')", NOON, "1736942400");
        addColumn("Nullable(DateTime64(1, 'Asia/Tokyo'))", NOON, "1736942400.0");
        addColumn("Array(DateTime)", List.of(NOON), "['1736942400']");
        addColumn("Array(DateTime64(1))", new Object[] {NOON}, "['1736942400.0']");
        addColumn("Map(String, DateTime('Asia/Tokyo'))", Map.of("k", NOON), "{'k':'1736910000'}");
        addColumn(
                "Tuple(`a, (b` Enum8('x,)' = 1), c Array(Nullable(DateTime64(1, 'Asia/Tokyo'))))",
                List.of("x,)", new Object[] {NOON, null}),
                "('x,)',['1736910000.0',NULL])");
        // This time does not exist. java.time reads it as 03:30, and the server as 01:30.
        addColumn(
                "Array(DateTime('Europe/Madrid'))",
                List.of(LocalDateTime.parse("2025-03-30T02:30")),
                "['1743298200']");
        addColumn(
                "Array(DateTime('Asia/Tokyo'))",
                List.of(Timestamp.valueOf(NOON)),
                "['1736910000']");
        assertStoredByBothApis(Map.of());
    }

    @Test
    void dateUsesUtc() throws Exception {
        addColumn("Date", JANUARY_14_UTC, "2025-01-14");
        addColumn("Nullable(Date32)", JANUARY_14_UTC, "2025-01-14");
        addColumn(
                "Array(Date)",
                List.of(JANUARY_14_UTC, JANUARY_15_UTC),
                "['2025-01-14','2025-01-15']");
        addColumn(
                "Map(Date, Int8)",
                createMap(JANUARY_14_UTC, 1, JANUARY_14_UTC.plusHours(1), 2),
                "{'2025-01-14':1,'2025-01-14':2}");
        assertStoredByBothApis(Map.of());
    }

    @Test
    void sinkTimeZoneOverridesEveryOfficialZone() throws Exception {
        addColumn("DateTime('UTC')", NOON, "1736910000");
        addColumn("Array(DateTime('Europe/Madrid'))", List.of(NOON), "['1736910000']");
        addColumn("Date", JANUARY_15_UTC.toZonedDateTime(), "2025-01-16");
        addColumn("Array(Date32)", List.of(JANUARY_15_UTC), "['2025-01-16']");
        assertStoredByBothApis(Map.of("sink.timezone", "Asia/Tokyo"));
    }

    @Test
    void convertsTimesInVariantDynamicAndTime64Elements() throws Exception {
        addColumn(
                "Array(Variant(Int32, DateTime('Europe/Madrid')))",
                List.of(LocalDateTime.parse("2025-03-30T02:30")),
                "['1743298200']");
        addColumn("Array(Variant(Int32, Date))", List.of(JANUARY_14_UTC), "['2025-01-14']");
        addColumn("Array(Dynamic)", List.of(NOON), "['1736910000.000000000']");
        // 25.8 applies date_time_output_format to a Time64 too.
        String timeText = db.isBefore(26, 1) ? "['3723.000000000']" : "['01:02:03.000000000']";
        addColumn("Array(Time64(9))", List.of(Instant.ofEpochSecond(3723)), timeText);
        runInTimeZone(
                "Asia/Tokyo",
                () -> {
                    assertStoredByBothApis(Map.of());
                    return null;
                });
    }

    @Test
    void elementsAreCoercedToTheDeclaredType() throws Exception {
        addColumn("Array(Int8)", new byte[] {1, -2}, "[1,-2]");
        addColumn("Array(Int64)", List.of(2.0, 3f), "[2,3]");
        addColumn(
                "Array(String)",
                List.of(1.0, NOON, JANUARY_14_UTC),
                "['1.0','" + NOON + "','" + JANUARY_14_UTC + "']");
        addColumn("Array(Array(Int8))", new Object[] {null}, "[[]]");
        assertStoredByBothApis(Map.of());
    }

    @Test
    void elementsThatTheOfficialConnectorCorruptsAreBadRows() throws Exception {
        createTable("c0 Array(UInt64), c1 Array(String)");
        var convertor = new ListConvertor(List.of("Array(UInt64)", "Array(String)"));
        List<List<?>> rows =
                List.of(
                        List.of(List.of(2.5), List.of()),
                        List.of(List.of(-1L), List.of()),
                        List.of(List.of(), new Object[] {null}));
        assertThat(writeRecords(new ClickHouseConvertor<>(List.class, convertor), rows)).isEmpty();
        assertThat(getErrorMessages()).hasSize(3);
    }
}
