#include <math.h>

#include "format/arrow/view.h"
#include "types/values/calendar.h"
#include "types/values/serialized_value.h"

size_t chs_arrow_get_validity_run_length(const chs_arrow_view *view, size_t first_row,
                                         size_t max_count) {
    if (view->validity == NULL) return max_count;
    size_t start = view->bit_offset + first_row;
    uint8_t expected_bits = chs_get_bit(view->validity, start) ? 0xff : 0;
    for (size_t bit = start; bit < start + max_count; bit += 8 - bit % 8) {
        unsigned differing_bits = (unsigned)(view->validity[bit / 8] ^ expected_bits) >> bit % 8;
        if (differing_bits == 0) continue;
        size_t length = bit + (size_t)__builtin_ctz(differing_bits) - start;
        return length < max_count ? length : max_count;
    }
    return max_count;
}

/* Follows unions and dictionaries to the array that stores `*row`, and returns the row's kind. */
static chsink_kind resolve_row(const chs_arrow_view **view, size_t *row) {
    for (;;) {
        const chs_arrow_view *current = *view;
        if (!chs_arrow_is_present(current, *row))
            return current->default_bitmap != NULL && chs_get_bit(current->default_bitmap, *row)
                       ? CHSINK_DEFAULT
                       : CHSINK_NULL;
        if (current->layout == CHS_LAYOUT_UNION) {
            *view = chs_arrow_get_union_child(current, row);
        } else if (current->layout == CHS_LAYOUT_DICTIONARY) {
            *row = (size_t)chs_arrow_get_integer(current, *row);
            *view = current->children;
        } else {
            return current->kind;
        }
    }
}

chsink_kind chs_arrow_get_kind(const chs_arrow_view *view, size_t row) {
    return resolve_row(&view, &row);
}

static float convert_half_to_float(uint16_t half) {
    int exponent = half >> 10 & 0x1f;
    int fraction = half & 0x3ff;
    float magnitude = exponent == 0 ? ldexpf((float)fraction, -24)
                                    : ldexpf((float)(fraction + 0x400), exponent - 25);
    if (exponent == 0x1f) magnitude = fraction == 0 ? INFINITY : NAN;
    return half >= 0x8000 ? -magnitude : magnitude;
}

static void read_integer(const chs_arrow_view *view, size_t row, chsink_value *value) {
    int64_t number = chs_arrow_get_integer(view, row);
    if (chs_kind_is_in(view->kind, CHS_TIME_KINDS))
        *value = chs_ticks_to_value(view->kind, number, (unsigned)view->scale);
    else if (view->kind == CHSINK_BOOL)
        value->as.boolean = number != 0;
    else if (view->layout == CHS_LAYOUT_DAY_MILLIS)
        value->as.int64 = chs_floor_divide(number, CHS_SECONDS_PER_DAY * 1000);
    else
        value->as.int64 = number;
}

/* A cell is an int32 size, then either the inline bytes, or a prefix, buffer index and offset. */
static chsink_bytes read_string_view(const chs_arrow_view *view, const uint8_t *cell) {
    size_t size = CHS_LOAD(uint32_t, cell);
    if (size <= CHS_MAX_INLINE_VIEW_BYTES) return (chsink_bytes){cell + 4, size};
    const uint8_t *buffer = view->variadic_buffers[CHS_LOAD(int32_t, cell + 8)];
    return (chsink_bytes){buffer + CHS_LOAD(int32_t, cell + 12), size};
}

