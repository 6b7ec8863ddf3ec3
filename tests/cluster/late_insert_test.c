/* An abandoned insert must not overwrite later rows, however late it reaches a server. */
#include "base/clock.h"
#include "support/delivery.h"
#include "support/server_pair.h"

#define ONE_ROW_BATCHES "sink.buffer-flush.max-rows=1"
#define SHORT_TIMEOUT "clickhouse.client.socket_timeout=1s"
#define REPLACING_TABLE "(id Int64, s String) ENGINE = ReplacingMergeTree ORDER BY id"

static void hold_first_insert(const char *definition) {
    create_table_on_both_servers("t", definition);
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 1);
}

static void release_held_insert(void) {
    proxy_release_requests(fixture.proxy);
    poll_until(proxy_get_held_count(fixture.proxy) == 0);
}

static void test_insert_delivered_after_its_retry_is_rejected(void **state) {
    (void)state;
    hold_first_insert(REPLACING_TABLE);
    open_raw_stream("TSKV", OPTIONS(ONE_ROW_BATCHES, SHORT_TIMEOUT));
    assert_ok(write_text("id=1\ts=old\nid=1\ts=new"));
    assert_ok(flush_sink());
    release_held_insert();
    assert_sql("new", "SELECT s FROM t FINAL");
}

/* The replay has other tokens, so the server does not deduplicate the late insert. */
static void test_insert_of_a_failed_job_is_rejected_after_the_replay(void **state) {
    (void)state;
    hold_first_insert(REPLACING_TABLE WITH_DEDUPLICATION_WINDOW);
    open_typed_stream("id,s", OPTIONS(ONE_ROW_BATCHES));
    assert_ok(write_row(INT(1), TEXT("old")));
    poll_until(proxy_get_held_count(fixture.proxy) == 1);

    assert_ok(try_open_stream((chsink_stream_options){.resumed = true}, OPTIONS(ONE_ROW_BATCHES)));
    assert_ok(set_fields(fixture.stream, "id,s"));
    assert_ok(write_row(INT(1), TEXT("old")));
    assert_ok(write_row(INT(1), TEXT("new")));
    assert_ok(flush_sink());
    release_held_insert();
    assert_sql("new", "SELECT s FROM t FINAL");
}

static void test_slow_upload_is_sent_again_and_stored_once(void **state) {
    (void)state;
    hold_first_insert(REPLACING_TABLE " SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0");
    open_typed_stream("id,s", OPTIONS(ONE_ROW_BATCHES, "sink.max-retries=0"));
    assert_ok(write_row(INT(1), TEXT("slow")));
    poll_until(proxy_get_held_count(fixture.proxy) == 1);
    poll_sink_for(3100);
    release_held_insert();
    assert_ok(flush_sink());
    assert_sql("slow", "SELECT s FROM t");
    assert_int_equal(proxy_get_insert_count(fixture.proxy), 2);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
}

static bool is_insert_running(void) {
    return strcmp(run_sql("SELECT count() FROM cluster(pair, system.processes) WHERE "
                          "query LIKE 'INSERT INTO `%s%%' AND elapsed > 0.3",
                          server_get_database()),
                  "0") != 0;
}

static void test_running_insert_behind_a_balancer_is_awaited(void **state) {
    (void)state;
    create_table_on_both_servers("shard", REPLACING_TABLE);
    create_table_on_both_servers(
        "latest", "AS shard ENGINE = Distributed(pair, currentDatabase(), shard, id)");
    create_table_on_both_servers("t", "AS shard ENGINE = Null");
    create_table_on_both_servers("is_slow", "(value UInt8) ENGINE = Memory AS SELECT 1");
    for (size_t i = 2; i-- > 0;) {
        server_switch_to(servers[i].url);
        run_sql("CREATE MATERIALIZED VIEW v TO latest AS SELECT id, s FROM t "
                "WHERE (SELECT sum(sleepEachRow(2.2) + sleepEachRow(2.3)) FROM is_slow) = 0");
    }
    enable_proxy();
    proxy_add_target(fixture.proxy, servers[1].url);
    proxy_drop_parameters(fixture.proxy);
    open_raw_stream("CSV", OPTIONS(ONE_ROW_BATCHES, SHORT_TIMEOUT));
    assert_ok(write_text("1,old"));
    poll_until(is_insert_running());
    for (size_t i = 2; i-- > 0;) {
        server_switch_to(servers[i].url);
        run_sql("CREATE TABLE is_fast AS is_slow");
        run_sql("EXCHANGE TABLES is_slow AND is_fast");
    }
    assert_ok(write_text("1,new"));
    assert_ok(flush_sink());
    poll_until(!is_insert_running());
    assert_sql("new", "SELECT s FROM latest FINAL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_insert_delivered_after_its_retry_is_rejected),
        SINK_TEST(test_insert_of_a_failed_job_is_rejected_after_the_replay),
        SINK_TEST(test_slow_upload_is_sent_again_and_stored_once),
        SINK_TEST(test_running_insert_behind_a_balancer_is_awaited),
    };
    return cmocka_run_group_tests(tests, start_servers, stop_servers);
}
