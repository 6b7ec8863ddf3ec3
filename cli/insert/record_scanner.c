#include "insert/record_scanner.h"

#include <string.h>

record_scanner record_scanner_create(const file_format *format) {
    bool is_line_based = file_format_is_text(format) && !file_format_is_document(format) &&
                         format->syntax != CHSINK_SYNTAX_VALUES;
    return (record_scanner){.state = is_line_based ? SCAN_IN_PROGRESS : SCAN_UNSUPPORTED,
                            .syntax = format->syntax,
                            .delimiter = format->delimiter,
                            .previous_byte = format->delimiter};
}

/*
 * A quote opens a quoted section only at the start of a field, or right after a closing quote,
 * since "" is an escaped quote.
 */
static void scan_csv(record_scanner *scanner, char byte) {
    bool is_closing_quote = byte == '"' && scanner->is_quoted;
    if (byte == '"')
        scanner->is_quoted = !scanner->is_quoted &&
                             (scanner->previous_byte == scanner->delimiter || scanner->is_escaped);
    scanner->is_escaped = is_closing_quote;
    if (byte == scanner->delimiter || (byte != ' ' && byte != '\t')) scanner->previous_byte = byte;
    if (byte == '\n') scanner->state = scanner->is_quoted ? SCAN_MULTILINE : SCAN_ENDED;
}

/* The record ends at its closing bracket, since one line may hold an array of many records. */
static void scan_json(record_scanner *scanner, char byte) {
    bool is_escaped = scanner->is_escaped;
    scanner->is_escaped = scanner->is_quoted && byte == '\\' && !is_escaped;
    scanner->is_quoted ^= byte == '"' && !is_escaped;
    if (!scanner->is_quoted && (byte == '{' || byte == '[')) scanner->depth++;
    if (!scanner->is_quoted && (byte == '}' || byte == ']') && scanner->depth > 0 &&
        --scanner->depth == 0)
        scanner->state = SCAN_ENDED;
    bool has_started = scanner->depth > 0 || scanner->previous_byte != '\0';
    if (has_started || strchr(", \t\r\n", byte) == NULL)
        scanner->previous_byte = byte != 0 ? byte : ' ';
}

static void scan_line(record_scanner *scanner, char byte) {
    bool has_escapes =
        scanner->syntax == CHSINK_SYNTAX_TSV || scanner->syntax == CHSINK_SYNTAX_TSKV;
    if (byte == '\n' && !scanner->is_escaped) scanner->state = SCAN_ENDED;
    scanner->is_escaped = has_escapes && byte == '\\' && !scanner->is_escaped;
}

size_t record_scanner_consume(record_scanner *scanner, const char *data, size_t size) {
    bool is_json = scanner->syntax == CHSINK_SYNTAX_JSON_OBJECTS ||
                   scanner->syntax == CHSINK_SYNTAX_JSON_ARRAYS;
    size_t offset = 0;
    for (; offset < size && scanner->state == SCAN_IN_PROGRESS; offset++) {
        char byte = data[offset];
        if (is_json && scanner->previous_byte == '\n') {
            /* As in the library, a malformed record ends before a line that starts an object. */
            scanner->state = byte == '{' ? SCAN_ENDED : SCAN_MULTILINE;
            break;
        }
        if (is_json)
            scan_json(scanner, byte);
        else if (scanner->syntax == CHSINK_SYNTAX_CSV)
            scan_csv(scanner, byte);
        else
            scan_line(scanner, byte);
    }
    return offset;
}
