/* Formats that the server parses: names match, and no field or value is lost silently. */
#include <stdio.h>

#include "support/fixture.h"
#include "support/values.h"

#define IGNORE_UNKNOWN "sink.ignore-unknown-columns=true"
#define NULL_INT "NULL::Nullable(Int64)"
#define SKIP_BAD_ROWS "sink.on-error=skip"

static const char *const typed_documents[] = {"Parquet", "Arrow", "ORC", "Avro"};
static const char *const json_documents[] = {"JSON", "JSONCompact", "JSONColumns",
                                             "JSONObjectEachRow", "JSONColumnsWithMetadata"};

static chsink_status write_record(chsink_bytes record) {
    int32_t offsets[] = {0, (int32_t)record.size};
    CHS_TRY(chsink_write_raw(fixture.stream, record.data, offsets, 1, &error));
    return flush_sink();
}

/* Writes what the server prints for "SELECT `select`" as one record. */
static chsink_status write_selected(const char *format, const char *select) {
    char query[1024];
    /* The default Parquet writer of 24.8 crashes on some of these queries. */
    const char *settings =
        server_is_before(25, 1) ? "SETTINGS output_format_parquet_use_custom_encoder = 0" : "";
    (void)snprintf(query, sizeof query, "SELECT %s %s FORMAT %s", select, settings, format);
    return write_record(server_query_bytes(query));
}

/* The embedded 25.8 aborts at random in its ORC reader, even on a plain INSERT. */
static const char *replace_unstable_format(const char *format) {
    bool is_25_8 = !server_is_before(25, 8) && server_is_before(25, 9);
    return is_25_8 && strcmp(format, "ORC") == 0 ? "Parquet" : format;
}

static chsink_status load_selected(const char *format, const char *select,
                                   const char *const *options) {
    format = replace_unstable_format(format);
    run_sql("TRUNCATE TABLE t");
    chs_buffer_clear(&fixture.warnings);
    open_raw_stream(format, options);
    return write_selected(format, select);
}

/* No warning may say that the sink skipped its verification. */
static void assert_stored(const char *format, const char *select, const char *const *options,
                          const char *expected) {
    if (load_selected(format, select, options) != CHSINK_OK)
        fail_msg("%s of %s: %s", format, select, error.message);
    assert_string_equal(chs_buffer_get_string(&fixture.warnings), "");
    const char *actual = run_sql("SELECT * FROM t ORDER BY 1 FORMAT Values");
    if (strcmp(actual, expected) != 0) fail_msg("%s of %s: %s", format, select, actual);
}

static void assert_rejected(const char *format, const char *select, const char *const *options,
                            const char *message_part) {
    chsink_status status = load_selected(format, select, options);
    if (status != CHSINK_ERR_BAD_ROW || strstr(error.message, message_part) == NULL)
        fail_msg("%s of %s: %s %s", format, select, status == CHSINK_OK ? "stored" : error.message,
                 chs_buffer_get_string(&fixture.warnings));
    assert_sql("0", "SELECT count() FROM t");
}

static void assert_names_match(const char *format) {
    assert_stored(format, "1::Int32 AS ID, 'a' AS userName", NO_OPTIONS, "(1,'a',2)");
    assert_rejected(format, "1::Int32 AS id, 2 AS extra", NO_OPTIONS, "extra");
    assert_stored(format, "1::Int32 AS Id, 2 AS extra", OPTIONS(IGNORE_UNKNOWN), "(1,'',2)");
}

static void test_names_match_and_unknown_fields_are_rejected(void **state) {
    (void)state;
    create_table("t", "id Int32, user_name String, next Int64 DEFAULT id + 1");
    for (size_t i = 0; i < COUNT_OF(typed_documents); i++) assert_names_match(typed_documents[i]);
    for (size_t i = 0; i < COUNT_OF(json_documents); i++) assert_names_match(json_documents[i]);
    assert_names_match("Native");
    assert_names_match("BSONEachRow");
    open_raw_stream("Form", NO_OPTIONS);
    assert_ok(write_text("ID=5&userName=b"));
    assert_ok(flush_sink());
    assert_sql("(5,'b',6)", "SELECT * FROM t WHERE id = 5 FORMAT Values");
    assert_rejected("Parquet", "1 AS x", OPTIONS(IGNORE_UNKNOWN), "None of the Parquet fields");
    assert_rejected("Parquet", "1 AS id, 2 AS ID", NO_OPTIONS, "both match");
    assert_stored("Parquet", "1 AS id, 2 AS extra", OPTIONS("sink.parse-text=false"), "(1,'',2)");
}

