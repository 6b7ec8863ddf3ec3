/* Two real servers: shards, failover, crashes, and users with few grants or non-default profiles.
 */
#include <stdio.h>

#include "support/fixture.h"
#include "support/server_pair.h"

static char url_option_buffer[200];

static const char *format_url_option(const char *first_url, const char *second_url) {
    (void)snprintf(url_option_buffer, sizeof url_option_buffer, "url=%s, %s", first_url,
                   second_url);
    return url_option_buffer;
}

static void test_endpoints_are_load_balanced_and_reused_after_recovery(void **state) {
    (void)state;
    create_table_on_both_servers("t", "(n Int64) ENGINE = MergeTree ORDER BY n");
    enable_proxy();
    open_typed_stream("n", OPTIONS(format_url_option(proxy_get_url(fixture.proxy), servers[1].url),
                                   "sink.buffer-flush.max-rows=10"));
    assert_ok(write_numbers(0, 100));
    assert_ok(flush_sink());
    assert_int_equal(proxy_get_insert_count(fixture.proxy), 5);
    proxy_set_down(fixture.proxy, true, false);
    assert_ok(write_numbers(100, 100));
    assert_ok(flush_sink());
    proxy_set_down(fixture.proxy, false, false);
    int64_t written_count = 200;
    for (; proxy_get_insert_count(fixture.proxy) == 5; written_count += 10) {
        assert_ok(write_numbers(written_count, 10));
        for (int poll_index = 0; poll_index < 5; poll_index++)
            poll_and_sleep((int)written_count / 10);
    }
    assert_ok(flush_sink());
    assert_numbers("cluster(pair, currentDatabase(), t)", written_count);
}

static void test_refused_connection_does_not_count_as_a_retry(void **state) {
    (void)state;
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    char closed_port_url[64];
    (void)snprintf(closed_port_url, sizeof closed_port_url, "http://127.0.0.1:%d",
                   find_free_port());
    open_typed_stream("n", OPTIONS(format_url_option(closed_port_url, servers[0].url),
                                   "sink.buffer-flush.max-rows=10", "sink.max-retries=0"));
    assert_ok(write_numbers(0, 50));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
    assert_numbers("t", 50);
}

/* Writes two batches. One is stored through the proxy, which drops the response and goes down. */
static void drop_response_at_one_endpoint(void) {
    enable_proxy();
    open_typed_stream("n", OPTIONS(format_url_option(proxy_get_url(fixture.proxy), servers[1].url),
                                   "sink.buffer-flush.max-rows=10"));
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    proxy_set_down(fixture.proxy, true, true);
    assert_ok(write_numbers(0, 20));
}

static void test_in_doubt_batch_stays_on_the_endpoint_that_has_its_token(void **state) {
    (void)state;
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    drop_response_at_one_endpoint();
    poll_until(get_metric(RETRIES) >= 3 && get_metric(RECORDS_SENT) == 10);
    proxy_set_down(fixture.proxy, false, false);
    assert_ok(flush_sink());
    assert_numbers("cluster(pair, currentDatabase(), t)", 20);
    assert_fails(
        try_open_stream((chsink_stream_options){0}, OPTIONS(url_option_buffer, EXACTLY_ONCE)),
        CHSINK_ERR_SCHEMA, "do not share its deduplication state");
}

static void test_in_doubt_batch_fails_over_between_initiators(void **state) {
    (void)state;
    create_sharded_table("cityHash64(n)");
    drop_response_at_one_endpoint();
    assert_ok(flush_sink());
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
    assert_numbers("t", 20);
    open_typed_stream("n",
                      OPTIONS(format_url_option(servers[0].url, servers[1].url), EXACTLY_ONCE));
}

static void fail_one_shard_temporarily(void) {
    open_typed_stream("n", OPTIONS("sink.buffer-flush.max-rows=1000", "sink.on-error=skip"));
    server_switch_to(servers[1].url);
    run_sql("SYSTEM STOP MERGES shard");
    run_sql(
        "ALTER TABLE shard MODIFY SETTING parts_to_throw_insert = 1, parts_to_delay_insert = 1");
    run_sql("INSERT INTO shard VALUES (-1)");
    assert_ok(write_numbers(0, 1000));
    poll_until(get_metric(RETRIES) >= 1);
    run_sql("ALTER TABLE shard MODIFY SETTING parts_to_throw_insert = 100, parts_to_delay_insert = "
            "100");
    assert_ok(flush_sink());
}

static void test_retry_after_shard_failure_stores_each_row_once(void **state) {
    (void)state;
    create_sharded_table("n");
    fail_one_shard_temporarily();
    assert_numbers("t WHERE n >= 0", 1000);
}

static void test_random_sharding_loses_no_row(void **state) {
    (void)state;
    create_sharded_table("rand()");
    fail_one_shard_temporarily();
    assert_sql("1000", "SELECT uniqExact(n) FROM t WHERE n >= 0");
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 1000);
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(EXACTLY_ONCE)),
                 CHSINK_ERR_SCHEMA, "it calls rand()");
}

