#include "insert/file_header.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The columns of chsink_header_fields' result. */
enum { FIELD_TEXT, COLUMN_NAME, QUOTED_NAME };

static bool is_repeated(const chsink_result *fields, size_t index) {
    const char *column = chsink_result_cell(fields, index, COLUMN_NAME).data;
    for (size_t i = 0; i < index; i++) {
        const char *earlier_column = chsink_result_cell(fields, i, COLUMN_NAME).data;
        if (earlier_column != NULL && strcmp(earlier_column, column) == 0) return true;
    }
    return false;
}

exit_code file_header_read(const chsink_stream *stream, chsink_bytes record, file_header *header) {
    *header = (file_header){0};
    chsink_error error;
    chsink_result *fields = NULL;
    TRY(report_status(chsink_header_fields(stream, record, &fields, &error), &error));
    size_t size = 0;
    FILE *list = check_allocation(open_memstream(&header->columns, &size));
    header->field_count = chsink_result_rows(fields);
    for (size_t i = 0; i < header->field_count; i++) {
        const char *field = chsink_result_cell(fields, i, FIELD_TEXT).data;
        const char *column = chsink_result_cell(fields, i, COLUMN_NAME).data;
        (void)fprintf(list, "%s%s", i > 0 ? "," : "", get_cell(fields, i, QUOTED_NAME));
        bool is_duplicate = column != NULL && is_repeated(fields, i);
        if (column != NULL && !is_duplicate)
            header->matched_count++;
        else if (header->matched_count == i || (is_duplicate && !header->has_repeated_column))
            (void)snprintf(header->unmatched_field, sizeof header->unmatched_field, "%s", field);
        header->has_repeated_column |= is_duplicate;
        header->has_number |= column == NULL && isdigit((unsigned char)field[*field == '-']);
    }
    if (fclose(list) != 0) check_allocation(NULL);
    chsink_result_free(fields);
    return EXIT_OK;
}
