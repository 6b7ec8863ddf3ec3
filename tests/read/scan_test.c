/* Each row is returned once, whatever the key, the splits, the merges and the failures. */
#include <stdio.h>

#include "support/reading.h"
#include "support/response_proxy.h"
#include "support/values.h"

#define SMALL_GRANULES " SETTINGS allow_nullable_key = 1, index_granularity = 16"

static size_t split_count;

static int teardown(void **state) {
    int result = reading_teardown(state);
    response_proxy_stop();
    return result;
}

static void assert_same_rows(const char *actual, const char *expected, const char *description) {
    if (strcmp(actual, expected) != 0)
        fail_msg("%s: got %zu bytes of rows; expected %zu.", description, strlen(actual),
                 strlen(expected));
}

/* Rewrites the rows in another order, which changes the order of equal keys as a merge can. */
static void reorder_rows(void) {
    run_sql("CREATE OR REPLACE TABLE shuffled AS t");
    run_sql("INSERT INTO shuffled SELECT * FROM t ORDER BY rand()");
    run_sql("EXCHANGE TABLES t AND shuffled");
}

static void test_each_key_type_splits_and_resumes(void **state) {
    (void)state;
    /* Each expression of the random UInt64 `r` has repeats. */
    static const char *const keys[] = {
        "toInt64(r)",
        "r",
        "toInt256(toInt64(r)) * toInt256(r)",
        "if(r % 4 = 0, NULL, toInt8(r))",
        "toLowCardinality(if(r % 4 = 0, NULL, toString(r % 50)))",
        "concat('\\0''\\\\', reinterpretAsString(r))",
        "reinterpretAsFixedString(toUInt16(r))",
        "reinterpretAsUUID(sipHash128(r))",
        "CAST(sipHash128(r), 'IPv6')",
        "toIPv4(toUInt32(r))",
        "toDate(r % 65000)",
        "toDate32('1900-01-01') + toInt32(r % 100000)",
        "toDateTime(1729990000 + r % 10000, 'Europe/Madrid')",
        "toDateTime64(toDecimal64(toInt16(r), 3) / 7, 3, 'Asia/Tokyo')",
        "toDecimal128(toInt64(r), 9) / 7",
        "CAST(toInt8(r % 3) - 1, 'Enum(''c'' = -1, ''a'' = 0, ''b'' = 1)')",
        "CAST(r % 2, 'Bool')",
        "[nan, 0., -0., inf, 1.5][r % 5 + 1]",
        "[r % 3, r % 5]"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        run_sql("CREATE OR REPLACE TABLE t ENGINE = MergeTree ORDER BY k" SMALL_GRANULES
                " AS SELECT number AS n, %s AS k FROM (SELECT number, intHash64(number %% 40) AS r "
                "FROM numbers(200))",
                keys[i]);
        open_source("n L", OPTIONS("scan.split.max-rows=100"));
        assert_same_rows(scan_with_restarts(2, 45, NULL, &split_count), scan_all_rows(), keys[i]);
        if (split_count < 2) fail_msg("%s gave one split.", keys[i]);
    }
}

static void test_equal_keys_in_a_changing_order(void **state) {
    (void)state;
    static const char *const definitions[] = {
        "ORDER BY (a, intDiv(b, 2), c)", "PARTITION BY b % 3 ORDER BY (c, a)", "ORDER BY tuple()"};
    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        /* Some rows are identical, and some differ only in where they have a NULL. */
        run_sql("CREATE OR REPLACE TABLE t ENGINE = MergeTree %s" SMALL_GRANULES " AS SELECT "
                "number %% 2 AS a, number %% 5 AS b, nullIf(number %% 3, 0) AS c, "
                "[nullIf(number %% 4, 1), nullIf(number %% 4, 2)] AS d FROM numbers(240)",
                definitions[i]);
        open_source(NULL, OPTIONS("scan.split.max-rows=120"));
        assert_same_rows(scan_with_restarts(2, 70, reorder_rows, &split_count), scan_all_rows(),
                         definitions[i]);
        assert_true(split_count >= 2);
    }
}

