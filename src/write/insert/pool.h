/*
 * Worker threads that run jobs: sink.max-in-flight-requests at a time for each shard, started on
 * demand. They never call the host. Unless noted, only the calling thread uses these functions.
 */
#pragma once

#include "runtime/runtime.h"
#include "write/dead_letter/queue.h"
#include "write/insert/job.h"

typedef struct chs_pool chs_pool;

/* Each finished job signals the runtime's `job_finished`. Returns NULL when out of memory. */
chs_pool *chs_pool_new(chs_runtime *runtime, chs_dead_letter_queue *dead_letter_queue);

/* Cancels the running jobs, joins the threads and frees all jobs. Accepts NULL. */
void chs_pool_free(chs_pool *pool);

/* Takes ownership of `job`, even if the call fails. */
chsink_status chs_pool_submit(chs_pool *pool, chs_job *job, chsink_error *error);

/* Finishes the jobs that have not started, with CHSINK_ERR_CANCELLED. */
void chs_pool_cancel_waiting(chs_pool *pool);

/* Returns a finished job to the caller's ownership; NULL if there is none. */
chs_job *chs_pool_take_finished(chs_pool *pool);

/* Frees the scratch memory of idle workers. */
void chs_pool_trim(chs_pool *pool);

typedef struct chs_pool_load {
    size_t job_count;          /* submitted, and not taken back */
    size_t waiting_row_count;  /* in the jobs that have not started */
    size_t waiting_full_count; /* how many of those jobs have a full batch */
    size_t stalled_row_count;  /* in jobs that wait for a stalled shard; not in the counts above */
} chs_pool_load;

chs_pool_load chs_pool_get_load(const chs_pool *pool);

/* When the oldest unfinished job was sealed, or CHS_NEVER. Any thread may call it. */
int64_t chs_pool_get_oldest_sealed_ms(const chs_pool *pool);
