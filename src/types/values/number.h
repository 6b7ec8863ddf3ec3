/* Integers of up to 256 bits, and exact conversions between integers, decimals, floats and text. */
#pragma once

#include <float.h>
#include <math.h>

#include "base/buffer.h"

/* The maximum size of a CHSINK_DECIMAL's unscaled value. A longer one fits no column. */
enum { CHS_MAX_DECIMAL_BYTES = 1024 };

/* Sign and magnitude, with the least significant limb first. Zero is never negative. */
typedef struct chs_int256 {
    uint64_t limbs[4];
    bool is_negative;
} chs_int256;

/*
 * Parses [+-]digits[.digits][e[+-]digits], multiplies it by 10^scale and truncates the fraction.
 * `*is_truncated` is set if a dropped digit was not zero. Returns false if `text` is malformed or
 * the result exceeds 256 bits.
 */
bool chs_parse_scaled(chsink_bytes text, unsigned scale, chs_int256 *number, bool *is_truncated);
/*
 * Like chs_parse_scaled, for a BOOL, INT, UINT, DECIMAL or STRING. A FLOAT or DOUBLE is converted
 * as its shortest round-trip text.
 */
bool chs_value_to_scaled(const chsink_value *value, unsigned scale, chs_int256 *number,
                         bool *is_truncated);

/* Stores `number` as `width` bytes of two's complement. Returns false if it does not fit. */
bool chs_int256_store(const chs_int256 *number, size_t width, bool is_signed, void *cell);
/* Whether `number` has at most `precision` decimal digits. `precision` is at most 76. */
bool chs_int256_fits_precision(const chs_int256 *number, unsigned precision);

/*
 * Converts `value` to the float (if `is_float32`) or double that is nearest to its decimal text. A
 * string may also be nan or inf. Returns false if it is malformed, or finite and out of range.
 */
bool chs_value_to_float(const chsink_value *value, bool is_float32, double *result);

/*
 * Whether (float)value is the float nearest to the decimal text of `value`. That holds in the
 * normal range, unless `value` is halfway between two floats.
 */
static inline bool chs_can_cast_to_float32(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return value == 0 ||
           (fabs(value) >= FLT_MIN && fabs(value) <= FLT_MAX && (bits & 0x1fffffff) != 0x10000000);
}

/* Appends a BOOL, INT, UINT, FLOAT, DOUBLE or DECIMAL as its shortest round-trip text. */
void chs_format_number(chs_buffer *out, const chsink_value *value);
