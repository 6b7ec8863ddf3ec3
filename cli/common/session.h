/*
 * A session owns one sink with one stream, and reopens both whenever the table, format, columns or
 * options of the records change.
 */
#pragma once

#include "common/arguments.h"

/*
 * Where and how records are written. NULL selects the user's option; a NULL `format`, typed rows.
 */
typedef struct stream_target {
    const char *database;
    const char *table;
    const char *format;
    const char *columns;
    const char *delimiter;                        /* of CSV */
    const char *constants;                        /* sink.constant-columns */
    const chsink_stored_dead_letter *dead_letter; /* its recorded options are the defaults */
} stream_target;

typedef struct cli_session {
    const cli_arguments *arguments;
    const char *unit; /* the noun for a record in the summary, such as "document" */
    chsink *sink;
    chsink_stream *stream;
    /* chsink_host.dead_letters, called with this session as `context`; may be NULL. */
    chsink_status (*on_dead_letters)(void *context, const chsink_dead_letter *dead_letters,
                                     size_t count, chsink_error *error);
    char *target_key;       /* identifies the target of the open stream */
    char *format;           /* of the open stream; NULL for typed rows */
    uint64_t record_count;  /* written to the open stream */
    int64_t inserted_count; /* by the closed sinks */
    int64_t dropped_count;  /* by the closed sinks */

    /* The closed sinks' rows, with those in documents; -1 if the summary must count records. */
    int64_t row_count;
    /* The records of the open stream whose row count the input declares, and their rows. */
    int64_t declared_record_count;
    int64_t declared_row_count;
} cli_session;

/* Opens a sink with the user's options and those that `target` implies. `host` may be NULL. */
exit_code open_configured_sink(const cli_arguments *arguments, stream_target target,
                               const chsink_host *host, chsink **sink);

bool session_has_target(const cli_session *session, stream_target target);
/* Reopens the sink unless it has this `target`. Flush first: unflushed rows are abandoned. */
exit_code session_set_target(cli_session *session, stream_target target);
chsink_status session_flush(cli_session *session, chsink_error *error);
/* After a failure, waits for the in-flight inserts, so that the journal records their results. */
void session_wait_for_batches(cli_session *session, exit_code result);
void session_print_progress(const cli_session *session);
/* Closes the sink and prints the summary. Returns `result`, or EXIT_INTERRUPTED after a signal. */
exit_code session_finish(cli_session *session, exit_code result);
