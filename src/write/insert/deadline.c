#include "write/insert/deadline.h"

#include <inttypes.h>
#include <stdio.h>

#include "metadata/insert_path/table_identity.h"
#include "metadata/table_schema.h"
#include "types/sql.h"

/* A retry waits this long, so it starts short, and doubles when a slow upload misses it. */
enum { INITIAL_TIME_LIMIT_MS = 2000, MAX_DOUBLINGS = 8 };

static int64_t get_time_limit_ms(const chs_table *table) {
    return (int64_t)INITIAL_TIME_LIMIT_MS << table->deadline_doubling_count;
}

chsink_status chs_deadline_start(chs_table *table, chs_session *session, chs_deadline *deadline,
                                 chsink_error *error) {
    const chs_path_entry *entry = &table->paths[chs_session_get_endpoint_index(session)];
    if (entry->clock_offset_ms == 0) CHS_TRY(chs_table_refresh_schema(table, session, error));
    int64_t offset_ms = entry->clock_offset_ms;
    /* Older releases give the time of a block only in seconds. */
    deadline->server_seconds =
        (chs_get_monotonic_ms() + offset_ms + get_time_limit_ms(table)) / 1000 + 1;
    deadline->local_ms = deadline->server_seconds * 1000 - offset_ms;
    return CHSINK_OK;
}

bool chs_deadline_extend(chs_table *table) {
    int doubling_count = table->deadline_doubling_count;
    if (doubling_count < MAX_DOUBLINGS) table->deadline_doubling_count = doubling_count + 1;
    chs_table_invalidate_schema(table); /* the server's clock may have been set */
    return doubling_count < MAX_DOUBLINGS;
}

void chs_deadline_record_success(chs_table *table, const chs_deadline *deadline) {
    int doubling_count = table->deadline_doubling_count;
    if (doubling_count > 0 &&
        deadline->local_ms - chs_get_monotonic_ms() > get_time_limit_ms(table) / 8 * 7)
        table->deadline_doubling_count = doubling_count - 1;
}

int64_t chs_get_previous_sink_deadline_ms(const chs_table *table) {
    return table->created_ms + INITIAL_TIME_LIMIT_MS + 1000;
}

/* The query id needs no grant, and system.processes works where a proxy replaces that id. */
static chsink_status check_not_running(const chs_table *table, chs_session *session,
                                       int64_t deadline_ms, const char *query_id,
                                       chsink_error *error) {
    char sql[200];
    (void)snprintf(sql, sizeof sql,
                   "SELECT count() FROM system.processes WHERE startsWith(query, {p0:String}) AND "
                   "elapsed * 1000 >= %" PRId64,
                   chs_get_monotonic_ms() - deadline_ms);
    chs_buffer prefix = {0};
    chs_buffer_append_string(&prefix, "INSERT INTO ");
    chs_sql_append_table(&prefix, table->database, table->name);
    chs_query query = {sql, CHS_PARAMETERS(chs_buffer_get_string(&prefix)), .query_id = query_id};
    chsink_result *count = NULL;
    chsink_status status = chs_buffer_get_status(&prefix, error);
    if (status == CHSINK_OK) status = chs_session_query(session, query, &count, error);
    if (status == CHSINK_OK && chs_result_get_int(count, 0, 0) > 0) {
        status = chs_fail(error, CHSINK_ERR_UNAVAILABLE,
                          "%s still runs an earlier insert into %s, which could overwrite later "
                          "rows.",
                          chs_session_get_url(session), table->qualified_name);
        error->server_code = CHS_CODE_QUERY_ID_IS_RUNNING;
    }
    chsink_result_free(count);
    chs_buffer_free(&prefix);
    return status == CHSINK_ERR_SERVER ? CHSINK_OK : status;
}

chsink_status chs_wait_for_abandoned_inserts(const chs_table *table, chs_session *session,
                                             int64_t deadline_ms, const chs_token *first_token,
                                             chsink_error *error) {
    int64_t remaining_ms = deadline_ms - chs_get_monotonic_ms();
    if (remaining_ms > 0) CHS_TRY(chs_sleep(chs_session_get_waiter(session), remaining_ms, error));
    char query_id[64];
    (void)snprintf(query_id, sizeof query_id, "chsink-%s-0", first_token->text);
    for (size_t i = 0; i < CHS_BALANCER_SAMPLE_COUNT; i++) {
        /* A TCP balancer chooses a server only for a new connection. */
        chs_session_disconnect(session);
        CHS_TRY(check_not_running(table, session, deadline_ms, query_id, error));
    }
    return CHSINK_OK;
}
