/*
 * A dialect: a format together with the server settings and the column list that determine how its
 * rows are scanned and parsed. It is immutable after chs_dialect_init.
 */
#pragma once

#include "format/native/schema.h"
#include "format/text/format.h"

typedef struct chs_dialect {
    chs_format format;
    chs_schema *schema;
    const chs_schema_column **columns; /* NULL for a field that sink.ignore-unknown-columns skips */
    bool *is_container;                /* per column: whether it is an Array, a Map or a Tuple */
    size_t column_count;
    uint8_t delimiter;
    bool allows_double_quotes;
    bool allows_single_quotes;
    bool skips_blanks;                /* CSV: spaces and tabs before a field are skipped */
    bool trims_strings;               /* CSV: blanks are also trimmed in String columns */
    bool allows_cr_line_end;          /* CSV: a lone CR ends a row; TSV: CR LF does */
    bool allows_variable_field_count; /* a row may have fewer or more fields than columns */
    bool reads_json_as_string;        /* RowBinary: a JSON value is a String */
} chs_dialect;

/*
 * If `column_count` is 0, uses all insertable columns of `schema`. Call chs_dialect_free even after
 * a failure.
 */
chsink_status chs_dialect_init(chs_dialect *dialect, const char *format, chs_schema *schema,
                               const char *const *columns, size_t column_count,
                               chs_settings_view settings, chsink_error *error);
void chs_dialect_free(chs_dialect *dialect);