static void test_nulls_and_missing_fields_take_the_default(void **state) {
    (void)state;
    create_table("t", "id Int8, a Int8 DEFAULT 7, b Nullable(Int8) DEFAULT 8, c Int8, "
                      "d Decimal(5, 2) DEFAULT 9, e Int8 EPHEMERAL, f Int8 DEFAULT e + 1");
    for (size_t i = 0; i < COUNT_OF(typed_documents); i++) {
        assert_stored(typed_documents[i],
                      "1 AS ID, " NULL_INT " AS A, A AS C, toFloat64(A) AS d, "
                      "4 AS E",
                      NO_OPTIONS, "(1,7,8,0,9,5)");
        assert_stored(typed_documents[i], "1 AS id, " NULL_INT " AS a, a AS b, 4 AS e", NO_OPTIONS,
                      "(1,7,NULL,0,9,5)");
    }
}

typedef struct value_case {
    const char *type;
    const char *valid;   /* an SQL expression that fits the type */
    const char *stored;  /* its value in the column */
    const char *invalid; /* an expression that does not fit, or NULL */
} value_case;

enum { ALL_CASES = 100 };

/*
 * Writes one record with all valid values, and for each of the first `invalid_count` cases one in
 * which only that value is invalid.
 */
static void assert_values_are_checked(const char *format, const value_case *cases, size_t count,
                                      size_t invalid_count) {
    format = replace_unstable_format(format);
    chs_buffer columns = {0};
    chs_buffer select = {0};
    chs_buffer expected = {0};
    for (size_t i = 0; i < count; i++) {
        chs_buffer_printf(&columns, "%sv%zu %s", i > 0 ? "," : "", i, cases[i].type);
        chs_buffer_printf(&expected, "%s%s", i > 0 ? "," : "(", cases[i].stored);
    }
    chs_buffer_append_string(&expected, ")");
    create_table("t", chs_buffer_get_string(&columns));
    open_raw_stream(format, OPTIONS("sink.on-error=dead-letter", "sink.max-bad-row-share=1"));
    for (size_t invalid_index = 0; invalid_index <= count; invalid_index++) {
        if (invalid_index < count &&
            (invalid_index >= invalid_count || cases[invalid_index].invalid == NULL))
            continue;
        chs_buffer_clear(&select);
        chs_buffer_clear(&fixture.dead_letters);
        for (size_t i = 0; i < count; i++)
            chs_buffer_printf(&select, "%s%s AS v%zu", i > 0 ? "," : "",
                              i == invalid_index ? cases[i].invalid : cases[i].valid, i);
        assert_ok(write_selected(format, chs_buffer_get_string(&select)));
        if ((fixture.dead_letters.size > 0) != (invalid_index < count))
            fail_msg("%s: unexpected result for %s. %s", format,
                     invalid_index < count ? cases[invalid_index].invalid : "the valid values",
                     chs_buffer_get_string(&fixture.warnings));
    }
    assert_null(strstr(chs_buffer_get_string(&fixture.warnings), "could not verify"));
    assert_sql(chs_buffer_get_string(&expected), "SELECT * FROM t FORMAT Values");
    chs_buffer_free(&columns);
    chs_buffer_free(&select);
    chs_buffer_free(&expected);
}

