#include "metadata/insert_path/insert_path.h"

#include <stdio.h>
#include <xxhash.h>

#include "metadata/changelog/engine_kind.h"
#include "metadata/definition/key_analysis.h"
#include "metadata/definition/view_analysis.h"
#include "metadata/insert_path/arrival_order.h"
#include "metadata/insert_path/change_query.h"
#include "metadata/insert_path/deduplication_window.h"
#include "metadata/insert_path/table_identity.h"
#include "types/sql.h"

enum { MAX_PATH_DEPTH = 16 };

typedef struct traversal {
    chs_session *session;
    chs_insert_path *path;
    bool should_sample_servers;
    chs_buffer errors;
    chs_buffer token_hazard;
    chs_buffer storage_identity;  /* of the tables that the rows reach without a view */
    chs_buffer view_identity;     /* of the views' targets */
    chs_string_list tables;       /* each one that was visited, quoted */
    chs_string_list shard_tables; /* those that a Distributed table forwards to */
    chs_table_set server_set;
    chs_table_set shard_set;
    chs_buffer name; /* scratch for quote_name */
} traversal;

/* How the rows arrive at a table. */
typedef struct path_position {
    const chs_definition *source; /* the view's source table, or NULL */
    chs_string_list nondeterministic_columns;
    /* The sink's target table, if it is a Distributed table that the rows passed; else NULL. */
    const chs_definition *entry_table;
    bool is_behind_view;
    int depth;
    int shard_depth;
} path_position;

static chsink_status visit_table(traversal *state, chs_table_ref ref, const path_position *from,
                                 chsink_error *error);

static const char *quote_name(traversal *state, chs_table_ref ref) {
    state->name.size = 0;
    chs_sql_append_table(&state->name, ref.database, ref.table);
    return chs_buffer_get_string(&state->name);
}

static chs_buffer *get_identity(traversal *state, const path_position *position) {
    return position->is_behind_view ? &state->view_identity : &state->storage_identity;
}

static chsink_status check_key(traversal *state, const chs_definition *table, const char *key_kind,
                               const char *expression, const path_position *from,
                               chsink_error *error) {
    const chs_string_list *columns = &from->nondeterministic_columns;
    chs_key_analysis key = {0};
    chs_key_analysis_add_expression(&key, table, expression);
    for (size_t i = 0;
         key.nondeterminism_reason.size == 0 && i < chs_string_list_get_count(columns); i++)
        if (chs_string_list_contains(&key.columns, chs_string_list_get(columns, i)))
            chs_buffer_printf(
                &key.nondeterminism_reason,
                "its column %s is recomputed on each attempt, by a view or an upstream DEFAULT",
                chs_string_list_get(columns, i));
    if (key.nondeterminism_reason.size > 0) {
        state->path->has_deterministic_routing = false;
        chs_buffer_printf(
            &state->errors,
            " The %s key of %s is not deterministic: %s. Use a key that depends only on "
            "the row, such as cityHash64(id), or drop the column's expression "
            "with ALTER TABLE ... MODIFY COLUMN ... REMOVE DEFAULT.",
            key_kind, quote_name(state, table->ref),
            chs_buffer_get_string(&key.nondeterminism_reason));
    }
    chsink_status status = chs_key_analysis_get_status(&key, error);
    chs_key_analysis_free(&key);
    return status;
}

static chs_replica_probe choose_replica_probe(const chs_definition *table,
                                              const path_position *from,
                                              const chs_table_identity *identity) {
    if (!chs_engine_is_replicated(table) || chs_engine_is_shared(table)) return CHS_PROBE_NONE;
    if (from->depth == 1 && !identity->is_unverified_replica) return CHS_PROBE_SYSTEM_REPLICAS;
    /* A path such as "name:/tables/t" is on an auxiliary Keeper, whose session is another one. */
    return strstr(table->engine_full, ":/") == NULL ? CHS_PROBE_KEEPER_SESSION : CHS_PROBE_NONE;
}

