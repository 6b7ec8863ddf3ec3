#include "types/values/escapes.h"

#include <string.h>

const uint8_t chs_common_escapes[256] = {['b'] = '\b', ['f'] = '\f',  ['n'] = '\n', ['r'] = '\r',
                                         ['t'] = '\t', ['\\'] = '\\', ['/'] = '/',  ['"'] = '"'};

int32_t chs_read_hex(const uint8_t *cursor, const uint8_t *end, int digit_count) {
    if (end - cursor < digit_count) return -1;
    int32_t value = 0;
    for (int i = 0; i < digit_count; i++) {
        int letter = cursor[i] | 0x20;
        if (cursor[i] >= '0' && cursor[i] <= '9')
            value = value * 16 + (cursor[i] - '0');
        else if (letter >= 'a' && letter <= 'f')
            value = value * 16 + (letter - 'a' + 10);
        else
            return -1;
    }
    return value;
}

uint8_t *chs_decode_uncommon_backslash_escape(const uint8_t **cursor, const uint8_t *end,
                                              uint8_t *out) {
    static const char letters[] = "0aev'`=";
    static const uint8_t bytes[] = "\0\a\x1b\v'`=";
    uint8_t letter = *(*cursor)++;
    const char *found = letter != '\0' ? strchr(letters, letter) : NULL;
    if (letter == 'x') {
        int32_t byte = chs_read_hex(*cursor, end, 2);
        if (byte < 0) return NULL;
        *cursor += 2;
        letter = (uint8_t)byte;
    } else if (found != NULL) {
        letter = bytes[found - letters];
    } else if (letter >= ' ') {
        *out++ = '\\'; /* Not an escape sequence, as in C:\Users. */
    }
    *out = letter;
    return out + 1;
}

/*
 * Copies the bytes before the next `delimiter`, and advances `*cursor` past it. Returns false if
 * there is none, after copying the remaining bytes.
 */
static bool copy_until(uint8_t delimiter, const uint8_t **cursor, const uint8_t *end,
                       uint8_t **out) {
    const uint8_t *found = memchr(*cursor, delimiter, (size_t)(end - *cursor));
    size_t size = (size_t)((found != NULL ? found : end) - *cursor);
    memcpy(*out, *cursor, size);
    *out += size;
    *cursor += size + (found != NULL);
    return found != NULL;
}

uint8_t *chs_unescape_backslashes(chsink_bytes raw, uint8_t *out) {
    const uint8_t *cursor = raw.data;
    const uint8_t *end = cursor + raw.size;
    while (out != NULL && copy_until('\\', &cursor, end, &out))
        out = chs_decode_backslash_escape(&cursor, end, out);
    return out;
}

static uint8_t *store_utf8(uint8_t *out, uint32_t code_point) {
    static const uint8_t lead_bytes[] = {0, 0xc0, 0xe0, 0xf0};
    int continuation_count = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *out++ = (uint8_t)(lead_bytes[continuation_count] | code_point >> (6 * continuation_count));
    while (continuation_count-- > 0)
        *out++ = (uint8_t)(0x80 | ((code_point >> (6 * continuation_count)) & 0x3f));
    return out;
}

/* Parses the digits after "\u", and the low half of a surrogate pair. Returns -1 if malformed. */
static int32_t read_code_point(const uint8_t **cursor, const uint8_t *end) {
    int32_t high = chs_read_hex(*cursor, end, 4);
    if (high < 0) return -1;
    *cursor += 4;
    if (high < 0xd800 || high > 0xdfff) return high;
    if (high > 0xdbff || end - *cursor < 6 || memcmp(*cursor, "\\u", 2) != 0) return -1;
    int32_t low = chs_read_hex(*cursor + 2, end, 4);
    if (low < 0xdc00 || low > 0xdfff) return -1;
    *cursor += 6;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

uint8_t *chs_decode_unicode_escape(const uint8_t **cursor, const uint8_t *end, uint8_t *out) {
    int32_t code_point = read_code_point(cursor, end);
    return code_point >= 0 ? store_utf8(out, (uint32_t)code_point) : NULL;
}

uint8_t *chs_unescape_json(chsink_bytes raw, uint8_t *out) {
    const uint8_t *cursor = raw.data;
    const uint8_t *end = cursor + raw.size;
    while (out != NULL && copy_until('\\', &cursor, end, &out))
        out = chs_decode_json_escape(&cursor, end, out);
    return out;
}

uint8_t *chs_unescape_csv_quotes(chsink_bytes raw, uint8_t quote, uint8_t *out) {
    const uint8_t *cursor = raw.data;
    const uint8_t *end = cursor + raw.size;
    while (copy_until(quote, &cursor, end, &out)) {
        if (cursor == end || *cursor++ != quote) return NULL;
        *out++ = quote;
    }
    return out;
}