static const value_case integer_cases[] = {
    {"UInt8", "255::Int64", "255", "300::Int64"},
    {"Nullable(UInt16)", NULL_INT, "NULL", "-1::Int64"},
    {"Int32", "-2147483648::Int64", "-2147483648", "3000000000::Int64"},
    {"Array(Array(Int8))", "[[127], []]::Array(Array(Int64))", "[[127],[]]",
     "[[1], [2, 128]]::Array(Array(Int64))"},
    {"Map(String, UInt8)", "map('a', 1::Int64)", "{'a':1}", "map('a', 256::Int64)"},
    {"Tuple(a Int8, b Array(UInt8))", "(1, [2])::Tuple(a Int64, b Array(Int64))", "(1,[2])",
     "(1, [-2])::Tuple(a Int64, b Array(Int64))"},
    {"Enum8('a' = 1, 'b' = 2)", "2::Int32", "'b'", "3::Int32"},
};

static const value_case typed_cases[] = {
    {"Float32", "inf", "inf", "1e39"},
    {"Decimal(5, 2)", "0.29", "0.29", "1000.5"},
    {"Array(Decimal(5, 2))", "[-999.999::Decimal(9, 3)]", "[-999.99]", "[1000::Decimal(9, 3)]"},
    {"Int16", "3.0::Float64", "3", "3.5"},
    {"Bool", "1::Int32", "true", "2::Int32"},
    {"Date", "'2149-06-06'::Date32", "'2149-06-06'", "'1969-07-20'::Date32"},
    {"DateTime('UTC')", "'2024-01-02 03:04:05.5'::DateTime64(3, 'UTC')", "'2024-01-02 03:04:05'",
     "'2107-01-01 00:00:00'::DateTime64(3, 'UTC')"},
    {"DateTime64(3, 'UTC')", "'2024-01-02 03:04:05.123456'::DateTime64(6, 'UTC')",
     "'2024-01-02 03:04:05.123'", NULL},
    {"DateTime('Asia/Tokyo')", "'2024-01-02'::Date32", "'2024-01-02 00:00:00'",
     "'1970-01-01'::Date32"},
};

static void test_values_of_typed_documents_must_fit(void **state) {
    (void)state;
    assert_values_are_checked("Parquet", integer_cases, COUNT_OF(integer_cases), ALL_CASES);
    /* The conditions are the same for every format, so one of them suffices for the others. */
    assert_values_are_checked("Arrow", integer_cases, COUNT_OF(integer_cases), 1);
    for (size_t i = 0; i < COUNT_OF(typed_documents); i++)
        assert_values_are_checked(typed_documents[i], typed_cases, COUNT_OF(typed_cases),
                                  i == 0 ? ALL_CASES : 1);
    create_table("t", "id Int8, v UInt8, time DateTime64(3)");
    assert_rejected("Avro", "reinterpret(1704164645000000::Int64, 'DateTime64(3)') AS time",
                    NO_OPTIONS, "does not fit the column time");
    assert_rejected("Parquet", "1 AS ID, 299 + number AS V FROM numbers(2)", NO_OPTIONS,
                    "299 does not fit the column v UInt8 (row 1 of the document)");
}

static const value_case string_cases[] = {
    {"UInt8", "'255'", "255", "'300'"},
    {"Nullable(Int32)", "'-7'", "-7", "'seven'"},
    {"Float32", "'1.5'", "1.5", "'1e39'"},
    {"Date", "'2024-02-29'", "'2024-02-29'", "'2023-02-29'"},
    {"Array(Date)", "['1970-01-01']", "['1970-01-01']", "['1969-07-20']"},
    {"DateTime('UTC')", "'2024-12-31 23:59:59'", "'2024-12-31 23:59:59'", "'2024-01-02 25:00:00'"},
    {"Nullable(DateTime('UTC'))", "'2024-01-02'", "'2024-01-02 00:00:00'", "'01/12/2024'"},
};

static void test_strings_in_documents_must_fit(void **state) {
    (void)state;
    assert_values_are_checked("Parquet", string_cases, COUNT_OF(string_cases), ALL_CASES);
}

