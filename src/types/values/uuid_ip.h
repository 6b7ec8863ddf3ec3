/* UUIDs and IP addresses: conversions between text, network byte order and Native cells. */
#pragma once

#include "base/buffer.h"

/* Parses 32 hexadecimal digits, with all four hyphens or with none. */
bool chs_parse_uuid(chsink_bytes text, uint8_t uuid[16]);
/* Returns the address size, 4 for IPv4 or 16 for IPv6, or 0 if `text` is neither. */
size_t chs_parse_ip(chsink_bytes text, uint8_t address[16]);

void chs_format_uuid(chs_buffer *out, const uint8_t uuid[16]);
void chs_format_ip(chs_buffer *out, chsink_bytes address);

/*
 * Converts between network byte order and a Native cell, in either direction. The cell is two
 * little-endian 64-bit halves, the high half first.
 */
static inline void chs_swap_uuid_bytes(const void *source, void *destination) {
    uint64_t halves[2];
    memcpy(halves, source, sizeof halves);
    halves[0] = __builtin_bswap64(halves[0]);
    halves[1] = __builtin_bswap64(halves[1]);
    memcpy(destination, halves, sizeof halves);
}

/*
 * Stores `address` in an IPv4 (`width` 4) or IPv6 (`width` 16) cell, converting to or from the
 * IPv4-mapped form. Returns false if the cell cannot represent the address.
 */
bool chs_store_ip(chsink_bytes address, size_t width, uint8_t *cell);
