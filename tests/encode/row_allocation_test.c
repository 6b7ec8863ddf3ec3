/*
 * Fails each allocation between creating a schema and writing a block's JSON. Each failure must
 * produce CHSINK_ERR_NO_MEMORY, with no leak or wrong output.
 */
#include "support/allocator.h"
#include "support/encoding.h"
#include "support/segments.h"

enum { FIELD_COUNT = 7, ROW_COUNT = 3 };

static const chs_schema_column columns[] = {
    {"l", "LowCardinality(String)", .default_kind = CHS_COLUMN_DEFAULT},
    {"m", "Map(LowCardinality(Int8), Tuple(a Enum8('x' = 1), b Nullable(String)))",
     .default_kind = CHS_COLUMN_ORDINARY},
    {"v", "Variant(Array(Int8), String)", .default_kind = CHS_COLUMN_ORDINARY},
    {"d", "Dynamic", .default_kind = CHS_COLUMN_ORDINARY},
    {"j", "JSON", .default_kind = CHS_COLUMN_DEFAULT},
    {"n.x", "Array(Int8)", .default_kind = CHS_COLUMN_ORDINARY},
    {"n.y", "Array(String)", .default_kind = CHS_COLUMN_ORDINARY},
    {"i", "Int8", .default_kind = CHS_COLUMN_ORDINARY}};
static const char *const names[FIELD_COUNT] = {"l", "m", "v", "d", "j", "n", "i"};

static chsink_error error;

typedef struct pipeline_state {
    chs_schema *schema;
    chs_encoder *encoder;
    chs_block *blocks[3];
    chs_buffer segments;
    chs_buffer bytes;
    chs_buffer json;
} pipeline_state;

static chsink_status round_trip_block(pipeline_state *pipeline) {
    chs_buffer_clear(&pipeline->segments);
    chs_buffer_clear(&pipeline->bytes);
    CHS_TRY(chs_block_encode(pipeline->blocks[0], &pipeline->segments, &error));
    append_segments(&pipeline->bytes, &pipeline->segments);
    CHS_TRY(chs_buffer_get_status(&pipeline->bytes, &error));
    CHS_TRY(chs_block_decode(chs_buffer_get_bytes(&pipeline->bytes), &pipeline->blocks[1], &error));
    CHS_TRY(chs_block_copy_rows(pipeline->blocks[1], NULL, 1, pipeline->schema,
                                &pipeline->blocks[2], &error));
    return chs_block_write_row_json(pipeline->blocks[2], 0, &pipeline->json, &error);
}

static void free_blocks(pipeline_state *pipeline) {
    for (size_t i = 0; i < COUNT_OF(pipeline->blocks); i++) {
        chs_block_free(pipeline->blocks[i]);
        pipeline->blocks[i] = NULL;
    }
}

static chsink_status run_pipeline(pipeline_state *pipeline, const arrow *batch) {
    CHS_TRY(chs_schema_new("t", columns, COUNT_OF(columns), &(chs_value_rules){0}, NULL, NULL,
                           &pipeline->schema, &error));
    chs_encoder_options options = {.max_rows = 10, .max_bytes = 10000, .max_row_bytes = 1000};
    CHS_TRY(chs_encoder_new(pipeline->schema, &options, &pipeline->encoder, &error));
    size_t row_count = 0;
    size_t appended_count = 0;
    chs_encoder_stop_reason stop_reason = CHS_ENCODER_INPUT_CONSUMED;
    chs_encoder_input input = {.arrow_schema = &batch->schema, .arrow_array = &batch->array};
    CHS_TRY(chs_encoder_bind(pipeline->encoder, &input, &row_count, &error));
    chsink_status status = chs_encoder_append_rows(pipeline->encoder, 0, row_count, &appended_count,
                                                   &stop_reason, &error);
    if (status != CHSINK_ERR_BAD_ROW) return status;
    chs_buffer_append_string(&pipeline->json, error.message);
    CHS_TRY(chs_encoder_write_row_json(pipeline->encoder, appended_count, &pipeline->json, &error));
    while ((pipeline->blocks[0] = chs_encoder_take_block(pipeline->encoder)) != NULL) {
        CHS_TRY(round_trip_block(pipeline));
        free_blocks(pipeline);
    }
    return CHSINK_OK;
}

static void test_each_allocation_failure_is_reported(void **state) {
    (void)state;
    static const char expected[] =
        "t.i: 300 does not fit Int8."
        "{\"l\":\"z\",\"m\":null,\"v\":null,\"d\":null,\"j\":{},\"n.x\":[1],\"n.y\":[2],\"i\":300}"
        "{\"l\":\"k\",\"m\":{\"1\":{\"a\":\"x\",\"b\":null}},\"v\":[1],\"d\":[1,\"a\"],\"j\":{"
        "\"k\":1},\"n.x\":[1],\"n.y\":[\"2\"],\"i\":1}"
        "{\"l\":null,\"m\":{},\"v\":\"5\",\"d\":5,\"n.x\":[],\"n.y\":[],\"i\":2}";
    /* clang-format off */
    const chsink_value rows[ROW_COUNT * FIELD_COUNT] = {
        V_STRING("k"), V_MAP(V_INT(1), V_MAP(V_STRING("a"), V_INT(1))), V_LIST(V_INT(1)),
            V_JSON("[1,\"a\"]"), V_MAP(V_STRING("k"), V_INT(1)), V_LIST(V_LIST(V_INT(1), V_INT(2))),
            V_INT(1),
        V_NULL, V_NULL, V_INT(5), V_INT(5), V_NULL, V_NULL, V_INT(2),
        V_STRING("z"), V_NULL, V_NULL, V_NULL, V_JSON("{}"), V_LIST(V_LIST(V_INT(1), V_INT(2))),
            V_INT(300)};
    /* clang-format on */
    const arrow *batch = arrow_from_rows(names, FIELD_COUNT, rows, ROW_COUNT, true);
    long allowed_count = 0;
    for (bool has_failed = true; has_failed; allowed_count++) {
        pipeline_state pipeline = {0};
        allocations_until_failure = allowed_count;
        chsink_status status = run_pipeline(&pipeline, batch);
        has_failed = allocations_until_failure < 0;
        allocations_until_failure = -1;
        if (status == CHSINK_OK)
            assert_string_equal(chs_buffer_get_string(&pipeline.json), expected);
        else if (!has_failed || status != CHSINK_ERR_NO_MEMORY)
            fail_msg("allocation %ld: %s", allowed_count, error.message);
        free_blocks(&pipeline);
        chs_encoder_free(pipeline.encoder);
        chs_schema_release(pipeline.schema);
        chs_buffer_free(&pipeline.segments);
        chs_buffer_free(&pipeline.bytes);
        chs_buffer_free(&pipeline.json);
    }
    assert_true(allowed_count > 100);
    arrow_release_all();
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_allocation_failure_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
