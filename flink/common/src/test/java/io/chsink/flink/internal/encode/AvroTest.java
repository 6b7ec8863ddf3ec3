package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.ClickHouseConvertor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.Conversions;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.util.TimePeriod;
import org.apache.avro.util.Utf8;
import org.example.avro.Digest;
import org.example.avro.Item;
import org.example.avro.Order;
import org.example.avro.Status;
import org.junit.jupiter.api.Test;

/** Avro's generic and specific records, as whole records and as fields. */
class AvroTest extends EncoderTestBase {
    private static final ClickHouseConvertor<GenericRecord> GENERIC_CONVERTOR =
            new ClickHouseConvertor<>(GenericRecord.class);
    private static final String TIMESTAMP_MILLIS =
            "{'type':'long','logicalType':'timestamp-millis'}";
    private static final String DECIMAL =
            "{'type':'bytes','logicalType':'decimal','precision':30,'scale':2}";
    private static final String ORDER_COLUMNS =
            "id UInt8, class String, created_at DateTime64(3, 'UTC'), price Decimal(9, 2),"
                    + " status Enum8('new' = 1, 'paid' = 2), digest Nullable(FixedString(2)),"
                    + " items Array(Tuple(sku String, due Date))";

    /** {@code namesAndTypes} alternate, and the types are JSON with single quotes. */
    private static String formatRecord(String name, String... namesAndTypes) {
        List<String> fields = new ArrayList<>();
        for (int i = 0; i < namesAndTypes.length; i += 2) {
            String type = namesAndTypes[i + 1].replaceAll("^\\w+$", "'$0'");
            fields.add("{'name':'" + namesAndTypes[i] + "','type':" + type + "}");
        }
        return "{'type':'record','name':'" + name + "','fields':" + fields + "}";
    }

    private static Schema parseSchema(String... namesAndTypes) {
        return new Schema.Parser().parse(formatRecord("R", namesAndTypes).replace('\'', '"'));
    }

    private static GenericRecord createRecord(Schema schema, Object... values) {
        GenericRecord record = new GenericData.Record(schema);
        for (int i = 0; i < values.length; i++) {
            record.put(i, values[i]);
        }
        return record;
    }

    private static String formatLogical(String type, String logicalType) {
        return "{'type':'" + type + "','logicalType':'" + logicalType + "'}";
    }

    private static String formatFixed(int size, String logicalType) {
        return "{'type':'fixed','name':'F"
                + size
                + "','size':"
                + size
                + ",'precision':4,'scale':1,"
                + "'logicalType':'"
                + logicalType
                + "'}";
    }

    /** Serializes converted values, and reads them back as Avro does without conversions. */
    private static GenericRecord toRawRecord(GenericRecord converted) throws IOException {
        GenericData model = new GenericData();
        List.of(
                        new Conversions.DecimalConversion(),
                        new Conversions.BigDecimalConversion(),
                        new Conversions.UUIDConversion(),
                        new Conversions.DurationConversion(),
                        new TimeConversions.DateConversion(),
                        new TimeConversions.TimeMillisConversion(),
                        new TimeConversions.TimeMicrosConversion(),
                        new TimeConversions.TimestampMillisConversion(),
                        new TimeConversions.TimestampMicrosConversion(),
                        new TimeConversions.TimestampNanosConversion(),
                        new TimeConversions.LocalTimestampMillisConversion(),
                        new TimeConversions.LocalTimestampMicrosConversion(),
                        new TimeConversions.LocalTimestampNanosConversion())
                .forEach(model::addLogicalTypeConversion);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(bytes, null);
        new GenericDatumWriter<>(converted.getSchema(), model).write(converted, encoder);
        return new GenericDatumReader<GenericRecord>(converted.getSchema())
                .read(null, DecoderFactory.get().binaryDecoder(bytes.toByteArray(), null));
    }

    private static Order createOrder(long id, String text) {
        return new Order(
                id,
                text,
                Instant.ofEpochMilli(1500),
                ByteBuffer.wrap(new byte[] {4, -46}),
                Status.new$,
                new Digest(new byte[] {'a', 'b'}),
                List.of(new Item(new Utf8("é"), LocalDate.of(2025, 1, 15))));
    }

