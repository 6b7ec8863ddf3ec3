#include "support/response_proxy.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/loopback.h"
#include "support/server.h"

static struct {
    bool is_running;
    pthread_t thread;
    int listener;
    int target_port;
    char url_option[64];
    pthread_mutex_t lock; /* guards the rest */
    size_t byte_limit;
    size_t truncation_count;
    chs_buffer replacement;
} proxy = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool send_all(int socket, const void *data, size_t size) {
    return send(socket, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool read_request(int client, chs_buffer *request) {
    for (size_t total_size = SIZE_MAX; request->size < total_size;) {
        char chunk[4096];
        ssize_t size = recv(client, chunk, sizeof chunk, 0);
        if (size <= 0) return false;
        chs_buffer_append(request, chunk, (size_t)size);
        const char *text = chs_buffer_get_string(request);
        const char *body = strstr(text, "\r\n\r\n");
        const char *length = strstr(text, "Content-Length: ");
        if (body != NULL && length != NULL)
            total_size = (size_t)(body + 4 - text) + strtoul(strchr(length, ' '), NULL, 10);
    }
    return true;
}

/* Sends the start of a request or a response, and announces that its connection is not reused. */
static bool send_with_close_header(int socket, const char *message, size_t size) {
    static const char header[] = "Connection: close\r\n";
    const char *line_end = memchr(message, '\n', size);
    size_t line_size = line_end != NULL ? (size_t)(line_end + 1 - message) : size;
    return send_all(socket, message, line_size) && send_all(socket, header, strlen(header)) &&
           send_all(socket, message + line_size, size - line_size);
}

static void forward_request(int client, chs_buffer *request, size_t byte_limit) {
    int server = connect_to_loopback(proxy.target_port);
    bool is_open = send_with_close_header(server, chs_buffer_get_string(request), request->size);
    for (bool is_first = true; is_open && byte_limit > 0; is_first = false) {
        char chunk[16384];
        ssize_t size =
            recv(server, chunk, byte_limit < sizeof chunk ? byte_limit : sizeof chunk, 0);
        is_open = size > 0 && (is_first ? send_with_close_header(client, chunk, (size_t)size)
                                        : send_all(client, chunk, (size_t)size));
        byte_limit -= (size_t)size;
    }
    (void)close(server);
}

static void serve_request(int client, chs_buffer *request) {
    const char *text = chs_buffer_get_string(request);
    bool is_streamed = strstr(text, "&result_overflow_mode=throw") != NULL;
    pthread_mutex_lock(&proxy.lock);
    bool is_replaced = is_streamed && proxy.replacement.size > 0;
    bool is_truncated = is_streamed && proxy.truncation_count > 0;
    proxy.truncation_count -= is_truncated;
    size_t byte_limit = is_truncated ? proxy.byte_limit : SIZE_MAX;
    if (is_replaced) (void)send_all(client, proxy.replacement.data, proxy.replacement.size);
    pthread_mutex_unlock(&proxy.lock);
    if (!is_replaced) forward_request(client, request, byte_limit);
}

static void *serve_connections(void *argument) {
    for (int client = 0; (client = accept(proxy.listener, NULL, NULL)) >= 0; (void)close(client)) {
        chs_buffer request = {0};
        if (read_request(client, &request)) serve_request(client, &request);
        chs_buffer_free(&request);
    }
    return argument;
}

const char *response_proxy_start(void) {
    int port = 0;
    proxy.listener = listen_on_loopback(&port);
    proxy.target_port = (int)strtol(strrchr(server_get_url(), ':') + 1, NULL, 10);
    (void)snprintf(proxy.url_option, sizeof proxy.url_option, "url=http://127.0.0.1:%d", port);
    assert_int_equal(pthread_create(&proxy.thread, NULL, serve_connections, NULL), 0);
    proxy.is_running = true;
    return proxy.url_option;
}

void response_proxy_stop(void) {
    if (!proxy.is_running) return;
    (void)shutdown(proxy.listener, SHUT_RDWR);
    (void)pthread_join(proxy.thread, NULL);
    (void)close(proxy.listener);
    chs_buffer_free(&proxy.replacement);
    proxy.truncation_count = 0;
    proxy.is_running = false;
}

void response_proxy_truncate(size_t byte_count, size_t count) {
    pthread_mutex_lock(&proxy.lock);
    proxy.byte_limit = byte_count;
    proxy.truncation_count = count;
    pthread_mutex_unlock(&proxy.lock);
}

void response_proxy_replace(chsink_bytes response) {
    pthread_mutex_lock(&proxy.lock);
    chs_buffer_clear(&proxy.replacement);
    chs_buffer_append(&proxy.replacement, response.data, response.size);
    pthread_mutex_unlock(&proxy.lock);
}
