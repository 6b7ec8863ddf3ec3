/*
 * Decodes a stream of Native blocks, one at a time and into reused columns. A block has no size
 * prefix, so a column whose bytes are incomplete is decoded again once more have arrived.
 */
#pragma once

#include "format/native/column.h"

/* Blocks, and appends the next bytes to `output`, or none at the end of the input. */
typedef chsink_status (*chs_read_function)(void *context, chs_buffer *output, chsink_error *error);

typedef struct chs_decoded_block {
    size_t row_count;    /* 0 at the end of the stream */
    size_t encoded_size; /* in bytes */
    size_t column_count; /* 0 if the stream has no block */
    const char **names;
    chs_column *columns; /* with their row indexes */
} chs_decoded_block;

typedef struct chs_block_reader chs_block_reader;

/* Returns NULL when out of memory. */
chs_block_reader *chs_block_reader_new(chs_read_function read, void *context);
void chs_block_reader_free(chs_block_reader *reader); /* accepts NULL */

/*
 * Reads the next block that has rows. `*block` is the same object on each call, and its names and
 * types are valid as long as the reader. Input that ends inside a block is CHSINK_ERR_UNAVAILABLE,
 * and corrupt input is CHSINK_ERR_IO. Do not call it again after an error.
 */
chsink_status chs_block_reader_read(chs_block_reader *reader, const chs_decoded_block **block,
                                    chsink_error *error);
