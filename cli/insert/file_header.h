/* Matches the header of a CSV or TSV file against the columns of the table. */
#pragma once

#include "common/report.h"

typedef struct file_header {
    size_t field_count;
    size_t matched_count; /* the number of distinct columns that the fields name */
    bool has_repeated_column;
    bool has_number;          /* an unmatched field starts like a number, which suggests data */
    char *columns;            /* all fields, in the syntax of sink.columns */
    char unmatched_field[80]; /* the first repeated field, or else the first unmatched one */
} file_header;

/* Parses `record` as a header. The caller frees `header->columns`. */
exit_code file_header_read(const chsink_stream *stream, chsink_bytes record, file_header *header);
