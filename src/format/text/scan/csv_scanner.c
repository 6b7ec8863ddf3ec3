/* The CSV scanner: a SIMD fast path for RFC 4180, and a field-by-field fallback. */
#include "format/text/scan/scanner.h"
#include "format/text/scan/window.h"

static const char UNCLOSED_QUOTE_ERROR[] = "a quote is never closed";

const uint8_t *chs_csv_skip_blanks(const chs_dialect *dialect, const uint8_t *cursor,
                                   const uint8_t *end) {
    while (dialect->skips_blanks && cursor < end && (*cursor == ' ' || *cursor == '\t')) cursor++;
    return cursor;
}

const uint8_t *chs_csv_find_closing_quote(const uint8_t *cursor, const uint8_t *end) {
    uint8_t quote = *cursor;
    for (cursor++;; cursor += 2) {
        cursor = chs_find_either(cursor, end, quote, quote);
        if (end - cursor < 2 || cursor[1] != quote) return cursor;
    }
}

/*
 * Scans a row without a branch per field. Returns false if a quote occurs inside an unquoted field.
 */
CHS_INLINED bool scan_rfc4180_row(chs_simd_ops ops, const chs_dialect *dialect,
                                  const uint8_t *start, const uint8_t *end, chs_scanned_row *row) {
    uint64_t quote_carry = 0;
    uint64_t field_start_carry = 1;
    size_t field_count = 1;
    const uint8_t *stop = end;
    for (size_t offset = 0; offset < (size_t)(end - start); offset += CHS_WINDOW_SIZE) {
        uint8_t padded[CHS_WINDOW_SIZE];
        chs_window window = chs_window_load(start, start + offset, end, padded);
        uint64_t quotes = chs_window_match(ops, window, '"');
        uint64_t delimiters = chs_window_match(ops, window, dialect->delimiter);
        uint64_t quoted = chs_compute_quoted_mask(ops, quotes, &quote_carry);
        uint64_t line_ends = chs_window_match(ops, window, '\n') & ~quoted;
        uint64_t row_mask = line_ends ^ (line_ends - 1);
        uint64_t valid_opening_quotes = (delimiters | quotes) << 1 | field_start_carry;
        if ((quotes & quoted & ~valid_opening_quotes & row_mask) != 0) return false;
        field_start_carry = (delimiters | quotes) >> 63;
        field_count += ops.count_bits(delimiters & ~quoted & row_mask);
        if (line_ends != 0) {
            stop = start + offset + chs_find_lowest_bit(line_ends);
            quote_carry = 0;
            break;
        }
    }
    chs_init_text_row(start, stop, end, row);
    row->field_count = field_count;
    if (quote_carry != 0) row->syntax_error = UNCLOSED_QUOTE_ERROR;
    return true;
}

static const uint8_t *find_unquoted_field_end(const chs_dialect *dialect, const uint8_t *cursor,
                                              const uint8_t *end) {
    while (cursor < end && *cursor != dialect->delimiter && *cursor != '\n' &&
           !(*cursor == '\r' && dialect->allows_cr_line_end))
        cursor++;
    return cursor;
}

static void scan_row_by_field(const chs_dialect *dialect, const uint8_t *start, const uint8_t *end,
                              chs_scanned_row *row) {
    const char *syntax_error = NULL;
    size_t field_count = 1;
    const uint8_t *cursor = start;
    for (;; cursor++, field_count++) {
        const uint8_t *text = chs_csv_skip_blanks(dialect, cursor, end);
        if (text < end && chs_csv_is_quote(dialect, *text)) {
            if (text == cursor || dialect->trims_strings) {
                text = chs_csv_find_closing_quote(text, end);
                if (text == end) syntax_error = UNCLOSED_QUOTE_ERROR;
            } else {
                /*
                 * The server treats this as an opening quote only for some column types, so both
                 * interpretations must give the same field end.
                 */
                const uint8_t *stop = find_unquoted_field_end(dialect, text, end);
                if (chs_csv_find_closing_quote(text, stop) == stop)
                    syntax_error =
                        "a quote follows a space, which input_format_csv_trim_whitespaces=0 "
                        "makes ambiguous";
            }
        }
        cursor = find_unquoted_field_end(dialect, text, end);
        if (cursor == end || *cursor != dialect->delimiter) break;
    }
    chs_init_text_row(start, cursor, end, row);
    if (cursor < end && *cursor == '\r') {
        row->is_unterminated = row->next == end;
        if (row->next < end && *row->next == '\n') row->next++;
    }
    row->field_count = field_count;
    row->syntax_error = syntax_error;
}

CHS_INLINED void scan_csv(chs_simd_ops ops, const chs_dialect *dialect, const uint8_t *cursor,
                          const uint8_t *end, chs_scanned_row *row) {
    /* The server treats LF CR as one line end, so a row never starts with CR. */
    while (!dialect->allows_cr_line_end && end - cursor > 1 && *cursor == '\r' && cursor[1] != '\n')
        cursor++;
    if (!dialect->allows_double_quotes || dialect->allows_single_quotes ||
        dialect->allows_cr_line_end || !scan_rfc4180_row(ops, dialect, cursor, end, row))
        scan_row_by_field(dialect, cursor, end, row);
    if (end - row->next == 1 && *row->next == '\r' && *row->stop == '\n') row->next++;
}

CHS_DEFINE_SCANNER(chs_scan_csv_row, scan_csv)
