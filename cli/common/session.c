#include "common/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_not_interrupted(void *context) {
    (void)context;
    return !is_interrupted();
}

static void log_warning(void *context, const char *message) {
    (void)context;
    log_message("warning: %s", message);
}

static const chsink_host default_host = {.keep_waiting = is_not_interrupted, .warn = log_warning};

static const char *const *get_recorded_options(stream_target target) {
    static const char *const no_options[] = {NULL};
    return target.dead_letter != NULL ? target.dead_letter->options : no_options;
}

static void write_key_part(FILE *key, const char *text) {
    if (text != NULL) (void)fprintf(key, "%zu:%s", strlen(text), text);
    (void)fputc(';', key);
}

/* Returns an allocated string that is equal only for equal targets. */
static char *make_target_key(stream_target target) {
    char *text = NULL;
    size_t size = 0;
    FILE *key = check_allocation(open_memstream(&text, &size));
    const char *parts[] = {target.database, target.table,     target.format,
                           target.columns,  target.delimiter, target.constants};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) write_key_part(key, parts[i]);
    for (const char *const *item = get_recorded_options(target); *item != NULL; item++)
        write_key_part(key, *item);
    return check_allocation(fclose(key) == 0 ? text : NULL);
}

exit_code open_configured_sink(const cli_arguments *arguments, stream_target target,
                               const chsink_host *host, chsink **sink) {
    if (arguments_get_option(arguments, "url") == NULL)
        return log_error(EXIT_USAGE, "--url is required, unless CLICKHOUSE_URL is set.");
    chsink_error error;
    chsink_config *config = check_allocation(chsink_config_new());
    chsink_status status = CHSINK_OK;
    for (const char *const *pair = get_recorded_options(target);
         *pair != NULL && status == CHSINK_OK; pair += 2)
        if (arguments_get_option(arguments, pair[0]) == NULL)
            status = chsink_config_set(config, pair[0], pair[1], &error);
    for (size_t i = 0; i < arguments->option_count && status == CHSINK_OK; i++)
        status = chsink_config_set(config, arguments->options[i].key, arguments->options[i].value,
                                   &error);
    const char *delimiter = target.delimiter != NULL
                                ? target.delimiter
                                : arguments_get_option(arguments, CSV_DELIMITER_OPTION);
    const char *const derived_options[][2] = {
        {"sink.columns", target.columns},
        {"sink.constant-columns", target.constants},
        {CSV_DELIMITER_OPTION, target.delimiter},
        {"clickhouse.server.input_format_csv_allow_whitespace_or_tab_as_delimiter",
         delimiter != NULL && strcmp(delimiter, "\t") == 0 ? "1" : NULL}};
    for (size_t i = 0; i < sizeof derived_options / sizeof *derived_options && status == CHSINK_OK;
         i++)
        if (derived_options[i][1] != NULL)
            status =
                chsink_config_set(config, derived_options[i][0], derived_options[i][1], &error);
    if (status == CHSINK_OK)
        status = chsink_open(config, host != NULL ? host : &default_host, sink, &error);
    chsink_config_free(config);
    return report_status(status, &error);
}

/* The rows that all sinks have sent so far, or -1. */
static int64_t count_rows(const cli_session *session) {
    int64_t row_count = chsink_get_sent_row_count(session->sink);
    if (row_count < 0 &&
        chsink_metric_value(session->sink, CHSINK_RECORDS_SENT) == session->declared_record_count)
        row_count = session->declared_row_count;
    return row_count < 0 || session->row_count < 0 ? -1 : session->row_count + row_count;
}

void session_print_progress(const cli_session *session) {
    int64_t row_count = count_rows(session);
    if (row_count >= 0)
        print_progress(row_count, "row");
    else
        print_progress(session->inserted_count +
                           chsink_metric_value(session->sink, CHSINK_RECORDS_SENT),
                       session->unit);
}

static bool keep_waiting(void *context) {
    const cli_session *session = context;
    session_print_progress(session);
    /* An interrupt cancels only the opening of a stream. Written rows are still flushed. */
    return session->stream != NULL || !is_interrupted();
}

static void close_sink(cli_session *session) {
    if (session->sink == NULL) return;
    session->row_count = count_rows(session);
    session->declared_record_count = session->declared_row_count = 0;
    session->inserted_count += chsink_metric_value(session->sink, CHSINK_RECORDS_SENT);
    session->dropped_count += chsink_metric_value(session->sink, CHSINK_DROPPED_RECORDS);
    chsink_close(session->sink);
    free(session->target_key);
    free(session->format);
    session->target_key = NULL;
    session->format = NULL;
    session->sink = NULL;
    session->stream = NULL;
    session->record_count = 0;
}

bool session_has_target(const cli_session *session, stream_target target) {
    if (session->stream == NULL) return false;
    char *key = make_target_key(target);
    bool is_equal = strcmp(key, session->target_key) == 0;
    free(key);
    return is_equal;
}

exit_code session_set_target(cli_session *session, stream_target target) {
    if (session_has_target(session, target)) return EXIT_OK;
    if (arguments_get_option(session->arguments, "sink.staging-dir") != NULL)
        return log_error(EXIT_USAGE, "Exactly-once needs checkpoints, which this command does not "
                                     "have. Remove sink.delivery-guarantee and sink.staging-dir.");
    close_sink(session);
    chsink_host host = {.context = session,
                        .keep_waiting = keep_waiting,
                        .warn = log_warning,
                        .dead_letters = session->on_dead_letters};
    TRY(open_configured_sink(session->arguments, target, &host, &session->sink));
    session->target_key = make_target_key(target);
    session->format = target.format != NULL ? check_allocation(strdup(target.format)) : NULL;
    chsink_error error;
    chsink_stream_options options = {
        .database = target.database, .table = target.table, .format = target.format};
    if (target.dead_letter != NULL) options = target.dead_letter->stream;
    return report_status(chsink_stream_open(session->sink, &options, &session->stream, &error),
                         &error);
}

chsink_status session_flush(cli_session *session, chsink_error *error) {
    return session->stream != NULL ? chsink_flush(session->sink, error) : CHSINK_OK;
}

void session_wait_for_batches(cli_session *session, exit_code result) {
    enum { TIMEOUT_MS = 60000 };
    if (result != EXIT_OK && result != EXIT_UNAVAILABLE && session->stream != NULL)
        chsink_await_batches(session->sink, TIMEOUT_MS);
}

exit_code session_finish(cli_session *session, exit_code result) {
    close_sink(session);
    if (result == EXIT_OK && is_interrupted())
        result = log_error(EXIT_INTERRUPTED, "Stopped before the end of the input.");
    if (result == EXIT_OK || session->inserted_count + session->dropped_count > 0)
        print_summary(session->row_count >= 0 ? session->row_count : session->inserted_count,
                      session->row_count >= 0 ? "row" : session->unit, session->dropped_count);
    return result;
}
