/*
 * sink.shard-routing=client on two servers. The Distributed table `t` is over the tables `shard`,
 * and the server's own placement, through `oracle` into `expected`, is the reference.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/sink.h"
#include "support/delivery.h"
#include "support/private_server.h"

enum { SIMULATED_SHARD_COUNT = 16 };

static private_server servers[2];
static proxy *second_proxy; /* in front of servers[1] */
static char shard_urls[200];

#define CLIENT_ROUTING "sink.shard-routing=client", shard_urls, "sink.retry-timeout=20s"
#define MERGE_TREE "ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW

static void append_replica(chs_buffer *xml, size_t server_index, const char *extra_xml) {
    chs_buffer_printf(xml, "<replica><host>127.0.0.1</host><port>%d</port>%s</replica>",
                      servers[server_index].tcp_port, extra_xml);
}

/* In `layout`, a digit is a server, a letter a weight from a=0 on, and ';' ends a shard. */
static void append_cluster(chs_buffer *xml, const char *name, const char *layout,
                           bool has_internal_replication) {
    chs_buffer_printf(xml, "<%s><shard>", name);
    for (; *layout != '\0'; layout++) {
        if (*layout == ';')
            chs_buffer_append_string(xml, "</shard><shard>");
        else if (*layout >= 'a')
            chs_buffer_printf(xml, "<weight>%d</weight>", *layout - 'a');
        else
            append_replica(xml, (size_t)(*layout - '0'), "");
    }
    chs_buffer_printf(xml, "<internal_replication>%d</internal_replication></shard></%s>",
                      has_internal_replication, name);
}

/* The shards of these clusters are the databases shard_0 and so on of servers[0]. */
static void append_simulated_cluster(chs_buffer *xml, const char *name, const int *weights,
                                     size_t shard_count) {
    chs_buffer_printf(xml, "<%s>", name);
    for (size_t i = 0; i < shard_count; i++) {
        char database[80];
        (void)snprintf(database, sizeof database, "<default_database>shard_%zu</default_database>",
                       i);
        chs_buffer_printf(xml, "<shard><weight>%d</weight>", weights != NULL ? weights[i] : 1);
        append_replica(xml, 0, database);
        chs_buffer_append_string(xml, "</shard>");
    }
    chs_buffer_printf(xml, "</%s>", name);
}

static int start_servers(void **state) {
    private_server_init(&servers[0]);
    private_server_init(&servers[1]);
    chs_buffer xml = {0};
    chs_buffer_append_string(&xml, "<clickhouse><macros><cluster>weighted</cluster></macros>"
                                   "<remote_servers>");
    append_cluster(&xml, "weighted", "d0;e1", false);
    append_cluster(&xml, "reversed", "b1;g0", false);
    append_cluster(&xml, "shrunk", "0", false);
    append_cluster(&xml, "mirrored", "01", false);
    append_cluster(&xml, "balanced", "01", true);
    append_simulated_cluster(&xml, "seven", (int[]){1, 0, 2, 4}, 4);
    append_simulated_cluster(&xml, "sixteen", NULL, SIMULATED_SHARD_COUNT);
    chs_buffer_append_string(&xml, "</remote_servers></clickhouse>");
    for (size_t i = 0; i < 2; i++) {
        private_server_write_file(&servers[i], "config.d/cluster.xml", chs_buffer_get_string(&xml));
        private_server_launch(&servers[i]);
    }
    chs_buffer_free(&xml);
    for (size_t i = 0; i < 2; i++) private_server_wait_until_ready(&servers[i]);
    (void)state;
    return 0;
}

static int stop_servers(void **state) {
    (void)state;
    for (size_t i = 0; i < 2; i++) private_server_remove(&servers[i]);
    return 0;
}

static void set_shard_urls(const char *first, const char *separator, const char *second) {
    (void)snprintf(shard_urls, sizeof shard_urls, "sink.shard-urls=%s%s%s", first, separator,
                   second);
}

static int set_up(void **state) {
    second_proxy = proxy_start(servers[1].url);
    set_shard_urls(servers[0].url, ";", proxy_get_url(second_proxy));
    return fixture_setup(state);
}

static int tear_down(void **state) {
    close_sink();
    proxy_stop(second_proxy);
    server_switch_to(NULL);
    return fixture_teardown(state);
}

