#include "format/native/codecs/int64_batch.h"

/* Small enough to stay in the L1 cache between the load and the store. */
enum { BATCH_ROW_COUNT = 256 };

#define LOAD_BATCH(type)                                                                           \
    for (size_t i = 0; i < row_count; i++)                                                         \
    numbers[i] = (int64_t)CHS_LOAD(type, input + i * sizeof(type))

#define LOAD_BY_SIGN(signed_type, unsigned_type)                                                   \
    if (view->is_signed)                                                                           \
        LOAD_BATCH(signed_type);                                                                   \
    else                                                                                           \
        LOAD_BATCH(unsigned_type)

bool chs_load_int64_batch(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                          size_t row_count, int64_t *numbers) {
    (void)type;
    if (view->layout != CHS_LAYOUT_INTEGER) return false;
    const uint8_t *input = view->values + first_row * view->width;
    switch (view->width) {
    case 1: LOAD_BY_SIGN(int8_t, uint8_t); return true;
    case 2: LOAD_BY_SIGN(int16_t, uint16_t); return true;
    case 4: LOAD_BY_SIGN(int32_t, uint32_t); return true;
    default: memcpy(numbers, input, row_count * sizeof *numbers);
    }
    /* A UInt64 above INT64_MAX is left to row-by-row conversion. */
    int64_t sign_bits = 0;
    for (size_t i = 0; i < row_count && !view->is_signed; i++) sign_bits |= numbers[i];
    return sign_bits >= 0;
}

static inline void store_batch(const int64_t *restrict numbers, size_t row_count, size_t width,
                               uint8_t *restrict cells) {
    for (size_t i = 0; i < row_count; i++) chs_store_integer(cells + i * width, width, numbers[i]);
}

/* Subtraction and OR vectorize on every processor, unlike 64-bit comparisons. */
static bool are_all_in_range(const int64_t *numbers, size_t row_count, int64_t min, int64_t max) {
    uint64_t span = (uint64_t)max - (uint64_t)min;
    uint64_t out_of_range_bits = 0;
    if (span <= INT64_MAX) {
        for (size_t i = 0; i < row_count; i++)
            out_of_range_bits |=
                ((uint64_t)numbers[i] - (uint64_t)min) | ((uint64_t)max - (uint64_t)numbers[i]);
        return out_of_range_bits <= INT64_MAX;
    }
    for (size_t i = 0; i < row_count; i++)
        out_of_range_bits |= (uint64_t)numbers[i] - (uint64_t)min > span;
    return out_of_range_bits == 0;
}

bool chs_convert_int64_batch(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                             size_t row_count, chs_int64_loader load, int64_t min, int64_t max,
                             uint8_t *cells) {
    int64_t numbers[BATCH_ROW_COUNT];
    for (size_t done_count = 0; done_count < row_count; done_count += BATCH_ROW_COUNT) {
        size_t batch_row_count =
            row_count - done_count < BATCH_ROW_COUNT ? row_count - done_count : BATCH_ROW_COUNT;
        uint8_t *batch_cells = cells + done_count * type->width;
        if (!load(type, view, first_row + done_count, batch_row_count, numbers) ||
            !are_all_in_range(numbers, batch_row_count, min, max))
            return false;
        switch (type->width) {
        case 1: store_batch(numbers, batch_row_count, 1, batch_cells); break;
        case 2: store_batch(numbers, batch_row_count, 2, batch_cells); break;
        case 4: store_batch(numbers, batch_row_count, 4, batch_cells); break;
        case 8: memcpy(batch_cells, numbers, batch_row_count * sizeof *numbers); break;
        default: store_batch(numbers, batch_row_count, type->width, batch_cells);
        }
    }
    return true;
}
