/* Appends the rows of one record to a batch, without headers and blank lines. */
#include "format/text/framer_internal.h"
#include "format/text/json_document.h"
#include "format/text/projection.h"

static void append_row(const uint8_t *start, const uint8_t *stop, bool needs_line_feed,
                       chs_buffer *body, chs_buffer *row_ends) {
    chs_buffer_append(body, start, (size_t)(stop - start));
    if (needs_line_feed) chs_buffer_append_byte(body, '\n');
    uint32_t end = (uint32_t)body->size;
    chs_buffer_append(row_ends, &end, sizeof end);
}

static chsink_status reject_record(const chs_framer *framer, const char *reason,
                                   chsink_error *error) {
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "The record does not consist of complete %s rows: %s.", framer->format, reason);
}

static bool is_blank_row(const chs_scanned_row *row) {
    const uint8_t *cursor = chs_skip_whitespace(row->start, row->stop);
    /* A line with a delimiter is a row of empty fields. */
    return cursor == row->stop && row->field_count <= 1 &&
           memchr(row->start, '\t', (size_t)(cursor - row->start)) == NULL;
}

/*
 * Narrows the range to the contents of an enclosing array, which the server allows around JSON
 * objects. Returns false if the array is not closed.
 */
static bool unwrap_array(const uint8_t **cursor, const uint8_t **end) {
    const uint8_t *first = chs_skip_whitespace(chs_skip_boms(*cursor, *end), *end);
    if (first == *end || *first != '[') return true;
    const uint8_t *last = *end - 1;
    while (chs_is_space(*last) || *last == ';') last--;
    *cursor = first + 1;
    *end = last;
    return *last == ']';
}

static chsink_status append_text_rows(const chs_framer *framer, const uint8_t *cursor,
                                      const uint8_t *end, chs_buffer *body, chs_buffer *row_ends,
                                      chsink_error *error);

/*
 * Appends the rows after `header` without its unknown fields. A header applies only to its own
 * record, because other records may reach another subtask.
 */
static chsink_status append_projected_rows(const chs_framer *framer, const chs_scanned_row *header,
                                           const uint8_t *end, chs_buffer *body,
                                           chs_buffer *row_ends, chsink_error *error) {
    if (header->next == end) return chs_reject_header(&framer->dialect, header, error);
    chs_buffer rows = {0};
    chsink_status status =
        chs_project_rows(&framer->dialect, framer->scan, header, end, &rows, error);
    if (status == CHSINK_OK && rows.size > 0)
        status = append_text_rows(framer, rows.data, rows.data + rows.size, body, row_ends, error);
    chs_buffer_free(&rows);
    return status;
}

static chsink_status append_text_rows(const chs_framer *framer, const uint8_t *cursor,
                                      const uint8_t *end, chs_buffer *body, chs_buffer *row_ends,
                                      chsink_error *error) {
    const chs_dialect *dialect = &framer->dialect;
    if (dialect->format.syntax == CHS_SYNTAX_JSON_OBJECTS && !unwrap_array(&cursor, &end))
        return reject_record(framer, "the array around its objects is never closed", error);
    size_t initial_size = body->size;
    size_t remaining_header_count = dialect->format.has_types_header ? 2 : 1;
    do {
        const uint8_t *text = chs_skip_row_boms(dialect, cursor, end);
        chs_scanned_row row;
        chs_scan_text_row(framer, text, end, &row);
        bool is_leading = body->size == initial_size && remaining_header_count > 0;
        chs_row_kind kind = CHS_ROW_DATA;
        if (row.syntax_error == NULL)
            CHS_TRY(
                chs_classify_row(dialect, &framer->header_filter, &row, is_leading, &kind, error));
        if (kind == CHS_ROW_HEADER_WITH_UNKNOWN_FIELDS)
            return append_projected_rows(framer, &row, end, body, row_ends, error);
        bool is_header = kind == CHS_ROW_HEADER;
        if (!is_header && text != cursor && framer->is_bom_data)
            chs_scan_text_row(framer, cursor, end, &row);
        if (row.syntax_error != NULL) return reject_record(framer, row.syntax_error, error);
        cursor = row.next;
        remaining_header_count -= is_header && is_leading;
        if (is_header || (!framer->is_blank_line_data && is_blank_row(&row))) continue;
        /*
         * The server accepts any byte as a date separator, even a line feed, so it could read a
         * short row on into the next one.
         */
        if (row.field_count > 0 && row.field_count < dialect->column_count &&
            !dialect->allows_variable_field_count)
            return chs_fail(error, CHSINK_ERR_BAD_ROW,
                            "The %s row has %zu field%s for %zu columns. Check its delimiter, and "
                            "sink.columns.",
                            framer->format, row.field_count, row.field_count == 1 ? "" : "s",
                            dialect->column_count);
        append_row(row.start, row.stop, true, body, row_ends);
    } while (cursor < end);
    return CHSINK_OK;
}

