package io.chsink.flink.internal.encode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseFormat;
import io.chsink.flink.RowDataConvertor;
import io.chsink.flink.internal.sink.WriterDriver;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Edge cases of value conversion. */
class ValuesTest extends EncoderTestBase {
    @ParameterizedTest
    @ValueSource(strings = {"Asia/Tokyo", "America/Denver"})
    void localDateTimeAndInstantIgnoreJvmTimeZone(String zone) throws Exception {
        createTable("a DateTime('UTC'), b DateTime('UTC')");
        Object row =
                Tuple2.of(LocalDateTime.of(2025, 1, 15, 12, 0), Instant.ofEpochSecond(1736942400));
        runInTimeZone(zone, () -> writeObjects(row));
        assertThat(db.executeSql("SELECT toUInt32(a), toUInt32(b) FROM t"))
                .isEqualTo("1736942400\t1736942400");
    }

    @Test
    void localDateTimeInDaylightSavingGapMatchesServer() throws Exception {
        assertThat(
                        writeColumn(
                                "DateTime('Europe/Madrid')",
                                Types.LOCAL_DATE_TIME,
                                LocalDateTime.of(2025, 3, 30, 2, 30)))
                .containsExactly(
                        db.executeSql("SELECT toDateTime('2025-03-30 02:30:00', 'Europe/Madrid')"));
    }

    @Test
    void preservesFractionalSeconds() throws Exception {
        String type = "DateTime64(3, 'UTC')";
        String expected = "2025-01-15 12:00:00.789";
        LocalDateTime time = LocalDateTime.parse("2025-01-15T12:00:00.789");
        assertThat(writeColumn(type, Types.LOCAL_DATE_TIME, time)).containsExactly(expected);
        assertThat(writeColumn(type, Types.INSTANT, time.toInstant(ZoneOffset.UTC)))
                .containsExactly(expected);
        RowType row =
                (RowType)
                        DataTypes.ROW(DataTypes.FIELD("v", DataTypes.TIMESTAMP(6)))
                                .getLogicalType();
        assertThat(
                        writeRecords(
                                new RowDataConvertor(row),
                                List.of(GenericRowData.of(TimestampData.fromLocalDateTime(time)))))
                .containsExactly(expected);
    }

    @Test
    void decimalsAreExact() throws Exception {
        createTable("x Decimal(38, 0), y Decimal(18, 4)");
        assertThat(
                        writeObjects(
                                Tuple2.of(
                                        new BigDecimal("27670116110564327429"),
                                        new BigDecimal("-1.25"))))
                .containsExactly("27670116110564327429\t-1.25");
    }

    @Test
    void decimalsNear64BitsAndWithExtremeScalesAreExact() throws Exception {
        String[] texts = {
            "-9223372036854775808",
            "9223372036854775808",
            "-9223372036854775809",
            "12E+3",
            "0E-40",
            "1E-1000000000",
            "1E+1000000000"
        };
        assertThat(
                        writeColumn(
                                "Decimal(38, 2)",
                                Types.BIG_DEC,
                                Stream.of(texts).map(BigDecimal::new).toArray()))
                .containsExactly(texts[0], texts[1], texts[2], "12000", "0", "0");
        assertThat(deadLetters).hasSize(1);
    }

    @Test
    void rejectsDecimalThatExceedsPrecision() throws Exception {
        assertThat(
                        writeColumn(
                                "Decimal(5, 2)",
                                Types.BIG_DEC,
                                new BigDecimal("123456.78"),
                                new BigDecimal("999.99")))
                .containsExactly("999.99");
        assertThat(getErrorMessages())
                .singleElement()
                .asString()
                .contains("123456.78", "Decimal(5, 2)");
    }

    @Test
    void nullableLongsAreExact() throws Exception {
        assertThat(
                        writeColumn(
                                "Nullable(Int64)",
                                Types.LONG,
                                5000000001L,
                                Long.MIN_VALUE,
                                null,
                                Long.MAX_VALUE))
                .containsExactly(
                        "5000000001", "-9223372036854775808", "\\N", "9223372036854775807");
    }

    @Test
    void rejectsIntegerOverflow() throws Exception {
        assertThat(writeColumn("UInt8", Types.LONG, 300L, -1L, 255L, 4294967301L))
                .containsExactly("255");
        assertThat(deadLetters).hasSize(3);
    }

    @Test
    void distinguishesNullFromZero() throws Exception {
        createTable(
                "a Nullable(UInt8), b Nullable(UInt16), c Nullable(UInt32), d Nullable(UInt64)");
        List<RowWriter> rows = new ArrayList<>();
        for (Integer value : Arrays.asList(null, 0)) {
            rows.add(
                    w -> {
                        w.writeUInt8("a", value);
                        w.writeUInt16("b", value);
                        w.writeUInt32("c", value);
                        w.writeUInt64("d", value);
                    });
        }
        assertThat(writeRecords(ROW_WRITER_CONVERTOR, rows))
                .containsExactly("\\N\t\\N\t\\N\t\\N", "0\t0\t0\t0");
    }

    @Test
    void distinguishesNullFromOmittedField() throws Exception {
        createTable("id Int8, v Nullable(Int32) DEFAULT 7");
        assertThat(
                        writeRecords(
                                OBJECT_CONVERTOR,
                                List.of(createMap("id", 1, "v", null), createMap("id", 2))))
                .containsExactlyInAnyOrder("1\t\\N", "2\t7");
    }

    @Test
    void preservesUuidByteOrder() throws Exception {
        String text = "00112233-4455-6677-8899-aabbccddeeff";
        assertThat(writeColumn("UUID", Types.GENERIC(UUID.class), UUID.fromString(text)))
                .containsExactly(text);
    }

