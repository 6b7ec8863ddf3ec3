/* Runs a query under the read settings, and streams its result as bytes or as decoded blocks. */
#pragma once

#include "client/response_stream.h"
#include "format/native/block_reader.h"
#include "read/query/read_settings.h"

typedef struct chs_read_query {
    chs_query query;               /* as used by chs_append_query_parameters */
    chsink_bytes sql;              /* may contain NUL bytes */
    unsigned traits;               /* chs_query_trait bits */
    const char *format;            /* the default output format, unless CHS_RETURNS_NATIVE is set */
    const char *max_replica_delay; /* in seconds, for CHS_LIMITS_REPLICA_DELAY */
} chs_read_query;

/* Returns `sql` without the semicolons and whitespace at its end, so that text can follow it. */
chsink_bytes chs_trim_statement(const char *sql);

/* One attempt, at the session's endpoint, which `settings` must belong to. */
chsink_status chs_start_query(chs_session *session, chs_read_settings *settings,
                              const chs_read_query *query, chs_response_stream **response,
                              chsink_error *error);

/* Zero-initialize it before use. */
typedef struct chs_result_stream {
    chs_response_stream *response; /* NULL unless it is open */
    chs_block_reader *reader;
    const chs_decoded_block *block; /* the current one; it has no rows at the end */
} chs_result_stream;

/* Like chs_start_query, and reads the first block. Close `stream` after a failure too. */
chsink_status chs_result_stream_open(chs_result_stream *stream, chs_session *session,
                                     chs_read_settings *settings, chs_read_query query,
                                     chsink_error *error);
/* Reads the next block. After an error, only close the stream. */
chsink_status chs_result_stream_advance(chs_result_stream *stream, chsink_error *error);
/* The stream can be opened again afterwards. */
void chs_result_stream_close(chs_result_stream *stream);

/* One attempt. The name and the type of each column of `sql`, as the rows of `*columns`. */
chsink_status chs_describe_query(chs_session *session, chs_query query, chsink_result **columns,
                                 chsink_error *error);
