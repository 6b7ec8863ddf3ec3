/* Parsing ClickHouse type names. */
#include "support/server.h"
#include "support/values.h"
#include "types/type.h"

static chs_arena arena;
static chsink_error error;

static int free_types(void **state) {
    (void)state;
    chs_arena_free(&arena);
    return 0;
}

static const chs_type *parse_type(const char *name) {
    chs_type *type = NULL;
    (void)chs_type_parse(chs_string_to_bytes(name), &arena, &type, &error);
    return type;
}

static void test_nested_type_is_parsed_into_a_tree(void **state) {
    (void)state;
    const chs_type *type = parse_type(
        "Tuple(\n    `a\\` b` Map(String, Point),\n    String DateTime64(6, 'Asia/Tokyo'),\n"
        "    j JSON(a Int8, SKIP REGEXP '\\')'), s SimpleAggregateFunction(f(1, 2), "
        "Decimal(20, 3)))");
    assert_non_null(type);
    assert_int_equal(type->child_count, 4);
    assert_string_equal(type->field_names[0], "a` b");
    assert_string_equal(type->children[0].name, "Map(String, Point)");
    assert_int_equal(type->children[0].children[1].id, CHS_TYPE_TUPLE);
    assert_string_equal(type->field_names[1], "String");
    assert_string_equal(type->children[1].timezone, "Asia/Tokyo");
    assert_int_equal(type->children[2].id, CHS_TYPE_JSON);
    assert_string_equal(type->children[3].name, "Decimal(20, 3)");
    assert_int_equal(type->children[3].width, 16);
}

static void test_enum_labels_are_unescaped_and_indexed(void **state) {
    (void)state;
    const chs_type *type = parse_type("Enum16('a,\\')' = 9, '\\0\\n' = -32768)");
    assert_non_null(type);
    assert_int_equal(chs_enum_find_by_label(type, chs_string_to_bytes("a,')"))->number, 9);
    assert_int_equal(chs_enum_find_by_label(type, (chsink_bytes){"\0\n", 2})->number, INT16_MIN);
    assert_null(chs_enum_find_by_label(type, chs_string_to_bytes("")));
    assert_null(chs_enum_find_by_number(type, 9 + 65536));
}

static void test_malformed_and_unsupported_types_are_rejected(void **state) {
    (void)state;
    const char *const names[] = {"",
                                 "Int",
                                 "Int8 x",
                                 "Int8()",
                                 "Array",
                                 "Array(Int8",
                                 "Array(Int8, Int8)",
                                 "Map(Int8)",
                                 "Nullable(Array(Int8))",
                                 "LowCardinality(JSON)",
                                 "Decimal(77, 0)",
                                 "Decimal(5, 6)",
                                 "FixedString(0)",
                                 "DateTime64(10)",
                                 "Enum8('a' = 128)",
                                 "Enum8('a\\",
                                 "Tuple(a Int8, Int8)",
                                 "JSON(()",
                                 "Nothing",
                                 "Array(AggregateFunction(sum, Int8))",
                                 "QBit(Float32, 8)"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (parse_type(names[i]) != NULL) fail_msg("expected an error for the type %s", names[i]);
        assert_int_equal(error.status, CHSINK_ERR_SCHEMA);
    }
}

static void test_nesting_is_limited(void **state) {
    (void)state;
    const int depths[] = {CHS_MAX_NESTING_DEPTH - 1, CHS_MAX_NESTING_DEPTH, 100000};
    for (size_t depth_index = 0; depth_index < COUNT_OF(depths); depth_index++) {
        chs_buffer name = {0};
        for (int i = 0; i < depths[depth_index]; i++) chs_buffer_append_string(&name, "Array(");
        chs_buffer_append_string(&name, "Int8");
        for (int i = 0; i < depths[depth_index]; i++) chs_buffer_append_string(&name, ")");
        assert_int_equal(parse_type(chs_buffer_get_string(&name)) != NULL, depth_index == 0);
        if (depth_index > 0) assert_contains(error.message, "nested more than 100 levels");
        chs_buffer_free(&name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nested_type_is_parsed_into_a_tree),
        cmocka_unit_test(test_enum_labels_are_unescaped_and_indexed),
        cmocka_unit_test(test_malformed_and_unsupported_types_are_rejected),
        cmocka_unit_test(test_nesting_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, free_types);
}
