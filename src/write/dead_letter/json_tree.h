/* Accessors for JSON that chs_json_split parses lazily, one nesting level at a time. */
#pragma once

#include "types/values/json.h"

/*
 * Parses the top level of `text` into a CHSINK_MAP with string keys. Returns false if `text` is not
 * a JSON object, or when out of memory.
 */
bool chs_json_parse_object(chsink_bytes text, chs_arena *arena, chsink_value *object);

/*
 * Returns the member `key` of a split object, or a CHSINK_NULL if `object` is not a map or lacks
 * the key. The search starts at `first_index` and wraps around, which distinguishes duplicate keys.
 */
chsink_value chs_json_find_member(const chsink_value *object, chsink_bytes key, size_t first_index);

static inline chsink_value chs_json_get_member(const chsink_value *object, const char *key) {
    return chs_json_find_member(object, chs_string_to_bytes(key), 0);
}

/* Whether `value` is a string or an unsplit literal with exactly this text. */
bool chs_json_equals(const chsink_value *value, const char *text);

/* Returns the first byte of a value that is still CHSINK_JSON, or 0 for any other kind. */
static inline char chs_json_peek(const chsink_value *value) {
    if (value->kind != CHSINK_JSON || value->as.bytes.size == 0) return 0;
    return *(const char *)value->as.bytes.data;
}

/*
 * Copies a CHSINK_STRING into `arena` as a C string. Returns NULL for any other kind, for a string
 * with an embedded NUL, or when out of memory.
 */
const char *chs_json_copy_string(const chsink_value *value, chs_arena *arena);
