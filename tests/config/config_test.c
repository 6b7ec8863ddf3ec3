/* Parsing, validating and resolving options. */
#include "config/config.h"

#include <stdio.h>

#include "base/clock.h"
#include "support/server.h"

static chsink_error error;

static int create_config(void **state) {
    *state = chsink_config_new();
    return chsink_config_set(*state, "url", "http://localhost:8123", &error) != CHSINK_OK;
}

static int free_config(void **state) {
    chsink_config_free(*state);
    return 0;
}

static void set_option(chsink_config *config, const char *key, const char *value) {
    assert_ok(chsink_config_set(config, key, value, &error));
}

static void assert_rejected(chsink_config *config, const char *key, const char *value,
                            const char *message_part) {
    assert_int_equal(chsink_config_set(config, key, value, &error), CHSINK_ERR_CONFIG);
    assert_contains(error.message, message_part);
}

static void test_every_default_is_valid(void **state) {
    const chsink_option *option = NULL;
    for (size_t i = 0; (option = chsink_option_at(i)) != NULL; i++)
        if (option->default_value != NULL) set_option(*state, option->key, option->default_value);
}

static void test_parses_sizes_durations_and_names(void **state) {
    chsink_config *config = *state;
    set_option(config, "sink.buffer-flush.max-bytes", "3 MiB");
    set_option(config, "sink.buffer-flush.interval", "2 min");
    set_option(config, "clickhouse.client.socket_timeout", "1500");
    set_option(config, "sink.retry-timeout", "forever");
    set_option(config, "sink.max-bad-row-share", "0.25");
    set_option(config, "sink.columns", " id , `a,\\`b` ,unit price");
    assert_int_equal(config->max_batch_bytes, 3 << 20);
    assert_int_equal(config->flush_interval_ms, 120000);
    assert_int_equal(config->socket_timeout_ms, 1500);
    assert_int_equal(config->retry_timeout_ms, CHS_NEVER);
    assert_true(config->max_bad_row_ratio == 0.25);
    assert_int_equal(chs_string_list_get_count(&config->columns), 3);
    assert_string_equal(chs_string_list_get(&config->columns, 1), "a,`b");
    assert_string_equal(chs_string_list_get(&config->columns, 2), "unit price");
}

static void test_errors_name_the_option_and_the_reason(void **state) {
    assert_rejected(*state, "sink.buffer-flush.max-rows", "0",
                    "max-rows: 0 is outside the range 1 to");
    assert_rejected(*state, "sink.buffer-flush.max-rows", "-5", "not a non-negative integer");
    assert_rejected(*state, "sink.buffer-flush.max-bytes", "99999999999999999999", "outside");
    assert_rejected(*state, "sink.buffer-flush.interval", "5 fortnights", "not a duration");
    assert_rejected(*state, "sink.compression", "gzip", "none, lz4, zstd");
    assert_rejected(*state, "sink.max-bad-row-share", "1.5", "from 0 to 1");
    assert_rejected(*state, "sink.columns", "a,,b", "list of names");
    assert_rejected(*state, "sink.columns", "a,", "list of names");
    assert_rejected(*state, "sink.columns", "`a", "list of names");
    assert_rejected(*state, "sink.batch", "1", "sink.buffer-flush.max-rows");
    assert_rejected(*state, "clickhouse.client.nope", "1", "clickhouse.client.sslrootcert");
    assert_rejected(*state, "clickhouse.server.query", "DROP TABLE t", "sets this itself");
    assert_rejected(*state, "clickhouse.server.a&b", "1", "valid name");
    assert_rejected(*state, "url", "localhost:8123", "http://");
}

