#include "format/expression/hashes.h"

#include <string.h>

/* Reads `size` bytes, at most 8, as a little-endian number. */
static inline uint64_t load_bytes(const uint8_t *data, size_t size) {
    uint64_t value = 0;
    if (size > 0) memcpy(&value, data, size);
    return value;
}

static inline uint64_t load_word(const uint8_t *data) { return load_bytes(data, 8); }

static inline uint64_t rotate_left(uint64_t value, unsigned bit_count) {
    return chs_rotate_right(value, 64 - bit_count);
}

static inline uint64_t fold_high_bits(uint64_t value) { return value ^ value >> 47; }

typedef struct word_pair {
    uint64_t low;
    uint64_t high;
} word_pair;

/* ---- CityHash 1.0.2 ---- */

static const uint64_t CITY_PRIMES[] = {0xc3a5c85c97cb3127U, 0xb492b66fbe98f273U,
                                       0x9ae16a3b2f90404fU, 0xc949d7c7509e6557U};

uint64_t chs_mix_city_pair(uint64_t low, uint64_t high) {
    const uint64_t multiplier = 0x9ddfea08eb382d69U;
    uint64_t first_round = fold_high_bits((low ^ high) * multiplier);
    return fold_high_bits((high ^ first_round) * multiplier) * multiplier;
}

static uint64_t hash_city_up_to_16(const uint8_t *data, size_t size) {
    if (size == 0) return CITY_PRIMES[2];
    if (size < 4) {
        uint64_t head = data[0] + 256U * data[size / 2];
        uint64_t tail = size + UINT64_C(4) * data[size - 1];
        return fold_high_bits(head * CITY_PRIMES[2] ^ tail * CITY_PRIMES[3]) * CITY_PRIMES[2];
    }
    if (size <= 8)
        return chs_mix_city_pair(size + 8 * load_bytes(data, 4), load_bytes(data + size - 4, 4));
    uint64_t tail = load_word(data + size - 8);
    return tail ^ chs_mix_city_pair(load_word(data), chs_rotate_right(tail + size, (unsigned)size));
}

static uint64_t hash_city_up_to_32(const uint8_t *data, size_t size) {
    uint64_t head = load_word(data) * CITY_PRIMES[1];
    uint64_t second = load_word(data + 8);
    uint64_t tail = load_word(data + size - 8) * CITY_PRIMES[2];
    return chs_mix_city_pair(chs_rotate_right(head - second, 43) + chs_rotate_right(tail, 30) +
                                 load_word(data + size - 16) * CITY_PRIMES[0],
                             head + chs_rotate_right(second ^ CITY_PRIMES[3], 20) - tail + size);
}

/* Digests the 32 bytes at `data`, whose first word is offset by `seed`. */
static word_pair digest_city_half(const uint8_t *data, uint64_t seed) {
    uint64_t sums[3] = {seed + load_word(data)};
    for (size_t i = 1; i < 3; i++) sums[i] = sums[i - 1] + load_word(data + 8 * i);
    uint64_t last = load_word(data + 24);
    return (word_pair){sums[2] + last,
                       chs_rotate_right(sums[0] + last, 52) + chs_rotate_right(sums[0], 37) +
                           chs_rotate_right(sums[1], 7) + chs_rotate_right(sums[2], 31)};
}

static uint64_t hash_city_up_to_64(const uint8_t *data, size_t size) {
    word_pair front = digest_city_half(data, (size + load_word(data + size - 16)) * CITY_PRIMES[0]);
    word_pair back = digest_city_half(data + size - 32, load_word(data + 16));
    uint64_t mixed = fold_high_bits((front.low + back.high) * CITY_PRIMES[2] +
                                    (back.low + front.high) * CITY_PRIMES[0]);
    return fold_high_bits(mixed * CITY_PRIMES[0] + front.high) * CITY_PRIMES[2];
}

