/* chsink_shard_shuffle: assigns rows to writers, so that each writer sees few shards. */
#include <stdlib.h>

#include "api/sink.h"
#include "format/expression/hashes.h"
#include "format/native/append.h"
#include "format/native/mutable_block.h"

/* It copies what it needs from the route, so that it can outlive the sink. */
struct chsink_shard_shuffle {
    chs_key_expression *key; /* NULL if the table's rows have no particular shard */
    chs_topology topology;   /* only the shards' `end_slot` */
    chs_block *row;          /* has the key's input columns */
    chs_append_context context;
    uint64_t unassigned_count;
};

static chsink_status copy_route(chsink_shard_shuffle *shuffle, const chs_route *route,
                                chsink_error *error) {
    CHS_TRY(chs_block_new(route->schema, &shuffle->row, error));
    if (route->key == NULL || !chs_route_is_supported(route)) return CHSINK_OK;
    chs_topology *topology = &shuffle->topology;
    topology->shards =
        chs_arena_alloc(&topology->arena, route->topology.shard_count, sizeof *topology->shards);
    if (topology->shards == NULL) return chs_fail_no_memory(error);
    topology->shard_count = route->topology.shard_count;
    for (size_t i = 0; i < topology->shard_count; i++)
        topology->shards[i].end_slot = route->topology.shards[i].end_slot;
    shuffle->key = chs_key_expression_retain(route->key);
    shuffle->context.rules = *chs_schema_get_rules(route->schema);
    shuffle->context.rules.should_store_null_as_zero = true;
    for (size_t i = 0; i < chs_schema_get_column_count(route->schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(route->schema, i);
        if (!chs_schema_column_is_computed(column) &&
            chs_key_expression_reads_column(route->key, 0, column->name))
            CHS_TRY(chs_block_add_column(shuffle->row, column, true, error));
    }
    return CHSINK_OK;
}

chsink_status chsink_shard_shuffle_open(chsink *sink, const chsink_stream_options *options,
                                        chsink_shard_shuffle **shuffle, chsink_error *error) {
    *shuffle = NULL;
    chs_table *table = NULL;
    chs_table_routes *routes = NULL;
    CHS_TRY(chs_runtime_get_table(&sink->runtime, options, &table, error));
    CHS_TRY(chs_route_cache_get(sink->runtime.routes, table, &routes, error));
    CHS_TRY(chs_runtime_load_route(&sink->runtime, routes, error));
    chsink_shard_shuffle *opened = calloc(1, sizeof *opened);
    if (opened == NULL) return chs_fail_no_memory(error);
    chsink_status status = copy_route(opened, chs_table_routes_get_current(routes), error);
    if (status == CHSINK_OK)
        *shuffle = opened;
    else
        chsink_shard_shuffle_close(opened);
    return status;
}

void chsink_shard_shuffle_close(chsink_shard_shuffle *shuffle) {
    if (shuffle == NULL) return;
    chs_block_free(shuffle->row);
    chs_append_context_free(&shuffle->context);
    chs_topology_free(&shuffle->topology);
    chs_key_expression_release(shuffle->key);
    free(shuffle);
}

const char *chsink_shard_shuffle_column(const chsink_shard_shuffle *shuffle, size_t index) {
    return index < chs_block_get_column_count(shuffle->row)
               ? chs_block_get_schema_column(shuffle->row, index)->name
               : NULL;
}

static bool evaluate_key(chsink_shard_shuffle *shuffle, const chsink_value *values, uint64_t *key) {
    if (shuffle->key == NULL) return false;
    chs_block_reset(shuffle->row);
    chs_arena_clear(&shuffle->context.arena);
    shuffle->context.remaining_bytes = SIZE_MAX;
    shuffle->context.status = CHS_APPEND_OK;
    for (size_t i = 0; i < chs_block_get_column_count(shuffle->row); i++)
        if (!chs_column_append(&chs_block_get_columns(shuffle->row)[i], &values[i],
                               &shuffle->context))
            return false;
    const char *inexact_source = NULL;
    chsink_error error;
    return chs_key_expression_evaluate(shuffle->key, 0, (chs_row_range){shuffle->row, 0, 1}, key,
                                       &inexact_source, &error) == CHSINK_OK &&
           inexact_source == NULL;
}

/*
 * The writers divide the cluster's slots into equal ranges. A row's position is within the slots of
 * its shard and depends only on its key, so the load is even for any two counts.
 */
size_t chsink_shard_shuffle_select(chsink_shard_shuffle *shuffle, const chsink_value *values,
                                   size_t writer_count) {
    uint64_t key = 0;
    if (writer_count <= 1) return 0;
    if (!evaluate_key(shuffle, values, &key)) return shuffle->unassigned_count++ % writer_count;
    const chs_topology *topology = &shuffle->topology;
    size_t shard_index = chs_topology_select_shard(
        topology, key, chs_key_expression_get_item(shuffle->key, 0)->width);
    uint64_t first_slot = shard_index > 0 ? topology->shards[shard_index - 1].end_slot : 0;
    double fraction = (double)(chs_compute_int_hash_64(key) >> 40) / (double)(1 << 24);
    double position = (double)first_slot +
                      fraction * (double)(topology->shards[shard_index].end_slot - first_slot);
    size_t index =
        (size_t)(position * (double)writer_count / (double)chs_topology_get_total_weight(topology));
    return index < writer_count ? index : writer_count - 1;
}
