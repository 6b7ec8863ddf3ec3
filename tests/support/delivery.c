#include "support/delivery.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"

enum { DELIVERY_TIMEOUT_MS = 60000, FAILOVER_LIMIT_MS = 5000 };

static bool is_exactly_once;
static int64_t start_ms, timeout_ms;

void open_numbers_sink(const char *guarantee_option, const char *first_url, const char *second_url,
                       const char *extra_option) {
    char url_option[160];
    char batch_option[64];
    (void)snprintf(url_option, sizeof url_option, "url=%s%s%s", first_url,
                   second_url != NULL ? "," : "", second_url != NULL ? second_url : "");
    (void)snprintf(batch_option, sizeof batch_option, "sink.buffer-flush.max-rows=%d",
                   ROWS_PER_BATCH);
    is_exactly_once = strcmp(guarantee_option, EXACTLY_ONCE) == 0;
    open_typed_stream("n", OPTIONS(guarantee_option, url_option, batch_option, extra_option));
}

static bool is_within_timeout(void) { return chs_get_monotonic_ms() - start_ms < timeout_ms; }

static void start_delivery_with_timeout(int64_t first_number, int64_t row_count,
                                        int64_t new_timeout_ms) {
    start_ms = chs_get_monotonic_ms();
    timeout_ms = new_timeout_ms;
    fixture.on_wait = is_within_timeout;
    assert_ok(write_numbers(first_number, row_count));
    if (!is_exactly_once) return;
    chsink_bytes committable;
    assert_ok(chsink_prepare(fixture.sink, &committable, &error));
    assert_ok(chsink_start_commit(fixture.sink, committable, &error));
}

void start_delivery(int64_t first_number, int64_t row_count) {
    start_delivery_with_timeout(first_number, row_count, DELIVERY_TIMEOUT_MS);
}

void finish_delivery(void) {
    chsink_status status =
        is_exactly_once ? chsink_commit(fixture.sink, (chsink_bytes){0}, &error) : flush_sink();
    if (!is_within_timeout()) fail_msg("The delivery took more than %" PRId64 " ms.", timeout_ms);
    assert_ok(status);
    fixture.on_wait = NULL;
}

void deliver_rows(int64_t first_number, int64_t row_count) {
    start_delivery(first_number, row_count);
    finish_delivery();
}

void deliver_rows_within_failover_limit(int64_t first_number, int64_t row_count) {
    start_delivery_with_timeout(first_number, row_count, FAILOVER_LIMIT_MS);
    finish_delivery();
}

void poll_sink_for(int64_t duration_ms) {
    for (int64_t end_ms = chs_get_monotonic_ms() + duration_ms; chs_get_monotonic_ms() < end_ms;)
        poll_and_sleep(0);
}
