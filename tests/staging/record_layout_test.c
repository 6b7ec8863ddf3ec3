/* RowBinary keeps its types when a program restarts with a saved layout. */
#include <stdio.h>

#include "support/fixture.h"

static char saved_layout[256];

static void save_layout(const char *columns) {
    run_sql("CREATE TABLE t (%s) ENGINE = MergeTree ORDER BY ()", columns);
    open_raw_stream("RowBinary", NO_OPTIONS);
    (void)snprintf(saved_layout, sizeof saved_layout, "%s",
                   chsink_stream_get_layout(fixture.stream));
}

static chsink_status reopen_stream(const char *const *options) {
    return try_open_stream((chsink_stream_options){.format = "RowBinary", .columns = saved_layout},
                           options);
}

static void test_saved_types_and_order_apply_after_an_alter(void **state) {
    (void)state;
    save_layout("`a,b` Int8, e Enum8('x, (' = 1, 'y' = 2), d DateTime('Asia/Tokyo')");
    assert_string_equal(chsink_stream_columns(fixture.stream), "`a,b`,`e`,`d`");
    run_sql("ALTER TABLE t MODIFY COLUMN `a,b` Float32 AFTER e");
    assert_ok(reopen_stream(NO_OPTIONS));
    assert_string_equal(chsink_stream_get_layout(fixture.stream), saved_layout);
    assert_ok(write_text("\x05\x02\x01\x01\x01\x01\x06\x02\x01\x01\x01\x01"));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(RECORDS_SENT), 2);
    assert_sql("y\t5\t16843009\ny\t6\t16843009", "SELECT e, `a,b`, toUInt32(d) FROM t ORDER BY 2");
}

static void test_types_with_the_same_encoding_follow_the_table(void **state) {
    (void)state;
    save_layout("e Enum8('a' = 1), s String");
    run_sql("ALTER TABLE t MODIFY COLUMN e Enum8('a' = 1, 'b' = 2), MODIFY COLUMN s "
            "LowCardinality(String)");
    assert_ok(reopen_stream(NO_OPTIONS));
    assert_contains(chsink_stream_get_layout(fixture.stream), "LowCardinality");
    assert_ok(write_text("\x02\x01z"));
    assert_ok(flush_sink());
    assert_sql("b\tz", "SELECT * FROM t");
}

static void test_declared_types_override_saved_ones(void **state) {
    (void)state;
    save_layout("n Int8, v Int8");
    run_sql("ALTER TABLE t MODIFY COLUMN v Int64");
    assert_ok(reopen_stream(OPTIONS("sink.column-types= v Int16 ")));
    assert_ok(write_text("\x07\x01\x01"));
    assert_ok(flush_sink());
    assert_sql("7\t257", "SELECT * FROM t");
}

static void test_malformed_declared_types_are_rejected(void **state) {
    (void)state;
    save_layout("n Int8");
    static const char *const options[] = {"sink.column-types=n", "sink.column-types=n Int8,",
                                          "sink.column-types=n Array(Int8",
                                          "sink.column-types=n Int8 '"};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        assert_fails(reopen_stream(OPTIONS(options[i])), CHSINK_ERR_CONFIG, "must be like");
    assert_fails(reopen_stream(OPTIONS("sink.column-types=m Int8")), CHSINK_ERR_CONFIG, "names m");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_saved_types_and_order_apply_after_an_alter),
        SINK_TEST(test_types_with_the_same_encoding_follow_the_table),
        SINK_TEST(test_declared_types_override_saved_ones),
        SINK_TEST(test_malformed_declared_types_are_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
