#include "write/writer/submit.h"

chs_job *chs_stream_new_job(chsink_stream *stream, chs_seal_reason reason) {
    chs_job *job = chs_job_new(stream->writer->stager != NULL ? CHS_JOB_STAGE : CHS_JOB_INSERT);
    if (job == NULL) return NULL;
    job->stream = stream;
    job->table = stream->table;
    job->is_full = reason == CHS_SEAL_ROWS || reason == CHS_SEAL_BYTES;
    return job;
}

chsink_status chs_stream_submit_job(chsink_stream *stream, chs_job *job, chs_seal_reason reason,
                                    int64_t first_row_ms, chsink_error *error) {
    chs_writer *writer = stream->writer;
    chs_report *report = &stream->runtime->report;
    chs_job_report_memory(job, report);
    if (reason != CHS_SEAL_FLUSH) chs_add_metric(report, (chsink_metric)reason, 1);
    chs_record_sample(report, CHSINK_BATCH_RECORDS, (int64_t)job->batch.row_count);
    chs_record_sample(report, CHSINK_BATCH_BYTES, (int64_t)job->batch.size);
    chs_record_sample(report, CHSINK_BATCH_BUFFERED_MS, job->sealed_ms - first_row_ms);
    stream->in_flight_count++;
    stream->last_batch_memory_bytes = job->is_grouped ? 0 : job->reported_memory_bytes;
    if (job->kind == CHS_JOB_STAGE)
        chs_stager_begin_job(writer->stager, job);
    else
        job->is_ordered = chs_table_requires_ordered_inserts(job->table);
    chs_job_queue_push(&writer->deferred_jobs, job);
    return chs_writer_submit_deferred_jobs(writer, error);
}

chsink_status chs_writer_submit_deferred_jobs(chs_writer *writer, chsink_error *error) {
    for (chs_job *job = NULL; (job = writer->deferred_jobs.first) != NULL;) {
        size_t workspace_bytes = job->assembly.workspace_bytes;
        if (workspace_bytes > 0 && !chs_runtime_has_memory(writer->runtime, workspace_bytes) &&
            chs_pool_get_load(writer->pool).job_count > 0)
            break;
        /* The worker's report replaces this reservation once it has assembled the batch. */
        chs_update_memory_gauge(&writer->runtime->report, &job->reported_memory_bytes,
                                job->reported_memory_bytes + workspace_bytes);
        CHS_TRY(chs_pool_submit(writer->pool, chs_job_queue_pop(&writer->deferred_jobs), error));
    }
    return CHSINK_OK;
}

bool chs_writer_has_waiting_jobs(const chs_writer *writer) {
    return writer->deferred_jobs.first != NULL ||
           chs_pool_get_load(writer->pool).waiting_row_count > 0;
}