/* Leaves run_sql, and the sink's url, pointed at servers[0]. */
static void run_on_both(const char *format, ...) CHS_PRINTF(1);
static void run_on_both(const char *format, ...) {
    char statement[1000];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(statement, sizeof statement, format, arguments);
    va_end(arguments);
    for (size_t i = 2; i-- > 0;) {
        server_switch_to(servers[i].url);
        run_sql("%s", statement);
    }
}

static void create_distributed_table(const char *cluster, const char *key) {
    run_sql("CREATE OR REPLACE TABLE t AS shard "
            "ENGINE = Distributed('%s', currentDatabase(), shard, %s)",
            cluster, key);
}

static void create_tables(const char *definition, const char *cluster, const char *key) {
    run_on_both("CREATE OR REPLACE TABLE shard %s", definition);
    create_distributed_table(cluster, key);
}

static long count_rows(size_t server_index) {
    server_switch_to(servers[server_index].url);
    long row_count = strtol(run_sql("SELECT count() FROM shard"), NULL, 10);
    server_switch_to(servers[0].url);
    return row_count;
}

/* Lets the server distribute the stored rows again, and asserts that it picks the same shards. */
static void assert_server_placement(const char *key, long expected_row_count) {
    run_on_both("CREATE OR REPLACE TABLE expected AS shard ENGINE = Memory");
    run_sql("CREATE OR REPLACE TABLE oracle AS shard "
            "ENGINE = Distributed(weighted, currentDatabase(), expected, %s)",
            key);
    run_sql("INSERT INTO oracle SELECT * FROM t SETTINGS distributed_foreground_insert = 1, "
            "parallel_distributed_insert_select = 0");
#define PLACEMENT "SELECT _shard_num, count(), sum(cityHash64(n)) FROM %s GROUP BY 1 ORDER BY 1"
    char expected[200];
    (void)snprintf(expected, sizeof expected, "%s", run_sql(PLACEMENT, "oracle"));
    assert_contains(expected, "\n2\t");
    assert_sql(expected, PLACEMENT, "t");
    assert_int_equal(count_rows(0) + count_rows(1), expected_row_count);
}

/* ---- The choice of shard ---- */

static void create_simulated_shards(size_t shard_count, const char *columns) {
    server_switch_to(servers[0].url);
    for (size_t i = 0; i < shard_count; i++) {
        run_sql("CREATE DATABASE IF NOT EXISTS shard_%zu ENGINE = Memory", i);
        run_sql("DROP TABLE IF EXISTS shard_%zu.shard", i);
        run_sql("CREATE TABLE shard_%zu.shard %s ENGINE = Memory", i, columns);
    }
}

static void compare_placement(chs_runtime *runtime, chs_block *block, int key_number,
                              const char *key) {
    run_sql("CREATE OR REPLACE TABLE t AS shard_0.shard ENGINE = Distributed(seven, '', shard, %s)",
            key);
    run_sql("INSERT INTO t SELECT * REPLACE (%d AS key_number) FROM source "
            "SETTINGS distributed_foreground_insert = 1",
            key_number);
    chs_table *table = NULL;
    chs_table_routes *routes = NULL;
    assert_ok(chs_runtime_get_table(runtime, NULL, &table, &error));
    assert_ok(chs_route_cache_get(runtime->routes, table, &routes, &error));
    assert_ok(chs_runtime_load_route(runtime, routes, &error));
    const chs_route *route = chs_table_routes_get_current(routes);
    assert_string_equal(route->unsupported_reason, "");
    size_t row_count = chs_block_get_row_count(block);
    uint32_t *indexes = calloc(row_count, sizeof *indexes);
    const char *inexact_source = NULL;
    assert_ok(chs_route_select_shards(route, (chs_row_range){block, 0, row_count}, indexes,
                                      &inexact_source, &error));
    assert_null(inexact_source);
    chs_buffer actual = {0};
    for (size_t row = 0; row < row_count; row++)
        chs_buffer_printf(&actual, "%sshard_%" PRIu32, row > 0 ? "\n" : "", indexes[row]);
    if (strcmp(run_sql("SELECT _database FROM merge(REGEXP('^shard_[0-3]$'), '^shard$') "
                       "WHERE key_number = %d ORDER BY n",
                       key_number),
               chs_buffer_get_string(&actual)) != 0)
        fail_msg("The server places rows differently for the key %s", key);
    chs_buffer_free(&actual);
    free(indexes);
}

