/* Exactly-once when partitions, other writers or new views make the deduplication window too small.
 */
#include "support/fixture.h"

#define NO_RETRIES "sink.max-retries=0"

/* A batch of 60 rows creates 60 parts, so a window of 130 holds two batches but not three. */
#define BATCH_OPTIONS EXACTLY_ONCE, "sink.buffer-flush.max-rows=60", NO_RETRIES

static void create_partitioned_table(int window_size) {
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree PARTITION BY n %% 60 ORDER BY n "
            "SETTINGS non_replicated_deduplication_window = %d",
            window_size);
}

static void test_in_doubt_parts_stay_within_the_window(void **state) {
    (void)state;
    create_partitioned_table(130);
    enable_proxy();
    open_typed_stream("n", OPTIONS(BATCH_OPTIONS));
    assert_ok(write_numbers(0, 60));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_ok(write_numbers(60, 300));
    save_checkpoint();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 5);
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "retries");
    close_sink();
    proxy_stop(fixture.proxy);
    fixture.proxy = NULL;
    open_typed_stream("n", OPTIONS(BATCH_OPTIONS));
    assert_ok(commit_checkpoint());
    assert_numbers("t", 360);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

/* A second writer keeps inserting while the first is down, which evicts the first one's tokens. */
static void evict_tokens_and_restore(proxy_fault first_attempt_fault) {
    run_sql("SYSTEM FLUSH LOGS"); /* a new server creates system.query_log on its first flush */
    const char *const *options =
        OPTIONS(BATCH_OPTIONS, "sink.writers=2", "sink.max-in-flight-requests=2");
    create_partitioned_table(130);
    enable_proxy();
    open_typed_stream("n", options);
    assert_ok(write_numbers(0, 60));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_ok(write_numbers(60, 60));
    save_checkpoint();
    proxy_schedule_fault(fixture.proxy, first_attempt_fault, 1);
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "retries");
    for (int first_number = 120; first_number < 300; first_number += 60)
        run_sql(
            "INSERT INTO t SETTINGS async_insert = 0, insert_deduplication_token = '%d' VALUES "
            "%s",
            first_number,
            run_sql(
                "SELECT arrayStringConcat(arrayMap(n -> concat('(', n, ')'), range(%d, %d)), ',')",
                first_number, first_number + 60));
    open_typed_stream("n", options);
    assert_ok(commit_checkpoint());
    assert_numbers("t", 300);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

static void test_stored_batch_with_evicted_token_is_not_resent(void **state) {
    (void)state;
    evict_tokens_and_restore(FAULT_DROP_RESPONSE);
}

static void test_lost_batch_with_evicted_token_is_resent(void **state) {
    (void)state;
    evict_tokens_and_restore(FAULT_RESET_CONNECTION);
}

static void test_batch_exceeding_the_window_is_stored_with_a_warning(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree PARTITION BY n ORDER BY n "
            "SETTINGS non_replicated_deduplication_window = 128");
    open_typed_stream(
        "n", OPTIONS(EXACTLY_ONCE, "clickhouse.server.throw_on_max_partitions_per_insert_block=0"));
    assert_ok(write_numbers(0, 130));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_numbers("t", 130);
    assert_int_equal(get_metric(DEGRADED_TABLES), 1);
    assert_contains(chs_buffer_get_string(&fixture.warnings),
                    "more partitions than the deduplication window");
    assert_check(NO_OPTIONS, "partitions", "warning", "The table has 130 partitions");

    run_sql("ALTER TABLE t MODIFY SETTING non_replicated_deduplication_window = 1000");
    assert_ok(write_numbers(130, 1));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_int_equal(get_metric(DEGRADED_TABLES), 0);
}

static void test_new_view_without_a_window_degrades_and_never_blocks(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE));
    run_sql("CREATE TABLE copy (n Int64) ENGINE = MergeTree ORDER BY n");
    run_sql("CREATE MATERIALIZED VIEW v TO copy AS SELECT n FROM t");
    assert_ok(write_numbers(0, 10));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_int_equal(get_metric(DEGRADED_TABLES), 1);
    assert_int_equal(count_lines(&fixture.warnings), 1);
    assert_contains(chs_buffer_get_string(&fixture.warnings),
                    "`copy` has a deduplication window of 0");

    assert_ok(write_numbers(10, 10));
    save_checkpoint();
    assert_ok(try_open_stream((chsink_stream_options){.resumed = true}, OPTIONS(EXACTLY_ONCE)));
    assert_ok(commit_checkpoint());
    assert_int_equal(get_metric(DEGRADED_TABLES), 1);
    assert_numbers("copy", 20);

    run_sql("DROP TABLE v");
    assert_ok(set_fields(fixture.stream, "n"));
    assert_ok(write_numbers(20, 10));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_int_equal(get_metric(DEGRADED_TABLES), 0);
    assert_numbers("t", 30);
}

static void test_resumed_job_is_rejected_if_table_never_supported_exactly_once(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
    assert_fails(try_open_stream((chsink_stream_options){.resumed = true}, OPTIONS(EXACTLY_ONCE)),
                 CHSINK_ERR_SCHEMA, "deduplication window of 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_in_doubt_parts_stay_within_the_window),
        SINK_TEST(test_stored_batch_with_evicted_token_is_not_resent),
        SINK_TEST(test_lost_batch_with_evicted_token_is_resent),
        SINK_TEST(test_batch_exceeding_the_window_is_stored_with_a_warning),
        SINK_TEST(test_new_view_without_a_window_degrades_and_never_blocks),
        SINK_TEST(test_resumed_job_is_rejected_if_table_never_supported_exactly_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
