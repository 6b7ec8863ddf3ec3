/*
 * Codec of FixedString(N). Native layout, with no prefix:
 *   for each row, N bytes, padded at the end with zero bytes
 */
#include "format/native/codec.h"

static bool store_padded(const chs_type *type, chsink_bytes bytes, uint8_t *cell) {
    if (bytes.size > type->width) return false;
    if (bytes.size > 0) memcpy(cell, bytes.data, bytes.size);
    if (bytes.size < type->width) memset(cell + bytes.size, 0, type->width - bytes.size);
    return true;
}

static bool convert_value(const chs_type *type, const chsink_value *value, uint8_t *cell) {
    return store_padded(type, value->as.bytes, cell);
}

static bool convert_arrow(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                          size_t row_count, uint8_t *cells) {
    if (view->layout != CHS_LAYOUT_BYTES) return false;
    for (size_t i = 0; i < row_count; i++)
        if (!store_padded(type, chs_arrow_get_bytes(view, first_row + i), cells + i * type->width))
            return false;
    return true;
}

static chsink_value load_cell(const chs_type *type, const uint8_t *cell, uint8_t *storage) {
    (void)storage;
    size_t size = type->width;
    while (size > 0 && cell[size - 1] == 0) size--;
    return (chsink_value){CHSINK_STRING, .as.bytes = {cell, size}};
}

const chs_column_codec chs_fixed_string_codec = {
    .codec_class = CHS_FIXED_WIDTH_CODEC,
    .append.convertible_kinds = CHS_KIND(STRING) | CHS_KIND(BINARY),
    .append.convert_value = convert_value,
    .append.convert_arrow = convert_arrow,
    .access.load_cell = load_cell,
};
