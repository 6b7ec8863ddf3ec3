/* One thread's HTTP connection to ClickHouse. It makes single attempts, and never retries. */
#pragma once

#include "base/clock.h"
#include "client/failure.h"
#include "config/config.h"

typedef struct chs_connection chs_connection;

typedef struct chs_request {
    const char *parameters;    /* URL parameters, each as "&name=value" */
    const chsink_bytes *parts; /* the body */
    size_t part_count;
    chs_codec codec; /* with which `parts` are compressed already */
    bool expects_rows;
    /* May be NULL. Called once a second while the response is overdue; true fails the request. */
    bool (*should_abandon)(void *context);
    void *abandon_context;
    int64_t *written_row_count; /* may be NULL; set if the response has it, views included */

    /* A streamed request succeeds once its body begins; chs_connection_receive reads that. */
    bool is_streamed;
    bool is_buffered_by_server; /* streamed, but only after the query has succeeded */
    chs_codec accepted_codec;   /* for a streamed response */
} chs_request;

typedef struct chs_response_headers {
    chs_codec codec;
    bool has_unknown_encoding;
    bool has_length;
    bool is_chunked;
    bool is_from_proxy;     /* it has a header that ClickHouse does not send */
    char exception_tag[65]; /* delimits an exception in the body, from 25.11; else empty */
} chs_response_headers;

/* `config` must outlive the connection. `secret`, the password or access token, is copied. */
chsink_status chs_connection_new(const chsink_config *config, const char *secret, chs_waiter waiter,
                                 chs_connection **connection, chsink_error *error);
void chs_connection_free(chs_connection *connection); /* accepts NULL */

/*
 * `url` includes the request's parameters. Returns CHSINK_ERR_UNAVAILABLE if a retry may help, and
 * classifies any failure in `failure`. `*response` is valid until the next request.
 */
chsink_status chs_connection_post(chs_connection *connection, const char *url,
                                  const chs_request *request, chsink_bytes *response,
                                  chs_failure *failure, chsink_error *error);

/* Those of the last streamed request. */
const chs_response_headers *chs_connection_get_headers(const chs_connection *connection);

/*
 * Blocks for the next bytes of a streamed response, which are not decompressed and are valid until
 * the next call. There are none at its end. The socket is read only inside this call, so memory is
 * bounded and the server is throttled. Another request abandons the response.
 */
chsink_status chs_connection_receive(chs_connection *connection, chsink_bytes *chunk,
                                     chs_failure *failure, chsink_error *error);

/* Reports a ClickHouse exception, which `url` sent. `text` must not contain NUL bytes. */
chsink_status chs_fail_with_exception(const char *url, int32_t server_code, const char *text,
                                      chs_failure *failure, chsink_error *error);

/* Appends "&name=value", escaped, to a URL. */
void chs_url_add_parameter(chs_buffer *url, const char *name, const char *value);
