/*
 * The memory budget counts a large batch at its compressed size, but converting or splitting it
 * takes two uncompressed copies. A lease lets one thread of the process do that at a time.
 */
#pragma once

#include "base/clock.h"
#include "write/batch/batch.h"

typedef struct chs_decode_lease {
    bool is_held;
    int64_t acquired_ms;
} chs_decode_lease;

/*
 * Waits for the lease if `batch` has undecoded typed rows, and exceeds `config->max_batch_bytes`.
 * For any other batch, and after a failure, `lease->is_held` is false.
 */
chsink_status chs_acquire_decode_lease(const chs_batch *batch, const chsink_config *config,
                                       chs_waiter waiter, chs_decode_lease *lease,
                                       chsink_error *error);
void chs_release_decode_lease(chs_decode_lease lease);
