/*
 * Flattening unions. Most hold one type plus NULL and DEFAULT, and can be replaced with a plain
 * array of that type, which the columnar fast paths accept.
 */
#pragma once

#include "format/arrow/view.h"

/* Flattens `view` in place if possible. Returns false when out of memory. */
bool chs_arrow_flatten_union(chs_arrow_view *view, chs_arena *arena);

/* Whether the union is not empty, has one type id, and row i refers to row i of that child. */
bool chs_arrow_union_is_single_run(const chs_arrow_view *view);
