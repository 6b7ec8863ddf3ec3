/* A job: one batch, and what a worker thread is to do with it. */
#pragma once

#include "metadata/shards/route_cache.h"
#include "write/batch/assembly.h"
#include "write/batch/record_positions.h"
#include "write/insert/retry_state.h"

typedef enum chs_job_kind {
    CHS_JOB_INSERT, /* inserts a batch that a stream has just sealed */
    CHS_JOB_STAGE,  /* writes such a batch to the staging directory instead */
    CHS_JOB_COMMIT  /* inserts a batch that was read from the staging directory */
} chs_job_kind;

/*
 * From chs_pool_submit until chs_pool_take_finished returns it, a job belongs to the pool, and to
 * the one worker thread that runs it. At any other time it belongs to the calling thread.
 */
typedef struct chs_job {
    struct chs_job *next;
    chs_job_kind kind;
    chs_table *table;
    chs_table_routes *routes;           /* of `table` under sink.shard-routing=client, else NULL */
    const chs_destination *destination; /* NULL: the batch is inserted into `table` itself */
    chs_batch batch;
    chs_retry_state retry;
    int64_t sealed_ms;
    bool is_ordered; /* it starts only after the earlier jobs for its storage have finished */
    uint64_t sequence_number; /* its order of submission to the pool */
    size_t reported_memory_bytes;

    /* For CHS_JOB_INSERT and CHS_JOB_STAGE. */
    chsink_stream *stream;
    bool is_full;                   /* a row or byte limit sealed the batch */
    bool is_grouped;                /* it was gathered from several of the encoder's blocks */
    chs_assembly assembly;          /* the worker's first step */
    chs_record_positions positions; /* of raw records */
    uint64_t callback_tag;          /* as in chsink_batch_info */

    /*
     * A raw batch that is split by shard stays as the `parent` of its parts, without its rows. It
     * collects their results for the batch callback, and is freed with the last of them.
     */
    struct chs_job *parent;
    size_t part_count; /* not yet freed */
    size_t unfinished_part_count;

    /* For CHS_JOB_STAGE and CHS_JOB_COMMIT. */
    uint64_t batch_number;

    /* For CHS_JOB_STAGE. `stage` runs on the worker thread. */
    chsink_status (*stage)(const void *stager, struct chs_job *job, chsink_error *error);
    const void *stager;
    chs_buffer compressed_body;

    /* The result. After a success with bad rows, `error.message` describes the last of them. */
    chsink_error error;
    size_t bad_row_count;
    bool has_sent_sub_batches; /* some rows may be stored, whatever `retry` says */
} chs_job;

/* Returns NULL when out of memory. */
chs_job *chs_job_new(chs_job_kind kind);
void chs_job_free(chs_job *job, chs_report *report);

/* Updates the job's part of the memory gauge. */
void chs_job_report_memory(chs_job *job, chs_report *report);

/* The client of the shard that the job inserts into, or NULL. */
static inline const chs_client *chs_job_get_shard(const chs_job *job) {
    return job->destination != NULL && job->kind != CHS_JOB_STAGE
               ? job->destination->copies[0].client
               : NULL;
}

/* Whether both write to one table, and can reach the same shard of it. */
bool chs_jobs_share_storage(const chs_job *first, const chs_job *second);

/* Whether a failed job has certainly stored no row. */
static inline bool chs_job_wrote_nothing(const chs_job *job) {
    return !chs_retry_is_in_doubt(&job->retry) && !chs_retry_may_have_written(&job->retry) &&
           !job->has_sent_sub_batches;
}

/* A FIFO queue. A zero-initialized one is empty. */
typedef struct chs_job_queue {
    chs_job *first;
    chs_job *last;
} chs_job_queue;

void chs_job_queue_push(chs_job_queue *queue, chs_job *job);
/* Returns NULL if the queue is empty. */
chs_job *chs_job_queue_pop(chs_job_queue *queue);
void chs_job_queue_free(chs_job_queue *queue, chs_report *report);
