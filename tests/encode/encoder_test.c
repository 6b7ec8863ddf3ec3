/* Matching fields to columns, NULL and DEFAULT, Nested, and changelogs. */
#include "support/encoding.h"

static encoding *create_table_encoding(const char *columns, const chs_value_rules *rules) {
    create_table("t", columns);
    return encoding_new(load_schema(rules), NULL);
}

static void test_names_match_exactly_then_normalized(void **state) {
    (void)state;
    encoding *run = encoding_new(SCHEMA("user_id", "Int8", "ab", "Int8", "a_b", "Int8"), NULL);
    assert_int_equal(
        ENCODE(run, INPUT_ARROW, NAMES("a_b", "userId", "ab"), V_INT(1), V_INT(2), V_INT(3)),
        CHSINK_OK);
    assert_string_equal(encoding_get_json(run), "{\"a_b\":1,\"user_id\":2,\"ab\":3}");
    assert_int_equal(ENCODE(run, INPUT_ARROW, NAMES("AB"), V_INT(1)), CHSINK_ERR_SCHEMA);
    assert_contains(run->error.message, "t.AB: the field matches both the columns");
    assert_int_equal(ENCODE(run, INPUT_VALUES, NAMES("userId", "user_id"), V_INT(1), V_INT(2)),
                     CHSINK_ERR_SCHEMA);
    assert_contains(run->error.message, "userId and user_id both match this column");
    encoding_free(run);
}

static void test_one_message_names_every_mismatch(void **state) {
    (void)state;
    const char *columns = "a Int8, b Array(Date), m Int8 MATERIALIZED a + 1, l Int8 ALIAS a, "
                          "s AggregateFunction(sum, Int8), j JSON, p Tuple(x Int8)";
    encoding *run = create_table_encoding(columns, &(chs_value_rules){0});
    assert_int_equal(ENCODE(run, INPUT_ARROW, NAMES("a", "b", "m", "l", "s", "j", "p", "z"),
                            V_DOUBLE(1), V_LIST(V_BOOL(true)), V_INT(1), V_INT(1), V_INT(1),
                            V_STRING("{}"), V_STRUCT(NAMES("y"), V_INT(1)), V_INT(1)),
                     CHSINK_ERR_SCHEMA);
    const char *const expected_parts[] = {
        "t.a: a double cannot go into Int8.",
        "t.b: a boolean cannot go into Date.",
        "t.m: the column is MATERIALIZED",
        "t.l: the column is an ALIAS",
        "t.s: the sink cannot write the type AggregateFunction(sum, Int8)",
        server_is_before(24, 10) ? "ClickHouse 24.10" : "sink.json-as-string",
        "t.p: with the field y",
        "t.z: the table has no such column.",
        "sink.ignore-unknown-columns"};
    for (size_t i = 0; i < COUNT_OF(expected_parts); i++)
        assert_contains(run->error.message, expected_parts[i]);
    encoding_free(run);

    run = create_table_encoding(columns, &(chs_value_rules){.should_ignore_unknown_fields = true});
    assert_int_equal(ENCODE(run, INPUT_ARROW, NAMES("z", "a", "m", "p"), V_INT(1), V_INT(2),
                            V_INT(9), V_STRUCT(NAMES("y", "X"), V_INT(1), V_INT(4))),
                     CHSINK_OK);
    encoding_store(run);
    assert_sql("2\t3\t(4)", "SELECT a, m, p FROM t");
    encoding_free(run);
}

/* Before 24.10, the sink cannot write the type JSON. */
static const char *get_json_type(void) { return server_is_before(24, 10) ? "String" : "JSON"; }

