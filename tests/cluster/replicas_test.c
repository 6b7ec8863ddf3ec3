/* Two replicas of a ReplicatedMergeTree: failover, crashes, lost sessions and unknown commits. */
#include <signal.h>
#include <stdio.h>

#include "support/delivery.h"
#include "support/reading.h"
#include "support/replica_cluster.h"
#include "support/values.h"

static int start_cluster(void **state) {
    (void)state;
    replica_cluster_start(2);
    return 0;
}

static void open_on_both_replicas(const char *guarantee_option, const char *extra_option) {
    open_numbers_sink(guarantee_option, cluster.replicas[0].url, cluster.replicas[1].url,
                      extra_option);
}

/* Replica 1 queues a fetch for each part that replica 0 has committed to ZooKeeper. */
static bool has_first_replica_committed(void) {
    return query_replica(1, "SELECT countIf(source_replica != replica_name) "
                            "FROM system.replication_queue") > 0;
}

static void assert_rows_stored_once(long row_count) {
    assert_replicated_rows("t", row_count);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

static void test_equal_batches_are_all_stored(void **state) {
    create_replicated_table("t");
    open_on_both_replicas(*state, NULL);
    for (int i = 0; i < 4; i++) deliver_rows(0, ROWS_PER_BATCH);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(query_replica(i, "SELECT count() FROM t"), 2 * ROWS_PER_BATCH);
}

static void assert_read_only_replica_fails_over(const char *guarantee_option,
                                                const char *user_option) {
    create_replicated_table("t");
    open_on_both_replicas(guarantee_option, user_option);
    deliver_rows(0, 20);
    make_replica_read_only(0);
    deliver_rows_within_failover_limit(20, 40);
    assert_int_equal(query_replica(1, "SELECT count() FROM t WHERE n >= 20"), 40);
    assert_replicated_rows("t", 60);
}

static void test_read_only_replica_fails_over(void **state) {
    assert_read_only_replica_fails_over(*state, NULL);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

static void test_read_only_replica_fails_over_for_insert_only_user(void **state) {
    (void)state;
    assert_read_only_replica_fails_over(AT_LEAST_ONCE, "username=inserter");
}

static void test_sink_starts_while_replica_is_read_only(void **state) {
    create_replicated_table("t");
    make_replica_read_only(0);
    open_on_both_replicas(*state, NULL);
    deliver_rows_within_failover_limit(0, 40);
    assert_rows_stored_once(40);
}

static void test_single_endpoint_survives_zookeeper_outage(void **state) {
    create_replicated_table("t");
    open_numbers_sink(*state, cluster.replicas[0].url, NULL, NULL);
    deliver_rows(0, 20);
    zookeeper_kill(&cluster.keeper);
    start_delivery(20, 20);
    poll_sink_for(1000);
    assert_int_equal(get_metric(RECORDS_SENT), 20);
    zookeeper_start(&cluster.keeper);
    finish_delivery();
    assert_rows_stored_once(40);
}

static void test_stored_batch_is_deduplicated_by_other_replica(void **state) {
    create_replicated_table("t");
    enable_proxy();
    open_numbers_sink(*state, proxy_get_url(fixture.proxy), cluster.replicas[1].url, NULL);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    proxy_set_down(fixture.proxy, true, true);
    deliver_rows(0, 20);
    assert_int_equal(query_replica(0, "SELECT count() FROM t"), ROWS_PER_BATCH);
    assert_rows_stored_once(20);
}

static void test_restored_commit_is_deduplicated_by_other_replica(void **state) {
    (void)state;
    create_replicated_table("t");
    enable_proxy();
    open_numbers_sink(EXACTLY_ONCE, proxy_get_url(fixture.proxy), NULL, "sink.max-retries=0");
    assert_ok(write_numbers(0, 30));
    save_checkpoint();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "retries");
    assert_in_range(query_replica(0, "SELECT count() FROM t"), ROWS_PER_BATCH, 30);
    private_server_kill(&cluster.replicas[0]);
    open_numbers_sink(EXACTLY_ONCE, cluster.replicas[1].url, NULL, NULL);
    assert_ok(commit_checkpoint());
    assert_rows_stored_once(30);
}

static void test_replica_killed_before_zookeeper_commit_stores_rows_once(void **state) {
    create_replicated_table("t");
    set_failpoint(0, DELAY_BEFORE_COMMIT, true);
    open_on_both_replicas(*state, NULL);
    start_delivery(0, 20);
    poll_until(has_uncommitted_part(0));
    private_server_kill(&cluster.replicas[0]);
    finish_delivery();
    assert_int_equal(query_replica(1, "SELECT count() FROM t"), 20);
    assert_rows_stored_once(20);
}

static void test_replica_killed_after_zookeeper_commit_stores_rows_once(void **state) {
    create_replicated_table("t");
    run_sql("ALTER TABLE t MODIFY SETTING sleep_before_commit_local_part_in_replicated_table_ms = "
            "5000");
    open_on_both_replicas(*state, NULL);
    start_delivery(0, 20);
    poll_until(has_first_replica_committed());
    private_server_kill(&cluster.replicas[0]);
    finish_delivery();
    assert_int_equal(query_replica(1, "SELECT count() FROM t"), ROWS_PER_BATCH);
    assert_rows_stored_once(20);
}

/* A server that stops retrying here makes the part visible although ZooKeeper lacks its token. */
static void test_zookeeper_loss_during_commit_leaves_no_duplicate(void **state) {
    create_replicated_table("t");
    set_failpoint(0, DELAY_BEFORE_COMMIT, true);
    open_on_both_replicas(*state, NULL);
    start_delivery(0, 20);
    poll_until(has_uncommitted_part(0));
    make_replica_read_only(0);
    set_failpoint(0, DELAY_BEFORE_COMMIT, false);
    poll_sink_for(COMMIT_DELAY_MS + 500);
    replica_cluster_recover();
    finish_delivery();
    assert_rows_stored_once(20);
}

static void test_expired_session_with_queued_insert_stores_rows_once(void **state) {
    create_replicated_table("t");
    open_on_both_replicas(*state, "clickhouse.client.socket_timeout=1s");
    deliver_rows(0, 20);
    /* The stopped replica reads its insert only after the other has stored the batch. */
    kill(cluster.replicas[0].process, SIGSTOP);
    deliver_rows(20, 20);
    poll_until(query_replica(1, "SELECT active_replicas FROM system.replicas") == 1);
    assert_rows_stored_once(40);
}

static void test_lost_commit_response_stores_rows_once(void **state) {
    create_replicated_table("t");
    set_failpoint(0, LOSE_COMMIT_RESPONSE, true);
    set_failpoint(0, FAIL_COMMIT_RECOVERY, true);
    open_on_both_replicas(*state, NULL);
    start_delivery(0, 20);
    poll_until(has_first_replica_committed());
    poll_sink_for(300);
    set_failpoint(0, FAIL_COMMIT_RECOVERY, false);
    finish_delivery();
    assert_rows_stored_once(20);
}

static void test_unknown_insert_status_is_retried_with_same_token(void **state) {
    create_replicated_table("t");
    set_failpoint(0, LOSE_COMMIT_RESPONSE, true);
    set_failpoint(0, FAIL_COMMIT_RECOVERY, true);
    open_on_both_replicas(*state, "clickhouse.server.insert_keeper_max_retries=0");
    deliver_rows(0, 20);
    assert_int_equal(
        query_replica(0,
                      "SELECT count() FROM system.errors WHERE name = 'UNKNOWN_STATUS_OF_INSERT' "
                      "AND last_error_time >= (SELECT metadata_modification_time FROM "
                      "system.tables WHERE database = currentDatabase())"),
        1);
    assert_replicated_rows("t", 20);
}

static void test_added_columns_reach_both_replicas(void **state) {
    create_replicated_table("t");
    (void)state;
    open_on_both_replicas(AT_LEAST_ONCE, "sink.add-columns=true");
    for (int64_t n = 0; n < 4; n++) {
        char fields[] = {'n', ',', (char)('a' + n), '\0'};
        assert_ok(set_fields(fixture.stream, fields));
        assert_ok(write_row(INT(n), INT(1)));
        assert_ok(flush_sink());
    }
    const char *query = "SELECT countIf(coalesce(a, b, c, d) = 1) FROM t";
    assert_int_equal(query_replica(0, query) + query_replica(1, query), 4);
}

static chsink_status overwrite_table_at(size_t replica_index) {
    char urls[300];
    (void)snprintf(urls, sizeof urls, "url=%s,%s", cluster.replicas[replica_index].url,
                   cluster.replicas[1 - replica_index].url);
    close_sink();
    assert_ok(
        create_sink(OPTIONS(urls, "sink.overwrite=table", "sink.max-retries=0"), &fixture.sink));
    const char *staging_table = NULL;
    assert_ok(chsink_begin_overwrite(fixture.sink, NULL, &staging_table, &error));
    assert_ok(chsink_stream_open(fixture.sink, &(chsink_stream_options){.format = "CSV"},
                                 &fixture.stream, &error));
    assert_ok(write_text("1,5"));
    return chsink_commit_overwrite(fixture.sink, &staging_table, 1, &error);
}

static void test_overwrite_uses_the_first_replica_once_it_has_all_partitions(void **state) {
    (void)state;
    run_on_all_replicas("CREATE TABLE t (n Int64, v UInt8) ENGINE = ReplicatedReplacingMergeTree("
                        "'/overwritten/{database}', '{replica}', v) PARTITION BY n ORDER BY n");
    run_sql("INSERT INTO t VALUES (1, 9), (2, 9)");
    while (!has_first_replica_committed()) run_sql("SELECT sleep(0.05)");
    assert_fails(overwrite_table_at(1), CHSINK_ERR_UNAVAILABLE, "has not fetched the part");
    /* The embedded build crashes when it fetches a replaced partition. */
    server_switch_to(cluster.replicas[1].url);
    run_sql("DROP TABLE t SYNC");
    server_switch_to(cluster.replicas[0].url);
    assert_ok(overwrite_table_at(0));
    assert_sql("1\t5", "SELECT * FROM t");
}

static int teardown_scan_test(void **state) {
    chsink_source_close(source);
    source = NULL;
    arrow_release_all();
    return replica_cluster_teardown_test(state);
}

/* `url_option` names a replica that has not fetched any row. */
static void assert_scan_requires_stale_replica_option(const char *url_option) {
    open_source(NULL, OPTIONS(url_option, "sink.max-retries=0"));
    chs_buffer rows = {0};
    assert_fails(try_scan((chsink_scan_options){0}, &rows), CHSINK_ERR_UNAVAILABLE,
                 "scan.allow-stale-replicas");
    open_source(NULL, OPTIONS(url_option, "scan.allow-stale-replicas=true"));
    assert_string_equal(scan_all_rows(), "");
}

/* Replica 1 never fetches the part of replica 0. */
static void test_scan_avoids_lagging_replica(void **state) {
    (void)state;
    create_replicated_table("t");
    run_sql("INSERT INTO t VALUES (1), (2), (3), (4)");
    while (!has_first_replica_committed()) run_sql("SELECT sleep(0.05)");
    char url_option[160];
    (void)snprintf(url_option, sizeof url_option, "url=%s,%s", cluster.replicas[0].url,
                   cluster.replicas[1].url);
    open_source(NULL, OPTIONS(url_option, "sink.max-retries=0"));
    size_t split_count = 0;
    assert_string_equal(scan_with_restarts(1, 1, NULL, &split_count), "[1]\n[2]\n[3]\n[4]\n");

    (void)snprintf(url_option, sizeof url_option, "url=%s", cluster.replicas[0].url);
    open_source(NULL, OPTIONS(url_option));
    const arrow *keys = arrow_from_rows(NAMES("n"), 1, VALUES(V_INT(3), V_INT(9)), 2, false);
    struct ArrowArray matches;
    assert_ok(chsink_source_look_up_keys(source, (size_t[]){0}, &keys->schema, &keys->array,
                                         &matches, &error));
    assert_int_equal(matches.length, 1);
    assert_int_equal(*(const int64_t *)matches.children[0]->buffers[1], 3);
    matches.release(&matches);

    (void)snprintf(url_option, sizeof url_option, "url=%s", cluster.replicas[1].url);
    assert_scan_requires_stale_replica_option(url_option);

    /* A user without the grants for the check can still scan. */
    open_source(NULL, OPTIONS(url_option, "username=scanner", "sink.max-retries=0"));
    assert_string_equal(scan_all_rows(), "");
}

/* These replicas never process their queues, so both lag. */
static void test_scan_of_distributed_table_avoids_lagging_replica(void **state) {
    (void)state;
    create_replicated_table("shard");
    run_on_all_replicas(
        "CREATE TABLE t (n Int64) ENGINE = Distributed(shards, currentDatabase(), shard)");
    run_sql("INSERT INTO shard VALUES (1), (2)");
    while (query_replica(1, "SELECT absolute_delay FROM system.replicas WHERE database = "
                            "currentDatabase() AND table = 'shard'") < 2)
        run_sql("SELECT sleep(0.1)");
    char url_option[160];
    (void)snprintf(url_option, sizeof url_option, "url=%s", cluster.replicas[1].url);
    assert_scan_requires_stale_replica_option(url_option);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        REPLICA_TEST(test_overwrite_uses_the_first_replica_once_it_has_all_partitions),
        REPLICA_TEST(test_added_columns_reach_both_replicas),
        cmocka_unit_test_setup_teardown(test_scan_avoids_lagging_replica, fixture_setup,
                                        teardown_scan_test),
        cmocka_unit_test_setup_teardown(test_scan_of_distributed_table_avoids_lagging_replica,
                                        fixture_setup, teardown_scan_test),
        REPLICA_TEST_BOTH_GUARANTEES(test_equal_batches_are_all_stored),
        REPLICA_TEST_BOTH_GUARANTEES(test_read_only_replica_fails_over),
        REPLICA_TEST(test_read_only_replica_fails_over_for_insert_only_user),
        REPLICA_TEST_BOTH_GUARANTEES(test_sink_starts_while_replica_is_read_only),
        REPLICA_TEST_BOTH_GUARANTEES(test_single_endpoint_survives_zookeeper_outage),
        REPLICA_TEST_BOTH_GUARANTEES(test_stored_batch_is_deduplicated_by_other_replica),
        REPLICA_TEST(test_restored_commit_is_deduplicated_by_other_replica),
        REPLICA_TEST_BOTH_GUARANTEES(test_replica_killed_before_zookeeper_commit_stores_rows_once),
        REPLICA_TEST_BOTH_GUARANTEES(test_replica_killed_after_zookeeper_commit_stores_rows_once),
        REPLICA_TEST_BOTH_GUARANTEES(test_zookeeper_loss_during_commit_leaves_no_duplicate),
        REPLICA_TEST_BOTH_GUARANTEES(test_expired_session_with_queued_insert_stores_rows_once),
        REPLICA_TEST_BOTH_GUARANTEES(test_lost_commit_response_stores_rows_once),
        REPLICA_TEST_BOTH_GUARANTEES(test_unknown_insert_status_is_retried_with_same_token),
    };
    return cmocka_run_group_tests(tests, start_cluster, replica_cluster_stop);
}
