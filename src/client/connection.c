#include "client/connection.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "client/curl_options.h"
#include "client/exception_text.h"
#include "format/compression/decompressor.h"

enum { MAX_RESPONSE_BYTES = 256 << 20, MAX_QUOTED_BYTES = 1500 };

/* A response must deliver this much within each socket_timeout, so that a trickle times out. */
enum { MIN_PROGRESS_BYTES = 64 * 1024 };

/* libcurl's default of 16 KiB would need a system call for every few hundred rows. */
enum { STREAM_BUFFER_BYTES = 256 * 1024 };

enum { ABANDON_CHECK_INTERVAL_MS = 1000 };

struct chs_connection {
    const chsink_config *config;
    chs_waiter waiter;
    CURLM *multi;
    CURL *curl;
    struct curl_slist *headers;
    char error_detail[CURL_ERROR_SIZE];

    /* The request in flight. */
    const chs_request *request;
    size_t part_index;
    size_t part_offset;
    bool has_sent_body;
    int64_t last_progress_ms;
    int32_t exception_code;
    bool has_summary_header;
    bool has_complete_headers;
    chs_buffer response;

    /* For a streamed response. */
    chs_response_headers response_headers;
    bool is_running;            /* `curl` is attached to `multi` */
    bool has_returned_response; /* the content of `response` was passed to the caller */
    CURLcode transfer_code;     /* once it is not running */
};

static size_t read_body(char *out, size_t size, size_t count, void *context) {
    chs_connection *connection = context;
    const chs_request *request = connection->request;
    if (request == NULL) return CURL_READFUNC_ABORT;
    size_t capacity = size * count;
    size_t filled_size = 0;
    while (filled_size < capacity && connection->part_index < request->part_count) {
        chsink_bytes part = request->parts[connection->part_index];
        size_t remaining_size = part.size - connection->part_offset;
        size_t copy_size =
            remaining_size < capacity - filled_size ? remaining_size : capacity - filled_size;
        if (copy_size > 0)
            memcpy(out + filled_size, (const char *)part.data + connection->part_offset, copy_size);
        filled_size += copy_size;
        connection->part_offset =
            copy_size == remaining_size ? 0 : connection->part_offset + copy_size;
        connection->part_index += copy_size == remaining_size;
    }
    connection->has_sent_body = true;
    connection->last_progress_ms = chs_get_monotonic_ms();
    return filled_size;
}

/*
 * When a reused connection is closed, libcurl resends the request by itself. The server may have
 * stored the first one, and only the sink knows whether the token is still valid, so seeks fail.
 */
static int reject_rewind(void *context, curl_off_t offset, int origin) {
    (void)offset;
    (void)origin;
    return ((chs_connection *)context)->has_sent_body ? CURL_SEEKFUNC_FAIL : CURL_SEEKFUNC_OK;
}

/* If `header` starts with `prefix`, copies its trimmed value, truncated to `capacity`. */
static bool match_header(chsink_bytes header, const char *prefix, char *value, size_t capacity) {
    if (!chs_has_prefix_ignoring_case(header, prefix)) return false;
    const char *start = (const char *)header.data + strlen(prefix);
    const char *end = (const char *)header.data + header.size;
    while (start < end && *start == ' ') start++;
    while (start < end && (unsigned char)end[-1] <= ' ') end--;
    (void)snprintf(value, capacity, "%.*s", (int)(end - start), start);
    return true;
}

static void read_stream_header(chsink_bytes header, chs_response_headers *headers) {
    char value[16];
    /* A status line also follows the headers of a proxy's CONNECT response. */
    if (chs_has_prefix_ignoring_case(header, "HTTP/")) *headers = (chs_response_headers){0};
    if (match_header(header, "Content-Encoding:", value, sizeof value)) {
        if (strcasecmp(value, "lz4") == 0) headers->codec = CHS_CODEC_LZ4;
        if (strcasecmp(value, "zstd") == 0) headers->codec = CHS_CODEC_ZSTD;
        headers->has_unknown_encoding =
            headers->codec == CHS_CODEC_NONE && strcasecmp(value, "identity") != 0;
    }
    (void)match_header(header, "X-ClickHouse-Exception-Tag:", headers->exception_tag,
                       sizeof headers->exception_tag);
    headers->has_length |= chs_has_prefix_ignoring_case(header, "Content-Length:");
    headers->is_chunked |= chs_has_prefix_ignoring_case(header, "Transfer-Encoding:");
    headers->is_from_proxy |= chs_has_prefix_ignoring_case(header, "Server:") ||
                              chs_has_prefix_ignoring_case(header, "Via:");
}

