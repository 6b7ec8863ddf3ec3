/* Inserts a job's rows into the local tables of its shard, or else into its own table. */
#pragma once

#include "write/insert/job.h"
#include "write/insert/retry_loop.h"

/* As chs_insert_with_retries. `batch` is that of `job`, or a sub-batch of it. */
chsink_status chs_insert_at_destination(chs_sender *sender, chs_job *job, chs_batch *batch,
                                        chs_insert_mode mode, chs_retry_state *retry,
                                        chs_rejection *rejection, chsink_error *error);
