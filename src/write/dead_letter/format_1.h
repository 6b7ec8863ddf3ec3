/*
 * Reads typed rows in dead-letter format 1 (release 0.1.0), which has no type annotations. The kind
 * of each value is inferred from its column type, and a value that remains ambiguous is an error.
 */
#pragma once

#include "types/type.h"

typedef struct chs_format_1_reader {
    chs_arena *arena;
    /* The Java layer wrote the record: byte arrays are Base64, and "..." marks omitted values. */
    bool is_from_java;
    bool allows_inexact; /* read an ambiguous value as plain JSON instead of failing */
} chs_format_1_reader;

/* Like chs_read_annotated_value, but guided by the column `type`, which may be NULL. */
chsink_status chs_format_1_read_value(const chs_format_1_reader *reader, const chs_type *type,
                                      chsink_value *value, chsink_error *error);

/* Appends `record` as valid JSON: release 0.1.0 wrote the keys of Map(Bool, T) unquoted. */
void chs_format_1_quote_keys(chs_buffer *out, chsink_bytes record);
