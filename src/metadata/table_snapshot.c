#include "metadata/table_snapshot.h"

#include "metadata/catalog.h"

enum {
    MIN_SINK_TABLES = 4,
    MIN_DEMAND = 16,
    /* Each table's own queries cost the server about as much as a snapshot of this many. */
    TABLES_PER_DEMAND = 128,
    MAX_DATABASE_TABLES = 20000
};

enum { TABLE_COUNT, NOW_MS };

static const char summary_query[] = "SELECT count(), toUnixTimestamp64Milli(now64()) "
                                    "FROM system.tables WHERE database = {p0:String}";

#define AS_IS(expression) expression

bool chs_table_accepts_snapshot(chs_table *table, const chs_session *session,
                                const chs_snapshot *snapshot) {
    pthread_mutex_lock(&table->path_lock);
    int64_t min_created_ns = table->paths[chs_session_get_endpoint_index(session)].min_snapshot_ns;
    pthread_mutex_unlock(&table->path_lock);
    return chs_snapshot_get_created_ns(snapshot) >= min_created_ns;
}

/* Leaves `scope->table_state` NULL if the table's own queries are cheaper, or are needed. */
static chsink_status load_table_state(chs_table *table, chs_session *session,
                                      chs_snapshot_scope *scope, chsink_error *error) {
    if (!chs_table_accepts_snapshot(table, session, scope->snapshot)) return CHSINK_OK;
    int64_t demand = chs_snapshot_increment_demand(scope->snapshot);
    if (demand < MIN_DEMAND) return CHSINK_OK;
    chs_snapshot_result summary;
    CHS_TRY(chs_snapshot_query(scope->snapshot, session, summary_query, &summary, error));
    if (summary.rows == NULL) return CHSINK_OK;
    int64_t table_count = chs_result_get_int(summary.rows, 0, TABLE_COUNT);
    if (table_count > MAX_DATABASE_TABLES || table_count > demand * TABLES_PER_DEMAND)
        return CHSINK_OK;
    scope->clock_offset_ms = chs_result_get_int(summary.rows, 0, NOW_MS) - summary.received_ms;

    /* This precedes the other queries, so the next hash differs if any of their rows is stale. */
    return chs_find_snapshot_rows(scope->snapshot, session, table->name,
                                  CHS_TABLE_STATE_FIELDS(AS_IS), "tables", NULL,
                                  &scope->table_state, error);
}

chsink_status chs_table_begin_snapshot_scope(chs_table *table, chs_session *session,
                                             bool is_allowed, chs_snapshot_scope *scope,
                                             chsink_error *error) {
    *scope = (chs_snapshot_scope){.outer_snapshot = chs_session_get_snapshot(session)};
    if (is_allowed && chs_catalog_get_table_count(table->catalog) >= MIN_SINK_TABLES)
        scope->snapshot = chs_snapshot_acquire(session, table->database,
                                               chs_catalog_get_invalidated_ns(table->catalog));
    chsink_status status =
        scope->snapshot != NULL ? load_table_state(table, session, scope, error) : CHSINK_OK;
    if (scope->table_state == NULL) {
        chs_snapshot_release(scope->snapshot);
        scope->snapshot = NULL;
    }
    chs_session_set_snapshot(session, scope->snapshot);
    return status;
}

void chs_table_end_snapshot_scope(chs_session *session, chs_snapshot_scope *scope) {
    chs_session_set_snapshot(session, scope->outer_snapshot);
    chs_snapshot_release(scope->snapshot);
    chsink_result_free(scope->table_state);
}

void chs_table_exclude_existing_snapshots(chs_table *table) {
    int64_t now_ns = chs_read_clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < table->path_count; i++) table->paths[i].min_snapshot_ns = now_ns + 1;
}
