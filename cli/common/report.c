#include "common/report.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const double REDRAW_INTERVAL_SECONDS = 0.2;

static volatile sig_atomic_t is_stop_requested;
static bool is_progress_visible;

/* Returns the time since the first call. */
static double get_elapsed_seconds(void) {
    static double start_seconds;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    if (start_seconds == 0) start_seconds = seconds;
    return seconds - start_seconds;
}

void log_message(const char *format, ...) {
    (void)fputs(is_progress_visible ? "\r\033[Kchsink: " : "chsink: ", stderr);
    is_progress_visible = false;
    va_list format_arguments;
    va_start(format_arguments, format);
    (void)vfprintf(stderr, format, format_arguments);
    va_end(format_arguments);
    (void)fputc('\n', stderr);
}

exit_code get_exit_code(chsink_status status) {
    switch (status) {
    case CHSINK_OK: return EXIT_OK;
    case CHSINK_ERR_BAD_ROW: return EXIT_BAD_INPUT;
    case CHSINK_ERR_CONFIG: return EXIT_USAGE;
    case CHSINK_ERR_SCHEMA:
    case CHSINK_ERR_SERVER: return EXIT_REJECTED;
    case CHSINK_ERR_UNAVAILABLE: return EXIT_UNAVAILABLE;
    case CHSINK_ERR_CANCELLED: return EXIT_INTERRUPTED;
    default: return EXIT_SYSTEM;
    }
}

exit_code report_status(chsink_status status, const chsink_error *error) {
    if (status != CHSINK_OK) log_message("%s", error->message);
    return get_exit_code(status);
}

void *check_allocation(void *allocated) {
    if (allocated == NULL) exit(log_error(EXIT_SYSTEM, "Out of memory."));
    return allocated;
}

void text_builder_open(text_builder *builder) {
    *builder = (text_builder){0};
    builder->stream = check_allocation(open_memstream(&builder->text, &builder->size));
}

char *text_builder_finish(text_builder *builder) {
    bool has_failed = ferror(builder->stream) != 0;
    return check_allocation(fclose(builder->stream) == 0 && !has_failed ? builder->text : NULL);
}

char *format_string(const char *format, ...) {
    text_builder builder;
    text_builder_open(&builder);
    va_list format_arguments;
    va_start(format_arguments, format);
    (void)vfprintf(builder.stream, format, format_arguments);
    va_end(format_arguments);
    return text_builder_finish(&builder);
}

const char *get_cell(const chsink_result *result, size_t row, size_t column) {
    const char *text = chsink_result_cell(result, row, column).data;
    return text != NULL ? text : "";
}

void print_progress(int64_t row_count, const char *unit) {
    static double last_redraw_seconds;
    double seconds = get_elapsed_seconds();
    if (seconds - last_redraw_seconds < REDRAW_INTERVAL_SECONDS) return;
    last_redraw_seconds = seconds;
    if (!isatty(STDERR_FILENO)) return;
    (void)fprintf(stderr, "\r\033[K%" PRId64 " %ss, %.0f %ss/s", row_count, unit,
                  (double)row_count / seconds, unit);
    is_progress_visible = true;
}

void print_summary(int64_t row_count, const char *unit, int64_t dropped_count) {
    char dropped_suffix[80] = "";
    if (dropped_count > 0)
        (void)snprintf(dropped_suffix, sizeof dropped_suffix,
                       "; %" PRId64 " skipped or dead-lettered", dropped_count);
    log_message("%" PRId64 " %s%s inserted in %.2f s%s.", row_count, unit,
                row_count == 1 ? "" : "s", get_elapsed_seconds(), dropped_suffix);
}

static void request_stop(int signal_number) {
    (void)signal_number;
    is_stop_requested = 1;
}

void install_interrupt_handlers(void) {
    (void)get_elapsed_seconds();
    struct sigaction action = {.sa_handler = request_stop, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool is_interrupted(void) { return is_stop_requested != 0; }
