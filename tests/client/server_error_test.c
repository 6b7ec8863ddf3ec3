/* The classification of exceptions that the real server raises. */
#include <stdlib.h>

#include "client/failure.h"
#include "support/server.h"

static chs_failure classify_insert(const char *statement, const char *data) {
    const char *message = server_insert(statement, chs_string_to_bytes(data));
    assert_non_null(message);
    const char *code = strstr(message, "Code: ");
    assert_non_null(code);
    return chs_parse_server_error((int32_t)strtol(code + strlen("Code: "), NULL, 10), message);
}

static void test_syntax_error_names_its_row(void **state) {
    (void)state;
    create_table("t", "n UInt8");
    chs_failure failure = classify_insert("INSERT INTO t FORMAT TSV", "1\n2\nx\n");
    assert_int_equal(failure.scope, CHS_SCOPE_ROW_SYNTAX);
    assert_int_equal(failure.row_number, 3);
    assert_true(failure.wrote_nothing);
    assert_false(failure.is_retriable);
}

static void test_constraint_error_of_a_view_is_recognized_after_a_long_value(void **state) {
    (void)state;
    create_table("checked", "s String, CONSTRAINT is_short CHECK length(s) < 10");
    create_table("source", "s String");
    run_sql("CREATE MATERIALIZED VIEW copy TO checked AS SELECT s FROM source");
    char long_value[2 * sizeof(chsink_error)] = {0};
    memset(long_value, 'x', sizeof long_value - 1);

    chs_failure failure = classify_insert("INSERT INTO checked FORMAT TSV", long_value);
    assert_int_equal(failure.scope, CHS_SCOPE_ROW_CONSTRAINT);
    assert_int_equal(failure.row_number, 1);
    assert_true(failure.wrote_nothing);

    failure = classify_insert("INSERT INTO source FORMAT TSV", long_value);
    assert_int_equal(failure.scope, CHS_SCOPE_REQUEST);
    assert_false(failure.wrote_nothing);
}

static void test_unknown_setting_is_named(void **state) {
    (void)state;
    create_table("t", "n UInt8");
    chs_failure failure =
        classify_insert("INSERT INTO t SETTINGS no_such_setting = 1 FORMAT TSV", "1\n");
    assert_int_equal(failure.cause, CHS_CAUSE_UNKNOWN_SETTING);
    assert_string_equal(failure.setting_name, "no_such_setting");
}

static void test_too_many_partitions_is_not_retried(void **state) {
    (void)state;
    run_sql("CREATE TABLE partitioned (n UInt8) ENGINE = MergeTree PARTITION BY n ORDER BY n");
    chs_failure failure = classify_insert(
        "INSERT INTO partitioned SETTINGS max_partitions_per_insert_block = 1 FORMAT TSV",
        "1\n2\n");
    assert_int_equal(failure.cause, CHS_CAUSE_TOO_MANY_PARTITIONS);
    assert_false(failure.is_retriable);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_syntax_error_names_its_row),
        cmocka_unit_test(test_constraint_error_of_a_view_is_recognized_after_a_long_value),
        cmocka_unit_test(test_unknown_setting_is_named),
        cmocka_unit_test(test_too_many_partitions_is_not_retried),
    };
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
