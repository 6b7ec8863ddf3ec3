/* Splits a chunk of a file into records of one row each. */
#include "format/text/framer_internal.h"
#include "format/text/vec16.h"

/*
 * Ends a malformed row before the first line that could start a row, so that the following rows are
 * not rejected with it.
 */
static const uint8_t *find_malformed_row_end(chs_syntax syntax, const uint8_t *cursor,
                                             const uint8_t *end) {
    for (; (cursor = memchr(cursor, '\n', (size_t)(end - cursor))) != NULL && ++cursor < end;)
        if (syntax == CHS_SYNTAX_CSV || (syntax == CHS_SYNTAX_JSON_OBJECTS && *cursor == '{') ||
            (syntax == CHS_SYNTAX_JSON_ARRAYS && *cursor == '[') ||
            (syntax == CHS_SYNTAX_VALUES && *cursor == '('))
            return cursor;
    return end;
}

/*
 * Fast path for a typical JSON line: its only } is its last byte, and the next line starts with {.
 * The scanner would end the record there too, whether or not it is valid. Returns NULL for any
 * other line.
 */
static const uint8_t *find_flat_json_line_end(const uint8_t *cursor, const uint8_t *end) {
    if (*cursor != '{') return NULL;
    cursor = chs_find_either(cursor, end, '}', '\n');
    return end - cursor >= 3 && memcmp(cursor, "}\n{", 3) == 0 ? cursor + 2 : NULL;
}

/* Returns the end of the record at `cursor`, or NULL if it may continue in the next chunk. */
static const uint8_t *find_record_end(const chs_framer *framer, const uint8_t *cursor,
                                      const uint8_t *end, bool is_last_chunk) {
    const chs_dialect *dialect = &framer->dialect;
    if (framer->mode == CHS_FRAMING_DOCUMENT || framer->mode == CHS_FRAMING_JSON_DOCUMENT)
        return NULL;
    const uint8_t *line_end = dialect->format.syntax == CHS_SYNTAX_JSON_OBJECTS
                                  ? find_flat_json_line_end(cursor, end)
                                  : NULL;
    if (line_end != NULL) return line_end;
    if (framer->mode == CHS_FRAMING_BINARY_ROWS) {
        size_t header_size = 0;
        chsink_error error;
        /* chs_framer_append rejects a mismatched header, with the rest of the chunk. */
        if (chs_measure_binary_header(dialect, &framer->header_filter, chs_make_span(cursor, end),
                                      &header_size, &error) != CHSINK_OK)
            return end;
        if (header_size > 0) return cursor + header_size;
    } else if (!framer->is_bom_data) {
        cursor = chs_skip_row_boms(dialect, cursor, end);
    }
    chs_scanned_row row;
    chs_scan_text_row(framer, cursor, end, &row);
    if (row.is_unterminated && !is_last_chunk) return NULL;
    const uint8_t *next = row.is_unterminated ? end : row.next;
    return row.syntax_error != NULL && row.start < next
               ? find_malformed_row_end(dialect->format.syntax, row.start, next)
               : next;
}

size_t chs_framer_split(const chs_framer *framer, chsink_bytes chunk, bool is_last_chunk,
                        int32_t *offsets, size_t max_record_count) {
    const uint8_t *start = chunk.data;
    size_t size = chunk.size < INT32_MAX ? chunk.size : INT32_MAX;
    size_t record_count = 0;
    offsets[0] = 0;
    while (record_count < max_record_count && (size_t)offsets[record_count] < size) {
        const uint8_t *stop = find_record_end(framer, start + offsets[record_count], start + size,
                                              is_last_chunk && size == chunk.size);
        if (stop == NULL && (!is_last_chunk || size < chunk.size)) break;
        offsets[++record_count] = stop != NULL ? (int32_t)(stop - start) : (int32_t)size;
    }
    return record_count;
}
