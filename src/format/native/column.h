/*
 * One column of a block, as a tree with the shape of its type. For each row, `data` holds:
 *   fixed-width type   the cell, as in Native
 *   String, JSON       a varint size and the bytes
 *   Nullable           a byte, 1 for NULL; children[0] has a cell for every row, NULL or not
 *   Array, Map         the end offset of the row's elements in the children, as a uint64_t
 *   Tuple              nothing; each child has a cell
 *   LowCardinality     a uint32_t index into children[0], which holds the keys as plain T
 *   Variant, Dynamic   a discriminator byte: the index of the child with the cell, or 255 for NULL
 *
 * The chs_column_push functions do not validate; append.h has those that do. After a failed
 * allocation they do nothing, and chs_block_encode reports the failure, so callers need not check
 * each push.
 */
#pragma once

#include "base/binary_io.h"
#include "types/type.h"

/* The Native layouts of a Dynamic. Each value is the version that starts its prefix. */
typedef enum chs_dynamic_layout {
    CHS_DYNAMIC_SORTED = 1,
    CHS_DYNAMIC_FLATTENED = 3
} chs_dynamic_layout;

typedef struct chs_column chs_column;
struct chs_column {
    const chs_type *type;
    size_t row_count;
    chs_buffer data;
    chs_column *children;
    size_t child_count;

    struct chs_dictionary *dictionary; /* LowCardinality: finds a key's index */
    uint8_t *member_order;             /* Variant: child indexes, in order of preference */
    chs_buffer row_offsets;            /* see chs_column_build_row_index */
    chs_buffer encode_buffer;          /* Native bytes that are not in `data` */
    chs_arena type_arena;              /* child of a Dynamic: owns `type` */
    chs_dynamic_layout decoded_layout; /* Dynamic: set by chs_column_decode_prefix */
};

/* `type` must outlive the column. Returns false when out of memory; free the column even then. */
bool chs_column_init(chs_column *column, const chs_type *type);
void chs_column_free(chs_column *column);
/* Makes the buffers that an empty column has not allocated yet use pages.h. */
void chs_column_use_pages(chs_column *column);
/* How a column that uses pages is expected to grow, as multiples of its present size. */
typedef struct chs_growth_estimate {
    double step_factor;  /* what the next append adds */
    double final_factor; /* its size when it is complete */
    size_t available_bytes;
} chs_growth_estimate;

/* Applies chs_buffer_reserve_huge_page to each buffer, and reduces `available_bytes`. */
void chs_column_reserve_huge_pages(chs_column *column, chs_growth_estimate *estimate);
/* Removes all rows, and keeps the memory. */
void chs_column_reset(chs_column *column);
size_t chs_column_get_memory_size(const chs_column *column);
/*
 * Whether a row is NULL. Always false unless the type is Nullable(T) or
 * LowCardinality(Nullable(T)).
 */
bool chs_column_has_null(const chs_column *column);

/* Appends the column's current state to `savepoints`. */
void chs_column_write_savepoint(const chs_column *column, chs_buffer *savepoints);
/*
 * Removes everything appended since `savepoint` was written, including partly written rows. Returns
 * the end of that savepoint, which is the start of the next.
 */
const uint8_t *chs_column_roll_back(chs_column *column, const uint8_t *savepoint);

/*
 * Adds `row_count` rows of `total_size` bytes together, which the caller fills. Returns NULL when
 * out of memory.
 */
static inline uint8_t *chs_column_extend(chs_column *column, size_t row_count, size_t total_size) {
    if (!chs_buffer_reserve(&column->data, total_size)) return NULL;
    uint8_t *cells = column->data.data + column->data.size;
    column->data.size += total_size;
    column->row_count += row_count;
    return cells;
}

/* Pushes one row of `data`, such as a fixed-width cell or a Nullable's flag. */
static inline void chs_column_push(chs_column *column, const void *cell, size_t width) {
    uint8_t *out = chs_column_extend(column, 1, width);
    if (out != NULL) memcpy(out, cell, width);
}

/* Pushes a String or a JSON document. */
static inline void chs_column_push_string(chs_column *column, chsink_bytes text) {
    chs_write_string(&column->data, text);
    column->row_count++;
}

/* Completes an Array or Map row, after its elements were pushed to the children. */
static inline void chs_column_push_array_offset(chs_column *column) {
    uint64_t end_offset = column->children[0].row_count;
    chs_column_push(column, &end_offset, sizeof end_offset);
}

/* Completes a Tuple row, after a cell was pushed to each child. */
static inline void chs_column_push_tuple(chs_column *column) { column->row_count++; }

/*
 * Pushes a LowCardinality value: the bytes of a String, or the whole cell of another type.
 * `readable_size` bytes, at least key.size, may be read at key.data; 16 or more make the lookup
 * faster.
 */
void chs_column_push_key(chs_column *column, chsink_bytes key, size_t readable_size);

/*
 * Pushes `row_count` zero values: what the server stores for a missing value. That is NULL where
 * the type allows it, else empty, 0 or the first enum label.
 */
void chs_column_push_zeros(chs_column *column, size_t row_count);