    @Test
    void nullElementsDoNotAffectNextColumn() throws Exception {
        createTable("a Array(Nullable(Int32)), m Map(String, Nullable(String)), tail Int8");
        assertThat(
                        writeObjects(
                                Tuple3.of(
                                        Arrays.asList(3, null, 4),
                                        createMap("p", null, "q", ""),
                                        9)))
                .containsExactly("[3,NULL,4]\t{'p':NULL,'q':''}\t9");
    }

    @Test
    void storesNullArrayOrMapAsEmpty() throws Exception {
        assertThat(
                        writeColumn(
                                "Array(Int32)",
                                Types.PRIMITIVE_ARRAY(Types.INT),
                                null,
                                new int[] {1, -2}))
                .containsExactly("[]", "[1,-2]");
        assertThat(
                        writeColumn(
                                "Map(Int32, String)",
                                Types.MAP(Types.INT, Types.STRING),
                                null,
                                Map.of(1, "a")))
                .containsExactly("{}", "{1:'a'}");
    }

    @Test
    void writesNullableJson() throws Exception {
        assertThat(writeColumn("Nullable(JSON)", Types.STRING, null, "{}", "{\"k\":{\"n\":2}}"))
                .hasSize(3)
                .startsWith("\\N", "{}");
        assertThat(db.queryLong("SELECT sum(v.k.n::Nullable(Int64)) FROM t")).isEqualTo(2);
    }

    @Test
    void padsButNeverTruncatesFixedString() throws Exception {
        assertThat(writeColumn("FixedString(3)", Types.STRING, "ab", "abcd", "xyz"))
                .containsExactly("ab\\0", "xyz");
        assertThat(getRejectedRecords()).singleElement().asString().contains("abcd");
    }

    @Test
    void copiesReusedListOnEachWrite() throws Exception {
        createTable("tags Array(String)");
        List<String> tags = new ArrayList<>();
        Map<Object, Object> record = createMap("tags", tags);
        try (WriterDriver<Object> writer =
                new WriterDriver<>(db.createSinkBuilder(OBJECT_CONVERTOR, "t").build())) {
            for (String tag : List.of("a", "b")) {
                tags.clear();
                tags.add(tag);
                writer.write(record);
            }
            tags.clear();
            writer.flush();
        }
        assertThat(db.queryRows("SELECT * FROM t")).containsExactly("['a']", "['b']");
    }

    @Test
    void preservesStringsOfEveryLengthAndUtf8Width() throws Exception {
        List<String> texts = new ArrayList<>();
        int[] boundaryCodePoints = {
            'z', 0x7F, 0x80, 0xFF, 0x100, 0x7FF, 0x800, 0xD7FF, 0xE000, 0xFFFF, 0x10000, 0x10FFFF
        };
        String ascii = "abcdefghijklmnopqrstuvwxy";
        for (int length = 0; length <= ascii.length(); length++) {
            texts.add(ascii.substring(0, length));
            for (int index = 0; index <= length; index++) {
                for (int codePoint : boundaryCodePoints) {
                    texts.add(
                            ascii.substring(0, index)
                                    + Character.toString(codePoint)
                                    + ascii.substring(index, length));
                }
            }
        }
        texts.add(ascii.repeat(20_000));
        texts.add("é世😀".repeat(50_000));
        assertThat(writeColumn("String", Types.STRING, texts.toArray())).hasSameSizeAs(texts);
        assertThat(db.queryBytes("SELECT * FROM t SETTINGS max_threads = 1 FORMAT LineAsString"))
                .isEqualTo((String.join("\n", texts) + "\n").getBytes(UTF_8));
    }

    @Test
    void rejectsUnpairedSurrogate() throws Exception {
        assertThat(writeColumn("String", Types.STRING, "a\ud83d", "ok", "\ude00\ud83d", "\ud83db"))
                .containsExactly("ok");
        assertThat(getErrorMessages())
                .hasSize(3)
                .allMatch(reason -> reason.contains("half a surrogate pair"));
    }

    @Test
    void rejectsOutOfRangeTemporalValues() throws Exception {
        assertThat(
                        writeColumn(
                                "Date32",
                                Types.LOCAL_DATE,
                                LocalDate.MAX,
                                LocalDate.ofEpochDay(1L << 32)))
                .isEmpty();
        assertThat(writeColumn("DateTime64(9)", Types.INSTANT, Instant.MAX, Instant.MIN)).isEmpty();
        assertThat(
                        writeColumn(
                                "Time",
                                Types.GENERIC(Duration.class),
                                Duration.ofDays(1 << 20),
                                Duration.ofHours(1000)))
                .isEmpty();
        assertThat(deadLetters).hasSize(2);
    }

    @Test
    void writesRawRecordsUnchanged() throws Exception {
        createTable("v String");
        WriterDriver.writeAll(
                db.createSinkBuilder(String.class, "t")
                        .setClickHouseFormat(ClickHouseFormat.TSV)
                        .setOption("sink.on-error", "dead-letter")
                        .setDeadLetterHandler(deadLetters::addAll)
                        .build(),
                Arrays.asList("é世😀", "a\ud83d", null, "plain"));
        WriterDriver.writeAll(
                db.createSinkBuilder(byte[].class, "t").build(), List.of(new byte[] {2, 'h', 'i'}));
        assertThat(db.queryRows("SELECT * FROM t"))
                .containsExactlyInAnyOrder("é世😀", "plain", "hi");
        assertThat(getRejectedRecords()).containsExactly("a\\ud83d", "null");
    }
}
