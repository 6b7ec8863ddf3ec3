/* A non-cryptographic hash of strings. Deduplication tokens depend on it, so it must not change. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

/* To hash several strings, pass each result as the next `seed`, starting from 0. */
static inline uint64_t chs_hash_string(const char *text, uint64_t seed) {
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}