/*
 * key_expression_test compares the values of each function for each type, so by default each
 * function gets one type here. CHSINK_ALL_SHARDING_KEYS=1 runs all pairs.
 */
static void test_placement_matches_the_server_at_total_weight_7(void **state) {
    (void)state;
    server_switch_to(servers[0].url);
    run_sql(
        "CREATE OR REPLACE TABLE source ENGINE = Memory AS WITH sipHash64(15, number) AS r "
        "SELECT number n, toUInt16(0) key_number, toInt8(r) i8, toInt16(r) i16, toInt32(r) i32, "
        "toInt64(r) i64, toUInt8(r) u8, toUInt16(r) u16, toUInt32(r) u32, r + 0 u64, "
        "toBool(r %% 2) flag, toLowCardinality(i16) low, substring(repeat(hex(r), 9), 1, number) "
        "text, reinterpretAsUUID(sipHash128(r)) uuid, toDecimal64(i32, 2) amount, "
        "toDateTime64(u32 / 3, 3) milli, toDate(u16) day, i64 / 7 f64 FROM numbers(150)");
    char columns[100];
    (void)snprintf(columns, sizeof columns, "AS %s.source", server_get_database());
    create_simulated_shards(4, columns);
    chs_block *block = NULL;
    assert_ok(chs_block_decode(server_query_bytes("SELECT * FROM source ORDER BY n FORMAT Native"),
                               &block, &error));
    chsink_config *config = chsink_config_new();
    assert_ok(chsink_config_set(config, "url", servers[0].url, &error));
    assert_ok(chsink_config_set(config, "database", server_get_database(), &error));
    assert_ok(chsink_config_set(config, "table", "t", &error));
    chs_runtime runtime;
    assert_ok(chs_runtime_init(&runtime, config, NULL, &error));
    chsink_config_free(config);

    enum { SIGNED_COUNT = 4, INTEGER_COUNT = 10, TYPE_COUNT = 16 };
    const char *const arguments[TYPE_COUNT] = {"i8",     "i16",   "i32",  "i64", "u8",   "u16",
                                               "u32",    "u64",   "flag", "low", "text", "uuid",
                                               "amount", "milli", "day",  "f64"};
    const struct {
        const char *name;
        size_t type_count;
    } functions[] = {{"javaHash", SIGNED_COUNT},     {"intHash32", INTEGER_COUNT},
                     {"intHash64", INTEGER_COUNT},   {"cityHash64", TYPE_COUNT},
                     {"sipHash64", TYPE_COUNT},      {"xxHash32", TYPE_COUNT},
                     {"xxHash64", TYPE_COUNT},       {"xxh3", TYPE_COUNT},
                     {"murmurHash2_32", TYPE_COUNT}, {"murmurHash2_64", TYPE_COUNT},
                     {"murmurHash3_32", TYPE_COUNT}, {"murmurHash3_64", TYPE_COUNT},
                     {"kafkaMurmurHash", TYPE_COUNT}};
    int key_count = 0;
    for (size_t i = 0; i < INTEGER_COUNT; i++)
        compare_placement(&runtime, block, key_count++, arguments[i]);
    compare_placement(&runtime, block, key_count++, "i64 % 100");
    bool has_all_pairs = getenv("CHSINK_ALL_SHARDING_KEYS") != NULL;
    for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++)
        for (size_t type = 0; type < functions[i].type_count; type++) {
            if (!has_all_pairs && type != (i + 7) % functions[i].type_count) continue;
            char key[64];
            (void)snprintf(key, sizeof key, "%s(%s)", functions[i].name, arguments[type]);
            compare_placement(&runtime, block, key_count++, key);
        }
    chs_runtime_free(&runtime);
    chs_block_free(block);
}

/* ---- Inputs ---- */

