/*
 * Chooses a column type from sample values. Unlike chs_infer_type, which types one value, it leaves
 * room for later ones: integers have 64 bits, and every scalar is Nullable.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "types/type.h"

/* What the values seen so far have in common. Zero-initialize it. */
typedef struct chs_value_summary {
    unsigned kinds; /* the CHS_KIND bits of the values that are neither NULL nor DEFAULT */
    bool has_negative_integer;
    bool has_large_integer;             /* above INT64_MAX */
    bool has_inexact_integer;           /* one that a Float64 may round, also in a child */
    bool has_non_text_value;            /* one that a String column does not accept */
    bool is_irregular;                  /* the children do not describe every container */
    struct chs_value_summary *children; /* a list's item, a map's key and value, or the fields */
    const char **names;                 /* of a struct's fields, or NULL */
    size_t child_count;
} chs_value_summary;

/* The summary's children are allocated in `arena`. Returns false when out of memory. */
bool chs_value_summary_add(chs_value_summary *summary, const chsink_value *value, chs_arena *arena,
                           chs_arena *scratch_arena);

void chs_value_summary_append_type(const chs_value_summary *summary, chs_buffer *type);

/* The type of a column, or of its elements, whose first values were integers. */
#define CHS_INFERRED_INTEGER_TYPE "Nullable(Int64)"

/*
 * Appends `type`, in which each CHS_INFERRED_INTEGER_TYPE is replaced if `summary` has a fraction
 * for it. Returns whether any was replaced.
 */
bool chs_value_summary_append_widened_type(const chs_value_summary *summary, const chs_type *type,
                                           chs_buffer *output);

/* Whether `value` is an integer beyond 2^53, above which a Float64 lacks some integers. */
static inline bool chs_value_is_inexact_integer(const chsink_value *value) {
    const int64_t max_exact = INT64_C(1) << 53;
    if (value->kind == CHSINK_UINT) return value->as.uint64 > (uint64_t)max_exact;
    return value->kind == CHSINK_INT &&
           (value->as.int64 > max_exact || value->as.int64 < -max_exact);
}
