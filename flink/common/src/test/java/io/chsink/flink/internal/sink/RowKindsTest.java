package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberedRow;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@AnyFlink
class RowKindsTest {
    private static final ClickHouseConvertor<Row> ROW_CONVERTOR =
            new ClickHouseConvertor<>(
                    Types.ROW_NAMED(new String[] {"n", "text"}, Types.LONG, Types.STRING));

    @RegisterExtension final Database db = new Database();

    @BeforeEach
    void createTables() {
        NumberedRow.createTable(db, "plain", 0);
        db.executeSql(
                "CREATE TABLE t (n Int64, text String, version UInt64, deleted UInt8)"
                        + " ENGINE ReplacingMergeTree(version, deleted) ORDER BY n");
    }

    @Test
    void appliesTheRowKindOfRows() throws Exception {
        WriterDriver.writeAll(
                db.createSinkBuilder(ROW_CONVERTOR, "t").setPrimaryKey("n").build(),
                List.of(
                        Row.of(1L, "a"),
                        Row.of(2L, "b"),
                        Row.ofKind(RowKind.UPDATE_AFTER, 1L, "c"),
                        Row.ofKind(RowKind.DELETE, 2L, null)));
        assertThat(db.executeSql("SELECT n, text FROM t FINAL")).isEqualTo("1\tc");
    }

    @Test
    void extractorSuppliesTheRowKindOfObjects() throws Exception {
        NumberedRow delete = NumberedRow.of(1);
        delete.text = null;
        WriterDriver.writeAll(
                db.createSinkBuilder(NumberedRow.class, "t")
                        .setRowKindExtractor(r -> r.text == null ? RowKind.DELETE : RowKind.INSERT)
                        .build(),
                List.of(NumberedRow.of(1), NumberedRow.of(2), delete));
        assertThat(db.executeSql("SELECT n FROM t FINAL")).isEqualTo("2");
    }

    @Test
    void mergeTreeAcceptsInsertsAndRejectsDeletes() throws Exception {
        var sink = db.createSinkBuilder(ROW_CONVERTOR, "plain");
        WriterDriver.writeAll(sink.build(), List.of(Row.of(0L, "row 0")));
        List<Row> delete = List.of(Row.ofKind(RowKind.DELETE, 0L, "row 0"));
        assertThatThrownBy(() -> WriterDriver.writeAll(sink.build(), delete))
                .hasMessageContaining("ReplacingMergeTree");
        assertThat(db.queryLong("SELECT count() FROM plain")).isEqualTo(1);

        sink.setExpectedRowKinds(List.of(RowKind.DELETE));
        assertThatThrownBy(() -> new WriterDriver<>(sink.build()))
                .hasMessageContaining("ReplacingMergeTree");
    }
}
