/*
 * Native layout of a block:
 *   column count   varint
 *   row count      varint
 *   for each column:
 *     name         varint size, bytes
 *     type name    varint size, bytes
 *     prefix       see the type's codec; omitted if there are no rows
 *     data         see the type's codec
 * All fixed-width numbers in Native are little-endian.
 */
#include <stdlib.h>

#include "base/vector.h"
#include "format/native/codec.h"
#include "format/native/mutable_block.h"

typedef struct column_entry {
    const chs_schema_column *column;
    size_t header_end; /* offset in `headers` */
} column_entry;

struct chs_block {
    chs_schema *schema; /* NULL in a decoded block, whose schema columns are in `arena` */
    chs_arena arena;
    size_t row_count;
    size_t column_count;
    CHS_VECTOR(column_entry) entries;
    CHS_VECTOR(chs_column) columns;
    chs_buffer headers; /* each column's encoded name and type name */
    uint8_t encoded_counts[2 * CHS_MAX_VARINT_SIZE];
};

static size_t get_header_start(const chs_block *block, size_t column_index) {
    return column_index > 0 ? block->entries.items[column_index - 1].header_end : 0;
}

chs_column *chs_block_get_columns(chs_block *block) { return block->columns.items; }

chsink_status chs_block_new(chs_schema *schema, chs_block **block, chsink_error *error) {
    *block = calloc(1, sizeof **block);
    if (*block == NULL) return chs_fail_no_memory(error);
    if (schema != NULL) (*block)->schema = chs_schema_retain(schema);
    return CHSINK_OK;
}

void chs_block_truncate_columns(chs_block *block, size_t column_count) {
    while (block->column_count > column_count)
        chs_column_free(&block->columns.items[--block->column_count]);
    chs_vector_truncate(&block->entries, block->column_count);
    chs_vector_truncate(&block->columns, block->column_count);
    block->headers.size = get_header_start(block, block->column_count);
}

void chs_block_free(chs_block *block) {
    if (block == NULL) return;
    chs_block_truncate_columns(block, 0);
    chs_vector_free(&block->entries);
    chs_vector_free(&block->columns);
    chs_buffer_free(&block->headers);
    chs_arena_free(&block->arena);
    chs_schema_release(block->schema);
    free(block);
}

static bool add_column(chs_block *block, const chs_schema_column *schema_column,
                       const chs_type *type) {
    chs_write_string(&block->headers, chs_string_to_bytes(schema_column->name));
    chs_write_string(&block->headers, chs_string_to_bytes(type->name));
    chs_column column;
    if (!chs_column_init(&column, type) || block->headers.has_failed ||
        !chs_buffer_reserve(&block->entries.buffer, sizeof(column_entry)) ||
        !chs_buffer_reserve(&block->columns.buffer, sizeof column)) {
        chs_column_free(&column);
        chs_block_truncate_columns(block, block->column_count);
        return false;
    }
    chs_vector_push(&block->entries, (column_entry){schema_column, block->headers.size});
    chs_vector_push(&block->columns, column);
    block->column_count++;
    return true;
}

chsink_status chs_block_add_column(chs_block *block, const chs_schema_column *column,
                                   bool is_null_default, chsink_error *error) {
    const chs_type *type =
        is_null_default ? chs_schema_get_null_as_default_type(block->schema, column) : NULL;
    return chs_block_add_column_with_type(block, column, type != NULL ? type : column->type, error);
}

chsink_status chs_block_add_column_with_type(chs_block *block, const chs_schema_column *column,
                                             const chs_type *type, chsink_error *error) {
    return add_column(block, column, type) ? CHSINK_OK : chs_fail_no_memory(error);
}

chsink_status chs_block_new_like(const chs_block *source, chs_block **block, chsink_error *error) {
    CHS_TRY(chs_block_new(source->schema, block, error));
    for (size_t i = 0; i < source->column_count; i++) {
        if (add_column(*block, source->entries.items[i].column, source->columns.items[i].type))
            continue;
        chs_block_free(*block);
        *block = NULL;
        return chs_fail_no_memory(error);
    }
    return CHSINK_OK;
}

bool chs_block_has_same_columns(const chs_block *block, const chs_block *other) {
    bool is_same = block->column_count == other->column_count;
    for (size_t i = 0; is_same && i < block->column_count; i++)
        is_same = block->entries.items[i].column == other->entries.items[i].column &&
                  block->columns.items[i].type == other->columns.items[i].type;
    return is_same;
}

void chs_block_set_row_count(chs_block *block, size_t row_count) { block->row_count = row_count; }

void chs_block_reset(chs_block *block) {
    for (size_t i = 0; i < block->column_count; i++) chs_column_reset(&block->columns.items[i]);
    block->row_count = 0;
}

