/*
 * A local, append-only text file that records the batches of an insert or a replay, so that a rerun
 * can skip them. A line is appended before and after each insert request. Losing the journal only
 * causes duplicates.
 *
 *   table TIME_MS COMMAND_ID ROW_COUNT DELETE_MARKER
 *   sealed TIME_MS TOKEN ROW_COUNT SIZE OFFSET INPUT_SIZE PREFIX_HASH HASH [ID...]
 *   done INDEX ROW_COUNT [ID...]
 *   void INDEX
 *
 * INDEX counts the "sealed" lines from 0. "void" discards a batch whose rows are not in the table.
 * The IDs are digests of dead-letter ids.
 */
#pragma once

#include <stdio.h>

#include "common/session.h"

/* The hexadecimal digits of a 128-bit hash. */
typedef struct digest {
    char text[33];
} digest;

digest compute_digest(const void *data, size_t size);

/* A snapshot from which a rerun detects that rows were removed from the table. */
typedef struct table_state {
    digest identity;       /* of the server's URL, and the table's name and UUID */
    int64_t row_count;     /* -1 if it is unknown */
    int64_t delete_marker; /* changes with each DELETE; -1 if it is unknown */
} table_state;

exit_code query_table_state(const cli_session *session, const char *database, const char *table,
                            table_state *state);

typedef enum batch_status { BATCH_IN_DOUBT, BATCH_DONE, BATCH_DISCARDED } batch_status;

typedef struct journal_batch {
    batch_status status;
    int64_t sealed_unix_ms;
    digest token;
    size_t row_count;
    size_t stored_row_count; /* excluding bad rows; set only for batches read from the file */
    size_t size;
    /* The byte range of its records in the input, and hashes of a prefix and of the whole range. */
    uint64_t offset;
    size_t input_size;
    uint64_t prefix_hash;
    digest hash;
    digest *ids; /* of the rows that were sent or, once it is done, stored */
    size_t id_count;
} journal_batch;

typedef struct batch_journal {
    char *path;
    FILE *file; /* NULL unless it is locked for writing */
    journal_batch *batches;
    size_t batch_count;

    /*
     * From the latest "table" line; and the range of table row counts that is consistent with the
     * batches recorded since.
     */
    int64_t state_unix_ms;
    digest command_id;
    int64_t delete_marker;
    int64_t min_row_count; /* -1 if it is unknown */
    int64_t max_row_count;
    size_t first_batch_since_state;
} batch_journal;

/* Reads the journal `name` of `table`; a missing one is empty. Call journal_close afterwards. */
void journal_read(batch_journal *journal, const table_state *table, const char *name);

/*
 * Like journal_read, but also locks the journal for writing. Returns false if another process holds
 * the lock. A write failure is only a warning.
 */
bool journal_open(batch_journal *journal, const table_state *table, const char *name);
void journal_close(batch_journal *journal);
void journal_remove(const table_state *table, const char *name);

/* Whether `table` has only its earlier rows and those that `journal` records, with no DELETE. */
bool journal_matches_table(const batch_journal *journal, const table_state *table);

/* Discards the batches that are certainly no longer in `table`, or all if `discards_all`. */
void journal_discard_removed_batches(batch_journal *journal, const table_state *table,
                                     bool discards_all);

void journal_add_table_state(batch_journal *journal, const table_state *table, digest command_id);

/* Takes ownership of `batch.ids`, sets `sealed_unix_ms`, and returns the index of the batch. */
size_t journal_add_batch(batch_journal *journal, journal_batch batch);
void journal_mark_done(batch_journal *journal, size_t index, size_t stored_row_count,
                       const digest *ids, size_t id_count);
void journal_mark_discarded(batch_journal *journal, size_t index);

/* Begins to resend an in-doubt batch with its original deduplication token. */
chsink_status begin_resend(const cli_session *session, const journal_batch *batch,
                           chsink_error *error);
