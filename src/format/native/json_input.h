/* Converts CHSINK_JSON input for columns of other types. */
#pragma once

#include "types/type.h"

/*
 * Replaces a CHSINK_JSON `*value` with the number, string, list or map that a column of `type`
 * needs. It is unchanged for String and JSON columns, and if it is malformed. Returns false when
 * out of memory.
 */
bool chs_json_convert_for_type(const chs_type *type, chsink_value *value, chs_arena *arena);
