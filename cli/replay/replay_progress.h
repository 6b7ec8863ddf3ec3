/*
 * Tracks the state of each dead letter, by id, across this replay and earlier ones. Each target
 * table has one persistent journal, so that no later replay stores a row again.
 */
#pragma once

#include "common/journal.h"

typedef enum replay_status {
    REPLAY_NEW,
    REPLAY_STORED_EARLIER,
    REPLAY_IN_DOUBT, /* an earlier replay sent it, in the batch `batch_index` */
    REPLAY_BUFFERED, /* in doubt, and buffered until the rest of that batch is read */
    REPLAY_SENT,
    REPLAY_STORED,
    REPLAY_FAILED
} replay_status;

typedef struct replay_entry {
    digest id;
    replay_status status;
    digest record_hash; /* of the copy that was sent or buffered */
    size_t batch_index;
    chsink_stored_dead_letter *buffered_dead_letter;
} replay_entry;

typedef struct replay_table {
    struct replay_table *next;
    char *database;
    char *table;
    batch_journal journal;
    size_t earlier_batch_count; /* the batches that the journal had at the start */
    size_t *buffered_counts;    /* for each of those batches, its buffered dead letters */
} replay_table;

typedef struct replay_progress {
    void *entries; /* a tsearch tree of replay_entry */
    replay_table *tables;
    replay_table *current_table;
    size_t failed_count;
} replay_progress;

/* Sets `current_table`, opening its journal if needed, and observes the stream's batches. */
exit_code replay_progress_select_table(replay_progress *progress, const cli_session *session,
                                       const char *database, const char *table);
void replay_progress_free(replay_progress *progress);

/* Both add a REPLAY_NEW entry if there is none. */
replay_entry *replay_progress_get_entry(replay_progress *progress, digest id);
replay_entry *replay_progress_get_entry_by_id(replay_progress *progress, const char *id);

/* Returns the combined hash of the records with these `ids`, as stored in journal_batch.hash. */
digest replay_progress_hash_records(replay_progress *progress, const digest *ids, size_t count);

void replay_progress_mark_failed(replay_progress *progress, const char *id);
