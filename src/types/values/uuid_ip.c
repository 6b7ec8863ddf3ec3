#include "types/values/uuid_ip.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

/* 128-bit SIMD vectors, which every x86-64 and ARM64 processor supports. */
typedef uint8_t u8x16 __attribute__((vector_size(16)));
typedef uint16_t u16x8 __attribute__((vector_size(16)));
typedef uint32_t u32x4 __attribute__((vector_size(16)));
typedef uint64_t u64x2 __attribute__((vector_size(16)));
typedef uint8_t u8x8 __attribute__((vector_size(8)));

static inline bool is_after_hyphen(size_t byte_index) {
    return byte_index == 4 || byte_index == 6 || byte_index == 8 || byte_index == 10;
}

/* Parses the four groups of four hex digits at `offsets` in `text` into 8 bytes of `out`. */
static inline bool parse_hex_groups(const uint8_t *text, const uint8_t offsets[4], uint8_t *out) {
    uint32_t groups[4];
    for (size_t i = 0; i < 4; i++) memcpy(&groups[i], text + offsets[i], sizeof *groups);
    u8x16 chars = (u8x16)(u32x4){groups[0], groups[1], groups[2], groups[3]};
    u8x16 is_digit = (u8x16)(chars - '0' < 10);
    u8x16 is_letter = (u8x16)((chars | 0x20) - 'a' < 6);
    u16x8 nibbles = (u16x8)((chars & 15) + (is_letter & 9));
    u8x8 bytes = __builtin_convertvector(nibbles << 4 | nibbles >> 8, u8x8);
    memcpy(out, &bytes, sizeof bytes);
    u64x2 valid_mask = (u64x2)(is_digit | is_letter);
    return (valid_mask[0] & valid_mask[1]) == UINT64_MAX;
}

bool chs_parse_uuid(chsink_bytes text, uint8_t uuid[16]) {
    static const uint8_t unhyphenated_offsets[] = {0, 4, 8, 12, 16, 20, 24, 28};
    static const uint8_t hyphenated_offsets[] = {0, 4, 9, 14, 19, 24, 28, 32};
    const uint8_t *chars = text.data;
    if (text.size == 32)
        return parse_hex_groups(chars, unhyphenated_offsets, uuid) &&
               parse_hex_groups(chars, unhyphenated_offsets + 4, uuid + 8);
    return text.size == 36 && chars[8] == '-' && chars[13] == '-' && chars[18] == '-' &&
           chars[23] == '-' && parse_hex_groups(chars, hyphenated_offsets, uuid) &&
           parse_hex_groups(chars, hyphenated_offsets + 4, uuid + 8);
}

size_t chs_parse_ip(chsink_bytes text, uint8_t address[16]) {
    char copy[INET6_ADDRSTRLEN] = {0};
    if (text.size == 0 || text.size >= sizeof copy || memchr(text.data, 0, text.size) != NULL)
        return 0;
    memcpy(copy, text.data, text.size);
    if (inet_pton(AF_INET, copy, address) == 1) return 4;
    return inet_pton(AF_INET6, copy, address) == 1 ? 16 : 0;
}

/* Returns the eight hexadecimal digits of four bytes, with the first in the lowest byte. */
static uint64_t format_hex_digits(const uint8_t *bytes) {
    uint32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    uint64_t spread = (word | (uint64_t)word << 16) & 0x0000ffff0000ffffU;
    spread = (spread | spread << 8) & 0x00ff00ff00ff00ffU;
    uint64_t nibbles = (spread >> 4 | spread << 8) & 0x0f0f0f0f0f0f0f0fU;
    uint64_t is_letter = (nibbles + 0x0606060606060606U) >> 4 & 0x0101010101010101U;
    return nibbles + 0x3030303030303030U + is_letter * ('a' - '0' - 10);
}

void chs_format_uuid(chs_buffer *out, const uint8_t uuid[16]) {
    enum { TEXT_SIZE = 36 };
    if (!chs_buffer_reserve(out, TEXT_SIZE)) return;
    uint64_t words[4];
    for (size_t i = 0; i < 4; i++) words[i] = format_hex_digits(uuid + 4 * i);
    const uint8_t *digits = (const uint8_t *)words;
    uint8_t *text = out->data + out->size;
    out->size += TEXT_SIZE;
    memcpy(text, digits, 8);
    for (size_t i = 0; i < 4; i++) {
        text[8 + 5 * i] = '-';
        memcpy(text + 9 + 5 * i, digits + 8 + 4 * i, 4);
    }
    memcpy(text + 28, digits + 24, 8);
}

void chs_format_ip(chs_buffer *out, chsink_bytes address) {
    struct in6_addr aligned;
    char text[INET6_ADDRSTRLEN] = {0};
    memcpy(&aligned, address.data, address.size);
    (void)inet_ntop(address.size == 4 ? AF_INET : AF_INET6, &aligned, text, sizeof text);
    chs_buffer_append_string(out, text);
}

bool chs_store_ip(chsink_bytes address, size_t width, uint8_t *cell) {
    static const uint8_t ipv4_mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};
    const uint8_t *bytes = address.data;
    if (address.size != 4 && address.size != 16) return false;
    if (width == 16) {
        memcpy(cell, ipv4_mapped_prefix, sizeof ipv4_mapped_prefix);
        memcpy(cell + 16 - address.size, bytes, address.size);
        return true;
    }
    for (size_t i = 0; i < 4; i++) cell[i] = bytes[address.size - 1 - i];
    return address.size == 4 || memcmp(bytes, ipv4_mapped_prefix, sizeof ipv4_mapped_prefix) == 0;
}
