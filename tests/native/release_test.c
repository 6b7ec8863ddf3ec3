/* Types and ranges that depend on the server's version. */
#include "support/encoding.h"
#include "types/server_version.h"

static void test_versions_compare_numerically(void **state) {
    (void)state;
    assert_true(chs_version_is_before("24.8.4.1", 24, 10));
    assert_true(chs_version_is_before("24.12.1.1", 25, 1));
    assert_false(chs_version_is_before("24.10.1.1", 24, 10));
    assert_false(chs_version_is_before("25.1.1.1", 24, 10));
    assert_false(chs_version_is_before(NULL, 99, 1));
    assert_false(chs_version_is_before("", 24, 10));
}

static void test_json_column_is_stored_or_rejected_at_bind(void **state) {
    (void)state;
    create_table("t", "i Int8, j JSON, a Array(JSON), n Nested(j JSON)");
    const char *const fields[] = {"j", "a", "n"};
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) {
        encoding *run = encoding_new(load_schema(NULL), NULL);
        const chsink_value values[] = {V_JSON("{\"k\":\"v\"}"), V_LIST(V_JSON("{}")),
                                       V_LIST(V_STRUCT(NAMES("j"), V_JSON("{}")))};
        if (server_is_before(24, 10)) {
            for (size_t i = 0; i < COUNT_OF(fields); i++) {
                assert_int_equal(encode_rows(run, mode, &fields[i], 1, &values[i], 1),
                                 CHSINK_ERR_SCHEMA);
                assert_contains(run->error.message, server_get_version());
                assert_contains(run->error.message, "requires ClickHouse 24.10");
            }
            /* The column causes no error for an input that lacks it. */
            assert_int_equal(ENCODE(run, mode, NAMES("i"), V_INT(1)), CHSINK_OK);
            encoding_store(run);
            assert_sql("1", "SELECT i FROM t");
        } else {
            assert_int_equal(encode_rows(run, mode, fields, 3, values, 1), CHSINK_OK);
            encoding_store(run);
            assert_sql("v\t1\t1", "SELECT j.k, length(a), length(n.j) FROM t");
        }
        encoding_free(run);
    }
}

/* Writes `value` between two integers: before major.minor, only its own row is a bad row. */
static void assert_dynamic_value_support(chsink_value value, int major, int minor,
                                         const char *message) {
    create_table("t", "v Dynamic");
    bool is_supported = !server_is_before(major, minor);
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) {
        encoding *run = encoding_new(load_schema(NULL), NULL);
        assert_int_equal(ENCODE(run, mode, NAMES("v"), V_INT(1), value, value, V_INT(2)),
                         CHSINK_OK);
        assert_int_equal(run->bad_row_count, is_supported ? 0 : 2);
        if (!is_supported) assert_contains(run->error.message, message);
        encoding_store(run);
        assert_sql(is_supported ? "4" : "2", "SELECT count() FROM t WHERE v IS NOT NULL");
        encoding_free(run);
    }
}

static void test_dynamic_value_of_a_missing_type_is_a_bad_row(void **state) {
    (void)state;
    assert_dynamic_value_support((chsink_value)V_JSON("{\"a\":1}"), 24, 10,
                                 "requires ClickHouse 24.10");
    assert_dynamic_value_support((chsink_value)V_LIST(V_INT(1), V_JSON("{}")), 24, 10,
                                 "ClickHouse 24.10");
    assert_dynamic_value_support((chsink_value)V_TIME(1, 0), 25, 6, "require ClickHouse 25.6");
    assert_dynamic_value_support((chsink_value)V_LIST(V_TIME(1, 0)), 25, 6,
                                 "require ClickHouse 25.6");
}

static void test_date32_has_the_range_of_the_server(void **state) {
    (void)state;
    create_table("t", "d Date32, y Dynamic");
    const int64_t days[] = {-719162, -25568, 120530, 2932896};
    encoding *run = encoding_new(load_schema(NULL), NULL);
    for (size_t i = 0; i < COUNT_OF(days); i++) {
        ENCODE(run, INPUT_VALUES, NAMES("d"), V_DATE(days[i]));
        ENCODE(run, INPUT_VALUES, NAMES("y"), V_DATE(days[i]));
    }
    bool has_extended_range = strcmp(run_sql("SELECT toDate32('0001-01-01')"), "0001-01-01") == 0;
    assert_int_equal(run->bad_row_count, has_extended_range ? 0 : 2 * COUNT_OF(days));
    encoding_store(run);
    assert_sql(has_extended_range ? "0001-01-01\t2\n1899-12-31\t2\n2300-01-01\t2\n9999-12-31\t2"
                                  : "",
               "SELECT ifNull(y.Date32, d) AS day, count() FROM t GROUP BY day ORDER BY day");
    encoding_free(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_versions_compare_numerically),
        cmocka_unit_test(test_json_column_is_stored_or_rejected_at_bind),
        cmocka_unit_test(test_dynamic_value_of_a_missing_type_is_a_bad_row),
        cmocka_unit_test(test_date32_has_the_range_of_the_server),
    };
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
