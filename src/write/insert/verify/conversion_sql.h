/*
 * Generates SQL that converts a field to its column's type, where the server's reader would fail or
 * store a wrong value.
 */
#pragma once

#include "write/insert/verify/field_mapping.h"

/*
 * Whether the server's reader would store a wrong value for `field`. Ignores the field's own name.
 */
bool chs_needs_conversion(const chs_format_traits *traits, const chs_mapped_field *field);

/* Appends the field's type in input() to `read_type`, and the column's value to `expression`. */
void chs_append_conversion(const chs_field_mapping *mapping, const chs_mapped_field *field,
                           chs_buffer *read_type, chs_buffer *expression);

/* Appends an expression for the zero value of a type. */
void chs_append_zero_value(const char *type_name, chs_buffer *sql);
