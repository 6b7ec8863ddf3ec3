#include "base/base64.h"

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void chs_base64_encode(chs_buffer *out, chsink_bytes bytes) {
    const uint8_t *data = bytes.data;
    for (size_t offset = 0; offset < bytes.size; offset += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (offset + i < bytes.size ? data[offset + i] : 0);
        for (size_t i = 0; i < 4; i++)
            chs_buffer_append_byte(
                out,
                (uint8_t)(offset + i <= bytes.size ? ALPHABET[group >> (18 - 6 * i) & 63] : '='));
    }
}

/* Returns -1 for a character outside the alphabet. */
static int decode_digit(char digit) {
    const char *found = memchr(ALPHABET, digit, sizeof ALPHABET - 1);
    return found != NULL ? (int)(found - ALPHABET) : -1;
}

bool chs_base64_is_valid(chsink_bytes text) {
    if (text.size % 4 != 0) return false;
    const char *digits = text.data;
    size_t padding_size = 0;
    while (padding_size < 2 && padding_size < text.size &&
           digits[text.size - padding_size - 1] == '=')
        padding_size++;
    int digit = 0;
    for (size_t i = 0; digit >= 0 && i < text.size - padding_size; i++)
        digit = decode_digit(digits[i]);
    /* In the canonical encoding, the unused bits of the last digit are zero. */
    return digit >= 0 && digit % (1 << 2 * padding_size) == 0;
}

size_t chs_base64_decode(chsink_bytes text, uint8_t *out) {
    const char *digits = text.data;
    size_t size = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < text.size && digits[i] != '='; i++) {
        bits = (bits << 6 | (unsigned)decode_digit(digits[i])) & 0xffff;
        if (i % 4 > 0) out[size++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    return size;
}
