/*
 * Sends raw records that only the server can parse, such as Parquet or Values. The server would
 * silently wrap out-of-range values and drop unknown fields. So the sink first asks it for the
 * records' fields, and for values that do not fit, in requests that store nothing.
 */
#pragma once

#include "write/insert/statement.h"

typedef struct chs_verifier {
    chs_session *session;
    /* Sends one request. `is_check` is true for a range check, and false for the insert itself. */
    chsink_status (*send)(void *context, const chs_insert_plan *plan, chs_batch *batch,
                          bool is_check, chsink_error *error);
    void *context;
    bool *has_warned; /* set once the warning about an unverified batch has been logged */
} chs_verifier;

bool chs_can_verify_format(const char *format);

/*
 * Verifies and inserts `batch` once, without retries. A rejected record is reported as
 * CHSINK_ERR_SERVER, with CHS_SCOPE_ROW_SYNTAX in the session's failure.
 */
chsink_status chs_send_verified(const chs_verifier *verifier, const chs_insert_plan *plan,
                                chs_batch *batch, chsink_error *error);
