/*
 * Codec of Enum8 and Enum16. Native layout, with no prefix:
 *   for each row, the label's number as an Int8 or Int16
 * A number without a label is rejected: the server would store it, and then fail to read it.
 */
#include "format/native/codecs/int64_batch.h"

static bool convert_value(const chs_type *type, const chsink_value *value, uint8_t *cell) {
    const chs_enum_label *label = NULL;
    int64_t number = 0;
    if (value->kind == CHSINK_STRING)
        label = chs_enum_find_by_label(type, value->as.bytes);
    else if (chs_value_get_int64(value, &number))
        label = chs_enum_find_by_number(type, number);
    if (label != NULL) chs_store_integer(cell, type->width, label->number);
    return label != NULL;
}

static bool convert_arrow(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                          size_t row_count, uint8_t *cells) {
    bool is_label = view->layout == CHS_LAYOUT_BYTES;
    if (!is_label && view->kind != CHSINK_INT) return false;
    for (size_t row = first_row; row < first_row + row_count; row++, cells += type->width) {
        const chs_enum_label *label = type->labels;
        if (chs_arrow_is_present(view, row))
            label = is_label ? chs_enum_find_by_label(type, chs_arrow_get_bytes(view, row))
                             : chs_enum_find_by_number(type, chs_arrow_get_integer(view, row));
        if (label == NULL) return false;
        chs_store_integer(cells, type->width, label->number);
    }
    return true;
}

static chsink_value load_cell(const chs_type *type, const uint8_t *cell, uint8_t *storage) {
    (void)storage;
    int64_t number = chs_load_cell_integer(type, cell);
    const chs_enum_label *label = chs_enum_find_by_number(type, number);
    if (label == NULL) return (chsink_value){CHSINK_INT, .as.int64 = number};
    return (chsink_value){CHSINK_STRING, .as.bytes = label->text};
}

static void push_zeros(chs_column *column, size_t row_count) {
    for (size_t i = 0; i < row_count; i++)
        chs_column_push(column, &column->type->labels->number, column->type->width);
}

const chs_column_codec chs_enum_codec = {
    .codec_class = CHS_FIXED_WIDTH_CODEC,
    .append.convertible_kinds = CHS_INTEGER_KINDS | CHS_KIND(STRING),
    .append.convert_value = convert_value,
    .append.convert_arrow = convert_arrow,
    .append.push_zeros = push_zeros,
    .access.load_cell = load_cell,
};
