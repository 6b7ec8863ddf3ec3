#include "write/overwrite/target.h"

#include <stdlib.h>

#include "metadata/constant_value.h"
#include "metadata/definition/key_elements.h"
#include "metadata/insert_path/table_identity.h"
#include "types/column_values.h"
#include "types/sql.h"

static chsink_status reject_distributed_table(const chs_definition *table, chsink_error *error) {
    chs_table_ref shard = chs_definition_get_shard_table(table);
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "It is a Distributed table, which has no partitions to replace. Overwrite the "
                    "local table %s.%s on each shard, with that shard's url and rows.",
                    shard.database, shard.table);
}

static chsink_status check_engine(const chsink_config *config, const chs_definition *table,
                                  chsink_error *error) {
    if (chs_engine_is(table, "Distributed")) return reject_distributed_table(table, error);
    if (!chs_engine_is(table, "MergeTree"))
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "Its engine is %s, but only a MergeTree table can replace partitions.",
                        table->engine);
    if (config->has_unused_urls && !chs_engine_is_replicated(table))
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "It is not replicated, so the other servers of the url option would keep "
                        "their rows. Set url to one server.");
    return CHSINK_OK;
}

static chsink_status check_views(chs_session *session, const chs_definition *table,
                                 chsink_error *error) {
    if (!table->has_views) return CHSINK_OK;
    chsink_result *views = NULL;
    CHS_TRY(chs_query_system_table(
        session, &table->ref, "dependencies_database[1], dependencies_table[1]", "tables",
        "WHERE database = {p0:String} AND name = {p1:String}", &views, error));
    chs_error_set(error, CHSINK_ERR_SCHEMA,
                  "The materialized view %s.%s reads it. Replacing a partition does not run views, "
                  "so their targets would keep the old rows and miss the new ones. Drop the view, "
                  "overwrite the table and the view's target, and create the view again.",
                  chs_result_get_string(views, 0, 0), chs_result_get_string(views, 0, 1));
    chsink_result_free(views);
    return CHSINK_ERR_SCHEMA;
}

/* Such a database would create the staging table on every server, each with other rows. */
static chsink_status check_database(chs_session *session, const chs_definition *table,
                                    chsink_error *error) {
    chsink_result *result = NULL;
    CHS_TRY(chs_query_system_table(session, &table->ref, "engine", "databases",
                                   "WHERE name = {p0:String}", &result, error));
    const char *engine = chs_result_get_string(result, 0, 0);
    bool is_replicated = strcmp(engine, "Replicated") == 0 || strcmp(engine, "Shared") == 0 ||
                         chs_engine_is_shared(table);
    chsink_result_free(result);
    if (!is_replicated) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "Its database replicates DDL, but the staging table must exist on one server "
                    "only. Replicated databases and ClickHouse Cloud are not supported. Drop the "
                    "partitions, and insert the rows instead.");
}

/* Adds the matching element of the partition key to `covered_elements`. */
static chsink_status check_column_in_key(const chs_definition *table, chs_schema_column column,
                                         const chs_string_list *elements,
                                         chs_string_list *covered_elements, chsink_error *error) {
    size_t index = chs_find_partition_element(elements, column);
    if (index == SIZE_MAX)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "Its partition key is %.500s, so one partition can hold several values of "
                        "%s, and replacing it would delete the rows of the others. Use a table "
                        "with %s in its PARTITION BY. To replace each whole partition that gets a "
                        "row, set sink.overwrite=partitions, and name no partition columns.",
                        *table->partition_key != '\0' ? table->partition_key : "empty", column.name,
                        column.name);
    if (!chs_string_list_contains(covered_elements, chs_string_list_get(elements, index)))
        chs_string_list_add(covered_elements, chs_string_list_get(elements, index));
    return chs_string_list_get_status(covered_elements, error);
}

static chsink_status find_column(const chs_definition *table, const char *name,
                                 chs_schema_column *column, chsink_error *error) {
    size_t count = chsink_result_rows(table->columns);
    const char **names = (const char **)calloc(count + 1, sizeof *names);
    if (names == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < count; i++) names[i] = chs_column_list_get(table->columns, i).name;
    ptrdiff_t index = chsink_find_column(names, count, name);
    free((void *)names);
    if (index < 0)
        return chs_fail(error, CHSINK_ERR_SCHEMA, "It lacks the partition column %.200s.", name);
    *column = chs_column_list_get(table->columns, (size_t)index);
    return CHSINK_OK;
}

