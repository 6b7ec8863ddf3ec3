#include "write/bad_rows/policy.h"

#include <stdio.h>
#include <stdlib.h>

#include "write/insert/row_isolation.h"

struct chs_bad_row_policy {
    chs_runtime *runtime;
    /* Two windows, because the result of an insert arrives long after its rows were written. */
    chs_bad_row_ratio stream_ratio;
    chs_bad_row_ratio insert_ratio;
    char example_message[1024]; /* of the latest bad row */
};

chs_bad_row_policy *chs_bad_row_policy_new(chs_runtime *runtime) {
    chs_bad_row_policy *policy = calloc(1, sizeof *policy);
    if (policy != NULL) policy->runtime = runtime;
    return policy;
}

void chs_bad_row_policy_free(chs_bad_row_policy *policy) { free(policy); }

chsink_status chs_bad_row_policy_check(const chs_bad_row_policy *policy, size_t min_row_count,
                                       chsink_error *error) {
    double limit = policy->runtime->config->max_bad_row_ratio;
    CHS_TRY(chs_bad_row_ratio_check(&policy->stream_ratio, limit, min_row_count,
                                    policy->example_message, error));
    return chs_bad_row_ratio_check(&policy->insert_ratio, limit, min_row_count,
                                   policy->example_message, error);
}

static chsink_status check_with_example(chs_bad_row_policy *policy, const char *message,
                                        chsink_error *error) {
    (void)snprintf(policy->example_message, sizeof policy->example_message, "%.1000s", message);
    return chs_bad_row_policy_check(policy, CHS_MIN_SAMPLE_ROWS, error);
}

void chs_bad_row_policy_add_good_rows(chs_bad_row_policy *policy, size_t row_count) {
    const chsink_config *config = policy->runtime->config;
    if (config->on_error != CHS_ON_ERROR_FAIL)
        chs_bad_row_ratio_add(&policy->stream_ratio, config->max_bad_row_ratio, row_count, 0);
}

chsink_status chs_bad_row_policy_add_bad_row(chs_bad_row_policy *policy, chsink_bytes record,
                                             uint64_t record_number, chsink_error *error) {
    const chsink_config *config = policy->runtime->config;
    if (config->on_error == CHS_ON_ERROR_FAIL)
        return chs_fail_on_bad_row(record, record_number, error);
    chs_bad_row_ratio_add(&policy->stream_ratio, config->max_bad_row_ratio, 1, 1);
    return check_with_example(policy, error->message, error);
}

chsink_status chs_bad_row_policy_add_job(chs_bad_row_policy *policy, const chs_job *job,
                                         chsink_error *error) {
    chs_bad_row_ratio_add(&policy->insert_ratio, policy->runtime->config->max_bad_row_ratio,
                          job->batch.row_count, job->bad_row_count);
    if (job->bad_row_count == 0) return CHSINK_OK;
    if (job->bad_row_count == job->batch.row_count)
        chs_add_metric(&policy->runtime->report, CHSINK_DROPPED_BATCHES, 1);
    return check_with_example(policy, job->error.message, error);
}
