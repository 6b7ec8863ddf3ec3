/*
 * The layout of positional records: their columns and, for RowBinary, their types. Both stay as
 * they were when the job first wrote, however the table is altered.
 *
 * As text, a layout is `a`,`b` or, with types, RowBinary:`a` Int32,`b` String.
 */
#pragma once

#include "format/native/schema.h"
#include "format/text/format.h"
#include "write/writer/column_types.h"

typedef struct chs_layout {
    chs_syntax syntax;            /* of raw records; set it before chs_layout_open */
    chs_column_types saved_types; /* from before a restart, or from another writer */
    bool is_from_other_deployment;
    chs_string_list columns;

    /* Both are empty until the stream uses positional values. */
    chs_buffer text;
    chs_buffer columns_text; /* without the types */
} chs_layout;

/* Sets `columns` from sink.columns, else from `saved`, which may be NULL, else from `schema`. */
chsink_status chs_layout_open(chsink_stream *stream, const char *saved, const chs_schema *schema,
                              chsink_error *error);
void chs_layout_free(chs_layout *layout);

/*
 * Declares that the stream's values are positional. The host may replace its columns. For
 * RowBinary, `types` receives the record type of each column; otherwise it is NULL.
 */
chsink_status chs_layout_resolve(chsink_stream *stream, const chs_schema *schema,
                                 chs_string_list *types, chsink_error *error);

/* chs_layout_resolve for typed rows, on the table's current schema. */
chsink_status chs_layout_resolve_typed(chsink_stream *stream, chsink_error *error);
