package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.ClickHouseColumn;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.ClickHouseDataType;
import io.chsink.flink.ColumnBinding;
import io.chsink.flink.DataMapper;
import io.chsink.flink.internal.sink.WriterDriver;
import io.chsink.flink.testing.Cluster;
import java.io.IOException;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;

/** Records that name their own fields: DataWriter, DataMapper, maps, Rows; and tuples. */
class NamedFieldsTest extends EncoderTestBase {
    private static final String COLUMNS = "id Int32, user_name String DEFAULT 'nobody'";

    private static Row createNamedRow(Object... entries) {
        Row row = Row.withNames();
        createMap(entries).forEach((name, value) -> row.setField((String) name, value));
        return row;
    }

    @Test
    void acceptsAnyColumnOrderAndDefaultsOmittedColumns() throws Exception {
        createTable(COLUMNS);
        assertThat(
                        writeWithDataWriter(
                                w -> {},
                                w -> w.writeInt32("id", 1),
                                w -> {
                                    w.writeString("userName", "b");
                                    w.writeInt32("id", 2);
                                },
                                w -> w.writeInt32("id", 3)))
                .containsExactlyInAnyOrder("0\tnobody", "1\tnobody", "2\tb", "3\tnobody");
    }

    @Test
    void emptyRowGetsAllDefaults() throws Exception {
        createTable(COLUMNS);
        assertThat(writeWithDataWriter(w -> {}, w -> {})).containsExactly("0\tnobody", "0\tnobody");
    }

    @Test
    void rejectsRowWithDuplicateColumn() throws Exception {
        createTable(COLUMNS);
        assertThat(
                        writeWithDataWriter(
                                w -> w.writeInt32("id", 1),
                                w -> {
                                    w.writeString("only_in_the_bad_row", "x");
                                    w.writeInt32("id", 2);
                                    w.writeString("id", "2");
                                },
                                w -> w.writeInt32("id", 3)))
                .containsExactly("1\tnobody", "3\tnobody");
        assertThat(getErrorMessages()).singleElement().asString().contains("field id", "twice");
    }

    @Test
    void convertorExceptionFailsJobWithoutDeadLetter() {
        createTable(COLUMNS);
        assertThatThrownBy(
                        () ->
                                writeWithDataWriter(
                                        w -> {
                                            throw new IOException("lookup failed");
                                        }))
                .hasMessageContaining("lookup failed");
        assertThat(deadLetters).isEmpty();
    }

    @Test
    void rollsBackFailedValueThatConvertorCatches() throws Exception {
        createTable("tags Array(String)");
        RowWriter row =
                w -> {
                    try {
                        w.writeArray("tags", List.of("half written", "\ud83d"));
                    } catch (RuntimeException e) {
                        w.writeArray("tags", List.of("fallback"));
                    }
                };
        assertThat(writeWithDataWriter(row)).containsExactly("['fallback']");
    }

    @Test
    void unknownMapKeyFailsJob() {
        createTable(COLUMNS);
        assertThatThrownBy(
                        () ->
                                writeRecords(
                                        OBJECT_CONVERTOR,
                                        List.of(createMap("id", 1, "colour", "red"))))
                .hasMessageContaining("colour");
    }

    @Test
    void rejectsRowWithInvalidMapKey() throws Exception {
        createTable(COLUMNS);
        assertThat(
                        writeRecords(
                                OBJECT_CONVERTOR,
                                List.of(
                                        createMap("", 1),
                                        createMap("id\0x", 1),
                                        createMap(5, 1),
                                        createMap(null, 1),
                                        createMap("id", 9))))
                .containsExactly("9\tnobody");
        assertThat(deadLetters).hasSize(4);
    }

    @Test
    void handlesChangingClassesAndOmittedFieldsAcrossChunks() throws Exception {
        createTable("id Int32, v Nullable(Int64) DEFAULT -1");
        Random random = new Random(1);
        List<Object> rows = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        for (int id = 0; id < 8000; id++) {
            // Long runs of one kind of value, then a random mix of all kinds.
            int valueIndex = id < 6000 ? id / 1200 : random.nextInt(6);
            Object[] values = {null, id, (long) id, "" + id, null, "\ud83d"};
            rows.add(
                    valueIndex == 4
                            ? createMap("id", id)
                            : createMap("v", values[valueIndex], "id", id));
            if (valueIndex != 5) {
                expected.add(
                        id + "\t" + (valueIndex == 0 ? "\\N" : valueIndex == 4 ? "-1" : "" + id));
            }
        }
        writeRecords(OBJECT_CONVERTOR, rows);
        assertThat(db.queryRows("SELECT * FROM t ORDER BY id")).isEqualTo(expected);
    }

    @Test
    void writesRowsWithoutTypeInformation() throws Exception {
        createTable(COLUMNS);
        assertThat(
                        writeObjects(
                                createNamedRow("user_name", "a", "id", 1),
                                createNamedRow("id", 2),
                                Row.of(3, "c")))
                .containsExactlyInAnyOrder("1\ta", "2\tnobody");
        assertThat(getErrorMessages()).singleElement().asString().contains("mixed");
        assertThat(writeObjects(Row.of(3, "c"))).containsExactly("3\tc");
    }