static void read_cell(const chs_arrow_view *view, const uint8_t *cell, chsink_value *value) {
    if (view->layout == CHS_LAYOUT_SECONDS_NANOS) {
        uint64_t nanos = CHS_LOAD(uint64_t, cell + 8);
        value->as.time.seconds = CHS_LOAD(int64_t, cell);
        /* -1 fails chs_value_is_valid, which makes the row a bad row. */
        value->as.time.nanos = nanos < CHS_NANOS_PER_SECOND ? (int32_t)nanos : -1;
    } else if (view->kind == CHSINK_DOUBLE) {
        value->as.float64 = CHS_LOAD(double, cell);
    } else if (view->kind == CHSINK_FLOAT) {
        value->as.float32 = view->width == 4 ? CHS_LOAD(float, cell)
                                             : convert_half_to_float(CHS_LOAD(uint16_t, cell));
    } else if (view->kind == CHSINK_DECIMAL) {
        value->as.decimal.unscaled = (chsink_bytes){cell, view->width};
        value->as.decimal.scale = view->scale;
    } else if (view->layout == CHS_LAYOUT_BYTES_VIEW) {
        value->as.bytes = read_string_view(view, cell);
    } else {
        value->as.bytes = (chsink_bytes){cell, view->width};
    }
}

static void read_scaled_decimal(chsink_bytes bytes, chsink_value *value) {
    if (bytes.size < sizeof(int32_t)) {
        value->kind = CHS_UNKNOWN_KIND;
        return;
    }
    value->as.decimal.scale = CHS_LOAD(int32_t, bytes.data);
    value->as.decimal.unscaled =
        (chsink_bytes){(const uint8_t *)bytes.data + sizeof(int32_t), bytes.size - sizeof(int32_t)};
}

/* Reads `row_count` rows of each of the `arrays` into the items of `value`, in row-major order. */
static bool read_items(const chs_arrow_view *arrays, size_t array_count, size_t first_row,
                       size_t row_count, chs_arena *arena, chsink_value *value) {
    chsink_value *items = chs_arena_alloc(arena, row_count, array_count * sizeof *items);
    value->as.items.values = items;
    for (size_t row = 0; items != NULL && row < row_count; row++)
        for (size_t i = 0; i < array_count; i++)
            if (!chs_arrow_get_value(&arrays[i], first_row + row, arena,
                                     &items[row * array_count + i]))
                return false;
    return items != NULL;
}

static bool read_list(const chs_arrow_view *view, size_t row, chs_arena *arena,
                      chsink_value *value) {
    size_t first_row = chs_arrow_get_offset(view, row);
    size_t count = chs_arrow_get_offset(view, row + 1) - first_row;
    value->as.items.count = count;
    if (view->kind == CHSINK_MAP)
        return read_items(view->children->children, 2, first_row, count, arena, value);
    return read_items(view->children, 1, first_row, count, arena, value);
}

bool chs_arrow_get_value(const chs_arrow_view *view, size_t row, chs_arena *arena,
                         chsink_value *value) {
    *value = (chsink_value){.kind = resolve_row(&view, &row)};
    if (chs_kind_is_absent(value->kind)) return true;
    switch (view->layout) {
    case CHS_LAYOUT_UNSUPPORTED: break;
    case CHS_LAYOUT_BITS:
        value->as.boolean = chs_get_bit(view->values, view->bit_offset + row);
        break;
    case CHS_LAYOUT_INTEGER:
    case CHS_LAYOUT_DAY_MILLIS: read_integer(view, row, value); break;
    case CHS_LAYOUT_BYTES: value->as.bytes = chs_arrow_get_bytes(view, row); break;
    case CHS_LAYOUT_SCALED_BYTES: read_scaled_decimal(chs_arrow_get_bytes(view, row), value); break;
    case CHS_LAYOUT_SERIALIZED:
        return chs_deserialize_value(chs_arrow_get_bytes(view, row), arena, value);
    case CHS_LAYOUT_LIST:
    case CHS_LAYOUT_FIXED_LIST: return read_list(view, row, arena, value);
    case CHS_LAYOUT_STRUCT:
        value->as.items.names = view->names;
        value->as.items.count = view->child_count;
        return read_items(view->children, view->child_count, row, 1, arena, value);
    default: read_cell(view, view->values + row * view->width, value);
    }
    return true;
}
