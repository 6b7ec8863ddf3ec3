/*
 * Codecs of Array(T) and Map(K, V). Native layout:
 *   prefix     that of T; or that of K, then that of V
 *   offsets    for each row, a UInt64: the number of elements up to the end of that row
 *   elements   all elements as one column of T; or all keys, then all values
 */
#include "format/native/codec.h"
#include "format/native/null_element.h"

static bool append_value(chs_column *column, const chsink_value *value,
                         chs_append_context *context) {
    const chsink_value *item = value->as.items.values;
    if (!chs_append_consume_bytes(context, 1, sizeof(uint64_t))) return false;
    for (size_t i = 0; i < value->as.items.count; i++)
        for (size_t child_index = 0; child_index < column->child_count; child_index++, item++)
            if (!chs_column_append(&column->children[child_index], item, context))
                return chs_explain_null_element(column, child_index,
                                                child_index > 0 ? item - 1 : NULL, context);
    chs_column_push_array_offset(column);
    return chs_append_check_allocation(context, !column->data.has_failed);
}

/* The Arrow arrays that hold the rows of the column's children. */
static const chs_arrow_view *get_element_views(const chs_arrow_view *view) {
    return view->kind == CHSINK_MAP ? view->children->children : view->children;
}

/* Explains a failed append of the child's rows from `first_row` up to `end_row`. */
static bool explain_null_in_arrow(const chs_column *column, size_t child_index,
                                  const chs_arrow_view *elements, size_t first_row, size_t end_row,
                                  chs_append_context *context) {
    if (context->status != CHS_APPEND_CONVERSION_ERROR ||
        context->rejected_value.kind != CHSINK_NULL)
        return false;
    for (size_t row = first_row; child_index > 0 && row < end_row; row++) {
        chsink_value value;
        if (!chs_append_check_allocation(
                context, chs_arrow_get_value(&elements[child_index], row, &context->arena, &value)))
            return false;
        if (value.kind == CHSINK_NULL)
            return chs_append_check_allocation(
                       context, chs_arrow_get_value(elements, row, &context->arena, &value)) &&
                   chs_explain_null_element(column, child_index, &value, context);
    }
    return chs_explain_null_element(column, child_index, NULL, context);
}

static chs_fast_path_result append_arrow(chs_column *column, const chs_arrow_view *view,
                                         size_t first_row, size_t row_count,
                                         chs_append_context *context) {
    const chs_arrow_view input = *view;
    /* In Arrow a null row may span elements, which must not be stored. */
    for (size_t row = first_row; input.validity != NULL && row < first_row + row_count; row++)
        if ((chs_arrow_get_offset(&input, row + 1) - chs_arrow_get_offset(&input, row)) *
                !chs_arrow_is_present(&input, row) >
            0)
            return CHS_FAST_PATH_DECLINED;
    uint8_t *end_offsets = chs_append_cells(column, row_count, sizeof(uint64_t), context);
    if (end_offsets == NULL) return CHS_FAST_PATH_FAILED;
    const size_t start_offset = chs_arrow_get_offset(&input, first_row);
    const size_t base_offset = column->children->row_count;
    size_t previous_offset = start_offset;
    size_t max_element_count = 0;
    for (size_t i = 0; i < row_count; i++) {
        size_t next_offset = chs_arrow_get_offset(&input, first_row + i + 1);
        max_element_count = chs_max_size(max_element_count, next_offset - previous_offset);
        previous_offset = next_offset;
        uint64_t end_offset = base_offset + next_offset - start_offset;
        memcpy(end_offsets + i * sizeof end_offset, &end_offset, sizeof end_offset);
    }
    size_t remaining_before = context->remaining_bytes;
    size_t max_element_bytes = 0;
    for (size_t i = 0; i < column->child_count; i++) {
        if (!chs_column_append_arrow(&column->children[i], &get_element_views(view)[i],
                                     start_offset, previous_offset - start_offset, context))
            return chs_to_fast_path_result(explain_null_in_arrow(
                column, i, get_element_views(view), start_offset, previous_offset, context));
        max_element_bytes += context->max_row_bytes;
    }
    size_t consumed_bytes = remaining_before - context->remaining_bytes;
    /* A row is bounded both by its elements' maximum size and by the total of all rows. */
    bool is_product_smaller =
        max_element_count > 0 && max_element_bytes <= consumed_bytes / max_element_count;
    context->max_row_bytes =
        sizeof(uint64_t) +
        (is_product_smaller ? max_element_count * max_element_bytes : consumed_bytes);
    return CHS_FAST_PATH_APPENDED;
}

