package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.RowDataConvertor;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.junit.jupiter.api.Test;

/**
 * Values that are staged in the row buffer must stay aligned with those written directly to
 * vectors.
 */
class RowBufferTest extends EncoderTestBase {
    private static final int ROW_COUNT = 6000;

    private final Random random = new Random(1);

    public static class Item {
        public short number;
        public String text;

        @Override
        public String toString() {
            return "(" + number + "," + (text == null ? "NULL" : "'" + text + "'") + ")";
        }
    }

    public static class Mixed {
        public boolean flag;
        public String ascii;
        public byte small;
        public String latin;
        public List<Item> items = new ArrayList<>();
        public String rarelyLong;
        public long large;
        public String last;
    }

    private String generateWord(String alphabet, int maxLength) {
        StringBuilder word = new StringBuilder();
        for (int remaining = random.nextInt(maxLength + 1); remaining > 0; remaining--) {
            word.append(alphabet.charAt(random.nextInt(alphabet.length())));
        }
        return word.toString();
    }

    private <T> T nullifyRandomly(T value) {
        return random.nextInt(7) == 0 ? null : value;
    }

    private static String formatRow(Object... cells) {
        List<String> texts = new ArrayList<>();
        for (Object cell : cells) {
            texts.add(cell == null ? "\\N" : cell.toString().replace(", ", ","));
        }
        return String.join("\t", texts);
    }

    @Test
    void writesObjectsWithShortLongNullAndInvalidStrings() throws Exception {
        createTable(
                "flag Bool, ascii Nullable(String), small Int8, latin String, items"
                        + " Array(Tuple(number Int16, text Nullable(String))), rarelyLong String, large Int64, last String");
        List<Mixed> rows = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        for (int i = 0; i < ROW_COUNT; i++) {
            Mixed row = new Mixed();
            row.flag = random.nextBoolean();
            row.ascii = nullifyRandomly(generateWord("abc", 15));
            row.small = (byte) random.nextInt();
            row.latin = generateWord(i % 700 == 0 ? "aéÿ\u0080" : "xyz", 15);
            for (int remaining = random.nextInt(i % 500 == 0 ? 3000 : 3);
                    remaining > 0;
                    remaining--) {
                Item item = new Item();
                item.number = (short) random.nextInt();
                item.text = nullifyRandomly(generateWord("añ", 15));
                row.items.add(item);
            }
            boolean hasNullItem = i % 97 == 50;
            if (hasNullItem) {
                row.items.add(0, null);
            }
            row.rarelyLong =
                    i % 900 == 899
                            ? "sixteen letters."
                            : generateWord(i % 1300 == 0 ? "世" : "k", 9);
            row.large = random.nextLong();
            row.last = i % 97 == 96 ? "\ud83d" : generateWord("q", 3);
            rows.add(row);
            if (i % 97 != 96 && !hasNullItem) {
                expected.add(
                        formatRow(
                                row.flag,
                                row.ascii,
                                row.small,
                                row.latin,
                                row.items,
                                row.rarelyLong,
                                row.large,
                                row.last));
            }
        }
        assertThat(writeRecords(new ClickHouseConvertor<>(Mixed.class), rows)).isEqualTo(expected);
        assertThat(getErrorMessages())
                .hasSize(ROW_COUNT - expected.size())
                .filteredOn(reason -> reason.contains("field last"))
                .hasSize(ROW_COUNT / 97);
    }

    @Test
    void writesInterleavedBinaryAndGenericRows() throws Exception {
        createTable(
                "n Nullable(Int16), s Nullable(String), b Nullable(Bool), a Array(Nullable(String))");
        RowType type =
                (RowType)
                        LogicalTypeParser.parse(
                                "ROW<n SMALLINT, s STRING, b BOOLEAN, a ARRAY<STRING>>",
                                getClass().getClassLoader());
        RowDataSerializer serializer = new RowDataSerializer(type);
        List<RowData> rows = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        for (int i = 0; i < ROW_COUNT; i++) {
            Short number = nullifyRandomly((short) random.nextInt());
            String text = nullifyRandomly(generateWord("aé", i % 1500 == 1499 ? 12 : 7));
            Boolean flag = nullifyRandomly(random.nextBoolean());
            List<String> items = new ArrayList<>();
            for (int remaining = random.nextInt(i % 50 == 0 ? 100 : 3);
                    remaining > 0;
                    remaining--) {
                items.add(nullifyRandomly(generateWord("xy", 12)));
            }
            RowData row =
                    GenericRowData.of(
                            number,
                            StringData.fromString(text),
                            flag,
                            new GenericArrayData(
                                    items.stream().map(StringData::fromString).toArray()));
            rows.add(random.nextBoolean() ? row : serializer.toBinaryRow(row).copy());
            expected.add(
                    formatRow(
                            number,
                            text,
                            flag,
                            items.stream()
                                    .map(item -> item == null ? "NULL" : "'" + item + "'")
                                    .collect(Collectors.toList())));
        }
        assertThat(writeRecords(new RowDataConvertor(type), rows)).isEqualTo(expected);
    }
}
