#include "metadata/table_schema.h"

#include <stdlib.h>

#include "base/hash.h"
#include "metadata/catalog.h"
#include "metadata/table_snapshot.h"

/* The extra fields of the schema query. The schema is built from the fields before VERSION. */
enum {
    TIME_ZONE = CHS_FIRST_EXTRA_FIELD,
    HAS_INDEPENDENT_ARRAYS,
    VERSION,
    HOST_NAME,
    DEFINITION_HASH,
    NOW_MS
};

#define AS_SUBQUERY(expression)                                                                    \
    "(SELECT any(" expression                                                                      \
    ") FROM system.tables WHERE database = {p0:String} AND name = {p1:String})"

static const char extra_fields[] =
    CHS_TABLE_STATE_FIELDS(AS_SUBQUERY) ", toUnixTimestamp64Milli(now64())";

static chsink_status build_schema(const chs_table *table, chs_session *session,
                                  const chsink_result *columns, chs_schema **schema,
                                  chsink_error *error) {
    size_t column_count = chsink_result_rows(columns);
    chs_schema_column *descriptions = calloc(column_count, sizeof *descriptions);
    if (descriptions == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < column_count; i++) descriptions[i] = chs_column_list_get(columns, i);
    const chsink_config *config = chs_session_get_config(session);
    chs_value_rules rules = {.server_timezone = chs_result_get_string(columns, 0, TIME_ZONE),
                             .server_version = chs_result_get_string(columns, 0, VERSION),
                             .has_independent_arrays =
                                 chs_result_get_int(columns, 0, HAS_INDEPENDENT_ARRAYS) > 0,
                             .timezone = config->timezone,
                             .should_store_null_as_zero = config->should_replace_null_with_zero,
                             .should_accept_json_strings = config->is_json_as_string,
                             .should_ignore_unknown_fields = config->should_ignore_unknown_columns,
                             .are_columns_added = config->should_add_columns,
                             .date_order = config->date_order,
                             .has_decimal_comma = config->has_decimal_comma};
    chs_cached_query_context context = {chs_catalog_get_query_cache(table->catalog), session};
    chsink_status status = chs_schema_new(table->qualified_name, descriptions, column_count, &rules,
                                          chs_run_cached_query, &context, schema, error);
    free(descriptions);
    return status;
}

static bool is_same_schema(const chsink_result *a, const chsink_result *b) {
    bool is_same = chsink_result_rows(a) == chsink_result_rows(b);
    for (size_t row = 0; is_same && row < chsink_result_rows(a); row++)
        for (size_t column = 0; column < VERSION; column++)
            is_same &= strcmp(chs_result_get_string(a, row, column),
                              chs_result_get_string(b, row, column)) == 0;
    return is_same;
}

static uint64_t hash_field(const chsink_result *columns, size_t field) {
    return chs_hash_string(chs_result_get_string(columns, 0, field), 0);
}

/*
 * Invalidates the settings if another server responded, and the paths if the definition changed.
 * `snapshot` is the source of `columns`, or NULL.
 */
static void detect_changes(chs_table *table, size_t endpoint_index, const chsink_result *columns,
                           const chs_snapshot *snapshot) {
    chs_settings_cache_set_server(chs_catalog_get_settings_cache(table->catalog), endpoint_index,
                                  hash_field(columns, VERSION) ^ hash_field(columns, HOST_NAME));
    uint64_t hash = hash_field(columns, DEFINITION_HASH);
    pthread_mutex_lock(&table->path_lock);
    uint64_t old_hash = table->paths[endpoint_index].definition_hash;
    table->paths[endpoint_index].definition_hash = hash;
    if (snapshot == NULL || (old_hash != 0 && old_hash != hash))
        chs_table_exclude_existing_snapshots(table);
    if (snapshot != NULL)
        table->paths[endpoint_index].min_snapshot_ns = chs_snapshot_get_created_ns(snapshot);
    for (size_t i = 0; old_hash != hash && i < table->path_count; i++)
        table->paths[i].change_count += old_hash != 0 || i == endpoint_index;
    pthread_mutex_unlock(&table->path_lock);
}

/*
 * If `*columns` differ from the table's, builds a new schema and swaps the two results. Ignores
 * them if another thread's query began after `queried_ns`, or a slow response would hide a new
 * column.
 */
static chsink_status update_schema(chs_table *table, chs_session *session, chsink_result **columns,
                                   int64_t queried_ns, chsink_error *error) {
    pthread_mutex_t *lock = &table->schema_lock;
    pthread_mutex_lock(lock);
    bool is_unchanged = table->columns != NULL && is_same_schema(table->columns, *columns);
    if (is_unchanged && queried_ns > table->columns_queried_ns)
        table->columns_queried_ns = queried_ns;
    pthread_mutex_unlock(lock);
    if (is_unchanged) return CHSINK_OK;

    chs_schema *schema = NULL;
    CHS_TRY(build_schema(table, session, *columns, &schema, error));
    pthread_mutex_lock(lock);
    chs_schema *unused_schema = schema;
    if (queried_ns >= table->columns_queried_ns) {
        chsink_result *old_columns = table->columns;
        unused_schema = table->schema;
        table->schema = schema;
        table->columns = *columns;
        table->columns_queried_ns = queried_ns;
        table->generation++;
        *columns = old_columns;
    }
    pthread_mutex_unlock(lock);
    chs_schema_release(unused_schema);
    return CHSINK_OK;
}

