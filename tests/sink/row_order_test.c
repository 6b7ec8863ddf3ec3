/* A writer's rows are inserted in order into tables that break ties by insertion order. */
#include "support/fixture.h"

#define ONE_ROW_BATCHES "sink.buffer-flush.max-rows=1"
#define DEFAULT_VALUE ((chsink_value){CHSINK_DEFAULT, .as.int64 = 0})

enum { ALL_CHANGES = 15 };

/* Releases the held insert only on every tenth call, so that later batches could be stored first.
 */
static bool release_held_insert(void) {
    static int call_count;
    if (proxy_get_held_count(fixture.proxy) > 0 && ++call_count % 10 == 0)
        proxy_release_requests(fixture.proxy);
    return true;
}

static void delay_next_insert(void) {
    proxy_stop(fixture.proxy);
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 1);
    fixture.on_wait = release_held_insert;
}

static void test_delete_with_the_same_version_as_its_row_wins(void **state) {
    (void)state;
    const char *const guarantees[] = {"sink.delivery-guarantee=at-least-once", EXACTLY_ONCE,
                                      "sink.delivery-guarantee=after-checkpoint"};
    for (size_t i = 0; i < 3; i++) {
        run_sql(
            "CREATE OR REPLACE TABLE t (id Int64, updated_at UInt64, del UInt8) "
            "ENGINE = ReplacingMergeTree(updated_at, del) ORDER BY id" WITH_DEDUPLICATION_WINDOW);
        close_sink();
        delay_next_insert();
        assert_ok(try_open_stream((chsink_stream_options){.changes = ALL_CHANGES},
                                  OPTIONS(guarantees[i], "sink.buffer-flush.max-rows=100")));
        assert_ok(set_fields(fixture.stream, "id,updated_at"));
        for (int64_t id = 0; id < 200; id++)
            assert_ok(write_change(CHSINK_INSERT, INT(id), INT(5)));
        for (int64_t id = 0; id < 200; id++)
            assert_ok(write_change(CHSINK_DELETE, INT(id), INT(5)));
        save_checkpoint();
        assert_ok(commit_checkpoint());
        assert_sql("0", "SELECT count() FROM t FINAL");
    }
}

static void write_three_values(void) {
    open_raw_stream("CSV", OPTIONS(ONE_ROW_BATCHES));
    assert_ok(write_text("1,old\n1,older\n1,new"));
    assert_ok(flush_sink());
}

static void test_last_row_wins_without_a_version(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (id Int64, s String) ENGINE = ReplacingMergeTree ORDER BY id");
    delay_next_insert();
    write_three_values();
    assert_sql("new", "SELECT s FROM t FINAL");
}

static void test_last_row_wins_after_a_retry(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (id Int64, s String) ENGINE = ReplacingMergeTree ORDER BY id");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    write_three_values();
    assert_sql("new", "SELECT s FROM t FINAL");
}

static void test_last_row_wins_in_a_view_target(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (id Int64, s String) ENGINE = Null");
    run_sql("CREATE TABLE latest (id Int64, s SimpleAggregateFunction(anyLast, String)) "
            "ENGINE = AggregatingMergeTree ORDER BY id");
    run_sql("CREATE MATERIALIZED VIEW v TO latest AS SELECT id, s FROM t");
    delay_next_insert();
    write_three_values();
    assert_sql("new", "SELECT s FROM latest FINAL");
}

static void test_timed_out_attempt_cannot_overwrite_later_rows(void **state) {
    (void)state;
    /* The view makes the insert of the old row slower than the timeout, but only once. */
    run_sql("CREATE TABLE is_slow (value UInt8) ENGINE = Memory AS SELECT 1");
    run_sql("CREATE TABLE latest (id Int64, s String) ENGINE = ReplacingMergeTree ORDER BY id");
    run_sql("CREATE TABLE t AS latest ENGINE = Null");
    run_sql("CREATE MATERIALIZED VIEW v TO latest AS SELECT id, s FROM t "
            "WHERE (SELECT sum(sleepEachRow(3)) FROM is_slow) = 0");
    open_raw_stream("CSV", OPTIONS(ONE_ROW_BATCHES, "clickhouse.client.socket_timeout=1s"));
    assert_ok(write_text("1,old"));
    poll_until(
        strcmp(run_sql("SELECT count() FROM system.processes WHERE query_id LIKE 'chsink-%%' AND "
                       "query LIKE '%%%s%%' AND elapsed > 0.3",
                       server_get_database()),
               "0") != 0);
    run_sql("CREATE TABLE is_fast AS is_slow");
    run_sql("EXCHANGE TABLES is_slow AND is_fast");
    assert_ok(write_text("1,new"));
    assert_ok(flush_sink());
    poll_until(
        strcmp(run_sql("SELECT count() FROM system.processes WHERE query_id LIKE 'chsink-%%' AND "
                       "query LIKE '%%%s%%'",
                       server_get_database()),
               "0") == 0);
    assert_sql("new", "SELECT s FROM latest FINAL");
}

