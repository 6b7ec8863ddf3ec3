/* Batches that are kept by partition, sorted, held compressed, and rid of superseded rows. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/insert_cost.h"
#include "support/delivery.h"
#include "write/insert/decode_lease.h"
#include "write/writer/group.h"

/* A row takes about 230 bytes, so a chunk has about 4,500. */
enum { PAYLOAD_SIZE = 200, LATE_ROW_PERIOD = 50, LATE_DAY_COUNT = 7 };

#define COLUMNS "(n Int64, day UInt32, user UInt32, payload String)"
#define PARTITIONED " ENGINE = MergeTree PARTITION BY day ORDER BY (user, n)"
#define PARTS "FROM system.parts WHERE database = currentDatabase() AND table = 't'"

static void create_events_table(const char *definition) {
    run_sql("CREATE TABLE t %s" WITH_DEDUPLICATION_WINDOW, definition);
    run_sql("SYSTEM STOP MERGES t");
}

static void open_events_stream(const char *const *options) {
    open_typed_stream("n,day,user,payload", options);
}

static chsink_value get_payload(int64_t number) {
    static char payload[PAYLOAD_SIZE];
    memset(payload, 'a' + (int)(number % 26), sizeof payload);
    return (chsink_value){CHSINK_STRING, .as.bytes = {payload, sizeof payload}};
}

/* One row in LATE_ROW_PERIOD is in one of `late_day_count` other partitions. */
static void write_events(int64_t first_number, int64_t row_count, int64_t late_day_count) {
    for (int64_t n = first_number; n < first_number + row_count; n++) {
        int64_t day = n % LATE_ROW_PERIOD == 0 ? 1 + n / LATE_ROW_PERIOD % late_day_count : 0;
        assert_ok(write_row(INT(n), INT(day), INT(n * 7919 % 1000), get_payload(n)));
    }
}

static void assert_events(int64_t row_count) {
    assert_numbers("t", row_count);
    assert_sql("0",
               "SELECT count() FROM t WHERE user != n * 7919 %% 1000 OR (day = 0) = (n %% %d = 0) "
               "OR payload != repeat(char(97 + n %% 26), %d)",
               LATE_ROW_PERIOD, PAYLOAD_SIZE);
}

static const char *get_samples(chsink_sample kind) {
    return chs_buffer_get_string(&fixture.samples[kind]);
}

static int64_t get_max_sample(chsink_sample kind) {
    int64_t max = 0;
    for (char *cursor = (char *)get_samples(kind); *cursor != '\0'; cursor++) {
        int64_t sample = strtoll(cursor, &cursor, 10);
        if (sample > max) max = sample;
    }
    return max;
}

static void deliver_written_rows(const char *guarantee_option) {
    if (strcmp(guarantee_option, EXACTLY_ONCE) != 0) {
        assert_ok(flush_sink());
        return;
    }
    save_checkpoint();
    assert_ok(commit_checkpoint());
}

/* A view sees each block as it was sent. */
static void create_order_view(void) {
    run_sql("CREATE TABLE blocks (row_count UInt64, is_sorted Bool) ENGINE = MergeTree ORDER BY "
            "tuple()" WITH_DEDUPLICATION_WINDOW);
    run_sql("CREATE MATERIALIZED VIEW v TO blocks AS SELECT count() AS row_count, "
            "groupArray((user, n)) = arraySort(groupArray((user, n))) AS is_sorted FROM t");
}

static void test_late_rows_share_one_insert_and_large_batches_are_sorted(void **state) {
    create_events_table(COLUMNS PARTITIONED);
    create_order_view();
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    open_events_stream(OPTIONS(*state, "sink.buffer-flush.max-rows=19600"));
    write_events(0, 40000, LATE_DAY_COUNT);
    deliver_written_rows(*state);
    assert_string_equal(get_samples(CHSINK_BATCH_RECORDS), "19600 19600 800 ");
    assert_sql("9", "SELECT count() " PARTS " AND active");
    assert_sql("2", "SELECT countIf(is_sorted) FROM blocks WHERE row_count = 19600");
    assert_events(40000);
}

