/* Compares the key evaluator with the server, on seeded rows of each type. */
#include <inttypes.h>
#include <stdlib.h>

#include "format/expression/sample_check.h"
#include "format/native/mutable_block.h"
#include "metadata/key_loader.h"
#include "metadata/table_schema.h"
#include "runtime/runtime.h"
#include "support/fixture.h"
#include "types/sql_lexer.h"

enum { ROW_COUNT = 300 };

static chs_runtime runtime;
static chs_schema *schema;
static chs_block *block;

static void open_table(const char *sent_columns) {
    chsink_config *config = chsink_config_new();
    assert_ok(chsink_config_set(config, "url", server_get_url(), &error));
    assert_ok(chsink_config_set(config, "database", server_get_database(), &error));
    assert_ok(chsink_config_set(config, "table", "t", &error));
    /* It applies to input values only. */
    assert_ok(chsink_config_set(config, "sink.timezone", "UTC", &error));
    assert_ok(chs_runtime_init(&runtime, config, NULL, &error));
    chsink_config_free(config);
    chs_table *table = NULL;
    assert_ok(chs_runtime_get_table(&runtime, NULL, &table, &error));
    assert_ok(chs_table_refresh_schema(table, runtime.session, &error));
    schema = chs_table_acquire_schema(table);
    chs_buffer sql = {0};
    chs_buffer_printf(&sql, "SELECT %s FROM t ORDER BY n FORMAT Native", sent_columns);
    assert_ok(chs_block_decode(server_query_bytes(chs_buffer_get_string(&sql)), &block, &error));
    chs_buffer_free(&sql);
}

static int close_table(void **state) {
    chs_block_free(block);
    chs_schema_release(schema);
    chs_runtime_free(&runtime);
    return fixture_teardown(state);
}

/* `columns` may use the row number n, and the pseudo-random UInt64 r. */
static void create_rows(const char *columns) {
    run_sql("CREATE TABLE t ENGINE = Memory AS WITH sipHash64(7, number) AS r "
            "SELECT number AS n, %s FROM numbers(%d)",
            columns, ROW_COUNT);
    open_table("*");
}

static chs_key_expression *load_key(const char *sql) {
    chs_key_expression *key = NULL;
    assert_ok(chs_load_key_expression(runtime.catalog, runtime.session, schema, sql, &key, &error));
    return key;
}

/* Returns the number of rows whose value is inexact. All other rows must match. */
static size_t compare_item(const chs_key_expression *key, size_t index,
                           const chsink_result *expected) {
    const chs_key_item *item = chs_key_expression_get_item(key, index);
    if (item->width == 0) fail_msg("%s: %s", item->sql, item->unsupported_reason);
    uint64_t values[ROW_COUNT];
    const char *inexact_source = NULL;
    assert_ok(chs_key_expression_evaluate(key, index, (chs_row_range){block, 0, ROW_COUNT}, values,
                                          &inexact_source, &error));
    bool has_inexact_rows = inexact_source != NULL;
    size_t inexact_count = 0;
    for (size_t row = 0; row < ROW_COUNT; row++) {
        uint64_t value = values[row];
        if (has_inexact_rows || row % 64 == 63)
            assert_ok(chs_key_expression_evaluate(key, index, (chs_row_range){block, row, 1},
                                                  &value, &inexact_source, &error));
        assert_int_equal(value, values[row]);
        inexact_count += inexact_source != NULL;
        const char *text = chs_result_get_string(expected, row, index);
        if (inexact_source == NULL && value != strtoull(text, NULL, 10))
            fail_msg("%s in row %zu: expected %s, got %" PRIu64, item->sql, row, text, value);
    }
    return inexact_count;
}

static void compare_key(const char *sql, size_t max_inexact_count) {
    chs_key_expression *key = load_key(sql);
    size_t item_count = chs_key_expression_get_item_count(key);
    assert_true(item_count > 0);
    chs_buffer query = {0};
    for (size_t i = 0; i < item_count; i++)
        chs_buffer_printf(&query, "%s toUInt64(%s) AS item%zu", i > 0 ? "," : "SELECT",
                          chs_key_expression_get_item(key, i)->sql, i);
    chs_buffer_append_string(&query, " FROM t ORDER BY n");
    chsink_result *expected = server_query_rows(chs_buffer_get_string(&query));
    for (size_t i = 0; i < item_count; i++) {
        size_t inexact_count = compare_item(key, i, expected);
        if (inexact_count > max_inexact_count)
            fail_msg("%s has %zu inexact rows", chs_key_expression_get_item(key, i)->sql,
                     inexact_count);
    }
    chsink_result_free(expected);
    chs_buffer_free(&query);
    chs_key_expression_release(key);
}

