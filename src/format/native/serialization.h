/*
 * Encodes and decodes a column in Native: first the prefixes of its whole type tree, then the data.
 * Each file in codecs/ gives the layout of its types.
 */
#pragma once

#include "format/native/column.h"

typedef enum chs_native_writer_mode {
    CHS_NATIVE_WRITE,
    CHS_NATIVE_MEASURE /* computes only `size`, so codecs skip work that does not affect it */
} chs_native_writer_mode;

typedef struct chs_native_writer {
    chs_native_writer_mode mode;
    chs_buffer *segments; /* CHS_NATIVE_WRITE: receives a chsink_bytes for each segment */
    size_t size;
    bool has_failed; /* an allocation failed, now or while the column was filled */
} chs_native_writer;

/* Does not copy: `data` must stay valid while the segments are in use. */
static inline void chs_native_write_bytes(chs_native_writer *writer, const void *data,
                                          size_t size) {
    writer->size += size;
    if (writer->mode == CHS_NATIVE_WRITE && size > 0)
        chs_buffer_append(writer->segments, &(chsink_bytes){data, size}, sizeof(chsink_bytes));
}

static inline void chs_native_write_buffer(chs_native_writer *writer, const chs_buffer *buffer) {
    writer->has_failed |= buffer->has_failed;
    chs_native_write_bytes(writer, buffer->data, buffer->size);
}

void chs_column_encode_prefix(chs_column *column, chs_native_writer *writer);
void chs_column_encode_data(chs_column *column, chs_native_writer *writer);

typedef struct chs_native_reader {
    chs_reader input;
    unsigned depth;
    bool is_out_of_memory;
} chs_native_reader;

/* `column` must be empty. False means corrupt input, unless `is_out_of_memory` is set. Truncated
 * input also sets `input.has_failed`. */
bool chs_column_decode_prefix(chs_column *column, chs_native_reader *reader);
bool chs_column_decode_data(chs_column *column, size_t row_count, chs_native_reader *reader);

/* Whether that many cells remain. If not, marks the input as truncated. */
static inline bool chs_native_has_cells(chs_native_reader *reader, size_t count, size_t width) {
    reader->input.has_failed |= width > 0 && count > reader->input.remaining_bytes / width;
    return !reader->input.has_failed;
}

/* Reads `row_count` cells of `width` bytes into the column's `data`. */
bool chs_column_decode_cells(chs_column *column, size_t row_count, size_t width,
                             chs_native_reader *reader);
/* Returns UINT64_MAX if the input is truncated. */
uint64_t chs_native_read_uint64(chs_native_reader *reader);

/* Returns `is_allocated`, and sets `is_out_of_memory` if it is false. */
static inline bool chs_native_check_allocation(chs_native_reader *reader, bool is_allocated) {
    reader->is_out_of_memory |= !is_allocated;
    return is_allocated;
}
