#include "format/native/codec.h"
#include "format/native/json_input.h"
#include "format/native/scalar_text.h"
#include "types/values/variant_tag.h"

void chs_append_context_free(chs_append_context *context) {
    chs_arena_free(&context->arena);
    chs_buffer_free(&context->scratch_text);
    chs_buffer_free(&context->savepoints);
}

bool chs_type_accepts_null(const chs_type *type) {
    return chs_type_is_nullable(type) || type->id == CHS_TYPE_ARRAY || type->id == CHS_TYPE_MAP ||
           type->id == CHS_TYPE_VARIANT || type->id == CHS_TYPE_DYNAMIC;
}

/* The encoded size of one zero value of `type`. */
static size_t get_zero_size(const chs_type *type) {
    size_t size = chs_type_get_min_row_size(type);
    if (type->id == CHS_TYPE_NULLABLE || type->id == CHS_TYPE_TUPLE)
        for (size_t i = 0; i < type->child_count; i++) size += get_zero_size(&type->children[i]);
    return size;
}

bool chs_column_append_zeros(chs_column *column, size_t row_count, chs_append_context *context) {
    context->max_row_bytes = get_zero_size(column->type);
    if (!chs_append_consume_bytes(context, row_count, context->max_row_bytes)) return false;
    chs_column_push_zeros(column, row_count);
    return chs_append_check_allocation(context, !column->data.has_failed);
}

static bool accepts_kind(const chs_type *type, chsink_kind kind,
                         const chs_append_context *context) {
    return context->is_conversion_disabled ? chs_type_is_natural_kind(type, kind)
                                           : chs_type_accepts_kind(type, kind);
}

static bool is_null_accepted(const chs_type *type, const chs_append_context *context) {
    return chs_type_accepts_null(type) ||
           (context->rules.should_store_null_as_zero && !context->is_conversion_disabled);
}

static inline bool append_cell(chs_column *column, const chsink_value *value,
                               chs_append_context *context) {
    const chs_type *type = column->type;
    uint8_t *cell = chs_append_cells(column, 1, type->width, context);
    return cell != NULL && (chs_convert_to_cell(type, value, cell) ||
                            chs_append_reject_value(context, type, value, NULL));
}

/* The general case of chs_column_append. Inlined, it would cost each call its stack frame. */
__attribute__((noinline)) static bool
append_with_conversion(chs_column *column, const chsink_value *value, chs_append_context *context) {
    const chs_type *type = column->type;
    if (type->id != CHS_TYPE_VARIANT && type->id != CHS_TYPE_DYNAMIC)
        value = chs_value_untag(value);
    const chs_column_codec *codec = chs_get_column_codec(type);
    chsink_value converted_json;
    bool is_json_number = false;
    if (value->kind == CHSINK_JSON &&
        (!context->is_conversion_disabled || type->id == CHS_TYPE_VARIANT ||
         type->id == CHS_TYPE_DYNAMIC)) {
        converted_json = *value;
        if (!chs_append_check_allocation(
                context, chs_json_convert_for_type(type, &converted_json, &context->arena)))
            return false;
        /* Only a JSON number keeps its text, and sink.decimal-separator does not apply to it. */
        is_json_number = converted_json.kind == CHSINK_STRING &&
                         converted_json.as.bytes.data == value->as.bytes.data;
        value = &converted_json;
    }
    if (value->kind == CHSINK_NULL && !is_null_accepted(type, context))
        return chs_append_reject_value(
            context, type, value, "Use a Nullable type or a DEFAULT, or set sink.support-default.");
    if (chs_kind_is_absent(value->kind)) return chs_column_append_zeros(column, 1, context);
    if (!chs_value_is_valid(value) || !accepts_kind(type, value->kind, context))
        return chs_append_reject_value(context, type, value, NULL);
    if (codec->codec_class == CHS_GENERAL_CODEC)
        return codec->append.append_value(column, value, context);
    if (value->kind != CHSINK_STRING || is_json_number) return append_cell(column, value, context);
    uint8_t *cell = chs_append_cells(column, 1, type->width, context);
    return cell != NULL && chs_convert_text(type, value, cell, context);
}

