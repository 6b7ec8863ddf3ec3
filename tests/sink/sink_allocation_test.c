/*
 * Repeats an end-to-end scenario, failing a different allocation each time. Each run must return
 * CHSINK_ERR_NO_MEMORY or store the expected rows. A run takes many requests, so only a sample of
 * the allocations is failed. EVERY_ALLOCATION=1 fails each of them.
 */
#include <stdio.h>
#include <stdlib.h>

#include "support/allocator.h"
#include "support/fixture.h"

static chsink_status stage_and_commit_rows(void) {
    char path_option[300];
    (void)snprintf(path_option, sizeof path_option, "sink.dead-letter.path=%s/dead_letters",
                   fixture.directory);
    CHS_TRY(
        try_open_stream((chsink_stream_options){.format = "CSV"},
                        OPTIONS("sink.delivery-guarantee=exactly-once", "sink.on-error=dead-letter",
                                "sink.dead-letter.table=dead_letters", "sink.columns=n,e",
                                path_option, "sink.max-in-flight-requests=1")));
    CHS_TRY(write_text("0,a\nbad,a\n1,a"));
    CHS_TRY(chsink_stream_open(fixture.sink, &(chsink_stream_options){.changes = 15},
                               &fixture.stream, &error));
    CHS_TRY(set_fields(fixture.stream, "n,e"));
    CHS_TRY(write_row(INT(2), TEXT("a")));
    CHS_TRY(write_row(INT(3), TEXT("unknown")));
    CHS_TRY(write_row(INT(-1), TEXT("a")));
    chsink_bytes committable;
    CHS_TRY(chsink_prepare(fixture.sink, &committable, &error));
    return chsink_commit(fixture.sink, committable, &error);
}

static chsink_status describe_and_check_table(void) {
    close_sink();
    CHS_TRY(create_sink(NO_OPTIONS, &fixture.sink));
    chsink_result *result = NULL;
    CHS_TRY(chsink_describe(fixture.sink, NULL, &result, &error));
    chsink_result_free(result);
    CHS_TRY(chsink_check(fixture.sink, NULL, &result, &error));
    chsink_result_free(result);
    return CHSINK_OK;
}

static void fail_each_allocation(chsink_status (*run_scenario)(void), const char *expected_rows) {
    run_sql(
        "CREATE TABLE t (n Int64, e Enum8('a' = 1), v UInt64, d UInt8, CONSTRAINT c CHECK n >= 0) "
        "ENGINE = ReplacingMergeTree(v, d) ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    long step = getenv("EVERY_ALLOCATION") != NULL ? 1 : 37;
    long failure_count = 0;
    for (long allocation_index = 0;; allocation_index += step) {
        allocations_until_failure = allocation_index;
        chsink_status status = run_scenario();
        bool was_failure_injected = atomic_exchange(&allocations_until_failure, -1) < 0;
        close_sink();
        if (status != CHSINK_OK && status != CHSINK_ERR_NO_MEMORY)
            fail_msg("allocation %ld: %s", allocation_index, error.message);
        if (status == CHSINK_OK)
            assert_sql(expected_rows, "SELECT arraySort(groupArray(n)) FROM t");
        failure_count += status != CHSINK_OK;
        if (!was_failure_injected) break;
        run_sql("TRUNCATE TABLE t");
    }
    assert_true(failure_count > 5);
}

static void test_write_and_commit_handle_allocation_failure(void **state) {
    (void)state;
    fail_each_allocation(stage_and_commit_rows, "[0,1,2]");
}

static void test_describe_and_check_handle_allocation_failure(void **state) {
    (void)state;
    fail_each_allocation(describe_and_check_table, "[]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_write_and_commit_handle_allocation_failure),
        SINK_TEST(test_describe_and_check_handle_allocation_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
