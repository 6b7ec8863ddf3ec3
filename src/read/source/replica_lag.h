/* Keeps a scan from a replica that lacks rows which the table had when the source was opened. */
#pragma once

#include "read/source/source.h"

/*
 * One attempt, at the session's endpoint. Returns CHSINK_ERR_UNAVAILABLE for such a replica, so
 * that the caller's retry fails over or waits.
 */
chsink_status chs_source_check_replica_lag(chsink_source *source, chs_session *session,
                                           chsink_error *error);
