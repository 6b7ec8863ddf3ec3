/*
 * Fills one open block from a bound input.
 *
 * Most columns can express DEFAULT in a cell, so a builder adds them when they first appear, and
 * pads the rows that lack them. The other columns are "fixed": the block has them for all rows or
 * for none, so a row with a different set of fixed columns needs another builder.
 */
#pragma once

#include "format/native/mutable_block.h"
#include "write/encode/bound_input.h"

typedef struct chs_block_builder {
    chs_block *block;
    uint64_t number;            /* increases with each builder that the encoder opens */
    size_t encoded_size;        /* of the block in Native */
    uint8_t *fixed_columns;     /* by schema column: 1 if it is fixed and in the block */
    uint32_t *column_positions; /* by schema column: 1 + its index in the block, or 0 */
    uint64_t binding_id;        /* of the last binding whose columns were added */
    size_t *nested_pairs;       /* pairs of block column indexes that need equal array lengths */
    size_t nested_pair_count;
} chs_block_builder;

/*
 * Opens a builder with the given `fixed_columns`. If `*free_block` is not NULL and has the right
 * columns, takes ownership of it and sets `*free_block` to NULL. Close the builder even after a
 * failure.
 */
chsink_status chs_block_builder_open(chs_block_builder *builder, chs_schema *schema,
                                     const chs_bound_input *input, const uint8_t *fixed_columns,
                                     chs_block **free_block, chsink_error *error);
/* Returns the block, which the caller then owns. */
chs_block *chs_block_builder_close(chs_block_builder *builder);

/*
 * Adds the binding's columns that the block lacks. If the block would then exceed `max_bytes`, adds
 * none and clears `*is_within_limit`.
 */
chsink_status chs_block_builder_add_columns(chs_block_builder *builder, const chs_schema *schema,
                                            chs_bound_input *input, size_t max_bytes,
                                            bool *is_within_limit, chsink_error *error);

typedef struct chs_block_limits {
    size_t max_block_bytes;
    size_t max_row_bytes;
} chs_block_limits;

/*
 * Appends all the rows or none. On failure, sets `input->context.status`, and `*failed_column` to a
 * column's name. With `row_count` > 1 the failure may be spurious, so retry with fewer rows.
 * CHS_APPEND_TOO_LARGE refers to the row, and CHS_APPEND_BLOCK_FULL to the block.
 */
bool chs_block_builder_append_rows(chs_block_builder *builder, const chs_schema *schema,
                                   chs_bound_input *input, size_t first_row, size_t row_count,
                                   chs_block_limits limits, const char **failed_column);
