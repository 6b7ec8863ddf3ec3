/* Looks up the outcome of an in-doubt insert whose token may have been evicted. */
#pragma once

#include "base/token.h"
#include "client/session.h"

typedef enum chs_logged_outcome {
    CHS_LOGGED_UNKNOWN, /* the log cannot be read, or the insert may have stored a part of it */
    CHS_LOGGED_STORED,
    CHS_LOGGED_NOT_STORED
} chs_logged_outcome;

typedef struct chs_log_search {
    const chs_token *token;
    int64_t since_ms;
    /* The server flushes its log every few seconds. This also waits for inserts that still run. */
    bool should_wait_for_flush;
    /* Otherwise the insert may have reached a replica whose log is not read, or was lost. */
    bool is_single_table;
} chs_log_search;

/* Searches each endpoint's log for inserts under the token. */
chsink_status chs_query_log_find_insert(chs_session *session, chs_log_search search,
                                        chs_logged_outcome *outcome, chsink_error *error);