static void test_null_and_default_use_the_column_default(void **state) {
    (void)state;
    run_sql(
        "CREATE OR REPLACE TABLE t (i Int8, d Int8 DEFAULT i + 10, n Nullable(Int32) DEFAULT 7, "
        "l LowCardinality(String) DEFAULT 'x', a Array(Int8) DEFAULT [i], "
        "e Enum8('p' = 3, 'q' = 4), m Map(Int8, Int8), h Int8 EPHEMERAL 5, "
        "g Int8 DEFAULT h * 2, j %s DEFAULT '{\"k\":1}', y Dynamic DEFAULT 'y') "
        "ENGINE = Memory",
        get_json_type());
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) {
        encoding *run = encoding_new(load_schema(NULL), NULL);
        /* clang-format off */
        ENCODE(run, mode, NAMES("i", "d", "n", "l", "a", "e", "m", "h", "j", "y"),
               V_INT(1), V_INT(0), V_INT(0), V_STRING(""), V_EMPTY(LIST), V_STRING("q"),
                   V_MAP(V_INT(1), V_INT(2)), V_INT(1), V_JSON("{}"), V_INT(1),
               V_INT(2), V_NULL, V_NULL, V_NULL, V_NULL, V_INT(4), V_NULL, V_NULL, V_NULL, V_NULL,
               V_INT(3), V_DEFAULT, V_DEFAULT, V_DEFAULT, V_DEFAULT, V_DEFAULT, V_DEFAULT,
                   V_DEFAULT, V_DEFAULT, V_DEFAULT,
               V_INT(4), V_NULL, V_NULL, V_NULL, V_NULL, V_NULL, V_NULL, V_NULL, V_NULL, V_NULL);
        /* clang-format on */
        assert_int_equal(run->bad_row_count, 1);
        assert_contains(run->error.message, "t.e: NULL does not fit Enum8");
        encoding_store(run);
        assert_sql("1\t0\t0\t\t[]\tq\t{1:2}\t2\t{}\t1\n"
                   "2\t12\t\\N\tx\t[2]\tq\t{}\t10\t{\"k\":1}\ty\n"
                   "3\t13\t7\tx\t[3]\tp\t{}\t10\t{\"k\":1}\ty",
                   "SELECT * FROM t ORDER BY i");
        encoding_free(run);
    }
}

static void test_support_default_stores_null_as_zero(void **state) {
    (void)state;
    run_sql("CREATE OR REPLACE TABLE t (a Array(Int8), p Tuple(String, Enum8('z' = 9)), j %s, "
            "l LowCardinality(String)) ENGINE = Memory",
            get_json_type());
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) {
        encoding *run =
            encoding_new(load_schema(&(chs_value_rules){.should_store_null_as_zero = true}), NULL);
        ENCODE(run, mode, NAMES("a", "p", "j", "l"), V_LIST(V_INT(1), V_NULL), V_NULL, V_NULL,
               V_NULL);
        encoding_store(run);
        assert_sql(server_is_before(24, 10) ? "[1,0]\t('','z')\t\t" : "[1,0]\t('','z')\t{}\t",
                   "SELECT * FROM t");
        encoding_free(run);
    }
}

static void test_row_without_fields_is_stored(void **state) {
    (void)state;
    encoding *run = create_table_encoding("v Nullable(Int32) DEFAULT 7", NULL);
    ENCODE(run, INPUT_ARROW, NAMES("v"), V_NULL, V_DEFAULT);
    assert_int_equal(encode_arrow(run, ARROW("+s", 2, NULL)), CHSINK_OK);
    encoding_store(run);
    assert_sql("7\n7\n7\n\\N", "SELECT v FROM t ORDER BY v");
    encoding_free(run);
}

static void test_record_without_a_matching_field_is_rejected(void **state) {
    (void)state;
    encoding *run =
        create_table_encoding("a Int8 DEFAULT 9, m Int8 MATERIALIZED 1, p Tuple(x Int8)",
                              &(chs_value_rules){.should_ignore_unknown_fields = true});
    for (input_mode mode = INPUT_VALUES; mode <= INPUT_ARROW; mode++) {
        assert_int_equal(ENCODE(run, mode, NAMES("z", "m"), V_INT(1), V_INT(2)), CHSINK_ERR_SCHEMA);
        assert_contains(run->error.message, "t.z: the table has no writable column");
    }
    assert_int_equal(ENCODE(run, INPUT_ARROW, NAMES("p"), V_STRUCT(NAMES("y"), V_INT(1))),
                     CHSINK_ERR_SCHEMA);
    assert_contains(run->error.message, "None of its fields matches");

    ENCODE(run, INPUT_ARROW_UNIONS, NAMES("p"), V_STRUCT(NAMES("y"), V_INT(1)));
    ENCODE(run, INPUT_ARROW_UNIONS, NAMES("z"), V_INT(1));
    ENCODE(run, INPUT_ARROW_UNIONS, NAMES("a", "z"), V_INT(1), V_INT(0), V_DEFAULT, V_INT(0),
           V_DEFAULT, V_DEFAULT);
    assert_int_equal(run->bad_row_count, 3);
    assert_contains(run->error.message, "t: none of the record's fields matches");
    encoding_store(run);
    assert_sql("1\n9", "SELECT a FROM t ORDER BY a");
    encoding_free(run);
}

static void test_decimal_separator_applies_to_strings_only(void **state) {
    (void)state;
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) {
        encoding *run =
            create_table_encoding("v Decimal(9, 2)", &(chs_value_rules){.has_decimal_comma = true});
        ENCODE(run, mode, NAMES("v"), V_JSON("1.5"));
        ENCODE(run, mode, NAMES("v"), V_STRING("2,5"));
        ENCODE(run, mode, NAMES("v"), V_STRING("3.500"));
        encoding_store(run);
        assert_sql("1.5\n2.5", "SELECT v FROM t ORDER BY v");
        encoding_free(run);
    }
}

