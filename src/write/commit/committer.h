/*
 * Inserts staged batches, in non-blocking steps, so that the calling thread can write in between.
 * It has worker threads of its own, so that staging never waits for the server. Calling thread
 * only, unless noted.
 *
 * For each batch it records "in doubt" in the progress file, inserts the batch under its token,
 * makes its dead letters durable, records "committed", and removes the batch file. After a crash,
 * only the batches that were in doubt depend on the server's deduplication.
 */
#pragma once

#include "write/bad_rows/policy.h"
#include "write/bad_rows/publisher.h"
#include "write/commit/committable.h"
#include "write/insert/pool.h"

typedef struct chs_committer chs_committer;

/* Borrows its arguments. Returns NULL when out of memory. */
chs_committer *chs_committer_new(chs_runtime *runtime, chs_bad_row_policy *policy,
                                 chs_publisher *publisher);

/* Abandons the pending commits, which any committer can resume. Accepts NULL. */
void chs_committer_free(chs_committer *committer);

bool chs_committer_is_idle(const chs_committer *committer);

/* Whether the committer is idle, or `batches` directly follow the pending ones. */
bool chs_committer_can_add(const chs_committer *committer, const chs_committable *batches);

/*
 * Requires chs_committer_can_add. `staged_batch_count` is how many batches this sink's writer has
 * staged so far; it is the baseline of chs_committer_is_lagging.
 */
chsink_status chs_committer_add(chs_committer *committer, const chs_committable *batches,
                                uint64_t staged_batch_count, chsink_error *error);

/* Adds a committable without batches, which is pending as long as those before it are. */
chsink_status chs_committer_add_empty(chs_committer *committer, chsink_error *error);

/* Records the finished inserts and starts the next ones. It does not wait for an insert. */
chsink_status chs_committer_poll(chs_committer *committer, chsink_error *error);

/* How many of the added committables are not completely committed. */
size_t chs_committer_get_pending_count(const chs_committer *committer);

/* Whether the writer must wait for the commit, so that the staging directory does not grow. */
bool chs_committer_is_lagging(const chs_committer *committer, uint64_t staged_batch_count);

/* For the pool's load, and to trim its memory. Thread-safe. */
chs_pool *chs_committer_get_pool(const chs_committer *committer);
