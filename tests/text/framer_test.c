/* Row boundaries, headers and file splitting for each syntax, with the server as the reference. */
#include "support/text_table.h"

#define BOM "\xef\xbb\xbf"
#define BYTES(literal) ((chsink_bytes){literal, sizeof(literal) - 1})

static text_table table;
static chs_framer *framer;
static chs_buffer body;
static chs_buffer row_ends;
static chsink_error error;

static int release_fixture(void **state) {
    (void)state;
    chs_framer_free(framer);
    framer = NULL;
    text_table_free(&table);
    table = (text_table){0};
    chs_buffer_free(&body);
    chs_buffer_free(&row_ends);
    return 0;
}

static void use_format(const char *format) {
    chs_framer_free(framer);
    framer = text_table_create_framer(&table, format);
}

static void use_table(const char *format, const char *columns, const char *settings) {
    release_fixture(NULL);
    table = text_table_create(columns, settings);
    use_format(format);
}

static size_t get_row_count(void) { return row_ends.size / sizeof(uint32_t); }

static chsink_status frame_record(chsink_bytes record) {
    chs_buffer_clear(&body);
    chs_buffer_clear(&row_ends);
    return chs_framer_append(framer, record, &body, &row_ends, &error);
}

static void assert_framed(const char *record, size_t expected_row_count,
                          const char *expected_body) {
    assert_ok(frame_record(chs_string_to_bytes(record)));
    assert_string_equal(chs_buffer_get_string(&body), expected_body);
    assert_int_equal(get_row_count(), expected_row_count);
}

static void assert_rejected(chsink_bytes record, chsink_status status, const char *message_part) {
    if (frame_record(record) != status)
        fail_msg("not rejected: %.*s", (int)record.size, (const char *)record.data);
    assert_contains(error.message, message_part);
    assert_int_equal(body.size + row_ends.size, 0);
}

static void assert_bad_row(const char *record, const char *message_part) {
    assert_rejected(chs_string_to_bytes(record), CHSINK_ERR_BAD_ROW, message_part);
}

static void test_csv_rows_end_outside_quotes(void **state) {
    (void)state;
    use_table("CSV", "id Int32, text String", "");
    assert_framed("1,a", 1, "1,a\n");
    assert_framed("1,a\r", 1, "1,a\r\n");
    assert_framed("1,a\r\n2,\"b\n\"\"c\"\n\r3,d\n\r", 3, "1,a\r\n2,\"b\n\"\"c\"\n3,d\n");
    assert_framed("1, \"a\nb\"", 1, "1, \"a\nb\"\n");
    assert_framed("3,ghi\"", 1, "3,ghi\"\n");
    assert_framed("1,'a\n2,b'", 2, "1,'a\n2,b'\n");
    assert_framed(BOM "1,a", 1, "1,a\n");
    assert_framed("", 0, "");
    assert_framed(" \r\n\n", 0, "");
    assert_bad_row("1,\"abc", "never closed");
    assert_bad_row("1,a\n2, \"b\"\"", "never closed");
    assert_bad_row("1;a", "1 field for 2 columns");

    use_table("CSV", "id Int32, text String",
              "format_csv_delimiter = ';', format_csv_allow_single_quotes = 1, "
              "input_format_csv_allow_cr_end_of_line = 1");
    assert_framed("1;'a\n2;b'\r3;a,\"b\r\n", 2, "1;'a\n2;b'\n3;a,\"b\n");
    assert_bad_row("1;'a", "never closed");

    use_table("CSV", "text String", "");
    assert_framed("", 1, "\n");
    assert_framed(BOM "a", 1, BOM "a\n");
}

static void test_header_is_skipped_only_if_it_cannot_be_data(void **state) {
    (void)state;
    use_table("CSV", "id Int32, text String, x Float64", "");
    assert_framed("id,text,x", 0, "");
    assert_framed(BOM "\"ID\", \"Text\",x\r\n1,a,2\nid,text,x\n", 1, "1,a,2\n");
    assert_framed("id,text,3", 1, "id,text,3\n");
    assert_framed("id,id,id", 1, "id,id,id\n");
    assert_rejected(BYTES("text,x,id"), CHSINK_ERR_SCHEMA, "sink.columns to `text`,`x`,`id`");
    assert_rejected(BYTES("id,x"), CHSINK_ERR_SCHEMA, "sink.columns to `id`,`x`");

    use_table("CSV", "a String, b Enum8('b' = 1), inf Float32", "");
    assert_framed("a,b,inf", 1, "a,b,inf\n");
    use_format("CSVWithNames");
    assert_string_equal(chs_framer_get_insert_format(framer), "CSV");
    assert_framed("a,b,inf", 0, "");
    assert_framed("x,b,1", 1, "x,b,1\n");
    assert_framed("a,b,inf\na,b,inf", 1, "a,b,inf\n");
    assert_rejected(BYTES("b,a,inf"), CHSINK_ERR_SCHEMA, "sink.columns");

    use_table("TSVWithNamesAndTypes", "a String, `é\\tb` DateTime('UTC')", "");
    assert_framed("a\té\\tb\nString\tDateTime(\\'UTC\\')\nx\t0", 1, "x\t0\n");
    assert_framed("String\tDateTime('UTC')", 0, "");
    use_format("JSONCompactEachRowWithNamesAndTypes");
    assert_framed("[\"a\", \"\\u00e9\\tb\"]\n[\"String\", \"DateTime('UTC')\"]\n[\"a\",0]", 1,
                  "[\"a\",0]\n");
}

