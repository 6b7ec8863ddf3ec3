#include "format/native/dictionary.h"

#include <stdlib.h>

/*
 * Below SPARSE_SLOT_LIMIT slots the load factor is 1/16, because a collision costs a mispredicted
 * branch. Above it, it is 1/2.
 */
enum { INITIAL_SLOT_COUNT = 64, SPARSE_SLOT_LIMIT = 4096 };
static const size_t NULL_KEY_SIZE = SIZE_MAX;

chs_dictionary *chs_dictionary_new(const chs_type *key_type) {
    chs_dictionary *dictionary = calloc(1, sizeof *dictionary);
    if (dictionary == NULL) return NULL;
    dictionary->slots = calloc(INITIAL_SLOT_COUNT, sizeof *dictionary->slots);
    dictionary->slot_mask = INITIAL_SLOT_COUNT - 1;
    /* The address differs between runs, so no fixed set of keys always collides. */
    uintptr_t address = (uintptr_t)dictionary;
    dictionary->seed = XXH3_64bits(&address, sizeof address);
    if (dictionary->slots != NULL && chs_column_init(&dictionary->scratch, key_type))
        return dictionary;
    chs_dictionary_free(dictionary);
    return NULL;
}

void chs_dictionary_free(chs_dictionary *dictionary) {
    if (dictionary == NULL) return;
    chs_vector_free(&dictionary->keys);
    chs_column_free(&dictionary->scratch);
    free(dictionary->slots);
    free(dictionary);
}

size_t chs_dictionary_get_memory_size(const chs_dictionary *dictionary) {
    if (dictionary == NULL) return 0;
    return dictionary->keys.buffer.capacity +
           (dictionary->slot_mask + 1) * sizeof *dictionary->slots +
           chs_column_get_memory_size(&dictionary->scratch);
}

static size_t get_key_count(const chs_dictionary *dictionary) {
    return chs_vector_get_count(&dictionary->keys);
}

/* Sets the first slot in the key's probe sequence that holds `old_value` to `new_value`. */
static void replace_slot(chs_dictionary *dictionary, size_t key_index, size_t old_value,
                         size_t new_value) {
    chs_dictionary_key key = dictionary->keys.items[key_index];
    if (key.size == NULL_KEY_SIZE) return;
    size_t slot_index = chs_dictionary_hash_key(dictionary, key);
    while (dictionary->slots[slot_index & dictionary->slot_mask] != old_value) slot_index++;
    dictionary->slots[slot_index & dictionary->slot_mask] = (uint32_t)new_value;
}

/* Removes keys newest first, so no remaining key's probe sequence crosses an emptied slot. */
void chs_dictionary_truncate(chs_dictionary *dictionary, size_t key_count) {
    for (size_t remaining_count = get_key_count(dictionary); remaining_count > key_count;
         remaining_count--)
        replace_slot(dictionary, remaining_count - 1, remaining_count, 0);
    if (key_count < get_key_count(dictionary)) chs_vector_truncate(&dictionary->keys, key_count);
    dictionary->keys.buffer.has_failed = false;
}

static bool reserve_slot(chs_dictionary *dictionary) {
    size_t slot_count = dictionary->slot_mask + 1;
    size_t key_count = get_key_count(dictionary);
    if (key_count >= UINT32_MAX / 2 ||
        !chs_buffer_reserve(&dictionary->keys.buffer, sizeof(chs_dictionary_key)))
        return false;
    if (key_count < slot_count / (slot_count < SPARSE_SLOT_LIMIT ? 16 : 2)) return true;
    uint32_t *new_slots = calloc(2 * slot_count, sizeof *new_slots);
    if (new_slots == NULL) return false;
    free(dictionary->slots);
    dictionary->slots = new_slots;
    dictionary->slot_mask = 2 * slot_count - 1;
    for (size_t i = 0; i < key_count; i++) replace_slot(dictionary, i, 0, i + 1);
    return true;
}

static bool insert_key(chs_dictionary *dictionary, const chs_column *key_column,
                       chs_dictionary_key key) {
    if (key_column->data.has_failed || !reserve_slot(dictionary)) return false;
    key.end_offset = key_column->data.size;
    chs_vector_push(&dictionary->keys, key);
    replace_slot(dictionary, get_key_count(dictionary) - 1, 0, get_key_count(dictionary));
    return true;
}

bool chs_dictionary_add_key(chs_dictionary *dictionary, chs_column *key_column,
                            chs_dictionary_key key, const void *bytes) {
    if (key_column->type->width > 0)
        chs_column_push(key_column, bytes, key.size);
    else
        chs_column_push_string(key_column, (chsink_bytes){bytes, key.size});
    return insert_key(dictionary, key_column, key);
}

bool chs_dictionary_add_null(chs_dictionary *dictionary, chs_column *key_column) {
    chs_column_push_zeros(key_column, 1);
    return insert_key(dictionary, key_column, (chs_dictionary_key){.size = NULL_KEY_SIZE});
}
