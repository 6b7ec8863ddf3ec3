#include "read/query/select.h"

#include <errno.h>
#include <stdlib.h>

#include "client/exception_text.h"
#include "read/export/batch_builder.h"
#include "read/query/result_stream.h"

static const char OPERATION[] = "The query";

typedef struct batch_stream {
    chs_query query; /* valid only while the stream is being opened */
    chs_session *session;
    chs_result_stream result;
    bool has_returned_block;
    chs_arena arena;
    chs_field batch_field;
    chs_batch_builder *builder;
    chsink_error error; /* once set, the result of every call */
} batch_stream;

static chsink_status allocate_fields(batch_stream *stream, size_t count, chsink_error *error) {
    chs_field *fields = chs_arena_alloc(&stream->arena, count, sizeof *fields);
    stream->batch_field = chs_make_batch_field(fields, count);
    return fields != NULL ? CHSINK_OK : chs_fail_no_memory(error);
}

static chsink_status init_field(batch_stream *stream, size_t index, const char *name,
                                const chs_type *type, chsink_error *error) {
    chs_field *field = &stream->batch_field.children[index];
    CHS_TRY(chs_field_init(field, name, type, NULL, &stream->arena, error));
    field->source_index = index;
    return CHSINK_OK;
}

/* An empty result has no block that names its columns. Only a SELECT can be described. */
static chsink_status describe_empty_result(batch_stream *stream, chsink_error *error) {
    chsink_result *columns = NULL;
    chsink_status status = chs_describe_query(stream->session, stream->query, &columns, error);
    if (status == CHSINK_ERR_SERVER) return allocate_fields(stream, 0, error);
    CHS_TRY(status);
    status = allocate_fields(stream, chsink_result_rows(columns), error);
    for (size_t i = 0; status == CHSINK_OK && i < chsink_result_rows(columns); i++) {
        chs_type *type = NULL;
        status =
            chs_type_parse_result(chsink_result_cell(columns, i, 1), &stream->arena, &type, error);
        if (status == CHSINK_OK)
            status = init_field(stream, i, chs_result_get_string(columns, i, 0), type, error);
    }
    chsink_result_free(columns);
    return status;
}

static chsink_status open_result(chs_session *session, void *context, chsink_error *error) {
    batch_stream *stream = context;
    chs_result_stream_close(&stream->result);
    chs_read_settings settings = {0};
    chs_read_query query = {.query = stream->query, .sql = chs_trim_statement(stream->query.sql)};
    chsink_status status =
        chs_result_stream_open(&stream->result, session, &settings, query, error);
    chs_read_settings_clear(&settings);
    CHS_TRY(status);
    const chs_decoded_block *block = stream->result.block;
    if (block->column_count == 0) return describe_empty_result(stream, error);
    CHS_TRY(allocate_fields(stream, block->column_count, error));
    for (size_t i = 0; i < block->column_count; i++)
        CHS_TRY(init_field(stream, i, block->names[i], block->columns[i].type, error));
    return CHSINK_OK;
}

static void free_stream(batch_stream *stream) {
    chs_batch_builder_free(stream->builder);
    chs_result_stream_close(&stream->result);
    chs_session_free(stream->session);
    chs_arena_free(&stream->arena);
    free(stream);
}

static int get_errno(const chsink_error *error) {
    switch (error->status) {
    case CHSINK_OK: return 0;
    case CHSINK_ERR_NO_MEMORY: return ENOMEM;
    case CHSINK_ERR_CANCELLED: return ECANCELED;
    default: return EIO;
    }
}

static int get_schema(struct ArrowArrayStream *batches, struct ArrowSchema *schema) {
    batch_stream *stream = batches->private_data;
    chsink_status status = chs_field_export_schema(&stream->batch_field, schema, &stream->error);
    return status == CHSINK_OK ? 0 : get_errno(&stream->error);
}

static chsink_status read_batch(batch_stream *stream, struct ArrowArray *batch,
                                chsink_error *error) {
    const chs_decoded_block *block = stream->result.block;
    if (stream->has_returned_block) CHS_TRY(chs_result_stream_advance(&stream->result, error));
    stream->has_returned_block = true;
    if (block->row_count == 0) return CHSINK_OK;
    CHS_TRY(chs_batch_builder_append(stream->builder, block->columns, 0, block->row_count, error));
    return chs_batch_builder_finish(stream->builder, batch, error);
}

