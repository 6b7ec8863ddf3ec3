/* A raw value is either stored as written, or its row is rejected. */
#include "support/fixture.h"
#include "support/values.h"

#define ALL_ROWS_MAY_FAIL "sink.max-bad-row-share=1"

typedef struct value_case {
    const char *type;
    const char *text;
    const char *expected; /* the result of toString, or "!" and a part of the error message */
    const char *option;
} value_case;

/* clang-format off */
static const value_case common_cases[] = {
    {"UInt8", "300", "!t.v: \"300\" does not fit UInt8", NULL},
    {"UInt8", "-1", "!does not fit UInt8", NULL},
    {"Int32", "3000000000", "!does not fit Int32", NULL},
    {"Int32", "+007", "7", NULL},
    {"Int32", "25.0", "25", NULL},
    {"Int32", "25.000", "!may separate thousands", NULL},
    {"Int32", "1.5", "!does not fit Int32", NULL},
    {"LowCardinality(Nullable(Int8))", "128", "!does not fit Int8", NULL},
    {"Float32", "1e39", "!does not fit Float32", NULL},
    {"Float32", "3.4028235e38", "3.4028235e38", NULL},
    {"Decimal(5, 2)", "1.239", "1.23", NULL},
    {"Decimal(5, 2)", "1.2.3", "!does not fit Decimal", NULL},
    {"Decimal(9, 2)", "1234,50", "!sink.decimal-separator", NULL},
    {"Decimal(9, 2)", "1234,50", "1234.5", "sink.decimal-separator=,"},
    {"Float64", "1.234", "!has a point", "sink.decimal-separator=,"},
    {"Bool", "true", "true", NULL},
    {"Bool", "t", "true", NULL},
    {"Bool", "2", "!does not fit Bool", NULL},
    {"FixedString(2)", "abc", "!does not fit FixedString(2)", NULL},
    {"Enum8('a' = 1)", "2", "!does not fit Enum8", NULL},
    {"Enum8('a' = 1)", "", "!no label has the number 0", NULL},
    {"Enum8('a' = 1)", "", "a", "sink.support-default=true"},
    {"Enum8('a' = -1, 'none' = 0)", "", "none", NULL},
    {"Enum8('a' = 1, 'b' = 2) DEFAULT 'b'", "", "b", NULL},
    {"Nullable(Int32)", "", "\\N", NULL},
    {"Nullable(Int32) DEFAULT 7", "", "\\N", NULL},
    {"Int32 DEFAULT 7", "", "7", NULL},
    {"Date", "2024-02-30", "!does not fit Date", NULL},
    {"Date", "1969-07-20", "!does not fit Date", NULL},
    {"Date", "9999-12-31", "!does not fit Date", NULL},
    {"Date", "45293", "!does not fit Date", NULL},
    {"DateTime", "01/12/2024", "!sink.date-format", NULL},
    {"DateTime", "01/13/2024", "!sink.date-format", NULL},
    {"DateTime('UTC')", "01/12/2024", "2024-01-12 00:00:00", "sink.date-format=MM/dd/yyyy"},
    {"DateTime('UTC')", "1/13/24 3:04 PM", "2024-01-13 15:04:00", "sink.date-format=%m/%d/%y"},
    {"Date", "01/12/2024", "2024-12-01", "sink.date-format=dd/MM/yyyy"},
    {"Date", "01/13/2024", "!does not fit Date", "sink.date-format=dd/MM/yyyy"},
    {"Date", "Jan 15, 25", "2025-01-15", "sink.date-format=YMD"},
    {"Date", "2024-01-15+01:00", "2024-01-15", NULL},
    {"DateTime('UTC')", "2024-01-15+01:00", "2024-01-14 23:00:00", NULL},
    {"DateTime('UTC')", "2024-01-15-05:00", "2024-01-15 05:00:00", NULL},
    {"DateTime", "2024-01-15 12.5", "!does not fit DateTime", NULL},
    {"DateTime", "2024-01-15 12:00:00 +0100 garbage", "!does not fit DateTime", NULL},
    {"DateTime", "86400000", "!Unix timestamp of 9, 10", NULL},
    {"DateTime", "2107-01-01 00:00:00", "!does not fit DateTime", NULL},
    {"DateTime", "2024-01-02 25:00:00", "!does not fit DateTime", NULL},
    {"DateTime", "2024-01-02 03:04:05 CST", "!does not fit DateTime", NULL},
    {"DateTime", "03:04:05", "!does not fit DateTime", NULL},
    {"DateTime", "20240230", "!does not fit DateTime", NULL},
    {"DateTime('UTC')", "1704164645000", "2024-01-02 03:04:05", NULL},
    {"DateTime('UTC')", "2024-01-02 09:00:00", "2024-01-02 00:00:00", "sink.timezone=Asia/Tokyo"},
    {"DateTime64(3, 'UTC')", "2025-01-15T12:00:00+01:00", "2025-01-15 11:00:00.000", NULL},
    {"DateTime64(9, 'UTC')", "1969-12-31T23:59:59.000000001Z", "1969-12-31 23:59:59.000000001", NULL},
    {"IPv4", "1.2.3.256", "!does not fit IPv4", NULL},
    {"IPv4", "x", "0.0.0.0", "clickhouse.server.input_format_ipv4_default_on_conversion_error=1"},
    {"Variant(Int8, Date)", "300", "!does not fit Variant", NULL},
};

