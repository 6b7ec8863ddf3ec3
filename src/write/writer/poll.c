/* The writer's periodic work: finished jobs, flush intervals, commits and dead letters. */
#include "write/writer/group.h"
#include "write/writer/submit.h"

/* A commit starts its next batches only inside a call, so the host must poll often during one. */
enum { COMMIT_POLL_INTERVAL_MS = 5 };

/*
 * Further streams that are due keep filling until these batches have started. It is enough to keep
 * the workers busy from one poll to the next.
 */
enum { MAX_SEALED_STREAMS_PER_POLL = 64 };

static chsink_status finish_job(chs_writer *writer, chs_job *job, chsink_error *error) {
    CHS_TRY(chs_tracking_on_finish(job, error));
    if (job->error.status != CHSINK_OK) {
        *error = job->error;
        return error->status;
    }
    return job->kind == CHS_JOB_STAGE ? chs_stager_finish_job(writer->stager, job, error)
                                      : chs_bad_row_policy_add_job(writer->policy, job, error);
}

static chsink_status collect_finished_jobs(chs_writer *writer, chsink_error *error) {
    for (chs_job *job = NULL; (job = chs_pool_take_finished(writer->pool)) != NULL;) {
        chsink_status status = finish_job(writer, job, error);
        chsink_stream *stream = job->stream;
        stream->in_flight_count--;
        stream->trimmed_memory_bytes = 0;
        chs_grouping_on_finish(&stream->grouping, job);
        if (status == CHSINK_OK && !job->is_grouped && chs_runtime_has_memory(writer->runtime, 0))
            chs_stream_recycle_batch(stream, &job->batch);
        chs_job_free(job, &writer->runtime->report);
        chs_stream_measure(stream, CHS_MEASURE_EXACTLY);
        CHS_TRY(status);
    }
    return CHSINK_OK;
}

/* When the flush interval of the stream's oldest row ends, or CHS_NEVER. */
static int64_t get_seal_due_ms(const chsink_stream *stream) {
    int64_t first_row_ms = chs_stream_get_oldest_group_ms(stream);
    if (stream->open_row_count > 0 && stream->first_row_ms < first_row_ms)
        first_row_ms = stream->first_row_ms;
    if (first_row_ms == CHS_NEVER || stream->tracking.resend.is_active) return CHS_NEVER;
    return chs_compute_deadline_ms(first_row_ms, chs_stream_get_flush_interval_ms(stream));
}

/* Moves the streams before `*link` to the end of the list. */
static void rotate_streams(chs_writer *writer, chsink_stream **link) {
    chsink_stream *first = *link;
    chsink_stream *last = first;
    while (last->next != NULL) last = last->next;
    last->next = writer->streams;
    *link = NULL;
    writer->streams = first;
}

static chsink_status seal_due_streams(chs_writer *writer, int64_t now_ms, chsink_error *error) {
    writer->seal_due_ms = CHS_NEVER;
    size_t sealed_count = 0;
    for (chsink_stream **link = &writer->streams; *link != NULL; link = &(*link)->next) {
        chsink_stream *stream = *link;
        int64_t due_ms = get_seal_due_ms(stream);
        if (due_ms <= now_ms && sealed_count == MAX_SEALED_STREAMS_PER_POLL) {
            rotate_streams(writer, link);
            writer->seal_due_ms = now_ms;
            break;
        }
        if (due_ms <= now_ms) {
            sealed_count++;
            while (stream->open_row_count > 0)
                CHS_TRY(chs_stream_seal(stream, CHS_SEAL_TIME, error));
            CHS_TRY(chs_stream_seal_due_groups(stream, now_ms, error));
            due_ms = get_seal_due_ms(stream);
        }
        if (due_ms < writer->seal_due_ms) writer->seal_due_ms = due_ms;
    }
    return CHSINK_OK;
}

chsink_status chs_writer_poll(chs_writer *writer, chsink_error *error) {
    CHS_TRY(collect_finished_jobs(writer, error));
    CHS_TRY(chs_writer_submit_deferred_jobs(writer, error));
    CHS_TRY(chs_committer_poll(writer->committer, error));
    int64_t now_ms = chs_get_monotonic_ms();
    /* While a batch waits for a worker, open batches keep filling instead of queueing. */
    if (writer->seal_due_ms <= now_ms && !chs_writer_has_waiting_jobs(writer))
        CHS_TRY(seal_due_streams(writer, now_ms, error));
    if (chs_publisher_get_due_ms(writer->publisher) > now_ms) return CHSINK_OK;
    return chs_publisher_flush(writer->publisher, error);
}

int64_t chs_writer_get_poll_delay_ms(const chs_writer *writer) {
    chs_pool_load load = chs_pool_get_load(writer->pool);
    int64_t now_ms = chs_get_monotonic_ms();
    int64_t due_ms = chs_publisher_get_due_ms(writer->publisher);
    if (writer->open_row_count > 0 && !chs_writer_has_waiting_jobs(writer) &&
        writer->seal_due_ms < due_ms)
        due_ms = writer->seal_due_ms;
    if (load.job_count > 0 && now_ms + CHS_CANCEL_POLL_INTERVAL_MS < due_ms)
        due_ms = now_ms + CHS_CANCEL_POLL_INTERVAL_MS;
    if (!chs_committer_is_idle(writer->committer) && now_ms + COMMIT_POLL_INTERVAL_MS < due_ms)
        due_ms = now_ms + COMMIT_POLL_INTERVAL_MS;
    if (due_ms == CHS_NEVER) return -1;
    return due_ms > now_ms ? due_ms - now_ms : 0;
}

chsink_status chs_writer_poll_until(chs_writer *writer, bool (*is_done)(const void *context),
                                    const void *context, chsink_error *error) {
    for (;;) {
        CHS_TRY(chs_writer_poll(writer, error));
        if (is_done(context)) return CHSINK_OK;
        CHS_TRY(chs_runtime_wait_for_job(writer->runtime, error));
    }
}

static bool has_no_jobs(const void *writer) {
    return chs_pool_get_load(((const chs_writer *)writer)->pool).job_count == 0;
}

chsink_status chs_writer_drain(chs_writer *writer, chsink_error *error) {
    return chs_writer_poll_until(writer, has_no_jobs, writer, error);
}

chsink_status chs_writer_flush(chs_writer *writer, chsink_error *error) {
    for (chsink_stream *stream = writer->streams; stream != NULL; stream = stream->next) {
        CHS_TRY(chs_stream_seal_all(stream, CHS_SEAL_FLUSH, error));
        stream->typed.schema_checked_ms = 0;
    }
    writer->seal_due_ms = CHS_NEVER;
    CHS_TRY(chs_writer_drain(writer, error));
    CHS_TRY(chs_bad_row_policy_check(writer->policy, CHS_MIN_SAMPLE_ROWS_AT_FLUSH, error));
    return chs_publisher_flush(writer->publisher, error);
}
