#include "write/commit/committer.h"

#include <stdlib.h>

#include "metadata/table_paths.h"
#include "write/commit/batch_file.h"
#include "write/commit/commit_window.h"
#include "write/commit/progress.h"
#include "write/commit/shard_binding.h"
#include "write/commit/stager.h"

typedef enum commit_state {
    COMMIT_IDLE,
    COMMIT_RUNNING,
    COMMIT_FAILING /* starts no batch, but still records the result of those in flight */
} commit_state;

/* Consecutive committables of one writer attempt. It is zero-initialized while idle. */
typedef struct pending_commit {
    commit_state state;
    chsink_error failure;             /* the first one, in COMMIT_FAILING */
    chs_committable batches;          /* the union of the committables */
    chs_buffer directory;             /* which `batches` borrows */
    CHS_VECTOR(uint64_t) end_numbers; /* of each pending committable */
    chs_progress progress;
    bool has_local_writer; /* the attempt's writer is in this process, and counts the backlog */

    uint64_t next_number;        /* the first batch that has not been read or skipped */
    uint64_t oldest_file_number; /* the first batch whose file may still exist */
    double max_staged_count;     /* the writer blocks while its staged batch count exceeds it */

    /* A job is blocked, then ready, then in the pool, and finally in the free list. */
    chs_job_queue blocked_jobs; /* wait for earlier batches; at most one, unless a shard is down */
    chs_job_queue ready_jobs;   /* wait until the progress file shows them as in doubt */
    size_t in_flight_count;     /* ready, or in the pool */
    chs_commit_window window;   /* the same jobs */
    bool has_bound_batches;     /* the latest batch that was read has a shard */
    chs_job_queue free_list;    /* their bodies are reused, which avoids page faults */
    size_t last_job_memory_bytes; /* the estimate for the next job */
    chs_buffer path;              /* scratch space for batch file paths */
} pending_commit;

struct chs_committer {
    chs_runtime *runtime;
    chs_bad_row_policy *policy;
    chs_publisher *publisher;
    chs_pool *pool;
    pending_commit commit;
};

chs_committer *chs_committer_new(chs_runtime *runtime, chs_bad_row_policy *policy,
                                 chs_publisher *publisher) {
    chs_committer *committer = calloc(1, sizeof *committer);
    if (committer == NULL) return NULL;
    committer->runtime = runtime;
    committer->policy = policy;
    committer->publisher = publisher;
    committer->pool = chs_pool_new(runtime, chs_publisher_get_queue(publisher));
    if (committer->pool != NULL) return committer;
    free(committer);
    return NULL;
}

static void reset_commit(chs_committer *committer) {
    pending_commit *commit = &committer->commit;
    chs_report *report = &committer->runtime->report;
    chs_job_queue_free(&commit->blocked_jobs, report);
    chs_vector_free(&commit->window);
    chs_job_queue_free(&commit->ready_jobs, report);
    chs_job_queue_free(&commit->free_list, report);
    chs_progress_free(&commit->progress);
    chs_buffer_free(&commit->directory);
    chs_vector_free(&commit->end_numbers);
    chs_buffer_free(&commit->path);
    *commit = (pending_commit){.state = COMMIT_IDLE};
}

void chs_committer_free(chs_committer *committer) {
    if (committer == NULL) return;
    chs_pool_free(committer->pool);
    reset_commit(committer);
    free(committer);
}

bool chs_committer_is_idle(const chs_committer *committer) {
    return committer->commit.state == COMMIT_IDLE;
}

size_t chs_committer_get_pending_count(const chs_committer *committer) {
    return chs_vector_get_count(&committer->commit.end_numbers);
}

bool chs_committer_is_lagging(const chs_committer *committer, uint64_t staged_batch_count) {
    return !chs_committer_is_idle(committer) &&
           (double)staged_batch_count > committer->commit.max_staged_count;
}

chs_pool *chs_committer_get_pool(const chs_committer *committer) { return committer->pool; }

