/*
 * Records in a journal which input bytes each batch contains, and finds the batches of an earlier
 * run in the input. They are matched by content, so an edit may shift their offsets.
 */
#pragma once

#include "common/input.h"
#include "common/journal.h"

typedef struct load_progress load_progress;

/* Borrows the journal, and observes the batches of the session's stream until it is freed. */
exit_code load_progress_new(const cli_session *session, batch_journal *journal,
                            load_progress **progress);
void load_progress_free(load_progress *progress); /* accepts NULL */

/*
 * Call these before and after each write of consecutive records. `first_record` is the stream
 * position of the first.
 */
void load_progress_begin_write(load_progress *progress, uint64_t first_record, const char *data,
                               const int32_t *offsets, size_t count);
void load_progress_end_write(load_progress *progress);

/* Journals each later batch, which is one document, with `row_count` rows instead of one. */
void load_progress_set_document_rows(load_progress *progress, size_t row_count);

/* Advances past `size` bytes that belong to no new batch. Seal the stream first. */
void load_progress_skip_bytes(load_progress *progress, size_t size);

/* The size of the input since the start of the open batch, bad records included. */
size_t load_progress_get_open_size(const load_progress *progress);

/* Returns how many records at the start of `window` cannot be the start of an earlier batch. */
size_t load_progress_count_new_records(const load_progress *progress, input_window window,
                                       const int32_t *offsets, size_t count);

/*
 * Returns the next earlier batch, from `*cursor` on, that `window` starts with, or NULL. Sets
 * `*needs_input` if `window` is too short to decide; then call it again with the same cursor.
 */
const journal_batch *load_progress_find_batch(load_progress *progress, input_window window,
                                              size_t *cursor, bool *needs_input);

/* Marks `batch` as found. The caller skips it if it is BATCH_DONE, and otherwise resends it. */
void load_progress_accept_batch(load_progress *progress, const journal_batch *batch);

/*
 * Records that no earlier batch starts at the current position. Returns the batch that an earlier
 * run stored from this position, whose input has therefore changed, or NULL.
 */
const journal_batch *load_progress_reject_position(load_progress *progress, input_window window);

/* The rows that an earlier run stored, and that have been found in the input so far. */
size_t load_progress_count_skipped_rows(const load_progress *progress);
/* The rows that an earlier run stored, and that have not been found. */
size_t load_progress_count_missing_rows(const load_progress *progress);