static void test_typed_rows_and_text_reach_their_shards(void **state) {
    (void)state;
#define KEY "cityHash64(name, region)"
    create_tables("(n Int32, name String, region UInt8 DEFAULT n % 3) " MERGE_TREE, "{cluster}",
                  KEY);
    enable_proxy();
    open_typed_stream("n,name,region", OPTIONS(CLIENT_ROUTING, "sink.buffer-flush.max-rows=100"));
    for (int n = -200; n < 200; n++) {
        char name[16];
        (void)snprintf(name, sizeof name, "user%d", n % 50);
        assert_ok(write_row(INT(n), TEXT(name), n % 2 == 0 ? NULL_VALUE : INT(9)));
    }
    assert_ok(flush_sink());
    assert_int_equal(get_metric(RECORDS_SENT), 400);

    open_raw_stream("JSONEachRow", OPTIONS(CLIENT_ROUTING, "sink.on-error=dead-letter"));
    for (int n = 1000; n < 3100; n++)
        assert_ok(n == 1500 ? write_text("{\"n\":1,\"region\":300}")
                  : n % 2   ? write_text("{\"n\":%d,\"name\":\"u%d\"}", n, n % 50)
                            : write_text("{\"n\":%d,\"region\":7}", n));
    assert_ok(flush_sink());
    assert_int_equal(count_lines(&fixture.dead_letters), 1);
    assert_contains(chs_buffer_get_string(&fixture.dead_letters), "300");
    assert_server_placement(KEY, 400 + 2099);
    assert_int_equal(proxy_get_insert_count(fixture.proxy), 0);

    open_raw_stream("CSV", OPTIONS(CLIENT_ROUTING));
    for (int n = 0; n < 20; n++) assert_ok(write_text("%d,u%d,%d", n, n, n == 12 ? 300 : 1));
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "12,u12,300");
    assert_int_equal(error.record, 13);
}

static void test_text_with_a_field_for_a_new_column_reaches_its_shard(void **state) {
    (void)state;
    create_tables("(n Int32) " MERGE_TREE, "{cluster}", "n");
    open_raw_stream("JSONEachRow", OPTIONS(CLIENT_ROUTING));
    run_on_both("ALTER TABLE shard ADD COLUMN added String");
    run_sql("ALTER TABLE t ADD COLUMN added String");
    for (int n = 0; n < 50; n++) assert_ok(write_text("{\"added\":\"a\",\"n\":%d}", n));
    assert_ok(flush_sink());
    assert_server_placement("n", 50);
    assert_sql("50", "SELECT countIf(added = 'a') FROM t");
}

static void test_text_with_a_key_for_a_widened_column_reaches_its_shard(void **state) {
    (void)state;
    create_tables("(n Int8) " MERGE_TREE, "{cluster}", "n");
    open_raw_stream("CSV", OPTIONS(CLIENT_ROUTING));
    run_on_both("CREATE OR REPLACE TABLE shard (n Int32) " MERGE_TREE);
    run_sql("ALTER TABLE t MODIFY COLUMN n Int32");
    for (int n = 100; n < 150; n++) assert_ok(write_text("%d", n));
    assert_ok(flush_sink());
    assert_server_placement("n", 50);
}

static void test_grouped_text_reaches_its_shards(void **state) {
    (void)state;
    create_tables("(n Int32, payload String, user String) ENGINE = MergeTree PARTITION BY n % 2 "
                  "ORDER BY n",
                  "{cluster}", "cityHash64(user)");
    open_raw_stream("CSV", OPTIONS(CLIENT_ROUTING));
    for (int n = 0; n < 6000; n++) assert_ok(write_text("%d,\"a,%0500d\",u%d", n, n, n % 97));
    assert_ok(flush_sink());
    assert_server_placement("cityHash64(user)", 6000);
    assert_in_range(get_metric(REQUESTS), 2, 4);
}

static void test_changes_of_a_key_reach_one_shard(void **state) {
    (void)state;
    create_tables("(n Int16, value Int32, version UInt64, is_deleted UInt8) "
                  "ENGINE = ReplacingMergeTree(version, is_deleted) ORDER BY n",
                  "weighted", "n");
    assert_ok(try_open_stream((chsink_stream_options){.changes = 0xf},
                              OPTIONS(CLIENT_ROUTING, "sink.buffer-flush.max-rows=30")));
    assert_ok(set_fields(fixture.stream, "n,value"));
    for (int n = -50; n < 50; n++) assert_ok(write_row(INT(n), INT(1)));
    for (int n = -50; n < 50; n++) {
        assert_ok(write_change(n % 2 ? CHSINK_DELETE : CHSINK_UPDATE_BEFORE, INT(n), INT(1)));
        if (n % 2 == 0) assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(n), INT(2)));
    }
    assert_ok(flush_sink());
    assert_sql("50\t100", "SELECT count(), sum(value) FROM t FINAL");
    assert_true(proxy_get_insert_count(second_proxy) > 0);
    run_on_both("OPTIMIZE TABLE shard FINAL");
    assert_server_placement("n", 100);
}

