/* Streams of raw records. They are only split into rows here; worker threads parse them. */
#pragma once

#include "write/writer/internal.h"

/* Makes one attempt. Records are interpreted by `schema`, even after the table changes. */
chsink_status chs_raw_stream_open(chsink_stream *stream, chs_session *session, const char *format,
                                  chs_schema *schema, const chs_settings *settings,
                                  chsink_error *error);
void chs_raw_stream_free(chs_raw_stream *raw);