static void read_written_row_count(chsink_bytes header, int64_t *row_count) {
    static const char key[] = "\"written_rows\":\"";
    char summary[512];
    if (!match_header(header, "X-ClickHouse-Summary:", summary, sizeof summary)) return;
    const char *member = strstr(summary, key);
    if (member != NULL) *row_count = strtoll(member + strlen(key), NULL, 10);
}

static size_t read_header(char *line, size_t size, size_t count, void *context) {
    chs_connection *connection = context;
    size *= count;
    chsink_bytes header = {line, size};
    char digits[16];
    if (match_header(header, "X-ClickHouse-Exception-Code:", digits, sizeof digits))
        connection->exception_code = (int32_t)strtol(digits, NULL, 10);
    if (connection->request != NULL && connection->request->is_streamed)
        read_stream_header(header, &connection->response_headers);
    if (connection->request != NULL && connection->request->written_row_count != NULL)
        read_written_row_count(header, connection->request->written_row_count);
    connection->has_summary_header |= chs_has_prefix_ignoring_case(header, "X-ClickHouse-Summary:");
    connection->has_complete_headers =
        chs_has_prefix_ignoring_case(header, "\r\n") || chs_has_prefix_ignoring_case(header, "\n");
    return size;
}

static size_t read_response(char *data, size_t size, size_t count, void *context) {
    chs_connection *connection = context;
    size_t old_size = connection->response.size;
    if (old_size > MAX_RESPONSE_BYTES) connection->response.has_failed = true;
    chs_buffer_append(&connection->response, data, size * count);
    if (connection->response.size / MIN_PROGRESS_BYTES != old_size / MIN_PROGRESS_BYTES)
        connection->last_progress_ms = chs_get_monotonic_ms();
    return connection->response.has_failed ? 0 : size * count;
}

static void init_curl_library(void) { (void)curl_global_init(CURL_GLOBAL_DEFAULT); }

static chsink_status init_handles(chs_connection *connection, const char *secret,
                                  chsink_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, init_curl_library);
    connection->multi = curl_multi_init();
    CURL *curl = connection->curl = curl_easy_init();
    if (connection->multi == NULL || curl == NULL) return chs_fail_no_memory(error);
    /* A worker serves any shard, but sockets to all of them would grow with the square. */
    enum { CACHED_SHARD_CONNECTION_COUNT = 4 };
    size_t max_count = chs_string_list_get_count(&connection->config->urls);
    if (connection->config->routing_mode == CHS_ROUTING_CLIENT)
        max_count += CACHED_SHARD_CONNECTION_COUNT;
    (void)curl_multi_setopt(connection->multi, CURLMOPT_MAXCONNECTS, (long)max_count);
    (void)curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, connection->error_detail);
    (void)curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_body);
    (void)curl_easy_setopt(curl, CURLOPT_READDATA, connection);
    (void)curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, reject_rewind);
    (void)curl_easy_setopt(curl, CURLOPT_SEEKDATA, connection);
    (void)curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, read_header);
    (void)curl_easy_setopt(curl, CURLOPT_HEADERDATA, connection);
    (void)curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, read_response);
    (void)curl_easy_setopt(curl, CURLOPT_WRITEDATA, connection);
    return chs_curl_configure(curl, connection->config, secret, &connection->headers, error);
}

chsink_status chs_connection_new(const chsink_config *config, const char *secret, chs_waiter waiter,
                                 chs_connection **connection, chsink_error *error) {
    chs_connection *created = calloc(1, sizeof *created);
    if (created == NULL) return chs_fail_no_memory(error);
    created->config = config;
    created->waiter = waiter;
    chsink_status status = init_handles(created, secret, error);
    if (status != CHSINK_OK) chs_connection_free(created);
    *connection = status == CHSINK_OK ? created : NULL;
    return status;
}

static void stop_transfer(chs_connection *connection) {
    if (connection->is_running) (void)curl_multi_remove_handle(connection->multi, connection->curl);
    connection->is_running = false;
}

void chs_connection_free(chs_connection *connection) {
    if (connection == NULL) return;
    stop_transfer(connection);
    curl_easy_cleanup(connection->curl);
    (void)curl_multi_cleanup(connection->multi);
    curl_slist_free_all(connection->headers);
    chs_buffer_free(&connection->response);
    free(connection);
}

