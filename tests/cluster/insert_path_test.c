/* Views, shards and load balancers, where a deduplication token can drop or duplicate rows. */
#include <stdio.h>

#include "support/delivery.h"
#include "support/server_pair.h"
#include "write/commit/committable.h"

#define ONE_BATCH "sink.buffer-flush.max-rows=1000"

/* The profile `unlimited` keeps the sink from limiting the depth of Distributed tables. */
#define TEST_BOTH_PROFILES(test)                                                                   \
    TEST_WITH_STATE(#test, test, fixture_teardown, "username=default"),                            \
        TEST_WITH_STATE(#test " (locked)", test, fixture_teardown, "username=unlimited")

static void create_view_on_both_servers(const char *name, const char *target, const char *source) {
    for (size_t i = 2; i-- > 0;) {
        server_switch_to(servers[i].url);
        run_sql("CREATE MATERIALIZED VIEW %s TO %s AS SELECT n FROM %s", name, target, source);
    }
}

static void create_target_tables(void) {
    create_table_on_both_servers(
        "target_shard", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    create_table_on_both_servers("target",
                                 "(n Int64) ENGINE = Distributed(pair, currentDatabase(), "
                                 "target_shard, cityHash64(n))");
}

static void write_thousand_rows(const char *const *options) {
    open_typed_stream("n", options);
    assert_ok(write_numbers(0, 1000));
    assert_ok(flush_sink());
}

static void create_resharding_path(void) {
    create_sharded_table("n");
    create_target_tables();
    create_view_on_both_servers("v", "target", "shard");
}

static void assert_target_is_exact(int64_t row_count) {
    assert_numbers("target", row_count);
    assert_sql("0", "SELECT count() FROM target WHERE cityHash64(n) %% 2 + 1 != _shard_num");
}

static void save_and_commit_checkpoint(void) {
    save_checkpoint();
    assert_ok(commit_checkpoint());
}

static void test_resharding_view_is_exact_after_retries(void **state) {
    create_resharding_path();
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    proxy_schedule_fault(fixture.proxy, FAULT_NONE, 1);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    open_typed_stream("n", OPTIONS(*state));
    assert_ok(write_numbers(0, 1000));
    save_and_commit_checkpoint();
    assert_numbers("t", 1000);
    assert_target_is_exact(1000);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
    assert_check(NO_OPTIONS, "views", "ok", "a token for each");
    assert_check(NO_OPTIONS, "exactly-once", "ok", "can hold");
}

static void test_restore_between_two_shards_is_exact(void **state) {
    (void)state;
    create_resharding_path();
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_NONE, 1);
    proxy_schedule_fault(fixture.proxy, FAULT_HTTP_503, 1);
    open_raw_stream("CSV", OPTIONS(EXACTLY_ONCE, "sink.max-retries=0"));
    assert_ok(write_numbers(0, 1000));
    save_checkpoint();
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "503");
    assert_sql("500", "SELECT count() FROM target");
    open_raw_stream("CSV", OPTIONS(EXACTLY_ONCE));
    assert_ok(commit_checkpoint());
    assert_numbers("t", 1000);
    assert_target_is_exact(1000);
}

/* A row under another shard's token would be dropped from `target`. */
static void test_shard_tokens_follow_weights_and_key_types(void **state) {
    (void)state;
    static const char *const keys[][2] = {{"Int8", "k"},
                                          {"LowCardinality(Int32)", "k"},
                                          {"Int64", "k"},
                                          {"Int16", "cityHash64(k, omitted, 'k')"}};
    create_target_tables();
    create_table_on_both_servers("target",
                                 "(n Int64) ENGINE = Distributed('{cluster}', currentDatabase(), "
                                 "target_shard, cityHash64(n))");
    for (size_t i = 0; i < sizeof keys / sizeof keys[0]; i++) {
        char definition[256];
        (void)snprintf(definition, sizeof definition,
                       "(n Int64, k %s, omitted String) ENGINE = Null", keys[i][0]);
        create_table_on_both_servers("shard", definition);
        if (i == 0) create_view_on_both_servers("v", "target", "shard");
        (void)snprintf(definition, sizeof definition,
                       "AS shard ENGINE = Distributed('{cluster}', currentDatabase(), shard, %s)",
                       keys[i][1]);
        create_table_on_both_servers("t", definition);
        open_typed_stream("n,k", OPTIONS(EXACTLY_ONCE));
        int64_t first_number = (int64_t)i * 200;
        for (int64_t n = 0; n < 200; n++) assert_ok(write_row(INT(first_number + n), INT(n - 100)));
        save_and_commit_checkpoint();
        assert_numbers("target", first_number + 200);
    }
}

static void test_raw_records_keep_their_defaults_on_a_resharding_path(void **state) {
    (void)state;
    create_table_on_both_servers(
        "shard",
        "(n Int64, s String DEFAULT 'x') ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    create_table_on_both_servers(
        "t", "AS shard ENGINE = Distributed(pair, currentDatabase(), shard, n)");
    create_target_tables();
    create_view_on_both_servers("v", "target", "shard");
    assert_fails(try_open_stream((chsink_stream_options){.format = "TSKV"}, OPTIONS(EXACTLY_ONCE)),
                 CHSINK_ERR_SCHEMA, "without DEFAULT columns");
    open_raw_stream("TSKV", NO_OPTIONS);
    for (int n = 0; n < 100; n++) assert_ok(write_text("n=%d", n));
    assert_ok(flush_sink());
    assert_sql("100", "SELECT countIf(s = 'x') FROM t");
    assert_target_is_exact(100);
}

static void test_random_first_sharding_key_disables_deduplication(void **state) {
    (void)state;
    create_sharded_table("rand()");
    create_target_tables();
    create_view_on_both_servers("v", "target", "shard");
    write_thousand_rows(NO_OPTIONS);
    assert_target_is_exact(1000);
    assert_contains(chs_buffer_get_string(&fixture.warnings), "written without deduplication");
    assert_check(NO_OPTIONS, "views", "warning", "`target`");
    assert_check(NO_OPTIONS, "exactly-once", "failed", "under the same token");
}

/* Writes 1000 rows, and calls `change_path` while a proxy holds their insert. */
static void write_during_path_change(const char *const *options, void (*change_path)(void)) {
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 1);
    open_typed_stream("n", options);
    assert_ok(write_numbers(0, 1000));
    poll_until(proxy_get_held_count(fixture.proxy) == 1);
    change_path();
    proxy_release_requests(fixture.proxy);
    assert_ok(flush_sink());
}

