/* Two shards of two replicas behind a Distributed table. */
#include <stdio.h>

#include "support/delivery.h"
#include "support/replica_cluster.h"

static int start_cluster(void **state) {
    (void)state;
    replica_cluster_start(4);
    return 0;
}

static void create_tables(void) {
    create_replicated_table("shard");
    run_on_all_replicas(
        "CREATE TABLE t (n Int64) ENGINE = Distributed(shards, currentDatabase(), shard, n)");
}

/* With one endpoint, only the server can choose another replica. */
static void open_on_first_replica(const char *guarantee_option, const char *extra_option) {
    open_numbers_sink(guarantee_option, cluster.replicas[0].url, NULL, extra_option);
}

static void assert_read_only_remote_replica_fails_over(const char *guarantee_option,
                                                       const char *user_option) {
    create_tables();
    open_on_first_replica(guarantee_option, user_option);
    make_replica_read_only(2);
    /* The server picks a replica at random for each of the batches. */
    deliver_rows_within_failover_limit(0, 100);
    assert_int_equal(query_replica(3, "SELECT count() FROM shard"), 50);
    assert_replicated_rows("shard", 100);
}

static void test_read_only_remote_replica_fails_over(void **state) {
    assert_read_only_remote_replica_fails_over(*state, NULL);
}

static void test_read_only_remote_replica_fails_over_for_insert_only_user(void **state) {
    (void)state;
    assert_read_only_remote_replica_fails_over(AT_LEAST_ONCE, "username=inserter");
}

static void test_read_only_initiator_fails_over(void **state) {
    create_tables();
    open_numbers_sink(*state, cluster.replicas[0].url, cluster.replicas[1].url, NULL);
    make_replica_read_only(0);
    deliver_rows_within_failover_limit(0, 40);
    assert_int_equal(query_replica(1, "SELECT count() FROM shard"), 20);
    assert_replicated_rows("shard", 40);
}

static void test_remote_replica_killed_during_commit_stores_rows_once(void **state) {
    create_tables();
    open_on_first_replica(*state, NULL);
    set_failpoint(2, DELAY_BEFORE_COMMIT, true);
    set_failpoint(3, DELAY_BEFORE_COMMIT, true);
    start_delivery(0, ROWS_PER_BATCH);
    poll_until(has_uncommitted_part(2) || has_uncommitted_part(3));
    size_t chosen_index = has_uncommitted_part(2) ? 2 : 3;
    size_t other_index = chosen_index ^ 1;
    set_failpoint(other_index, DELAY_BEFORE_COMMIT, false);
    private_server_kill(&cluster.replicas[chosen_index]);
    finish_delivery();
    assert_int_equal(query_replica(other_index, "SELECT count() FROM shard"), ROWS_PER_BATCH / 2);
    assert_replicated_rows("shard", ROWS_PER_BATCH);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

static void test_sink_starts_while_replica_is_down(void **state) {
    create_tables();
    private_server_kill(&cluster.replicas[2]);
    open_on_first_replica(*state, NULL);
    deliver_rows(0, 40);
    assert_replicated_rows("shard", 40);
}

static void test_stored_batch_is_deduplicated_through_other_initiator(void **state) {
    create_tables();
    enable_proxy();
    open_numbers_sink(*state, proxy_get_url(fixture.proxy), cluster.replicas[3].url, NULL);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    proxy_set_down(fixture.proxy, true, true);
    deliver_rows(0, 20);
    assert_true(get_metric(RETRIES) > 0);
    assert_replicated_rows("shard", 20);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

static void test_zookeeper_outage_stores_rows_once(void **state) {
    create_tables();
    open_on_first_replica(*state, NULL);
    deliver_rows(0, 20);
    zookeeper_kill(&cluster.keeper);
    start_delivery(20, 20);
    poll_sink_for(1000);
    assert_int_equal(get_metric(RECORDS_SENT), 20);
    zookeeper_start(&cluster.keeper);
    finish_delivery();
    assert_replicated_rows("shard", 40);
}

static void test_unknown_insert_status_on_one_shard_stores_rows_once(void **state) {
    create_tables();
    for (size_t i = 2; i < 4; i++) {
        set_failpoint(i, LOSE_COMMIT_RESPONSE, true);
        set_failpoint(i, FAIL_COMMIT_RECOVERY, true);
    }
    open_on_first_replica(*state, "clickhouse.server.insert_keeper_max_retries=0");
    deliver_rows(0, 20);
    assert_true(get_metric(RETRIES) > 0);
    assert_replicated_rows("shard", 20);
}

static void test_cluster_without_internal_replication_stores_rows_once(void **state) {
    (void)state;
    create_replicated_table("shard");
    run_on_all_replicas("CREATE TABLE t (n Int64) "
                        "ENGINE = Distributed(each_replica, currentDatabase(), shard, n)");
    open_on_first_replica(AT_LEAST_ONCE, "username=inserter");
    deliver_rows(0, 20);
    assert_replicated_rows("shard", 20);

    server_switch_to(cluster.replicas[0].url);
    assert_fails(
        try_open_stream((chsink_stream_options){0}, OPTIONS("clickhouse.server.async_insert=1")),
        CHSINK_ERR_SCHEMA, "Set internal_replication to true in the cluster each_replica");
}

static void test_client_routing_fails_over_within_shard_exactly_once(void **state) {
    (void)state;
    create_tables();
    fixture.proxy = proxy_start(cluster.replicas[2].url);
    char url[100];
    char all_replicas[300];
    char without_replica_3[300];
    (void)snprintf(url, sizeof url, "url=%s", cluster.replicas[0].url);
#define SHARD_URLS "sink.shard-urls=%s,%s;%s"
    (void)snprintf(without_replica_3, sizeof without_replica_3, SHARD_URLS, cluster.replicas[0].url,
                   cluster.replicas[1].url, proxy_get_url(fixture.proxy));
    (void)snprintf(all_replicas, sizeof all_replicas, SHARD_URLS ",%s", cluster.replicas[0].url,
                   cluster.replicas[1].url, proxy_get_url(fixture.proxy), cluster.replicas[3].url);
#define CLIENT_ROUTING                                                                             \
    EXACTLY_ONCE, "sink.shard-routing=client", url, "sink.buffer-flush.max-rows=10"

    /* Replica 2 stores a batch and becomes unreachable, so the retry goes to replica 3. */
    open_typed_stream("n", OPTIONS(CLIENT_ROUTING, all_replicas));
    assert_ok(write_numbers(0, 40));
    save_checkpoint();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    proxy_set_down(fixture.proxy, true, true);
    assert_ok(commit_checkpoint());
    assert_true(get_metric(RETRIES) > 0);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
    long stored_row_count = query_replica(2, "SELECT count() FROM shard");
    assert_true(stored_row_count > 0);

    /* A commit fails with a batch in doubt at replica 2. A new sink resumes it at replica 3. */
    proxy_set_down(fixture.proxy, false, false);
    open_typed_stream("n", OPTIONS(CLIENT_ROUTING, without_replica_3, "sink.max-retries=0"));
    assert_ok(write_numbers(40, 40));
    save_checkpoint();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "Shard 2/2 of ");
    close_sink();
    assert_true(query_replica(2, "SELECT count() FROM shard") > stored_row_count);
    proxy_set_down(fixture.proxy, true, false);
    assert_ok(create_sink(OPTIONS(CLIENT_ROUTING, all_replicas), &fixture.sink));
    assert_ok(commit_checkpoint());
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);

    assert_replicated_rows("shard", 80);
    for (size_t i = 0; i < cluster.replica_count; i++)
        assert_int_equal(query_replica(i, "SELECT countIf(n % 2 != toInt64(getMacro('shard'))) "
                                          "FROM shard"),
                         0);
}

