/* chsink_query and chsink_describe. */
#include "api/sink.h"
#include "metadata/changelog/changelog.h"
#include "metadata/definition/key_elements.h"
#include "metadata/flink_type.h"
#include "metadata/table_schema.h"

enum { COMMENT = CHS_FIRST_EXTRA_FIELD, PARTITION_KEY }; /* in the result of chs_query_columns */

typedef struct inspect_request {
    chs_table *table;
    chs_query query;
    chsink_result **result;
} inspect_request;

static chsink_status attempt_query(chs_session *session, void *context, chsink_error *error) {
    return chs_session_query(session, ((inspect_request *)context)->query,
                             ((inspect_request *)context)->result, error);
}

chsink_status chsink_query(chsink *sink, const char *sql, const char *const *parameters,
                           size_t parameter_count, chsink_result **result, chsink_error *error) {
    if (result != NULL) *result = NULL;
    inspect_request request = {.query = {sql, parameters, parameter_count, .is_verbatim = true},
                               .result = result};
    return chs_runtime_retry(&sink->runtime, "The query", attempt_query, &request, error);
}

static const char *get_changelog_role(const chs_changelog *changelog, const char *column) {
    if (chs_string_list_contains(&changelog->key_columns, column)) return "key";
    if (changelog->version_column != NULL && strcmp(changelog->version_column, column) == 0)
        return "version";
    if (changelog->sign_column != NULL && strcmp(changelog->sign_column, column) == 0)
        return "sign";
    bool is_deleted_column =
        changelog->deleted_column != NULL && strcmp(changelog->deleted_column, column) == 0;
    return is_deleted_column ? "deleted" : "";
}

static const char *get_key_role(const chs_changelog *changelog, const char *column) {
    if (chs_string_list_contains(&changelog->table_key, column)) return "primary";
    return chs_string_list_contains(&changelog->inferred_key, column) ? "inferred" : "";
}

static chsink_status add_column_rows(const chs_schema *schema, chs_changelog *changelog,
                                     const chsink_result *column_rows, chsink_result *result,
                                     chsink_error *error) {
    chs_buffer sql_type = {0};
    chs_string_list partition_key = {0};
    chs_split_key(chs_result_get_string(column_rows, 0, PARTITION_KEY), &partition_key);
    for (size_t row = 0; row < chsink_result_rows(column_rows); row++) {
        chs_schema_column description = chs_column_list_get(column_rows, row);
        const char *name = description.name;
        const chs_schema_column *column = chs_schema_find_column(schema, name);
        sql_type.size = 0;
        if (column != NULL && column->type != NULL) chs_append_flink_type(column->type, &sql_type);
        chs_result_add_string(result, name);
        chs_result_add_string(result, description.type_name);
        chs_result_add_string(result, chs_column_list_get_default_kind_name(column_rows, row));
        chs_result_add_string(result, get_changelog_role(changelog, name));
        chs_result_add_string(result, chs_buffer_get_string(&sql_type));
        chs_result_add_cell(result, chsink_result_cell(column_rows, row, COMMENT));
        chs_result_add_string(result, get_key_role(changelog, name));
        bool is_relocating =
            strcmp(chs_buffer_get_string(&changelog->relocating_column), name) == 0;
        chs_result_add_string(result, is_relocating ? "moving" : "");
        chs_result_add_string(result, description.default_expression);
        chs_result_add_string(result, chs_engine_kind_get_name(changelog->engine));
        bool is_partition_column =
            chs_find_partition_element(&partition_key, description) != SIZE_MAX;
        chs_result_add_string(result, is_partition_column ? "partition" : "");
    }
    chsink_status status = chs_buffer_get_status(&sql_type, error);
    if (status == CHSINK_OK) status = chs_string_list_get_status(&partition_key, error);
    chs_string_list_free(&partition_key);
    chs_buffer_free(&sql_type);
    return status == CHSINK_OK ? chs_result_get_status(result, error) : status;
}

static chsink_status attempt_describe(chs_session *session, void *context, chsink_error *error) {
    const inspect_request *request = context;
    chs_table *table = request->table;
    CHS_TRY(chs_table_refresh_schema(table, session, error));
    chsink_result *column_rows = NULL;
    CHS_TRY(chs_query_columns(session, &(chs_table_ref){NULL, table->database, table->name},
                              "comment, (SELECT any(partition_key) FROM system.tables "
                              "WHERE database = {p0:String} AND name = {p1:String})",
                              &column_rows, error));
    chs_changelog changelog = {0};
    chs_schema *schema = chs_table_acquire_schema(table);
    chsink_status status = chs_changelog_load(session, table, &changelog, error);
    if (status == CHSINK_OK)
        status = add_column_rows(schema, &changelog, column_rows, *request->result, error);
    chs_schema_release(schema);
    chs_changelog_free(&changelog);
    chsink_result_free(column_rows);
    return status;
}

chsink_status chsink_describe(chsink *sink, const chsink_stream_options *options,
                              chsink_result **result, chsink_error *error) {
    inspect_request request = {.result = result};
    *result = NULL;
    CHS_TRY(chs_runtime_get_table(&sink->runtime, options, &request.table, error));
    *result = chs_result_new(11);
    if (*result == NULL) return chs_fail_no_memory(error);
    chsink_status status = chs_runtime_retry(&sink->runtime, "Describing the table",
                                             attempt_describe, &request, error);
    if (status != CHSINK_OK) {
        chsink_result_free(*result);
        *result = NULL;
    }
    return status;
}
