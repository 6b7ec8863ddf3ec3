package io.chsink.flink.internal.encode;

import static io.chsink.flink.ClickHouseDataType.Int32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.ClickHouseColumn;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.ClickHouseDataType;
import io.chsink.flink.DataWriter;
import io.chsink.flink.POJOConvertor;
import io.chsink.flink.internal.sink.SinkState;
import io.chsink.flink.internal.sink.WriterDriver;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** The POJOConvertor and DataWriter signatures of the official connector's 0.1.4 release. */
class PositionalDataWriterTest extends EncoderTestBase {
    /** The table's types apply, so the tests pass this for every dataType. */
    private static final ClickHouseDataType TYPE = Int32;

    private static final ClickHouseColumn INT_ARRAY = ClickHouseColumn.of("", "Array(Int32)");

    private static final class OfficialConvertor extends POJOConvertor<RowWriter> {
        private static final long serialVersionUID = 1L;

        OfficialConvertor(boolean schemaHasDefaults) {
            super(schemaHasDefaults);
        }

        @Override
        public void instrument(DataWriter writer, RowWriter row) throws IOException {
            row.writeTo(writer);
        }
    }

    private List<String> writeRows(boolean schemaHasDefaults, RowWriter... rows) throws Exception {
        return writeRecords(
                new ClickHouseConvertor<>(
                        RowWriter.class, new OfficialConvertor(schemaHasDefaults)),
                List.of(rows));
    }

    private static RowWriter createIntRow(int... values) {
        return writer -> {
            for (int value : values) {
                writer.writeInt32(value, false, TYPE, false, "same_label");
            }
        };
    }

    @Test
    void everyMethodStoresItsValue() throws Exception {
        createTable(
                "a Bool, b Int8, c Int16, d Int32, e Int64, f Int128, g Int256, h UInt8, i UInt16,"
                        + " j UInt32, k UInt64, l UInt64, m UInt128, n UInt256, o Float32,"
                        + " p Float64, q Decimal(5, 2), r String, s FixedString(2), t UUID, u Date,"
                        + " v Date32, w DateTime('Asia/Tokyo'), x DateTime64(3, 'Asia/Tokyo'),"
                        + " y Array(Int32), z Map(String, Int8), zz Tuple(Int8, String)");
        BigInteger largeInteger = BigInteger.ONE.shiftLeft(63);
        RowWriter row =
                w -> {
                    w.writeBoolean(true, false, TYPE, false, "");
                    w.writeInt8((byte) -1, false, TYPE, false, "");
                    w.writeInt16((short) -2, false, TYPE, false, "");
                    w.writeInt32(-3, false, TYPE, false, "");
                    w.writeInt64(-4L, false, TYPE, false, "");
                    w.writeInt128(BigInteger.valueOf(-5), false, TYPE, false, "");
                    w.writeInt256(BigInteger.valueOf(-6), false, TYPE, false, "");
                    w.writeUInt8(255, false, TYPE, false, "");
                    w.writeUInt16(65535, false, TYPE, false, "");
                    w.writeUInt32(4294967295L, false, TYPE, false, "");
                    w.writeUInt64(7, false, TYPE, false, "");
                    w.writeUInt64(largeInteger, false, TYPE, false, "");
                    w.writeUInt128(BigInteger.ONE, false, TYPE, false, "");
                    w.writeUInt256(BigInteger.TEN, false, TYPE, false, "");
                    w.writeFloat32(0.5f, false, TYPE, false, "");
                    w.writeFloat64(0.1, false, TYPE, false, "");
                    w.writeDecimal(new BigDecimal("-1.239"), false, TYPE, false, "", 5, 2);
                    w.writeString("text", false, TYPE, false, "");
                    w.writeFixedString("ab", false, TYPE, false, "", 2);
                    w.writeUUID(new UUID(0, 1), false, TYPE, false, "");
                    w.writeDate(
                            ZonedDateTime.parse("2025-01-15T00:30+14:00"), false, TYPE, false, "");
                    w.writeDate32(LocalDate.parse("1960-01-15"), false, TYPE, false, "");
                    w.writeDateTime(
                            LocalDateTime.parse("2025-01-15T12:00"), false, TYPE, false, "");
                    w.writeDateTime64(
                            LocalDateTime.parse("2025-01-15T12:00:00.5"),
                            false,
                            TYPE,
                            false,
                            "",
                            3);
                    w.writeArray(new int[] {1, 2}, INT_ARRAY);
                    w.writeMap(Map.of("k", 1), ClickHouseColumn.of("", "Map(String, Int8)"));
                    w.writeTuple(List.of(1, "x"), ClickHouseColumn.of("", "Tuple(Int8, String)"));
                };
        assertThat(writeRows(false, row))
                .containsExactly(
                        "true\t-1\t-2\t-3\t-4\t-5\t-6\t255\t65535\t4294967295\t7\t"
                                + largeInteger
                                + "\t1\t10\t0.5\t0.1\t-1.23\ttext\tab\t"
                                + new UUID(0, 1)
                                + "\t2025-01-14\t1960-01-15\t2025-01-15 21:00:00"
                                + "\t2025-01-15 21:00:00.500\t[1,2]\t{'k':1}\t(1,'x')");
    }

