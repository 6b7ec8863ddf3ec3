/*
 * The Arrow fast path shared by the codecs whose cells are integers: load a batch of rows as
 * int64_t, check its range, then store it.
 */
#pragma once

#include "format/native/codec.h"

/*
 * Fills `numbers` with the cell values of `row_count` rows. Returns false to leave the rows to
 * row-by-row conversion.
 */
typedef bool (*chs_int64_loader)(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                                 size_t row_count, int64_t *numbers);

/* The loader for CHS_LAYOUT_INTEGER, which does not change the numbers. */
bool chs_load_int64_batch(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                          size_t row_count, int64_t *numbers);

/* Loads the rows and stores them in `cells`. Returns false if one is outside [min, max]. */
bool chs_convert_int64_batch(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                             size_t row_count, chs_int64_loader load, int64_t min, int64_t max,
                             uint8_t *cells);

/* Stores the low `width` bytes of `number`, sign-extended for a `width` of 32. */
static inline void chs_store_integer(uint8_t *cell, size_t width, __int128_t number) {
    if (width == 8) {
        memcpy(cell, &number, 8);
    } else if (width == 4) {
        memcpy(cell, &number, 4);
    } else if (width < 4) {
        cell[0] = (uint8_t)number;
        if (width == 2) cell[1] = (uint8_t)(number >> 8);
    } else {
        memcpy(cell, &number, 16);
        if (width == 32) memset(cell + 16, number < 0 ? 0xff : 0, 16);
    }
}

/* Stores `number`, and returns whether it is in the range of `type`. */
static inline bool chs_store_integer_checked(const chs_type *type, int64_t number, uint8_t *cell) {
    chs_store_integer(cell, type->width, number);
    return number >= type->min && number <= type->max;
}

static inline int64_t chs_load_cell_integer(const chs_type *type, const uint8_t *cell) {
    return chs_load_integer(cell, type->width, type->is_signed);
}

/* Whether `value` is an INT, or a UINT that fits an int64_t. */
static inline bool chs_value_get_int64(const chsink_value *value, int64_t *number) {
    *number = value->as.int64;
    return value->kind == CHSINK_INT || (value->kind == CHSINK_UINT && *number >= 0);
}