static bool should_abandon(chs_connection *connection, int64_t *abandon_checked_ms) {
    const chs_request *request = connection->request;
    if (*abandon_checked_ms < connection->last_progress_ms)
        *abandon_checked_ms = connection->last_progress_ms;
    if (request == NULL || request->should_abandon == NULL ||
        chs_get_monotonic_ms() - *abandon_checked_ms < ABANDON_CHECK_INTERVAL_MS)
        return false;
    bool result = request->should_abandon(request->abandon_context);
    *abandon_checked_ms = chs_get_monotonic_ms();
    return result;
}

/* ClickHouse writes the summary header last, and libcurl accepts truncated headers. */
static bool has_success_headers(const chs_connection *connection) {
    long http_status = 0;
    (void)curl_easy_getinfo(connection->curl, CURLINFO_RESPONSE_CODE, &http_status);
    return http_status == 200 && connection->has_summary_header &&
           connection->has_complete_headers && connection->exception_code == 0;
}

/* `request` is NULL once a streamed response has begun. */
static bool has_streamed_bytes(const chs_connection *connection) {
    const chs_request *request = connection->request;
    return connection->response.size > 0 &&
           (request == NULL || (request->is_streamed && has_success_headers(connection)));
}

/*
 * Runs the transfer to its end, or to the next bytes of a streamed response. It polls in short
 * intervals so that it can be cancelled.
 */
static chsink_status poll_transfer(chs_connection *connection, CURLcode *code, bool *is_suspended,
                                   chsink_error *error) {
    int64_t timeout_ms = connection->config->socket_timeout_ms;
    int64_t cancel_checked_ms = connection->last_progress_ms = chs_get_monotonic_ms();
    for (int64_t abandon_checked_ms = 0;;) {
        int running_count = 0;
        if (curl_multi_perform(connection->multi, &running_count) != CURLM_OK)
            return chs_fail_no_memory(error);
        if (running_count == 0) break;
        *is_suspended = has_streamed_bytes(connection);
        if (*is_suspended) return CHSINK_OK;
        int64_t now_ms = chs_get_monotonic_ms();
        if (timeout_ms > 0 &&
            now_ms > chs_compute_deadline_ms(connection->last_progress_ms, timeout_ms)) {
            (void)snprintf(connection->error_detail, sizeof connection->error_detail,
                           "no response for %" PRId64 " ms (clickhouse.client.socket_timeout)",
                           timeout_ms);
            *code = CURLE_OPERATION_TIMEDOUT;
            return CHSINK_OK;
        }
        if (should_abandon(connection, &abandon_checked_ms)) {
            (void)snprintf(connection->error_detail, sizeof connection->error_detail,
                           "the replica is read-only, or has lost its Keeper session");
            *code = CURLE_OPERATION_TIMEDOUT;
            return CHSINK_OK;
        }
        if (now_ms - cancel_checked_ms >= CHS_CANCEL_POLL_INTERVAL_MS / 2) {
            CHS_TRY(chs_check_cancellation(connection->waiter, error));
            cancel_checked_ms = now_ms;
        }
        (void)curl_multi_poll(connection->multi, NULL, 0, CHS_CANCEL_POLL_INTERVAL_MS, NULL);
    }
    int queued_count = 0;
    const CURLMsg *message = curl_multi_info_read(connection->multi, &queued_count);
    *code = message != NULL ? message->data.result : CURLE_RECV_ERROR;
    return CHSINK_OK;
}

static chsink_status run_transfer(chs_connection *connection, chsink_error *error) {
    bool is_suspended = false;
    chsink_status status =
        poll_transfer(connection, &connection->transfer_code, &is_suspended, error);
    if (!is_suspended) stop_transfer(connection);
    if (status != CHSINK_OK) connection->transfer_code = CURLE_ABORTED_BY_CALLBACK;
    return status;
}

/* libcurl cannot decode LZ4, and would hide whether a compressed stream is complete. */
static bool set_accepted_encoding(chs_connection *connection, const chs_request *request) {
    static const char *const names[] = {[CHS_CODEC_LZ4] = "lz4", [CHS_CODEC_ZSTD] = "zstd"};
    const char *encoding = connection->config->should_compress_responses ? "" : NULL;
    if (request->is_streamed) encoding = names[request->accepted_codec];
    (void)curl_easy_setopt(connection->curl, CURLOPT_HTTP_CONTENT_DECODING,
                           (long)!request->is_streamed);
    return curl_easy_setopt(connection->curl, CURLOPT_ACCEPT_ENCODING, encoding) == CURLE_OK;
}

