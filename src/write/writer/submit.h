/*
 * Passes sealed batches to the writer's pool, in order. A batch whose assembly needs more memory
 * than is free is deferred until earlier jobs have finished.
 */
#pragma once

#include "write/writer/seal.h"

/* A job for the stream, with an empty batch. Returns NULL when out of memory. */
chs_job *chs_stream_new_job(chsink_stream *stream, chs_seal_reason reason);

/* Takes ownership of `job`, even if the call fails. */
chsink_status chs_stream_submit_job(chsink_stream *stream, chs_job *job, chs_seal_reason reason,
                                    int64_t first_row_ms, chsink_error *error);

/* Afterwards, jobs are still deferred only if the pool has jobs. */
chsink_status chs_writer_submit_deferred_jobs(chs_writer *writer, chsink_error *error);

/* Whether a sealed batch is deferred, or waits for a worker. */
bool chs_writer_has_waiting_jobs(const chs_writer *writer);