static void test_key_with_more_rows_than_a_batch_can_hold(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT intDiv(number, 2) AS n, "
        "multiIf(number < 6000, number, number < 25000, 6000, number) AS k FROM numbers(26000)");
    open_source("n L", NO_OPTIONS);
    const char *expected = scan_all_rows();
    assert_same_rows(scan_with_restarts(1, 4999, reorder_rows, &split_count), expected, "restarts");
    assert_int_equal(split_count, 1);
    chs_buffer rows = {0};
    assert_ok(try_scan((chsink_scan_options){.batch_row_count = 999}, &rows));
    assert_same_rows(sort_rows(&rows), expected, "one scan");
    open_source("n L", OPTIONS("scan.split.max-rows=4000"));
    assert_same_rows(scan_with_restarts(3, 0, NULL, &split_count), expected, "hash ranges");
    assert_in_range(split_count, 5, 7);
    open_source("", NO_OPTIONS);
    assert_int_equal(strlen(scan_with_restarts(1, 7001, NULL, &split_count)),
                     26000 * strlen("[]\n"));
}

static void test_splits_are_balanced_and_cover_later_rows(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n UInt64, p UInt8) ENGINE = MergeTree PARTITION BY p ORDER BY n");
    run_sql("INSERT INTO t SELECT number + 10, if(number < 3000, 5, 6 + number %% 20) "
            "FROM numbers(4000)");
    open_source("n L", OPTIONS("scan.split.max-rows=1000"));
    chsink_result *splits = NULL;
    assert_ok(chsink_source_plan_splits(source, 1, &splits, &error));
    assert_in_range(chsink_result_rows(splits), 4, 6);
    run_sql("INSERT INTO t VALUES (0, 5), (9999, 5), (1, 0), (2, 99), (3, 50)");
    chs_buffer rows = {0};
    for (size_t i = 0; i < chsink_result_rows(splits); i++) {
        size_t previous_count = count_lines(&rows);
        assert_ok(
            try_scan((chsink_scan_options){.split = chsink_result_cell(splits, i, 0)}, &rows));
        assert_in_range(count_lines(&rows) - previous_count, 1, 1100);
    }
    chsink_result_free(splits);
    assert_same_rows(sort_rows(&rows), scan_all_rows(), "partitions");
}

static void test_final_is_the_default_for_engines_that_merge_rows(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (k UInt8, p UInt8, v UInt8, gone UInt8, hidden Bool) "
            "ENGINE = ReplacingMergeTree(v, gone) PARTITION BY (p, hidden) ORDER BY k");
    run_sql("CREATE MATERIALIZED VIEW mv TO t AS SELECT 0 AS k, 0 AS v FROM system.one");
    run_sql("CREATE VIEW plain AS SELECT * FROM t");
    run_sql("SYSTEM STOP MERGES t");
    run_sql("INSERT INTO t SELECT number, 0, 1, 0, 0 FROM numbers(4)");
    run_sql("INSERT INTO t VALUES (0, 1, 2, 0, 0), (1, 0, 2, 1, 0), (2, 0, 2, 0, 1)");
    const char *current = "[0,2]\n[2,2]\n[3,1]\n";
    open_source("k C;v C", OPTIONS("scan.split.max-rows=2"));
    assert_string_equal(scan_with_restarts(2, 1, NULL, &split_count), current);
    assert_true(split_count > 1);
    open_source("k C;v C", OPTIONS("sink.delete-column=hidden"));
    assert_string_equal(scan_all_rows(), "[0,2]\n[3,1]\n");
    open_source("k C;v C", OPTIONS("table=mv"));
    assert_string_equal(scan_all_rows(), current);
    open_source("k C;v C", OPTIONS("table=plain", "scan.final=true"));
    assert_string_equal(scan_all_rows(), current);
    open_source("", OPTIONS("scan.final=false"));
    assert_int_equal(strlen(scan_all_rows()), 7 * strlen("[]\n"));

    /* Skipping the partition of the current version must not reveal the old one. */
    open_source("k C;p C", NO_OPTIONS);
    bool is_pushed = false;
    chsink_filter filter = {CHSINK_EQUAL, .field_index = 1, .values = VALUES(V_INT(0)), 1};
    assert_ok(chsink_source_add_filter(source, &filter, &is_pushed, &error));
    assert_true(is_pushed);
    assert_string_equal(scan_all_rows(), "[2,0]\n[3,0]\n");
}

