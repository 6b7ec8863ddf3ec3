/* chsink_select and chsink_select_raw: types, and responses that fail after HTTP 200. */
#include <errno.h>
#include <stdio.h>

#include "format/compression.h"
#include "support/reading.h"
#include "support/response_proxy.h"
#include "support/values.h"

static chs_buffer output;

static int teardown(void **state) {
    chs_buffer_free(&output);
    int result = reading_teardown(state);
    response_proxy_stop();
    return result;
}

static void open_sink(const char *const *options) {
    close_sink();
    assert_ok(create_sink(options, &fixture.sink));
}

/* Fills `output`. Returns NULL, or the message of the error. */
static const char *try_select(const char *sql) {
    chs_buffer_clear(&output);
    struct ArrowArrayStream batches;
    if (chsink_select(fixture.sink, sql, NAMES("a'\\b"), 1, &batches, &error) != CHSINK_OK)
        return error.message;
    struct ArrowSchema schema;
    assert_int_equal(batches.get_schema(&batches, &schema), 0);
    struct ArrowArray batch;
    int code = 0;
    while ((code = batches.get_next(&batches, &batch)) == 0 && batch.release != NULL)
        append_batch_rows(&schema, &batch, &output);
    assert_int_equal(batches.get_next(&batches, &batch), code);
    if (code != 0)
        (void)snprintf(error.message, sizeof error.message, "%s", batches.get_last_error(&batches));
    schema.release(&schema);
    batches.release(&batches);
    return code != 0 ? error.message : NULL;
}

static void assert_selects(const char *sql, const char *expected) {
    const char *message = try_select(sql);
    if (message != NULL) fail_msg("%s: %s", sql, message);
    assert_string_equal(chs_buffer_get_string(&output), expected);
}

static void assert_select_fails(const char *sql, const char *message_part) {
    assert_non_null(try_select(sql));
    assert_contains(error.message, message_part);
}

static bool collect_output(void *context, const void *data, size_t size) {
    chs_buffer_append(context, data, size);
    return true;
}

static chsink_status select_raw(const char *sql, const char *format) {
    chs_buffer_clear(&output);
    return chsink_select_raw(fixture.sink, sql, NULL, 0, format, collect_output, &output, &error);
}

static void test_values_have_their_default_types(void **state) {
    (void)state;
    open_sink(NO_OPTIONS);
    assert_selects("SELECT NULL, [], {p0:String}, toUInt64(-1), toInt128(-5), toUInt256(7) ;\n",
                   "[null,[],\"a'\\\\b\",18446744073709551615,-5,\"7\"]\n");
    assert_selects("SELECT toDateTime64(-0.25, 2, 'Asia/Tokyo'), toDate32('1900-01-01'), true, "
                   "toDecimal32(-1.5, 2), CAST(1, 'Enum(''x'' = 1)'), toIPv4('1.2.3.4') -- comment",
                   "[\"1969-12-31T23:59:59.750Z\",\"1900-01-01\",true,-1.50,\"x\",\"1.2.3.4\"]\n");
    assert_selects("SELECT map('k', [toLowCardinality(nullIf(toString(number), '1'))]), "
                   "(number, toFloat32(0.5)) FROM numbers(2)",
                   "[{\"k\":[\"0\"]},{\"1\":0,\"2\":0.5}]\n[{\"k\":[null]},{\"1\":1,\"2\":0.5}]\n");
}

static void test_dynamic_with_more_types_than_its_limit(void **state) {
    (void)state;
    open_sink(OPTIONS("clickhouse.server.allow_experimental_dynamic_type=1"));
    run_sql("CREATE TABLE t (n UInt8, d Dynamic(max_types = 1)) ENGINE = MergeTree ORDER BY n "
            "SETTINGS index_granularity = 8192 SETTINGS allow_experimental_dynamic_type = 1");
    run_sql("INSERT INTO t VALUES (1, 5), (2, 'x'), (3, [1.5]), (4, NULL), (5, true)");
    if (server_is_before(25, 6))
        assert_select_fails("SELECT * FROM t", "more than max_types types");
    else
        assert_selects("SELECT * FROM t", "[1,5]\n[2,\"x\"]\n[3,[1.5]]\n[4,null]\n[5,true]\n");
}

