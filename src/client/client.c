#include "client/client.h"

#include <stdlib.h>

#include "base/clock.h"

enum { INITIAL_BACKOFF_MS = 1000, MAX_BACKOFF_DOUBLINGS = 5, MAX_RETRY_AFTER_MS = 600000 };

typedef struct endpoint_state {
    chs_endpoint endpoint;
    _Atomic int64_t backoff_until_ms;
    _Atomic int64_t deferred_until_ms;
    atomic_int consecutive_failure_count;
} endpoint_state;

/* Every mutable field is atomic, except `outage_log` and `secret_store`, which have locks. */
struct chs_client {
    const chsink_config *config;
    chs_report *report;
    chs_outage_log outage_log;
    chs_secret_store secret_store;
    atomic_size_t next_index;
    atomic_size_t max_batch_bytes;
    atomic_bool has_logged_split;
    size_t endpoint_count;
    endpoint_state endpoints[];
};

chs_client *chs_client_new(const chsink_config *config, chs_report *report) {
    size_t endpoint_count = chs_string_list_get_count(&config->urls);
    chs_client *client = calloc(1, sizeof *client + endpoint_count * sizeof(endpoint_state));
    if (client == NULL) return NULL;
    client->config = config;
    client->report = report;
    client->endpoint_count = endpoint_count;
    client->max_batch_bytes = SIZE_MAX;
    /* Writers that start together should not all begin with the first endpoint. */
    client->next_index = (size_t)(chs_read_clock_ns(CLOCK_MONOTONIC) / 1000);
    chs_outage_log_init(&client->outage_log);
    chs_secret_store_init(&client->secret_store, config);
    return client;
}

void chs_client_free(chs_client *client) {
    if (client == NULL) return;
    chs_outage_log_free(&client->outage_log);
    chs_secret_store_free(&client->secret_store);
    free(client);
}

const chsink_config *chs_client_get_config(const chs_client *client) { return client->config; }
chs_report *chs_client_get_report(const chs_client *client) { return client->report; }
chs_outage_log *chs_client_get_outage_log(chs_client *client) { return &client->outage_log; }
chs_secret_store *chs_client_get_secret_store(chs_client *client) { return &client->secret_store; }
size_t chs_client_get_endpoint_count(const chs_client *client) { return client->endpoint_count; }

chs_endpoint *chs_client_get_endpoint(chs_client *client, size_t index) {
    return &client->endpoints[index].endpoint;
}

size_t chs_client_select_endpoint(chs_client *client) {
    int64_t now_ms = chs_get_monotonic_ms();
    size_t earliest_index = 0;
    for (size_t i = 0; i < client->endpoint_count; i++) {
        size_t index = atomic_fetch_add(&client->next_index, 1) % client->endpoint_count;
        int64_t until_ms = client->endpoints[index].backoff_until_ms;
        if (until_ms <= now_ms) return index;
        if (until_ms < client->endpoints[earliest_index].backoff_until_ms) earliest_index = index;
    }
    return earliest_index;
}

bool chs_client_is_endpoint_available(const chs_client *client, size_t index) {
    return client->endpoints[index].backoff_until_ms <= chs_get_monotonic_ms();
}

bool chs_client_has_available_endpoint(const chs_client *client) {
    for (size_t i = 0; i < client->endpoint_count; i++)
        if (chs_client_is_endpoint_available(client, i)) return true;
    return false;
}

void chs_client_record_health(chs_client *client, size_t index, bool is_up) {
    endpoint_state *state = &client->endpoints[index];
    int failure_count = state->consecutive_failure_count;
    if (is_up || failure_count < MAX_BACKOFF_DOUBLINGS)
        state->consecutive_failure_count = is_up ? 0 : failure_count + 1;
    int64_t until_ms =
        is_up ? 0 : chs_get_monotonic_ms() + ((int64_t)INITIAL_BACKOFF_MS << failure_count);
    int64_t deferred_until_ms = state->deferred_until_ms;
    state->backoff_until_ms = until_ms > deferred_until_ms ? until_ms : deferred_until_ms;
}

void chs_client_defer_requests(chs_client *client, size_t index, int64_t delay_ms) {
    if (delay_ms > MAX_RETRY_AFTER_MS) delay_ms = MAX_RETRY_AFTER_MS;
    if (delay_ms > client->config->retry_timeout_ms) delay_ms = client->config->retry_timeout_ms;
    if (delay_ms > 0)
        client->endpoints[index].deferred_until_ms = chs_get_monotonic_ms() + delay_ms;
}

int64_t chs_client_get_request_delay_ms(const chs_client *client, size_t index) {
    return client->endpoints[index].deferred_until_ms - chs_get_monotonic_ms();
}

size_t chs_client_get_max_batch_bytes(const chs_client *client) { return client->max_batch_bytes; }

void chs_client_lower_max_batch_bytes(chs_client *client, size_t max_bytes) {
    for (size_t current = client->max_batch_bytes; max_bytes < current;)
        if (atomic_compare_exchange_weak(&client->max_batch_bytes, &current, max_bytes)) break;
}

bool chs_client_should_log_split(chs_client *client) {
    return !atomic_exchange(&client->has_logged_split, true);
}