/* Absorbs the 32 bytes at `data` into `seed`. */
static word_pair absorb_city_half(const uint8_t *data, word_pair seed) {
    uint64_t head = seed.low + load_word(data);
    uint64_t sum = head + load_word(data + 8) + load_word(data + 16);
    uint64_t last = load_word(data + 24);
    return (word_pair){sum + last, chs_rotate_right(seed.high + head + last, 21) +
                                       chs_rotate_right(sum, 44) + head};
}

/* The last 64 bytes seed the state, which then absorbs each 64-byte block that starts earlier. */
static uint64_t hash_city_blocks(const uint8_t *data, size_t size) {
    const uint64_t prime = CITY_PRIMES[1];
    const uint8_t *end = data + size;
    uint64_t tail = load_word(end - 16) ^ prime;
    word_pair front = absorb_city_half(end - 64, (word_pair){size, tail});
    word_pair back = absorb_city_half(end - 32, (word_pair){size * prime, CITY_PRIMES[0]});
    uint64_t delayed = (load_word(end - 56) ^ CITY_PRIMES[0]) + fold_high_bits(front.high) * prime;
    uint64_t current = chs_rotate_right(delayed + load_word(data), 39) * prime;
    uint64_t carry = chs_rotate_right(tail, 33) * prime;
    for (const uint8_t *block = data; end - block > 64; block += 64) {
        uint64_t mixed =
            chs_rotate_right(current + carry + front.low + load_word(block + 16), 37) * prime ^
            back.high;
        carry =
            chs_rotate_right(carry + front.high + load_word(block + 48), 42) * prime ^ front.low;
        current = chs_rotate_right(delayed ^ back.low, 33);
        delayed = mixed;
        front = absorb_city_half(block, (word_pair){front.high * prime, mixed + back.low});
        back = absorb_city_half(block + 32, (word_pair){current + back.high, carry});
    }
    return chs_mix_city_pair(chs_mix_city_pair(front.low, back.low) +
                                 fold_high_bits(carry) * prime + delayed,
                             chs_mix_city_pair(front.high, back.high) + current);
}

uint64_t chs_compute_city_hash(const uint8_t *data, size_t size) {
    if (size <= 16) return hash_city_up_to_16(data, size);
    if (size <= 32) return hash_city_up_to_32(data, size);
    return size <= 64 ? hash_city_up_to_64(data, size) : hash_city_blocks(data, size);
}

/* ---- SipHash ---- */

static inline void mix_sip_lanes(uint64_t *sum, uint64_t *rotated, unsigned bit_count) {
    *sum += *rotated;
    *rotated = rotate_left(*rotated, bit_count) ^ *sum;
}

static inline void run_sip_rounds(uint64_t state[4], int round_count) {
    for (int i = 0; i < round_count; i++) {
        mix_sip_lanes(&state[0], &state[1], 13);
        mix_sip_lanes(&state[2], &state[3], 16);
        state[0] = rotate_left(state[0], 32);
        mix_sip_lanes(&state[2], &state[1], 17);
        mix_sip_lanes(&state[0], &state[3], 21);
        state[2] = rotate_left(state[2], 32);
    }
}

static inline void absorb_sip_word(uint64_t state[4], uint64_t word) {
    state[3] ^= word;
    run_sip_rounds(state, 2);
    state[0] ^= word;
}

uint64_t chs_compute_sip_hash(const uint8_t *data, size_t size) {
    uint64_t state[4] = {0x736f6d6570736575U, 0x646f72616e646f6dU, 0x6c7967656e657261U,
                         0x7465646279746573U};
    size_t offset = 0;
    for (; size - offset >= 8; offset += 8) absorb_sip_word(state, load_word(data + offset));
    absorb_sip_word(state, (uint64_t)size << 56 | load_bytes(data + offset, size - offset));
    state[2] ^= 0xff;
    run_sip_rounds(state, 4);
    return state[0] ^ state[1] ^ state[2] ^ state[3];
}

