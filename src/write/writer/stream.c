#include "write/writer/stream.h"

#include <stdlib.h>

#include "metadata/ddl/ddl.h"
#include "metadata/table_schema.h"
#include "write/insert/verify/constant_columns.h"
#include "write/writer/preflight.h"
#include "write/writer/raw_stream.h"
#include "write/writer/seal.h"
#include "write/writer/typed_stream.h"

typedef struct open_request {
    chsink_stream *stream;
    const chsink_stream_options *options;
} open_request;

static chsink_status open_in_scope(chsink_stream *stream, const chsink_stream_options *options,
                                   chs_session *session, const chs_snapshot_scope *scope,
                                   chsink_error *error) {
    const chs_settings *settings = NULL;
    /* A table with a snapshot exists. */
    if (stream->runtime->config->should_create_table && scope->snapshot == NULL) {
        chs_ddl_request request = {CHSINK_CREATE_TABLE, stream->table->database,
                                   stream->table->name, .columns = &stream->runtime->input_columns};
        chs_session_set_snapshot(session, NULL);
        CHS_TRY(chs_attempt_ddl(session, &request, error));
    }
    CHS_TRY(chs_table_load_schema(stream->table, session, scope, error));
    CHS_TRY(chs_catalog_get_settings(stream->table->catalog, session, &settings, error));
    CHS_TRY(chs_shard_router_open(stream, session, options, error));
    if (stream->shard_router.routes == NULL)
        CHS_TRY(chs_preflight_check(stream, stream->table, session, options, error));
    chs_schema *schema = chs_table_acquire_schema(stream->table);
    chsink_status status = chs_check_constant_columns(session, schema, options->format, error);
    if (status == CHSINK_OK) status = chs_layout_open(stream, options->columns, schema, error);
    if (status == CHSINK_OK)
        status =
            stream->kind == CHS_STREAM_RAW
                ? chs_raw_stream_open(stream, session, options->format, schema, settings, error)
                : chs_typed_stream_open(stream, session, options, error);
    chs_schema_release(schema);
    if (status != CHSINK_OK || (stream->kind == CHS_STREAM_RAW && !stream->raw.is_parsed))
        return status;
    return chs_grouping_open(stream, session, error);
}

static chsink_status attempt_open(chs_session *session, void *context, chsink_error *error) {
    const open_request *request = context;
    chs_snapshot_scope scope;
    chsink_status status =
        chs_table_begin_snapshot_scope(request->stream->table, session, true, &scope, error);
    if (status == CHSINK_OK)
        status = open_in_scope(request->stream, request->options, session, &scope, error);
    /* The table may have been corrected since the snapshot. */
    if (status == CHSINK_ERR_SCHEMA && scope.snapshot != NULL)
        status = open_in_scope(request->stream, request->options, session, &(chs_snapshot_scope){0},
                               error);
    chs_table_end_snapshot_scope(session, &scope);
    return status;
}

static chsink_status init_stream(chsink_stream *stream, const chsink_stream_options *options,
                                 chsink_error *error) {
    chs_runtime *runtime = stream->runtime;
    stream->kind = options->format != NULL ? CHS_STREAM_RAW : CHS_STREAM_TYPED;
    if (stream->kind == CHS_STREAM_RAW)
        stream->layout.syntax = chs_format_find(options->format).syntax;
    CHS_TRY(chs_runtime_get_table(runtime, options, &stream->table, error));
    stream->table->is_exactly_once = runtime->config->guarantee == CHS_EXACTLY_ONCE;
    CHS_TRY(chs_runtime_retry(runtime, "Reading the table's schema", attempt_open,
                              &(open_request){stream, options}, error));
    CHS_TRY(chs_shard_router_start(stream, options, error));
    return chs_publisher_start(stream->writer->publisher, error);
}

static void free_stream(chsink_stream *stream) {
    chs_update_memory_gauge(&stream->runtime->report, &stream->reported_memory_bytes, 0);
    chs_grouping_free(stream);
    chs_shard_router_free(&stream->shard_router);
    chs_tracking_free(&stream->tracking);
    chs_raw_stream_free(&stream->raw);
    chs_typed_stream_free(&stream->typed);
    chs_layout_free(&stream->layout);
    free(stream);
}

chsink_status chs_writer_open_stream(chs_writer *writer, const chsink_stream_options *options,
                                     chsink_stream **stream, chsink_error *error) {
    *stream = NULL;
    chsink_stream *opened = calloc(1, sizeof *opened);
    if (opened == NULL) return chs_fail_no_memory(error);
    opened->writer = writer;
    opened->runtime = writer->runtime;
    chsink_status status =
        init_stream(opened, options != NULL ? options : &(chsink_stream_options){0}, error);
    if (status != CHSINK_OK) {
        free_stream(opened);
        return status;
    }
    chs_memory_budget_join_group(&writer->runtime->budget);
    opened->next = writer->streams;
    *stream = writer->streams = opened;
    return CHSINK_OK;
}

void chs_writer_remove_stream(chs_writer *writer, chsink_stream *stream) {
    chsink_stream **link = &writer->streams;
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    free_stream(stream);
}

static bool has_no_jobs(const void *stream) {
    return ((const chsink_stream *)stream)->in_flight_count == 0;
}

/* After a failure the stream stays with its writer, because jobs may still refer to it. */
static chsink_status close_stream(chsink_stream *stream, chsink_error *error) {
    CHS_TRY(chs_stream_seal_all(stream, CHS_SEAL_FLUSH, error));
    CHS_TRY(chs_writer_poll_until(stream->writer, has_no_jobs, stream, error));
    chs_writer_remove_stream(stream->writer, stream);
    return CHSINK_OK;
}

chsink_status chsink_stream_close(chsink_stream *stream, chsink_error *error) {
    chs_runtime *runtime = stream->runtime;
    return CHS_UNLESS_FAILED(runtime, error, close_stream(stream, error));
}

void chsink_stream_backdate(chsink_stream *stream, int64_t waited_ms) {
    stream->backdate_ms = waited_ms > 0 ? waited_ms : 0;
}