static void add_view_on_shards(void) { create_view_on_both_servers("v", "target", "shard"); }

static void test_view_on_shards_added_during_an_insert_gets_every_row(void **state) {
    create_sharded_table("n");
    create_target_tables();
    write_during_path_change(OPTIONS(ONE_BATCH, *state), add_view_on_shards);
    assert_sql("1000", "SELECT uniqExact(n) FROM target");
    if (strcmp(*state, "username=default") == 0) assert_numbers("t", 1000);
}

static void add_two_views(void) {
    run_sql("CREATE MATERIALIZED VIEW first TO target AS SELECT n FROM t");
    run_sql("CREATE MATERIALIZED VIEW second TO target AS SELECT n + 1000 AS n FROM t");
}

static void test_views_on_a_merge_tree_added_during_an_insert_get_every_row(void **state) {
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    create_target_tables();
    write_during_path_change(OPTIONS(ONE_BATCH, *state), add_two_views);
    assert_sql("2000", "SELECT uniqExact(n) FROM target");
    if (strcmp(*state, "username=default") != 0) return;
    assert_numbers("t", 1000);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

static void test_views_on_a_distributed_table_added_during_an_insert_get_every_row(void **state) {
    (void)state;
    create_sharded_table("n");
    create_target_tables();
    write_during_path_change(OPTIONS(ONE_BATCH), add_two_views);
    assert_sql("2000", "SELECT uniqExact(n) FROM target");
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 1000);
}

/* Writes 1000 rows to a sink without retries, whose first insert the proxy will hold. */
static void write_without_retries(const char *guarantee_option) {
    create_sharded_table("n");
    create_target_tables();
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 1);
    open_typed_stream("n", OPTIONS(guarantee_option, "sink.max-retries=0"));
    assert_ok(write_numbers(0, 1000));
}

/* The held insert succeeds on a changed path, and its resend is rejected before any write. */
static void change_path_and_reject_resend(void) {
    poll_until(proxy_get_held_count(fixture.proxy) == 1);
    add_two_views();
    proxy_inject_error(fixture.proxy, "", 202, "Too many simultaneous queries", 1);
    proxy_release_requests(fixture.proxy);
}