static const value_case text_cases[] = {
    {"UInt8", "255", "255", "300"},
    {"UInt64", "18446744073709551615", "18446744073709551615", "-1"},
    {"Float32", "1.5", "1.5", "1e39"},
    {"Date", "'2024-02-29'", "'2024-02-29'", "'2024-02-30'"},
    {"Array(Nullable(Date))", "['2149-06-06', NULL]", "['2149-06-06',NULL]", "['2149-06-07']"},
    {"DateTime('UTC')", "1704164645", "'2024-01-02 03:04:05'", "'1969-12-31 00:00:00'"},
    {"Map(Int8, Array(Int8))", "map(1, [2])", "{1:[2]}", "map(200, [2])"},
};

static void test_values_of_untyped_formats_must_fit(void **state) {
    (void)state;
    assert_values_are_checked("BSONEachRow", integer_cases, COUNT_OF(integer_cases), ALL_CASES);
    create_table("t", "a Int64, p Tuple(x Int64), f Float32");
    assert_stored("BSONEachRow", "-5::Int32 AS a, tuple(-5)::Tuple(X Int32) AS p", NO_OPTIONS,
                  "(-5,(-5),0)");
    assert_rejected("BSONEachRow", "1e39 AS f", NO_OPTIONS, "does not fit the column f");
    assert_values_are_checked("MsgPack", integer_cases, COUNT_OF(integer_cases), ALL_CASES);
    const char *const formats[] = {"Values", "CustomSeparated", "JSON", "JSONCompactColumns"};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        assert_values_are_checked(formats[i], text_cases, COUNT_OF(text_cases),
                                  i == 0 ? ALL_CASES : 1);
}

static void test_only_the_bad_rows_of_a_batch_are_skipped(void **state) {
    (void)state;
    create_table("t", "v UInt8");
    const char *const formats[] = {"Values", "MsgPack", "BSONEachRow", "JSONCompact"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        assert_ok(load_selected(formats[i],
                                "if(number % 20 = 7, 300, number) AS v FROM numbers(50)",
                                OPTIONS(SKIP_BAD_ROWS)));
        assert_int_equal(get_metric(DROPPED_RECORDS), 3);
        assert_sql("47\t1144", "SELECT count(), sum(v) FROM t");
    }
    open_raw_stream("Values", NO_OPTIONS);
    assert_ok(write_text("(1 + 1)"));
    assert_ok(write_text("(1.5)"));
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "1.5 does not fit");
    assert_int_equal(error.record, 2);
}

static void test_tuple_members_match_by_name(void **state) {
    (void)state;
    create_table("t",
                 "p Array(Tuple(user_id Int32, b String, c Int32)), m Map(String, Tuple(x Int32))");
    for (size_t i = 0; i < COUNT_OF(typed_documents); i++) {
        const char *format = typed_documents[i];
        const char *with_unknown_member = "[(1, 2)]::Array(Tuple(user_id Int32, z Int32)) AS p";
        assert_stored(format,
                      "[('x', 1)]::Array(Tuple(B String, userId Int32)) AS p, "
                      "map('k', tuple(5))::Map(String, Tuple(X Int32)) AS m",
                      NO_OPTIONS, "([(1,'x',0)],{'k':(5)})");
        assert_rejected(format, with_unknown_member, NO_OPTIONS, "p.z has no tuple member");
        assert_stored(format, with_unknown_member, OPTIONS(IGNORE_UNKNOWN), "([(1,'',0)],{})");
    }
    create_table("t", "n Nested(a UInt8, b String)");
    assert_stored("Parquet", "[(1, 'x')]::Array(Tuple(A Int32, b String)) AS N", NO_OPTIONS,
                  "([1],['x'])");
    assert_rejected("Parquet", "[(300, 'x')]::Array(Tuple(a Int32, b String)) AS n", NO_OPTIONS,
                    "[300] does not fit the column n.a");
    assert_rejected("Parquet", "[(1, 'x')]::Array(Tuple(a Int32, c String)) AS n", NO_OPTIONS,
                    "n.c");
}

