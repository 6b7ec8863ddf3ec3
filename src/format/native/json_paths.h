/* Validates the values at a JSON column's typed paths, which the server would wrap or clamp. */
#pragma once

#include "format/native/append.h"

/* `document` must be a well-formed object. On failure, sets `context->status`. */
bool chs_check_typed_paths(const chs_type *type, chsink_bytes document,
                           chs_append_context *context);
