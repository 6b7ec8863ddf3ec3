/*
 * Inserts a job's batch. If the batch is too large or has bad rows, it is split into sub-batches.
 * Bad rows that only the server detects are located with requests that store nothing, so that the
 * good rows still arrive in few inserts.
 */
#pragma once

#include "write/dead_letter/queue.h"
#include "write/insert/job.h"
#include "write/insert/sender.h"

/* Stores the good rows, and pushes the bad ones to `queue`. Errors go to `job->error`. */
chsink_status chs_insert_job(chs_job *job, chs_sender *sender, chs_dead_letter_queue *queue);

/*
 * For sink.on-error=fail. `error` says why the row is bad; this adds the fix and the start of
 * `record`, which may be empty. `record_number` is 0 if it is unknown.
 */
chsink_status chs_fail_on_bad_row(chsink_bytes record, uint64_t record_number, chsink_error *error);
