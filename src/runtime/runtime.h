/*
 * The services of one sink, which its components borrow. It has no state about rows, so queries,
 * checks, the writer and the committer can each run on it without the others.
 */
#pragma once

#include "base/event.h"
#include "base/files.h"
#include "metadata/catalog.h"
#include "metadata/ddl/column_definitions.h"
#include "metadata/shards/route_cache.h"
#include "runtime/memory_budget.h"

/* "The calling thread" is whichever thread of the host is inside a chsink call. */
typedef struct chs_runtime {
    /* Constant after chs_runtime_init. */
    chsink_config *config;
    chsink_host host; /* only the calling thread runs its callbacks */
    chs_files files;

    /* Thread-safe. */
    chs_report report;
    chs_client *client;
    chs_catalog *catalog;
    chs_route_cache *routes;
    chs_memory_budget budget;
    chs_event job_finished; /* worker threads signal it, and the calling thread waits for it */

    /* Calling thread only. */
    chs_session *session;
    chs_column_definitions input_columns; /* see chsink_set_input_columns */
    chsink_error failure; /* once set, the result of every write, poll, flush, prepare and commit */
} chs_runtime;

/* Validates and copies `config`. `host` may be NULL. Call chs_runtime_free in any case. */
chsink_status chs_runtime_init(chs_runtime *runtime, const chsink_config *config,
                               const chsink_host *host, chsink_error *error);
void chs_runtime_free(chs_runtime *runtime);

/* Whether the sink would be within its budget after allocating `extra_bytes`. Thread-safe. */
static inline bool chs_runtime_has_memory(const chs_runtime *runtime, size_t extra_bytes) {
    return (size_t)runtime->report.metrics[CHSINK_MEMORY_BYTES] + extra_bytes <=
           chs_memory_budget_get_usable_bytes(&runtime->budget);
}

static inline size_t chs_runtime_get_available_memory(const chs_runtime *runtime) {
    size_t used_bytes = (size_t)runtime->report.metrics[CHSINK_MEMORY_BYTES];
    size_t limit_bytes = chs_memory_budget_get_usable_bytes(&runtime->budget);
    return used_bytes < limit_bytes ? limit_bytes - used_bytes : 0;
}

/* The functions below are for the calling thread. */

/* Wraps each public call whose failure is permanent. `call` is skipped after an earlier failure. */
#define CHS_UNLESS_FAILED(runtime, error, call)                                                    \
    chs_runtime_finish_call((runtime),                                                             \
                            (runtime)->failure.status == CHSINK_OK ? (call) : CHSINK_OK, (error))
chsink_status chs_runtime_finish_call(chs_runtime *runtime, chsink_status status,
                                      chsink_error *error);

/* Passes the queued log messages and samples to the host. */
void chs_runtime_dispatch_events(chs_runtime *runtime);

/* Blocks until a job finishes, for CHS_CANCEL_POLL_INTERVAL_MS at most. The host can cancel it. */
chsink_status chs_runtime_wait_for_job(chs_runtime *runtime, chsink_error *error);

/* chs_session_retry on the calling thread's session. */
chsink_status chs_runtime_retry(chs_runtime *runtime, const char *operation,
                                chs_attempt_function attempt, void *context, chsink_error *error);

/* Loads the table's current route, with retries. */
chsink_status chs_runtime_load_route(chs_runtime *runtime, chs_table_routes *routes,
                                     chsink_error *error);

/* One attempt. `table` has a current schema. */
typedef chsink_status (*chs_table_attempt)(chs_table *table, chs_session *session, void *context,
                                           chsink_error *error);
/* Runs `attempt` with retries for each local table of `route`, at that table's endpoints. */
chsink_status chs_runtime_visit_local_tables(chs_runtime *runtime, const chs_route *route,
                                             chs_table_attempt attempt, void *context,
                                             chsink_error *error);

/* The catalog entry that `options`, which may be NULL, refer to. It sends no request. */
chsink_status chs_runtime_get_table(chs_runtime *runtime, const chsink_stream_options *options,
                                    chs_table **table, chsink_error *error);

/* chs_table_refresh_schema, with retries. */
chsink_status chs_runtime_refresh_schema(chs_runtime *runtime, chs_table *table,
                                         chsink_error *error);