static void test_suggested_ddl_replaces_a_random_sharding_key(void **state) {
    (void)state;
    create_table_on_both_servers(
        "shard", "(n Int64, v UInt64, tombstone UInt8) ENGINE = ReplacingMergeTree(v, tombstone) "
                 "ORDER BY n");
    create_table_on_both_servers(
        "t", "AS shard ENGINE = Distributed(pair, currentDatabase(), shard, rand())");
    chsink_stream_options upsert_stream = {.changes = 1 << CHSINK_UPDATE_AFTER};
    assert_fails(try_open_stream(upsert_stream, NO_OPTIONS), CHSINK_ERR_SCHEMA,
                 "'shard', cityHash64(`n`))");
    assert_null(strstr(error.message, "ReplacingMergeTree"));
    run_sql("DROP TABLE t");
    run_sql("%s", strstr(error.message, "CREATE TABLE"));
    assert_ok(try_open_stream(upsert_stream, NO_OPTIONS));

    create_table_on_both_servers("shard", "(n Int64) ENGINE = MergeTree ORDER BY n");
    create_table_on_both_servers(
        "t", "AS shard ENGINE = Distributed(pair, currentDatabase(), shard, n)");
    assert_fails(try_open_stream(upsert_stream, NO_OPTIONS), CHSINK_ERR_SCHEMA,
                 "ORDER BY (n) SETTINGS");
    assert_contains(
        error.message,
        "`t` (`n` Int64, `_version` UInt64, `_is_deleted` UInt8) ENGINE = Distributed(");
}

static void
test_random_distributed_default_in_shard_partition_key_prevents_exactly_once(void **state) {
    (void)state;
    create_table_on_both_servers("shard", "(n Int64, p UInt8) ENGINE = MergeTree PARTITION BY p "
                                          "ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    create_table_on_both_servers("t",
                                 "(n Int64, p UInt8 DEFAULT rand()) ENGINE = Distributed(pair, "
                                 "currentDatabase(), shard, n)");
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(EXACTLY_ONCE)),
                 CHSINK_ERR_SCHEMA, "its column p is recomputed");
}

static void test_shard_constraint_violation_is_not_a_bad_row(void **state) {
    (void)state;
    create_sharded_table("n");
    create_table_on_both_servers(
        "shard", "(n Int64, CONSTRAINT small CHECK n < 8) ENGINE = MergeTree ORDER BY n");
    for (int64_t bad_value = 8; bad_value <= 9; bad_value++) {
        open_typed_stream("n", OPTIONS("sink.on-error=skip"));
        assert_ok(write_numbers(0, 2));
        assert_ok(write_numbers(bad_value, 1));
        assert_fails(flush_sink(), CHSINK_ERR_SERVER, "Constraint");
    }
}

static void test_retry_after_server_crash_uses_a_new_token(void **state) {
    (void)state;
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    open_typed_stream("n", OPTIONS("sink.buffer-flush.max-rows=10"));
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    proxy_set_down(fixture.proxy, true, true);
    assert_ok(write_numbers(0, 10));
    poll_until(get_metric(RETRIES) >= 1);
    private_server_kill(&servers[0]);
    private_server_start(&servers[0]);
    proxy_set_down(fixture.proxy, false, false);
    assert_ok(flush_sink());
    assert_string_not_equal(proxy_get_token(fixture.proxy, 0), proxy_get_token(fixture.proxy, 1));
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 10);
    assert_contains(chs_buffer_get_string(&fixture.warnings), "the server restarted");
    assert_sql("10", "SELECT uniqExact(n) FROM t");
}

static void test_server_crash_duplicates_a_staged_batch_only_once(void **state) {
    (void)state;
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    const char *const *options = OPTIONS(EXACTLY_ONCE, "sink.max-retries=0");
    open_typed_stream("n", options);
    assert_ok(write_numbers(0, 10));
    chsink_bytes committable;
    assert_ok(chsink_prepare(fixture.sink, &committable, &error));
    uint8_t committable_copy[512];
    assert_in_range(committable.size, 1, sizeof committable_copy);
    committable.data = memcpy(committable_copy, committable.data, committable.size);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 3);
    for (int restore_count = 0; restore_count < 3; restore_count++) {
        assert_fails(chsink_commit(fixture.sink, committable, &error), CHSINK_ERR_UNAVAILABLE,
                     "retries");
        if (restore_count == 0) {
            private_server_kill(&servers[0]);
            private_server_start(&servers[0]);
        }
        close_sink();
        assert_ok(create_sink(options, &fixture.sink));
    }
    assert_ok(chsink_commit(fixture.sink, committable, &error));
    assert_string_not_equal(proxy_get_token(fixture.proxy, 0), proxy_get_token(fixture.proxy, 1));
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 10);
    assert_sql("20", "SELECT count() FROM t");
}