static int get_next(struct ArrowArrayStream *batches, struct ArrowArray *batch) {
    batch_stream *stream = batches->private_data;
    *batch = (struct ArrowArray){0};
    if (stream->error.status == CHSINK_OK)
        stream->error.status = read_batch(stream, batch, &stream->error);
    return get_errno(&stream->error);
}

static const char *get_last_error(struct ArrowArrayStream *batches) {
    const batch_stream *stream = batches->private_data;
    return stream->error.status != CHSINK_OK ? stream->error.message : NULL;
}

static void release_stream(struct ArrowArrayStream *batches) {
    free_stream(batches->private_data);
    batches->release = NULL;
}

chsink_status chs_select_batches(chs_runtime *runtime, chs_query query,
                                 struct ArrowArrayStream *batches, chsink_error *error) {
    *batches = (struct ArrowArrayStream){0};
    batch_stream *stream = calloc(1, sizeof *stream);
    if (stream == NULL) return chs_fail_no_memory(error);
    stream->query = query;
    /* The sink's own session stays usable while the response is open. */
    stream->session = chs_session_new(runtime->client, chs_session_get_waiter(runtime->session));
    chsink_status status = stream->session != NULL ? chs_session_retry(stream->session, OPERATION,
                                                                       open_result, stream, error)
                                                   : chs_fail_no_memory(error);
    chs_runtime_dispatch_events(runtime);
    if (status == CHSINK_OK) stream->builder = chs_batch_builder_new(&stream->batch_field);
    if (stream->builder == NULL) {
        free_stream(stream);
        return status != CHSINK_OK ? status : chs_fail_no_memory(error);
    }
    *batches =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, stream};
    return CHSINK_OK;
}

typedef struct byte_stream {
    chs_read_query query;
    chs_response_stream *response;
    chs_buffer pending;
    bool has_ended;
} byte_stream;

/* Reads beyond the bytes that could be an exception's text, which must not reach the output. */
static chsink_status fill_pending(byte_stream *stream, chsink_error *error) {
    while (!stream->has_ended && stream->pending.size <= (size_t)2 * CHS_MAX_EXCEPTION_BYTES) {
        size_t old_size = stream->pending.size;
        CHS_TRY(chs_response_stream_read(stream->response, &stream->pending, error));
        stream->has_ended = stream->pending.size == old_size;
    }
    return CHSINK_OK;
}

static chsink_status open_bytes(chs_session *session, void *context, chsink_error *error) {
    byte_stream *stream = context;
    chs_response_stream_close(stream->response);
    stream->response = NULL;
    chs_buffer_clear(&stream->pending);
    chs_read_settings settings = {0};
    chsink_status status =
        chs_start_query(session, &settings, &stream->query, &stream->response, error);
    chs_read_settings_clear(&settings);
    return status == CHSINK_OK ? fill_pending(stream, error) : status;
}

static chsink_status forward_bytes(byte_stream *stream, chsink_receiver receive,
                                   void *receiver_context, chsink_error *error) {
    for (chs_buffer *pending = &stream->pending; pending->size > 0;) {
        size_t kept_size = stream->has_ended ? 0 : CHS_MAX_EXCEPTION_BYTES;
        size_t size = pending->size - kept_size;
        if (!receive(receiver_context, pending->data, size))
            return chs_fail(error, CHSINK_ERR_CANCELLED, "The receiver of the result failed.");
        memmove(pending->data, pending->data + size, kept_size);
        pending->size = kept_size;
        CHS_TRY(fill_pending(stream, error));
    }
    return CHSINK_OK;
}

chsink_status chs_select_bytes(chs_runtime *runtime, chs_query query, const char *format,
                               chsink_receiver receive, void *receiver_context,
                               chsink_error *error) {
    byte_stream stream = {
        .query = {.query = query, .sql = chs_string_to_bytes(query.sql), .format = format}};
    chsink_status status = chs_runtime_retry(runtime, OPERATION, open_bytes, &stream, error);
    if (status == CHSINK_OK) status = forward_bytes(&stream, receive, receiver_context, error);
    chs_response_stream_close(stream.response);
    chs_buffer_free(&stream.pending);
    return status;
}
