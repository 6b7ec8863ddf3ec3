/*
 * The jobs of a pool that have not started. Jobs with the same start condition share a queue, and
 * only its first job is examined, so the backlog of an unavailable shard does not slow any call.
 */
#pragma once

#include "write/insert/job.h"

/* Jobs for one shard. Ordered ones also have the same table and destination. Never empty. */
typedef struct chs_wait_queue {
    struct chs_wait_queue *next;
    chs_job_queue jobs;
    size_t row_count;
    size_t full_job_count;
} chs_wait_queue;

/* Zero-initialize it before use. It is not thread-safe. */
typedef struct chs_wait_list {
    chs_wait_queue *queues;
    uint64_t next_sequence_number;
} chs_wait_list;

/* Returns false when out of memory; the caller then still owns `job`. */
bool chs_wait_list_add(chs_wait_list *list, chs_job *job);

/* Must return the same result for all jobs of a queue. */
typedef bool (*chs_job_predicate)(const void *context, const chs_job *job);

/* Removes the earliest job that satisfies `predicate`, or returns NULL. A NULL one accepts all. */
chs_job *chs_wait_list_take(chs_wait_list *list, chs_job_predicate predicate, const void *context);
