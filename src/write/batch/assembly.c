#include "write/batch/assembly.h"

#include <stdlib.h>

#include "format/compression.h"
#include "format/native/gather.h"
#include "format/native/serialization.h"
#include "metadata/table_schema.h"

enum {
    SORT_BYTES_PER_ROW = 20,
    GATHER_BYTES_PER_ROW = 12, /* the order, and the row index of a String column */
    BYTES_PER_SLICE = 256 * 1024,
    /* Fewer rows cost the server less than the query that looks for a new view. */
    MIN_SUPERSEDED_ROW_COUNT = 2048
};

/* Whether the encoding of the column is that of any slices of it, concatenated. */
static bool is_sliceable(const chs_column *column) { return chs_type_is_scalar(column->type); }

size_t chs_estimate_workspace(chs_block *block, const chs_compressed_rows *earlier_rows,
                              bool is_sorted) {
    size_t max_size = 0;
    for (size_t i = 0; i < chs_block_get_column_count(block); i++) {
        const chs_column *column = &chs_block_get_columns(block)[i];
        size_t restored_size = chs_compressed_rows_get_column_size(earlier_rows, i);
        size_t size = chs_column_get_data_size(column) + restored_size;
        if (is_sorted && !is_sliceable(column)) size += restored_size;
        if (size > max_size) max_size = size;
    }
    size_t row_count = earlier_rows->row_count + chs_block_get_row_count(block);
    if (!is_sorted) return max_size;
    size_t gather_bytes = max_size + row_count * GATHER_BYTES_PER_ROW;
    /* Compressed key columns are restored for the sort. The largest column stands in for them. */
    size_t sort_bytes =
        row_count * SORT_BYTES_PER_ROW + (earlier_rows->row_count > 0 ? max_size : 0);
    return gather_bytes > sort_bytes ? gather_bytes : sort_bytes;
}

/* No insert reveals a view that was created since the path was loaded, so this asks the server. */
static bool can_drop_rows(const chs_assembly *assembly, chs_table *table, chs_session *session) {
    chs_insert_path path;
    const chs_settings *settings = NULL;
    chsink_error error;
    chs_session_set_endpoint_index(session,
                                   chs_client_select_endpoint(chs_session_get_client(session)));
    return chs_table_refresh_schema(table, session, &error) == CHSINK_OK &&
           chs_table_get_path(table, session, CHS_PATH_CACHED, &path, &settings, &error) ==
               CHSINK_OK &&
           !table->summary.has_views &&
           table->summary.part_layout_hash == assembly->part_layout_hash;
}

static bool is_identity(const chs_u32_vector *order) {
    for (size_t i = 0; i < chs_vector_get_count(order); i++)
        if (order->items[i] != i) return false;
    return true;
}

/* Leaves `order` empty if all rows are sent in their present order. */
static chsink_status select_rows(chs_assembly *assembly, chs_batch *batch, chs_table *table,
                                 chs_session *session, chs_u32_vector *order, chsink_error *error) {
    if (assembly->sorting_key == NULL) return CHSINK_OK;
    CHS_TRY(chs_compute_row_order(assembly->sorting_key, batch->block, &assembly->earlier_rows,
                                  order, error));
    chs_u32_vector remaining = {.buffer.uses_pages = true};
    chsink_status status = CHSINK_OK;
    if (assembly->replacement_rule.key_columns != NULL)
        status = chs_remove_superseded_rows(assembly->replacement_rule, batch->block,
                                            &assembly->earlier_rows, order, &remaining, error);
    size_t remaining_count = chs_vector_get_count(&remaining);
    if (status == CHSINK_OK && remaining_count > 0 &&
        batch->row_count - remaining_count >= MIN_SUPERSEDED_ROW_COUNT &&
        can_drop_rows(assembly, table, session)) {
        chs_vector_free(order);
        *order = remaining;
        batch->row_count = remaining_count;
        return CHSINK_OK;
    }
    chs_vector_free(&remaining);
    if (is_identity(order)) chs_vector_free(order);
    return status;
}

static chsink_status reorder_column(chs_column *column, const chs_u32_vector *order,
                                    chsink_error *error) {
    if (chs_vector_get_count(order) == 0) return CHSINK_OK;
    chs_column reordered;
    if (!chs_column_init(&reordered, column->type) || !chs_column_build_row_index(column)) {
        chs_column_free(&reordered);
        return chs_fail_no_memory(error);
    }
    if (column->data.uses_pages) chs_column_use_pages(&reordered);
    chs_column_gather_rows(&reordered, column, order->items, chs_vector_get_count(order));
    chs_column_free(column);
    *column = reordered;
    return CHSINK_OK;
}