size_t chs_block_get_row_count(const chs_block *block) { return block->row_count; }

size_t chs_block_get_column_count(const chs_block *block) { return block->column_count; }

const chs_schema_column *chs_block_get_schema_column(const chs_block *block, size_t column_index) {
    return block->entries.items[column_index].column;
}

size_t chs_block_get_memory_size(const chs_block *block) {
    size_t size = sizeof *block + block->entries.buffer.capacity + block->headers.capacity;
    for (size_t i = 0; i < block->column_count; i++)
        size += chs_column_get_memory_size(&block->columns.items[i]);
    return size;
}

void chs_block_encode_counts(chs_block *block, size_t row_count, chs_native_writer *writer) {
    uint8_t *end =
        chs_store_varint(chs_store_varint(block->encoded_counts, block->column_count), row_count);
    chs_native_write_bytes(writer, block->encoded_counts, (size_t)(end - block->encoded_counts));
}

void chs_block_encode_column_header(const chs_block *block, size_t column_index,
                                    chs_native_writer *writer) {
    size_t start = get_header_start(block, column_index);
    chs_native_write_bytes(writer, block->headers.data + start,
                           get_header_start(block, column_index + 1) - start);
}

static void encode_block(chs_block *block, size_t row_count, chs_native_writer *writer) {
    chs_block_encode_counts(block, row_count, writer);
    for (size_t i = 0; i < block->column_count; i++) {
        chs_block_encode_column_header(block, i, writer);
        chs_column *column = &block->columns.items[i];
        writer->has_failed |= column->row_count != row_count;
        if (row_count == 0) continue;
        /* chsink_write_row measures the block after each row, so most columns get a shortcut. */
        if (chs_get_column_codec(column->type)->codec_class == CHS_FIXED_WIDTH_CODEC ||
            column->type->id == CHS_TYPE_STRING) {
            chs_native_write_buffer(writer, &column->data);
            continue;
        }
        chs_column_encode_prefix(column, writer);
        chs_column_encode_data(column, writer);
    }
}

bool chs_block_get_encoded_size(chs_block *block, size_t row_count, size_t *size) {
    chs_native_writer writer = {.mode = CHS_NATIVE_MEASURE};
    encode_block(block, row_count, &writer);
    *size = writer.size;
    return !writer.has_failed;
}

chsink_status chs_block_encode(chs_block *block, chs_buffer *segments, chsink_error *error) {
    chs_native_writer writer = {.mode = CHS_NATIVE_WRITE, .segments = segments};
    encode_block(block, block->row_count, &writer);
    return writer.has_failed ? chs_fail_no_memory(error) : chs_buffer_get_status(segments, error);
}

static bool decode_column(chs_block *block, chs_native_reader *reader) {
    chsink_bytes name = chs_read_string(&reader->input);
    chs_type *type = NULL;
    chsink_error parse_error;
    chsink_status status =
        chs_type_parse(chs_read_string(&reader->input), &block->arena, &type, &parse_error);
    if (!chs_native_check_allocation(reader, status != CHSINK_ERR_NO_MEMORY) || type == NULL)
        return false;
    chs_schema_column *schema_column = chs_arena_alloc(&block->arena, 1, sizeof *schema_column);
    if (!chs_native_check_allocation(reader, schema_column != NULL)) return false;
    *schema_column = (chs_schema_column){
        .name = chs_arena_copy_string(&block->arena, name), .type_name = type->name, .type = type};
    if (!chs_native_check_allocation(reader, schema_column->name != NULL &&
                                                 add_column(block, schema_column, type)))
        return false;
    chs_column *column = &block->columns.items[block->column_count - 1];
    chs_column_use_pages(column);
    return block->row_count == 0 || (chs_column_decode_prefix(column, reader) &&
                                     chs_column_decode_data(column, block->row_count, reader));
}

chsink_status chs_block_decode(chsink_bytes native, chs_block **block, chsink_error *error) {
    CHS_TRY(chs_block_new(NULL, block, error));
    chs_native_reader reader = {.input = chs_make_reader(native)};
    uint64_t column_count = chs_read_varint(&reader.input);
    (*block)->row_count = chs_read_varint(&reader.input);
    bool is_valid = (*block)->row_count <= UINT32_MAX;
    for (uint64_t i = 0; is_valid && i < column_count; i++)
        is_valid = decode_column(*block, &reader);
    if (is_valid && !reader.input.has_failed && reader.input.remaining_bytes == 0) return CHSINK_OK;
    chs_block_free(*block);
    *block = NULL;
    if (reader.is_out_of_memory) return chs_fail_no_memory(error);
    return chs_fail(error, CHSINK_ERR_IO, "A Native block is corrupt near byte %zu of %zu.",
                    native.size - reader.input.remaining_bytes, native.size);
}
