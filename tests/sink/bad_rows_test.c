/* Only the bad row is rejected, whether the sink or the server detects it. */
#include <dirent.h>
#include <stdio.h>

#include "base/files.h"
#include "support/fixture.h"

#define ON_ERROR_DEAD_LETTER "sink.on-error=dead-letter"

static const char *get_dead_letters(void) { return chs_buffer_get_string(&fixture.dead_letters); }

static void assert_max_block_number(const char *expected) {
    assert_sql(expected, "SELECT max(max_block_number) FROM system.parts WHERE database = "
                         "currentDatabase() AND table = 't'");
}

static void test_malformed_text_rejects_only_its_record(void **state) {
    (void)state;
    const char *const parser_options[] = {"sink.parse-text=true", "sink.parse-text=false"};
    for (size_t parser_index = 0; parser_index < 2; parser_index++) {
        run_sql("CREATE OR REPLACE TABLE t (n Int64, u UUID, b Bool, d Decimal(5, 2)) ENGINE = "
                "MergeTree ORDER BY n");
        static const char uuid[] = "00112233-4455-6677-8899-aabbccddeeff";
        chs_buffer_clear(&fixture.dead_letters);
        open_raw_stream("CSV", OPTIONS(ON_ERROR_DEAD_LETTER, parser_options[parser_index]));
        for (int n = 0; n < 10000; n++) {
            if (n == 0) assert_ok(write_text("-1,Received from nowhere,true,1"));
            if (n == 5000) assert_ok(write_text("-2,%s,maybe,1", uuid));
            assert_ok(write_text("%d,%s,true,1.5", n, uuid));
        }
        assert_ok(write_text("-3,%s,true,123456789012.5", uuid));
        assert_ok(flush_sink());
        const int expected_codes[][3] = {{0, 0, 0}, {376, 467, 69}};
        char expected[200];
        (void)snprintf(
            expected, sizeof expected,
            "%d -1,Received from nowhere,true,1\n%d -2,%s,maybe,1\n%d -3,%s,true,123456789012.5\n",
            expected_codes[parser_index][0], expected_codes[parser_index][1], uuid,
            expected_codes[parser_index][2], uuid);
        assert_string_equal(get_dead_letters(), expected);
        assert_int_equal(get_metric(DROPPED_RECORDS), 3);
        assert_int_equal(get_metric(RECORDS_SENT), 10000);
        assert_numbers("t", 10000);
        assert_max_block_number("1");
    }
}

static void test_invalid_lines_need_no_extra_request(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
    open_raw_stream("CSV", OPTIONS(ON_ERROR_DEAD_LETTER));
    assert_ok(write_text("a"));
    assert_ok(write_numbers(0, 100));
    assert_ok(write_text("+100"));
    assert_ok(write_text("b"));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(REQUESTS), 1);
    assert_string_equal(get_dead_letters(), "0 a\n0 b\n");
    assert_int_equal(get_metric(RECORDS_SENT), 101);
    assert_numbers("t", 101);
}

static void test_unterminated_quote_rejects_only_its_record(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, s String) ENGINE = MergeTree ORDER BY n");
    open_raw_stream("CSV", OPTIONS(ON_ERROR_DEAD_LETTER));
    assert_ok(write_text("1,\"abc"));
    assert_ok(write_text("2,def"));
    assert_ok(write_text("3,ghi\""));
    assert_ok(flush_sink());
    assert_string_equal(get_dead_letters(), "0 1,\"abc\n");
    assert_sql("2\tdef\n3\tghi\"", "SELECT * FROM t ORDER BY n");
}

static void test_constraint_violations_are_isolated_and_valid_rows_form_one_part(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, CONSTRAINT positive CHECK n >= 0, CONSTRAINT small CHECK n < "
            "100000) "
            "ENGINE = MergeTree ORDER BY n");
    open_typed_stream("n", OPTIONS(ON_ERROR_DEAD_LETTER));
    for (int n = 0; n < 20000; n += 1000) {
        assert_ok(write_numbers(n, 1000));
        assert_ok(write_row(INT(n % 2000 == 0 ? -1 - n : 100000 + n)));
    }
    assert_ok(flush_sink());
    assert_int_equal(get_metric(DROPPED_RECORDS), 20);
    assert_contains(get_dead_letters(), "469 {\"n\":-18001}\n");
    assert_contains(get_dead_letters(), "469 {\"n\":119000}\n");
    assert_numbers("t", 20000);
    assert_max_block_number("1");
}

