/* UTF-8 validation. */
#pragma once

#include "chsink.h"

static inline bool chs_utf8_is_valid(chsink_bytes text) {
    return chsink_measure_utf8_prefix(text) == text.size;
}
