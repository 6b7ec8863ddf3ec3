/* The committer without a writer, and the writer without the public sink. */
#include "support/fixture.h"
#include "write/commit/stager.h"
#include "write/writer/writer.h"

static chs_runtime runtime;
static chs_bad_row_policy *policy;
static chs_publisher *publisher;
static chs_committer *committer;

static void start_components(const char *guarantee) {
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    const char *options[][2] = {{"url", server_get_url()},
                                {"database", server_get_database()},
                                {"table", "t"},
                                {"sink.delivery-guarantee", guarantee},
                                {"sink.staging-dir", fixture.directory},
                                {"sink.buffer-flush.interval", "1h"}};
    chsink_config *config = chsink_config_new();
    for (size_t i = 0; i < sizeof options / sizeof options[0]; i++)
        assert_ok(chsink_config_set(config, options[i][0], options[i][1], &error));
    assert_ok(chs_runtime_init(&runtime, config, NULL, &error));
    chsink_config_free(config);
    policy = chs_bad_row_policy_new(&runtime);
    publisher = chs_publisher_new(&runtime);
    committer = chs_committer_new(&runtime, policy, publisher);
}

static void stop_components(void) {
    chs_committer_free(committer);
    chs_publisher_free(publisher);
    chs_bad_row_policy_free(policy);
    chs_runtime_free(&runtime);
}

/* Stages one batch whose only row is `number`. */
static void stage_number(chs_stager *stager, int number) {
    chs_job *job = chs_job_new(CHS_JOB_STAGE);
    assert_ok(chs_runtime_get_table(&runtime, NULL, &job->table, &error));
    chs_batch *batch = &job->batch;
    batch->format = chs_copy_to_string(chs_string_to_bytes("TabSeparated"));
    chs_string_list_add(&batch->column_names, "n");
    chs_buffer_printf(&batch->body, "%d\n", number);
    chs_buffer_append(&batch->row_ends, &(uint32_t){(uint32_t)batch->body.size}, sizeof(uint32_t));
    batch->row_count = 1;
    batch->size = batch->body.size;
    assert_ok(chs_token_generate(&batch->token, &error));
    chs_stager_begin_job(stager, job);
    assert_ok(job->stage(job->stager, job, &error));
    assert_ok(chs_stager_finish_job(stager, job, &error));
    chs_job_free(job, &runtime.report);
}

static chsink_status run_committer(void) {
    for (;;) {
        CHS_TRY(chs_committer_poll(committer, &error));
        if (chs_committer_is_idle(committer)) return CHSINK_OK;
        CHS_TRY(chs_runtime_wait_for_job(&runtime, &error));
    }
}

static void test_committer_inserts_consecutive_committables_once(void **state) {
    (void)state;
    start_components("exactly-once");
    chs_stager *stager = NULL;
    assert_ok(chs_stager_new(&runtime, &stager, &error));
    for (int number = 0; number < 3; number++) stage_number(stager, number);
    chs_committable first = {fixture.directory, *chs_stager_get_attempt(stager), 0, 2};
    chs_committable second = {fixture.directory, first.attempt, 2, 3};

    assert_ok(chs_committer_add(committer, &first, 3, &error));
    assert_false(chs_committer_can_add(committer, &first));
    assert_true(chs_committer_can_add(committer, &second));
    assert_ok(chs_committer_add(committer, &second, 3, &error));
    assert_int_equal(chs_committer_get_pending_count(committer), 2);
    assert_false(chs_committer_is_lagging(committer, 3));
    assert_true(chs_committer_is_lagging(committer, 1000));
    assert_ok(run_committer());
    assert_numbers("t", 3);
    assert_false(chs_committer_is_lagging(committer, 1000));
    assert_int_equal(runtime.report.metrics[CHSINK_COMMIT_BACKLOG], 0);

    int64_t request_count = runtime.report.metrics[CHSINK_REQUESTS];
    assert_ok(chs_committer_add(committer, &first, 3, &error));
    assert_ok(run_committer());
    assert_int_equal(runtime.report.metrics[CHSINK_REQUESTS], request_count);
    chs_stager_free(stager);
    stop_components();
}

static void
test_committer_finishes_batches_in_flight_before_it_reports_a_missing_file(void **state) {
    (void)state;
    start_components("exactly-once");
    chs_stager *stager = NULL;
    assert_ok(chs_stager_new(&runtime, &stager, &error));
    stage_number(stager, 0);
    chs_committable batches = {fixture.directory, *chs_stager_get_attempt(stager), 0, 2};
    assert_ok(chs_committer_add(committer, &batches, 0, &error));
    assert_fails(run_committer(), CHSINK_ERR_NOT_FOUND, "sink.staging.skip-missing");
    assert_numbers("t", 1);
    chs_stager_free(stager);
    stop_components();
}

static void test_writer_inserts_on_flush(void **state) {
    (void)state;
    start_components("at-least-once");
    chs_writer *writer = NULL;
    assert_ok(chs_writer_new(&runtime, policy, publisher, committer, &writer, &error));
    assert_int_equal(chs_writer_get_poll_delay_ms(writer), -1);
    assert_ok(chs_writer_open_stream(writer, &(chsink_stream_options){.format = "CSV"},
                                     &fixture.stream, &error));
    assert_ok(chsink_write_raw(fixture.stream, "01234", (int32_t[]){0, 1, 2, 3, 4, 5}, 5, &error));
    assert_ok(chs_writer_drain(writer, &error));
    assert_sql("0", "SELECT count() FROM t");
    assert_true(chs_writer_get_poll_delay_ms(writer) > 0);
    assert_ok(chs_writer_flush(writer, &error));
    assert_numbers("t", 5);
    chs_writer_free(writer);
    stop_components();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_committer_inserts_consecutive_committables_once),
        SINK_TEST(test_committer_finishes_batches_in_flight_before_it_reports_a_missing_file),
        SINK_TEST(test_writer_inserts_on_flush),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