static void test_acknowledged_batch_stays_in_doubt_if_its_resend_fails(void **state) {
    (void)state;
    write_without_retries(EXACTLY_ONCE);
    save_checkpoint();
    assert_ok(
        chsink_start_commit(fixture.sink, chs_buffer_get_bytes(&fixture.committable), &error));
    change_path_and_reject_resend();
    assert_fails(chsink_commit(fixture.sink, (chsink_bytes){0}, &error), CHSINK_ERR_UNAVAILABLE,
                 "Too many simultaneous queries");
    assert_numbers("t", 1000);

    assert_ok(try_open_stream((chsink_stream_options){.resumed = true}, OPTIONS(EXACTLY_ONCE)));
    assert_ok(commit_checkpoint());
    assert_sql("2000", "SELECT count() FROM t");
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 1000);
}

static void record_batch_event(void *last_event, chsink_batch_event event,
                               chsink_batch_info *info) {
    (void)info;
    *(chsink_batch_event *)last_event = event;
}

static void test_acknowledged_batch_is_never_reported_as_not_stored(void **state) {
    (void)state;
    write_without_retries(AT_LEAST_ONCE);
    chsink_batch_event last_event = CHSINK_BATCH_DONE;
    assert_ok(
        chsink_stream_set_batch_callback(fixture.stream, record_batch_event, &last_event, &error));
    assert_ok(chsink_stream_seal(fixture.stream, &error));
    change_path_and_reject_resend();
    assert_fails(flush_sink(), CHSINK_ERR_UNAVAILABLE, "Too many simultaneous queries");
    assert_numbers("t", 1000);
    assert_int_equal(last_event, CHSINK_BATCH_SEALED);
}

static void add_second_view_on_shards(void) {
    for (size_t i = 2; i-- > 0;) {
        server_switch_to(servers[i].url);
        run_sql("CREATE MATERIALIZED VIEW second TO target AS SELECT n + 1000 AS n FROM shard");
    }
}

static void test_second_view_on_shards_added_during_an_insert_gets_every_row(void **state) {
    (void)state;
    create_resharding_path();
    write_during_path_change(OPTIONS(ONE_BATCH), add_second_view_on_shards);
    assert_sql("2000", "SELECT uniqExact(n) FROM target");
}

static void change_shard_weights(void) {
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = Distributed(weighted, currentDatabase(), shard, n)");
    create_table_on_both_servers("target",
                                 "(n Int64) ENGINE = Distributed(weighted, currentDatabase(), "
                                 "target_shard, cityHash64(n))");
}

static void test_weights_changed_during_an_insert_lose_no_row(void **state) {
    (void)state;
    create_resharding_path();
    write_during_path_change(OPTIONS(ONE_BATCH), change_shard_weights);
    assert_sql("1000", "SELECT uniqExact(n) FROM t");
    assert_sql("1000", "SELECT uniqExact(n) FROM target");
}

/* Leaves a staged batch in doubt, with only the first shard's rows stored. */
static void lose_second_shard_during_commit(void) {
    create_sharded_table("n");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE, "sink.max-retries=0"));
    assert_ok(write_numbers(0, 1000));
    save_checkpoint();
    assert_int_equal(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE);
    server_switch_to(servers[1].url);
    run_sql("TRUNCATE TABLE shard");
    server_switch_to(servers[0].url);
}

static void test_weights_changed_before_a_restore_lose_no_row(void **state) {
    (void)state;
    lose_second_shard_during_commit();
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = Distributed(weighted, currentDatabase(), shard, n)");
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE));
    assert_ok(commit_checkpoint());
    assert_sql("1000", "SELECT uniqExact(n) FROM t");
}

/* 0.1.0 sent the batch's own token to shards, and named its progress files differently. */
static void test_batch_that_0_1_0_left_in_doubt_is_stored_once(void **state) {
    (void)state;
    lose_second_shard_during_commit();
    run_sql("TRUNCATE TABLE shard");
    run_sql("INSERT INTO t SETTINGS distributed_foreground_insert = 1, "
            "deduplicate_insert_select = 'enable_even_for_bad_queries', "
            "insert_deduplication_token = '%s' SELECT number FROM numbers(1000)",
            proxy_get_token(fixture.proxy, 0));
    chs_committable committable;
    chs_buffer directory = {0};
    assert_ok(chs_committable_read(chs_buffer_get_bytes(&fixture.committable), &committable,
                                   &directory, &error));
    char paths[2][400];
    for (int i = 0; i < 2; i++)
        (void)snprintf(paths[i], sizeof paths[i], "%s/%s/progress-%d", committable.directory,
                       committable.attempt.text, 2 * i);
    chs_buffer_free(&directory);
    assert_int_equal(rename(paths[1], paths[0]), 0);
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE));
    assert_ok(commit_checkpoint());
    assert_numbers("t", 1000);
}

