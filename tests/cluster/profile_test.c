/* Profiles that lock settings, and async inserts. server_pair.c defines the users. */
#include "support/fixture.h"
#include "support/server_pair.h"

static void create_numbers_table(const char *clauses) {
    server_switch_to(servers[0].url);
    run_sql("CREATE OR REPLACE TABLE t (n Int64) ENGINE = MergeTree %s", clauses);
}

/* The logged value of a setting in the test's latest insert; "" if it was the default. */
static const char *get_logged_setting(const char *name) {
    run_sql("SYSTEM FLUSH LOGS");
    return run_sql(
        "SELECT Settings['%s'] FROM system.query_log WHERE query_id LIKE 'chsink-%%' AND "
        "type = 'QueryFinish' AND has(databases, currentDatabase()) "
        "ORDER BY event_time_microseconds DESC LIMIT 1",
        name);
}

static void test_locked_partition_limit_splits_batches(void **state) {
    (void)state;
    const char *const guarantees[] = {"sink.delivery-guarantee=at-least-once", EXACTLY_ONCE};
    for (size_t i = 0; i < 2; i++) {
        create_numbers_table("PARTITION BY n ORDER BY n" WITH_DEDUPLICATION_WINDOW);
        open_typed_stream("n", OPTIONS("username=locked", guarantees[i]));
        assert_ok(write_numbers(0, 150));
        save_checkpoint();
        assert_ok(commit_checkpoint());
        assert_numbers("t", 150);
        assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
    }
}

static void test_locked_partition_limit_in_a_view_fails_exactly_once(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    run_sql("CREATE TABLE copy (n Int64) ENGINE = MergeTree PARTITION BY n ORDER BY "
            "n" WITH_DEDUPLICATION_WINDOW);
    run_sql("CREATE MATERIALIZED VIEW v TO copy AS SELECT n FROM t");
    open_typed_stream("n", OPTIONS("username=locked", EXACTLY_ONCE));
    assert_ok(write_numbers(0, 150));
    save_checkpoint();
    assert_fails(commit_checkpoint(), CHSINK_ERR_CONFIG, "Lift that constraint");
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE));
    assert_ok(commit_checkpoint());
    assert_numbers("t", 150);
    assert_numbers("copy", 150);
}

static void test_locked_block_size_drops_only_the_bad_row(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n");
    open_raw_stream("CSV",
                    OPTIONS("username=locked", "sink.parse-text=false", "sink.on-error=skip"));
    assert_ok(write_numbers(0, 180));
    assert_ok(write_text("bad"));
    assert_ok(flush_sink());
    assert_numbers("t", 180);
    assert_int_equal(get_metric(DROPPED_RECORDS), 1);
}

static void test_unsafe_lock_rejects_only_the_inserts_it_affects(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n");
    assert_fails(
        try_open_stream((chsink_stream_options){.format = "CSV"}, OPTIONS("username=strict")),
        CHSINK_ERR_CONFIG, "input_format_allow_errors_num at 9");
    assert_check(OPTIONS("username=strict"), "settings", "warning", "Raw records are rejected");
    open_typed_stream("n", OPTIONS("username=strict"));
    assert_ok(write_numbers(0, 10));
    assert_ok(flush_sink());
    assert_numbers("t", 10);

    create_sharded_table("n");
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS("username=locked")),
                 CHSINK_ERR_CONFIG, "distributed_foreground_insert at 0");
}

static void test_locked_type_conversion_wraps_no_value(void **state) {
    (void)state;
    create_numbers_table("ORDER BY tuple()");
    open_typed_stream("n", OPTIONS("username=converting"));
    assert_ok(write_numbers(0, 10));
    assert_ok(flush_sink());
    assert_ok(write_numbers(300, 1));
    run_sql("ALTER TABLE t MODIFY COLUMN n UInt8");
    assert_fails(flush_sink(), CHSINK_ERR_SCHEMA, "300");
    assert_numbers("t", 10);
}

/* The test server has no async insert queue, so these two tests check the settings that it
 * receives. */

static void test_async_insert_option_is_accepted_with_waiting(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    open_typed_stream("n", OPTIONS(INSERT_ONLY_USER, "clickhouse.server.async_insert=1",
                                   "clickhouse.server.wait_for_async_insert=1",
                                   "sink.buffer-flush.max-rows=1"));
    for (int i = 0; i < 3; i++) assert_ok(write_numbers(7, 1));
    assert_ok(flush_sink());
    assert_sql("3", "SELECT count() FROM t");
    assert_string_equal(get_logged_setting("async_insert"), "1");
    assert_string_equal(get_logged_setting("wait_for_async_insert"), "1");

    assert_fails(try_open_stream((chsink_stream_options){0},
                                 OPTIONS("clickhouse.server.async_insert=1",
                                         "clickhouse.server.wait_for_async_insert=0")),
                 CHSINK_ERR_CONFIG, "wait_for_async_insert");
    assert_fails(try_open_stream((chsink_stream_options){0},
                                 OPTIONS("clickhouse.server.async_insert=1", EXACTLY_ONCE)),
                 CHSINK_ERR_CONFIG, "exactly-once needs synchronous");
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS("username=fireandforget")),
                 CHSINK_ERR_CONFIG, "wait_for_async_insert at 0");
}

static void test_async_table_is_written_synchronously(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n" WITH_DEDUPLICATION_WINDOW ", async_insert = 1");
    /* This user's profile has wait_for_async_insert = 0. */
    open_typed_stream("n", OPTIONS(INSERT_ONLY_USER, EXACTLY_ONCE));
    assert_ok(write_numbers(0, 10));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_numbers("t", 10);
    assert_string_equal(get_logged_setting("wait_for_async_insert"), "1");
    assert_string_equal(get_logged_setting("async_insert_max_data_size"), "1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_locked_partition_limit_splits_batches),
        SINK_TEST(test_locked_partition_limit_in_a_view_fails_exactly_once),
        SINK_TEST(test_locked_block_size_drops_only_the_bad_row),
        SINK_TEST(test_unsafe_lock_rejects_only_the_inserts_it_affects),
        SINK_TEST(test_locked_type_conversion_wraps_no_value),
        SINK_TEST(test_async_insert_option_is_accepted_with_waiting),
        SINK_TEST(test_async_table_is_written_synchronously),
    };
    return cmocka_run_group_tests(tests, start_servers, stop_servers);
}
