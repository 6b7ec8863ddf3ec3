#include "types/values/decimal_digits.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "types/values/nearest_float.h"

/* Digits beyond this count affect the nearest double only by being zero or not. */
enum { MAX_SIGNIFICANT_DIGITS = 800 };

static chsink_bytes consume_digits(const char **cursor, const char *end) {
    const char *start = *cursor;
    while (*cursor < end && **cursor >= '0' && **cursor <= '9') ++*cursor;
    return (chsink_bytes){start, (size_t)(*cursor - start)};
}

/* Consumes an optional sign. Returns true for a minus. */
static bool consume_sign(const char **cursor, const char *end) {
    return *cursor < end && (**cursor == '-' || **cursor == '+') && *(*cursor)++ == '-';
}

bool chs_decimal_digits_parse(chsink_bytes text, chs_decimal_digits *digits) {
    if (text.size == 0) return false;
    const char *cursor = text.data;
    const char *end = cursor + text.size;
    *digits = (chs_decimal_digits){.is_negative = consume_sign(&cursor, end), .fraction = {"", 0}};
    digits->integer = consume_digits(&cursor, end);
    if (cursor < end && *cursor == '.') {
        cursor++;
        digits->fraction = consume_digits(&cursor, end);
    }
    if (cursor < end && (*cursor == 'e' || *cursor == 'E')) {
        cursor++;
        bool is_negative = consume_sign(&cursor, end);
        chsink_bytes exponent_digits = consume_digits(&cursor, end);
        if (exponent_digits.size == 0) return false;
        for (const char *digit = exponent_digits.data;
             digit < cursor && digits->exponent < chs_powers_of_ten[15]; digit++)
            digits->exponent = digits->exponent * 10 + (*digit - '0');
        if (is_negative) digits->exponent = -digits->exponent;
    }
    return cursor == end && chs_decimal_digits_get_count(digits) > 0;
}

static bool convert_short_digits(const chs_decimal_digits *digits, bool is_float32,
                                 double *result) {
    size_t digit_count = chs_decimal_digits_get_count(digits);
    int64_t exponent = digits->exponent - (int64_t)digits->fraction.size;
    if (digit_count > CHS_NEAREST_MAX_DIGITS || exponent < -CHS_NEAREST_MAX_EXPONENT ||
        exponent > CHS_NEAREST_MAX_EXPONENT)
        return false;
    uint64_t significand = 0;
    for (size_t i = 0; i < digit_count; i++)
        significand = significand * 10 + chs_decimal_digits_get(digits, i);
    *result = chs_get_nearest_float(significand, (int)exponent, is_float32);
    return !is_float32 || *result <= FLT_MAX;
}

double chs_decimal_digits_to_float(const chs_decimal_digits *digits, bool is_float32) {
    double result = 0;
    if (convert_short_digits(digits, is_float32, &result))
        return digits->is_negative ? -result : result;
    /* `text` has no decimal point, so strtod parses it identically in every locale. */
    char text[MAX_SIGNIFICANT_DIGITS + 32] = {'0'};
    size_t size = 1;
    size_t digit_count = chs_decimal_digits_get_count(digits);
    size_t index = 0;
    while (index < digit_count && chs_decimal_digits_get(digits, index) == 0) index++;
    for (; index < digit_count && size < MAX_SIGNIFICANT_DIGITS; index++)
        text[size++] = (char)('0' + chs_decimal_digits_get(digits, index));
    int64_t exponent = digits->exponent + (int64_t)digits->integer.size - (int64_t)index;
    for (; index < digit_count; index++)
        if (chs_decimal_digits_get(digits, index) != 0) text[size - 1] = '1';
    (void)snprintf(text + size, sizeof text - size, "e%" PRId64, exponent);
    result = is_float32 ? strtof(text, NULL) : strtod(text, NULL);
    return digits->is_negative ? -result : result;
}

static bool float_to_digits(double value, bool is_float32, char *storage,
                            chs_decimal_digits *digits) {
    if (!isfinite(value)) return false;
    for (int precision = is_float32 ? FLT_DIG : DBL_DIG;; precision++) {
        (void)snprintf(storage, sizeof(chs_digit_storage), "%.*e", precision - 1, fabs(value));
        const char *exponent_marker = strrchr(storage, 'e');
        *digits = (chs_decimal_digits){signbit(value) != 0,
                                       {storage, 1},
                                       {exponent_marker - (precision - 1), (size_t)precision - 1},
                                       strtol(exponent_marker + 1, NULL, 10)};
        if (precision == DBL_DECIMAL_DIG ||
            chs_decimal_digits_to_float(digits, is_float32) == value)
            break;
    }
    const char *fraction = digits->fraction.data;
    while (digits->fraction.size > 0 && fraction[digits->fraction.size - 1] == '0')
        digits->fraction.size--;
    return true;
}

/* Writes the decimal digits of `limbs` at the end of `storage`. Overwrites `limbs`. */
static chsink_bytes format_limbs(uint32_t *limbs, size_t limb_count, char *storage) {
    char *end = storage + sizeof(chs_digit_storage);
    char *cursor = end;
    do {
        uint64_t remainder = 0;
        for (size_t i = limb_count; i-- > 0;) {
            remainder = remainder << 32 | limbs[i];
            limbs[i] = (uint32_t)(remainder / 1000000000);
            remainder %= 1000000000;
        }
        for (int i = 0; i < 9; i++, remainder /= 10) *--cursor = (char)('0' + remainder % 10);
        while (limb_count > 0 && limbs[limb_count - 1] == 0) limb_count--;
    } while (limb_count > 0);
    while (cursor + 1 < end && *cursor == '0') cursor++;
    return (chsink_bytes){cursor, (size_t)(end - cursor)};
}

static bool integer_to_digits(chsink_bytes integer, bool is_signed, int32_t scale, char *storage,
                              chs_decimal_digits *digits) {
    if (integer.size > CHS_MAX_DECIMAL_BYTES) return false;
    const uint8_t *bytes = integer.data;
    bool is_negative = is_signed && integer.size > 0 && bytes[integer.size - 1] >= 0x80;
    uint32_t limbs[CHS_MAX_DECIMAL_BYTES / 4 + 1];
    size_t limb_count = integer.size / 4 + 1;
    limbs[limb_count - 1] = is_negative ? UINT32_MAX : 0;
    if (integer.size > 0) memcpy(limbs, bytes, integer.size);
    bool has_carry = true;
    for (size_t i = 0; is_negative && i < limb_count; i++) {
        limbs[i] = ~limbs[i] + has_carry;
        has_carry = has_carry && limbs[i] == 0;
    }
    *digits = (chs_decimal_digits){
        is_negative, format_limbs(limbs, limb_count, storage), {"", 0}, -(int64_t)scale};
    return true;
}

bool chs_value_to_decimal_digits(const chsink_value *value, chs_digit_storage storage,
                                 chs_decimal_digits *digits) {
    switch (value->kind) {
    case CHSINK_INT:
    case CHSINK_UINT:
        return integer_to_digits((chsink_bytes){&value->as.uint64, sizeof(uint64_t)},
                                 value->kind == CHSINK_INT, 0, storage, digits);
    case CHSINK_DECIMAL:
        return integer_to_digits(value->as.decimal.unscaled, true, value->as.decimal.scale, storage,
                                 digits);
    case CHSINK_FLOAT: return float_to_digits(value->as.float32, true, storage, digits);
    case CHSINK_DOUBLE: return float_to_digits(value->as.float64, false, storage, digits);
    case CHSINK_STRING: return chs_decimal_digits_parse(value->as.bytes, digits);
    default: return false;
    }
}
