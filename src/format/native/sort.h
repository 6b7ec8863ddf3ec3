/* Sorts rows by columns, stably, in the ascending order of a MergeTree's sorting key. */
#pragma once

#include "format/native/row_access.h"

/* Floats are excluded, because the server takes different cells, such as 0 and -0, for equal. */
bool chs_type_is_sortable(const chs_type *type);

/*
 * Fills `row_indexes` with the rows in sorted order. Each column needs a sortable type and its row
 * index. Values that share a prefix of about 200 bytes keep their input order, which bounds the
 * time. Returns false when out of memory.
 */
bool chs_sort_rows(const chs_column *const *columns, size_t column_count, size_t row_count,
                   uint32_t *row_indexes);

/* Whether two rows of such a column have the same value. */
bool chs_column_has_equal_rows(const chs_column *column, size_t row, size_t other_row);

/* Whether the cells of a fixed-width type are signed little-endian integers. */
bool chs_type_has_signed_cells(const chs_type *type);
