#include "write/writer/shard_router.h"

#include <stdio.h>

#include "metadata/table_schema.h"
#include "write/writer/internal.h"
#include "write/writer/preflight.h"

enum { MAX_RANDOM_DRAWS = 64 };

void chs_shard_router_log_fallback(chsink_stream *stream, const char *reason) {
    if (stream->shard_router.has_logged_fallback) return;
    stream->shard_router.has_logged_fallback = true;
    size_t size = strlen(reason);
    chs_log_warning(&stream->runtime->report,
                    "%s: rows go through the Distributed table despite sink.shard-routing=client: "
                    "%s%s",
                    stream->table->qualified_name, reason, reason[size - 1] == '.' ? "" : ".");
}

static chsink_status refuse_routing(const chsink_stream *stream, const char *reason,
                                    chsink_error *error) {
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "sink.shard-routing=client does not support %s: %s%s Or set "
                    "sink.shard-routing=server.",
                    stream->table->qualified_name, reason,
                    reason[strlen(reason) - 1] == '.' ? "" : ".");
}

chsink_status chs_shard_router_fall_back(chsink_stream *stream, const char *reason,
                                         chsink_error *error) {
    chs_order_scope scope = stream->table->summary.order_scope;
    if (scope == CHS_ORDER_ALWAYS ||
        (scope == CHS_ORDER_UNLESS_VERSIONED && stream->typed.next_version == 0))
        return refuse_routing(stream, reason, error);
    chs_shard_router_log_fallback(stream, reason);
    return CHSINK_OK;
}

chsink_status chs_shard_router_open(chsink_stream *stream, chs_session *session,
                                    const chsink_stream_options *options, chsink_error *error) {
    if (stream->runtime->config->routing_mode != CHS_ROUTING_CLIENT) return CHSINK_OK;
    chs_table_routes *routes = NULL;
    CHS_TRY(chs_route_cache_get(stream->runtime->routes, stream->table, &routes, error));
    CHS_TRY(chs_attempt_route_load(session, routes, error));
    const chs_route *route = chs_table_routes_get_current(routes);
    if (route->topology.shard_count == 0) return CHSINK_OK;
    if (chs_route_is_supported(route)) {
        stream->shard_router.routes = routes;
        /* It determines the order of batches and their keys, although no insert takes it. */
        chs_insert_path path;
        const chs_settings *settings = NULL;
        return chs_table_get_path(stream->table, session, CHS_PATH_CACHED, &path, &settings, error);
    }
    /* A table that was altered under a running job must not put the job into a restart loop. */
    if (!options->resumed) return refuse_routing(stream, route->unsupported_reason, error);
    chs_shard_router_log_fallback(stream, route->unsupported_reason);
    return CHSINK_OK;
}

static chsink_status assign_ids_to_shards(chs_shard_router *router, const chs_route *route,
                                          chsink_error *error) {
    size_t old_count = chs_vector_get_count(&router->destinations);
    chs_vector_clear(&router->ids_by_shard);
    for (size_t i = 0; i < route->topology.shard_count; i++) {
        const chs_destination *destination = &route->destinations[i];
        const chs_destination **known = router->destinations.items;
        size_t id = 1;
        while (id < old_count && known[id] != destination &&
               (known[id]->route == route ||
                !chs_is_same_shard(&known[id]->identity, &destination->identity)))
            id++;
        if (id < old_count) {
            known[id] = destination;
        } else {
            id = chs_vector_get_count(&router->destinations);
            chs_vector_push(&router->destinations, destination);
        }
        chs_vector_push(&router->ids_by_shard, (uint32_t)id);
    }
    CHS_TRY(chs_vector_get_status(&router->destinations, error));
    return chs_vector_get_status(&router->ids_by_shard, error);
}

static bool has_current_schema(const chsink_stream *stream, const chs_route *route) {
    chs_schema *schema = chs_table_acquire_schema(stream->table);
    bool is_current = schema == route->schema;
    chs_schema_release(schema);
    return is_current;
}

chsink_status chs_shard_router_update(chsink_stream *stream, chsink_error *error) {
    chs_shard_router *router = &stream->shard_router;
    const char *reason = chs_table_routes_get_failure(router->routes);
    if (reason == NULL && !has_current_schema(stream, chs_table_routes_get_current(router->routes)))
        CHS_TRY(chs_runtime_load_route(stream->runtime, router->routes, error));
    const chs_route *route = chs_table_routes_get_current(router->routes);
    if (reason == NULL && !chs_route_is_supported(route)) reason = route->unsupported_reason;
    if (reason == NULL && route->topology.shard_count == 0)
        reason = "it is no longer a Distributed table";
    if (reason != NULL) {
        router->route = NULL;
        return chs_shard_router_fall_back(stream, reason, error);
    }
    if (route == router->route) return CHSINK_OK;
    CHS_TRY(assign_ids_to_shards(router, route, error));
    router->route = route;
    router->random_id = 0;
    router->has_logged_fallback = false;
    return CHSINK_OK;
}

