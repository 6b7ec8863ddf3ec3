#include "base/utf8.h"

#include <string.h>

enum { BLOCK_SIZE = 32 };

static bool is_ascii_block(const uint8_t *bytes) {
    uint64_t words[BLOCK_SIZE / sizeof(uint64_t)];
    memcpy(words, bytes, sizeof words);
    return ((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080) == 0;
}

static bool is_continuation(uint8_t byte) { return (byte & 0xc0) == 0x80; }

/* Returns the size of the well-formed non-ASCII character that starts `bytes`, or 0. */
static size_t measure_character(const uint8_t *bytes, size_t remaining_bytes) {
    uint8_t lead = bytes[0];
    size_t size = 2U + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead < 0xc2 || lead > 0xf4 || size > remaining_bytes) return 0;
    /* The second byte's range excludes overlong forms, surrogates and values above U+10FFFF. */
    uint8_t min_second = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t max_second = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    bool is_valid = bytes[1] >= min_second && bytes[1] <= max_second &&
                    is_continuation(bytes[size / 2]) && is_continuation(bytes[size - 1]);
    return is_valid ? size : 0;
}

size_t chsink_measure_utf8_prefix(chsink_bytes text) {
    const uint8_t *bytes = text.data;
    size_t offset = 0;
    while (offset < text.size) {
        bool is_full_block = text.size - offset >= BLOCK_SIZE;
        size_t block_end = is_full_block ? offset + BLOCK_SIZE : text.size;
        if (is_full_block && is_ascii_block(bytes + offset)) offset = block_end;
        while (offset < block_end) {
            if (bytes[offset] < 0x80) {
                offset++;
                continue;
            }
            size_t size = measure_character(bytes + offset, text.size - offset);
            if (size == 0) return offset;
            offset += size;
        }
    }
    return offset;
}