/* Compares `pattern` with each of the comma-separated `arguments` in place of its '?'. */
static void compare_pattern(const char *pattern, const char *arguments, size_t max_inexact_count) {
    chs_sql_lexer lexer = chs_make_sql_lexer(arguments);
    const char *placeholder = strchr(pattern, '?');
    chs_buffer sql = {0};
    do {
        chsink_bytes argument = chs_sql_lexer_read_list_item(&lexer);
        chs_buffer_printf(&sql, "%s%.*s%.*s%s", sql.size > 0 ? ", " : "",
                          (int)(placeholder - pattern), pattern, (int)argument.size,
                          (const char *)argument.data, placeholder + 1);
    } while (chs_sql_lexer_accept_symbol(&lexer, ','));
    compare_key(chs_buffer_get_string(&sql), max_inexact_count);
    chs_buffer_free(&sql);
}

#define SIGNED "i8, i16, i32, i64"
#define INTEGERS SIGNED ", u8, u16, u32, u64"
#define INTEGER_COLUMNS                                                                            \
    "toInt8(r) i8, toInt16(r) i16, toInt32(r) i32, toInt64(r) i64, toUInt8(r) u8, "                \
    "toUInt16(r) u16, toUInt32(r) u32, r + 0 u64"

static void test_hash_functions_match_for_each_type(void **state) {
    (void)state;
    create_rows(
        INTEGER_COLUMNS
        ", toBool(r % 2) flag, toFloat32(i32 / 7) f32, i64 / 7 f64, toInt128(i64) * i64 i128, "
        "toUInt256(u64) * u64 * u64 u256, toDecimal32(i16, 2) dec32, toDecimal64(i32, 4) dec64, "
        "toDecimal128(i64, 9) dec128, toDate(u16) day, toDate32('1960-01-01') + u16 day32, "
        "toDateTime(u32) second, toDateTime64(i32 / 3, 3) milli, toIPv4(u32) ip4, "
        "CAST(sipHash128(r) AS IPv6) ip6, reinterpretAsUUID(sipHash128(r)) uuid, "
        "CAST(if(r % 2, 'a', 'b') AS Enum8('a' = -3, 'b' = 5)) label, "
        "arrayStringConcat(arrayMap(i -> char(sipHash64(r, i)), range(number))) text, "
        "toFixedString(substring(text, 1, 5), 5) fixed, toLowCardinality(hex(u8)) category");
    const char *const patterns[] = {"cityHash64(?)",     "sipHash64(?)",      "xxHash32(?)",
                                    "xxHash64(?)",       "xxh3(?)",           "murmurHash2_32(?)",
                                    "murmurHash2_64(?)", "murmurHash3_32(?)", "murmurHash3_64(?)",
                                    "kafkaMurmurHash(?)"};
    for (size_t i = 0; i < sizeof patterns / sizeof patterns[0]; i++) {
        compare_pattern(patterns[i],
                        INTEGERS ", flag, f32, f64, i128, u256, dec32, dec64, dec128, day, day32, "
                                 "second, milli, ip4, ip6, uuid, label, text, fixed, category, "
                                 "toString(i64), toString(u64), toString(uuid), (i8, (text, uuid))",
                        0);
        compare_pattern(patterns[i], "(text, 'salt', 300, -1), i32 % 10", 0);
    }
    compare_key("cityHash64(u8, text, day), sipHash64(i16, uuid), xxHash32(text, i64)", 0);
    compare_pattern("intHash32(?)", INTEGERS ", flag, day, day32, second, ip4, dec32", 0);
    compare_pattern("intHash64(?)", INTEGERS ", flag, day, day32, second, ip4, dec64", 0);
    compare_pattern("javaHash(?)", SIGNED ", text, fixed, category, uuid, label, day32, f64", 0);
    compare_pattern("hiveHash(?)", "text, category", 0);
}

static void test_arithmetic_matches_for_each_integer_type(void **state) {
    (void)state;
    create_rows(INTEGER_COLUMNS);
    const char *const patterns[] = {
        "?",           "? % 7",           "intDiv(?, 100)", "abs(?)",      "-?",
        "? + i8",      "? - 300",         "? * u32",        "toUInt64(?)", "toInt16(?)",
        "toUInt32(?)", "(? + 1) * 2 % 5", "xxh3(? % 7)",    "xxh3(? - 1)"};
    for (size_t i = 0; i < sizeof patterns / sizeof patterns[0]; i++)
        compare_pattern(patterns[i], INTEGERS, 0);
    compare_pattern("? % 1000", "i16, i32, i64, u8, u32, u64", 0);
    compare_pattern("modulo(?, 100000)", "i64, u16, u32, u64", 0);
    compare_pattern("intDiv(?, 5000000000)", "u32, u64", 0);
}

