/* Retries after network and server faults, and the deduplication tokens that they use. */
#include "support/fixture.h"

static void create_numbers_table(const char *table_clauses) {
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree %s", table_clauses);
}

static void test_network_faults_cause_no_loss_and_no_duplicate(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    const proxy_fault faults[] = {FAULT_RESET_CONNECTION, FAULT_TRUNCATE_REQUEST,
                                  FAULT_DROP_RESPONSE, FAULT_HTTP_503};
    const char *const option_sets[][3] = {{"sink.compression=none", "sink.parse-text=true", NULL},
                                          {"sink.compression=none", "sink.parse-text=false", NULL},
                                          {"sink.compression=lz4", "sink.parse-text=false", NULL},
                                          {"sink.compression=zstd", "sink.parse-text=true", NULL}};
    int64_t written_count = 0;
    for (size_t set_index = 0; set_index < 4; set_index++) {
        open_raw_stream("CSV", option_sets[set_index]);
        for (size_t i = 0; i < 4; i++, written_count += 1000) {
            size_t first_insert_index = proxy_get_insert_count(fixture.proxy);
            proxy_schedule_fault(fixture.proxy, faults[i], 1);
            assert_ok(write_numbers(written_count, 1000));
            assert_ok(flush_sink());
            assert_int_equal(proxy_get_insert_count(fixture.proxy), first_insert_index + 2);
            assert_string_equal(proxy_get_token(fixture.proxy, first_insert_index),
                                proxy_get_token(fixture.proxy, first_insert_index + 1));
        }
        assert_int_equal(get_metric(RECORDS_SENT), 4000);
        assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
    }
    assert_numbers("t", written_count);
}

static void test_connection_reset_does_not_reduce_batch_size(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_RESET_CONNECTION, 1);
    open_typed_stream("n", OPTIONS("sink.buffer-flush.max-rows=100"));
    assert_ok(write_numbers(0, 500));
    assert_ok(flush_sink());
    assert_string_equal(chs_buffer_get_string(&fixture.samples[CHSINK_BATCH_RECORDS]),
                        "100 100 100 100 100 ");
    assert_int_equal(get_metric(RETRIES), 1);
    assert_int_equal(get_metric(REQUESTS), 6);
    assert_numbers("t", 500);
}

static void test_identical_batches_are_both_stored(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    open_typed_stream("n", NO_OPTIONS);
    for (int i = 0; i < 2; i++) {
        assert_ok(write_numbers(0, 10));
        assert_ok(flush_sink());
    }
    assert_sql("20", "SELECT count() FROM t");
}

static void test_retry_without_deduplication_window_reports_duplicates(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    open_typed_stream("n", NO_OPTIONS);
    assert_ok(write_numbers(0, 10));
    assert_ok(flush_sink());
    assert_sql("20", "SELECT count() FROM t");
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 10);
    assert_contains(chs_buffer_get_string(&fixture.warnings), "does not deduplicate");
}

static void test_retry_with_random_partition_key_uses_a_new_token(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, r UInt8 DEFAULT rand() %% 4, p UInt8 MATERIALIZED r) "
            "ENGINE = MergeTree PARTITION BY p ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    open_typed_stream("n", NO_OPTIONS);
    assert_ok(write_numbers(0, 100));
    assert_ok(flush_sink());
    assert_string_not_equal(proxy_get_token(fixture.proxy, 0), proxy_get_token(fixture.proxy, 1));
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 100);
    assert_sql("100", "SELECT uniqExact(n) FROM t");
}

static void test_sink_fails_when_retries_are_exhausted(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HTTP_503, 100);
    open_typed_stream("n", OPTIONS("sink.max-retries=2", "sink.on-error=skip"));
    assert_ok(write_numbers(0, 10));
    assert_fails(flush_sink(), CHSINK_ERR_UNAVAILABLE, "2 retries did not help (sink.max-retries)");
    assert_contains(error.message, "HTTP 503");
    assert_int_equal(proxy_get_insert_count(fixture.proxy), 3);
    assert_int_equal(get_metric(DROPPED_RECORDS), 0);
    assert_fails(flush_sink(), CHSINK_ERR_UNAVAILABLE, "HTTP 503");

    open_typed_stream("n", OPTIONS("sink.retry-timeout=200ms"));
    assert_ok(write_numbers(0, 10));
    assert_fails(flush_sink(), CHSINK_ERR_UNAVAILABLE, "sink.retry-timeout");
}

