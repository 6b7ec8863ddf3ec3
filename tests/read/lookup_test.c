/* chsink_source_look_up_keys. Each returned row ends with the index of its key. */
#include <stdio.h>

#include "support/reading.h"
#include "support/response_proxy.h"
#include "support/values.h"

static int teardown(void **state) {
    int result = reading_teardown(state);
    response_proxy_stop();
    return result;
}

/* The key is the source's first `field_count` fields. */
static chsink_status try_look_up(const chsink_value *keys, size_t key_count, size_t field_count,
                                 struct ArrowArray *rows) {
    const arrow *batch = arrow_from_rows(NAMES("a", "b"), field_count, keys, key_count, false);
    return chsink_source_look_up_keys(source, (size_t[]){0, 1}, &batch->schema, &batch->array, rows,
                                      &error);
}

static const char *look_up(const chsink_value *keys, size_t key_count, size_t field_count) {
    struct ArrowArray batch;
    assert_ok(try_look_up(keys, key_count, field_count, &batch));
    struct ArrowSchema projection;
    assert_ok(chsink_source_get_schema(source, &projection, &error));
    arrow *schema = make_schema("");
    for (int64_t i = 0; i < projection.n_children; i++) {
        arrow *field = arrow_new("", 0, 0, NULL);
        field->schema = *projection.children[i];
        arrow_add_child(schema, "", field);
    }
    arrow_add_child(schema, "", arrow_new("i", 0, 0, NULL));
    chs_buffer rows = {0};
    append_batch_rows(&schema->schema, &batch, &rows);
    projection.release(&projection);
    return sort_rows(&rows);
}

#define LOOK_UP(field_count, ...)                                                                  \
    look_up(VALUES(__VA_ARGS__), COUNT_OF(VALUES(__VA_ARGS__)) / (field_count), field_count)

static void test_rows_are_matched_to_their_keys(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (k UInt8, s LowCardinality(Nullable(String)), v Array(Int8)) "
            "ENGINE = MergeTree ORDER BY k");
    run_sql("INSERT INTO t VALUES (1, 'a', [1]), (1, 'b'')', []), (44, NULL, [3]), (2, '', [4])");
    open_source("k l;s u;v n", NO_OPTIONS);
    /* 300 would wrap to 44. */
    assert_string_equal(LOOK_UP(1, V_INT(2), V_INT(300), V_NULL, V_INT(1), V_INT(9), V_INT(2)),
                        "[1,\"a\",[1],3]\n[1,\"b')\",[],3]\n[2,\"\",[4],0]\n[2,\"\",[4],5]\n");
    assert_string_equal(LOOK_UP(2, V_INT(44), V_NULL, V_INT(1), V_STRING("b')"), V_INT(44),
                                V_STRING(""), V_INT(2), V_STRING("")),
                        "[1,\"b')\",[],1]\n[2,\"\",[4],3]\n");
    assert_string_equal(LOOK_UP(2, V_INT(1), V_STRING("a")), "[1,\"a\",[1],0]\n");
    assert_string_equal(LOOK_UP(1, V_INT(-1)), "");
    assert_string_equal(LOOK_UP(1, V_INT(7)), "");
}