static void test_date_functions_match_in_each_time_zone(void **state) {
    (void)state;
    /* Half of the rows surround transitions: Sao Paulo skips midnight, Lord Howe 30 minutes. */
    create_rows("toDateTime(if(number % 2, toInt64(40000000 + r % 4000000000), "
                "[1539485000, 1541300400, 1550368800, 1570289400][intDiv(number % 8, 2) + 1] "
                "+ r % 14400 - 7200), 'UTC') utc, "
                "toDateTime(utc, 'America/Sao_Paulo') brazil, "
                "toDateTime(utc, 'Australia/Lord_Howe') island, toDateTime(toUInt32(utc)) plain, "
                "toDateTime64(toUInt32(utc) + 0.999, 3, 'Asia/Kathmandu') milli, "
                "toDateTime64(utc, 9, 'UTC') nano, toDate(utc) day, toDate32(utc) day32, "
                "toInt64(utc) * 1000 + 999 epoch_ms");
    const char *const day_patterns[] = {
        "toDate(?)",          "toYYYYMM(?)",         "toYYYYMMDD(?)",    "toYear(?)",
        "toMonth(?)",         "toDayOfMonth(?)",     "toDayOfWeek(?)",   "toMonday(?)",
        "toStartOfWeek(?)",   "toStartOfWeek(?, 1)", "toStartOfYear(?)", "toStartOfMonth(?)",
        "toStartOfQuarter(?)"};
    for (size_t i = 0; i < sizeof day_patterns / sizeof day_patterns[0]; i++)
        compare_pattern(day_patterns[i], "utc, brazil, island, plain, milli, nano, day, day32", 0);
    /* ClickHouse 24.8 does not accept a Date32 here. */
    compare_pattern("toStartOfInterval(?, toIntervalMonth(1))",
                    "utc, brazil, island, plain, milli, nano, day", 0);
    const char *const time_patterns[] = {"toStartOfDay(?)",
                                         "toStartOfHour(?)",
                                         "toStartOfFifteenMinutes(?)",
                                         "toStartOfTenMinutes(?)",
                                         "toStartOfFiveMinutes(?)",
                                         "toStartOfMinute(?)",
                                         "toHour(?)",
                                         "toDateTime(?)",
                                         "toUnixTimestamp(?)",
                                         "toDate(?, 'America/Sao_Paulo')",
                                         "toStartOfInterval(?, toIntervalDay(1))"};
    for (size_t i = 0; i < sizeof time_patterns / sizeof time_patterns[0]; i++)
        compare_pattern(time_patterns[i], "utc, brazil, island, plain, milli, nano", ROW_COUNT / 6);
    compare_key("dateTrunc('month', brazil), dateTrunc('hour', utc), toStartOfDay(day), "
                "toYYYYMM(toDateTime(epoch_ms / 1000)), toDate(intDiv(epoch_ms, 1000)), "
                "toYYYYMMDD(fromUnixTimestamp64Milli(epoch_ms, 'Asia/Kathmandu')), "
                "toUnixTimestamp64Milli(milli), toUInt32(utc), cityHash64(toDate(brazil))",
                0);
}

static const char *get_inexact_source(const char *sql) {
    chs_key_expression *key = load_key(sql);
    uint64_t values[ROW_COUNT];
    const char *inexact_source = NULL;
    assert_ok(chs_key_expression_evaluate(key, 0, (chs_row_range){block, 0, ROW_COUNT}, values,
                                          &inexact_source, &error));
    chs_key_expression_release(key);
    return inexact_source;
}

static void test_omitted_and_null_values_take_their_defaults(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n UInt64, ts DateTime, name String, day Date MATERIALIZED toDate(ts), "
            "bucket Int8 DEFAULT n * 3, owner LowCardinality(String) DEFAULT name, zero UUID, "
            "label Enum8('a' = -3, 'b' = 5), region String DEFAULT 'eu', optional Nullable(Int32), "
            "tag LowCardinality(Nullable(String)), received DateTime DEFAULT now()) "
            "ENGINE = Memory");
#define SENT_COLUMNS                                                                               \
    "n, toDateTime(1700000000 + n * 40000) AS ts, hex(n) AS name, "                                \
    "if(n % 3 = 0, NULL, toInt8(n)) AS bucket, "                                                   \
    "toLowCardinality(if(n % 5 = 0, NULL, 'x')) AS owner, "                                        \
    "if(n % 2 = 0, NULL, toInt32(-n)) AS optional, toLowCardinality(nullIf(hex(n % 3), '00')) AS " \
    "tag"
    run_sql("INSERT INTO t (n, ts, name, bucket, owner, optional, tag) "
            "SELECT %s FROM (SELECT number AS n FROM numbers(%d))",
            SENT_COLUMNS, ROW_COUNT);
    open_table(SENT_COLUMNS);
    compare_key(
        "toYYYYMM(day), bucket, cityHash64(owner, zero, label, region), "
        "xxh3(ifNull(optional, 7)), xxh3(assumeNotNull(optional)), xxh3(coalesce(tag, 'none'))",
        0);
    assert_string_equal(get_inexact_source("toDate(received)"), "received");
    assert_string_equal(get_inexact_source("optional"), "optional");

    chs_key_expression *key = load_key("toYYYYMM(day), name");
    assert_true(chs_key_expression_reads_column(key, 0, "ts"));
    assert_false(chs_key_expression_reads_column(key, 0, "name"));
    chs_key_expression_release(key);
}

