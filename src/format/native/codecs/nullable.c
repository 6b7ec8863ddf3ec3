/*
 * Codec of Nullable(T). Native layout:
 *   prefix     that of T
 *   null map   for each row, a UInt8: 1 for NULL, else 0
 *   values     one column of T with every row; a NULL row holds T's zero value
 */
#include "format/native/codec.h"

static bool append_value(chs_column *column, const chsink_value *value,
                         chs_append_context *context) {
    uint8_t *null_flag = chs_append_cells(column, 1, 1, context);
    if (null_flag == NULL) return false;
    *null_flag = 0;
    return chs_column_append(column->children, value, context);
}

/* Expands 8 validity bits to 8 null map bytes, lowest bit first: 1 where the bit is 0. */
static uint64_t expand_validity_byte(uint8_t validity) {
    uint64_t bits =
        (uint8_t)~validity * UINT64_C(0x0101010101010101) & UINT64_C(0x8040201008040201);
    return (bits + UINT64_C(0x7f7f7f7f7f7f7f7f)) >> 7 & UINT64_C(0x0101010101010101);
}

static void write_null_map(const chs_arrow_view *view, size_t first_row, size_t row_count,
                           uint8_t *null_map) {
    for (size_t i = 0; i < row_count;) {
        size_t bit_index = view->bit_offset + first_row + i;
        if (bit_index % 8 == 0 && row_count - i >= 8) {
            memcpy(null_map + i, &(uint64_t){expand_validity_byte(view->validity[bit_index / 8])},
                   8);
            i += 8;
        } else {
            null_map[i++] = !chs_get_bit(view->validity, bit_index);
        }
    }
}

static chs_fast_path_result append_arrow(chs_column *column, const chs_arrow_view *view,
                                         size_t first_row, size_t row_count,
                                         chs_append_context *context) {
    /* A JSON null is a valid Arrow slot, so only row-by-row conversion detects it. */
    if (view->kind == CHSINK_JSON && column->type->children->id != CHS_TYPE_STRING)
        return CHS_FAST_PATH_DECLINED;
    uint8_t *null_map = chs_append_cells(column, row_count, 1, context);
    if (null_map == NULL) return CHS_FAST_PATH_FAILED;
    if (view->validity == NULL)
        memset(null_map, 0, row_count);
    else
        write_null_map(view, first_row, row_count, null_map);
    if (!chs_column_append_masked(column->children, view, first_row, row_count, context))
        return CHS_FAST_PATH_FAILED;
    context->max_row_bytes++;
    return CHS_FAST_PATH_APPENDED;
}

static bool get_value(const chs_column *column, size_t row, chs_arena *arena, chsink_value *value) {
    *value = (chsink_value){.kind = CHSINK_NULL};
    return column->data.data[row] != 0 || chs_column_get_value(column->children, row, arena, value);
}

const chs_column_codec chs_nullable_codec = {
    .codec_class = CHS_GENERAL_CODEC,
    .row_overhead_bytes = 1,
    .append.natural_kinds = CHS_ALL_KINDS,
    .append.is_compatible = chs_is_inner_type_compatible,
    .append.append_value = append_value,
    .append.append_arrow = append_arrow,
    .access.get_value = get_value,
};
