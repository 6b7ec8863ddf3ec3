#include "write/insert/replica_monitor.h"

enum { PROBE_TIMEOUT_MS = 3000, BALANCER_PROBE_COUNT = 3 };

typedef enum replica_state { STATE_UNKNOWN, STATE_WRITABLE, STATE_READ_ONLY } replica_state;

typedef struct probe_deadline {
    chs_waiter waiter;
    int64_t deadline_ms;
} probe_deadline;

static bool is_before_deadline(void *context) {
    const probe_deadline *limit = context;
    return chs_get_monotonic_ms() < limit->deadline_ms &&
           limit->waiter.keep_waiting(limit->waiter.context);
}

/* Uses a second session, because the monitored one is busy with the insert. */
static replica_state probe_replica(const chs_replica_monitor *monitor) {
    probe_deadline limit = {chs_session_get_waiter(monitor->session),
                            chs_get_monotonic_ms() + PROBE_TIMEOUT_MS};
    chs_session *session = chs_session_new(chs_session_get_client(monitor->session),
                                           (chs_waiter){is_before_deadline, &limit});
    if (session == NULL) return STATE_UNKNOWN;
    chs_session_set_endpoint_index(session, chs_session_get_endpoint_index(monitor->session));
    chs_query query = {monitor->probe == CHS_PROBE_KEEPER_SESSION
                           ? "SELECT zookeeperSessionUptime() = 0"
                           : "SELECT max(is_readonly) FROM system.replicas "
                             "WHERE database = {p0:String} AND table = {p1:String}",
                       CHS_PARAMETERS(monitor->table->database, monitor->table->name)};
    chsink_result *result = NULL;
    chsink_error error;
    replica_state state = STATE_UNKNOWN;
    if (chs_session_query(session, query, &result, &error) == CHSINK_OK)
        state = chs_result_get_int(result, 0, 0) != 0 ? STATE_READ_ONLY : STATE_WRITABLE;
    chsink_result_free(result);
    chs_session_free(session);
    return state;
}

chsink_status chs_replica_monitor_start(chs_replica_monitor *monitor, chs_session *session,
                                        const chs_table *table, chs_insert_path *path,
                                        chsink_error *error) {
    *monitor = (chs_replica_monitor){.session = session,
                                     .table = table,
                                     .probe = path->replica_probe,
                                     .has_shards = (path->traits & CHS_INSERT_SHARDS) != 0};
    /* Without deduplication, an abandoned insert that succeeds later would be a duplicate. */
    if (!path->deduplicates_everywhere || !path->has_deterministic_routing) {
        monitor->probe = CHS_PROBE_NONE;
        if (chs_session_get_endpoint_count(session) > 1) path->traits |= CHS_INSERT_FAILS_FAST;
    }
    chs_endpoint *endpoint = chs_session_get_endpoint(session);
    if (monitor->probe == CHS_PROBE_NONE || !endpoint->is_read_only) return CHSINK_OK;
    if (probe_replica(monitor) != STATE_READ_ONLY) {
        endpoint->is_read_only = false;
        return CHSINK_OK;
    }
    if (monitor->has_shards) {
        path->traits |= CHS_INSERT_AVOIDS_LOCAL_REPLICA;
        monitor->probe = CHS_PROBE_NONE;
        return CHSINK_OK;
    }
    chs_session_set_failure(
        session,
        (chs_failure){.is_retriable = true, .is_endpoint_down = true, .wrote_nothing = true});
    chs_client_record_health(chs_session_get_client(session),
                             chs_session_get_endpoint_index(session), false);
    return chs_fail(error, CHSINK_ERR_UNAVAILABLE, "%s: the replica of %s is read-only.",
                    chs_session_get_url(session), table->qualified_name);
}

/*
 * With one URL, resending only helps once a writable replica responds there too. The number of
 * probes varies, or a round-robin balancer could send every retry to the same replica.
 */
static bool has_writable_alternative(chs_replica_monitor *monitor) {
    int64_t probe_count = BALANCER_PROBE_COUNT + chs_read_clock_ns(CLOCK_MONOTONIC) / 1000 % 2;
    bool has_seen_writable = false;
    for (int64_t i = 0; i < probe_count; i++) {
        replica_state state = probe_replica(monitor);
        monitor->has_seen_read_only |= state == STATE_READ_ONLY;
        has_seen_writable |= state == STATE_WRITABLE;
        if (state == STATE_UNKNOWN) break;
    }
    return monitor->has_seen_read_only && has_seen_writable;
}

bool chs_replica_monitor_should_abandon(void *context) {
    chs_replica_monitor *monitor = context;
    if (monitor->probe == CHS_PROBE_NONE) return false;
    if (chs_session_get_endpoint_count(monitor->session) == 1 && !monitor->has_shards)
        return has_writable_alternative(monitor);
    if (probe_replica(monitor) != STATE_READ_ONLY) return false;
    monitor->has_seen_read_only = true;
    chs_session_get_endpoint(monitor->session)->is_read_only = true;
    return true;
}
