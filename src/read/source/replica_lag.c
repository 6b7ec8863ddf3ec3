#include "read/source/replica_lag.h"

#include <inttypes.h>
#include <stdio.h>

/*
 * {p2} is the source's age in seconds. Later inserts are ignored, so that a replica of a table that
 * is being written passes too. A read-only replica cannot know what it lacks.
 */
static const char LAG_QUERY[] =
    "SELECT is_readonly, (SELECT count() FROM system.replication_queue "
    "WHERE database = {p0:String} AND table = {p1:String} AND type IN ('GET_PART', 'ATTACH_PART') "
    "AND source_replica != replica_name AND create_time <= now() - toInt64({p2:String})) "
    "FROM system.replicas WHERE database = {p0:String} AND table = {p1:String}";

enum { IS_READ_ONLY, MISSING_PART_COUNT };

static chsink_status fail_stale_replica(const chsink_source *source, chs_session *session,
                                        const chsink_result *result, chsink_error *error) {
    chs_client_record_health(chs_session_get_client(session),
                             chs_session_get_endpoint_index(session), false);
    chs_session_set_failure(session, (chs_failure){.is_retriable = true, .is_endpoint_down = true});
    return chs_fail(error, CHSINK_ERR_UNAVAILABLE,
                    "The replica of %.200s at %s may lack rows: is_readonly=%s, and its "
                    "system.replication_queue has %s parts to fetch. To read it anyway, set "
                    "scan.allow-stale-replicas=true.",
                    chs_schema_get_table_name(source->relation.schema),
                    chs_session_get_url(session), chs_result_get_string(result, 0, IS_READ_ONLY),
                    chs_result_get_string(result, 0, MISSING_PART_COUNT));
}

chsink_status chs_source_check_replica_lag(chsink_source *source, chs_session *session,
                                           chsink_error *error) {
    const chs_string_list *table = &source->relation.replicated_table;
    if (chs_string_list_get_count(table) == 0 || source->is_replica_lag_hidden ||
        source->runtime->config->allows_stale_replicas)
        return CHSINK_OK;
    char age_seconds[sizeof "-9223372036854775808"];
    (void)snprintf(age_seconds, sizeof age_seconds, "%" PRId64, chs_source_get_age_seconds(source));
    chs_query query = {LAG_QUERY, CHS_PARAMETERS(chs_string_list_get(table, 0),
                                                 chs_string_list_get(table, 1), age_seconds)};
    chsink_result *result = NULL;
    chsink_status status = chs_session_query(session, query, &result, error);
    if (status == CHSINK_ERR_SERVER && error->server_code == CHS_CODE_ACCESS_DENIED) {
        source->is_replica_lag_hidden = true;
        chs_log_warning(&source->runtime->report,
                        "The scan of %s can miss rows on a lagging replica. Grant SELECT on "
                        "system.replicas and system.replication_queue, or set "
                        "scan.allow-stale-replicas=true.",
                        chs_schema_get_table_name(source->relation.schema));
        return CHSINK_OK;
    }
    CHS_TRY(status);
    if (chsink_result_rows(result) > 0 && (chs_result_get_int(result, 0, IS_READ_ONLY) != 0 ||
                                           chs_result_get_int(result, 0, MISSING_PART_COUNT) != 0))
        status = fail_stale_replica(source, session, result, error);
    chsink_result_free(result);
    return status;
}
