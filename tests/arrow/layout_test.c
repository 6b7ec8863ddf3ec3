/* Arrow layouts that the Java side does not produce, slices of them, and malformed arrays. */
#include "support/encoding.h"

#define I8(...) ((const int8_t[]){__VA_ARGS__})
#define I32(...) ((const int32_t[]){__VA_ARGS__})
#define I64(...) ((const int64_t[]){__VA_ARGS__})

static arrow *create_batch(arrow *field) {
    return arrow_add_child(ARROW("+s", (size_t)field->array.length, NULL), "v", field);
}

static arrow *slice_array(arrow *array, int64_t offset, int64_t length) {
    array->array.offset = offset;
    array->array.length = length;
    return array;
}

/* `expected` is the JSON of each row, followed by a space. */
static void assert_batch_encodes(const char *type, const arrow *batch, const char *expected) {
    encoding *result = encoding_new(SCHEMA("v", type), NULL);
    if (encode_arrow(result, batch) != CHSINK_OK || result->bad_row_count > 0)
        fail_msg("%s", result->error.message);
    chs_buffer cells = {0};
    for (const char *cursor = encoding_get_json(result); *cursor != '\0';
         cursor += *cursor == '\n') {
        size_t line_size = strcspn(cursor, "\n");
        chs_buffer_printf(&cells, "%.*s ", (int)(line_size - strlen("{\"v\":}")),
                          cursor + strlen("{\"v\":"));
        cursor += line_size;
    }
    assert_string_equal(chs_buffer_get_string(&cells), expected);
    chs_buffer_free(&cells);
    encoding_free(result);
}

static void assert_field_encodes(const char *type, arrow *field, const char *expected) {
    assert_batch_encodes(type, create_batch(field), expected);
}

static void assert_rejected(const arrow *batch, chsink_status expected_status,
                            const char *message_part) {
    encoding *result = encoding_new(SCHEMA("v", "Dynamic"), NULL);
    assert_int_equal(encode_arrow(result, batch), expected_status);
    assert_contains(result->error.message, message_part);
    encoding_free(result);
}

static void test_numeric_layouts_are_converted(void **state) {
    (void)state;
    assert_field_encodes("Int256", ARROW("c", 2, NULL, I8(-128, 127)), "-128 127 ");
    assert_field_encodes("Int16", ARROW("C", 1, NULL, I8(-1)), "255 ");
    assert_field_encodes("Int32", ARROW("S", 1, NULL, I8(-1, -1)), "65535 ");
    assert_field_encodes("Int8", ARROW("s", 1, NULL, I8(-2, -1)), "-2 ");
    assert_field_encodes("Int64", ARROW("I", 1, NULL, I32(-1)), "4294967295 ");
    assert_field_encodes("Nullable(UInt8)", ARROW("i", 3, I8(5), I32(1, -999, 3)), "1 null 3 ");
    assert_field_encodes("Nullable(Bool)",
                         slice_array(ARROW("b", 10, I8(-1, 1), I8(-128, 2)), 7, 3),
                         "true false null ");
    assert_field_encodes("Float32", ARROW("e", 4, NULL, (uint16_t[]){0x3c00, 0xc100, 1, 0x7c00}),
                         "1.0 -2.5 5.9604645e-8 \"inf\" ");
    assert_field_encodes("Decimal(9, 3)", ARROW("d:9,2,32", 1, NULL, I32(-125)), "-1.250 ");
    assert_field_encodes("Decimal(9, 1)", ARROW("d:18,2,64", 1, NULL, I64(-125)), "-1.2 ");
    assert_field_encodes("Decimal(9, 0)", ARROW("d:5,-2", 1, NULL, I64(-3, -1)), "-300 ");
    assert_field_encodes("Decimal(76, 1)",
                         ARROW("d:76,1,256", 2, NULL, I64(-1, -1, -1, -1, 0, 0, 1, 0)),
                         "-0.1 34028236692093846346337460743176821145.6 ");
}

static void test_temporal_layouts_are_converted(void **state) {
    (void)state;
    assert_field_encodes("Date32", ARROW("tdm", 1, NULL, I64(-86400000)), "\"1969-12-31\" ");
    assert_field_encodes("DateTime", ARROW("tdD", 1, NULL, I32(1)), "\"1970-01-02T00:00:00Z\" ");
    assert_field_encodes("DateTime64(3)", ARROW("tss:", 1, NULL, I64(-1)),
                         "\"1969-12-31T23:59:59Z\" ");
    assert_field_encodes("DateTime64(3)", ARROW("tsm:UTC", 1, NULL, I64(-1)),
                         "\"1969-12-31T23:59:59.999Z\" ");
    assert_field_encodes("DateTime64(3)", ARROW("tsn:Asia/Tokyo", 1, NULL, I64(-1)),
                         "\"1969-12-31T23:59:59.999Z\" ");
    assert_field_encodes("Date", ARROW("tsu:", 1, NULL, I64(86400000000)), "\"1970-01-02\" ");
    assert_field_encodes("Time64(6)", ARROW("ttm", 1, NULL, I32(1500)), "\"00:00:01.500\" ");
    assert_field_encodes("Time", ARROW("tDu", 1, NULL, I64(-1999999)), "\"-00:00:01\" ");
}