static chsink_status visit_merge_tree(traversal *state, const chs_definition *table,
                                      const path_position *from, chsink_error *error) {
    chs_insert_path *path = state->path;
    CHS_TRY(check_key(state, table, "partition", table->partition_key, from, error));
    chs_merge_tree_settings settings;
    CHS_TRY(chs_merge_tree_settings_load(state->session, table, &settings, error));
    chs_insert_path_add_window(path, table, settings);
    chs_insert_path_check_window(path, table, settings.window_parts,
                                 chs_session_get_config(state->session), &state->errors);
    if (!from->is_behind_view) chs_part_layout_init(&path->part_layout, table);
    if (!from->is_behind_view && chs_get_engine_kind(table) == CHS_ENGINE_COALESCING)
        path->traits |= CHS_INSERT_DEFERS_MERGE;
    path->has_partition_key |= *table->partition_key != '\0';
    path->has_replicated_shards |= table->ref.cluster != NULL && chs_engine_is_replicated(table);
    path->has_async_table |= settings.async_insert > 0;

    chs_table_identity identity;
    CHS_TRY(chs_table_identity_load(state->session, table, state->should_sample_servers, &identity,
                                    error));
    state->should_sample_servers = false;
    path->has_unverified_replicas |= identity.is_unverified_replica;
    path->has_mixed_servers |= identity.has_mixed_servers;
    if (path->replica_probe == CHS_PROBE_NONE)
        path->replica_probe = choose_replica_probe(table, from, &identity);
    chs_buffer_append(get_identity(state, from), &identity.hash, sizeof identity.hash);
    return CHSINK_OK;
}

/* `table` is a Distributed table that shards write to. A token for each shard makes that safe. */
static chsink_status enable_per_shard_tokens(traversal *state, const chs_definition *table,
                                             const path_position *from, chsink_error *error) {
    const char *unsupported_reason = NULL;
    if (from->entry_table == NULL || from->shard_depth > 1)
        unsupported_reason = "that Distributed table to be the second, after the sink's own";
    else if (state->path->routing.shard_count == 0)
        CHS_TRY(chs_shard_routing_load(state->session, from->entry_table, &state->path->routing,
                                       &unsupported_reason, error));
    if (unsupported_reason != NULL)
        chs_buffer_printf(&state->token_hazard, CHS_RESHARDING_HAZARD "%s. The other table is %s",
                          unsupported_reason, quote_name(state, table->ref));
    return CHSINK_OK;
}

/*
 * A Distributed table forwards the query's token unchanged, without the id of the view or shard
 * that the rows came from. A table that receives it twice drops the second insert as a duplicate.
 */
static chsink_status visit_shards(traversal *state, const chs_definition *table,
                                  const path_position *from, chsink_error *error) {
    chs_insert_path *path = state->path;
    path->traits |= CHS_INSERT_SHARDS;
    if (from->shard_depth > 0 && state->token_hazard.size == 0)
        CHS_TRY(enable_per_shard_tokens(state, table, from, error));
    const char *key = chs_definition_get_sharding_key(table);
    CHS_TRY(check_key(state, table, "sharding", key, from, error));
    chs_buffer_append_string(get_identity(state, from), key);
    chs_table_ref shards = chs_definition_get_shard_table(table);
    if (path->cluster[0] != '\0' && strcmp(path->cluster, shards.cluster) != 0)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "The rows reach two clusters, %s and %s, but only one is supported.",
                        path->cluster, shards.cluster);
    (void)snprintf(path->cluster, sizeof path->cluster, "%s", shards.cluster);
    chs_string_list_add(&state->shard_tables, quote_name(state, shards));
    path_position next = *from;
    if (from->depth == 1) next.entry_table = table;
    if (++next.shard_depth > path->shard_depth) path->shard_depth = next.shard_depth;
    CHS_TRY(chs_shard_routing_add_layout(state->session, table, &path->routing, error));
    return visit_table(state, shards, &next, error);
}

static chsink_status visit_target(traversal *state, const chs_definition *view,
                                  const path_position *from, chsink_error *error) {
    state->path->has_table_reading_view |= chs_view_may_read_other_tables(view);
    chs_string_list target = {0};
    chs_definition_get_view_target(view, &target);
    chsink_status status = chs_string_list_get_status(&target, error);
    if (status == CHSINK_OK) {
        chs_table_ref ref = {view->ref.cluster, chs_string_list_get(&target, 0),
                             chs_string_list_get(&target, 1)};
        status = visit_table(state, ref, from, error);
    }
    chs_string_list_free(&target);
    return status;
}

