/* Messages, progress output, exit codes and interrupt handling of the command. */
#pragma once

#include <stdio.h>

#include "chsink.h"

typedef enum exit_code {
    EXIT_OK = 0,
    EXIT_BAD_INPUT = 1,
    EXIT_USAGE = 2,
    EXIT_REJECTED = 3,
    EXIT_UNAVAILABLE = 4,
    EXIT_SYSTEM = 5,
    EXIT_INTERRUPTED = 130
} exit_code;

/* Returns from the calling function unless `call` returns EXIT_OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        exit_code try_exit_code = (call);                                                          \
        if (try_exit_code != EXIT_OK) return try_exit_code;                                        \
    } while (0)

/* Prints a line to standard error. log_error does the same, and evaluates to `code`. */
void log_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define log_error(code, ...) (log_message(__VA_ARGS__), (code))

exit_code get_exit_code(chsink_status status);
/* Prints `error` unless `status` is CHSINK_OK, and returns the matching exit code. */
exit_code report_status(chsink_status status, const chsink_error *error);

/* Returns `allocated`, or exits with EXIT_SYSTEM if it is NULL. */
void *check_allocation(void *allocated);

/* Returns a formatted string, which the caller frees. */
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Collects what is written to `stream`. It must not move while it is open. */
typedef struct text_builder {
    FILE *stream;
    char *text;
    size_t size;
} text_builder;

void text_builder_open(text_builder *builder);
/* Closes the stream, and returns the text, which the caller frees. */
char *text_builder_finish(text_builder *builder);

/* Returns a cell as a string, or "" if it is NULL. */
const char *get_cell(const chsink_result *result, size_t row, size_t column);

/* Redraws the progress line, at most five times a second and only on a terminal. */
void print_progress(int64_t row_count, const char *unit);
void print_summary(int64_t row_count, const char *unit, int64_t dropped_count);

/* The first SIGINT or SIGTERM sets is_interrupted; the second terminates the process. */
void install_interrupt_handlers(void);
bool is_interrupted(void);
