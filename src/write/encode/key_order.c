#include "write/encode/key_order.h"

#include <stdlib.h>
#include <xxhash.h>

#include "types/values/json.h"

enum { MIN_CAPACITY = 256 };

typedef struct chs_key_slot {
    uint64_t hash;
    uint64_t block_number; /* 0 for an empty slot */
} key_slot;

void chs_key_order_free(chs_key_order *order) {
    free(order->slots);
    chs_buffer_free(&order->key_text);
    *order = (chs_key_order){0};
}

size_t chs_key_order_get_memory_size(const chs_key_order *order) {
    return order->capacity * sizeof(key_slot);
}

static key_slot *find_slot(key_slot *slots, size_t capacity, uint64_t hash) {
    size_t index = hash & (capacity - 1);
    while (slots[index].block_number != 0 && slots[index].hash != hash)
        index = (index + 1) & (capacity - 1);
    return &slots[index];
}

/*
 * A rehash discards the keys of the oldest open block and of closed blocks, because no row can be
 * placed before those.
 */
static bool reserve_slot(chs_key_order *order, uint64_t oldest_open) {
    if (order->used_count < order->capacity / 4 * 3) return true;
    size_t live_count = 0;
    for (size_t i = 0; i < order->capacity; i++)
        live_count += order->slots[i].block_number > oldest_open;
    size_t capacity = MIN_CAPACITY;
    while (capacity < 2 * live_count) capacity *= 2;
    key_slot *slots = calloc(capacity, sizeof *slots);
    if (slots == NULL) return false;
    for (size_t i = 0; i < order->capacity; i++)
        if (order->slots[i].block_number > oldest_open)
            *find_slot(slots, capacity, order->slots[i].hash) = order->slots[i];
    free(order->slots);
    order->slots = slots;
    order->capacity = capacity;
    order->used_count = live_count;
    return true;
}

/* A column with a DEFAULT is not hashed: the input does not show which value it gets. */
static bool is_key_target(const chs_binding_target *target, const chs_encoder_options *options) {
    return target->kind == CHS_TARGET_COLUMN &&
           !chs_schema_column_has_default(target->columns[0]) &&
           chs_string_list_contains(options->order_key, target->columns[0]->name);
}

/* Hashes the values as they will be stored, so that equal keys have equal hashes. */
static bool hash_key(chs_key_order *order, chs_bound_input *input,
                     const chs_encoder_options *options, size_t row, uint64_t *hash) {
    *hash = 0;
    for (size_t i = 0; i < input->binding.target_count; i++) {
        const chs_binding_target *target = &input->binding.targets[i];
        if (!is_key_target(target, options)) continue;
        chsink_value value;
        if (!chs_bound_input_get_normalized_value(input, target, row, &value)) return false;
        chs_buffer *text = &order->key_text;
        chs_buffer_clear(text);
        chs_buffer_append_string(text, target->columns[0]->name);
        (void)chs_json_write_value(text, &value);
        if (text->has_failed) return false;
        *hash += XXH3_64bits(text->data, text->size);
    }
    return true;
}

chsink_status chs_key_order_add_key(chs_key_order *order, uint64_t hash, chs_block_numbers blocks,
                                    bool *is_added, chsink_error *error) {
    if (!reserve_slot(order, blocks.oldest_open)) return chs_fail_no_memory(error);
    key_slot *slot = find_slot(order->slots, order->capacity, hash);
    *is_added = slot->block_number <= blocks.target;
    if (*is_added && blocks.target > blocks.oldest_open) {
        order->used_count += slot->block_number == 0;
        *slot = (key_slot){hash, blocks.target};
    }
    return CHSINK_OK;
}

chsink_status chs_key_order_add_rows(chs_key_order *order, chs_bound_input *input,
                                     const chs_encoder_options *options, chs_block_numbers blocks,
                                     size_t first_row, size_t *row_count, chsink_error *error) {
    for (size_t i = 0; i < *row_count; i++) {
        uint64_t hash = 0;
        bool is_added = false;
        if (!hash_key(order, input, options, first_row + i, &hash))
            return chs_fail_no_memory(error);
        CHS_TRY(chs_key_order_add_key(order, hash, blocks, &is_added, error));
        if (!is_added) *row_count = i;
    }
    return CHSINK_OK;
}