chsink_status chs_table_refresh_schema(chs_table *table, chs_session *session,
                                       chsink_error *error) {
    chs_table_ref ref = {NULL, table->database, table->name};
    chsink_result *columns = NULL;
    /* The rest of an enclosing scope must not read older definitions. */
    chs_session_set_snapshot(session, NULL);
    int64_t queried_ns = chs_read_clock_ns(CLOCK_MONOTONIC);
    CHS_TRY(chs_query_columns(session, &ref, extra_fields, &columns, error));
    if (chsink_result_rows(columns) == 0 && table->create_query != NULL) {
        chsink_result_free(columns);
        CHS_TRY(chs_session_query(
            session, (chs_query){.sql = table->create_query, .is_verbatim = true}, NULL, error));
        CHS_TRY(chs_query_columns(session, &ref, extra_fields, &columns, error));
    }
    chsink_status status = CHSINK_OK;
    if (chsink_result_rows(columns) == 0) {
        status = chs_fail(error, table->generation > 0 ? CHSINK_ERR_UNAVAILABLE : CHSINK_ERR_SCHEMA,
                          "The table %s does not exist at %s, or the user has no grant on it.",
                          table->qualified_name, chs_session_get_url(session));
        error->server_code = CHS_CODE_UNKNOWN_TABLE;
    } else {
        table->paths[chs_session_get_endpoint_index(session)].clock_offset_ms =
            chs_result_get_int(columns, 0, NOW_MS) - chs_get_monotonic_ms();
        detect_changes(table, chs_session_get_endpoint_index(session), columns, NULL);
        status = update_schema(table, session, &columns, queried_ns, error);
    }
    chsink_result_free(columns);
    if (status == CHSINK_OK) table->schema_refreshed_ms = chs_get_monotonic_ms();
    return status;
}

/* Builds the result of the schema query, without NOW_MS, from the rows of a snapshot. */
static chsink_status read_snapshot_columns(const chs_table *table, chs_session *session,
                                           const chsink_result *table_state,
                                           chsink_result **columns, chsink_error *error) {
    chsink_result *rows = NULL;
    CHS_TRY(chs_query_columns(session, &(chs_table_ref){NULL, table->database, table->name}, NULL,
                              &rows, error));
    *columns = chs_result_new(NOW_MS);
    for (size_t row = 0; *columns != NULL && row < chsink_result_rows(rows); row++) {
        chs_result_add_cells(*columns, rows, row, 0);
        chs_result_add_cells(*columns, table_state, 0, 0);
    }
    chsink_result_free(rows);
    return *columns != NULL ? chs_result_get_status(*columns, error) : chs_fail_no_memory(error);
}

chsink_status chs_table_load_schema(chs_table *table, chs_session *session,
                                    const chs_snapshot_scope *scope, chsink_error *error) {
    if (scope->snapshot == NULL) return chs_table_refresh_schema(table, session, error);
    chsink_result *columns = NULL;
    chsink_status status =
        read_snapshot_columns(table, session, scope->table_state, &columns, error);
    /* While the snapshot was loading, another thread may have read a newer schema. */
    bool is_usable = status == CHSINK_OK && chsink_result_rows(columns) > 0 &&
                     chs_table_accepts_snapshot(table, session, scope->snapshot);
    if (is_usable) {
        size_t endpoint_index = chs_session_get_endpoint_index(session);
        table->paths[endpoint_index].clock_offset_ms = scope->clock_offset_ms;
        detect_changes(table, endpoint_index, columns, scope->snapshot);
        status = update_schema(table, session, &columns,
                               chs_snapshot_get_created_ns(scope->snapshot), error);
    }
    chsink_result_free(columns);
    CHS_TRY(status);
    if (!is_usable) return chs_table_refresh_schema(table, session, error);
    table->schema_refreshed_ms = chs_snapshot_get_loaded_ms(scope->snapshot);
    return CHSINK_OK;
}

chsink_status chs_table_refresh_expired_schema(chs_table *table, chs_session *session,
                                               chsink_error *error) {
    int64_t refreshed_ms = table->schema_refreshed_ms;
    if (refreshed_ms != 0 && chs_get_monotonic_ms() - refreshed_ms <= CHS_METADATA_TTL_MS)
        return CHSINK_OK;
    chs_snapshot_scope scope;
    chsink_status status = chs_table_begin_snapshot_scope(table, session, true, &scope, error);
    if (status == CHSINK_OK) status = chs_table_load_schema(table, session, &scope, error);
    chs_table_end_snapshot_scope(session, &scope);
    return status;
}

void chs_table_invalidate_schema(chs_table *table) {
    pthread_mutex_lock(&table->path_lock);
    chs_table_exclude_existing_snapshots(table);
    pthread_mutex_unlock(&table->path_lock);
    table->schema_refreshed_ms = 0;
}

chs_schema *chs_table_acquire_schema(chs_table *table) {
    pthread_mutex_lock(&table->schema_lock);
    chs_schema *schema = table->schema != NULL ? chs_schema_retain(table->schema) : NULL;
    pthread_mutex_unlock(&table->schema_lock);
    return schema;
}