static chsink_status visit_views(traversal *state, const chs_definition *table, path_position from,
                                 chsink_error *error) {
    /* Shards may differ in their views. */
    if (!table->has_views && table->ref.cluster == NULL) return CHSINK_OK;
    chsink_result *views = NULL;
    CHS_TRY(chs_query_system_table(
        state->session, &table->ref, "dependencies_database, dependencies_table", "tables",
        "ARRAY JOIN dependencies_database, dependencies_table "
        "WHERE database = {p0:String} AND name = {p1:String} ORDER BY ALL",
        &views, error));
    from.source = table;
    from.is_behind_view = true;
    chsink_status status = CHSINK_OK;
    for (size_t row = 0; status == CHSINK_OK && row < chsink_result_rows(views); row++) {
        chs_table_ref ref = {table->ref.cluster, chs_result_get_string(views, row, 0),
                             chs_result_get_string(views, row, 1)};
        state->path->traits |= CHS_INSERT_VIEWS;
        status = visit_table(state, ref, &from, error);
    }
    chsink_result_free(views);
    return status;
}

static chsink_status visit_engine(traversal *state, const chs_definition *table,
                                  const path_position *from, chsink_error *error) {
    CHS_TRY(chs_insert_path_add_order(state->path, table, from->is_behind_view, error));
    if (chs_engine_is(table, "MergeTree")) return visit_merge_tree(state, table, from, error);
    if (chs_engine_is(table, "Distributed")) return visit_shards(state, table, from, error);
    if (chs_engine_is(table, "MaterializedView")) return visit_target(state, table, from, error);
    if (chs_engine_is(table, "Null")) return CHSINK_OK;
    if (chs_engine_is(table, "Alias") || chs_engine_is(table, "Proxy"))
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "%s has the engine %s, which forwards rows. Write to its target instead.",
                        quote_name(state, table->ref), table->engine);
    state->path->deduplicates_everywhere = false;
    state->path->has_buffer_table |= chs_engine_is(table, "Buffer");
    chs_buffer_printf(&state->errors,
                      " %s has the engine %s, which ignores deduplication tokens. Write to a "
                      "MergeTree table instead.",
                      quote_name(state, table->ref), table->engine);
    return CHSINK_OK;
}

static void record_table(traversal *state, chs_table_ref ref) {
    const char *name = quote_name(state, ref);
    if (chs_string_list_contains(&state->tables, name) &&
        chs_string_list_contains(&state->shard_tables, name) && state->token_hazard.size == 0)
        chs_buffer_printf(&state->token_hazard,
                          "two paths reach the shards' table %s under the same token", name);
    chs_string_list_add(&state->tables, name);
}

/* Whether `table` is a Distributed table without views, and nothing else is known to reshard. */
static bool is_only_distributed_table(const traversal *state, const chs_definition *table) {
    return chs_engine_is(table, "Distributed") && !table->has_views &&
           state->token_hazard.size == 0 && state->path->routing.shard_count == 0;
}

static chsink_status visit_table(traversal *state, chs_table_ref ref, const path_position *from,
                                 chsink_error *error) {
    if (from->depth == MAX_PATH_DEPTH)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "The chain of views and tables exceeds the maximum depth of %d.",
                        MAX_PATH_DEPTH);
    record_table(state, ref);
    path_position next = {.entry_table = from->entry_table,
                          .is_behind_view = from->is_behind_view,
                          .depth = from->depth + 1,
                          .shard_depth = from->shard_depth};
    chs_string_list *columns = &next.nondeterministic_columns;
    chs_string_list_add_all(columns, &from->nondeterministic_columns);
    chs_definition table;
    chsink_status status = chs_definition_load(state->session, ref, &table, error);
    if (status == CHSINK_OK) {
        chs_table_set_add(ref.cluster != NULL ? &state->shard_set : &state->server_set, &table);
        /* Rows that are written to a view directly have no source, and do not pass its SELECT. */
        if (from->source != NULL) chs_add_nondeterministic_outputs(&table, from->source, columns);
        chs_add_nondeterministic_columns(&table, columns);
        status = chs_string_list_get_status(columns, error);
    }
    if (status == CHSINK_OK) {
        status = visit_engine(state, &table, &next, error);
        if (from->depth == 0 && (status == CHSINK_ERR_SERVER || status == CHSINK_ERR_SCHEMA))
            state->path->has_unreadable_shards = is_only_distributed_table(state, &table);
    }
    if (status == CHSINK_OK) status = visit_views(state, &table, next, error);
    chs_string_list_free(columns);
    chs_definition_free(&table);
    return status;
}

