/*
 * Tokenizer for JSON and for the literals in CSV and TSV fields. Each function requires cursor <
 * end, and returns the position after the token, or NULL if the token is malformed.
 */
#pragma once

#include "format/text/parse/value_parser.h"

/* Forces inlining, so that the compiler specializes the function for constant arguments. */
#define CHS_SPECIALIZED __attribute__((always_inline)) static inline

static inline const uint8_t *chs_skip_spaces(const uint8_t *cursor, const uint8_t *end) {
    while (*cursor <= ' ' && cursor < end &&
           (*cursor == ' ' || *cursor == '\n' || *cursor == '\r' || *cursor == '\t'))
        cursor++;
    return cursor;
}

/* Skips `symbol` and the whitespace around it. Propagates a NULL `cursor`. */
static inline const uint8_t *chs_skip_symbol(const uint8_t *cursor, const uint8_t *end,
                                             uint8_t symbol) {
    if (cursor == NULL) return NULL;
    cursor = chs_skip_spaces(cursor, end);
    return cursor < end && *cursor == symbol ? chs_skip_spaces(cursor + 1, end) : NULL;
}

/* After an element, skips a comma or stops at `closing_bracket`. Allows a trailing comma. */
static inline const uint8_t *chs_skip_separator(const uint8_t *cursor, const uint8_t *end,
                                                uint8_t closing_bracket) {
    if (cursor == NULL) return NULL;
    cursor = chs_skip_spaces(cursor, end);
    if (cursor < end && *cursor == closing_bracket) return cursor;
    if (cursor >= end || *cursor != ',') return NULL;
    cursor = chs_skip_spaces(cursor + 1, end);
    return cursor < end ? cursor : NULL;
}

/* An unquoted token ends at ], }, a colon, or any byte <= ',' other than '+'. */
static inline const uint8_t *chs_find_word_end(const uint8_t *cursor, const uint8_t *end) {
    for (; cursor < end; cursor += CHS_VEC16_SIZE) {
        chs_vec16 vector = chs_vec16_load(cursor);
        uint64_t matches = chs_vec16_get_mask(
            ((chs_vec16)(vector <= ',') & ~chs_vec16_compare_equal(vector, '+')) |
            chs_vec16_compare_equal(vector | 0x20, '}') | chs_vec16_compare_equal(vector, ':'));
        if (matches != 0) {
            cursor += chs_find_lowest_bit(matches);
            break;
        }
    }
    return cursor < end ? cursor : end;
}

static inline bool chs_is_opening_bracket(uint8_t byte) {
    return (byte | 0x20) == '{' || byte == '(';
}

/* The slow path of chs_read_string_token: unescapes the content into `buffer`. */
const uint8_t *chs_read_escaped_string(chs_buffer *buffer, const uint8_t *cursor,
                                       const uint8_t *end, chsink_bytes *text);

/* Reads a double-quoted JSON string or a single-quoted literal. `*text` may point into `buffer`. */
CHS_SPECIALIZED const uint8_t *chs_read_string_token(chs_buffer *buffer, uint8_t quote,
                                                     const uint8_t *cursor, const uint8_t *end,
                                                     chsink_bytes *text) {
    const uint8_t *stop = chs_find_any_padded(cursor + 1, end, quote, '\\', quote);
    if (stop >= end) return NULL;
    if (*stop != quote || (quote == '\'' && stop[1] == quote))
        return chs_read_escaped_string(buffer, cursor, end, text);
    *text = chs_make_span(cursor + 1, stop);
    return stop + 1;
}

/* Reads a JSON key. `*key` is `prefix` followed by the key, in value_parser->key_buffer. */
const uint8_t *chs_read_key(chs_value_parser *value_parser, const char *prefix,
                            const uint8_t *cursor, const uint8_t *end, const char **key);

/* Skips any value. Checks only that its quotes and brackets are closed. */
const uint8_t *chs_skip_value(const uint8_t *cursor, const uint8_t *end);
