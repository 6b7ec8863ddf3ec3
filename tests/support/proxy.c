#include "support/proxy.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/token.h"
#include "support/loopback.h"
#include "support/server.h"

enum { CAPACITY = 4096, POLL_INTERVAL_MS = 10 };

struct proxy {
    int listener;
    char url[64];
    struct addrinfo *targets[2];
    atomic_size_t target_count, next_target, max_body_bytes;
    atomic_bool should_drop_parameters;
    _Atomic(const char *) bearer_token;
    /* Owned by the acceptor thread until it is joined. */
    pthread_t threads[CAPACITY];
    size_t thread_count;
    pthread_t acceptor;
    atomic_bool is_stopping, is_down, is_down_after_fault, is_released;
    atomic_size_t held_count;

    /*
     * `lock` protects the fields below. An insert's token and arrival time do not change once
     * counted.
     */
    pthread_mutex_t lock;
    proxy_fault scheduled_faults[CAPACITY];
    size_t scheduled_count;
    size_t insert_count;
    chs_token tokens[CAPACITY];
    int64_t arrival_ms[CAPACITY];
    struct {
        const char *url_part;
        int code;
        const char *message;
        size_t count;
    } injected_error;
};

typedef struct connection {
    proxy *owner;
    int client;
} connection;

static bool wait_until_readable(const proxy *self, int descriptor) {
    while (!self->is_stopping)
        if (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, POLL_INTERVAL_MS) > 0) return true;
    return false;
}

static bool read_more(const proxy *self, int descriptor, chs_buffer *buffer) {
    if (!wait_until_readable(self, descriptor) || !chs_buffer_reserve(buffer, 65536)) return false;
    ssize_t size = read(descriptor, buffer->data + buffer->size, 65536);
    if (size > 0) buffer->size += (size_t)size;
    return size > 0;
}

static void send_all(int descriptor, const void *data, size_t size) {
    for (ssize_t sent_size = 1; size > 0 && sent_size > 0; size -= (size_t)sent_size) {
        sent_size = write(descriptor, data, size);
        data = (const char *)data + sent_size;
    }
}

/* Returns the size of the request line and headers, or 0 at the end of the connection. */
static size_t read_request(const proxy *self, int client, chs_buffer *request) {
    const char *end = NULL;
    while ((end = strstr(chs_buffer_get_string(request), "\r\n\r\n")) == NULL)
        if (!read_more(self, client, request)) return 0;
    size_t header_size = (size_t)(end - (const char *)request->data) + 4;
    const char *length_header = strstr((const char *)request->data, "Content-Length: ");
    size_t size = header_size + strtoul(length_header + strlen("Content-Length: "), NULL, 10);
    while (request->size < size)
        if (!read_more(self, client, request)) return 0;
    return header_size;
}

/* Returns the insert's scheduled fault. Appends an injected error to `response` if one matches. */
static proxy_fault choose_fault(proxy *self, const char *request, chs_buffer *response) {
    static const char name[] = "query_id=chsink-";
    const char *token = strstr(request, name);
    /* A SELECT can have an insert's query id, to find out whether that is running. */
    if (token == NULL || strstr(request, "wait_end_of_query=1") != NULL) return FAULT_NONE;
    pthread_mutex_lock(&self->lock);
    size_t index = self->insert_count++ % CAPACITY;
    (void)chs_token_parse((chsink_bytes){token + sizeof name - 1, 32}, &self->tokens[index]);
    self->arrival_ms[index] = chs_get_monotonic_ms();
    proxy_fault fault = index < self->scheduled_count ? self->scheduled_faults[index] : FAULT_NONE;
    if (self->injected_error.count > 0 && strstr(request, self->injected_error.url_part) != NULL) {
        self->injected_error.count--;
        chs_buffer_printf(
            response,
            "HTTP/1.1 500 Internal Server Error\r\nX-ClickHouse-Exception-Code: %d\r\n"
            "Content-Length: %zu\r\n\r\n%s",
            self->injected_error.code, strlen(self->injected_error.message),
            self->injected_error.message);
    }
    pthread_mutex_unlock(&self->lock);
    if (fault != FAULT_NONE && self->is_down_after_fault) self->is_down = true;
    return fault;
}

