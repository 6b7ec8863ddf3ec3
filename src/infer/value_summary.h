/* Summarizes all values of a text or JSON field, and chooses a type that stores each unchanged. */
#pragma once

#include "base/arena.h"
#include "config/config.h"

enum { CHS_DISTINCT_BITMAP_BITS = 4096 };

/* Zero-initialize it before use. */
typedef struct chs_value_summary {
    unsigned kinds; /* of the values that are neither NULL nor empty */
    bool has_null;
    bool has_empty_field;
    bool is_out_of_memory;

    bool has_negative;
    bool exceeds_int64;
    bool exceeds_uint64;
    bool is_inexact_as_double;
    size_t max_integer_digits;
    size_t max_scale; /* of numbers and of seconds */

    int64_t min_seconds; /* of dates and timestamps; both include 0 */
    int64_t max_seconds;

    /* One bit for the hash of each value, which estimates the number of distinct ones. */
    uint64_t distinct_bitmap[CHS_DISTINCT_BITMAP_BITS / 64];
    uint64_t value_count;

    struct chs_value_summary *element; /* of JSON arrays, or NULL */
} chs_value_summary;

void chs_value_summary_free(chs_value_summary *summary);

/* Adds text that may spell a value of any type, such as a CSV field. */
void chs_summarize_field(chs_value_summary *summary, const chsink_config *config,
                         chsink_bytes text);
/* Adds text that its format marks as a string. It can still be a date, a timestamp or a UUID. */
void chs_summarize_string(chs_value_summary *summary, const chsink_config *config,
                          chsink_bytes text);
/* Adds an item from chs_json_split. */
void chs_summarize_json(chs_value_summary *summary, const chsink_config *config, chsink_value value,
                        chs_arena *arena);

/* Whether no value was seen, or only a string type can store them all. */
bool chs_value_summary_is_text(const chs_value_summary *summary);

/* `has_missing_values` is set if some rows lack the field. */
void chs_append_inferred_type(const chs_value_summary *summary, const chsink_config *config,
                              bool has_missing_values, chs_buffer *type);