/* `pattern` takes n, day, user and the payload by position. Returns the first error. */
static chsink_status write_event_records(const char *pattern, int first_number, int row_count) {
    for (int n = first_number; n < first_number + row_count; n++) {
        int day = n % LATE_ROW_PERIOD == 0 ? 1 + n / LATE_ROW_PERIOD % LATE_DAY_COUNT : 0;
        char payload[PAYLOAD_SIZE + 1] = "";
        memcpy(payload, get_payload(n).as.bytes.data, PAYLOAD_SIZE);
        CHS_TRY(write_text(pattern, n, day, n * 7919 % 1000, payload));
    }
    return CHSINK_OK;
}

static void test_late_raw_records_share_one_insert(void **state) {
    static const char *const formats[][2] = {
        {"CSV", "%d,%d,%d,\"%s\""},
        {"TSV", "%d\t%d\t%d\t%s"},
        {"TSKV", "n=%d\tday=%d\tuser=%d\tpayload=%s"},
        {"JSONCompactEachRow", "[%d,%d,%d,\"%s\"]"},
        {"JSONEachRow", "{\"payload\":\"%4$s\",\"n\":%1$d,\"day\":%2$d,\"user\":%3$d}"},
        {"JSONEachRow", "{\"n\":%d,\"Day\":%d,\"user\":%d,\"payload\":\"%s\"}"}};
    int format_count = strcmp(*state, EXACTLY_ONCE) == 0 ? 1 : sizeof formats / sizeof *formats;
    create_events_table(COLUMNS PARTITIONED);
    for (int i = 0; i < format_count; i++) {
        chs_buffer_clear(&fixture.samples[CHSINK_BATCH_RECORDS]);
        open_raw_stream(formats[i][0], OPTIONS(*state, "sink.buffer-flush.max-rows=4900"));
        assert_ok(write_event_records(formats[i][1], i * 10000, 10000));
        deliver_written_rows(*state);
        assert_string_equal(get_samples(CHSINK_BATCH_RECORDS), "4900 4900 200 ");
    }
    assert_sql("1", "SELECT count() = 9 * %d " PARTS " AND active", format_count);
    assert_events((int64_t)format_count * 10000);
}

static void test_grouped_raw_records_keep_their_text_and_numbers(void **state) {
    (void)state;
    create_events_table(COLUMNS PARTITIONED);
    open_raw_stream("CSV", OPTIONS("sink.on-error=dead-letter"));
    assert_ok(write_text("-1,Monday,0,a"));
    assert_ok(write_event_records("%d,%d,%d,%s", 0, 3000));
    assert_ok(write_text("-2,3,nobody,b"));
    assert_ok(write_event_records("%d,%d,%d,%s", 3000, 3000));
    assert_true(fixture.stream->grouping.row_count > 0);
    assert_ok(flush_sink());
    assert_int_equal(count_lines(&fixture.dead_letters), 2);
    assert_contains(chs_buffer_get_string(&fixture.dead_letters), "0 -1,Monday,0,a\n");
    assert_contains(chs_buffer_get_string(&fixture.dead_letters), "0 -2,3,nobody,b\n");
    assert_events(6000);

    open_raw_stream("CSV", NO_OPTIONS);
    assert_ok(write_event_records("%d,%d,%d,%s", 0, 7000));
    assert_ok(write_text("-3,3,nobody,c"));
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "-3,3,nobody,c");
    assert_int_equal(error.record, 7001);
}

static void test_grouped_raw_records_are_parsed_for_a_widened_column(void **state) {
    (void)state;
    create_events_table("(n Int64, day UInt32, user Float32, payload String) ENGINE = MergeTree "
                        "PARTITION BY day ORDER BY n");
    run_sql("SYSTEM START MERGES t");
    open_raw_stream("CSV", NO_OPTIONS);
    run_sql("ALTER TABLE t MODIFY COLUMN user Float64");
    assert_ok(write_event_records("%d,%d,0.1%d,%s", 0, 6000));
    assert_true(fixture.stream->grouping.row_count > 0);
    assert_ok(flush_sink());
    assert_sql("6000",
               "SELECT countIf(toString(user) LIKE '0.1%%' AND length(toString(user)) <= 6) "
               "FROM t");
}