/* Appends the request line without the parameters that chproxy drops. Returns its old size. */
static size_t filter_request_line(const char *request, chs_buffer *line) {
    static const char *const allowed_parameters[] = {
        "query=", "database=", "default_format=", "result_overflow_mode=", "param_"};
    const char *cursor = strchr(request, '?');
    chs_buffer_append(line, request, (size_t)(cursor - request) + 1);
    for (size_t size = 0; *cursor != ' '; cursor += size) {
        size = strcspn(++cursor, "& ");
        for (size_t i = 0; i < sizeof allowed_parameters / sizeof allowed_parameters[0]; i++)
            if (strncmp(cursor, allowed_parameters[i], strlen(allowed_parameters[i])) == 0)
                chs_buffer_printf(line, "%.*s&", (int)size, cursor);
    }
    line->size--;
    return (size_t)(cursor - request);
}

/* Sends Connection: close, so that the end of the connection marks the end of the response. */
static void forward_request(proxy *self, const chs_buffer *request, size_t header_size,
                            bool should_truncate, chs_buffer *response) {
    static const char close_header[] = "Connection: close\r\n\r\n";
    const struct addrinfo *target = self->targets[self->next_target++ % self->target_count];
    int server = socket(target->ai_family, SOCK_STREAM, 0);
    if (connect(server, target->ai_addr, target->ai_addrlen) == 0) {
        (void)setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        chs_buffer line = {0};
        size_t start = self->should_drop_parameters
                           ? filter_request_line((const char *)request->data, &line)
                           : 0;
        send_all(server, line.data, line.size);
        chs_buffer_free(&line);
        send_all(server, request->data + start, header_size - 2 - start);
        send_all(server, close_header, sizeof close_header - 1);
        send_all(server, request->data + header_size,
                 (request->size - header_size) / (should_truncate ? 2 : 1));
        if (should_truncate) shutdown(server, SHUT_WR);
        while (read_more(self, server, response)) continue;
    }
    close(server);
    char *header = strstr(chs_buffer_get_string(response), "Connection: Close");
    if (header != NULL) header[0] = 'X';
}

/* The response of a fault that does not reach the server, or NULL. */
static const char *get_synthetic_response(proxy_fault fault) {
    switch (fault) {
    case FAULT_HTTP_503: return "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n";
    case FAULT_EMPTY_HTTP_200: return "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
    case FAULT_STATUS_LINE_ONLY: return "HTTP/1.1 200 OK\r\n";
    case FAULT_TRUNCATE_HEADERS: return "HTTP/1.1 200 OK\r\nX-ClickHouse-Summary: {}\r\n";
    case FAULT_HTTP_429:
        return "HTTP/1.1 429 Too Many Requests\r\nRetry-After: 2\r\nContent-Length: 0\r\n\r\n";
    case FAULT_SLOW_RESPONSE: return "HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n";
    default: return NULL;
    }
}

/* Also renames the Authorization header, because the server rejects bearer tokens. */
static bool authenticate_request(const proxy *self, chs_buffer *request) {
    const char *token = self->bearer_token;
    if (token == NULL) return true;
    char expected_header[256];
    (void)snprintf(expected_header, sizeof expected_header, "Authorization: Bearer %s\r\n", token);
    char *header = strstr((char *)request->data, expected_header);
    if (header != NULL) header[0] = 'X';
    return header != NULL;
}

static bool serve_request(proxy *self, int client, chs_buffer *request, chs_buffer *response) {
    size_t header_size = read_request(self, client, request);
    if (header_size == 0 || self->is_down) return false;
    proxy_fault fault = choose_fault(self, chs_buffer_get_string(request), response);
    if (fault == FAULT_RESET_CONNECTION) return false;
    if (fault == FAULT_HOLD_REQUEST) {
        self->held_count++;
        while (!self->is_released && !self->is_stopping) (void)poll(NULL, 0, POLL_INTERVAL_MS);
        if (self->is_stopping) return false;
    }
    if (get_synthetic_response(fault) != NULL)
        chs_buffer_append_string(response, get_synthetic_response(fault));
    else if (!authenticate_request(self, request))
        chs_buffer_append_string(response,
                                 "HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n");
    else if (request->size - header_size > self->max_body_bytes)
        chs_buffer_append_string(response,
                                 "HTTP/1.1 413 Content Too Large\r\nContent-Length: 0\r\n\r\n");
    else if (response->size == 0)
        forward_request(self, request, header_size, fault == FAULT_TRUNCATE_REQUEST, response);
    if (fault == FAULT_HOLD_REQUEST) self->held_count--;
    if (fault == FAULT_DROP_RESPONSE || response->size < sizeof "HTTP/1.1 200") return false;
    for (size_t i = 0; fault == FAULT_FORCE_HTTP_200 && i < 3; i++)
        response->data[9 + i] = (uint8_t) "200"[i];
    send_all(client, response->data, response->size);
    while (fault == FAULT_SLOW_RESPONSE && !self->is_stopping && write(client, "x", 1) == 1)
        (void)poll(NULL, 0, 100);
    return fault != FAULT_STATUS_LINE_ONLY && fault != FAULT_TRUNCATE_HEADERS &&
           fault != FAULT_SLOW_RESPONSE;
}

