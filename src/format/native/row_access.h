/* Random access to the rows of a column. */
#pragma once

#include "format/native/column.h"

/*
 * Builds `row_offsets`. Call it before the functions below, and again after the column changes.
 * Returns false when out of memory.
 */
bool chs_column_build_row_index(chs_column *column);

/* For a String, the row's byte offset in `data`. For a Variant, its row in the member column. */
static inline size_t chs_column_get_row_offset(const chs_column *column, size_t row) {
    return ((const size_t *)(const void *)column->row_offsets.data)[row];
}

/* The bytes of a String or JSON row, or the cell of a fixed-width type. */
chsink_bytes chs_column_get_cell(const chs_column *column, size_t row);

/* `*value` points into the column and `arena`. Returns false when out of memory. */
bool chs_column_get_value(const chs_column *column, size_t row, chs_arena *arena,
                          chsink_value *value);

/*
 * Appends rows to a column of the same type. Allocation failures are deferred, as in
 * chs_column_push.
 */
void chs_column_copy_rows(chs_column *destination, const chs_column *source, size_t first_row,
                          size_t row_count);
