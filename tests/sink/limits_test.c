/* The six buffering and request limits, the memory budget, and the encoding of a request. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "support/fixture.h"

static void create_numbers_table(void) {
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
}

static const char *get_samples(chsink_sample kind) {
    return chs_buffer_get_string(&fixture.samples[kind]);
}

static void test_batches_have_at_most_max_rows(void **state) {
    (void)state;
    create_numbers_table();
    open_typed_stream("n", OPTIONS("sink.buffer-flush.max-rows=10"));
    assert_ok(write_numbers(0, 25));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(SEALED_BY_ROWS), 2);
    assert_int_equal(get_metric(REQUESTS), 3);
    open_raw_stream("CSV", OPTIONS("sink.buffer-flush.max-rows=4"));
    assert_ok(write_text("25\n26\n27\n28\n29\n30\n31\n32\n33"));
    assert_ok(flush_sink());
    assert_string_equal(get_samples(CHSINK_BATCH_RECORDS), "10 10 5 4 4 1 ");
    assert_int_equal(get_metric(RECORDS_SENT), 9);
    assert_numbers("t", 34);
}

static void test_batches_have_at_most_max_bytes(void **state) {
    (void)state;
    create_numbers_table();
    open_raw_stream("CSV", OPTIONS("sink.buffer-flush.max-bytes=9"));
    assert_ok(write_numbers(0, 14));
    assert_ok(flush_sink());
    assert_string_equal(get_samples(CHSINK_BATCH_BYTES), "8 8 7 9 ");
    assert_int_equal(get_metric(SEALED_BY_BYTES), 3);
    assert_int_equal(get_metric(BYTES_SENT), 32);

    /* The block header takes 10 bytes, and each row 8. */
    chs_buffer_clear(&fixture.samples[CHSINK_BATCH_BYTES]);
    open_typed_stream("n", OPTIONS("sink.buffer-flush.max-bytes=50"));
    assert_ok(write_numbers(14, 11));
    assert_ok(flush_sink());
    assert_string_equal(get_samples(CHSINK_BATCH_BYTES), "50 50 18 ");
    assert_numbers("t", 25);
}

static void test_row_is_sent_when_the_flush_interval_expires(void **state) {
    (void)state;
    create_numbers_table();
    open_typed_stream("n", OPTIONS("sink.buffer-flush.interval=1min"));
    int64_t next_ms = 0;
    assert_ok(chsink_poll(fixture.sink, &next_ms, &error));
    assert_int_equal(next_ms, -1);
    chsink_stream_backdate(fixture.stream, 59700);
    assert_ok(write_numbers(0, 1));
    assert_ok(chsink_poll(fixture.sink, &next_ms, &error));
    assert_in_range(next_ms, 0, 300);
    poll_until(get_metric(RECORDS_SENT) == 1);
    assert_int_equal(get_metric(SEALED_BY_TIME), 1);
    assert_true(strtol(get_samples(CHSINK_BATCH_BUFFERED_MS), NULL, 10) >= 60000);
    poll_until(chsink_poll(fixture.sink, &next_ms, &error) == CHSINK_OK && next_ms == -1);
    assert_numbers("t", 1);
}

static int64_t written_row_count;
static int64_t row_count_when_blocked;

static bool release_requests_when_three_are_held(void) {
    if (row_count_when_blocked == 0 && proxy_get_held_count(fixture.proxy) == 3) {
        row_count_when_blocked = written_row_count;
        assert_int_equal(proxy_get_insert_count(fixture.proxy), 3);
        proxy_release_requests(fixture.proxy);
    }
    return true;
}

static void test_full_buffer_applies_backpressure(void **state) {
    (void)state;
    create_numbers_table();
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 100);
    open_typed_stream("n", OPTIONS("sink.buffer-flush.max-rows=10", "sink.max-in-flight-requests=3",
                                   "sink.max-buffered-requests=25"));
    fixture.on_wait = release_requests_when_three_are_held;
    for (written_row_count = 1; written_row_count <= 200; written_row_count++)
        assert_ok(write_numbers(written_row_count - 1, 1));
    assert_ok(flush_sink());
    assert_int_equal(row_count_when_blocked, 3 * 10 + 25);
    assert_numbers("t", 200);
}

static bool cancel_wait_when_insert_is_held(void) {
    return proxy_get_held_count(fixture.proxy) == 0 || get_metric(OLDEST_BATCH_MS) < 100;
}

static void test_wait_can_be_cancelled(void **state) {
    (void)state;
    create_numbers_table();
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 1);
    open_typed_stream("n", NO_OPTIONS);
    fixture.on_wait = cancel_wait_when_insert_is_held;
    assert_ok(write_numbers(0, 5));
    assert_fails(flush_sink(), CHSINK_ERR_CANCELLED, "cancelled");
    assert_fails(write_numbers(5, 1), CHSINK_ERR_CANCELLED, "cancelled");
    close_sink();
    assert_sql("0", "SELECT count() FROM t");
}

static void test_oversized_record_is_a_bad_row(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (s String) ENGINE = MergeTree ORDER BY s");
    open_raw_stream("TSV", OPTIONS("sink.record.max-bytes=5"));
    assert_ok(write_text("12345"));
    assert_fails(write_text("123456"), CHSINK_ERR_BAD_ROW, "sink.record.max-bytes");
    assert_int_equal(error.record, 2);
    open_typed_stream("s", OPTIONS("sink.record.max-bytes=8", "sink.on-error=dead-letter"));
    assert_ok(write_row(TEXT("much too long")));
    assert_ok(write_row(TEXT("short")));
    assert_ok(flush_sink());
    assert_string_equal(chs_buffer_get_string(&fixture.dead_letters),
                        "0 {\"s\":\"much too long\"}\n");
    assert_sql("short", "SELECT * FROM t");
}

