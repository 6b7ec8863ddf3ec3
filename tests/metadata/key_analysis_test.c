/* The analysis of keys, view queries and functions for non-determinism. */
#include "metadata/definition/key_analysis.h"

#include "metadata/definition/function_determinism.h"
#include "metadata/definition/view_analysis.h"
#include "support/server.h"
#include "types/sql.h"

static void assert_names(void (*add_names)(const char *, chs_string_list *), const char *sql_text,
                         const char *expected) {
    chs_string_list names = {0};
    chs_buffer list = {0};
    add_names(sql_text, &names);
    chs_sql_append_identifiers(&list, &names);
    assert_string_equal(chs_buffer_get_string(&list), expected);
    chs_buffer_free(&list);
    chs_string_list_free(&names);
}

static void test_only_bare_column_names_are_plain_key_columns(void **state) {
    (void)state;
    assert_names(chs_add_plain_key_columns, "(id)", "`id`");
    assert_names(chs_add_plain_key_columns, "a, f(b, c), (d), `e, f` DESC", "`a`,`d`,`e, f`");
    assert_names(chs_add_plain_key_columns, "(a) % 10, -b, c + 1, f((d), e), g", "`g`");
}

static void assert_nondeterministic_outputs(const char *select, const char *expected) {
    chsink_error error;
    chs_definition source = {0};
    chs_definition view = {.select_query = select};
    assert_ok(chs_result_parse_tsv(chs_string_to_bytes("id\nts\nnow\n"), &source.columns, &error));
    assert_ok(chs_result_parse_tsv(chs_string_to_bytes("id\nts\nregion\n"), &view.columns, &error));
    chs_string_list names = {0};
    chs_buffer list = {0};
    chs_add_nondeterministic_outputs(&view, &source, &names);
    chs_sql_append_identifiers(&list, &names);
    assert_string_equal(chs_buffer_get_string(&list), expected);
    chs_buffer_free(&list);
    chs_string_list_free(&names);
    chs_definition_free(&source);
    chs_definition_free(&view);
}

static void test_view_outputs_from_nondeterministic_functions_are_found(void **state) {
    (void)state;
    assert_nondeterministic_outputs(
        "SELECT id AS a, toDate(now()) AS b, b + 1 AS c, 'now()' AS d, now AS e FROM t", "`b`,`c`");
    assert_nondeterministic_outputs("SELECT unknownFunction(id) AS a, CURRENT_DATE AS b FROM t",
                                    "`a`,`b`");
}

static void test_view_aliases_are_resolved_in_any_order(void **state) {
    (void)state;
    assert_nondeterministic_outputs("SELECT toDate(t) AS d, now() AS t FROM s", "`t`,`d`");
    assert_nondeterministic_outputs(
        "SELECT r % 2 AS k, toDate(at) AS d FROM (SELECT rand() AS r, ts AS at FROM s)", "`r`,`k`");
    assert_nondeterministic_outputs("WITH now() AS t SELECT id AS a, t AS b FROM s", "`t`,`b`");
}

static void test_quoted_column_name_is_not_a_keyword(void **state) {
    (void)state;
    assert_nondeterministic_outputs("SELECT `FROM`, now() AS t FROM s", "`t`");
}

static void test_view_outputs_from_other_tables_are_nondeterministic(void **state) {
    (void)state;
    assert_nondeterministic_outputs("SELECT (SELECT x FROM u) AS a, id AS b FROM t", "`a`");
    assert_nondeterministic_outputs(
        "SELECT l.id, toDate(l.ts) AS day, r.ts AS a, region FROM db.t AS l LEFT JOIN db.u AS r "
        "ON l.id = r.id",
        "`a`,`region`");
    assert_nondeterministic_outputs("WITH d AS (SELECT id, zone FROM dim) SELECT d.zone AS k, ts "
                                    "AS a FROM s INNER JOIN d USING (id)",
                                    "`k`,`region`");
    assert_nondeterministic_outputs("SELECT zone AS k, ts AS a FROM s, dim", "`k`,`region`");
    assert_nondeterministic_outputs(
        "SELECT z AS k FROM (SELECT zone AS z FROM s INNER JOIN dim USING (id))",
        "`z`,`k`,`region`");
    assert_nondeterministic_outputs("SELECT id AS a FROM s GROUP BY id, ts", "");
    assert_nondeterministic_outputs("SELECT id, item AS a FROM t ARRAY JOIN items AS item", "");
}

static void test_sql_functions_are_classified_by_their_body(void **state) {
    (void)state;
    chsink_error error;
    chsink_result *functions = NULL;
    assert_ok(chs_result_parse_tsv(
        chs_string_to_bytes(
            "rand\t0\t\tSystem\n"
            "abs\t0\t\tSystem\n"
            "addNoise\t0\tCREATE FUNCTION addNoise AS n -> (n + rand())\tSQLUserDefined\n"
            "toBucket\t0\tCREATE FUNCTION toBucket AS n -> addNoise(n)\tSQLUserDefined\n"
            "randomLooking\t0\tCREATE FUNCTION randomLooking AS n -> abs(n)\tSQLUserDefined\n"),
        &functions, &error));
    assert_false(chs_is_deterministic_function(functions, "toBucket"));
    assert_true(chs_is_deterministic_function(functions, "randomLooking"));
    chsink_result_free(functions);
}

/* Older releases lack system.functions.deterministic. The built-in list must match this server. */
static void test_builtin_list_covers_nondeterministic_functions(void **state) {
    (void)state;
    chsink_error error;
    chsink_result *functions = NULL;
    chs_buffer list = {0};
    chs_buffer_printf(
        &list, "%s\n",
        run_sql("SELECT name, is_aggregate, create_query, origin FROM system.functions "
                "WHERE origin = 'System' AND NOT is_aggregate AND NOT ifNull(deterministic, 0) "
                "AND lower(name) NOT IN ('arrayjoin', 'unnest', 'timezone')"));
    assert_ok(chs_result_parse_tsv(chs_buffer_get_bytes(&list), &functions, &error));
    assert_in_range(chsink_result_rows(functions), 100, 1000);
    for (size_t row = 0; row < chsink_result_rows(functions); row++)
        if (chs_is_deterministic_function(functions, chs_result_get_string(functions, row, 0)))
            fail_msg("%s counts as deterministic", chs_result_get_string(functions, row, 0));
    chsink_result_free(functions);
    chs_buffer_free(&list);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_bare_column_names_are_plain_key_columns),
        cmocka_unit_test(test_view_outputs_from_nondeterministic_functions_are_found),
        cmocka_unit_test(test_view_aliases_are_resolved_in_any_order),
        cmocka_unit_test(test_quoted_column_name_is_not_a_keyword),
        cmocka_unit_test(test_sql_functions_are_classified_by_their_body),
        cmocka_unit_test(test_view_outputs_from_other_tables_are_nondeterministic),
        cmocka_unit_test_setup_teardown(test_builtin_list_covers_nondeterministic_functions,
                                        server_setup, server_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
