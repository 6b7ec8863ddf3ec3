/* Gateways and proxies that generate their own responses, drop URL parameters or limit requests. */
#include <stdio.h>

#include "support/fixture.h"

static void create_table_behind_proxy(void) {
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
}

static void test_response_without_clickhouse_headers_is_retried(void **state) {
    (void)state;
    create_table_behind_proxy();
    open_typed_stream("n", NO_OPTIONS);
    const proxy_fault faults[] = {FAULT_EMPTY_HTTP_200, FAULT_STATUS_LINE_ONLY,
                                  FAULT_TRUNCATE_HEADERS};
    for (int64_t i = 0; i < 3; i++) {
        proxy_schedule_fault(fixture.proxy, faults[i], 1);
        assert_ok(write_numbers(10 * i, 10));
        assert_ok(flush_sink());
        assert_numbers("t", 10 * i + 10);
    }
}

static void test_empty_200_fails_after_the_retries(void **state) {
    (void)state;
    create_table_behind_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_EMPTY_HTTP_200, 10);
    open_typed_stream("n", OPTIONS("sink.max-retries=1"));
    assert_ok(write_numbers(0, 10));
    assert_fails(flush_sink(), CHSINK_ERR_UNAVAILABLE, "no acknowledgement from ClickHouse");
    assert_int_equal(get_metric(RECORDS_SENT), 0);
}

static void test_tokens_apply_when_the_proxy_drops_parameters(void **state) {
    (void)state;
    create_table_behind_proxy();
    proxy_drop_parameters(fixture.proxy);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    open_typed_stream("n", OPTIONS("sink.buffer-flush.max-rows=1"));
    for (int i = 0; i < 3; i++) assert_ok(write_numbers(7, 1));
    assert_ok(flush_sink());
    assert_sql("3", "SELECT count() FROM t");
    assert_check(NO_OPTIONS, "proxy", "ok", "A proxy drops URL parameters");
}

static void test_user_settings_apply_when_the_proxy_drops_parameters(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (s String, at DateTime) ENGINE = MergeTree ORDER BY s");
    enable_proxy();
    proxy_drop_parameters(fixture.proxy);
    const char *const parser_options[] = {"sink.parse-text=true", "sink.parse-text=false"};
    for (size_t i = 0; i < 2; i++) {
        open_raw_stream("CSV",
                        OPTIONS(parser_options[i], "clickhouse.server.format_csv_delimiter=;",
                                "clickhouse.server.session_timezone=Asia/Tokyo",
                                "clickhouse.server.log_comment=it's \\ 1, x=2"));
        assert_ok(write_text("a,b;1970-01-02 09:00:00"));
        assert_ok(flush_sink());
    }
    assert_sql("a,b\t86400\t2", "SELECT s, toUInt32(at), count() FROM t GROUP BY ALL");
}

static void test_size_limit_splits_batches(void **state) {
    (void)state;
    const char *const guarantees[] = {"sink.delivery-guarantee=at-least-once", EXACTLY_ONCE};
    create_table_behind_proxy();
    proxy_limit_body_size(fixture.proxy, 20000);
    for (size_t i = 0; i < 4; i++) {
        run_sql("TRUNCATE TABLE t");
        chs_buffer_clear(&fixture.warnings);
        const char *const *options = OPTIONS(guarantees[i % 2], "sink.compression=none");
        if (i < 2)
            open_typed_stream("n", options);
        else
            open_raw_stream("CSV", options);
        for (int64_t first_number = 0; first_number < 20000; first_number += 10000) {
            assert_ok(write_numbers(first_number, 10000));
            save_checkpoint();
            assert_ok(commit_checkpoint());
        }
        assert_numbers("t", 20000);
        assert_int_equal(get_metric(RECORDS_SENT), 20000);
        assert_true(get_metric(SEALED_BY_BYTES) > 0 || i >= 2);
        assert_int_equal(count_lines(&fixture.warnings), 1);
        assert_contains(chs_buffer_get_string(&fixture.warnings), "HTTP 413");
    }
}

