/* Staging, committing, and committing again after a crash. */
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "support/fixture.h"
#include "support/text_table.h"
#include "write/commit/committable.h"

#define SMALL_BATCHES "sink.buffer-flush.max-rows=100"

static char attempt_directory[300];

static void create_numbers_table(void) {
    run_sql("CREATE OR REPLACE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n "
            "SETTINGS non_replicated_deduplication_window = 100");
}

static void take_checkpoint(void) {
    save_checkpoint();
    assert_in_range(fixture.committable.size, 1, 512);
    chs_committable committable;
    chs_buffer directory = {0};
    assert_ok(chs_committable_read(chs_buffer_get_bytes(&fixture.committable), &committable,
                                   &directory, &error));
    (void)snprintf(attempt_directory, sizeof attempt_directory, "%s/%s", committable.directory,
                   committable.attempt.text);
    chs_buffer_free(&directory);
}

static chsink_status start_commit(void) {
    return chsink_start_commit(fixture.sink, chs_buffer_get_bytes(&fixture.committable), &error);
}

static chsink_status restore_and_commit(const char *const *options) {
    close_sink();
    assert_ok(create_sink(options, &fixture.sink));
    return commit_checkpoint();
}

static size_t count_staged_files(void) {
    chs_string_list file_names = {0};
    assert_ok(chs_files_list(chs_files_from_host(&(chsink_host){0}), attempt_directory, &file_names,
                             &error));
    size_t line_count = chs_string_list_get_count(&file_names);
    chs_string_list_free(&file_names);
    return line_count;
}

static const char *get_staged_path(const char *name) {
    static char path[400];
    (void)snprintf(path, sizeof path, "%s/%s", attempt_directory, name);
    return path;
}

/* Inserts more parts than the table's deduplication window holds, and deletes their rows. */
static void evict_all_tokens(void) {
    run_sql("INSERT INTO t (n) SELECT -1 - number FROM numbers(120) SETTINGS max_block_size = 1, "
            "min_insert_block_size_rows = 1, min_insert_block_size_bytes = 1, "
            "insert_deduplication_token = 'filler'");
    run_sql("DELETE FROM t WHERE n < 0");
}

static void test_rows_are_stored_at_commit_and_only_once(void **state) {
    (void)state;
    const char *const compression_options[] = {"sink.compression=none", "sink.compression=lz4",
                                               "sink.compression=zstd"};
    for (size_t i = 0; i < 6; i++) {
        create_numbers_table();
        if (i < 3)
            open_typed_stream("n", OPTIONS(EXACTLY_ONCE, SMALL_BATCHES, compression_options[i]));
        else
            open_raw_stream("CSV",
                            OPTIONS(EXACTLY_ONCE, SMALL_BATCHES, compression_options[i - 3]));
        assert_ok(write_numbers(0, 450));
        take_checkpoint();
        assert_int_equal(get_metric(COMMIT_BACKLOG), 5);
        assert_sql("0", "SELECT count() FROM t");
        assert_ok(write_numbers(450, 50));
        assert_ok(commit_checkpoint());
        assert_int_equal(get_metric(COMMIT_BACKLOG), 0);
        assert_numbers("t", 450);
        take_checkpoint();
        assert_ok(commit_checkpoint());
        assert_ok(write_numbers(500, 250));
        assert_ok(flush_sink());
        if (i == 0) evict_all_tokens();
        assert_ok(restore_and_commit(OPTIONS(EXACTLY_ONCE)));
        assert_int_equal(get_metric(REQUESTS), 0);
        assert_numbers("t", 500);
        assert_int_equal(count_staged_files(), 2);
    }
}

static void test_interrupted_commit_is_resumed(void **state) {
    (void)state;
    create_numbers_table();
    enable_proxy();
    const char *const *options = OPTIONS(EXACTLY_ONCE, SMALL_BATCHES, "sink.max-retries=0");
    open_typed_stream("n", options);
    assert_ok(write_numbers(0, 1000));
    take_checkpoint();
    proxy_schedule_fault(fixture.proxy, FAULT_NONE, 3);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "0 retries");
    assert_ok(restore_and_commit(options));
    assert_int_equal(proxy_get_insert_count(fixture.proxy), 11);
    assert_int_equal(get_metric(POSSIBLE_DUPLICATES), 0);
    assert_int_equal(get_metric(COMMIT_BACKLOG), 0);
    assert_numbers("t", 1000);
}