static void test_rows_whose_key_only_the_server_knows_go_through_it(void **state) {
    (void)state;
    create_tables("(n Int64, id UInt64 DEFAULT rand()) " MERGE_TREE, "weighted", "id");
    open_typed_stream("n", OPTIONS(CLIENT_ROUTING));
    assert_ok(write_numbers(0, 100));
    assert_ok(flush_sink());
    assert_contains(chs_buffer_get_string(&fixture.warnings), "only the server can compute id");
    assert_server_placement("id", 100);
}

static size_t done_row_count;
static char sealed_token[sizeof(chs_token)];
static size_t sealed_size;

static void record_batch(void *context, chsink_batch_event event, chsink_batch_info *info) {
    (void)context;
    if (event == CHSINK_BATCH_DONE) done_row_count += info->row_count - info->bad_row_count;
    (void)snprintf(sealed_token, sizeof sealed_token, "%s", info->token);
    sealed_size = info->size;
}

/* As `chsink insert` does after a crash. */
static void test_tracked_batch_is_reported_once_and_resent_without_duplicates(void **state) {
    (void)state;
    const char *const keys[] = {"n", "rand()"};
    for (size_t i = 0; i < 2; i++) {
        create_tables("(n Int64) " MERGE_TREE, "weighted", keys[i]);
        open_raw_stream("TSV", OPTIONS(CLIENT_ROUTING));
        assert_ok(chsink_stream_set_batch_callback(fixture.stream, record_batch, NULL, &error));
        for (int run = 0; run < 3; run++) {
            done_row_count = 0;
            if (run > 0)
                assert_ok(chsink_stream_begin_resend(fixture.stream, sealed_token, 21, sealed_size,
                                                     chs_get_epoch_ms(), &error));
            assert_ok(write_numbers(0, 21));
            assert_ok(flush_sink());
            assert_int_equal(done_row_count, 21);
        }
        assert_numbers("t", 21);
        assert_int_equal(count_rows(0) == 9, i == 0);
    }
}

/* Does what a worker does once the route is 10 seconds old. */
static void reload_route(void) {
    chs_table *table = NULL;
    chs_table_routes *routes = NULL;
    assert_ok(chs_runtime_get_table(&fixture.sink->runtime, NULL, &table, &error));
    assert_ok(chs_route_cache_get(fixture.sink->runtime.routes, table, &routes, &error));
    assert_ok(chs_runtime_load_route(&fixture.sink->runtime, routes, &error));
}

static void test_running_sink_follows_changes_of_the_table(void **state) {
    (void)state;
    create_tables("(n Int64) " MERGE_TREE, "weighted", "n");
    open_typed_stream("n", OPTIONS(CLIENT_ROUTING));
    create_distributed_table("weighted", "intHash64(n)");
    reload_route();
    assert_ok(write_numbers(0, 50));
    assert_ok(flush_sink());
    assert_int_equal(fixture.warnings.size, 0);

    run_sql("CREATE MATERIALIZED VIEW audit ENGINE = Memory AS SELECT n FROM t");
    reload_route();
    assert_ok(write_numbers(50, 50));
    assert_ok(flush_sink());
    assert_sql("50", "SELECT count() FROM audit");
    assert_contains(chs_buffer_get_string(&fixture.warnings), "a materialized view reads from it");
    assert_server_placement("intHash64(n)", 100);
}

/* ---- Refusals ---- */

#define assert_refused(status, message_part)                                                       \
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(CLIENT_ROUTING)), status,     \
                 message_part)

