/* The rules for matching input field names to columns and to tuple fields. */
#pragma once

#include "types/type.h"

/*
 * Like strcmp, but ignores ASCII case, underscores and spaces: userId equals user_id and User Id.
 */
int chs_compare_normalized_names(const char *a, const char *b);

/*
 * Whether a struct with the field `names` is matched to `tuple` by name. It is matched by position
 * if either has no names, or if all of `names` are generated ones (f0, _1, EXPR$2) that `tuple`
 * does not have.
 */
bool chs_should_match_by_name(const chs_type *tuple, const char *const *names, size_t name_count);

enum { CHS_FIELD_NOT_FOUND = -1, CHS_FIELD_AMBIGUOUS = -2 };

/*
 * Returns the index of the field `name` in a named tuple, CHS_FIELD_NOT_FOUND or
 * CHS_FIELD_AMBIGUOUS. An exact match takes precedence over a normalized one. `index_hint` is tried
 * first.
 */
ptrdiff_t chs_find_tuple_field(const chs_type *tuple, const char *name, size_t index_hint);

/* Whether every key is a string without NUL, so that `map` can be converted to a struct. */
bool chs_has_string_keys(const chsink_value *map);
/* Requires chs_has_string_keys(map). Returns false when out of memory. */
bool chs_convert_map_to_struct(const chsink_value *map, chs_arena *arena, chsink_value *value);