static void test_native_matches_enums_and_members_by_name(void **state) {
    (void)state;
    create_table("t", "e Enum8('a' = 1, 'b' = 2), p Tuple(x Int8, y Int8)");
    assert_stored("Native", "'a'::Enum8('b' = 1, 'a' = 2) AS e", NO_OPTIONS, "('a',(0,0))");
    assert_stored("Native", "(1, 2)::Tuple(y Int8, x Int8) AS p", NO_OPTIONS, "('a',(2,1))");
    assert_rejected("Native", "'c'::Enum8('c' = 1) AS e", NO_OPTIONS, "c does not fit");
}

static void test_exported_table_loads_unchanged(void **state) {
    (void)state;
    create_table("source",
                 "a UInt8, b UInt32, c UInt64, d Int128, e Float32, f Decimal(18, 4), g Date, "
                 "h Date32, i DateTime('UTC'), j DateTime64(6, 'UTC'), k Enum8('x' = 1, 'y' = -5), "
                 "l LowCardinality(Nullable(String)), m FixedString(3), n IPv4, o IPv6, p Bool, "
                 "q Array(Nullable(UInt16)), r Map(String, Array(Int8)), s Tuple(Int8, String), "
                 "u Tuple(a UInt64, b Date32)");
    run_sql(
        "INSERT INTO source SELECT * REPLACE mapApply((key, value) -> (hex(key), value), r) AS r "
        "FROM generateRandom((SELECT toString(arrayStringConcat("
        "groupArray(name || ' ' || type), ',')) FROM system.columns WHERE database = "
        "currentDatabase() AND table = 'source'), 7, 5, 3) WHERE toYear(g) < 2059 "
        "LIMIT 100");
    run_sql("CREATE TABLE t AS source");
    const char *const formats[] = {"Parquet", "Arrow",       "ORC",     "Avro",
                                   "Native",  "BSONEachRow", "MsgPack", "Values"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (load_selected(formats[i], "* FROM source", NO_OPTIONS) != CHSINK_OK)
            fail_msg("%s: %s", formats[i], error.message);
        assert_string_equal(chs_buffer_get_string(&fixture.warnings), "");
        assert_sql("100\t100", "SELECT count(), countIf(toString(tuple(* EXCEPT e)) IN (SELECT "
                               "toString(tuple(* EXCEPT e)) FROM source)) FROM t");
    }
}

static void test_large_documents_are_described_from_an_excerpt(void **state) {
    (void)state;
    create_table("t", "id UInt16, hash String");
    const char *const formats[] = {"Parquet", "Arrow", "ArrowStream", "ORC", "Avro", "Native"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        assert_ok(load_selected(
            formats[i], "toUInt16(number) AS ID, hex(sipHash128(ID)) AS HASH FROM numbers(8000)",
            NO_OPTIONS));
        assert_sql("8000\t8000", "SELECT uniqExact(id), uniqExact(hash) FROM t");
    }
}

static void test_converted_documents_keep_their_token(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, d Int8 DEFAULT 1) ENGINE = MergeTree ORDER BY "
            "n" WITH_DEDUPLICATION_WINDOW);
    enable_proxy();
    open_raw_stream("Parquet", OPTIONS(EXACTLY_ONCE));
    /* The first insert is the range check, and the second loses its response. */
    proxy_schedule_fault(fixture.proxy, FAULT_NONE, 1);
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    for (int i = 0; i < 2; i++) {
        assert_ok(write_selected("Parquet", "number AS N FROM numbers(5)"));
        save_checkpoint();
        assert_ok(commit_checkpoint());
    }
    assert_sql("10\t10", "SELECT count(), sum(d) FROM t");
    assert_true(get_metric(RETRIES) > 0);
}

