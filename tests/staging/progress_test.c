/* Progress files, which record the committed batches of a writer attempt. */
#include "support/fixture.h"
#include "write/commit/progress.h"

static chs_committable batches = {.attempt = {"0123456789abcdef0123456789abcdef"}};
static const chs_files files = {&chs_local_filesystem, NULL};

static void commit_batch(uint64_t number) {
    batches.directory = fixture.directory;
    chs_progress progress = {0};
    assert_ok(chs_progress_load(&progress, files, &batches, &error));
    chs_progress_mark_committed(&progress, number);
    assert_ok(chs_progress_save(&progress, files, &batches, &error));
    chs_progress_free(&progress);
}

static void assert_committed_count(uint64_t expected_count) {
    chs_progress progress = {0};
    assert_ok(chs_progress_load(&progress, files, &batches, &error));
    for (uint64_t number = 0; number <= expected_count; number++)
        assert_int_equal(chs_progress_is_committed(&progress, number), number < expected_count);
    chs_progress_free(&progress);
}

static void assert_files(const char *previous_name, const char *latest_name) {
    chs_buffer path = {0};
    chs_string_list names = {0};
    assert_ok(chs_files_list(files,
                             chs_format_path(&path, fixture.directory, "%s", batches.attempt.text),
                             &names, &error));
    assert_int_equal(chs_string_list_get_count(&names), 2);
    assert_true(chs_string_list_contains(&names, previous_name) &&
                chs_string_list_contains(&names, latest_name));
    chs_string_list_free(&names);
    chs_buffer_free(&path);
}

static void test_each_revision_has_a_new_name_and_two_are_kept(void **state) {
    (void)state;
    commit_batch(0);
    commit_batch(1);
    assert_files("progress-2", "progress-3");
    commit_batch(2);
    assert_files("progress-3", "progress-4");
    assert_committed_count(3);
}

static void test_truncated_revision_is_ignored_and_its_name_is_not_reused(void **state) {
    (void)state;
    commit_batch(0);
    chs_buffer path = {0};
    assert_ok(chs_files_write(
        files, chs_format_path(&path, fixture.directory, "%s/progress-3", batches.attempt.text),
        &(chsink_bytes){"chsinkP", 7}, 1, &error));
    chs_buffer_free(&path);
    assert_committed_count(1);
    commit_batch(1);
    assert_files("progress-2", "progress-4");
    assert_committed_count(2);
}

static chsink_status read_after_next_revision(void *is_replaced, const char *path,
                                              chsink_receiver receive, void *receiver_context,
                                              chsink_error *read_error) {
    for (uint64_t number = 1; !*(bool *)is_replaced && number <= 2; number++) commit_batch(number);
    *(bool *)is_replaced = true;
    return chs_local_filesystem.read(NULL, path, receive, receiver_context, read_error);
}

static void test_load_follows_a_revision_that_is_replaced_after_the_listing(void **state) {
    (void)state;
    commit_batch(0);
    chsink_filesystem racing_filesystem = chs_local_filesystem;
    racing_filesystem.read = read_after_next_revision;
    chs_progress progress = {0};
    assert_ok(chs_progress_load(&progress, (chs_files){&racing_filesystem, &(bool){false}},
                                &batches, &error));
    assert_true(chs_progress_is_committed(&progress, 2));
    chs_progress_free(&progress);
}

static void test_time_that_cannot_be_negated_is_rejected(void **state) {
    (void)state;
    batches.directory = fixture.directory;
    chs_progress saved = {0};
    chs_progress loaded = {0};
    (void)chs_progress_mark_in_doubt(&saved, 1, INT64_MIN);
    assert_ok(chs_progress_save(&saved, files, &batches, &error));
    assert_fails(chs_progress_load(&loaded, files, &batches, &error), CHSINK_ERR_IO, "is damaged");
    chs_progress_free(&saved);
    chs_progress_free(&loaded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_each_revision_has_a_new_name_and_two_are_kept),
        SINK_TEST(test_truncated_revision_is_ignored_and_its_name_is_not_reused),
        SINK_TEST(test_load_follows_a_revision_that_is_replaced_after_the_listing),
        SINK_TEST(test_time_that_cannot_be_negated_is_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