static chsink_status send_request(chs_connection *connection, const char *url,
                                  const chs_request *request, chsink_error *error) {
    static char lz4[] = "Content-Encoding: lz4";
    static char zstd[] = "Content-Encoding: zstd";
    struct curl_slist encoding = {request->codec == CHS_CODEC_LZ4 ? lz4 : zstd,
                                  connection->headers};
    size_t size = 0;
    for (size_t i = 0; i < request->part_count; i++) size += request->parts[i].size;
    stop_transfer(connection);
    connection->request = request;
    connection->response_headers = (chs_response_headers){0};
    connection->has_returned_response = false;
    connection->transfer_code = CURLE_OK;
    connection->part_index = connection->part_offset = 0;
    connection->has_sent_body = false;
    connection->exception_code = 0;
    connection->has_summary_header = connection->has_complete_headers = false;
    connection->error_detail[0] = '\0';
    chs_buffer_clear(&connection->response);

    CURL *curl = connection->curl;
    (void)curl_easy_setopt(
        curl, CURLOPT_BUFFERSIZE,
        (long)(request->is_streamed ? STREAM_BUFFER_BYTES : CURL_MAX_WRITE_SIZE));
    (void)curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    (void)curl_easy_setopt(curl, CURLOPT_HTTPHEADER,
                           request->codec == CHS_CODEC_NONE ? connection->headers : &encoding);
    if (curl_easy_setopt(curl, CURLOPT_URL, url) != CURLE_OK ||
        !set_accepted_encoding(connection, request) ||
        curl_multi_add_handle(connection->multi, curl) != CURLM_OK)
        return chs_fail_no_memory(error);
    connection->is_running = true;
    return run_transfer(connection, error);
}

/* The end of a message says where the error arose, so a long one is truncated in the middle. */
static void append_server_message(const char *text, size_t size, chsink_error *error) {
    while (size > 0 && text[size - 1] == '\n') size--;
    if (size <= MAX_QUOTED_BYTES) {
        chs_error_append(error, "%.*s", (int)size, text);
        return;
    }
    int half = MAX_QUOTED_BYTES / 2;
    chs_error_append(error, "%.*s ... %.*s", half, text, half, text + size - half);
}

/* A proxy's error page could echo the request's credentials, so its body is not quoted. */
static void describe_foreign_response(const chs_connection *connection, long http_status,
                                      chs_failure *failure, chsink_error *error) {
    *failure = chs_classify_http_status(http_status);
    curl_off_t seconds = 0;
    (void)curl_easy_getinfo(connection->curl, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0) failure->retry_after_ms = (seconds < INT32_MAX ? seconds : INT32_MAX) * 1000;
    chs_error_append(error, " responded with HTTP %ld", http_status);
    if (failure->cause == CHS_CAUSE_REQUEST_TOO_LARGE)
        chs_error_append(error, ": the request exceeds a proxy's size limit.");
    else if (failure->cause == CHS_CAUSE_LOGIN_FAILED)
        chs_error_append(error, ", and not as ClickHouse does. Check the credentials, and that url "
                                "names its HTTP port");
    else if (http_status == 200)
        chs_error_append(error, ", which is no acknowledgement from ClickHouse. Check that url "
                                "names its HTTP port, and that proxies forward the response header "
                                "X-ClickHouse-Summary");
    else
        chs_error_append(error, ", and not as ClickHouse does%s",
                         failure->is_retriable ? "" : ". Check that url names its HTTP port");
}

static void start_error(const char *url, chsink_error *error) {
    chs_error_set(error, CHSINK_ERR_SERVER, "%.*s", (int)strcspn(url, "?"), url);
}

static chsink_status finish_error(const chs_failure *failure, chsink_error *error) {
    if (failure->is_retriable) error->status = CHSINK_ERR_UNAVAILABLE;
    return error->status;
}

chsink_status chs_fail_with_exception(const char *url, int32_t server_code, const char *text,
                                      chs_failure *failure, chsink_error *error) {
    *failure = chs_parse_server_error(server_code, text);
    start_error(url, error);
    error->server_code = server_code;
    chs_error_append(error, " responded with error %d: ", server_code);
    append_server_message(text, strlen(text), error);
    return finish_error(failure, error);
}

static chsink_status fail_transfer(const chs_connection *connection, const char *url,
                                   chs_failure *failure, chsink_error *error) {
    CURLcode code = connection->transfer_code;
    *failure =
        chs_classify_transfer_error(code, connection->error_detail, connection->has_sent_body);
    bool has_detail = connection->error_detail[0] != '\0' && code != CURLE_SEND_FAIL_REWIND;
    if (code == CURLE_SEND_FAIL_REWIND) code = CURLE_GOT_NOTHING;
    start_error(url, error);
    chs_error_append(error, ": %s",
                     has_detail ? connection->error_detail : curl_easy_strerror(code));
    return finish_error(failure, error);
}

