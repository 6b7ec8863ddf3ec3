#include "write/insert/row_isolation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "metadata/table_schema.h"
#include "write/dead_letter/rejected_row.h"
#include "write/insert/bad_row_ratio.h"
#include "write/insert/decode_lease.h"
#include "write/insert/row_groups.h"
#include "write/insert/shard_insert.h"

/* The number of rows in a probe. */
enum { INITIAL_WINDOW_ROWS = 4096, MIN_WINDOW_ROWS = 64 };

#define NO_SENTINEL UINT32_MAX
#define UNKNOWN_ROW_NUMBER SIZE_MAX

/* In this file, `rows` are indexes into the job's batch. */
typedef struct isolation {
    chs_job *job;
    chs_sender *sender;
    chs_dead_letter_queue *queue;
    const chsink_config *config;
    chs_rejection rejection; /* of the latest insert */
    bool *is_resolved;       /* for each row: it is stored, or in the dead-letter queue */
    size_t unresolved_count;
    /* The row is sent ahead of earlier ones. If it is stored, it is sent again after them. */
    bool is_out_of_order;
    bool has_partial_write; /* a rejected insert may have reached some views or shards */
    chsink_error last_row_error;
} isolation;

chsink_status chs_fail_on_bad_row(chsink_bytes record, uint64_t record_number,
                                  chsink_error *error) {
    enum { MAX_PREVIEW_SIZE = 200 };
    char preview[MAX_PREVIEW_SIZE + 1] = {0};
    for (size_t i = 0; i < record.size && i < MAX_PREVIEW_SIZE; i++) {
        char byte = ((const char *)record.data)[i];
        preview[i] = (uint8_t)byte < ' ' && byte != '\t' ? '?' : byte;
    }
    chs_error_append(error, " Correct the value or the column type, or set "
                            "sink.on-error=dead-letter.");
    if (record.size > 0)
        chs_error_append(error, " The row: %s%s", preview,
                         record.size > MAX_PREVIEW_SIZE ? "..." : "");
    error->record = record_number;
    return error->status = CHSINK_ERR_BAD_ROW;
}

/* For sink.on-error=fail. `error` holds the rejection of `rows`. */
static chsink_status fail_on_rejected_rows(const isolation *state, const uint32_t *rows,
                                           size_t count, chsink_error *error) {
    size_t row_number = count == 1 ? 1 : state->rejection.row_number;
    if (row_number == 0 || row_number > count)
        return chs_fail_on_bad_row((chsink_bytes){0}, 0, error);
    uint32_t row = rows[row_number - 1];
    chs_buffer json = {0};
    chsink_bytes record = {0};
    chsink_status status = chs_batch_get_record(&state->job->batch, row, &json, &record, error);
    if (status == CHSINK_OK)
        status = chs_fail_on_bad_row(record, chs_record_positions_find(&state->job->positions, row),
                                     error);
    chs_buffer_free(&json);
    return status;
}

static void mark_resolved(isolation *state, uint32_t row) {
    state->unresolved_count -= !state->is_resolved[row];
    state->is_resolved[row] = true;
}

/*
 * After a crash, a staged batch is committed again, and succeeds whole if the table has been fixed.
 * So its last rows use the batch's own token, once the other rows' dead letters are durable.
 */
static chsink_status choose_token(isolation *state, const uint32_t *rows, size_t count,
                                  chs_batch *sub_batch, chsink_error *error) {
    if (state->is_out_of_order) return chs_token_generate(&sub_batch->token, error);
    bool is_last = count == state->unresolved_count && !state->is_resolved[rows[count - 1]];
    if (!is_last || state->job->kind != CHS_JOB_COMMIT) return CHSINK_OK;
    sub_batch->token = state->job->batch.token;
    return chs_dead_letter_queue_wait_until_stored(
        state->queue, chs_session_get_waiter(state->sender->session), error);
}

