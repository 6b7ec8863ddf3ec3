#include "format/arrow/bounds.h"

#include <inttypes.h>

#include "format/arrow/union.h"

/* Has no early exit, so that the loops vectorize. */
static bool has_decreasing_offset(const chs_arrow_view *view) {
    const uint8_t *offsets = view->offsets;
    int has_decrease = 0;
    if (view->width == 4)
        for (size_t i = 0; i < view->length; i++)
            has_decrease |=
                CHS_LOAD(int32_t, offsets + 4 * i + 4) < CHS_LOAD(int32_t, offsets + 4 * i);
    else
        for (size_t i = 0; i < view->length; i++)
            has_decrease |=
                CHS_LOAD(int64_t, offsets + 8 * i + 8) < CHS_LOAD(int64_t, offsets + 8 * i);
    return has_decrease;
}

static int64_t load_offset(const chs_arrow_view *view, size_t index) {
    return chs_load_integer(view->offsets + index * view->width, view->width, true);
}

chsink_status chs_arrow_check_offsets(const chs_arrow_view *view, size_t max_offset,
                                      chsink_error *error) {
    if (has_decreasing_offset(view)) {
        size_t index = 0;
        while (load_offset(view, index) <= load_offset(view, index + 1)) index++;
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "offsets must be non-decreasing, but offsets[%zu]=%" PRId64
                        " and offsets[%zu]=%" PRId64 ".",
                        index, load_offset(view, index), index + 1, load_offset(view, index + 1));
    }
    int64_t first_offset = load_offset(view, 0);
    int64_t last_offset = load_offset(view, view->length);
    if (first_offset >= 0 && (size_t)last_offset <= max_offset) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "offset %" PRId64 " is out of bounds; expected 0 to %zu.",
                    first_offset < 0 ? first_offset : last_offset, max_offset);
}

/* Returns the size of a string view's data buffer `index`, or 0 if there is no such buffer. */
static int64_t get_variadic_buffer_size(const chs_arrow_view *view, const struct ArrowArray *array,
                                        int32_t index) {
    /* The buffers are the validity bitmap, the views, the data buffers, and their int64 sizes. */
    const uint8_t *sizes = array->buffers[array->n_buffers - 1];
    if (index < 0 || index >= array->n_buffers - 3 || sizes == NULL ||
        view->variadic_buffers[index] == NULL)
        return 0;
    return CHS_LOAD(int64_t, sizes + sizeof(int64_t) * (size_t)index);
}

static chsink_status check_string_views(const chs_arrow_view *view, const struct ArrowArray *array,
                                        chsink_error *error) {
    for (size_t row = 0; row < view->length; row++) {
        struct {
            int32_t size, prefix, buffer_index, offset;
        } entry;
        memcpy(&entry, view->values + row * sizeof entry, sizeof entry);
        if (!chs_arrow_is_present(view, row) || (uint32_t)entry.size <= CHS_MAX_INLINE_VIEW_BYTES)
            continue;
        int64_t buffer_size = get_variadic_buffer_size(view, array, entry.buffer_index);
        if (entry.size < 0 || entry.offset < 0 || (int64_t)entry.offset + entry.size > buffer_size)
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "row %zu is out of bounds: it has size=%d and offset=%d in data buffer "
                            "%d, which has %" PRId64 " bytes.",
                            row, entry.size, entry.offset, entry.buffer_index, buffer_size);
    }
    return CHSINK_OK;
}

static chsink_status check_dictionary_indexes(const chs_arrow_view *view, chsink_error *error) {
    for (size_t row = 0; row < view->length; row++)
        if (chs_arrow_is_present(view, row) &&
            (size_t)chs_arrow_get_integer(view, row) >= view->children->length)
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "index %" PRId64 " in row %zu is out of bounds for a dictionary of "
                            "length %zu.",
                            chs_arrow_get_integer(view, row), row, view->children->length);
    return CHSINK_OK;
}

static chsink_status check_union_rows(const chs_arrow_view *view, chsink_error *error) {
    /* In a single run, all rows are in bounds if the last one is. */
    size_t first_row = chs_arrow_union_is_single_run(view) ? view->length - 1 : 0;
    for (size_t row = first_row; row < view->length; row++) {
        if (view->type_id_to_child[view->values[row]] == 0)
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "type id %d in row %zu is out of bounds for the format \"%.100s\".",
                            (int8_t)view->values[row], row, view->format);
        size_t child_row = row;
        const chs_arrow_view *child = chs_arrow_get_union_child(view, &child_row);
        if ((child->layout != CHS_LAYOUT_ABSENT) & (child_row >= child->length))
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "offset %" PRId64 " in row %zu is out of bounds for a union child of "
                            "length %zu.",
                            (int64_t)child_row, row, child->length);
    }
    return CHSINK_OK;
}

chsink_status chs_arrow_check_bounds(const chs_arrow_view *view, const struct ArrowArray *array,
                                     chsink_error *error) {
    switch (view->layout) {
    case CHS_LAYOUT_BYTES:
    case CHS_LAYOUT_SERIALIZED:
    case CHS_LAYOUT_SCALED_BYTES: return chs_arrow_check_offsets(view, INT64_MAX, error);
    case CHS_LAYOUT_BYTES_VIEW: return check_string_views(view, array, error);
    case CHS_LAYOUT_DICTIONARY: return check_dictionary_indexes(view, error);
    case CHS_LAYOUT_UNION: return check_union_rows(view, error);
    default: return CHSINK_OK;
    }
}
