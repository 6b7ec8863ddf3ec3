/*
 * The operations that Variant and Dynamic share. Both store a discriminator byte for each row: the
 * index of the child that has the row's cell.
 */
#pragma once

#include "format/native/codec.h"

enum { CHS_NULL_DISCRIMINATOR = 255 };

void chs_variant_push_nulls(chs_column *column, size_t row_count);
void chs_variant_build_row_index(chs_column *column);
bool chs_variant_get_value(const chs_column *column, size_t row, chs_arena *arena,
                           chsink_value *value);

/* Decodes each child's rows. The discriminators must already be in `data`. */
bool chs_variant_decode_members(chs_column *column, chs_native_reader *reader);

/* Appends a row of `source` to the child `member_index` of `destination`. */
void chs_variant_copy_row(chs_column *destination, uint8_t member_index, const chs_column *source,
                          size_t row);

/*
 * Appends `value` to a Dynamic as the type `type_name`. NULL, for a value without a type, is a
 * conversion error.
 */
bool chs_dynamic_append_as(chs_column *column, const char *type_name, const chsink_value *value,
                           chs_append_context *context);
