#include "write/overwrite/replacement.h"

#include "types/sql.h"
#include "write/overwrite/staging_table.h"
#include "write/overwrite/target.h"

/* Keeps a statement below the default max_query_size. */
enum { MAX_COMMANDS_PER_STATEMENT = 256 };

typedef struct replacement {
    chs_session *session;
    chs_overwrite_target target;
    const char *source; /* the staging table that has all the new rows */
} replacement;

/* Unlike a query on the table, system.parts is not subject to row policies. */
#define ACTIVE_PARTS "WHERE database = {p0:String} AND table = {p1:String} AND active AND rows > 0"

static chs_table_ref get_table_ref(const replacement *state, const char *table) {
    return (chs_table_ref){NULL, state->target.table.ref.database, table};
}

static chsink_status list_partitions(const replacement *state, const char *table,
                                     chsink_result **partition_ids, chsink_error *error) {
    chs_table_ref ref = get_table_ref(state, table);
    return chs_query_system_table(state->session, &ref, "partition_id", "parts",
                                  ACTIVE_PARTS " ORDER BY ALL", partition_ids, error);
}

/* Runs `command` on `table` for each of `partition_ids`. `source` may be NULL. */
static chsink_status alter_partitions(const replacement *state, const char *table,
                                      const char *command, const chsink_result *partition_ids,
                                      const char *source, chsink_error *error) {
    const char *database = state->target.table.ref.database;
    for (size_t row = 0; row < chsink_result_rows(partition_ids);) {
        chs_buffer sql = {0};
        chs_buffer_append_string(&sql, "ALTER TABLE ");
        chs_sql_append_table(&sql, database, table);
        for (size_t i = 0;
             i < MAX_COMMANDS_PER_STATEMENT && row < chsink_result_rows(partition_ids); i++) {
            chs_buffer_printf(&sql, "%s %s PARTITION ID ", i > 0 ? "," : "", command);
            chs_sql_append_literal(&sql, chs_result_get_string(partition_ids, row++, 0));
            if (source == NULL) continue;
            chs_buffer_append_string(&sql, " FROM ");
            chs_sql_append_table(&sql, database, source);
        }
        CHS_TRY(chs_run_and_free_statement(state->session, &sql, error));
    }
    return CHSINK_OK;
}

/*
 * Lists the partitions of a staging table. A missing table has no parts either, and would delete
 * the old rows as an empty one does, so its existence is checked afterwards.
 */
static chsink_status list_staged_partitions(const replacement *state, const char *table,
                                            chsink_result **partition_ids, chsink_error *error) {
    CHS_TRY(list_partitions(state, table, partition_ids, error));
    chs_table_ref ref = get_table_ref(state, table);
    chsink_result *tables = NULL;
    CHS_TRY(chs_query_system_table(state->session, &ref, "name", "tables",
                                   "WHERE database = {p0:String} AND name = {p1:String}", &tables,
                                   error));
    bool exists = chsink_result_rows(tables) > 0;
    chsink_result_free(tables);
    if (exists) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "The staging table %s.%s no longer exists. Run the overwrite again. If it "
                    "takes longer than sink.overwrite.staging-ttl, raise that option.",
                    ref.database, table);
}

/* Attaching a partition twice duplicates its rows, so each attempt fills a new table. */
static chsink_status combine_tables(const replacement *state, const chs_string_list *staging_tables,
                                    chsink_error *error) {
    CHS_TRY(chs_staging_table_create(state->session, &state->target.table, state->source, error));
    chsink_status status = CHSINK_OK;
    for (size_t i = 0; status == CHSINK_OK && i < chs_string_list_get_count(staging_tables); i++) {
        const char *table = chs_string_list_get(staging_tables, i);
        chsink_result *partition_ids = NULL;
        status = list_staged_partitions(state, table, &partition_ids, error);
        if (status == CHSINK_OK)
            status = alter_partitions(state, state->source, "ATTACH", partition_ids, table, error);
        chsink_result_free(partition_ids);
    }
    return status;
}

/* Runs a query with the parameters of ACTIVE_PARTS for the source, and frees `sql`. */
static chsink_status run_and_free_query(const replacement *state, chs_buffer *sql,
                                        chsink_result **result, chsink_error *error) {
    chs_query query = {chs_buffer_get_string(sql),
                       CHS_PARAMETERS(state->target.table.ref.database, state->source),
                       .settings = ",final=0,transform_null_in=1"};
    chsink_status status = chs_buffer_get_status(sql, error);
    if (status == CHSINK_OK) status = chs_session_query(state->session, query, result, error);
    chs_buffer_free(sql);
    return status;
}

static chsink_status check_static_partition(replacement *state, chsink_error *error) {
    chs_buffer *condition = &state->target.static_condition;
    if (condition->size == 0) return CHSINK_OK;
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, "SELECT count() FROM ");
    chs_sql_append_table(&sql, state->target.table.ref.database, state->source);
    chs_buffer_printf(&sql, " WHERE NOT ifNull(%s, 0)", chs_buffer_get_string(condition));
    chsink_result *result = NULL;
    CHS_TRY(run_and_free_query(state, &sql, &result, error));
    long long row_count = chs_result_get_int(result, 0, 0);
    chsink_result_free(result);
    if (row_count == 0) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "%lld rows are outside the partition %.500s, so nothing was replaced. Remove "
                    "them from the input, or name the partition columns without values.",
                    row_count, chs_session_get_config(state->session)->overwrite_partition);
}

