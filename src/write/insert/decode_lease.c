#include "write/insert/decode_lease.h"

#include <stdatomic.h>

enum {
    /* It expires, because its holder may wait for a server, or for another sink's calling thread.
     */
    LEASE_DURATION_MS = 30000,
    POLL_INTERVAL_MS = 5
};

static _Atomic int64_t expiry_ms; /* 0 while no thread holds the lease */

chsink_status chs_acquire_decode_lease(const chs_batch *batch, const chsink_config *config,
                                       chs_waiter waiter, chs_decode_lease *lease,
                                       chsink_error *error) {
    *lease = (chs_decode_lease){0};
    if (chs_batch_is_raw(batch) || batch->block != NULL ||
        batch->size <= (size_t)config->max_batch_bytes)
        return CHSINK_OK;
    for (;;) {
        int64_t previous_expiry_ms = expiry_ms;
        int64_t now_ms = chs_get_monotonic_ms();
        if (previous_expiry_ms <= now_ms &&
            atomic_compare_exchange_strong(&expiry_ms, &previous_expiry_ms,
                                           now_ms + LEASE_DURATION_MS)) {
            *lease = (chs_decode_lease){true, now_ms};
            return CHSINK_OK;
        }
        CHS_TRY(chs_sleep(waiter, POLL_INTERVAL_MS, error));
    }
}

void chs_release_decode_lease(chs_decode_lease lease) {
    int64_t own_expiry_ms = lease.acquired_ms + LEASE_DURATION_MS;
    if (lease.is_held) (void)atomic_compare_exchange_strong(&expiry_ms, &own_expiry_ms, 0);
}
