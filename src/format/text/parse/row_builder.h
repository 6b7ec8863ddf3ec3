/*
 * Appends the fields of text rows to the columns of a block, and fills in missing values. Also
 * declares the row parser of each syntax.
 */
#pragma once

#include "format/native/mutable_block.h"
#include "format/text/parse/value_parser.h"

/* How a row that has no value for a column is stored. */
typedef enum chs_missing_policy {
    CHS_MISSING_IS_ZERO, /* the type's zero, or NULL, which the server replaces with the DEFAULT */
    CHS_MISSING_IS_LITERAL, /* the sink stores the DEFAULT, which is a literal */
    CHS_MISSING_IS_OMITTED  /* the row needs an INSERT that does not list the column */
} chs_missing_policy;

/* The parser's state for one table column. */
typedef struct chs_target_column {
    const chs_schema_column *column;
    chs_column *builder; /* NULL while the block lacks the column */
    /* Equal to `builder` if the CSV fast path applies to the column, else NULL. */
    chs_column *plain_csv_builder;
    bool is_writable;          /* records may contain the column */
    bool is_skipped;           /* see chs_parser_select_columns */
    bool is_container;         /* an Array, a Map or a Tuple */
    bool accepts_empty_string; /* an empty string is a value, not a missing one */
    chs_missing_policy missing_policy;
    chsink_bytes default_literal; /* for CHS_MISSING_IS_LITERAL */
    size_t omitted_count;         /* rows of the block that omit the column */

    /* For formats with keys. */
    size_t name_size; /* 0 if the name needs escapes */
    /* The name, if it fits one vector. */
    uint8_t short_name[CHS_VEC16_SIZE];
    uint64_t last_row_id;                     /* the last row that had this column's key */
    struct chs_target_column *predicted_next; /* the column whose key followed this one last time */
} chs_target_column;

typedef struct chs_row_builder {
    chs_value_parser value_parser;
    chs_arena arena;
    chs_block *block;
    chs_target_column *targets_by_column; /* in schema order */
    chs_target_column *
        /*
         * Parallel to dialect->columns. NULL skips the field, whose name is not a column of the
         * table.
         */
        *targets_by_position;
    chs_target_column **block_targets; /* parallel to the block's columns */
    size_t block_column_count;
    chs_target_column *predicted_first; /* the column of the previous row's first key */
    chs_type *string_type;              /* for columns whose type the sink cannot parse */

    /* A row is complete after this many fields by position, or selected columns by name. */
    size_t last_field_number;
    size_t selected_column_count; /* SIZE_MAX without a selection */

    size_t row_count;      /* rows in the block */
    uint64_t row_id;       /* incremented for each row */
    uint64_t omitted_hash; /* hash of the columns that the current row omits */
    const char *failed_column;
    char row_error[512]; /* why the row is invalid, if no single value is the cause */
} chs_row_builder;

/* Call chs_row_builder_free even after a failure. */
chsink_status chs_row_builder_init(chs_row_builder *row_builder, const chs_dialect *dialect,
                                   chs_settings_view settings, chsink_error *error);
void chs_row_builder_free(chs_row_builder *row_builder);

/* Empties the block, and removes all columns except those that every block needs. */
bool chs_row_builder_reset_columns(chs_row_builder *row_builder);
/* Empties the block. */
void chs_row_builder_reset_rows(chs_row_builder *row_builder);

static inline bool chs_row_builder_has_selection(const chs_row_builder *row_builder) {
    return row_builder->selected_column_count != SIZE_MAX;
}

/* Adds the column to the block, and fills in missing values for the rows so far. */
bool chs_row_builder_add_column(chs_row_builder *row_builder, chs_target_column *target);

/*
 * Adds a column if the block has none, because rows need one even if they have no values. The block
 * stays empty if every column is CHS_MISSING_IS_OMITTED.
 */
bool chs_row_builder_ensure_one_column(chs_row_builder *row_builder);

static inline bool chs_row_builder_require_column(chs_row_builder *row_builder,
                                                  chs_target_column *target) {
    return target->builder != NULL || chs_row_builder_add_column(row_builder, target);
}

bool chs_row_builder_push_missing(chs_row_builder *row_builder, chs_target_column *target);
bool chs_row_builder_push_null(chs_row_builder *row_builder, chs_target_column *target);
bool chs_row_builder_push_empty(chs_row_builder *row_builder, chs_target_column *target,
                                bool is_quoted);

/* The next two functions record why the row is invalid, and return NULL. */
const uint8_t *chs_row_builder_reject_value(chs_row_builder *row_builder,
                                            const chs_target_column *target, chsink_bytes text);
const uint8_t *chs_row_builder_reject_row(chs_row_builder *row_builder, const char *format, ...)
    CHS_PRINTF(2);

/* Appends a complete field. `text` is already unquoted and unescaped. */
static inline bool chs_row_builder_push_text(chs_row_builder *row_builder,
                                             chs_target_column *target, chsink_bytes text,
                                             chs_text_kind kind) {
    if (text.size == 0)
        return chs_row_builder_push_empty(row_builder, target, kind != CHS_TEXT_FIELD);
    return (chs_row_builder_require_column(row_builder, target) &&
            chs_push_text(&row_builder->value_parser, target->builder, text, kind)) ||
           chs_row_builder_reject_value(row_builder, target, text) != NULL;
}

/* Parses one framed row, whose last byte is a line feed. */
typedef bool chs_row_parser(chs_row_builder *row_builder, const uint8_t *cursor,
                            const uint8_t *end);
chs_row_parser chs_parse_csv_row;
chs_row_parser chs_parse_tsv_row;
chs_row_parser chs_parse_tskv_row;
chs_row_parser chs_parse_json_object_row;
chs_row_parser chs_parse_json_array_row;
chs_row_parser chs_parse_json_document_row;

/*
 * These handle a positional row with too few or too many fields. They reject it unless the dialect
 * allows a variable field count.
 */
bool chs_row_builder_finish_short_row(chs_row_builder *row_builder, size_t field_count);
bool chs_row_builder_accept_long_row(chs_row_builder *row_builder);
