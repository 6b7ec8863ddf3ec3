/* chsink_stream_close. */
#include "support/fixture.h"

static void create_number_table(void) {
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
}

static void test_close_stores_the_rows_of_that_stream_only(void **state) {
    (void)state;
    create_number_table();
    open_typed_stream("n", NO_OPTIONS);
    chsink_stream *other_stream = NULL;
    assert_ok(chsink_stream_open(fixture.sink, &(chsink_stream_options){.format = "CSV"},
                                 &other_stream, &error));
    assert_ok(chsink_write_raw(other_stream, "5", (int32_t[]){0, 1}, 1, &error));
    assert_ok(write_numbers(0, 5));
    assert_ok(chsink_stream_close(fixture.stream, &error));
    assert_numbers("t", 5);
    assert_ok(flush_sink());
    assert_numbers("t", 6);
}

static void test_close_releases_the_memory_of_the_stream(void **state) {
    (void)state;
    create_number_table();
    open_typed_stream("n", OPTIONS("sink.compression=none"));
    assert_ok(write_numbers(0, 100000));
    assert_true(get_metric(MEMORY_BYTES) >= 700000);
    assert_ok(chsink_stream_close(fixture.stream, &error));
    assert_int_equal(get_metric(MEMORY_BYTES), 0);
}

static void test_rows_of_a_closed_stream_are_in_the_next_committable(void **state) {
    (void)state;
    create_number_table();
    open_raw_stream("CSV", OPTIONS(EXACTLY_ONCE));
    assert_ok(write_numbers(0, 5));
    assert_ok(chsink_stream_close(fixture.stream, &error));
    assert_sql("0", "SELECT count() FROM t");
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_numbers("t", 5);
}

static void test_reopened_changelog_replaces_its_earlier_rows(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (n Int64, s String, version UInt64, is_deleted UInt8) "
        "ENGINE = ReplacingMergeTree(version, is_deleted) ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    chsink_stream_options options = {.changes = 1U << CHSINK_UPDATE_AFTER};
    assert_ok(try_open_stream(options, OPTIONS(EXACTLY_ONCE)));
    options.resumed = true;
    const char *values[] = {"first", "second", "third"};
    for (size_t i = 0; i < sizeof values / sizeof values[0]; i++) {
        assert_ok(set_fields(fixture.stream, "n,s"));
        assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT(values[i])));
        assert_ok(chsink_stream_close(fixture.stream, &error));
        assert_ok(chsink_stream_open(fixture.sink, &options, &fixture.stream, &error));
    }
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_sql("third", "SELECT s FROM t FINAL");
}

static void test_failed_close_fails_the_sink(void **state) {
    (void)state;
    create_number_table();
    open_raw_stream("CSV", NO_OPTIONS);
    assert_ok(write_text("not a number"));
    assert_fails(chsink_stream_close(fixture.stream, &error), CHSINK_ERR_BAD_ROW, "not a number");
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "not a number");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_close_stores_the_rows_of_that_stream_only),
        SINK_TEST(test_close_releases_the_memory_of_the_stream),
        SINK_TEST(test_rows_of_a_closed_stream_are_in_the_next_committable),
        SINK_TEST(test_reopened_changelog_replaces_its_earlier_rows),
        SINK_TEST(test_failed_close_fails_the_sink),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
