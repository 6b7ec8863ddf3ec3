/* Finds the shard of a staged batch in the cluster as it is at the commit. */
#pragma once

#include "runtime/runtime.h"
#include "write/insert/job.h"

/*
 * Sets the job's destination from `batch.shard_identity`. It stays NULL for a batch that was not
 * bound, for a shard that has left the cluster, and under sink.shard-routing=server.
 */
chsink_status chs_bind_staged_job(chs_runtime *runtime, chs_job *job, chsink_error *error);

/* Reports a bound batch that does not go to its original shard, once its `retry` is known. */
void chs_report_moved_job(chs_runtime *runtime, chs_job *job);
