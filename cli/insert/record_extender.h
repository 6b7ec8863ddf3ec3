/* Adds the values of a path to each CSV, TSV, TSKV or JSON record. */
#pragma once

#include "insert/file_format.h"
#include "insert/path_values.h"

typedef struct record_extender record_extender;

bool record_extender_supports(const file_format *format);

/*
 * `values` has no NULL. CSV and TSV records get them as their first fields; the others get those
 * that they lack, by name. `extends_blank_lines` is set if a blank line is a row.
 */
record_extender *record_extender_new(const file_format *format, const path_values *values,
                                     bool extends_blank_lines);
void record_extender_free(record_extender *extender); /* accepts NULL */

/*
 * Replaces `*data` and `*offsets`, as chsink_write_raw takes them, by the extended records, which
 * are valid until the next call. A NULL `extender` changes nothing.
 */
void record_extender_apply(record_extender *extender, const char **data, const int32_t **offsets,
                           size_t count);