static void test_error_without_a_row_number_is_isolated(void **state) {
    (void)state;
    if (server_is_before(24, 10)) skip(); /* the sink cannot write JSON */
    run_sql("CREATE TABLE t (n Int64, j JSON(k Int32)) ENGINE = MergeTree ORDER BY n");
    open_typed_stream("n,j", OPTIONS(ON_ERROR_DEAD_LETTER));
    for (int n = 0; n < 500; n++) {
        if (n % 200 == 7) assert_ok(write_row(INT(-n), TEXT("{\"k\":\"word\"}")));
        assert_ok(write_row(INT(n), TEXT("{\"k\":1}")));
    }
    assert_ok(flush_sink());
    assert_int_equal(get_metric(DROPPED_RECORDS), 3);
    assert_numbers("t", 500);
    assert_max_block_number("1");
}

static void test_bad_values_expression_is_isolated(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
    open_raw_stream("Values", OPTIONS(ON_ERROR_DEAD_LETTER));
    for (int n = 0; n < 100; n++) {
        if (n == 33) assert_ok(write_text("(undefined)"));
        assert_ok(write_text("(%d)", n));
    }
    assert_ok(flush_sink());
    assert_string_equal(get_dead_letters(), "47 (undefined)\n");
    assert_numbers("t", 100);
    assert_max_block_number("1");
}

static void test_nested_arrays_of_different_lengths_are_a_bad_row(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, x Nested(a Int8, b Int8)) ENGINE = MergeTree ORDER BY n");
    open_raw_stream("TSV", OPTIONS(ON_ERROR_DEAD_LETTER));
    for (int n = 0; n < 8; n++) assert_ok(write_text("%d\t[1]\t[2]", n));
    assert_ok(write_text("9\t[1]\t[2,3]"));
    assert_ok(flush_sink());
    assert_string_equal(get_dead_letters(), "190 9\t[1]\t[2,3]\n");
    assert_numbers("t", 8);
}

static void test_bad_row_fails_the_sink_by_default(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, d Decimal(5, 2)) ENGINE = MergeTree ORDER BY n");
    open_raw_stream("CSV", NO_OPTIONS);
    assert_ok(write_text("n,d"));
    assert_ok(write_text("1,1\n2,2"));
    assert_ok(write_text("x,3"));
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "sink.on-error=dead-letter. The row: x,3");
    assert_int_equal(error.record, 3);
    open_typed_stream("n,d", NO_OPTIONS);
    assert_fails(write_row(INT(1), TEXT("123456.78")), CHSINK_ERR_BAD_ROW, "t.d: ");
    assert_contains(error.message, "does not fit Decimal(5, 2)");
    assert_sql("0", "SELECT count() FROM t");
}

static void test_view_exception_is_not_a_bad_row(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
    run_sql(
        "CREATE TABLE target (n Int64, CONSTRAINT small CHECK n != 700) ENGINE = MergeTree ORDER "
        "BY n");
    run_sql("CREATE MATERIALIZED VIEW v TO target AS SELECT n FROM t");
    open_typed_stream("n", OPTIONS(ON_ERROR_DEAD_LETTER));
    assert_ok(write_numbers(0, 1000));
    assert_fails(flush_sink(), CHSINK_ERR_SERVER, "while pushing to view");
    assert_string_equal(get_dead_letters(), "");
    assert_sql("1", "SELECT count() = uniqExact(n) FROM t");
}

static void test_row_containing_exception_text_is_still_a_bad_row(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (s String, CONSTRAINT short CHECK length(s) < 10) ENGINE = Memory");
    open_typed_stream("s", OPTIONS(ON_ERROR_DEAD_LETTER));
    assert_ok(write_row(TEXT("DB::Exception: Received from x: while pushing to view 'v'")));
    assert_ok(write_row(TEXT("valid")));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(DROPPED_RECORDS), 1);

    run_sql("CREATE TABLE target (s String, CONSTRAINT other CHECK s != 'valid') ENGINE = Memory");
    run_sql("CREATE MATERIALIZED VIEW v TO target AS SELECT s FROM t");
    assert_ok(write_row(TEXT("valid")));
    assert_fails(flush_sink(), CHSINK_ERR_SERVER, "while pushing to view");
}

static void test_index_exception_is_not_a_bad_row(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (s String, INDEX i toInt32(s) TYPE minmax) ENGINE = MergeTree ORDER BY s");
    open_raw_stream("TSV", OPTIONS(ON_ERROR_DEAD_LETTER));
    assert_ok(write_text("1\nWhile executing CSVRowInputFormat. (at row 1)"));
    assert_fails(flush_sink(), CHSINK_ERR_SERVER, "Cannot parse");
    assert_string_equal(get_dead_letters(), "");
}