/* Replaces the response with as much of its content as can be decompressed. */
static void decompress_response(chs_connection *connection) {
    chs_buffer content = {0};
    chs_decompressor *decompressor = chs_decompressor_new(connection->response_headers.codec);
    chsink_bytes input = chs_buffer_get_bytes(&connection->response);
    content.has_failed = decompressor == NULL || connection->response.has_failed;
    for (size_t old_size = SIZE_MAX; !content.has_failed && content.size < MAX_RESPONSE_BYTES &&
                                     (input.size > 0 || content.size != old_size);) {
        old_size = content.size;
        if (!chs_decompressor_run(decompressor, &input, &content)) break;
    }
    chs_decompressor_free(decompressor);
    chs_buffer_free(&connection->response);
    connection->response = content;
}

static chsink_status classify_response(chs_connection *connection, const char *url,
                                       chs_failure *failure, chsink_error *error) {
    static const char code_prefix[] = "Code: ";
    const chs_request *request = connection->request;
    CURLcode code = connection->transfer_code;
    bool is_acknowledged = has_success_headers(connection) &&
                           (request->expects_rows || connection->response.size == 0);
    /* chs_connection_receive reports a streamed response's failure, after its bytes. */
    if (is_acknowledged && (code == CURLE_OK || request->is_streamed)) return CHSINK_OK;

    if (connection->response_headers.codec != CHS_CODEC_NONE) decompress_response(connection);
    const char *body = chs_make_printable_string(&connection->response);
    CHS_TRY(chs_buffer_get_status(&connection->response, error));
    int32_t server_code = connection->exception_code;
    if (server_code == 0 && strncmp(body, code_prefix, sizeof code_prefix - 1) == 0)
        server_code = (int32_t)strtol(body + sizeof code_prefix - 1, NULL, 10);
    if (request->is_streamed) body = chs_skip_rows_before_exception(body, server_code);

    long http_status = 0;
    (void)curl_easy_getinfo(connection->curl, CURLINFO_RESPONSE_CODE, &http_status);
    /* A proxy that rejects the size may close the connection while the body is being sent. */
    if (code != CURLE_OK && http_status != CHS_HTTP_CONTENT_TOO_LARGE)
        return fail_transfer(connection, url, failure, error);
    if (server_code != 0) return chs_fail_with_exception(url, server_code, body, failure, error);
    start_error(url, error);
    describe_foreign_response(connection, http_status, failure, error);
    return finish_error(failure, error);
}

chsink_status chs_connection_post(chs_connection *connection, const char *url,
                                  const chs_request *request, chsink_bytes *response,
                                  chs_failure *failure, chsink_error *error) {
    *failure = (chs_failure){0};
    chsink_status status = send_request(connection, url, request, error);
    if (status == CHSINK_OK) status = classify_response(connection, url, failure, error);
    connection->request = NULL;
    if (status == CHSINK_OK) *response = chs_buffer_get_bytes(&connection->response);
    return status;
}

const chs_response_headers *chs_connection_get_headers(const chs_connection *connection) {
    return &connection->response_headers;
}

chsink_status chs_connection_receive(chs_connection *connection, chsink_bytes *chunk,
                                     chs_failure *failure, chsink_error *error) {
    if (connection->has_returned_response) chs_buffer_clear(&connection->response);
    connection->has_returned_response = true;
    if (connection->response.size == 0 && connection->is_running)
        CHS_TRY(run_transfer(connection, error));
    CHS_TRY(chs_buffer_get_status(&connection->response, error));
    *chunk = chs_buffer_get_bytes(&connection->response);
    if (chunk->size > 0 || connection->transfer_code == CURLE_OK) return CHSINK_OK;
    const char *url = NULL;
    (void)curl_easy_getinfo(connection->curl, CURLINFO_EFFECTIVE_URL, &url);
    return fail_transfer(connection, url != NULL ? url : "The server", failure, error);
}

void chs_url_add_parameter(chs_buffer *url, const char *name, const char *value) {
    char *escaped = curl_easy_escape(NULL, value, 0);
    if (escaped == NULL)
        url->has_failed = true;
    else
        chs_buffer_printf(url, "&%s=%s", name, escaped);
    curl_free(escaped);
}
