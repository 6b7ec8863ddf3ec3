#include "read/source/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "metadata/flink_type.h"
#include "read/source/source_fields.h"
#include "types/sql.h"

enum {
    CODE_SYNTAX_ERROR = 62,
    CODE_ALL_REPLICAS_ARE_STALE = 369,
    MAX_SETTINGS_CLAUSE_SIZE = 64 << 10
};

typedef struct load_request {
    chsink_source *source;
    chs_relation_request relation;
} load_request;

static chs_read_settings *get_settings(const chsink_source *source, const chs_session *session) {
    return &source->settings[chs_session_get_endpoint_index(session)];
}

static chsink_status load_relation(chs_session *session, void *context, chsink_error *error) {
    load_request *request = context;
    chs_read_settings *settings = get_settings(request->source, session);
    CHS_TRY(chs_read_settings_load(settings, session, error));
    request->relation.settings = settings;
    chs_relation_free(&request->source->relation);
    return chs_relation_load(session, &request->relation, &request->source->relation, error);
}

static chsink_status init_source(chsink_source *source, const chsink_source_options *options,
                                 chsink_error *error) {
    chs_runtime *runtime = source->runtime;
    const chsink_config *config = runtime->config;
    const char *table = options->table;
    if (table == NULL && config->scan_query == NULL) table = config->table;
    if (table == NULL && config->scan_query == NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG, "No table is given. Set table or scan.query.");
    const char *database = chs_arena_copy_string(
        &source->arena,
        chs_string_to_bytes(options->database != NULL ? options->database : config->database));
    source->limit = options->limit;
    source->open_time_ms = chs_get_monotonic_ms();
    source->session = chs_session_new(runtime->client, chs_session_get_waiter(runtime->session));
    source->settings = chs_arena_alloc(
        &source->arena, chs_client_get_endpoint_count(runtime->client), sizeof *source->settings);
    if (database == NULL || source->session == NULL || source->settings == NULL)
        return chs_fail_no_memory(error);
    load_request request = {source,
                            {database, table, chs_catalog_get_query_cache(runtime->catalog), NULL}};
    CHS_TRY(
        chs_session_retry(source->session, "Reading the columns", load_relation, &request, error));
    return chs_source_bind_fields(source, options, error);
}

chsink_status chs_source_open(chs_runtime *runtime, const chsink_source_options *options,
                              chsink_source **source, chsink_error *error) {
    *source = calloc(1, sizeof **source);
    if (*source == NULL) return chs_fail_no_memory(error);
    (*source)->runtime = runtime;
    chsink_status status =
        init_source(*source, options != NULL ? options : &(chsink_source_options){0}, error);
    chs_runtime_dispatch_events(runtime);
    if (status != CHSINK_OK) {
        chsink_source_close(*source);
        *source = NULL;
    }
    return status;
}

void chsink_source_close(chsink_source *source) {
    if (source == NULL) return;
    size_t endpoint_count = chs_client_get_endpoint_count(source->runtime->client);
    for (size_t i = 0; source->settings != NULL && i < endpoint_count; i++)
        chs_read_settings_clear(&source->settings[i]);
    chs_session_free(source->session);
    chs_relation_free(&source->relation);
    chs_string_list_free(&source->select_list);
    chs_buffer_free(&source->conditions);
    chs_arena_free(&source->arena);
    free(source);
}

chsink_status chsink_source_get_schema(const chsink_source *source, struct ArrowSchema *schema,
                                       chsink_error *error) {
    return chs_field_export_schema(&source->batch_field, schema, error);
}

chsink_status chsink_source_describe(const chsink_source *source, chsink_result **result,
                                     chsink_error *error) {
    *result = chs_result_new(3);
    if (*result == NULL) return chs_fail_no_memory(error);
    chs_buffer sql_type = {0};
    for (size_t i = 0; i < source->batch_field.child_count; i++) {
        const chs_field *field = &source->batch_field.children[i];
        sql_type.size = 0;
        chs_append_flink_type(field->type, &sql_type);
        chs_result_add_string(*result, field->column_name);
        chs_result_add_string(*result, source->type_names[i]);
        chs_result_add_string(*result, chs_buffer_get_string(&sql_type));
    }
    chsink_status status = chs_buffer_get_status(&sql_type, error);
    chs_buffer_free(&sql_type);
    if (status == CHSINK_OK) status = chs_result_get_status(*result, error);
    if (status == CHSINK_OK) return CHSINK_OK;
    chsink_result_free(*result);
    *result = NULL;
    return status;
}

uint64_t chsink_source_get_received_bytes(const chsink_source *source) {
    return source->received_bytes;
}

size_t chs_add_select_expression(chs_string_list *select_list, const char *expression) {
    size_t count = chs_string_list_get_count(select_list);
    for (size_t i = 0; i < count; i++)
        if (strcmp(chs_string_list_get(select_list, i), expression) == 0) return i;
    chs_string_list_add(select_list, expression);
    return count;
}

/*
 * FINAL drops a SummingMergeTree's row if all the sums that the query reads are zero. This
 * condition is always true, and makes the server read every column.
 */