static void test_url_accepts_only_plain_http_endpoints(void **state) {
    set_option(*state, "url", "HTTP://a, https://[::1]:8443/proxy/path");
    assert_int_equal(chs_string_list_get_count(&((chsink_config *)*state)->urls), 2);
    const char *const cases[][2] = {
        {"a", "endpoint 1 must start with http://"},
        {"ftp://a", "endpoint 1 must start with http://"},
        {"http://a,clickhouse://b", "endpoint 2 must start with http://"},
        {"http://me:1/secret@a", "must not contain credentials"},
        {"http://a/?", "must not contain a query or a fragment"},
        {"http://a#", "must not contain a query or a fragment"},
        {"http://a:99999", "is not a valid URL"},
        {"http://", "is not a valid URL"},
        {"http://a,", "an entry is empty"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        assert_rejected(*state, "url", cases[i][0], cases[i][1]);
}

static void test_errors_contain_no_secrets(void **state) {
    const char *const cases[][2] = {{"url", "http://me:hunter2@host"},
                                    {"url", "http://me:hunter2,x@host"},
                                    {"url", "http://host/?password=hunter2"},
                                    {"access-token", "hunter2\r\nX-Evil: 1"},
                                    {"clickhouse.client.http_header_X-Key", "hunter2\n"},
                                    {"clickhouse.server.password", "hunter2"},
                                    {"password=hunter2", ""},
                                    {"pasword", "hunter2"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        assert_rejected(*state, cases[i][0], cases[i][1], "ption");
        assert_null(strstr(error.message, "hunter2"));
    }
}

static void test_resolve_computes_derived_limits(void **state) {
    set_option(*state, "sink.max-retries", "3");
    set_option(*state, "sink.record.max-bytes", "20mb");
    set_option(*state, "sink.max-in-flight-requests", "50");
    set_option(*state, "clickhouse.client.max_open_connections", "4");
    chsink_config *resolved = NULL;
    assert_ok(chs_config_resolve(*state, &resolved, &error));
    assert_int_equal(resolved->retry_timeout_ms, CHS_NEVER);
    assert_int_equal(resolved->max_batch_bytes, 20 << 20);
    assert_int_equal(resolved->max_in_flight, 4);
    chsink_config_free(resolved);

    set_option(*state, "sink.delivery-guarantee", "exactly-once");
    assert_int_equal(chs_config_resolve(*state, &resolved, &error), CHSINK_ERR_CONFIG);
    assert_contains(error.message, "sink.staging-dir");
}

static void test_misspelled_option_gets_a_suggestion(void **state) {
    const char *const cases[][2] = {{"sink.buffer-flush.max-row", "sink.buffer-flush.max-rows"},
                                    {"sink.on_error", "sink.on-error"},
                                    {"Sink.TimeZone", "sink.timezone"},
                                    {"on-error", "sink.on-error"},
                                    {"tabel", "table"},
                                    {"clickhouse.sever.max_threads", "clickhouse.server.*"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        char expected[128];
        (void)snprintf(expected, sizeof expected, "Unknown option '%s'. Did you mean '%s'?",
                       cases[i][0], cases[i][1]);
        assert_rejected(*state, cases[i][0], "1", "");
        assert_string_equal(error.message, expected);
    }
}

static void test_zone_offsets_become_fixed_zones(void **state) {
    const char *const cases[][2] = {{"GMT+08:00", "Fixed/UTC+08:00:00"},
                                    {"UTC-5", "Fixed/UTC-05:00:00"},
                                    {"UT+1", "Fixed/UTC+01:00:00"},
                                    {"+0530", "Fixed/UTC+05:30:00"},
                                    {"Z", "UTC"},
                                    {"GMT-00:00", "UTC"},
                                    {"GMT", "GMT"},
                                    {"Etc/GMT+8", "Etc/GMT+8"},
                                    {"GMT+19", "GMT+19"},
                                    {"GMT+8:6", "GMT+8:6"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        set_option(*state, "sink.timezone", cases[i][0]);
        chsink_config *resolved = NULL;
        assert_ok(chs_config_resolve(*state, &resolved, &error));
        assert_string_equal(resolved->timezone, cases[i][1]);
        chsink_config_free(resolved);
    }
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, create_config, free_config)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_every_default_is_valid),
        TEST(test_parses_sizes_durations_and_names),
        TEST(test_errors_name_the_option_and_the_reason),
        TEST(test_url_accepts_only_plain_http_endpoints),
        TEST(test_errors_contain_no_secrets),
        TEST(test_resolve_computes_derived_limits),
        TEST(test_misspelled_option_gets_a_suggestion),
        TEST(test_zone_offsets_become_fixed_zones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
