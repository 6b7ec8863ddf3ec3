/* Accumulates rows of decoded Native blocks in an Arrow record batch. */
#pragma once

#include "format/native/column.h"
#include "read/export/field.h"

typedef struct chs_batch_builder chs_batch_builder;

/* Borrows `batch_field`, from chs_make_batch_field. Returns NULL when out of memory. */
chs_batch_builder *chs_batch_builder_new(const chs_field *batch_field);
void chs_batch_builder_free(chs_batch_builder *builder); /* accepts NULL */

/*
 * Each field reads `columns[source_index]`, for which chs_has_same_storage must hold. A value that
 * does not fit is CHSINK_ERR_BAD_ROW. After an error, clear or free the builder.
 */
chsink_status chs_batch_builder_append(chs_batch_builder *builder, const chs_column *columns,
                                       size_t first_row, size_t row_count, chsink_error *error);

size_t chs_batch_builder_get_row_count(const chs_batch_builder *builder);
void chs_batch_builder_clear(chs_batch_builder *builder);

/* Moves the rows to `batch`, which the caller releases, and leaves the builder empty. */
chsink_status chs_batch_builder_finish(chs_batch_builder *builder, struct ArrowArray *batch,
                                       chsink_error *error);
