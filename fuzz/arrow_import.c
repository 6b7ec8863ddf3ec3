/*
 * An Arrow array is either rejected, or read within its buffers, and its columnar encoding equals
 * the encoding of its rows as values. The first byte selects the table; the rest builds the array.
 *
 * The C Data Interface does not pass buffer sizes, so each buffer is allocated with exactly the
 * size that the array implies. Offsets, indexes, type ids and child lengths are arbitrary.
 */
#include <stdio.h>

#include "format/arrow/format.h"
#include "text_table.h"
#include "write/encode/encoder.h"

enum { MAX_DEPTH = 4, MAX_BUFFER_COUNT = 4, MAX_CHILD_COUNT = 3, VIEW_DATA_BYTES = 32 };

/* clang-format off */
/* Each is a format string and, after a space, an optional extension name. */
static const char *const TYPES[] = {
    "n", "b", "c", "C", "s", "S", "i", "I", "l", "L", "e", "f", "g",
    "u", "U", "z", "Z", "vu", "vz", "w:0", "w:3", "w:16",
    "d:9,2,32", "d:18,4,64", "d:38,-2", "d:76,40,256", "d:1,2000000000",
    "tdD", "tdm", "tts", "ttn", "tDm", "tss:", "tsm:UTC", "tsn:",
    "+l", "+L", "+w:0", "+w:2", "+m", "+s", "+ud:0,1", "+ud:2,0,1", "+us:0,1",
    "w:16 chsink.instant", "w:16 chsink.datetime", "z chsink.decimal", "n chsink.default",
    "z chsink.ip", "w:4 chsink.ip", "w:16 arrow.uuid", "c arrow.bool8", "u arrow.json",
    "i arrow.json", "u unknown", "tin", "w:-1", "d:9", "+ud:128", ""};
/* clang-format on */

typedef struct arrow_node {
    struct ArrowSchema schema;
    struct ArrowArray array;
    const void *buffers[MAX_BUFFER_COUNT];
    struct ArrowSchema *child_schemas[MAX_CHILD_COUNT];
    struct ArrowArray *child_arrays[MAX_CHILD_COUNT];
} arrow_node;

typedef struct array_builder {
    const uint8_t *input;
    size_t input_size;
    size_t position;
    chs_buffer allocations; /* of void *; not an arena, which would hide overruns from ASan */
} array_builder;

/* Repeats the input after its end, so that a short one also builds a varied array. */
static uint8_t read_byte(array_builder *builder) {
    return builder->input[builder->position++ % builder->input_size];
}

/* Returns a number from 0 to `limit` - 1 or, rarely, -1. */
static int read_small_number(array_builder *builder, int limit) {
    uint8_t byte = read_byte(builder);
    return byte == UINT8_MAX ? -1 : byte % limit;
}

static void *allocate_zeroed(array_builder *builder, size_t size) {
    void *memory = calloc(size > 0 ? size : 1, 1);
    chs_buffer_append(&builder->allocations, (const void *)&memory, sizeof memory);
    REQUIRE(memory != NULL && !builder->allocations.has_failed);
    return memory;
}

static uint8_t *read_buffer(array_builder *builder, size_t size) {
    uint8_t *buffer = allocate_zeroed(builder, size);
    for (size_t i = 0; i < size; i++) buffer[i] = read_byte(builder);
    return buffer;
}

/* Returns `count` integers of `width` bytes: small numbers, or their running sum. */
static uint8_t *read_integers(array_builder *builder, size_t count, size_t width, int limit,
                              bool is_cumulative, size_t *max_value) {
    uint8_t *buffer = allocate_zeroed(builder, count * width);
    int64_t value = 0;
    for (size_t i = 0; i < count; i++) {
        value = (is_cumulative ? value : 0) + read_small_number(builder, limit);
        memcpy(buffer + i * width, &value, width);
        if (value > (int64_t)*max_value) *max_value = (size_t)value;
    }
    return buffer;
}

static void set_type(array_builder *builder, const char *type, struct ArrowSchema *schema) {
    const char *separator = strchr(type, ' ');
    size_t format_size = separator != NULL ? (size_t)(separator - type) : strlen(type);
    schema->format = memcpy(allocate_zeroed(builder, format_size + 1), type, format_size);
    if (separator == NULL) return;
    const char *const key_and_value[] = {"ARROW:extension:name", separator + 1};
    chs_buffer metadata = {0};
    chs_buffer_append(&metadata, &(int32_t){1}, sizeof(int32_t));
    for (size_t i = 0; i < 2; i++) {
        chs_buffer_append(&metadata, &(int32_t){(int32_t)strlen(key_and_value[i])},
                          sizeof(int32_t));
        chs_buffer_append_string(&metadata, key_and_value[i]);
    }
    schema->metadata =
        memcpy(allocate_zeroed(builder, metadata.size), metadata.data, metadata.size);
    chs_buffer_free(&metadata);
}

