/* Scanners for rows that end at a closing bracket: JSON objects, JSON arrays and Values tuples. */
#include "format/text/scan/scanner.h"
#include "format/text/scan/window.h"
#include "types/values/escapes.h"

/* Stops after a line feed, so that each record of a file starts on the same line as its row. */
static const uint8_t *skip_separators(const uint8_t *cursor, const uint8_t *end) {
    while (cursor < end && (chs_is_space(*cursor) || *cursor == ',' || *cursor == ';'))
        if (*cursor++ == '\n') break;
    return cursor;
}

/* Extends the row to the end of the line at `cursor`, and marks it as malformed. */
static void mark_row_malformed(const uint8_t *cursor, const uint8_t *end, const char *syntax_error,
                               chs_scanned_row *row) {
    chs_init_text_row(row->start, chs_find_either(cursor, end, '\n', '\n'), end, row);
    row->syntax_error = syntax_error;
}

/* Fills `row`, which starts at `cursor`. `stop` is its end, or the position of `syntax_error`. */
static inline void finish_row(uint8_t opening_bracket, const char *syntax_error,
                              const uint8_t *cursor, const uint8_t *stop, const uint8_t *end,
                              chs_scanned_row *row) {
    *row = (chs_scanned_row){cursor, stop, skip_separators(stop, end), 0, false, NULL};
    if (syntax_error == NULL && row->next == cursor)
        syntax_error = opening_bracket == '{'   ? "a row does not start with {"
                       : opening_bracket == '[' ? "a row does not start with ["
                                                : "a row does not start with (";
    if (syntax_error != NULL) mark_row_malformed(stop, end, syntax_error, row);
}

/* Whether the line after `line_feed` starts a new row, which means that this row is truncated. */
static bool is_next_line_a_row(const uint8_t *start, const uint8_t *line_feed, const uint8_t *end,
                               bool is_in_string) {
    if (end - line_feed < 2 || line_feed[1] != *start) return false;
    while (chs_is_space(*line_feed)) line_feed--;
    return is_in_string || (*line_feed != ':' && *line_feed != ',' && *line_feed != '[');
}

/* Sets `*stop` to the end of the object or array at `cursor`. Returns a syntax error, or NULL. */
CHS_INLINED const char *find_json_end(chs_simd_ops ops, const uint8_t *cursor, const uint8_t *end,
                                      const uint8_t **stop) {
    static const char UNCLOSED_ERROR[] = "a JSON string, object or array is never closed";
    bool is_object = *cursor == '{';
    /*
     * For some column types the server counts only braces or only brackets, so both must balance.
     */
    ptrdiff_t brace_depth = 0;
    ptrdiff_t bracket_depth = 0;
    uint64_t quote_carry = 0;
    uint64_t escape_carry = 0;
    for (size_t offset = 0; offset < (size_t)(end - cursor); offset += CHS_WINDOW_SIZE) {
        uint8_t padded[CHS_WINDOW_SIZE];
        chs_window window = chs_window_load(cursor, cursor + offset, end, padded);
        uint64_t escaped =
            chs_compute_escaped_mask(chs_window_match(ops, window, '\\'), &escape_carry);
        uint64_t quoted = chs_compute_quoted_mask(
            ops, chs_window_match(ops, window, '"') & ~escaped, &quote_carry);
        /* The OR mask matches {, }, [ and ] in one comparison, and also Y, _, y and DEL. */
        uint64_t candidates =
            (chs_window_match_masked(ops, window, 0x7f, 0x26) & ~quoted & ~escaped) |
            chs_window_match(ops, window, '\n');
        if (escaped != 0) candidates |= chs_window_match(ops, window, 'u') & escaped;
        for (; candidates != 0; candidates &= candidates - 1) {
            unsigned bit = chs_find_lowest_bit(candidates);
            const uint8_t *candidate = *stop = cursor + offset + bit;
            brace_depth += (*candidate == '{') - (*candidate == '}');
            bracket_depth += (*candidate == '[') - (*candidate == ']');
            if (brace_depth == 0 && bracket_depth == 0) {
                ++*stop;
                return NULL;
            }
            if (brace_depth < 0 || bracket_depth < 0 ||
                (is_object ? brace_depth : bracket_depth) == 0)
                return "its JSON brackets do not match";
            if (*candidate == 'u' && chs_read_hex(candidate + 1, end, 4) < 0)
                return "\\u is not followed by four hex digits";
            if (*candidate == '\n' &&
                is_next_line_a_row(cursor, candidate, end, (quoted >> bit & 1) != 0))
                return UNCLOSED_ERROR;
        }
    }
    *stop = end;
    return UNCLOSED_ERROR;
}

