#include "metadata/shards/route_cache.h"

#include <stdlib.h>

#include "metadata/table_paths.h"

struct chs_table_routes {
    chs_table_routes *next;
    chs_table *table;
    chs_shard_clients *clients;
    _Atomic(chs_route *) known_routes; /* a list that only grows, at its head */
    _Atomic(const chs_route *) current;
    _Atomic(const char *) failure;
    _Atomic int64_t refresh_due_ms;

    pthread_mutex_t lock; /* guards the next, and additions to `known_routes` */
    chs_string_list failure_messages;
};

struct chs_route_cache {
    chs_shard_clients clients;
    chs_table_routes *tables;
};

chs_route_cache *chs_route_cache_new(void) {
    chs_route_cache *cache = calloc(1, sizeof *cache);
    if (cache != NULL) pthread_mutex_init(&cache->clients.lock, NULL);
    return cache;
}

static void free_table_routes(chs_table_routes *routes) {
    for (chs_route *route = routes->known_routes, *next = NULL; route != NULL; route = next) {
        next = route->next;
        chs_route_free(route);
    }
    chs_string_list_free(&routes->failure_messages);
    pthread_mutex_destroy(&routes->lock);
    free(routes);
}

void chs_route_cache_free(chs_route_cache *cache) {
    if (cache == NULL) return;
    for (chs_table_routes *routes = cache->tables, *next = NULL; routes != NULL; routes = next) {
        next = routes->next;
        free_table_routes(routes);
    }
    chs_shard_clients_free(&cache->clients);
    free(cache);
}

chsink_status chs_route_cache_get(chs_route_cache *cache, chs_table *table,
                                  chs_table_routes **routes, chsink_error *error) {
    *routes = cache->tables;
    while (*routes != NULL && (*routes)->table != table) *routes = (*routes)->next;
    if (*routes != NULL) return CHSINK_OK;
    *routes = calloc(1, sizeof **routes);
    if (*routes == NULL) return chs_fail_no_memory(error);
    (*routes)->next = cache->tables;
    (*routes)->table = table;
    (*routes)->clients = &cache->clients;
    pthread_mutex_init(&(*routes)->lock, NULL);
    cache->tables = *routes;
    return CHSINK_OK;
}

void chs_route_cache_invalidate_schemas(chs_route_cache *cache) {
    pthread_mutex_lock(&cache->clients.lock);
    for (chs_shard_client *shard = cache->clients.first; shard != NULL; shard = shard->next)
        chs_catalog_invalidate_schemas(shard->catalog);
    pthread_mutex_unlock(&cache->clients.lock);
}

chsink_status chs_attempt_route_load(chs_session *session, void *context, chsink_error *error) {
    chs_table_routes *routes = context;
    chs_route *route = NULL;
    bool is_new = false;
    CHS_TRY(chs_route_load(routes->table, session, routes->clients, routes->known_routes, &route,
                           &is_new, error));
    if (is_new) {
        pthread_mutex_lock(&routes->lock);
        route->next = routes->known_routes;
        routes->known_routes = route;
        pthread_mutex_unlock(&routes->lock);
    }
    routes->current = route;
    routes->failure = NULL;
    routes->refresh_due_ms = chs_get_monotonic_ms() + CHS_METADATA_TTL_MS;
    return CHSINK_OK;
}

const chs_route *chs_table_routes_get_current(const chs_table_routes *routes) {
    return routes->current;
}

const char *chs_table_routes_get_failure(const chs_table_routes *routes) { return routes->failure; }

/* Another thread may still read an earlier message, so each distinct one is kept. */
static void record_failure(chs_table_routes *routes, const char *message) {
    chs_string_list *messages = &routes->failure_messages;
    pthread_mutex_lock(&routes->lock);
    if (!chs_string_list_contains(messages, message)) chs_string_list_add(messages, message);
    for (size_t i = 0; i < chs_string_list_get_count(messages); i++)
        if (strcmp(chs_string_list_get(messages, i), message) == 0)
            routes->failure = chs_string_list_get(messages, i);
    pthread_mutex_unlock(&routes->lock);
}

void chs_table_routes_refresh(chs_table_routes *routes, chs_session *session) {
    int64_t due_ms = routes->refresh_due_ms;
    if (due_ms > chs_get_monotonic_ms() ||
        !atomic_compare_exchange_strong(&routes->refresh_due_ms, &due_ms, CHS_NEVER))
        return;
    chs_session_set_endpoint_index(session,
                                   chs_client_select_endpoint(chs_session_get_client(session)));
    chsink_error error;
    chsink_status status = chs_attempt_route_load(session, routes, &error);
    if (status == CHSINK_ERR_CONFIG || status == CHSINK_ERR_SCHEMA)
        record_failure(routes, error.message);
    chs_insert_path path;
    const chs_settings *settings = NULL;
    /* The writer takes the order of batches and the keys from this path. */
    if (status == CHSINK_OK)
        (void)chs_table_get_path(routes->table, session, CHS_PATH_CACHED, &path, &settings, &error);
    routes->refresh_due_ms = chs_get_monotonic_ms() + CHS_METADATA_TTL_MS;
}
