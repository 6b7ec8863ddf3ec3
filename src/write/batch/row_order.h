/* Decides in which order a batch's rows are sent, and which of a changelog's rows are left out. */
#pragma once

#include "base/vector.h"
#include "format/expression/key_expression.h"
#include "write/batch/compressed_rows.h"

/* The columns that decide which row of a ReplacingMergeTree replaces another. */
typedef struct chs_replacement_rule {
    const chs_string_list *key_columns; /* of the sorting and the partition key */
    const char *version_column;         /* NULL if the later row always wins */
} chs_replacement_rule;

/* Whether chs_compute_row_order can use all items of `key`, and there is at least one. */
bool chs_key_is_sortable(const chs_key_expression *key);

/*
 * In these functions, the rows are those of `earlier_rows` and then those of `block`. They restore
 * the columns that they read.
 */

/*
 * Fills the empty `order` with the row indexes, sorted stably by `key`. It stays empty if the rows
 * do not show the values that the server will sort by.
 */
chsink_status chs_compute_row_order(const chs_key_expression *key, chs_block *block,
                                    chs_compressed_rows *earlier_rows, chs_u32_vector *order,
                                    chsink_error *error);

/*
 * Fills the empty `remaining` with the sorted `order`, without each row that the next one replaces.
 * It stays empty if the rows do not show the values that decide this.
 */
chsink_status chs_remove_superseded_rows(chs_replacement_rule rule, chs_block *block,
                                         chs_compressed_rows *earlier_rows,
                                         const chs_u32_vector *order, chs_u32_vector *remaining,
                                         chsink_error *error);
