#include "write/insert/bad_row_ratio.h"

void chs_bad_row_ratio_add(chs_bad_row_ratio *ratio, double limit, size_t row_count,
                           size_t bad_row_count) {
    ratio->row_count += (double)row_count;
    ratio->bad_row_count += (double)bad_row_count;
    /* A lower limit needs a larger sample to be significant. */
    double window_rows = limit > 0 ? CHS_RATIO_WINDOW_ROWS / limit : ratio->row_count;
    if (ratio->row_count <= window_rows) return;
    ratio->bad_row_count *= window_rows / ratio->row_count;
    ratio->row_count = window_rows;
}

chsink_status chs_bad_row_ratio_check(const chs_bad_row_ratio *ratio, double limit,
                                      size_t min_row_count, const char *example,
                                      chsink_error *error) {
    if (limit >= 1 || ratio->row_count < (double)min_row_count ||
        ratio->bad_row_count <= limit * ratio->row_count)
        return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "%d%% of the recent rows are bad, but sink.max-bad-row-share allows %g%%. "
                    "Check the table's schema and the input format, or raise that limit. "
                    "Example: %s",
                    (int)(100 * ratio->bad_row_count / ratio->row_count), 100 * limit, example);
}