/* Sends `rows` as one sub-batch, and sets `state->rejection`. */
static chsink_status send_rows(isolation *state, const uint32_t *rows, size_t count,
                               chs_insert_mode mode, chsink_error *error) {
    chs_job *job = state->job;
    state->rejection = (chs_rejection){0};
    chs_batch sub_batch = {0};
    chs_schema *schema = chs_table_acquire_schema(job->table);
    chsink_status status = chs_batch_copy_rows(&job->batch, rows, count, schema, &sub_batch, error);
    chs_schema_release(schema);
    if (status == CHSINK_OK && mode == CHS_MODE_STORE)
        status = choose_token(state, rows, count, &sub_batch, error);
    chs_retry_state retry = job->retry;
    /* The committer would restart the job, and so repeat the sub-batches that are stored. */
    retry.token_issuer = CHS_ISSUER_SENDER;
    if (status == CHSINK_OK)
        status = chs_insert_at_destination(state->sender, job, &sub_batch, mode, &retry,
                                           &state->rejection, error);
    chs_batch_free(&sub_batch);
    if (mode != CHS_MODE_STORE) return status;

    if (status != CHSINK_OK && chs_retry_may_have_written(&retry))
        state->has_partial_write = job->has_sent_sub_batches = true;
    CHS_TRY(status);
    job->has_sent_sub_batches = true;
    if (state->is_out_of_order)
        chs_add_metric(chs_session_get_report(state->sender->session), CHSINK_POSSIBLE_DUPLICATES,
                       count);
    else
        for (size_t i = 0; i < count; i++) mark_resolved(state, rows[i]);
    return CHSINK_OK;
}

/* `error` holds the rejection of this row alone. */
static chsink_status enqueue_bad_row(isolation *state, uint32_t row, chsink_error *error) {
    chs_job *job = state->job;
    mark_resolved(state, row);
    state->last_row_error = *error;
    /* Stops early in a batch that is nearly all bad, rather than isolating each of its rows. */
    size_t sample_size =
        job->batch.row_count < CHS_RATIO_WINDOW_ROWS ? job->batch.row_count : CHS_RATIO_WINDOW_ROWS;
    chs_bad_row_ratio ratio = {row < sample_size ? (double)sample_size : row + 1.0,
                               (double)++job->bad_row_count};
    CHS_TRY(chs_bad_row_ratio_check(&ratio, state->config->max_bad_row_ratio, CHS_MIN_SAMPLE_ROWS,
                                    error->message, error));
    while (chs_dead_letter_queue_is_full(state->queue))
        CHS_TRY(chs_sleep(chs_session_get_waiter(state->sender->session),
                          CHS_CANCEL_POLL_INTERVAL_MS / 5, error));
    return chs_enqueue_batch_row(state->queue, state->config, job->table, &job->batch, row, error);
}

/* A row is bad only if the server rejects it alone. Otherwise this insert stores it. */
static chsink_status insert_single_row(isolation *state, uint32_t row, bool *is_bad,
                                       chsink_error *error) {
    state->is_out_of_order = state->job->is_ordered;
    chsink_status status = send_rows(state, &row, 1, CHS_MODE_STORE, error);
    state->is_out_of_order = false;
    if (state->rejection.kind == CHS_REJECTION_UNPARSED) return CHSINK_OK;
    *is_bad = state->rejection.kind != CHS_REJECTION_NONE;
    return *is_bad ? enqueue_bad_row(state, row, error) : status;
}

/*
 * Has the server examine `rows` without storing them. A dry run finds syntax errors, but checks no
 * constraint; for those, a real insert ends with `sentinel_row`, which is known to violate one.
 * `*bad_row_number` becomes 0 if the rows pass, else a position in `rows` from 1, or
 * UNKNOWN_ROW_NUMBER. `rows[count]` must be writable.
 */
static chsink_status probe_rows(isolation *state, uint32_t *rows, size_t count,
                                uint32_t sentinel_row, size_t *bad_row_number,
                                chsink_error *error) {
    bool is_dry_run = sentinel_row == NO_SENTINEL;
    uint32_t saved_row = rows[count];
    rows[count] = sentinel_row;
    chsink_status status = is_dry_run ? send_rows(state, rows, count, CHS_MODE_DRY_RUN, error)
                                      : send_rows(state, rows, count + 1, CHS_MODE_STORE, error);
    rows[count] = saved_row;
    *bad_row_number = 0;
    if (state->rejection.kind != CHS_REJECTION_ROW_SYNTAX &&
        state->rejection.kind != CHS_REJECTION_ROW_CONSTRAINT)
        return status;
    size_t row_number = state->rejection.row_number;
    if (is_dry_run || row_number != count + 1)
        *bad_row_number = row_number > 0 && row_number <= count ? row_number : UNKNOWN_ROW_NUMBER;
    return CHSINK_OK;
}

/*
 * Probes `rows` in windows, and enqueues the bad ones. It may stop early: the caller's next insert
 * is then rejected again, and falls back to bisection. `rows[count]` must be writable.
 */
