#include "write/writer/backpressure.h"

#include "write/writer/group.h"
#include "write/writer/submit.h"

size_t chs_writer_get_row_capacity(const chs_writer *writer) {
    /* Further rows would take the memory that a deferred job waits for. */
    if (writer->deferred_jobs.first != NULL) return 0;
    chs_pool_load load = chs_pool_get_load(writer->pool);
    int64_t limit = writer->runtime->config->max_buffered_rows;
    /* Without a row limit, writes block while a full batch waits for a worker. */
    if (limit == CHS_UNSET) return load.waiting_full_count > 0 ? 0 : SIZE_MAX;
    size_t buffered_row_count =
        writer->open_row_count + load.waiting_row_count + load.stalled_row_count;
    return buffered_row_count < (size_t)limit ? (size_t)limit - buffered_row_count : 0;
}

void chs_writer_trim(chs_writer *writer) {
    for (chsink_stream *stream = writer->streams; stream != NULL; stream = stream->next) {
        /* A writer at its limit trims before each seal, and it may have thousands of streams. */
        if (stream->reported_memory_bytes == stream->trimmed_memory_bytes) continue;
        chs_stream_trim(stream);
        stream->trimmed_memory_bytes = stream->reported_memory_bytes;
    }
}

static chsink_stream *find_largest_stream(const chs_writer *writer) {
    chsink_stream *largest = writer->streams;
    for (chsink_stream *stream = writer->streams; stream != NULL; stream = stream->next)
        if (stream->open_row_count > 0 &&
            (largest->open_row_count == 0 || stream->open_bytes > largest->open_bytes))
            largest = stream;
    return largest;
}

static chsink_status seal_largest_batch(chs_writer *writer, chs_seal_reason reason,
                                        chsink_error *error) {
    chsink_stream *largest = find_largest_stream(writer);
    bool is_sealed = false;
    CHS_TRY(chs_writer_seal_largest_group(writer, largest->open_bytes, reason, &is_sealed, error));
    return is_sealed ? CHSINK_OK : chs_stream_seal(largest, reason, error);
}

/*
 * The size at which the stream's open rows are sealed. Unless sink.buffer-flush.max-bytes is set,
 * it leaves memory for the batches in flight and for their copies.
 */
static size_t get_max_open_bytes(const chsink_stream *stream) {
    const chsink_config *config = stream->runtime->config;
    size_t budget_bytes = stream->runtime->budget.limit_bytes;
    if (config->is_max_batch_bytes_explicit) return budget_bytes / 2;
    if (stream->kind == CHS_STREAM_RAW && config->codec != CHS_CODEC_NONE)
        return chs_get_default_raw_batch_bytes(stream->runtime);
    return budget_bytes / 4;
}

static bool has_too_many_open_bytes(const chsink_stream *stream) {
    return stream->open_bytes > get_max_open_bytes(stream) ||
           stream->open_bytes > chs_client_get_max_batch_bytes(stream->runtime->client) ||
           stream->writer->open_bytes > stream->runtime->budget.limit_bytes / 2;
}

/*
 * A new batch that would exceed the budget waits to reuse an earlier one's memory. Otherwise the
 * free lists would be trimmed, and each batch would pay for page faults. With only one batch in
 * flight it starts anyway, so that filling and sending still overlap.
 */
static bool should_wait_for_reuse(const chsink_stream *stream) {
    return stream->open_row_count == 0 && stream->in_flight_count > 1 &&
           stream->reported_memory_bytes < stream->last_batch_memory_bytes / 2 &&
           !chs_runtime_has_memory(stream->runtime, stream->last_batch_memory_bytes);
}

static bool has_unfinished_jobs(const chs_writer *writer) {
    return chs_pool_get_load(writer->pool).job_count > 0 ||
           chs_pool_get_load(chs_committer_get_pool(writer->committer)).job_count > 0;
}

