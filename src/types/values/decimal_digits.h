/*
 * A number as decimal digits. A typed number is stored like its text, so conversions without an
 * exact fast path use this representation. Nothing here depends on the locale.
 */
#pragma once

#include "types/values/number.h"

/* The value is integer.fraction * 10^exponent. Both parts are borrowed ASCII digits. */
typedef struct chs_decimal_digits {
    bool is_negative;
    chsink_bytes integer;
    chsink_bytes fraction;
    int64_t exponent;
} chs_decimal_digits;

typedef char chs_digit_storage[CHS_MAX_DECIMAL_BYTES * 5 / 2];

bool chs_decimal_digits_parse(chsink_bytes text, chs_decimal_digits *digits);
/*
 * Converts a number or a string. `digits` then points into `storage` or into the string. Returns
 * false if `value` is malformed, too long or not finite.
 */
bool chs_value_to_decimal_digits(const chsink_value *value, chs_digit_storage storage,
                                 chs_decimal_digits *digits);

static inline size_t chs_decimal_digits_get_count(const chs_decimal_digits *digits) {
    return digits->integer.size + digits->fraction.size;
}

static inline unsigned chs_decimal_digits_get(const chs_decimal_digits *digits, size_t index) {
    const uint8_t *integer = digits->integer.data;
    const uint8_t *fraction = digits->fraction.data;
    size_t integer_size = digits->integer.size;
    return (unsigned)(index < integer_size ? integer[index] : fraction[index - integer_size]) - '0';
}

/* Returns the nearest float (if `is_float32`) or double, or an infinity on overflow. */
double chs_decimal_digits_to_float(const chs_decimal_digits *digits, bool is_float32);
