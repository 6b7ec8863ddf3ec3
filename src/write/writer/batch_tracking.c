#include "write/writer/batch_tracking.h"

#include "write/writer/seal.h"

static void free_open_rows(chs_replay_tracking *replay) {
    chs_string_list_free(&replay->open_ids);
    chs_vector_free(&replay->open_blocks);
}

void chs_tracking_free(chs_batch_tracking *tracking) { free_open_rows(&tracking->replay); }

static void add_open_row(chs_replay_tracking *replay, const char *id, const chs_block *block) {
    chs_string_list_add(&replay->open_ids, id);
    chs_vector_push(&replay->open_blocks, block);
}

static chsink_status get_open_rows_status(const chs_replay_tracking *replay, chsink_error *error) {
    CHS_TRY(chs_string_list_get_status(&replay->open_ids, error));
    return chs_vector_get_status(&replay->open_blocks, error);
}

chsink_status chs_tracking_add_replayed_rows(chsink_stream *stream, chsink_error *error) {
    chs_replay_tracking *replay = &stream->tracking.replay;
    if (replay->current_id == NULL) return CHSINK_OK;
    size_t row_count = chs_stream_count_open_rows(stream);
    chs_buffer id = {0};
    for (size_t row = chs_string_list_get_count(&replay->open_ids);
         row < row_count && !id.has_failed; row++) {
        chs_buffer_clear(&id);
        chs_buffer_append_string(&id, replay->current_id);
        /* A raw record may have several rows, and each can fail separately. */
        if (replay->current_row_count++ > 0)
            chs_buffer_printf(&id, "-%zu", replay->current_row_count);
        add_open_row(replay, chs_buffer_get_string(&id),
                     stream->kind == CHS_STREAM_RAW
                         ? NULL
                         : chs_encoder_get_last_block(stream->typed.encoder));
    }
    chsink_status status = chs_buffer_get_status(&id, error);
    chs_buffer_free(&id);
    return status == CHSINK_OK ? get_open_rows_status(replay, error) : status;
}

static chsink_status move_replayed_ids(chs_replay_tracking *replay, chs_batch *batch,
                                       chsink_error *error) {
    chs_replay_tracking previous = *replay;
    replay->open_ids = (chs_string_list){0};
    replay->open_blocks.buffer = (chs_buffer){0};
    for (size_t i = 0; i < chs_string_list_get_count(&previous.open_ids); i++) {
        const char *id = chs_string_list_get(&previous.open_ids, i);
        if (previous.open_blocks.items[i] == batch->block)
            chs_string_list_add(&batch->replayed_ids, id);
        else
            add_open_row(replay, id, previous.open_blocks.items[i]);
    }
    free_open_rows(&previous);
    CHS_TRY(chs_string_list_get_status(&batch->replayed_ids, error));
    if (chs_string_list_get_count(&batch->replayed_ids) != batch->row_count)
        chs_string_list_free(&batch->replayed_ids);
    return get_open_rows_status(replay, error);
}

static chsink_batch_info describe_batch(const chs_job *job) {
    const chs_batch *batch = &job->batch;
    return (chsink_batch_info){.token = batch->token.text,
                               .row_count = batch->row_count,
                               .size = batch->size,
                               .bad_row_count = job->bad_row_count,
                               .last_record =
                                   chs_record_positions_find(&job->positions, batch->row_count - 1),
                               .dead_letter_ids = chs_string_list_get_items(&batch->replayed_ids),
                               .tag = job->callback_tag};
}

chsink_status chs_tracking_on_seal(chsink_stream *stream, chs_job *job, chsink_error *error) {
    chs_batch_tracking *tracking = &stream->tracking;
    chs_batch *batch = &job->batch;
    CHS_TRY(move_replayed_ids(&tracking->replay, batch, error));
    /* Under the earlier token, the server would drop a batch with other rows too. */
    if (tracking->resend.is_active && batch->row_count == tracking->resend.row_count &&
        batch->size == tracking->resend.size) {
        batch->token = tracking->resend.token;
        job->retry.token_state = CHS_TOKEN_RESTORED;
        job->retry.in_doubt_since_ms =
            chs_get_monotonic_ms() - (chs_get_epoch_ms() - tracking->resend.sealed_unix_ms);
    } else if (tracking->resend.is_active) {
        chs_log_warning(
            &stream->runtime->report,
            "%s: a batch of %zu rows that may be stored already cannot be formed again under "
            "these options, so its rows may be duplicated.",
            stream->table->qualified_name, tracking->resend.row_count);
    }
    chsink_batch_info info = describe_batch(job);
    info.has_partial_record = tracking->has_partial_record;
    tracking->resend.is_active = tracking->has_partial_record = false;
    if (tracking->callback != NULL)
        tracking->callback(tracking->context, CHSINK_BATCH_SEALED, &info);
    job->callback_tag = info.tag;
    return CHSINK_OK;
}

