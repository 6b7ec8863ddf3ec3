/* chsink replay: writes dead letters to their tables again, each id at most once. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "commands.h"
#include "replay/dead_letter_reader.h"
#include "replay/replay_progress.h"

typedef struct replay_state {
    cli_session session; /* must be first: the host callbacks cast it to replay_state */
    replay_progress progress;
    size_t stored_earlier_count;
} replay_state;

static chsink_status mark_failed_dead_letters(void *context, const chsink_dead_letter *dead_letters,
                                              size_t count, chsink_error *error) {
    (void)error;
    for (size_t i = 0; i < count; i++)
        replay_progress_mark_failed(&((replay_state *)context)->progress, dead_letters[i].id);
    return CHSINK_OK;
}

static exit_code flush_rows(replay_state *replay) {
    chsink_error error;
    return report_status(session_flush(&replay->session, &error), &error);
}

static exit_code select_target(replay_state *replay, const chsink_stored_dead_letter *dead_letter) {
    const chsink_stream_options *stream = &dead_letter->stream;
    stream_target target = {stream->database, stream->table, stream->format,
                            .dead_letter = dead_letter};
    if (session_has_target(&replay->session, target)) return EXIT_OK;
    TRY(flush_rows(replay));
    TRY(session_set_target(&replay->session, target));
    return replay_progress_select_table(&replay->progress, &replay->session, stream->database,
                                        stream->table);
}

static exit_code send_dead_letter(replay_state *replay, replay_entry *entry,
                                  const chsink_stored_dead_letter *dead_letter) {
    TRY(select_target(replay, dead_letter));
    replay->progress.failed_count -= entry->status == REPLAY_FAILED;
    entry->status = REPLAY_SENT;
    chsink_error error;
    return report_status(chsink_replay_dead_letter(replay->session.stream, dead_letter,
                                                   replay->session.arguments->allows_inexact,
                                                   &error),
                         &error);
}

/*
 * Sends the buffered dead letters of the in-doubt batch `index`. It reuses the batch's token if all
 * of them are present and unchanged.
 */
static exit_code send_buffered_batch(replay_state *replay, replay_table *target, size_t index) {
    /* A copy, because adding a batch may reallocate the array. */
    const journal_batch batch = target->journal.batches[index];
    replay_progress *progress = &replay->progress;
    bool is_same_batch =
        target->buffered_counts[index] == batch.id_count &&
        strcmp(replay_progress_hash_records(progress, batch.ids, batch.id_count).text,
               batch.hash.text) == 0;
    if (!is_same_batch)
        log_message(
            "warning: An interrupted replay may have stored %zu of these dead letters, and its "
            "batch cannot be formed again, so they may be duplicated.",
            target->buffered_counts[index]);
    target->buffered_counts[index] = 0;
    chsink_error error;
    for (size_t i = 0; i < batch.id_count; i++) {
        replay_entry *entry = replay_progress_get_entry(progress, batch.ids[i]);
        if (entry->status != REPLAY_BUFFERED) continue;
        TRY(select_target(replay, entry->buffered_dead_letter));
        if (is_same_batch && i == 0)
            TRY(report_status(begin_resend(&replay->session, &batch, &error), &error));
        TRY(send_dead_letter(replay, entry, entry->buffered_dead_letter));
        chsink_stored_dead_letter_free(entry->buffered_dead_letter);
        entry->buffered_dead_letter = NULL;
    }
    return report_status(chsink_stream_seal(replay->session.stream, &error), &error);
}

