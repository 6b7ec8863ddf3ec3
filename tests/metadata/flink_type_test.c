/* The mapping of ClickHouse types to Flink SQL types. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "metadata/flink_type.h"

static void assert_flink_type(const char *clickhouse_type, const char *expected) {
    chs_arena arena = {0};
    chs_buffer out = {0};
    chs_type *type = NULL;
    chsink_error error;
    assert_int_equal(chs_type_parse(chs_string_to_bytes(clickhouse_type), &arena, &type, &error),
                     CHSINK_OK);
    chs_append_flink_type(type, &out);
    assert_string_equal(chs_buffer_get_string(&out), expected);
    chs_buffer_free(&out);
    chs_arena_free(&arena);
}

static void test_numeric_types_are_wider_than_their_columns(void **state) {
    (void)state;
    assert_flink_type("Int8", "BIGINT");
    assert_flink_type("UInt32", "BIGINT");
    assert_flink_type("Int64", "BIGINT");
    assert_flink_type("UInt64", "DECIMAL(38, 9)");
    assert_flink_type("Float32", "DOUBLE");
    assert_flink_type("Decimal(5, 2)", "DECIMAL(38, 18)");
    assert_flink_type("Decimal(18, 4)", "DECIMAL(38, 14)");
    assert_flink_type("Decimal(30, 25)", "DECIMAL(38, 25)");
    assert_flink_type("Decimal(38, 0)", "DECIMAL(38, 0)");
}

static void test_types_without_a_flink_equivalent_map_to_string(void **state) {
    (void)state;
    static const char *const names[] = {"Int128",    "UInt256",        "Decimal(39, 2)", "UUID",
                                        "Time64(6)", "Enum8('a' = 1)", "FixedString(3)", "IPv6",
                                        "JSON",      "Variant(Int8)",  "Dynamic"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) assert_flink_type(names[i], "STRING");
}

static void test_temporal_types_map_to_temporal_types(void **state) {
    (void)state;
    assert_flink_type("Date32", "DATE");
    assert_flink_type("DateTime('Asia/Tokyo')", "TIMESTAMP_LTZ(9)");
    assert_flink_type("Time64(3)", "TIME(3)");
}

static void test_composite_types_nest_and_quote_field_names(void **state) {
    (void)state;
    assert_flink_type("Map(LowCardinality(String), Array(Nullable(Bool)))",
                      "MAP<STRING, ARRAY<BOOLEAN>>");
    assert_flink_type("Ring", "ARRAY<ROW<f0 DOUBLE, f1 DOUBLE>>");
    assert_flink_type("Tuple(`a\\`b` Int8, c Tuple())", "ROW<`a``b` BIGINT, `c` ROW<>>");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numeric_types_are_wider_than_their_columns),
        cmocka_unit_test(test_types_without_a_flink_equivalent_map_to_string),
        cmocka_unit_test(test_temporal_types_map_to_temporal_types),
        cmocka_unit_test(test_composite_types_nest_and_quote_field_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
