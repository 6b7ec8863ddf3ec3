/* A sink on the table `t` of the test's database, with a host that records its callbacks. */
#pragma once

#include "base/string_list.h"
#include "support/proxy.h"
#include "support/server.h"

typedef struct test_fixture {
    chsink *sink;
    chsink_stream *stream;
    proxy *proxy; /* set by enable_proxy */
    char directory[256];
    chs_buffer warnings;
    chs_buffer info_messages;
    chs_buffer committable;  /* from save_checkpoint */
    chs_buffer dead_letters; /* one line of "code record" for each */
    bool should_fail_dead_letters;
    chs_buffer samples[CHSINK_SAMPLE_COUNT]; /* as text, each followed by a space */
    bool (*on_wait)(void);                   /* false cancels the call */
} test_fixture;

extern test_fixture fixture;
extern chsink_error error;

/* Each test starts without tables, and ends with its sink closed. */
int fixture_setup(void **state);
int fixture_teardown(void **state);
#define SINK_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

#define WITH_DEDUPLICATION_WINDOW " SETTINGS non_replicated_deduplication_window = 1000"
#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define EXACTLY_ONCE "sink.delivery-guarantee=exactly-once"
#define NO_OPTIONS ((const char *const[]){NULL})

/* Starts a proxy in front of the server, which sinks use from then on. */
void enable_proxy(void);

/* Each option is "key=value". The flush interval is an hour unless one of them sets it. */
chsink_status create_sink(const char *const *options, chsink **sink);
/* Opens a sink and a stream that replace the fixture's. */
chsink_status try_open_stream(chsink_stream_options stream, const char *const *options);
void open_raw_stream(const char *format, const char *const *options);
/* `fields` is a comma-separated list. */
void open_typed_stream(const char *fields, const char *const *options);
chsink_status set_fields(chsink_stream *stream, const char *fields);
void close_sink(void);

chsink_status write_text(const char *format, ...) CHS_PRINTF(1);
/* Writes consecutive numbers, as raw records or as the only field of typed rows. */
chsink_status write_numbers(int64_t first_number, int64_t row_count);

#define INT(number) ((chsink_value){CHSINK_INT, .as.int64 = (number)})
#define TEXT(text) ((chsink_value){CHSINK_STRING, .as.bytes = chs_string_to_bytes(text)})
#define NULL_VALUE ((chsink_value){CHSINK_NULL, .as.int64 = 0})
#define write_change(change, ...)                                                                  \
    chsink_write_row(fixture.stream, (chsink_value[]){__VA_ARGS__}, (change), &error)
#define write_row(...) write_change(CHSINK_INSERT, __VA_ARGS__)

#define flush_sink() chsink_flush(fixture.sink, &error)
#define get_metric(name) chsink_metric_value(fixture.sink, CHSINK_##name)

#define assert_fails(call, expected, message_part)                                                 \
    do {                                                                                           \
        chsink_status actual_status = (call);                                                      \
        if (actual_status != (expected))                                                           \
            fail_msg("%s returned %d: %s", #call, actual_status,                                   \
                     actual_status ? error.message : "");                                          \
        assert_contains(error.message, message_part);                                              \
    } while (0)

/* Asserts that the column `n` of `table` holds each of 0 to row_count - 1 exactly once. */
void assert_numbers(const char *table, int64_t row_count);

size_t count_lines(chs_buffer *text);

/* Stages the written rows, and saves the committable for commit_checkpoint. */
void save_checkpoint(void);
chsink_status commit_checkpoint(void);

/* Runs chsink_check on a new sink, and asserts the verdict and a part of the text of one row. */
void assert_check(const char *const *options, const char *name, const char *verdict,
                  const char *text_part);

/* Polls the sink until the condition holds. */
#define poll_until(condition)                                                                      \
    for (int poll_count = 0; !(condition); poll_count++) poll_and_sleep(poll_count)
void poll_and_sleep(int poll_count);
