/* The text forms that a fixed-width column accepts, from typed strings and from raw records. */
#pragma once

#include "format/native/append.h"

/* Fills `cell`, which has the type's width. On failure, sets `context->status`. */
bool chs_convert_text(const chs_type *type, const chsink_value *text, uint8_t *cell,
                      chs_append_context *context);

/*
 * Parses a Unix timestamp for a DateTime or DateTime64. Its digit count selects the unit: seconds,
 * milliseconds, microseconds or nanoseconds. With any other digit count it is in the column's ticks
 * if `is_literal`, which means an unquoted number in JSON or in an array.
 */
bool chs_parse_timestamp(const chs_type *type, chsink_bytes text, bool is_literal,
                         chsink_value *value);
