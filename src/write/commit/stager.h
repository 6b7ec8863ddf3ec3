/*
 * Writes the batches of one writer attempt to the staging directory, and groups them into
 * committables. Calling thread only, unless noted.
 */
#pragma once

#include "runtime/runtime.h"
#include "write/commit/committable.h"
#include "write/insert/job.h"

typedef struct chs_stager chs_stager;

chsink_status chs_stager_new(chs_runtime *runtime, chs_stager **stager, chsink_error *error);

/* Removes the batch files that no committable refers to. Accepts NULL. No job may still run. */
void chs_stager_free(chs_stager *stager);

const chs_token *chs_stager_get_attempt(const chs_stager *stager);

/* How many batches the attempt has staged or begun to stage. */
uint64_t chs_stager_get_batch_count(const chs_stager *stager);

/* Numbers the batch of a CHS_JOB_STAGE, and sets the function that a worker thread runs for it. */
void chs_stager_begin_job(chs_stager *stager, chs_job *job);

/* Call it after that function has succeeded. The batch file is durable when it returns. */
chsink_status chs_stager_finish_job(chs_stager *stager, chs_job *job, chsink_error *error);

/* As chsink_prepare. Every job that was begun must have been finished. */
chsink_status chs_stager_prepare_committable(chs_stager *stager, chsink_bytes *committable,
                                             chsink_error *error);

/*
 * Subtracts `batch_count` from CHSINK_COMMIT_BACKLOG of the sink that runs `attempt`. Returns false
 * if that sink is not in this process. Thread-safe.
 */
bool chs_decrement_commit_backlog(const chs_token *attempt, size_t batch_count);
