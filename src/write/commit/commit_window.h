/*
 * The batches that a committer has started and not finished, and whether the next batch of a shard
 * may start. Each shard has its own deduplication window and its own order, so a shard that is down
 * holds back only its own batches.
 */
#pragma once

#include "write/insert/job.h"

typedef struct chs_started_batch {
    const chs_job *job; /* only its constant fields may be read */
    size_t later_count; /* batches of its shard that have started since */
    bool is_restored;   /* an earlier process has started an unknown number of those */
} chs_started_batch;

/* A zero-initialized one is empty. */
typedef CHS_VECTOR(chs_started_batch) chs_commit_window;

/* Call it before the job is submitted. */
void chs_commit_window_add(chs_commit_window *window, const chs_job *job);
void chs_commit_window_remove(chs_commit_window *window, const chs_job *job);

/* For a job with a destination. `max_distance` bounds `later_count`. */
bool chs_commit_window_allows(const chs_commit_window *window, const chs_job *job,
                              size_t max_distance, size_t max_started_count);