/* `cause` is the error that ended the traversal. */
static void assume_worst_case(traversal *state, const char *cause) {
    chs_insert_path *path = state->path;
    path->traits |= CHS_INSERT_VIEWS;
    path->has_deterministic_routing = false;
    path->order_scope = CHS_ORDER_ALWAYS;
    path->order_key[0] = '\0';
    if (state->token_hazard.size == 0)
        chs_buffer_printf(&state->token_hazard, "the sink cannot check where the rows go. %s",
                          cause);
    if (state->storage_identity.size == 0)
        chs_buffer_append_string(&state->storage_identity, chs_session_get_url(state->session));
}

static void build_change_query(traversal *state, chs_buffer *sql) {
    chs_insert_path *path = state->path;
    chs_table_set_append_change_query(&state->server_set, NULL, sql);
    path->server_query_size = sql->size;
    if (state->shard_set.names.size > 0) {
        chs_buffer_append_string(sql, " UNION ALL ");
        chs_table_set_append_change_query(&state->shard_set, path->cluster, sql);
    }
    if (path->routing.shard_count > 0) {
        chs_buffer_append_string(sql, " UNION ALL ");
        chs_shard_routing_append_change_query(&path->routing, path->cluster, sql);
    }
    path->change_query_hash = XXH3_64bits(sql->data, sql->size);
}

static void store_results(traversal *state) {
    chs_insert_path *path = state->path;
    /* A Null table has no storage of its own. */
    const chs_buffer *storage =
        state->storage_identity.size > 0 ? &state->storage_identity : &state->view_identity;
    path->table_identity = XXH3_64bits(storage->data, storage->size);
    path->view_identity = XXH3_64bits(state->view_identity.data, state->view_identity.size);
    state->name.size = 0;
    for (size_t i = 0; i < chs_string_list_get_count(&state->tables); i++)
        chs_buffer_printf(&state->name, "%s%s", i > 0 ? ", " : "",
                          chs_string_list_get(&state->tables, i));
    (void)snprintf(path->table_names, sizeof path->table_names, "%s",
                   chs_buffer_get_string(&state->name));
    (void)snprintf(path->token_hazard, sizeof path->token_hazard, "%s",
                   chs_buffer_get_string(&state->token_hazard));
    (void)snprintf(path->exactly_once_errors, sizeof path->exactly_once_errors, "%s",
                   chs_buffer_get_string(&state->errors));
}

/* Fails if any allocation of the traversal did. */
static chsink_status free_traversal(traversal *state, chsink_error *error) {
    chs_buffer *buffers[] = {&state->errors, &state->token_hazard, &state->storage_identity,
                             &state->view_identity, &state->name};
    bool has_failed = state->tables.pointers.has_failed || state->shard_tables.pointers.has_failed;
    for (size_t i = 0; i < sizeof buffers / sizeof buffers[0]; i++) {
        has_failed |= buffers[i]->has_failed;
        chs_buffer_free(buffers[i]);
    }
    chs_string_list_free(&state->tables);
    chs_string_list_free(&state->shard_tables);
    chs_table_set_free(&state->server_set);
    chs_table_set_free(&state->shard_set);
    return has_failed ? chs_fail_no_memory(error) : CHSINK_OK;
}

chsink_status chs_insert_path_load(chs_session *session, const char *database, const char *table,
                                   bool should_sample_servers, chs_insert_path *path,
                                   chs_buffer *change_query, chsink_error *error) {
    *path = (chs_insert_path){.has_deterministic_routing = true,
                              .deduplicates_everywhere = true,
                              .window_parts = INT32_MAX,
                              .window_seconds = INT32_MAX,
                              .order_scope = CHS_ORDER_NEVER};
    traversal state = {
        .session = session, .path = path, .should_sample_servers = should_sample_servers};
    chsink_status status =
        visit_table(&state, (chs_table_ref){NULL, database, table}, &(path_position){0}, error);
    if (status == CHSINK_ERR_SERVER || status == CHSINK_ERR_SCHEMA) {
        assume_worst_case(&state, error->message);
        status = CHSINK_OK;
    }
    build_change_query(&state, change_query);
    store_results(&state);
    CHS_TRY(free_traversal(&state, error));
    CHS_TRY(chs_buffer_get_status(change_query, error));
    return status;
}
