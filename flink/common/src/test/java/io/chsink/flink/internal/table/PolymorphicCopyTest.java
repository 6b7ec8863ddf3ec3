package io.chsink.flink.internal.table;

import static org.apache.flink.table.api.ExplainDetail.JSON_EXECUTION_PLAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Database;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Copies of Variant, Dynamic and Geometry columns through the catalog. */
class PolymorphicCopyTest {
    private static final String VARIANT =
            "Variant(Int8, Int64, String, Enum8('1' = 7), DateTime('Asia/Tokyo'), Array(Date))";
    private static final List<String> VARIANT_VALUES =
            List.of(
                    "NULL",
                    "1::Int8",
                    "1::Int64",
                    "'1'::Enum8('1' = 7)",
                    "5::DateTime('Asia/Tokyo')",
                    "[toDate(3)]");
    private static final List<String> DYNAMIC_VALUES =
            List.of(
                    "NULL",
                    "1::UInt8",
                    "toUInt256(-1)",
                    "'1'",
                    "unhex('FF00')",
                    "toFixedString('a', 3)",
                    "toLowCardinality('a')",
                    "true",
                    "toFloat32(nan)",
                    "-0.",
                    "toDecimal32(-1.5, 3)",
                    "toDateTime64(-1.25, 3, 'UTC')",
                    "toDate32('1900-01-01')",
                    "toUUID('01234567-89ab-cdef-0123-456789abcdef')",
                    "toIPv6('1.2.3.4')",
                    "[]",
                    "[NULL]",
                    "[1, NULL]",
                    "[1::Int16::Dynamic, NULL, 'a'::Dynamic]",
                    "map(1, (2, 'a')::Tuple(x Int8, y String))",
                    "(1, 2)::Point",
                    "'{\"a\":1}'::JSON");

    @RegisterExtension final Database db = new Database();

    @BeforeEach
    void requireVariant() {
        assumeFalse(db.isBefore(25, 8), "Variant is experimental, or Dynamic is not flattened");
    }

    private SqlSession createSession(Map<String, String> configuration) {
        SqlSession sql = new SqlSession(db, configuration).createCatalog("scan.parallelism=2");
        sql.tables.useCatalog("ch");
        return sql;
    }

    private void insertSourceRows() {
        StringBuilder select = new StringBuilder();
        for (int i = 0; i < DYNAMIC_VALUES.size(); i++) {
            select.append(i > 0 ? " UNION ALL " : "")
                    .append(
                            String.format(
                                    "SELECT %d AS id, CAST(%s, $$%s$$) AS v, CAST(%s, 'Dynamic') AS d",
                                    i,
                                    VARIANT_VALUES.get(i % VARIANT_VALUES.size()),
                                    VARIANT,
                                    DYNAMIC_VALUES.get(i)));
        }
        db.executeSql(
                "INSERT INTO source SELECT id, v, d, [d, NULL], map('k', (toString(id), [v], d)) FROM ("
                        + select
                        + ") SETTINGS cast_string_to_dynamic_use_inference = 0");
    }

    /** RowBinary includes each value's type. */
    private List<String> queryTypedRows(String table, String condition) {
        return db.queryRows(
                "SELECT id, dynamicType(d), hex(formatRow('RowBinary', v, d, a, m)) FROM "
                        + table
                        + " WHERE "
                        + condition
                        + " ORDER BY id");
    }

    @Test
    @AnyFlink
    void copyKeepsTypesWhileOtherSinksOfTheScanGetText() throws Exception {
        db.executeSql(
                String.format(
                        "CREATE TABLE source (id Int32, v %1$s, d Dynamic, a Array(Dynamic),"
                                + " m Map(String, Tuple(s String, v Array(%1$s), d Dynamic)))"
                                + " ENGINE = MergeTree ORDER BY tuple()",
                        VARIANT));
        insertSourceRows();
        db.executeSql("CREATE TABLE copy AS source");
        db.executeSql("CREATE TABLE filtered AS source ENGINE = ReplacingMergeTree ORDER BY id");
        db.executeSql(
                "CREATE TABLE mixed (s Nullable(String), w Dynamic, x Dynamic) ENGINE = Memory");

        createSession(Map.of())
                .run(
                        "INSERT INTO copy SELECT * FROM source",
                        "INSERT INTO filtered SELECT * FROM source WHERE id > 2",
                        "INSERT INTO mixed SELECT d, v, CAST(id AS STRING) FROM source");

        assertThat(queryTypedRows("copy", "1"))
                .hasSameSizeAs(DYNAMIC_VALUES)
                .isEqualTo(queryTypedRows("source", "1"));
        assertThat(queryTypedRows("filtered", "1")).isEqualTo(queryTypedRows("source", "id > 2"));
        assertThat(
                        db.executeSql(
                                "SELECT s, dynamicType(w), dynamicType(x) FROM mixed WHERE x::String = '1'"))
                .isEqualTo("1\tInt8\tString");
    }