    @Test
    void storesRawAndConvertedLogicalTypesIdenticallyAtEveryDepth() throws Exception {
        Instant instant = Instant.parse("1969-07-20T20:17:40.123456Z");
        LocalDateTime local = LocalDateTime.parse("2025-01-15T12:00:00.123456789");
        UUID uuid = UUID.fromString("123e4567-e89b-12d3-a456-426614174000");
        String utcType = "DateTime64(9, 'UTC')";
        String tokyoType = "DateTime64(9, 'Asia/Tokyo')";
        String timeType = db.supportsType("v Time64(6)") ? "Time64(6)" : null;
        // The Avro type, the column's type, the value, and its expected text.
        Object[][] cases = {
            {formatLogical("int", "date"), "Date32", LocalDate.of(1969, 7, 20), "1969-07-20"},
            {
                formatLogical("int", "time-millis"),
                timeType,
                LocalTime.parse("01:02:03.004"),
                "01:02:03.004000"
            },
            {
                formatLogical("long", "time-micros"),
                timeType,
                LocalTime.parse("23:59:59.999999"),
                "23:59:59.999999"
            },
            {
                TIMESTAMP_MILLIS,
                utcType,
                instant.minusNanos(456_000),
                "1969-07-20 20:17:40.123000000"
            },
            {
                formatLogical("long", "timestamp-micros"),
                utcType,
                instant,
                "1969-07-20 20:17:40.123456000"
            },
            {
                formatLogical("long", "timestamp-nanos"),
                tokyoType,
                local.toInstant(ZoneOffset.UTC),
                "2025-01-15 21:00:00.123456789"
            },
            {
                formatLogical("long", "local-timestamp-millis"),
                tokyoType,
                local.withNano(0),
                "2025-01-15 12:00:00.000000000"
            },
            {
                formatLogical("long", "local-timestamp-micros"),
                tokyoType,
                local.withNano(1000),
                "2025-01-15 12:00:00.000001000"
            },
            {
                formatLogical("long", "local-timestamp-nanos"),
                tokyoType,
                local,
                "2025-01-15 12:00:00.123456789"
            },
            {DECIMAL, "Decimal(38, 3)", new BigDecimal("-1.29"), "-1.29"},
            {
                DECIMAL,
                "Decimal(38, 3)",
                new BigDecimal("-123456789012345678901234.56"),
                "-123456789012345678901234.56"
            },
            {formatFixed(2, "decimal"), "Float64", new BigDecimal("-12.5"), "-12.5"},
            {
                formatLogical("bytes", "big-decimal"),
                "Decimal(9, 5)",
                new BigDecimal("-0.00123"),
                "-0.00123"
            },
            {formatLogical("string", "uuid"), "UUID", uuid, uuid.toString()},
            {formatFixed(16, "uuid"), "UUID", uuid, uuid.toString()},
            {
                formatFixed(12, "duration"),
                "Tuple(months UInt32, days UInt32, milliseconds UInt32)",
                TimePeriod.of(1, 2, 4_000_000_000L),
                "(1,2,4000000000)"
            },
            {formatLogical("long", "unknown"), "Int8", 7L, "7"},
        };
        List<String> fields = new ArrayList<>();
        List<String> columns = new ArrayList<>();
        List<Object> values = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        for (Object[] testCase : cases) {
            if (testCase[1] != null) {
                String name = "c" + values.size();
                fields.addAll(List.of(name, (String) testCase[0]));
                columns.add(name + " " + testCase[1]);
                values.add(testCase[2]);
                expected.add((String) testCase[3]);
            }
        }
        Schema schema = parseSchema(fields.toArray(new String[0]));
        // Avro 1.12.0's parser does not register this type.
        LogicalTypes.duration().addToSchema(schema.getFields().get(values.size() - 2).schema());
        GenericRecord converted = createRecord(schema, values.toArray());
        GenericRecord raw = toRawRecord(converted);
        assertThat(raw.get(0)).isEqualTo(-165);
        String row = String.join("\t", expected);

        createTable(String.join(", ", columns));
        assertThat(writeRecords(GENERIC_CONVERTOR, List.of(raw, converted)))
                .containsExactly(row, row);

        createTable("v Array(Tuple(" + String.join(", ", columns) + "))");
        writeRecords(OBJECT_CONVERTOR, List.of(createMap("v", List.of(raw, converted))));
        assertThat(db.queryRows("SELECT untuple(arrayJoin(v)) FROM t")).containsExactly(row, row);
    }

