/* The functions that create and fill a block. */
#pragma once

#include "format/native/block.h"
#include "format/native/serialization.h"

/* Creates a block without columns. Retains `schema`. */
chsink_status chs_block_new(chs_schema *schema, chs_block **block, chsink_error *error);

/*
 * Adds an empty column for a writable `column` of the block's schema. If `is_null_default`, its
 * type is chs_schema_get_null_as_default_type where that is not NULL; the new column's `type` shows
 * which was used.
 */
chsink_status chs_block_add_column(chs_block *block, const chs_schema_column *column,
                                   bool is_null_default, chsink_error *error);
/*
 * Adds an empty column of another `type`, which the INSERT must cast. `type` must outlive the
 * block.
 */
chsink_status chs_block_add_column_with_type(chs_block *block, const chs_schema_column *column,
                                             const chs_type *type, chsink_error *error);
/* Creates a block without rows, for the schema and the columns of `source`, which has a schema. */
chsink_status chs_block_new_like(const chs_block *source, chs_block **block, chsink_error *error);
/* Whether two blocks of one schema have the same columns, in the same order and types. */
bool chs_block_has_same_columns(const chs_block *block, const chs_block *other);
/* Keeps only the first `column_count` columns. */
void chs_block_truncate_columns(chs_block *block, size_t column_count);

/* The block's columns, in order. Adding a column invalidates the pointer. */
chs_column *chs_block_get_columns(chs_block *block);

/* Records that every column now has `row_count` rows. */
void chs_block_set_row_count(chs_block *block, size_t row_count);
/* Removes all rows, and keeps the columns and their memory. */
void chs_block_reset(chs_block *block);

/*
 * Computes the size of the Native encoding of a block whose columns have `row_count` rows. Returns
 * false if an allocation failed, now or while the columns were filled.
 */
bool chs_block_get_encoded_size(chs_block *block, size_t row_count, size_t *size);

/* For encoding a block column by column: the counts, then each column's header, prefix and data. */
void chs_block_encode_counts(chs_block *block, size_t row_count, chs_native_writer *writer);
void chs_block_encode_column_header(const chs_block *block, size_t column_index,
                                    chs_native_writer *writer);