static void test_many_tables_stay_within_one_memory_budget(void **state) {
    (void)state;
    enum { TABLE_COUNT = 20, ROW_COUNT = 20000 };
    static char padding[1001];
    memset(padding, 'x', sizeof padding - 1);
    chsink *other_sinks[3] = {0};
    const char *const *options = OPTIONS("sink.memory.max-bytes=16mb", "sink.memory.group=job");
    create_numbers_table();
    for (size_t i = 0; i < 3; i++) {
        assert_ok(create_sink(options, &other_sinks[i]));
        assert_ok(chsink_stream_open(other_sinks[i], NULL, &fixture.stream, &error));
    }
    assert_ok(create_sink(options, &fixture.sink));
    chsink_stream *streams[TABLE_COUNT];
    for (int i = 0; i < TABLE_COUNT; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "part%d", i);
        run_sql("CREATE TABLE %s (n Int64, s String) ENGINE = Memory", name);
        assert_ok(chsink_stream_open(fixture.sink, &(chsink_stream_options){.table = name},
                                     &streams[i], &error));
        assert_ok(set_fields(streams[i], "n,s"));
    }
    for (int n = 0; n < ROW_COUNT; n++) {
        fixture.stream = streams[n % TABLE_COUNT];
        assert_ok(write_row(INT(n), TEXT(padding)));
    }
    assert_ok(flush_sink());
    assert_in_range(get_metric(PEAK_MEMORY_BYTES), 1 << 20, 4 << 20);
    assert_numbers("merge('^part')", ROW_COUNT);
    assert_sql("0",
               "SELECT countIf(_table != concat('part', toString(n %% %d))) FROM merge('^part')",
               TABLE_COUNT);
    for (size_t i = 0; i < 3; i++) chsink_close(other_sinks[i]);
}

/* A block of 59 columns starts with ';', and 300 columns make a statement too long for a URL. */
static void test_wide_tables_are_written_with_each_compression(void **state) {
    (void)state;
    const char *const compression_options[] = {"sink.compression=none", "sink.compression=lz4",
                                               "sink.compression=zstd"};
    const int column_counts[] = {10, 32, 59, 300};
    chsink_value values[300];
    for (size_t table_index = 0; table_index < 4; table_index++) {
        chs_buffer columns = {0};
        chs_buffer fields = {0};
        for (int i = 0; i < column_counts[table_index]; i++) {
            chs_buffer_printf(&columns, "%scolumn%d Int32", i > 0 ? "," : "", i);
            chs_buffer_printf(&fields, "%scolumn%d", i > 0 ? "," : "", i);
            values[i] = INT(i);
        }
        run_sql("CREATE OR REPLACE TABLE t (%s) ENGINE = Memory", chs_buffer_get_string(&columns));
        for (size_t option_index = 0; option_index < 3; option_index++) {
            open_typed_stream(chs_buffer_get_string(&fields),
                              OPTIONS(compression_options[option_index]));
            assert_ok(chsink_write_row(fixture.stream, values, CHSINK_INSERT, &error));
            assert_ok(flush_sink());
        }
        assert_sql("3", "SELECT countIf([*] = range(%d)) FROM t", column_counts[table_index]);
        chs_buffer_free(&columns);
        chs_buffer_free(&fields);
    }
}

static void test_identifiers_are_escaped(void **state) {
    (void)state;
    static const char table[] = "a`b'c\\ {p0:String}\n; DROP --&x=ü";
    run_sql(
        "CREATE TABLE `a\\`b'c\\\\ {p0:String}\\n; DROP --&x=ü` (`x\\`y, z'` Enum8('it''s' = 1)) "
        "ENGINE = MergeTree ORDER BY ()");
    assert_ok(try_open_stream((chsink_stream_options){.table = table}, NO_OPTIONS));
    assert_ok(set_fields(fixture.stream, "`x\\`y, z'`"));
    assert_ok(write_row(TEXT("it's")));
    assert_ok(flush_sink());
    assert_sql("1", "SELECT sum(total_rows) FROM system.tables WHERE database = currentDatabase()");
    assert_fails(
        try_open_stream((chsink_stream_options){.table = table, .format = "CSV; DROP"}, NO_OPTIONS),
        CHSINK_ERR_CONFIG, "not an input format");
}

static void test_inserts_are_identifiable_in_the_query_log(void **state) {
    (void)state;
    create_numbers_table();
    open_typed_stream(
        "n", OPTIONS("clickhouse.client.client_name=billing", "clickhouse.server.log_comment=a&b"));
    assert_ok(write_numbers(0, 3));
    assert_ok(flush_sink());
    run_sql("SYSTEM FLUSH LOGS");
    assert_sql("chsink-\tbilling chsink/" CHSINK_VERSION "\ta&b\t3",
               "SELECT left(query_id, 7), http_user_agent, log_comment, written_rows FROM "
               "system.query_log "
               "WHERE type = 'QueryFinish' AND query_kind = 'Insert' AND has(databases, "
               "currentDatabase())");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_batches_have_at_most_max_rows),
        SINK_TEST(test_batches_have_at_most_max_bytes),
        SINK_TEST(test_row_is_sent_when_the_flush_interval_expires),
        SINK_TEST(test_full_buffer_applies_backpressure),
        SINK_TEST(test_wait_can_be_cancelled),
        SINK_TEST(test_oversized_record_is_a_bad_row),
        SINK_TEST(test_many_tables_stay_within_one_memory_budget),
        SINK_TEST(test_wide_tables_are_written_with_each_compression),
        SINK_TEST(test_identifiers_are_escaped),
        SINK_TEST(test_inserts_are_identifiable_in_the_query_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
