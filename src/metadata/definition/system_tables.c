#include "metadata/definition/system_tables.h"

#include <stdio.h>

#include "types/sql.h"

void chs_append_system_table(const chs_table_ref *ref, const char *system_table, chs_buffer *sql) {
    if (ref->cluster != NULL) {
        chs_buffer_append_string(sql, "cluster(");
        chs_sql_append_literal(sql, ref->cluster);
        chs_buffer_append_string(sql, ", ");
    }
    chs_buffer_printf(sql, "system.%s%s", system_table, ref->cluster != NULL ? ")" : "");
}

chsink_status chs_query_system_table(chs_session *session, const chs_table_ref *ref,
                                     const char *select_list, const char *system_table,
                                     const char *clauses, chsink_result **result,
                                     chsink_error *error) {
    chs_buffer sql = {0};
    chs_buffer_printf(&sql, "SELECT DISTINCT %s FROM ", select_list);
    chs_append_system_table(ref, system_table, &sql);
    chs_buffer_printf(&sql, " %s", clauses);
    chs_query query = {chs_buffer_get_string(&sql), CHS_PARAMETERS(ref->database, ref->table),
                       .settings = ref->cluster != NULL ? CHS_ALL_SHARDS : NULL};
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK)
        status = ref->cluster == NULL && strstr(query.sql, "{p") == NULL
                     ? chs_query_server_rows(session, query.sql, result, error)
                     : chs_session_query(session, query, result, error);
    chs_buffer_free(&sql);
    return status;
}

chsink_status chs_query_system_table_if_granted(chs_session *session, const chs_table_ref *ref,
                                                const char *select_list, const char *system_table,
                                                const char *clauses, chsink_result **result,
                                                chsink_error *error) {
    *result = NULL;
    chsink_status status =
        chs_query_system_table(session, ref, select_list, system_table, clauses, result, error);
    return status == CHSINK_ERR_SERVER ? CHSINK_OK : status;
}

static const char *get_table_name_column(const char *system_table) {
    return strcmp(system_table, "tables") == 0 ? "name" : "table";
}

/* The first row whose first field is not less than `name`. The server sorts strings bytewise. */
static size_t find_lower_bound(const chsink_result *rows, const char *name) {
    size_t low = 0;
    size_t high = chsink_result_rows(rows);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(chs_result_get_string(rows, middle, 0), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

chsink_status chs_find_snapshot_rows(chs_snapshot *snapshot, chs_session *session,
                                     const char *table, const char *select_list,
                                     const char *system_table, const char *order_by,
                                     chsink_result **result, chsink_error *error) {
    *result = NULL;
    const char *name_column = get_table_name_column(system_table);
    chs_buffer sql = {0};
    chs_buffer_printf(&sql, "SELECT %s, %s FROM system.%s WHERE database = {p0:String} ORDER BY ",
                      name_column, select_list, system_table);
    if (order_by != NULL)
        chs_buffer_printf(&sql, "%s, %s", name_column, order_by);
    else
        chs_buffer_append_string(&sql, "ALL");
    const char *text = chs_buffer_get_string(&sql);
    chs_snapshot_result cached = {0};
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_snapshot_query(snapshot, session, text, &cached, error);
    chs_buffer_free(&sql);
    if (status != CHSINK_OK || cached.rows == NULL) return status;
    size_t first_row = find_lower_bound(cached.rows, table);
    size_t end_row = first_row;
    while (end_row < chsink_result_rows(cached.rows) &&
           strcmp(chs_result_get_string(cached.rows, end_row, 0), table) == 0)
        end_row++;
    if (first_row == end_row) return CHSINK_OK;
    return chs_result_slice(cached.rows, first_row, end_row, 1, result, error);
}

chsink_status chs_query_table_rows(chs_session *session, const chs_table_ref *ref,
                                   const char *select_list, const char *system_table,
                                   const char *order_by, chsink_result **result,
                                   chsink_error *error) {
    chs_snapshot *snapshot = chs_snapshot_find_attached(session, ref->database);
    if (snapshot != NULL && ref->cluster == NULL) {
        CHS_TRY(chs_find_snapshot_rows(snapshot, session, ref->table, select_list, system_table,
                                       order_by, result, error));
        if (*result != NULL) return CHSINK_OK;
    }
    char clauses[128];
    (void)snprintf(clauses, sizeof clauses,
                   "WHERE database = {p0:String} AND %s = {p1:String} ORDER BY %s",
                   get_table_name_column(system_table), order_by != NULL ? order_by : "ALL");
    return chs_query_system_table(session, ref, select_list, system_table, clauses, result, error);
}

chsink_status chs_query_server_rows(chs_session *session, const char *sql, chsink_result **result,
                                    chsink_error *error) {
    chs_snapshot *snapshot = chs_snapshot_find_attached(session, NULL);
    chs_snapshot_result cached = {0};
    if (snapshot != NULL) CHS_TRY(chs_snapshot_query(snapshot, session, sql, &cached, error));
    if (cached.rows == NULL)
        return chs_session_query(session, (chs_query){.sql = sql}, result, error);
    return chs_result_slice(cached.rows, 0, chsink_result_rows(cached.rows), 0, result, error);
}
