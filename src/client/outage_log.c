#include "client/outage_log.h"

#include "base/clock.h"

enum {
    MIN_WARNING_INTERVAL_MS = 30000,
    MAX_WARNING_INTERVAL_MS = 600000,
    /* Failures closer together than this are one outage, so a flapping server logs little too. */
    OUTAGE_GAP_MS = 60000
};

void chs_outage_log_init(chs_outage_log *log) {
    *log = (chs_outage_log){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void chs_outage_log_free(chs_outage_log *log) { pthread_mutex_destroy(&log->lock); }

/* Returns false if the code was logged before, or too many others were. */
static bool add_error_code(chs_outage_log *log, int32_t code) {
    for (size_t i = 0; i < log->logged_code_count; i++)
        if (log->logged_codes[i] == code) return false;
    if (log->logged_code_count == CHS_MAX_LOGGED_ERROR_CODES) return false;
    log->logged_codes[log->logged_code_count++] = code;
    return true;
}

void chs_outage_log_add_failure(chs_outage_log *log, chs_report *report, bool is_first_attempt,
                                const char *operation, const chsink_error *error) {
    int64_t now = chs_get_monotonic_ms();
    pthread_mutex_lock(&log->lock);
    if (log->last_failure_ms == 0 ||
        (log->retrying_count == 0 && now - log->last_failure_ms > OUTAGE_GAP_MS)) {
        log->logged_code_count = 0;
        log->next_warning_ms = now;
        log->warning_interval_ms = MIN_WARNING_INTERVAL_MS;
    }
    log->last_failure_ms = now;
    log->retrying_count += is_first_attempt;
    log->failure_count++;
    bool is_due = now >= log->next_warning_ms;
    if (is_due) {
        log->next_warning_ms = now + log->warning_interval_ms;
        if (log->warning_interval_ms < MAX_WARNING_INTERVAL_MS) log->warning_interval_ms *= 2;
    }
    if (add_error_code(log, error->server_code) || is_due) {
        log->has_open_warning = true;
        chs_log_warning(report, "%s failed and is retried (failed attempts so far: %zu). %s",
                        operation, log->failure_count, error->message);
    }
    pthread_mutex_unlock(&log->lock);
}

void chs_outage_log_end_request(chs_outage_log *log, chs_report *report, const char *url) {
    pthread_mutex_lock(&log->lock);
    if (--log->retrying_count == 0 && url != NULL && log->has_open_warning) {
        chs_log_info(report, "Recovered: requests to %s succeed (failed attempts before: %zu).",
                     url, log->failure_count);
        log->has_open_warning = false;
        log->failure_count = 0;
    }
    pthread_mutex_unlock(&log->lock);
}