static void add_local_view(void) {
    run_sql("CREATE MATERIALIZED VIEW v TO target_shard AS SELECT n FROM t");
}

static void test_local_view_added_during_an_insert_causes_no_retry(void **state) {
    (void)state;
    create_sharded_table("n");
    create_target_tables();
    write_during_path_change(OPTIONS(ONE_BATCH), add_local_view);
    assert_numbers("target", 1000);
    assert_int_equal(proxy_get_insert_count(fixture.proxy), 1);
}

static void test_view_on_shards_may_read_a_distributed_table(void **state) {
    (void)state;
    create_sharded_table("n");
    create_target_tables();
    create_table_on_both_servers(
        "copy", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    create_view_on_both_servers("v", "copy", "shard WHERE n NOT IN (SELECT n FROM target)");
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE));
    assert_ok(write_numbers(0, 1000));
    save_and_commit_checkpoint();
    assert_numbers("cluster(pair, currentDatabase(), copy)", 1000);
    assert_int_equal(get_metric(REQUESTS), 1);
    assert_int_equal(get_metric(DEGRADED_TABLES), 0);
}

static void test_unreadable_resharding_view_gets_every_row(void **state) {
    (void)state;
    create_sharded_table("n");
    create_target_tables();
    create_view_on_both_servers("v", "target", "shard");
    write_thousand_rows(OPTIONS(INSERT_ONLY_USER));
    assert_numbers("target", 1000);
}

static void test_resharding_view_added_later_gets_every_row(void **state) {
    (void)state;
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    create_target_tables();
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE));
    create_view_on_both_servers("first", "target", "t");
    create_view_on_both_servers("second", "target", "t");
    assert_ok(write_numbers(0, 1000));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_sql("2000", "SELECT count() FROM target");
    assert_int_equal(get_metric(DEGRADED_TABLES), 1);
}

static void test_two_views_into_one_distributed_table_disable_deduplication(void **state) {
    (void)state;
    create_table_on_both_servers("t", "(n Int64) ENGINE = Null");
    create_target_tables();
    create_view_on_both_servers("first", "target", "t");
    create_view_on_both_servers("second", "target", "t");
    write_thousand_rows(NO_OPTIONS);
    assert_sql("2000", "SELECT count() FROM target");
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(EXACTLY_ONCE)),
                 CHSINK_ERR_SCHEMA, "two paths reach");
}

static void test_nested_distributed_tables_store_each_row_once(void **state) {
    (void)state;
    create_target_tables();
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = Distributed(pair, currentDatabase(), target, n)");
    write_thousand_rows(NO_OPTIONS);
    assert_numbers("target", 1000);
}

static void test_one_view_into_a_distributed_table_keeps_deduplication(void **state) {
    (void)state;
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    create_target_tables();
    create_view_on_both_servers("v", "target", "t");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    write_thousand_rows(NO_OPTIONS);
    assert_numbers("target", 1000);
    assert_check(NO_OPTIONS, "exactly-once", "ok", "can hold");
}

static void test_sql_function_in_a_sharding_key_is_classified_by_its_body(void **state) {
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        server_switch_to(servers[i].url);
        run_sql("CREATE FUNCTION addNoise AS n -> n + rand()");
        run_sql("CREATE FUNCTION toBucket AS n -> addNoise(n) %% 16");
        run_sql("CREATE FUNCTION randomLooking AS n -> murmurHash3_32(n)");
    }
    create_sharded_table("toBucket(n)");
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(EXACTLY_ONCE)),
                 CHSINK_ERR_SCHEMA, "is not deterministic");
    create_sharded_table("randomLooking(n)");
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE));
}

