/*
 * Fast parsers for numbers in canonical form: no plus sign, no leading zero, and a digit on both
 * sides of the decimal point. Each reads up to CHS_VEC16_SIZE bytes past `text`, and fills a cell
 * of the type's width. Each returns false for other text, and for a value out of the type's range.
 */
#pragma once

#include "format/text/vec16.h"
#include "types/type.h"

enum { CHS_WORD_DIGITS = 8 };

/* Parses up to 8 digits in one 64-bit word (SWAR). Sets `*error_bits` if a byte is not a digit. */
static inline uint64_t chs_parse_digit_word(const uint8_t *cursor, size_t digit_count,
                                            uint64_t *error_bits) {
    uint64_t word = 0;
    memcpy(&word, cursor, sizeof word);
    /* Two shifts, since one of 64 bits is undefined. */
    unsigned half_shift = 4 * (unsigned)(CHS_WORD_DIGITS - digit_count);
    word = (word ^ 0x3030303030303030) << half_shift << half_shift;
    *error_bits |= (word | (word + 0x7676767676767676)) & 0x8080808080808080;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return (word * 10000 + (word >> 32)) & 0xffffffff;
}

/* Parses up to 19 digits. */
static inline uint64_t chs_parse_digit_run(const uint8_t *cursor, size_t digit_count,
                                           uint64_t *error_bits) {
    if (digit_count <= CHS_WORD_DIGITS)
        return chs_parse_digit_word(cursor, digit_count, error_bits);
    size_t leading_count = digit_count - CHS_WORD_DIGITS;
    size_t middle_count = leading_count < CHS_WORD_DIGITS ? leading_count : CHS_WORD_DIGITS;
    return (chs_parse_digit_word(cursor, leading_count - middle_count, error_bits) * 100000000 +
            chs_parse_digit_word(cursor + leading_count - middle_count, middle_count, error_bits)) *
               100000000 +
           chs_parse_digit_word(cursor + leading_count, CHS_WORD_DIGITS, error_bits);
}

/* Parses an integer or a Decimal of any width. Writes up to 32 bytes. */
bool chs_read_scaled(chsink_bytes text, const chs_type *type, uint8_t *cell);

/* Parses an integer. Inlines the common case, a cell of up to 8 bytes, for which it writes 8. */
static inline bool chs_read_integer(chsink_bytes text, const chs_type *type, uint8_t *cell) {
    const uint8_t *cursor = text.data;
    uint64_t sign_size = *cursor == '-';
    size_t digit_count = text.size - sign_size;
    if (digit_count - 1 >= 19 || type->width > sizeof(uint64_t))
        return chs_read_scaled(text, type, cell);
    uint64_t error_bits = (cursor[sign_size] == '0') & (text.size > 1);
    uint64_t value = chs_parse_digit_run(cursor + sign_size, digit_count, &error_bits);
    uint64_t max = UINT64_MAX >> (64 - 8 * type->width + type->is_signed);
    error_bits |= (value - sign_size > max) | (sign_size > type->is_signed);
    value = (value ^ (0 - sign_size)) + sign_size;
    memcpy(cell, &value, sizeof value);
    return error_bits == 0;
}

/* Parses a Float32 or Float64, rounded to the nearest value. */
bool chs_read_float(chsink_bytes text, const chs_type *type, uint8_t *cell);
