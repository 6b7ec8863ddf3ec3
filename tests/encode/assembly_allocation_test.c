/*
 * Fails each allocation while rows are gathered, compressed, sorted and assembled into a body. Each
 * failure must produce CHSINK_ERR_NO_MEMORY, with no leak or wrong output.
 */
#include "format/compression.h"
#include "format/native/gather.h"
#include "support/allocator.h"
#include "support/encoding.h"
#include "write/batch/assembly.h"

static chsink_error error;

static chsink_status append_reversed_rows(chs_block *block, chs_block *source) {
    for (size_t i = 0; i < chs_block_get_column_count(source); i++)
        chs_column_gather_rows(&chs_block_get_columns(block)[i], &chs_block_get_columns(source)[i],
                               (uint32_t[]){1, 0}, 2);
    chs_block_set_row_count(block, 2);
    size_t size = 0;
    return chs_block_get_encoded_size(block, 2, &size) ? CHSINK_OK : chs_fail_no_memory(&error);
}

static chsink_status assemble_rows(chs_block *source, chs_assembly *assembly, chs_batch *batch) {
    CHS_TRY(chs_block_new_like(source, &batch->block, &error));
    CHS_TRY(append_reversed_rows(batch->block, source));
    CHS_TRY(chs_compressed_rows_add_block(&assembly->earlier_rows, batch->block, &error));
    CHS_TRY(append_reversed_rows(batch->block, source));
    batch->row_count = 4;
    return chs_assemble_batch(assembly, batch, NULL, NULL, &error);
}

static void assert_sorted_rows(chs_batch *batch) {
    chs_buffer bytes = {0};
    if (batch->block != NULL)
        append_block_bytes(batch->block, &bytes);
    else
        assert_ok(chs_decompress(batch->codec, chs_buffer_get_bytes(&batch->body), batch->size,
                                 &bytes, &error));
    chs_block *block = NULL;
    assert_ok(chs_block_decode(chs_buffer_get_bytes(&bytes), &block, &error));
    chs_buffer_clear(&bytes);
    for (size_t row = 0; row < 4; row++)
        assert_ok(chs_block_write_row_json(block, row, &bytes, &error));
#define FIRST_ROW "{\"k\":\"a\",\"n\":2,\"s\":\"x\",\"l\":[\"p\",null],\"v\":1}"
#define SECOND_ROW "{\"k\":\"b\",\"n\":1,\"s\":\"y\",\"l\":[\"q\"],\"v\":\"w\"}"
    assert_string_equal(chs_buffer_get_string(&bytes), FIRST_ROW FIRST_ROW SECOND_ROW SECOND_ROW);
    chs_block_free(block);
    chs_buffer_free(&bytes);
}

static void test_each_allocation_can_fail(void **state) {
    (void)state;
    encoding *run = encoding_new(SCHEMA("k", "LowCardinality(String)", "n", "Int32", "s", "String",
                                        "l", "Array(LowCardinality(Nullable(String)))", "v",
                                        "Variant(Int8, String)"),
                                 NULL);
    assert_ok(ENCODE(run, INPUT_VALUES, NAMES("k", "n", "s", "l", "v"), V_STRING("a"), V_INT(2),
                     V_STRING("x"), V_LIST(V_STRING("p"), V_NULL), V_INT(1), V_STRING("b"),
                     V_INT(1), V_STRING("y"), V_LIST(V_STRING("q")), V_STRING("w")));
    encoding_finish(run);
    chs_block *source = run->blocks[0];
    for (size_t i = 0; i < chs_block_get_column_count(source); i++)
        assert_true(chs_column_build_row_index(&chs_block_get_columns(source)[i]));
    chs_key_expression *key = NULL;
    assert_ok(chs_key_expression_compile("k, n % 2", run->schema, NULL, NULL, &key, &error));
    for (chs_codec codec = CHS_CODEC_NONE; codec <= CHS_CODEC_LZ4; codec++) {
        bool has_failed = true;
        for (long count = 0; has_failed; count++) {
            chs_assembly assembly = {.sorting_key = key, .codec = codec};
            chs_batch batch = {0};
            allocations_until_failure = count;
            chsink_status status = assemble_rows(source, &assembly, &batch);
            has_failed = atomic_exchange(&allocations_until_failure, -1) < 0;
            if (status == CHSINK_OK)
                assert_sorted_rows(&batch);
            else
                assert_true(has_failed && status == CHSINK_ERR_NO_MEMORY);
            chs_compressed_rows_free(&assembly.earlier_rows);
            chs_batch_free(&batch);
        }
    }
    chs_key_expression_release(key);
    encoding_free(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_allocation_can_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