    @Test
    void valuesFillColumnsByPositionNotByLabel() throws Exception {
        createTable("a Int32, total Int32 MATERIALIZED a + 1, b JSON");
        RowWriter row =
                writer -> {
                    writer.writeInt32(1, false, TYPE, false, "b");
                    writer.writeJSON("{\"k\":\"v\"}", false, TYPE, false, "no_such_column");
                };
        assertThat(writeRows(false, row)).containsExactly("1\t{\"k\":\"v\"}");
    }

    @Test
    void nullFollowsHasDefaultThenIsNullable() throws Exception {
        createTable("v Nullable(Int32) DEFAULT 7");
        RowWriter withDefault = writer -> writer.writeInt32(null, true, TYPE, true, "v");
        RowWriter nullable = writer -> writer.writeInt32(null, true, TYPE, false, "v");
        RowWriter notNullable = writer -> writer.writeInt32(null, false, TYPE, false, "v");
        assertThat(writeRows(true, withDefault, nullable, notNullable, createIntRow(1)))
                .containsExactlyInAnyOrder("7", "\\N", "1");
        assertThat(getErrorMessages())
                .singleElement()
                .asString()
                .contains("column v", "isNullable");
        assertThat(writeRows(false, withDefault)).containsExactly("\\N");
    }

    @Test
    void valueThatTheOfficialConnectorWrapsIsABadRow() throws Exception {
        createTable("v UInt64");
        assertThat(
                        writeRows(
                                false,
                                writer -> writer.writeUInt64(-1, false, TYPE, false, "v"),
                                createIntRow(1)))
                .containsExactly("1");
        assertThat(getErrorMessages()).singleElement().asString().contains("-1", "UInt64");
    }

    @Test
    void rowWithAnotherValueCountIsABadRow() throws Exception {
        createTable("a Int32, b Int32");
        assertThat(
                        writeRows(
                                false,
                                createIntRow(1, 2),
                                createIntRow(3),
                                createIntRow(4, 5, 6),
                                createIntRow(7, 8)))
                .containsExactly("1\t2", "7\t8");
        assertThat(getErrorMessages())
                .hasSize(2)
                .allMatch(reason -> reason.contains("2 for the first"));
    }

    @Test
    void valueCountThatDiffersFromTheTableFailsTheJob() {
        createTable("a Int32, b Int32");
        for (RowWriter first : List.of(createIntRow(1), createIntRow(1, 2, 3))) {
            assertThatThrownBy(() -> writeRows(false, first, createIntRow(4, 5)))
                    .hasMessageContaining("sink.columns");
            assertThat(db.queryRows("SELECT * FROM t")).isEmpty();
        }
    }