static void test_unresponsive_server_times_out(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 1);
    open_typed_stream("n", OPTIONS("clickhouse.client.socket_timeout=1s"));
    assert_ok(write_numbers(0, 10));
    assert_ok(flush_sink());
    assert_contains(chs_buffer_get_string(&fixture.warnings), "no response for 1000 ms");
    assert_numbers("t", 10);
}

static void test_exception_with_status_200_is_a_failure(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, CONSTRAINT small CHECK n < 5) ENGINE = MergeTree ORDER BY n");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_FORCE_HTTP_200, 1);
    open_typed_stream("n", NO_OPTIONS);
    assert_ok(write_numbers(0, 10));
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "The row: {\"n\":5}");
    assert_int_equal(error.server_code, 469);
}

static void test_too_many_parts_error_is_retried(void **state) {
    (void)state;
    create_numbers_table(
        "ORDER BY n SETTINGS parts_to_throw_insert = 2, parts_to_delay_insert = 2");
    run_sql("SYSTEM STOP MERGES t");
    open_typed_stream("n",
                      OPTIONS("sink.buffer-flush.max-rows=10", "sink.max-in-flight-requests=1"));
    assert_ok(write_numbers(0, 30));
    poll_until(get_metric(RETRIES) >= 2);
    assert_contains(chs_buffer_get_string(&fixture.warnings), "error 252");
    run_sql(
        "ALTER TABLE t MODIFY SETTING parts_to_throw_insert = 100, parts_to_delay_insert = 100");
    assert_ok(flush_sink());
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
    assert_numbers("t", 30);
}

static void test_batch_may_span_many_partitions(void **state) {
    (void)state;
    create_numbers_table("PARTITION BY n ORDER BY n");
    open_typed_stream("n", NO_OPTIONS);
    assert_ok(write_numbers(0, 150));
    assert_ok(flush_sink());
    assert_numbers("t", 150);
}

static void test_missing_table_fails_open_but_is_retried_on_insert(void **state) {
    (void)state;
    assert_fails(try_open_stream((chsink_stream_options){0}, NO_OPTIONS), CHSINK_ERR_SCHEMA,
                 "does not exist");
    create_numbers_table("ORDER BY n");
    open_typed_stream("n", OPTIONS("sink.on-error=skip", "sink.buffer-flush.max-rows=10"));
    run_sql("RENAME TABLE t TO renamed");
    assert_ok(write_numbers(0, 10));
    poll_until(get_metric(RETRIES) >= 1);
    run_sql("RENAME TABLE renamed TO t");
    assert_ok(flush_sink());
    assert_numbers("t", 10);
}

static void test_authentication_error_omits_the_password(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n");
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS("password=hunter2")),
                 CHSINK_ERR_SERVER, "Authentication failed");
    assert_null(strstr(error.message, "hunter2"));
}

static void test_conflicting_server_settings_are_rejected(void **state) {
    (void)state;
    create_numbers_table("ORDER BY n");
    const char *const settings[] = {"clickhouse.server.insert_deduplication_token=x",
                                    "clickhouse.server.input_format_allow_errors_num=5",
                                    "clickhouse.server.materialized_views_ignore_errors=true"};
    for (size_t i = 0; i < 3; i++)
        assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(settings[i])),
                     CHSINK_ERR_CONFIG, "Remove the server setting");
    assert_fails(
        try_open_stream((chsink_stream_options){0}, OPTIONS("clickhouse.server.no_such=1")),
        CHSINK_ERR_SERVER, "no_such");
    open_typed_stream("n", OPTIONS("clickhouse.server.async_insert=false"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_network_faults_cause_no_loss_and_no_duplicate),
        SINK_TEST(test_connection_reset_does_not_reduce_batch_size),
        SINK_TEST(test_identical_batches_are_both_stored),
        SINK_TEST(test_retry_without_deduplication_window_reports_duplicates),
        SINK_TEST(test_retry_with_random_partition_key_uses_a_new_token),
        SINK_TEST(test_sink_fails_when_retries_are_exhausted),
        SINK_TEST(test_unresponsive_server_times_out),
        SINK_TEST(test_exception_with_status_200_is_a_failure),
        SINK_TEST(test_too_many_parts_error_is_retried),
        SINK_TEST(test_batch_may_span_many_partitions),
        SINK_TEST(test_missing_table_fails_open_but_is_retried_on_insert),
        SINK_TEST(test_authentication_error_omits_the_password),
        SINK_TEST(test_conflicting_server_settings_are_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
