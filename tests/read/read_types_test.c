/* Each writable type reads back equal, and conversions to requested types check their ranges. */
#include <stdio.h>

#include "support/reading.h"
#include "support/values.h"

#define EXPERIMENTAL_TYPES                                                                         \
    "clickhouse.server.allow_experimental_variant_type=1",                                         \
        "clickhouse.server.allow_experimental_dynamic_type=1"

/* Scans `t` in small batches, and writes them to an empty copy of it, which must then be equal. */
static void assert_copy_is_equal(const char *fields) {
    run_sql("CREATE OR REPLACE TABLE copy AS t SETTINGS allow_experimental_variant_type = 1, "
            "allow_experimental_dynamic_type = 1");
    open_source(fields, OPTIONS(EXPERIMENTAL_TYPES));
    chsink_stream *stream = NULL;
    assert_ok(chsink_stream_open(fixture.sink, &(chsink_stream_options){.table = "copy"}, &stream,
                                 &error));
    struct ArrowSchema schema;
    assert_ok(chsink_source_get_schema(source, &schema, &error));
    chsink_scan *scan = NULL;
    assert_ok(
        chsink_scan_open(source, &(chsink_scan_options){.batch_row_count = 23}, &scan, &error));
    for (struct ArrowArray batch;; batch.release(&batch)) {
        assert_ok(chsink_scan_read_batch(scan, &batch, NULL, &error));
        if (batch.release == NULL) break;
        assert_ok(chsink_write_arrow(stream, &schema, &batch, NULL, &error));
    }
    chsink_scan_close(scan);
    schema.release(&schema);
    assert_ok(flush_sink());
    chs_buffer expected = {0};
    chs_buffer_append_string(&expected, run_sql("SELECT * FROM t ORDER BY n FORMAT JSONEachRow"));
    assert_sql(chs_buffer_get_string(&expected),
               "SELECT * FROM copy ORDER BY n FORMAT JSONEachRow");
    chs_buffer_free(&expected);
}

static void create_random_table(const char *columns) {
    run_sql("CREATE OR REPLACE TABLE random (%s) ENGINE = GenerateRandom(1, 200, 3)", columns);
    run_sql("CREATE OR REPLACE TABLE t (n UInt64, %s) ENGINE = MergeTree ORDER BY n", columns);
    run_sql("INSERT INTO t SELECT rowNumberInAllBlocks(), * FROM (SELECT * FROM random LIMIT 100)");
}

static void test_scalars_read_back_equal_also_as_text(void **state) {
    (void)state;
    static const char *const types[] = {"Int8",
                                        "UInt8",
                                        "Int16",
                                        "UInt16",
                                        "Int32",
                                        "UInt32",
                                        "Int64",
                                        "UInt64",
                                        "Int128",
                                        "UInt128",
                                        "Int256",
                                        "UInt256",
                                        "Float32",
                                        "Float64",
                                        "Decimal(9, 2)",
                                        "Decimal(18, 18)",
                                        "Decimal(38, 5)",
                                        "Decimal(76, 20)",
                                        "String",
                                        "FixedString(3)",
                                        "Date",
                                        "DateTime",
                                        "DateTime64(2, 'Asia/Tokyo')",
                                        "DateTime64(9)",
                                        "UUID",
                                        "IPv4",
                                        "IPv6",
                                        "Bool",
                                        "Enum8('a' = -1, 'b' = 7)",
                                        "Enum16('c' = 300)"};
    chs_buffer columns = {0};
    chs_buffer fields = {0};
    chs_buffer_append_string(&fields, "n u");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        chs_buffer_printf(&columns, "%sa%zu %s, b%zu Nullable(%s)", i > 0 ? ", " : "", i, types[i],
                          i, types[i]);
        chs_buffer_printf(&fields, ";a%zu u;b%zu u", i, i);
    }
    create_random_table(chs_buffer_get_string(&columns));
    assert_copy_is_equal(NULL);
    assert_copy_is_equal(chs_buffer_get_string(&fields));
    chs_buffer_free(&columns);
    chs_buffer_free(&fields);
}