    @Test
    void restoredJobWritesAnAddedColumnOnceSinkColumnsListsIt() throws Exception {
        createTable("a Int32");
        var convertor = new ClickHouseConvertor<>(RowWriter.class, new OfficialConvertor(false));
        List<SinkState> state;
        try (var writer = new WriterDriver<>(db.createSinkBuilder(convertor, "t").build())) {
            writer.write(createIntRow(1));
            state = writer.checkpoint();
        }
        db.executeSql("ALTER TABLE t ADD COLUMN b Int32");
        var builder = db.createSinkBuilder(convertor, "t");
        try (var writer = new WriterDriver<>(builder.build(), state)) {
            writer.write(createIntRow(2, 3));
            assertThatThrownBy(writer::flush).hasMessageContaining("sink.columns");
        }
        try (var writer =
                new WriterDriver<>(builder.setOption("sink.columns", "a, b").build(), state)) {
            writer.write(createIntRow(2, 3));
            writer.flush();
        }
        assertThat(db.queryRows("SELECT * FROM t ORDER BY a")).containsExactly("1\t0", "2\t3");
    }

    @Test
    void recordWithoutValuesIsSkipped() throws Exception {
        createTable("a Int32");
        assertThat(
                        writeRows(
                                false,
                                createIntRow(),
                                createIntRow(1),
                                createIntRow(),
                                createIntRow(2),
                                createIntRow()))
                .containsExactly("1", "2");
        assertThat(writeRows(false, createIntRow())).isEmpty();
        assertThat(getErrorMessages()).isEmpty();
    }

    @Test
    void rowThatMixesNamesAndPositionsIsABadRow() throws Exception {
        createTable("a Int32, b Int32");
        RowWriter mixed =
                writer -> {
                    writer.writeInt32(1, false, TYPE, false, "a");
                    writer.writeInt32("b", 2);
                };
        assertThat(writeRows(false, mixed, createIntRow(3, 4))).containsExactly("3\t4");
        assertThat(getErrorMessages()).singleElement().asString().contains("mixed");
    }

    @Test
    void nullLiteralsSelectTheIntendedOverload() throws Exception {
        createTable(
                "a Array(Int32) DEFAULT [7], m Map(String, Int8), t Tuple(Int8) DEFAULT tuple(7)");
        RowWriter named =
                writer -> {
                    writer.writeTuple("t", null);
                    writer.writeMap("m", null);
                    writer.writeArray("a", null);
                };
        assertThat(writeWithDataWriter(named)).containsExactly("[7]\t{}\t(7)");
        RowWriter positional =
                writer -> {
                    writer.writeArray(null, INT_ARRAY);
                    writer.writeMap(null, ClickHouseColumn.of("", "Map(String, Int8)"));
                    writer.writeTuple(null, ClickHouseColumn.of("", "Tuple(Int8)"));
                };
        assertThat(writeRows(false, positional)).containsExactly("[]\t{}\t(7)");
    }

    @Test
    void keyIsReadFromTheKeyPositions() {
        KeyFields secondOfThree =
                new KeyFields() {
                    @Override
                    public int getColumnCount() {
                        return 1;
                    }

                    @Override
                    public int findKeyIndex(String fieldName) {
                        return -1;
                    }

                    @Override
                    public int findKeyIndex(int fieldIndex, int fieldCount) {
                        return fieldIndex == 1 && fieldCount == 3 ? 0 : -1;
                    }
                };
        var reader =
                KeyReaders.<Integer>forWriter(
                        secondOfThree,
                        fields ->
                                record -> {
                                    fields.putDefault(0);
                                    fields.put(1, record / 10);
                                    fields.put(2, record);
                                });
        assertThat(reader.apply(21)).containsExactly(2);
    }
}
