/*
 * A snapshot caches queries on the system tables of one database at one endpoint, so that one query
 * serves all of its tables. Each query runs at its first use, so no result is older than the
 * snapshot. The sinks of a process that have the same options share snapshots. Thread-safe.
 */
#pragma once

#include "client/session.h"

/* A sink reads a table's definition again after this time. */
enum { CHS_METADATA_TTL_MS = 10000 };

typedef struct chs_snapshot chs_snapshot;

/* Valid until the snapshot is released. */
typedef struct chs_snapshot_result {
    chsink_result *rows; /* NULL if the query failed, or has too many rows */
    int64_t received_ms;
} chs_snapshot_result;

/*
 * Returns a snapshot for the session's endpoint that was created at or after `min_created_ns`, on
 * the monotonic clock, and has not expired. Makes no request. Returns NULL when out of memory.
 */
chs_snapshot *chs_snapshot_acquire(const chs_session *session, const char *database,
                                   int64_t min_created_ns);
void chs_snapshot_release(chs_snapshot *snapshot); /* accepts NULL */

/* Frees the snapshots of sinks with this `config` that are not in use. */
void chs_snapshot_free_unused(const chsink_config *config);

int64_t chs_snapshot_get_created_ns(const chs_snapshot *snapshot);

/* The creation time plus the time that the queries took. The TTL counts from here. */
int64_t chs_snapshot_get_loaded_ms(const chs_snapshot *snapshot);

/*
 * Counts one table that needs metadata, and returns the total. It starts at a quarter of the
 * preceding snapshot's.
 */
int64_t chs_snapshot_increment_demand(chs_snapshot *snapshot);

/*
 * The snapshot that is attached to `session`, if it is of the session's endpoint and of `database`;
 * else NULL. A NULL `database` matches any.
 */
chs_snapshot *chs_snapshot_find_attached(const chs_session *session, const char *database);

/*
 * Runs `sql` unless a thread already has, with the database as {p0:String}. Fails only if it is
 * cancelled: without rows, the caller runs a query of its own, which reports any error.
 */
chsink_status chs_snapshot_query(chs_snapshot *snapshot, chs_session *session, const char *sql,
                                 chs_snapshot_result *result, chsink_error *error);
