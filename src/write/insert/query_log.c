#include "write/insert/query_log.h"

#include <inttypes.h>
#include <stdio.h>

/* ClickHouse's default flush interval, plus a second. */
enum { FLUSH_INTERVAL_MS = 8500 };

enum { TIMEOUT_MS = 20000, POLL_INTERVAL_MS = 500, CLOCK_SKEW_SECONDS = 600 };

/* The columns of the query's one row. */
enum { FINISHED_COUNT, RUNNING_COUNT, PARTIAL_COUNT, MARKER_COUNT, IS_SAMPLED };

typedef struct log_summary {
    bool is_readable; /* at some endpoint */
    bool has_finished;
    bool is_pending; /* an insert is running, or the log may lack its entries */
    bool is_inconclusive;
} log_summary;

/* The query contains `marker`, so once it finds itself, the log has every earlier entry. */
static void format_query(char *sql, size_t size, const chs_token *token, const chs_token *marker,
                         int64_t since_ms) {
    (void)snprintf(
        sql, size,
        "WITH query_kind = 'Insert' AND position(query, '%s') > 0 AS is_insert, "
        "now() - %" PRId64 " AS since SELECT countIf(is_insert AND type = 'QueryFinish'), "
        "countIf(is_insert AND type = 'QueryStart') - "
        "countIf(is_insert AND type IN ('QueryFinish', 'ExceptionWhileProcessing')), "
        "countIf(is_insert AND type = 'ExceptionWhileProcessing' AND written_rows > 0 AND "
        "exception_code != %d), countIf(position(query, '%s') > 0), "
        "getSetting('log_queries_probability') < 1 FROM system.query_log "
        "WHERE event_date >= toDate(since) - 1 AND event_time >= since AND is_initial_query",
        token->text, (chs_get_monotonic_ms() - since_ms) / 1000 + CLOCK_SKEW_SECONDS,
        CHS_CODE_TOO_MANY_PARTS, marker->text);
}

static chsink_status read_endpoint_log(chs_session *session, const char *sql, log_summary *summary,
                                       chsink_error *error) {
    chsink_result *counts = NULL;
    chsink_status status = chs_session_query(session, (chs_query){.sql = sql}, &counts, error);
    if (status != CHSINK_OK) {
        summary->is_inconclusive = true;
        return status == CHSINK_ERR_SERVER || status == CHSINK_ERR_UNAVAILABLE ? CHSINK_OK : status;
    }
    summary->is_readable = true;
    summary->has_finished |= chs_result_get_int(counts, 0, FINISHED_COUNT) > 0;
    summary->is_pending |= chs_result_get_int(counts, 0, RUNNING_COUNT) > 0 ||
                           chs_result_get_int(counts, 0, MARKER_COUNT) == 0;
    summary->is_inconclusive |= chs_result_get_int(counts, 0, PARTIAL_COUNT) > 0 ||
                                chs_result_get_int(counts, 0, IS_SAMPLED) != 0;
    chsink_result_free(counts);
    return CHSINK_OK;
}

static chsink_status read_logs(chs_session *session, const char *sql, log_summary *summary,
                               chsink_error *error) {
    size_t current_index = chs_session_get_endpoint_index(session);
    chsink_status status = CHSINK_OK;
    for (size_t i = 0; status == CHSINK_OK && i < chs_session_get_endpoint_count(session); i++) {
        chs_session_set_endpoint_index(session, i);
        if (i == current_index ||
            chs_client_is_endpoint_available(chs_session_get_client(session), i))
            status = read_endpoint_log(session, sql, summary, error);
        else
            summary->is_inconclusive = true;
    }
    chs_session_set_endpoint_index(session, current_index);
    return status;
}

chsink_status chs_query_log_find_insert(chs_session *session, chs_log_search search,
                                        chs_logged_outcome *outcome, chsink_error *error) {
    chs_token marker;
    CHS_TRY(chs_token_generate(&marker, error));
    char sql[1024];
    format_query(sql, sizeof sql, search.token, &marker, search.since_ms);
    int64_t started_ms = chs_get_monotonic_ms();
    for (;;) {
        log_summary summary = {.is_inconclusive = !search.is_single_table};
        CHS_TRY(read_logs(session, sql, &summary, error));
        int64_t waited_ms = chs_get_monotonic_ms() - started_ms;
        /* Behind a balancer, one server's flush says nothing about the others'. */
        bool should_wait_for_other_servers =
            !search.is_single_table && summary.is_readable && waited_ms < FLUSH_INTERVAL_MS;
        bool is_pending =
            search.should_wait_for_flush && (summary.is_pending || should_wait_for_other_servers);
        if (summary.has_finished || !is_pending || waited_ms >= TIMEOUT_MS) {
            *outcome = summary.has_finished                    ? CHS_LOGGED_STORED
                       : summary.is_inconclusive || is_pending ? CHS_LOGGED_UNKNOWN
                                                               : CHS_LOGGED_NOT_STORED;
            return CHSINK_OK;
        }
        CHS_TRY(chs_sleep(chs_session_get_waiter(session), POLL_INTERVAL_MS, error));
    }
}