static void test_missing_grant_is_reported(void **state) {
    (void)state;
    create_table("t", "v UInt8");
    enable_proxy();
    proxy_inject_error(fixture.proxy, "FROM%20input", 497,
                       "Not enough privileges: CREATE TEMPORARY TABLE", 9);
    assert_fails(load_selected("Parquet", "300::Int64 AS v", NO_OPTIONS), CHSINK_ERR_CONFIG,
                 "GRANT CREATE TEMPORARY TABLE");
    assert_fails(load_selected("Parquet", "1::UInt8 AS V", NO_OPTIONS), CHSINK_ERR_CONFIG,
                 "sink.parse-text=false");
    assert_sql("0", "SELECT count() FROM t");
    assert_ok(load_selected("Parquet", "1::UInt8 AS v", NO_OPTIONS));
    assert_sql("1", "SELECT v FROM t");
}

static void test_protobuf_fields_match_columns(void **state) {
    (void)state;
    if (server_is_before(25, 8)) skip();
    const char *schema =
        "clickhouse.server.format_schema=syntax = \"proto3\"; message M { int64 userId = 1; "
        "message P { int32 x = 1; } P point = 2; int32 extra = 3; }";
#define PROTOBUF_OPTIONS                                                                           \
    schema, "clickhouse.server.format_schema_source=string",                                       \
        "clickhouse.server.format_schema_message_name=M"
    chsink_bytes message = chs_string_to_bytes("\x09\x08\xac\x02\x12\x02\x08\x05\x18\x01");
    create_table("t", "user_id Int32, point Tuple(x Int32), d Int8 DEFAULT 7");
    open_raw_stream("Protobuf", OPTIONS(PROTOBUF_OPTIONS));
    assert_fails(write_record(message), CHSINK_ERR_SCHEMA, "field extra has no column");
    open_raw_stream("Protobuf", OPTIONS(PROTOBUF_OPTIONS, IGNORE_UNKNOWN));
    assert_ok(write_record(message));
    assert_sql("(300,(5),7)", "SELECT * FROM t FORMAT Values");
    create_table("t", "user_id UInt8");
    open_raw_stream("Protobuf", OPTIONS(PROTOBUF_OPTIONS, IGNORE_UNKNOWN));
    assert_fails(write_record(message), CHSINK_ERR_BAD_ROW, "300");
}

static void test_malformed_json_documents_are_bad_rows(void **state) {
    (void)state;
    create_table("t", "a Int8, b String");
    const char *const cases[][3] = {
        {"JSONColumns", "{\"a\": [1, 2], \"b\": [\"x\"]}", "differ in length"},
        {"JSONCompactColumns", "[[1], [\"x\"], [2]]", "more values"},
        {"JSONCompact", "{\"data\": [[1]]}", "fewer values"},
        {"JSONCompact", "{\"rows\": 0}", "no \"data\""},
        {"JSON", "{\"meta\": [], \"data\": [{\"a\": 1}", "never closed"},
        {"JSONObjectEachRow", "{\"r\": {\"a\": 1} \"s\": {}}", "comma"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_raw_stream(cases[i][0], NO_OPTIONS);
        assert_fails(write_text("%s", cases[i][1]), CHSINK_ERR_BAD_ROW, cases[i][2]);
    }
    open_raw_stream("JSON", NO_OPTIONS);
    assert_ok(write_text("{\"a\": 1, \"b\": \"]}\\\"\"}"));
    assert_ok(flush_sink());
    assert_sql("1\t]}\"", "SELECT * FROM t");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_names_match_and_unknown_fields_are_rejected),
        SINK_TEST(test_nulls_and_missing_fields_take_the_default),
        SINK_TEST(test_values_of_typed_documents_must_fit),
        SINK_TEST(test_strings_in_documents_must_fit),
        SINK_TEST(test_values_of_untyped_formats_must_fit),
        SINK_TEST(test_only_the_bad_rows_of_a_batch_are_skipped),
        SINK_TEST(test_tuple_members_match_by_name),
        SINK_TEST(test_native_matches_enums_and_members_by_name),
        SINK_TEST(test_exported_table_loads_unchanged),
        SINK_TEST(test_large_documents_are_described_from_an_excerpt),
        SINK_TEST(test_converted_documents_keep_their_token),
        SINK_TEST(test_missing_grant_is_reported),
        SINK_TEST(test_protobuf_fields_match_columns),
        SINK_TEST(test_malformed_json_documents_are_bad_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
