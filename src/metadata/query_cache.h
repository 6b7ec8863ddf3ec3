/*
 * A thread-safe cache of query results that never expire: time zone rules, and the values of key
 * expressions on samples.
 */
#pragma once

#include "client/session.h"

typedef struct chs_query_cache chs_query_cache;

/* Returns NULL when out of memory. */
chs_query_cache *chs_query_cache_new(void);
void chs_query_cache_free(chs_query_cache *cache); /* accepts NULL */

typedef struct chs_cached_query_context {
    chs_query_cache *cache;
    chs_session *session;
} chs_cached_query_context;

/*
 * A chs_zone_query whose `context` is a chs_cached_query_context. Unless `name` is cached, runs
 * `sql` once with {p0:String} set to `name`. `*result` stays valid as long as the cache.
 */
chsink_status chs_run_cached_query(void *context, const char *sql, const char *name,
                                   const chsink_result **result, chsink_error *error);
