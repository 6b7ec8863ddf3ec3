/* Limits the warnings about failed requests to a few for each outage, and reports its end. */
#pragma once

#include "base/report.h"

enum { CHS_MAX_LOGGED_ERROR_CODES = 4 };

/* Shared by a sink's threads. `lock` guards every other field. */
typedef struct chs_outage_log {
    pthread_mutex_t lock;
    size_t retrying_count; /* requests that have failed and are not finished */
    size_t failure_count;  /* since the last recovery message */
    bool has_open_warning; /* a warning that no recovery message has followed */
    int64_t last_failure_ms;
    int64_t next_warning_ms;
    int64_t warning_interval_ms;
    int32_t logged_codes[CHS_MAX_LOGGED_ERROR_CODES]; /* each new code is logged at once */
    size_t logged_code_count;
} chs_outage_log;

void chs_outage_log_init(chs_outage_log *log);
void chs_outage_log_free(chs_outage_log *log);

/* Records a failure that will be retried. `operation` names the request in the warning. */
void chs_outage_log_add_failure(chs_outage_log *log, chs_report *report, bool is_first_attempt,
                                const char *operation, const chsink_error *error);

/* Ends a request that had a failure. `url` is the endpoint at which it succeeded, or NULL. */
void chs_outage_log_end_request(chs_outage_log *log, chs_report *report, const char *url);
