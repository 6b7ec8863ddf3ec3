/*
 * The client of one ClickHouse deployment: its endpoints and their health. All threads share it,
 * and every function is thread-safe. Each thread sends requests through a chs_session of its own.
 */
#pragma once

#include "client/outage_log.h"
#include "client/secret.h"
#include "config/config.h"

typedef struct chs_client chs_client;

/* What callers have learned about one URL. The fields are atomic, and any thread may set them. */
typedef struct chs_endpoint {
    atomic_bool is_read_only;     /* probe the replica before the next insert */
    atomic_bool is_single_server; /* not a balancer, by samples of a non-replicated table */
} chs_endpoint;

/* Opens no connection. Borrows both arguments, and returns NULL when out of memory. */
chs_client *chs_client_new(const chsink_config *config, chs_report *report);
void chs_client_free(chs_client *client); /* accepts NULL */

const chsink_config *chs_client_get_config(const chs_client *client);
chs_report *chs_client_get_report(const chs_client *client);
chs_outage_log *chs_client_get_outage_log(chs_client *client);
chs_secret_store *chs_client_get_secret_store(chs_client *client);

/* Endpoints are indexed like the URLs of the `url` option. */
size_t chs_client_get_endpoint_count(const chs_client *client);
chs_endpoint *chs_client_get_endpoint(chs_client *client, size_t index);

/* Round robin over the available endpoints; if none is, the one whose backoff ends first. */
size_t chs_client_select_endpoint(chs_client *client);

/* An endpoint is unavailable during its backoff, which doubles with each consecutive failure. */
bool chs_client_is_endpoint_available(const chs_client *client, size_t index);
bool chs_client_has_available_endpoint(const chs_client *client);
void chs_client_record_health(chs_client *client, size_t index, bool is_up);

/* Honors a Retry-After header: no request may start at the endpoint for `delay_ms`. */
void chs_client_defer_requests(chs_client *client, size_t index, int64_t delay_ms);
/* The remaining part of that delay; 0 or less if there is none. */
int64_t chs_client_get_request_delay_ms(const chs_client *client, size_t index);

/* The uncompressed batch size that proxies are expected to accept. It starts as SIZE_MAX. */
size_t chs_client_get_max_batch_bytes(const chs_client *client);
void chs_client_lower_max_batch_bytes(chs_client *client, size_t max_bytes);

/* Returns true only on the first call, so that split batches cause a single warning. */
bool chs_client_should_log_split(chs_client *client);