/* A row that uses the DEFAULT of a Nullable column is encoded in a block without that column. */
static void test_order_per_key_is_preserved_across_blocks(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (id Int64, n Int64, a Nullable(Int8) DEFAULT 1, b Nullable(Int8) DEFAULT "
        "2) "
        "ENGINE = ReplacingMergeTree ORDER BY id");
    open_typed_stream("id,n,a,b", OPTIONS("sink.buffer-flush.max-rows=40"));
    enum { KEY_COUNT = 200, ROW_COUNT = 600 };
    int64_t latest_values[KEY_COUNT] = {0};
    uint64_t random_state = 1;
    for (int64_t n = 1; n <= ROW_COUNT; n++) {
        random_state = random_state * 6364136223846793005U + 1442695040888963407U;
        int64_t id = (int64_t)((random_state >> 40) % KEY_COUNT);
        latest_values[id] = n;
        assert_ok(write_row(INT(id), INT(n), random_state >> 63 ? INT(0) : DEFAULT_VALUE,
                            random_state >> 62 & 1 ? INT(0) : DEFAULT_VALUE));
    }
    assert_ok(flush_sink());
    chs_buffer expected = {0};
    for (size_t id = 0; id < KEY_COUNT; id++)
        if (latest_values[id] != 0)
            chs_buffer_printf(&expected, "%s%d", expected.size > 0 ? "\n" : "",
                              (int)latest_values[id]);
    assert_sql(chs_buffer_get_string(&expected), "SELECT n FROM t FINAL ORDER BY id");
    chs_buffer_free(&expected);
}

static void test_row_without_columns_stores_its_defaults(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (id Int64 DEFAULT 7, a Nullable(Int8) DEFAULT 1, e Enum8('a' = 1) "
            "DEFAULT 'a') ENGINE = ReplacingMergeTree ORDER BY id");
    open_typed_stream("a", NO_OPTIONS);
    assert_ok(write_row(DEFAULT_VALUE));
    assert_ok(flush_sink());
    assert_sql("7\t1\ta", "SELECT * FROM t");
}

static void test_ephemeral_column_uses_its_default(void **state) {
    (void)state;
    static const char *const expressions[] = {"20", "id * 10"};
    for (size_t i = 0; i < 2; i++) {
        run_sql("CREATE OR REPLACE TABLE t (id Int64, e UInt8 EPHEMERAL %s, d UInt8 DEFAULT e + 1, "
                "k Enum8('a' = 1), x DateTime EPHEMERAL) ENGINE = ReplacingMergeTree ORDER BY id",
                expressions[i]);
        open_typed_stream("id,e,k,x", NO_OPTIONS);
        assert_ok(write_row(INT(1), INT(3), TEXT("a"), NULL_VALUE));
        assert_ok(write_row(INT(2), DEFAULT_VALUE, TEXT("a"), INT(0)));
        assert_ok(flush_sink());
        assert_sql("4\n21", "SELECT d FROM t ORDER BY id");
    }
}

static void test_distinct_keys_do_not_split_blocks(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (n Int64, a Nullable(Int8) DEFAULT 1) ENGINE = ReplacingMergeTree ORDER BY "
        "n");
    open_typed_stream("n,a", NO_OPTIONS);
    for (int64_t n = 0; n < 5000; n++) assert_ok(write_row(INT(n), n % 2 ? INT(0) : DEFAULT_VALUE));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(REQUESTS), 2);
    assert_numbers("t", 5000);
}

static void test_sink_generated_versions_allow_concurrent_inserts(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY n");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 3);
    assert_ok(try_open_stream((chsink_stream_options){.changes = 1}, OPTIONS(ONE_ROW_BATCHES)));
    assert_ok(set_fields(fixture.stream, "n"));
    assert_ok(write_numbers(0, 3));
    poll_until(proxy_get_held_count(fixture.proxy) == 3);
    proxy_release_requests(fixture.proxy);
    assert_ok(flush_sink());
    assert_numbers("t", 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_delete_with_the_same_version_as_its_row_wins),
        SINK_TEST(test_last_row_wins_without_a_version),
        SINK_TEST(test_last_row_wins_after_a_retry),
        SINK_TEST(test_last_row_wins_in_a_view_target),
        SINK_TEST(test_timed_out_attempt_cannot_overwrite_later_rows),
        SINK_TEST(test_order_per_key_is_preserved_across_blocks),
        SINK_TEST(test_row_without_columns_stores_its_defaults),
        SINK_TEST(test_ephemeral_column_uses_its_default),
        SINK_TEST(test_distinct_keys_do_not_split_blocks),
        SINK_TEST(test_sink_generated_versions_allow_concurrent_inserts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