static void test_string_layouts_are_converted(void **state) {
    (void)state;
    assert_field_encodes("String", slice_array(ARROW("U", 3, NULL, I64(0, 1, 3, 3), "abc"), 1, 2),
                         "\"bc\" \"\" ");
    assert_field_encodes("LowCardinality(String)", ARROW("u", 2, NULL, I32(0, 0, 0), NULL),
                         "\"\" \"\" ");
    assert_field_encodes("String", ARROW("u", 0, NULL, NULL, NULL), "");
    assert_field_encodes("FixedString(2)", ARROW("w:2", 2, NULL, "abcd"), "\"ab\" \"cd\" ");
    assert_field_encodes("Nullable(String)",
                         ARROW("vu", 3, I8(3),
                               I32(2, 'h' | 'i' << 8, 0, 0, 13, 0, 0, 1, 99, 9, 9, 9),
                               "_thirteen long", I64(14)),
                         "\"hi\" \"thirteen long\" null ");
}

static arrow *set_dictionary(arrow *indexes, arrow *values) {
    indexes->schema.dictionary = &values->schema;
    indexes->array.dictionary = &values->array;
    return indexes;
}

/* Returns [1, 2, 3, 4], as a slice with a non-zero offset. */
static arrow *create_int8_array(void) {
    static const int8_t numbers[] = {0, 1, 2, 3, 4};
    return slice_array(ARROW("c", 5, NULL, numbers), 1, 4);
}

static void test_nested_layouts_are_converted(void **state) {
    (void)state;
    assert_field_encodes("LowCardinality(Nullable(String))",
                         set_dictionary(ARROW("c", 4, I8(7), I8(1, 0, 2, 99)),
                                        ARROW("u", 3, I8(3), I32(0, 1, 2, 2), "ab")),
                         "\"b\" \"a\" null null ");
    assert_field_encodes("Array(Int8)",
                         arrow_add_child(slice_array(ARROW("+L", 3, I8(5), I64(0, 1, 2, 4)), 1, 2),
                                         "item", create_int8_array()),
                         "[] [3,4] ");
    /* Elements outside the slice are not validated: these have decreasing offsets. */
    assert_field_encodes("Array(String)",
                         arrow_add_child(slice_array(ARROW("+l", 3, NULL, I32(0, 1, 3, 4)), 1, 1),
                                         "item", ARROW("u", 4, NULL, I32(9, 0, 1, 2, 0), "ab")),
                         "[\"a\",\"b\"] ");
    assert_field_encodes(
        "Point",
        arrow_add_child(slice_array(ARROW("+w:2", 2, NULL), 1, 1), "item", create_int8_array()),
        "[3.0,4.0] ");
    assert_field_encodes("Array(Int8)",
                         arrow_add_child(ARROW("+w:2", 2, I8(2)), "item", create_int8_array()),
                         "[] [3,4] ");
    arrow *inner =
        arrow_add_child(slice_array(ARROW("+s", 3, NULL), 1, 2), "a", create_int8_array());
    assert_batch_encodes("Tuple(a Int8)", slice_array(create_batch(inner), 1, 1), "{\"a\":3} ");
}

/* Adds the children [1, 2, 3, 4] and ["a", "b", "c"]. */
static arrow *add_union_children(arrow *parent) {
    static const int32_t offsets[] = {0, 1, 2, 3};
    return arrow_add_child(arrow_add_child(parent, "", create_int8_array()), "",
                           ARROW("u", 3, NULL, offsets, "abc"));
}

static void test_union_layouts_are_converted(void **state) {
    (void)state;
    assert_field_encodes("Dynamic",
                         add_union_children(slice_array(ARROW("+us:5,9", 3, I8(5, 9, 5)), 1, 2)),
                         "\"b\" 3 ");
    assert_field_encodes("Int8", add_union_children(ARROW("+ud:5,9", 3, I8(5, 5, 5), I32(2, 0, 1))),
                         "3 1 2 ");
    assert_field_encodes(
        "Int8",
        add_union_children(slice_array(ARROW("+ud:5,9", 3, I8(5, 5, 5), I32(0, 1, 2)), 1, 2)),
        "2 3 ");
}