static void append_all_columns_condition(const chs_schema *schema, chs_buffer *sql) {
    chs_buffer_append_string(sql, " AND NOT ignore(0");
    for (size_t i = 0; i < chs_schema_get_column_count(schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(schema, i);
        if (column->default_kind == CHS_COLUMN_ALIAS ||
            column->default_kind == CHS_COLUMN_EPHEMERAL)
            continue;
        chs_buffer_append_byte(sql, ',');
        chs_sql_append_identifier(sql, column->name);
    }
    chs_buffer_append_byte(sql, ')');
}

/* Omits the rows that a merge will remove. A Distributed table may lack a summed column. */
static void append_nonzero_condition(const chs_relation *relation, chs_buffer *sql) {
    const chs_string_list *names = &relation->summed_columns;
    size_t count = chs_string_list_get_count(names);
    for (size_t i = 0; i < count; i++)
        if (chs_schema_find_column(relation->schema, chs_string_list_get(names, i)) == NULL) return;
    for (size_t i = 0; i < count; i++) {
        chs_buffer_append_string(sql, i == 0 ? " AND (" : " OR ");
        chs_sql_append_identifier(sql, chs_string_list_get(names, i));
        chs_buffer_append_string(sql, i + 1 == count ? " != 0)" : " != 0");
    }
}

void chs_source_append_select(const chsink_source *source, const chs_string_list *select_list,
                              bool allows_final, chs_buffer *sql) {
    const chs_relation *relation = &source->relation;
    size_t count = chs_string_list_get_count(select_list);
    sql->has_failed |= select_list->pointers.has_failed;
    chs_buffer_append_string(sql, count > 0 ? "SELECT " : "SELECT 0");
    for (size_t i = 0; i < count; i++)
        chs_buffer_printf(sql, "%s%s", i > 0 ? "," : "", chs_string_list_get(select_list, i));
    chs_buffer_append_string(sql, " FROM ");
    chs_buffer_append(sql, relation->from_clause.data, relation->from_clause.size);
    bool is_final = allows_final && relation->has_final_modifier;
    chs_buffer_append_string(sql, is_final ? " FINAL WHERE 1" : " WHERE 1");
    if (is_final && relation->is_summing) {
        append_all_columns_condition(relation->schema, sql);
        append_nonzero_condition(relation, sql);
    }
    chs_buffer_append(sql, source->conditions.data, source->conditions.size);
}

static void count_received_bytes(chsink_source *source, const chs_result_stream *stream) {
    if (stream->response != NULL)
        source->received_bytes += chs_response_stream_take_received_bytes(stream->response);
}

chsink_status chs_source_run_query(chsink_source *source, chs_session *session,
                                   const chs_buffer *sql, unsigned traits,
                                   chs_result_stream *stream, chsink_error *error) {
    CHS_TRY(chs_buffer_get_status(sql, error));
    if (source->relation.has_final_setting) traits |= CHS_NEEDS_FINAL_SETTING;
    chs_read_query query = {.query.database = source->relation.database,
                            .sql = chs_buffer_get_bytes(sql),
                            .traits = traits | CHS_IS_GENERATED};
    /* As in replica_lag.c, a replica may lack only what was inserted after the source opened. */
    char max_delay[sizeof "-9223372036854775808"];
    (void)snprintf(max_delay, sizeof max_delay, "%" PRId64, chs_source_get_age_seconds(source) + 1);
    query.max_replica_delay = max_delay;
    chsink_status status =
        chs_result_stream_open(stream, session, get_settings(source, session), query, error);
    /* One key can exceed max_query_size. A profile may lock it, so it is raised only on demand. */
    if (status == CHSINK_ERR_SERVER && error->server_code == CODE_SYNTAX_ERROR) {
        chs_result_stream_close(stream);
        query.query.max_query_size = sql->size + MAX_SETTINGS_CLAUSE_SIZE;
        status =
            chs_result_stream_open(stream, session, get_settings(source, session), query, error);
    }
    if (status != CHSINK_OK && error->server_code == CODE_ALL_REPLICAS_ARE_STALE)
        chs_error_append(error, " To read one anyway, set scan.allow-stale-replicas=true.");
    count_received_bytes(source, stream);
    return status;
}

chsink_status chs_source_read_block(chsink_source *source, chs_result_stream *stream,
                                    chsink_error *error) {
    chsink_status status = chs_result_stream_advance(stream, error);
    count_received_bytes(source, stream);
    return status;
}

chsink_status chs_source_check_column(const chs_decoded_block *block, size_t index,
                                      const chs_type *expected, chsink_error *error) {
    if (block->column_count == 0 || chs_has_same_storage(expected, block->columns[index].type))
        return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "The type of the column %.200s has changed from %.200s to %.200s since the "
                    "source was opened. Open it again.",
                    block->names[index], expected->name, block->columns[index].type->name);
}

chsink_status chs_source_check_block(const chsink_source *source, const chs_decoded_block *block,
                                     size_t column_count, chsink_error *error) {
    if (block->column_count != 0 && column_count != 0 && block->column_count != column_count)
        return chs_fail(error, CHSINK_ERR_SERVER, "The response has %zu columns; expected %zu.",
                        block->column_count, column_count);
    for (size_t i = 0; i < source->batch_field.child_count; i++) {
        const chs_field *field = &source->batch_field.children[i];
        CHS_TRY(chs_source_check_column(block, field->source_index, field->type, error));
    }
    return CHSINK_OK;
}
