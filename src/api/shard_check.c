#include "api/shard_check.h"

#include <inttypes.h>

chsink_status chs_check_route(chs_runtime *runtime, chs_table *table, chsink_error *error) {
    chs_table_routes *routes = NULL;
    CHS_TRY(chs_route_cache_get(runtime->routes, table, &routes, error));
    CHS_TRY(chs_attempt_route_load(runtime->session, routes, error));
    const chs_route *route = chs_table_routes_get_current(routes);
    if (route->topology.shard_count == 0)
        return chs_fail(error, CHSINK_OK,
                        "It is not a Distributed table, so sink.shard-routing has no effect.");
    if (!chs_route_is_supported(route))
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "sink.shard-routing=client does not support the table: %s.",
                        route->unsupported_reason);
    return chs_fail(
        error, CHSINK_OK,
        "Rows go straight to %zu shards of %s, with a total weight of %" PRIu64 ", by %s.",
        route->topology.shard_count, route->topology.cluster,
        chs_topology_get_total_weight(&route->topology),
        route->key != NULL ? chs_key_expression_get_item(route->key, 0)->sql : "whole batches");
}

chsink_status chs_check_written_tables(chs_runtime *runtime, chs_table *table,
                                       chs_table_attempt check, chsink_error *error) {
    chs_table_routes *routes = NULL;
    CHS_TRY(chs_route_cache_get(runtime->routes, table, &routes, error));
    const chs_route *route = chs_table_routes_get_current(routes);
    if (route == NULL || route->topology.shard_count == 0 || !chs_route_is_supported(route))
        return check(table, runtime->session, NULL, error);
    return chs_runtime_visit_local_tables(runtime, route, check, NULL, error);
}
