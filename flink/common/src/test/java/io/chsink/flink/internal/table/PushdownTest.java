package io.chsink.flink.internal.table;

import static io.chsink.flink.internal.table.Results.queryRows;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseSource;
import io.chsink.flink.testing.Database;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** -Dchsink.pushdown.rounds=N runs more seeds, of {@link #PREDICATE_COUNT} predicates each. */
class PushdownTest {
    private static final int PREDICATE_COUNT = 12;
    private static final int ROW_COUNT = 400;
    private static final String[] OPERATORS = {"=", "<>", "<", "<=", ">", ">="};
    private static final String FLOATS = "nan|inf|-inf|0.|-0.|0.1|-1.5|16777217|1e30";
    private static final String FLOAT_LITERALS =
            "0|0.0|0E0|0.1|0.1E0|-1.5|16777217|CAST(0.1 AS FLOAT)";
    private static final String STRINGS =
            "''|'a'|'A'|'a '|'ab'|'a%'|'it''s'|'é'|'\uFFFD'|'😀'|''' OR 1 --'|'{p0:String}'";

    /** The name, the ClickHouse type, the Flink type, the stored values, and Flink's literals. */
    private static final String[][] COLUMNS = {
        {
            "i",
            "Nullable(Int16)",
            "INT",
            "NULL|-32768|-1|0|1|2|32767",
            "-1|0|2|1.5|40000|1E0|3000000000"
        },
        {
            "u",
            "UInt64",
            "DECIMAL(20, 0)",
            "0|1|9223372036854775808|18446744073709551615",
            "-1|1|0.5|9223372036854775807|9223372036854775808.0"
        },
        {"d", "Nullable(Float64)", "DOUBLE", "NULL|" + FLOATS, FLOAT_LITERALS},
        {"f", "Float32", "FLOAT", FLOATS, FLOAT_LITERALS},
        {"widened", "Float32", "DOUBLE", FLOATS, FLOAT_LITERALS},
        {
            "price",
            "Decimal(9, 3)",
            "DECIMAL(9, 2)",
            "'-1.239'|'0'|'1.23'|'1.235'",
            "-1.23|0|1.23|1.234|99999999999"
        },
        {"s", "Nullable(String)", "STRING", "NULL|'a\\\\'|" + STRINGS, "'a\\'|" + STRINGS},
        {"padded", "FixedString(3)", "STRING", "''|'a'|'ab'|'abc'", "''|'a'|'abc'|'abcd'"},
        {"e", "Enum8('b' = 1, 'a' = 2, 'c' = 3)", "STRING", "'a'|'b'|'c'", "'a'|'b'|'bb'|'1'"},
        {"ip", "IPv4", "STRING", "'9.0.0.1'|'10.0.0.1'", "'9.0.0.1'|'010.0.0.1'|'a'"},
        {"b", "Nullable(Bool)", "BOOLEAN", "NULL|true|false", "TRUE|FALSE"},
        {
            "dt",
            "Date",
            "DATE",
            "'1970-01-01'|'2025-01-15'|'2149-06-06'",
            "DATE '1969-12-31'|DATE '2025-01-15'|DATE '2200-01-01'"
        },
        {
            "instant",
            "DateTime64(3, 'Asia/Tokyo')",
            "TIMESTAMP_LTZ(3)",
            "'2025-01-15 21:00:00.789'|'2025-01-16 04:00:00'|'2025-01-16 11:00:00'|'1960-01-01 00:00:00'",
            "TO_TIMESTAMP_LTZ(1736942400789, 3)|CAST(TIMESTAMP '2025-01-15 12:00:00' AS TIMESTAMP_LTZ(3))"
        },
        {
            // 02:30 occurs twice on this day.
            "local_time",
            "DateTime('Europe/Madrid')",
            "TIMESTAMP(6)",
            "0|1761438600|1761440400|1761442200|1761445800",
            "TIMESTAMP '2025-10-26 02:30:00'|TIMESTAMP '2025-10-26 02:15:00.5'|TIMESTAMP '1900-01-01 00:00:00'"
        },
    };

    @RegisterExtension final Database db = new Database();

    @Test
    void randomPredicatesSelectTheSameRowsAsWithoutPushdown() {
        createRandomTable();
        SqlSession sql = new SqlSession(db).declareTable("t", formatColumns(2));
        sql.tables.getConfig().set("table.local-time-zone", "America/Denver");
        // Flink cannot push anything into a DataStream.
        RowType type =
                (RowType)
                        sql.tables
                                .from("t")
                                .getResolvedSchema()
                                .toSourceRowDataType()
                                .getLogicalType();
        var source =
                ClickHouseSource.forRowData(type)
                        .setClickHouseClientConfig(db.createConfig("t"))
                        .build();
        sql.tables.createTemporaryView(
                "unpushed", sql.env.fromSource(source, WatermarkStrategy.noWatermarks(), "t"));

        for (int seed = 0; seed < Integer.getInteger("chsink.pushdown.rounds", 1); seed++) {
            Random random = new Random(seed);
            List<String> predicates =
                    new ArrayList<>(
                            List.of(
                                    "instant = TO_TIMESTAMP_LTZ(1736942400789, 3)",
                                    "d > 0.1",
                                    "s = ''' OR 1 --'"));
            while (predicates.size() < PREDICATE_COUNT) {
                predicates.add(createPredicate(random, random.nextInt(3)));
            }
            Map<String, List<String>> ids =
                    queryRows(
                                    sql,
                                    formatUnion("t", predicates)
                                            + " UNION ALL "
                                            + formatUnion("unpushed", predicates))
                            .stream()
                            .map(row -> row.split(", "))
                            .collect(
                                    Collectors.groupingBy(
                                            row -> row[0],
                                            Collectors.mapping(
                                                    row -> row[1], Collectors.toList())));
            assertThat(ids).containsKeys("t0", "t1", "t2");
            for (int i = 0; i < predicates.size(); i++) {
                assertThat(ids.getOrDefault("t" + i, List.of()))
                        .as("seed %d: %s", seed, predicates.get(i))
                        .containsExactlyInAnyOrderElementsOf(
                                ids.getOrDefault("unpushed" + i, List.of()));
            }
        }
    }

    /** Reading the column "tiny" of the last row, or the column "wrong" at all, would fail. */
    @Test
    void serverAppliesProjectionFiltersAndLimitAlsoInACompiledPlan() throws Exception {
        db.executeSql(
                "CREATE TABLE t (id Int64, tiny Int32, s String, d Float64, ts DateTime('UTC'),"
                        + " wrong Array(Int8)) ENGINE = MergeTree ORDER BY id");
        db.executeSql(
                "INSERT INTO t VALUES (1, 1, 'abc', 1, 1000, []), (2, 2, 'b', 2, 2000, []),"
                        + " (3, 300, 'c', 3, 3000, [])");
        db.executeSql("CREATE TABLE target (tiny Int8) ENGINE = Memory");
        String columns =
                "id BIGINT, tiny TINYINT, s STRING, d DOUBLE, ts TIMESTAMP_LTZ(3), wrong INT";
        SqlSession sql =
                new SqlSession(db)
                        .declareTable("t", columns)
                        .declareTable("target", "tiny TINYINT");
        sql.tables.getConfig().set("table.local-time-zone", "Asia/Tokyo");
        String insert =
                Stream.of(
                                "WHERE 2 > id",
                                "WHERE s LIKE 'ab%' AND CHAR_LENGTH(s) = 3",
                                "WHERE id IN (1, 7, 9) OR s IS NULL",
                                "WHERE NOT (d >= 1.5 OR UPPER(s) = 'X')",
                                "WHERE ts < TO_TIMESTAMP_LTZ(1500000, 3)",
                                "LIMIT 1")
                        .map(clause -> "(SELECT tiny FROM t " + clause + ")")
                        .collect(joining(" UNION ALL ", "INSERT INTO target ", ""));

        sql.runCompiled(insert, sql);

        assertThat(db.queryRows("SELECT tiny FROM target")).hasSize(6).containsOnly("1");
    }

    private void createRandomTable() {
        db.executeSql(
                "CREATE TABLE t ("
                        + formatColumns(1)
                        + ") ENGINE = MergeTree ORDER BY (e, instant, f)"
                        + " SETTINGS index_granularity = 8");
        Random random = new Random(0);
        List<String> rows = new ArrayList<>();
        for (int id = 0; id < ROW_COUNT; id++) {
            rows.add(
                    Stream.of(COLUMNS)
                            .map(column -> chooseValue(random, column[3]))
                            .collect(joining(", ", "(" + id + ", ", ")")));
        }
        db.executeSql("INSERT INTO t VALUES " + String.join(", ", rows));
    }

    private static String formatColumns(int typeIndex) {
        return Stream.of(COLUMNS)
                .map(column -> column[0] + " " + column[typeIndex])
                .collect(joining(", ", "id INT, ", ""));
    }

    private static String formatUnion(String table, List<String> predicates) {
        return IntStream.range(0, predicates.size())
                .mapToObj(
                        i ->
                                String.format(
                                        "SELECT '%s%d', id FROM %s WHERE %s",
                                        table, i, table, predicates.get(i)))
                .collect(joining(" UNION ALL "));
    }

    private static String createPredicate(Random random, int depth) {
        if (depth > 0) {
            String format =
                    chooseValue(
                            random,
                            "(%s AND %s)|(%s OR %s)|NOT (%s AND %s)|NOT (%s OR %s)"
                                    + "|((%s) IS NOT TRUE AND %s)|((%s) IS FALSE OR %s)");
            return String.format(
                    format, createPredicate(random, depth - 1), createPredicate(random, depth - 1));
        }
        String[] column = COLUMNS[random.nextInt(COLUMNS.length)];
        String name = column[0];
        String first = chooseValue(random, column[4]);
        String second = chooseValue(random, column[4]);
        String operator = OPERATORS[random.nextInt(OPERATORS.length)];
        String negation = random.nextBoolean() ? " NOT" : "";
        switch (random.nextInt(8)) {
            case 0:
                return name + " IS" + negation + " NULL";
            case 1:
                return name + negation + " IN (" + first + ", " + second + ")";
            case 2:
                return name + negation + " BETWEEN " + first + " AND " + second;
            case 3:
                return first + " " + operator + " " + name;
            case 4:
                return chooseValue(random, "b|s LIKE 'a%'|s NOT LIKE 'a%'|padded LIKE 'a_%'");
            default:
                return name + " " + operator + " " + first;
        }
    }

    private static String chooseValue(Random random, String alternatives) {
        String[] values = alternatives.split("\\|");
        return values[random.nextInt(values.length)];
    }
}