static const value_case literal_cases[] = {
    {"Array(UInt8)", "[1,300]", "!\"300\" does not fit UInt8", NULL},
    {"Map(String, Array(Date))", "{'a':['2024-02-30']}", "!does not fit Date", NULL},
    {"Array(Tuple(Int8, Enum8('a' = 1)))", "[(1,NULL)]", "!no label", NULL},
    {"Array(UInt8)", "[1 2]", "!malformed", NULL},
    {"Array(Float64)", "[1.5,2]", "[1.5,2]", "sink.decimal-separator=,"},
};

static const value_case json_cases[] = {
    {"UInt8", "300", "!does not fit UInt8", NULL},
    {"Date", "70000", "!does not fit Date", NULL},
    {"DateTime('UTC')", "1704164645000", "2024-01-02 03:04:05", NULL},
    {"DateTime64(3, 'UTC')", "1704164645123", "2024-01-02 03:04:05.123", NULL},
    {"DateTime64(3, 'UTC')", "946684800123", "2000-01-01 00:00:00.123", NULL},
    {"DateTime64(3, 'UTC')", "1704164645", "2024-01-02 03:04:05.000", NULL},
    {"DateTime64(6, 'UTC')", "1704164645.25", "2024-01-02 03:04:05.250000", NULL},
    {"DateTime64(6, 'UTC')", "946684800123", "!does not fit DateTime64", NULL},
    {"Enum8('a' = 1)", "null", "!no label", NULL},
    {"Nullable(Int8) DEFAULT 7", "null", "\\N", NULL},
    {"String", "\"\\ud83d\"", "!half a surrogate pair", NULL},
    {"String", "\"C:\\dir\"", "!invalid escape", NULL},
    {"Tuple(a Int8, b Int8)", "{\"a\":1,\"c\":3}", "!sink.ignore-unknown-columns", NULL},
    {"Tuple(a Int8, b Int8)", "{\"a\":1,\"c\":3}", "(1,0)", "sink.ignore-unknown-columns=true"},
    {"Tuple(a Int8, b Int8)", "{\"a\":1,\"c\":3}", "(1,0)",
     "clickhouse.server.input_format_json_ignore_unknown_keys_in_named_tuple=1"},
    {"Tuple(id Int8, user_id Int8)", "{\"_id\":\"x\",\"userId\":2,\"id\":1}", "(1,2)",
     "sink.ignore-unknown-columns=true"},
    {"Array(Tuple(a UInt8))", "[{\"a\":1},{\"a\":300}]", "!does not fit UInt8", NULL},
    {"Map(UInt8, Int8)", "{\"300\":1}", "!does not fit UInt8", NULL},
    {"Map(String, Int8)", "[{\"key\":\"a\",\"value\":1},[\"b\",2]]", "{\\'a\\':1,\\'b\\':2}", NULL},
    {"Dynamic", "{\"a\":1,\"a\":2}", "!repeated key", NULL},
};
/* clang-format on */

/* `record_template` is a printf format that turns a case's text into a record. */
static void run_cases(const value_case *cases, size_t count, const char *format,
                      const char *record_template) {
    const char *type = "";
    for (const value_case *test_case = cases; test_case < cases + count; test_case++) {
        if (strcmp(type, test_case->type) != 0) {
            chs_buffer columns = {0};
            chs_buffer_printf(&columns, "id UInt8, v %s", type = test_case->type);
            create_table("t", chs_buffer_get_string(&columns));
            chs_buffer_free(&columns);
        }
        open_raw_stream(format, OPTIONS(test_case->option));
        assert_ok(write_text(record_template, test_case->text));
        chsink_status status = flush_sink();
        bool is_rejected = *test_case->expected == '!';
        const char *actual =
            status == CHSINK_OK ? run_sql("SELECT toString(v) FROM t") : error.message;
        if (is_rejected
                ? status != CHSINK_ERR_BAD_ROW || strstr(actual, test_case->expected + 1) == NULL
                : strcmp(actual, test_case->expected) != 0)
            fail_msg("%s, %s, '%s': %s", format, type, test_case->text, actual);
        if (status == CHSINK_OK) run_sql("TRUNCATE TABLE t");
    }
}