static void test_rows_of_one_partition_share_an_id(void **state) {
    (void)state;
    create_rows("toDateTime(1700000000 + r % 400000) ts, hex(r % 3) name, [r] list");
    chs_key_expression *key = load_key("(toYYYYMMDD(ts), name)");
    uint64_t ids[ROW_COUNT];
    assert_ok(chs_key_expression_hash_rows(key, (chs_row_range){block, 0, ROW_COUNT}, ids, &error));
    chs_key_expression_release(key);
    chsink_result *partitions =
        server_query_rows("SELECT toString((toYYYYMMDD(ts), name)) FROM t ORDER BY n");
    for (size_t a = 0; a < ROW_COUNT; a++)
        for (size_t b = 0; b < a; b++)
            assert_int_equal(ids[a] == ids[b],
                             strcmp(chs_result_get_string(partitions, a, 0),
                                    chs_result_get_string(partitions, b, 0)) == 0);
    chsink_result_free(partitions);
}

static void test_other_expressions_are_unsupported(void **state) {
    (void)state;
    create_rows("toInt32(r) id, hex(r) name, [r] list, toNullable(toInt8(r)) optional");
    const char *const cases[][2] = {{"lower(name)", "function lower"},
                                    {"cityHash64(list)", "list is not a column of a scalar"},
                                    {"id % 100000", "modulo is not"},
                                    {"id % 0", "modulo is not"},
                                    {"xxh3(ifNull(optional, 0))", "ifNull is not"},
                                    {"id > 1", "syntax"},
                                    {"id * 1.5", "syntax"},
                                    {"toString(id)", "not an integer"},
                                    {"cityHash64(", "syntax"},
                                    {"toDate()", "toDate is not"},
                                    {"((((((((((((((((((id)))))))))))))))))) + 1", "16 levels"},
                                    {"toDate(id, 5, 'UTC')", "toDate"},
                                    {"hiveHash(name, id)", "hiveHash is not"},
                                    {"toHour(toDate(id))", "cannot evaluate"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        chs_key_expression *key = load_key(cases[i][0]);
        const chs_key_item *item = chs_key_expression_get_item(key, 0);
        if (item->unsupported_reason == NULL) fail_msg("%s is supported", item->sql);
        assert_contains(item->unsupported_reason, cases[i][1]);
        assert_int_equal(item->width, 0);
        chs_key_expression_release(key);
    }

    /* Plain columns need no query. */
    chs_key_expression *key = load_key("tuple(list, `name`, id)");
    assert_string_equal(chs_key_expression_get_item(key, 0)->column->name, "list");
    assert_null(chs_key_expression_get_item(key, 0)->unsupported_reason);
    chs_buffer sql = {0};
    assert_ok(chs_append_sample_query(key, &sql, &error));
    assert_int_equal(sql.size, 0);
    chs_key_expression_release(key);

    /* A server that computes another function under the same name. */
    chs_key_expression *other_key = load_key("id, xxHash64(name)");
    assert_ok(chs_append_sample_query(other_key, &sql, &error));
    chsink_result *other_values = server_query_rows(chs_buffer_get_string(&sql));
    key = load_key("id, xxh3(name)");
    assert_ok(chs_apply_sample_result(key, other_values, &error));
    assert_null(chs_key_expression_get_item(key, 0)->unsupported_reason);
    assert_contains(chs_key_expression_get_item(key, 1)->unsupported_reason, "other values");
    chsink_result_free(other_values);
    chs_buffer_free(&sql);
    chs_key_expression_release(other_key);
    chs_key_expression_release(key);
}

#define KEY_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, close_table)

int main(void) {
    const struct CMUnitTest tests[] = {
        KEY_TEST(test_hash_functions_match_for_each_type),
        KEY_TEST(test_arithmetic_matches_for_each_integer_type),
        KEY_TEST(test_date_functions_match_in_each_time_zone),
        KEY_TEST(test_omitted_and_null_values_take_their_defaults),
        KEY_TEST(test_rows_of_one_partition_share_an_id),
        KEY_TEST(test_other_expressions_are_unsupported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
