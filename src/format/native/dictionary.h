/*
 * A hash table from a LowCardinality key to its index, with linear probing. The keys' bytes are
 * stored in a separate key column.
 */
#pragma once

#include <xxhash.h>

#include "base/vector.h"
#include "format/native/column.h"

enum { CHS_MAX_INLINE_KEY_SIZE = 16 };

/*
 * The fingerprint of a key of up to CHS_MAX_INLINE_KEY_SIZE bytes is the key itself, so a lookup
 * does not read the key column. That of a longer key is its hash.
 */
typedef struct chs_dictionary_key {
    uint64_t fingerprint[2];
    size_t size;
    size_t end_offset; /* of the key's bytes in the key column's `data` */
} chs_dictionary_key;

typedef struct chs_dictionary {
    CHS_VECTOR(chs_dictionary_key) keys; /* one for each row of the key column */
    uint32_t *slots;                     /* 1 + a key index, or 0 for an empty slot */
    size_t slot_mask;
    uint64_t seed;
    uint64_t header_words[3]; /* Native's flags, key count and row count, while encoded */
    chs_column scratch;       /* holds one value while it is converted to a key */
} chs_dictionary;

/* Returns NULL when out of memory. */
chs_dictionary *chs_dictionary_new(const chs_type *key_type);
/* Both accept NULL. */
void chs_dictionary_free(chs_dictionary *dictionary);
size_t chs_dictionary_get_memory_size(const chs_dictionary *dictionary);

/* Keeps only the first `key_count` keys. */
void chs_dictionary_truncate(chs_dictionary *dictionary, size_t key_count);

/* Appends a key to `key_column` and to the table. Returns false when out of memory. */
bool chs_dictionary_add_key(chs_dictionary *dictionary, chs_column *key_column,
                            chs_dictionary_key key, const void *bytes);
/* Appends the placeholder key that represents NULL. Lookups never find it. */
bool chs_dictionary_add_null(chs_dictionary *dictionary, chs_column *key_column);

/* `readable_size` is as in chs_column_push_key. */
static inline chs_dictionary_key chs_dictionary_make_key(const chs_dictionary *dictionary,
                                                         chsink_bytes bytes, size_t readable_size) {
    static const uint8_t masks[2 * CHS_MAX_INLINE_KEY_SIZE] = {
        255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
    uint64_t words[2] = {0, 0};
    if (bytes.size > CHS_MAX_INLINE_KEY_SIZE)
        return (chs_dictionary_key){
            {XXH3_64bits_withSeed(bytes.data, bytes.size, dictionary->seed)}, bytes.size, 0};
    if (readable_size < CHS_MAX_INLINE_KEY_SIZE) {
        uint64_t padded[2] = {0, 0};
        if (bytes.size > 0) memcpy(padded, bytes.data, bytes.size);
        return (chs_dictionary_key){{padded[0], padded[1]}, bytes.size, 0};
    }
    uint64_t mask[2];
    memcpy(words, bytes.data, sizeof words);
    memcpy(mask, masks + CHS_MAX_INLINE_KEY_SIZE - bytes.size, sizeof mask);
    return (chs_dictionary_key){{words[0] & mask[0], words[1] & mask[1]}, bytes.size, 0};
}

static inline size_t chs_dictionary_hash_key(const chs_dictionary *dictionary,
                                             chs_dictionary_key key) {
    __uint128_t product =
        (__uint128_t)(key.fingerprint[0] ^ dictionary->seed) *
        (key.fingerprint[1] ^ (dictionary->seed * 0x9e3779b97f4a7c15U + key.size));
    return (size_t)(((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9e3779b97f4a7c15U >> 32);
}

/* Returns 1 + the key's index, or 0 if the key is not in the dictionary. */
static inline uint32_t chs_dictionary_find_key(const chs_dictionary *dictionary,
                                               const chs_column *key_column, chs_dictionary_key key,
                                               const void *bytes) {
    const chs_dictionary_key *keys = dictionary->keys.items;
    for (size_t slot_index = chs_dictionary_hash_key(dictionary, key);; slot_index++) {
        uint32_t slot = dictionary->slots[slot_index & dictionary->slot_mask];
        if (slot == 0) return 0;
        const chs_dictionary_key *candidate = &keys[slot - 1];
        if (candidate->fingerprint[0] == key.fingerprint[0] &&
            candidate->fingerprint[1] == key.fingerprint[1] && candidate->size == key.size &&
            (key.size <= CHS_MAX_INLINE_KEY_SIZE ||
             memcmp(key_column->data.data + candidate->end_offset - key.size, bytes, key.size) ==
                 0))
            return slot;
    }
}
