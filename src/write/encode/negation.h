/* Turns an old row into the row that cancels it, by negating its sign or its summed values. */
#pragma once

#include "write/encode/bound_input.h"

/* Whether the server fills the column with a value that a retraction would have to negate. */
static inline bool chs_has_nonzero_default(const chs_schema_column *column) {
    return chs_schema_column_has_default(column) &&
           (column->default_expression == NULL || strcmp(column->default_expression, "0") != 0);
}

/*
 * Negates the retractions among the last `row_count` rows of `column`, which are the input's rows
 * from `first_row`. `column` is NULL if the block omits `schema_column`. Integers wrap around, as
 * the server's sums do. On failure, sets `input->context.status`.
 */
bool chs_negate_retractions(chs_bound_input *input, const chs_schema_column *schema_column,
                            chs_column *column, size_t first_row, size_t row_count);
