/* Headers and sink.columns with names that differ from the table's, through a sink. */
#include "support/fixture.h"

#define IGNORE_UNKNOWN "sink.ignore-unknown-columns=true"
#define SELECT_ROWS "SELECT * FROM t ORDER BY 1 FORMAT Values"

static void open_stream_with_format(const char *format, const char *const *options) {
    assert_ok(try_open_stream((chsink_stream_options){.format = format}, options));
}

static void test_header_names_ignore_case_and_underscores(void **state) {
    (void)state;
    create_table("t", "user_id Int32, firstName String");
    open_stream_with_format("CSV", NO_OPTIONS);
    assert_ok(write_text("UserId,_first_name\n1,a"));
    assert_ok(write_text("User ID,First Name"));
    assert_ok(flush_sink());
    assert_sql("(1,'a')", SELECT_ROWS);
    assert_fails(write_text("FIRST_NAME,userid"), CHSINK_ERR_SCHEMA, "`firstName`,`user_id`");
}

static void test_header_in_the_record_selects_its_fields(void **state) {
    (void)state;
    create_table("t", "id Int32, tags Array(String)");
    open_stream_with_format("CSVWithNames", OPTIONS(IGNORE_UNKNOWN));
    assert_ok(write_text("id,tags,extra\r\n1,\"['a']\",\"x,\n\"\r\n\r\n2,[],\r\n"));
    assert_ok(write_text(",id,tags\n0,3,[]"));
    assert_ok(write_text("row,id,note,tags,\n0,4,n,[],"));
    assert_ok(flush_sink());
    assert_fails(write_text("id,tags,extra\n9,[]"), CHSINK_ERR_BAD_ROW, "its header has 3");

    open_stream_with_format("TSV", OPTIONS(IGNORE_UNKNOWN, "sink.parse-text=false"));
    assert_ok(write_text("id\tnote\ttags\n5\tit's [\\\topen\t['b']"));
    assert_ok(flush_sink());
    assert_sql("(1,['a']),(2,[]),(3,[]),(4,[]),(5,['b'])", SELECT_ROWS);
}

static void test_header_with_unknown_fields_suggests_sink_columns(void **state) {
    (void)state;
    create_table("t", "id Int32, name String");
    open_stream_with_format("CSV", OPTIONS(IGNORE_UNKNOWN));
    assert_fails(write_text(",id,name"), CHSINK_ERR_SCHEMA, "sink.columns to ``,`id`,`name`");
    open_stream_with_format("CSV", NO_OPTIONS);
    assert_fails(write_text("id,name,x\n1,a,2"), CHSINK_ERR_SCHEMA,
                 "`id`,`name`,`x` and sink.ignore-unknown-columns=true");
}

static void test_sink_columns_skips_unknown_names(void **state) {
    (void)state;
    create_table("t", "id Int32, name String");
    const char *const *options = OPTIONS(IGNORE_UNKNOWN, "sink.columns=``,ID,extra,name");
    open_stream_with_format("CSVWithNames", options);
    assert_string_equal(chsink_stream_get_layout(fixture.stream), "``,`id`,`extra`,`name`");
    assert_ok(write_text(",id,extra,name"));
    assert_ok(write_text("0,1,\"x,y\",a"));
    assert_ok(write_text("index,id,other,name"));
    assert_ok(flush_sink());

    chsink_stream_options resumed = {.format = "TSV", .columns = "``,`id`,`extra`,`name`"};
    assert_ok(try_open_stream(resumed, OPTIONS(IGNORE_UNKNOWN)));
    assert_ok(write_text("1\t2\tx\tb"));
    assert_ok(flush_sink());
    open_stream_with_format("JSONCompactEachRow", options);
    assert_ok(write_text("[2, 3, {\"a\": [1]}, \"c\"]"));
    assert_ok(flush_sink());
    assert_sql("(1,'a'),(2,'b'),(3,'c')", SELECT_ROWS);
}

static void test_skipped_field_does_not_make_data_a_header(void **state) {
    (void)state;
    create_table("t", "name String");
    open_stream_with_format("CSVWithNames", OPTIONS(IGNORE_UNKNOWN, "sink.columns=row,name"));
    assert_ok(write_text("row,name"));
    assert_ok(write_text("7,name"));
    assert_ok(flush_sink());
    assert_sql("('name')", SELECT_ROWS);
}

static void test_unskippable_names_are_rejected_at_start(void **state) {
    (void)state;
    create_table("t", "id Int32");
    chsink_stream_options csv = {.format = "CSV"};
    assert_fails(try_open_stream(csv, OPTIONS("sink.columns=id,x")), CHSINK_ERR_SCHEMA,
                 "sink.ignore-unknown-columns=true");
    assert_fails(try_open_stream(csv, OPTIONS(IGNORE_UNKNOWN, "sink.columns=y,x")),
                 CHSINK_ERR_SCHEMA, "none of the records' columns");
    assert_fails(
        try_open_stream(csv, OPTIONS(IGNORE_UNKNOWN, "sink.columns=id,x", "sink.parse-text=false")),
        CHSINK_ERR_SCHEMA, "sink.parse-text=false");
    assert_fails(try_open_stream((chsink_stream_options){.format = "RowBinary"},
                                 OPTIONS(IGNORE_UNKNOWN, "sink.columns=id,x")),
                 CHSINK_ERR_SCHEMA, "only in CSV");
}

static void test_partly_matching_header_is_reported(void **state) {
    (void)state;
    create_table("t", "first String, last String, city String");
    open_stream_with_format("CSVWithNames", NO_OPTIONS);
    assert_fails(write_text("fname,lname,city"), CHSINK_ERR_SCHEMA, "looks like a header");
    assert_sql("0", "SELECT count() FROM t");

    open_stream_with_format("CSV", NO_OPTIONS);
    assert_ok(write_text("1,2,city"));
    assert_ok(flush_sink());
    assert_string_equal(chs_buffer_get_string(&fixture.warnings), "");
    open_stream_with_format("CSV", NO_OPTIONS);
    assert_ok(write_text("fname,lname,city"));
    assert_ok(flush_sink());
    assert_contains(chs_buffer_get_string(&fixture.warnings), "looks like a header");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_header_names_ignore_case_and_underscores),
        SINK_TEST(test_header_in_the_record_selects_its_fields),
        SINK_TEST(test_header_with_unknown_fields_suggests_sink_columns),
        SINK_TEST(test_sink_columns_skips_unknown_names),
        SINK_TEST(test_skipped_field_does_not_make_data_a_header),
        SINK_TEST(test_unskippable_names_are_rejected_at_start),
        SINK_TEST(test_partly_matching_header_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
