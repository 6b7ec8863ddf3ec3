#include "write/insert/pool.h"

#include <signal.h>
#include <stdlib.h>

#include "write/insert/row_isolation.h"
#include "write/insert/wait_list.h"

enum {
    MAX_WORKER_COUNT = 256,
    /* A shard is stalled while it is down, or while one of its jobs has run for this long. */
    STALL_THRESHOLD_MS = 3000,
    STALL_CHECK_INTERVAL_MS = 10
};

typedef struct worker_thread {
    struct worker_thread *next;
    chs_pool *pool;
    pthread_t thread;
    chs_job *job;       /* written under the pool's lock; NULL while the worker is idle */
    int64_t started_ms; /* of `job`, under the same lock */
    chs_sender sender;  /* the worker's while it has a job; otherwise guarded by the pool's lock */
} worker_thread;

/* A job moves from `waiting` to `scheduled`, to a worker, and to `finished`. */
struct chs_pool {
    chs_runtime *runtime;
    chs_dead_letter_queue *dead_letter_queue;

    /* Calling thread only. */
    size_t job_count;
    int64_t stall_check_due_ms;

    pthread_mutex_t lock;
    pthread_cond_t has_work;

    /* Guarded by `lock`. Only the calling thread adds workers. */
    worker_thread *workers;
    size_t worker_count;
    chs_wait_list waiting;
    chs_job_queue scheduled; /* counted as in flight; a worker is about to take them */
    chs_job_queue finished;
    size_t in_flight_count;
    bool is_halted; /* no waiting job may start any more */

    /* Written under `lock`, and read without it. */
    atomic_bool is_closing;
    atomic_bool has_shard_jobs;
    atomic_size_t finished_count;
    atomic_size_t waiting_row_count;
    atomic_size_t waiting_full_count;
    atomic_size_t stalled_row_count;
    _Atomic int64_t oldest_sealed_ms;
};

static int64_t get_min_sealed_ms(int64_t time_ms, const chs_job *job) {
    return job != NULL && job->sealed_ms < time_ms ? job->sealed_ms : time_ms;
}

/* Adds a job in flight to the `*count` of those that compete with `job` for its shard's limit. */
static bool permits_start(const chs_job *in_flight, const chs_job *job, size_t *count) {
    *count += chs_job_get_shard(in_flight) == chs_job_get_shard(job);
    return !job->is_ordered || !chs_jobs_share_storage(in_flight, job);
}

static bool can_start_job(const void *context, const chs_job *job) {
    const chs_pool *pool = context;
    size_t count = 0;
    for (const chs_job *other = pool->scheduled.first; other != NULL; other = other->next)
        if (!permits_start(other, job, &count)) return false;
    for (const worker_thread *worker = pool->workers; worker != NULL; worker = worker->next)
        if (worker->job != NULL && !permits_start(worker->job, job, &count)) return false;
    return count < (size_t)pool->runtime->config->max_in_flight;
}

static bool is_shard_stalled(const chs_pool *pool, const chs_job *job, int64_t now_ms) {
    if (chs_job_get_shard(job) == NULL) return false;
    for (const worker_thread *worker = pool->workers; worker != NULL; worker = worker->next)
        if (worker->job != NULL && chs_job_get_shard(worker->job) == chs_job_get_shard(job) &&
            now_ms - worker->started_ms > STALL_THRESHOLD_MS)
            return true;
    return !chs_destination_is_available(job->destination);
}

/* A stalled shard's jobs must not block the writes for other shards. Requires `lock`. */
static void publish_waiting_counts(chs_pool *pool) {
    int64_t now_ms = pool->has_shard_jobs ? chs_get_monotonic_ms() : 0;
    chs_pool_load load = {0};
    for (const chs_wait_queue *queue = pool->waiting.queues; queue != NULL; queue = queue->next) {
        if (is_shard_stalled(pool, queue->jobs.first, now_ms)) {
            load.stalled_row_count += queue->row_count;
        } else {
            load.waiting_row_count += queue->row_count;
            load.waiting_full_count += queue->full_job_count;
        }
    }
    pool->stalled_row_count = load.stalled_row_count;
    pool->waiting_row_count = load.waiting_row_count;
    pool->waiting_full_count = load.waiting_full_count;
}