static void test_memory_is_bounded_for_raw_records(void **state) {
    (void)state;
    create_events_table(COLUMNS " ENGINE = MergeTree PARTITION BY n % 5 ORDER BY n");
    open_raw_stream("CSV", OPTIONS("sink.memory.max-bytes=16mb"));
    for (int n = 0; n < 40000; n += 500) {
        assert_ok(write_event_records("%d,%d,%d,%s", n, 500));
        assert_in_range(fixture.stream->grouping.memory_bytes, 0, 3 << 20);
    }
    assert_true(fixture.stream->grouping.row_count > 0);
    assert_ok(flush_sink());
    assert_events(40000);
}

static void test_each_codec_and_an_expression_key(void **state) {
    (void)state;
    create_events_table(COLUMNS " ENGINE = MergeTree PARTITION BY day % 100 ORDER BY "
                                "(intDiv(user, 1), n)");
    create_order_view();
    const char *codecs[] = {"sink.compression=none", "sink.compression=zstd"};
    for (int64_t i = 0; i < 2; i++) {
        open_events_stream(OPTIONS(codecs[i]));
        write_events(i * 20000, 20000, LATE_DAY_COUNT);
        assert_ok(flush_sink());
    }
    assert_sql("2", "SELECT countIf(is_sorted) FROM blocks WHERE row_count = 19600");
    assert_events(40000);
}

static void test_byte_and_buffer_limits_hold(void **state) {
    (void)state;
    create_events_table(COLUMNS PARTITIONED);
    open_events_stream(OPTIONS("sink.buffer-flush.max-bytes=1500000"));
    write_events(0, 15000, LATE_DAY_COUNT);
    assert_ok(flush_sink());
    assert_in_range(get_max_sample(CHSINK_BATCH_BYTES), 1300000, 1500000);

    chs_buffer_clear(&fixture.samples[CHSINK_BATCH_RECORDS]);
    open_events_stream(OPTIONS("sink.max-buffered-requests=6000"));
    write_events(15000, 15000, LATE_DAY_COUNT);
    assert_ok(flush_sink());
    assert_in_range(get_max_sample(CHSINK_BATCH_RECORDS), 1, 6000);
    assert_events(30000);
}

static void test_groups_are_sealed_when_the_flush_interval_ends(void **state) {
    (void)state;
    create_events_table(COLUMNS PARTITIONED);
    open_events_stream(OPTIONS("sink.buffer-flush.interval=1min"));
    chsink_stream_backdate(fixture.stream, 30000);
    write_events(0, 6000, LATE_DAY_COUNT);
    assert_true(fixture.stream->grouping.row_count > 0);
    int64_t delay_ms = 0;
    assert_ok(chsink_poll(fixture.sink, &delay_ms, &error));
    assert_in_range(delay_ms, 1, 30000);
    assert_int_equal(get_metric(REQUESTS), 0);

    /* Only the grouped rows become due, but the later ones join their batches. */
    chs_grouping *grouping = &fixture.stream->grouping;
    for (size_t i = 0; i < chs_vector_get_count(&grouping->groups); i++)
        grouping->groups.items[i].first_row_ms -= 30000;
    fixture.stream->writer->seal_due_ms -= 60000;
    poll_until(get_metric(RECORDS_SENT) == 6000);
    assert_int_equal(get_metric(SEALED_BY_TIME), 1);
    assert_events(6000);
}

static void test_compression_makes_batches_larger_than_the_memory(void **state) {
    (void)state;
    enum { BUDGET_BYTES = 8 << 20 };
    create_events_table("(n Int64, day UInt32, user UInt32, payload String, second String, third "
                        "LowCardinality(String), fourth Array(String))" PARTITIONED);
    create_order_view();
    open_typed_stream("n,day,user,payload,second,third,fourth",
                      OPTIONS("sink.memory.max-bytes=16mb"));
    enum { ROW_COUNT = 36000 };
    for (int64_t n = 0; n < ROW_COUNT; n++) {
        chsink_value payload = get_payload(n);
        assert_ok(write_row(
            INT(n), INT(n % LATE_ROW_PERIOD == 0), INT(n * 7919 % 1000), payload, payload, payload,
            (chsink_value){CHSINK_LIST, .as.items = {&payload, NULL, (size_t)n % 2}}));
        /* The first finished batch shows that the rows are compressible. */
        if (get_metric(SEALED_BY_BYTES) == 1) poll_until(fixture.stream->grouping.is_compressible);
    }
    assert_ok(flush_sink());
    assert_in_range(get_metric(PEAK_MEMORY_BYTES), 1, BUDGET_BYTES);
    int64_t first_size = strtoll(get_samples(CHSINK_BATCH_BYTES), NULL, 10);
    assert_true(get_max_sample(CHSINK_BATCH_BYTES) > first_size * 3 / 2);
    assert_events(ROW_COUNT);
    assert_sql("0", "SELECT count() FROM t WHERE second != payload OR third != payload OR "
                    "fourth != if(n %% 2 = 1, [payload], [])");
}

