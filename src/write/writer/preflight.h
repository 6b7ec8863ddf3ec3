/* The checks that a stream's table must pass before its first row. */
#pragma once

#include "write/writer/internal.h"

/* Makes one attempt. Rejects settings and paths under which the guarantee cannot hold. */
chsink_status chs_preflight_check(const chsink_stream *stream, chs_table *table,
                                  chs_session *session, const chsink_stream_options *options,
                                  chsink_error *error);
