/*
 * Codecs of the integer types and Bool. Native layout, with no prefix:
 *   Int8 to UInt256   for each row, 1 to 32 bytes, in two's complement if signed
 *   Bool              for each row, a UInt8: 0 or 1
 */
#include "format/native/codecs/int64_batch.h"
#include "types/values/number.h"

static bool convert_value(const chs_type *type, const chsink_value *value, uint8_t *cell) {
    int64_t int64 = 0;
    if (chs_value_get_int64(value, &int64)) return chs_store_integer_checked(type, int64, cell);
    chs_int256 number;
    bool is_truncated = false;
    return chs_value_to_scaled(value, 0, &number, &is_truncated) && !is_truncated &&
           chs_int256_store(&number, type->width, type->is_signed, cell);
}

static bool convert_decimals(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                             size_t row_count, uint8_t *cells) {
    size_t value_bit_count = 8 * type->width - type->is_signed;
    for (size_t i = 0; i < row_count; i++) {
        __int128_t number = 0;
        int32_t scale = 0;
        bool is_in_range =
            chs_arrow_get_decimal(view, first_row + i, &number, &scale) && scale == 0 &&
            (number >= 0 || type->is_signed) &&
            (value_bit_count > 127 || (number < 0 ? ~number : number) >> value_bit_count == 0);
        if (!is_in_range && chs_arrow_is_present(view, first_row + i)) return false;
        chs_store_integer(cells + i * type->width, type->width, number);
    }
    return true;
}

static bool convert_arrow(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                          size_t row_count, uint8_t *cells) {
    if (view->kind == CHSINK_DECIMAL)
        return convert_decimals(type, view, first_row, row_count, cells);
    if (view->layout == CHS_LAYOUT_BITS) {
        for (size_t i = 0; i < row_count; i++)
            chs_store_integer(cells + i * type->width, type->width,
                              chs_get_bit(view->values, view->bit_offset + first_row + i));
        return true;
    }
    if (view->layout != CHS_LAYOUT_INTEGER) return false;
    const uint8_t *input = view->values + first_row * view->width;
    if (view->kind == CHSINK_BOOL) {
        for (size_t i = 0; i < row_count && type->width == 1; i++) cells[i] = input[i] != 0;
        return type->width == 1;
    }
    if (type->id != CHS_TYPE_INT || view->width != type->width ||
        view->is_signed != type->is_signed)
        return chs_convert_int64_batch(type, view, first_row, row_count, chs_load_int64_batch,
                                       type->min, type->max, cells);
    memcpy(cells, input, row_count * type->width);
    return true;
}

static chsink_value load_cell(const chs_type *type, const uint8_t *cell, uint8_t *storage) {
    if (type->width <= sizeof(int64_t))
        return (chsink_value){type->is_signed ? CHSINK_INT : CHSINK_UINT,
                              .as.int64 = chs_load_cell_integer(type, cell)};
    /* An extra high zero byte keeps an unsigned number positive. */
    memcpy(storage, cell, type->width);
    storage[type->width] = 0;
    return (chsink_value){CHSINK_DECIMAL,
                          .as.decimal = {{storage, type->width + !type->is_signed}, 0}};
}

const chs_column_codec chs_integer_codec = {
    .codec_class = CHS_FIXED_WIDTH_CODEC,
    .append.natural_kinds = CHS_INTEGER_KINDS,
    .append.convertible_kinds = CHS_KIND(BOOL) | CHS_KIND(DECIMAL) | CHS_KIND(STRING),
    .append.convert_value = convert_value,
    .append.convert_arrow = convert_arrow,
    .access.load_cell = load_cell,
};

static bool convert_bool(const chs_type *type, const chsink_value *value, uint8_t *cell) {
    if (value->kind == CHSINK_BOOL) {
        *cell = value->as.boolean;
        return true;
    }
    if (value->kind == CHSINK_STRING && value->as.bytes.size > 1) {
        const char *word = value->as.bytes.size == 4 ? "true" : "false";
        *cell = *word == 't';
        return value->as.bytes.size == strlen(word) &&
               memcmp(value->as.bytes.data, word, value->as.bytes.size) == 0;
    }
    return convert_value(type, value, cell) && *cell <= 1;
}

static chsink_value load_bool_cell(const chs_type *type, const uint8_t *cell, uint8_t *storage) {
    (void)type;
    (void)storage;
    return (chsink_value){CHSINK_BOOL, .as.boolean = *cell != 0};
}

const chs_column_codec chs_bool_codec = {
    .codec_class = CHS_FIXED_WIDTH_CODEC,
    .append.natural_kinds = CHS_KIND(BOOL),
    .append.convertible_kinds = CHS_INTEGER_KINDS | CHS_KIND(STRING),
    .append.convert_value = convert_bool,
    .append.convert_arrow = convert_arrow,
    .access.load_cell = load_bool_cell,
};