static void test_unsupported_and_malformed_arrays_are_rejected(void **state) {
    (void)state;
    assert_rejected(create_batch(ARROW("tin", 0, NULL, NULL)), CHSINK_ERR_SCHEMA,
                    "t.v: the sink cannot read the Arrow type \"tin\"");
    assert_rejected(create_batch(arrow_set_extension(ARROW("w:8", 0, NULL, NULL), "arrow.uuid")),
                    CHSINK_ERR_SCHEMA, "cannot read");
    assert_rejected(create_int8_array(), CHSINK_ERR_CONFIG, "Expected an Arrow struct array");
    assert_rejected(ARROW("+s", 2, I8(1)), CHSINK_ERR_CONFIG,
                    "row 1 of the Arrow struct array is null");
    assert_rejected(create_batch(ARROW("c", 1, NULL, NULL)), CHSINK_ERR_CONFIG,
                    "of the field v is malformed: buffers[1] must not be NULL");
    assert_rejected(slice_array(create_batch(create_int8_array()), 1, 4), CHSINK_ERR_CONFIG,
                    "a child has length=4, but its parent requires 5");
    arrow *cyclic_struct = ARROW("+s", 1, NULL);
    assert_rejected(arrow_add_child(cyclic_struct, "v", cyclic_struct), CHSINK_ERR_SCHEMA,
                    "nested more than 100 levels");
}

static void assert_malformed(arrow *field, const char *message_part) {
    assert_rejected(create_batch(field), CHSINK_ERR_CONFIG, message_part);
}

static void test_out_of_bounds_offsets_are_rejected(void **state) {
    (void)state;
    assert_malformed(ARROW("u", 2, NULL, I32(0, 2, 1), "ab"),
                     "non-decreasing, but offsets[1]=2 and offsets[2]=1");
    assert_malformed(ARROW("vu", 1, NULL, I32(13, 0, 0, 2), "_thirteen long", I64(14)),
                     "size=13 and offset=2 in data buffer 0, which has 14 bytes");
    assert_malformed(set_dictionary(ARROW("c", 1, NULL, I8(-1)), create_int8_array()),
                     "index -1 in row 0 is out of bounds for a dictionary of length 4");
    assert_malformed(arrow_add_child(ARROW("+l", 1, NULL, I32(-1, 2)), "", create_int8_array()),
                     "offset -1 is out of bounds");
    assert_malformed(arrow_add_child(ARROW("+l", 1, NULL, I32(0, 5)), "", create_int8_array()),
                     "a child has length=4, but its parent requires 5");
    assert_malformed(add_union_children(ARROW("+ud:5,9", 1, I8(-5), I32(0))),
                     "type id -5 in row 0 is out of bounds");
    assert_malformed(add_union_children(ARROW("+ud:5,9", 1, I8(5), I32(4))),
                     "offset 4 in row 0 is out of bounds for a union child of length 4");
}

static void test_structure_must_match_the_format(void **state) {
    (void)state;
    assert_malformed(ARROW("u", 0, NULL, NULL), "requires 3 buffers, but n_buffers=2");
    assert_malformed(ARROW("+l", 0, NULL, NULL), "requires 1 child, but n_children=0");
    assert_malformed(arrow_add_child(ARROW("+m", 0, NULL, NULL), "", create_int8_array()),
                     "a map's child must be a struct of 2 fields");
    assert_malformed(add_union_children(ARROW("+us:5", 0, NULL)), "for each of 2 children");
    assert_malformed(slice_array(create_int8_array(), -1, 1), "length=1 and offset=-1");
}

static void test_fixed_list_element_index_cannot_overflow(void **state) {
    (void)state;
    /* Row 2^34 of a list of 2^30 elements starts at element 2^64, which would wrap around to 0. */
    arrow *list = slice_array(ARROW("+w:1073741824", 0, NULL), INT64_C(1) << 34, 0);
    assert_malformed(arrow_add_child(list, "", create_int8_array()),
                     "17179869184 rows of 1073741824 elements exceed");
}

static void test_record_batch_counts_towards_the_nesting_limit(void **state) {
    (void)state;
    for (int list_count = 98; list_count <= 99; list_count++) {
        arrow *field = create_int8_array();
        for (int i = 0; i < list_count; i++)
            field = arrow_add_child(ARROW("+w:1", 1, NULL), "", field);
        encoding *result = encoding_new(SCHEMA("v", "Dynamic"), NULL);
        assert_int_equal(encode_arrow(result, create_batch(field)),
                         list_count == 98 ? CHSINK_OK : CHSINK_ERR_SCHEMA);
        assert_int_equal(result->bad_row_count, 0);
        encoding_free(result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numeric_layouts_are_converted),
        cmocka_unit_test(test_temporal_layouts_are_converted),
        cmocka_unit_test(test_string_layouts_are_converted),
        cmocka_unit_test(test_nested_layouts_are_converted),
        cmocka_unit_test(test_union_layouts_are_converted),
        cmocka_unit_test(test_unsupported_and_malformed_arrays_are_rejected),
        cmocka_unit_test(test_out_of_bounds_offsets_are_rejected),
        cmocka_unit_test(test_structure_must_match_the_format),
        cmocka_unit_test(test_fixed_list_element_index_cannot_overflow),
        cmocka_unit_test(test_record_batch_counts_towards_the_nesting_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
