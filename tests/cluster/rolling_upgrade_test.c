/* One URL in front of ClickHouse 24.8 and the default test server. */
#include <stdio.h>
#include <stdlib.h>

#include "support/fixture.h"
#include "support/private_server.h"
#include "support/process.h"

static private_server old_server;

static int start_old_server(void **state) {
    (void)state;
    private_server_init(&old_server);
    char port[16];
    (void)snprintf(port, sizeof port, "%d", old_server.http_port);
    old_server.process = spawn_process(
        (const char *[]){"tools/clickhouse-release", "24.8", old_server.directory, port, NULL});
    wait_for_listener(&old_server.process, old_server.http_port);
    return 0;
}

static int stop_old_server(void **state) {
    (void)state;
    private_server_remove(&old_server);
    return 0;
}

static void run_on_both_servers(const char *statement) {
    server_switch_to(old_server.url);
    run_sql("%s", statement);
    server_switch_to(NULL);
    run_sql("%s", statement);
}

static long count_rows_on_both_servers(const char *table) {
    server_switch_to(old_server.url);
    long old_count = strtol(run_sql("SELECT count() FROM %s", table), NULL, 10);
    server_switch_to(NULL);
    long new_count = strtol(run_sql("SELECT count() FROM %s", table), NULL, 10);
    assert_true(old_count > 0 && new_count > 0);
    return old_count + new_count;
}

static void write_equal_batches(const char *const *options) {
    open_typed_stream("n", options);
    for (int i = 0; i < 10; i++) {
        assert_ok(write_numbers(7, 1));
        assert_ok(flush_sink());
    }
}

static void start_balancer(void) {
    enable_proxy();
    proxy_add_target(fixture.proxy, old_server.url);
}

/* Between the two sinks, one more request shifts which server answers which query. */
static void test_inserts_continue_on_both_releases(void **state) {
    (void)state;
    run_on_both_servers(
        "CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    start_balancer();
    write_equal_batches(NO_OPTIONS);
    assert_true(server_is_reachable(proxy_get_url(fixture.proxy)));
    write_equal_batches(NO_OPTIONS);
    assert_int_equal(count_rows_on_both_servers("t"), 20);
}

/* Async inserts carry no token, so the newer release would drop equal batches by their hash. */
static void test_disabled_deduplication_holds_on_the_newer_release(void **state) {
    (void)state;
    run_on_both_servers(
        "CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    start_balancer();
    write_equal_batches(OPTIONS("clickhouse.server.async_insert=1"));
    assert_int_equal(count_rows_on_both_servers("t"), 10);
}

static void test_setting_rejected_by_an_insert_is_omitted(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    open_typed_stream("n", NO_OPTIONS);
    proxy_inject_error(fixture.proxy, "deduplicate_insert", 115,
                       "Code: 115. DB::Exception: Setting deduplicate_insert is neither a builtin "
                       "setting nor started with the prefix 'SQL_'. (UNKNOWN_SETTING)",
                       SIZE_MAX);
    assert_ok(write_numbers(0, 10));
    assert_ok(flush_sink());
    assert_numbers("t", 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_inserts_continue_on_both_releases),
        SINK_TEST(test_disabled_deduplication_holds_on_the_newer_release),
        SINK_TEST(test_setting_rejected_by_an_insert_is_omitted),
    };
    return cmocka_run_group_tests(tests, start_old_server, stop_old_server);
}