/* How many batches the committer may run ahead of the oldest one that is not committed. */
static size_t get_max_lookahead(const chs_committer *committer) {
    return 2 * (size_t)committer->runtime->config->max_in_flight;
}

static void record_failure(pending_commit *commit, const chsink_error *error) {
    if (commit->state == COMMIT_FAILING) return;
    commit->state = COMMIT_FAILING;
    commit->failure = *error;
}

static void mark_committed(chs_committer *committer, uint64_t number) {
    pending_commit *commit = &committer->commit;
    chs_progress_mark_committed(&commit->progress, number);
    /* Without a local writer, extend_commit added the batch to this sink's own backlog. */
    if (!chs_decrement_commit_backlog(&commit->batches.attempt, 1) && !commit->has_local_writer)
        committer->runtime->report.metrics[CHSINK_COMMIT_BACKLOG]--;
    /*
     * Each committed batch lets the writer stage one more. With several committables pending, it
     * takes two committed batches, so that the backlog shrinks.
     */
    commit->max_staged_count += chs_committer_get_pending_count(committer) > 1 ? 0.5 : 1;
}

/* `error` says why the batch file is missing or corrupt. */
static chsink_status skip_lost_batch(chs_committer *committer, uint64_t number,
                                     chsink_error *error) {
    chs_runtime *runtime = committer->runtime;
    if (!runtime->config->should_skip_missing_files) {
        chs_error_append(error,
                         " It holds rows that may not be in the table yet. Restore the file or, "
                         "to discard those rows, set sink.staging.skip-missing=true.");
        return error->status;
    }
    chs_log_warning(&runtime->report, "A staged batch is skipped, and its rows are lost. %s",
                    error->message);
    chs_add_metric(&runtime->report, CHSINK_DROPPED_BATCHES, 1);
    mark_committed(committer, number);
    return CHSINK_OK;
}

/* Moves the body buffer of a job in `free_list`, if there is one, to `*body`. */
static void reuse_free_body(chs_committer *committer, chs_buffer *body) {
    chs_job *finished_job = chs_job_queue_pop(&committer->commit.free_list);
    if (finished_job == NULL) return;
    *body = finished_job->batch.body;
    chs_buffer_clear(body);
    finished_job->batch.body = (chs_buffer){0};
    chs_job_free(finished_job, &committer->runtime->report);
}

/* Appends the batch to `blocked_jobs`, unless it is committed already or is skipped. */
static chsink_status read_batch(chs_committer *committer, uint64_t number, chsink_error *error) {
    chs_runtime *runtime = committer->runtime;
    pending_commit *commit = &committer->commit;
    if (chs_progress_is_committed(&commit->progress, number)) return CHSINK_OK;
    chs_job *job = chs_job_new(CHS_JOB_COMMIT);
    if (job == NULL) return chs_fail_no_memory(error);
    job->batch_number = number;
    reuse_free_body(committer, &job->batch.body);
    chs_string_list database_and_table = {0};
    bool is_corrupt = false;
    chsink_status status = chs_batch_file_read(
        runtime->files, chs_format_batch_path(&commit->batches, number, &commit->path), &job->batch,
        &database_and_table, &is_corrupt, error);
    if (status == CHSINK_OK)
        status =
            chs_catalog_get_table(runtime->catalog, chs_string_list_get(&database_and_table, 0),
                                  chs_string_list_get(&database_and_table, 1), &job->table, error);
    chs_string_list_free(&database_and_table);
    if (status != CHSINK_OK) {
        chs_job_free(job, &runtime->report);
        return is_corrupt || status == CHSINK_ERR_NOT_FOUND
                   ? skip_lost_batch(committer, number, error)
                   : status;
    }
    job->table->is_exactly_once = runtime->config->guarantee == CHS_EXACTLY_ONCE;
    chs_job_report_memory(job, &runtime->report);
    chs_job_queue_push(&commit->blocked_jobs, job);
    status = chs_bind_staged_job(runtime, job, error);
    commit->has_bound_batches = job->destination != NULL;
    return status;
}

