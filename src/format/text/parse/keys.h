/* Maps the keys of a JSON or TSKV row to columns, and handles unknown and duplicate keys. */
#pragma once

#include "format/text/parse/row_builder.h"

/* The state of one pass over the keys of a row. */
typedef struct chs_key_pass {
    chs_key_phase phase;
    bool has_inexact_keys; /* the row needs CHS_PHASE_INEXACT_KEYS */
    bool has_unknown_keys;
} chs_key_pass;

/*
 * For the key n, returns the name of a column such as n.x. NULL if there is none, or n is a column.
 */
const char *chs_find_nested_column(const chs_schema *schema, const char *key);

/* Sets `*target` to the column for `key`, or to NULL if this pass skips the value. */
bool chs_match_key(chs_row_builder *row_builder, chs_key_pass *pass, const char *key,
                   chs_target_column **target);

/* Marks the column as present in the current row. Rejects the row if it is already marked. */
static inline bool chs_mark_column_present(chs_row_builder *row_builder,
                                           chs_target_column *target) {
    if (target->last_row_id == row_builder->row_id)
        return chs_row_builder_reject_row(row_builder, "The row has the key \"%.200s\" twice.",
                                          target->column->name) != NULL;
    target->last_row_id = row_builder->row_id;
    return true;
}

/* Appends missing values to the block's columns that the row has no key for. */
bool chs_finish_keyed_row(chs_row_builder *row_builder, const chs_key_pass *pass);
