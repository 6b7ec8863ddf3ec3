package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.RowDataConvertor;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import org.apache.flink.api.common.typeutils.base.IntSerializer;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.BoxedWrapperRowData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinarySegmentUtils;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.NullType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.StructuredType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.junit.jupiter.api.Test;

class RowDataTest extends EncoderTestBase {
    private final List<RowType.RowField> fields = new ArrayList<>();
    private final List<Object> values = new ArrayList<>();
    private final StringJoiner columns = new StringJoiner(", ");
    private final StringJoiner expectedRow = new StringJoiner("\t");

    private static LogicalType parseSqlType(String type) {
        return LogicalTypeParser.parse(type, RowDataTest.class.getClassLoader());
    }

    private static StringData toStringData(String text) {
        return StringData.fromString(text);
    }

    private static GenericArrayData createArrayData(Object... items) {
        return new GenericArrayData(items);
    }

    private void addField(String sqlType, Object value, String columnType, String expectedText) {
        addField(parseSqlType(sqlType), value, columnType, expectedText);
    }

    private void addField(LogicalType type, Object value, String columnType, String expectedText) {
        if (!db.supportsType(columnType)) {
            return;
        }
        columns.add("c" + fields.size() + " " + columnType);
        fields.add(new RowType.RowField("c" + fields.size(), type));
        values.add(value);
        expectedRow.add(expectedText);
    }

    @Test
    void writesEverySqlTypeFromEveryRowDataClass() throws Exception {
        TimestampData time = TimestampData.fromEpochMillis(-1, 999_999);
        addField("BOOLEAN", true, "Bool", "true");
        addField("TINYINT", (byte) -1, "Int8", "-1");
        addField("SMALLINT", (short) -2, "Int16", "-2");
        addField("INT", -3, "Int32", "-3");
        addField("INT", null, "Nullable(Int32)", "\\N");
        addField("BIGINT", Long.MAX_VALUE, "Int64", "9223372036854775807");
        addField("FLOAT", 0.1f, "Float32", "0.1");
        addField("DOUBLE", 0.1, "Float64", "0.1");
        addField(
                "DECIMAL(5, 2)",
                DecimalData.fromUnscaledLong(-125, 5, 2),
                "Decimal(9, 4)",
                "-1.25");
        addField(
                "DECIMAL(38, 1)",
                DecimalData.fromBigDecimal(new BigDecimal("-1E+30"), 38, 1),
                "Decimal(38, 1)",
                "-1" + "0".repeat(30));
        for (String text : List.of("", "seven..", "eight...", "é世😀 and more".repeat(9))) {
            addField("STRING", toStringData(text), "String", text);
        }
        addField(
                "CHAR(2)",
                StringData.fromBytes(new byte[] {'x', 'h', 'i'}, 1, 2),
                "FixedString(2)",
                "hi");
        addField("STRING", null, "Nullable(String)", "\\N");
        addField("BYTES", new byte[] {'h', 'i'}, "String", "hi");
        addField("DATE", -1, "Date32", "1969-12-31");
        addField("TIME(3)", 3_723_045, "Time64(3)", "01:02:03.045");
        addField(
                "TIMESTAMP(9)",
                time,
                "DateTime64(9, 'Asia/Tokyo')",
                "1969-12-31 23:59:59.999999999");
        addField(
                "TIMESTAMP_LTZ(9)",
                time,
                "DateTime64(9, 'Asia/Tokyo')",
                "1970-01-01 08:59:59.999999999");
        addField("INTERVAL YEAR TO MONTH", 14, "Int32", "14");
        addField("INTERVAL DAY TO SECOND(3)", -90_000_500L, "Time64(3)", "-25:00:00.500");
        addField(
                "ARRAY<STRING>",
                createArrayData(toStringData("a"), null, toStringData("more than seven")),
                "Array(Nullable(String))",
                "['a',NULL,'more than seven']");
        addField(
                "ARRAY<ARRAY<INT>>",
                createArrayData(new GenericArrayData(new int[] {1, 2}), null),
                "Array(Array(Int8))",
                "[[1,2],[]]");
        addField(
                "MAP<STRING, DOUBLE>",
                new GenericMapData(createMap(toStringData("k"), null)),
                "Map(String, Nullable(Float64))",
                "{'k':NULL}");
        addField(
                "MULTISET<STRING>",
                new GenericMapData(createMap(toStringData("k"), 2)),
                "Map(String, UInt32)",
                "{'k':2}");
        addField(
                "ROW<b STRING, a INT>",
                GenericRowData.of(toStringData("nested text"), 1),
                "Tuple(a Int8, b String)",
                "(1,'nested text')");
        addField(
                StructuredType.newBuilder(Object.class)
                        .attributes(
                                List.of(new StructuredType.StructuredAttribute("a", new IntType())))
                        .build(),
                GenericRowData.of(5),
                "Tuple(a Int8)",
                "(5)");
        createTable(columns.toString());

        RowType type = new RowType(fields);
        GenericRowData generic = GenericRowData.of(values.toArray());
        RowDataSerializer serializer = new RowDataSerializer(type);
        assertThat(writeRecords(new RowDataConvertor(type), List.of(generic)))
                .containsExactly(expectedRow.toString());
        BinaryRowData binary = serializer.toBinaryRow(generic).copy();
        List<RowData> rows =
                List.of(generic, binary, copyOffHeap(binary, 4096), copyOffHeap(binary, 512));
        assertThat(binary.getSizeInBytes()).isGreaterThan(512);
        assertThat(writeRecords(new ClickHouseConvertor<>(InternalTypeInfo.of(type)), rows))
                .hasSize(4)
                .containsOnly(expectedRow.toString());
    }