static void start_two_held_commits(const char *const *options) {
    create_numbers_table();
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 4);
    open_typed_stream("n", options);
    assert_ok(write_numbers(0, 2000));
    take_checkpoint();
    assert_ok(start_commit());
    assert_ok(write_numbers(2000, 350));
    take_checkpoint();
    assert_ok(start_commit());
    assert_int_equal(chsink_pending_commits(fixture.sink), 2);
    poll_until(proxy_get_held_count(fixture.proxy) == 4);
    assert_sql("0", "SELECT count() FROM t");
}

static void test_poll_advances_started_commits(void **state) {
    (void)state;
    start_two_held_commits(OPTIONS(EXACTLY_ONCE, SMALL_BATCHES));
    int64_t next_ms = -1;
    assert_ok(chsink_poll(fixture.sink, &next_ms, &error));
    assert_in_range(next_ms, 0, 50);
    poll_until(get_metric(OLDEST_BATCH_MS) > 0);
    assert_ok(chsink_start_commit(fixture.sink, (chsink_bytes){0}, &error));
    assert_int_equal(chsink_pending_commits(fixture.sink), 3);
    proxy_release_requests(fixture.proxy);
    poll_until(chsink_pending_commits(fixture.sink) < 3);
    assert_sql("2000", "SELECT count() FROM t WHERE n < 2000");
    poll_until(chsink_pending_commits(fixture.sink) == 0);
    assert_numbers("t", 2350);
    assert_int_equal(count_staged_files(), 2);
    assert_int_equal(get_metric(COMMIT_BACKLOG), 0);
    assert_ok(chsink_poll(fixture.sink, &next_ms, &error));
    assert_int_equal(next_ms, -1);
}

static bool release_inserts_after_more_staging(void) {
    if (count_staged_files() > 24 + 4) proxy_release_requests(fixture.proxy);
    return true;
}

static void test_pending_commits_apply_backpressure_to_writes(void **state) {
    (void)state;
    start_two_held_commits(OPTIONS(EXACTLY_ONCE, SMALL_BATCHES));
    fixture.on_wait = release_inserts_after_more_staging;
    int64_t row_count = 2350;
    for (; chsink_pending_commits(fixture.sink) > 0; row_count += 100) {
        /* 20 batches of the first checkpoint, twice the in-flight limit, and 1 being sealed. */
        assert_in_range(get_metric(COMMIT_BACKLOG), 0, 20 + 8 + 1);
        assert_ok(write_numbers(row_count, 100));
    }
    assert_numbers("t", 2350);
    take_checkpoint();
    assert_ok(commit_checkpoint());
    assert_numbers("t", row_count);
}

static void test_failure_of_a_started_commit_is_returned_by_a_later_call(void **state) {
    (void)state;
    const char *const *options = OPTIONS(EXACTLY_ONCE, SMALL_BATCHES, "sink.max-retries=0");
    create_numbers_table();
    enable_proxy();
    open_typed_stream("n", options);
    assert_ok(write_numbers(0, 2000));
    take_checkpoint();
    proxy_schedule_fault(fixture.proxy, FAULT_NONE, 6);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    assert_ok(start_commit());
    assert_fails(write_numbers(2000, 100000), CHSINK_ERR_UNAVAILABLE, "0 retries");
    assert_int_equal(chsink_pending_commits(fixture.sink), 1);
    assert_ok(restore_and_commit(options));
    assert_numbers("t", 2000);
}

static void test_out_of_order_committable_waits_for_pending_commits(void **state) {
    (void)state;
    start_two_held_commits(OPTIONS(EXACTLY_ONCE, SMALL_BATCHES));
    proxy_release_requests(fixture.proxy);
    assert_ok(start_commit());
    assert_int_equal(chsink_pending_commits(fixture.sink), 0);
    assert_int_equal(proxy_get_insert_count(fixture.proxy), 24);
    assert_numbers("t", 2350);
}

