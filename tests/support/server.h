/* The real ClickHouse server at CLICKHOUSE_URL. Each test program uses its own database. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"

/* cmocka's group setup and teardown: they create and drop the database. */
int server_setup(void **state);
int server_teardown(void **state);

const char *server_get_url(void);
const char *server_get_database(void);
/* The default server's version(), and whether it precedes major.minor. Both need server_setup. */
const char *server_get_version(void);
bool server_is_before(int major, int minor);

/*
 * Directs these functions to another server, and creates the database there. NULL selects the
 * default server.
 */
void server_switch_to(const char *url);
bool server_is_reachable(const char *url);

/*
 * Runs a statement, and fails the test on an error. Returns the response without its final newline,
 * valid until the next call.
 */
const char *run_sql(const char *format, ...) CHS_PRINTF(1);

/* Returns the complete response, in any format, valid until the next call. */
chsink_bytes server_query_bytes(const char *query);

/* Returns the rows of a query. The caller frees them. */
chsink_result *server_query_rows(const char *query);

/* Creates or replaces a Memory table. */
void create_table(const char *table, const char *columns);

/*
 * Posts `data` after an INSERT ... FORMAT statement. Returns NULL, or the server's error message.
 */
const char *server_insert(const char *statement, chsink_bytes data);

#define assert_sql(expected, ...) assert_string_equal(run_sql(__VA_ARGS__), (expected))

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (strstr((text), (part)) == NULL)                                                        \
            fail_msg("\"%s\" does not contain \"%s\"", (text), (part));                            \
    } while (0)

/* Expects a chsink_error named `error` in scope. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != CHSINK_OK) fail_msg("%s: %s", #call, error.message);                         \
    } while (0)
