/* SQL conditions that find the values of a field that do not fit its column. */
#pragma once

#include "write/insert/verify/field_mapping.h"

/*
 * Appends a condition that is true if a value of `field` does not fit. Appends nothing if the types
 * guarantee that every value fits.
 */
void chs_append_range_condition(const chs_format_traits *traits, const chs_mapped_field *field,
                                chs_buffer *sql);
