#include "write/writer/seal.h"

#include "write/writer/add_columns.h"
#include "write/writer/group.h"
#include "write/writer/raw_shards.h"
#include "write/writer/submit.h"

enum { MAX_UNMEASURED_ROWS = 64, MAX_UNMEASURED_BYTES = 8192, TOO_MANY_PARTS_INTERVAL_FACTOR = 5 };

static size_t get_memory_size(const chsink_stream *stream) {
    if (stream->kind == CHS_STREAM_TYPED) return chs_encoder_get_memory_size(stream->typed.encoder);
    const chs_raw_stream *raw = &stream->raw;
    const chs_parser *key_parser = raw->key_parser.parser;
    return raw->body.capacity + raw->row_ends.capacity + raw->positions.buffer.capacity +
           raw->free_body.capacity +
           (key_parser != NULL ? chs_parser_get_memory_size(key_parser) : 0);
}

int64_t chs_stream_get_flush_interval_ms(const chsink_stream *stream) {
    const chsink_config *config = stream->runtime->config;
    if (config->is_flush_interval_explicit) return config->flush_interval_ms;
    /* Sealing staged rows early would only divide a checkpoint into more inserts. */
    if (chs_config_is_staged(config)) return CHS_NEVER;
    return config->flush_interval_ms *
           (chs_stream_has_too_many_parts(stream) ? TOO_MANY_PARTS_INTERVAL_FACTOR : 1);
}

static void start_flush_interval(chsink_stream *stream) {
    stream->first_row_ms = chs_get_monotonic_ms() - stream->backdate_ms;
    int64_t due_ms =
        chs_compute_deadline_ms(stream->first_row_ms, chs_stream_get_flush_interval_ms(stream));
    if (due_ms < stream->writer->seal_due_ms) stream->writer->seal_due_ms = due_ms;
}

void chs_stream_measure(chsink_stream *stream, chs_measure_mode mode) {
    chs_writer *writer = stream->writer;
    chs_typed_stream *typed = &stream->typed;
    size_t row_count = chs_stream_count_open_rows(stream);
    if (stream->open_row_count == 0 && row_count > 0) {
        start_flush_interval(stream);
        mode = CHS_MEASURE_EXACTLY;
    }
    /* After a seal these differences are negative, which unsigned arithmetic handles. */
    stream->unmeasured_row_count += row_count - stream->open_row_count;
    writer->open_row_count += row_count - stream->open_row_count;
    stream->open_row_count = row_count;
    if (mode == CHS_MEASURE_LAZILY && stream->unmeasured_row_count < MAX_UNMEASURED_ROWS &&
        stream->unmeasured_row_count * stream->open_bytes < MAX_UNMEASURED_BYTES * row_count)
        return;
    stream->unmeasured_row_count = 0;

    size_t size = stream->kind == CHS_STREAM_RAW ? stream->raw.body.size
                                                 : chs_encoder_get_encoded_size(typed->encoder);
    if (row_count == 0) size = 0;
    writer->open_bytes += size - stream->open_bytes;
    stream->open_bytes = size;
    chs_update_memory_gauge(&stream->runtime->report, &stream->reported_memory_bytes,
                            get_memory_size(stream));
}

void chs_raw_stream_take_rows(chs_raw_stream *raw, chs_batch *batch,
                              chs_record_positions *positions) {
    batch->row_count = chs_raw_stream_get_row_count(raw);
    batch->size = raw->body.size;
    batch->body = raw->body;
    batch->row_ends = raw->row_ends;
    *positions = raw->positions;
    raw->body = raw->free_body;
    raw->free_body = raw->row_ends = raw->positions.buffer = (chs_buffer){0};
}

static chsink_status take_raw_rows(chs_raw_stream *raw, chs_job *job, chsink_error *error) {
    chs_raw_stream_take_rows(raw, &job->batch, &job->positions);
    return chs_batch_copy_layout(&job->batch, &raw->batch_layout, error);
}

