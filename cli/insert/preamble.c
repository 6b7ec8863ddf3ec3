/*
 * Reads the preamble of a file: a byte-order mark, title lines, a header, or the opening bracket of
 * a JSON array.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "insert/file_header.h"
#include "insert/load.h"

/* How many leading records are searched for a header that follows a title. */
enum { MAX_HEADER_SEARCH_RECORDS = 32 };

/* Waits for a complete line, or for the three bytes of a byte-order mark. */
static exit_code wait_for_line_or_bom(file_loader *loader, input_window *window) {
    for (;;) {
        *window = input_peek(loader->input);
        if (window->is_last || is_interrupted() || window->size >= 3 ||
            memchr(window->data, '\n', window->size) != NULL)
            return EXIT_OK;
        TRY(loader_read_more(loader));
    }
}

static exit_code skip_bom_and_leading_lines(file_loader *loader) {
    input_window window;
    TRY(wait_for_line_or_bom(loader, &window));
    const char *text = window.data;
    if (window.size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) loader_skip_bytes(loader, 3);
    if (loader->validates_utf8 && window.size >= 2 &&
        (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0 ||
         memchr(text, '\0', 2) != NULL))
        return loader_report_error(loader, 1,
                                   "The text is not UTF-8. Name its encoding, as in --encoding "
                                   "UTF-16, or pass --encoding binary to store its bytes.");
    while (loader->lines.next_line <= loader->session->arguments->skip_line_count) {
        TRY(wait_for_line_or_bom(loader, &window));
        if (window.size == 0 || is_interrupted()) break;
        const char *line_feed = memchr(window.data, '\n', window.size);
        loader_skip_bytes(loader,
                          line_feed != NULL ? (size_t)(line_feed - window.data) + 1 : window.size);
    }
    return EXIT_OK;
}

static exit_code skip_array_start(file_loader *loader) {
    input_window window;
    size_t whitespace_size = 0;
    do {
        TRY(wait_for_line_or_bom(loader, &window));
        whitespace_size = measure_span(window.data, window.size, WHITESPACE);
        loader->is_in_json_array =
            whitespace_size < window.size && window.data[whitespace_size] == '[';
        loader_skip_bytes(loader, whitespace_size + loader->is_in_json_array);
    } while (whitespace_size == window.size && !window.is_last && !is_interrupted());
    return EXIT_OK;
}

exit_code loader_check_first_line(file_loader *loader, const char *line, size_t size) {
    const char *cr = memchr(line, '\r', size);
    const char *line_feed = memchr(line, '\n', size);
    bool has_cr_line_ends = cr != NULL && cr + 1 < line + size && line_feed == NULL;
    if (has_cr_line_ends &&
        arguments_get_option(loader->session->arguments,
                             "clickhouse.server.input_format_csv_allow_cr_end_of_line") == NULL)
        return loader_report_error(
            loader, loader->lines.next_line,
            "The lines end in a lone CR. Convert them, as with tr '\\r' '\\n'.");
    if (line_feed != NULL) size = (size_t)(line_feed - line);
    for (const char *candidate = ",|\t;"; *candidate != '\0'; candidate++)
        if (memchr(line, *candidate, size) != NULL &&
            memchr(line, loader->format.delimiter, size) == NULL)
            loader->candidate_delimiter = *candidate;
    return EXIT_OK;
}

static bool is_fully_matched(const file_header *header) {
    return header->field_count > 0 && header->matched_count == header->field_count;
}

/* A data row rarely has column names in half of its fields, or names every column. */
static bool is_probable_header(const file_loader *loader, const file_header *header) {
    return header->matched_count > 0 &&
           (loader->format.header_mode == HEADER_REQUIRED ||
            (2 * header->matched_count >= header->field_count && !header->has_number) ||
            header->matched_count == chsink_result_rows(loader->table_columns));
}

static bool ignores_unknown_columns(const file_loader *loader) {
    const char *value =
        arguments_get_option(loader->session->arguments, "sink.ignore-unknown-columns");
    return value != NULL && (strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0);
}

static bool is_usable_header(const file_loader *loader, const file_header *header) {
    return is_fully_matched(header) ||
           (ignores_unknown_columns(loader) && !header->has_repeated_column &&
            is_probable_header(loader, header));
}

/* Fails if a record after the first is a header. A single column name may be a value. */
static exit_code reject_late_header(file_loader *loader, const char *data, const int32_t *offsets,
                                    size_t count) {
    uint64_t line = loader->lines.next_line;
    for (size_t i = 0; i < count; i++) {
        chsink_bytes record = {data + offsets[i], (size_t)(offsets[i + 1] - offsets[i])};
        file_header header;
        TRY(file_header_read(loader->session->stream, record, &header));
        free(header.columns);
        if (i > 0 && header.field_count > 1 &&
            (is_fully_matched(&header) ||
             (header.matched_count > 1 && is_usable_header(loader, &header) &&
              loader->format.header_mode != HEADER_REQUIRED)))
            return loader_report_error(loader, line,
                                       "Other lines precede this header. If they are a title, pass "
                                       "--skip-lines %" PRIu64 ".",
                                       line - 1);
        for (int32_t offset = offsets[i]; offset < offsets[i + 1]; offset++)
            line += data[offset] == '\n';
    }
    return EXIT_OK;
}

/*
 * Fails if the first `record`, which is not a usable header, may have been meant as one. One
 * matched column name suffices, unless sink.columns declares the fields.
 */