    @Test
    void readsRowFieldNamesFromTypeInformation() throws Exception {
        createTable(COLUMNS);
        TypeInformation<Row> type =
                Types.ROW_NAMED(new String[] {"userName", "id"}, Types.STRING, Types.INT);
        assertThat(
                        writeRecords(
                                new ClickHouseConvertor<>(type),
                                List.of(
                                        Row.of("a", 1),
                                        createNamedRow("id", 2),
                                        Row.of("c"),
                                        Row.of("d", "4"))))
                .containsExactlyInAnyOrder("1\ta", "2\tnobody");
        assertThat(getRejectedRecords()).containsExactly("[\"c\"]", "[\"d\",\"4\"]");
    }

    @Test
    void mapsTuplesAndUnnamedRowsByPosition() throws Exception {
        createTable(COLUMNS);
        assertThat(
                        writeRecords(
                                new ClickHouseConvertor<>(Types.ROW(Types.INT, Types.STRING)),
                                List.of(Row.of(1, "a"))))
                .containsExactly("1\ta");
        WriterDriver.writeAll(
                db.createSinkBuilder(Tuple.class, "t")
                        .setOption("sink.columns", "user_name, id")
                        .build(),
                List.of(Tuple2.of("b", 2)));
        assertThat(db.queryRows("SELECT * FROM t")).containsExactlyInAnyOrder("1\ta", "2\tb");
    }

    @Test
    void acceptsNestedRowsOfDifferentShapesInOneField() throws Exception {
        assertThat(
                        writeColumn(
                                "Tuple(a Int8, b String)",
                                Types.GENERIC(Row.class),
                                Row.of(1, "x"),
                                createNamedRow("b", "y", "a", 2),
                                Row.of(3, "z", 0)))
                .containsExactly("(1,'x')", "(2,'y')");
        assertThat(deadLetters).hasSize(1);
    }

    @Test
    void nestedNameBasedRowRequiresNamedTuple() throws Exception {
        assertThat(
                        writeColumn(
                                "Tuple(Int8, Int8)",
                                Types.GENERIC(Row.class),
                                createNamedRow("z", 1, "a", 2)))
                .isEmpty();
        assertThat(deadLetters).hasSize(1);
    }

    @Test
    void keepsRowKindsAlignedAfterBadRow() throws Exception {
        db.executeSql(
                "CREATE TABLE t (id Int32, v String, version UInt64, is_deleted UInt8) ENGINE = ReplacingMergeTree(version, is_deleted) ORDER BY id");
        TypeInformation<Row> type =
                Types.ROW_NAMED(new String[] {"id", "v"}, Types.INT, Types.STRING);
        writeRecords(
                new ClickHouseConvertor<>(type),
                List.of(
                        Row.of(1, "a"),
                        Row.ofKind(RowKind.DELETE, 9, "\ud83d"),
                        Row.of(2, "b"),
                        Row.ofKind(RowKind.DELETE, 1, "a")));
        assertThat(db.queryRows("SELECT id, v FROM t FINAL")).containsExactly("2\tb");
    }

    private static final class Mapper extends DataMapper<Integer> {
        private static final long serialVersionUID = 1L;

        @Override
        public void toMap(Integer id, Map<String, Object> map) {
            map.put("key", id);
            map.put("unbound", new Object());
            map.put("day", ZonedDateTime.parse("2025-01-15T00:30+14:00"));
            map.put("pair", new Object[] {1L, "x"});
            if (id == 1) {
                map.put("note", "first");
            }
        }

        @Override
        public List<ColumnBinding> bindings() {
            return List.of(
                    ColumnBinding.scalar("key", "id", ClickHouseDataType.Int32),
                    ColumnBinding.scalar("note", "note", ClickHouseDataType.String, true, true),
                    ColumnBinding.scalar("day", "day", ClickHouseDataType.Date, true, false),
                    ColumnBinding.dateTime64("day", "at", 0, "UTC"),
                    ColumnBinding.tuple(
                            "pair",
                            "pair",
                            ClickHouseColumn.of("", "Int64"),
                            ClickHouseColumn.of("", "String")));
        }
    }

    @Test
    void dataMapperWritesItsBindings() throws Exception {
        ClickHouseConvertor<Integer> convertor =
                new ClickHouseConvertor<>(Integer.class, new Mapper());
        createTable(
                "id Int32, note LowCardinality(Nullable(String)), day Nullable(Date), at DateTime64(0, 'UTC'), pair Tuple(Int64, String)");
        String expectedSuffix = "\t2025-01-14\t2025-01-14 10:30:00\t(1,'x')";
        assertThat(writeRecords(convertor, List.of(1, 2)))
                .containsExactly("1\tfirst" + expectedSuffix, "2\t\\N" + expectedSuffix);
        createTable("id Int32");
        assertThatThrownBy(() -> writeRecords(convertor, List.of()))
                .hasMessageContainingAll("note", "pair");
    }

    @Test
    void convertorsWorkAfterJobSerialization() throws Exception {
        createTable(
                "id Int32, note Nullable(String), day Date, at DateTime, pair Tuple(Int64, String)");
        TypeInformation<Row> type = Types.ROW_NAMED(new String[] {"id"}, Types.INT);
        StreamExecutionEnvironment env = Cluster.createEnv();
        env.fromSequence(1, 2)
                .map(Long::intValue)
                .sinkTo(
                        db.createSinkBuilder(
                                        new ClickHouseConvertor<>(Integer.class, new Mapper()), "t")
                                .build());
        env.fromSequence(3, 4)
                .map(id -> Row.of(id.intValue()), type)
                .rebalance()
                .sinkTo(db.createSinkBuilder(new ClickHouseConvertor<>(type), "t").build());
        env.execute();
        assertThat(db.queryRows("SELECT id FROM t ORDER BY id"))
                .containsExactly("1", "2", "3", "4");
    }
}