static chsink_status search_bad_rows(isolation *state, uint32_t *rows, size_t count,
                                     uint32_t sentinel_row, chsink_error *error) {
    size_t window = INITIAL_WINDOW_ROWS;
    for (size_t start = 0; start < count;) {
        size_t size = window < count - start ? window : count - start;
        size_t bad_row_number = 0;
        chsink_status status =
            probe_rows(state, rows + start, size, sentinel_row, &bad_row_number, error);
        bool is_dry_run_denied = status == CHSINK_ERR_SERVER && sentinel_row == NO_SENTINEL;
        /* CHS_REJECTION_UNPARSED means that the table has changed. */
        if (is_dry_run_denied || state->rejection.kind == CHS_REJECTION_TOO_LARGE ||
            state->rejection.kind == CHS_REJECTION_UNPARSED)
            return CHSINK_OK;
        CHS_TRY(status);
        /* The constraint has changed, so the probe was stored. */
        if (state->is_resolved[rows[start]]) return CHSINK_OK;

        if (bad_row_number == UNKNOWN_ROW_NUMBER && size == 1) bad_row_number = 1;
        if (bad_row_number == UNKNOWN_ROW_NUMBER) {
            window = size / 2;
        } else if (bad_row_number == 0) {
            start += size;
            window = 2 * size;
        } else {
            bool is_bad = false;
            CHS_TRY(insert_single_row(state, rows[start + bad_row_number - 1], &is_bad, error));
            start += bad_row_number;
            window = 2 * bad_row_number + MIN_WINDOW_ROWS;
        }
    }
    return CHSINK_OK;
}

/* Compacts `rows`, and returns how many are left. */
static size_t remove_resolved_rows(const isolation *state, uint32_t *rows, size_t count) {
    size_t remaining_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!state->is_resolved[rows[i]]) rows[remaining_count++] = rows[i];
    return remaining_count;
}

/* One pass over `rows`, which the server has just rejected, for errors of the same kind. */
static chsink_status enqueue_server_rejected_rows(isolation *state, uint32_t *rows, size_t count,
                                                  chsink_error *error) {
    if (state->rejection.kind == CHS_REJECTION_ROW_SYNTAX)
        return search_bad_rows(state, rows, count, NO_SENTINEL, error);
    size_t row_number = state->rejection.row_number;
    if (row_number == 0 || row_number > count) return CHSINK_OK;
    uint32_t row = rows[row_number - 1];
    bool is_bad = false;
    CHS_TRY(insert_single_row(state, row, &is_bad, error));
    return is_bad ? search_bad_rows(state, rows + row_number, count - row_number, row, error)
                  : CHSINK_OK;
}

/* For `rows`, which the sink's parser has just rejected. */
static chsink_status enqueue_unparsed_rows(isolation *state, const uint32_t *rows,
                                           chsink_error *error) {
    chs_job *job = state->job;
    const chs_buffer *invalid_rows = &state->sender->unsent_result->invalid_rows;
    for (size_t i = 0; i < invalid_rows->size / sizeof(uint32_t); i++) {
        uint32_t row = rows[((const uint32_t *)invalid_rows->data)[i]];
        chsink_status status = chs_parser_check_row(state->sender->parser,
                                                    chs_batch_get_raw_row(&job->batch, row), error);
        if (status == CHSINK_OK)
            return chs_fail(
                error, CHSINK_ERR_SCHEMA,
                "%s: the parser accepts record %" PRIu64 " alone, but not in its batch.",
                job->table->qualified_name, chs_record_positions_find(&job->positions, row));
        if (status != CHSINK_ERR_BAD_ROW) return status;
        if (state->config->on_error == CHS_ON_ERROR_FAIL)
            return fail_on_rejected_rows(state, &row, 1, error);
        CHS_TRY(enqueue_bad_row(state, row, error));
    }
    return CHSINK_OK;
}

static void log_split(isolation *state, const chsink_error *error) {
    const chs_session *session = state->sender->session;
    chs_report *report = chs_session_get_report(session);
    chs_job *job = state->job;
    if (chs_client_should_log_split(chs_session_get_client(session)))
        chs_log_warning(report, "Batches that are too large are sent in smaller parts. %s",
                        error->message);
    if (state->has_partial_write)
        chs_report_possible_duplicate(report, job->table, &job->batch, &job->retry,
                                      "it is split after a part of it may have been stored");
}

static chsink_status resolve_rows(isolation *state, uint32_t *rows, size_t count,
                                  chsink_error *error);