static exit_code reject_partial_header(file_loader *loader, chsink_bytes record) {
    file_header header;
    TRY(file_header_read(loader->session->stream, record, &header));
    free(header.columns);
    uint64_t line = loader->lines.next_line;
    if (loader->format.header_mode == HEADER_REQUIRED || is_probable_header(loader, &header) ||
        (header.matched_count > 1 && 2 * header.matched_count >= header.field_count))
        return loader_report_error(
            loader, line,
            "The header has \"%s\", which is repeated or not a column of the table. Correct it, "
            "or %spass --skip-lines %" PRIu64
            " and name the fields' columns with --set sink.columns.",
            header.unmatched_field,
            header.matched_count > 0 && !header.has_repeated_column
                ? "ignore such fields with --set sink.ignore-unknown-columns=true, or "
                : "",
            line);
    if (header.matched_count == 0 || header.has_number ||
        arguments_get_option(loader->session->arguments, "sink.columns") != NULL)
        return EXIT_OK;
    return loader_report_error(
        loader, line,
        "The line looks like a header: %zu of its %zu fields name a column, but \"%s\" "
        "does not. If it is one, correct it, pass --skip-lines %" PRIu64
        ", or name a WithNames format with --format. If it is data, name the fields' "
        "columns with --set sink.columns.",
        header.matched_count, header.field_count, header.unmatched_field, line);
}

/* A header has no field after a trailing delimiter, but a row has an empty one. */
static bool ends_in_delimiter(const file_loader *loader, chsink_bytes record) {
    const char *text = record.data;
    size_t size = record.size;
    while (size > 0 && (text[size - 1] == '\n' || text[size - 1] == '\r')) size--;
    return size > 0 && text[size - 1] == loader->format.delimiter;
}

/* If the record is a header, consumes it and opens the stream for its columns. */
static exit_code try_consume_header(file_loader *loader, chsink_bytes record, const char *delimiter,
                                    bool *is_header) {
    stream_target target = {.format = loader->format.name, .delimiter = delimiter};
    TRY(session_set_target(loader->session, target));
    file_header header;
    TRY(file_header_read(loader->session->stream, record, &header));
    *is_header = is_usable_header(loader, &header);
    if (delimiter == NULL || *is_header) {
        loader->has_single_column = header.field_count <= 1;
        loader->first_field_count = header.field_count + ends_in_delimiter(loader, record);
    }
    target.columns = header.columns;
    exit_code result = *is_header ? session_set_target(loader->session, target) : EXIT_OK;
    free(header.columns);
    if (*is_header) loader_skip_bytes(loader, record.size);
    return result;
}

static exit_code read_header(file_loader *loader) {
    int32_t offsets[MAX_HEADER_SEARCH_RECORDS + 1];
    size_t count = 0;
    input_window window;
    for (;;) {
        TRY(wait_for_line_or_bom(loader, &window));
        count = chsink_split_raw(loader->session->stream, (chsink_bytes){window.data, window.size},
                                 window.is_last, offsets, MAX_HEADER_SEARCH_RECORDS);
        size_t size = count > 0 ? (size_t)offsets[1] : 0;
        /* In a table of one column, a blank line is a row. */
        if (count > 0 && chsink_result_rows(loader->table_columns) > 1 &&
            measure_span(window.data, size, " \r\n") == size) {
            loader_skip_bytes(loader, size);
            continue;
        }
        TRY(loader_check_first_line(loader, window.data, count > 0 ? size : window.size));
        if (count > 0) break;
        if (window.is_last || is_interrupted()) return EXIT_OK;
        TRY(loader_read_more(loader));
    }
    chsink_bytes first_record_bytes = {window.data, (size_t)offsets[1]};
    bool is_header = false;
    TRY(try_consume_header(loader, first_record_bytes, NULL, &is_header));
    /* Switch to the candidate delimiter only if it splits the line into column names. */
    if (!is_header && loader->candidate_delimiter != 0 && loader->format.delimiter == ',' &&
        arguments_get_option(loader->session->arguments, CSV_DELIMITER_OPTION) == NULL) {
        TRY(try_consume_header(loader, first_record_bytes,
                               (char[]){loader->candidate_delimiter, '\0'}, &is_header));
        if (is_header) loader->format.delimiter = loader->candidate_delimiter;
    }
    if (is_header) return EXIT_OK;
    loader->lacks_header = true;
    TRY(session_set_target(loader->session, (stream_target){.format = loader->format.name}));
    TRY(reject_late_header(loader, window.data, offsets, count));
    return reject_partial_header(loader, first_record_bytes);
}

exit_code loader_skip_to_first_record(file_loader *loader) {
    loader_skip_bytes(loader, 0);
    if (file_format_is_text(&loader->format)) TRY(skip_bom_and_leading_lines(loader));
    if (loader->format.syntax == CHSINK_SYNTAX_JSON_OBJECTS) TRY(skip_array_start(loader));
    return EXIT_OK;
}

exit_code loader_read_preamble(file_loader *loader) {
    TRY(loader_skip_to_first_record(loader));
    if (loader->format.header_mode != HEADER_NONE) TRY(read_header(loader));
    TRY(loader_apply_path_values(loader));
    loader_skip_bytes(loader, 0); /* a reopened stream restarts its record count */
    loader->first_record = loader->session->record_count + 1;
    return EXIT_OK;
}