CHS_INLINED void scan_json(chs_simd_ops ops, const chs_dialect *dialect, const uint8_t *cursor,
                           const uint8_t *end, chs_scanned_row *row) {
    uint8_t opening_bracket = dialect->format.syntax == CHS_SYNTAX_JSON_OBJECTS ? '{' : '[';
    const uint8_t *stop = cursor;
    const char *syntax_error =
        *cursor == opening_bracket ? find_json_end(ops, cursor, end, &stop) : NULL;
    finish_row(opening_bracket, syntax_error, cursor, stop, end, row);
}

CHS_DEFINE_SCANNER(chs_scan_json_row, scan_json)

/*
 * Returns the last byte of the SQL comment or quoted name at `cursor`, or `cursor` if none starts
 * there.
 */
static const uint8_t *find_comment_or_name_end(const uint8_t *cursor, const uint8_t *end) {
    if (*cursor == '"' || *cursor == '`') return chs_find_closing_quote(cursor, end);
    uint8_t next_byte = end - cursor > 1 ? cursor[1] : 0;
    if (*cursor == '#' || ((*cursor == '-' || *cursor == '/') && next_byte == *cursor))
        return chs_find_either(cursor, end, '\n', '\n');
    if (*cursor != '/' || next_byte != '*') return cursor;
    for (cursor += 2; end - cursor > 1; cursor++)
        if (cursor[0] == '*' && cursor[1] == '/') return cursor + 1;
    return end;
}

/*
 * The server scans for a row's end twice, and only one pass recognizes comments and quoted names.
 * Punctuation inside those would make the passes disagree.
 */
static bool has_ambiguous_punctuation(const uint8_t *cursor, const uint8_t *last) {
    for (cursor++; cursor < last; cursor++)
        if (strchr("()'\\", *cursor) != NULL || (cursor[0] == '/' && cursor[1] == '*')) return true;
    return false;
}

static bool has_valid_hex_escapes(const uint8_t *cursor, const uint8_t *end) {
    for (; (cursor = chs_find_either(cursor, end, '\\', '\\')) < end; cursor += 2)
        if (cursor[1] == 'x' && chs_read_hex(cursor + 2, end, 2) < 0) return false;
    return true;
}

/* Sets `*stop` to the end of the Values tuple at `cursor`. Returns a syntax error, or NULL. */
static const char *find_tuple_end(const uint8_t *cursor, const uint8_t *end, const uint8_t **stop) {
    for (size_t depth = 0; cursor < end; cursor++) {
        const uint8_t *last = *cursor == '\'' ? chs_find_closing_quote(cursor, end)
                                              : find_comment_or_name_end(cursor, end);
        if (last == end) break;
        *stop = last;
        if (*cursor == '\'' && !has_valid_hex_escapes(cursor, last))
            return "\\x is not followed by two hex digits";
        if (*cursor == '$' || (*cursor != '\'' && has_ambiguous_punctuation(cursor, last)))
            return "a comment, a quoted name or a $ makes the row's end ambiguous";
        if (*cursor == '(') depth++;
        if (*cursor == ')' && --depth == 0) {
            ++*stop;
            return NULL;
        }
        cursor = last;
    }
    *stop = end;
    return "a string or a parenthesis is never closed";
}

void chs_scan_values_row(const chs_dialect *dialect, const uint8_t *cursor, const uint8_t *end,
                         chs_scanned_row *row) {
    (void)dialect;
    const uint8_t *stop = cursor;
    const char *syntax_error = *cursor == '(' ? find_tuple_end(cursor, end, &stop) : NULL;
    finish_row('(', syntax_error, cursor, stop, end, row);
}
