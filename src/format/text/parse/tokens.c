#include "format/text/parse/tokens.h"

#include "format/text/scan/scanner.h"
#include "types/values/escapes.h"

CHS_SPECIALIZED const uint8_t *unescape_string(uint8_t quote, const uint8_t *cursor,
                                               const uint8_t *end, uint8_t *output,
                                               chsink_bytes *text) {
    const uint8_t *start = output;
    for (cursor++;;) {
        chs_vec16 vector = chs_vec16_load(cursor);
        memcpy(output, &vector, sizeof vector);
        uint64_t matches = chs_vec16_get_mask(chs_vec16_compare_equal(vector, quote) |
                                              chs_vec16_compare_equal(vector, '\\'));
        unsigned plain_count = chs_find_lowest_bit(matches | 1U << CHS_VEC16_SIZE);
        cursor += plain_count;
        output += plain_count;
        if (cursor >= end) return NULL;
        if (matches == 0) continue;
        if (*cursor++ != quote)
            output = quote == '"' ? chs_decode_json_escape(&cursor, end, output)
                                  : chs_decode_backslash_escape(&cursor, end, output);
        else if (quote == '\'' && cursor < end && *cursor == quote)
            *output++ = *cursor++;
        else
            break;
        if (output == NULL) return NULL;
    }
    *text = chs_make_span(start, output);
    return cursor;
}

const uint8_t *chs_read_escaped_string(chs_buffer *buffer, const uint8_t *cursor,
                                       const uint8_t *end, chsink_bytes *text) {
    uint8_t *output = chs_reserve_scratch(buffer, (size_t)(end - cursor));
    if (output == NULL) return NULL;
    return *cursor == '"' ? unescape_string('"', cursor, end, output, text)
                          : unescape_string('\'', cursor, end, output, text);
}

const uint8_t *chs_read_key(chs_value_parser *value_parser, const char *prefix,
                            const uint8_t *cursor, const uint8_t *end, const char **key) {
    chsink_bytes text;
    if (*cursor != '"' || (cursor = chs_read_string_token(&value_parser->string_buffer, '"', cursor,
                                                          end, &text)) == NULL)
        return NULL;
    size_t prefix_size = strlen(prefix);
    uint8_t *name = chs_reserve_scratch(&value_parser->key_buffer, prefix_size + text.size);
    if (name == NULL || memchr(text.data, '\0', text.size) != NULL) return NULL;
    memcpy(name, prefix, prefix_size + 1);
    memcpy(name + prefix_size, text.data, text.size);
    name[prefix_size + text.size] = '\0';
    *key = (const char *)name;
    return cursor;
}

const uint8_t *chs_skip_value(const uint8_t *cursor, const uint8_t *end) {
    if (!chs_is_opening_bracket(*cursor) && *cursor != '"' && *cursor != '\'') {
        const uint8_t *stop = chs_find_word_end(cursor, end);
        return stop > cursor ? stop : NULL;
    }
    size_t depth = 0;
    do {
        if (cursor >= end) return NULL;
        if ((*cursor == '"' || *cursor == '\'') &&
            (cursor = chs_find_closing_quote(cursor, end)) == end)
            return NULL;
        depth += chs_is_opening_bracket(*cursor);
        depth -= (*cursor | 0x20) == '}' || *cursor == ')';
        cursor++;
    } while (depth > 0);
    return cursor;
}