static void test_key_matches_only_the_converted_value(void **state) {
    (void)state;
    const struct {
        const char *stored;
        const char *field;
        chsink_value keys[2]; /* only the second matches */
    } cases[] = {
        {"toUInt64(-1)", "k d:38,9", {V_DECIMAL(-1, 0), V_BIG_DECIMAL(0, UINT64_MAX, 0)}},
        {"toDecimal32(1.25, 2)", "k d:38,18", {V_DECIMAL(1251, 3), V_DECIMAL(1250, 3)}},
        {"toInt128(-5)", "k u", {V_STRING("-05"), V_STRING("-5")}},
        {"toFloat32(0.1)", "k g", {V_DOUBLE(0.1), V_DOUBLE(0.1F)}},
        {"toFixedString('a', 2)", "k u", {V_STRING("a\0"), V_STRING("a")}},
        {"toFixedString('a', 2)", "k z", {V_BINARY("a"), V_BINARY("a\0")}},
        {"CAST(1, 'Enum(''x'' = 1)')", "k u", {V_STRING("y"), V_STRING("x")}},
        {"toIPv6('::ffff:1.2.3.4')", "k u", {V_STRING("1.2.3.4"), V_STRING("::ffff:1.2.3.4")}},
        {"toUUID('00112233-4455-6677-8899-aabbccddeeff')",
         "k u",
         {V_STRING("00112233-4455-6677-8899-AABBCCDDEEFF"),
          V_STRING("00112233-4455-6677-8899-aabbccddeeff")}},
        {"true", "k b", {V_BOOL(false), V_BOOL(true)}},
        {"toDate(3)", "k tdD", {V_DATE(65539), V_DATE(3)}},
        {"toDate32('1969-12-31')", "k tdD", {V_DATE(1), V_DATE(-1)}},
        {"toDateTime(5)", "k tsm:UTC", {V_INSTANT(5, 1), V_INSTANT(5, 0)}},
        {"toDateTime64(-0.5, 1)", "k tsm:UTC", {V_INSTANT(0, 500000000), V_INSTANT(-1, 500000000)}},
        /* The second occurrence of 02:30 on 2024-10-27. */
        {"toDateTime(1729992600, 'Europe/Madrid')",
         "k tsm:",
         {V_DATETIME(1729992600, 0), V_DATETIME(1729996200, 0)}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run_sql("CREATE OR REPLACE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT %s AS k",
                cases[i].stored);
        chsink_source_options options = {.schema = &make_schema(cases[i].field)->schema,
                                         .projection = (size_t[]){0}};
        assert_ok(try_open_source(options, NO_OPTIONS));
        const char *rows = look_up(cases[i].keys, 2, 1);
        if (strcmp(rows, "[1]\n") != 0) fail_msg("%s matched \"%s\"", cases[i].stored, rows);
    }
    run_sql("CREATE OR REPLACE TABLE t (k DateTime64(6)) ENGINE = Memory");
    open_source("k tsm:UTC", NO_OPTIONS);
    struct ArrowArray rows;
    assert_fails(try_look_up(VALUES(V_INSTANT(0, 0)), 1, 1, &rows), CHSINK_ERR_SCHEMA, "exactly");
}

static void test_replacing_table_gives_only_current_rows(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (k Int64, v UInt8, gone UInt8, hidden UInt8) "
            "ENGINE = ReplacingMergeTree(v, gone) ORDER BY k");
    run_sql("SYSTEM STOP MERGES t");
    run_sql("INSERT INTO t SELECT number, 1, 0, 0 FROM numbers(3)");
    run_sql("INSERT INTO t VALUES (0, 2, 0, 0), (1, 2, 1, 0), (2, 2, 0, 1)");
    open_source("k l;v l", OPTIONS("sink.delete-column=hidden"));
    assert_string_equal(LOOK_UP(1, V_INT(0), V_INT(1), V_INT(2)), "[0,2,0]\n");
    open_source("v l;k l", NO_OPTIONS);
    assert_string_equal(LOOK_UP(1, V_INT(1), V_INT(2)), "[2,0,1]\n[2,2,1]\n");
}

static void test_keys_beyond_the_query_size_limit(void **state) {
    (void)state;
    enum { KEY_COUNT = 4000 };
    run_sql("CREATE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT leftPad(toString(number), 100, "
            "'0') AS k, toDecimal64(number, 1) AS d FROM numbers(%d)",
            KEY_COUNT);
    chsink_value *keys = arrow_allocate((size_t)2 * KEY_COUNT, sizeof *keys);
    for (size_t i = 0; i < KEY_COUNT; i++) {
        char *text = arrow_allocate(101, 1);
        (void)snprintf(text, 101, "%0100zu", i);
        keys[2 * i] = TEXT(text);
        keys[2 * i + 1] = INT((int64_t)i);
    }
    open_source("k u;d d:18,1", NO_OPTIONS);
    struct ArrowArray rows;
    assert_ok(try_look_up(keys, KEY_COUNT, 2, &rows));
    assert_int_equal(rows.length, KEY_COUNT);
    const int32_t *indexes = rows.children[2]->buffers[1];
    const __int128_t *decimals = rows.children[1]->buffers[1];
    for (size_t i = 0; i < KEY_COUNT; i++) assert_int_equal(decimals[i], 10 * indexes[i]);
    rows.release(&rows);
}

