/*
 * Tags a value with the Variant member type that stores it. Selecting the member again could give a
 * different one: an Enum label, for example, is also a valid String. A tagged value is a one-item
 * struct whose name is the address of chs_variant_tag, so no caller's value can be mistaken for
 * one.
 */
#pragma once

#include "base/arena.h"

extern const char chs_variant_tag[];

/* Wraps `value` in place. Borrows `type_name`. Returns false when out of memory. */
bool chs_value_set_variant_tag(chsink_value *value, const char *type_name, chs_arena *arena);

/* Returns the member's type name, or NULL if the value has no tag. */
static inline const char *chs_value_get_variant_tag(const chsink_value *value) {
    if (value->kind != CHSINK_STRUCT || value->as.items.count != 1) return NULL;
    const char *const *names = value->as.items.names;
    return names != NULL && names[0] == chs_variant_tag ? names[1] : NULL;
}

static inline const chsink_value *chs_value_untag(const chsink_value *value) {
    return chs_value_get_variant_tag(value) != NULL ? value->as.items.values : value;
}