/* For valid `rows` that one block cannot hold, and for which the parser has given group keys. */
static chsink_status resolve_row_groups(isolation *state, uint32_t *rows, size_t count,
                                        chsink_error *error) {
    chs_sender *sender = state->sender;
    chs_group_sizes sizes = {0};
    chsink_status status = chs_group_rows(
        state->job, sender->parser, (const uint64_t *)sender->unsent_result->row_group_keys.data,
        rows, count, &sizes, error);
    /* Group keys are hashes, so they can collide. */
    if (status == CHSINK_OK && chs_vector_get_count(&sizes) == 1) {
        sizes.items[0] = count / 2;
        chs_vector_push(&sizes, count - count / 2);
        status = chs_vector_get_status(&sizes, error);
    }
    for (size_t i = 0; status == CHSINK_OK && i < chs_vector_get_count(&sizes); i++) {
        status = resolve_rows(state, rows, sizes.items[i], error);
        rows += sizes.items[i];
    }
    chs_vector_free(&sizes);
    return status;
}

/*
 * Stores or enqueues each of `rows`, whose insert was just rejected: removes the bad rows that it
 * can locate, or else bisects, and inserts the rest.
 */
static chsink_status resolve_rejected_rows(isolation *state, uint32_t *rows, size_t count,
                                           chsink_error *error) {
    for (;;) {
        if (state->rejection.kind == CHS_REJECTION_UNPARSED) {
            if (state->sender->unsent_result->invalid_rows.size == 0)
                return resolve_row_groups(state, rows, count, error);
            CHS_TRY(enqueue_unparsed_rows(state, rows, error));
        } else if (state->rejection.kind == CHS_REJECTION_TOO_LARGE && count > 1) {
            log_split(state, error);
        } else if (state->config->on_error == CHS_ON_ERROR_FAIL) {
            return fail_on_rejected_rows(state, rows, count, error);
        } else if (count == 1) {
            return enqueue_bad_row(state, rows[0], error);
        } else {
            CHS_TRY(enqueue_server_rejected_rows(state, rows, count, error));
        }

        size_t remaining_count = remove_resolved_rows(state, rows, count);
        if (remaining_count == count) {
            CHS_TRY(resolve_rows(state, rows, count / 2, error));
            rows += count / 2;
            remaining_count -= count / 2;
        }
        count = remaining_count;
        if (count == 0) return CHSINK_OK;
        chsink_status status = send_rows(state, rows, count, CHS_MODE_STORE, error);
        if (state->rejection.kind == CHS_REJECTION_NONE) return status;
    }
}

/* Stores or enqueues each of `rows`. */
static chsink_status resolve_rows(isolation *state, uint32_t *rows, size_t count,
                                  chsink_error *error) {
    if (count == 0) return CHSINK_OK;
    chsink_status status = send_rows(state, rows, count, CHS_MODE_STORE, error);
    if (state->rejection.kind == CHS_REJECTION_NONE) return status;
    return resolve_rejected_rows(state, rows, count, error);
}

static chsink_status isolate_bad_rows(isolation *state, chsink_error *error) {
    chs_batch *batch = &state->job->batch;
    CHS_TRY(chs_batch_decode(batch, error));
    /* Sub-batches are copies, so the memory that this takes grows with the size of the batch. */
    if (!chs_batch_is_raw(batch)) state->job->table->has_split_batches = true;
    size_t row_count = state->unresolved_count = batch->row_count;
    state->has_partial_write = chs_retry_may_have_written(&state->job->retry);
    state->is_resolved = calloc(row_count, sizeof(bool));
    uint32_t *rows = calloc(row_count + 1, sizeof *rows); /* one more for the sentinel row */
    for (uint32_t row = 0; rows != NULL && row < row_count; row++) rows[row] = row;
    chsink_status status = rows != NULL && state->is_resolved != NULL
                               ? resolve_rejected_rows(state, rows, row_count, error)
                               : chs_fail_no_memory(error);
    free(rows);
    free(state->is_resolved);
    if (status == CHSINK_OK) *error = state->last_row_error;
    return status;
}

chsink_status chs_insert_job(chs_job *job, chs_sender *sender, chs_dead_letter_queue *queue) {
    chs_rejection rejection;
    chsink_status status = chs_insert_at_destination(sender, job, &job->batch, CHS_MODE_STORE,
                                                     &job->retry, &rejection, &job->error);
    if (rejection.kind == CHS_REJECTION_NONE) return status;
    isolation state = {.job = job,
                       .sender = sender,
                       .queue = queue,
                       .config = chs_session_get_config(sender->session),
                       .rejection = rejection};
    chs_decode_lease lease;
    CHS_TRY(chs_acquire_decode_lease(&job->batch, state.config,
                                     chs_session_get_waiter(sender->session), &lease, &job->error));
    status = isolate_bad_rows(&state, &job->error);
    chs_batch_free_decoded_block(&job->batch);
    chs_release_decode_lease(lease);
    return status;
}
