/* Sinks that read the metadata of their tables from a snapshot of the database. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "metadata/definition/snapshot.h"
#include "support/fixture.h"

/* A sink reads its first 18 tables one by one. */
enum { WARM_UP_TABLE_COUNT = 20, TABLE_COUNT = 28 };

static char user_agent_option[64];

/* The names sort differently by byte, by case and by number, and some are prefixes of others. */
static const char *get_table_name(size_t index) {
    static const char *const prefixes[] = {"t", "T", "t\xc3\xa9", "t'\t"};
    static char name[32];
    (void)snprintf(name, sizeof name, "%s%zu", prefixes[index % 4], index / 4);
    return name;
}

/* Each MergeTree table has a column name of its own, which another table's schema would reject. */
static int create_tables(void **state) {
    static int test_number;
    (void)snprintf(user_agent_option, sizeof user_agent_option, "sink.user-agent=%s-%d",
                   server_get_database(), test_number++);
    int status = fixture_setup(state);
    for (size_t i = 0; i < WARM_UP_TABLE_COUNT; i++)
        run_sql("CREATE TABLE `%s` (n Int64) ENGINE = Null", get_table_name(i));
    /* abs() makes the sink read the list of functions. */
    for (size_t i = WARM_UP_TABLE_COUNT; i < TABLE_COUNT; i++)
        run_sql("CREATE TABLE `%s` (n%zu Int64, m Int64 DEFAULT abs(%zu)) "
                "ENGINE = MergeTree ORDER BY ()" WITH_DEDUPLICATION_WINDOW,
                get_table_name(i), i, i);
    return status;
}

/* Counts the sinks' queries that ended before ("<") or after (">") a time on the server. */
static int64_t count_queries(const char *comparison, int64_t time_us) {
    return strtoll(run_sql("SELECT count() FROM system.query_log WHERE type != 'QueryStart' AND "
                           "query_kind = 'Select' AND endsWith(http_user_agent, '%s') AND "
                           "toUnixTimestamp64Micro(event_time_microseconds) %s %" PRId64,
                           strchr(user_agent_option, '=') + 1, comparison, time_us),
                   NULL, 10);
}

static chsink_stream *open_table(chsink *sink, const char *name, const char *format) {
    chsink_stream *stream = NULL;
    assert_ok(chsink_stream_open(sink, &(chsink_stream_options){.table = name, .format = format},
                                 &stream, &error));
    return stream;
}

static void open_tables(chsink *sink, size_t table_count) {
    for (size_t i = 0; i < table_count; i++) open_table(sink, get_table_name(i), NULL);
}

static void start_sink(void) {
    assert_ok(create_sink(OPTIONS(user_agent_option), &fixture.sink));
    open_tables(fixture.sink, WARM_UP_TABLE_COUNT);
}

static void write_remaining_tables(chsink *sink) {
    for (size_t i = WARM_UP_TABLE_COUNT; i < TABLE_COUNT; i++) {
        fixture.stream = open_table(sink, get_table_name(i), NULL);
        char fields[32];
        (void)snprintf(fields, sizeof fields, "n%zu", i);
        assert_ok(set_fields(fixture.stream, fields));
        assert_ok(write_row(INT(7)));
    }
    assert_ok(chsink_flush(sink, &error));
}

