/* Tuples, geo types, JSON, Variant, Dynamic and large dictionaries. */
#include <stdio.h>

#include "support/encoding.h"

static chsink_error error;

/*
 * Stores the values in each input mode, and once through a decode and a copy. Bad rows are skipped.
 */
static void assert_stored_values(const char *type, const char *expression, const char *expected,
                                 const chsink_value *values, size_t count) {
    chs_buffer text = {0};
    chs_buffer_printf(&text, "v %s", type);
    create_table("t", chs_buffer_get_string(&text));
    chs_schema *schema = load_schema(NULL);
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) {
        encoding *run = encoding_new(chs_schema_retain(schema), NULL);
        if (encode_rows(run, mode, NAMES("v"), 1, values, count) != CHSINK_OK)
            fail_msg("%s", run->error.message);
        encoding_finish(run);
        if (mode == INPUT_ARROW_UNIONS) {
            chs_block *decoded = NULL;
            chs_buffer_clear(&text);
            append_block_bytes(run->blocks[0], &text);
            chs_block_free(run->blocks[0]);
            assert_ok(chs_block_decode(chs_buffer_get_bytes(&text), &decoded, &error));
            assert_ok(chs_block_copy_rows(decoded, NULL, chs_block_get_row_count(decoded), schema,
                                          &run->blocks[0], &error));
            chs_block_free(decoded);
        }
        encoding_store(run);
        assert_sql(expected, "SELECT arrayStringConcat(groupArray(%s), ' | ') FROM t FORMAT TSVRaw",
                   expression);
        encoding_free(run);
    }
    chs_schema_release(schema);
    chs_buffer_free(&text);
}

#define ASSERT_STORED(type, expression, expected, ...)                                             \
    assert_stored_values(type, expression, expected, VALUES(__VA_ARGS__),                          \
                         COUNT_OF(VALUES(__VA_ARGS__)))

static void test_tuple_fields_match_by_name_or_position(void **state) {
    (void)state;
    ASSERT_STORED("Tuple(user_id Int8, b String)", "toString(v)",
                  "(1,'x') | (2,'y') | (3,'z') | (4,'') | (5,'m')",
                  V_STRUCT(NAMES("b", "userId"), V_STRING("x"), V_INT(1)),
                  V_STRUCT(NAMES("f0", "f1"), V_INT(2), V_STRING("y")),
                  V_LIST(V_INT(3), V_STRING("z")), V_STRUCT(NAMES("user_id"), V_INT(4)),
                  V_MAP(V_STRING("b"), V_STRING("m"), V_STRING("user_id"), V_INT(5)),
                  V_STRUCT(NAMES("p", "q"), V_INT(6), V_STRING("")),
                  V_STRUCT(NAMES("user_id", "userId"), V_INT(7), V_INT(7)), V_LIST(V_INT(8)),
                  V_NULL);
    ASSERT_STORED("Array(Tuple())", "toString(v)", "[(),()]",
                  V_LIST(V_EMPTY(STRUCT), V_EMPTY(STRUCT)));
}

#define POINT(x, y) V_LIST(V_DOUBLE(x), V_DOUBLE(y))

static void test_type_aliases_use_the_underlying_codec(void **state) {
    (void)state;
    ASSERT_STORED("Point", "toString(v)", "(1,2) | (3,4)", POINT(1, 2),
                  V_STRUCT(NAMES("x", "y"), V_INT(3), V_INT(4)));
    ASSERT_STORED("MultiPolygon", "toString(v)", "[[[(1,2),(3,4)]]]",
                  V_LIST(V_LIST(V_LIST(POINT(1, 2), POINT(3, 4)))));
    /* In older releases, Geometry is an alias of String. */
    if (!server_is_before(25, 11))
        ASSERT_STORED("Geometry", "toString(variantType(v))", "Point | LineString", POINT(1, 2),
                      V_LIST(POINT(1, 2)));
    if (!server_is_before(26, 12))
        ASSERT_STORED("MultiPoint", "toString(v)", "[(1,2),(3,4)]",
                      V_LIST(POINT(1, 2), POINT(3, 4)));
    ASSERT_STORED("SimpleAggregateFunction(groupArrayArray(3), Array(Int8))", "toString(v)", "[1]",
                  V_LIST(V_INT(1)));
    ASSERT_STORED("Array(Nested(a Int8, b Ring))", "toString(v)", "[[(1,[(1,2)])]]",
                  V_LIST(V_LIST(V_STRUCT(NAMES("a", "b"), V_INT(1), V_LIST(POINT(1, 2))))));
    ASSERT_STORED("IntervalDay", "toString(v)", "3", V_INT(3));
}

