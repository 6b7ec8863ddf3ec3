/* Building and reading a chsink_result: a small table of strings. */
#pragma once

#include "base/buffer.h"

/* Returns NULL when out of memory. */
chsink_result *chs_result_new(size_t column_count);

/*
 * Appends a cell, in row-major order; `cell.data` is NULL for SQL NULL. An allocation failure is
 * sticky: check chs_result_get_status after the last cell.
 */
void chs_result_add_cell(chsink_result *result, chsink_bytes cell);
void chs_result_add_string(chsink_result *result, const char *text);
/* Appends the cells of one row of `source`, from `first_column` on. */
void chs_result_add_cells(chsink_result *result, const chsink_result *source, size_t row,
                          size_t first_column);
chsink_status chs_result_get_status(const chsink_result *result, chsink_error *error);

/* Copies the rows from `first_row` to before `end_row`, and the columns from `first_column` on. */
chsink_status chs_result_slice(const chsink_result *source, size_t first_row, size_t end_row,
                               size_t first_column, chsink_result **result, chsink_error *error);

/* Parses a response in the TabSeparated format. */
chsink_status chs_result_parse_tsv(chsink_bytes tsv, chsink_result **result, chsink_error *error);

/* These return "" and 0 for a NULL cell, and if `row` or `column` is out of range. */
const char *chs_result_get_string(const chsink_result *result, size_t row, size_t column);
int64_t chs_result_get_int(const chsink_result *result, size_t row, size_t column);

bool chs_result_equals(const chsink_result *a, const chsink_result *b);