static void test_exceeding_max_bad_row_share_fails_the_sink(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n UInt8, CONSTRAINT small CHECK n < 2) ENGINE = MergeTree ORDER BY n");
    open_typed_stream("n", OPTIONS(ON_ERROR_DEAD_LETTER));
    assert_fails(write_numbers(256, 100000), CHSINK_ERR_BAD_ROW, "sink.max-bad-row-share");
    assert_contains(error.message, "does not fit UInt8");

    open_typed_stream("n", OPTIONS(ON_ERROR_DEAD_LETTER, "sink.max-bad-row-share=0.1"));
    for (int i = 0; i < 100; i++) assert_ok(write_row(INT(i % 5 == 0 ? 9 : 0)));
    assert_fails(flush_sink(), CHSINK_ERR_BAD_ROW, "20% of the recent rows");

    open_typed_stream("n", OPTIONS("sink.on-error=skip", "sink.max-bad-row-share=1"));
    assert_ok(write_numbers(256, 30000));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(DROPPED_RECORDS), 30000);
    assert_contains(chs_buffer_get_string(&fixture.warnings), "Skipped");
}

static void test_row_is_not_dropped_until_its_dead_letter_is_stored(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n");
    fixture.should_fail_dead_letters = true;
    open_typed_stream("n", OPTIONS(ON_ERROR_DEAD_LETTER));
    assert_ok(write_row(INT(300)));
    assert_fails(flush_sink(), CHSINK_ERR_IO, "The disk is full");
    assert_int_equal(get_metric(DROPPED_RECORDS), 0);
}

static void test_dead_letters_are_written_to_a_table_and_to_files(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, s String) ENGINE = MergeTree ORDER BY n");
    char path_option[300];
    (void)snprintf(path_option, sizeof path_option, "sink.dead-letter.path=%s/new",
                   fixture.directory);
    open_raw_stream("TSV", OPTIONS(ON_ERROR_DEAD_LETTER, "sink.parse-text=false",
                                   "sink.dead-letter.table=`dead.letters`", path_option));
    run_sql("DROP TABLE `dead.letters`");
    assert_ok(write_text("x\t\\n\xff\xfe"));
    assert_ok(write_text("y\tü\""));
    assert_ok(write_text("0\tvalid"));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(RECORDS_SENT), 1);
    assert_sql(
        "t\tTSV\t`n`,`s`\t78095C6EFFFE\t27\t1\t1\nt\tTSV\t`n`,`s`\t7909C3BC22\t27\t1\t1",
        "SELECT table, format, columns, hex(record), error_code, error_message LIKE 'Code: 27%%', "
        "abs(now() - toDateTime(time)) < 600 FROM `dead.letters` ORDER BY record");

    chs_files files = chs_files_from_host(&(chsink_host){0});
    const char *directory = strchr(path_option, '=') + 1;
    chs_string_list file_names = {0};
    chs_buffer path = {0};
    chs_buffer lines = {0};
    assert_ok(chs_files_list(files, directory, &file_names, &error));
    assert_int_equal(chs_string_list_get_count(&file_names), 1);
    assert_ok(chs_files_read(
        files, chs_format_path(&path, directory, "%s", chs_string_list_get(&file_names, 0)), &lines,
        &error));
    run_sql("CREATE TABLE lines (line String) ENGINE = Memory");
    assert_null(
        server_insert("INSERT INTO lines FORMAT LineAsString", chs_buffer_get_bytes(&lines)));
    assert_sql(
        "2",
        "SELECT count() FROM lines CROSS JOIN `dead.letters` "
        "WHERE id = JSONExtractString(line, 'id') AND isValidUTF8(line) AND "
        "JSONExtractInt(line, 'version') = 2 "
        "AND record = JSONExtractString(line, 'record') || "
        "replaceOne(JSONExtractString(line, 'record_base64'), 'eAlcbv/+', unhex('78095C6EFFFE')) "
        "AND time = parseDateTime64BestEffort(JSONExtractString(line, 'time'))");
    chs_string_list_free(&file_names);
    chs_buffer_free(&path);
    chs_buffer_free(&lines);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_malformed_text_rejects_only_its_record),
        SINK_TEST(test_invalid_lines_need_no_extra_request),
        SINK_TEST(test_unterminated_quote_rejects_only_its_record),
        SINK_TEST(test_constraint_violations_are_isolated_and_valid_rows_form_one_part),
        SINK_TEST(test_error_without_a_row_number_is_isolated),
        SINK_TEST(test_bad_values_expression_is_isolated),
        SINK_TEST(test_nested_arrays_of_different_lengths_are_a_bad_row),
        SINK_TEST(test_bad_row_fails_the_sink_by_default),
        SINK_TEST(test_view_exception_is_not_a_bad_row),
        SINK_TEST(test_row_containing_exception_text_is_still_a_bad_row),
        SINK_TEST(test_index_exception_is_not_a_bad_row),
        SINK_TEST(test_exceeding_max_bad_row_share_fails_the_sink),
        SINK_TEST(test_row_is_not_dropped_until_its_dead_letter_is_stored),
        SINK_TEST(test_dead_letters_are_written_to_a_table_and_to_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
