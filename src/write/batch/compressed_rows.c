#include "write/batch/compressed_rows.h"

#include <stdlib.h>

#include "base/vector.h"
#include "format/compression.h"
#include "format/native/row_access.h"
#include "format/native/serialization.h"

/* Consecutive rows of one column: their Native prefix and data, as an LZ4 frame. */
typedef struct segment {
    struct segment *next;
    size_t row_count;
    size_t encoded_size;
    size_t frame_size;
    uint8_t frame[];
} segment;

typedef struct chs_compressed_column {
    segment *first;
    segment *last;
    size_t data_size;   /* as in chs_column_get_data_size */
    size_t buffer_size; /* the part of that in the column's own `data` */
} compressed_column;

static void free_first_segment(compressed_column *column) {
    segment *first = column->first;
    column->first = first->next;
    free(first);
}

void chs_compressed_rows_free(chs_compressed_rows *rows) {
    for (size_t i = 0; i < rows->column_count; i++)
        while (rows->columns[i].first != NULL) free_first_segment(&rows->columns[i]);
    free(rows->columns);
    *rows = (chs_compressed_rows){0};
}

size_t chs_column_get_data_size(const chs_column *column) {
    size_t size = column->data.size;
    for (size_t i = 0; i < column->child_count; i++)
        size += chs_column_get_data_size(&column->children[i]);
    return size;
}

static size_t count_dictionary_indexes(const chs_column *column) {
    size_t count = column->type->id == CHS_TYPE_LOW_CARDINALITY ? column->row_count : 0;
    for (size_t i = 0; i < column->child_count; i++)
        count += count_dictionary_indexes(&column->children[i]);
    return count;
}

size_t chs_block_get_max_index_growth(chs_block *block) {
    size_t index_count = 0;
    for (size_t i = 0; i < chs_block_get_column_count(block); i++)
        index_count += count_dictionary_indexes(&chs_block_get_columns(block)[i]);
    return index_count * (sizeof(uint32_t) - sizeof(uint8_t));
}

static chsink_status compress_column(chs_column *column, chs_buffer *frame, size_t *encoded_size,
                                     chsink_error *error) {
    chs_bytes_vector parts = {0};
    chs_native_writer writer = {.mode = CHS_NATIVE_WRITE, .segments = &parts.buffer};
    chs_column_encode_prefix(column, &writer);
    chs_column_encode_data(column, &writer);
    *encoded_size = writer.size;
    chs_buffer_clear(frame);
    chsink_status status =
        writer.has_failed || chs_vector_has_failed(&parts)
            ? chs_fail_no_memory(error)
            : chs_compress(CHS_CODEC_LZ4, parts.items, chs_vector_get_count(&parts), frame, error);
    chs_vector_free(&parts);
    return status;
}

static chsink_status add_segment(chs_compressed_rows *rows, compressed_column *destination,
                                 chs_column *column, chs_buffer *frame, chsink_error *error) {
    size_t encoded_size = 0;
    CHS_TRY(compress_column(column, frame, &encoded_size, error));
    segment *added = malloc(sizeof *added + frame->size);
    if (added == NULL) return chs_fail_no_memory(error);
    *added = (segment){NULL, column->row_count, encoded_size, frame->size};
    memcpy(added->frame, frame->data, frame->size);
    *(destination->first != NULL ? &destination->last->next : &destination->first) = added;
    destination->last = added;
    destination->data_size += chs_column_get_data_size(column);
    destination->buffer_size += column->data.size;
    rows->max_encoded_size += encoded_size;
    rows->memory_bytes += sizeof *added + frame->size;
    return CHSINK_OK;
}

chsink_status chs_compressed_rows_add_block(chs_compressed_rows *rows, chs_block *block,
                                            chsink_error *error) {
    size_t column_count = chs_block_get_column_count(block);
    if (rows->columns == NULL) {
        rows->columns = calloc(column_count + 1, sizeof *rows->columns);
        if (rows->columns == NULL) return chs_fail_no_memory(error);
        rows->column_count = column_count;
        rows->memory_bytes = column_count * sizeof *rows->columns;
        rows->max_encoded_size = CHS_MAX_VARINT_SIZE; /* the block's row count gets longer */
    }
    chs_buffer frame = {0};
    chsink_status status = CHSINK_OK;
    for (size_t i = 0; status == CHSINK_OK && i < column_count; i++)
        status =
            add_segment(rows, &rows->columns[i], &chs_block_get_columns(block)[i], &frame, error);
    chs_buffer_free(&frame);
    rows->row_count += chs_block_get_row_count(block);
    rows->max_encoded_size += chs_block_get_max_index_growth(block);
    chs_block_reset(block);
    return status;
}

size_t chs_compressed_rows_get_column_size(const chs_compressed_rows *rows, size_t column_index) {
    return rows->columns != NULL ? rows->columns[column_index].data_size : 0;
}

static bool append_column(chs_column *destination, chs_column *source) {
    if (!chs_column_build_row_index(source)) return false;
    chs_column_copy_rows(destination, source, 0, source->row_count);
    return true;
}

static chsink_status append_segment(chs_column *destination, const segment *source,
                                    chs_buffer *encoded, chsink_error *error) {
    chs_buffer_clear(encoded);
    CHS_TRY(chs_decompress(CHS_CODEC_LZ4, (chsink_bytes){source->frame, source->frame_size},
                           source->encoded_size, encoded, error));
    chs_native_reader reader = {.input = chs_make_reader(chs_buffer_get_bytes(encoded))};
    chs_column decoded;
    /* The bytes are the sink's own, so only an allocation can fail. */
    bool is_appended = chs_column_init(&decoded, destination->type) &&
                       chs_column_decode_prefix(&decoded, &reader) &&
                       chs_column_decode_data(&decoded, source->row_count, &reader) &&
                       append_column(destination, &decoded);
    chs_column_free(&decoded);
    return is_appended ? CHSINK_OK : chs_fail_no_memory(error);
}

/* Whether no allocation has failed while `column` was filled. */
static bool is_complete(const chs_column *column) {
    bool has_all_rows = !column->data.has_failed;
    for (size_t i = 0; i < column->child_count; i++)
        has_all_rows &= is_complete(&column->children[i]);
    return has_all_rows;
}

chsink_status chs_compressed_rows_restore_column(chs_compressed_rows *rows, size_t column_index,
                                                 chs_column *column, chsink_error *error) {
    if (rows->columns == NULL || rows->columns[column_index].first == NULL) return CHSINK_OK;
    compressed_column *source = &rows->columns[column_index];
    chs_column restored;
    bool is_allocated = chs_column_init(&restored, column->type);
    chs_column_use_pages(&restored);
    chsink_status status =
        is_allocated && chs_buffer_reserve(&restored.data, source->buffer_size + column->data.size)
            ? CHSINK_OK
            : chs_fail_no_memory(error);
    chs_buffer encoded = {0};
    for (; status == CHSINK_OK && source->first != NULL; free_first_segment(source))
        status = append_segment(&restored, source->first, &encoded, error);
    chs_buffer_free(&encoded);
    if (status == CHSINK_OK && !(append_column(&restored, column) && is_complete(&restored)))
        status = chs_fail_no_memory(error);
    chs_column_free(status == CHSINK_OK ? column : &restored);
    if (status == CHSINK_OK) *column = restored;
    return status;
}
