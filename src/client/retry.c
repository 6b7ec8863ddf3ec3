/* Retries with exponential backoff, and failover between endpoints. */
#include <inttypes.h>

#include "client/session.h"

enum { INITIAL_BACKOFF_MS = 100, MAX_BACKOFF_MS = 4000, MAX_BACKOFF_DOUBLINGS = 5 };

/* Subtracts up to a quarter as jitter, so that writers do not retry in step. */
static int64_t compute_backoff_ms(int64_t retry_count) {
    int64_t backoff_ms = retry_count <= MAX_BACKOFF_DOUBLINGS
                             ? (int64_t)INITIAL_BACKOFF_MS << retry_count
                             : MAX_BACKOFF_MS;
    return backoff_ms - chs_read_clock_ns(CLOCK_MONOTONIC) / 1000 % (backoff_ms / 4);
}

/* A failover to an available endpoint is immediate, and does not count as a retry. */
static chsink_status run_attempts(chs_session *session, const char *operation,
                                  chs_retry_limit limit, chs_attempt_function attempt,
                                  void *context, size_t *failure_count, chsink_error *error) {
    chs_client *client = chs_session_get_client(session);
    const chsink_config *config = chs_client_get_config(client);
    int64_t deadline_ms = 0;
    int64_t retry_count = 0;
    size_t failover_count = 0;
    for (;;) {
        chs_session_set_endpoint_index(session, chs_client_select_endpoint(client));
        chs_session_set_failure(session, (chs_failure){0});
        chsink_status status = attempt(session, context, error);
        if (status != CHSINK_ERR_UNAVAILABLE) return status;
        bool should_fail_over = chs_session_get_failure(session)->is_endpoint_down &&
                                ++failover_count < chs_client_get_endpoint_count(client) &&
                                chs_client_has_available_endpoint(client);
        int64_t now_ms = chs_get_monotonic_ms();
        if (retry_count == 0)
            deadline_ms = chs_compute_deadline_ms(now_ms, config->retry_timeout_ms);
        int64_t remaining_ms = deadline_ms - now_ms;
        if (!should_fail_over && (retry_count == limit.max_retries || remaining_ms <= 0)) {
            chs_error_prepend(error, "%s failed, and %" PRId64 " retries did not help (%s). ",
                              operation, retry_count,
                              remaining_ms <= 0 ? "sink.retry-timeout" : limit.option_name);
            return status;
        }
        chs_outage_log_add_failure(chs_client_get_outage_log(client), chs_client_get_report(client),
                                   (*failure_count)++ == 0, operation, error);
        if (should_fail_over) continue;
        int64_t backoff_ms = compute_backoff_ms(retry_count++);
        CHS_TRY(chs_sleep(chs_session_get_waiter(session),
                          backoff_ms < remaining_ms ? backoff_ms : remaining_ms, error));
        failover_count = 0;
    }
}

chsink_status chs_session_retry(chs_session *session, const char *operation,
                                chs_attempt_function attempt, void *context, chsink_error *error) {
    return chs_session_retry_with_limit(session, operation, (chs_retry_limit){CHS_UNSET, NULL},
                                        attempt, context, error);
}

chsink_status chs_session_retry_with_limit(chs_session *session, const char *operation,
                                           chs_retry_limit limit, chs_attempt_function attempt,
                                           void *context, chsink_error *error) {
    if (limit.max_retries == CHS_UNSET)
        limit = (chs_retry_limit){chs_session_get_config(session)->max_retries, "sink.max-retries"};
    size_t failure_count = 0;
    chsink_status status =
        run_attempts(session, operation, limit, attempt, context, &failure_count, error);
    if (failure_count > 0)
        chs_outage_log_end_request(chs_client_get_outage_log(chs_session_get_client(session)),
                                   chs_session_get_report(session),
                                   status == CHSINK_OK ? chs_session_get_url(session) : NULL);
    return status;
}
