#include "write/insert/retry_state.h"

#include "write/insert/query_log.h"

/* An upper estimate of the insert rate of each other writer, and of all other jobs together. */
enum { INSERTS_PER_SECOND = 10 };

void chs_retry_mark_in_doubt(chs_retry_state *retry, const chs_session *session,
                             const chs_insert_path *path, int64_t started_ms) {
    if (!chs_retry_is_in_doubt(retry)) retry->in_doubt_since_ms = started_ms;
    retry->token_state = CHS_TOKEN_IN_DOUBT;
    retry->last_attempt.endpoint_index = chs_session_get_endpoint_index(session);
    retry->last_attempt.path_identity = chs_get_path_identity(path);
    retry->last_attempt.requires_same_identity =
        path->deduplicates && path->has_deterministic_routing && !path->has_unverified_replicas;
    retry->should_skip_log_flush = false;
    retry->has_undeduplicated_attempt |= !path->deduplicates_everywhere;
}

void chs_report_possible_duplicate(chs_report *report, const chs_table *table,
                                   const chs_batch *batch, chs_retry_state *retry,
                                   const char *reason) {
    if (!retry->may_duplicate)
        chs_log_warning(
            report,
            "%s: %zu rows may have been stored by the queries chsink-%s-* and are sent again, "
            "a possible duplicate: %s.",
            table->qualified_name, batch->row_count, batch->token.text, reason);
    retry->may_duplicate = true;
}

static chsink_status query_uptime(chs_session *session, const char *cluster, int64_t *uptime_ms,
                                  chsink_error *error) {
    chs_query query = {.sql = "SELECT uptime()"};
    if (*cluster != '\0')
        query = (chs_query){"SELECT min(seconds) FROM (SELECT uptime() AS seconds UNION ALL "
                            "SELECT uptime() FROM clusterAllReplicas({p0:String}, system.one))",
                            &cluster, 1, .settings = CHS_ALL_SHARDS};
    chsink_result *result = NULL;
    chsink_status status = chs_session_query(session, query, &result, error);
    *uptime_ms = status == CHSINK_OK ? chs_result_get_int(result, 0, 0) * 1000 : 0;
    chsink_result_free(result);
    return status == CHSINK_ERR_SERVER ? CHSINK_OK : status;
}

/* Whether a server of the path may have restarted since `since_ms`. */
static chsink_status detect_restart(chs_session *session, const chs_insert_path *path,
                                    int64_t since_ms, bool *has_restarted, chsink_error *error) {
    /* uptime() counts whole seconds. If that is inconclusive, its next increment decides. */
    int64_t deadline_ms = chs_get_monotonic_ms() + 1100;
    for (;;) {
        int64_t uptime_ms = 0;
        CHS_TRY(query_uptime(session, path->cluster, &uptime_ms, error));
        int64_t now_ms = chs_get_monotonic_ms();
        *has_restarted = uptime_ms < now_ms - since_ms;
        if (!*has_restarted || uptime_ms + 1000 <= now_ms - since_ms || now_ms > deadline_ms)
            return CHSINK_OK;
        CHS_TRY(chs_sleep(chs_session_get_waiter(session), CHS_CANCEL_POLL_INTERVAL_MS, error));
    }
}

static int64_t get_age_seconds(const chs_retry_state *retry) {
    return (chs_get_monotonic_ms() - retry->in_doubt_since_ms) / 1000;
}

/* The committer limits its own writer's parts, but other writers continue while it is down. */
static bool may_be_evicted(const chsink_config *config, const chs_table *table,
                           const chs_insert_path *path, const chs_retry_state *retry) {
    double part_count = path->has_partition_key ? (double)table->max_partitions : 1;
    double parts_per_second =
        INSERTS_PER_SECOND * (1 + (double)(config->writer_count - 1) * part_count);
    return part_count + parts_per_second * (double)(get_age_seconds(retry) + 1) >
           (double)path->window_parts;
}

