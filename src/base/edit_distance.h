/* Edit distance, for "did you mean" suggestions. */
#pragma once

#include "chsink.h"

/* Returns the Levenshtein distance, ignoring ASCII case, or SIZE_MAX if `b` exceeds 128 bytes. */
size_t chs_compute_edit_distance(chsink_bytes a, chsink_bytes b);
