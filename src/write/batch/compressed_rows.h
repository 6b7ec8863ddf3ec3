/*
 * The earlier rows of an open batch, compressed to save memory. Each column is stored separately,
 * so that a batch is never held uncompressed as a whole.
 */
#pragma once

#include "format/native/mutable_block.h"

/* A zero-initialized instance is empty. It accompanies the block that has the later rows. */
typedef struct chs_compressed_rows {
    struct chs_compressed_column *columns;
    size_t column_count;
    size_t row_count;
    size_t max_encoded_size; /* the most that the rows add to the block's Native encoding */
    size_t memory_bytes;
} chs_compressed_rows;

void chs_compressed_rows_free(chs_compressed_rows *rows);

/* Moves all rows of `block` to the end of `rows`. After a failure, both can only be freed. */
chsink_status chs_compressed_rows_add_block(chs_compressed_rows *rows, chs_block *block,
                                            chsink_error *error);

/* The memory that a column's compressed rows take once they are restored. */
size_t chs_compressed_rows_get_column_size(const chs_compressed_rows *rows, size_t column_index);

/*
 * Moves a column's compressed rows back into the block's `column`, in front of its own rows. A
 * second call for the column does nothing.
 */
chsink_status chs_compressed_rows_restore_column(chs_compressed_rows *rows, size_t column_index,
                                                 chs_column *column, chsink_error *error);

/* How much the encoding of `block` can grow when its dictionaries are merged with others. */
size_t chs_block_get_max_index_growth(chs_block *block);

/* The bytes that the rows of `column` take in memory, without spare capacity. */
size_t chs_column_get_data_size(const chs_column *column);