/*
 * Frees reusable memory, and returns whether the sink is then within its budget. The workers'
 * scratch memory is freed last, when no job is left that would free memory by finishing.
 */
static bool trim_to_budget(chs_writer *writer) {
    if (chs_runtime_has_memory(writer->runtime, 0)) return true;
    chs_writer_trim(writer);
    if (!chs_runtime_has_memory(writer->runtime, 0) && !has_unfinished_jobs(writer)) {
        chs_pool_trim(writer->pool);
        chs_pool_trim(chs_committer_get_pool(writer->committer));
    }
    return chs_runtime_has_memory(writer->runtime, 0);
}

chsink_status chs_stream_wait_for_capacity(chsink_stream *stream, size_t *row_capacity,
                                           chsink_error *error) {
    chs_writer *writer = stream->writer;
    for (;;) {
        CHS_TRY(chs_writer_poll(writer, error));
        if (chs_grouping_has_full_chunk(stream)) {
            CHS_TRY(chs_stream_seal(stream, CHS_SEAL_BYTES, error));
            continue;
        }
        if (has_too_many_open_bytes(stream)) {
            CHS_TRY(chs_stream_seal(find_largest_stream(writer), CHS_SEAL_BYTES, error));
            continue;
        }
        if (should_wait_for_reuse(stream) ||
            chs_committer_is_lagging(writer->committer,
                                     chs_writer_get_staged_batch_count(writer))) {
            CHS_TRY(chs_runtime_wait_for_job(writer->runtime, error));
            continue;
        }
        *row_capacity = chs_writer_get_row_capacity(writer);
        bool is_over_budget = !trim_to_budget(writer);
        if (*row_capacity > 0 && !is_over_budget) return CHSINK_OK;
        /* Wait for a job to free memory by finishing, or row capacity by starting. */
        bool has_waiting_jobs = chs_writer_has_waiting_jobs(writer) ||
                                chs_pool_get_load(writer->pool).stalled_row_count > 0;
        if (is_over_budget ? has_unfinished_jobs(writer) : has_waiting_jobs)
            CHS_TRY(chs_runtime_wait_for_job(writer->runtime, error));
        else if (!is_over_budget && chs_writer_get_row_capacity(writer) > 0)
            continue; /* a worker has just taken the waiting batch */
        else if (writer->open_row_count > 0)
            CHS_TRY(
                seal_largest_batch(writer, is_over_budget ? CHS_SEAL_BYTES : CHS_SEAL_ROWS, error));
        else if (*row_capacity > 0)
            return CHSINK_OK; /* over budget, but nothing is left to free */
    }
}

chsink_status chs_stream_finish_write(chsink_stream *stream, chsink_error *error) {
    stream->backdate_ms = 0;
    if (stream->runtime->config->max_buffered_rows == CHS_UNSET ||
        chs_writer_get_row_capacity(stream->writer) > 0)
        return CHSINK_OK;
    size_t row_capacity = 0;
    return chs_stream_wait_for_capacity(stream, &row_capacity, error);
}

/* Returns `limit - used`, but at least 1, so that the caller always makes progress. */
static size_t get_remaining_capacity(int64_t limit, size_t used) {
    return (size_t)limit > used ? (size_t)limit - used : 1;
}

void chsink_stream_room(const chsink_stream *stream, size_t *row_count, size_t *size) {
    const chsink_config *config = stream->runtime->config;
    *row_count = get_remaining_capacity(config->max_batch_rows, stream->open_row_count);
    *size = get_remaining_capacity(config->max_batch_bytes, stream->open_bytes);
    /* Callers can only estimate sizes, and would approach the limit in ever smaller writes. */
    size_t min_size = (size_t)config->max_batch_bytes / 16;
    if (*size < min_size) *size = min_size;
    if (config->max_buffered_rows == CHS_UNSET) return;
    size_t row_capacity = chs_writer_get_row_capacity(stream->writer);
    if (row_capacity < *row_count) *row_count = row_capacity > 0 ? row_capacity : 1;
}
