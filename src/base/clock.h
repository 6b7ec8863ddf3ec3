/* Clocks, deadlines and cancellable sleeps. */
#pragma once

#include <time.h>

#include "base/error.h"

/* An infinite deadline or timeout. */
#define CHS_NEVER INT64_MAX

/* The maximum time that a thread blocks between two cancellation checks. */
enum { CHS_CANCEL_POLL_INTERVAL_MS = 50 };

static inline int64_t chs_read_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    (void)clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t chs_get_monotonic_ms(void) {
    return chs_read_clock_ns(CLOCK_MONOTONIC) / 1000000;
}
static inline int64_t chs_get_epoch_ms(void) { return chs_read_clock_ns(CLOCK_REALTIME) / 1000000; }

/* Returns `time_ms` + `delay_ms`, saturated at CHS_NEVER. */
static inline int64_t chs_compute_deadline_ms(int64_t time_ms, int64_t delay_ms) {
    return time_ms > 0 && delay_ms > CHS_NEVER - time_ms ? CHS_NEVER : time_ms + delay_ms;
}

/* Cancellation callback: `keep_waiting` returns false to cancel the blocking call. */
typedef struct chs_waiter {
    bool (*keep_waiting)(void *context);
    void *context;
} chs_waiter;

/* Both return CHSINK_ERR_CANCELLED once `waiter` cancels. */
chsink_status chs_check_cancellation(chs_waiter waiter, chsink_error *error);
chsink_status chs_sleep(chs_waiter waiter, int64_t duration_ms, chsink_error *error);
