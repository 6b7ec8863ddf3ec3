/* The SQL lexer's tokens, lists and bounds. */
#include "types/sql_lexer.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_next_token(chs_sql_lexer *lexer, chs_sql_token_kind expected_kind,
                              const char *expected_text, int expected_depth) {
    chs_buffer storage = {0};
    assert_true(chs_sql_lexer_next(lexer));
    assert_int_equal(lexer->token.kind, expected_kind);
    assert_string_equal(chs_sql_token_to_string(lexer->token, &storage), expected_text);
    assert_int_equal(lexer->depth, expected_depth);
    chs_buffer_free(&storage);
}

static void test_tokens_have_kind_decoded_text_and_depth(void **state) {
    (void)state;
    chs_sql_lexer lexer = chs_make_sql_lexer(" f(`a\\`b`\t['\\n)']) 12\n");
    assert_next_token(&lexer, CHS_SQL_FUNCTION, "f", 0);
    assert_next_token(&lexer, CHS_SQL_SYMBOL, "(", 1);
    assert_next_token(&lexer, CHS_SQL_NAME, "a`b", 1);
    assert_next_token(&lexer, CHS_SQL_SYMBOL, "[", 2);
    assert_next_token(&lexer, CHS_SQL_STRING, "\n)", 2);
    assert_next_token(&lexer, CHS_SQL_SYMBOL, "]", 1);
    assert_next_token(&lexer, CHS_SQL_SYMBOL, ")", 0);
    assert_next_token(&lexer, CHS_SQL_NUMBER, "12", 0);
    assert_false(chs_sql_lexer_next(&lexer));
    assert_true(chs_sql_lexer_is_at_end(&lexer));
}

static void test_unterminated_quote_is_not_the_end_of_input(void **state) {
    (void)state;
    const char *const inputs[] = {"'a", "`a\\`", "'a\\"};
    for (size_t i = 0; i < sizeof inputs / sizeof inputs[0]; i++) {
        chs_sql_lexer lexer = chs_make_sql_lexer(inputs[i]);
        assert_false(chs_sql_lexer_next(&lexer));
        assert_false(chs_sql_lexer_is_at_end(&lexer));
    }
}

static void test_quoted_text_is_not_a_keyword(void **state) {
    (void)state;
    chs_sql_lexer lexer = chs_make_sql_lexer("`TO` 'TO' TOP to TO x");
    assert_true(chs_sql_lexer_find_keyword(&lexer, "TO"));
    assert_string_equal(lexer.cursor, " x");
    assert_false(chs_sql_lexer_find_keyword(&lexer, "TO"));
}

static void test_list_is_split_at_its_own_commas(void **state) {
    (void)state;
    chs_sql_lexer lexer = chs_make_sql_lexer(" a , f(b, [c, d]),, ',)') e, f");
    chs_string_list items = {0};
    chs_sql_lexer_read_list(&lexer, &items);
    assert_int_equal(chs_string_list_get_count(&items), 3);
    assert_string_equal(chs_string_list_get(&items, 0), "a");
    assert_string_equal(chs_string_list_get(&items, 1), "f(b, [c, d])");
    assert_string_equal(chs_string_list_get(&items, 2), "',)'");
    assert_string_equal(lexer.cursor, ") e, f");
    chs_string_list_free(&items);
}

static void test_integer_must_be_within_its_range(void **state) {
    (void)state;
    int64_t value = 0;
    chs_sql_lexer lexer = chs_make_sql_lexer("-128 128 1x 99999999999999999999");
    assert_true(chs_sql_lexer_read_integer(&lexer, INT8_MIN, INT8_MAX, &value));
    assert_int_equal(value, -128);
    for (int i = 0; i < 3; i++)
        assert_false(chs_sql_lexer_read_integer(&lexer, INT8_MIN, INT8_MAX, &value));
    assert_true(chs_sql_lexer_is_at_end(&lexer));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tokens_have_kind_decoded_text_and_depth),
        cmocka_unit_test(test_unterminated_quote_is_not_the_end_of_input),
        cmocka_unit_test(test_quoted_text_is_not_a_keyword),
        cmocka_unit_test(test_list_is_split_at_its_own_commas),
        cmocka_unit_test(test_integer_must_be_within_its_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
