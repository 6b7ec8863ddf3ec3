/* Asks the server, with DESCRIBE, for the names and types of the fields in raw records. */
#pragma once

#include "client/session.h"
#include "format/text/format.h"
#include "write/batch/batch.h"

/*
 * Sets `*fields` to one row per field: its name and its type. Sends only an excerpt of the decoded
 * `batch`, in the query text. CHSINK_ERR_SERVER: the server cannot infer the fields.
 */
chsink_status chs_describe_records(chs_session *session, const chs_format_traits *traits,
                                   const chs_batch *batch, chs_settings_view settings,
                                   chsink_result **fields, chsink_error *error);
