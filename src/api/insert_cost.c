#include "api/insert_cost.h"

#include "metadata/key_loader.h"
#include "metadata/table_schema.h"
#include "types/sql.h"
#include "write/batch/row_order.h"

/* With fewer columns, a Wide part's files cost little. */
enum { MIN_COLUMN_COUNT_FOR_COMPACT_PARTS = 50 };

/* The table's own value, else the server's; CHS_UNSET if the server does not show the setting. */
static chsink_status query_setting(chs_session *session, const chs_definition *table,
                                   const char *name, int64_t *value, chsink_error *error) {
    *value = chs_definition_get_setting(table, name);
    if (*value != CHS_UNSET) return CHSINK_OK;
    chs_table_ref parameters = {table->ref.cluster, name, ""};
    chsink_result *result = NULL;
    CHS_TRY(chs_query_system_table_if_granted(session, &parameters, "toInt64OrZero(value)",
                                              "merge_tree_settings", "WHERE name = {p0:String}",
                                              &result, error));
    if (result != NULL && chsink_result_rows(result) > 0) *value = chs_result_get_int(result, 0, 0);
    chsink_result_free(result);
    return CHSINK_OK;
}

static void append_alter_statement(const chs_definition *table, const char *assignment,
                                   chs_buffer *findings) {
    chs_buffer_append_string(findings, ": ALTER TABLE ");
    chs_sql_append_table(findings, table->ref.database, table->ref.table);
    if (table->ref.cluster != NULL) {
        chs_buffer_append_string(findings, " ON CLUSTER ");
        chs_sql_append_literal(findings, table->ref.cluster);
    }
    chs_buffer_printf(findings, " MODIFY SETTING %s;", assignment);
}

static chsink_status describe_settings(chs_session *session, const chs_definition *table,
                                       chs_buffer *findings, chsink_error *error) {
    int64_t value = 0;
    CHS_TRY(query_setting(session, table, "min_level_for_wide_part", &value, error));
    if (value == 0 && chsink_result_rows(table->columns) >= MIN_COLUMN_COUNT_FOR_COMPACT_PARTS) {
        chs_buffer_append_string(findings,
                                 " A batch above min_bytes_for_wide_part writes files for "
                                 "each column. To keep new parts compact");
        append_alter_statement(table, "min_level_for_wide_part = 2", findings);
    }
    CHS_TRY(query_setting(session, table, "optimize_row_order", &value, error));
    if (value > 0) {
        chs_buffer_append_string(findings, " Each insert reorders its rows for better compression. "
                                           "To save that time");
        append_alter_statement(table, "optimize_row_order = 0", findings);
    }
    const char *index_option = "materialize_skip_indexes_on_insert";
    if (strstr(table->create_query, ", INDEX ") != NULL &&
        chs_pairs_find_value(&chs_session_get_config(session)->server_settings, index_option) ==
            NULL)
        chs_buffer_printf(findings,
                          " Each insert builds the skipping indexes. To leave them to merges, set "
                          "clickhouse.server.%s=0.",
                          index_option);
    if (strstr(table->create_query, ", CONSTRAINT ") != NULL)
        chs_buffer_append_string(findings, " The table has a constraint, so batches stay small and "
                                           "are not kept by partition.");
    return CHSINK_OK;
}

static chsink_status describe_keys(chs_session *session, const chs_definition *table,
                                   chs_table *target, chs_schema *schema, chs_buffer *findings,
                                   chsink_error *error) {
    chs_key_expression *key = NULL;
    CHS_TRY(chs_load_key_expression(target->catalog, session, schema, table->partition_key, &key,
                                    error));
    for (size_t i = 0; i < chs_key_expression_get_item_count(key); i++) {
        const chs_key_item *item = chs_key_expression_get_item(key, i);
        if (item->unsupported_reason != NULL)
            chs_buffer_printf(findings, " The sink cannot keep batches by %s: %s.", item->sql,
                              item->unsupported_reason);
    }
    chs_key_expression_release(key);
    CHS_TRY(
        chs_load_key_expression(target->catalog, session, schema, table->sorting_key, &key, error));
    if (chs_key_expression_get_item_count(key) > 0 && !chs_key_is_sortable(key))
        chs_buffer_printf(findings, " The sink cannot sort by %s, so the server does.",
                          table->sorting_key);
    chs_key_expression_release(key);
    return CHSINK_OK;
}

static chsink_status describe_table(chs_session *session, chs_table_ref ref, chs_table *target,
                                    chs_buffer *findings, chsink_error *error) {
    chs_definition table;
    chs_schema *schema = chs_table_acquire_schema(target);
    chsink_status status = chs_definition_load(session, ref, &table, error);
    if (status == CHSINK_OK && ref.cluster == NULL && chs_engine_is(&table, "Distributed")) {
        status = describe_table(session, chs_definition_get_shard_table(&table), target, findings,
                                error);
    } else if (status == CHSINK_OK && chs_engine_is(&table, "MergeTree")) {
        status = describe_settings(session, &table, findings, error);
        if (status == CHSINK_OK)
            status = describe_keys(session, &table, target, schema, findings, error);
    }
    chs_schema_release(schema);
    chs_definition_free(&table);
    return status;
}

chsink_status chs_describe_insert_cost(chs_session *session, chs_table *table,
                                       chsink_error *error) {
    chs_buffer findings = {0};
    chsink_status status = describe_table(
        session, (chs_table_ref){NULL, table->database, table->name}, table, &findings, error);
    const char *text = chs_buffer_get_string(&findings);
    if (status == CHSINK_OK) status = chs_buffer_get_status(&findings, error);
    /* Advice is no reason to fail the check. */
    if (status == CHSINK_ERR_SERVER || status == CHSINK_ERR_SCHEMA)
        status = chs_fail(error, CHSINK_OK, "The user may not read the table's settings.");
    else if (status == CHSINK_OK)
        chs_error_set(error, CHSINK_OK, "%s",
                      *text != '\0' ? text + 1 : "No setting is known to make inserts cheaper.");
    chs_buffer_free(&findings);
    return status;
}
