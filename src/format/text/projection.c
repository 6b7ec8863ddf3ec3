#include "format/text/projection.h"

#include "format/text/header.h"
#include "format/text/header_reader.h"

static chsink_status project_row(const chs_dialect *dialect, const chs_scanned_row *row,
                                 const chs_buffer *is_known, chs_buffer *output,
                                 chsink_error *error) {
    if (row->syntax_error != NULL)
        return chs_fail(error, CHSINK_ERR_BAD_ROW, "A row is malformed: %s.", row->syntax_error);
    bool has_cr = row->stop > row->start && row->stop[-1] == '\r';
    const uint8_t *stop = row->stop - has_cr;
    if (row->start == stop) return CHSINK_OK;
    size_t field_count = 0;
    size_t kept_count = 0;
    for (const uint8_t *cursor = row->start; cursor != NULL; field_count++) {
        const uint8_t *field_end = chs_find_field_end(dialect, cursor, stop);
        if (field_count < is_known->size && is_known->data[field_count]) {
            if (kept_count++ > 0) chs_buffer_append_byte(output, dialect->delimiter);
            chs_buffer_append(output, cursor, (size_t)(field_end - cursor));
        }
        cursor = field_end < stop ? field_end + 1 : NULL;
    }
    chs_buffer_append_string(output, has_cr ? "\r\n" : "\n");
    if (field_count == is_known->size || dialect->allows_variable_field_count) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW, "A row has %zu fields, but its header has %zu.",
                    field_count, is_known->size);
}

chsink_status chs_project_rows(const chs_dialect *dialect, chs_row_scanner *scan,
                               const chs_scanned_row *header, const uint8_t *end,
                               chs_buffer *output, chsink_error *error) {
    chs_buffer is_known = {0};
    chs_mark_known_fields(dialect, header, &is_known);
    /* The fields are not yet at their columns' indexes, so the scanner must not use their types. */
    chs_dialect untyped_dialect = *dialect;
    untyped_dialect.column_count = 0;
    chsink_status status = chs_buffer_get_status(&is_known, error);
    for (chs_scanned_row row = *header; status == CHSINK_OK && row.next < end;) {
        scan(&untyped_dialect, row.next, end, &row);
        status = project_row(dialect, &row, &is_known, output, error);
    }
    chs_buffer_free(&is_known);
    return status == CHSINK_OK ? chs_buffer_get_status(output, error) : status;
}
