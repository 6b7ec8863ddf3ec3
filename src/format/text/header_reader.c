#include "format/text/header_reader.h"

#include "base/binary_io.h"
#include "format/text/vec16.h"
#include "types/values/escapes.h"

void chs_header_reader_init(chs_header_reader *reader, const chs_dialect *dialect,
                            const uint8_t *cursor, const uint8_t *end, size_t binary_count) {
    reader->dialect = dialect;
    reader->cursor = cursor;
    reader->end = end;
    reader->remaining_binary_count = binary_count;
}

const uint8_t *chs_find_field_end(const chs_dialect *dialect, const uint8_t *cursor,
                                  const uint8_t *end) {
    uint8_t delimiter = dialect->delimiter;
    if (dialect->format.syntax == CHS_SYNTAX_CSV) {
        cursor = chs_csv_skip_blanks(dialect, cursor, end);
        if (cursor < end && chs_csv_is_quote(dialect, *cursor))
            cursor = chs_csv_find_closing_quote(cursor, end);
    }
    uint8_t escape = dialect->format.syntax == CHS_SYNTAX_TSV ? '\\' : delimiter;
    while ((cursor = chs_find_either(cursor, end, delimiter, escape)) < end && *cursor != delimiter)
        cursor += end - cursor > 1 ? 2 : 1;
    return cursor;
}

/* `stop` is the end of the unescaped text, or NULL if that is malformed. */
static void finish_field(chs_header_reader *reader, const uint8_t *stop) {
    size_t size = stop != NULL ? (size_t)(stop - reader->text) : 0;
    reader->text[size] = '\0';
    reader->field = (chsink_bytes){reader->text, size};
}

static void copy_field(chs_header_reader *reader, chsink_bytes source) {
    size_t size = source.size <= CHS_MAX_HEADER_FIELD_SIZE ? source.size : 0;
    if (size > 0) memcpy(reader->text, source.data, size);
    finish_field(reader, reader->text + size);
}

static bool read_binary_field(chs_header_reader *reader) {
    chs_reader bytes = chs_make_reader(chs_make_span(reader->cursor, reader->end));
    chsink_bytes name = chs_read_string(&bytes);
    if (reader->remaining_binary_count == 0 || bytes.has_failed) return false;
    copy_field(reader, name);
    reader->remaining_binary_count--;
    reader->cursor = bytes.cursor;
    return true;
}

bool chs_read_header_field(chs_header_reader *reader) {
    const chs_dialect *dialect = reader->dialect;
    if (chs_is_binary_syntax(dialect->format.syntax)) return read_binary_field(reader);
    const uint8_t *cursor = reader->cursor;
    const uint8_t *end = reader->end;
    chs_syntax syntax = dialect->format.syntax;
    while (cursor != NULL && cursor < end && *cursor != dialect->delimiter && chs_is_space(*cursor))
        cursor++;
    if (cursor == NULL || cursor == end) return false;

    bool is_json = syntax == CHS_SYNTAX_JSON_ARRAYS && *cursor == '"';
    bool is_quoted = is_json || chs_csv_is_quote(dialect, *cursor);
    const uint8_t *stop = !is_quoted ? cursor
                          : is_json  ? chs_find_closing_quote(cursor, end)
                                     : chs_csv_find_closing_quote(cursor, end);
    const uint8_t *delimiter = chs_find_field_end(dialect, is_json ? stop : cursor, end);
    reader->cursor = delimiter < end ? delimiter + 1 : NULL;
    if (!is_quoted)
        for (stop = delimiter; stop > cursor && chs_is_space(stop[-1]);) stop--;

    chsink_bytes escaped_text = {cursor + is_quoted, (size_t)(stop - cursor) - is_quoted};
    uint8_t *text = reader->text;
    if (escaped_text.size > CHS_MAX_HEADER_FIELD_SIZE || (!is_quoted && syntax != CHS_SYNTAX_TSV))
        copy_field(reader, escaped_text);
    else if (is_quoted)
        finish_field(reader, is_json ? chs_unescape_json(escaped_text, text)
                                     : chs_unescape_csv_quotes(escaped_text, *cursor, text));
    else
        finish_field(reader, chs_unescape_backslashes(escaped_text, text));
    return true;
}
