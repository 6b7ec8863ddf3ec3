#include "write/writer/raw_shards.h"

#include <stdlib.h>

#include "base/hash.h"

/* `ids` is zero-initialized. */
static chsink_status assign_rows(chsink_stream *stream, const chs_batch *batch, uint32_t *ids,
                                 chsink_error *error) {
    chs_shard_router *router = &stream->shard_router;
    CHS_TRY(chs_shard_router_update(stream, error));
    /* A rerun resends a tracked batch under its token, and must pick the same shard. */
    if (router->route != NULL && stream->tracking.callback != NULL)
        router->random_id =
            chs_shard_router_get_id_at(router, chs_hash_string(batch->token.text, 0));
    return chs_stream_read_raw_keys(stream, batch, (chs_row_keys){.shard_ids = ids}, error);
}

static chsink_status add_shard_job(chs_job *source, uint32_t id, const uint32_t *rows,
                                   size_t row_count, chs_job_queue *jobs, chsink_error *error) {
    chs_job *job = chs_job_new(source->kind);
    if (job == NULL) return chs_fail_no_memory(error);
    chs_job_queue_push(jobs, job);
    job->stream = source->stream;
    job->table = source->table;
    job->is_full = source->is_full;
    job->retry = source->retry;
    job->parent = source;
    source->part_count++;
    source->unfinished_part_count++;
    chs_shard_router_bind_job(&source->stream->shard_router, job, id);
    chs_record_positions_copy(&job->positions, 0, &source->positions, rows, row_count);
    CHS_TRY(chs_vector_get_status(&job->positions, error));
    return chs_batch_copy_rows(&source->batch, rows, row_count, NULL, &job->batch, error);
}

/* A counting sort by id, which keeps the order of each shard's rows. */
static chsink_status add_shard_jobs(chs_job *source, const uint32_t *ids, chs_job_queue *jobs,
                                    chsink_error *error) {
    size_t row_count = source->batch.row_count;
    size_t id_count = chs_vector_get_count(&source->stream->shard_router.destinations);
    uint32_t *offsets = calloc(id_count + 1 + row_count, sizeof *offsets);
    if (offsets == NULL) return chs_fail_no_memory(error);
    uint32_t *rows = offsets + id_count + 1;
    for (size_t row = 0; row < row_count; row++) offsets[ids[row] + 1]++;
    for (size_t id = 0; id < id_count; id++) offsets[id + 1] += offsets[id];
    for (uint32_t row = 0; row < row_count; row++) rows[offsets[ids[row]]++] = row;
    chsink_status status = CHSINK_OK;
    for (uint32_t id = 0, start = 0; status == CHSINK_OK && id < id_count; start = offsets[id++])
        if (offsets[id] > start)
            status = add_shard_job(source, id, rows + start, offsets[id] - start, jobs, error);
    free(offsets);
    return status;
}

/* Takes ownership of `job`, even if the call fails. */
static chsink_status split_job(chsink_stream *stream, chs_job *job, chs_job_queue *jobs,
                               chsink_error *error) {
    size_t row_count = job->batch.row_count;
    uint32_t *ids = calloc(row_count, sizeof *ids);
    chsink_status status =
        ids != NULL ? assign_rows(stream, &job->batch, ids, error) : chs_fail_no_memory(error);
    if (status == CHSINK_OK && memcmp(ids, ids + 1, (row_count - 1) * sizeof *ids) == 0) {
        chs_shard_router_bind_job(&stream->shard_router, job, ids[0]);
        chs_job_queue_push(jobs, job);
    } else {
        if (status == CHSINK_OK) status = add_shard_jobs(job, ids, jobs, error);
        chs_stream_recycle_batch(stream, &job->batch);
        chs_buffer_free(&job->batch.body);
        chs_buffer_free(&job->batch.row_ends);
        if (job->part_count == 0) chs_job_free(job, &stream->runtime->report);
    }
    free(ids);
    return status;
}

chsink_status chs_submit_job_by_shard(chsink_stream *stream, chs_job *job, chs_seal_reason reason,
                                      chsink_error *error) {
    if (stream->kind != CHS_STREAM_RAW || chs_string_list_get_count(&job->batch.replayed_ids) > 0) {
        chs_shard_router_log_fallback(
            stream, "replays, and typed rows with a batch callback, are not split by shard");
        return chs_stream_submit_job(stream, job, reason, stream->first_row_ms, error);
    }
    chs_job_queue jobs = {0};
    chsink_status status = split_job(stream, job, &jobs, error);
    while (status == CHSINK_OK && jobs.first != NULL)
        status = chs_stream_submit_job(stream, chs_job_queue_pop(&jobs), reason,
                                       stream->first_row_ms, error);
    chs_job_queue_free(&jobs, &stream->runtime->report);
    return status;
}