static void test_csv_values_are_stored_or_rejected(void **state) {
    (void)state;
    run_cases(common_cases, COUNT_OF(common_cases), "CSV", "\"1\",\"%s\"");
    run_cases(literal_cases, COUNT_OF(literal_cases), "CSV", "1,\"%s\"");
    run_cases(&(value_case){"Enum8('a' = 1)", "", "!no label", NULL}, 1, "CSV", "1,%s");
}

static void test_tsv_values_are_stored_or_rejected(void **state) {
    (void)state;
    run_cases(common_cases, COUNT_OF(common_cases), "TSV", "1\t%s");
    run_cases(literal_cases, COUNT_OF(literal_cases), "TSKV", "id=1\tv=%s");
}

static void test_json_values_are_stored_or_rejected(void **state) {
    (void)state;
    run_cases(common_cases, COUNT_OF(common_cases), "JSONEachRow", "{\"v\":\"%s\"}");
    run_cases(json_cases, COUNT_OF(json_cases), "JSONCompactEachRow", "[1,%s]");
    run_cases(literal_cases, COUNT_OF(literal_cases), "JSONStringsEachRow", "{\"v\":\"%s\"}");
}

static void test_unusual_rows_do_not_disable_checks(void **state) {
    (void)state;
    create_table("t", server_is_before(24, 10)
                          ? "n UInt8, f Float64, v Variant(Int8, String), d Dynamic, j String"
                          : "n UInt8, f Float64, v Variant(Int8, String), d Dynamic, j JSON");
    open_raw_stream("JSONEachRow", OPTIONS("sink.on-error=dead-letter", ALL_ROWS_MAY_FAIL));
    assert_ok(write_text("{\"n\":\"+1\",\"f\":0.1,\"v\":1,\"d\":[1],\"j\":{\"a\":1}}"));
    assert_ok(write_text("{\"n\":300,\"v\":\"x\",\"d\":1,\"j\":{}}"));
    assert_ok(write_text("{\"n\":2,\"f\":1.0000000596046448,}"));
    assert_ok(write_text("{\"n\":3,\"n\":4}"));
    assert_ok(write_text("{\"n\":5,\"x\":4}"));
    assert_ok(flush_sink());
    assert_sql("1\t0.1\n2\t1.0000000596046448", "SELECT n, f FROM t ORDER BY n");
    assert_int_equal(count_lines(&fixture.dead_letters), 3);
    assert_contains(chs_buffer_get_string(&fixture.dead_letters), "0 {\"n\":300,");
    assert_int_equal(get_metric(REQUESTS), 1);
    assert_int_equal(get_metric(PARSED_RECORDS), 2);
}

static void test_error_names_the_record(void **state) {
    (void)state;
    create_table("t", "a UInt8, b String");
    open_raw_stream("CSV", NO_OPTIONS);
    assert_ok(write_text("1,x"));
    assert_ok(write_text("2,x,y"));
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "more fields than its 2 columns");
    assert_int_equal(error.record, 2);
    assert_sql("0", "SELECT count() FROM t");
}

static void test_nested_needs_a_key_for_each_array(void **state) {
    (void)state;
    create_table("t", "n Nested(x Int8)");
    open_raw_stream("JSONEachRow", NO_OPTIONS);
    assert_ok(write_text("{\"n\":[{\"x\":1}]}"));
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "such as \"n.x\"");
}

static void test_row_without_a_matching_key_is_rejected(void **state) {
    (void)state;
    create_table("t", "id UInt8");
    open_raw_stream("JSONEachRow", OPTIONS("sink.ignore-unknown-columns=true"));
    assert_ok(write_text("{\"payload\":{\"id\":4}}"));
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "None of the row's keys matches a column");
}

static void test_literal_defaults_need_no_further_insert(void **state) {
    (void)state;
    create_table("t", "id UInt8, a Nullable(String) DEFAULT 'web', b Array(Int8) DEFAULT [1, 2], "
                      "c Nullable(DateTime) DEFAULT NULL, d Map(String, Int8) DEFAULT map()");
    open_raw_stream("JSONEachRow", NO_OPTIONS);
    assert_ok(write_text("{\"id\":1}{\"id\":2,\"a\":null,\"c\":null,\"d\":{}}{\"id\":3,\"b\":[]}"));
    assert_ok(flush_sink());
    assert_sql("web\t[1,2]\n\\N\t[1,2]\nweb\t[]", "SELECT a, b FROM t ORDER BY id");
    assert_int_equal(get_metric(REQUESTS), 1);
}

