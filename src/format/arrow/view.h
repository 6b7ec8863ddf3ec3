/*
 * A validated, read-only view of an Arrow array: creating it (import.c) and reading its rows
 * (row_reader.c). Rows are indexed from 0 even in a slice, and every offset, index and type id is
 * in bounds. Buffers need not be aligned. A row is absent if it is NULL or DEFAULT, else present.
 */
#pragma once

#include "base/arena.h"
#include "types/values/value.h"

/* The physical layout. The order matters: code tests for ranges of these constants. */
typedef enum chs_arrow_layout {
    CHS_LAYOUT_UNSUPPORTED,
    CHS_LAYOUT_ABSENT, /* every row is NULL, or every row is DEFAULT */
    CHS_LAYOUT_BITS,
    /* `values` has a cell of `width` bytes for each row. */
    CHS_LAYOUT_INTEGER, /* also booleans, days, and ticks of 10^-scale seconds */
    CHS_LAYOUT_DAY_MILLIS,
    CHS_LAYOUT_SECONDS_NANOS,
    CHS_LAYOUT_FLOAT,
    CHS_LAYOUT_DECIMAL,
    CHS_LAYOUT_FIXED_BYTES,
    CHS_LAYOUT_BYTES_VIEW,
    CHS_LAYOUT_DICTIONARY, /* indexes into children[0] */
    /* `offsets` has `length` + 1 entries of `width` bytes. */
    CHS_LAYOUT_BYTES,
    CHS_LAYOUT_SCALED_BYTES, /* chsink.decimal: an int32 scale, then the unscaled value */
    CHS_LAYOUT_SERIALIZED,   /* chsink.value: see serialized_value.h */
    CHS_LAYOUT_LIST,         /* also a map, whose child is a struct of key and value */

    CHS_LAYOUT_FIXED_LIST, /* `width` elements per row */
    CHS_LAYOUT_STRUCT,
    CHS_LAYOUT_UNION /* `values` has type ids; `offsets` is NULL if it is sparse */
} chs_arrow_layout;

/* A BYTES_VIEW cell stores a string of up to this size inline. */
enum { CHS_MAX_INLINE_VIEW_BYTES = 12 };

typedef struct chs_arrow_view chs_arrow_view;
struct chs_arrow_view {
    const char *format;
    chs_arrow_layout layout;
    chsink_kind kind;    /* of the present rows; unused in a union, dictionary or chsink.value */
    bool is_polymorphic; /* a union, a flattened one or chsink.value: rows may have other kinds */
    bool is_signed;
    size_t width;
    int32_t scale;

    size_t length;                 /* the row count */
    const uint8_t *validity;       /* NULL if no row is absent */
    const uint8_t *default_bitmap; /* marks the absent rows that are DEFAULT; may be NULL */
    size_t bit_offset;             /* of row 0 in `validity`, and in `values` for BITS */
    const uint8_t *values;
    const uint8_t *offsets;
    size_t first_offset;                 /* of a list; subtracted, as its child is sliced there */
    const void *const *variadic_buffers; /* the buffers that a string view points into */

    chs_arrow_view *children;
    const char **names; /* of the children */
    size_t child_count;
    uint8_t *type_id_to_child; /* of a union: the child's index + 1, or 0 for an unknown type id */
};

/*
 * Validates a record batch (a struct array) and fills `batch`, which borrows `schema` and `array`
 * and allocates from `arena`. Appends the field names and types to `signature`, so that equal
 * schemas have equal signatures.
 */
chsink_status chs_arrow_import(const struct ArrowSchema *schema, const struct ArrowArray *array,
                               chs_arena *arena, chs_buffer *signature, chs_arrow_view *batch,
                               chsink_error *error);

/* Reads `row` into `value`, allocating its items from `arena`. Returns false when out of memory. */
bool chs_arrow_get_value(const chs_arrow_view *view, size_t row, chs_arena *arena,
                         chsink_value *value);
chsink_kind chs_arrow_get_kind(const chs_arrow_view *view, size_t row);

/* Whether any row can be NULL or DEFAULT. */
static inline bool chs_arrow_can_have_absent_rows(const chs_arrow_view *view) {
    return view->validity != NULL || view->layout == CHS_LAYOUT_ABSENT ||
           view->layout == CHS_LAYOUT_UNION || view->layout == CHS_LAYOUT_DICTIONARY;
}

