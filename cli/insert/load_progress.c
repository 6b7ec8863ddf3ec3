#include "insert/load_progress.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* A whole batch is compared only at records where the hash of this many bytes matches. */
enum { PREFIX_SIZE = 256 };
/* Repetitive input has many prefix matches. The search ends after this many mismatched bytes. */
static const uint64_t MAX_MISMATCHED_BYTES = UINT64_C(1) << 35;
static const uint64_t NO_BATCH = UINT64_MAX;

struct load_progress {
    const cli_session *session;
    batch_journal *journal;
    uint64_t seed; /* from the format and columns, which change the meaning of the bytes */

    /* The input from the start of the open batch up to `position`. */
    uint64_t open_offset;
    uint64_t position;
    XXH3_state_t *hash_state;
    char prefix[PREFIX_SIZE];
    uint64_t resent_index; /* of the journal's batch that the open one repeats, or NO_BATCH */

    /* The write in progress; the first `hashed_count` of its records precede `position`. */
    uint64_t first_record;
    const char *data;
    const int32_t *offsets;
    size_t record_count;
    size_t hashed_count;

    bool has_document_rows;
    size_t document_row_count;

    size_t earlier_batch_count; /* the batches that the journal had at the start */
    size_t *unmatched_indexes;  /* of the earlier batches that are not found yet */
    size_t unmatched_count;
    size_t skipped_row_count;
    uint64_t rejected_position; /* no batch starts there; NO_BATCH at first */
    uint64_t mismatched_bytes;
    bool has_new_records;
};

static size_t get_prefix_size(uint64_t input_size) {
    return input_size < PREFIX_SIZE ? input_size : PREFIX_SIZE;
}

static digest convert_hash(XXH128_hash_t hash) { return compute_digest(&hash, sizeof hash); }

size_t load_progress_get_open_size(const load_progress *progress) {
    return progress->position - progress->open_offset;
}

void load_progress_skip_bytes(load_progress *progress, size_t size) {
    progress->open_offset = progress->position += size;
    (void)XXH3_128bits_reset_withSeed(progress->hash_state, progress->seed);
}

/* Moves `position` past the first `count` records of the write in progress. */
static void hash_records(load_progress *progress, size_t count) {
    if (count <= progress->hashed_count) return;
    const char *start = progress->data + progress->offsets[progress->hashed_count];
    size_t size = (size_t)(progress->data + progress->offsets[count] - start);
    size_t prefix_size = get_prefix_size(load_progress_get_open_size(progress));
    memcpy(progress->prefix + prefix_size, start,
           get_prefix_size(prefix_size + size) - prefix_size);
    (void)XXH3_128bits_update(progress->hash_state, start, size);
    progress->position += size;
    progress->hashed_count = count;
}

void load_progress_begin_write(load_progress *progress, uint64_t first_record, const char *data,
                               const int32_t *offsets, size_t count) {
    progress->first_record = first_record;
    progress->data = data;
    progress->offsets = offsets;
    progress->record_count = count;
    progress->hashed_count = 0;
}

void load_progress_end_write(load_progress *progress) {
    hash_records(progress, progress->record_count);
}

void load_progress_set_document_rows(load_progress *progress, size_t row_count) {
    progress->has_document_rows = true;
    progress->document_row_count = row_count;
}

/* Returns the batch's index in the journal, or NO_BATCH. */
static uint64_t record_batch(load_progress *progress, const chsink_batch_info *info) {
    if (info->last_record >= progress->first_record)
        hash_records(progress, info->last_record - progress->first_record + 1);
    uint64_t index = progress->resent_index;
    progress->resent_index = NO_BATCH;
    if (index != NO_BATCH && strcmp(progress->journal->batches[index].token.text, info->token) != 0)
        index = NO_BATCH;
    size_t input_size = load_progress_get_open_size(progress);
    /*
     * A batch with part of a record is not journaled: a rerun that skipped the record would lose
     * the rows that another batch failed to store.
     */
    if (index == NO_BATCH && !info->has_partial_record && input_size > 0) {
        journal_batch batch = {
            .row_count =
                progress->has_document_rows ? progress->document_row_count : info->row_count,
            .size = info->size,
            .offset = progress->open_offset,
            .input_size = input_size,
            .prefix_hash = XXH3_64bits(progress->prefix, get_prefix_size(input_size)),
            .hash = convert_hash(XXH3_128bits_digest(progress->hash_state))};
        (void)snprintf(batch.token.text, sizeof batch.token.text, "%s", info->token);
        index = journal_add_batch(progress->journal, batch);
    }
    load_progress_skip_bytes(progress, 0);
    return index;
}

static size_t count_stored_rows(const load_progress *progress, const chsink_batch_info *info) {
    size_t count = info->row_count - info->bad_row_count;
    return progress->has_document_rows ? count * progress->journal->batches[info->tag].row_count
                                       : count;
}

static void handle_batch_event(void *context, chsink_batch_event event, chsink_batch_info *info) {
    load_progress *progress = context;
    if (event == CHSINK_BATCH_SEALED)
        info->tag = record_batch(progress, info);
    else if (info->tag != NO_BATCH && event == CHSINK_BATCH_DONE)
        journal_mark_done(progress->journal, info->tag, count_stored_rows(progress, info), NULL, 0);
    else if (info->tag != NO_BATCH && info->tag >= progress->earlier_batch_count)
        journal_mark_discarded(progress->journal, info->tag);
}