bool chs_column_append(chs_column *column, const chsink_value *value, chs_append_context *context) {
    const chs_column_codec *codec = chs_get_column_codec(column->type);
    /* Values of these kinds are always valid, and have no Variant tag. */
    unsigned plain_kinds = (CHS_NUMBER_KINDS & ~CHS_KIND(DECIMAL)) | CHS_KIND(BOOL);
    if (codec->codec_class == CHS_GENERAL_CODEC) plain_kinds |= CHS_KIND(STRING);
    if (!chs_kind_is_in(value->kind, codec->append.natural_kinds & plain_kinds))
        return append_with_conversion(column, value, context);
    return codec->codec_class == CHS_GENERAL_CODEC
               ? codec->append.append_value(column, value, context)
               : append_cell(column, value, context);
}

static bool append_row_by_row(chs_column *column, const chs_arrow_view *view, size_t first_row,
                              size_t row_count, chs_append_context *context) {
    size_t max_row_bytes = 0;
    for (size_t row = first_row; row < first_row + row_count; row++) {
        size_t remaining_before = context->remaining_bytes;
        chsink_value value;
        chs_arena_clear(&context->arena);
        if (!chs_append_check_allocation(context,
                                         chs_arrow_get_value(view, row, &context->arena, &value)) ||
            !chs_column_append(column, &value, context))
            return false;
        max_row_bytes = chs_max_size(max_row_bytes, remaining_before - context->remaining_bytes);
    }
    context->max_row_bytes = max_row_bytes;
    return true;
}

/* Zeroes the absent rows' cells without branches. `width` is at most 8. */
static inline void mask_cells(const chs_arrow_view *view, size_t first_row, size_t row_count,
                              uint8_t *cells, size_t width) {
    for (size_t i = 0; i < row_count; i++, cells += width) {
        uint64_t bits = 0;
        memcpy(&bits, cells, width);
        bits &= 0 - (uint64_t)chs_get_bit(view->validity, view->bit_offset + first_row + i);
        memcpy(cells, &bits, width);
    }
}

/* The value under an Arrow null is arbitrary, and must not reach the table. */
static void clear_absent_cells(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                               size_t row_count, uint8_t *cells) {
    switch (type->width) {
    case 1: mask_cells(view, first_row, row_count, cells, 1); break;
    case 4: mask_cells(view, first_row, row_count, cells, 4); break;
    case 8: mask_cells(view, first_row, row_count, cells, 8); break;
    default:
        for (size_t i = 0; i < row_count; i++)
            if (!chs_arrow_is_present(view, first_row + i))
                memset(cells + i * type->width, 0, type->width);
    }
}

static chs_fast_path_result append_fixed_width_arrow(chs_column *column, const chs_arrow_view *view,
                                                     size_t first_row, size_t row_count,
                                                     chs_append_context *context) {
    const chs_type *type = column->type;
    const chs_append_operations *append = &chs_get_column_codec(type)->append;
    if (append->convert_arrow == NULL ||
        (view->kind == CHSINK_STRING && context->rules.has_decimal_comma))
        return CHS_FAST_PATH_DECLINED;
    size_t total_size = row_count * type->width;
    if (total_size > context->remaining_bytes)
        return chs_to_fast_path_result(chs_append_fail(context, CHS_APPEND_TOO_LARGE));
    if (!chs_append_check_allocation(context, chs_buffer_reserve(&column->data, total_size)))
        return CHS_FAST_PATH_FAILED;
    uint8_t *cells = column->data.data + column->data.size;
    if (!append->convert_arrow(type, view, first_row, row_count, cells))
        return CHS_FAST_PATH_DECLINED;
    if (view->validity != NULL && append->push_zeros == NULL)
        clear_absent_cells(type, view, first_row, row_count, cells);
    context->max_row_bytes = type->width;
    return chs_to_fast_path_result(chs_append_cells(column, row_count, type->width, context) !=
                                   NULL);
}