static void test_single_key_exceeds_max_query_size(void **state) {
    (void)state;
    enum { KEY_SIZE = 300000 };
    run_sql("CREATE TABLE t ENGINE = MergeTree ORDER BY k AS "
            "SELECT repeat('x', 300000 - number) AS k, number AS n FROM numbers(2)");
    char *key = memset(arrow_allocate(KEY_SIZE, 1), 'x', KEY_SIZE);
    chsink_value keys[] = {V_STRING("y"), {CHSINK_STRING, .as.bytes = {key, KEY_SIZE - 1}}};
    open_source("k u;n l", NO_OPTIONS);
    struct ArrowArray rows;
    assert_ok(try_look_up(keys, 2, 1, &rows));
    assert_int_equal(rows.length, 1);
    assert_int_equal(*(const int64_t *)rows.children[1]->buffers[1], 1);
    assert_int_equal(*(const int32_t *)rows.children[2]->buffers[1], 1);
    rows.release(&rows);

    /* The remainder of a scan has the last key as a literal too. */
    size_t split_count = 0;
    open_source("n l", NO_OPTIONS);
    assert_string_equal(scan_with_restarts(1, 1, NULL, &split_count), "[0]\n[1]\n");
}

static void test_lookup_retries_and_fails_over(void **state) {
    (void)state;
    run_sql("CREATE TABLE t ENGINE = Memory AS SELECT number AS k FROM numbers(9)");
    const char *url = response_proxy_start();
    open_source("k l", OPTIONS(url, "lookup.max-retries=1", "lookup.batch-size=1"));
    response_proxy_truncate(20, 1);
    assert_string_equal(LOOK_UP(1, V_INT(4), V_INT(3), V_INT(4)), "[3,1]\n[4,0]\n[4,2]\n");
    response_proxy_truncate(20, 2);
    struct ArrowArray rows;
    assert_fails(try_look_up(VALUES(V_INT(4)), 1, 1, &rows), CHSINK_ERR_UNAVAILABLE,
                 "1 retries did not help (lookup.max-retries)");

    char urls[128];
    (void)snprintf(urls, sizeof urls, "%s,%s", url, server_get_url());
    open_source("k l", OPTIONS(urls, "lookup.max-retries=0"));
    response_proxy_truncate(20, 9);
    for (int i = 0; i < 2; i++) assert_string_equal(LOOK_UP(1, V_INT(4)), "[4,0]\n");
}

/* The server buffers the start of the response, so an exception can precede or follow its headers.
 */
static void test_exception_after_rows_fails_the_lookup(void **state) {
    (void)state;
    static const int valid_row_counts[] = {9000, 90000};
    for (size_t i = 0; i < COUNT_OF(valid_row_counts); i++) {
        run_sql(
            "CREATE OR REPLACE VIEW t AS SELECT toInt64(number %% 2) AS k, "
            "randomString(50 + throwIf(number = %d, 'expected failure')) AS s FROM numbers(100000)",
            valid_row_counts[i]);
        open_source("k l;s z", OPTIONS("lookup.max-retries=0"));
        struct ArrowArray rows;
        assert_fails(try_look_up(VALUES(V_INT(0), V_INT(1)), 2, 1, &rows), CHSINK_ERR_SERVER,
                     "expected failure");
        assert_null(rows.release);
    }
}

int main(void) {
#define TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, teardown)
    const struct CMUnitTest tests[] = {
        TEST(test_rows_are_matched_to_their_keys),
        TEST(test_key_matches_only_the_converted_value),
        TEST(test_replacing_table_gives_only_current_rows),
        TEST(test_keys_beyond_the_query_size_limit),
        TEST(test_single_key_exceeds_max_query_size),
        TEST(test_lookup_retries_and_fails_over),
        TEST(test_exception_after_rows_fails_the_lookup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
