/*
 * The range check: an INSERT ... SELECT FROM input() that selects no row, and fails at the first
 * value that does not fit its column.
 */
#pragma once

#include "write/insert/verify/field_mapping.h"

/*
 * Fills the empty buffers with the structure argument of input() and the WHERE clause. Leaves
 * `where_clause` empty if the types guarantee that every value fits.
 */
void chs_build_range_check(const chs_field_mapping *mapping, chs_buffer *structure,
                           chs_buffer *where_clause);

/*
 * If the server's message in `error` reports a violation, replaces it and returns true. Then sets
 * `*row_number` to the 1-based row of the batch, or to 0 for a document.
 */
bool chs_explain_range_violation(const chs_field_mapping *mapping, size_t *row_number,
                                 chsink_error *error);