static void test_changing_fields_share_a_block(void **state) {
    (void)state;
    encoding *run = create_table_encoding(
        "i Int8, s String, d Int8 DEFAULT 9, n Nullable(Int8) DEFAULT 8", NULL);
    ENCODE(run, INPUT_ARROW, NAMES("i"), V_INT(1));
    ENCODE(run, INPUT_ARROW, NAMES("d", "i", "s"), V_INT(0), V_INT(2), V_STRING("b"));
    ENCODE(run, INPUT_ARROW, NAMES("i", "n"), V_INT(3), V_INT(0), V_INT(4), V_DEFAULT);
    ENCODE(run, INPUT_VALUES, NAMES("i"), V_INT(5));
    encoding_store(run);
    assert_int_equal(run->block_count, 2);
    assert_sql("1\t\t9\t8\n2\tb\t0\t8\n3\t\t9\t0\n4\t\t9\t8\n5\t\t9\t8",
               "SELECT * FROM t ORDER BY i");
    encoding_free(run);
}

static void test_open_blocks_are_bounded(void **state) {
    (void)state;
    enum { FIELD_COUNT = 6, ROW_COUNT = 1 << FIELD_COUNT };
    encoding *run = create_table_encoding(
        "a Array(Int8) DEFAULT [1], b Array(Int8) DEFAULT [2], c Array(Int8) DEFAULT [4], "
        "d Array(Int8) DEFAULT [8], e Array(Int8) DEFAULT [16], f Array(Int8) DEFAULT [32]",
        NULL);
    chsink_value values[ROW_COUNT * FIELD_COUNT];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (chsink_value){.kind = i / FIELD_COUNT >> i % FIELD_COUNT & 1 ? CHSINK_NULL
                                                                                  : CHSINK_LIST};
    encode_rows(run, INPUT_ARROW, NAMES("a", "b", "c", "d", "e", "f"), FIELD_COUNT, values,
                ROW_COUNT);
    assert_in_range(chs_encoder_get_row_count(run->encoder), 1, ROW_COUNT / 2);
    encoding_store(run);
    assert_sql(
        "1",
        "SELECT arraySort(groupArray(arraySum(a || b || c || d || e || f))) = range(64) FROM t");
    encoding_free(run);
}

static void test_nested_columns_are_split_and_length_checked(void **state) {
    (void)state;
    create_table("t", "i Int8, my_n Nested(x Int8, y_y LowCardinality(String), z Nullable(Int8))");
    const char *const *members = NAMES("yY", "x");
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) {
        encoding *run = encoding_new(load_schema(NULL), NULL);
        ENCODE(run, mode, NAMES("i", "myN"), V_INT(1),
               V_LIST(V_STRUCT(members, V_STRING("a"), V_INT(1)),
                      V_STRUCT(members, V_STRING("b"), V_INT(2))),
               V_INT(2), V_LIST(V_STRUCT(members, V_STRING("c"), V_INT(300))), V_INT(3), V_NULL);
        assert_string_equal(run->error.message, "t.myN: 300 does not fit Int8.");
        assert_contains(chs_buffer_get_string(&run->dead_letters),
                        "{\"i\":2,\"my_n.x\":[300],\"my_n.y_y\":[\"c\"]");
        ENCODE(run, mode, NAMES("i", "my_n.x", "my_n.z"), V_INT(4), V_LIST(V_INT(1)), V_EMPTY(LIST),
               V_INT(5), V_LIST(V_INT(1)), V_DEFAULT, V_INT(6), V_LIST(V_INT(1)), V_LIST(V_INT(2)));
        assert_contains(run->error.message, "t.my_n.z: its length differs");
        assert_int_equal(run->bad_row_count, 2);
        encoding_store(run);
        assert_sql("1\t[1,2]\t['a','b']\t[NULL,NULL]\n3\t[]\t[]\t[]\n5\t[1]\t['']\t[NULL]\n6\t[1]"
                   "\t['']\t[2]",
                   "SELECT * FROM t ORDER BY i");
        encoding_free(run);
    }
}

static encoding *encode_changelog(chs_schema *schema, const arrow *batch, const uint8_t *changes) {
    static const char *const keys[] = {"k"};
    encoding *run = encoding_new(schema, &(chs_encoder_options){.version_column = "ver",
                                                                .deleted_column = "del",
                                                                .key_columns = keys,
                                                                .key_count = 1});
    chs_encoder_input input = {&batch->schema, &batch->array, .changes = changes,
                               .first_version = 1000000001};
    assert_int_equal(encode_input(run, &input), CHSINK_OK);
    return run;
}

