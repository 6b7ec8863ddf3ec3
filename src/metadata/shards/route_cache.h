/*
 * The routes of one sink, for sink.shard-routing=client. A route stays valid as long as the cache,
 * because batches refer to it after the table or the cluster has changed.
 */
#pragma once

#include "metadata/shards/route.h"

typedef struct chs_route_cache chs_route_cache;
/* The routes of one table. */
typedef struct chs_table_routes chs_table_routes;

/* Returns NULL when out of memory. */
chs_route_cache *chs_route_cache_new(void);
void chs_route_cache_free(chs_route_cache *cache); /* accepts NULL */

/* Finds or adds the table's entry, without a request. For the calling thread, like the next. */
chsink_status chs_route_cache_get(chs_route_cache *cache, chs_table *table,
                                  chs_table_routes **routes, chsink_error *error);

/* As chs_catalog_invalidate_schemas, for the local tables. */
void chs_route_cache_invalidate_schemas(chs_route_cache *cache);

/* The functions below are thread-safe. */

/* A chs_attempt_function that loads the current route. `routes` is a chs_table_routes. */
chsink_status chs_attempt_route_load(chs_session *session, void *routes, chsink_error *error);

/* The latest route that was loaded, or NULL. */
const chs_route *chs_table_routes_get_current(const chs_table_routes *routes);

/* Why the latest reload failed for a cause that will not pass by itself; else NULL. */
const char *chs_table_routes_get_failure(const chs_table_routes *routes);

/*
 * Reloads the route and the table's metadata in one attempt, if they are due. No insert reaches the
 * Distributed table, so nothing else would detect a change. During an outage the route stays.
 */
void chs_table_routes_refresh(chs_table_routes *routes, chs_session *session);