static void test_tables_that_would_differ_are_refused(void **state) {
    (void)state;
    create_tables("(n Int64, name String) " MERGE_TREE, "weighted", "farmHash64(name)");
    assert_refused(CHSINK_ERR_SCHEMA, "the function farmHash64 is not supported");
    create_distributed_table("weighted", "n");
    assert_fails(
        try_open_stream((chsink_stream_options){.format = "RowBinary"}, OPTIONS(CLIENT_ROUTING)),
        CHSINK_ERR_SCHEMA, "needs records that the sink parses");
    run_sql("ALTER TABLE t MODIFY COLUMN name DEFAULT 'none'");
    assert_refused(CHSINK_ERR_SCHEMA, "its column name has another default expression");
    run_sql("ALTER TABLE t MODIFY COLUMN name REMOVE DEFAULT");
    run_sql("CREATE MATERIALIZED VIEW audit ENGINE = Memory AS SELECT n FROM t");
    assert_refused(CHSINK_ERR_SCHEMA, "a materialized view reads from it");

    /* A restored job continues through the Distributed table. */
    assert_ok(try_open_stream((chsink_stream_options){.resumed = true}, OPTIONS(CLIENT_ROUTING)));
    assert_ok(set_fields(fixture.stream, "n"));
    assert_ok(write_numbers(0, 10));
    assert_ok(flush_sink());
    assert_numbers("audit", 10);
    assert_contains(chs_buffer_get_string(&fixture.warnings), "go through the Distributed table");
    run_sql("DROP TABLE audit");

    assert_check(OPTIONS(CLIENT_ROUTING), "shards", "ok", "2 shards");
    set_shard_urls(servers[1].url, ";", servers[0].url);
    assert_refused(CHSINK_ERR_CONFIG, "serves shard 2 of weighted, not shard 1");
    assert_check(OPTIONS(CLIENT_ROUTING), "shards", "failed", "not shard 1");
    set_shard_urls(servers[0].url, ",", servers[1].url);
    assert_refused(CHSINK_ERR_CONFIG, "lists 1 shards, but the cluster weighted has 2");
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS("sink.shard-routing=client")),
                 CHSINK_ERR_CONFIG, "have the same endpoint");
    set_shard_urls(servers[0].url, ";", "");
    assert_refused(CHSINK_ERR_CONFIG, "shard 2: expected a comma-separated list");

    /* The option does not affect other engines. */
    set_shard_urls(servers[0].url, ";", servers[1].url);
    assert_ok(try_open_stream((chsink_stream_options){.table = "shard"}, OPTIONS(CLIENT_ROUTING)));
}

/* ---- Replicas and outages ---- */

static void test_replicas_get_one_copy_or_one_each(void **state) {
    (void)state;
    create_tables("(n Int64) " MERGE_TREE, "mirrored", "n");
    set_shard_urls(servers[0].url, ",", proxy_get_url(second_proxy));
    open_typed_stream("n", OPTIONS(CLIENT_ROUTING, EXACTLY_ONCE));
    proxy_schedule_fault(second_proxy, FAULT_DROP_RESPONSE, 1);
    assert_ok(write_numbers(0, 10));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_int_equal(count_rows(0), 10);
    assert_int_equal(count_rows(1), 10);
    assert_int_equal(get_metric(RECORDS_SENT), 10);

    /* With a window of its own, a batch in doubt would wait for its replica. */
    create_tables("(n Int64) ENGINE = MergeTree ORDER BY n", "balanced", "n");
    open_typed_stream("n", OPTIONS(CLIENT_ROUTING, "sink.buffer-flush.max-rows=5"));
    assert_ok(write_numbers(0, 40));
    assert_ok(flush_sink());
    long second_row_count = count_rows(1);
    assert_in_range(second_row_count, 5, 35);
    proxy_set_down(second_proxy, true, false);
    assert_ok(write_numbers(40, 40));
    assert_ok(flush_sink());
    assert_int_equal(count_rows(0), 80 - second_row_count);
}

static long first_shard_row_count_when_blocked;

static bool restore_second_shard_at_memory_limit(void) {
    if (first_shard_row_count_when_blocked == 0 && get_metric(MEMORY_BYTES) > 3 << 20) {
        first_shard_row_count_when_blocked = count_rows(0);
        if (first_shard_row_count_when_blocked > 0) proxy_set_down(second_proxy, false, false);
    }
    return true;
}

static void test_dead_shard_stops_the_other_only_at_the_memory_limit(void **state) {
    (void)state;
    enum { ROW_COUNT = 1400 }; /* of 8 kB each; 3 of 7 belong to the first shard */
    create_tables("(n Int64, text String) ENGINE = MergeTree ORDER BY n", "weighted", "n");
    open_typed_stream("n,text", OPTIONS(CLIENT_ROUTING, "sink.buffer-flush.max-rows=10",
                                        "sink.memory.max-bytes=8mb", "sink.compression=none",
                                        "sink.max-in-flight-requests=2"));
    static char text[8000];
    memset(text, 'x', sizeof text - 1);
    proxy_set_down(second_proxy, true, false);
    for (int n = 0; n < 140; n++) assert_ok(write_row(INT(n), TEXT(text)));
    poll_until(count_rows(0) >= 50);
    assert_int_equal(count_rows(1), 0);

    fixture.on_wait = restore_second_shard_at_memory_limit;
    for (int n = 140; n < ROW_COUNT; n++) {
        assert_ok(write_row(INT(n), TEXT(text)));
        assert_in_range(get_metric(MEMORY_BYTES), 0, 5 << 20);
    }
    assert_in_range(first_shard_row_count_when_blocked, 50, ROW_COUNT / 7 * 3 - 1);
    assert_ok(flush_sink());
    assert_numbers("t", ROW_COUNT);
}