static void test_line_skipping_settings_are_rejected(void **state) {
    (void)state;
    table = text_table_create("a String", "input_format_csv_skip_first_lines = 1");
    assert_int_equal(chs_framer_new("CSV", table.schema, table.column_names, table.column_count,
                                    text_table_get_settings(&table), &framer, &error),
                     CHSINK_ERR_CONFIG);
    assert_contains(error.message, "input_format_csv_skip_first_lines");
}

static void test_unterminated_tsv_rows_are_rejected(void **state) {
    (void)state;
    use_table("TSV", "text String, tags Array(String)", "");
    assert_framed("a\\\nb\t['[']\n['\t[]", 2, "a\\\nb\t['[']\n['\t[]\n");
    assert_bad_row("a\t[]\\", "backslash");
    assert_bad_row("a\\x4\t[]", "hex digits");
    assert_bad_row("a\t['b", "not closed");
    assert_bad_row("a\t['b',", "not closed");
    assert_bad_row("a\t[]\r\n", "input_format_tsv_crlf_end_of_line");
    use_format("TSKV");
    assert_true(chs_framer_has_field_names(framer));
    assert_framed("text=['a\n", 1, "text=['a\n");
    assert_bad_row("tags=['a\n", "not closed");
    use_format("TabSeparatedRaw");
    assert_framed("a\\\t[]\\\nb\t[]", 2, "a\\\t[]\\\nb\t[]\n");
    use_table("TSV", "a String, b String", "input_format_tsv_crlf_end_of_line = 1");
    assert_framed("a\tb\r\n\r\n", 1, "a\tb\r\n");
    use_table("LineAsString", "line String", "");
    assert_framed(BOM "line\n\n\"\\", 3, BOM "line\n\n\"\\\n");
}

static void test_json_and_values_rows_end_at_the_closing_bracket(void **state) {
    (void)state;
    use_table("ndjson", "a String, b Int8", "");
    assert_framed(BOM " {\"a\":\"}\\\"\\\\\"},\n{\n\"b\":1\n};", 2,
                  "{\"a\":\"}\\\"\\\\\"}\n{\n\"b\":1\n}\n");
    assert_framed("[{\"b\":1}, {\"b\":2}]\n", 2, "{\"b\":1}\n{\"b\":2}\n");
    assert_framed("[]", 0, "");
    assert_bad_row("[{\"b\":1}", "never closed");
    assert_bad_row("{\"a\":\"x}", "never closed");
    assert_bad_row("{\"a\":{]}", "do not match");
    assert_bad_row("{\"a\":\"\\u0\"}", "hex digits");
    assert_bad_row("{} x", "does not start with {");
    use_format("JSONCompactEachRow");
    assert_framed("[\"]\",1],[\"b\",2]", 2, "[\"]\",1]\n[\"b\",2]\n");
    assert_bad_row("[\"a\",1", "never closed");
    use_format("Values");
    assert_framed("('a'')\\'',1), (upper('b'), /* two */ 2);", 2,
                  "('a'')\\'',1)\n(upper('b'), /* two */ 2)\n");
    assert_bad_row("('a),1)", "never closed");
    assert_bad_row("('a',1 /* ) */)", "ambiguous");
    assert_bad_row("('a\\x',1)", "hex digits");
}

static void test_formats_without_a_scanner_are_documents(void **state) {
    (void)state;
    use_table("Parquet", "a AggregateFunction(sum, Int8)", "");
    assert_true(chs_framer_is_document(framer) && chs_framer_has_field_names(framer));
    assert_framed("PAR1\n\"", 1, "PAR1\n\"");
    use_format("RowBinaryWithNames");
    assert_true(chs_framer_is_document(framer));
    assert_string_equal(chs_framer_get_insert_format(framer), "RowBinaryWithNames");
}

