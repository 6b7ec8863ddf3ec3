/*
 * Codec of Decimal32 to Decimal256. Native layout, with no prefix:
 *   for each row, the number times 10^scale as a signed integer of 4, 8, 16 or 32 bytes
 */
#include "format/native/codecs/int64_batch.h"
#include "types/values/calendar.h"
#include "types/values/number.h"

enum { INT128_DIGIT_COUNT = 38 };

/* Whether `value` is a 64-bit decimal that has the column's scale and fits its precision. */
static bool get_exact_int64(const chs_type *type, const chsink_value *value, int64_t *unscaled) {
    if (value->kind != CHSINK_DECIMAL || value->as.decimal.unscaled.size != sizeof *unscaled ||
        value->as.decimal.scale != (int32_t)type->scale)
        return false;
    *unscaled = CHS_LOAD(int64_t, value->as.decimal.unscaled.data);
    int64_t limit = chs_powers_of_ten[type->precision < 18 ? type->precision : 18];
    return *unscaled<limit && * unscaled> - limit;
}

static bool convert_value(const chs_type *type, const chsink_value *value, uint8_t *cell) {
    int64_t unscaled = 0;
    if (get_exact_int64(type, value, &unscaled)) {
        chs_store_integer(cell, type->width, unscaled);
        return true;
    }
    chs_int256 number;
    bool is_truncated = false;
    return chs_value_to_scaled(value, type->scale, &number, &is_truncated) &&
           chs_int256_fits_precision(&number, type->precision) &&
           chs_int256_store(&number, type->width, true, cell);
}

static __int128_t get_power_of_ten(int64_t exponent) {
    __int128_t power = 1;
    for (; exponent > 18; exponent -= 18) power *= chs_powers_of_ten[18];
    return power * chs_powers_of_ten[exponent];
}

/* Parses text such as -123.45 of up to 18 digits. Other text is left to convert_value. */
static inline bool parse_short_decimal(chsink_bytes text, __int128_t *unscaled, int32_t *scale) {
    enum { MAX_DIGIT_COUNT = 18 };
    const uint8_t *bytes = text.data;
    size_t start = text.size > 0 && bytes[0] == '-';
    if (text.size == start || text.size - start > MAX_DIGIT_COUNT) return false;
    size_t point_index = 0;
    int64_t magnitude = 0;
    for (size_t i = start; i < text.size; i++) {
        if (bytes[i] >= '0' && bytes[i] <= '9')
            magnitude = 10 * magnitude + (bytes[i] - '0');
        else if (bytes[i] == '.' && point_index == 0 && i > start && i + 1 < text.size)
            point_index = i;
        else
            return false;
    }
    *unscaled = start > 0 ? -magnitude : magnitude;
    *scale = point_index > 0 ? (int32_t)(text.size - point_index - 1) : 0;
    return true;
}

static bool convert_arrow(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                          size_t row_count, uint8_t *cells) {
    bool is_text = view->kind == CHSINK_STRING && view->layout == CHS_LAYOUT_BYTES;
    bool is_integer = chs_kind_is_in(view->kind, CHS_INTEGER_KINDS);
    if (view->kind != CHSINK_DECIMAL && !is_integer && !is_text) return false;
    /* Local copies, so that the compiler knows that stores to `cells` do not change them. */
    const chs_arrow_view input = *view;
    const size_t width = type->width;
    const int64_t digit_count =
        type->precision < INT128_DIGIT_COUNT ? type->precision : INT128_DIGIT_COUNT;
    const int64_t column_scale = type->scale;
    const __int128_t limit = get_power_of_ten(digit_count);
    for (size_t row = first_row; row < first_row + row_count; row++, cells += width) {
        __int128_t number = is_integer ? chs_arrow_get_integer(&input, row) : 0;
        int32_t scale = 0;
        bool is_valid = is_integer ? input.is_signed || number >= 0
                        : is_text
                            ? parse_short_decimal(chs_arrow_get_bytes(&input, row), &number, &scale)
                            : chs_arrow_get_decimal(&input, row, &number, &scale);
        int64_t shift = column_scale - scale;
        __int128_t bound = limit;
        if (shift < -INT128_DIGIT_COUNT || shift > digit_count) is_valid = false;
        if (is_valid && shift < 0) number /= get_power_of_ten(-shift);
        if (is_valid && shift > 0) bound = get_power_of_ten(digit_count - shift);
        if (is_valid && number < bound && number > -bound)
            chs_store_integer(cells, width, shift > 0 ? number * get_power_of_ten(shift) : number);
        else if (chs_arrow_is_present(&input, row))
            return false;
    }
    return true;
}

static chsink_value load_cell(const chs_type *type, const uint8_t *cell, uint8_t *storage) {
    (void)storage;
    return (chsink_value){CHSINK_DECIMAL,
                          .as.decimal = {{cell, type->width}, (int32_t)type->scale}};
}

const chs_column_codec chs_decimal_codec = {
    .codec_class = CHS_FIXED_WIDTH_CODEC,
    .append.natural_kinds = CHS_KIND(DECIMAL),
    .append.convertible_kinds = CHS_NUMBER_KINDS | CHS_KIND(STRING),
    .append.convert_value = convert_value,
    .append.convert_arrow = convert_arrow,
    .access.load_cell = load_cell,
};