static chs_fast_path_result try_append_fast_path(chs_column *column, const chs_arrow_view *view,
                                                 size_t first_row, size_t row_count,
                                                 chs_append_context *context) {
    const chs_column_codec *codec = chs_get_column_codec(column->type);
    if (!accepts_kind(column->type, view->kind, context)) return CHS_FAST_PATH_DECLINED;
    if (codec->codec_class == CHS_FIXED_WIDTH_CODEC)
        return append_fixed_width_arrow(column, view, first_row, row_count, context);
    if (codec->append.append_arrow == NULL) return CHS_FAST_PATH_DECLINED;
    return codec->append.append_arrow(column, view, first_row, row_count, context);
}

bool chs_column_append_masked(chs_column *column, const chs_arrow_view *view, size_t first_row,
                              size_t row_count, chs_append_context *context) {
    chs_fast_path_result result = try_append_fast_path(column, view, first_row, row_count, context);
    if (result != CHS_FAST_PATH_DECLINED) return result == CHS_FAST_PATH_APPENDED;
    /* Splits the rows into present and absent runs, for which the fast path may still apply. */
    size_t max_row_bytes = 0;
    for (size_t done_count = 0, run_length = 0; done_count < row_count; done_count += run_length) {
        size_t row = first_row + done_count;
        run_length = chs_arrow_get_validity_run_length(view, row, row_count - done_count);
        bool is_appended = !chs_arrow_is_present(view, row)
                               ? chs_column_append_zeros(column, run_length, context)
                           : run_length < row_count
                               ? chs_column_append_masked(column, view, row, run_length, context)
                               : append_row_by_row(column, view, row, run_length, context);
        if (!is_appended) return false;
        max_row_bytes = chs_max_size(max_row_bytes, context->max_row_bytes);
    }
    context->max_row_bytes = max_row_bytes;
    return true;
}

/* Appends each run of consecutive rows of one union child with a single call. */
static bool append_union(chs_column *column, const chs_arrow_view *view, size_t first_row,
                         size_t row_count, chs_append_context *context) {
    size_t max_row_bytes = 0;
    for (size_t done_count = 0, run_length = 0; done_count < row_count; done_count += run_length) {
        size_t child_first_row = first_row + done_count;
        const chs_arrow_view *child = chs_arrow_get_union_child(view, &child_first_row);
        for (run_length = 1; done_count + run_length < row_count; run_length++) {
            size_t row = first_row + done_count + run_length;
            if (chs_arrow_get_union_child(view, &row) != child) break;
            if (row != child_first_row + run_length && child->layout != CHS_LAYOUT_ABSENT) break;
        }
        if (!chs_column_append_arrow(column, child, child_first_row, run_length, context))
            return false;
        max_row_bytes = chs_max_size(max_row_bytes, context->max_row_bytes);
    }
    context->max_row_bytes = max_row_bytes;
    return true;
}

/* Whether a row is NULL. Rows that are DEFAULT do not count. */
static bool has_null(const chs_arrow_view *view, size_t first_row, size_t row_count) {
    if (view->default_bitmap == NULL)
        return !chs_arrow_is_present(view, first_row) ||
               chs_arrow_get_validity_run_length(view, first_row, row_count) < row_count;
    bool is_found = false;
    for (size_t row = first_row; row < first_row + row_count; row++)
        is_found |= chs_get_bit(view->validity, row) == chs_get_bit(view->default_bitmap, row);
    return is_found;
}

bool chs_column_append_arrow(chs_column *column, const chs_arrow_view *view, size_t first_row,
                             size_t row_count, chs_append_context *context) {
    context->max_row_bytes = 0;
    if (row_count == 0) return true;
    bool accepts_null = is_null_accepted(column->type, context);
    switch (view->layout) {
    case CHS_LAYOUT_UNION: return append_union(column, view, first_row, row_count, context);
    case CHS_LAYOUT_DICTIONARY: break;
    case CHS_LAYOUT_ABSENT:
        if (accepts_null || view->kind == CHSINK_DEFAULT)
            return chs_column_append_zeros(column, row_count, context);
        return append_row_by_row(column, view, 0, 1, context);
    default:
        if (accepts_null || !has_null(view, first_row, row_count))
            return chs_column_append_masked(column, view, first_row, row_count, context);
    }
    return append_row_by_row(column, view, first_row, row_count, context);
}
