#include "client/session.h"

#include <stdlib.h>

/* Bounds the resends of one request if the secret's file differs on every read. */
enum { MAX_LOGIN_RESEND_COUNT = 3 };

struct chs_session {
    chs_client *client;
    chs_waiter waiter;
    size_t endpoint_index;
    chs_failure failure;
    struct chs_snapshot *snapshot;
    chs_connection *connection; /* NULL until a request needs it */
    chs_buffer secret;          /* with which `connection` logs in */
};

chs_session *chs_session_new(chs_client *client, chs_waiter waiter) {
    chs_session *session = malloc(sizeof *session);
    if (session != NULL) *session = (chs_session){.client = client, .waiter = waiter};
    return session;
}

void chs_session_free(chs_session *session) {
    if (session == NULL) return;
    chs_connection_free(session->connection);
    chs_buffer_free(&session->secret);
    free(session);
}

void chs_session_disconnect(chs_session *session) {
    chs_connection_free(session->connection);
    session->connection = NULL;
}

void chs_session_set_client(chs_session *session, chs_client *client) {
    session->client = client;
    session->endpoint_index = 0;
    session->snapshot = NULL;
}

chs_client *chs_session_get_client(const chs_session *session) { return session->client; }
chs_waiter chs_session_get_waiter(const chs_session *session) { return session->waiter; }
chs_connection *chs_session_get_connection(const chs_session *session) {
    return session->connection;
}
size_t chs_session_get_endpoint_index(const chs_session *session) {
    return session->endpoint_index;
}

void chs_session_set_endpoint_index(chs_session *session, size_t index) {
    session->endpoint_index = index;
}

chs_endpoint *chs_session_get_endpoint(const chs_session *session) {
    return chs_client_get_endpoint(session->client, session->endpoint_index);
}

struct chs_snapshot *chs_session_get_snapshot(const chs_session *session) {
    return session->snapshot;
}

void chs_session_set_snapshot(chs_session *session, struct chs_snapshot *snapshot) {
    session->snapshot = snapshot;
}

const char *chs_session_get_url(const chs_session *session) {
    return chs_string_list_get(&chs_session_get_config(session)->urls, session->endpoint_index);
}

const chs_failure *chs_session_get_failure(const chs_session *session) { return &session->failure; }

void chs_session_set_failure(chs_session *session, chs_failure failure) {
    session->failure = failure;
}

static void build_url(const chs_session *session, const chs_request *request, chs_buffer *url) {
    const char *base_url = chs_session_get_url(session);
    bool has_path = strchr(strstr(base_url, "//") + 2, '/') != NULL;
    /* While it streams rows, the server could send HTTP 200 first and fail afterwards. */
    chs_buffer_printf(url, "%s%s?wait_end_of_query=%d", base_url, has_path ? "" : "/",
                      request->is_streamed ? request->is_buffered_by_server
                                           : request->expects_rows);
    /* Some settings, such as role and max_query_size, take effect only in the URL. */
    const chs_string_list *settings = &chs_session_get_config(session)->server_settings;
    for (size_t i = 0; i < chs_string_list_get_count(settings); i += 2)
        chs_url_add_parameter(url, chs_string_list_get(settings, i),
                              chs_string_list_get(settings, i + 1));
    chs_buffer_append_string(url, request->parameters);
}

static chsink_status open_connection(chs_session *session, chsink_error *error) {
    CHS_TRY(chs_secret_store_get(chs_client_get_secret_store(session->client), &session->secret,
                                 error));
    return chs_connection_new(chs_session_get_config(session),
                              chs_buffer_get_string(&session->secret), session->waiter,
                              &session->connection, error);
}

static chsink_status post_once(chs_session *session, const chs_request *request,
                               chsink_bytes *response, chsink_error *error) {
    chs_client *client = session->client;
    chs_failure *failure = &session->failure;
    *failure = (chs_failure){.wrote_nothing = true};
    int64_t delay_ms = chs_client_get_request_delay_ms(client, session->endpoint_index);
    if (delay_ms > 0) CHS_TRY(chs_sleep(session->waiter, delay_ms, error));
    if (session->connection == NULL) CHS_TRY(open_connection(session, error));
    chs_buffer url = {0};
    build_url(session, request, &url);
    const char *url_text = chs_buffer_get_string(&url);
    chsink_status status = chs_buffer_get_status(&url, error);
    if (status == CHSINK_OK) {
        status =
            chs_connection_post(session->connection, url_text, request, response, failure, error);
        chs_client_defer_requests(client, session->endpoint_index, failure->retry_after_ms);
        chs_client_record_health(client, session->endpoint_index, !failure->is_endpoint_down);
    }
    chs_buffer_free(&url);
    return status;
}

chsink_status chs_session_post(chs_session *session, const chs_request *request,
                               chsink_bytes *response, chsink_error *error) {
    chs_secret_store *store = chs_client_get_secret_store(session->client);
    /* A request whose login failed was not executed, so resending it cannot duplicate rows. */
    for (int resend_count = 0;; resend_count++) {
        chsink_status status = post_once(session, request, response, error);
        if (session->failure.cause != CHS_CAUSE_LOGIN_FAILED ||
            !chs_secret_store_reload(store, chs_buffer_get_string(&session->secret), error) ||
            resend_count == MAX_LOGIN_RESEND_COUNT)
            return status;
        chs_session_disconnect(session);
    }
}
