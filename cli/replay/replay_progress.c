#include "replay/replay_progress.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const replay_entry *)a)->id.text, ((const replay_entry *)b)->id.text);
}

replay_entry *replay_progress_get_entry(replay_progress *progress, digest id) {
    replay_entry key = {.id = id};
    replay_entry **found = (replay_entry **)tfind(&key, &progress->entries, compare_entries);
    if (found != NULL) return *found;
    replay_entry *entry = check_allocation(malloc(sizeof *entry));
    *entry = key;
    check_allocation(tsearch(entry, &progress->entries, compare_entries));
    return entry;
}

replay_entry *replay_progress_get_entry_by_id(replay_progress *progress, const char *id) {
    return replay_progress_get_entry(progress, compute_digest(id, strlen(id)));
}

digest replay_progress_hash_records(replay_progress *progress, const digest *ids, size_t count) {
    digest hashes[2] = {0};
    for (size_t i = 0; i < count; i++) {
        hashes[1] = replay_progress_get_entry(progress, ids[i])->record_hash;
        hashes[0] = compute_digest(hashes, sizeof hashes);
    }
    return hashes[0];
}

void replay_progress_mark_failed(replay_progress *progress, const char *id) {
    replay_entry *entry = replay_progress_get_entry_by_id(progress, id);
    progress->failed_count += entry->status != REPLAY_FAILED;
    entry->status = REPLAY_FAILED;
}

static size_t record_batch(replay_progress *progress, const chsink_batch_info *info) {
    replay_table *target = progress->current_table;
    for (size_t i = 0; i < target->earlier_batch_count; i++)
        if (strcmp(target->journal.batches[i].token.text, info->token) == 0) return i;
    journal_batch batch = {.row_count = info->row_count,
                           .size = info->size,
                           .ids = check_allocation(calloc(info->row_count, sizeof(digest))),
                           .id_count = info->row_count};
    (void)snprintf(batch.token.text, sizeof batch.token.text, "%s", info->token);
    for (size_t i = 0; i < batch.id_count; i++)
        batch.ids[i] = replay_progress_get_entry_by_id(progress, info->dead_letter_ids[i])->id;
    batch.hash = replay_progress_hash_records(progress, batch.ids, batch.id_count);
    return journal_add_batch(&target->journal, batch);
}

static void record_stored_rows(replay_progress *progress, size_t index) {
    batch_journal *journal = &progress->current_table->journal;
    const journal_batch *batch = &journal->batches[index];
    digest *stored_ids = check_allocation(calloc(batch->id_count + 1, sizeof *stored_ids));
    size_t stored_count = 0;
    for (size_t i = 0; i < batch->id_count; i++) {
        replay_entry *entry = replay_progress_get_entry(progress, batch->ids[i]);
        if (entry->status == REPLAY_FAILED) continue;
        entry->status = REPLAY_STORED;
        stored_ids[stored_count++] = entry->id;
    }
    journal_mark_done(journal, index, stored_count, stored_ids, stored_count);
    free(stored_ids);
}

static void handle_batch_event(void *context, chsink_batch_event event, chsink_batch_info *info) {
    replay_progress *progress = context;
    if (event == CHSINK_BATCH_SEALED)
        info->tag = record_batch(progress, info);
    else if (event == CHSINK_BATCH_DONE)
        record_stored_rows(progress, info->tag);
    else if (info->tag >= progress->current_table->earlier_batch_count)
        journal_mark_discarded(&progress->current_table->journal, info->tag);
}

static void load_entries(replay_progress *progress, const batch_journal *journal) {
    for (size_t index = 0; index < journal->batch_count; index++) {
        const journal_batch *batch = &journal->batches[index];
        for (size_t i = 0; batch->status != BATCH_DISCARDED && i < batch->id_count; i++) {
            replay_entry *entry = replay_progress_get_entry(progress, batch->ids[i]);
            if (entry->status != REPLAY_NEW && entry->status != REPLAY_IN_DOUBT) continue;
            entry->status = batch->status == BATCH_DONE ? REPLAY_STORED_EARLIER : REPLAY_IN_DOUBT;
            entry->batch_index = index;
        }
    }
}

static exit_code open_table(replay_progress *progress, const cli_session *session,
                            const char *database, const char *table) {
    table_state state;
    TRY(query_table_state(session, database, table, &state));
    replay_table *target = check_allocation(calloc(1, sizeof *target));
    *target = (replay_table){.next = progress->tables,
                             .database = check_allocation(strdup(database)),
                             .table = check_allocation(strdup(table))};
    progress->tables = progress->current_table = target;
    if (!journal_open(&target->journal, &state, "replay"))
        return log_error(EXIT_USAGE, "Another chsink is replaying into %s.%s. Wait until it ends.",
                         database, table);
    journal_discard_removed_batches(&target->journal, &state,
                                    session->arguments->rerun_mode == RERUN_RESTART);
    journal_add_table_state(&target->journal, &state, state.identity);
    target->earlier_batch_count = target->journal.batch_count;
    target->buffered_counts =
        check_allocation(calloc(target->earlier_batch_count + 1, sizeof(size_t)));
    load_entries(progress, &target->journal);
    return EXIT_OK;
}

exit_code replay_progress_select_table(replay_progress *progress, const cli_session *session,
                                       const char *database, const char *table) {
    replay_table *target = progress->tables;
    while (target != NULL &&
           (strcmp(target->database, database) != 0 || strcmp(target->table, table) != 0))
        target = target->next;
    progress->current_table = target;
    if (target == NULL) TRY(open_table(progress, session, database, table));
    chsink_error error;
    return report_status(
        chsink_stream_set_batch_callback(session->stream, handle_batch_event, progress, &error),
        &error);
}

void replay_progress_free(replay_progress *progress) {
    while (progress->entries != NULL) {
        replay_entry *entry = *(replay_entry **)progress->entries;
        tdelete(entry, &progress->entries, compare_entries);
        chsink_stored_dead_letter_free(entry->buffered_dead_letter);
        free(entry);
    }
    for (replay_table *target = progress->tables, *next = NULL; target != NULL; target = next) {
        next = target->next;
        journal_close(&target->journal);
        free(target->buffered_counts);
        free(target->database);
        free(target->table);
        free(target);
    }
}
