/*
 * A block: rows stored by column, which are encoded as one Native block. It is not thread-safe: one
 * thread at a time may use it. mutable_block.h has the functions that fill one.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "format/native/schema.h"

typedef struct chs_block chs_block;

void chs_block_free(chs_block *block); /* accepts NULL */

size_t chs_block_get_row_count(const chs_block *block);
size_t chs_block_get_memory_size(const chs_block *block);
size_t chs_block_get_column_count(const chs_block *block);
/* The table column that the block's column `column_index` was created for. */
const chs_schema_column *chs_block_get_schema_column(const chs_block *block, size_t column_index);

/*
 * Encodes the block as Native, without copying: appends to `segments` the chsink_bytes whose
 * concatenation is the encoding. They point into the block, and are valid until it changes.
 */
chsink_status chs_block_encode(chs_block *block, chs_buffer *segments, chsink_error *error);

/*
 * Decodes the output of chs_block_encode. The new block has no schema, so it can only be read: by
 * chs_block_copy_rows, chs_block_get_row and chs_block_write_row_json.
 */
chsink_status chs_block_decode(chsink_bytes native, chs_block **block, chsink_error *error);

/*
 * Copies `row_count` rows into a new block for `schema`, which may be a later version of the table.
 * `row_indexes` may be in any order; NULL selects the first rows. Columns and tuple fields are
 * matched by name, and enum values by label. A dropped column, or a value that no longer fits, is a
 * CHSINK_ERR_SCHEMA that names the column.
 */
chsink_status chs_block_copy_rows(chs_block *source, const uint32_t *row_indexes, size_t row_count,
                                  chs_schema *schema, chs_block **copy, chsink_error *error);

/* Sets `*fields` to the row as a CHSINK_STRUCT, which points into the block and `arena`. */
chsink_status chs_block_get_row(chs_block *block, size_t row, chs_arena *arena,
                                chsink_value *fields, chsink_error *error);

/* Appends the row as one JSON object that the server would parse to the same values. */
chsink_status chs_block_write_row_json(chs_block *block, size_t row, chs_buffer *json,
                                       chsink_error *error);
