/*
 * The decompressed body of a streamed response. It ends only if the response is complete: a
 * truncated body, or one that ends in a tagged exception, is an error.
 */
#pragma once

#include "client/session.h"

typedef struct chs_response_stream chs_response_stream;

/*
 * One attempt, at the session's endpoint. `request` must have `is_streamed` set. The session's next
 * request invalidates the stream.
 */
chsink_status chs_response_stream_open(chs_session *session, const chs_request *request,
                                       chs_response_stream **stream, chsink_error *error);
/* Closes the connection unless the response has ended. Accepts NULL. */
void chs_response_stream_close(chs_response_stream *stream);

/*
 * Blocks, and appends the next bytes to `output`, or none at the end. The last
 * CHS_MAX_EXCEPTION_BYTES before an error may be the text of an exception instead of rows.
 */
chsink_status chs_response_stream_read(chs_response_stream *stream, chs_buffer *output,
                                       chsink_error *error);

/*
 * For a body that the caller could not parse, as `error` says. Replaces `error` if the cause is an
 * exception or a truncation, and returns its status.
 */
chsink_status chs_response_stream_explain_error(chs_response_stream *stream, chsink_error *error);

/* Returns the number of bytes received since the previous call, before decompression. */
size_t chs_response_stream_take_received_bytes(chs_response_stream *stream);
