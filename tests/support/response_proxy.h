/*
 * An HTTP proxy on loopback, in front of the test server, that alters the responses to streamed
 * queries. It serves one request at a time. Configure it only while no request is in flight.
 */
#pragma once

#include "base/buffer.h"

/* Returns the option "url=...", which is valid until response_proxy_stop. */
const char *response_proxy_start(void);
void response_proxy_stop(void); /* does nothing unless it is running */

/* Closes the connection after `byte_count` bytes of each of the next `count` responses. */
void response_proxy_truncate(size_t byte_count, size_t count);

/* Sends `response`, with its status line and headers, instead of each response. It is copied. */
void response_proxy_replace(chsink_bytes response);
