/* ALTER TABLE while a sink is open. */
#include "support/fixture.h"

static void test_typed_rows_adapt_to_added_reordered_and_widened_columns(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (a UInt8, b String, c Int32 DEFAULT 7) ENGINE = MergeTree ORDER BY ()");
    open_typed_stream("a,b,c", NO_OPTIONS);
    assert_ok(write_row(INT(1), TEXT("before"), NULL_VALUE));
    run_sql(
        "ALTER TABLE t ADD COLUMN z Int8 DEFAULT 9 FIRST, MODIFY COLUMN a UInt32 AFTER c, MODIFY "
        "COLUMN c Int64");
    assert_ok(write_row(INT(300), TEXT("after"), INT(5000000000)));
    run_sql("ALTER TABLE t ADD COLUMN y String");
    assert_ok(set_fields(fixture.stream, "a,y"));
    assert_ok(write_row(INT(400), TEXT("new")));
    assert_ok(flush_sink());
    assert_sql("1\tbefore\t7\t9\t\n300\tafter\t5000000000\t9\t\n400\t\t7\t9\tnew",
               "SELECT a, b, c, z, y FROM t ORDER BY a");
}

static void renumber_enum(void) {
    run_sql("ALTER TABLE t MODIFY COLUMN e String");
    run_sql("ALTER TABLE t MODIFY COLUMN e Enum8('c' = 0, 'b' = 1, 'a' = 2)");
}

static void test_enum_renumbered_during_a_request_keeps_its_labels(void **state) {
    (void)state;
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 2);
    run_sql("CREATE TABLE t (n Int8, e Enum8('a' = 1, 'b' = 2)) ENGINE = MergeTree ORDER BY n");
    open_raw_stream("CSV", OPTIONS("sink.buffer-flush.max-rows=1"));
    assert_ok(write_text("1,a"));
    chsink_stream *typed_stream = NULL;
    assert_ok(chsink_stream_open(fixture.sink, NULL, &typed_stream, &error));
    fixture.stream = typed_stream;
    assert_ok(set_fields(typed_stream, "n,e"));
    assert_ok(write_row(INT(2), TEXT("b")));
    poll_until(proxy_get_held_count(fixture.proxy) == 2);
    renumber_enum();
    proxy_release_requests(fixture.proxy);
    assert_ok(flush_sink());
    assert_ok(write_row(INT(3), TEXT("c")));
    assert_ok(flush_sink());
    assert_sql("a\nb\nc", "SELECT e FROM t ORDER BY n");
}

static void test_reordered_tuple_fields_are_matched_by_name(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (p Tuple(x Int8, y Int8), l LowCardinality(Int8)) ENGINE = MergeTree ORDER "
        "BY ()");
    open_typed_stream("p,l", NO_OPTIONS);
    chsink_value point = {CHSINK_STRUCT, .as.items = {(chsink_value[]){INT(1), INT(2)}, NULL, 2}};
    assert_ok(write_row(point, INT(3)));
    run_sql("ALTER TABLE t MODIFY COLUMN p Tuple(y Int8, x Int8)");
    assert_ok(flush_sink());
    assert_sql("1\t2\t3", "SELECT p.x, p.y, l FROM t");
}

static void test_positional_text_keeps_its_column_mapping(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (a Int8, b Int8) ENGINE = MergeTree ORDER BY ()");
    open_raw_stream("CSV", NO_OPTIONS);
    assert_ok(write_text("1,2"));
    run_sql("ALTER TABLE t MODIFY COLUMN b Int32 FIRST, ADD COLUMN c Int8 FIRST");
    assert_ok(write_text("3,400"));
    assert_ok(flush_sink());
    assert_string_equal(chsink_stream_columns(fixture.stream), "`a`,`b`");
    assert_ok(try_open_stream((chsink_stream_options){.format = "CSV", .columns = "`a`,`b`"},
                              NO_OPTIONS));
    assert_ok(write_text("5,6"));
    assert_ok(flush_sink());
    assert_sql("1\t2\n3\t400\n5\t6", "SELECT a, b FROM t ORDER BY a");
}

static void test_row_binary_is_converted_to_a_widened_column(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int8, e Enum8('a' = 1, 'b' = 2)) ENGINE = MergeTree ORDER BY ()");
    open_raw_stream("RowBinary", NO_OPTIONS);
    assert_ok(write_text("\x05\x01\x06\x02\x07\x01"));
    run_sql("ALTER TABLE t MODIFY COLUMN n Int16");
    renumber_enum();
    assert_ok(flush_sink());
    assert_sql("5\ta\n6\tb\n7\ta", "SELECT * FROM t ORDER BY n");
}