static void test_replicated_engine_takes_retractions(void **state) {
    (void)state;
    run_on_all_replicas("CREATE TABLE collapsing (n Int64, s String, sign Int8, v UInt64) ENGINE = "
                        "ReplicatedVersionedCollapsingMergeTree('/{database}/{shard}/{table}', "
                        "'{replica}', sign, v) ORDER BY n");
    assert_ok(try_open_stream((chsink_stream_options){.table = "collapsing", .changes = 15},
                              OPTIONS(EXACTLY_ONCE, "sink.buffer-flush.max-rows=1")));
    assert_ok(set_fields(fixture.stream, "n,s"));
    assert_ok(write_row(INT(1), TEXT("old")));
    assert_ok(write_change(CHSINK_UPDATE_BEFORE, INT(1), TEXT("old")));
    assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT("new")));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_sql("1\tnew\t1", "SELECT n, s, sign FROM collapsing FINAL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        REPLICA_TEST(test_replicated_engine_takes_retractions),
        REPLICA_TEST_BOTH_GUARANTEES(test_read_only_remote_replica_fails_over),
        REPLICA_TEST(test_read_only_remote_replica_fails_over_for_insert_only_user),
        REPLICA_TEST_BOTH_GUARANTEES(test_read_only_initiator_fails_over),
        REPLICA_TEST_BOTH_GUARANTEES(test_remote_replica_killed_during_commit_stores_rows_once),
        REPLICA_TEST_BOTH_GUARANTEES(test_sink_starts_while_replica_is_down),
        REPLICA_TEST_BOTH_GUARANTEES(test_stored_batch_is_deduplicated_through_other_initiator),
        REPLICA_TEST_BOTH_GUARANTEES(test_zookeeper_outage_stores_rows_once),
        REPLICA_TEST_BOTH_GUARANTEES(test_unknown_insert_status_on_one_shard_stores_rows_once),
        REPLICA_TEST(test_client_routing_fails_over_within_shard_exactly_once),
        REPLICA_TEST(test_cluster_without_internal_replication_stores_rows_once),
    };
    return cmocka_run_group_tests(tests, start_cluster, replica_cluster_stop);
}
