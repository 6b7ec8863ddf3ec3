/* One URL, behind which a real nginx balances over two servers. */
#include "support/delivery.h"
#include "support/nginx.h"
#include "support/replica_cluster.h"

static nginx balancer;

static int start_cluster(void **state) {
    (void)state;
    replica_cluster_start(2);
    return 0;
}

static int teardown_test(void **state) {
    close_sink();
    nginx_stop(&balancer);
    return replica_cluster_teardown_test(state);
}

static void start_balancer(const char *max_body_size) {
    nginx_start(&balancer, cluster.replicas[0].http_port, cluster.replicas[1].http_port,
                max_body_size);
}

static void create_unrelated_tables(void) {
    run_on_all_replicas(
        "CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
}

/* The proxy, in front of nginx, drops the response to each batch's first insert. */
static void deliver_rows_with_lost_responses(const char *guarantee_option, int64_t batch_count) {
    start_balancer("0");
    fixture.proxy = proxy_start(balancer.url);
    open_numbers_sink(guarantee_option, proxy_get_url(fixture.proxy), NULL, NULL);
    for (int64_t i = 0; i < batch_count; i++) {
        proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
        int64_t retry_count = get_metric(RETRIES);
        start_delivery(i * ROWS_PER_BATCH, ROWS_PER_BATCH);
        poll_until(get_metric(RETRIES) > retry_count);
        /* This advances nginx's round-robin, so that some retries reach the other server. */
        if (i % 2 == 0) assert_true(server_is_reachable(balancer.url));
        finish_delivery();
    }
}

static void test_lost_responses_from_replicas_are_deduplicated(void **state) {
    create_replicated_table("t");
    deliver_rows_with_lost_responses(*state, 6);
    for (size_t i = 0; i < 2; i++) assert_true(query_replica(i, "SELECT count() FROM t") > 0);
    assert_replicated_rows("t", 60);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

static void test_exactly_once_rejects_unrelated_servers(void **state) {
    (void)state;
    create_unrelated_tables();
    start_balancer("0");
    fixture.proxy = proxy_start(balancer.url);
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(EXACTLY_ONCE)),
                 CHSINK_ERR_SCHEMA, "deduplication");
}

static void test_at_least_once_counts_duplicates_on_unrelated_servers(void **state) {
    (void)state;
    create_unrelated_tables();
    deliver_rows_with_lost_responses(AT_LEAST_ONCE, 6);
    long stored_count =
        query_replica(0, "SELECT count() FROM cluster(all_replicas, currentDatabase(), t)");
    assert_sql("60", "SELECT uniqExact(n) FROM cluster(all_replicas, currentDatabase(), t)");
    assert_in_range(get_metric(POSSIBLE_DUPLICATES), stored_count - 60, 60);
    assert_contains(chs_buffer_get_string(&fixture.warnings), "duplicate");
}

static void test_upstream_killed_during_commit_stores_rows_once(void **state) {
    create_replicated_table("t");
    start_balancer("0");
    open_numbers_sink(*state, balancer.url, NULL, NULL);
    set_failpoint(0, DELAY_BEFORE_COMMIT, true);
    int64_t row_count = 0;
    /* The sink's other requests also advance the round-robin, so any batch may be delayed. */
    for (bool is_delayed = false; !is_delayed; row_count += ROWS_PER_BATCH) {
        start_delivery(row_count, ROWS_PER_BATCH);
        poll_until((is_delayed = has_uncommitted_part(0)) || get_metric(RECORDS_SENT) > row_count);
        if (is_delayed) private_server_kill(&cluster.replicas[0]);
        finish_delivery();
        if (row_count / ROWS_PER_BATCH % 2 == 1) assert_true(server_is_reachable(balancer.url));
    }
    deliver_rows(row_count, 40);
    assert_true(nginx_count_responses(&balancer, 502) > 0);
    assert_replicated_rows("t", row_count + 40);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

static void test_read_only_upstream_fails_over(void **state) {
    create_replicated_table("t");
    start_balancer("0");
    open_numbers_sink(*state, balancer.url, NULL, NULL);
    make_replica_read_only(0);
    /* nginx may choose the read-only replica again, whose own Keeper retries take 143 s. */
    deliver_rows(0, 20);
    assert_replicated_rows("t", 20);
}

static void test_body_limit_splits_batches(void **state) {
    /* Compressed with LZ4, these rows take 2 MB. */
    enum { ROW_COUNT = 500000 };
    create_replicated_table("t");
    start_balancer("1m");
    open_numbers_sink(*state, balancer.url, NULL, "sink.buffer-flush.max-rows=1000000");
    deliver_rows(0, ROW_COUNT);
    size_t rejected_count = nginx_count_responses(&balancer, 413);
    assert_true(rejected_count > 0);
    deliver_rows(ROW_COUNT, ROW_COUNT);
    assert_int_equal(nginx_count_responses(&balancer, 413), rejected_count);
    assert_int_equal(count_lines(&fixture.warnings), 1);
    assert_contains(chs_buffer_get_string(&fixture.warnings), "413");
    assert_replicated_rows("t", 2L * ROW_COUNT);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, teardown_test)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_BOTH_GUARANTEES(test_lost_responses_from_replicas_are_deduplicated, teardown_test),
        TEST(test_exactly_once_rejects_unrelated_servers),
        TEST(test_at_least_once_counts_duplicates_on_unrelated_servers),
        TEST_BOTH_GUARANTEES(test_upstream_killed_during_commit_stores_rows_once, teardown_test),
        TEST_BOTH_GUARANTEES(test_read_only_upstream_fails_over, teardown_test),
        TEST_BOTH_GUARANTEES(test_body_limit_splits_batches, teardown_test),
    };
    return cmocka_run_group_tests(tests, start_cluster, replica_cluster_stop);
}