static void test_memory_is_bounded_for_any_number_of_partitions(void **state) {
    (void)state;
    create_events_table(COLUMNS PARTITIONED);
    open_events_stream(OPTIONS(EXACTLY_ONCE, "sink.memory.max-bytes=16mb"));
    for (int64_t n = 0; n < 40000; n++)
        assert_ok(write_row(INT(n), INT(n), INT(0), get_payload(n)));
    save_checkpoint();
    assert_in_range(get_metric(PEAK_MEMORY_BYTES), 1, 8 << 20);
    assert_in_range(get_metric(COMMIT_BACKLOG), 2, 10);
}

static void test_writer_leaves_memory_for_a_staged_batch(void **state) {
    (void)state;
    create_events_table(COLUMNS PARTITIONED);
    open_events_stream(
        OPTIONS(EXACTLY_ONCE, "sink.memory.max-bytes=16mb", "sink.compression=none"));
    write_events(0, 20000, LATE_DAY_COUNT);
    save_checkpoint();
    size_t batch_bytes = (size_t)get_max_sample(CHSINK_BATCH_BYTES);
    assert_in_range(batch_bytes, 3 << 19, 4 << 20);
    assert_in_range((size_t)get_metric(MEMORY_BYTES) + batch_bytes +
                        chs_runtime_get_available_memory(fixture.stream->runtime),
                    7 << 20, 8 << 20);
    assert_ok(commit_checkpoint());
    assert_events(20000);
}

static void test_rejected_batch_is_split_and_later_ones_are_small(void **state) {
    (void)state;
    create_events_table(COLUMNS PARTITIONED);
    open_events_stream(OPTIONS("sink.on-error=dead-letter"));
    write_events(0, 20000, LATE_DAY_COUNT);
    run_sql("ALTER TABLE t ADD CONSTRAINT c CHECK n != 19999, MODIFY COLUMN payload "
            "LowCardinality(String)");
    assert_ok(flush_sink());
    assert_int_equal(count_lines(&fixture.dead_letters), 1);
    assert_contains(chs_buffer_get_string(&fixture.dead_letters), "\"n\":19999");
    assert_events(19999);
    write_events(20000, 6000, LATE_DAY_COUNT);
    assert_int_equal(fixture.stream->grouping.row_count, 0);
}

static bool cancel_wait(void *context) {
    (void)context;
    return false;
}

static void test_large_batches_are_decoded_one_at_a_time(void **state) {
    (void)state;
    enum { ROW_COUNT = 1000, ROW_SIZE = 8192, BATCH_SIZE = ROW_COUNT * ROW_SIZE };
    static const char payload[ROW_SIZE];
    create_events_table(COLUMNS " ENGINE = MergeTree PARTITION BY day ORDER BY n");
    open_events_stream(OPTIONS(EXACTLY_ONCE));
    for (int64_t n = 0; n < ROW_COUNT; n++)
        assert_ok(write_row(INT(n), INT(0), INT(0),
                            (chsink_value){CHSINK_STRING, .as.bytes = {payload, ROW_SIZE}}));
    save_checkpoint();
    run_sql("ALTER TABLE t MODIFY COLUMN user UInt64, ADD CONSTRAINT c CHECK n != 999");
    open_events_stream(OPTIONS(EXACTLY_ONCE, "sink.on-error=skip"));
    assert_ok(commit_checkpoint());
    assert_numbers("t", ROW_COUNT - 1);
    assert_in_range(get_metric(PEAK_MEMORY_BYTES), 1, BATCH_SIZE / 4);

    const chs_batch batch = {.size = BATCH_SIZE};
    const chsink_config *config = fixture.stream->runtime->config;
    chs_waiter waiter = {cancel_wait, NULL};
    chs_decode_lease first, second;
    assert_ok(chs_acquire_decode_lease(&batch, config, waiter, &first, &error));
    assert_int_equal(chs_acquire_decode_lease(&batch, config, waiter, &second, &error),
                     CHSINK_ERR_CANCELLED);
    chs_release_decode_lease(first);
}