/*
 * Marks the batch as in doubt, derives its retry state from its previous entry in the progress, and
 * appends the job to `ready_jobs`.
 */
static void enqueue_ready_job(chs_committer *committer, chs_job *job) {
    pending_commit *commit = &committer->commit;
    int64_t now_unix_ms = chs_get_epoch_ms();
    chs_send_record record =
        chs_progress_mark_in_doubt(&commit->progress, job->batch_number, now_unix_ms);
    bool is_renewed = record.state == CHS_SEND_TOKEN_RENEWED;
    chs_token_state token_state = CHS_TOKEN_RESTORED;
    if (record.state == CHS_SEND_NEW) token_state = CHS_TOKEN_UNUSED;
    if (job->retry.token_state == CHS_TOKEN_RENEWAL_REQUESTED) token_state = CHS_TOKEN_RENEWED;
    job->retry = (chs_retry_state){
        .token_state = token_state,
        .token_issuer = CHS_ISSUER_COMMITTER,
        .in_doubt_since_ms = chs_get_monotonic_ms() - llabs(now_unix_ms - record.unix_ms),
        .is_from_0_1_0 = token_state == CHS_TOKEN_RESTORED && commit->progress.is_from_0_1_0,
        .may_duplicate = is_renewed};
    if (is_renewed)
        job->batch.token =
            chs_derive_renewed_token(&commit->batches.attempt, job->batch_number, record.unix_ms);
    chs_report_moved_job(committer->runtime, job);
    chs_job_report_memory(job, &committer->runtime->report);
    commit->last_job_memory_bytes = job->reported_memory_bytes;
    chs_job_queue_push(&commit->ready_jobs, job);
    commit->in_flight_count++;
}

static void finish_job(chs_committer *committer, chs_job *job) {
    pending_commit *commit = &committer->commit;
    commit->in_flight_count--;
    if (job->retry.token_state == CHS_TOKEN_RENEWAL_REQUESTED) {
        /* Log the possible duplicate now: a crash after the insert would lose the warning. */
        chs_runtime_dispatch_events(committer->runtime);
        chs_progress_renew_token(&commit->progress, job->batch_number, chs_get_epoch_ms());
        enqueue_ready_job(committer, job);
        return;
    }
    chs_commit_window_remove(&commit->window, job);
    if (job->error.status == CHSINK_OK) {
        mark_committed(committer, job->batch_number);
        chsink_error error;
        if (chs_bad_row_policy_add_job(committer->policy, job, &error) != CHSINK_OK)
            record_failure(commit, &error);
    } else {
        record_failure(commit, &job->error);
        /* The next commit may treat the batch as new only if this one had no effect. */
        if (chs_job_wrote_nothing(job) && job->bad_row_count == 0)
            chs_progress_clear_in_doubt(&commit->progress, job->batch_number);
    }
    chs_job_queue_push(&commit->free_list, job);
}

static void collect_finished_jobs(chs_committer *committer) {
    for (chs_job *job = NULL; (job = chs_pool_take_finished(committer->pool)) != NULL;)
        finish_job(committer, job);
    chs_job_queue *free_list = &committer->commit.free_list;
    while (free_list->first != NULL && !chs_runtime_has_memory(committer->runtime, 0))
        chs_job_free(chs_job_queue_pop(free_list), &committer->runtime->report);
}

/* Whether a blocked job waits for anything but a shard that is down. */
static bool has_blocked_available_job(const pending_commit *commit) {
    for (const chs_job *job = commit->blocked_jobs.first; job != NULL; job = job->next)
        if (job->destination == NULL || chs_destination_is_available(job->destination)) return true;
    return false;
}

/*
 * Allows one batch more than there are workers. The lookahead is limited because later batches
 * would evict a stalled batch's token from the deduplication window. For batches that are bound to
 * shards, can_start_job applies both limits to each shard.
 */
