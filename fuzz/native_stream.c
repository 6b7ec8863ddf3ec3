/*
 * Any input is either rejected, or decodes to valid Arrow batches whose rows do not depend on how
 * the input is cut into reads. The first byte selects a header to prepend, the second a type to
 * convert to, and the third the size of a read.
 */
#include <stdlib.h>

#include "format/native/block_reader.h"
#include "read/export/batch_builder.h"
#include "types/values/json.h"

static const char *const types[] = {"String",
                                    "Int256",
                                    "Nullable(UInt64)",
                                    "BFloat16",
                                    "Decimal(38, 9)",
                                    "DateTime64(4)",
                                    "Time64(3)",
                                    "Date32",
                                    "Nullable(IPv6)",
                                    "Nullable(Nothing)",
                                    "Enum8('a' = 1)",
                                    "JSON",
                                    "Dynamic",
                                    "LowCardinality(Nullable(Int16))",
                                    "Array(LowCardinality(Nullable(String)))",
                                    "Map(UUID, Array(Bool))",
                                    "Tuple(a Tuple(), b FixedString(2))",
                                    "Variant(Array(Dynamic), Bool, String)"};
static const char *const formats[] = {"n",          "n",   "n",   "u",   "z",    "w:2",
                                      "b",          "c",   "L",   "f",   "g",    "d:5,2,32",
                                      "d:76,9,256", "tdD", "ttm", "tDn", "tsn:", "tss:UTC"};
enum {
    TYPE_COUNT = sizeof types / sizeof *types,
    FORMAT_COUNT = sizeof formats / sizeof *formats,
    CONTROL_BYTES = 3
};

static chsink_error error;

typedef struct chunked_input {
    chs_reader reader;
    size_t chunk_size;
} chunked_input;

static chsink_status read_chunk(void *context, chs_buffer *output, chsink_error *unused) {
    (void)unused;
    chunked_input *input = context;
    size_t size = input->reader.remaining_bytes;
    chsink_bytes chunk =
        chs_read_bytes(&input->reader, size < input->chunk_size ? size : input->chunk_size);
    chs_buffer_append(output, chunk.data, chunk.size);
    return CHSINK_OK;
}

static void append_rows(const chs_field *batch_field, struct ArrowArray *batch, chs_buffer *rows) {
    struct ArrowSchema schema;
    chs_arena arena = {0};
    chs_buffer signature = {0};
    chs_arrow_view view;
    if (chs_field_export_schema(batch_field, &schema, &error) != CHSINK_OK) abort();
    /* Only a schema's depth, which the import limits, may make the batch invalid. */
    if (chs_arrow_import(&schema, batch, &arena, &signature, &view, &error) != CHSINK_OK) {
        if (strstr(error.message, "nested") == NULL) abort();
        view.length = 0;
    }
    for (size_t row = 0; row < view.length; row++) {
        chsink_value value;
        if (!chs_arrow_get_value(&view, row, &arena, &value)) abort();
        (void)chs_json_write_value(rows, &value);
    }
    chs_buffer_free(&signature);
    chs_arena_free(&arena);
    schema.release(&schema);
    batch->release(batch);
}

static void convert_column(const chs_decoded_block *block, size_t index, const char *format,
                           chs_buffer *rows) {
    struct ArrowSchema requested = {.format = format, .flags = ARROW_FLAG_NULLABLE};
    chs_arena arena = {0};
    chs_field field;
    chs_field batch_field = chs_make_batch_field(&field, 1);
    const chs_column *column = &block->columns[index];
    if (chs_field_init(&field, "v", column->type, &requested, &arena, &error) == CHSINK_OK) {
        chs_batch_builder *builder = chs_batch_builder_new(&batch_field);
        size_t half = block->row_count / 2;
        struct ArrowArray batch;
        if (chs_batch_builder_append(builder, column, half, block->row_count - half, &error) ==
                CHSINK_OK &&
            chs_batch_builder_append(builder, column, 0, half, &error) == CHSINK_OK &&
            chs_batch_builder_finish(builder, &batch, &error) == CHSINK_OK)
            append_rows(&batch_field, &batch, rows);
        chs_batch_builder_free(builder);
    }
    chs_arena_free(&arena);
}

static bool decode_stream(const chs_buffer *native, size_t chunk_size, const char *format,
                          chs_buffer *rows) {
    chunked_input input = {chs_make_reader(chs_buffer_get_bytes(native)), chunk_size};
    chs_block_reader *reader = chs_block_reader_new(read_chunk, &input);
    const chs_decoded_block *block = NULL;
    chsink_status status = CHSINK_OK;
    while ((status = chs_block_reader_read(reader, &block, &error)) == CHSINK_OK &&
           block->row_count > 0)
        for (size_t i = 0; i < block->column_count; i++) convert_column(block, i, format, rows);
    chs_block_reader_free(reader);
    return status == CHSINK_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < CONTROL_BYTES) return 0;
    chs_buffer native = {0};
    /* A header for two rows is followed by the same block again. */
    for (int copy = 0; copy < (data[0] < 200 ? 2 : 1); copy++) {
        if (data[0] < 200) {
            chs_buffer_append_string(&native, "\1\2\1v");
            chs_write_string(&native, chs_string_to_bytes(types[data[0] % TYPE_COUNT]));
        }
        chs_buffer_append(&native, data + CONTROL_BYTES, size - CONTROL_BYTES);
    }
    const char *format = formats[data[1] % FORMAT_COUNT];
    chs_buffer rows = {0};
    chs_buffer chunked_rows = {0};
    if (decode_stream(&native, SIZE_MAX, format, &rows) !=
            decode_stream(&native, (size_t)data[2] + 1, format, &chunked_rows) ||
        strcmp(chs_buffer_get_string(&rows), chs_buffer_get_string(&chunked_rows)) != 0)
        abort();
    chs_buffer_free(&rows);
    chs_buffer_free(&chunked_rows);
    chs_buffer_free(&native);
    return 0;
}
