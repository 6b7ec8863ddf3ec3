/* Converts the columns that are read as chsink.value to columns of serialized_value.h. */
#pragma once

#include "format/native/column.h"
#include "read/export/field.h"

/* Zero-initialize it before use. */
typedef struct chs_column_serializer {
    chs_arena arena;
    chs_buffer data;
    chs_buffer value;
} chs_column_serializer;

/*
 * Returns the `columns` of a block as the input for a builder of `batch_field`, or NULL when out of
 * memory. The result borrows `columns`, and is valid until the next call.
 */
const chs_column *chs_serialize_columns(chs_column_serializer *serializer,
                                        const chs_field *batch_field, const chs_column *columns,
                                        size_t column_count);
void chs_column_serializer_free(chs_column_serializer *serializer);

/* Whether `field` or one of its descendants is read as chsink.value. */
bool chs_has_serialized_part(const chs_field *field);