static bool can_read_next_batch(const chs_committer *committer) {
    const pending_commit *commit = &committer->commit;
    if (commit->state != COMMIT_RUNNING || commit->next_number == commit->batches.end_number ||
        has_blocked_available_job(commit))
        return false;
    if (commit->in_flight_count == 0) return true;
    bool is_within_limits =
        commit->in_flight_count <= (size_t)committer->runtime->config->max_in_flight &&
        commit->next_number - commit->oldest_file_number <= get_max_lookahead(committer);
    return (is_within_limits || commit->has_bound_batches) &&
           chs_runtime_has_memory(committer->runtime, commit->free_list.first != NULL
                                                          ? 0
                                                          : commit->last_job_memory_bytes);
}

/*
 * All parts written since the oldest uncommitted batch must fit into the deduplication window.
 * Where order matters, a batch waits for all earlier ones. Sets the job's `is_ordered`.
 */
static bool can_start_job(const chs_committer *committer, chs_job *job) {
    const pending_commit *commit = &committer->commit;
    const chsink_config *config = committer->runtime->config;
    const chs_table *table = job->table;
    if (job->destination != NULL) {
        chs_destination_inherit_flags(job->destination, job->table);
        table = job->destination->copies[0].table;
    }
    job->is_ordered = chs_table_requires_ordered_inserts(table);
    size_t max_distance =
        table->is_exactly_once ? chs_table_get_batches_per_window(table, config) : SIZE_MAX;
    if (job->destination == NULL)
        return commit->in_flight_count == 0 ||
               (!job->is_ordered && job->batch_number - commit->oldest_file_number < max_distance);
    if (max_distance > get_max_lookahead(committer))
        max_distance = get_max_lookahead(committer) + 1;
    return chs_commit_window_allows(&commit->window, job, max_distance,
                                    (size_t)config->max_in_flight + 1);
}

static bool has_job_for_storage(const chs_job_queue *jobs, const chs_job *job) {
    for (const chs_job *other = jobs->first; other != NULL; other = other->next)
        if (chs_jobs_share_storage(other, job)) return true;
    return false;
}

/* The batches of one shard start in their order. */
static void unblock_jobs(chs_committer *committer) {
    pending_commit *commit = &committer->commit;
    if (commit->state != COMMIT_RUNNING) return;
    chs_job_queue still_blocked = {0};
    for (chs_job *job = NULL; (job = chs_job_queue_pop(&commit->blocked_jobs)) != NULL;) {
        if (has_job_for_storage(&still_blocked, job) || !can_start_job(committer, job)) {
            chs_job_queue_push(&still_blocked, job);
            continue;
        }
        enqueue_ready_job(committer, job);
        chs_commit_window_add(&commit->window, job);
    }
    commit->blocked_jobs = still_blocked;
}

/* One write of the progress file covers all batches that have finished or are about to start. */
static chsink_status save_progress_and_submit(chs_committer *committer, chsink_error *error) {
    pending_commit *commit = &committer->commit;
    CHS_TRY(chs_vector_get_status(&commit->window, error));
    if (commit->progress.is_dirty) CHS_TRY(chs_publisher_flush(committer->publisher, error));
    CHS_TRY(
        chs_progress_save(&commit->progress, committer->runtime->files, &commit->batches, error));
    while (commit->ready_jobs.first != NULL)
        CHS_TRY(chs_pool_submit(committer->pool, chs_job_queue_pop(&commit->ready_jobs), error));
    return CHSINK_OK;
}

/* Removes batch files in order, and then the committables that have no file left. */
static chsink_status remove_committed_files(chs_committer *committer, chsink_error *error) {
    pending_commit *commit = &committer->commit;
    while (commit->oldest_file_number < commit->next_number &&
           chs_progress_is_committed(&commit->progress, commit->oldest_file_number)) {
        const char *path =
            chs_format_batch_path(&commit->batches, commit->oldest_file_number, &commit->path);
        CHS_TRY(chs_files_remove(committer->runtime->files, path, error));
        commit->oldest_file_number++;
    }
    uint64_t *end_numbers = commit->end_numbers.items;
    size_t count = chs_vector_get_count(&commit->end_numbers);
    while (count > 0 && end_numbers[0] <= commit->oldest_file_number)
        memmove(end_numbers, end_numbers + 1, --count * sizeof *end_numbers);
    chs_vector_truncate(&commit->end_numbers, count);
    return CHSINK_OK;
}

