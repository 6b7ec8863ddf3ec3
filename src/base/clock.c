#include "base/clock.h"

chsink_status chs_check_cancellation(chs_waiter waiter, chsink_error *error) {
    if (waiter.keep_waiting(waiter.context)) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CANCELLED, "The call was cancelled while it waited.");
}

chsink_status chs_sleep(chs_waiter waiter, int64_t duration_ms, chsink_error *error) {
    int64_t deadline_ms = chs_compute_deadline_ms(chs_get_monotonic_ms(), duration_ms);
    for (int64_t remaining_ms = duration_ms; remaining_ms > 0;
         remaining_ms = deadline_ms - chs_get_monotonic_ms()) {
        CHS_TRY(chs_check_cancellation(waiter, error));
        int64_t sleep_ms =
            remaining_ms < CHS_CANCEL_POLL_INTERVAL_MS ? remaining_ms : CHS_CANCEL_POLL_INTERVAL_MS;
        (void)nanosleep(&(struct timespec){.tv_nsec = (long)sleep_ms * 1000000}, NULL);
    }
    return CHSINK_OK;
}