/* Writes incompressible text, which needs additional memory when it is parsed. */
static void write_long_lines(int64_t first_number, int64_t line_count) {
    uint64_t random_state = 1;
    char text[201] = {0};
    for (int64_t n = first_number; n < first_number + line_count; n++) {
        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = (char)('a' + generate_random_below(&random_state, 26));
        assert_ok(write_text("%lld,%s", (long long)n, text));
    }
}

static void test_commit_memory_usage_does_not_fragment_batches(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, s String) ENGINE = MergeTree ORDER BY "
            "n" WITH_DEDUPLICATION_WINDOW);
    open_raw_stream("CSV", OPTIONS(EXACTLY_ONCE, "sink.memory.max-bytes=4mb"));
    for (int64_t checkpoint_index = 0; checkpoint_index < 4; checkpoint_index++) {
        write_long_lines(checkpoint_index * 20000, 20000);
        take_checkpoint();
        assert_ok(start_commit());
    }
    assert_ok(commit_checkpoint());
    assert_numbers("t", 80000);
    assert_in_range(get_metric(REQUESTS), 4, 4 * 11);
}

static void test_idle_threads_release_memory_when_the_budget_shrinks(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, s String) ENGINE = MergeTree ORDER BY "
            "n" WITH_DEDUPLICATION_WINDOW);
    const char *const *options =
        OPTIONS(EXACTLY_ONCE, "sink.memory.max-bytes=16mb", "sink.memory.group=job");
    open_raw_stream("CSV", options);
    write_long_lines(0, 40000);
    take_checkpoint();
    assert_ok(commit_checkpoint());
    chsink *other_sinks[15];
    for (size_t i = 0; i < 15; i++) {
        chsink_stream *stream = NULL;
        assert_ok(create_sink(options, &other_sinks[i]));
        assert_ok(chsink_stream_open(other_sinks[i], NULL, &stream, &error));
    }
    write_long_lines(40000, 500);
    take_checkpoint();
    assert_in_range(get_metric(COMMIT_BACKLOG), 1, 2);
    for (size_t i = 0; i < 15; i++) chsink_close(other_sinks[i]);
}

static void test_missing_staged_file_fails_unless_skip_missing_is_set(void **state) {
    (void)state;
    create_numbers_table();
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE, SMALL_BATCHES));
    assert_ok(write_numbers(0, 300));
    take_checkpoint();
    assert_int_equal(truncate(get_staged_path("1.batch"), 100), 0);
    assert_int_equal(unlink(get_staged_path("2.batch")), 0);
    assert_fails(commit_checkpoint(), CHSINK_ERR_IO, "1.batch is damaged");
    assert_int_equal(unlink(get_staged_path("1.batch")), 0);
    assert_fails(restore_and_commit(OPTIONS(EXACTLY_ONCE)), CHSINK_ERR_NOT_FOUND,
                 "sink.staging.skip-missing");
    assert_ok(restore_and_commit(OPTIONS(EXACTLY_ONCE, "sink.staging.skip-missing=true")));
    assert_int_equal(get_metric(DROPPED_BATCHES), 2);
    assert_sql("100", "SELECT count() FROM t");

    fixture.committable.data[fixture.committable.size / 2] ^= 1;
    assert_fails(commit_checkpoint(), CHSINK_ERR_IO, "A committable is damaged");
}

static void test_committer_uses_the_current_on_error_option(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (n Int64, CONSTRAINT positive CHECK n >= 0) ENGINE = MergeTree ORDER BY "
        "n" WITH_DEDUPLICATION_WINDOW);
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE));
    assert_ok(write_numbers(-1, 51));
    take_checkpoint();
    assert_fails(commit_checkpoint(), CHSINK_ERR_BAD_ROW, "{\"n\":-1}");
    fixture.should_fail_dead_letters = true;
    assert_fails(restore_and_commit(OPTIONS(EXACTLY_ONCE, "sink.on-error=dead-letter")),
                 CHSINK_ERR_IO, "disk is full");
    assert_sql("0", "SELECT count() FROM t");
    fixture.should_fail_dead_letters = false;
    assert_ok(restore_and_commit(OPTIONS(EXACTLY_ONCE, "sink.on-error=dead-letter")));
    assert_string_equal(chs_buffer_get_string(&fixture.dead_letters), "469 {\"n\":-1}\n");
    assert_numbers("t", 50);
}

