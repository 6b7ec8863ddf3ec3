#include "metadata/ddl/ddl.h"

#include "metadata/ddl/create_table.h"
#include "metadata/definition/column_list.h"
#include "types/sql.h"

enum {
    CODE_TABLE_ALREADY_EXISTS = 57,
    CODE_DATABASE_ALREADY_EXISTS = 82,
    CODE_UNFINISHED = 341,
    CODE_CANNOT_ASSIGN_ALTER = 517
};

typedef struct ddl_context {
    const chs_ddl_request *request;
    chs_session *session;
    chs_ddl_target target;
    const char *database_engine; /* "" if the database is missing */
    const char *table_engine;    /* "" if the table is missing */
    chs_buffer sql;
} ddl_context;

static chsink_status run_statement(ddl_context *context, chsink_error *error) {
    const char *sql = chs_buffer_get_string(&context->sql);
    CHS_TRY(chs_buffer_get_status(&context->sql, error));
    if (*sql == '\0') return CHSINK_OK;
    chsink_status status =
        chs_session_query(context->session, (chs_query){sql, .is_verbatim = true}, NULL, error);
    if (status == CHSINK_OK)
        chs_log_info(chs_session_get_report(context->session), "Ran this statement: %s", sql);
    if (status != CHSINK_ERR_SERVER) return status;
    switch (error->server_code) {
    case CODE_TABLE_ALREADY_EXISTS:
    case CODE_DATABASE_ALREADY_EXISTS: return CHSINK_OK; /* a concurrent statement has won */
    case CODE_UNFINISHED:
    case CODE_CANNOT_ASSIGN_ALTER: /* a replica has not applied an ALTER yet */
        return error->status = CHSINK_ERR_UNAVAILABLE;
    default: chs_error_append(error, " The statement was: %s", sql); return status;
    }
}

static void append_database_statement(ddl_context *context, const char *keywords) {
    chs_buffer_printf(&context->sql, "%s ", keywords);
    chs_sql_append_identifier(&context->sql, context->target.database);
    chs_append_on_cluster(&context->sql, &context->target);
}

static void append_table_statement(ddl_context *context, const char *keywords) {
    chs_buffer_printf(&context->sql, "%s ", keywords);
    chs_sql_append_table(&context->sql, context->target.database, context->target.table);
    chs_append_on_cluster(&context->sql, &context->target);
}

/* A statement on one of these tables does not reach the table that stores the rows. */
static chsink_status check_stores_rows(const ddl_context *context, const char *operation,
                                       chsink_error *error) {
    static const char *const engines[] = {"Distributed", "Buffer", "Merge", "View"};
    for (size_t i = 0; i < sizeof engines / sizeof *engines; i++)
        if (strcmp(context->table_engine, engines[i]) == 0)
            return chs_fail(error, CHSINK_ERR_SCHEMA,
                            "Cannot %s %s.%s: it is a %s table, and other tables store its rows. "
                            "Run the statement on those tables in ClickHouse.",
                            operation, context->target.database, context->target.table, engines[i]);
    return CHSINK_OK;
}

static void begin_alter_command(ddl_context *context, const char *keywords) {
    bool is_first = context->sql.size == 0;
    if (is_first) append_table_statement(context, "ALTER TABLE");
    chs_buffer_printf(&context->sql, "%s\n    %s ", is_first ? "" : ",", keywords);
}

/*
 * A new column goes after its predecessor in `columns`. The first one goes first if some of
 * `columns` exist already, and else last.
 */
static void append_add_columns(ddl_context *context, const chs_column_definitions *columns,
                               const chsink_result *existing) {
    size_t count = chs_column_definitions_get_count(columns);
    bool has_existing_column = false;
    for (size_t i = 0; i < count && !has_existing_column; i++)
        has_existing_column =
            chs_column_list_find(existing, columns->columns.items[i].name) != SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const chs_column_definition *column = &columns->columns.items[i];
        if (chs_column_list_find(existing, column->name) != SIZE_MAX) continue;
        begin_alter_command(context, "ADD COLUMN IF NOT EXISTS");
        chs_append_column_definition(&context->sql, column);
        if (!has_existing_column) continue;
        chs_buffer_append_string(&context->sql, i == 0 ? " FIRST" : " AFTER ");
        if (i > 0) chs_sql_append_identifier(&context->sql, columns->columns.items[i - 1].name);
    }
}

static chsink_status build_add_columns(ddl_context *context, chsink_error *error) {
    chs_table_ref table = {NULL, context->target.database, context->target.table};
    chsink_result *existing = NULL;
    CHS_TRY(chs_query_columns(context->session, &table, NULL, &existing, error));
    append_add_columns(context, context->request->columns, existing);
    chsink_result_free(existing);
    return CHSINK_OK;
}