    @Test
    void readsOnlyTheValidRangeOfBuffersAndStrings() throws Exception {
        Schema schema =
                parseSchema("s", "string", "b", "bytes", "d", DECIMAL, "n", "long", "x", "double");
        ByteBuffer bytes =
                ByteBuffer.wrap("abcdef".getBytes()).position(1).slice().position(1).limit(3);
        ByteBuffer decimal = ByteBuffer.allocateDirect(3).put(new byte[] {9, 1, 0}).position(1);
        GenericRecord record =
                createRecord(schema, new Utf8("previous").set("né"), bytes, decimal, 5, 0.1f);
        createTable("s String, b String, d Decimal(9, 2), n Int64, x Float64");
        assertThat(writeRecords(GENERIC_CONVERTOR, List.of(record, record)))
                .containsExactly("né\tcd\t2.56\t5\t0.1", "né\tcd\t2.56\t5\t0.1");
        assertThat(bytes.position()).isEqualTo(1);
    }

    @Test
    void resolvesUnionsAndTheLogicalTypesInsideThem() throws Exception {
        String array = "{'type':'array','items':['null'," + DECIMAL + "]}";
        Schema schema =
                parseSchema(
                        "v", "['null','int'," + TIMESTAMP_MILLIS + ",'string'," + array + "]",
                        "m", "{'type':'map','values':['null'," + TIMESTAMP_MILLIS + "]}");
        createTable(
                "v Variant(Int32, DateTime64(3, 'UTC'), String, Array(Nullable(Decimal(9, 2)))),"
                        + " m Map(String, Nullable(DateTime('UTC')))");
        List<GenericRecord> records = new ArrayList<>();
        for (Object value :
                Arrays.asList(
                        null,
                        5,
                        5L,
                        Instant.ofEpochMilli(6),
                        new Utf8("5"),
                        Arrays.asList(ByteBuffer.wrap(new byte[] {5}), null))) {
            records.add(createRecord(schema, value, Map.of()));
        }
        records.get(0).put("m", createMap(new Utf8("a"), 2000L, "b", null));
        assertThat(writeRecords(GENERIC_CONVERTOR, records))
                .containsExactly(
                        "\\N\t{'a':'1970-01-01 00:00:02','b':NULL}",
                        "5\t{}",
                        "1970-01-01 00:00:00.005\t{}",
                        "1970-01-01 00:00:00.006\t{}",
                        "5\t{}",
                        "[0.05,NULL]\t{}");
    }

    @Test
    void readsEachRecordByItsOwnSchema() throws Exception {
        String point = formatRecord("P", "x", "int", "y", "int");
        Schema first = parseSchema("id", "int", "at", TIMESTAMP_MILLIS, "p", point);
        Schema second =
                parseSchema(
                        "at",
                        formatLogical("long", "timestamp-micros"),
                        "note",
                        "string",
                        "id",
                        "long");
        GenericRecord swapped = createRecord(parseSchema("y", "int", "x", "int"), 2, 1);
        createTable(
                "id Int8, at DateTime64(3, 'UTC'), note String DEFAULT '-', p Tuple(x Int8, y Int8)");
        List<GenericRecord> records = new ArrayList<>();
        records.add(
                createRecord(first, 1, 1000L, createRecord(first.getField("p").schema(), 1, 2)));
        records.add(createRecord(second, 1000L, "n", 2L));
        records.add(createRecord(first, 3, 1000L, swapped));
        // More schemas than a union has members, and than the cache holds.
        for (int i = 0; i < 1100; i++) {
            Schema schema = parseSchema("id", "int", "p", point.replace("'P'", "'P" + i + "'"));
            records.add(createRecord(schema, 4, createRecord(schema.getField("p").schema(), 1, 2)));
        }
        assertThat(writeRecords(GENERIC_CONVERTOR, records))
                .hasSize(1103)
                .startsWith(
                        "1\t1970-01-01 00:00:01.000\t-\t(1,2)",
                        "2\t1970-01-01 00:00:00.001\tn\t(0,0)",
                        "3\t1970-01-01 00:00:01.000\t-\t(1,2)")
                .endsWith("4\t1970-01-01 00:00:00.000\t-\t(1,2)");
    }

    @Test
    void writesRecursiveSchemasAndRejectsCycles() throws Exception {
        Schema schema = parseSchema("id", "int", "next", "['null','R']");
        GenericRecord cycle = createRecord(schema, 9);
        cycle.put("next", cycle);
        createTable("id Int8, next JSON");
        GenericRecord chain =
                createRecord(schema, 1, createRecord(schema, 2, createRecord(schema, 3)));
        assertThat(writeRecords(GENERIC_CONVERTOR, List.of(cycle, chain)))
                .singleElement()
                .asString()
                .matches("1\t\\{\"id\":\"?2\"?,\"next\":\\{\"id\":\"?3\"?}}");
        assertThat(getRejectedRecords()).containsExactly("{\"id\":9,\"next\":\"...\"}");
    }