static void test_split_batch_is_committed_once_after_a_crash(void **state) {
    (void)state;
    create_table_behind_proxy();
    proxy_limit_body_size(fixture.proxy, 30000);
    const char *const *options =
        OPTIONS(EXACTLY_ONCE, "sink.compression=none", "sink.max-retries=0");
    open_typed_stream("n", options);
    assert_ok(write_numbers(0, 10000));
    save_checkpoint();
    /* The whole batch and its first half exceed the limit. The first quarter is stored. */
    proxy_schedule_fault(fixture.proxy, FAULT_NONE, 3);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "retries");
    assert_sql("5000", "SELECT count() FROM t");
    open_typed_stream("n", options);
    assert_ok(commit_checkpoint());
    assert_numbers("t", 10000);
}

static void test_failed_split_batch_stays_in_doubt(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
    enable_proxy();
    proxy_limit_body_size(fixture.proxy, 50000);
    const char *const *options = OPTIONS("sink.delivery-guarantee=after-checkpoint",
                                         "sink.compression=none", "sink.max-retries=0");
    open_typed_stream("n", options);
    assert_ok(write_numbers(0, 10000));
    save_checkpoint();
    proxy_schedule_fault(fixture.proxy, FAULT_NONE, 1);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "retries");
    open_typed_stream("n", options);
    assert_ok(commit_checkpoint());
    assert_sql("15000\t10000", "SELECT count(), uniqExact(n) FROM t");
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 10000);
}

static void test_window_added_during_an_outage_still_counts_the_duplicate(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
    enable_proxy();
    open_typed_stream("n", OPTIONS("sink.buffer-flush.max-rows=10"));
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    proxy_set_down(fixture.proxy, true, true);
    assert_ok(write_numbers(0, 10));
    poll_until(get_metric(RETRIES) >= 1);
    run_sql("ALTER TABLE t MODIFY SETTING non_replicated_deduplication_window = 1000");
    proxy_set_down(fixture.proxy, false, false);
    assert_ok(flush_sink());
    assert_sql("20", "SELECT count() FROM t");
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 10);
}

static void test_bad_rows_are_isolated_within_the_size_limit(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (n Int64, s String, CONSTRAINT c CHECK n >= 0) ENGINE = MergeTree ORDER BY "
        "n");
    enable_proxy();
    proxy_limit_body_size(fixture.proxy, 10000);
    open_raw_stream("CSV", OPTIONS("sink.compression=none", "sink.on-error=dead-letter",
                                   "sink.dead-letter.table=rejected"));
    for (int n = 0; n < 1000; n++) {
        assert_ok(write_text("%d,%040d", n, n));
        if (n % 25 == 0) assert_ok(write_text("%s,%0200d", n % 50 == 0 ? "x" : "-1", n));
    }
    assert_ok(flush_sink());
    assert_numbers("t", 1000);
    assert_sql("40\t40", "SELECT count(), uniqExact(record) FROM rejected");

    open_raw_stream("CSV", OPTIONS("sink.compression=none"));
    assert_ok(write_text("1,a\n2,%020000d", 0));
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "a proxy's size limit");
}

static void test_retry_after_is_honored(void **state) {
    (void)state;
    create_table_behind_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HTTP_429, 1);
    open_typed_stream("n", NO_OPTIONS);
    assert_ok(write_numbers(0, 10));
    assert_ok(flush_sink());
    assert_true(proxy_get_arrival_ms(fixture.proxy, 1) - proxy_get_arrival_ms(fixture.proxy, 0) >=
                2000);
    assert_numbers("t", 10);
}

static bool is_within_wait_limit(void) {
    static int call_count;
    return call_count++ < 600;
}