static chsink_status append_json_document(const chs_framer *framer, chsink_bytes record,
                                          chs_buffer *body, chs_buffer *row_ends,
                                          chsink_error *error) {
    const uint8_t *end = (const uint8_t *)record.data + record.size;
    const uint8_t *start = chs_skip_boms(record.data, end);
    chs_buffer rows = {0};
    chsink_status status = chs_split_json_document(framer->json_layout, chs_make_span(start, end),
                                                   &framer->header_filter.names, &rows, error);
    if (status == CHSINK_OK && rows.size >= UINT32_MAX / 2 - body->size / 2)
        status = reject_record(framer, "its rows would make the batch exceed 4 GiB", error);
    if (status == CHSINK_OK && rows.size > 0)
        status = append_text_rows(framer, rows.data, rows.data + rows.size, body, row_ends, error);
    chs_buffer_free(&rows);
    return status;
}

static chsink_status append_binary_rows(const chs_framer *framer, chsink_bytes record,
                                        chs_buffer *body, chs_buffer *row_ends,
                                        chsink_error *error) {
    const chs_dialect *dialect = &framer->dialect;
    size_t header_size = 0;
    CHS_TRY(
        chs_measure_binary_header(dialect, &framer->header_filter, record, &header_size, error));
    const uint8_t *end = (const uint8_t *)record.data + record.size;
    for (const uint8_t *cursor = (const uint8_t *)record.data + header_size; cursor < end;) {
        chs_scanned_row row;
        framer->scan(dialect, cursor, end, &row);
        if (row.syntax_error != NULL) return reject_record(framer, row.syntax_error, error);
        /* An unrecognized header could be misread as several rows. */
        if (dialect->format.has_names_header && header_size == 0 && row.next < end)
            return reject_record(
                framer, "it has more than one row, but no header with the column names", error);
        append_row(row.start, row.stop, false, body, row_ends);
        cursor = row.next;
    }
    return CHSINK_OK;
}

chsink_status chs_framer_append(const chs_framer *framer, chsink_bytes record, chs_buffer *body,
                                chs_buffer *row_ends, chsink_error *error) {
    if (record.size >= UINT32_MAX - body->size)
        return reject_record(framer, "it would make the batch exceed 4 GiB", error);
    if (record.size == 0) record.data = "";
    const uint8_t *start = record.data;
    size_t body_size = body->size;
    size_t ends_size = row_ends->size;
    chsink_status status = CHSINK_OK;
    switch (framer->mode) {
    case CHS_FRAMING_DOCUMENT:
        if (record.size > 0) append_row(start, start + record.size, false, body, row_ends);
        break;
    case CHS_FRAMING_JSON_DOCUMENT:
        status = append_json_document(framer, record, body, row_ends, error);
        break;
    case CHS_FRAMING_BINARY_ROWS:
        status = append_binary_rows(framer, record, body, row_ends, error);
        break;
    case CHS_FRAMING_TEXT_ROWS:
        status = append_text_rows(framer, start, start + record.size, body, row_ends, error);
        break;
    }
    if (body->has_failed || row_ends->has_failed) status = chs_fail_no_memory(error);
    if (status != CHSINK_OK) {
        body->size = body_size;
        row_ends->size = ends_size;
    }
    return status;
}