/* ---- MurmurHash ---- */

uint32_t chs_compute_murmur2_32(const uint8_t *data, size_t size, uint32_t seed) {
    const uint32_t multiplier = 0x5bd1e995U;
    uint32_t hash = seed ^ (uint32_t)size;
    size_t offset = 0;
    for (; size - offset >= 4; offset += 4) {
        uint32_t word = (uint32_t)load_bytes(data + offset, 4) * multiplier;
        hash = hash * multiplier ^ (word ^ word >> 24) * multiplier;
    }
    if (offset < size)
        hash = (hash ^ (uint32_t)load_bytes(data + offset, size - offset)) * multiplier;
    hash = (hash ^ hash >> 13) * multiplier;
    return hash ^ hash >> 15;
}

uint64_t chs_compute_murmur2_64(const uint8_t *data, size_t size, uint64_t seed) {
    const uint64_t multiplier = 0xc6a4a7935bd1e995U;
    uint64_t hash = seed ^ size * multiplier;
    size_t offset = 0;
    for (; size - offset >= 8; offset += 8)
        hash = (hash ^ fold_high_bits(load_word(data + offset) * multiplier) * multiplier) *
               multiplier;
    if (offset < size) hash = (hash ^ load_bytes(data + offset, size - offset)) * multiplier;
    return fold_high_bits(fold_high_bits(hash) * multiplier);
}

static inline uint32_t scramble_murmur3_32(uint64_t word) {
    uint32_t product = (uint32_t)word * 0xcc9e2d51U;
    return (product << 15 | product >> 17) * 0x1b873593U;
}

uint64_t chs_compute_murmur3_32(const uint8_t *data, size_t size) {
    uint32_t hash = 0;
    size_t offset = 0;
    for (; size - offset >= 4; offset += 4) {
        hash ^= scramble_murmur3_32(load_bytes(data + offset, 4));
        hash = (hash << 13 | hash >> 19) * 5 + 0xe6546b64U;
    }
    hash ^= scramble_murmur3_32(load_bytes(data + offset, size - offset)) ^ (uint32_t)size;
    hash = (hash ^ hash >> 16) * 0x85ebca6bU;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
    return hash ^ hash >> 16;
}

/* Scrambles a block of up to 16 bytes, padded with zeros. */
static inline word_pair scramble_murmur3_128(const uint8_t *data, size_t size) {
    const uint64_t first = 0x87c37b91114253d5U;
    const uint64_t second = 0x4cf5ad432745937fU;
    uint64_t words[2] = {0, 0};
    if (size > 0) memcpy(words, data, size);
    return (word_pair){rotate_left(words[0] * first, 31) * second,
                       rotate_left(words[1] * second, 33) * first};
}

uint64_t chs_compute_murmur3_64(const uint8_t *data, size_t size) {
    word_pair hash = {0, 0};
    size_t offset = 0;
    for (; size - offset >= 16; offset += 16) {
        word_pair block = scramble_murmur3_128(data + offset, 16);
        hash.low = (rotate_left(hash.low ^ block.low, 27) + hash.high) * 5 + 0x52dce729;
        hash.high = (rotate_left(hash.high ^ block.high, 31) + hash.low) * 5 + 0x38495ab5;
    }
    word_pair tail = scramble_murmur3_128(data + offset, size - offset);
    uint64_t high = hash.high ^ tail.high ^ size;
    uint64_t low = (hash.low ^ tail.low ^ size) + high;
    high = chs_finalize_murmur3(high + low);
    low = chs_finalize_murmur3(low) + high;
    return low ^ (high + low);
}

uint64_t chs_compute_java_hash(const uint8_t *data, size_t size) {
    uint32_t hash = 0;
    for (size_t i = 0; i < size; i++) hash = 31 * hash + ((data[i] ^ 0x80U) - 0x80U);
    return hash;
}
