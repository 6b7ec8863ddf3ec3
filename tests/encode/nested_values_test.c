/* Typed values inside maps, Nested columns and JSON columns, through a sink. */
#include "support/arrow_builder.h"
#include "support/fixture.h"
#include "support/values.h"

#define assert_bad_row(call, message_part)                                                         \
    do {                                                                                           \
        chsink_status write_status = (call);                                                       \
        assert_fails(write_status == CHSINK_OK ? flush_sink() : write_status, CHSINK_ERR_BAD_ROW,  \
                     message_part);                                                                \
    } while (0)

static chsink_status write_arrow_value(const char *name, const chsink_value *value) {
    arrow *rows = arrow_from_rows(NAMES(name), 1, value, 1, false);
    chsink_status status =
        chsink_write_arrow(fixture.stream, &rows->schema, &rows->array, NULL, &error);
    arrow_release_all();
    return status;
}

static void test_null_map_value_names_its_key(void **state) {
    (void)state;
    create_table("t", "m Map(String, String) DEFAULT map(), a Array(Int8), p Tuple(Int8)");
    const chsink_value map = V_MAP(V_STRING("a"), V_STRING("x"), V_STRING("color"), V_NULL);
    const char *expected = "key \"color\". Make the values of Map(String, String) Nullable";
    open_typed_stream("m", NO_OPTIONS);
    assert_bad_row(write_row(map), expected);
    assert_null(strstr(error.message, "DEFAULT"));
    open_typed_stream("m", NO_OPTIONS);
    assert_bad_row(write_arrow_value("m", &map), expected);
    open_typed_stream("a", NO_OPTIONS);
    assert_bad_row(write_row(V_LIST(V_INT(1), V_NULL)), "elements of Array(Int8) Nullable");
    open_typed_stream("p", NO_OPTIONS);
    assert_bad_row(write_row(V_STRUCT(NULL, V_NULL)), "elements of Tuple(Int8) Nullable");

    open_typed_stream("m", OPTIONS("sink.support-default=true"));
    assert_ok(write_row(map));
    assert_ok(flush_sink());
    assert_sql("{'a':'x','color':''}", "SELECT m FROM t FORMAT TSVRaw");
}

static void test_unshared_offsets_allow_unequal_lengths(void **state) {
    (void)state;
    if (strcmp(run_sql("SELECT count() FROM system.merge_tree_settings WHERE name = "
                       "'share_nested_offsets'"),
               "0") == 0)
        skip();
    const chsink_value row[] = {V_LIST(V_INT(1), V_INT(2)), V_LIST(V_INT(3))};
    for (int is_shared = 1; is_shared >= 0; is_shared--) {
        run_sql(
            "CREATE OR REPLACE TABLE t (`x.a` Array(Int8), `x.b` Array(Int8)) ENGINE = MergeTree "
            "ORDER BY tuple() SETTINGS share_nested_offsets = %d",
            is_shared);
        open_typed_stream("x.a,x.b", NO_OPTIONS);
        if (is_shared) assert_bad_row(write_row(row[0], row[1]), "its length differs");
    }
    assert_ok(write_row(row[0], row[1]));
    assert_ok(flush_sink());
    open_raw_stream("JSONEachRow", NO_OPTIONS);
    assert_ok(write_text("{\"x.a\": [4], \"x.b\": [5, 6]}"));
    assert_ok(flush_sink());
    assert_sql("([1,2],[3]),([4],[5,6])", "SELECT * FROM t ORDER BY 1 FORMAT Values");
}

#define JSON_TEXT(text) ((chsink_value){CHSINK_JSON, .as.bytes = chs_string_to_bytes(text)})

static void test_typed_json_paths_are_checked(void **state) {
    (void)state;
    if (server_is_before(25, 3)) skip();
    create_table("t", "j JSON(max_dynamic_paths = 9, d Date, f Float32, a.b.c UInt8, `x y` "
                      "Array(Tuple(n Int8)), m Map(String, Nullable(Decimal(3, 1))), "
                      "t DateTime('Asia/Tokyo'), u DateTime64(3, 'UTC'), k Array(JSON(v UInt8)), "
                      "e Enum8('a' = 1), SKIP s, SKIP REGEXP 'z, (.*)')");
    const char *const documents[][2] = {
        {"{\"d\": \"2024-02-30\"}", "path d"},
        {"{\"a\": {\"b\": {\"c\": 300}}}", "300 does not fit UInt8"},
        {"{\"a.b\": {\"\\u0063\": -1}}", "path a.b.c"},
        {"{\"x y\": [{\"n\": 1}, {\"n\": 128}]}", "path x y"},
        {"{\"m\": {\"k\": 100}}", "path m"},
        {"{\"t\": \"1970-01-01 08:00:00\"}", "path t"},
        {"{\"t\": 1704164645000}", "path t"},
        {"{\"k\": [{\"v\": 256}]}", "path k"},
        {"{\"e\": \"b\"}", "path e"}};
    for (size_t i = 0; i < sizeof documents / sizeof documents[0]; i++) {
        open_typed_stream("j", NO_OPTIONS);
        assert_bad_row(write_row(JSON_TEXT(documents[i][0])), documents[i][1]);
    }
    open_typed_stream("j", NO_OPTIONS);
    assert_bad_row(write_row(V_STRUCT(NAMES("d"), V_DATE(-165))),
                   "\"1969-07-20\" does not fit Date");
    open_typed_stream("j", NO_OPTIONS);
    const chsink_value too_large = V_STRUCT(NAMES("f"), V_DOUBLE(1e39));
    assert_bad_row(write_arrow_value("j", &too_large), "does not fit Float32");
    open_raw_stream("JSONEachRow", NO_OPTIONS);
    assert_bad_row(write_text("{\"j\": {\"f\": 1e39}}"), "path f");
    assert_sql("0", "SELECT count() FROM t");

    open_typed_stream("j", NO_OPTIONS);
    assert_ok(write_row(JSON_TEXT(
        "{\"d\": \"2024-02-29\", \"f\": null, \"a\": {\"b\": {\"c\": \"255\"}, \"c\": 300}, "
        "\"m\": {\"k\": 99.9, \"l\": null}, \"t\": \"1970-01-01 09:00:00\", \"u\": 1704164645.5, "
        "\"s\": 1e39, \"e\": \"a\", \"dd\": \"1969-07-20\"}")));
    assert_ok(flush_sink());
    assert_sql("('2024-02-29',255,99.9,0,'2024-01-02 03:04:05.500')",
               "SELECT j.d, j.a.b.c, j.m['k'], toUInt32(j.t), j.u FROM t FORMAT Values");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_null_map_value_names_its_key),
        SINK_TEST(test_unshared_offsets_allow_unequal_lengths),
        SINK_TEST(test_typed_json_paths_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