static void test_empty_result_has_its_columns(void **state) {
    (void)state;
    open_sink(NO_OPTIONS);
    struct ArrowArrayStream batches;
    assert_ok(chsink_select(fixture.sink,
                            "SELECT CAST((1, 'x'), 'Tuple(a Int8, b String)') AS t WHERE 0", NULL,
                            0, &batches, &error));
    struct ArrowSchema schema;
    assert_int_equal(batches.get_schema(&batches, &schema), 0);
    batches.release(&batches);
    assert_int_equal(schema.n_children, 1);
    assert_string_equal(schema.children[0]->children[1]->name, "b");
    schema.release(&schema);
    assert_selects("SHOW TABLES", "");
    assert_select_fails("SELECT sumState(1)", "cannot read the type AggregateFunction");
}

static void test_late_exception_is_an_error_with_each_codec(void **state) {
    (void)state;
    static const char sql[] = "SELECT randomPrintableASCII(1000), throwIf(number = 4000, 'boom') "
                              "FROM numbers(5000) SETTINGS max_block_size = 500";
    static const char *const codecs[] = {"scan.compression=none", "scan.compression=lz4",
                                         "scan.compression=zstd"};
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        open_sink(OPTIONS(codecs[i]));
        assert_selects("SELECT sum(number) FROM numbers(100)", "[4950]\n");
        assert_select_fails(sql, "error 395: Code: 395. DB::Exception: boom");
        assert_true(output.size > 0 || server_is_before(26, 1));
        assert_fails(select_raw(sql, "CSV"), CHSINK_ERR_SERVER, "DB::Exception: boom");
        assert_null(strstr(chs_buffer_get_string(&output), "DB::Exception"));
        /* This one comes before the first flush, so it has HTTP 500 and follows buffered rows. */
        assert_select_fails("SELECT throwIf(number = 5, 'boom') FROM numbers(9) "
                            "SETTINGS max_block_size = 1",
                            "error 395: Code: 395. DB::Exception: boom");
    }
}

#define BLOCK "\1\2\1n\6UInt16\1\0\2\0"
#define EXCEPTION "Code: 241. DB::Exception: Memory limit exceeded. (version 24.8.1.1)\n"
#define BYTES(literal) ((chsink_bytes){literal, sizeof(literal) - 1})

/* Sends `body` with complete HTTP framing, as nginx does even if the server's response was cut. */
static void respond_with(const char *headers, chsink_bytes body) {
    chs_buffer response = {0};
    chs_buffer_printf(&response,
                      "HTTP/1.1 200 OK\r\nX-ClickHouse-Summary: {}\r\nConnection: close\r\n%s"
                      "Transfer-Encoding: chunked\r\n\r\n%zx\r\n",
                      headers, body.size);
    chs_buffer_append(&response, body.data, body.size);
    chs_buffer_append_string(&response, "\r\n0\r\n\r\n");
    response_proxy_replace(chs_buffer_get_bytes(&response));
    chs_buffer_free(&response);
}

static void test_untagged_exception_of_older_releases_is_an_error(void **state) {
    (void)state;
    open_sink(OPTIONS(response_proxy_start(), "sink.max-retries=0"));
    respond_with("", BYTES(BLOCK BLOCK));
    assert_selects("SELECT 1", "[1]\n[2]\n[1]\n[2]\n");
    respond_with("", BYTES(BLOCK BLOCK EXCEPTION));
    assert_select_fails("SELECT 1", "error 241");
    respond_with("", BYTES(EXCEPTION));
    assert_select_fails("SELECT 1", "error 241");
    /* The text completes the second block, which must not be returned. */
    respond_with("", BYTES(BLOCK "\1\2\1n\6UInt16\1" EXCEPTION));
    assert_select_fails("SELECT 1", "error 241");
    assert_string_equal(chs_buffer_get_string(&output), "[1]\n[2]\n");
    respond_with("", BYTES(BLOCK "__exception__\r\n" EXCEPTION));
    assert_select_fails("SELECT 1", "error 241");
}

static void test_tagged_exception_is_an_error_in_a_complete_body(void **state) {
    (void)state;
    open_sink(OPTIONS(response_proxy_start(), "sink.max-retries=0"));
    static const char tag[] = "X-ClickHouse-Exception-Tag: abcdefgh\r\n";
    respond_with(tag, BYTES("1\n\r\n__exception__\r\nabcdefgh\r\n" EXCEPTION
                            "68 abcdefgh\r\n__exception__\r\n"));
    assert_fails(select_raw("SELECT 1", "CSV"), CHSINK_ERR_UNAVAILABLE, "error 241");
    assert_null(strstr(error.message, "abcdefgh"));
    /* A row that only quotes an exception is data. */
    respond_with(tag, BYTES(EXCEPTION));
    assert_ok(select_raw("SELECT 1", "CSV"));
    assert_string_equal(chs_buffer_get_string(&output), EXCEPTION);
}

