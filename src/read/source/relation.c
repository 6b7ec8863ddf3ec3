#include "read/source/relation.h"

#include <stdlib.h>

#include "metadata/changelog/summed_columns.h"
#include "metadata/definition/table_definition.h"
#include "read/query/result_stream.h"
#include "types/server_version.h"
#include "types/sql.h"

/* Bounds a chain of materialized views and Distributed tables. */
enum { MAX_FORWARDING_DEPTH = 4 };

/* DESCRIBE and chs_query_columns give a column's properties in the same order. */
static chsink_status build_schema(chs_session *session, const chs_relation_request *request,
                                  const chsink_result *rows, chs_relation *relation,
                                  chsink_error *error) {
    size_t count = chsink_result_rows(rows);
    chs_schema_column *columns = calloc(count + 1, sizeof *columns);
    if (columns == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < count; i++) columns[i] = chs_column_list_get(rows, i);
    chs_value_rules rules = {.server_timezone = request->settings->timezone,
                             .server_version = request->settings->version,
                             .timezone = chs_session_get_config(session)->timezone};
    chsink_status status = chs_schema_new(
        chs_buffer_get_string(&relation->name), columns, count, &rules, chs_run_cached_query,
        &(chs_cached_query_context){request->query_cache, session}, &relation->schema, error);
    free(columns);
    return status;
}

static chsink_status load_query(chs_session *session, const chs_relation_request *request,
                                chs_relation *relation, chsink_error *error) {
    const chsink_config *config = chs_session_get_config(session);
    chsink_bytes statement = chs_trim_statement(config->scan_query);
    chs_buffer_append_string(&relation->name, "scan.query");
    chs_buffer_append_byte(&relation->from_clause, '(');
    chs_buffer_append(&relation->from_clause, statement.data, statement.size);
    chs_buffer_append_string(&relation->from_clause, "\n)");
    relation->database = request->database;
    relation->has_final_setting = config->final_mode == CHS_FINAL_ALWAYS;
    chsink_result *columns = NULL;
    chs_query query = {.sql = config->scan_query, .database = request->database};
    CHS_TRY(chs_describe_query(session, query, &columns, error));
    chsink_status status = build_schema(session, request, columns, relation, error);
    chsink_result_free(columns);
    return status;
}

static void add_sorting_key(const char *key, chs_string_list *expressions) {
    chs_sql_lexer lexer = chs_make_sql_lexer(key);
    chs_buffer sql = {0};
    chs_buffer name = {0};
    do {
        chs_sql_token first = chs_sql_lexer_peek(&lexer);
        chsink_bytes item = chs_sql_lexer_read_list_item(&lexer);
        /* A scan is always ascending, so a descending key only makes the server sort. */
        bool is_descending =
            chs_sql_token_is_keyword(lexer.token, "DESC") && item.size > strlen(" DESC");
        if (is_descending) item.size -= strlen(" DESC");
        chs_buffer_clear(&sql);
        if (first.kind == CHS_SQL_NAME &&
            item.size == first.text.size + (first.is_quoted ? strlen("``") : 0))
            chs_sql_append_identifier(&sql, chs_sql_token_to_string(first, &name));
        else
            chs_buffer_append(&sql, item.data, item.size);
        if (sql.size > 0) chs_string_list_add_bytes(expressions, chs_buffer_get_bytes(&sql));
        expressions->pointers.has_failed |= sql.has_failed || name.has_failed;
    } while (chs_sql_lexer_accept_symbol(&lexer, ','));
    chs_buffer_free(&sql);
    chs_buffer_free(&name);
}

static bool merges_rows(const chs_definition *table) {
    return chs_engine_is(table, "MergeTree") && strcmp(table->engine, "MergeTree") != 0 &&
           strcmp(table->engine, "ReplicatedMergeTree") != 0 &&
           strcmp(table->engine, "SharedMergeTree") != 0;
}

/* Leaves `names` empty unless a merge certainly removes the rows in which they are all zero. */
static chsink_status find_summed_columns(const chs_definition *table, chs_string_list *names,
                                         chsink_error *error) {
    chs_string_list arguments = {0};
    chs_summed_columns sums = {0};
    chs_definition_get_argument_columns(table, &arguments);
    chs_summed_columns_find(&sums, table, &arguments);
    if (!sums.keeps_zero_rows && chs_string_list_get_count(&sums.irreversible) == 0)
        chs_string_list_add_all(names, &sums.negated);
    names->pointers.has_failed |= arguments.pointers.has_failed;
    chsink_status status = chs_summed_columns_get_status(&sums, error);
    chs_summed_columns_free(&sums);
    chs_string_list_free(&arguments);
    return status == CHSINK_OK ? chs_string_list_get_status(names, error) : status;
}

static chsink_status inspect_engine(chs_session *session, const chs_definition *table,
                                    unsigned depth, chs_relation *relation, chsink_error *error);