static void test_changelog_columns_are_generated(void **state) {
    (void)state;
    const chsink_value rows[] = {V_INT(1), V_STRING("a"), V_INT(1),      V_NULL,   V_INT(2),
                                 V_NULL,   V_NULL,        V_STRING("b"), V_INT(3), V_STRING("c")};
    const uint8_t changes[] = {CHSINK_INSERT, CHSINK_DELETE, CHSINK_UPDATE_AFTER, CHSINK_DELETE,
                               CHSINK_UPDATE_BEFORE};
    encoding *run =
        encode_changelog(SCHEMA("k", "Int8", "v", "String", "ver", "DateTime64(9)", "del", "UInt8"),
                         arrow_from_rows(NAMES("k", "v"), 2, rows, 5, false), changes);
    assert_string_equal(
        encoding_get_json(run),
        "{\"k\":1,\"v\":\"a\",\"ver\":\"1970-01-01T00:00:01.000000001Z\",\"del\":0}\n"
        "{\"k\":1,\"v\":\"\",\"ver\":\"1970-01-01T00:00:01.000000002Z\",\"del\":1}\n"
        "{\"k\":3,\"v\":\"c\",\"ver\":\"1970-01-01T00:00:01.000000005Z\",\"del\":1}");
    assert_int_equal(run->bad_row_count, 2);
    assert_contains(run->error.message, "t.k: NULL does not fit Int8. A delete must carry");
    assert_contains(chs_buffer_get_string(&run->dead_letters), "000000004Z\",\"del\":1}");
    encoding_free(run);
}

static void test_changelog_keeps_the_input_version(void **state) {
    (void)state;
    const chsink_value rows[] = {V_INT(1), V_INT(7),      V_BOOL(true), V_INT(2),
                                 V_INT(8), V_BOOL(false), V_INT(3),     V_NULL,
                                 V_NULL,   V_INT(4),      V_DEFAULT,    V_NULL};
    const uint8_t changes[] = {CHSINK_INSERT, CHSINK_DELETE, CHSINK_DELETE, CHSINK_DELETE};
    encoding *run =
        encode_changelog(SCHEMA("k", "Int8", "ver", "UInt128", "del", "Bool"),
                         arrow_from_rows(NAMES("k", "ver", "del"), 3, rows, 4, false), changes);
    assert_string_equal(encoding_get_json(run),
                        "{\"k\":1,\"ver\":7,\"del\":true}\n{\"k\":2,\"ver\":8,\"del\":true}");
    assert_int_equal(run->bad_row_count, 2);
    encoding_free(run);
}

static void test_bad_row_has_a_readable_message_and_json(void **state) {
    (void)state;
    encoding *run =
        encoding_new(SCHEMA("amount", "Decimal(5, 2)", "user_id", "UUID", "day", "Date"), NULL);
    ENCODE(run, INPUT_ARROW, NAMES("amount", "userId", "day"), V_DECIMAL(12345678, 2),
           V_STRING("no\n"), V_INSTANT(90000, 5));
    assert_string_equal(run->error.message, "t.amount: 123456.78 does not fit Decimal(5, 2).");
    assert_string_equal(chs_buffer_get_string(&run->dead_letters),
                        "{\"amount\":123456.78,\"user_id\":\"no\\n\",\"day\":\"1970-01-02\"}\n");
    char text[3000];
    for (size_t i = 0; i < sizeof text; i += 2) memcpy(text + i, (char[]){'\xc3', '\xa9'}, 2);
    ENCODE(run, INPUT_VALUES, NAMES("day"), {CHSINK_STRING, .as.bytes = {text, sizeof text}});
    assert_contains(run->error.message, "éé... does not fit Date.");
    assert_in_range(strlen(run->error.message), 1, 200);
    encoding_free(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_names_match_exactly_then_normalized),
        cmocka_unit_test(test_one_message_names_every_mismatch),
        cmocka_unit_test(test_null_and_default_use_the_column_default),
        cmocka_unit_test(test_support_default_stores_null_as_zero),
        cmocka_unit_test(test_row_without_fields_is_stored),
        cmocka_unit_test(test_record_without_a_matching_field_is_rejected),
        cmocka_unit_test(test_decimal_separator_applies_to_strings_only),
        cmocka_unit_test(test_changing_fields_share_a_block),
        cmocka_unit_test(test_open_blocks_are_bounded),
        cmocka_unit_test(test_nested_columns_are_split_and_length_checked),
        cmocka_unit_test(test_changelog_columns_are_generated),
        cmocka_unit_test(test_changelog_keeps_the_input_version),
        cmocka_unit_test(test_bad_row_has_a_readable_message_and_json),

    };
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
