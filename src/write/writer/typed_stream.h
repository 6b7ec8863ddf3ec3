/* Streams of typed rows, which an encoder converts to Native columns as they are written. */
#pragma once

#include "write/writer/internal.h"

/* Makes one attempt, at the endpoint of `session`. */
chsink_status chs_typed_stream_open(chsink_stream *stream, chs_session *session,
                                    const chsink_stream_options *options, chsink_error *error);
void chs_typed_stream_free(chs_typed_stream *typed);
