/*
 * Normalizes a value to what its column would store, so that the server parses its JSON to the same
 * stored value.
 */
#pragma once

#include "base/arena.h"
#include "format/native/schema.h"

/*
 * Replaces each part of `*value` that fits `type`: a local date-time becomes an instant, and a
 * struct gets the tuple's field names. Parts that do not fit are unchanged. Returns false when out
 * of memory.
 */
bool chs_normalize_value(const chs_type *type, const chs_value_rules *rules, chs_arena *arena,
                         chsink_value *value);