static void test_dead_shard_does_not_stop_the_commit_of_the_other(void **state) {
    (void)state;
    create_tables("(n Int64) " MERGE_TREE, "weighted", "n");
    open_typed_stream("n", OPTIONS(CLIENT_ROUTING, EXACTLY_ONCE, "sink.buffer-flush.max-rows=3",
                                   "sink.max-in-flight-requests=1"));
    assert_ok(write_numbers(0, 70));
    save_checkpoint();
    proxy_set_down(second_proxy, true, false);
    assert_ok(
        chsink_start_commit(fixture.sink, chs_buffer_get_bytes(&fixture.committable), &error));
    poll_until(count_rows(0) == 30);
    assert_int_equal(count_rows(1), 0);
    proxy_set_down(second_proxy, false, false);
    assert_ok(commit_checkpoint());
    assert_numbers("t", 70);
}

/* ---- Exactly-once ---- */

/* Stages 0 to row_count - 1, and fails the commit with a stored batch in doubt at servers[1]. */
static void interrupt_commit(int row_count) {
    open_typed_stream("n", OPTIONS(CLIENT_ROUTING, EXACTLY_ONCE, "sink.buffer-flush.max-rows=5",
                                   "sink.max-retries=0"));
    assert_ok(write_numbers(0, row_count));
    save_checkpoint();
    proxy_schedule_fault(second_proxy, FAULT_DROP_RESPONSE, 1);
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "Shard 2/2 of ");
    assert_true(count_rows(1) > 0);
    close_sink();
}

/* Commits with a sink that has no stream, as after a restore. */
static void resume_commit(const char *const *options) {
    assert_ok(create_sink(options, &fixture.sink));
    assert_ok(commit_checkpoint());
}

static void test_random_sharding_is_exactly_once(void **state) {
    (void)state;
    create_tables("(n Int64) " MERGE_TREE, "weighted", "rand()");
    assert_check(OPTIONS(EXACTLY_ONCE), "exactly-once", "failed", "not deterministic");
    assert_check(OPTIONS(CLIENT_ROUTING, EXACTLY_ONCE), "exactly-once", "ok", "can hold");
    interrupt_commit(70);
    resume_commit(OPTIONS(CLIENT_ROUTING, EXACTLY_ONCE));
    assert_numbers("t", 70);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
    assert_in_range(count_rows(0), 20, 40);

    /* Records that the sink does not parse need no key. */
    assert_ok(try_open_stream((chsink_stream_options){.format = "Values"},
                              OPTIONS(CLIENT_ROUTING, EXACTLY_ONCE)));
    assert_ok(write_text("(70)"));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_numbers("t", 71);
}

static void test_view_that_reshards_is_exactly_once(void **state) {
    (void)state;
    create_tables("(n Int64) " MERGE_TREE, "weighted", "rand()");
    run_on_both("CREATE OR REPLACE TABLE copy_shard (n Int64) " MERGE_TREE);
    run_on_both("CREATE OR REPLACE TABLE copy AS copy_shard "
                "ENGINE = Distributed(weighted, currentDatabase(), copy_shard, intHash64(n))");
    run_on_both("CREATE MATERIALIZED VIEW reshard TO copy AS SELECT n FROM shard");
    interrupt_commit(40);
    resume_commit(OPTIONS(CLIENT_ROUTING, EXACTLY_ONCE));
    assert_numbers("t", 40);
    assert_numbers("copy", 40);
    run_on_both("DROP TABLE reshard");
}

static void test_staged_batch_keeps_its_shard_when_the_topology_changes(void **state) {
    (void)state;
    create_tables("(n Int64) " MERGE_TREE, "weighted", "n");
    interrupt_commit(35);
    create_distributed_table("reversed", "n");
    set_shard_urls(servers[1].url, ";", servers[0].url);
    resume_commit(OPTIONS(CLIENT_ROUTING, EXACTLY_ONCE));
    assert_numbers("t", 35);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
    create_distributed_table("weighted", "n");
    assert_server_placement("n", 35);
}

