/* Enforces sink.max-bad-row-share over a sliding window of rows. */
#pragma once

#include "base/error.h"

/* A zero-initialized one has seen no rows. The counts decay as rows leave the window. */
typedef struct chs_bad_row_ratio {
    double row_count;
    double bad_row_count;
} chs_bad_row_ratio;

enum {
    /* The limit applies only from this many rows on: while writing, and at a flush. */
    CHS_MIN_SAMPLE_ROWS = 1000,
    CHS_MIN_SAMPLE_ROWS_AT_FLUSH = 100,
    /* The size of the window for a limit of 1. It grows as the limit falls. */
    CHS_RATIO_WINDOW_ROWS = 4000
};

/* `row_count` includes the bad rows. */
void chs_bad_row_ratio_add(chs_bad_row_ratio *ratio, double limit, size_t row_count,
                           size_t bad_row_count);

/* Fails if the ratio exceeds `limit`. `example` is the error message of one bad row. */
chsink_status chs_bad_row_ratio_check(const chs_bad_row_ratio *ratio, double limit,
                                      size_t min_row_count, const char *example,
                                      chsink_error *error);
