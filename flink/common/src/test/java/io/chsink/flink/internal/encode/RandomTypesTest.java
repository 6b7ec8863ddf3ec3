package io.chsink.flink.internal.encode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseConvertor;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * For random nested types, the sink must store what the server stores for the equivalent literals.
 */
class RandomTypesTest extends EncoderTestBase {
    private static final int FIRST_SEED = Integer.getInteger("chsink.seed", 0);
    private static final int SEED_COUNT = Integer.getInteger("chsink.seeds", 25);
    private static final int COLUMN_COUNT = 12;

    /** Parsed as an expression, a long decimal would be converted through a float. */
    private static final String INSERT =
            "INSERT INTO t SETTINGS input_format_values_interpret_expressions = 0,"
                    + " input_format_values_deduce_templates_of_expressions = 0,"
                    + " precise_float_parsing = 1 FORMAT Values";

    static IntStream getSeeds() {
        return IntStream.range(FIRST_SEED, FIRST_SEED + SEED_COUNT);
    }

    /** Before 26.7, the server parses float literals imprecisely. */
    private boolean hasExactReference(String type) {
        return db.supportsType(type) && !(type.contains("Float") && db.isBefore(26, 7));
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("getSeeds")
    void sinkStoresSameValuesAsServerParser(int seed) throws Exception {
        Random random = new Random(seed);
        List<RandomType> types =
                Stream.generate(() -> RandomType.generateType(random, 3))
                        .filter(type -> hasExactReference(type.name))
                        .limit(COLUMN_COUNT)
                        .collect(Collectors.toList());
        createTable(
                IntStream.range(0, COLUMN_COUNT)
                        .mapToObj(i -> "c" + i + " " + types.get(i).name)
                        .collect(Collectors.joining(", ")));

        List<Row> rows = new ArrayList<>();
        List<String> rowLiterals = new ArrayList<>();
        // Every eighth seed writes more than one chunk.
        for (int remainingRows = seed % 8 == 7 ? 1500 : 40; remainingRows > 0; remainingRows--) {
            List<RandomType.Value> values =
                    types.stream()
                            .map(type -> type.valueGenerator.get())
                            .collect(Collectors.toList());
            rows.add(Row.of(values.stream().map(value -> value.javaValue).toArray()));
            rowLiterals.add(
                    values.stream()
                            .map(value -> value.literal)
                            .collect(Collectors.joining(",", "(", ")")));
        }
        // In batches: the server rejects some large bodies although it accepts each of their rows.
        for (int firstRow = 0; firstRow < rowLiterals.size(); firstRow += 250) {
            String batch =
                    String.join(
                            ",",
                            rowLiterals.subList(
                                    firstRow, Math.min(rowLiterals.size(), firstRow + 250)));
            db.insertData(INSERT, batch.getBytes(UTF_8));
        }
        List<String> expected = db.queryRows("SELECT * FROM t SETTINGS max_threads = 1");

        TypeInformation<Row> declaredType =
                Types.ROW(
                        types.stream()
                                .map(type -> type.declaredType)
                                .toArray(TypeInformation<?>[]::new));
        for (ClickHouseConvertor<Row> convertor :
                List.of(
                        new ClickHouseConvertor<>(declaredType),
                        new ClickHouseConvertor<>(Row.class))) {
            List<String> actual = writeRecords(convertor, rows);
            assertThat(getErrorMessages()).isEmpty();
            assertThat(actual).hasSameSizeAs(rows);
            for (int rowIndex = 0; rowIndex < rows.size(); rowIndex++) {
                String[] actualCells = actual.get(rowIndex).split("\t", -1);
                String[] expectedCells = expected.get(rowIndex).split("\t", -1);
                for (int i = 0; i < COLUMN_COUNT; i++) {
                    assertThat(actualCells[i])
                            .as("%s from %s", types.get(i).name, rows.get(rowIndex).getField(i))
                            .isEqualTo(expectedCells[i]);
                }
            }
        }
    }
}