static void test_json_column_accepts_only_objects(void **state) {
    (void)state;
    if (server_is_before(25, 2)) skip(); /* no Nullable(JSON) */
    ASSERT_STORED(
        "Nullable(JSON(k.n UInt8))", "ifNull(toString(v), 'NULL')",
        "NULL | {\"k\":{\"n\":0}} | {\"k\":{\"n\":2}} | {\"1\":\"\\\"\",\"k\":{\"n\":0}} | "
        "{\"a\":[1.5],\"k\":{\"n\":3}}",
        V_NULL, V_STRING("{}"), V_JSON(" {\"k\": {\"n\": 2}}\n"), V_MAP(V_INT(1), V_STRING("\"")),
        V_STRUCT(NAMES("a", "k"), V_LIST(V_DOUBLE(1.5)), V_MAP(V_STRING("n"), V_INT(3))),
        V_STRING("{\"a\":}"), V_STRING("[1]"), V_STRING(""), V_STRING("{}{}"), V_INT(1));
}

static void test_variant_selects_the_preferred_member(void **state) {
    (void)state;
    ASSERT_STORED(
        "Variant(String, Int8, Int64, Float32, Float64, UUID, Date, Array(Int8), Array(String))",
        "concat(toString(variantType(v)), ' ', if(isNull(v), '', toString(v)))",
        "Int8 5 | Int64 300 | Float64 0.1 | String 5 | Date 1970-01-02 | Array(Int8) [1] | "
        "Array(String) ['1'] | Array(String) ['1','300'] | None  | Int8 1",
        V_INT(5), V_INT(300), V_DOUBLE(0.1), V_STRING("5"), V_DATE(1), V_LIST(V_INT(1)),
        V_LIST(V_STRING("1")), V_LIST(V_INT(1), V_INT(300)), V_NULL, V_BOOL(true), V_TIME(1, 0));
    ASSERT_STORED("Array(Variant(LowCardinality(String), UInt8))", "toString(v)",
                  "['a',1,NULL,'a'] | []", V_LIST(V_STRING("a"), V_INT(1), V_NULL, V_STRING("a")),
                  V_EMPTY(LIST));
}

static void test_dynamic_infers_each_type(void **state) {
    (void)state;
    const char *expression = "concat(dynamicType(v), ' ', if(isNull(v), '', toString(v)))";
    ASSERT_STORED(
        "Dynamic", expression,
        "String a | Int64 -5 | UInt64 18446744073709551615 | Float64 1.5 | Bool true | None  | "
        "Decimal(38, 2) 1.25 | Int128 18446744073709551616 | Date32 1969-12-31 | IPv4 1.2.3.4",
        V_STRING("a"), V_INT(-5), V_UINT(UINT64_MAX), V_DOUBLE(1.5), V_BOOL(true), V_NULL,
        V_DECIMAL(125, 2), V_BIG_DECIMAL(0, 0, 1), V_DATE(-1), V_IP("\1\2\3\4"));
    if (!server_is_before(25, 6))
        ASSERT_STORED("Dynamic", expression, "Time64(9) 00:00:01.000000005 | JSON {\"a\":1}",
                      V_TIME(1, 5), V_JSON("{\"a\":1}"));
    ASSERT_STORED(
        "Dynamic(max_types=2)", expression,
        "Array(Nullable(Int64)) [1,NULL] | Array(Dynamic) [1,'a',[2]] | Array(String) [] | "
        "Map(String, Dynamic) {'a':1,'b':'x'} | Tuple(`a b` Int64, c Nullable(String)) (1,NULL)",
        V_LIST(V_INT(1), V_NULL), V_LIST(V_INT(1), V_STRING("a"), V_LIST(V_INT(2))), V_EMPTY(LIST),
        V_MAP(V_STRING("a"), V_INT(1), V_STRING("b"), V_STRING("x")),
        V_STRUCT(NAMES("a b", "c"), V_INT(1), V_NULL), V_MAP(V_NULL, V_INT(1)));
    ASSERT_STORED("Array(Dynamic)", "toString(v)", "[]", V_EMPTY(LIST));
    ASSERT_STORED("Dynamic", "toString(toUnixTimestamp64Nano(assumeNotNull(v.`DateTime64(9)`)))",
                  "1000000002", V_INSTANT(1, 2));
}

