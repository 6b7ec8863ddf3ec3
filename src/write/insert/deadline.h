/*
 * Keeps an abandoned attempt from overwriting later rows, in a table that keeps the row that
 * arrives last. The server rejects the statement after a deadline, and the sender waits until that
 * has passed and the attempt is not running.
 */
#pragma once

#include "base/token.h"
#include "metadata/catalog.h"

typedef struct chs_deadline {
    int64_t server_seconds; /* Unix time by the server's clock; 0 for no deadline */
    int64_t local_ms;       /* by chs_get_monotonic_ms; the server's clock has passed it by then */
} chs_deadline;

/* For an insert that is sent now. Queries the session's endpoint if its clock is unknown. */
chsink_status chs_deadline_start(chs_table *table, chs_session *session, chs_deadline *deadline,
                                 chsink_error *error);

/* Doubles the time that later inserts get. Returns false at the maximum. */
bool chs_deadline_extend(chs_table *table);

/* Undoes one doubling if the insert that had `deadline` needed only a fraction of the time. */
void chs_deadline_record_success(chs_table *table, const chs_deadline *deadline);

/* The `local_ms` of inserts by a sink that ended before `table` was first used. */
int64_t chs_get_previous_sink_deadline_ms(const chs_table *table);

/*
 * Sleeps until `deadline_ms`. Then fails with CHSINK_ERR_UNAVAILABLE and the server code
 * CHS_CODE_QUERY_ID_IS_RUNNING if a server at the endpoint still runs an insert into the table that
 * began by then, or the query id that `first_token` gives.
 */
chsink_status chs_wait_for_abandoned_inserts(const chs_table *table, chs_session *session,
                                             int64_t deadline_ms, const chs_token *first_token,
                                             chsink_error *error);