static void test_projection_does_not_change_which_summed_rows_remain(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (k Int8, a Int8, b Int8) ENGINE = SummingMergeTree ORDER BY k");
    run_sql("SYSTEM STOP MERGES t");
    run_sql("INSERT INTO t VALUES (1, 0, 1), (2, 1, 1), (3, 1, 1)");
    run_sql("INSERT INTO t VALUES (2, -1, 1), (3, -1, -1)");
    run_sql("ALTER TABLE t ADD COLUMN c Int8 ALIAS a, ADD COLUMN d Int8 EPHEMERAL 0");
    open_source("k c;a c", NO_OPTIONS);
    assert_string_equal(scan_all_rows(), "[1,0]\n[2,0]\n");
    open_source("k c", OPTIONS("scan.split.max-rows=2"));
    assert_string_equal(scan_with_restarts(2, 1, NULL, &split_count), "[1]\n[2]\n");
}

static void test_summed_rows_are_the_same_before_and_after_a_merge(void **state) {
    (void)state;
    static const struct {
        const char *definition;
        const char *expected_rows;
    } cases[] = {
        {"(k Int8, a Decimal(9, 1), b Float32) ENGINE = SummingMergeTree", "[1]\n[2]\n"},
        {"(k Int8, a Int8, b Int8) ENGINE = SummingMergeTree(a)", "[1]\n"},
        {"(k Int8, a Int8, b Nullable(Int8)) ENGINE = SummingMergeTree", "[1]\n[2]\n[3]\n"},
        {"(k Int8, a Int8, b SimpleAggregateFunction(sum, Int64)) ENGINE = SummingMergeTree",
         "[1]\n[2]\n[3]\n"},
        {"(k Int8, a String, b String) ENGINE = SummingMergeTree", "[1]\n[2]\n[3]\n"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run_sql("CREATE OR REPLACE TABLE t %s ORDER BY k", cases[i].definition);
        run_sql("SYSTEM STOP MERGES t");
        run_sql("INSERT INTO t VALUES (1, 1, 1), (2, 1, 1), (3, 1, 1)");
        run_sql("INSERT INTO t VALUES (1, 1, -1), (2, -1, 1), (3, -1, -1)");
        open_source("k c", NO_OPTIONS);
        assert_string_equal(scan_all_rows(), cases[i].expected_rows);
        run_sql("SYSTEM START MERGES t");
        run_sql("OPTIMIZE TABLE t FINAL");
        open_source("k c", OPTIONS("scan.final=false"));
        assert_string_equal(scan_all_rows(), cases[i].expected_rows);
    }
}

static void test_view_and_query_are_one_resumable_split(void **state) {
    (void)state;
    run_sql("CREATE TABLE t ENGINE = MergeTree ORDER BY tuple() AS SELECT number AS n FROM "
            "numbers(90)");
    run_sql("CREATE VIEW v AS SELECT n %% 7 AS m FROM t");
    static const char *const options[] = {"table=v", "scan.query=SELECT n % 7 AS m FROM t; "};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        open_source(NULL, OPTIONS(options[i], "scan.split.max-rows=10"));
        assert_same_rows(scan_with_restarts(4, 25, reorder_rows, &split_count), scan_all_rows(),
                         options[i]);
        assert_int_equal(split_count, 1);
    }
}

static void test_limit_holds_across_restarts(void **state) {
    (void)state;
    run_sql("CREATE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT intDiv(number, 7) AS k "
            "FROM numbers(12000)");
    static const uint64_t limits[] = {10, 9000};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        chsink_source_options options = {.schema = &make_schema("")->schema, .limit = limits[i]};
        assert_ok(try_open_source(options, OPTIONS("scan.split.max-rows=100")));
        assert_int_equal(strlen(scan_with_restarts(4, 4000, NULL, &split_count)),
                         limits[i] * strlen("[]\n"));
    }
}