uint32_t chs_shard_router_get_id_at(const chs_shard_router *router, uint64_t position) {
    const chs_topology *topology = &router->route->topology;
    uint64_t slot =
        (uint64_t)((__uint128_t)position * chs_topology_get_total_weight(topology) >> 64);
    return router->ids_by_shard.items[chs_topology_find_slot_owner(topology, slot)];
}

/*
 * Multiples of the golden ratio cover the slots evenly, so even a few batches follow the weights. A
 * shard that is down is skipped.
 */
static uint32_t choose_random_id(chs_shard_router *router) {
    uint32_t id = 0;
    for (int i = 0; i < MAX_RANDOM_DRAWS; i++) {
        router->random_phase += 0x9e3779b97f4a7c15U;
        id = chs_shard_router_get_id_at(router, router->random_phase);
        if (chs_destination_is_available(router->destinations.items[id])) break;
    }
    return id;
}

chsink_status chs_shard_router_assign_rows(chsink_stream *stream, chs_row_range rows, uint32_t *ids,
                                           chsink_error *error) {
    chs_shard_router *router = &stream->shard_router;
    if (router->route == NULL || router->route->key == NULL) {
        if (router->route != NULL && router->random_id == 0)
            router->random_id = choose_random_id(router);
        for (size_t i = 0; i < rows.row_count; i++)
            ids[i] = router->route != NULL ? router->random_id : 0;
        return CHSINK_OK;
    }
    const char *inexact_source = NULL;
    CHS_TRY(chs_route_select_shards(router->route, rows, ids, &inexact_source, error));
    for (size_t i = 0; i < rows.row_count; i++)
        ids[i] = inexact_source == NULL ? router->ids_by_shard.items[ids[i]] : 0;
    if (inexact_source == NULL) return CHSINK_OK;
    char reason[400];
    (void)snprintf(reason, sizeof reason,
                   "for some rows, only the server can compute %.200s in the sharding key. They "
                   "leave a column to its DEFAULT, or have a date outside the function's range",
                   inexact_source);
    return chs_shard_router_fall_back(stream, reason, error);
}

void chs_shard_router_bind_job(chs_shard_router *router, chs_job *job, uint32_t id) {
    job->routes = router->routes;
    job->destination = router->destinations.items[id];
    if (id == router->random_id) router->random_id = 0;
}

typedef struct local_check {
    const chsink_stream *stream;
    const chsink_stream_options *options;
} local_check;

static chsink_status check_local_table(chs_table *table, chs_session *session, void *context,
                                       chsink_error *error) {
    const local_check *check = context;
    return chs_preflight_check(check->stream, table, session, check->options, error);
}

chsink_status chs_shard_router_start(chsink_stream *stream, const chsink_stream_options *options,
                                     chsink_error *error) {
    chs_shard_router *router = &stream->shard_router;
    if (router->routes == NULL) return CHSINK_OK;
    chs_vector_push(&router->destinations, NULL);
    CHS_TRY(chs_vector_get_status(&router->destinations, error));
    /* Writers that start together should not all begin with the same shard. */
    router->random_phase = (uint64_t)chs_read_clock_ns(CLOCK_MONOTONIC) * 0xd1342543de82ef95U;
    CHS_TRY(chs_shard_router_update(stream, error));
    const chs_route *route = router->route;
    if (stream->kind == CHS_STREAM_RAW && route != NULL && route->key != NULL) {
        CHS_TRY(chs_stream_prepare_key_parser(stream, error));
        if (stream->raw.key_parser.parser == NULL)
            return refuse_routing(stream, CHS_UNPARSED_RECORDS_REASON, error);
    }
    if (route == NULL) return CHSINK_OK;
    for (size_t i = 0; i < route->topology.shard_count; i++)
        chs_destination_inherit_flags(&route->destinations[i], stream->table);
    return chs_runtime_visit_local_tables(stream->runtime, route, check_local_table,
                                          &(local_check){stream, options}, error);
}

void chs_shard_router_free(chs_shard_router *router) {
    chs_vector_free(&router->destinations);
    chs_vector_free(&router->ids_by_shard);
}
