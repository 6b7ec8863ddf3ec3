/*
 * The error for a NULL inside an Array, Map or Tuple. An element cannot have a DEFAULT, so the
 * advice for a NULL in a column does not apply.
 */
#pragma once

#include "format/native/append.h"

/*
 * Call it after an append to the child `child_index` has failed. If that child rejected a NULL,
 * replaces `context->reason`. `key` is the key of a map value, or NULL. Returns false.
 */
bool chs_explain_null_element(const chs_column *column, size_t child_index, const chsink_value *key,
                              chs_append_context *context);
