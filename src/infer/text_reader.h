/* Reads the rows of one CSV, TSV, TSKV, JSON or Values file into a field set. */
#pragma once

#include "base/report.h"
#include "format/text/dialect.h"
#include "infer/field_set.h"

/* Set the first four members, and zero the rest. */
typedef struct chs_text_reader {
    chs_field_set *fields;
    const chs_dialect *dialect;
    chs_report *report;
    const char *null_text; /* of CSV and TSV */

    /* The field of each position, from the first row on. An item is NULL for an ignored one. */
    CHS_VECTOR(chs_inferred_field *) positions;
    bool has_assumed_header; /* the format does not say whether the first row is one */
    chs_bytes_vector row_fields;
    chs_arena arena;
} chs_text_reader;

bool chs_text_reader_supports(chs_format format);

/* `record` is one row from chs_framer_split. CHSINK_ERR_BAD_ROW: it is malformed. */
chsink_status chs_text_reader_add_record(chs_text_reader *reader, chsink_bytes record,
                                         chsink_error *error);

/* Call it at the end of the file. Warns if the row that was taken as the header could be data. */
void chs_text_reader_check_header(const chs_text_reader *reader);

void chs_text_reader_free(chs_text_reader *reader);
