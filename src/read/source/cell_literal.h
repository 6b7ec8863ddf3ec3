/* Native cells as SQL literals that denote exactly the same value, whatever the time zone. */
#pragma once

#include "format/native/column.h"

/* Sets `*cell` to the bytes of a scalar row, through any wrappers. Returns false for NULL. */
bool chs_get_scalar_cell(const chs_column *column, size_t row, chsink_bytes *cell);

/* `type` is a scalar other than BFloat16. The result can be compared with a column of it. */
void chs_append_cell_literal(const chs_type *type, chsink_bytes cell, chs_buffer *sql);

/* The same for the right side of < or >. It keeps from the indexes a value that misleads them. */
void chs_append_range_literal(const chs_type *type, chsink_bytes cell, chs_buffer *sql);

/* Whether the literals of `type` contain no function call, which makes long lists cheaper. */
bool chs_has_plain_literals(const chs_type *type);

/* The number of digits that the cells of a Decimal can always hold. */
unsigned chs_get_storage_precision(const chs_type *decimal);