static void test_incompatible_change_fails_with_the_column_name(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, amount Int64) ENGINE = MergeTree ORDER BY n");
    open_typed_stream("n,amount", OPTIONS("sink.on-error=skip"));
    assert_ok(write_row(INT(1), INT(300)));
    run_sql("ALTER TABLE t MODIFY COLUMN amount UInt8");
    assert_fails(flush_sink(), CHSINK_ERR_SCHEMA, "amount");

    open_raw_stream("CSV", OPTIONS("sink.on-error=skip"));
    assert_ok(write_text("1,2"));
    run_sql("ALTER TABLE t DROP COLUMN amount");
    assert_fails(flush_sink(), CHSINK_ERR_SCHEMA, "no column amount");
    assert_sql("0", "SELECT count() FROM t");
}

static void test_staged_default_is_not_stored_as_null(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, c Int32 DEFAULT 7) ENGINE = MergeTree ORDER BY "
            "n" WITH_DEDUPLICATION_WINDOW);
    const char *const *options =
        OPTIONS("sink.delivery-guarantee=exactly-once", "sink.buffer-flush.max-rows=1",
                "sink.max-in-flight-requests=1");
    open_typed_stream("n,c", options);
    assert_ok(write_row(INT(1), INT(5)));
    assert_ok(write_row(INT(2), NULL_VALUE));
    chsink_bytes committable;
    assert_ok(chsink_prepare(fixture.sink, &committable, &error));
    chs_buffer committable_copy = {0};
    chs_buffer_append(&committable_copy, committable.data, committable.size);

    run_sql("ALTER TABLE t MODIFY COLUMN c Nullable(Int32)");
    assert_fails(chsink_commit(fixture.sink, chs_buffer_get_bytes(&committable_copy), &error),
                 CHSINK_ERR_SCHEMA, "Restore it as Int32");
    assert_sql("1\t5", "SELECT * FROM t");

    run_sql("ALTER TABLE t MODIFY COLUMN c Int32 DEFAULT 7");
    open_typed_stream("n,c", options);
    assert_ok(chsink_commit(fixture.sink, chs_buffer_get_bytes(&committable_copy), &error));
    assert_sql("1\t5\n2\t7", "SELECT * FROM t ORDER BY n");
    chs_buffer_free(&committable_copy);
}

static void test_default_is_not_stored_as_null_with_a_cached_schema(void **state) {
    (void)state;
    static const char *const types[][2] = {
        {"String", "Nullable(String)"},
        {"LowCardinality(String)", "LowCardinality(Nullable(String))"}};
    for (size_t i = 0; i < 2; i++) {
        run_sql(
            "CREATE OR REPLACE TABLE t (n Int8, c %s DEFAULT 'x') ENGINE = MergeTree ORDER BY n",
            types[i][0]);
        open_typed_stream("n,c", NO_OPTIONS);
        assert_ok(write_row(INT(1), NULL_VALUE));
        assert_ok(flush_sink());
        assert_ok(write_row(INT(2), TEXT("y")));
        assert_ok(write_row(INT(3), NULL_VALUE));
        run_sql("ALTER TABLE t MODIFY COLUMN c %s", types[i][1]);
        assert_fails(flush_sink(), CHSINK_ERR_SCHEMA, "Restore it as");
        assert_sql("1\tx", "SELECT * FROM t");
    }
}

static void test_explicit_null_is_kept_when_another_column_changes(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (n Int8, c SimpleAggregateFunction(anyLast, Nullable(Int32)) DEFAULT 7) "
        "ENGINE = MergeTree ORDER BY ()");
    open_typed_stream("n,c", NO_OPTIONS);
    assert_ok(write_row(INT(1), NULL_VALUE));
    run_sql("ALTER TABLE t MODIFY COLUMN n Int64");
    assert_ok(flush_sink());
    assert_sql("1\t\\N", "SELECT * FROM t");
}

static void test_alter_during_row_binary_insert_causes_no_bad_row(void **state) {
    (void)state;
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 1);
    run_sql("CREATE TABLE t (n Int8, e Int64) ENGINE = MergeTree ORDER BY n");
    open_raw_stream("RowBinary", OPTIONS("sink.on-error=skip", "sink.buffer-flush.max-rows=1"));
    assert_ok(write_text("\x01\xff\xff\xff\xff\xff\x01\x01\x01"));
    poll_until(proxy_get_held_count(fixture.proxy) == 1);
    run_sql("ALTER TABLE t MODIFY COLUMN e String");
    proxy_release_requests(fixture.proxy);
    assert_ok(flush_sink());
    assert_sql("1\t72341268037894143", "SELECT * FROM t");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_typed_rows_adapt_to_added_reordered_and_widened_columns),
        SINK_TEST(test_enum_renumbered_during_a_request_keeps_its_labels),
        SINK_TEST(test_reordered_tuple_fields_are_matched_by_name),
        SINK_TEST(test_positional_text_keeps_its_column_mapping),
        SINK_TEST(test_row_binary_is_converted_to_a_widened_column),
        SINK_TEST(test_incompatible_change_fails_with_the_column_name),
        SINK_TEST(test_staged_default_is_not_stored_as_null),
        SINK_TEST(test_default_is_not_stored_as_null_with_a_cached_schema),
        SINK_TEST(test_explicit_null_is_kept_when_another_column_changes),
        SINK_TEST(test_alter_during_row_binary_insert_causes_no_bad_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
