/* The table of all options. It drives parsing and defaults, and generates docs/options.md. */
#pragma once

#include "config/config.h"

typedef struct chs_option chs_option;

/*
 * Validates `value` and stores it in `field`, which may keep the pointer. For a key pattern that
 * ends in '*', `key_suffix` is the text that '*' matched.
 */
typedef chsink_status (*chs_option_parser)(const chs_option *option, const char *key_suffix,
                                           const char *value, void *field, chsink_error *error);

struct chs_option {
    chsink_option info;
    chs_option_parser parse;
    size_t field_offset; /* within chsink_config */
    /* The range of an integer, size or duration; both are 0 for other types. */
    int64_t min;
    int64_t max;
};

/* Returns NULL if `index` is past the last option. */
const chs_option *chs_get_option(size_t index);
