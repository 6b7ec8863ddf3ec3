#include "write/insert/wait_list.h"

#include <stdlib.h>

static bool have_same_start_condition(const chs_job *first, const chs_job *second) {
    if (chs_job_get_shard(first) != chs_job_get_shard(second) ||
        first->is_ordered != second->is_ordered)
        return false;
    return !first->is_ordered ||
           (first->table == second->table && first->destination == second->destination);
}

bool chs_wait_list_add(chs_wait_list *list, chs_job *job) {
    chs_wait_queue **link = &list->queues;
    while (*link != NULL && !have_same_start_condition((*link)->jobs.first, job))
        link = &(*link)->next;
    if (*link == NULL) *link = calloc(1, sizeof **link);
    chs_wait_queue *queue = *link;
    if (queue == NULL) return false;
    job->sequence_number = list->next_sequence_number++;
    chs_job_queue_push(&queue->jobs, job);
    queue->row_count += job->batch.row_count;
    queue->full_job_count += job->is_full;
    return true;
}

chs_job *chs_wait_list_take(chs_wait_list *list, chs_job_predicate predicate, const void *context) {
    chs_wait_queue **earliest = NULL;
    for (chs_wait_queue **link = &list->queues; *link != NULL; link = &(*link)->next) {
        const chs_job *job = (*link)->jobs.first;
        if ((earliest == NULL || job->sequence_number < (*earliest)->jobs.first->sequence_number) &&
            (predicate == NULL || predicate(context, job)))
            earliest = link;
    }
    if (earliest == NULL) return NULL;
    chs_wait_queue *queue = *earliest;
    chs_job *job = chs_job_queue_pop(&queue->jobs);
    queue->row_count -= job->batch.row_count;
    queue->full_job_count -= job->is_full;
    if (queue->jobs.first == NULL) {
        *earliest = queue->next;
        free(queue);
    }
    return job;
}
