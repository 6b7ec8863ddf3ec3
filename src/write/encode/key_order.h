/*
 * Preserves the order of each key's rows across an encoder's open blocks, which are sent in the
 * order in which they were opened. Maps each key's hash to the last block that has a row with it.
 */
#pragma once

#include "write/encode/bound_input.h"

/* A zero-initialized instance is empty. */
typedef struct chs_key_order {
    struct chs_key_slot *slots;
    size_t capacity; /* 0 or a power of two */
    size_t used_count;
    chs_buffer key_text;
} chs_key_order;

void chs_key_order_free(chs_key_order *order);
size_t chs_key_order_get_memory_size(const chs_key_order *order);

/* Blocks are numbered from 1, in the order in which they were opened. */
typedef struct chs_block_numbers {
    uint64_t oldest_open;
    uint64_t target;
} chs_block_numbers;

/* Records `hash` for the target block, unless the key may be in a later block. */
chsink_status chs_key_order_add_key(chs_key_order *order, uint64_t hash, chs_block_numbers blocks,
                                    bool *is_added, chsink_error *error);

/*
 * Records up to `*row_count` rows from `first_row` for the target block. Stops at the first row
 * whose key may be in a later block, and reduces `*row_count` to the rows before it.
 */
chsink_status chs_key_order_add_rows(chs_key_order *order, chs_bound_input *input,
                                     const chs_encoder_options *options, chs_block_numbers blocks,
                                     size_t first_row, size_t *row_count, chsink_error *error);