static void test_batch_of_a_removed_shard_goes_through_the_server(void **state) {
    (void)state;
    create_tables("(n Int64) " MERGE_TREE, "weighted", "n");
    interrupt_commit(7);
    create_distributed_table("shrunk", "n");
    set_shard_urls(servers[0].url, "", "");
    resume_commit(OPTIONS(CLIENT_ROUTING, EXACTLY_ONCE));
    assert_numbers("shard", 7);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 4);
    assert_contains(chs_buffer_get_string(&fixture.warnings), "its shard has left the cluster");
}

/* ---- The shuffle ---- */

static void test_shuffle_gives_each_writer_few_shards_and_an_equal_load(void **state) {
    (void)state;
    enum { ROW_COUNT = 6400, MAX_WRITER_COUNT = 32 };
    create_simulated_shards(SIMULATED_SHARD_COUNT, "(n Int64)");
    run_sql("CREATE OR REPLACE TABLE t (n Int64) ENGINE = Distributed(sixteen, '', shard, n)");
    chsink_shard_shuffle *shuffle = NULL;
    assert_ok(create_sink(OPTIONS("sink.shard-routing=client"), &fixture.sink));
    assert_ok(chsink_shard_shuffle_open(fixture.sink, NULL, &shuffle, &error));
    close_sink();
    assert_string_equal(chsink_shard_shuffle_column(shuffle, 0), "n");
    assert_null(chsink_shard_shuffle_column(shuffle, 1));
    const size_t cases[][2] = {{4, 4}, {5, 4}, {16, 1}, {32, 1}}; /* writers, shards for each */
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        size_t writer_count = cases[i][0];
        unsigned shard_masks[MAX_WRITER_COUNT] = {0};
        size_t row_counts[MAX_WRITER_COUNT] = {0};
        for (int n = 0; n < ROW_COUNT; n++) {
            size_t writer = chsink_shard_shuffle_select(shuffle, &INT(n), writer_count);
            shard_masks[writer] |= 1U << n % SIMULATED_SHARD_COUNT;
            row_counts[writer]++;
        }
        for (size_t writer = 0; writer < writer_count; writer++) {
            assert_int_equal(__builtin_popcount(shard_masks[writer]), cases[i][1]);
            assert_in_range(row_counts[writer] * writer_count, ROW_COUNT * 4 / 5,
                            ROW_COUNT * 6 / 5);
        }
    }
    /* The writer rejects an invalid value, so the shuffle passes it on. */
    assert_in_range(chsink_shard_shuffle_select(shuffle, &TEXT("x"), 4), 0, 3);
    chsink_shard_shuffle_close(shuffle);
}

#define ROUTING_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        ROUTING_TEST(test_placement_matches_the_server_at_total_weight_7),
        ROUTING_TEST(test_typed_rows_and_text_reach_their_shards),
        ROUTING_TEST(test_text_with_a_field_for_a_new_column_reaches_its_shard),
        ROUTING_TEST(test_text_with_a_key_for_a_widened_column_reaches_its_shard),
        ROUTING_TEST(test_grouped_text_reaches_its_shards),
        ROUTING_TEST(test_changes_of_a_key_reach_one_shard),
        ROUTING_TEST(test_rows_whose_key_only_the_server_knows_go_through_it),
        ROUTING_TEST(test_tracked_batch_is_reported_once_and_resent_without_duplicates),
        ROUTING_TEST(test_running_sink_follows_changes_of_the_table),
        ROUTING_TEST(test_tables_that_would_differ_are_refused),
        ROUTING_TEST(test_replicas_get_one_copy_or_one_each),
        ROUTING_TEST(test_dead_shard_stops_the_other_only_at_the_memory_limit),
        ROUTING_TEST(test_dead_shard_does_not_stop_the_commit_of_the_other),
        ROUTING_TEST(test_random_sharding_is_exactly_once),
        ROUTING_TEST(test_view_that_reshards_is_exactly_once),
        ROUTING_TEST(test_staged_batch_keeps_its_shard_when_the_topology_changes),
        ROUTING_TEST(test_batch_of_a_removed_shard_goes_through_the_server),
        ROUTING_TEST(test_shuffle_gives_each_writer_few_shards_and_an_equal_load),
    };
    return cmocka_run_group_tests(tests, start_servers, stop_servers);
}