static void test_body_that_is_cut_at_any_byte_is_an_error(void **state) {
    (void)state;
    open_sink(OPTIONS(response_proxy_start(), "sink.max-retries=0"));
    for (chs_codec codec = CHS_CODEC_LZ4; codec <= CHS_CODEC_ZSTD; codec++) {
        const char *header =
            codec == CHS_CODEC_LZ4 ? "Content-Encoding: lz4\r\n" : "Content-Encoding: zstd\r\n";
        chs_buffer frame = {0};
        assert_ok(chs_compress(codec, &BYTES(BLOCK BLOCK), 1, &frame, &error));
        for (size_t size = 0; size < frame.size; size++) {
            respond_with(header, (chsink_bytes){frame.data, size});
            assert_select_fails("SELECT 1", "truncated");
        }
        respond_with(header, chs_buffer_get_bytes(&frame));
        assert_selects("SELECT 1", "[1]\n[2]\n[1]\n[2]\n");
        chs_buffer_free(&frame);
    }
    respond_with("", (chsink_bytes){BLOCK BLOCK, 2 * sizeof BLOCK - 3});
    assert_select_fails("SELECT 1", "ends inside a Native block");
    response_proxy_replace(BYTES("HTTP/1.1 200 OK\r\nX-ClickHouse-Summary: {}\r\n"
                                 "Transfer-Encoding: chunked\r\n\r\nf\r\n" BLOCK "\r\n"));
    assert_select_fails("SELECT 1", "transfer closed");
}

static void test_response_whose_end_cannot_be_verified_is_refused(void **state) {
    (void)state;
    const char *url = response_proxy_start();
    open_sink(OPTIONS(url));
    respond_with("Server: nginx\r\n", BYTES(BLOCK));
    assert_select_fails("SELECT 1", "could not be detected");
    open_sink(OPTIONS(url, "scan.compression=none"));
    assert_selects("SELECT 1", "[1]\n[2]\n");
    response_proxy_replace(BYTES("HTTP/1.0 200 OK\r\nX-ClickHouse-Summary: {}\r\n\r\n" BLOCK));
    assert_select_fails("SELECT 1", "could not be detected");
}

static bool cancel_call(void) { return false; }

static void test_endless_result_is_read_on_demand_and_cancelled(void **state) {
    (void)state;
    if (server_is_before(26, 1)) skip(); /* the adapter of older test servers does not stream */
    open_sink(NO_OPTIONS);
    struct ArrowArrayStream batches;
    assert_ok(chsink_select(fixture.sink, "SELECT rand64() FROM system.numbers", NULL, 0, &batches,
                            &error));
    struct ArrowArray first;
    assert_int_equal(batches.get_next(&batches, &first), 0);
    assert_selects("SELECT 1", "[1]\n");
    fixture.on_wait = cancel_call;
    struct ArrowArray batch;
    int code = 0;
    for (int i = 0; i < 10 && (code = batches.get_next(&batches, &batch)) == 0; i++)
        batch.release(&batch);
    assert_int_equal(code, ECANCELED);
    batches.release(&batches);
    close_sink();
    assert_true(first.length > 0);
    first.release(&first);
}

static void test_settings_cannot_truncate_the_result(void **state) {
    (void)state;
    open_sink(OPTIONS("clickhouse.server.max_rows_to_group_by=1",
                      "clickhouse.server.max_block_size=1",
                      "clickhouse.server.group_by_overflow_mode=any"));
    assert_select_fails("SELECT number FROM numbers(9) GROUP BY number", "TOO_MANY_ROWS");
}

int main(void) {
#define TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, teardown)
    const struct CMUnitTest tests[] = {
        TEST(test_values_have_their_default_types),
        TEST(test_dynamic_with_more_types_than_its_limit),
        TEST(test_empty_result_has_its_columns),
        TEST(test_late_exception_is_an_error_with_each_codec),
        TEST(test_untagged_exception_of_older_releases_is_an_error),
        TEST(test_tagged_exception_is_an_error_in_a_complete_body),
        TEST(test_body_that_is_cut_at_any_byte_is_an_error),
        TEST(test_response_whose_end_cannot_be_verified_is_refused),
        TEST(test_endless_result_is_read_on_demand_and_cancelled),
        TEST(test_settings_cannot_truncate_the_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