static void test_sinks_of_a_process_share_the_queries_for_all_tables(void **state) {
    (void)state;
    if (server_is_before(26, 1)) skip(); /* the older test servers have no query_log */
    int64_t started_ms = chs_get_monotonic_ms();
    chsink *other_sink = NULL;
    assert_ok(create_sink(OPTIONS(user_agent_option), &other_sink));
    start_sink();
    /* The first MergeTree table adds the queries that a Null table does not need. */
    open_table(fixture.sink, get_table_name(TABLE_COUNT - 1), NULL);
    open_tables(other_sink, 3);
    int64_t time_us = strtoll(run_sql("SELECT toUnixTimestamp64Micro(now64(6))"), NULL, 10);

    write_remaining_tables(fixture.sink);
    write_remaining_tables(other_sink);
    bool may_have_expired = chs_get_monotonic_ms() - started_ms > CHS_METADATA_TTL_MS;
    run_sql("SYSTEM FLUSH LOGS query_log");
    assert_true(count_queries("<", time_us) > 0);
    if (!may_have_expired) assert_int_equal(count_queries(">", time_us), 0);
    chsink_close(other_sink);
    for (size_t i = WARM_UP_TABLE_COUNT; i < TABLE_COUNT; i++)
        assert_sql("2", "SELECT countIf(n%zu = 7 AND m = %zu) FROM `%s`", i, i, get_table_name(i));
}

static void test_changes_after_the_snapshot_are_found(void **state) {
    (void)state;
    start_sink();
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
    fixture.stream = open_table(fixture.sink, "t", "CSV");
    assert_ok(write_text("0\n1\n2"));

    run_sql("ALTER TABLE t6 ADD COLUMN added Int64");
    fixture.stream = open_table(fixture.sink, "t6", NULL);
    assert_ok(set_fields(fixture.stream, "added"));
    assert_ok(write_row(INT(5)));

    run_sql("CREATE OR REPLACE TABLE t5 (n Int64, version UInt64, is_deleted UInt8) "
            "ENGINE = ReplacingMergeTree(version, is_deleted) ORDER BY n");
    chsink_stream_options changelog = {.table = "t5", .changes = 1U << CHSINK_DELETE};
    assert_ok(chsink_stream_open(fixture.sink, &changelog, &fixture.stream, &error));
    assert_ok(set_fields(fixture.stream, "n"));
    assert_ok(write_row(INT(1)));
    assert_ok(write_row(INT(2)));
    assert_ok(write_change(CHSINK_DELETE, INT(1)));

    assert_ok(flush_sink());
    assert_numbers("t", 3);
    assert_sql("5", "SELECT added FROM t6");
    assert_sql("2", "SELECT n FROM t5 FINAL");
}

static void test_new_sink_ignores_an_earlier_snapshot(void **state) {
    (void)state;
    start_sink();
    chsink *earlier_sink = fixture.sink;
    run_sql("ALTER TABLE t6 MODIFY COLUMN m Int64 FIRST");
    start_sink();
    fixture.stream = open_table(fixture.sink, "t6", "CSV");
    assert_ok(write_text("1,2"));
    assert_ok(flush_sink());
    chsink_close(earlier_sink);
    assert_sql("1\t2", "SELECT m, n24 FROM t6");
}

/* One poll seals only some of the streams, so each of them must be reached by a later one. */
static void test_flush_interval_reaches_each_of_many_streams(void **state) {
    (void)state;
    enum { STREAM_COUNT = 150 };
    assert_ok(create_sink(OPTIONS("sink.buffer-flush.interval=100ms"), &fixture.sink));
    run_sql("CREATE TABLE t (n Int64) ENGINE = Memory");
    chsink_stream *streams[STREAM_COUNT];
    for (size_t i = 0; i < STREAM_COUNT; i++) streams[i] = open_table(fixture.sink, "t", "CSV");
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        fixture.stream = streams[i];
        assert_ok(write_text("%zu", i));
    }
    assert_int_equal(nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL), 0);
    poll_until(get_metric(RECORDS_SENT) == STREAM_COUNT);
    assert_numbers("t", STREAM_COUNT);
}

#define TABLES_TEST(test) cmocka_unit_test_setup_teardown(test, create_tables, fixture_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TABLES_TEST(test_sinks_of_a_process_share_the_queries_for_all_tables),
        TABLES_TEST(test_changes_after_the_snapshot_are_found),
        TABLES_TEST(test_new_sink_ignores_an_earlier_snapshot),
        SINK_TEST(test_flush_interval_reaches_each_of_many_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