/* Schedules waiting jobs while workers are free. Requires `lock`. */
static void schedule_jobs(chs_pool *pool) {
    chs_job *job = NULL;
    while (!pool->is_halted && pool->in_flight_count < pool->worker_count &&
           (job = chs_wait_list_take(&pool->waiting, can_start_job, pool)) != NULL) {
        pool->in_flight_count++;
        chs_job_queue_push(&pool->scheduled, job);
        pthread_cond_signal(&pool->has_work);
    }
    publish_waiting_counts(pool);
    int64_t oldest_ms = get_min_sealed_ms(CHS_NEVER, pool->scheduled.first);
    for (const chs_wait_queue *queue = pool->waiting.queues; queue != NULL; queue = queue->next)
        oldest_ms = get_min_sealed_ms(oldest_ms, queue->jobs.first);
    for (const worker_thread *worker = pool->workers; worker != NULL; worker = worker->next)
        oldest_ms = get_min_sealed_ms(oldest_ms, worker->job);
    pool->oldest_sealed_ms = oldest_ms;
}

/* Requires `lock`. */
static void finish_job(chs_pool *pool, chs_job *job) {
    /* After a failure, no later batch may be stored before this one is written again. */
    pool->is_halted |= job->kind != CHS_JOB_COMMIT && job->error.status != CHSINK_OK;
    chs_job_queue_push(&pool->finished, job);
    pool->finished_count++;
}

static bool is_open(void *pool) { return !((chs_pool *)pool)->is_closing; }

static chsink_status assemble_job(chs_runtime *runtime, chs_job *job, chs_session *session) {
    if (!chs_assembly_is_pending(&job->assembly)) return CHSINK_OK;
    CHS_TRY(chs_assemble_batch(&job->assembly, &job->batch, job->table, session, &job->error));
    chs_job_report_memory(job, &runtime->report);
    /* The calling thread may be waiting for the memory that this has freed. */
    chs_event_signal(&runtime->job_finished);
    return CHSINK_OK;
}

static void run_job(worker_thread *self) {
    chs_runtime *runtime = self->pool->runtime;
    chs_job *job = self->job;
    if (job->routes != NULL) chs_table_routes_refresh(job->routes, self->sender.session);
    job->error.status = assemble_job(runtime, job, self->sender.session);
    if (job->error.status == CHSINK_OK)
        job->error.status = job->kind == CHS_JOB_STAGE
                                ? job->stage(job->stager, job, &job->error)
                                : chs_insert_job(job, &self->sender, self->pool->dead_letter_queue);
    chs_job_report_memory(job, &runtime->report);
    /* Over budget, the batch will be freed. The scratch memory is freed too if it is larger. */
    if (!chs_runtime_has_memory(runtime, 0) &&
        self->sender.reported_memory_bytes > job->reported_memory_bytes)
        chs_sender_trim(&self->sender);
}

static void *run_worker(void *context) {
    worker_thread *self = context;
    chs_pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_closing) {
        self->job = chs_job_queue_pop(&pool->scheduled);
        if (self->job == NULL) {
            pthread_cond_wait(&pool->has_work, &pool->lock);
            continue;
        }
        self->started_ms = chs_get_monotonic_ms();
        pthread_mutex_unlock(&pool->lock);
        run_job(self);
        pthread_mutex_lock(&pool->lock);
        finish_job(pool, self->job);
        self->job = NULL;
        pool->in_flight_count--;
        schedule_jobs(pool);
        chs_event_signal(&pool->runtime->job_finished);
    }
    pthread_mutex_unlock(&pool->lock);
    chs_sender_trim(&self->sender);
    chs_session_free(self->sender.session);
    return NULL;
}

chs_pool *chs_pool_new(chs_runtime *runtime, chs_dead_letter_queue *dead_letter_queue) {
    chs_pool *pool = malloc(sizeof *pool);
    if (pool == NULL) return NULL;
    *pool = (chs_pool){.runtime = runtime,
                       .dead_letter_queue = dead_letter_queue,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .has_work = PTHREAD_COND_INITIALIZER,
                       .oldest_sealed_ms = CHS_NEVER};
    return pool;
}