static void *serve_connection(void *context) {
    connection *self = context;
    chs_buffer request = {0};
    chs_buffer response = {0};
    while (serve_request(self->owner, self->client, &request, &response))
        request.size = response.size = 0;
    chs_buffer_free(&request);
    chs_buffer_free(&response);
    close(self->client);
    free(self);
    return NULL;
}

static void *accept_connections(void *context) {
    proxy *self = context;
    while (self->thread_count < CAPACITY && wait_until_readable(self, self->listener)) {
        connection *accepted = malloc(sizeof *accepted);
        *accepted = (connection){self, accept(self->listener, NULL, NULL)};
        pthread_create(&self->threads[self->thread_count++], NULL, serve_connection, accepted);
    }
    return NULL;
}

void proxy_require_bearer_token(proxy *self, const char *token) { self->bearer_token = token; }

void proxy_add_target(proxy *self, const char *target_url) {
    char host[256] = "";
    char port[16] = "";
    assert_int_equal(sscanf(target_url, "http://%255[^:]:%15[0-9]", host, port), 2);
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    assert_int_equal(getaddrinfo(host, port, &hints, &self->targets[self->target_count]), 0);
    self->target_count++;
}

proxy *proxy_start(const char *target_url) {
    (void)signal(SIGPIPE, SIG_IGN);
    proxy *self = calloc(1, sizeof *self);
    self->max_body_bytes = SIZE_MAX;
    proxy_add_target(self, target_url);
    int port = 0;
    self->listener = listen_on_loopback(&port);
    (void)snprintf(self->url, sizeof self->url, "http://127.0.0.1:%d", port);
    pthread_mutex_init(&self->lock, NULL);
    pthread_create(&self->acceptor, NULL, accept_connections, self);
    return self;
}

void proxy_stop(proxy *self) {
    if (self == NULL) return;
    self->is_stopping = true;
    pthread_join(self->acceptor, NULL);
    for (size_t i = 0; i < self->thread_count; i++) pthread_join(self->threads[i], NULL);
    close(self->listener);
    for (size_t i = 0; i < self->target_count; i++) freeaddrinfo(self->targets[i]);
    free(self);
}

const char *proxy_get_url(const proxy *self) { return self->url; }

void proxy_schedule_fault(proxy *self, proxy_fault fault, size_t count) {
    pthread_mutex_lock(&self->lock);
    if (self->scheduled_count < self->insert_count) self->scheduled_count = self->insert_count;
    while (count-- > 0) self->scheduled_faults[self->scheduled_count++] = fault;
    pthread_mutex_unlock(&self->lock);
}

void proxy_release_requests(proxy *self) { self->is_released = true; }

void proxy_set_down(proxy *self, bool is_down, bool is_after_fault) {
    self->is_down_after_fault = is_down && is_after_fault;
    self->is_down = is_down && !is_after_fault;
}

void proxy_drop_parameters(proxy *self) { self->should_drop_parameters = true; }

void proxy_limit_body_size(proxy *self, size_t max_bytes) { self->max_body_bytes = max_bytes; }

void proxy_inject_error(proxy *self, const char *url_part, int code, const char *message,
                        size_t count) {
    pthread_mutex_lock(&self->lock);
    self->injected_error.url_part = url_part;
    self->injected_error.code = code;
    self->injected_error.message = message;
    self->injected_error.count = count;
    pthread_mutex_unlock(&self->lock);
}

size_t proxy_get_insert_count(proxy *self) {
    pthread_mutex_lock(&self->lock);
    size_t insert_count = self->insert_count;
    pthread_mutex_unlock(&self->lock);
    return insert_count;
}

size_t proxy_get_held_count(proxy *self) { return self->held_count; }

int64_t proxy_get_arrival_ms(proxy *self, size_t insert_index) {
    assert_true(insert_index < proxy_get_insert_count(self));
    return self->arrival_ms[insert_index];
}

const char *proxy_get_token(proxy *self, size_t insert_index) {
    assert_true(insert_index < proxy_get_insert_count(self));
    return self->tokens[insert_index].text;
}