exit_code load_progress_new(const cli_session *session, batch_journal *journal,
                            load_progress **progress) {
    char *layout = format_string("%s %s", session->format, chsink_stream_columns(session->stream));
    load_progress *created = *progress = check_allocation(malloc(sizeof *created));
    *created = (load_progress){
        .session = session,
        .journal = journal,
        .seed = XXH3_64bits(layout, strlen(layout)),
        .hash_state = check_allocation(XXH3_createState()),
        .resent_index = NO_BATCH,
        .earlier_batch_count = journal->batch_count,
        .unmatched_indexes = check_allocation(calloc(journal->batch_count + 1, sizeof(size_t))),
        .rejected_position = NO_BATCH};
    free(layout);
    load_progress_skip_bytes(created, 0);
    for (size_t i = 0; i < journal->batch_count; i++)
        if (journal->batches[i].status != BATCH_DISCARDED && journal->batches[i].input_size > 0)
            created->unmatched_indexes[created->unmatched_count++] = i;
    chsink_error error;
    return report_status(
        chsink_stream_set_batch_callback(session->stream, handle_batch_event, created, &error),
        &error);
}

void load_progress_free(load_progress *progress) {
    if (progress == NULL) return;
    chsink_error error;
    (void)chsink_stream_set_batch_callback(progress->session->stream, NULL, NULL, &error);
    (void)XXH3_freeState(progress->hash_state);
    free(progress->unmatched_indexes);
    free(progress);
}

static const journal_batch *get_unmatched_batch(const load_progress *progress, size_t index) {
    return &progress->journal->batches[progress->unmatched_indexes[index]];
}

static bool has_prefix(const journal_batch *batch, const char *data, size_t size) {
    size_t prefix_size = get_prefix_size(batch->input_size);
    return size >= prefix_size && XXH3_64bits(data, prefix_size) == batch->prefix_hash;
}

static bool may_start_batch(const load_progress *progress, const char *data, size_t size) {
    uint64_t prefix_hash = XXH3_64bits(data, get_prefix_size(size));
    for (size_t i = 0; i < progress->unmatched_count; i++) {
        const journal_batch *batch = get_unmatched_batch(progress, i);
        if (batch->input_size < PREFIX_SIZE ? has_prefix(batch, data, size)
                                            : batch->prefix_hash == prefix_hash)
            return true;
    }
    return false;
}

size_t load_progress_count_new_records(const load_progress *progress, input_window window,
                                       const int32_t *offsets, size_t count) {
    if (progress->unmatched_count == 0 || progress->mismatched_bytes > MAX_MISMATCHED_BYTES)
        return count;
    /* The first record is always examined, to notice a stored batch that has changed. */
    if (progress->rejected_position != progress->position) return 0;
    for (size_t i = 1; i < count; i++) {
        size_t size = window.size - (size_t)offsets[i];
        if ((size < PREFIX_SIZE && !window.is_last) ||
            may_start_batch(progress, window.data + offsets[i], size))
            return i;
    }
    return count;
}

const journal_batch *load_progress_find_batch(load_progress *progress, input_window window,
                                              size_t *cursor, bool *needs_input) {
    for (; *cursor < progress->unmatched_count; ++*cursor) {
        const journal_batch *batch = get_unmatched_batch(progress, *cursor);
        bool may_match = window.size < get_prefix_size(batch->input_size) ||
                         has_prefix(batch, window.data, window.size);
        /* In some formats only the next byte shows that a record has ended. */
        *needs_input = may_match && window.size <= batch->input_size && !window.is_last;
        if (*needs_input) return NULL;
        if (!may_match || window.size < batch->input_size) continue;
        digest hash =
            convert_hash(XXH3_128bits_withSeed(window.data, batch->input_size, progress->seed));
        if (strcmp(hash.text, batch->hash.text) == 0)
            return get_unmatched_batch(progress, (*cursor)++);
        progress->mismatched_bytes += batch->input_size;
    }
    *needs_input = false;
    return NULL;
}

void load_progress_accept_batch(load_progress *progress, const journal_batch *batch) {
    size_t index = (size_t)(batch - progress->journal->batches);
    size_t kept_count = 0;
    for (size_t i = 0; i < progress->unmatched_count; i++)
        if (progress->unmatched_indexes[i] != index)
            progress->unmatched_indexes[kept_count++] = progress->unmatched_indexes[i];
    progress->unmatched_count = kept_count;
    bool is_done = batch->status == BATCH_DONE;
    progress->resent_index = is_done ? NO_BATCH : index;
    progress->skipped_row_count += is_done ? batch->stored_row_count : 0;
    load_progress_skip_bytes(progress, is_done ? batch->input_size : 0);
}

const journal_batch *load_progress_reject_position(load_progress *progress, input_window window) {
    progress->rejected_position = progress->position;
    bool is_first_new_record = !progress->has_new_records;
    progress->has_new_records = true;
    for (size_t i = 0; is_first_new_record && i < progress->unmatched_count; i++) {
        const journal_batch *batch = get_unmatched_batch(progress, i);
        /* An input that differs from its first bytes on is a new file with the same name. */
        if (batch->status == BATCH_DONE && batch->offset == progress->position &&
            (batch->offset > 0 || has_prefix(batch, window.data, window.size)))
            return batch;
    }
    return NULL;
}

size_t load_progress_count_skipped_rows(const load_progress *progress) {
    return progress->skipped_row_count;
}

size_t load_progress_count_missing_rows(const load_progress *progress) {
    size_t row_count = 0;
    for (size_t i = 0; i < progress->unmatched_count; i++)
        if (get_unmatched_batch(progress, i)->status == BATCH_DONE)
            row_count += get_unmatched_batch(progress, i)->stored_row_count;
    return row_count;
}
