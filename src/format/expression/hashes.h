/* The hash algorithms behind ClickHouse's hash functions. xxHash comes from its library. */
#pragma once

#include "chsink.h"

/* CityHash64 of version 1.0.2. Later versions give other values. */
uint64_t chs_compute_city_hash(const uint8_t *data, size_t size);
/* CityHash's reduction of 128 bits to 64. */
uint64_t chs_mix_city_pair(uint64_t low, uint64_t high);

/* SipHash-2-4 with a key of zero. */
uint64_t chs_compute_sip_hash(const uint8_t *data, size_t size);

uint32_t chs_compute_murmur2_32(const uint8_t *data, size_t size, uint32_t seed);
uint64_t chs_compute_murmur2_64(const uint8_t *data, size_t size, uint64_t seed);
uint64_t chs_compute_murmur3_32(const uint8_t *data, size_t size);
/* The XOR of the two halves of the 128-bit variant for x64. */
uint64_t chs_compute_murmur3_64(const uint8_t *data, size_t size);

/* The polynomial of Java's String.hashCode, over signed bytes. */
uint64_t chs_compute_java_hash(const uint8_t *data, size_t size);

/* `bit_count` must be in 1 to 63. */
static inline uint64_t chs_rotate_right(uint64_t value, unsigned bit_count) {
    return value >> bit_count | value << (64 - bit_count);
}

/* The 64-bit finalizer of MurmurHash3. */
static inline uint64_t chs_finalize_murmur3(uint64_t value) {
    value = (value ^ value >> 33) * 0xff51afd7ed558ccdU;
    value = (value ^ value >> 33) * 0xc4ceb9fe1a85ec53U;
    return value ^ value >> 33;
}

/* ClickHouse's intHash64. */
static inline uint64_t chs_compute_int_hash_64(uint64_t value) {
    return chs_finalize_murmur3(value ^ 0x4cf2d2baae6da887U);
}

/* ClickHouse's intHash32: Thomas Wang's 64-to-32-bit hash, with rotations and a salt. */
static inline uint32_t chs_compute_int_hash_32(uint64_t value) {
    value = (value ^ 0x75d9543de018bf45U) * ((1U << 18) - 1) - 1;
    value = (value ^ chs_rotate_right(value, 31)) * 21;
    value = (value ^ chs_rotate_right(value, 11)) * 65;
    return (uint32_t)(value ^ chs_rotate_right(value, 22));
}