/* `value` is NULL for a dynamic partition column. */
static void add_scope_column(chs_overwrite_target *target, chs_schema_column column,
                             const char *value) {
    chs_buffer *sql = value != NULL ? &target->static_condition : &target->dynamic_columns;
    if (sql->size > 0) chs_buffer_append_string(sql, value != NULL ? " AND " : ", ");
    chs_sql_append_identifier(sql, column.name);
    if (value == NULL) return;
    chs_buffer_append_string(sql, " = ");
    chs_append_constant(sql, value, column.type_name);
}

static chsink_status load_scope(chs_session *session, chs_overwrite_target *target,
                                chsink_error *error) {
    const chs_definition *table = &target->table;
    chs_column_values scope = {0};
    chs_string_list elements = {0};
    chs_string_list covered_elements = {0};
    chs_split_key(table->partition_key, &elements);
    chsink_status status = chs_string_list_get_status(&elements, error);
    if (status == CHSINK_OK)
        status = chs_column_values_parse("sink.overwrite.partition",
                                         chs_session_get_config(session)->overwrite_partition,
                                         &scope, error);
    for (size_t i = 0; status == CHSINK_OK && i < chs_column_values_get_count(&scope); i++) {
        const char *value = chs_column_values_get_value(&scope, i);
        chs_schema_column column = {0};
        status = find_column(table, chs_string_list_get(&scope.names, i), &column, error);
        if (status == CHSINK_OK)
            status = check_column_in_key(table, column, &elements, &covered_elements, error);
        if (status == CHSINK_OK && value != NULL)
            status = chs_check_constant(session, column.name, column.type_name, value, error);
        if (status == CHSINK_OK) add_scope_column(target, column, value);
    }
    target->is_unpartitioned = chs_string_list_get_count(&elements) == 0;
    target->is_coarser_than_key =
        chs_string_list_get_count(&covered_elements) < chs_string_list_get_count(&elements);
    chs_column_values_free(&scope);
    chs_string_list_free(&elements);
    chs_string_list_free(&covered_elements);
    CHS_TRY(status);
    (void)chs_buffer_get_string(&target->static_condition);
    (void)chs_buffer_get_string(&target->dynamic_columns);
    CHS_TRY(chs_buffer_get_status(&target->static_condition, error));
    return chs_buffer_get_status(&target->dynamic_columns, error);
}

chsink_status chs_overwrite_target_load(chs_session *session, chs_overwrite_target *target,
                                        chsink_error *error) {
    const chsink_config *config = chs_session_get_config(session);
    *target = (chs_overwrite_target){0};
    chs_table_ref ref = {NULL, config->database, config->table};
    CHS_TRY(chs_definition_load(session, ref, &target->table, error));
    chsink_status status = check_engine(config, &target->table, error);
    if (status == CHSINK_OK) status = check_views(session, &target->table, error);
    if (status == CHSINK_OK) status = check_database(session, &target->table, error);
    if (status == CHSINK_OK) status = load_scope(session, target, error);
    if (status == CHSINK_ERR_SCHEMA)
        chs_error_prepend(error, "Cannot overwrite %s.%s. ", ref.database, ref.table);
    return status;
}

void chs_overwrite_target_free(chs_overwrite_target *target) {
    chs_definition_free(&target->table);
    chs_buffer_free(&target->static_condition);
    chs_buffer_free(&target->dynamic_columns);
}

chsink_status chs_overwrite_check_single_server(chs_session *session, chsink_error *error) {
    const chsink_config *config = chs_session_get_config(session);
    chs_query query = {"SELECT uuid, serverUUID(), hostName() FROM system.tables "
                       "WHERE database = {p0:String} AND name = {p1:String}",
                       CHS_PARAMETERS(config->database, config->table)};
    chsink_result *first = NULL;
    chsink_status status = chs_session_query(session, query, &first, error);
    for (size_t i = 1; status == CHSINK_OK && i < CHS_BALANCER_SAMPLE_COUNT; i++) {
        chs_session_disconnect(session);
        chsink_result *sample = NULL;
        status = chs_session_query(session, query, &sample, error);
        if (status == CHSINK_OK && !chs_result_equals(first, sample))
            status = chs_fail(error, CHSINK_ERR_CONFIG,
                              "The url balances over several servers, but an overwrite stages its "
                              "rows on one. Set url to one replica.");
        chsink_result_free(sample);
    }
    chsink_result_free(first);
    return status;
}