static void test_containers_read_back_equal(void **state) {
    (void)state;
    create_random_table(
        "a Array(Array(Nullable(String))), b Map(LowCardinality(String), Array(Nullable(Int16))), "
        "c Tuple(x UUID, y Tuple(Date, Array(IPv6))), d Array(LowCardinality(Nullable(String))), "
        "e LowCardinality(FixedString(2)), f Array(Tuple(k Bool, v Map(UInt8, String)))");
    assert_copy_is_equal(NULL);
    run_sql(
        "CREATE OR REPLACE TABLE t (n UInt8, p MultiPolygon, s SimpleAggregateFunction(max, Int8), "
        "v Variant(Array(Int64), Int64, String), d Dynamic) ENGINE = MergeTree ORDER BY n "
        "SETTINGS index_granularity = 8192 SETTINGS allow_experimental_variant_type = 1, "
        "allow_experimental_dynamic_type = 1");
    run_sql("INSERT INTO t VALUES (1, [[[(1, 2.5)]]], -1, 5, 'x'), (2, [], 0, [1], NULL), "
            "(3, [], 0, NULL, [1.5]), (4, [], 0, 'x', [])");
    assert_copy_is_equal(NULL);
}

static void test_types_of_newer_releases_read_back_equal(void **state) {
    (void)state;
    if (server_is_before(26, 1)) skip();
    run_sql("CREATE TABLE t (n UInt8, j JSON(a UInt8), b BFloat16, t Time, u Time64(4), "
            "l Array(JSON), d Dynamic) ENGINE = MergeTree ORDER BY t");
    run_sql("INSERT INTO t VALUES (1, '{\"a\":1,\"b\":{\"c\":[9007199254740993]}}', 1.5, "
            "'-100:00:01', '-00:00:00.0001', ['{\"x\":\"/\"}'], '{\"y\":1}'::JSON), "
            "(2, '{}', -3e38, '12:00:00', '999:59:59.9999', [], 1)");
    assert_copy_is_equal(NULL);
    size_t split_count = 0;
    open_source("n C", NO_OPTIONS);
    assert_string_equal(scan_with_restarts(1, 1, NULL, &split_count), "[1]\n[2]\n");
    open_source("t ttm", NO_OPTIONS);
    assert_fails(try_scan((chsink_scan_options){0}, NULL), CHSINK_ERR_BAD_ROW, "-100:00:01");
}

