/*
 * Each scalar type stores what the server parses from the same value's literal, or rejects the row.
 */
#include "native/samples.h"
#include "support/encoding.h"

static void test_samples_match_the_server(void **state) {
    const sample_set *set = *state;
    if (!server_has_type(set)) skip();
    chs_buffer text = {0};
    chs_buffer_printf(&text, "i UInt8, v %s", set->type);
    create_table("t", chs_buffer_get_string(&text));
    chs_buffer_clear(&text);
    for (size_t i = 0; i < set->count; i++) {
        const char *literal = set->samples[i].literal;
        if (literal == NULL) continue;
        if (is_parsed_imprecisely(literal))
            run_sql("INSERT INTO t SELECT %zu, to%s('%s') SETTINGS precise_float_parsing = 1", i,
                    set->type, literal);
        else
            chs_buffer_printf(&text, "(%zu, %s)", i, literal);
    }
    insert_literals(&text);
    chs_buffer_clear(&text);
    chs_buffer_append_string(&text, run_sql("SELECT * FROM t ORDER BY i"));

    chs_schema *schema = load_schema(NULL);
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) {
        encoding *run = encoding_new(chs_schema_retain(schema), NULL);
        for (size_t i = 0; i < set->count; i++) {
            const sample *current = &set->samples[i];
            size_t previous_bad_row_count = run->bad_row_count;
            chsink_status status = ENCODE(run, mode, NAMES("i", "v"), V_UINT(i), current->value);
            assert_true(status == CHSINK_OK ||
                        (status == CHSINK_ERR_SCHEMA && mode == INPUT_ARROW));
            bool is_rejected = status != CHSINK_OK || run->bad_row_count > previous_bad_row_count;
            if (is_rejected != (current->literal == NULL))
                fail_msg("sample %zu, input mode %d: %s", i, mode,
                         is_rejected ? run->error.message : "accepted");
        }
        encoding_store(run);
        assert_sql(chs_buffer_get_string(&text), "SELECT * FROM t ORDER BY i");
        encoding_free(run);
    }
    chs_schema_release(schema);
    chs_buffer_free(&text);
}

int main(void) {
    struct CMUnitTest tests[COUNT_OF(sample_sets)];
    for (size_t i = 0; i < COUNT_OF(tests); i++)
        tests[i] = (struct CMUnitTest){sample_sets[i].type, test_samples_match_the_server,
                                       .initial_state = (void *)&sample_sets[i]};
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
