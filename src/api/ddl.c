/* Declaring the input's columns, and building and running DDL statements. */
#include "metadata/ddl/ddl.h"

#include "api/sink.h"
#include "metadata/ddl/arrow_columns.h"

/* Takes ownership of `columns`. After a failure, the previous columns stay. */
static chsink_status replace_input_columns(chsink *sink, chs_column_definitions *columns,
                                           chsink_status status) {
    chs_column_definitions_free(status == CHSINK_OK ? &sink->runtime.input_columns : columns);
    if (status == CHSINK_OK) sink->runtime.input_columns = *columns;
    return status;
}

chsink_status chsink_set_input_columns(chsink *sink, const char *const *names,
                                       const char *const *types, size_t count,
                                       chsink_error *error) {
    for (size_t i = 0; i < count; i++)
        if (names[i] == NULL || types[i] == NULL)
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "chsink_set_input_columns: %s[%zu] must not be NULL.",
                            names[i] == NULL ? "names" : "types", i);
    chs_column_definitions columns = {0};
    for (size_t i = 0; i < count; i++)
        chs_column_definitions_add(&columns,
                                   (chs_column_definition){.name = names[i], .type = types[i]});
    return replace_input_columns(sink, &columns, chs_column_definitions_validate(&columns, error));
}

chsink_status chsink_set_input_schema(chsink *sink, const struct ArrowSchema *schema,
                                      chsink_error *error) {
    chs_column_definitions columns = {0};
    return replace_input_columns(
        sink, &columns,
        chs_add_arrow_columns(schema, &sink->runtime.config->columns, &columns, error));
}

static chsink_status send_request(chsink *sink, chsink_ddl kind,
                                  const chsink_stream_options *options, chs_buffer *statement,
                                  chsink_error *error) {
    chs_runtime *runtime = &sink->runtime;
    chsink_stream_options target = options != NULL ? *options : (chsink_stream_options){0};
    if (kind == CHSINK_CREATE_DATABASE || kind == CHSINK_DROP_DATABASE) target.table = "";
    chs_table *table = NULL;
    CHS_TRY(chs_runtime_get_table(runtime, &target, &table, error));
    chs_ddl_request request = {kind, table->database, table->name, &runtime->input_columns,
                               .statement = statement};
    return chs_runtime_retry(runtime, "The DDL statement", chs_attempt_ddl, &request, error);
}

chsink_status chsink_run_ddl(chsink *sink, chsink_ddl kind, const chsink_stream_options *options,
                             chsink_error *error) {
    return send_request(sink, kind, options, NULL, error);
}

static chsink_status make_statement_result(chs_buffer *sql, chsink_result **statement,
                                           chsink_error *error) {
    const char *text = chs_buffer_get_string(sql);
    CHS_TRY(chs_buffer_get_status(sql, error));
    chsink_result *result = chs_result_new(1);
    if (result == NULL) return chs_fail_no_memory(error);
    chs_result_add_string(result, text);
    chsink_status status = chs_result_get_status(result, error);
    if (status == CHSINK_OK)
        *statement = result;
    else
        chsink_result_free(result);
    return status;
}

chsink_status chsink_build_ddl(chsink *sink, chsink_ddl kind, const chsink_stream_options *options,
                               chsink_result **statement, chsink_error *error) {
    *statement = NULL;
    chs_buffer sql = {0};
    chsink_status status = send_request(sink, kind, options, &sql, error);
    if (status == CHSINK_OK) status = make_statement_result(&sql, statement, error);
    chs_buffer_free(&sql);
    return status;
}