static void test_json_values_determine_the_member_type(void **state) {
    (void)state;
    ASSERT_STORED(
        "Dynamic", "concat(dynamicType(v), ' ', if(isNull(v), '', toString(v)))",
        "Int64 -5 | Float64 150 | String é\" | Bool true | None  | Int128 18446744073709551616",
        V_JSON(" -5 "), V_JSON("1.5e2"), V_JSON("\"\\u00e9\\\"\""), V_JSON("true"), V_JSON("null"),
        V_JSON("18446744073709551616"), V_JSON("1e999"), V_JSON("[1"));
    if (!server_is_before(24, 10))
        ASSERT_STORED("Dynamic", "concat(dynamicType(v), ' ', if(isNull(v), '', toString(v)))",
                      "Array(Dynamic) [1,[],'{\"a\":2}']", V_JSON("[1, [ ], {\"a\": 2}]"));
    ASSERT_STORED("Variant(Int8, Bool)", "toString(v)", "7", V_JSON("7"), V_JSON("{}"));
}

static void test_json_values_convert_to_the_column_type(void **state) {
    (void)state;
    ASSERT_STORED("Array(Nullable(Decimal(38, 20)))", "toString(v)",
                  "[1.00000000000000000001,NULL,2,1000,5] | []",
                  V_JSON("[1.00000000000000000001, null, \"2\", 1e3, 5]"), V_JSON(" [ ] "),
                  V_JSON("[1e30]"), V_JSON("[1,]"), V_JSON("[1] 2"), V_JSON("[1"), V_JSON("{}"),
                  V_JSON(""));
    ASSERT_STORED("Map(Int8, Array(String))", "toString(v)",
                  "{1:['é','2.50','{\"a\":[]}'],2:[]} | {}",
                  V_JSON("{\"1\":[\"\\u00e9\",2.50,{\"a\":[]}],\"2\":null}"), V_JSON("{}"),
                  V_JSON("{\"1\"}"), V_JSON("{\"1\":}"), V_JSON("{1:[]}"), V_JSON("{\"300\":[]}"));
    ASSERT_STORED("Tuple(a UInt8, d Date, b Bool)", "toString(v)",
                  "(1,'2025-01-15',true) | (2,'1970-01-04',false)",
                  V_JSON("{\"d\":\"2025-01-15\",\"a\":1,\"b\":true}"), V_JSON("[2,3,0]"),
                  V_JSON("{\"a\":300}"), V_JSON("{\"a\":1.5}"), V_JSON("{\"c\":1}"));
    ASSERT_STORED("Nullable(Float64)", "ifNull(toString(v), 'NULL')", "0.1 | NULL", V_JSON("0.1"),
                  V_JSON("null"), V_JSON("1e999"), V_JSON("1x"));
}

static void test_dynamic_with_too_many_types_starts_a_new_block(void **state) {
    (void)state;
    run_sql("CREATE OR REPLACE TABLE t (v Dynamic) ENGINE = MergeTree ORDER BY ()");
    encoding *run = encoding_new(load_schema(NULL), NULL);
    for (int i = 0; i < 300; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "n%d", i);
        ENCODE(run, INPUT_VALUES, NAMES("v"), V_STRUCT(NAMES(name), V_INT(i)));
    }
    encoding_store(run);
    assert_int_equal(run->block_count, 2);
    assert_sql("300", "SELECT countIf(dynamicType(v) = concat('Tuple(n', trim(BOTH '()' FROM "
                      "toString(v)), ' Int64)')) FROM t");
    encoding_free(run);
}

