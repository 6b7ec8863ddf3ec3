#include "write/writer/add_columns.h"

#include "metadata/ddl/ddl.h"
#include "metadata/ddl/new_fields.h"
#include "metadata/table_schema.h"

typedef struct column_request {
    chsink_stream *stream;
    const chs_encoder_input *input; /* NULL for the stream's open raw rows */
    chs_column_definitions columns; /* those to add */
    chs_column_definitions changes; /* see chs_column_summaries_list_changes */
    chsink_error rejection;         /* as in chs_new_fields */
} column_request;

chsink_status chs_check_add_columns_format(const chsink_config *config, const char *format,
                                           chsink_error *error) {
    if (!config->should_add_columns) return CHSINK_OK;
    chs_format input_format = chs_format_find(format);
    if (input_format.syntax != CHS_SYNTAX_JSON_OBJECTS || !input_format.has_field_names)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "sink.add-columns supports typed rows and JSONEachRow records, but the "
                        "format is %.100s. Remove the option.",
                        format);
    if (chs_string_list_get_count(&config->columns) == 0) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "sink.columns excludes the columns that sink.add-columns would add. Remove one "
                    "of them.");
}

static chsink_status collect_fields(const column_request *request, chs_new_fields *fields,
                                    chsink_error *error) {
    const chs_encoder_input *input = request->input;
    const chs_raw_stream *raw = &request->stream->raw;
    if (input == NULL)
        return chs_new_fields_add_json_rows(fields, raw->body.data,
                                            (const uint32_t *)raw->row_ends.data,
                                            chs_raw_stream_get_row_count(raw), error);
    if (input->arrow_schema != NULL)
        return chs_new_fields_add_arrow(fields, input->arrow_schema, input->arrow_array, error);
    return chs_new_fields_add_row(fields, input->names, input->values, input->field_count, error);
}

/* Compares the input with the table's latest schema. */
static chsink_status find_missing_columns(column_request *request, chsink_error *error) {
    chs_runtime *runtime = request->stream->runtime;
    chs_schema *schema = chs_table_acquire_schema(request->stream->table);
    chs_column_summaries summaries = {0};
    chs_new_fields fields = {.schema = schema,
                             .config = runtime->config,
                             .rejection = &request->rejection,
                             .summaries =
                                 request->stream->table->is_widening_denied ? NULL : &summaries};
    request->rejection.status = CHSINK_OK;
    chs_column_definitions_free(&request->columns);
    chs_column_definitions_free(&request->changes);
    chsink_status status = collect_fields(request, &fields, error);
    if (status == CHSINK_OK)
        status = chs_column_summaries_list_changes(&summaries, &request->changes, error);
    if (status == CHSINK_OK && chs_vector_get_count(&fields.fields) > 0)
        status = chs_new_fields_define_columns(&fields, &runtime->input_columns, &request->columns,
                                               error);
    chs_new_fields_free(&fields);
    chs_column_summaries_free(&summaries);
    chs_schema_release(schema);
    return status;
}

static chsink_status add_missing_columns(chs_session *session, column_request *request,
                                         chsink_error *error) {
    chs_table *table = request->stream->table;
    if (chs_column_definitions_get_count(&request->columns) == 0) return CHSINK_OK;
    chs_ddl_request ddl = {CHSINK_ADD_COLUMNS, table->database, table->name,
                           .columns = &request->columns};
    CHS_TRY(chs_attempt_ddl(session, &ddl, error));
    CHS_TRY(chs_table_refresh_schema(table, session, error));
    CHS_TRY(find_missing_columns(request, error));
    if (chs_column_definitions_get_count(&request->columns) == 0) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_UNAVAILABLE,
                    "The column %.200s was added to %s, but is not visible at %s. Check that the "
                    "user's grants cover the whole table.",
                    request->columns.columns.items[0].name, table->qualified_name,
                    chs_session_get_url(session));
}

/* If the server rejects a change, the values that need it are bad rows, as in any other column. */
static chsink_status widen_columns(chs_session *session, column_request *request,
                                   chsink_error *error) {
    chs_table *table = request->stream->table;
    size_t count = chs_column_definitions_get_count(&request->changes);
    for (size_t i = 0; i < count && !table->is_widening_denied; i++) {
        const chs_column_definition *change = &request->changes.columns.items[i];
        chsink_status status = chs_apply_column_change(session, table, change, error);
        if (status == CHSINK_OK) continue;
        if (status != CHSINK_ERR_SERVER) return status;
        table->is_widening_denied = true;
        chs_log_warning(chs_session_get_report(session),
                        "sink.add-columns cannot alter the column %.200s, and widens no further "
                        "column of %s. %s",
                        change->name, table->qualified_name, error->message);
    }
    return count > 0 ? chs_table_refresh_schema(table, session, error) : CHSINK_OK;
}

static chsink_status attempt_add_columns(chs_session *session, void *context, chsink_error *error) {
    column_request *request = context;
    /* Another writer may have added columns, which also count toward the limit. */
    CHS_TRY(chs_table_refresh_schema(request->stream->table, session, error));
    CHS_TRY(find_missing_columns(request, error));
    CHS_TRY(add_missing_columns(session, request, error));
    return widen_columns(session, request, error);
}

static chsink_status add_columns(column_request *request, chsink_error *error) {
    chsink_stream *stream = request->stream;
    CHS_TRY(find_missing_columns(request, error));
    if (chs_column_definitions_get_count(&request->columns) > 0 ||
        chs_column_definitions_get_count(&request->changes) > 0)
        CHS_TRY(chs_runtime_retry(stream->runtime, "Adding columns", attempt_add_columns, request,
                                  error));
    if (request->rejection.status == CHSINK_OK) return CHSINK_OK;
    if (request->input != NULL && !stream->runtime->config->should_ignore_unknown_columns) {
        *error = request->rejection;
        return error->status;
    }
    if (chs_table_claim_warning(stream->table, CHS_WARNING_COLUMN_NOT_ADDED))
        chs_log_warning(&stream->runtime->report, "%s", request->rejection.message);
    return CHSINK_OK;
}

chsink_status chs_add_columns_for_input(chsink_stream *stream, const chs_encoder_input *input,
                                        chsink_error *error) {
    if (!stream->runtime->config->should_add_columns) return CHSINK_OK;
    column_request request = {.stream = stream, .input = input};
    chsink_status status = add_columns(&request, error);
    chs_column_definitions_free(&request.columns);
    chs_column_definitions_free(&request.changes);
    return status;
}

chsink_status chs_add_columns_for_raw_rows(chsink_stream *stream, chsink_error *error) {
    return stream->kind == CHS_STREAM_RAW ? chs_add_columns_for_input(stream, NULL, error)
                                          : CHSINK_OK;
}
