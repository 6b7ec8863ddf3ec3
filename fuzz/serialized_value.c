/*
 * A chsink.value is either rejected, or gives a block that reads back. The first byte selects the
 * table; the rest is the serialized value.
 */
#include "types/values/serialized_value.h"

#include "text_table.h"
#include "write/encode/encoder.h"

static void encode_value(chs_schema *schema, const chsink_value *value) {
    const chs_encoder_options options = {
        .max_rows = SIZE_MAX, .max_bytes = SIZE_MAX, .max_row_bytes = 1 << 20};
    const chs_encoder_input input = {
        .names = column_names, .values = value, .field_count = 1, .names_id = 1};
    chs_encoder *encoder = NULL;
    chsink_error error;
    size_t row_count = 0;
    chs_encoder_stop_reason stop_reason = CHS_ENCODER_INPUT_CONSUMED;
    REQUIRE(chs_encoder_new(schema, &options, &encoder, &error) == CHSINK_OK);
    if (chs_encoder_bind(encoder, &input, &row_count, &error) == CHSINK_OK &&
        chs_encoder_append_rows(encoder, 0, 1, &row_count, &stop_reason, &error) == CHSINK_OK) {
        chs_block *block = chs_encoder_take_block(encoder);
        if (block != NULL) require_readable_block(block, row_count);
        chs_block_free(block);
    }
    chs_encoder_free(encoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    chs_arena arena = {0};
    chsink_value value;
    REQUIRE(chs_deserialize_value((chsink_bytes){data + 1, size - 1}, &arena, &value));
    chs_schema *schema = create_fuzz_schema(data[0]);
    encode_value(schema, &value);
    chs_schema_release(schema);
    chs_arena_free(&arena);
    return 0;
}
