/* Scanners for TSV, TSKV and line-based formats. */
#include "format/text/scan/scanner.h"
#include "format/text/scan/window.h"
#include "types/values/escapes.h"

const uint8_t *chs_find_closing_quote(const uint8_t *cursor, const uint8_t *end) {
    uint8_t quote = *cursor;
    for (cursor++;; cursor += 2) {
        cursor = chs_find_either(cursor, end, quote, '\\');
        if (cursor == end || *cursor == quote) return cursor;
        if (end - cursor < 2) return end;
    }
}

/* Inside an array, map or tuple literal, the server reads past tabs and line feeds. */
static bool are_brackets_closed(const uint8_t *cursor, const uint8_t *end) {
    ptrdiff_t depth = 0;
    for (; cursor < end; cursor++) {
        if (*cursor == '\'' && (cursor = chs_find_closing_quote(cursor, end)) == end) return false;
        depth += (*cursor == '[' || *cursor == '(' || *cursor == '{') -
                 (*cursor == ']' || *cursor == ')' || *cursor == '}');
    }
    return depth <= 0;
}

/*
 * Compares the key only by case, not by the sink's name matching: what matters here is which column
 * the server would parse it into.
 */
static bool is_tskv_field_closed(const chs_dialect *dialect, const uint8_t *cursor,
                                 const uint8_t *end) {
    const uint8_t *equals_sign = chs_find_either(cursor, end, '=', '=');
    if (end - equals_sign < 2 || strchr("[({", equals_sign[1]) == NULL ||
        are_brackets_closed(equals_sign, end))
        return true;
    for (size_t i = 0; i < dialect->column_count; i++)
        if (dialect->is_container[i] &&
            chs_equals_ignore_case(chs_make_span(cursor, equals_sign), dialect->columns[i]->name))
            return false;
    return true;
}

static bool is_field_closed(const chs_dialect *dialect, size_t index, const uint8_t *cursor,
                            const uint8_t *end) {
    if (dialect->format.has_field_names) return is_tskv_field_closed(dialect, cursor, end);
    return index >= dialect->column_count || !dialect->is_container[index] ||
           are_brackets_closed(cursor, end);
}

/* The server rejects CR LF in the first row of a request, but stores the CR in later rows. */
static void reject_crlf(const chs_dialect *dialect, chs_scanned_row *row) {
    if (!dialect->allows_cr_line_end && row->stop - row->start > 1 && row->stop[-1] == '\r')
        row->syntax_error = "it ends in CR LF; for such lines, set "
                            "clickhouse.server.input_format_tsv_crlf_end_of_line=1";
}

CHS_INLINED void scan_tsv(chs_simd_ops ops, const chs_dialect *dialect, const uint8_t *cursor,
                          const uint8_t *end, chs_scanned_row *row) {
    const char *syntax_error = NULL;
    const uint8_t *field_start = cursor;
    const uint8_t *stop = end;
    size_t index = 0;
    bool are_fields_closed = true;
    uint64_t escape_carry = 0;
    for (size_t offset = 0; offset < (size_t)(end - cursor) && stop == end;
         offset += CHS_WINDOW_SIZE) {
        uint8_t padded[CHS_WINDOW_SIZE];
        chs_window window = chs_window_load(cursor, cursor + offset, end, padded);
        uint64_t escaped =
            chs_compute_escaped_mask(chs_window_match(ops, window, '\\'), &escape_carry);
        uint64_t candidates =
            (chs_window_match(ops, window, '\t') | chs_window_match(ops, window, '\n')) & ~escaped;
        if (escaped != 0) candidates |= chs_window_match(ops, window, 'x') & escaped;
        for (; candidates != 0 && stop == end; candidates &= candidates - 1) {
            const uint8_t *candidate = cursor + offset + chs_find_lowest_bit(candidates);
            if (*candidate == '\t') {
                are_fields_closed &= is_field_closed(dialect, index++, field_start, candidate);
                field_start = candidate + 1;
            } else if (*candidate == '\n') {
                stop = candidate;
            } else if (chs_read_hex(candidate + 1, end, 2) < 0) {
                syntax_error = "\\x is not followed by two hex digits";
            }
        }
    }
    chs_init_text_row(cursor, stop, end, row);
    row->syntax_error = syntax_error;
    if (!are_fields_closed || !is_field_closed(dialect, index, field_start, stop))
        row->syntax_error = "an array, a map or a tuple is not closed within its field";
    const uint8_t *backslash_run = stop;
    while (backslash_run > cursor && backslash_run[-1] == '\\') backslash_run--;
    if ((stop - backslash_run) % 2 != 0)
        row->syntax_error = "it ends in a backslash, which escapes the line end";
    if (!dialect->format.has_field_names) {
        row->field_count = index + 1;
        reject_crlf(dialect, row);
    }
}

CHS_DEFINE_SCANNER(chs_scan_tsv_row, scan_tsv)

void chs_scan_line(const chs_dialect *dialect, const uint8_t *cursor, const uint8_t *end,
                   chs_scanned_row *row) {
    chs_init_text_row(cursor, chs_find_either(cursor, end, '\n', '\n'), end, row);
    if (dialect->format.syntax == CHS_SYNTAX_TSV_RAW) reject_crlf(dialect, row);
}
