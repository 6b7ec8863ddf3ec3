/* Scans of a Distributed table, by restricted users, and through a server that is killed. */
#include <stdio.h>

#include "support/reading.h"
#include "support/server_pair.h"
#include "support/values.h"

static size_t split_count;

static void create_tables(const char *engine) {
    char definition[128];
    (void)snprintf(definition, sizeof definition, "(n Int64, v UInt8) ENGINE = %s ORDER BY n",
                   engine);
    create_table_on_both_servers("shard", definition);
    create_table_on_both_servers(
        "t", "(n Int64, v UInt8) ENGINE = Distributed(pair, currentDatabase(), shard, n)");
    for (int version = 0; version < 2; version++)
        run_sql("INSERT INTO t SELECT number, %d FROM numbers(200) "
                "SETTINGS distributed_foreground_insert = 1",
                version);
}

static void test_splits_go_by_shard(void **state) {
    (void)state;
    create_tables("MergeTree");
    open_source("n l", OPTIONS("scan.split.max-rows=150"));
    const char *expected = scan_all_rows();
    assert_string_equal(scan_with_restarts(1, 70, NULL, &split_count), expected);
    assert_int_equal(split_count, 4);
    chsink_result *splits = NULL;
    assert_ok(chsink_source_plan_splits(source, 1, &splits, &error));
    chs_buffer rows = {0};
    assert_ok(try_scan((chsink_scan_options){.split = chsink_result_cell(splits, 0, 0)}, &rows));
    chsink_result_free(splits);
    assert_contains(chs_buffer_get_string(&rows), "[0]\n[0]\n[2]\n[2]\n[4]");
    chs_buffer_free(&rows);
}

static void test_shards_without_a_usable_key(void **state) {
    (void)state;
    create_table_on_both_servers("shard", "ENGINE = MergeTree ORDER BY tuple() AS "
                                          "SELECT nullIf(number % 9, 0) AS n FROM numbers(60)");
    create_table_on_both_servers("t",
                                 "AS shard ENGINE = Distributed(pair, currentDatabase(), shard)");
    open_source(NULL, OPTIONS("scan.split.max-rows=40"));
    assert_string_equal(scan_with_restarts(2, 20, NULL, &split_count), scan_all_rows());
    assert_int_equal(split_count, 4);
}

static void test_restricted_users_read_current_rows(void **state) {
    (void)state;
    create_tables("ReplacingMergeTree(v)");
    chs_buffer rows = {0};
    for (int n = 0; n < 200; n++) chs_buffer_printf(&rows, "[%d,1]\n", n);
    const char *expected = sort_rows(&rows);
    /* `reader` has SELECT, but not REMOTE. */
    static const char *const users[] = {"username=reader", "username=readonly", "username=limited"};
    for (size_t i = 0; i < sizeof users / sizeof *users; i++) {
        open_source(NULL, OPTIONS(users[i], "scan.split.max-rows=150"));
        assert_string_equal(scan_with_restarts(2, 70, NULL, &split_count), expected);
        assert_true(split_count >= 2);
    }
    open_source(NULL, OPTIONS("username=partial"));
    assert_fails(try_scan((chsink_scan_options){0}, NULL), CHSINK_ERR_CONFIG,
                 "locks timeout_overflow_mode at 'break'");
}

static int64_t count_lookup_matches(void) {
    const arrow *keys = arrow_from_rows(NAMES("n"), 1, VALUES(V_INT(7), V_INT(-1)), 2, false);
    struct ArrowArray rows;
    assert_ok(chsink_source_look_up_keys(source, (size_t[]){0}, &keys->schema, &keys->array, &rows,
                                         &error));
    int64_t row_count = rows.length;
    rows.release(&rows);
    return row_count;
}

static void test_scan_and_lookup_fail_over_from_a_killed_server(void **state) {
    (void)state;
    enum { ROW_COUNT = 30000 };
    /* The copies order equal keys differently, and are larger than the socket buffers. */
    create_table_on_both_servers(
        "t", "ENGINE = MergeTree ORDER BY intDiv(n, 10) SETTINGS index_granularity = 500 AS SELECT "
             "number AS n, randomString(1000) AS s FROM numbers(30000) ORDER BY rand()");
    char urls[160];
    (void)snprintf(urls, sizeof urls, "url=%s,%s", servers[0].url, servers[1].url);
    open_source("n l;s z", OPTIONS(urls, "clickhouse.server.max_block_size=500"));
    assert_int_equal(count_lookup_matches(), 1);
    chsink_scan *scan = NULL;
    assert_ok(
        chsink_scan_open(source, &(chsink_scan_options){.batch_row_count = 333}, &scan, &error));
    uint8_t *counts = arrow_allocate(ROW_COUNT, 1);
    private_server *killed = NULL;
    for (struct ArrowArray batch;; batch.release(&batch)) {
        assert_ok(chsink_scan_read_batch(scan, &batch, NULL, &error));
        if (batch.release == NULL) break;
        for (int64_t row = 0; row < batch.length; row++)
            counts[((const int64_t *)batch.children[0]->buffers[1])[row]]++;
        if (killed != NULL) continue;
        const char *scan_count = run_sql("SELECT count() FROM system.processes "
                                         "WHERE query LIKE 'SELECT `n`%%'");
        killed = &servers[*scan_count == '0'];
        private_server_kill(killed);
        /* Requests alternate between the endpoints. */
        for (int i = 0; i < 2; i++) assert_int_equal(count_lookup_matches(), 1);
    }
    chsink_scan_close(scan);
    assert_contains(chs_buffer_get_string(&fixture.info_messages), "Resuming the scan");
    for (size_t n = 0; n < ROW_COUNT; n++) assert_int_equal(counts[n], 1);
    server_switch_to(servers[killed == &servers[0]].url);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        READ_TEST(test_splits_go_by_shard),
        READ_TEST(test_shards_without_a_usable_key),
        READ_TEST(test_restricted_users_read_current_rows),
        READ_TEST(test_scan_and_lookup_fail_over_from_a_killed_server),
    };
    return cmocka_run_group_tests(tests, start_servers, stop_servers);
}
