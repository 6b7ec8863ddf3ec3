/* Correctly rounded conversion of a short decimal number to a float or double, without strtod. */
#pragma once

#include <float.h>

#include "types/values/calendar.h"

/* The maximum digit count of `digits`, and the maximum magnitude of `exponent`. */
enum { CHS_NEAREST_MAX_DIGITS = 19, CHS_NEAREST_MAX_EXPONENT = 27 };

static inline uint64_t chs_get_power_of_five(int exponent) {
    int low_exponent = exponent < 18 ? exponent : 18;
    return (uint64_t)(chs_powers_of_ten[low_exponent] >> low_exponent) *
           (uint64_t)(chs_powers_of_ten[exponent - low_exponent] >> (exponent - low_exponent));
}

/*
 * Returns digits * 10^exponent, rounded to a float if `is_float32`, and else to a double.
 *
 * 10^n is 5^n * 2^n, and 5^27 fits in 64 bits. The quotient or product keeps more than 60 bits, of
 * which the lowest is a sticky bit, so the integer-to-float conversion rounds correctly.
 */
static inline double chs_get_nearest_float(uint64_t digits, int exponent, bool is_float32) {
    if (digits == 0) return 0;
    int shift = __builtin_clzll(digits);
    uint64_t power_of_five = chs_get_power_of_five(exponent < 0 ? -exponent : exponent);
    int power_shift = __builtin_clzll(power_of_five);
    digits <<= shift;
    power_of_five <<= power_shift;
    uint64_t significand = 0;
    int binary_exponent = exponent - shift;
    if (exponent < 0) {
        __uint128_t dividend = (__uint128_t)digits << 62;
        significand = (uint64_t)(dividend / power_of_five);
        significand |= significand * power_of_five != (uint64_t)dividend;
        binary_exponent += power_shift - 62;
    } else {
        __uint128_t product = (__uint128_t)digits * power_of_five;
        significand = (uint64_t)(product >> 65) | (product << 63 != 0);
        binary_exponent += 65 - power_shift;
    }
    uint64_t factor_bits = (uint64_t)(binary_exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1);
    double factor = 0;
    memcpy(&factor, &factor_bits, sizeof factor);
    return (is_float32 ? (double)(float)(int64_t)significand : (double)(int64_t)significand) *
           factor;
}
