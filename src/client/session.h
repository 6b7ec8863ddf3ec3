/*
 * One thread's handle on a chs_client: a connection, the endpoint that requests go to, and the
 * classification of the last failure. It is not a ClickHouse HTTP session, and is not thread-safe.
 */
#pragma once

#include "base/result.h"
#include "client/client.h"
#include "client/connection.h"

typedef struct chs_session chs_session;

/* Connects on the first request. `waiter` can cancel any wait. Returns NULL when out of memory. */
chs_session *chs_session_new(chs_client *client, chs_waiter waiter);
void chs_session_free(chs_session *session); /* accepts NULL */

/* Closes the connection, so that the next request opens a new one. */
void chs_session_disconnect(chs_session *session);

/*
 * Switches to a client whose options differ only in their URLs, and to its first endpoint. Open
 * connections stay open.
 */
void chs_session_set_client(chs_session *session, chs_client *client);
chs_client *chs_session_get_client(const chs_session *session);
chs_waiter chs_session_get_waiter(const chs_session *session);

static inline const chsink_config *chs_session_get_config(const chs_session *session) {
    return chs_client_get_config(chs_session_get_client(session));
}

static inline chs_report *chs_session_get_report(const chs_session *session) {
    return chs_client_get_report(chs_session_get_client(session));
}

static inline size_t chs_session_get_endpoint_count(const chs_session *session) {
    return chs_client_get_endpoint_count(chs_session_get_client(session));
}

/* The current endpoint, which the next request goes to. */
size_t chs_session_get_endpoint_index(const chs_session *session);
void chs_session_set_endpoint_index(chs_session *session, size_t index);
chs_endpoint *chs_session_get_endpoint(const chs_session *session);
const char *chs_session_get_url(const chs_session *session);

/* The cache that serves this session's metadata queries, or NULL. The session only stores it. */
struct chs_snapshot *chs_session_get_snapshot(const chs_session *session);
void chs_session_set_snapshot(chs_session *session, struct chs_snapshot *snapshot);

/* Describes the last request's failure, until the next request. */
const chs_failure *chs_session_get_failure(const chs_session *session);
/* For an attempt that the caller fails without a server error. */
void chs_session_set_failure(chs_session *session, chs_failure failure);

/* One attempt, at the current endpoint. `*response` is valid until the next request. */
chsink_status chs_session_post(chs_session *session, const chs_request *request,
                               chsink_bytes *response, chsink_error *error);

/* The connection of the last request, from which a streamed response is read. */
chs_connection *chs_session_get_connection(const chs_session *session);

/* ---- Queries with small results (query.c) ---- */

typedef struct chs_query {
    const char *sql;
    const char *const *parameters; /* the values of {p0:String}, {p1:String} and so on */
    size_t parameter_count;
    const char *settings;  /* such as ",a=1,b=2", for the SETTINGS clause; or NULL */
    const char *query_id;  /* or NULL */
    bool is_verbatim;      /* `sql` is not the sink's own SELECT, so no clause may be appended */
    const char *database;  /* for unqualified table names; or NULL */
    size_t max_query_size; /* overrides that setting, which no SETTINGS clause can; or 0 */
} chs_query;

/* Initializes the parameters of a chs_query from a list of strings. */
#define CHS_PARAMETERS(...)                                                                        \
    .parameters = (const char *const[]){__VA_ARGS__},                                              \
    .parameter_count = sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *)

/* The `settings` of a query that must fail if a shard is down, not return partial results. */
#define CHS_ALL_SHARDS ",skip_unavailable_shards=0"

/*
 * Appends ",name='value'" for each clickhouse.server.* option. Proxies such as chproxy drop URL
 * parameters, but not a statement's SETTINGS clause.
 */
void chs_append_user_settings(const chsink_config *config, chs_buffer *sql);

/* Appends the URL parameters for the query's id, database, size limit and {p<i>:Type} values. */
void chs_append_query_parameters(const chs_query *query, chs_buffer *url);

/* One attempt, at the current endpoint. `result` may be NULL. */
chsink_status chs_session_query(chs_session *session, chs_query query, chsink_result **result,
                                chsink_error *error);

/* ---- Retries and failover (retry.c) ---- */

typedef chsink_status (*chs_attempt_function)(chs_session *session, void *context,
                                              chsink_error *error);

/*
 * Calls `attempt` at one endpoint after another, until it returns a status other than
 * CHSINK_ERR_UNAVAILABLE or the retries are exhausted. `operation` names the work in messages.
 */
chsink_status chs_session_retry(chs_session *session, const char *operation,
                                chs_attempt_function attempt, void *context, chsink_error *error);

typedef struct chs_retry_limit {
    int64_t max_retries;
    const char *option_name; /* for messages */
} chs_retry_limit;

/* The same, but a `max_retries` other than CHS_UNSET overrides sink.max-retries. */
chsink_status chs_session_retry_with_limit(chs_session *session, const char *operation,
                                           chs_retry_limit limit, chs_attempt_function attempt,
                                           void *context, chsink_error *error);
