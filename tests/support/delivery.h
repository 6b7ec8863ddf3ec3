/* Writes numbered rows through the fixture's sink, so that one test body covers both guarantees. */
#pragma once

#include "support/fixture.h"

enum { ROWS_PER_BATCH = 10 };

#define AT_LEAST_ONCE "sink.delivery-guarantee=at-least-once"

/* Two cmocka tests whose state is the guarantee's option. */
#define TEST_BOTH_GUARANTEES(test, teardown)                                                       \
    TEST_WITH_STATE(#test " (at-least-once)", test, teardown, AT_LEAST_ONCE),                      \
        TEST_WITH_STATE(#test " (exactly-once)", test, teardown, EXACTLY_ONCE)
#define TEST_WITH_STATE(name, test, teardown, state)                                               \
    { name, test, fixture_setup, teardown, state }

/* Opens a sink for the column `n`. `second_url` and `extra_option` may be NULL. */
void open_numbers_sink(const char *guarantee_option, const char *first_url, const char *second_url,
                       const char *extra_option);

/*
 * Writes the numbers from `first_number` and starts their inserts. `row_count` must be a multiple
 * of ROWS_PER_BATCH.
 */
void start_delivery(int64_t first_number, int64_t row_count);
/* Waits until all rows are acknowledged. */
void finish_delivery(void);
/* Runs start_delivery and finish_delivery. */
void deliver_rows(int64_t first_number, int64_t row_count);
/* The same, but fails the test if that takes more than 5 s. */
void deliver_rows_within_failover_limit(int64_t first_number, int64_t row_count);

/* Polls the sink for `duration_ms`. */
void poll_sink_for(int64_t duration_ms);
