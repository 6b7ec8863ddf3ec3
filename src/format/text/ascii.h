/* Locale-independent helpers for ranges of ASCII text. */
#pragma once

#include "base/buffer.h"

static inline chsink_bytes chs_make_span(const uint8_t *start, const uint8_t *stop) {
    return (chsink_bytes){start, (size_t)(stop - start)};
}

/* The same set as isspace in the C locale. */
static inline bool chs_is_space(uint8_t byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Returns the first byte from `cursor` on that is not whitespace, or `end`. */
static inline const uint8_t *chs_skip_whitespace(const uint8_t *cursor, const uint8_t *end) {
    while (cursor < end && chs_is_space(*cursor)) cursor++;
    return cursor;
}

static inline bool chs_equals_text(chsink_bytes text, const char *word) {
    return text.size == strlen(word) && memcmp(text.data, word, text.size) == 0;
}

static inline int chs_to_lower_case(uint8_t byte) {
    return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

static inline bool chs_equals_ignore_case(chsink_bytes text, const char *word) {
    const uint8_t *bytes = text.data;
    for (size_t i = 0; i < text.size; i++)
        if (word[i] == '\0' || chs_to_lower_case(bytes[i]) != chs_to_lower_case((uint8_t)word[i]))
            return false;
    return word[text.size] == '\0';
}
