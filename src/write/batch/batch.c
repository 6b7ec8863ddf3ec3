#include "write/batch/batch.h"

#include <stdlib.h>

#include "format/compression.h"
#include "format/native/mutable_block.h"
#include "format/text/format.h"

void chs_batch_free(chs_batch *batch) {
    free(batch->format);
    chs_string_list_free(&batch->column_names);
    chs_string_list_free(&batch->column_types);
    chs_string_list_free(&batch->sent_types);
    chs_string_list_free(&batch->replayed_ids);
    chs_string_list_free(&batch->shard_identity);
    chs_buffer_free(&batch->body);
    chs_buffer_free(&batch->row_ends);
    chs_block_free(batch->block);
    *batch = (chs_batch){0};
}

size_t chs_batch_get_memory_size(const chs_batch *batch) {
    return batch->body.capacity + batch->row_ends.capacity +
           (batch->block != NULL ? chs_block_get_memory_size(batch->block) : 0);
}

static chsink_status get_columns_status(const chs_batch *batch, chsink_error *error) {
    CHS_TRY(chs_string_list_get_status(&batch->column_names, error));
    CHS_TRY(chs_string_list_get_status(&batch->column_types, error));
    return chs_string_list_get_status(&batch->sent_types, error);
}

chsink_status chs_batch_set_block(chs_batch *batch, chs_block *block, chsink_error *error) {
    batch->block = block;
    batch->row_count = chs_block_get_row_count(block);
    if (!chs_block_get_encoded_size(block, batch->row_count, &batch->size))
        return chs_fail_no_memory(error);
    for (size_t i = 0; i < chs_block_get_column_count(block); i++) {
        chs_string_list_add(&batch->column_names, chs_block_get_schema_column(block, i)->name);
        chs_string_list_add(&batch->column_types, chs_block_get_schema_column(block, i)->type_name);
        chs_string_list_add(&batch->sent_types, chs_block_get_columns(block)[i].type->name);
    }
    return get_columns_status(batch, error);
}

chsink_status chs_batch_copy_layout(chs_batch *batch, const chs_batch *source,
                                    chsink_error *error) {
    batch->format = chs_copy_to_string(chs_string_to_bytes(source->format));
    chs_string_list_add_all(&batch->column_names, &source->column_names);
    chs_string_list_add_all(&batch->column_types, &source->column_types);
    return batch->format != NULL ? get_columns_status(batch, error) : chs_fail_no_memory(error);
}

chsink_status chs_batch_append_body_parts(chs_batch *batch, chs_buffer *parts,
                                          chsink_error *error) {
    if (batch->body.size == 0 && batch->block != NULL)
        return chs_block_encode(batch->block, parts, error);
    chsink_bytes body = chs_buffer_get_bytes(&batch->body);
    chs_buffer_append(parts, &body, sizeof body);
    return chs_buffer_get_status(parts, error);
}

/* Callers index the block by the batch's counts, which a staged file stores separately. */
static chsink_status check_counts(const chs_batch *batch, const chs_block *block,
                                  chsink_error *error) {
    size_t row_count = chs_block_get_row_count(block);
    size_t column_count = chs_block_get_column_count(block);
    size_t expected_column_count = chs_string_list_get_count(&batch->column_names);
    if (row_count == batch->row_count && column_count == expected_column_count) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_IO,
                    "A batch is corrupt: its header has rows=%zu and columns=%zu, but its block "
                    "has rows=%zu and columns=%zu.",
                    batch->row_count, expected_column_count, row_count, column_count);
}

/* Sets `batch->block`, and leaves the body as it is. */
static chsink_status decode_block(chs_batch *batch, chsink_error *error) {
    chs_buffer uncompressed = {.uses_pages = true};
    chsink_bytes native = chs_buffer_get_bytes(&batch->body);
    chsink_status status = CHSINK_OK;
    if (batch->codec != CHS_CODEC_NONE) {
        status = chs_decompress(batch->codec, native, batch->size, &uncompressed, error);
        native = chs_buffer_get_bytes(&uncompressed);
    }
    chs_block *block = NULL;
    if (status == CHSINK_OK) status = chs_block_decode(native, &block, error);
    chs_buffer_free(&uncompressed);
    if (status == CHSINK_OK) status = check_counts(batch, block, error);
    if (status == CHSINK_OK)
        batch->block = block;
    else
        chs_block_free(block);
    return status;
}

static chsink_status decompress_body(chs_batch *batch, chsink_error *error) {
    if (batch->codec == CHS_CODEC_NONE) return CHSINK_OK;
    chs_buffer uncompressed = {0};
    chsink_status status = chs_decompress(batch->codec, chs_buffer_get_bytes(&batch->body),
                                          batch->size, &uncompressed, error);
    chs_buffer_free(status == CHSINK_OK ? &batch->body : &uncompressed);
    CHS_TRY(status);
    batch->body = uncompressed;
    batch->codec = CHS_CODEC_NONE;
    return CHSINK_OK;
}

chsink_status chs_batch_decode(chs_batch *batch, chsink_error *error) {
    if (chs_batch_is_raw(batch)) return decompress_body(batch, error);
    return batch->block != NULL ? CHSINK_OK : decode_block(batch, error);
}

void chs_batch_free_decoded_block(chs_batch *batch) {
    if (batch->body.size == 0) return;
    chs_block_free(batch->block);
    batch->block = NULL;
}

chsink_bytes chs_batch_get_raw_row(const chs_batch *batch, size_t row) {
    const uint32_t *row_ends = (const uint32_t *)batch->row_ends.data;
    size_t start = row > 0 ? row_ends[row - 1] : 0;
    return (chsink_bytes){batch->body.data + start, row_ends[row] - start};
}