enum { CHANGE_COUNT = 20000, KEY_COUNT = 100 };

/* Each key's last change is an update to its highest `n`, or for an odd key a delete. */
static void write_changes(bool has_deletes) {
    for (int64_t n = 0; n < CHANGE_COUNT; n++) {
        bool is_deleted = has_deletes && n >= CHANGE_COUNT - KEY_COUNT && n % 2 == 1;
        int64_t user = (CHANGE_COUNT - n) % KEY_COUNT;
        assert_ok(write_change(is_deleted ? CHSINK_DELETE : CHSINK_UPDATE_AFTER, INT(n), INT(0),
                               INT(user), get_payload(n)));
    }
    assert_ok(flush_sink());
    assert_sql(has_deletes ? "50\t19900" : "100\t19900", "SELECT count(), min(n) FROM t FINAL");
}

static void open_changelog(bool has_deletes, const char *const *options) {
    unsigned changes = 1U << CHSINK_UPDATE_AFTER | (has_deletes ? 1U << CHSINK_DELETE : 0);
    assert_ok(try_open_stream((chsink_stream_options){.changes = changes}, options));
    assert_ok(set_fields(fixture.stream, "n,day,user,payload"));
}

static void test_superseded_rows_are_dropped_until_a_view_reads_them(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, day UInt32, user UInt32, payload String, version UInt64, "
            "deleted UInt8) ENGINE = ReplacingMergeTree(version, deleted) ORDER BY user");
    open_changelog(true, NO_OPTIONS);
    write_changes(true);
    assert_int_equal(get_metric(RECORDS_SENT), KEY_COUNT);

    run_sql("CREATE TABLE history (n Int64) ENGINE = MergeTree ORDER BY n");
    run_sql("CREATE MATERIALIZED VIEW v TO history AS SELECT n FROM t");
    write_changes(true);
    assert_numbers("history", CHANGE_COUNT);
}

/* All versions are equal, so the order decides. */
static void test_sorting_keeps_the_order_of_each_key(void **state) {
    (void)state;
    run_sql("CREATE TABLE t " COLUMNS " ENGINE = ReplacingMergeTree(day) PARTITION BY user %% 2 "
            "ORDER BY user");
    open_changelog(false, OPTIONS("sink.on-error=skip"));
    write_changes(false);
    assert_int_equal(get_metric(RECORDS_SENT), CHANGE_COUNT);
    assert_int_equal(get_metric(REQUESTS), 1);

    run_sql("TRUNCATE TABLE t");
    open_changelog(false, NO_OPTIONS);
    write_changes(false);
    assert_int_equal(get_metric(RECORDS_SENT), KEY_COUNT);
}

static void test_row_with_a_higher_version_is_not_superseded(void **state) {
    (void)state;
    run_sql("CREATE TABLE t " COLUMNS " ENGINE = ReplacingMergeTree(day) ORDER BY user");
    open_changelog(false, NO_OPTIONS);
    for (int64_t n = 0; n < 5000; n++)
        assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(n), INT(n == 1000 ? 65536 : n), INT(1),
                               TEXT("")));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(RECORDS_SENT), 2);
    assert_sql("1000", "SELECT n FROM t FINAL");
}

static void test_too_many_parts_makes_batches_larger(void **state) {
    (void)state;
    create_events_table(COLUMNS " ENGINE = MergeTree ORDER BY n");
    enable_proxy();
    open_events_stream(NO_OPTIONS);
    write_events(0, 36000, LATE_DAY_COUNT);
    assert_ok(flush_sink());
    assert_int_equal(get_metric(REQUESTS), 2);

    proxy_inject_error(fixture.proxy, "INSERT", 252, "Too many parts (3000) in table", 1);
    write_events(36000, 1, LATE_DAY_COUNT);
    assert_ok(flush_sink());
    assert_int_equal(get_metric(REQUESTS), 4);
    write_events(36001, 36000, LATE_DAY_COUNT);
    assert_ok(flush_sink());
    assert_int_equal(get_metric(REQUESTS), 5);
    assert_events(72001);
}