static bool is_compatible(const chs_type *type, const chs_arrow_view *view,
                          const chs_value_rules *rules, chs_buffer *message) {
    for (size_t i = 0; i < type->child_count; i++)
        if (!chs_type_is_compatible(&type->children[i], &get_element_views(view)[i], rules,
                                    message))
            return false;
    return true;
}

static size_t get_start_offset(const chs_column *column, size_t row) {
    return row == 0 ? 0 : CHS_LOAD(uint64_t, column->data.data + (row - 1) * sizeof(uint64_t));
}

static bool get_value(const chs_column *column, size_t row, chs_arena *arena, chsink_value *value) {
    size_t start_offset = get_start_offset(column, row);
    size_t element_count = get_start_offset(column, row + 1) - start_offset;
    chsink_value *item = chs_arena_alloc(arena, element_count, column->child_count * sizeof *item);
    if (item == NULL) return false;
    *value = (chsink_value){column->type->id == CHS_TYPE_MAP ? CHSINK_MAP : CHSINK_LIST,
                            .as.items = {item, NULL, element_count}};
    for (size_t i = 0; i < element_count; i++)
        for (size_t child_index = 0; child_index < column->child_count; child_index++)
            if (!chs_column_get_value(&column->children[child_index], start_offset + i, arena,
                                      item++))
                return false;
    return true;
}

static void push_zeros(chs_column *column, size_t row_count) {
    for (size_t i = 0; i < row_count; i++) chs_column_push_array_offset(column);
}

static void copy_rows(chs_column *destination, const chs_column *source, size_t first_row,
                      size_t row_count) {
    size_t start_offset = get_start_offset(source, first_row);
    for (size_t row = first_row; row < first_row + row_count; row++) {
        uint64_t end_offset =
            destination->children->row_count + get_start_offset(source, row + 1) - start_offset;
        chs_column_push(destination, &end_offset, sizeof end_offset);
    }
    for (size_t i = 0; i < source->child_count; i++)
        chs_column_copy_rows(&destination->children[i], &source->children[i], start_offset,
                             get_start_offset(source, first_row + row_count) - start_offset);
}

static bool read_data(chs_column *column, size_t row_count, chs_native_reader *reader) {
    if (!chs_column_decode_cells(column, row_count, sizeof(uint64_t), reader)) return false;
    for (size_t row = 0; row < row_count; row++)
        if (get_start_offset(column, row + 1) < get_start_offset(column, row)) return false;
    for (size_t i = 0; i < column->child_count; i++)
        if (!chs_column_decode_data(&column->children[i], get_start_offset(column, row_count),
                                    reader))
            return false;
    return true;
}

/* clang-format off */
#define ARRAY_CODEC(value_kind) { \
    .codec_class = CHS_GENERAL_CODEC, \
    .row_overhead_bytes = sizeof(uint64_t), \
    .append.natural_kinds = (value_kind), \
    .append.is_compatible = is_compatible, \
    .append.append_value = append_value, \
    .append.append_arrow = append_arrow, \
    .append.push_zeros = push_zeros, \
    .decode.read_data = read_data, \
    .access.get_value = get_value, \
    .access.copy_rows = copy_rows, \
}
/* clang-format on */

const chs_column_codec chs_array_codec = ARRAY_CODEC(CHS_KIND(LIST));
const chs_column_codec chs_map_codec = ARRAY_CODEC(CHS_KIND(MAP));
