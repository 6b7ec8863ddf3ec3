#include "metadata/table_paths.h"

#include <stdlib.h>

#include "metadata/endpoint_checks.h"
#include "metadata/insert_path/token_policy.h"
#include "metadata/table_snapshot.h"
#include "types/sql.h"

/* The schema query detects a new view on the table itself, but none further downstream. */
enum { DOWNSTREAM_RELOAD_MS = 30000 };

static const unsigned downstream_traits = CHS_INSERT_VIEWS | CHS_INSERT_SHARDS;

static bool copy_cached_path(chs_table *table, size_t endpoint_index, chs_insert_path *path) {
    chs_path_entry *entry = &table->paths[endpoint_index];
    int64_t now_ms = chs_get_monotonic_ms();
    pthread_mutex_lock(&table->path_lock);
    bool is_current = entry->path != NULL && entry->loaded_change_count == entry->change_count;
    if (is_current && (entry->path->traits & downstream_traits) != 0 &&
        now_ms - entry->loaded_ms > DOWNSTREAM_RELOAD_MS) {
        entry->loaded_ms = now_ms; /* so that only this thread reloads it */
        is_current = false;
    }
    if (is_current) *path = *entry->path;
    pthread_mutex_unlock(&table->path_lock);
    return is_current;
}

/* The caller holds `path_lock`. */
static void update_summary(chs_table *table, size_t endpoint_count) {
    chs_order_scope scope = CHS_ORDER_NEVER;
    int64_t window_parts = INT32_MAX;
    bool has_partition_key = false;
    bool has_views = false;
    bool has_mixed_layouts = false;
    uint64_t layout_hash = 0;
    for (size_t i = 0; i < endpoint_count; i++) {
        const chs_insert_path *path = table->paths[i].path;
        if (path == NULL) continue;
        if (path->order_scope < scope) scope = path->order_scope;
        if (path->window_parts < window_parts) window_parts = path->window_parts;
        has_partition_key |= path->has_partition_key;
        has_views |= (path->traits & CHS_INSERT_VIEWS) != 0;
        uint64_t hash = chs_part_layout_get_hash(&path->part_layout);
        has_mixed_layouts |= layout_hash != 0 && hash != layout_hash;
        layout_hash = hash;
    }
    /* An encoder is built for one scope, so a new scope invalidates it. */
    if (table->summary.window_parts != 0 && table->summary.order_scope != scope)
        table->generation++;
    if (table->max_partitions == CHS_UNLIMITED_PARTITIONS && table->summary.window_parts != 0 &&
        window_parts > table->summary.window_parts)
        table->max_partitions = table->summary.window_parts;
    table->summary.order_scope = scope;
    table->summary.has_partition_key = has_partition_key;
    table->summary.has_views = has_views;
    table->summary.part_layout_hash = has_mixed_layouts ? 0 : layout_hash;
    table->summary.window_parts = window_parts;
}

/* Swaps `change_query` with the cached one. */
static chsink_status load_path(chs_table *table, chs_session *session, chs_path_source source,
                               chs_insert_path *path, chs_buffer *change_query,
                               chsink_error *error) {
    chs_path_entry *entry = &table->paths[chs_session_get_endpoint_index(session)];
    pthread_mutex_lock(&table->path_lock);
    bool is_first_load = entry->path == NULL;
    uint64_t change_count = entry->change_count;
    pthread_mutex_unlock(&table->path_lock);
    bool should_sample_servers = source == CHS_PATH_SAMPLED;
    chs_snapshot_scope scope;
    chsink_status status =
        chs_table_begin_snapshot_scope(table, session, source == CHS_PATH_CACHED, &scope, error);
    if (status == CHSINK_OK)
        status = chs_insert_path_load(session, table->database, table->name, should_sample_servers,
                                      path, change_query, error);
    chs_table_end_snapshot_scope(session, &scope);
    CHS_TRY(status);
    /* Later, endpoints may differ for a moment, as when a table is exchanged on each in turn. */
    if (is_first_load) CHS_TRY(chs_table_check_identity(table, session, path, error));
    if (should_sample_servers && path->can_lose_part_on_crash &&
        (path->traits & downstream_traits) == 0)
        chs_session_get_endpoint(session)->is_single_server = !path->has_mixed_servers;

    pthread_mutex_lock(&table->path_lock);
    if (entry->path == NULL) entry->path = calloc(1, sizeof *path);
    bool is_stored = entry->path != NULL;
    if (is_stored) {
        if (!should_sample_servers) path->has_mixed_servers = entry->path->has_mixed_servers;
        if (source != CHS_PATH_CACHED) chs_table_exclude_existing_snapshots(table);
        *entry->path = *path;
        chs_buffer old_query = entry->change_query;
        entry->change_query = *change_query;
        *change_query = old_query;
        entry->loaded_ms = chs_get_monotonic_ms();
        entry->loaded_change_count = change_count;
        entry->is_sampled |= should_sample_servers;
        update_summary(table, chs_session_get_endpoint_count(session));
    }
    pthread_mutex_unlock(&table->path_lock);
    return is_stored ? CHSINK_OK : chs_fail_no_memory(error);
}

