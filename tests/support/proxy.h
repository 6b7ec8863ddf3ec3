/* An HTTP proxy on loopback, in front of a real server, that injects faults into chosen inserts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/loopback.h"

typedef enum proxy_fault {
    FAULT_NONE,
    FAULT_RESET_CONNECTION, /* closes the connection without forwarding the request */
    FAULT_TRUNCATE_REQUEST, /* forwards half of the body, and relays the response */
    FAULT_DROP_RESPONSE,    /* forwards the request, and closes without a response */
    FAULT_HTTP_503,         /* responds with 503 */
    FAULT_FORCE_HTTP_200,   /* forwards the request, and replaces the status with 200 */
    FAULT_EMPTY_HTTP_200,   /* responds with 200, without ClickHouse's headers */
    FAULT_STATUS_LINE_ONLY, /* sends only a 200 status line, and closes the connection */
    FAULT_TRUNCATE_HEADERS, /* the same, with some of ClickHouse's headers */
    FAULT_HTTP_429,         /* responds with 429 and Retry-After: 2 */
    FAULT_SLOW_RESPONSE,    /* sends one byte every 100 ms, indefinitely */
    FAULT_HOLD_REQUEST      /* forwards the request after proxy_release_requests */
} proxy_fault;

typedef struct proxy proxy;

proxy *proxy_start(const char *target_url);
void proxy_stop(proxy *self);
const char *proxy_get_url(const proxy *self);

/* Injects `fault` into the next `count` inserts after those already scheduled. */
void proxy_schedule_fault(proxy *self, proxy_fault fault, size_t count);
void proxy_release_requests(proxy *self);
/*
 * While the proxy is down, it closes each connection immediately. With `is_after_fault`, it goes
 * down at the next fault.
 */
void proxy_set_down(proxy *self, bool is_down, bool is_after_fault);

/* The options below must be set while no request is in flight. */

/* Forwards only the URL parameters that chproxy does. */
void proxy_drop_parameters(proxy *self);
/* Responds with 413 to a body larger than `max_bytes`. */
void proxy_limit_body_size(proxy *self, size_t max_bytes);
/* Responds with 401 unless a request has `token`, which is borrowed and is not forwarded. */
void proxy_require_bearer_token(proxy *self, const char *token);
/* Requests then alternate between the two servers. */
void proxy_add_target(proxy *self, const char *target_url);
/* Responds to the next `count` inserts whose URL contains `url_part` with a ClickHouse error. */
void proxy_inject_error(proxy *self, const char *url_part, int code, const char *message,
                        size_t count);

size_t proxy_get_insert_count(proxy *self);
/* A held insert is counted until the server has responded to it. */
size_t proxy_get_held_count(proxy *self);
/* The arrival time, by chs_get_monotonic_ms. Inserts are numbered in order of arrival. */
int64_t proxy_get_arrival_ms(proxy *self, size_t insert_index);
/* The token in an insert's query id. */
const char *proxy_get_token(proxy *self, size_t insert_index);
