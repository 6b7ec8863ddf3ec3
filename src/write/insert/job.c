#include "write/insert/job.h"

#include <stdlib.h>

chs_job *chs_job_new(chs_job_kind kind) {
    chs_job *job = calloc(1, sizeof *job);
    if (job == NULL) return NULL;
    job->kind = kind;
    job->sealed_ms = chs_get_monotonic_ms();
    return job;
}

void chs_job_report_memory(chs_job *job, chs_report *report) {
    chs_update_memory_gauge(report, &job->reported_memory_bytes,
                            chs_batch_get_memory_size(&job->batch) +
                                job->assembly.earlier_rows.memory_bytes +
                                job->compressed_body.capacity);
}

void chs_job_free(chs_job *job, chs_report *report) {
    chs_update_memory_gauge(report, &job->reported_memory_bytes, 0);
    chs_batch_free(&job->batch);
    chs_compressed_rows_free(&job->assembly.earlier_rows);
    chs_vector_free(&job->positions);
    chs_buffer_free(&job->compressed_body);
    if (job->parent != NULL && --job->parent->part_count == 0) chs_job_free(job->parent, report);
    free(job);
}

bool chs_jobs_share_storage(const chs_job *first, const chs_job *second) {
    const chs_destination *a = first->destination;
    const chs_destination *b = second->destination;
    if (first->table != second->table) return false;
    if (a == NULL || b == NULL || a == b) return true;
    return a->route != b->route && chs_is_same_shard(&a->identity, &b->identity);
}

void chs_job_queue_push(chs_job_queue *queue, chs_job *job) {
    job->next = NULL;
    *(queue->first != NULL ? &queue->last->next : &queue->first) = job;
    queue->last = job;
}

chs_job *chs_job_queue_pop(chs_job_queue *queue) {
    chs_job *job = queue->first;
    if (job != NULL) queue->first = job->next;
    return job;
}

void chs_job_queue_free(chs_job_queue *queue, chs_report *report) {
    while (queue->first != NULL) chs_job_free(chs_job_queue_pop(queue), report);
}
