/* block.c describes the layout. */
#include "format/native/block_reader.h"

#include <stdlib.h>

#include "format/native/row_access.h"
#include "format/native/serialization.h"

enum { MAX_BLOCK_BYTES = 1 << 30, MAX_COLUMN_COUNT = 100000, MAX_NAME_BYTES = 16 << 20 };

typedef struct column_header {
    chsink_bytes encoded; /* the name and the type name, which each block must repeat */
    size_t previous_size; /* of the column in the previous block */
} column_header;

struct chs_block_reader {
    chs_read_function read;
    void *context;
    chs_buffer input;
    size_t offset; /* of the first byte in `input` that is not decoded */
    bool has_input_ended;

    chs_arena arena;
    column_header *headers;
    chs_decoded_block block;
    uint64_t next_row_count; /* from the counts that follow `block` */
    bool has_next_block;
    bool has_started;
};

chs_block_reader *chs_block_reader_new(chs_read_function read, void *context) {
    chs_block_reader *reader = malloc(sizeof *reader);
    if (reader != NULL) *reader = (chs_block_reader){.read = read, .context = context};
    return reader;
}

void chs_block_reader_free(chs_block_reader *reader) {
    if (reader == NULL) return;
    for (size_t i = 0; i < reader->block.column_count; i++)
        chs_column_free(&reader->block.columns[i]);
    chs_arena_free(&reader->arena);
    chs_buffer_free(&reader->input);
    free(reader);
}

static size_t get_available_size(const chs_block_reader *reader) {
    return reader->input.size - reader->offset;
}

static chs_reader view_input(const chs_block_reader *reader) {
    size_t size = get_available_size(reader);
    return chs_make_reader(size > 0 ? (chsink_bytes){reader->input.data + reader->offset, size}
                                    : (chsink_bytes){"", 0});
}

static void consume_input(chs_block_reader *reader, const chs_reader *input) {
    size_t size = get_available_size(reader) - input->remaining_bytes;
    reader->offset += size;
    reader->block.encoded_size += size;
}

/* Reads until `min_size` bytes are available, or the input ends. */
static chsink_status fill_input(chs_block_reader *reader, size_t min_size, chsink_error *error) {
    size_t available_size = get_available_size(reader);
    if (available_size >= min_size || reader->has_input_ended) return CHSINK_OK;
    if (reader->offset > 0)
        memmove(reader->input.data, reader->input.data + reader->offset, available_size);
    reader->input.size = available_size;
    reader->offset = 0;
    while (reader->input.size < min_size && !reader->has_input_ended) {
        size_t old_size = reader->input.size;
        CHS_TRY(reader->read(reader->context, &reader->input, error));
        CHS_TRY(chs_buffer_get_status(&reader->input, error));
        reader->has_input_ended = reader->input.size == old_size;
    }
    return CHSINK_OK;
}

static chsink_status fail_corrupt(const char *part, chsink_error *error) {
    return chs_fail(error, CHSINK_ERR_IO, "The response is not valid Native at %s.", part);
}

/* Doubles the available input, so that the repeated decoding takes linear time. */
static chsink_status extend_input(chs_block_reader *reader, chsink_error *error) {
    if (reader->has_input_ended)
        return chs_fail(error, CHSINK_ERR_UNAVAILABLE, "The response ends inside a Native block.");
    size_t available_size = get_available_size(reader);
    size_t used_size = reader->block.encoded_size + available_size;
    if (used_size >= MAX_BLOCK_BYTES)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "A block of the response exceeds 1 GiB. Lower "
                        "clickhouse.server.max_block_size.");
    size_t extra_size = available_size + 1;
    if (extra_size > MAX_BLOCK_BYTES - used_size) extra_size = MAX_BLOCK_BYTES - used_size;
    return fill_input(reader, available_size + extra_size, error);
}

static chsink_status allocate_columns(chs_block_reader *reader, uint64_t count,
                                      chsink_error *error) {
    if (count == 0 || count > MAX_COLUMN_COUNT) return fail_corrupt("the column count", error);
    chs_decoded_block *block = &reader->block;
    reader->headers = chs_arena_alloc(&reader->arena, count, sizeof *reader->headers);
    block->columns = chs_arena_alloc(&reader->arena, count, sizeof *block->columns);
    block->names = (const char **)chs_arena_alloc(&reader->arena, count, sizeof *block->names);
    if (reader->headers == NULL || block->columns == NULL || block->names == NULL)
        return chs_fail_no_memory(error);
    block->column_count = count;
    return CHSINK_OK;
}

/* Reads the counts of the next block, if there is one. */
static chsink_status read_counts(chs_block_reader *reader, chsink_error *error) {
    CHS_TRY(fill_input(reader, 1, error));
    reader->has_next_block = get_available_size(reader) > 0;
    while (reader->has_next_block) {
        chs_reader input = view_input(reader);
        uint64_t column_count = chs_read_varint(&input);
        reader->next_row_count = chs_read_varint(&input);
        if (input.has_failed && get_available_size(reader) < (size_t)2 * CHS_MAX_VARINT_SIZE) {
            CHS_TRY(extend_input(reader, error));
            continue;
        }
        consume_input(reader, &input);
        if (input.has_failed || reader->next_row_count > MAX_BLOCK_BYTES)
            return fail_corrupt("the row count", error);
        if (reader->block.column_count == 0) return allocate_columns(reader, column_count, error);
        if (column_count != reader->block.column_count)
            return fail_corrupt("the column count", error);
        break;
    }
    return CHSINK_OK;
}