static chsink_status take_typed_rows(chs_encoder *encoder, chs_job *job, chsink_error *error) {
    chs_block *block = NULL;
    CHS_TRY(chs_encoder_take_final_block(encoder, &block, error));
    return chs_batch_set_block(&job->batch, block, error);
}

static chsink_status fill_job(chsink_stream *stream, chs_job *job, chsink_error *error) {
    if (stream->kind == CHS_STREAM_RAW)
        CHS_TRY(take_raw_rows(&stream->raw, job, error));
    else
        CHS_TRY(take_typed_rows(stream->typed.encoder, job, error));
    chs_assembly *assembly = &job->assembly;
    chs_grouping_plan_order(stream, job->batch.row_count, false, assembly);
    if (chs_assembly_is_pending(assembly))
        assembly->workspace_bytes =
            chs_estimate_workspace(job->batch.block, &assembly->earlier_rows, true);
    CHS_TRY(chs_token_generate(&job->batch.token, error));
    return chs_tracking_on_seal(stream, job, error);
}

chsink_status chs_stream_seal(chsink_stream *stream, chs_seal_reason reason, chsink_error *error) {
    if (stream->open_row_count == 0) return CHSINK_OK;
    CHS_TRY(chs_add_columns_for_raw_rows(stream, error));
    CHS_TRY(chs_tracking_add_replayed_rows(stream, error));
    if (stream->typed.next_version != 0)
        stream->table->has_versioned_batches = true;
    else
        stream->table->has_unversioned_batches = true;
    if (chs_grouping_accepts_chunk(stream, reason == CHS_SEAL_ROWS || reason == CHS_SEAL_BYTES))
        return chs_grouping_add_chunk(stream, error);
    /* Groups can remain from before the stream stopped grouping. Their rows are the earlier ones.
     */
    CHS_TRY(chs_stream_seal_groups(stream, reason, error));
    chs_job *job = chs_stream_new_job(stream, reason);
    if (job == NULL) return chs_fail_no_memory(error);
    chsink_status status = fill_job(stream, job, error);
    chs_stream_measure(stream, CHS_MEASURE_EXACTLY);
    if (status == CHSINK_OK && stream->shard_router.routes != NULL)
        return chs_submit_job_by_shard(stream, job, reason, error);
    if (status == CHSINK_OK)
        return chs_stream_submit_job(stream, job, reason, stream->first_row_ms, error);
    chs_job_free(job, &stream->runtime->report);
    return status;
}

chsink_status chs_stream_seal_all(chsink_stream *stream, chs_seal_reason reason,
                                  chsink_error *error) {
    while (stream->open_row_count > 0) CHS_TRY(chs_stream_seal(stream, reason, error));
    return chs_stream_seal_groups(stream, reason, error);
}

void chs_stream_recycle_batch(chsink_stream *stream, chs_batch *batch) {
    if (stream->kind == CHS_STREAM_TYPED) {
        if (batch->block != NULL) chs_encoder_recycle_block(stream->typed.encoder, batch->block);
        batch->block = NULL;
        return;
    }
    chs_buffer *slot = stream->raw.body.capacity == 0 ? &stream->raw.body : &stream->raw.free_body;
    if (slot->capacity > 0) return;
    *slot = batch->body;
    chs_buffer_clear(slot);
    batch->body = (chs_buffer){0};
}

void chs_stream_trim(chsink_stream *stream) {
    if (stream->kind == CHS_STREAM_TYPED) chs_encoder_trim_memory(stream->typed.encoder);
    chs_buffer_free(&stream->raw.free_body);
    if (stream->grouping.row_count == 0) chs_key_parser_free(&stream->raw.key_parser);
    if (stream->raw.body.size == 0) chs_buffer_free(&stream->raw.body);
    chs_stream_measure(stream, CHS_MEASURE_EXACTLY);
}
