#include "types/values/json.h"

#include <math.h>

#include "types/values/value.h"
#include "types/values/variant_tag.h"

void chs_json_write_string(chs_buffer *out, chsink_bytes text) {
    static const char escape_letters[] = {
        ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\\'] = '\\'};
    const uint8_t *bytes = text.size > 0 ? text.data : "";
    size_t copied_size = 0;
    chs_buffer_append_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = bytes[i];
        if (byte >= 0x20 && byte != '"' && byte != '\\') continue;
        chs_buffer_append(out, bytes + copied_size, i - copied_size);
        copied_size = i + 1;
        if (escape_letters[byte] != 0)
            chs_buffer_append(out, (char[]){'\\', escape_letters[byte]}, 2);
        else
            chs_buffer_printf(out, "\\u%04x", byte);
    }
    chs_buffer_append(out, bytes + copied_size, text.size - copied_size);
    chs_buffer_append_byte(out, '"');
}

/*
 * Quotes the map key at `start` if it is a number. Other keys that are not strings stay unquoted,
 * although that is invalid JSON, because ClickHouse parses them only in that form.
 */
static void quote_numeric_key(chs_buffer *out, size_t start) {
    if (!chs_buffer_reserve(out, 2) || out->size == start) return;
    uint8_t *key = out->data + start;
    if (*key != '-' && (*key < '0' || *key > '9')) return;
    memmove(key + 1, key, out->size++ - start);
    *key = '"';
    chs_buffer_append_byte(out, '"');
}

static bool write_value(chs_buffer *out, const chsink_value *value, unsigned depth);

static bool write_container(chs_buffer *out, const chsink_value *value, unsigned depth) {
    bool is_map = value->kind == CHSINK_MAP;
    const char *const *names = value->kind == CHSINK_STRUCT ? value->as.items.names : NULL;
    bool is_object = is_map || names != NULL;
    bool is_valid = true;
    chs_buffer_append_byte(out, is_object ? '{' : '[');
    size_t start = out->size;
    for (size_t i = 0; is_valid && i < value->as.items.count; i++) {
        const chsink_value *item = &value->as.items.values[is_map ? 2 * i + 1 : i];
        if (is_object && item->kind == CHSINK_DEFAULT) continue;
        if (out->size > start) chs_buffer_append_byte(out, ',');
        size_t key_start = out->size;
        if (names != NULL) chs_json_write_string(out, chs_string_to_bytes(names[i]));
        if (is_map) is_valid = write_value(out, item - 1, depth);
        if (is_map) quote_numeric_key(out, key_start);
        if (is_object) chs_buffer_append_byte(out, ':');
        is_valid = write_value(out, item, is_valid ? depth : CHS_MAX_NESTING_DEPTH) && is_valid;
    }
    chs_buffer_append_byte(out, is_object ? '}' : ']');
    return is_valid;
}

/*
 * Writes `document` on one line. A malformed one is written as a string, so that it cannot corrupt
 * the enclosing JSON.
 */
static void write_document(chs_buffer *out, chsink_bytes document) {
    if (!chs_json_is_valid(document)) {
        chs_json_write_string(out, document);
        return;
    }
    size_t start = out->size;
    chs_buffer_append(out, document.data, document.size);
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] < ' ') out->data[i] = ' ';
}

static bool should_quote(const chsink_value *value) {
    if (value->kind == CHSINK_FLOAT) return !isfinite(value->as.float32);
    if (value->kind == CHSINK_DOUBLE) return !isfinite(value->as.float64);
    return !chs_kind_is_in(value->kind, CHS_NUMBER_KINDS | CHS_KIND(BOOL));
}

static bool write_value(chs_buffer *out, const chsink_value *value, unsigned depth) {
    value = chs_value_untag(value);
    bool is_container = chs_kind_is_in(value->kind, CHS_CONTAINER_KINDS);
    bool is_valid = chs_value_is_valid(value) && !(is_container && depth >= CHS_MAX_NESTING_DEPTH);
    if (!is_valid || chs_kind_is_absent(value->kind)) {
        chs_buffer_append_string(out, "null");
    } else if (is_container) {
        return write_container(out, value, depth + 1);
    } else if (value->kind == CHSINK_JSON) {
        write_document(out, value->as.bytes);
    } else if (chs_kind_is_in(value->kind, CHS_BYTES_KINDS)) {
        chs_json_write_string(out, value->as.bytes);
    } else {
        const char *quote = should_quote(value) ? "\"" : "";
        chs_buffer_append_string(out, quote);
        chs_format_value(out, value);
        chs_buffer_append_string(out, quote);
    }
    return is_valid;
}

bool chs_json_write_value(chs_buffer *out, const chsink_value *value) {
    return write_value(out, value, 0);
}