static void test_conversions_check_ranges(void **state) {
    (void)state;
    /* An expression, the requested type, and the value or a part of the error. */
    static const char *const cases[][3] = {
        {"toUInt64(-1)", "d:38,9", "18446744073709551615.000000000"},
        {"toUInt64(-1)", "l", "Column v: 18446744073709551615 does not fit"},
        {"toInt16(-1)", "S", "-1 does not fit"},
        {"toInt16(128)", "c", "128 does not fit"},
        {"toUInt256(5)", "c", "5"},
        {"toInt8(-5)", "d:40,1,256", "-5.0"},
        {"toUInt8(2)", "b", "2 does not fit"},
        {"toInt128(1)", "c arrow.bool8", "true"},
        {"toDecimal32(-1.29, 2)", "d:2,1,32", "-1.2"},
        {"toDecimal32(10, 2)", "d:4,3,64", "10.00 does not fit"},
        {"toDecimal128(10, 2)", "d:5,3,64", "10.000"},
        {"toDecimal32(0.1, 1)", "g", "0.1"},
        {"toFloat32(0.1)", "g", "0.10000000149011612"},
        {"1e39", "f", "does not fit"},
        {"nan", "f", "\"nan\""},
        {"CAST(-3, 'Enum(''x'' = -3)')", "i", "-3"},
        {"toFixedString('a', 2)", "z", "\"a\\u0000\""},
        {"'abc'", "w:2", "\"abc\" does not fit"},
        {"toIPv4('1.2.3.4')", "z chsink.ip", "\"1.2.3.4\""},
        {"toDateTime64(-0.0005, 4)", "tsm:UTC", "\"1969-12-31T23:59:59.999Z\""},
        {"toDateTime64('2299-01-01', 3, 'UTC')", "tsn:UTC", "does not fit"},
        {"toDateTime64('2299-01-01', 3, 'UTC')", "w:16 chsink.instant", "\"2299-01-01T00:00:00Z\""},
        {"toDateTime(0, 'Asia/Tokyo')", "tsm:", "\"1970-01-01 09:00:00\""},
        {"toDate(1)", "w:16 chsink.datetime", "\"1970-01-02 00:00:00\""},
        {"nullIf(materialize(300), 300)", "c", "null"},
        {"NULL", "tdD", "null"},
        {"'1'", "l", "cannot read String as an integer"},
        {"'1'", "U", "cannot read String"},
        {"sumState(1)", "z", "cannot read the type AggregateFunction"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char option[128];
        char field[64];
        (void)snprintf(option, sizeof option, "scan.query=SELECT %s AS v", cases[i][0]);
        (void)snprintf(field, sizeof field, "v %s", cases[i][1]);
        chs_buffer rows = {0};
        chsink_source_options options = {.schema = &make_schema(field)->schema};
        if (try_open_source(options, OPTIONS(option)) != CHSINK_OK ||
            try_scan((chsink_scan_options){0}, &rows) != CHSINK_OK) {
            assert_contains(error.message, cases[i][2]);
            assert_true(strstr(cases[i][2], "not ") != NULL);
            continue;
        }
        (void)snprintf(field, sizeof field, "[%s]\n", cases[i][2]);
        assert_string_equal(sort_rows(&rows), field);
    }
}

static void test_fields_match_columns_as_when_writing(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (user_id Nullable(Int8), e Int8 EPHEMERAL, m Int8 MATERIALIZED 7, "
            "n Nested(x Int8, y String), p Tuple(a Int8, b Int8), s AggregateFunction(sum, Int8), "
            "at DateTime('UTC')) ENGINE = MergeTree ORDER BY m");
    run_sql("INSERT INTO t (p, `n.x`, `n.y`) SELECT (2, 3), [1], ['z']");
    arrow *schema = make_schema("s z;userId l;e l;m l;at tss:");
    arrow_add_child(schema, "p", make_schema("B l"));
    arrow_add_child(schema, "n",
                    arrow_add_child(arrow_new("+l", 0, 0, NULL), "", make_schema("y u;x l")));
    chsink_source_options options = {
        .schema = &schema->schema, .projection = (size_t[]){6, 5, 4, 3, 3, 2, 1}, 7, 0};
    assert_ok(try_open_source(options, OPTIONS("sink.timezone=GMT+08:00")));
    assert_string_equal(scan_all_rows(), "[[{\"y\":\"z\",\"x\":1}],{\"B\":3},"
                                         "\"1970-01-01 08:00:00\",7,7,null,null]\n");
    chsink_result *columns = NULL;
    assert_ok(chsink_source_describe(source, &columns, &error));
    assert_string_equal(chsink_result_cell(columns, 6, 0).data, "user_id");
    assert_string_equal(chsink_result_cell(columns, 6, 1).data, "Nullable(Int8)");
    assert_string_equal(chsink_result_cell(columns, 6, 2).data, "BIGINT");
    chsink_result_free(columns);

    open_source("user_id! l", NO_OPTIONS);
    assert_fails(try_scan((chsink_scan_options){0}, NULL), CHSINK_ERR_BAD_ROW, "not nullable");
    options = (chsink_source_options){.schema = &make_schema("missing l")->schema};
    assert_fails(try_open_source(options, NO_OPTIONS), CHSINK_ERR_SCHEMA, "the field missing");
    assert_fails(try_open_source(options, OPTIONS("table=none")), CHSINK_ERR_SCHEMA, "not exist");
}

static void test_batches_of_large_rows_are_bounded(void **state) {
    (void)state;
    run_sql("CREATE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT number AS n, "
            "repeat('x', 500000) AS s FROM numbers(30)");
    open_source(NULL, NO_OPTIONS);
    chsink_scan *scan = NULL;
    assert_ok(chsink_scan_open(source, NULL, &scan, &error));
    struct ArrowArray batch;
    assert_ok(chsink_scan_read_batch(scan, &batch, NULL, &error));
    chsink_scan_close(scan);
    assert_in_range(batch.length, 1, 10);
    batch.release(&batch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        READ_TEST(test_scalars_read_back_equal_also_as_text),
        READ_TEST(test_containers_read_back_equal),
        READ_TEST(test_types_of_newer_releases_read_back_equal),
        READ_TEST(test_conversions_check_ranges),
        READ_TEST(test_fields_match_columns_as_when_writing),
        READ_TEST(test_batches_of_large_rows_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