    @Test
    void compiledBatchOrStreamingCopyKeepsGeometryTypes() throws Exception {
        assumeFalse(db.isBefore(25, 11), "Geometry is an alias of String");
        db.executeSql("CREATE TABLE source (g Geometry) ENGINE = Memory");
        db.executeSql(
                "INSERT INTO source SELECT [(1, 2)]::Ring::Geometry"
                        + " UNION ALL SELECT [(1, 2)]::LineString::Geometry");
        db.executeSql("CREATE TABLE copy AS source");
        String insert = "INSERT INTO copy SELECT * FROM source";

        createSession(Map.of()).runCompiled(insert, createSession(Map.of()));
        createSession(Map.of("execution.runtime-mode", "BATCH")).run(insert);

        assertThat(db.queryRows("SELECT concat(variantType(g)::String, toString(g)) FROM copy"))
                .containsExactlyInAnyOrder(
                        "Ring[(1,2)]", "Ring[(1,2)]", "LineString[(1,2)]", "LineString[(1,2)]");
    }

    /** A declared table has the plain SinkV2Provider, as a catalog table had in release 0.1.0. */
    @Test
    void polymorphicSinkColumnChangesNoOperatorId() {
        db.executeSql("CREATE TABLE t (v Dynamic, ts Nullable(DateTime64(3))) ENGINE = Memory");
        assertThat(getOperatorIds("ch." + db.getName() + ".t"))
                .containsExactlyInAnyOrderElementsOf(getOperatorIds("t"));
    }

    private Collection<OperatorID> getOperatorIds(String sinkTable) {
        SqlSession sql =
                new SqlSession(db)
                        .createCatalog()
                        .declareTable("t", "v STRING, ts TIMESTAMP_LTZ(3)");
        sql.tables.executeSql(
                "CREATE TABLE events (v STRING, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts)"
                        + " WITH ('connector' = 'datagen')");
        sql.tables
                .createStatementSet()
                .addInsertSql("INSERT INTO " + sinkTable + " SELECT * FROM events")
                .attachAsDataStream();
        return OperatorIdsTest.getIdsByName(sql.env.getStreamGraph()).values();
    }

    @Test
    void statementThatWouldLoseTypesIsRejected() {
        db.executeSql(
                "CREATE TABLE t (v Dynamic, w Dynamic, e Enum8('(Dynamic)' = 1)) ENGINE = Memory");
        db.executeSql("CREATE TABLE texts (v String) ENGINE = Memory");
        db.executeSql("CREATE TABLE paths (v JSON(a Variant(Int8, Int64))) ENGINE = Memory");
        SqlSession sql = createSession(Map.of());

        for (String insert :
                List.of(
                        "INSERT INTO t SELECT COALESCE(v, e), w, e FROM t",
                        "INSERT INTO t SELECT v, v, e FROM t",
                        "INSERT INTO t SELECT * FROM t WHERE v = 'a'",
                        "INSERT INTO t SELECT * FROM t LIMIT 1",
                        "INSERT INTO paths SELECT * FROM paths")) {
            assertThat(
                            SqlSession.getErrorText(
                                    () -> sql.tables.explainSql(insert, JSON_EXECUTION_PLAN)))
                    .contains("column v as STRING and writes to the columns [v");
        }
        sql.tables.explainSql("INSERT INTO texts SELECT UPPER(v) FROM t", JSON_EXECUTION_PLAN);
        sql.tables.explainSql("INSERT INTO t SELECT e, e, e FROM t LIMIT 1", JSON_EXECUTION_PLAN);
    }
}