/* Sets `*reason` unless the token, or else the server's log, rules a duplicate out. */
static chsink_status check_window(chs_session *session, const chs_table *table,
                                  const chs_insert_path *path, const chs_batch *batch,
                                  chs_retry_state *retry, bool *is_stored, const char **reason,
                                  chsink_error *error) {
    if (get_age_seconds(retry) >= path->window_seconds)
        *reason = "replicated_deduplication_window_seconds have passed";
    else if (table->is_exactly_once &&
             may_be_evicted(chs_session_get_config(session), table, path, retry))
        *reason = "its token may have left the deduplication window, and system.query_log does not "
                  "show whether it was stored";
    if (*reason == NULL || !table->is_exactly_once) return CHSINK_OK;
    chs_logged_outcome outcome = CHS_LOGGED_UNKNOWN;
    /* Shards are written in order, so the last shard's insert implies all others. */
    size_t last_shard = path->routing.shard_count > 0 ? path->routing.shard_count - 1 : 0;
    chs_token token = chs_shard_routing_get_token(&path->routing, last_shard, &batch->token);
    chs_log_search search = {.token = &token,
                             .since_ms = retry->in_doubt_since_ms,
                             .should_wait_for_flush = !retry->should_skip_log_flush,
                             .is_single_table =
                                 path->can_lose_part_on_crash &&
                                 (path->traits & (CHS_INSERT_VIEWS | CHS_INSERT_SHARDS)) == 0};
    CHS_TRY(chs_query_log_find_insert(session, search, &outcome, error));
    retry->should_skip_log_flush = true;
    *is_stored = outcome == CHS_LOGGED_STORED;
    if (outcome != CHS_LOGGED_UNKNOWN) *reason = NULL;
    return CHSINK_OK;
}

static chsink_status renew_token(chs_batch *batch, chs_retry_state *retry, chsink_error *error) {
    retry->token_state = CHS_TOKEN_RENEWED;
    return chs_token_generate(&batch->token, error);
}

chsink_status chs_review_retry(chs_session *session, const chs_table *table,
                               const chs_insert_path *path, chs_batch *batch,
                               chs_retry_state *retry, bool *is_stored, chsink_error *error) {
    const char *reason = NULL;
    if (!path->has_deterministic_routing) {
        chs_report_possible_duplicate(chs_session_get_report(session), table, batch, retry,
                                      "its rows might go to other shards or partitions this time");
        return renew_token(batch, retry, error);
    }
    if (path->deduplicates)
        CHS_TRY(check_window(session, table, path, batch, retry, is_stored, &reason, error));
    if (*is_stored) return CHSINK_OK;

    bool has_restarted = false;
    if (path->can_lose_part_on_crash)
        CHS_TRY(detect_restart(session, path, retry->in_doubt_since_ms, &has_restarted, error));
    if (has_restarted) {
        reason = "the server restarted, and may have kept its token but not its rows";
        retry->may_duplicate = false; /* so that each replaced token is logged */
    } else if (!path->deduplicates_everywhere || retry->has_undeduplicated_attempt) {
        reason = "the table does not deduplicate inserts";
    } else if (path->has_mixed_servers ||
               (retry->token_state == CHS_TOKEN_IN_DOUBT &&
                retry->last_attempt.path_identity != chs_get_path_identity(path))) {
        reason = "it may reach a server that does not share the deduplication state";
    }
    if (reason != NULL)
        chs_report_possible_duplicate(chs_session_get_report(session), table, batch, retry, reason);
    if (!has_restarted) return CHSINK_OK;
    if (retry->token_issuer == CHS_ISSUER_SENDER) return renew_token(batch, retry, error);
    retry->token_state = CHS_TOKEN_RENEWAL_REQUESTED;
    return chs_fail(error, CHSINK_ERR_CANCELLED, "%s.", reason);
}
