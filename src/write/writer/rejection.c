#include "write/writer/rejection.h"

#include "format/arrow/abi.h"
#include "format/arrow/view.h"
#include "types/values/json.h"
#include "write/dead_letter/rejected_row.h"
#include "write/dead_letter/row_codec.h"

static chsink_status count_bad_row(chsink_stream *stream, chsink_bytes record,
                                   chsink_error *error) {
    return chs_bad_row_policy_add_bad_row(stream->writer->policy, record, stream->record_count,
                                          error);
}

static chsink_status publish_if_full(chs_publisher *publisher, chsink_error *error) {
    if (!chs_dead_letter_queue_is_full(chs_publisher_get_queue(publisher))) return CHSINK_OK;
    return chs_publisher_flush(publisher, error);
}

/* Completes `row` from the stream and from `error`. */
static chsink_status enqueue_row(chsink_stream *stream, chs_rejected_row row, chsink_error *error) {
    chs_token id;
    CHS_TRY(chs_token_generate(&id, error));
    row.id =
        stream->tracking.replay.current_id != NULL ? stream->tracking.replay.current_id : id.text;
    row.table = stream->table;
    row.error_message = error->message;
    row.metadata.config = stream->runtime->config;
    CHS_TRY(
        chs_enqueue_rejected_row(chs_publisher_get_queue(stream->writer->publisher), &row, error));
    return publish_if_full(stream->writer->publisher, error);
}

chsink_status chs_reject_record(chsink_stream *stream, chsink_bytes record, chsink_error *error) {
    CHS_TRY(count_bad_row(stream, record, error));
    bool is_raw = stream->kind == CHS_STREAM_RAW;
    const chs_batch *layout = &stream->raw.batch_layout;
    chs_rejected_row row = {.metadata = {.is_inexact = !is_raw,
                                         .column_names = &layout->column_names,
                                         .column_types = &layout->column_types},
                            .format =
                                is_raw ? chs_framer_get_record_format(stream->raw.framer) : NULL,
                            .columns = chsink_stream_columns(stream),
                            .record = record};
    return enqueue_row(stream, row, error);
}

chsink_status chs_reject_typed_row(chsink_stream *stream, const chsink_value *values,
                                   chsink_change change, bool has_surrogates, chsink_error *error) {
    chs_buffer json = {0}; /* only the message of sink.on-error=fail quotes the row */
    if (stream->runtime->config->on_error == CHS_ON_ERROR_FAIL)
        (void)chs_json_write_value(&json, values);
    chsink_status status = count_bad_row(stream, chs_buffer_get_bytes(&json), error);
    chs_buffer_free(&json);
    CHS_TRY(status);
    chs_rejected_row row = {.values = values, .has_surrogates = has_surrogates};
    if (stream->typed.accepted_changes != 0) row.metadata.change = chs_change_names[change];
    return enqueue_row(stream, row, error);
}

chsink_status chs_reject_dead_letter(chsink_stream *stream, const chsink_dead_letter *dead_letter,
                                     chsink_error *error) {
    CHS_TRY(count_bad_row(stream, dead_letter->record, error));
    CHS_TRY(chs_dead_letter_queue_push(chs_publisher_get_queue(stream->writer->publisher),
                                       dead_letter, error));
    return publish_if_full(stream->writer->publisher, error);
}

static chsink_status write_bad_row(chsink_stream *stream, chsink_bytes record, const char *reason,
                                   chsink_error *error) {
    stream->record_count++;
    /* Replay recognizes the dead letters of format 1 by this prefix. */
    chs_error_set(error, CHSINK_ERR_BAD_ROW, "%s: %s", stream->table->qualified_name, reason);
    CHS_TRY(chs_reject_record(stream, record, error));
    return chs_writer_poll(stream->writer, error);
}

chsink_status chsink_write_bad_row(chsink_stream *stream, chsink_bytes record, const char *reason,
                                   chsink_error *error) {
    return CHS_UNLESS_FAILED(stream->runtime, error, write_bad_row(stream, record, reason, error));
}

static chsink_status reject_description(chsink_stream *stream, const chsink_value *description,
                                        const char *reason, chsink_error *error) {
    chs_row_writer writer = {.has_surrogates = true};
    chs_row_writer_write_value(&writer, description);
    chsink_status status = chs_buffer_get_status(&writer.record, error);
    if (status == CHSINK_OK)
        status = write_bad_row(stream, chs_buffer_get_bytes(&writer.record), reason, error);
    chs_row_writer_free(&writer);
    return status;
}

chsink_status chs_reject_descriptions(chsink_stream *stream, const struct ArrowSchema *schema,
                                      const struct ArrowArray *array, const char *reason,
                                      chsink_error *error) {
    if (schema->n_children != 1)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "A chsink.description batch must have 1 field, but has %lld.",
                        (long long)schema->n_children);
    chs_arena arena = {0};
    chs_buffer signature = {0};
    chs_arrow_view batch;
    chsink_status status = chs_arrow_import(schema, array, &arena, &signature, &batch, error);
    for (size_t row = 0; status == CHSINK_OK && row < batch.length; row++) {
        chsink_value description;
        status = chs_arrow_get_value(&batch.children[0], row, &arena, &description)
                     ? reject_description(stream, &description, reason, error)
                     : chs_fail_no_memory(error);
    }
    chs_buffer_free(&signature);
    chs_arena_free(&arena);
    return status;
}