/* If the sink sorted the type names differently from the server, values would change type. */
static void test_dynamic_quotes_field_names_like_the_server(void **state) {
    (void)state;
    create_table("t", "name String, v Dynamic");
    chs_buffer names = {0};
    chs_buffer_append_string(&names, "a1,a10,A,_,1a,a b,a`,a\\,a\tb,é,From,nan,inf,infinity,");
    chs_buffer_append_string(
        &names,
        run_sql(
            "SELECT arrayStringConcat(groupUniqArray(lower(keyword)), ',') FROM system.keywords "
            "WHERE match(keyword, '^[A-Z]+$') AND keyword != 'NULL'"));
    encoding *run = encoding_new(load_schema(NULL), NULL);
    char *remaining = (char *)chs_buffer_get_string(&names);
    for (char *name = NULL; (name = strtok_r(remaining, ",", &remaining)) != NULL;) {
        chsink_value text = {CHSINK_STRING, .as.bytes = chs_string_to_bytes(name)};
        ENCODE(run, INPUT_VALUES, NAMES("name", "v"), text, V_STRUCT(NAMES(name), V_INT(1)));
    }
    assert_int_equal(run->bad_row_count, 0);
    encoding_store(run);
    assert_sql("",
               "SELECT name FROM t WHERE JSONExtractKeys(ifNull(toJSONString(v), '')) != [name]");
    chs_buffer_free(&names);
    encoding_free(run);
}

static void test_cyclic_value_is_a_bad_row(void **state) {
    (void)state;
    encoding *run = encoding_new(SCHEMA("d", "Dynamic", "j", "JSON"), NULL);
    chsink_value cycle[2];
    cycle[0] = cycle[1] = (chsink_value){CHSINK_STRUCT, .as.items = {cycle, NAMES("a", "b"), 2}};
    ENCODE(run, INPUT_VALUES, NAMES("d"), cycle[0]);
    ENCODE(run, INPUT_VALUES, NAMES("j"), cycle[0]);
    assert_int_equal(run->bad_row_count, 2);
    encoding_free(run);
}

static void test_low_cardinality_encodes_each_index_width(void **state) {
    (void)state;
    create_table("t", "i UInt32, v LowCardinality(String)");
    encoding *run = encoding_new(load_schema(NULL), NULL);
    const size_t row_counts[] = {255, 256, 257, 65536};
    for (size_t case_index = 0; case_index < COUNT_OF(row_counts); case_index++) {
        chsink_value *rows = arrow_allocate(2 * row_counts[case_index], sizeof *rows);
        char *text = arrow_allocate(row_counts[case_index], 8);
        for (size_t i = 0; i < row_counts[case_index]; i++, text += 8) {
            rows[2 * i] = (chsink_value)V_UINT(i);
            rows[2 * i + 1] = (chsink_value){
                CHSINK_STRING, .as.bytes = {text, (size_t)snprintf(text, 8, "%u", (uint16_t)i)}};
        }
        encode_rows(run, INPUT_ARROW, NAMES("i", "v"), 2, rows, row_counts[case_index]);
        encoding_finish(run);
    }
    encoding_store(run);
    assert_sql("66304", "SELECT countIf(v = toString(i)) FROM t");
    encoding_free(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tuple_fields_match_by_name_or_position),
        cmocka_unit_test(test_type_aliases_use_the_underlying_codec),
        cmocka_unit_test(test_json_column_accepts_only_objects),
        cmocka_unit_test(test_variant_selects_the_preferred_member),
        cmocka_unit_test(test_dynamic_infers_each_type),
        cmocka_unit_test(test_json_values_determine_the_member_type),
        cmocka_unit_test(test_json_values_convert_to_the_column_type),
        cmocka_unit_test(test_dynamic_with_too_many_types_starts_a_new_block),
        cmocka_unit_test(test_dynamic_quotes_field_names_like_the_server),
        cmocka_unit_test(test_cyclic_value_is_a_bad_row),
        cmocka_unit_test(test_low_cardinality_encodes_each_index_width),

    };
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