/* A partition that this replica has not fetched yet would be overlooked, and keep its old rows. */
static chsink_status check_replica_has_partitions(const replacement *state, chsink_error *error) {
    const chs_definition *table = &state->target.table;
    if (!chs_engine_is_replicated(table)) return CHSINK_OK;
    chsink_result *parts = NULL;
    CHS_TRY(chs_query_system_table(
        state->session, &table->ref, "new_part_name", "replication_queue",
        "WHERE database = {p0:String} AND table = {p1:String} "
        "AND type IN ('GET_PART', 'ATTACH_PART') AND splitByChar('_', new_part_name)[1] NOT IN "
        "(SELECT partition_id FROM system.parts " ACTIVE_PARTS ") LIMIT 1",
        &parts, error));
    chsink_status status = CHSINK_OK;
    if (chsink_result_rows(parts) > 0)
        status = chs_fail(
            error, CHSINK_ERR_UNAVAILABLE, "The replica has not fetched the part %s of %s.%s yet.",
            chs_result_get_string(parts, 0, 0), table->ref.database, table->ref.table);
    chsink_result_free(parts);
    return status;
}

/* Appends a query for the target's partitions that have rows in the scope of the overwrite. */
static void append_scope_query(replacement *state, chs_buffer *sql) {
    chs_table_ref ref = state->target.table.ref;
    const char *condition = chs_buffer_get_string(&state->target.static_condition);
    const char *columns = chs_buffer_get_string(&state->target.dynamic_columns);
    if (*condition == '\0' && *columns == '\0') {
        chs_buffer_append_string(sql,
                                 "SELECT DISTINCT partition_id AS id FROM system.parts WHERE "
                                 "database = {p0:String} AND active AND rows > 0 AND table = ");
        chs_sql_append_literal(sql, ref.table);
        return;
    }
    chs_buffer_append_string(sql, "SELECT _partition_id AS id FROM ");
    chs_sql_append_table(sql, ref.database, ref.table);
    chs_buffer_printf(sql, " WHERE %s", *condition != '\0' ? condition : "1");
    if (*columns != '\0') {
        chs_buffer_printf(sql, " AND (%s) IN (SELECT DISTINCT %s FROM ", columns, columns);
        chs_sql_append_table(sql, ref.database, state->source);
        chs_buffer_append_string(sql, ")");
    }
    chs_buffer_append_string(sql, " GROUP BY _partition_id");
}

/* Lists the partitions in the scope that get no new row. Leaves NULL if there can be none. */
static chsink_status list_emptied_partitions(replacement *state, chsink_result **partition_ids,
                                             chsink_error *error) {
    const chs_overwrite_target *target = &state->target;
    bool is_table = chs_session_get_config(state->session)->overwrite_mode == CHS_OVERWRITE_TABLE ||
                    target->is_unpartitioned;
    bool may_have_any = target->dynamic_columns.size > 0
                            ? target->is_coarser_than_key
                            : is_table || target->static_condition.size > 0;
    if (!may_have_any) return CHSINK_OK;
    CHS_TRY(check_replica_has_partitions(state, error));
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, "SELECT id FROM (");
    append_scope_query(state, &sql);
    chs_buffer_append_string(
        &sql, ") WHERE id NOT IN (SELECT partition_id FROM system.parts " ACTIVE_PARTS ")");
    return run_and_free_query(state, &sql, partition_ids, error);
}

/* Everything that can reject the overwrite runs before the first change of the target. */
static chsink_status replace_from_source(replacement *state, chsink_error *error) {
    const char *table = state->target.table.ref.table;
    chsink_result *emptied_ids = NULL;
    chsink_result *staged_ids = NULL;
    chsink_status status = list_staged_partitions(state, state->source, &staged_ids, error);
    if (status == CHSINK_OK) status = check_static_partition(state, error);
    if (status == CHSINK_OK) status = list_emptied_partitions(state, &emptied_ids, error);
    if (status == CHSINK_OK)
        status = alter_partitions(state, table, "REPLACE", staged_ids, state->source, error);
    if (status == CHSINK_OK && emptied_ids != NULL)
        status = alter_partitions(state, table, "DROP", emptied_ids, NULL, error);
    if (status == CHSINK_OK)
        chs_log_info(chs_session_get_report(state->session),
                     "Overwrote %s.%s: %zu partitions replaced, %zu dropped.",
                     state->target.table.ref.database, table, chsink_result_rows(staged_ids),
                     emptied_ids != NULL ? chsink_result_rows(emptied_ids) : 0);
    chsink_result_free(staged_ids);
    chsink_result_free(emptied_ids);
    return status;
}

chsink_status chs_replace_partitions(chs_session *session, const chs_string_list *staging_tables,
                                     chsink_error *error) {
    replacement state = {session, .source = chs_string_list_get(staging_tables, 0)};
    chs_staging_name combined = {""};
    chsink_status status = chs_overwrite_target_load(session, &state.target, error);
    if (status == CHSINK_OK && chs_string_list_get_count(staging_tables) > 1) {
        status = chs_staging_name_generate_sibling(chs_session_get_config(session), state.source,
                                                   &combined, error);
        state.source = combined.text;
        if (status == CHSINK_OK) status = combine_tables(&state, staging_tables, error);
    }
    if (status == CHSINK_OK) status = replace_from_source(&state, error);
    if (status == CHSINK_OK)
        chs_drop_other_staging_tables(session, staging_tables);
    else if (combined.text[0] != '\0')
        (void)chs_staging_table_drop(session, combined.text, &(chsink_error){0});
    chs_overwrite_target_free(&state.target);
    return status;
}
