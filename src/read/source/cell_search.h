/*
 * The inverse of reading a column: finds the stored cell that a field presents as a given value.
 * Filters and lookups compare that cell on the server, so they agree with the converted values.
 */
#pragma once

#include "read/export/field.h"

/* Where a value lies among the values that a column can hold. */
typedef enum chs_cell_position {
    CHS_AT_CELL,
    CHS_JUST_ABOVE_CELL, /* between the cell and the next one */
    CHS_JUST_BELOW_CELL,
    CHS_ABOVE_ALL_CELLS,
    CHS_BELOW_ALL_CELLS,
    CHS_EQUAL_TO_NO_CELL, /* and its order is unknown */
    CHS_NOT_COMPARABLE    /* the conversion loses information, or the value has another kind */
} chs_cell_position;

/* A local date-time that occurs twice has two cells. Any other value has only candidate 0. */
enum { CHS_MAX_CELL_CANDIDATES = 2 };

/* `value` is not NULL. Replaces the content of `cell`, whose allocation the caller checks. */
chs_cell_position chs_find_cell(const chs_field *field, const chsink_value *value,
                                size_t candidate_index, chs_buffer *cell);

/* Whether the server orders cells around `value` as the field's values are ordered. */
bool chs_has_same_order(const chs_field *field, const chsink_value *value);