static void test_scan_resumes_after_cut_responses_and_fails_over(void **state) {
    (void)state;
    run_sql("CREATE TABLE t ENGINE = MergeTree ORDER BY k" SMALL_GRANULES
            " AS SELECT intDiv(number, 3) AS k, "
            "randomPrintableASCII(200) AS s FROM numbers(9000)");
    char urls[128];
    (void)snprintf(urls, sizeof urls, "%s,http://127.0.0.1:%d", response_proxy_start(),
                   find_free_port());
    open_source(NULL, OPTIONS(urls, "clickhouse.server.max_block_size=500"));
    const char *expected = scan_all_rows();
    response_proxy_truncate(700000, 2);
    chs_buffer rows = {0};
    assert_ok(try_scan((chsink_scan_options){.batch_row_count = 100}, &rows));
    assert_same_rows(sort_rows(&rows), expected, "cut responses");
    assert_contains(chs_buffer_get_string(&fixture.info_messages), "Resuming the scan");

    response_proxy_truncate(700000, 1);
    assert_fails(
        try_scan((chsink_scan_options){.batch_row_count = 100, .is_unordered = true}, &rows),
        CHSINK_ERR_UNAVAILABLE, "127.0.0.1");
    chs_buffer_free(&rows);
}

static void test_split_of_another_source_is_refused(void **state) {
    (void)state;
    run_sql("CREATE TABLE t ENGINE = MergeTree ORDER BY tuple() AS SELECT number AS a, 1 AS b "
            "FROM numbers(100)");
    run_sql("CREATE TABLE other AS t");
    open_source("a L", OPTIONS("scan.split.max-rows=40"));
    chsink_result *splits = NULL;
    assert_ok(chsink_source_plan_splits(source, 2, &splits, &error));
    chsink_scan_options options = {.split = chsink_result_cell(splits, 0, 0)};
    chs_buffer rows = {0};
    open_source("a L;b L", NO_OPTIONS);
    assert_fails(try_scan(options, &rows), CHSINK_ERR_CONFIG, "could lose or repeat rows");
    open_source("a L", OPTIONS("table=other"));
    assert_fails(try_scan(options, &rows), CHSINK_ERR_CONFIG, "could lose or repeat rows");
    open_source("a L", NO_OPTIONS);
    assert_ok(try_scan(options, &rows));
    chs_buffer_free(&rows);
    bool is_pushed = false;
    chsink_filter filter = {CHSINK_LESS, .values = VALUES(V_INT(50)), 1};
    assert_ok(chsink_source_add_filter(source, &filter, &is_pushed, &error));
    assert_fails(try_scan(options, &rows), CHSINK_ERR_CONFIG, "could lose or repeat rows");
    chsink_source_options limited = {.schema = &make_schema("a L")->schema, .limit = 10};
    assert_ok(try_open_source(limited, NO_OPTIONS));
    assert_fails(try_scan(options, &rows), CHSINK_ERR_CONFIG, "could lose or repeat rows");
    options.split.size--;
    assert_fails(try_scan(options, &rows), CHSINK_ERR_IO, "corrupt");
    chsink_result_free(splits);

    open_source("b L", NO_OPTIONS);
    run_sql("ALTER TABLE t MODIFY COLUMN b Int8");
    assert_fails(try_scan((chsink_scan_options){0}, &rows), CHSINK_ERR_SCHEMA,
                 "from UInt8 to Int8");
}

int main(void) {
#define TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, teardown)
    const struct CMUnitTest tests[] = {
        TEST(test_each_key_type_splits_and_resumes),
        TEST(test_equal_keys_in_a_changing_order),
        TEST(test_key_with_more_rows_than_a_batch_can_hold),
        TEST(test_splits_are_balanced_and_cover_later_rows),
        TEST(test_final_is_the_default_for_engines_that_merge_rows),
        TEST(test_projection_does_not_change_which_summed_rows_remain),
        TEST(test_summed_rows_are_the_same_before_and_after_a_merge),
        TEST(test_view_and_query_are_one_resumable_split),
        TEST(test_limit_holds_across_restarts),
        TEST(test_scan_resumes_after_cut_responses_and_fails_over),
        TEST(test_split_of_another_source_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