static void append_buffer(arrow_node *node, const void *buffer) {
    node->buffers[node->array.n_buffers++] = buffer;
}

/* Builds the buffers for `row_count` rows. Returns the length that each child needs. */
static size_t build_buffers(array_builder *builder, const chs_arrow_view *type, size_t row_count,
                            arrow_node *node) {
    size_t width = type->width;
    size_t max_value = 0;
    if (type->layout == CHS_LAYOUT_UNION) {
        append_buffer(node,
                      read_integers(builder, row_count, 1, MAX_CHILD_COUNT, false, &max_value));
        if (width > 0)
            append_buffer(node, read_integers(builder, row_count, width, 8, false, &max_value));
        return row_count;
    }
    size_t bitmap_size = (row_count + 7) / 8;
    append_buffer(node, node->array.null_count != 0 ? read_buffer(builder, bitmap_size) : NULL);
    switch (type->layout) {
    case CHS_LAYOUT_STRUCT: return row_count;
    case CHS_LAYOUT_FIXED_LIST: return row_count * width;
    case CHS_LAYOUT_LIST:
        append_buffer(node, read_integers(builder, row_count + 1, width, 3, true, &max_value));
        return max_value;
    case CHS_LAYOUT_BYTES:
    case CHS_LAYOUT_SCALED_BYTES:
        append_buffer(node, read_integers(builder, row_count + 1, width, 40, true, &max_value));
        append_buffer(node, read_buffer(builder, max_value));
        return 0;
    case CHS_LAYOUT_BYTES_VIEW: {
        static const int64_t data_sizes[] = {VIEW_DATA_BYTES};
        append_buffer(node,
                      read_integers(builder, 4 * row_count, 4, VIEW_DATA_BYTES, false, &max_value));
        append_buffer(node, read_buffer(builder, VIEW_DATA_BYTES));
        append_buffer(node, data_sizes);
        return 0;
    }
    case CHS_LAYOUT_DICTIONARY:
        append_buffer(node, read_integers(builder, row_count, width, 4, false, &max_value));
        return 0;
    case CHS_LAYOUT_BITS: append_buffer(node, read_buffer(builder, bitmap_size)); return 0;
    default: append_buffer(node, read_buffer(builder, row_count * width)); return 0;
    }
}

static arrow_node *create_node(array_builder *builder, const char *type, int64_t length) {
    arrow_node *node = allocate_zeroed(builder, sizeof *node);
    node->schema.children = node->child_schemas;
    node->array =
        (struct ArrowArray){length, .buffers = node->buffers, .children = node->child_arrays};
    set_type(builder, type, &node->schema);
    return node;
}

static void append_child(arrow_node *parent, const char *name, arrow_node *child) {
    child->schema.name = name;
    parent->child_schemas[parent->schema.n_children++] = &child->schema;
    parent->child_arrays[parent->array.n_children++] = &child->array;
}

/* The length is `min_length`, slightly more or, rarely, one less. */
static arrow_node *build_array(array_builder *builder, size_t min_length, unsigned depth) {
    const char *type_text = TYPES[read_byte(builder) % (sizeof TYPES / sizeof *TYPES)];
    arrow_node *node =
        create_node(builder, type_text, (int64_t)min_length + read_small_number(builder, 3));
    uint8_t flags = read_byte(builder);
    node->array.offset = flags & 7;
    node->array.null_count = flags & 8 ? -1 : 0;
    chs_arrow_view type = {0};
    chs_arrow_parse_format(&node->schema, chs_arrow_get_extension_name(&node->schema), &type);
    if (type.layout <= CHS_LAYOUT_ABSENT || node->array.length < 0) return node;
    bool has_dictionary = type.layout == CHS_LAYOUT_INTEGER && flags & 0x10;
    if (has_dictionary) type.layout = CHS_LAYOUT_DICTIONARY;
    size_t child_length =
        build_buffers(builder, &type, (size_t)(node->array.offset + node->array.length), node);
    if (flags >= 0xf0) node->buffers[flags % MAX_BUFFER_COUNT] = NULL;
    if (depth == MAX_DEPTH) return node;
    if (has_dictionary) {
        arrow_node *dictionary = build_array(builder, 2, depth + 1);
        node->schema.dictionary = &dictionary->schema;
        node->array.dictionary = &dictionary->array;
    }
    /* These match the tuple fields in column_types. */
    static const char *const names[MAX_CHILD_COUNT] = {"n", "s", "x"};
    size_t child_count = type.layout >= CHS_LAYOUT_STRUCT ? flags >> 4 & MAX_CHILD_COUNT
                                                          : type.layout >= CHS_LAYOUT_LIST;
    for (size_t i = 0; i < child_count; i++)
        append_child(node, names[i], build_array(builder, child_length, depth + 1));
    return node;
}