static inline bool chs_get_bit(const uint8_t *bitmap, size_t index) {
    return (bitmap[index / 8] >> (index % 8) & 1) != 0;
}

static inline bool chs_arrow_is_present(const chs_arrow_view *view, size_t row) {
    return view->validity == NULL || chs_get_bit(view->validity, view->bit_offset + row);
}

/* Counts the consecutive rows from `first_row` that share its validity bit, up to `max_count`. */
size_t chs_arrow_get_validity_run_length(const chs_arrow_view *view, size_t first_row,
                                         size_t max_count);

/* Loads a `type` from an `address` that may be unaligned. */
#define CHS_LOAD(type, address) (*(const type *)memcpy(&(type){0}, (address), sizeof(type)))

/* A uint64 above INT64_MAX is returned with the same bit pattern. */
static inline int64_t chs_load_integer(const uint8_t *cell, size_t width, bool is_signed) {
    switch (width) {
    case 1: return is_signed ? CHS_LOAD(int8_t, cell) : (int64_t)*cell;
    case 2: return is_signed ? CHS_LOAD(int16_t, cell) : (int64_t)CHS_LOAD(uint16_t, cell);
    case 4: return is_signed ? CHS_LOAD(int32_t, cell) : (int64_t)CHS_LOAD(uint32_t, cell);
    default: return CHS_LOAD(int64_t, cell);
    }
}

static inline int64_t chs_arrow_get_integer(const chs_arrow_view *view, size_t row) {
    return chs_load_integer(view->values + row * view->width, view->width, view->is_signed);
}

/* Returns the index of the first byte or element of `row`, which may equal `length`. */
static inline size_t chs_arrow_get_offset(const chs_arrow_view *view, size_t row) {
    if (view->layout == CHS_LAYOUT_FIXED_LIST) return row * view->width;
    return (size_t)(view->width == 4 ? CHS_LOAD(int32_t, view->offsets + 4 * row)
                                     : CHS_LOAD(int64_t, view->offsets + 8 * row)) -
           view->first_offset;
}

/* For the layouts BYTES and SCALED_BYTES. */
static inline chsink_bytes chs_arrow_get_bytes(const chs_arrow_view *view, size_t row) {
    size_t start = chs_arrow_get_offset(view, row);
    return (chsink_bytes){view->values + start, chs_arrow_get_offset(view, row + 1) - start};
}

/* Returns the child of a union that holds `*row`, and sets `*row` to the index in that child. */
static inline const chs_arrow_view *chs_arrow_get_union_child(const chs_arrow_view *view,
                                                              size_t *row) {
    const chs_arrow_view *child = &view->children[view->type_id_to_child[view->values[*row]] - 1];
    if (view->offsets != NULL) *row = chs_arrow_get_offset(view, *row);
    return child;
}

/* Reads a DECIMAL or SCALED_BYTES row. Returns false if it is malformed or exceeds 128 bits. */
static inline bool chs_arrow_get_decimal(const chs_arrow_view *view, size_t row,
                                         __int128_t *unscaled, int32_t *scale) {
    const uint8_t *data =
        view->values + row * (view->layout == CHS_LAYOUT_DECIMAL ? view->width : 0);
    size_t size = view->width;
    *scale = view->scale;
    if (view->layout == CHS_LAYOUT_SCALED_BYTES) {
        chsink_bytes bytes = chs_arrow_get_bytes(view, row);
        if (bytes.size <= sizeof *scale) return false;
        *scale = CHS_LOAD(int32_t, bytes.data);
        data = (const uint8_t *)bytes.data + sizeof *scale;
        size = bytes.size - sizeof *scale;
    }
    if (size == sizeof(int64_t)) {
        *unscaled = CHS_LOAD(int64_t, data);
        return true;
    }
    uint8_t sign_byte = data[size - 1] >= 0x80 ? 0xff : 0;
    for (; size > sizeof *unscaled; size--)
        if (data[size - 1] != sign_byte) return false;
    *unscaled = sign_byte != 0 ? -1 : 0;
    memcpy(unscaled, data, size);
    return (*unscaled < 0) == (sign_byte != 0);
}