static chsink_status build_alter(ddl_context *context, chsink_error *error) {
    const chs_column_definitions *columns = context->request->columns;
    CHS_TRY(check_stores_rows(context, "change the columns of", error));
    if (context->request->alter_command != NULL) {
        append_table_statement(context, "ALTER TABLE");
        chs_buffer_printf(&context->sql, " %s", context->request->alter_command);
    } else if (context->request->kind == CHSINK_ADD_COLUMNS) {
        CHS_TRY(build_add_columns(context, error));
    } else {
        for (size_t i = 0; i < chs_column_definitions_get_count(columns); i++) {
            begin_alter_command(context, "DROP COLUMN IF EXISTS");
            chs_sql_append_identifier(&context->sql, columns->columns.items[i].name);
        }
    }
    /* The next insert may go to any replica. */
    if (context->sql.size > 0 && (chs_has_prefix(context->table_engine, "Replicated") ||
                                  chs_has_prefix(context->table_engine, "Shared")))
        chs_buffer_append_string(&context->sql,
                                 "\nSETTINGS alter_sync = 2, "
                                 "replication_wait_for_inactive_replica_timeout = 0");
    return CHSINK_OK;
}

static chsink_status build_statement(ddl_context *context, chsink_error *error) {
    switch (context->request->kind) {
    case CHSINK_CREATE_DATABASE:
        append_database_statement(context, "CREATE DATABASE IF NOT EXISTS");
        return CHSINK_OK;
    case CHSINK_DROP_DATABASE:
        append_database_statement(context, "DROP DATABASE IF EXISTS");
        chs_buffer_append_string(&context->sql, " SYNC");
        return CHSINK_OK;
    case CHSINK_CREATE_TABLE:
        return chs_append_create_table(chs_session_get_config(context->session), &context->target,
                                       context->request->columns, &context->sql, error);
    case CHSINK_ADD_COLUMNS:
    case CHSINK_DROP_COLUMNS: return build_alter(context, error);
    case CHSINK_TRUNCATE_TABLE:
        append_table_statement(context, "TRUNCATE TABLE IF EXISTS");
        return check_stores_rows(context, "truncate", error);
    case CHSINK_DROP_TABLE:
        /* Without SYNC, a replica keeps its Keeper path for eight minutes. */
        append_table_statement(context, "DROP TABLE IF EXISTS");
        chs_buffer_append_string(&context->sql, " SYNC");
        return CHSINK_OK;
    }
    return chs_fail(error, CHSINK_ERR_CONFIG, "%d is not a chsink_ddl.", context->request->kind);
}

/* Otherwise only the endpoint that receives the statement would have its result. */
static chsink_status check_reaches_all_endpoints(const ddl_context *context, chsink_error *error) {
    size_t endpoint_count = chs_session_get_endpoint_count(context->session);
    chsink_ddl kind = context->request->kind;
    bool is_replicated_by_table = chs_has_prefix(context->table_engine, "Replicated") &&
                                  (kind == CHSINK_ADD_COLUMNS || kind == CHSINK_DROP_COLUMNS ||
                                   kind == CHSINK_TRUNCATE_TABLE);
    if (endpoint_count == 1 || context->target.is_replicated || is_replicated_by_table ||
        context->sql.size == 0)
        return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "The url option has %zu endpoints, but a DDL statement on %s would run at only "
                    "one of them. Set table.cluster, or use a Replicated database.",
                    endpoint_count, context->target.database);
}

static chsink_status create_missing_database(const ddl_context *context, chsink_error *error) {
    if (context->request->kind != CHSINK_CREATE_TABLE || *context->database_engine != '\0')
        return CHSINK_OK;
    chs_ddl_request request = *context->request;
    request.kind = CHSINK_CREATE_DATABASE;
    request.table = "";
    return chs_attempt_ddl(context->session, &request, error);
}

static chsink_status handle_request(ddl_context *context, chsink_error *error) {
    const chs_ddl_request *request = context->request;
    /* The user then needs no CREATE grant, and the input needs no schema. */
    if (request->statement == NULL && request->kind == CHSINK_CREATE_TABLE &&
        *context->table_engine != '\0')
        return CHSINK_OK;
    CHS_TRY(build_statement(context, error));
    if (request->statement != NULL) {
        chs_buffer_append(request->statement, context->sql.data, context->sql.size);
        return chs_buffer_get_status(&context->sql, error);
    }
    CHS_TRY(check_reaches_all_endpoints(context, error));
    CHS_TRY(create_missing_database(context, error));
    return run_statement(context, error);
}

chsink_status chs_attempt_ddl(chs_session *session, void *request, chsink_error *error) {
    ddl_context context = {.request = request, .session = session};
    const char *database = context.request->database;
    const char *table = context.request->table;
    chsink_result *engines = NULL;
    CHS_TRY(chs_session_query(
        session,
        (chs_query){"SELECT (SELECT any(engine) FROM system.databases WHERE name = {p0:String}), "
                    "(SELECT any(engine) FROM system.tables WHERE database = {p0:String} AND "
                    "name = {p1:String})",
                    CHS_PARAMETERS(database, table)},
        &engines, error));
    context.database_engine = chs_result_get_string(engines, 0, 0);
    context.table_engine = chs_result_get_string(engines, 0, 1);
    /* Such a database replicates statements on its tables itself, and rejects ON CLUSTER. */
    bool replicates_ddl = strcmp(context.database_engine, "Replicated") == 0 ||
                          strcmp(context.database_engine, "Shared") == 0;
    const char *cluster = chs_session_get_config(session)->table_cluster;
    context.target =
        (chs_ddl_target){database, table, replicates_ddl && *table != '\0' ? NULL : cluster,
                         replicates_ddl || cluster != NULL};
    chsink_status status = handle_request(&context, error);
    chs_buffer_free(&context.sql);
    chsink_result_free(engines);
    return status;
}
