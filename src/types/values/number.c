#include "types/values/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "types/values/calendar.h"
#include "types/values/decimal_digits.h"

enum { LIMB_COUNT = 4, LIMB_DIGITS = 18, MAX_ZERO_PADDING = 80 };

static bool is_zero(const chs_int256 *number) {
    return (number->limbs[0] | number->limbs[1] | number->limbs[2] | number->limbs[3]) == 0;
}

/* Computes number * 10^digit_count + digits_value in place. Returns false on overflow. */
static bool append_digits(chs_int256 *number, int64_t digit_count, uint64_t digits_value) {
    uint64_t carry = digits_value;
    for (int i = 0; i < LIMB_COUNT; i++) {
        __uint128_t product =
            (__uint128_t)number->limbs[i] * (uint64_t)chs_powers_of_ten[digit_count];
        product += carry;
        number->limbs[i] = (uint64_t)product;
        carry = (uint64_t)(product >> 64);
    }
    return carry == 0;
}

static bool append_zeros(chs_int256 *number, int64_t count) {
    for (; count > 0 && !is_zero(number); count -= LIMB_DIGITS)
        if (!append_digits(number, count < LIMB_DIGITS ? count : LIMB_DIGITS, 0)) return false;
    return true;
}

static bool scale_digits(const chs_decimal_digits *digits, unsigned scale, chs_int256 *number,
                         bool *is_truncated) {
    int64_t digit_count = (int64_t)chs_decimal_digits_get_count(digits);
    int64_t result_digit_count = (int64_t)digits->integer.size + digits->exponent + scale;
    int64_t kept_count = result_digit_count < digit_count ? result_digit_count : digit_count;
    *number = (chs_int256){0};
    int64_t index = 0;
    while (index < kept_count) {
        int64_t chunk_count = kept_count - index < LIMB_DIGITS ? kept_count - index : LIMB_DIGITS;
        uint64_t digits_value = 0;
        for (int64_t end = index + chunk_count; index < end; index++)
            digits_value = digits_value * 10 + chs_decimal_digits_get(digits, (size_t)index);
        if (!append_digits(number, chunk_count, digits_value)) return false;
    }
    for (*is_truncated = false; index < digit_count && !*is_truncated; index++)
        *is_truncated = chs_decimal_digits_get(digits, (size_t)index) != 0;
    number->is_negative = digits->is_negative && !is_zero(number);
    return append_zeros(number, result_digit_count - digit_count);
}

bool chs_parse_scaled(chsink_bytes text, unsigned scale, chs_int256 *number, bool *is_truncated) {
    chs_decimal_digits digits;
    return chs_decimal_digits_parse(text, &digits) &&
           scale_digits(&digits, scale, number, is_truncated);
}

static double get_float_value(const chsink_value *value) {
    return value->kind == CHSINK_FLOAT ? value->as.float32 : value->as.float64;
}

/*
 * Fast path without formatting. While the float type distinguishes all decimals of this many
 * digits, a value and its shortest text are on the same side of each such decimal, so both truncate
 * to the same result. Returns false outside that range.
 */
static bool scale_short_float(const chsink_value *value, unsigned scale, chs_int256 *number,
                              bool *is_truncated) {
    if (scale > LIMB_DIGITS) return false;
    bool is_float32 = value->kind == CHSINK_FLOAT;
    double magnitude = fabs(get_float_value(value));
    double factor = (double)chs_powers_of_ten[scale];
    if (!(magnitude * factor < (is_float32 ? 1e6 : 1e15))) return false;
    uint64_t nearest = (uint64_t)(magnitude * factor + 0.5);
    double round_trip = (double)nearest / factor;
    if (is_float32) round_trip = (float)round_trip;
    *is_truncated = round_trip != magnitude;
    if (round_trip > magnitude) nearest--;
    *number = (chs_int256){{nearest}, get_float_value(value) < 0 && nearest > 0};
    return true;
}

bool chs_value_to_scaled(const chsink_value *value, unsigned scale, chs_int256 *number,
                         bool *is_truncated) {
    chsink_kind kind = value->kind;
    *is_truncated = false;
    if (kind == CHSINK_BOOL || kind == CHSINK_INT || kind == CHSINK_UINT) {
        bool is_negative = kind == CHSINK_INT && value->as.int64 < 0;
        uint64_t bits = kind == CHSINK_BOOL ? value->as.boolean : value->as.uint64;
        *number = (chs_int256){{is_negative ? 0 - bits : bits}, is_negative};
        return append_zeros(number, scale);
    }
    if ((kind == CHSINK_FLOAT || kind == CHSINK_DOUBLE) &&
        scale_short_float(value, scale, number, is_truncated))
        return true;
    chs_digit_storage storage;
    chs_decimal_digits digits;
    return chs_value_to_decimal_digits(value, storage, &digits) &&
           scale_digits(&digits, scale, number, is_truncated);
}

bool chs_int256_store(const chs_int256 *number, size_t width, bool is_signed, void *cell) {
    if (number->is_negative && !is_signed) return false;
    uint64_t limbs[LIMB_COUNT];
    uint64_t sign = number->is_negative ? UINT64_MAX : 0;
    size_t value_bits = 8 * width - is_signed;
    bool has_borrow = number->is_negative;
    for (size_t i = 0; i < LIMB_COUNT; i++) {
        uint64_t limb = number->limbs[i] - has_borrow;
        has_borrow = has_borrow && limb == UINT64_MAX;
        size_t allowed_bits = value_bits > 64 * i ? value_bits - 64 * i : 0;
        if (allowed_bits < 64 && limb >> allowed_bits != 0) return false;
        limbs[i] = limb ^ sign;
    }
    memcpy(cell, limbs, width);
    return true;
}