void chs_pool_free(chs_pool *pool) {
    if (pool == NULL) return;
    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (worker_thread *worker = pool->workers; worker != NULL; worker = worker->next)
        pthread_join(worker->thread, NULL);
    for (worker_thread *worker = pool->workers, *next = NULL; worker != NULL; worker = next) {
        next = worker->next;
        free(worker);
    }
    for (chs_job *job = NULL; (job = chs_wait_list_take(&pool->waiting, NULL, NULL)) != NULL;)
        chs_job_free(job, &pool->runtime->report);
    chs_job_queue_free(&pool->scheduled, &pool->runtime->report);
    chs_job_queue_free(&pool->finished, &pool->runtime->report);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

/* The thread blocks all signals: they belong to the host, and SIGPIPE must not end the process. */
static bool start_thread(worker_thread *self) {
    sigset_t all_signals;
    sigset_t saved_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &saved_signals);
    bool has_started = pthread_create(&self->thread, NULL, run_worker, self) == 0;
    pthread_sigmask(SIG_SETMASK, &saved_signals, NULL);
    return has_started;
}

/* If it fails, the existing workers run the job. */
static void add_worker(chs_pool *pool) {
    worker_thread *added = malloc(sizeof *added);
    chs_session *session = chs_session_new(pool->runtime->client, (chs_waiter){is_open, pool});
    if (added != NULL)
        *added = (worker_thread){.next = pool->workers, .pool = pool, .sender.session = session};
    if (added != NULL && session != NULL && start_thread(added)) {
        pool->workers = added;
        pool->worker_count++;
    } else {
        chs_session_free(session);
        free(added);
    }
}

chsink_status chs_pool_submit(chs_pool *pool, chs_job *job, chsink_error *error) {
    pthread_mutex_lock(&pool->lock);
    if (chs_job_get_shard(job) != NULL) pool->has_shard_jobs = true;
    if (pool->in_flight_count == pool->worker_count &&
        (pool->worker_count < (size_t)pool->runtime->config->max_in_flight ||
         (pool->has_shard_jobs && pool->worker_count < MAX_WORKER_COUNT &&
          can_start_job(pool, job))))
        add_worker(pool);
    bool is_added = chs_wait_list_add(&pool->waiting, job);
    if (!is_added) {
        job->error.status = chs_fail_no_memory(&job->error);
        finish_job(pool, job);
    }
    schedule_jobs(pool);
    pthread_mutex_unlock(&pool->lock);
    pool->job_count++;
    if (is_added && pool->worker_count > 0) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_NO_MEMORY, "Out of native memory or threads.");
}

void chs_pool_cancel_waiting(chs_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    for (chs_job *job = NULL; (job = chs_wait_list_take(&pool->waiting, NULL, NULL)) != NULL;) {
        job->error.status = CHSINK_ERR_CANCELLED;
        chs_job_queue_push(&pool->finished, job);
        pool->finished_count++;
    }
    publish_waiting_counts(pool);
    pthread_mutex_unlock(&pool->lock);
}

/* A shard stalls without any job finishing. */
static void check_stalls(chs_pool *pool) {
    if (!pool->has_shard_jobs || pool->waiting_row_count + pool->stalled_row_count == 0) return;
    int64_t now_ms = chs_get_monotonic_ms();
    if (now_ms < pool->stall_check_due_ms) return;
    pool->stall_check_due_ms = now_ms + STALL_CHECK_INTERVAL_MS;
    pthread_mutex_lock(&pool->lock);
    publish_waiting_counts(pool);
    pthread_mutex_unlock(&pool->lock);
}

chs_job *chs_pool_take_finished(chs_pool *pool) {
    check_stalls(pool);
    if (pool->finished_count == 0) return NULL;
    pthread_mutex_lock(&pool->lock);
    chs_job *job = chs_job_queue_pop(&pool->finished);
    pool->finished_count--;
    pthread_mutex_unlock(&pool->lock);
    pool->job_count--;
    return job;
}

void chs_pool_trim(chs_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    for (worker_thread *worker = pool->workers; worker != NULL; worker = worker->next)
        if (worker->job == NULL) chs_sender_trim(&worker->sender);
    pthread_mutex_unlock(&pool->lock);
}

chs_pool_load chs_pool_get_load(const chs_pool *pool) {
    return (chs_pool_load){pool->job_count, pool->waiting_row_count, pool->waiting_full_count,
                           pool->stalled_row_count};
}

int64_t chs_pool_get_oldest_sealed_ms(const chs_pool *pool) { return pool->oldest_sealed_ms; }