/* The fixture always sets the interval, so this resets the resolved option to its default. */
static int64_t get_default_poll_delay_ms(void) {
    fixture.stream->runtime->config->is_flush_interval_explicit = false;
    fixture.stream->runtime->config->flush_interval_ms = 60000;
    write_events(0, 1, LATE_DAY_COUNT);
    int64_t delay_ms = 0;
    assert_ok(chsink_poll(fixture.sink, &delay_ms, &error));
    return delay_ms;
}

static void test_default_flush_interval_adapts(void **state) {
    (void)state;
    create_events_table(COLUMNS PARTITIONED);
    open_events_stream(NO_OPTIONS);
    assert_in_range(get_default_poll_delay_ms(), 1, 60000);
    open_events_stream(NO_OPTIONS);
    fixture.stream->table->too_many_parts_ms = chs_get_monotonic_ms();
    assert_in_range(get_default_poll_delay_ms(), 240000, 300000);
    open_events_stream(OPTIONS(EXACTLY_ONCE));
    assert_int_equal(get_default_poll_delay_ms(), -1);
}

/* The text of that row of chsink_check, without the queries of its other rows. */
static const char *describe_insert_cost(void) {
    assert_ok(try_open_stream((chsink_stream_options){0}, NO_OPTIONS));
    assert_ok(
        chs_describe_insert_cost(fixture.stream->runtime->session, fixture.stream->table, &error));
    return error.message;
}

static void test_check_names_what_makes_inserts_cheaper(void **state) {
    (void)state;
    create_events_table(COLUMNS PARTITIONED);
    assert_check(NO_OPTIONS, "insert-cost", "ok", "No setting is known");
    run_sql("CREATE OR REPLACE TABLE t (n Int64, score Float64, INDEX i n TYPE minmax) ENGINE = "
            "MergeTree PARTITION BY bitCount(n) ORDER BY score SETTINGS optimize_row_order = 1");
    const char *findings = describe_insert_cost();
    assert_contains(findings, "`t` MODIFY SETTING optimize_row_order = 0;");
    assert_contains(findings, "materialize_skip_indexes_on_insert=0");
    assert_contains(findings, "cannot keep batches by bitCount(n)");
    assert_contains(findings, "cannot sort by score");
    if (*run_sql(
            "SELECT 1 FROM system.merge_tree_settings WHERE name = 'min_level_for_wide_part'") ==
        '\0')
        return;
    chs_buffer columns = {0};
    for (int i = 0; i < 50; i++) chs_buffer_printf(&columns, ", c%d Int8", i);
    run_sql("CREATE OR REPLACE TABLE t (n Int64%s) ENGINE = MergeTree ORDER BY n",
            chs_buffer_get_string(&columns));
    chs_buffer_free(&columns);
    assert_contains(describe_insert_cost(), "MODIFY SETTING min_level_for_wide_part = 2;");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_BOTH_GUARANTEES(test_late_rows_share_one_insert_and_large_batches_are_sorted,
                             fixture_teardown),
        TEST_BOTH_GUARANTEES(test_late_raw_records_share_one_insert, fixture_teardown),
        SINK_TEST(test_grouped_raw_records_keep_their_text_and_numbers),
        SINK_TEST(test_grouped_raw_records_are_parsed_for_a_widened_column),
        SINK_TEST(test_memory_is_bounded_for_raw_records),
        SINK_TEST(test_each_codec_and_an_expression_key),
        SINK_TEST(test_byte_and_buffer_limits_hold),
        SINK_TEST(test_groups_are_sealed_when_the_flush_interval_ends),
        SINK_TEST(test_compression_makes_batches_larger_than_the_memory),
        SINK_TEST(test_memory_is_bounded_for_any_number_of_partitions),
        SINK_TEST(test_writer_leaves_memory_for_a_staged_batch),
        SINK_TEST(test_rejected_batch_is_split_and_later_ones_are_small),
        SINK_TEST(test_large_batches_are_decoded_one_at_a_time),
        SINK_TEST(test_superseded_rows_are_dropped_until_a_view_reads_them),
        SINK_TEST(test_sorting_keeps_the_order_of_each_key),
        SINK_TEST(test_row_with_a_higher_version_is_not_superseded),
        SINK_TEST(test_too_many_parts_makes_batches_larger),
        SINK_TEST(test_default_flush_interval_adapts),
        SINK_TEST(test_check_names_what_makes_inserts_cheaper),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