static chsink_status read_first_header(chs_block_reader *reader, size_t index,
                                       chsink_error *error) {
    chs_reader input = view_input(reader);
    chsink_bytes name = chs_read_string(&input);
    chsink_bytes type_name = chs_read_string(&input);
    while (input.has_failed) {
        if (get_available_size(reader) > MAX_NAME_BYTES) return fail_corrupt("a name", error);
        CHS_TRY(extend_input(reader, error));
        input = view_input(reader);
        name = chs_read_string(&input);
        type_name = chs_read_string(&input);
    }
    chsink_bytes encoded = {view_input(reader).cursor,
                            get_available_size(reader) - input.remaining_bytes};
    encoded.data = chs_arena_copy_string(&reader->arena, encoded);
    reader->headers[index].encoded = encoded;
    const char *copied_name = chs_arena_copy_string(&reader->arena, name);
    if (encoded.data == NULL || copied_name == NULL) return chs_fail_no_memory(error);
    reader->block.names[index] = copied_name;
    chs_type *type = NULL;
    chsink_status status = chs_type_parse_result(type_name, &reader->arena, &type, error);
    if (status == CHSINK_ERR_SCHEMA) chs_error_prepend(error, "Column %.200s: ", copied_name);
    CHS_TRY(status);
    return chs_column_init(&reader->block.columns[index], type) ? CHSINK_OK
                                                                : chs_fail_no_memory(error);
}

/* Checks the header of a column without consuming it. */
static chsink_status check_header(chs_block_reader *reader, size_t index, chsink_error *error) {
    if (reader->block.columns[index].type == NULL) return read_first_header(reader, index, error);
    chsink_bytes expected = reader->headers[index].encoded;
    while (get_available_size(reader) < expected.size) CHS_TRY(extend_input(reader, error));
    if (memcmp(view_input(reader).cursor, expected.data, expected.size) == 0) return CHSINK_OK;
    return fail_corrupt("a column's name or type", error);
}

static chsink_status fail_column(const chs_decoded_block *block, size_t index,
                                 chsink_error *error) {
    const char *type_name = block->columns[index].type->name;
    chs_error_set(error, CHSINK_ERR_IO, "Cannot decode the column %.200s of type %.200s.",
                  block->names[index], type_name);
    if (strstr(type_name, "JSON") != NULL)
        chs_error_append(error, " JSON needs output_format_native_write_json_as_string=1 (24.10).");
    if (strstr(type_name, "Dynamic") != NULL)
        chs_error_append(error,
                         " A Dynamic with more than max_types types needs "
                         "output_format_native_use_flattened_dynamic_and_json_serialization=1 "
                         "(25.6), or else toString() in the query.");
    return CHSINK_ERR_IO;
}

static chsink_status read_column(chs_block_reader *reader, size_t index, chsink_error *error) {
    column_header *header = &reader->headers[index];
    chs_column *column = &reader->block.columns[index];
    CHS_TRY(check_header(reader, index, error));
    reader->offset += header->encoded.size;
    size_t row_count = reader->block.row_count;
    if (row_count == 0) return CHSINK_OK;
    /* Blocks have similar sizes, so the first attempt then usually succeeds. */
    CHS_TRY(fill_input(reader, header->previous_size + header->previous_size / 16, error));
    for (;;) {
        chs_column_reset(column);
        chs_native_reader native = {.input = view_input(reader)};
        bool is_decoded = chs_column_decode_prefix(column, &native) &&
                          chs_column_decode_data(column, row_count, &native);
        if (native.is_out_of_memory) return chs_fail_no_memory(error);
        if (!native.input.has_failed) {
            if (!is_decoded) return fail_column(&reader->block, index, error);
            header->previous_size = get_available_size(reader) - native.input.remaining_bytes;
            consume_input(reader, &native.input);
            return chs_column_build_row_index(column) ? CHSINK_OK : chs_fail_no_memory(error);
        }
        CHS_TRY(extend_input(reader, error));
    }
}

chsink_status chs_block_reader_read(chs_block_reader *reader, const chs_decoded_block **block,
                                    chsink_error *error) {
    *block = &reader->block;
    if (!reader->has_started) CHS_TRY(read_counts(reader, error));
    reader->has_started = true;
    reader->block.row_count = 0;
    while (reader->has_next_block && reader->block.row_count == 0) {
        reader->block.row_count = reader->next_row_count;
        reader->block.encoded_size = 0;
        for (size_t i = 0; i < reader->block.column_count; i++)
            CHS_TRY(read_column(reader, i, error));
        /*
         * The text of an exception can complete a partly written block, so a block is valid only
         * if another one or the end of the input follows it.
         */
        CHS_TRY(read_counts(reader, error));
        if (reader->has_next_block) CHS_TRY(check_header(reader, 0, error));
    }
    return CHSINK_OK;
}
