/* Commit claims: which attempts of a writer a job without checkpoints may commit. */
#include "support/fixture.h"
#include "write/commit/claim.h"

static const chs_token first_attempt = {"11111111111111111111111111111111"};
static const chs_token second_attempt = {"22222222222222222222222222222222"};

static chsink_status acquire_claim(const char *job_id, unsigned writer_index, unsigned writer_count,
                                   const chs_token *attempt) {
    chs_claim claim = {fixture.directory, job_id, writer_index, writer_count, attempt};
    return chs_claim_acquire(&claim, chs_files_from_host(&(chsink_host){0}), &error);
}

static void test_repeated_claims_other_writers_and_other_jobs_are_accepted(void **state) {
    (void)state;
    assert_ok(acquire_claim("job", 1, 12, NULL));
    assert_ok(acquire_claim("job", 1, 12, &first_attempt));
    assert_ok(acquire_claim("job", 1, 12, &first_attempt));
    assert_ok(acquire_claim("job", 11, 12, &second_attempt));
    assert_ok(acquire_claim("other job", 1, 12, &second_attempt));
}

static void test_second_attempt_is_rejected_even_if_empty_or_rescaled(void **state) {
    (void)state;
    assert_ok(acquire_claim("job", 1, 2, &first_attempt));
    assert_fails(acquire_claim("job", 1, 2, &second_attempt), CHSINK_ERR_CONFIG,
                 "Writer 1 ran again");
    assert_fails(acquire_claim("job", 1, 2, NULL), CHSINK_ERR_CONFIG, "Writer 1 ran again");
    assert_fails(acquire_claim("job", 0, 1, &second_attempt), CHSINK_ERR_CONFIG,
                 "Writer 0 ran again");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_repeated_claims_other_writers_and_other_jobs_are_accepted),
        SINK_TEST(test_second_attempt_is_rejected_even_if_empty_or_rescaled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
