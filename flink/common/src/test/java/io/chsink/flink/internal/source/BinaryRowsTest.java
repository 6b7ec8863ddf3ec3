package io.chsink.flink.internal.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Database;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Flink groups and joins by the bytes of nested values, so they must be those that it writes. */
class BinaryRowsTest {
    /** Each Flink type, and an expression of the signed number {@code n}. */
    private static final String[][] VALUES = {
        {"BOOLEAN", "n % 2 = 0"},
        {"TINYINT", "n % 128"},
        {"SMALLINT", "n"},
        {"INT", "n * 1000"},
        {"BIGINT", "n * 1000000000000"},
        {"FLOAT", "toFloat32(n / 3)"},
        {"DOUBLE", "n / 3"},
        {"DECIMAL(18, 2)", "toDecimal64(n, 2)"},
        {"DECIMAL(38, 0)", "bitShiftLeft(toInt128(sign(n)), abs(n) % 120) - n % 2"},
        {"STRING", "repeat('x', abs(n) % 20)"},
        {"BYTES", "repeat(unhex('FF'), abs(n) % 20)"},
        {"DATE", "toDate32(0) + n"},
        {"TIMESTAMP(3)", "fromUnixTimestamp64Milli(toInt64(n) * 1001)"},
        {"TIMESTAMP_LTZ(9)", "fromUnixTimestamp64Nano(toInt64(n) * 123456789)"},
    };

    @RegisterExtension final Database db = new Database();

    @Test
    void rowsHaveTheBytesOfFlinksWritersAndOutliveTheSource() throws IOException {
        List<String> fields = new ArrayList<>();
        List<String> columns = new ArrayList<>();
        for (String[] value : VALUES) {
            String nullable = "if(n % 11 = 3, NULL, " + value[1] + ")";
            for (String[] shape :
                    new String[][] {
                        {"$", "$"},
                        {"ARRAY<$>", "arrayMap(n -> $, arrayMap(i -> n + i, range(abs(n) % 35)))"},
                        {"MAP<STRING, $>", "map(toString(n), $)"},
                        {"ROW<a $, b ARRAY<ARRAY<$>>>", "tuple($, [[$], []])"},
                        {"ARRAY<ROW<a $>>", "[tuple($)]"},
                    }) {
                columns.add(shape[1].replace("$", nullable) + " AS c" + fields.size());
                fields.add("c" + fields.size() + " " + shape[0].replace("$", value[0]));
            }
        }
        String query =
                "SELECT "
                        + String.join(", ", columns)
                        + " FROM (SELECT toInt32(number) - 600 AS n FROM numbers(1200))";
        db.executeSql("CREATE TABLE t ENGINE = MergeTree ORDER BY () AS " + query);
        RowType type =
                (RowType)
                        LogicalTypeParser.parse(
                                "ROW<" + String.join(", ", fields) + ">",
                                getClass().getClassLoader());

        List<RowData> rows = readRows(type);

        assertThat(rows).hasSize(1200);
        for (RowData row : rows) {
            // A reused writer leaves stale bytes in the padding of arrays.
            RowData expected =
                    new RowDataSerializer(type).toBinaryRow((RowData) toGeneric(type, row));
            assertThat(row).isEqualTo(expected);
        }
    }

    private List<RowData> readRows(RowType type) throws IOException {
        Map<String, String> options =
                Map.of("url", db.getUrl(), "database", db.getName(), "table", "t");
        CacheInputFormat input = new CacheInputFormat(new ReadSpec(options, type));
        List<RowData> rows = new ArrayList<>();
        input.open(null);
        while (!input.reachedEnd()) {
            rows.add(input.nextRecord(null));
        }
        input.close();
        return rows;
    }

    /** Flink would copy the bytes of a nested value that is still binary. */
    private static Object toGeneric(LogicalType type, Object value) {
        List<LogicalType> children = type.getChildren();
        if (value instanceof RowData) {
            GenericRowData row = new GenericRowData(children.size());
            for (int i = 0; i < children.size(); i++) {
                Object field =
                        RowData.createFieldGetter(children.get(i), i)
                                .getFieldOrNull((RowData) value);
                row.setField(i, toGeneric(children.get(i), field));
            }
            return row;
        } else if (value instanceof ArrayData) {
            return new GenericArrayData(toElements(children.get(0), (ArrayData) value));
        } else if (value instanceof MapData) {
            MapData map = (MapData) value;
            return new GenericMapData(
                    Collections.singletonMap(
                            toElements(children.get(0), map.keyArray())[0],
                            toElements(children.get(1), map.valueArray())[0]));
        }
        return value;
    }

    private static Object[] toElements(LogicalType type, ArrayData array) {
        Object[] elements = new Object[array.size()];
        for (int i = 0; i < elements.length; i++) {
            elements[i] =
                    toGeneric(type, ArrayData.createElementGetter(type).getElementOrNull(array, i));
        }
        return elements;
    }
}
