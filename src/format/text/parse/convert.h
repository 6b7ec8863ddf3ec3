/*
 * The slow path: converts the values that the fast path does not accept, by the same rules as typed
 * values.
 */
#pragma once

#include "format/text/parse/value_parser.h"

/* `column` must not be Nullable(T): the caller appends the null flag, and passes the child. */
bool chs_push_converted(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                        chs_text_kind kind);

/* Whether an empty string is a value of `type`, rather than a missing value. */
bool chs_accepts_empty_string(const chs_type *type);

/* Whether the type's zero differs between the server's formats, or may be invalid. */
bool chs_has_ambiguous_zero(const chs_type *type);

/* Appends the substitute for a missing value: NULL if the type allows it, else its zero. */
bool chs_push_zero(chs_value_parser *value_parser, chs_column *column);
