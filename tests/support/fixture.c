#include "support/fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/result.h"
#include "support/directory.h"
#include "types/sql.h"

test_fixture fixture;
chsink_error error;
static bool is_raw_stream;

static bool should_continue(void *context) {
    (void)context;
    return fixture.on_wait == NULL || fixture.on_wait();
}

static void record_warning(void *context, const char *message) {
    (void)context;
    chs_buffer_printf(&fixture.warnings, "%s\n", message);
}

static void record_info(void *context, const char *message) {
    (void)context;
    chs_buffer_printf(&fixture.info_messages, "%s\n", message);
}

static void record_sample(void *context, chsink_sample kind, int64_t value) {
    (void)context;
    chs_buffer_printf(&fixture.samples[kind], "%" PRId64 " ", value);
}

static chsink_status record_dead_letters(void *context, const chsink_dead_letter *dead_letters,
                                         size_t count, chsink_error *failure) {
    (void)context;
    if (fixture.should_fail_dead_letters)
        return chs_fail(failure, CHSINK_ERR_IO, "The disk is full.");
    for (size_t i = 0; i < count; i++)
        chs_buffer_printf(&fixture.dead_letters, "%d %.*s\n", dead_letters[i].error_code,
                          (int)dead_letters[i].record.size,
                          (const char *)dead_letters[i].record.data);
    return CHSINK_OK;
}

int fixture_setup(void **state) {
    fixture = (test_fixture){0};
    make_temporary_directory(fixture.directory);
    return server_setup(state);
}

int fixture_teardown(void **state) {
    close_sink();
    proxy_stop(fixture.proxy);
    remove_directory(fixture.directory);
    chs_buffer_free(&fixture.warnings);
    chs_buffer_free(&fixture.info_messages);
    chs_buffer_free(&fixture.committable);
    chs_buffer_free(&fixture.dead_letters);
    for (size_t i = 0; i < CHSINK_SAMPLE_COUNT; i++) chs_buffer_free(&fixture.samples[i]);
    return server_teardown(state);
}

void enable_proxy(void) { fixture.proxy = proxy_start(server_get_url()); }

static chsink_status apply_options(chsink_config *config, const char *const *options) {
    const char *url = fixture.proxy != NULL ? proxy_get_url(fixture.proxy) : server_get_url();
    CHS_TRY(chsink_config_set(config, "url", url, &error));
    CHS_TRY(chsink_config_set(config, "database", server_get_database(), &error));
    CHS_TRY(chsink_config_set(config, "table", "t", &error));
    CHS_TRY(chsink_config_set(config, "sink.buffer-flush.interval", "1h", &error));
    CHS_TRY(chsink_config_set(config, "sink.staging-dir", fixture.directory, &error));
    for (; *options != NULL; options++) {
        char key[128];
        size_t size = strcspn(*options, "=");
        (void)snprintf(key, sizeof key, "%.*s", (int)size, *options);
        CHS_TRY(chsink_config_set(config, key, *options + size + 1, &error));
    }
    return CHSINK_OK;
}

chsink_status create_sink(const char *const *options, chsink **sink) {
    static const chsink_host host = {NULL,          should_continue,     record_warning,
                                     record_sample, record_dead_letters, NULL};
    chsink_config *config = chsink_config_new();
    if (config == NULL) return chs_fail_no_memory(&error);
    chsink_status status = apply_options(config, options);
    if (status == CHSINK_OK) status = chsink_open(config, &host, sink, &error);
    if (status == CHSINK_OK) chsink_set_info_callback(*sink, record_info);
    chsink_config_free(config);
    return status;
}

void close_sink(void) {
    chsink_close(fixture.sink);
    fixture.sink = NULL;
}

chsink_status try_open_stream(chsink_stream_options stream, const char *const *options) {
    close_sink();
    is_raw_stream = stream.format != NULL;
    CHS_TRY(create_sink(options, &fixture.sink));
    return chsink_stream_open(fixture.sink, &stream, &fixture.stream, &error);
}

void open_raw_stream(const char *format, const char *const *options) {
    assert_ok(try_open_stream((chsink_stream_options){.format = format}, options));
}

chsink_status set_fields(chsink_stream *stream, const char *fields) {
    chs_string_list names = {0};
    (void)chs_parse_identifier_list(fields, ',', &names);
    chsink_status status = chs_string_list_get_status(&names, &error);
    if (status == CHSINK_OK)
        status = chsink_stream_set_fields(stream, chs_string_list_get_items(&names),
                                          chs_string_list_get_count(&names), &error);
    chs_string_list_free(&names);
    return status;
}

void open_typed_stream(const char *fields, const char *const *options) {
    assert_ok(try_open_stream((chsink_stream_options){0}, options));
    assert_ok(set_fields(fixture.stream, fields));
}

chsink_status write_text(const char *format, ...) {
    static char record[1 << 16];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(record, sizeof record, format, arguments);
    va_end(arguments);
    assert_in_range(size, 0, sizeof record - 1);
    return chsink_write_raw(fixture.stream, record, (int32_t[]){0, size}, 1, &error);
}

chsink_status write_numbers(int64_t first_number, int64_t row_count) {
    for (int64_t number = first_number; number < first_number + row_count; number++)
        CHS_TRY(is_raw_stream ? write_text("%" PRId64, number) : write_row(INT(number)));
    return CHSINK_OK;
}

void assert_numbers(const char *table, int64_t row_count) {
    char expected[96];
    (void)snprintf(expected, sizeof expected, "%" PRId64 "\t%" PRId64 "\t0\t%" PRId64, row_count,
                   row_count, row_count - 1);
    assert_sql(expected, "SELECT count(), uniqExact(n), min(n), max(n) FROM %s", table);
}

size_t count_lines(chs_buffer *text) {
    size_t count = 0;
    for (const char *cursor = chs_buffer_get_string(text); *cursor != '\0'; cursor++)
        count += *cursor == '\n';
    return count;
}

void save_checkpoint(void) {
    chsink_bytes committable;
    assert_ok(chsink_prepare(fixture.sink, &committable, &error));
    chs_buffer_clear(&fixture.committable);
    chs_buffer_append(&fixture.committable, committable.data, committable.size);
}

chsink_status commit_checkpoint(void) {
    return chsink_commit(fixture.sink, chs_buffer_get_bytes(&fixture.committable), &error);
}

void assert_check(const char *const *options, const char *name, const char *verdict,
                  const char *text_part) {
    chsink *sink = NULL;
    chsink_result *result = NULL;
    assert_ok(create_sink(options, &sink));
    assert_ok(chsink_check(sink, NULL, &result, &error));
    chsink_close(sink);
    size_t row = 0;
    while (row < chsink_result_rows(result) &&
           strcmp(chs_result_get_string(result, row, 0), name) != 0)
        row++;
    assert_contains(chs_result_get_string(result, row, 2), text_part);
    assert_string_equal(chs_result_get_string(result, row, 1), verdict);
    chsink_result_free(result);
}

void poll_and_sleep(int poll_count) {
    assert_true(poll_count < 6000);
    assert_ok(chsink_poll(fixture.sink, NULL, &error));
    usleep(10000);
}