/* The server expands SQL functions in CREATE TABLE, but an executable one stays a name. */
static void test_executable_function_in_a_sharding_key_loses_no_row(void **state) {
    (void)state;
    create_sharded_table("pickShard(n)");
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(EXACTLY_ONCE)),
                 CHSINK_ERR_SCHEMA, "it calls pickShard()");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    write_thousand_rows(NO_OPTIONS);
    assert_string_not_equal(proxy_get_token(fixture.proxy, 0), proxy_get_token(fixture.proxy, 1));
    assert_sql("1000", "SELECT uniqExact(n) FROM t");
}

static void test_balancer_over_unrelated_servers_rejects_exactly_once(void **state) {
    (void)state;
    create_table_on_both_servers(
        "t", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    proxy_add_target(fixture.proxy, servers[1].url);
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(EXACTLY_ONCE)),
                 CHSINK_ERR_SCHEMA, "the servers behind");
    assert_check(NO_OPTIONS, "proxy", "warning", "balances over servers");
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    write_thousand_rows(NO_OPTIONS);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 1000);
    assert_sql("1000", "SELECT uniqExact(n) FROM cluster(pair, currentDatabase(), t)");
}

static void test_overwrite_rejects_distributed_tables_and_balancers(void **state) {
    (void)state;
    create_sharded_table("n");
    const char *staging_table = NULL;
    assert_ok(create_sink(OPTIONS("sink.overwrite=table"), &fixture.sink));
    assert_fails(chsink_begin_overwrite(fixture.sink, NULL, &staging_table, &error),
                 CHSINK_ERR_SCHEMA, ".shard on each shard");
    close_sink();
    enable_proxy();
    proxy_add_target(fixture.proxy, servers[1].url);
    assert_ok(create_sink(OPTIONS("sink.overwrite=table", "table=shard"), &fixture.sink));
    assert_fails(chsink_begin_overwrite(fixture.sink, NULL, &staging_table, &error),
                 CHSINK_ERR_CONFIG, "balances over several servers");
}

static void test_balancer_over_initiators_is_exact(void **state) {
    (void)state;
    create_sharded_table("n");
    enable_proxy();
    proxy_add_target(fixture.proxy, servers[1].url);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE));
    assert_ok(write_numbers(0, 1000));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_numbers("t", 1000);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_BOTH_GUARANTEES(test_resharding_view_is_exact_after_retries, fixture_teardown),
        SINK_TEST(test_restore_between_two_shards_is_exact),
        SINK_TEST(test_shard_tokens_follow_weights_and_key_types),
        SINK_TEST(test_raw_records_keep_their_defaults_on_a_resharding_path),
        SINK_TEST(test_random_first_sharding_key_disables_deduplication),
        TEST_BOTH_PROFILES(test_view_on_shards_added_during_an_insert_gets_every_row),
        TEST_BOTH_PROFILES(test_views_on_a_merge_tree_added_during_an_insert_get_every_row),
        SINK_TEST(test_views_on_a_distributed_table_added_during_an_insert_get_every_row),
        SINK_TEST(test_acknowledged_batch_stays_in_doubt_if_its_resend_fails),
        SINK_TEST(test_acknowledged_batch_is_never_reported_as_not_stored),
        SINK_TEST(test_second_view_on_shards_added_during_an_insert_gets_every_row),
        SINK_TEST(test_weights_changed_during_an_insert_lose_no_row),
        SINK_TEST(test_weights_changed_before_a_restore_lose_no_row),
        SINK_TEST(test_batch_that_0_1_0_left_in_doubt_is_stored_once),
        SINK_TEST(test_local_view_added_during_an_insert_causes_no_retry),
        SINK_TEST(test_view_on_shards_may_read_a_distributed_table),
        SINK_TEST(test_unreadable_resharding_view_gets_every_row),
        SINK_TEST(test_resharding_view_added_later_gets_every_row),
        SINK_TEST(test_two_views_into_one_distributed_table_disable_deduplication),
        SINK_TEST(test_nested_distributed_tables_store_each_row_once),
        SINK_TEST(test_one_view_into_a_distributed_table_keeps_deduplication),
        SINK_TEST(test_sql_function_in_a_sharding_key_is_classified_by_its_body),
        SINK_TEST(test_executable_function_in_a_sharding_key_loses_no_row),
        SINK_TEST(test_balancer_over_unrelated_servers_rejects_exactly_once),
        SINK_TEST(test_overwrite_rejects_distributed_tables_and_balancers),
        SINK_TEST(test_balancer_over_initiators_is_exact),
    };
    return cmocka_run_group_tests(tests, start_servers, stop_servers);
}
