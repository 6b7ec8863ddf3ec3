/* Splits a sealed batch of raw records by shard, where its stream forms no groups. */
#pragma once

#include "write/writer/submit.h"

/*
 * As chs_stream_submit_job, but submits one job for each shard that `job` has rows for. A replay
 * and a tracked batch of typed rows go through the Distributed table.
 */
chsink_status chs_submit_job_by_shard(chsink_stream *stream, chs_job *job, chs_seal_reason reason,
                                      chsink_error *error);