static chsink_status assemble_block(chs_assembly *assembly, chs_batch *batch,
                                    const chs_u32_vector *order, chsink_error *error) {
    for (size_t i = 0; i < chs_block_get_column_count(batch->block); i++) {
        chs_column *column = &chs_block_get_columns(batch->block)[i];
        CHS_TRY(chs_compressed_rows_restore_column(&assembly->earlier_rows, i, column, error));
        CHS_TRY(reorder_column(column, order, error));
    }
    chs_block_set_row_count(batch->block, batch->row_count);
    return chs_block_get_encoded_size(batch->block, batch->row_count, &batch->size)
               ? CHSINK_OK
               : chs_fail_no_memory(error);
}

/* Compresses Native bytes as they are encoded. `writer` records failures, and the total size. */
typedef struct body_writer {
    chs_compressor compressor;
    chs_bytes_vector parts;
    chs_native_writer writer;
} body_writer;

static void compress_parts(body_writer *body) {
    body->writer.has_failed |= chs_vector_has_failed(&body->parts);
    if (!body->writer.has_failed)
        chs_compressor_write(&body->compressor, body->parts.items,
                             chs_vector_get_count(&body->parts));
    chs_vector_clear(&body->parts);
}

/* Each slice is compressed while it is still in the CPU cache, and the column is never copied. */
static void write_slices(body_writer *body, chs_column *column, const chs_u32_vector *order) {
    size_t row_count = chs_vector_get_count(order);
    size_t rows_per_slice = BYTES_PER_SLICE / (column->data.size / column->row_count + 1) + 1;
    chs_column slice;
    body->writer.has_failed |=
        !chs_column_init(&slice, column->type) || !chs_column_build_row_index(column);
    for (size_t start = 0; start < row_count && !body->writer.has_failed; start += rows_per_slice) {
        chs_column_reset(&slice);
        chs_column_gather_rows(&slice, column, order->items + start,
                               row_count - start < rows_per_slice ? row_count - start
                                                                  : rows_per_slice);
        chs_column_encode_data(&slice, &body->writer);
        compress_parts(body);
    }
    chs_column_free(&slice);
}

static chsink_status write_column(body_writer *body, chs_column *column,
                                  const chs_u32_vector *order, chsink_error *error) {
    if (is_sliceable(column) && chs_vector_get_count(order) > 0) {
        write_slices(body, column, order);
        return CHSINK_OK;
    }
    CHS_TRY(reorder_column(column, order, error));
    chs_column_encode_prefix(column, &body->writer);
    chs_column_encode_data(column, &body->writer);
    compress_parts(body);
    return CHSINK_OK;
}

/* Frees each column once it is compressed. */
static chsink_status write_columns(body_writer *body, chs_assembly *assembly, chs_batch *batch,
                                   const chs_u32_vector *order, chsink_error *error) {
    chs_block_encode_counts(batch->block, batch->row_count, &body->writer);
    for (size_t i = 0; i < chs_block_get_column_count(batch->block); i++) {
        chs_column *column = &chs_block_get_columns(batch->block)[i];
        CHS_TRY(chs_compressed_rows_restore_column(&assembly->earlier_rows, i, column, error));
        chs_block_encode_column_header(batch->block, i, &body->writer);
        CHS_TRY(write_column(body, column, order, error));
        chs_column_free(column);
    }
    compress_parts(body);
    return body->writer.has_failed ? chs_fail_no_memory(error) : CHSINK_OK;
}

static chsink_status assemble_body(chs_assembly *assembly, chs_batch *batch,
                                   const chs_u32_vector *order, chsink_error *error) {
    batch->body.uses_pages = true;
    /* One mapping gets huge pages. Only the part that is written becomes resident. */
    (void)chs_buffer_reserve(&batch->body, batch->size);
    body_writer body = {.compressor = chs_compressor_begin(assembly->codec, &batch->body)};
    body.writer = (chs_native_writer){.mode = CHS_NATIVE_WRITE, .segments = &body.parts.buffer};
    chsink_status status = write_columns(&body, assembly, batch, order, error);
    chsink_status finish_status = chs_compressor_finish(&body.compressor, error);
    chs_vector_free(&body.parts);
    chs_block_free(batch->block);
    batch->block = NULL;
    batch->codec = assembly->codec;
    batch->size = body.writer.size;
    chs_buffer_shrink(&batch->body);
    return status != CHSINK_OK ? status : finish_status;
}

chsink_status chs_assemble_batch(chs_assembly *assembly, chs_batch *batch, chs_table *table,
                                 chs_session *session, chsink_error *error) {
    chs_u32_vector order = {.buffer.uses_pages = true};
    chsink_status status = select_rows(assembly, batch, table, session, &order, error);
    if (status == CHSINK_OK)
        status = assembly->codec == CHS_CODEC_NONE ? assemble_block(assembly, batch, &order, error)
                                                   : assemble_body(assembly, batch, &order, error);
    chs_vector_free(&order);
    chs_compressed_rows_free(&assembly->earlier_rows);
    *assembly = (chs_assembly){0};
    return status;
}
