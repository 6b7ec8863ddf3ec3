/* Copies a column's rows in any order, much faster than one chs_column_copy_rows call for each. */
#pragma once

#include "format/native/row_access.h"

/*
 * Appends the rows `row_indexes` of `source`, which needs its row index, to a column of the same
 * type. Allocation failures are deferred, as in chs_column_push.
 */
void chs_column_gather_rows(chs_column *destination, const chs_column *source,
                            const uint32_t *row_indexes, size_t row_count);