/*
 * Each row that the server exports is framed unchanged, and each truncation of the first is
 * rejected.
 */
static void assert_exported_rows_are_framed(const char *format) {
    use_format(format);
    assert_false(chs_framer_is_document(framer));
    chs_buffer exported = text_table_export("SELECT * FROM t", format);
    assert_ok(frame_record(chs_buffer_get_bytes(&exported)));
    assert_sql("20", "SELECT count() FROM t");
    assert_int_equal(get_row_count(), 20);
    assert_memory_equal(body.data, exported.data, exported.size);
    uint32_t first_row_size = *(uint32_t *)row_ends.data;
    for (size_t size = 1; size < first_row_size; size++)
        assert_rejected((chsink_bytes){exported.data, size}, CHSINK_ERR_BAD_ROW, "middle of a row");
    chs_buffer_free(&exported);
}

static void test_binary_row_boundaries_match_server_output(void **state) {
    (void)state;
    use_table("RowBinary",
              "a Int256, b LowCardinality(Nullable(String)), c Array(Map(String, Tuple(Date, "
              "Nullable(UUID)))), d FixedString(3), e Decimal(30, 2), f Enum16('a' = 300), g IPv4, "
              "h Polygon, i DateTime64(3), v Variant(String, Array(Int8)), y Dynamic, j JSON",
              "");
    run_sql(
        "INSERT INTO t SELECT *, if(a %% 2 = 0, 'x'::Variant(String, Array(Int8)), NULL), "
        "[NULL::Dynamic, now64(3, 'UTC')::Dynamic, map('k', [1.5::Decimal(9, 2)])::Dynamic, "
        "'a'::Enum8('a' = 1)::Dynamic, (1, 'b')::Tuple(p Int8, q LowCardinality(String))::Dynamic]"
        "[rowNumberInAllBlocks() %% 5 + 1], '{\"n\":{\"m\":[1,null]},\"o\":[{\"p\":true}]}' "
        "FROM generateRandom('a Int256, b Nullable(String), c Array(Map(String, Tuple(Date, "
        "Nullable(UUID)))), d FixedString(3), e Decimal(30, 2), f Enum16(''a'' = 300), g IPv4, "
        "h Array(Array(Tuple(Float64, Float64))), i DateTime64(3)', 1, 5, 3) LIMIT 20");
    assert_exported_rows_are_framed("RowBinary");

    use_table("MsgPack", "a Int64, b Nullable(String), c Map(String, Array(Float32)), d UUID", "");
    run_sql("INSERT INTO t SELECT * FROM generateRandom('a Int64, b Nullable(String), "
            "c Map(String, Array(Float32)), d UUID', 1, 300, 20) LIMIT 20");
    assert_exported_rows_are_framed("MsgPack");
    assert_exported_rows_are_framed("BSONEachRow");
}

static void test_binary_headers_and_default_flags_are_recognized(void **state) {
    (void)state;
    use_table("RowBinaryWithDefaults", "a Int16, b String", "");
    assert_ok(frame_record(BYTES("\1\0\1x\0\7\0\1")));
    assert_int_equal(get_row_count(), 2);
    assert_rejected(BYTES("\1\0\2x"), CHSINK_ERR_BAD_ROW, "middle of a row");
    use_format("RowBinaryWithNamesAndTypes");
    assert_framed("\2\1a\1b\5Int16\6String", 0, "");
    assert_framed("\2\1a\1b\5Int16\6String\1\1\1x\2\2\1y", 2, "\1\1\1x\2\2\1y");
    assert_framed("\2\1\1x", 1, "\2\1\1x");
    assert_rejected(BYTES("\2\1b\1a\6String\5Int16"), CHSINK_ERR_SCHEMA, "`b`,`a`");
    assert_rejected(BYTES("\2\1a\1b\5Int32\6String"), CHSINK_ERR_SCHEMA,
                    "differ from the table's column types");
    assert_rejected(BYTES("\1\1\1x\2\2\1y"), CHSINK_ERR_BAD_ROW, "no header");
    use_format("Protobuf");
    assert_framed("\2ab\1c", 2, "\2ab\1c");
    assert_bad_row("\3ab", "middle of a row");
}

/*
 * Builds random records from `fragments`. The server must store as many rows as the framer
 * accepted.
 */
