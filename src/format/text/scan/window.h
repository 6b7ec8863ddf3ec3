/*
 * 64-byte SIMD windows for the scanners. A scanner is written once against chs_simd_ops.
 * CHS_DEFINE_SCANNER compiles it for each instruction set, and selects one at run time.
 */
#pragma once

#include "format/text/scan/scanner.h"
#include "format/text/vec16.h"

enum { CHS_WINDOW_SIZE = 64 };

/* Scanners must be inlined into their wrappers, or their ops remain indirect calls. */
#define CHS_INLINED __attribute__((always_inline)) static inline

typedef struct chs_simd_ops {
    /* Sets bit i if (data[i] | or_mask) == byte, for 64 bytes. */
    uint64_t (*match_bytes)(const uint8_t *data, uint8_t byte, uint8_t or_mask);
    /* Each bit becomes the XOR of itself and all lower ones. */
    uint64_t (*compute_prefix_xor)(uint64_t bits);
    size_t (*count_bits)(uint64_t bits);
} chs_simd_ops;

static inline uint64_t chs_baseline_match_bytes(const uint8_t *data, uint8_t byte,
                                                uint8_t or_mask) {
    return chs_vec16_get_mask(chs_vec16_compare_equal(chs_vec16_load(data) | or_mask, byte)) |
           chs_vec16_get_mask(chs_vec16_compare_equal(chs_vec16_load(data + 16) | or_mask, byte))
               << 16 |
           chs_vec16_get_mask(chs_vec16_compare_equal(chs_vec16_load(data + 32) | or_mask, byte))
               << 32 |
           chs_vec16_get_mask(chs_vec16_compare_equal(chs_vec16_load(data + 48) | or_mask, byte))
               << 48;
}

static inline uint64_t chs_baseline_compute_prefix_xor(uint64_t bits) {
    for (unsigned shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
}

/* Baseline x86-64 has no POPCNT, so the built-in would compile to a library call. */
static inline size_t chs_baseline_count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (size_t)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

#define CHS_BASELINE_OPS                                                                           \
    ((chs_simd_ops){chs_baseline_match_bytes, chs_baseline_compute_prefix_xor,                     \
                    chs_baseline_count_bits})

#if defined(__x86_64__)
#include <immintrin.h>

#define CHS_AVX2 __attribute__((target("avx2,bmi,bmi2,pclmul,popcnt")))

static inline bool chs_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul");
}

CHS_AVX2 static inline uint64_t chs_avx2_match_bytes(const uint8_t *data, uint8_t byte,
                                                     uint8_t or_mask) {
    typedef uint8_t half_window __attribute__((vector_size(CHS_WINDOW_SIZE / 2)));
    half_window low;
    half_window high;
    memcpy(&low, data, sizeof low);
    memcpy(&high, data + sizeof low, sizeof high);
    return (uint32_t)_mm256_movemask_epi8((__m256i)((low | or_mask) == byte)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)((high | or_mask) == byte)) << 32;
}

CHS_AVX2 static inline uint64_t chs_avx2_compute_prefix_xor(uint64_t bits) {
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0));
}

CHS_AVX2 static inline size_t chs_avx2_count_bits(uint64_t bits) {
    return (size_t)__builtin_popcountll(bits);
}

#define CHS_AVX2_OPS                                                                               \
    ((chs_simd_ops){chs_avx2_match_bytes, chs_avx2_compute_prefix_xor, chs_avx2_count_bits})

/* Defines the chs_row_scanner `name` from `scan`, whose first parameter is a chs_simd_ops. */
#define CHS_DEFINE_SCANNER(name, scan)                                                             \
    CHS_AVX2 static void scan##_avx2(const chs_dialect *dialect, const uint8_t *cursor,            \
                                     const uint8_t *end, chs_scanned_row *row) {                   \
        scan(CHS_AVX2_OPS, dialect, cursor, end, row);                                             \
    }                                                                                              \
    __attribute__((noinline)) static void scan##_baseline(                                         \
        const chs_dialect *dialect, const uint8_t *cursor, const uint8_t *end,                     \
        chs_scanned_row *row) {                                                                    \
        scan(CHS_BASELINE_OPS, dialect, cursor, end, row);                                         \
    }                                                                                              \
    void name(const chs_dialect *dialect, const uint8_t *cursor, const uint8_t *end,               \
              chs_scanned_row *row) {                                                              \
        (chs_has_avx2() ? scan##_avx2 : scan##_baseline)(dialect, cursor, end, row);               \
    }
#else
#define CHS_DEFINE_SCANNER(name, scan)                                                             \
    void name(const chs_dialect *dialect, const uint8_t *cursor, const uint8_t *end,               \
              chs_scanned_row *row) {                                                              \
        scan(CHS_BASELINE_OPS, dialect, cursor, end, row);                                         \
    }
#endif

typedef struct chs_window {
    const uint8_t *data;
    unsigned overlap_size; /* leading bytes that precede the requested position */
} chs_window;

/*
 * Returns a window on up to 64 bytes from `cursor`. Reads only [begin, end); if that is shorter
 * than a window, copies into `padded`. Requires cursor < end.
 */
CHS_INLINED chs_window chs_window_load(const uint8_t *begin, const uint8_t *cursor,
                                       const uint8_t *end, uint8_t padded[CHS_WINDOW_SIZE]) {
    size_t remaining_size = (size_t)(end - cursor);
    unsigned overlap_size =
        remaining_size < CHS_WINDOW_SIZE ? CHS_WINDOW_SIZE - (unsigned)remaining_size : 0;
    if (end - begin >= CHS_WINDOW_SIZE) return (chs_window){cursor - overlap_size, overlap_size};
    memset(padded, 0, CHS_WINDOW_SIZE);
    memcpy(padded + overlap_size, cursor, remaining_size);
    return (chs_window){padded, overlap_size};
}

CHS_INLINED uint64_t chs_window_match_masked(chs_simd_ops ops, chs_window window, uint8_t byte,
                                             uint8_t or_mask) {
    return ops.match_bytes(window.data, byte, or_mask) >> window.overlap_size;
}

CHS_INLINED uint64_t chs_window_match(chs_simd_ops ops, chs_window window, uint8_t byte) {
    return chs_window_match_masked(ops, window, byte, 0);
}

/*
 * The mask of the bytes from each opening quote up to its closing quote. `*carry` holds the state
 * between windows; initialize it to 0.
 */
CHS_INLINED uint64_t chs_compute_quoted_mask(chs_simd_ops ops, uint64_t quotes, uint64_t *carry) {
    uint64_t quoted = ops.compute_prefix_xor(quotes) ^ *carry;
    *carry = 0 - (quoted >> 63);
    return quoted;
}

/*
 * The mask of the bytes that follow an odd run of backslashes. `*carry` holds the state between
 * windows; initialize it to 0.
 */
static inline uint64_t chs_compute_escaped_mask(uint64_t backslashes, uint64_t *carry) {
    if ((backslashes | *carry) == 0) return 0;
    const uint64_t odd_bits = 0xaaaaaaaaaaaaaaaa;
    /* The subtraction's borrow propagates through each run, and marks every other byte of it. */
    uint64_t unescaped = backslashes & ~*carry;
    uint64_t alternating = (((unescaped << 1) | odd_bits) - unescaped) ^ odd_bits;
    uint64_t escaped = alternating ^ (backslashes | *carry);
    *carry = (alternating & backslashes) >> 63;
    return escaped;
}
