/* Header detection: decides whether a row is data or a header of column names or types. */
#pragma once

#include "format/text/scan/scanner.h"

/* Values that header detection precomputes for a dialect. */
typedef struct chs_header_filter {
    bool is_start_byte[256]; /* whether a header can start with the byte; rules out most rows */
    chs_string_list names;   /* the dialect's field names, including skipped fields */
    size_t known_count;      /* the number of fields that map to a column */
    size_t position_sum;     /* the sum of their 1-based positions, to detect duplicates */
} chs_header_filter;

/* `names` is the `columns` argument of chs_dialect_init. Free the filter even after a failure. */
chsink_status chs_header_filter_init(chs_header_filter *filter, const chs_dialect *dialect,
                                     const char *const *names, chsink_error *error);
void chs_header_filter_free(chs_header_filter *filter);

typedef enum chs_row_kind {
    CHS_ROW_DATA,
    CHS_ROW_HEADER, /* the column names, or the column types */
    /* the column names, plus fields that sink.ignore-unknown-columns drops */
    CHS_ROW_HEADER_WITH_UNKNOWN_FIELDS
} chs_row_kind;

/*
 * Classifies a text row. `is_leading`: only headers precede it in its record. CHSINK_ERR_SCHEMA: it
 * is a header with other columns, or in another order.
 */
chsink_status chs_classify_row(const chs_dialect *dialect, const chs_header_filter *filter,
                               const chs_scanned_row *row, bool is_leading, chs_row_kind *kind,
                               chsink_error *error);

/* Returns CHSINK_ERR_SCHEMA, with the sink.columns value that matches the header in the message. */
chsink_status chs_reject_header(const chs_dialect *dialect, const chs_scanned_row *row,
                                chsink_error *error);

/* Appends a bool for each field of a header: whether it names one of the dialect's columns. */
void chs_mark_known_fields(const chs_dialect *dialect, const chs_scanned_row *header,
                           chs_buffer *is_known);

/*
 * Detects a header that matches only partly. CHSINK_ERR_SCHEMA: the row has no numeric field, and
 * has a column's name at that column's index.
 */
chsink_status chs_check_partial_header(const chs_dialect *dialect, const chs_scanned_row *row,
                                       chsink_error *error);

/* Adds three cells for each field of a CSV or TSV row, as chsink_header_fields describes. */
chsink_status chs_match_header_fields(const chs_dialect *dialect, chsink_bytes row,
                                      chsink_result *fields, chsink_error *error);

/*
 * Sets `*size` to the size of the RowBinary header at the start of `bytes`, or to 0 if there is
 * none. Fails like chs_classify_row.
 */
chsink_status chs_measure_binary_header(const chs_dialect *dialect, const chs_header_filter *filter,
                                        chsink_bytes bytes, size_t *size, chsink_error *error);
