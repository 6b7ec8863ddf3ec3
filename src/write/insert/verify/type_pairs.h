/* Matches the children of a field's type (`source`) to those of its column's type (`target`). */
#pragma once

#include "base/buffer.h"
#include "types/type.h"

enum { CHS_UNMATCHED = -1 };

/*
 * Whether the unwrapped types are both arrays, both maps, or tuples whose members can be matched.
 */
bool chs_are_matching_containers(const chs_type *source, const chs_type *target);

/*
 * Returns the index of the target child that source child `index` fills, or CHS_UNMATCHED. The
 * types must be unwrapped, matching containers.
 */
ptrdiff_t chs_find_target_child(const chs_type *source, const chs_type *target, size_t index);

/* The name of a tuple member, at any depth, that the target lacks; NULL if there is none. */
const char *chs_find_unknown_member(const chs_type *source, const chs_type *target);

/* Whether a tuple member, at any depth, matches the target's only inexactly. */
bool chs_has_renamed_member(const chs_type *source, const chs_type *target);

/* Appends the start of an Array, Map or Tuple type, or what precedes its child `index`. */
void chs_append_child_prefix(const chs_type *type, size_t index, chs_buffer *sql);
