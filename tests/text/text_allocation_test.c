/* Each allocation of the framer and the parser fails in turn; the sanitizer finds what leaks. */
#include "format/text/parser.h"
#include "support/allocator.h"
#include "support/text_table.h"

typedef struct conversion {
    chs_framer *framer;
    chs_parser *parser;
    chs_buffer body;
    chs_buffer row_ends;
    chs_buffer segments;
    chs_block *block;
} conversion;

static chsink_status convert_text(conversion *run, const text_table *table, const char *format,
                                  const char *text) {
    chsink_error error;
    chs_settings_view settings = text_table_get_settings(table);
    CHS_TRY(chs_framer_new(format, table->schema, NULL, 0, settings, &run->framer, &error));
    CHS_TRY(chs_parser_new(format, table->schema, NULL, 0, settings, &run->parser, &error));
    CHS_TRY(chs_framer_append(run->framer, chs_string_to_bytes(text), &run->body, &run->row_ends,
                              &error));
    const chs_parse_result *result = NULL;
    CHS_TRY(chs_parser_parse_rows(run->parser, run->body.data, (const uint32_t *)run->row_ends.data,
                                  run->row_ends.size / sizeof(uint32_t), 1, &result, &error));
    run->block = result->block;
    if (run->block == NULL)
        fail_msg("%s: %zu invalid rows", format, result->invalid_rows.size / sizeof(uint32_t));
    return chs_block_encode(run->block, &run->segments, &error);
}

static void test_failed_allocation_never_produces_a_wrong_block(void **state) {
    (void)state;
    static const char *const inputs[][2] = {
        {"CSV", "1,\"a\"\"b\",\"['x\\n']\",c,[1],\"[2,3.5]\",4\n+1,,\"'y'\",d,x,y,"},
        {"TSV", "1\ta\\tb\t['x\\n']\tc\t[1]\t{'a':(1,'b')}\t4\n\\N\t\t[]\td\tx\ty\t\\N"},
        {"JSONEachRow", "{\"n\":1,\"s\":\"a\\/b\"}{\"TAGS\":[\"x\"],\"code\":\"d\",\"v\":[1],"
                        "\"d\":{\"b\":[1],\"a\":\"x\"},\"c\":5}"}};
    text_table table = text_table_create(
        "n Int8 DEFAULT 7, s String, tags Array(LowCardinality(String)), code FixedString(2), "
        "v Variant(Array(Int8), String), d Dynamic, c Nullable(Int8) DEFAULT 3",
        "");
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
        chs_buffer expected = {0};
        bool has_failed = true;
        for (long allowed_count = -1; allowed_count <= 0 || has_failed; allowed_count++) {
            conversion run = {0};
            allocations_until_failure = allowed_count;
            chsink_status status = convert_text(&run, &table, inputs[i][0], inputs[i][1]);
            has_failed = allocations_until_failure < 0;
            allocations_until_failure = -1;
            assert_true(status == CHSINK_OK || status == CHSINK_ERR_NO_MEMORY);
            if (allowed_count < 0) expected = join_segments(&run.segments);
            if (status == CHSINK_OK) {
                chs_buffer actual = join_segments(&run.segments);
                assert_int_equal(actual.size, expected.size);
                assert_memory_equal(actual.data, expected.data, actual.size);
                chs_buffer_free(&actual);
            }
            chs_framer_free(run.framer);
            chs_parser_free(run.parser);
            chs_buffer_free(&run.body);
            chs_buffer_free(&run.row_ends);
            chs_buffer_free(&run.segments);
        }
        assert_true(expected.size > 0);
        chs_buffer_free(&expected);
    }
    text_table_free(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_failed_allocation_never_produces_a_wrong_block)};
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
