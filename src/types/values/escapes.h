/*
 * Unescaping for text formats. The chs_unescape_* functions write at most `raw.size` bytes to
 * `out`, and return the end of the output, or NULL if an escape sequence is malformed.
 */
#pragma once

#include "chsink.h"

/* For TSV fields, and for quoted strings inside arrays, maps and tuples. */
uint8_t *chs_unescape_backslashes(chsink_bytes raw, uint8_t *out);
uint8_t *chs_unescape_json(chsink_bytes raw, uint8_t *out);
/* For the content of a quoted CSV field, in which `quote` is doubled. */
uint8_t *chs_unescape_csv_quotes(chsink_bytes raw, uint8_t quote, uint8_t *out);

/* Maps the escape letters common to TSV and JSON to their bytes, and other letters to 0. */
extern const uint8_t chs_common_escapes[256];

/*
 * The chs_decode_* functions decode one escape sequence. `*cursor` points after its backslash
 * (after \u for chs_decode_unicode_escape) and is advanced past the sequence. They return the end
 * of the output, or NULL if the sequence is malformed.
 */
uint8_t *chs_decode_unicode_escape(const uint8_t **cursor, const uint8_t *end, uint8_t *out);

static inline uint8_t *chs_decode_json_escape(const uint8_t **cursor, const uint8_t *end,
                                              uint8_t *out) {
    if (*cursor >= end) return NULL;
    uint8_t letter = *(*cursor)++;
    if (letter == 'u') return chs_decode_unicode_escape(cursor, end, out);
    *out = letter == '\'' ? letter : chs_common_escapes[letter];
    return *out != 0 ? out + 1 : NULL;
}

uint8_t *chs_decode_uncommon_backslash_escape(const uint8_t **cursor, const uint8_t *end,
                                              uint8_t *out);

static inline uint8_t *chs_decode_backslash_escape(const uint8_t **cursor, const uint8_t *end,
                                                   uint8_t *out) {
    if (*cursor >= end) return NULL;
    *out = chs_common_escapes[**cursor];
    if (*out == 0) return chs_decode_uncommon_backslash_escape(cursor, end, out);
    ++*cursor;
    return out + 1;
}

/* Returns the value of the `digit_count` hex digits at `cursor`, or -1 if there are fewer. */
int32_t chs_read_hex(const uint8_t *cursor, const uint8_t *end, int digit_count);
