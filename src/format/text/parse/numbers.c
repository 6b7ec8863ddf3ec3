#include "format/text/parse/numbers.h"

#include "types/values/calendar.h"
#include "types/values/decimal_digits.h"
#include "types/values/nearest_float.h"

enum { MAX_NUMBER_SIZE = 100, LIMB_DIGITS = 18 };

typedef struct canonical_number {
    bool is_negative;
    const uint8_t *integer;
    size_t integer_size; /* 0 if the integer part is "0" */
    const uint8_t *fraction;
    size_t fraction_size;
    const uint8_t *end;
} canonical_number;

static inline const uint8_t *skip_digits(const uint8_t *cursor, const uint8_t *end) {
    for (; cursor < end; cursor += CHS_VEC16_SIZE) {
        uint64_t non_digits = chs_vec16_get_mask((chs_vec16)(chs_vec16_load(cursor) - '0' > 9));
        if (non_digits != 0) {
            cursor += chs_find_lowest_bit(non_digits);
            break;
        }
    }
    return cursor < end ? cursor : end;
}

static inline bool split_canonical_number(chsink_bytes text, canonical_number *number) {
    const uint8_t *cursor = text.data;
    const uint8_t *end = cursor + text.size;
    if (text.size - 1 >= MAX_NUMBER_SIZE) return false;
    number->is_negative = *cursor == '-';
    number->integer = cursor += number->is_negative;
    cursor = skip_digits(cursor, end);
    size_t size = (size_t)(cursor - number->integer);
    bool has_leading_zero = *number->integer == '0';
    if (size == 0 || (has_leading_zero && size > 1)) return false;
    number->integer_size = size - has_leading_zero;
    bool has_point = cursor < end && *cursor == '.';
    number->fraction = cursor + has_point;
    number->end = has_point ? skip_digits(cursor + 1, end) : cursor;
    number->fraction_size = (size_t)(number->end - number->fraction);
    return !has_point || number->fraction_size > 0;
}

/*
 * Requires at most 19 digits in total, and at most 18 in the fraction if there is an integer part.
 */
static inline uint64_t parse_significand(const canonical_number *number) {
    uint64_t error_bits = 0;
    uint64_t value = chs_parse_digit_run(number->fraction, number->fraction_size, &error_bits);
    if (number->integer_size == 0) return value;
    return value + chs_parse_digit_run(number->integer, number->integer_size, &error_bits) *
                       (uint64_t)chs_powers_of_ten[number->fraction_size];
}

bool chs_read_scaled(chsink_bytes text, const chs_type *type, uint8_t *cell) {
    canonical_number number;
    bool is_decimal = type->id == CHS_TYPE_DECIMAL;
    unsigned scale = is_decimal ? type->scale : 0;
    if (!split_canonical_number(text, &number) ||
        number.end != (const uint8_t *)text.data + text.size || number.fraction_size > scale ||
        (is_decimal && number.integer_size + scale > type->precision))
        return false;
    if (!is_decimal && number.is_negative && (!type->is_signed || number.integer_size == 0))
        return false;
    if (number.integer_size + scale <= LIMB_DIGITS &&
        (is_decimal || type->width > sizeof(int64_t))) {
        int64_t value =
            (int64_t)parse_significand(&number) * chs_powers_of_ten[scale - number.fraction_size];
        if (number.is_negative) value = -value;
        int64_t sign = value < 0 ? -1 : 0;
        int64_t limbs[4] = {value, sign, sign, sign};
        memcpy(cell, limbs, sizeof limbs);
        return true;
    }
    chs_int256 scaled;
    bool is_truncated = false;
    return chs_parse_scaled(text, scale, &scaled, &is_truncated) &&
           chs_int256_store(&scaled, type->width, is_decimal || type->is_signed, cell);
}

static bool parse_exponent(const uint8_t *cursor, const uint8_t *end, int *exponent) {
    if ((*cursor++ | 0x20) != 'e' || cursor == end) return false;
    bool is_negative = *cursor == '-';
    cursor += is_negative || *cursor == '+';
    uint64_t error_bits = 0;
    if (cursor == end || end - cursor > 3) return false;
    int value = (int)chs_parse_digit_word(cursor, (size_t)(end - cursor), &error_bits);
    *exponent = is_negative ? -value : value;
    return error_bits == 0;
}

static inline bool read_finite(chsink_bytes text, bool is_float32, double *result) {
    canonical_number number;
    int exponent = 0;
    const uint8_t *end = (const uint8_t *)text.data + text.size;
    if (!split_canonical_number(text, &number)) return false;
    if (number.end != end && !parse_exponent(number.end, end, &exponent)) return false;
    exponent -= (int)number.fraction_size;
    while (number.integer_size == 0 && number.fraction_size > 19 && *number.fraction == '0') {
        number.fraction++;
        number.fraction_size--;
    }
    if (number.integer_size + number.fraction_size <= CHS_NEAREST_MAX_DIGITS &&
        exponent >= -CHS_NEAREST_MAX_EXPONENT && exponent <= CHS_NEAREST_MAX_EXPONENT) {
        *result = chs_get_nearest_float(parse_significand(&number), exponent, is_float32);
        *result = copysign(*result, number.is_negative ? -1 : 1);
        return !is_float32 || fabs(*result) <= FLT_MAX;
    }
    return chs_value_to_float(&(chsink_value){CHSINK_STRING, .as.bytes = text}, is_float32, result);
}

static bool read_non_finite(chsink_bytes text, double *result) {
    const char *cursor = text.data;
    bool is_negative = *cursor == '-';
    if (text.size != 3U + is_negative) return false;
    *result = *cursor == 'n' ? NAN : is_negative ? -INFINITY : INFINITY;
    return memcmp(cursor, "nan", 3) == 0 || memcmp(cursor + is_negative, "inf", 3) == 0;
}

bool chs_read_float(chsink_bytes text, const chs_type *type, uint8_t *cell) {
    bool is_float32 = type->width == sizeof(float);
    double result = 0;
    if (!read_finite(text, is_float32, &result) && !read_non_finite(text, &result)) return false;
    if (is_float32) {
        float float32 = (float)result;
        memcpy(cell, &float32, sizeof float32);
    } else {
        memcpy(cell, &result, sizeof result);
    }
    return true;
}