/* Returns whether `part` was the last one of its parent. */
static bool add_part_result(const chs_job *part) {
    chs_job *parent = part->parent;
    bool is_done = part->error.status == CHSINK_OK;
    parent->bad_row_count += part->bad_row_count;
    parent->has_sent_sub_batches |= is_done || !chs_job_wrote_nothing(part);
    if (!is_done) parent->error.status = part->error.status;
    return --parent->unfinished_part_count == 0;
}

chsink_status chs_tracking_on_finish(const chs_job *job, chsink_error *error) {
    if (job->parent != NULL)
        return add_part_result(job) ? chs_tracking_on_finish(job->parent, error) : CHSINK_OK;
    const chs_batch_tracking *tracking = &job->stream->tracking;
    bool is_done = job->error.status == CHSINK_OK;

    if (tracking->callback == NULL || (!is_done && !chs_job_wrote_nothing(job))) return CHSINK_OK;
    if (is_done) CHS_TRY(chs_publisher_flush(job->stream->writer->publisher, error));
    chsink_batch_info info = describe_batch(job);
    tracking->callback(tracking->context, is_done ? CHSINK_BATCH_DONE : CHSINK_BATCH_NOT_STORED,
                       &info);
    return CHSINK_OK;
}

static chsink_status check_not_staged(const chsink_stream *stream, chsink_error *error) {
    if (!chs_config_is_staged(stream->runtime->config)) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "Batches can be tracked only with sink.delivery-guarantee=at-least-once.");
}

chsink_status chsink_stream_set_batch_callback(chsink_stream *stream,
                                               chsink_batch_callback callback, void *context,
                                               chsink_error *error) {
    CHS_TRY(check_not_staged(stream, error));
    stream->tracking.callback = callback;
    stream->tracking.context = context;
    return CHSINK_OK;
}

static chsink_status seal_stream(chsink_stream *stream, chsink_error *error) {
    CHS_TRY(chs_stream_seal_all(stream, CHS_SEAL_FLUSH, error));
    stream->tracking.resend.is_active = false;
    return CHSINK_OK;
}

chsink_status chsink_stream_seal(chsink_stream *stream, chsink_error *error) {
    return CHS_UNLESS_FAILED(stream->runtime, error, seal_stream(stream, error));
}

chsink_status chsink_stream_begin_resend(chsink_stream *stream, const char *token, size_t row_count,
                                         size_t size, int64_t sealed_unix_ms, chsink_error *error) {
    chs_batch_tracking *tracking = &stream->tracking;
    CHS_TRY(check_not_staged(stream, error));
    CHS_TRY(chsink_stream_seal(stream, error));
    if (!chs_token_parse(chs_string_to_bytes(token), &tracking->resend.token) || sealed_unix_ms < 0)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "chsink_stream_begin_resend: token '%.40s' or sealed_unix_ms is invalid.",
                        token);
    tracking->resend.is_active = true;
    tracking->resend.row_count = row_count;
    tracking->resend.size = size;
    tracking->resend.sealed_unix_ms = sealed_unix_ms;
    return CHSINK_OK;
}

void chs_writer_await_batches(chs_writer *writer, int64_t timeout_ms) {
    chs_pool_cancel_waiting(writer->pool);
    int64_t deadline_ms = chs_compute_deadline_ms(chs_get_monotonic_ms(), timeout_ms);
    chsink_error error;
    chsink_status status = CHSINK_OK;
    while (status == CHSINK_OK && chs_pool_get_load(writer->pool).job_count > 0 &&
           chs_get_monotonic_ms() < deadline_ms) {
        chs_job *job = chs_pool_take_finished(writer->pool);
        if (job != NULL) {
            status = chs_tracking_on_finish(job, &error);
            chs_job_free(job, &writer->runtime->report);
        } else {
            /* A worker may be waiting for the dead-letter queue to be drained. */
            status = chs_publisher_flush(writer->publisher, &error);
            if (status == CHSINK_OK) status = chs_runtime_wait_for_job(writer->runtime, &error);
        }
    }
}
