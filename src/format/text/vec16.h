/* 16-byte SIMD primitives. They use only SSE2 or NEON, which every x86-64 and AArch64 CPU has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

enum { CHS_VEC16_SIZE = 16 };

typedef uint8_t chs_vec16 __attribute__((vector_size(CHS_VEC16_SIZE)));

static inline chs_vec16 chs_vec16_load(const uint8_t *cursor) {
    chs_vec16 vector;
    memcpy(&vector, cursor, sizeof vector);
    return vector;
}

static inline chs_vec16 chs_vec16_compare_equal(chs_vec16 vector, uint8_t byte) {
    return (chs_vec16)(vector == byte);
}

/* Converts a comparison result to a mask with one bit per byte. */
static inline uint64_t chs_vec16_get_mask(chs_vec16 matches) {
#if defined(__SSE2__)
    return (unsigned)_mm_movemask_epi8((__m128i)matches);
#elif defined(__aarch64__)
    const chs_vec16 weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits = (uint8x16_t)(matches & weights);
    return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
#else
    uint64_t bits = 0;
    for (int i = 0; i < CHS_VEC16_SIZE; i++) bits |= (uint64_t)(matches[i] & 1) << i;
    return bits;
#endif
}

/* The index of the lowest set bit. `bits` must not be 0. */
static inline unsigned chs_find_lowest_bit(uint64_t bits) {
    return (unsigned)__builtin_ctzll(bits);
}

/* Returns the first `a` or `b` from `cursor` on, or `end`. Reads nothing past `end`. */
static inline const uint8_t *chs_find_either(const uint8_t *cursor, const uint8_t *end, uint8_t a,
                                             uint8_t b) {
    for (; end - cursor >= CHS_VEC16_SIZE; cursor += CHS_VEC16_SIZE) {
        chs_vec16 vector = chs_vec16_load(cursor);
        uint64_t bits = chs_vec16_get_mask(chs_vec16_compare_equal(vector, a) |
                                           chs_vec16_compare_equal(vector, b));
        if (bits != 0) return cursor + chs_find_lowest_bit(bits);
    }
    while (cursor < end && *cursor != a && *cursor != b) cursor++;
    return cursor;
}
