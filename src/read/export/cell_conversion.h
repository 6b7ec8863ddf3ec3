/* Converts Native cells to the cells of a fixed-width Arrow type, with range checks. */
#pragma once

#include "format/native/column.h"
#include "read/export/field.h"

/* Rows of a column that has no Nullable or LowCardinality wrapper. */
typedef struct chs_row_selection {
    size_t first_row;
    size_t row_count;
    const uint32_t *indexes;   /* replaces `first_row` if it is not NULL */
    const uint8_t *null_flags; /* for each selected row, non-zero if it is NULL; or NULL */
} chs_row_selection;

static inline size_t chs_get_selected_row(const chs_row_selection *rows, size_t index) {
    return rows->indexes != NULL ? rows->indexes[index] : rows->first_row + index;
}

static inline bool chs_is_selected_row_null(const chs_row_selection *rows, size_t index) {
    return rows->null_flags != NULL && rows->null_flags[index] != 0;
}

/*
 * Writes `field->width` bytes for each row to `cells`; a boolean takes one byte. Returns the number
 * of rows before the first that does not fit.
 */
size_t chs_convert_cells(const chs_field *field, const chs_column *column,
                         const chs_row_selection *rows, uint8_t *cells);