/* Returns false if the input's fields are rejected. Skips bad rows. */
static bool append_input(chs_encoder *encoder, const chs_encoder_input *input) {
    chsink_error error;
    size_t row_count = 0;
    if (chs_encoder_bind(encoder, input, &row_count, &error) != CHSINK_OK) return false;
    /* Each call that does not consume the input stops at a bad row. */
    for (size_t row = 0, appended_count = 0; row < row_count; row += appended_count + 1) {
        chs_encoder_stop_reason stop_reason = CHS_ENCODER_INPUT_CONSUMED;
        chsink_status status = chs_encoder_append_rows(encoder, row, row_count - row,
                                                       &appended_count, &stop_reason, &error);
        REQUIRE(status == CHSINK_ERR_BAD_ROW ||
                (status == CHSINK_OK && stop_reason == CHS_ENCODER_INPUT_CONSUMED));
    }
    return true;
}

static void append_rows_as_values(chs_encoder *encoder, const arrow_node *batch) {
    chs_arena arena = {0};
    chs_buffer signature = {0};
    chs_arrow_view view;
    chsink_error error;
    REQUIRE(chs_arrow_import(&batch->schema, &batch->array, &arena, &signature, &view, &error) ==
            CHSINK_OK);
    for (size_t row = 0; row < view.length; row++) {
        chsink_value value;
        REQUIRE(chs_arrow_get_value(view.children, row, &arena, &value));
        (void)append_input(
            encoder, &(chs_encoder_input){
                         .names = column_names, .values = &value, .field_count = 1, .names_id = 1});
    }
    chs_buffer_free(&signature);
    chs_arena_free(&arena);
}

/* Appends the rows of all blocks to `json`. */
static void drain_encoder(chs_encoder *encoder, chs_buffer *json) {
    chsink_error error;
    for (chs_block *block; (block = chs_encoder_take_block(encoder)) != NULL; chs_block_free(block))
        for (size_t row = 0; row < chs_block_get_row_count(block); row++)
            REQUIRE(chs_block_write_row_json(block, row, json, &error) == CHSINK_OK);
}

static void compare_encodings(chs_schema *schema, const arrow_node *batch) {
    const chs_encoder_options options = {
        .max_rows = SIZE_MAX, .max_bytes = SIZE_MAX, .max_row_bytes = SIZE_MAX};
    chs_encoder *encoder = NULL;
    chsink_error error;
    REQUIRE(chs_encoder_new(schema, &options, &encoder, &error) == CHSINK_OK);
    if (append_input(encoder, &(chs_encoder_input){.arrow_schema = &batch->schema,
                                                   .arrow_array = &batch->array})) {
        chs_buffer actual = {0};
        chs_buffer expected = {0};
        drain_encoder(encoder, &actual);
        append_rows_as_values(encoder, batch);
        drain_encoder(encoder, &expected);
        if (strcmp(chs_buffer_get_string(&actual), chs_buffer_get_string(&expected)) != 0) {
            (void)fprintf(stderr, "from values: %s\nfrom Arrow: %s\n",
                          chs_buffer_get_string(&expected), chs_buffer_get_string(&actual));
            abort();
        }
        chs_buffer_free(&actual);
        chs_buffer_free(&expected);
    }
    chs_encoder_free(encoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3) return 0;
    array_builder builder = {.input = data + 2, .input_size = size - 2};
    size_t row_count = data[1] % 20;
    arrow_node *batch = create_node(&builder, "+s", (int64_t)row_count);
    append_buffer(batch, NULL);
    append_child(batch, column_names[0], build_array(&builder, row_count, 0));

    chs_schema *schema = create_fuzz_schema(data[0]);
    compare_encodings(schema, batch);
    chs_schema_release(schema);

    void **allocations = (void **)builder.allocations.data;
    for (size_t i = 0; i < builder.allocations.size / sizeof *allocations; i++)
        free(allocations[i]);
    chs_buffer_free(&builder.allocations);
    return 0;
}
