/* An ALTER TABLE that races with an in-flight insert whose types input() cannot check. */
#include "support/fixture.h"

#define ONE_ROW_BATCHES "sink.buffer-flush.max-rows=1"
#define ENUM_TABLE                                                                                 \
    "CREATE TABLE t (n Int32, e Enum8('a' = 1, 'b' = 2)) ENGINE = MergeTree ORDER BY ()"

/* Injects the error, because the test servers either need no grant for input() or have no users. */
static void deny_input_function(void) {
    enable_proxy();
    proxy_inject_error(fixture.proxy, "FROM%20input", 497,
                       "Code: 497. DB::Exception: u: Not enough privileges. To execute this query, "
                       "it's necessary to have the grant CREATE TEMPORARY TABLE ON *.*.",
                       SIZE_MAX);
}

/* Writes `record` twice, or the typed row (1, 'a') if `format` is NULL. The proxy holds the second
 * insert. */
static void hold_second_insert(const char *format, chsink_bytes record) {
    if (format != NULL)
        open_raw_stream(format, OPTIONS(ONE_ROW_BATCHES));
    else
        open_typed_stream("n,e", OPTIONS(ONE_ROW_BATCHES));
    for (size_t i = 0; i < 2; i++) {
        assert_ok(flush_sink());
        proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, i);
        assert_ok(format != NULL ? chsink_write_raw(fixture.stream, record.data,
                                                    (int32_t[]){0, (int32_t)record.size}, 1, &error)
                                 : write_row(INT(1), TEXT("a")));
    }
    poll_until(proxy_get_held_count(fixture.proxy) == 1);
}

static chsink_status release_requests_and_flush(void) {
    proxy_release_requests(fixture.proxy);
    return flush_sink();
}

#define BYTES(literal) ((chsink_bytes){literal, sizeof(literal) - 1})

static void test_renumbered_enum_keeps_its_labels(void **state) {
    run_sql(ENUM_TABLE);
    deny_input_function();
    hold_second_insert(*state, BYTES("1,a"));
    run_sql("ALTER TABLE t MODIFY COLUMN e String");
    run_sql("ALTER TABLE t MODIFY COLUMN e Enum8('b' = 1, 'a' = 2)");
    assert_ok(release_requests_and_flush());
    assert_sql("a\na", "SELECT e FROM t");
}

static void test_extended_enum_and_widened_column_do_not_fail(void **state) {
    (void)state;
    run_sql(ENUM_TABLE);
    deny_input_function();
    hold_second_insert(NULL, BYTES(""));
    run_sql(
        "ALTER TABLE t MODIFY COLUMN n Int64, MODIFY COLUMN e Enum8('a' = 1, 'b' = 2, 'c' = 3)");
    assert_ok(release_requests_and_flush());
    assert_sql("1\ta\n1\ta", "SELECT * FROM t");
}

static void test_reordered_tuple_keeps_its_fields(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (p Tuple(x Int8, y Int8)) ENGINE = MergeTree ORDER BY ()");
    deny_input_function();
    open_typed_stream("p", OPTIONS(ONE_ROW_BATCHES));
    chsink_value point = {CHSINK_STRUCT, .as.items = {(chsink_value[]){INT(1), INT(2)}, NULL, 2}};
    assert_ok(write_row(point));
    assert_ok(flush_sink());
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 1);
    assert_ok(write_row(point));
    poll_until(proxy_get_held_count(fixture.proxy) == 1);
    run_sql("ALTER TABLE t MODIFY COLUMN p Tuple(y Int8, x Int8)");
    assert_ok(release_requests_and_flush());
    assert_sql("1\t2\n1\t2", "SELECT p.x, p.y FROM t");
}

static void test_removed_enum_label_fails_with_the_insert_token(void **state) {
    (void)state;
    run_sql(ENUM_TABLE);
    deny_input_function();
    hold_second_insert(NULL, BYTES(""));
    run_sql("CREATE OR REPLACE TABLE t (n Int32, e Enum8('z' = 1)) ENGINE = MergeTree ORDER BY ()");
    assert_fails(release_requests_and_flush(), CHSINK_ERR_SCHEMA, "t.e changed from");
    assert_contains(error.message,
                    proxy_get_token(fixture.proxy, proxy_get_insert_count(fixture.proxy) - 1));
}

static void test_row_binary_is_rejected_before_it_is_misread(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int32) ENGINE = MergeTree ORDER BY ()");
    deny_input_function();
    hold_second_insert("RowBinary", BYTES("\x07\0\0\0"));
    run_sql("ALTER TABLE t MODIFY COLUMN n Float32");
    assert_fails(release_requests_and_flush(), CHSINK_ERR_SERVER, "CREATE TEMPORARY TABLE");
    assert_sql("7", "SELECT n FROM t");
}

static void alter_table_during_row_binary_with_defaults_insert(void) {
    run_sql("CREATE TABLE t (n Int32, d Int8 DEFAULT 5) ENGINE = MergeTree ORDER BY ()");
    hold_second_insert("RowBinaryWithDefaults", BYTES("\0\x07\0\0\0\x01"));
    run_sql("ALTER TABLE t MODIFY COLUMN n Float32");
}

static void test_row_binary_with_defaults_is_rejected_before_it_is_misread(void **state) {
    (void)state;
    if (server_is_before(26, 7)) skip();
    enable_proxy();
    alter_table_during_row_binary_with_defaults_insert();
    assert_fails(release_requests_and_flush(), CHSINK_ERR_SCHEMA, "were written for Int32");
    assert_sql("7\t5", "SELECT * FROM t");
}

static void test_row_binary_with_defaults_fails_if_server_lacks_typed_header_format(void **state) {
    (void)state;
    enable_proxy();
    if (!server_is_before(26, 7))
        proxy_inject_error(fixture.proxy, "AndDefaults", 73,
                           "Code: 73. DB::Exception: Unknown format", SIZE_MAX);
    alter_table_during_row_binary_with_defaults_insert();
    assert_fails(release_requests_and_flush(), CHSINK_ERR_SCHEMA,
                 "t.n changed from Int32 to Float32");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_renumbered_enum_keeps_its_labels),
        cmocka_unit_test_prestate_setup_teardown(test_renumbered_enum_keeps_its_labels,
                                                 fixture_setup, fixture_teardown, "CSV"),
        SINK_TEST(test_extended_enum_and_widened_column_do_not_fail),
        SINK_TEST(test_reordered_tuple_keeps_its_fields),
        SINK_TEST(test_removed_enum_label_fails_with_the_insert_token),
        SINK_TEST(test_row_binary_is_rejected_before_it_is_misread),
        SINK_TEST(test_row_binary_with_defaults_is_rejected_before_it_is_misread),
        SINK_TEST(test_row_binary_with_defaults_fails_if_server_lacks_typed_header_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
