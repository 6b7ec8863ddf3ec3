/*
 * A binary form of chsink_value that keeps the member type of each Variant and Dynamic value. It
 * is the content of the internal Arrow extension type chsink.value, by which a scan passes values
 * to a sink through string fields. A value is one of:
 *   scalar      its chsink_kind as a byte, then its payload
 *   container   its kind; the count as a varint; for a struct, a byte that is 1 if it has names,
 *               and then those; the items
 *   member      the byte 255, the member's type name, and a value
 */
#pragma once

#include "base/arena.h"
#include "types/values/value.h"

/* `value` must not be a container. */
void chs_serialize_scalar(chs_buffer *output, const chsink_value *value);
/* The caller then serializes the items: two for each of a map's `count`. `names` may be NULL. */
void chs_serialize_container_header(chs_buffer *output, chsink_kind kind, size_t count,
                                    const char *const *names);
/* The caller then serializes the member's value. */
void chs_serialize_member_header(chs_buffer *output, const char *type_name);

/*
 * `*value` points into `bytes` and `arena`, and has a variant tag for each member. Its kind is
 * CHS_UNKNOWN_KIND if `bytes` are malformed. Returns false when out of memory.
 */
bool chs_deserialize_value(chsink_bytes bytes, chs_arena *arena, chsink_value *value);
