#include "format/arrow/union.h"

/* Limits the memory of the copy that expand_child makes. Larger unions are not flattened. */
enum { MAX_EXPANDED_ROW_COUNT = 65536, MAX_EXPANDED_CELL_BYTES = 32 };

static bool has_cells(const chs_arrow_view *view) {
    return view->layout >= CHS_LAYOUT_INTEGER && view->layout <= CHS_LAYOUT_BYTES_VIEW &&
           view->width <= MAX_EXPANDED_CELL_BYTES;
}

static bool has_offsets(const chs_arrow_view *view) {
    return view->layout >= CHS_LAYOUT_BYTES && view->layout <= CHS_LAYOUT_LIST;
}

bool chs_arrow_union_is_single_run(const chs_arrow_view *view) {
    if (view->length == 0 || view->length > INT32_MAX ||
        memcmp(view->values, view->values + 1, view->length - 1) != 0)
        return false;
    uint32_t mismatched_bits = 0;
    const uint8_t *offsets = view->offsets;
    for (size_t i = 0; offsets != NULL && i < view->length; i++)
        mismatched_bits |= CHS_LOAD(uint32_t, offsets + 4 * i) ^ (uint32_t)i;
    return mismatched_bits == 0;
}

/*
 * Returns the child that all present rows refer to, if they refer to its rows 0, 1, 2 and so on;
 * otherwise NULL. Sets `*present_count` to the number of those rows.
 */
static const chs_arrow_view *find_single_child(const chs_arrow_view *view, size_t *present_count) {
    const chs_arrow_view *single_child = NULL;
    size_t count = 0;
    if (chs_arrow_union_is_single_run(view)) {
        *present_count = view->length;
        return chs_arrow_get_union_child(view, &count);
    }
    for (size_t i = 0; i < view->length; i++) {
        size_t row = i;
        const chs_arrow_view *child = chs_arrow_get_union_child(view, &row);
        bool is_present = child->layout != CHS_LAYOUT_ABSENT;
        if (single_child == NULL && is_present) single_child = child;
        if (is_present & ((child != single_child) | (row != count))) return NULL;
        count += is_present;
    }
    *present_count = count;
    return single_child;
}

/* Copies the current `source` cell to each row, and advances `source` after a present row. */
static inline void expand_cells(const uint8_t *validity, size_t row_count, const uint8_t *source,
                                size_t width, uint8_t *target) {
    for (size_t i = 0; i < row_count; i++) {
        memcpy(target + i * width, source, width);
        source += width * chs_get_bit(validity, i);
    }
}

static void build_bitmaps(const chs_arrow_view *view, const chs_arrow_view *child,
                          uint8_t *validity, uint8_t *default_bitmap) {
    /* A local copy, which the stores to the bitmaps cannot alias. */
    const chs_arrow_view local_view = *view;
    for (size_t byte_index = 0; 8 * byte_index < local_view.length; byte_index++) {
        unsigned present_bits = 0;
        unsigned default_bits = 0;
        for (size_t bit_index = 0; bit_index < 8 && 8 * byte_index + bit_index < local_view.length;
             bit_index++) {
            const chs_arrow_view *row_child =
                chs_arrow_get_union_child(&local_view, &(size_t){8 * byte_index + bit_index});
            present_bits |= (unsigned)(row_child == child) << bit_index;
            default_bits |= (unsigned)(row_child->kind == CHSINK_DEFAULT) << bit_index;
        }
        validity[byte_index] = (uint8_t)present_bits;
        default_bitmap[byte_index] = (uint8_t)default_bits;
    }
}

/* Replaces `view` with a copy of `child` that also has a cell or offset for each absent row. */
static bool expand_child(chs_arrow_view *view, const chs_arrow_view *child, chs_arena *arena) {
    size_t row_count = view->length;
    uint8_t *validity = chs_arena_alloc(arena, row_count / 8 + 1, 1);
    uint8_t *default_bitmap = chs_arena_alloc(arena, row_count / 8 + 1, 1);
    uint8_t *cells = chs_arena_alloc(arena, row_count + 1, child->width);
    if (validity == NULL || default_bitmap == NULL || cells == NULL) return false;
    build_bitmaps(view, child, validity, default_bitmap);
    *view = *child;
    view->length = row_count;
    view->validity = validity;
    view->default_bitmap = default_bitmap;
    view->bit_offset = 0;
    const uint8_t *source = has_cells(child) ? child->values : child->offsets;
    size_t cell_count = row_count + 1;
    /* Trailing absent rows would read past the child's last cell. Offsets have an extra entry. */
    while (has_cells(child) && !chs_get_bit(validity, cell_count - 1)) cell_count--;
    switch (child->width) {
    case 4: expand_cells(validity, cell_count, source, 4, cells); break;
    case 8: expand_cells(validity, cell_count, source, 8, cells); break;
    default: expand_cells(validity, cell_count, source, child->width, cells);
    }
    *(has_cells(child) ? &view->values : &view->offsets) = cells;
    return true;
}

bool chs_arrow_flatten_union(chs_arrow_view *view, chs_arena *arena) {
    size_t present_count = 0;
    const chs_arrow_view *child = find_single_child(view, &present_count);
    if (child == NULL) return true;
    if (present_count == view->length) {
        *view = *child;
        view->length = present_count;
    } else if (view->length <= MAX_EXPANDED_ROW_COUNT && child->validity == NULL &&
               (has_cells(child) || has_offsets(child)) && !expand_child(view, child, arena)) {
        return false;
    }
    view->is_polymorphic = true;
    return true;
}