chsink_status chs_committer_poll(chs_committer *committer, chsink_error *error) {
    pending_commit *commit = &committer->commit;
    if (commit->state == COMMIT_IDLE) return CHSINK_OK;
    collect_finished_jobs(committer);
    for (;;) {
        unblock_jobs(committer);
        for (size_t i = 0; i < get_max_lookahead(committer) && can_read_next_batch(committer);
             i++) {
            if (read_batch(committer, commit->next_number++, error) != CHSINK_OK)
                record_failure(commit, error);
            unblock_jobs(committer);
        }
        CHS_TRY(save_progress_and_submit(committer, error));
        CHS_TRY(remove_committed_files(committer, error));
        if (!can_read_next_batch(committer)) break;
        CHS_TRY(chs_check_cancellation(chs_session_get_waiter(committer->runtime->session), error));
    }
    if (commit->in_flight_count > 0) return CHSINK_OK;
    if (commit->state == COMMIT_FAILING) {
        *error = commit->failure;
        return error->status;
    }
    reset_commit(committer);
    return CHSINK_OK;
}

bool chs_committer_can_add(const chs_committer *committer, const chs_committable *batches) {
    if (chs_committer_is_idle(committer)) return true;
    const chs_committable *pending = &committer->commit.batches;
    return batches->first_number == pending->end_number &&
           strcmp(batches->attempt.text, pending->attempt.text) == 0 &&
           strcmp(batches->directory, pending->directory) == 0;
}

static chsink_status begin_commit(chs_committer *committer, const chs_committable *batches,
                                  uint64_t staged_batch_count, chsink_error *error) {
    pending_commit *commit = &committer->commit;
    commit->state = COMMIT_RUNNING;
    commit->batches = *batches;
    chs_buffer_append_string(&commit->directory, batches->directory);
    commit->batches.directory = chs_buffer_get_string(&commit->directory);
    CHS_TRY(chs_buffer_get_status(&commit->directory, error));
    commit->next_number = commit->oldest_file_number = batches->first_number;
    /* Subtracting 0 only tests whether the writer is in this process. */
    commit->has_local_writer = chs_decrement_commit_backlog(&batches->attempt, 0);
    commit->max_staged_count = (double)(staged_batch_count + get_max_lookahead(committer));
    return chs_progress_load(&commit->progress, committer->runtime->files, batches, error);
}

static chsink_status extend_commit(chs_committer *committer, uint64_t first_number,
                                   uint64_t end_number, chsink_error *error) {
    pending_commit *commit = &committer->commit;
    commit->batches.end_number = end_number;
    chs_vector_push(&commit->end_numbers, end_number);
    for (uint64_t number = first_number; !commit->has_local_writer && number < end_number; number++)
        if (!chs_progress_is_committed(&commit->progress, number))
            chs_add_metric(&committer->runtime->report, CHSINK_COMMIT_BACKLOG, 1);
    chs_catalog_invalidate_schemas(committer->runtime->catalog);
    chs_route_cache_invalidate_schemas(committer->runtime->routes);
    return chs_vector_get_status(&commit->end_numbers, error);
}

chsink_status chs_committer_add(chs_committer *committer, const chs_committable *batches,
                                uint64_t staged_batch_count, chsink_error *error) {
    if (chs_committer_is_idle(committer))
        CHS_TRY(begin_commit(committer, batches, staged_batch_count, error));
    return extend_commit(committer, batches->first_number, batches->end_number, error);
}

chsink_status chs_committer_add_empty(chs_committer *committer, chsink_error *error) {
    if (chs_committer_is_idle(committer)) return CHSINK_OK;
    uint64_t end_number = committer->commit.batches.end_number;
    return extend_commit(committer, end_number, end_number, error);
}
