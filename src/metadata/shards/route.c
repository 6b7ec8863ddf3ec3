#include "metadata/shards/route.h"

#include <stdlib.h>

chsink_status chs_route_select_shards(const chs_route *route, chs_row_range rows,
                                      uint32_t *shard_indexes, const char **inexact_source,
                                      chsink_error *error) {
    uint64_t *keys = malloc((rows.row_count + 1) * sizeof *keys);
    if (keys == NULL) return chs_fail_no_memory(error);
    chsink_status status =
        chs_key_expression_evaluate(route->key, 0, rows, keys, inexact_source, error);
    size_t key_width = chs_key_expression_get_item(route->key, 0)->width;
    for (size_t i = 0; status == CHSINK_OK && i < rows.row_count; i++)
        shard_indexes[i] =
            (uint32_t)chs_topology_select_shard(&route->topology, keys[i], key_width);
    free(keys);
    return status;
}

bool chs_is_same_shard(const chs_string_list *first, const chs_string_list *second) {
    for (size_t i = 1; i < chs_string_list_get_count(first); i++)
        if (chs_string_list_contains(second, chs_string_list_get(first, i))) return true;
    return false;
}

const chs_destination *chs_route_find_destination(const chs_route *route,
                                                  const chs_string_list *identity) {
    const chs_destination *same_position = NULL;
    const chs_destination *same_replica = NULL;
    for (size_t i = 0; i < route->topology.shard_count; i++) {
        const chs_destination *destination = &route->destinations[i];
        bool is_same_position = strcmp(chs_string_list_get(&destination->identity, 0),
                                       chs_string_list_get(identity, 0)) == 0;
        if (is_same_position) same_position = destination;
        if ((same_replica == NULL || is_same_position) &&
            chs_is_same_shard(&destination->identity, identity))
            same_replica = destination;
    }
    return same_replica != NULL ? same_replica : same_position;
}

bool chs_destination_is_available(const chs_destination *destination) {
    for (size_t i = 0; i < destination->copy_count; i++)
        if (!chs_client_has_available_endpoint(destination->copies[i].client)) return false;
    return true;
}

void chs_destination_inherit_flags(const chs_destination *destination, const chs_table *table) {
    for (size_t i = 0; i < destination->copy_count; i++) {
        chs_table *local = destination->copies[i].table;
        local->is_exactly_once = (bool)table->is_exactly_once;
        if (table->requires_shared_storage) local->requires_shared_storage = true;
        if (table->has_versioned_batches) local->has_versioned_batches = true;
        if (table->has_unversioned_batches) local->has_unversioned_batches = true;
    }
}

void chs_route_free(chs_route *route) {
    if (route == NULL) return;
    for (size_t i = 0; route->destinations != NULL && i < route->topology.shard_count; i++)
        chs_string_list_free(&route->destinations[i].identity);
    chs_topology_free(&route->topology);
    chs_key_expression_release(route->key);
    chs_schema_release(route->schema);
    free(route);
}