/* Skips, buffers or sends `*dead_letter`. Sets it to NULL if it takes ownership. */
static exit_code route_dead_letter(replay_state *replay, chsink_stored_dead_letter **dead_letter) {
    const chsink_dead_letter *fields = &(*dead_letter)->fields;
    TRY(select_target(replay, *dead_letter));
    replay_entry *entry = replay_progress_get_entry_by_id(&replay->progress, fields->id);
    replay_table *target = replay->progress.current_table;
    digest record_hash = compute_digest(fields->record.data, fields->record.size);
    /* A dead letter that fails again keeps its id, and the user may have corrected either copy. */
    bool is_other_copy = strcmp(record_hash.text, entry->record_hash.text) != 0;
    if (is_other_copy && entry->status == REPLAY_BUFFERED)
        TRY(send_buffered_batch(replay, target, entry->batch_index));
    if (is_other_copy && entry->status == REPLAY_SENT) TRY(flush_rows(replay));
    if (entry->status == REPLAY_STORED_EARLIER) {
        replay->stored_earlier_count++;
        entry->status = REPLAY_STORED;
    } else if (entry->status == REPLAY_IN_DOUBT) {
        size_t index = entry->batch_index;
        *entry = (replay_entry){entry->id, REPLAY_BUFFERED, record_hash, index, *dead_letter};
        *dead_letter = NULL;
        if (++target->buffered_counts[index] == target->journal.batches[index].id_count)
            return send_buffered_batch(replay, target, index);
    } else if (entry->status == REPLAY_NEW || (entry->status == REPLAY_FAILED && is_other_copy)) {
        entry->record_hash = record_hash;
        return send_dead_letter(replay, entry, *dead_letter);
    }
    return EXIT_OK;
}

static exit_code handle_dead_letter(void *context, chsink_stored_dead_letter *dead_letter) {
    replay_state *replay = context;
    const char *table = arguments_get_option(replay->session.arguments, "table");
    bool is_selected = table == NULL || strcmp(table, dead_letter->fields.table) == 0;
    exit_code result = is_selected ? route_dead_letter(replay, &dead_letter) : EXIT_OK;
    chsink_stored_dead_letter_free(dead_letter);
    return result;
}

static exit_code replay_all(replay_state *replay) {
    const cli_arguments *arguments = replay->session.arguments;
    if (arguments->from_table != NULL)
        TRY(read_dead_letter_table(arguments, arguments->from_table, handle_dead_letter, replay));
    for (size_t i = 0; i < arguments->path_count; i++)
        TRY(read_dead_letter_path(arguments->paths[i], handle_dead_letter, replay));
    for (replay_table *target = replay->progress.tables; target != NULL; target = target->next)
        for (size_t i = 0; i < target->earlier_batch_count && !is_interrupted(); i++)
            if (target->buffered_counts[i] > 0) TRY(send_buffered_batch(replay, target, i));
    return flush_rows(replay);
}

/*
 * The journal needs the id of each row that fails, and only the dead-letter callback reports it.
 * Returns whether sink.on-error was skip.
 */
static bool replace_skip_with_dead_letter(cli_arguments *arguments) {
    const char *on_error = arguments_get_option(arguments, "sink.on-error");
    if (on_error == NULL || strcasecmp(on_error, "skip") != 0) return false;
    arguments_set_option(arguments, "sink.on-error", "dead-letter");
    return true;
}

exit_code run_replay(cli_arguments *arguments) {
    if ((arguments->from_table == NULL) == (arguments->path_count == 0))
        return log_error(
            EXIT_USAGE,
            "Pass either the files or directories of the dead letters, or --from-table.");
    char new_directory[64];
    (void)snprintf(new_directory, sizeof new_directory, "dead-letters-%lld-%d",
                   (long long)time(NULL), (int)getpid());
    bool skips_failures = replace_skip_with_dead_letter(arguments);
    arguments_set_default(arguments, "sink.on-error", "dead-letter");
    arguments_set_default(arguments, "sink.max-bad-row-share", "1");
    const char *location = arguments_get_option(arguments, "sink.dead-letter.table");
    if (location == NULL && !skips_failures)
        arguments_set_default(arguments, "sink.dead-letter.path", new_directory);
    if (location == NULL) location = arguments_get_option(arguments, "sink.dead-letter.path");

    install_interrupt_handlers();
    replay_state replay = {.session = {.arguments = arguments,
                                       .unit = "row",
                                       .on_dead_letters = mark_failed_dead_letters}};
    exit_code result = replay_all(&replay);
    session_wait_for_batches(&replay.session, result);
    result = session_finish(&replay.session, result);
    size_t failed_count = replay.progress.failed_count;
    replay_progress_free(&replay.progress);
    if (replay.stored_earlier_count > 0)
        log_message(
            "Skipped %zu row%s that an earlier replay stored. Pass --restart to store every row "
            "again.",
            replay.stored_earlier_count, replay.stored_earlier_count == 1 ? "" : "s");
    if (failed_count == 0 || skips_failures) return result;
    log_message("The dead letters that failed again are in %s.", location);
    return result != EXIT_OK ? result : EXIT_BAD_INPUT;
}
