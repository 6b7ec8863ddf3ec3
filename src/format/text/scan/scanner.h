/*
 * Row boundary scanners, one per syntax. A scanner does not validate values. It only ensures that
 * the server cannot read past the end of a row into the next one.
 */
#pragma once

#include "format/text/ascii.h"
#include "format/text/dialect.h"

typedef struct chs_scanned_row {
    const uint8_t *start; /* [start, stop) is the row, without separators and final line feed */
    const uint8_t *stop;
    const uint8_t *next;      /* the start of the next row */
    size_t field_count;       /* 0 if the scanner does not count fields */
    bool is_unterminated;     /* further input could still belong to the row */
    const char *syntax_error; /* why the row is malformed, or NULL */
} chs_scanned_row;

/*
 * Scans the row at `cursor`. Requires cursor < end, and guarantees row->next > cursor. `row` is an
 * output parameter because returning it by value doubles the cost.
 */
typedef void chs_row_scanner(const chs_dialect *dialect, const uint8_t *cursor, const uint8_t *end,
                             chs_scanned_row *row);

chs_row_scanner chs_scan_csv_row;
chs_row_scanner chs_scan_tsv_row;
chs_row_scanner chs_scan_line;
chs_row_scanner chs_scan_json_row;
chs_row_scanner chs_scan_values_row;
chs_row_scanner chs_scan_row_binary;
chs_row_scanner chs_scan_bson_row;
chs_row_scanner chs_scan_protobuf_row;
chs_row_scanner chs_scan_msgpack_row;

/* Initializes a text row. `stop` is its line feed, or `end`. */
static inline void chs_init_text_row(const uint8_t *start, const uint8_t *stop, const uint8_t *end,
                                     chs_scanned_row *row) {
    *row = (chs_scanned_row){start, stop, stop + (stop < end), 0, stop == end, NULL};
}

/* Initializes a binary row. `stop` is its end, or NULL if it is truncated. */
static inline void chs_init_binary_row(const uint8_t *start, const uint8_t *stop,
                                       const uint8_t *end, chs_scanned_row *row) {
    if (stop != NULL)
        *row = (chs_scanned_row){start, stop, stop, 0, false, NULL};
    else
        *row = (chs_scanned_row){start, end, end, 0, true, "it ends in the middle of a row"};
}

/* Whether chs_scan_row_binary can find the end of a value of this type, which may be NULL. */
bool chs_can_scan_row_binary(const chs_dialect *dialect, const chs_type *type);

/* Skips the spaces and tabs before a CSV field, if the dialect allows them. */
const uint8_t *chs_csv_skip_blanks(const chs_dialect *dialect, const uint8_t *cursor,
                                   const uint8_t *end);

static inline bool chs_csv_is_quote(const chs_dialect *dialect, uint8_t byte) {
    return (byte == '"' && dialect->allows_double_quotes) ||
           (byte == '\'' && dialect->allows_single_quotes);
}

/* Returns the quote that closes the CSV field opened at `cursor`, or `end`. */
const uint8_t *chs_csv_find_closing_quote(const uint8_t *cursor, const uint8_t *end);
/* Returns the quote that closes a string with backslash escapes, or `end`. */
const uint8_t *chs_find_closing_quote(const uint8_t *cursor, const uint8_t *end);