static void test_slow_response_times_out(void **state) {
    (void)state;
    create_table_behind_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_SLOW_RESPONSE, 1);
    open_typed_stream("n", OPTIONS("clickhouse.client.socket_timeout=2s"));
    fixture.on_wait = is_within_wait_limit;
    assert_ok(write_numbers(0, 10));
    assert_ok(flush_sink());
    assert_contains(chs_buffer_get_string(&fixture.warnings), "socket_timeout");
    assert_numbers("t", 10);
}

static void test_resource_errors_are_retried(void **state) {
    (void)state;
    create_table_behind_proxy();
    open_typed_stream("n", NO_OPTIONS);
    const int error_codes[] = {700, 762, 777, 778, 75, 76, 204, 749};
    for (int64_t i = 0; i < 8; i++) {
        proxy_inject_error(fixture.proxy, "INSERT", error_codes[i],
                           "DB::Exception: A limit was reached.", 1);
        assert_ok(write_numbers(i, 1));
        assert_ok(flush_sink());
    }
    assert_int_equal(get_metric(RETRIES), 8);
    assert_numbers("t", 8);
}

static void test_outage_logs_one_warning_and_one_recovery(void **state) {
    (void)state;
    create_table_behind_proxy();
    open_typed_stream("n", OPTIONS("sink.buffer-flush.max-rows=10"));
    chs_buffer_clear(&fixture.info_messages);
    proxy_set_down(fixture.proxy, true, false);
    assert_ok(write_numbers(0, 40));
    poll_until(get_metric(RETRIES) >= 12);
    proxy_set_down(fixture.proxy, false, false);
    assert_ok(flush_sink());
    assert_numbers("t", 40);
    assert_int_equal(count_lines(&fixture.warnings), 1);
    assert_int_equal(count_lines(&fixture.info_messages), 1);
    assert_contains(chs_buffer_get_string(&fixture.info_messages), "Recovered");
}

static void test_check_reports_the_dead_letter_destination(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
#define ON_ERROR_DEAD_LETTER "sink.on-error=dead-letter"
    assert_check(OPTIONS(ON_ERROR_DEAD_LETTER, "sink.dead-letter.table=no_such_database.rejected"),
                 "dead-letters", "failed", "its database does not exist");
    assert_check(OPTIONS(ON_ERROR_DEAD_LETTER, "sink.dead-letter.table=t"), "dead-letters",
                 "failed", "lacks the dead-letter column id");
    assert_check(OPTIONS(ON_ERROR_DEAD_LETTER, "sink.dead-letter.path=/dev/null/rejected"),
                 "dead-letters", "failed", "/dev/null/rejected");
    assert_check(OPTIONS("sink.dead-letter.table=rejected"), "dead-letters", "warning", "not used");
    char path_option[300];
    (void)snprintf(path_option, sizeof path_option, "sink.dead-letter.path=%s", fixture.directory);
    assert_check(OPTIONS(ON_ERROR_DEAD_LETTER, "sink.dead-letter.table=rejected", path_option),
                 "dead-letters", "ok", "can be stored");
    assert_sql("0", "EXISTS TABLE rejected");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_response_without_clickhouse_headers_is_retried),
        SINK_TEST(test_empty_200_fails_after_the_retries),
        SINK_TEST(test_tokens_apply_when_the_proxy_drops_parameters),
        SINK_TEST(test_user_settings_apply_when_the_proxy_drops_parameters),
        SINK_TEST(test_size_limit_splits_batches),
        SINK_TEST(test_split_batch_is_committed_once_after_a_crash),
        SINK_TEST(test_failed_split_batch_stays_in_doubt),
        SINK_TEST(test_window_added_during_an_outage_still_counts_the_duplicate),
        SINK_TEST(test_bad_rows_are_isolated_within_the_size_limit),
        SINK_TEST(test_retry_after_is_honored),
        SINK_TEST(test_slow_response_times_out),
        SINK_TEST(test_resource_errors_are_retried),
        SINK_TEST(test_outage_logs_one_warning_and_one_recovery),
        SINK_TEST(test_check_reports_the_dead_letter_destination),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
