/* The framer's state, and the helpers that its source files share. */
#pragma once

#include "format/text/framer.h"
#include "format/text/header.h"

/* How a record becomes rows. */
typedef enum chs_framing_mode {
    CHS_FRAMING_DOCUMENT,      /* the record is sent unchanged, in a request of its own */
    CHS_FRAMING_JSON_DOCUMENT, /* it is rewritten as JSONEachRow, then framed as text rows */
    CHS_FRAMING_TEXT_ROWS,
    CHS_FRAMING_BINARY_ROWS
} chs_framing_mode;

struct chs_framer {
    chs_framing_mode mode;
    chs_dialect dialect; /* of the rows: JSONEachRow for CHS_FRAMING_JSON_DOCUMENT */
    chs_header_filter header_filter;
    chs_row_scanner *scan;       /* NULL for CHS_FRAMING_DOCUMENT */
    chs_json_layout json_layout; /* for CHS_FRAMING_JSON_DOCUMENT */
    bool is_blank_line_data;
    bool is_bom_data; /* a leading byte-order mark (BOM) belongs to the first field */
    char format[];    /* the name that the user gave */
};

static inline const uint8_t *chs_skip_boms(const uint8_t *cursor, const uint8_t *end) {
    while (end - cursor >= 3 && memcmp(cursor, "\xef\xbb\xbf", 3) == 0) cursor += 3;
    return cursor;
}

/*
 * Skips BOMs at the start of a row. The CSV scanner drops leading CRs, so a BOM after those is
 * skipped too.
 */
static inline const uint8_t *chs_skip_row_boms(const chs_dialect *dialect, const uint8_t *cursor,
                                               const uint8_t *end) {
    bool drops_cr = dialect->format.syntax == CHS_SYNTAX_CSV && !dialect->allows_cr_line_end;
    for (;;) {
        const uint8_t *text = cursor;
        while (drops_cr && text < end && *text == '\r') text++;
        const uint8_t *after_boms = chs_skip_boms(text, end);
        if (after_boms == text) return cursor;
        cursor = after_boms;
    }
}

/* Calls the scanner, which requires non-empty input. Empty input is one empty row. */
static inline void chs_scan_text_row(const chs_framer *framer, const uint8_t *cursor,
                                     const uint8_t *end, chs_scanned_row *row) {
    if (cursor < end)
        framer->scan(&framer->dialect, cursor, end, row);
    else
        chs_init_text_row(cursor, end, end, row);
}
