/* The order in which a wait list returns jobs, and how many of them it examines. */
#include "write/insert/wait_list.h"

#include "support/fixture.h"

enum { JOB_COUNT = 1000 };

static size_t predicate_call_count;

static bool is_unordered(const void *context, const chs_job *job) {
    (void)context;
    predicate_call_count++;
    return !job->is_ordered;
}

static void test_take_examines_only_the_first_job_of_each_queue(void **state) {
    (void)state;
    static chs_job jobs[JOB_COUNT];
    chs_wait_list list = {0};
    for (size_t i = 0; i < JOB_COUNT; i++) {
        jobs[i].is_ordered = i != JOB_COUNT - 2;
        assert_true(chs_wait_list_add(&list, &jobs[i]));
    }
    assert_ptr_equal(chs_wait_list_take(&list, is_unordered, NULL), &jobs[JOB_COUNT - 2]);
    assert_int_equal(predicate_call_count, 2);
    assert_null(chs_wait_list_take(&list, is_unordered, NULL));
    assert_int_equal(predicate_call_count, 3);
    while (list.queues != NULL) assert_true(chs_wait_list_take(&list, NULL, NULL)->is_ordered);
}

static void test_take_returns_jobs_in_submission_order_across_queues(void **state) {
    (void)state;
    chs_job jobs[] = {{.is_ordered = true}, {0}, {0}, {.is_ordered = true}, {0}};
    size_t job_count = sizeof jobs / sizeof *jobs;
    chs_wait_list list = {0};
    for (size_t i = 0; i < job_count; i++) assert_true(chs_wait_list_add(&list, &jobs[i]));
    for (size_t i = 0; i < job_count; i++)
        assert_ptr_equal(chs_wait_list_take(&list, NULL, NULL), &jobs[i]);
    assert_null(list.queues);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_take_examines_only_the_first_job_of_each_queue),
        cmocka_unit_test(test_take_returns_jobs_in_submission_order_across_queues),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