    /** Copies {@code row} to off-heap segments of {@code segmentBytes} bytes. */
    private static BinaryRowData copyOffHeap(BinaryRowData row, int segmentBytes) {
        MemorySegment[] segments = new MemorySegment[2];
        Arrays.setAll(
                segments, i -> MemorySegmentFactory.allocateUnpooledOffHeapMemory(segmentBytes));
        byte[] bytes = BinarySegmentUtils.copyToBytes(row.getSegments(), 0, row.getSizeInBytes());
        BinarySegmentUtils.copyFromBytes(segments, 128, bytes, 0, bytes.length);
        BinaryRowData copy = new BinaryRowData(row.getArity());
        copy.pointTo(segments, 128, bytes.length);
        return copy;
    }

    @Test
    void writesOnlySelectedFieldsOfBoxedRow() throws Exception {
        createTable("a Int32, b Int32 DEFAULT 7, c String, n Nullable(Int8)");
        RowType type =
                RowType.of(
                        new LogicalType[] {
                            parseSqlType("INT"),
                            parseSqlType("INT"),
                            parseSqlType("STRING"),
                            new NullType()
                        },
                        new String[] {"a", "b", "c", "n"});
        BoxedWrapperRowData row = new BoxedWrapperRowData(4);
        row.setInt(0, 1);
        row.setInt(1, 2);
        row.setNonPrimitiveValue(2, toStringData("x"));
        assertThat(writeRecords(new RowDataConvertor(type, new int[] {2, 3, 0}), List.of(row)))
                .containsExactly("1\t7\tx\t\\N");
    }

    @Test
    void deadLetterContainsFieldNames() throws Exception {
        createTable("d Date, m Map(String, Array(String))");
        RowType type = (RowType) parseSqlType("ROW<d DATE, m MAP<STRING, ARRAY<STRING>>>");
        RowData row =
                GenericRowData.of(
                        1,
                        new GenericMapData(
                                createMap(
                                        toStringData("k"),
                                        createArrayData(toStringData("\"\ud83d")))));
        assertThat(writeRecords(new RowDataConvertor(type), List.of(row, GenericRowData.of(1))))
                .isEmpty();
        assertThat(getRejectedRecords())
                .containsExactly(
                        "{\"d\":\"1970-01-02\",\"m\":{\"k\":[\"\\\"\\ud83d\"]}}", "\"+I(1)\"");
    }

    @Test
    void rejectsRawType() {
        RowType type =
                (RowType)
                        DataTypes.ROW(
                                        DataTypes.FIELD(
                                                "blob",
                                                DataTypes.RAW(
                                                        Integer.class, IntSerializer.INSTANCE)))
                                .getLogicalType();
        assertThatThrownBy(() -> new RowDataConvertor(type))
                .hasMessageContainingAll("field blob", "RAW");
    }

    @Test
    void writesVariantAsJson() throws Exception {
        assumeTrue(
                RowData.class.getResource("/org/apache/flink/types/variant/Variant.class") != null,
                "needs Flink 2.1");
        Object variant =
                Class.forName("org.apache.flink.types.variant.BinaryVariantInternalBuilder")
                        .getMethod("parseJson", String.class, boolean.class)
                        .invoke(null, "{\"a\":[1,2]}", false);
        createTable("v JSON");
        assertThat(
                        writeRecords(
                                new RowDataConvertor((RowType) parseSqlType("ROW<v VARIANT>")),
                                List.of(GenericRowData.of(variant))))
                .containsExactly("{\"a\":[1,2]}");
    }
}