chsink_status chs_batch_get_record(chs_batch *batch, size_t row, chs_buffer *scratch,
                                   chsink_bytes *record, chsink_error *error) {
    if (!chs_batch_is_raw(batch)) {
        CHS_TRY(chs_block_write_row_json(batch->block, row, scratch, error));
        *record = chs_buffer_get_bytes(scratch);
        return CHSINK_OK;
    }
    *record = chs_batch_get_raw_row(batch, row);
    chs_syntax syntax = chs_format_find(batch->format).syntax;
    if (syntax != CHS_SYNTAX_DOCUMENT && syntax < CHS_SYNTAX_ROW_BINARY && record->size > 0)
        record->size--;
    return CHSINK_OK;
}

/* A NULL that stands for the DEFAULT would be stored as NULL in a column that became Nullable. */
static chsink_status check_default_markers(chs_batch *batch, const chs_schema *schema,
                                           chsink_error *error) {
    for (size_t i = 0; i < chs_string_list_get_count(&batch->column_types); i++) {
        const char *old_type = chs_string_list_get(&batch->column_types, i);
        const chs_schema_column *column =
            chs_schema_find_column(schema, chs_string_list_get(&batch->column_names, i));
        bool was_made_nullable =
            strstr(old_type, "Nullable(") == NULL &&
            strstr(chs_string_list_get(&batch->sent_types, i), "Nullable(") != NULL;
        if (!was_made_nullable || column == NULL || column->type == NULL ||
            !chs_schema_column_has_default(column) ||
            chs_schema_get_null_as_default_type(schema, column) != NULL)
            continue;
        if (chs_column_has_null(&chs_block_get_columns(batch->block)[i]))
            return chs_fail(
                error, CHSINK_ERR_SCHEMA,
                "%s.%s: pending rows leave this column to its DEFAULT, which its new type %.200s "
                "cannot express. Restore it as %.200s until the sink has drained.",
                chs_schema_get_table_name(schema), column->name, column->type_name, old_type);
    }
    return CHSINK_OK;
}

static chsink_status copy_typed_rows(chs_batch *batch, const uint32_t *rows, size_t row_count,
                                     chs_schema *schema, chs_batch *copy, chsink_error *error) {
    chs_block *block = NULL;
    CHS_TRY(check_default_markers(batch, schema, error));
    CHS_TRY(chs_block_copy_rows(batch->block, rows, row_count, schema, &block, error));
    return chs_batch_set_block(copy, block, error);
}

size_t chs_batch_get_raw_rows_size(const chs_batch *batch, const uint32_t *rows, size_t row_count) {
    size_t size = 0;
    for (size_t i = 0; i < row_count; i++)
        size += chs_batch_get_raw_row(batch, rows != NULL ? rows[i] : i).size;
    return size;
}

chsink_status chs_batch_append_raw_rows(chs_batch *batch, const chs_batch *source,
                                        const uint32_t *rows, size_t row_count,
                                        chsink_error *error) {
    if (!chs_buffer_reserve(&batch->body, chs_batch_get_raw_rows_size(source, rows, row_count)) ||
        !chs_buffer_reserve(&batch->row_ends, row_count * sizeof(uint32_t)))
        return chs_fail_no_memory(error);
    for (size_t i = 0; i < row_count; i++) {
        chsink_bytes row = chs_batch_get_raw_row(source, rows != NULL ? rows[i] : i);
        chs_buffer_append(&batch->body, row.data, row.size);
        uint32_t end = (uint32_t)batch->body.size;
        chs_buffer_append(&batch->row_ends, &end, sizeof end);
    }
    batch->row_count += row_count;
    batch->size = batch->body.size;
    return CHSINK_OK;
}

chsink_status chs_batch_copy_rows(chs_batch *batch, const uint32_t *rows, size_t row_count,
                                  chs_schema *schema, chs_batch *sub_batch, chsink_error *error) {
    sub_batch->token =
        chs_token_derive(&batch->token, (chsink_bytes){rows, row_count * sizeof *rows});
    if (!chs_batch_is_raw(batch))
        return copy_typed_rows(batch, rows, row_count, schema, sub_batch, error);
    CHS_TRY(chs_batch_append_raw_rows(sub_batch, batch, rows, row_count, error));
    return chs_batch_copy_layout(sub_batch, batch, error);
}

chsink_status chs_batch_convert(chs_batch *batch, chs_schema *schema, chsink_error *error) {
    chs_batch converted = {.token = batch->token};
    chsink_status status =
        copy_typed_rows(batch, NULL, batch->row_count, schema, &converted, error);
    if (status == CHSINK_OK) {
        converted.replayed_ids = batch->replayed_ids;
        converted.shard_identity = batch->shard_identity;
        batch->replayed_ids = batch->shard_identity = (chs_string_list){0};
    }
    chs_batch_free(status == CHSINK_OK ? batch : &converted);
    if (status == CHSINK_OK) *batch = converted;
    return status;
}

size_t chs_batch_find_changed_column(const chs_batch *batch, const chs_schema *schema) {
    for (size_t i = 0; i < chs_string_list_get_count(&batch->column_names); i++) {
        const chs_schema_column *column =
            chs_schema_find_column(schema, chs_string_list_get(&batch->column_names, i));
        if (column == NULL ||
            (i < chs_string_list_get_count(&batch->column_types) &&
             strcmp(column->type_name, chs_string_list_get(&batch->column_types, i)) != 0))
            return i;
    }
    return SIZE_MAX;
}