/* Loads the table that holds the rows of `table`. */
static chsink_status load_storage_table(chs_session *session, const chs_definition *table,
                                        chs_string_list *names, chs_definition *storage,
                                        chsink_error *error) {
    if (!chs_engine_is(table, "Distributed")) {
        chs_definition_get_view_target(table, names);
        CHS_TRY(chs_string_list_get_status(names, error));
        chs_table_ref ref = {table->ref.cluster, chs_string_list_get(names, 0),
                             chs_string_list_get(names, 1)};
        return chs_definition_load(session, ref, storage, error);
    }
    chs_table_ref ref = chs_definition_get_shard_table(table);
    chsink_status status = chs_definition_load(session, ref, storage, error);
    if (status != CHSINK_ERR_SERVER && status != CHSINK_ERR_SCHEMA) return status;
    /* Without the REMOTE grant, the shard table on this server may still be visible. */
    chs_definition_free(storage);
    ref.cluster = NULL;
    if (*ref.database == '\0') ref.database = table->ref.database;
    return chs_definition_load(session, ref, storage, error);
}

static chsink_status inspect_storage_table(chs_session *session, const chs_definition *table,
                                           unsigned depth, chs_relation *relation,
                                           chsink_error *error) {
    chs_string_list names = {0};
    chs_definition storage = {0};
    chsink_status status = load_storage_table(session, table, &names, &storage, error);
    int final_mode = chs_session_get_config(session)->final_mode;
    if (status == CHSINK_OK) {
        status = inspect_engine(session, &storage, depth + 1, relation, error);
    } else if (status == CHSINK_ERR_SERVER || status == CHSINK_ERR_SCHEMA) {
        relation->has_final_setting = final_mode == CHS_FINAL_ALWAYS;
        if (final_mode != CHS_FINAL_AUTO) status = CHSINK_OK;
        chs_error_prepend(error,
                          "The engine behind %s is unknown, so set scan.final to true or false, or "
                          "grant access. ",
                          chs_buffer_get_string(&relation->name));
    }
    chs_definition_free(&storage);
    chs_string_list_free(&names);
    return status;
}

static chsink_status inspect_engine(chs_session *session, const chs_definition *table,
                                    unsigned depth, chs_relation *relation, chsink_error *error) {
    int final_mode = chs_session_get_config(session)->final_mode;
    bool is_distributed = chs_engine_is(table, "Distributed");
    if (depth == 0) relation->has_shards = is_distributed;
    if ((is_distributed || chs_engine_is(table, "MaterializedView")) &&
        depth < MAX_FORWARDING_DEPTH)
        return inspect_storage_table(session, table, depth, relation, error);
    if (!chs_engine_is(table, "MergeTree")) {
        relation->has_final_setting = final_mode == CHS_FINAL_ALWAYS;
        return CHSINK_OK;
    }
    relation->has_final_modifier = merges_rows(table) && final_mode != CHS_FINAL_NEVER;
    relation->is_summing = chs_engine_is(table, "SummingMergeTree");
    if (relation->is_summing) CHS_TRY(find_summed_columns(table, &relation->summed_columns, error));
    if (chs_has_prefix(table->engine, "Replicated") && !relation->has_shards &&
        table->ref.cluster == NULL) {
        chs_string_list_add(&relation->replicated_table, table->ref.database);
        chs_string_list_add(&relation->replicated_table, table->ref.table);
        CHS_TRY(chs_string_list_get_status(&relation->replicated_table, error));
    }
    relation->has_parts = depth == (relation->has_shards ? 1 : 0);
    if (relation->has_parts) add_sorting_key(table->sorting_key, &relation->sorting_key);
    return chs_string_list_get_status(&relation->sorting_key, error);
}

static chsink_status load_table(chs_session *session, const chs_relation_request *request,
                                chs_relation *relation, chsink_error *error) {
    chs_buffer_printf(&relation->name, "%s.%s", request->database, request->table);
    chs_sql_append_table(&relation->from_clause, request->database, request->table);
    chs_definition table;
    chsink_status status = chs_definition_load(
        session, (chs_table_ref){NULL, request->database, request->table}, &table, error);
    if (status == CHSINK_OK) status = inspect_engine(session, &table, 0, relation, error);
    if (status == CHSINK_OK)
        status = build_schema(session, request, table.columns, relation, error);
    /* Up to 26.7, FINAL removes all-zero rows, and those releases differ in what they sum. */
    if (chs_version_is_before(request->settings->version, 26, 8))
        chs_string_list_free(&relation->summed_columns);
    chs_definition_free(&table);
    return status;
}

chsink_status chs_relation_load(chs_session *session, const chs_relation_request *request,
                                chs_relation *relation, chsink_error *error) {
    CHS_TRY((request->table != NULL ? load_table : load_query)(session, request, relation, error));
    CHS_TRY(chs_buffer_get_status(&relation->name, error));
    return chs_buffer_get_status(&relation->from_clause, error);
}

void chs_relation_free(chs_relation *relation) {
    chs_buffer_free(&relation->name);
    chs_buffer_free(&relation->from_clause);
    chs_schema_release(relation->schema);
    chs_string_list_free(&relation->summed_columns);
    chs_string_list_free(&relation->sorting_key);
    chs_string_list_free(&relation->replicated_table);
    *relation = (chs_relation){0};
}
