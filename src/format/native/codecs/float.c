/*
 * Codec of the floating-point types. Native layout, with no prefix:
 *   Float64, Float32   for each row, the IEEE 754 value
 *   BFloat16           for each row, the upper 16 bits of a Float32
 */
#include "format/native/codec.h"
#include "types/values/number.h"

static void store_float32(const chs_type *type, float float32, uint8_t *cell) {
    uint32_t bits = CHS_LOAD(uint32_t, &float32);
    if (type->width == 4) {
        memcpy(cell, &bits, sizeof bits);
        return;
    }
    /* Sets a NaN's quiet bit, because truncation could otherwise turn it into infinity. */
    uint16_t bfloat16 = (uint16_t)(bits >> 16 | (isnan(float32) ? 0x40 : 0));
    memcpy(cell, &bfloat16, sizeof bfloat16);
}

static bool convert_value(const chs_type *type, const chsink_value *value, uint8_t *cell) {
    double float64 = 0;
    if (!chs_value_to_float(value, type->width < 8, &float64)) return false;
    if (type->width == 8)
        memcpy(cell, &float64, sizeof float64);
    else
        store_float32(type, (float)float64, cell);
    return true;
}

static bool convert_arrow(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                          size_t row_count, uint8_t *cells) {
    if (view->layout != CHS_LAYOUT_FLOAT || view->width == 2 || view->width < type->width)
        return false;
    const uint8_t *input = view->values + first_row * view->width;
    if (view->width == type->width) {
        memcpy(cells, input, row_count * type->width);
        return true;
    }
    for (size_t i = 0; i < row_count; i++, input += view->width, cells += type->width) {
        double float64 = view->width == 4 ? CHS_LOAD(float, input) : CHS_LOAD(double, input);
        if (chs_can_cast_to_float32(float64))
            store_float32(type, (float)float64, cells);
        else if (!convert_value(type, &(chsink_value){CHSINK_DOUBLE, .as.float64 = float64}, cells))
            return false;
    }
    return true;
}

static chsink_value load_cell(const chs_type *type, const uint8_t *cell, uint8_t *storage) {
    (void)storage;
    if (type->width == 8)
        return (chsink_value){CHSINK_DOUBLE, .as.float64 = CHS_LOAD(double, cell)};
    uint8_t float32_bytes[4] = {0};
    memcpy(float32_bytes + sizeof float32_bytes - type->width, cell, type->width);
    return (chsink_value){CHSINK_FLOAT, .as.float32 = CHS_LOAD(float, float32_bytes)};
}

const chs_column_codec chs_float_codec = {
    .codec_class = CHS_FIXED_WIDTH_CODEC,
    .append.natural_kinds = CHS_FLOAT_KINDS,
    .append.convertible_kinds = CHS_NUMBER_KINDS | CHS_KIND(STRING),
    .append.convert_value = convert_value,
    .append.convert_arrow = convert_arrow,
    .access.load_cell = load_cell,
};