chsink_status chs_table_get_path(chs_table *table, chs_session *session, chs_path_source source,
                                 chs_insert_path *path, const chs_settings **settings,
                                 chsink_error *error) {
    CHS_TRY(chs_catalog_get_settings(table->catalog, session, settings, error));
    if (source != CHS_PATH_CACHED ||
        !copy_cached_path(table, chs_session_get_endpoint_index(session), path)) {
        chs_buffer change_query = {0};
        chsink_status status = load_path(table, session, source, path, &change_query, error);
        chs_buffer_free(&change_query);
        CHS_TRY(status);
    }
    chs_insert_path_apply_settings(path, *settings, table->is_exactly_once);
    return CHSINK_OK;
}

chsink_status chs_table_detect_path_change(chs_table *table, chs_session *session,
                                           const chs_insert_path *path, bool *has_changed,
                                           chsink_error *error) {
    *has_changed = false;
    if (path->recheck_scope == CHS_RECHECK_NOTHING) return CHSINK_OK;
    const chs_path_entry *entry = &table->paths[chs_session_get_endpoint_index(session)];
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, "SELECT * FROM (");
    pthread_mutex_lock(&table->path_lock);
    *has_changed = entry->path == NULL || entry->path->change_query_hash != path->change_query_hash;
    if (!*has_changed)
        chs_buffer_append(&sql, entry->change_query.data,
                          path->recheck_scope == CHS_RECHECK_SERVER ? path->server_query_size
                                                                    : entry->change_query.size);
    pthread_mutex_unlock(&table->path_lock);
    chs_buffer_append_string(&sql, ")");
    chs_query query = {chs_buffer_get_string(&sql), .settings = CHS_ALL_SHARDS};
    chsink_result *changes = NULL;
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK && !*has_changed) {
        status = chs_session_query(session, query, &changes, error);
        *has_changed = status != CHSINK_OK || chsink_result_rows(changes) > 0;
    }
    chsink_result_free(changes);
    chs_buffer_free(&sql);
    return status == CHSINK_ERR_SERVER ? CHSINK_OK : status;
}

bool chs_table_requires_ordered_inserts(const chs_table *table) {
    chs_order_scope scope = table->summary.order_scope;
    return scope == CHS_ORDER_ALWAYS ||
           (scope == CHS_ORDER_UNLESS_VERSIONED &&
            (!table->has_versioned_batches || table->has_unversioned_batches));
}

void chs_table_get_order_key(chs_table *table, chs_string_list *columns) {
    pthread_mutex_lock(&table->path_lock);
    for (size_t i = 0; i < table->path_count; i++) {
        const chs_insert_path *path = table->paths[i].path;
        if (path == NULL || path->order_scope != table->summary.order_scope) continue;
        if (path->order_key[0] != '\0')
            (void)chs_parse_identifier_list(path->order_key, ',', columns);
        break;
    }
    pthread_mutex_unlock(&table->path_lock);
}

size_t chs_table_get_batches_per_window(const chs_table *table, const chsink_config *config) {
    int64_t parts_per_batch =
        table->summary.has_partition_key ? table->confirmed_max_partitions : 1;
    int64_t batch_count = parts_per_batch > 0
                              ? table->summary.window_parts / config->writer_count / parts_per_batch
                              : 0;
    /* Of n concurrent batches, each overlaps with n - 1 earlier and n - 1 later ones. */
    return batch_count > 1 ? (size_t)(batch_count + 1) / 2 : 1;
}