static void test_batch_is_not_marked_committed_before_its_dead_letters_are_stored(void **state) {
    (void)state;
    const char *const option_sets[][2] = {
        {"sink.buffer-flush.max-rows=1", "sink.max-in-flight-requests=1"},
        {"sink.buffer-flush.max-rows=3", "sink.max-in-flight-requests=4"}};
    for (size_t i = 0; i < 2; i++) {
        run_sql("CREATE OR REPLACE TABLE t (n Int64, CONSTRAINT positive CHECK n >= 0) "
                "ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
        const char *const *options = OPTIONS(EXACTLY_ONCE, "sink.on-error=dead-letter",
                                             option_sets[i][0], option_sets[i][1]);
        open_typed_stream("n", options);
        assert_ok(write_numbers(-1, 61));
        take_checkpoint();
        fixture.should_fail_dead_letters = true;
        assert_fails(commit_checkpoint(), CHSINK_ERR_IO, "disk is full");
        fixture.should_fail_dead_letters = false;
        chs_buffer_clear(&fixture.dead_letters);
        assert_ok(restore_and_commit(options));
        assert_string_equal(chs_buffer_get_string(&fixture.dead_letters), "469 {\"n\":-1}\n");
        assert_numbers("t", 60);
    }
}

static void
test_batch_with_isolated_row_is_not_duplicated_after_constraint_is_dropped(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, CONSTRAINT positive CHECK n >= 0) ENGINE = MergeTree "
            "ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    const char *const *options =
        OPTIONS(EXACTLY_ONCE, "sink.on-error=dead-letter", "sink.max-retries=0");
    open_typed_stream("n", options);
    assert_ok(write_numbers(0, 50));
    assert_ok(write_numbers(-1, 1));
    take_checkpoint();
    proxy_schedule_fault(fixture.proxy, FAULT_NONE, 2); /* the batch, then its bad row alone */
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "50 rows");
    assert_string_equal(chs_buffer_get_string(&fixture.dead_letters), "469 {\"n\":-1}\n");
    run_sql("ALTER TABLE t DROP CONSTRAINT positive");
    assert_ok(restore_and_commit(options));
    assert_numbers("t", 50);
}

static void test_staged_batches_adapt_to_schema_changes(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (n Int32, e Enum8('a' = 1, 'b' = 2), d Int8 DEFAULT 7) ENGINE = MergeTree "
        "ORDER BY ()" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    const char *const *options =
        OPTIONS(EXACTLY_ONCE, "sink.max-retries=0", "sink.buffer-flush.max-rows=1");
    open_typed_stream("n,e,d", options);
    assert_ok(write_row(INT(0), TEXT("a"), NULL_VALUE));
    take_checkpoint();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    assert_fails(commit_checkpoint(), CHSINK_ERR_UNAVAILABLE, "0 retries");
    run_sql("ALTER TABLE t MODIFY COLUMN n Int64 AFTER d");
    assert_ok(restore_and_commit(options));

    open_typed_stream("n,e,d", options);
    assert_ok(write_row(INT(1), TEXT("b"), NULL_VALUE));
    take_checkpoint();
    run_sql("ALTER TABLE t MODIFY COLUMN e String");
    run_sql("ALTER TABLE t MODIFY COLUMN e Enum8('a' = 2)");
    assert_fails(commit_checkpoint(), CHSINK_ERR_SCHEMA, "t.e");
    run_sql("ALTER TABLE t MODIFY COLUMN e Enum8('b' = 1, 'a' = 2)");
    assert_ok(restore_and_commit(options));
    assert_sql("0\ta\t7\n1\tb\t7", "SELECT n, e, d FROM t ORDER BY n");
}