bool chs_int256_fits_precision(const chs_int256 *number, unsigned precision) {
    chs_int256 limit = {.limbs = {1}};
    (void)append_zeros(&limit, precision);
    for (int i = LIMB_COUNT - 1; i >= 0; i--)
        if (number->limbs[i] != limit.limbs[i]) return number->limbs[i] < limit.limbs[i];
    return false;
}

/*
 * Computes the double nearest to the shortest text of `value`. Returns false if floating-point
 * arithmetic cannot find it exactly.
 */
static bool widen_short_float(float value, double *result) {
    double magnitude = fabsf(value);
    if (!(magnitude < 0x1p24)) return false;
    for (int scale = 0; scale <= LIMB_DIGITS; scale++) {
        double factor = (double)chs_powers_of_ten[scale];
        *result = copysign(rint(magnitude * factor) / factor, value);
        if ((float)*result == value) return true;
    }
    return false;
}

static bool parse_non_finite(chsink_bytes text, double *result) {
    static const char *const words[] = {"nan", "inf", "infinity"};
    const char *chars = text.data;
    size_t sign_size = text.size > 0 && (*chars == '-' || *chars == '+');
    for (size_t word_index = 0; word_index < sizeof words / sizeof *words; word_index++) {
        size_t length = strlen(words[word_index]);
        if (sign_size + length != text.size) continue;
        size_t matched_size = 0;
        while (matched_size < length &&
               (chars[sign_size + matched_size] | 0x20) == words[word_index][matched_size])
            matched_size++;
        *result = word_index == 0 ? NAN : copysign(INFINITY, *chars == '-' ? -1 : 1);
        if (matched_size == length) return true;
    }
    return false;
}

/* Fast path. Returns false if the conversion requires the decimal digits. */
static bool convert_without_digits(const chsink_value *value, bool is_float32, double *result) {
    switch (value->kind) {
    case CHSINK_BOOL: *result = value->as.boolean; return true;
    case CHSINK_INT:
        *result = is_float32 ? (double)(float)value->as.int64 : (double)value->as.int64;
        return true;
    case CHSINK_UINT:
        *result = is_float32 ? (double)(float)value->as.uint64 : (double)value->as.uint64;
        return true;
    case CHSINK_FLOAT:
        *result = value->as.float32;
        return is_float32 || !isfinite(*result) || widen_short_float(value->as.float32, result);
    case CHSINK_DOUBLE:
        *result = value->as.float64;
        if (!is_float32 || !isfinite(*result)) return true;
        if (!chs_can_cast_to_float32(*result)) return false;
        *result = (float)*result;
        return true;
    case CHSINK_STRING: return parse_non_finite(value->as.bytes, result);
    default: return false;
    }
}

bool chs_value_to_float(const chsink_value *value, bool is_float32, double *result) {
    if (convert_without_digits(value, is_float32, result)) return true;
    chs_digit_storage storage;
    chs_decimal_digits digits;
    if (!chs_value_to_decimal_digits(value, storage, &digits)) return false;
    *result = chs_decimal_digits_to_float(&digits, is_float32);
    return isfinite(*result);
}

/* Appends the digits from `start` to `end`, exclusive, with zeros for indexes out of range. */
static void format_digit_range(chs_buffer *out, const chs_decimal_digits *digits, int64_t start,
                               int64_t end) {
    for (int64_t index = start; index < end; index++) {
        bool is_in_range = index >= 0 && (size_t)index < chs_decimal_digits_get_count(digits);
        chs_buffer_append_byte(
            out,
            (uint8_t)('0' + (is_in_range ? chs_decimal_digits_get(digits, (size_t)index) : 0)));
    }
}

static void format_digits(chs_buffer *out, const chs_decimal_digits *digits, bool is_float) {
    int64_t digit_count = (int64_t)chs_decimal_digits_get_count(digits);
    int64_t point_position = (int64_t)digits->integer.size + digits->exponent;
    bool is_positional = is_float ? point_position > -7 && point_position <= 21
                                  : point_position >= -MAX_ZERO_PADDING &&
                                        point_position <= digit_count + MAX_ZERO_PADDING;
    if (chs_decimal_digits_get(digits, 0) == 0 && point_position > 1) point_position = 1;
    int64_t integer_digit_count = is_positional ? point_position : 1;
    if (digits->is_negative) chs_buffer_append_byte(out, '-');
    format_digit_range(out, digits, integer_digit_count > 0 ? 0 : integer_digit_count - 1,
                       integer_digit_count);
    if (integer_digit_count < digit_count) {
        chs_buffer_append_byte(out, '.');
        format_digit_range(out, digits, integer_digit_count, digit_count);
    } else if (is_float && is_positional) {
        chs_buffer_append_string(out, ".0");
    }
    if (!is_positional) chs_buffer_printf(out, "e%" PRId64, point_position - 1);
}

void chs_format_number(chs_buffer *out, const chsink_value *value) {
    bool is_float = value->kind == CHSINK_FLOAT || value->kind == CHSINK_DOUBLE;
    chs_digit_storage storage;
    chs_decimal_digits digits;
    if (value->kind == CHSINK_BOOL)
        chs_buffer_append_string(out, value->as.boolean ? "true" : "false");
    else if (chs_value_to_decimal_digits(value, storage, &digits))
        format_digits(out, &digits, is_float);
    else if (!is_float || isnan(get_float_value(value)))
        chs_buffer_append_string(out, "nan");
    else
        chs_buffer_append_string(out, get_float_value(value) < 0 ? "-inf" : "inf");
}