static void test_insert_only_user_with_an_old_profile_gets_exactly_once(void **state) {
    (void)state;
    create_table_on_both_servers(
        "t", "(n Int64, e Enum8('a' = 1), j JSON, at DateTime('Europe/Madrid')) "
             "ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    open_raw_stream("CSV", OPTIONS(INSERT_ONLY_USER, EXACTLY_ONCE, "sink.on-error=dead-letter",
                                   "sink.columns=n,e,j"));
    assert_ok(write_text("0,a,{}\n1,a,{}\n2,a,{}\nbad,a,{}\n3,a,{}"));
    assert_ok(chsink_stream_open(fixture.sink, NULL, &fixture.stream, &error));
    assert_ok(set_fields(fixture.stream, "n,e,j"));
    assert_ok(write_row(INT(4), TEXT("a"), TEXT("{}")));
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 2);
    chsink_bytes committable;
    assert_ok(chsink_prepare(fixture.sink, &committable, &error));
    assert_ok(chsink_commit(fixture.sink, committable, &error));
    assert_string_equal(chs_buffer_get_string(&fixture.dead_letters), "0 bad,a,{}\n");
    assert_numbers("t", 5);

    create_sharded_table("n");
    open_typed_stream("n", OPTIONS(INSERT_ONLY_USER));
    assert_ok(write_numbers(0, 10));
    assert_ok(flush_sink());
    assert_numbers("t", 10);
    assert_fails(
        try_open_stream((chsink_stream_options){0}, OPTIONS(INSERT_ONLY_USER, EXACTLY_ONCE)),
        CHSINK_ERR_SCHEMA, "REMOTE");
}

static void test_check_reports_each_failure_with_its_fix(void **state) {
    (void)state;
    create_table_on_both_servers(
        "t", "(n Int64, s AggregateFunction(sum, Int8)) ENGINE = MergeTree ORDER BY n");
    assert_ok(create_sink(OPTIONS("username=reader"), &fixture.sink));
    chsink_result *result = NULL;
    assert_ok(chsink_check(fixture.sink, NULL, &result, &error));
    const char *const expected[][3] = {{"login", "ok", "reader"},
                                       {"table", "ok", "exists"},
                                       {"settings", "ok", "allows"},
                                       {"grants", "failed", "GRANT INSERT ON"},
                                       {"types", "failed", "s (AggregateFunction"},
                                       {"exactly-once", "failed", "ALTER TABLE"}};
    assert_int_equal(chsink_result_rows(result), 11);
    for (size_t row = 0; row < 6; row++)
        for (size_t column = 0; column < 3; column++)
            assert_contains((const char *)chsink_result_cell(result, row, column).data,
                            expected[row][column]);
    chsink_result_free(result);
}

static void test_retractions_reach_the_shard_of_their_row(void **state) {
    (void)state;
    create_table_on_both_servers(
        "shard",
        "(id Int64, n UInt8) ENGINE = SummingMergeTree ORDER BY id" WITH_DEDUPLICATION_WINDOW);
    create_table_on_both_servers(
        "t", "AS shard ENGINE = Distributed(pair, currentDatabase(), shard, id)");
    create_table_on_both_servers(
        "by_sum", "AS shard ENGINE = Distributed(pair, currentDatabase(), shard, n)");
    chsink_stream_options changelog = {.table = "by_sum", .changes = 15};
    assert_fails(try_open_stream(changelog, OPTIONS(EXACTLY_ONCE)), CHSINK_ERR_SCHEMA,
                 "summed column n is part of");
    changelog.table = "t";
    assert_ok(try_open_stream(changelog, OPTIONS(EXACTLY_ONCE, "sink.buffer-flush.max-rows=2")));
    assert_ok(set_fields(fixture.stream, "id,n"));
    for (int id = 0; id < 3; id++) assert_ok(write_row(INT(id), INT(5)));
    assert_ok(write_change(CHSINK_UPDATE_BEFORE, INT(1), INT(5)));
    assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), INT(4)));
    assert_ok(write_change(CHSINK_DELETE, INT(0), INT(5)));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_sql("2\t1\t4\n1\t2\t5", "SELECT _shard_num, id, n FROM t FINAL ORDER BY id");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_retractions_reach_the_shard_of_their_row),
        SINK_TEST(test_endpoints_are_load_balanced_and_reused_after_recovery),
        SINK_TEST(test_refused_connection_does_not_count_as_a_retry),
        SINK_TEST(test_in_doubt_batch_stays_on_the_endpoint_that_has_its_token),
        SINK_TEST(test_in_doubt_batch_fails_over_between_initiators),
        SINK_TEST(test_retry_after_shard_failure_stores_each_row_once),
        SINK_TEST(test_random_sharding_loses_no_row),
        SINK_TEST(test_suggested_ddl_replaces_a_random_sharding_key),
        SINK_TEST(test_random_distributed_default_in_shard_partition_key_prevents_exactly_once),
        SINK_TEST(test_shard_constraint_violation_is_not_a_bad_row),
        SINK_TEST(test_retry_after_server_crash_uses_a_new_token),
        SINK_TEST(test_server_crash_duplicates_a_staged_batch_only_once),
        SINK_TEST(test_insert_only_user_with_an_old_profile_gets_exactly_once),
        SINK_TEST(test_check_reports_each_failure_with_its_fix),
    };
    return cmocka_run_group_tests(tests, start_servers, stop_servers);
}