static void test_retry_does_not_duplicate_rows_in_views(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, e Enum8('a' = 1)) ENGINE = Null");
    run_sql("CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW
            " AS SELECT n, now() AS seen FROM t");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 2);
    open_raw_stream("CSV", OPTIONS(EXACTLY_ONCE));
    assert_ok(write_text("0,a\n1,a"));
    take_checkpoint();
    assert_ok(commit_checkpoint());
    assert_numbers("v", 2);
}

static void assert_exactly_once_rejected(const char *expected_message) {
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(EXACTLY_ONCE)),
                 CHSINK_ERR_SCHEMA, expected_message);
}

static void test_startup_checks_report_the_fix(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, at DateTime) ENGINE = MergeTree ORDER BY n");
    run_sql(
        "CREATE TABLE `the target` (n Int64, day Date) ENGINE = MergeTree PARTITION BY day ORDER "
        "BY n "
        "SETTINGS non_replicated_deduplication_window = 5");
    run_sql("CREATE MATERIALIZED VIEW v TO `the target` AS SELECT n, toDate(at) AS day FROM t");
    assert_exactly_once_rejected("`the target` has a deduplication window of 5");
    for (char *suggested_ddl = error.message;
         (suggested_ddl = strstr(suggested_ddl, "ALTER TABLE")) != NULL; suggested_ddl++)
        run_sql("%.*s", (int)strcspn(suggested_ddl, ";"), suggested_ddl);
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE));
    assert_fails(
        try_open_stream((chsink_stream_options){0}, OPTIONS(EXACTLY_ONCE, "sink.writers=1000")),
        CHSINK_ERR_SCHEMA, "needs at least 32000");

    run_sql("ALTER TABLE v MODIFY QUERY SELECT n, today() AS day FROM t");
    assert_exactly_once_rejected("its column day is recomputed");
    run_sql("ALTER TABLE v MODIFY QUERY SELECT n, toDate(at) AS day FROM t");
    run_sql("ALTER TABLE t MODIFY COLUMN at DEFAULT CURRENT_TIMESTAMP");
    assert_exactly_once_rejected("its column day is recomputed");
    run_sql("DROP VIEW v");
    run_sql("CREATE OR REPLACE TABLE t (at DateTime DEFAULT now()) ENGINE = MergeTree PARTITION BY "
            "toDate(at) ORDER BY ()" WITH_DEDUPLICATION_WINDOW);
    assert_exactly_once_rejected("its column at is filled by now()");
    run_sql("DROP TABLE t");
    run_sql(
        "CREATE TABLE t AS `the target` ENGINE = Buffer(currentDatabase(), 'the target', 1, 1, 1, "
        "1, 1, 1, 1)");
    assert_exactly_once_rejected("engine Buffer");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_rows_are_stored_at_commit_and_only_once),
        SINK_TEST(test_interrupted_commit_is_resumed),
        SINK_TEST(test_poll_advances_started_commits),
        SINK_TEST(test_pending_commits_apply_backpressure_to_writes),
        SINK_TEST(test_failure_of_a_started_commit_is_returned_by_a_later_call),
        SINK_TEST(test_out_of_order_committable_waits_for_pending_commits),
        SINK_TEST(test_commit_memory_usage_does_not_fragment_batches),
        SINK_TEST(test_idle_threads_release_memory_when_the_budget_shrinks),
        SINK_TEST(test_missing_staged_file_fails_unless_skip_missing_is_set),
        SINK_TEST(test_committer_uses_the_current_on_error_option),
        SINK_TEST(test_batch_is_not_marked_committed_before_its_dead_letters_are_stored),
        SINK_TEST(test_batch_with_isolated_row_is_not_duplicated_after_constraint_is_dropped),
        SINK_TEST(test_staged_batches_adapt_to_schema_changes),
        SINK_TEST(test_retry_does_not_duplicate_rows_in_views),
        SINK_TEST(test_startup_checks_report_the_fix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