static void assert_row_counts_match_server(const char *format, const char *settings,
                                           const char *prefix, const char *separator,
                                           const char *suffix, const char *const *fragments,
                                           size_t fragment_count) {
    use_table(format, "a String, b String", settings);
    uint64_t seed = 1;
    int compared_count = 0;
    for (int batch = 0; batch < 25; batch++) {
        chs_buffer_clear(&body);
        chs_buffer_clear(&row_ends);
        while (get_row_count() < 3) {
            chs_buffer record = {0};
            for (int field = 0; field < 2; field++) {
                chs_buffer_append_string(&record, field == 0 ? prefix : separator);
                for (uint64_t n = generate_random_below(&seed, 4); n > 0; n--)
                    chs_buffer_append_string(
                        &record, fragments[generate_random_below(&seed, fragment_count)]);
            }
            chs_buffer_append_string(&record, suffix);
            (void)chs_framer_append(framer, chs_buffer_get_bytes(&record), &body, &row_ends,
                                    &error);
            chs_buffer_free(&record);
        }
        if (text_table_load(&table, "t", format, chs_buffer_get_bytes(&body)) != NULL) continue;
        assert_sql("1", "SELECT count() = %zu FROM t", get_row_count());
        compared_count++;
    }
    assert_true(compared_count >= 5);
}

static void test_row_counts_match_the_server(void **state) {
    (void)state;
    static const char *const fragments[] = {
        "x",  "\\\\",
        "\\", "\n",
        "\"", "'",
        " ",  "\"\"",
        "})", "a fragment that is long enough to push the rest into the next window"};
    size_t count = sizeof fragments / sizeof *fragments;
    assert_row_counts_match_server("CSV", "", "", ",", "", fragments, count);
    assert_row_counts_match_server("CSV", "format_csv_allow_single_quotes = 1", "", ",", "",
                                   fragments, count);
    assert_row_counts_match_server("CSV", "input_format_csv_trim_whitespaces = 0", "", ",", "",
                                   fragments, count);
    assert_row_counts_match_server("TSV", "", "", "\t", "", fragments, count);
    assert_row_counts_match_server("JSONEachRow", "", "{\"a\":\"", "\",\"b\":\"", "\"}", fragments,
                                   count);
    assert_row_counts_match_server("Values", "", "('", "','", "')", fragments, count);
}

/* `expected` is the complete records of `chunk`, each followed by '|'. */
static void assert_split(const char *chunk, bool is_last_chunk, const char *expected) {
    int32_t offsets[8];
    size_t count = chs_framer_split(framer, chs_string_to_bytes(chunk), is_last_chunk, offsets, 7);
    chs_buffer_clear(&body);
    for (size_t i = 0; i < count; i++)
        chs_buffer_printf(&body, "%.*s|", offsets[i + 1] - offsets[i], chunk + offsets[i]);
    assert_string_equal(chs_buffer_get_string(&body), expected);
}

static void test_file_chunks_split_at_row_boundaries(void **state) {
    (void)state;
    use_table("CSV", "a Int8, b String", "");
    assert_split("1,\"a\nb\"\n\n2,c", false, "1,\"a\nb\"\n|\n|");
    assert_split("1,\"a\nb\"\n\n2,c", true, "1,\"a\nb\"\n|\n|2,c|");
    use_format("JSONEachRow");
    assert_split("{\"b\":\"cut\n{\n\"b\":\n{}\n},\n{\"a\"", false,
                 "{\"b\":\"cut\n|{\n\"b\":\n{}\n},\n|");
    assert_split("{\"a\":1}\n{\"b\":\"}\n{[}\n{}{}\n{\"b\":\"}\"}\n{", false,
                 "{\"a\":1}\n|{\"b\":\"}\n|{[}\n|{}|{}\n|{\"b\":\"}\"}\n|");
    use_format("RowBinaryWithNames");
    assert_split("\2\1a\1b\7\1x\7\2x", false, "\2\1a\1b|\7\1x|");
    use_format("Parquet");
    assert_split("PAR1", false, "");
    assert_split("PAR1", true, "PAR1|");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_csv_rows_end_outside_quotes, release_fixture),
        cmocka_unit_test_teardown(test_header_is_skipped_only_if_it_cannot_be_data,
                                  release_fixture),
        cmocka_unit_test_teardown(test_line_skipping_settings_are_rejected, release_fixture),
        cmocka_unit_test_teardown(test_unterminated_tsv_rows_are_rejected, release_fixture),
        cmocka_unit_test_teardown(test_json_and_values_rows_end_at_the_closing_bracket,
                                  release_fixture),
        cmocka_unit_test_teardown(test_formats_without_a_scanner_are_documents, release_fixture),
        cmocka_unit_test_teardown(test_binary_row_boundaries_match_server_output, release_fixture),
        cmocka_unit_test_teardown(test_binary_headers_and_default_flags_are_recognized,
                                  release_fixture),
        cmocka_unit_test_teardown(test_row_counts_match_the_server, release_fixture),
        cmocka_unit_test_teardown(test_file_chunks_split_at_row_boundaries, release_fixture),
    };
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
