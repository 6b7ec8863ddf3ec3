/*
 * Decides whether a bad row may be dropped: applies sink.on-error and sink.max-bad-row-share.
 * Calling thread only.
 */
#pragma once

#include "runtime/runtime.h"
#include "write/insert/bad_row_ratio.h"
#include "write/insert/job.h"

typedef struct chs_bad_row_policy chs_bad_row_policy;

/* Returns NULL when out of memory. */
chs_bad_row_policy *chs_bad_row_policy_new(chs_runtime *runtime);
void chs_bad_row_policy_free(chs_bad_row_policy *policy); /* accepts NULL */

/* Counts rows that a stream has accepted. */
void chs_bad_row_policy_add_good_rows(chs_bad_row_policy *policy, size_t row_count);

/*
 * Counts a row that a stream has rejected, and fails unless it may be dropped. On entry `error`
 * holds the reason, which a success leaves in it.
 */
chsink_status chs_bad_row_policy_add_bad_row(chs_bad_row_policy *policy, chsink_bytes record,
                                             uint64_t record_number, chsink_error *error);

/* Counts the rows of an insert that succeeded. Fails if there are too many bad ones. */
chsink_status chs_bad_row_policy_add_job(chs_bad_row_policy *policy, const chs_job *job,
                                         chsink_error *error);

/* Fails if the share of bad rows is over the limit in a sample of at least `min_row_count` rows. */
chsink_status chs_bad_row_policy_check(const chs_bad_row_policy *policy, size_t min_row_count,
                                       chsink_error *error);
