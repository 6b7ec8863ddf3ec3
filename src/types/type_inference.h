/* Infers the type in which a Dynamic column stores a value. */
#pragma once

#include "types/type.h"

/*
 * Appends the type name, formatted as the server does, to `name`. Returns false if no type can
 * store `value`, or if it is nested too deeply.
 */
bool chs_infer_type(const chsink_value *value, chs_buffer *name);

/*
 * The server sorts a Dynamic's types by their formatted names, and its version determines which
 * keywords it quotes as field names. Returns false if that can change the order of the type names
 * `a` and `b` on a version up to 26.7.
 */
bool chs_has_stable_sort_order(const char *a, const char *b);