    @Test
    void writesSpecificRecordsAndChecksThemAtStart() throws Exception {
        createTable(ORDER_COLUMNS);
        String expected = "1\tx\t1970-01-01 00:00:01.500\t12.34\tnew\tab\t[('é','2025-01-15')]";
        assertThat(writeObjects(createOrder(1, "x"))).containsExactly(expected);
        assertThat(writeRecords(OBJECT_CONVERTOR, List.of(createOrder(1, "x"))))
                .containsExactly(expected);

        createTable(ORDER_COLUMNS.replace("due Date", "due UUID"));
        assertThatThrownBy(() -> writeRecords(new ClickHouseConvertor<>(Order.class), List.of()))
                .hasMessageContaining("a date cannot go into UUID");
    }

    static final class Envelope {
        GenericRecord record = createRecord(parseSchema("at", TIMESTAMP_MILLIS), 1000L);
        Item item = new Item("s", LocalDate.EPOCH);
        Status status = Status.new$;
        Object symbol = new GenericData.EnumSymbol(Status.getClassSchema(), "paid");
        Digest digest = new Digest(new byte[] {'a', 'b'});
        Object times =
                new GenericData.Array<>(
                        Schema.createArray(record.getSchema().getField("at").schema()),
                        List.of(2000L));
    }

    @Test
    void writesAvroValuesAsFieldsOfObjects() throws Exception {
        createTable(
                "record Tuple(at DateTime('UTC')), item Tuple(sku String, due Date), status String,"
                        + " symbol String, digest String, times Array(DateTime('UTC'))");
        assertThat(writeObjects(new Envelope()))
                .containsExactly(
                        "('1970-01-01 00:00:01')\t('s','1970-01-01')\tnew\tpaid\tab\t['1970-01-01 00:00:02']");
    }

    @Test
    void ignoresUnknownFieldsUnlessNoneMatches() throws Exception {
        ignoresUnknownColumns = true;
        createTable("id Int8, at DateTime('UTC')");
        GenericRecord matching =
                createRecord(
                        parseSchema("id", "int", "at", TIMESTAMP_MILLIS, "x", "int"), 1, 1000L, 0);
        GenericRecord unmatched = createRecord(parseSchema("x", "int"), 5);
        assertThat(writeRecords(GENERIC_CONVERTOR, List.of(matching, unmatched)))
                .containsExactly("1\t1970-01-01 00:00:01");
        assertThat(getErrorMessages())
                .singleElement()
                .asString()
                .contains("none of the record's fields");
        assertThat(getRejectedRecords()).containsExactly("{\"x\":5}");

        assertThatThrownBy(() -> writeRecords(new ClickHouseConvertor<>(Item.class), List.of()))
                .hasMessageContaining("no writable column");
    }

    @Test
    void deadLettersContainFieldValues() throws Exception {
        Schema schema =
                parseSchema("id", "int", "at", TIMESTAMP_MILLIS, "d", DECIMAL, "s", "string");
        ByteBuffer decimal = ByteBuffer.wrap(new byte[] {5});
        createTable("id UInt8, at DateTime('UTC'), d Decimal(9, 2), s String");
        assertThat(
                        writeRecords(
                                GENERIC_CONVERTOR,
                                List.of(
                                        createRecord(schema, 300, 1000L, decimal, "a"),
                                        createRecord(schema, "one", 1000L, decimal, new Utf8("b")),
                                        createRecord(schema, 1, "now", decimal, "c"),
                                        createRecord(schema, 1, 0L, ByteBuffer.allocate(0), "d"),
                                        createRecord(schema, 2, 0L, decimal, "e"))))
                .containsExactly("2\t1970-01-01 00:00:00\t0.05\te");
        assertThat(getRejectedRecords().get(0))
                .contains("\"id\":300", "1970-01-01", "0.05", "\"s\":\"a\"");
        assertThat(getRejectedRecords().get(1))
                .isEqualTo(
                        "{\"id\":\"one\",\"at\":\"1970-01-01T00:00:01Z\",\"d\":0.05,\"s\":\"b\"}");
        assertThat(getErrorMessages().get(1))
                .contains("field id", "requires an integer", "java.lang.String");
        assertThat(getErrorMessages().get(2)).contains("field at", "java.time.Instant");
        assertThat(getErrorMessages().get(3)).contains("field d", "no bytes");
    }
}