static void test_computed_defaults_keep_the_order_of_a_key(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (k UInt16, n UInt16, a Array(UInt16) DEFAULT [n]) "
            "ENGINE = ReplacingMergeTree ORDER BY k");
    open_raw_stream("CSV", NO_OPTIONS);
    for (int n = 0; n < 900; n++) assert_ok(write_text("%d,%d,%s", n % 301, n, n % 2 ? "[]" : ""));
    assert_ok(flush_sink());
    assert_sql("301\t599\t301",
               "SELECT count(), min(n), countIf(a = if(n %% 2, [], [n])) FROM t FINAL");
    assert_in_range(get_metric(REQUESTS), 2, 6);
}

static void test_dynamic_with_too_many_types_is_split_into_blocks(void **state) {
    (void)state;
    create_table("t", "n UInt16, d Dynamic");
    open_raw_stream("JSONEachRow", NO_OPTIONS);
    for (int n = 0; n < 300; n++) assert_ok(write_text("{\"n\":%d,\"d\":{\"k%d\":1}}", n, n));
    assert_ok(flush_sink());
    assert_numbers("t", 300);
}

static void test_keys_match_as_field_names_do(void **state) {
    (void)state;
    create_table("t", "id UInt8, user_id UInt8, e UInt8 EPHEMERAL 20, d UInt8 DEFAULT e + 1, "
                      "k Enum8('a' = 1)");
    open_raw_stream("JSONEachRow",
                    OPTIONS("sink.ignore-unknown-columns=true", "sink.on-error=skip"));
    assert_ok(write_text("{\"_id\":\"x\",\"id\":1,\"userId\":2,\"e\":3,\"k\":\"a\"}"));
    assert_ok(write_text("{\"ID\":2,\"k\":1}"));
    assert_ok(write_text("{\"id\":3}"));
    assert_ok(write_text("{\"payload\":{\"id\":4}}"));
    assert_ok(flush_sink());
    assert_sql("1\t2\t4\n2\t0\t21", "SELECT id, user_id, d FROM t ORDER BY id");
}

static void test_aggregate_states_are_passed_through(void **state) {
    (void)state;
    create_table("t", "n UInt8, f Float32, s AggregateFunction(sum, UInt8)");
    open_raw_stream("TSV", OPTIONS("sink.on-error=skip"));
    assert_ok(write_text("+1\t3.4028235e38\t\\x05\\0\\0\\0\\0\\0\\0\\0"));
    assert_ok(write_text("300\t0\t\\x06\\0\\0\\0\\0\\0\\0\\0"));
    assert_ok(flush_sink());
    assert_sql("1\t3.4028235e38\t5", "SELECT n, f, finalizeAggregation(s) FROM t");
}

static void test_server_parses_text_when_configured(void **state) {
    (void)state;
    create_table("t", "n UInt8, ts DateTime");
    open_raw_stream("CSV", OPTIONS("sink.parse-text=false"));
    assert_ok(write_text("300,1704164645"));
    assert_ok(flush_sink());
    open_raw_stream("CSV",
                    OPTIONS("clickhouse.server.input_format_csv_use_default_on_bad_values=1"));
    assert_contains(chs_buffer_get_string(&fixture.warnings), "the server parses the CSV records");
    assert_ok(write_text("x,1704164645"));
    assert_ok(flush_sink());
    open_raw_stream("CSV", OPTIONS("clickhouse.server.session_timezone=Asia/Tokyo"));
    assert_ok(write_text("1,2024-01-02 12:04:05"));
    assert_ok(flush_sink());
    assert_sql("[0,1,44]\t[1704164645]",
               "SELECT arraySort(groupArray(n)), groupUniqArray(toUInt32(ts)) FROM t");
    assert_fails(try_open_stream((chsink_stream_options){.format = "CSV"},
                                 OPTIONS("sink.parse-text=false", "sink.date-format=MDY")),
                 CHSINK_ERR_CONFIG, "sink.date-format does not apply");
    assert_fails(
        try_open_stream((chsink_stream_options){.format = "CSV"}, OPTIONS("sink.timezone=Mars")),
        CHSINK_ERR_CONFIG, "does not know the time zone 'Mars'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_csv_values_are_stored_or_rejected),
        SINK_TEST(test_tsv_values_are_stored_or_rejected),
        SINK_TEST(test_json_values_are_stored_or_rejected),
        SINK_TEST(test_unusual_rows_do_not_disable_checks),
        SINK_TEST(test_error_names_the_record),
        SINK_TEST(test_nested_needs_a_key_for_each_array),
        SINK_TEST(test_row_without_a_matching_key_is_rejected),
        SINK_TEST(test_literal_defaults_need_no_further_insert),
        SINK_TEST(test_computed_defaults_keep_the_order_of_a_key),
        SINK_TEST(test_dynamic_with_too_many_types_is_split_into_blocks),
        SINK_TEST(test_keys_match_as_field_names_do),
        SINK_TEST(test_aggregate_states_are_passed_through),
        SINK_TEST(test_server_parses_text_when_configured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
