/* chsink_check: whether a table is ready, and each condition that affects its delivery. */
#include <inttypes.h>

#include "api/insert_cost.h"
#include "api/shard_check.h"
#include "api/sink.h"
#include "metadata/endpoint_checks.h"
#include "metadata/table_paths.h"
#include "metadata/table_schema.h"
#include "types/sql.h"
#include "write/dead_letter/serialization.h"

/* Each check describes its finding in `error->message`, even if it passes. */
typedef struct check_context {
    chs_runtime *runtime;
    chs_table *table;
    bool is_table_missing; /* but the sink would create it */
    bool has_warning;      /* it passed, but found something that weakens delivery */
} check_context;

static bool is_exactly_once(const chs_session *session) {
    return chs_session_get_config(session)->guarantee == CHS_EXACTLY_ONCE;
}

static chsink_status check_credentials(chs_session *session, void *context, chsink_error *error) {
    (void)context;
    chsink_result *result = NULL;
    CHS_TRY(chs_session_query(session, (chs_query){.sql = "SELECT currentUser(), version()"},
                              &result, error));
    chs_error_set(error, CHSINK_OK, "Logged in as %s, to ClickHouse %s.",
                  chs_result_get_string(result, 0, 0), chs_result_get_string(result, 0, 1));
    chsink_result_free(result);
    return CHSINK_OK;
}

static chsink_status check_settings(chs_session *session, void *context, chsink_error *error) {
    check_context *check = context;
    chs_insert_path path;
    const chs_settings *settings = NULL;
    CHS_TRY(chs_table_get_path(check->table, session, CHS_PATH_CACHED, &path, &settings, error));
    CHS_TRY(chs_settings_check_traits(settings, path.traits, error));
    chs_error_set(error, CHSINK_OK, "The user's profile allows the settings that the sink needs.");
    check->has_warning =
        chs_settings_check_traits(settings, path.traits | CHS_INSERT_RAW, error) != CHSINK_OK;
    if (check->has_warning) chs_error_prepend(error, "Raw records are rejected. ");
    if (settings->locked_max_partitions > 0)
        chs_error_append(error, " Batches with more than %" PRId64 " partitions are split.",
                         settings->locked_max_partitions);
    return CHSINK_OK;
}

/* An insert of no rows needs the same grants as any other. */
static chsink_status check_insert_grant(chs_session *session, const chs_table *table,
                                        chsink_error *error) {
    chs_buffer name = {0};
    chs_buffer user = {0};
    chs_buffer sql = {0};
    chs_sql_append_table(&name, table->database, table->name);
    chs_sql_append_identifier(&user, chs_session_get_config(session)->username);
    chs_buffer_printf(&sql, "INSERT INTO %s FORMAT Native\n", chs_buffer_get_string(&name));
    chs_query query = {chs_buffer_get_string(&sql), .is_verbatim = true};
    chsink_status status = name.has_failed || user.has_failed || sql.has_failed
                               ? chs_fail_no_memory(error)
                               : chs_session_query(session, query, NULL, error);
    if (status != CHSINK_OK && error->server_code == CHS_CODE_ACCESS_DENIED)
        chs_error_append(error, " Run: GRANT INSERT ON %s TO %s;", chs_buffer_get_string(&name),
                         chs_buffer_get_string(&user));
    chs_buffer_free(&name);
    chs_buffer_free(&user);
    chs_buffer_free(&sql);
    return status;
}

static chsink_status check_grants(chs_session *session, void *context, chsink_error *error) {
    CHS_TRY(check_insert_grant(session, ((check_context *)context)->table, error));
    return chs_fail(error, CHSINK_OK, "The user may insert.");
}

static chsink_status check_types(chs_session *session, void *context, chsink_error *error) {
    (void)session;
    chs_schema *schema = chs_table_acquire_schema(((check_context *)context)->table);
    chs_error_set(error, CHSINK_OK, "Typed rows can fill every column.");
    for (size_t i = 0; i < chs_schema_get_column_count(schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(schema, i);
        if (column->type != NULL || column->default_kind >= CHS_COLUMN_MATERIALIZED) continue;
        if (error->status == CHSINK_OK)
            chs_error_set(error, CHSINK_ERR_SCHEMA, "Typed rows must leave these columns out:");
        chs_error_append(error, " %s (%s)", column->name, column->type_name);
    }
    chs_schema_release(schema);
    return error->status;
}

static chsink_status check_shards(chs_session *session, void *context, chsink_error *error) {
    (void)session;
    const check_context *check = context;
    return chs_check_route(check->runtime, check->table, error);
}

static chsink_status check_table_exactly_once(chs_table *table, chs_session *session, void *context,
                                              chsink_error *error) {
    (void)context;
    bool was_exactly_once = atomic_exchange(&table->is_exactly_once, true);
    chsink_status status = chs_table_check_exactly_once(table, session, error);
    table->is_exactly_once = was_exactly_once;
    return status;
}

static chsink_status check_exactly_once(chs_session *session, void *context, chsink_error *error) {
    (void)session;
    const check_context *check = context;
    CHS_TRY(
        chs_check_written_tables(check->runtime, check->table, check_table_exactly_once, error));
    return chs_fail(error, CHSINK_OK, "Exactly-once can hold.");
}

/* Probes with a setting that a profile is unlikely to lock or to set to this value. */
static chsink_status detect_dropped_parameters(chs_session *session, bool *are_dropped,
                                               chsink_error *error) {
    chsink_bytes sql = chs_string_to_bytes("SELECT getSetting('queue_max_wait_ms') FORMAT TSV");
    chs_request request = {"&queue_max_wait_ms=1234", &sql, 1, CHS_CODEC_NONE,
                           .expects_rows = true};
    chsink_bytes response = {0};
    chsink_status status = chs_session_post(session, &request, &response, error);
    *are_dropped = status == CHSINK_OK &&
                   (response.size < strlen("1234") || memcmp(response.data, "1234", 4) != 0);
    return status == CHSINK_ERR_SERVER ? CHSINK_OK : status;
}

static chsink_status check_proxy(chs_session *session, void *context, chsink_error *error) {
    check_context *check = context;
    bool drops_parameters = false;
    CHS_TRY(detect_dropped_parameters(session, &drops_parameters, error));
    chs_insert_path path;
    const chs_settings *settings = NULL;
    CHS_TRY(chs_table_get_path(check->table, session, CHS_PATH_SAMPLED, &path, &settings, error));
    chs_error_set(error, CHSINK_OK, "ClickHouse's acknowledgements arrive from %s. %s",
                  chs_session_get_url(session),
                  drops_parameters ? "A proxy drops URL parameters. Settings and tokens still "
                                     "apply, since they travel in the statement."
                                   : "URL parameters reach the server.");
    const chs_string_list *user_settings = &chs_session_get_config(session)->server_settings;
    if (drops_parameters && (chs_pairs_find_value(user_settings, "role") != NULL ||
                             chs_pairs_find_value(user_settings, "quota_key") != NULL)) {
        check->has_warning = true;
        chs_error_append(error, " clickhouse.server.role and quota_key do not.");
    }
    if (!path.has_mixed_servers) return CHSINK_OK;
    check->has_warning = true;
    chs_error_append(error, " The URL balances over servers that do not share the table's "
                            "deduplication state, so a retry may duplicate rows.");
    return is_exactly_once(session) ? CHSINK_ERR_SCHEMA : CHSINK_OK;
}

static chsink_status check_views(chs_session *session, void *context, chsink_error *error) {
    check_context *check = context;
    chs_insert_path path;
    const chs_settings *settings = NULL;
    CHS_TRY(chs_table_get_path(check->table, session, CHS_PATH_CACHED, &path, &settings, error));
    if (chs_insert_path_has_replica_duplication(&path))
        return chs_fail(error, CHSINK_ERR_SCHEMA, CHS_REPLICA_DUPLICATION_MESSAGE,
                        check->table->qualified_name, path.cluster, path.exactly_once_errors);
    chs_error_set(error, CHSINK_OK, "An insert reaches %s.", path.table_names);
    if (path.order_scope != CHS_ORDER_NEVER)
        chs_error_append(error, " The order of batches matters, so a writer sends one at a time%s.",
                         path.order_scope == CHS_ORDER_ALWAYS ? ""
                                                              : " unless it fills the version");
    if (path.has_buffer_table)
        chs_error_append(error, " A Buffer table acknowledges rows that are only in memory.");
    if (path.routing.shard_count > 0)
        chs_error_append(error,
                         " Its shards reshard the rows, so a batch is sent %zu times, with a token "
                         "for each shard.",
                         path.routing.shard_count);
    bool has_hazard = path.token_hazard[0] != '\0';
    if (has_hazard)
        chs_error_append(error, " Deduplication is turned off, since it could drop rows: %s",
                         path.token_hazard);
    check->has_warning = has_hazard || path.has_buffer_table;
    return check->has_warning && is_exactly_once(session) ? CHSINK_ERR_SCHEMA : CHSINK_OK;
}

/* Sets `*count` to CHS_UNSET if the user may not read the system table. */
static chsink_status query_count(chs_session *session, chs_table_ref table_ref,
                                 const char *expression, const char *system_table,
                                 const char *condition, int64_t *count, chsink_error *error) {
    chsink_result *result = NULL;
    CHS_TRY(chs_query_system_table_if_granted(session, &table_ref, expression, system_table,
                                              condition, &result, error));
    *count = result != NULL ? chs_result_get_int(result, 0, 0) : CHS_UNSET;
    chsink_result_free(result);
    return CHSINK_OK;
}

static chsink_status check_partitions(chs_session *session, void *context, chsink_error *error) {
    check_context *check = context;
    chs_insert_path path;
    const chs_settings *settings = NULL;
    CHS_TRY(chs_table_get_path(check->table, session, CHS_PATH_CACHED, &path, &settings, error));
    if (!path.deduplicates) return chs_fail(error, CHSINK_OK, "Inserts are not deduplicated.");
    if (path.window_parts == INT32_MAX)
        return chs_fail(error, CHSINK_OK, "The user may not read the deduplication window.");
    chs_table_ref table_ref = {NULL, check->table->database, check->table->name};
    int64_t partition_count = 0;
    int64_t log_count = 0;
    CHS_TRY(query_count(session, table_ref, "uniqExact(partition_id)", "parts",
                        "WHERE active AND database = {p0:String} AND table = {p1:String}",
                        &partition_count, error));
    CHS_TRY(query_count(session, table_ref, "count()", "query_log", "WHERE 0", &log_count, error));
    int64_t parts_per_writer = path.window_parts / chs_session_get_config(session)->writer_count;
    chs_error_set(error, CHSINK_OK,
                  "The deduplication window holds %" PRId64 " parts, %" PRId64
                  " for each writer (sink.writers). A batch takes one%s.",
                  path.window_parts, parts_per_writer,
                  path.has_partition_key ? " for each partition" : "");
    if (partition_count > 0 && path.has_partition_key)
        chs_error_append(error, " The table has %" PRId64 " partitions.", partition_count);
    check->has_warning =
        partition_count * chs_session_get_config(session)->max_in_flight > parts_per_writer;
    if (check->has_warning)
        chs_error_append(error, " If batches span them all, exactly-once sends fewer at a time, "
                                "and an at-least-once retry may duplicate rows.");
    if (log_count == CHS_UNSET)
        chs_error_append(error, " system.query_log cannot be read, so a batch that stays in doubt "
                                "for longer than the window lasts may be duplicated.");
    return CHSINK_OK;
}

static chsink_status check_insert_cost(chs_session *session, void *context, chsink_error *error) {
    return chs_describe_insert_cost(session, ((check_context *)context)->table, error);
}

static chsink_status check_dead_letter_columns(chs_table *table, chsink_error *error) {
    chs_string_list names = {0};
    chs_dead_letter_list_required_columns(&names);
    chs_schema *schema = chs_table_acquire_schema(table);
    chsink_status status = chs_string_list_get_status(&names, error);
    for (size_t i = 0; status == CHSINK_OK && i < chs_string_list_get_count(&names); i++)
        if (chs_schema_find_column(schema, chs_string_list_get(&names, i)) == NULL)
            status = chs_fail(error, CHSINK_ERR_SCHEMA, "%s lacks the dead-letter column %s.",
                              table->qualified_name, chs_string_list_get(&names, i));
    chs_schema_release(schema);
    chs_string_list_free(&names);
    return status;
}

static chsink_status query_database_count(chs_session *session, const chs_table *table,
                                          int64_t *count, chsink_error *error) {
    return query_count(session, (chs_table_ref){NULL, table->database, table->name}, "count()",
                       "databases", "WHERE name = {p0:String}", count, error);
}

/* Releases before 24.12 have no CHECK GRANT, and pass. */
static chsink_status check_can_create(chs_session *session, const chs_table *table,
                                      bool needs_database, chsink_error *error) {
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, "CHECK GRANT CREATE TABLE, INSERT ON ");
    chs_sql_append_table(&sql, table->database, table->name);
    if (needs_database) {
        chs_buffer_append_string(&sql, ", CREATE DATABASE ON ");
        chs_sql_append_identifier(&sql, table->database);
        chs_buffer_append_string(&sql, ".*");
    }
    chs_query query = {chs_buffer_get_string(&sql), .is_verbatim = true};
    chsink_result *result = NULL;
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_session_query(session, query, &result, error);
    if (status == CHSINK_OK && chs_result_get_int(result, 0, 0) == 0)
        status = chs_fail(error, CHSINK_ERR_SCHEMA,
                          "The table %s does not exist, and the user may not create "
                          "and fill it. Run: %s TO the sink's user.",
                          table->qualified_name, chs_buffer_get_string(&sql) + strlen("CHECK "));
    chsink_result_free(result);
    chs_buffer_free(&sql);
    return status == CHSINK_ERR_SERVER ? CHSINK_OK : status;
}

static chsink_status check_table(chs_session *session, void *context, chsink_error *error) {
    check_context *check = context;
    const chsink_config *config = chs_session_get_config(session);
    chsink_status status = chs_table_refresh_schema(check->table, session, error);
    if (status == CHSINK_OK)
        return chs_fail(error, CHSINK_OK, "%s exists.", check->table->qualified_name);
    if (status != CHSINK_ERR_SCHEMA || error->server_code != CHS_CODE_UNKNOWN_TABLE ||
        !(config->should_create_table || config->should_create_overwritten_table))
        return status;
    int64_t database_count = 0;
    CHS_TRY(query_database_count(session, check->table, &database_count, error));
    CHS_TRY(check_can_create(session, check->table, database_count == 0, error));
    check->is_table_missing = true;
    return chs_fail(error, CHSINK_OK,
                    "%s does not exist, and sink.create-table will create it. The checks that need "
                    "the table are skipped.",
                    check->table->qualified_name);
}

static chsink_status check_missing_dead_letter_table(chs_session *session, const chs_table *table,
                                                     chsink_error *error) {
    const chsink_config *config = chs_session_get_config(session);
    int64_t database_count = 0;
    CHS_TRY(query_database_count(session, table, &database_count, error));
    /* sink.create-table creates the target's database first. */
    if (database_count == 0 &&
        !(config->should_create_table && strcmp(table->database, config->database) == 0))
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "The dead-letter table %s cannot be created: its database does not exist, "
                        "or the user has no grant on it.",
                        table->qualified_name);
    return check_can_create(session, table, false, error);
}

static chsink_status check_dead_letter_table(chs_session *session, chs_runtime *runtime,
                                             chsink_error *error) {
    chs_table *table = NULL;
    CHS_TRY(chs_find_dead_letter_table(runtime, &table, error));
    if (table == NULL) return CHSINK_OK;
    chsink_status status = chs_table_refresh_schema(table, session, error);
    if (status == CHSINK_ERR_SCHEMA && error->server_code == CHS_CODE_UNKNOWN_TABLE)
        return check_missing_dead_letter_table(session, table, error);
    CHS_TRY(status);
    CHS_TRY(check_dead_letter_columns(table, error));
    return check_insert_grant(session, table, error);
}

static chsink_status check_dead_letter_directory(const chs_runtime *runtime, chsink_error *error) {
    chs_token name;
    CHS_TRY(chs_token_generate(&name, error));
    chs_buffer buffer = {0};
    const char *path =
        chs_format_path(&buffer, runtime->config->dead_letter_path, ".check-%s", name.text);
    chsink_status status = chs_files_write(runtime->files, path, &(chsink_bytes){"", 0}, 1, error);
    if (status == CHSINK_OK) status = chs_files_remove(runtime->files, path, error);
    chs_buffer_free(&buffer);
    return status;
}

static chsink_status check_dead_letters(chs_session *session, void *context, chsink_error *error) {
    check_context *check = context;
    chs_runtime *runtime = check->runtime;
    const chsink_config *config = chs_session_get_config(session);
    const char *path = config->dead_letter_path;
    bool has_destination =
        chs_string_list_get_count(&config->dead_letter_table) > 0 || path != NULL;
    if (config->on_error == CHS_ON_ERROR_DEAD_LETTER)
        CHS_TRY(chs_check_dead_letter_options(runtime, error));
    CHS_TRY(check_dead_letter_table(session, runtime, error));
    if (path != NULL && strstr(path, "://") != NULL &&
        strncmp(path, "file:", strlen("file:")) != 0 && runtime->host.filesystem == NULL) {
        check->has_warning = true;
        return chs_fail(error, CHSINK_OK, "sink.dead-letter.path can only be checked in Flink.");
    }
    if (path != NULL) CHS_TRY(check_dead_letter_directory(runtime, error));
    if (config->on_error == CHS_ON_ERROR_DEAD_LETTER)
        return chs_fail(error, CHSINK_OK, "Dead letters can be stored.");
    check->has_warning = has_destination;
    return chs_fail(error, CHSINK_OK, "A bad row %s (sink.on-error)%s.",
                    config->on_error == CHS_ON_ERROR_SKIP ? "is skipped" : "fails the job",
                    has_destination ? ", so the dead-letter destination is not used" : "");
}

static chsink_status run_checks(chs_runtime *runtime, chs_table *table, chsink_result *result,
                                chsink_error *error) {
    static const struct {
        const char *name;
        chs_attempt_function run;
        bool is_prerequisite;
    } checks[] = {{"login", check_credentials, true},
                  {"table", check_table, true},
                  {"shards", check_shards, false},
                  {"settings", check_settings, false},
                  {"grants", check_grants, false},
                  {"types", check_types, false},
                  {"exactly-once", check_exactly_once, false},
                  {"proxy", check_proxy, false},
                  {"views", check_views, false},
                  {"partitions", check_partitions, false},
                  {"dead-letters", check_dead_letters, false},
                  {"insert-cost", check_insert_cost, false}};
    check_context context = {.runtime = runtime, .table = table};
    for (size_t i = 0; i < sizeof checks / sizeof checks[0]; i++) {
        if (context.is_table_missing && checks[i].run != check_dead_letters) continue;
        if (checks[i].run == check_shards && runtime->config->routing_mode != CHS_ROUTING_CLIENT)
            continue;
        context.has_warning = false;
        chsink_status status =
            chs_runtime_retry(runtime, "The check", checks[i].run, &context, error);
        if (status == CHSINK_ERR_NO_MEMORY || status == CHSINK_ERR_CANCELLED) return status;
        chs_result_add_string(result, checks[i].name);
        chs_result_add_string(result, status != CHSINK_OK   ? "failed"
                                      : context.has_warning ? "warning"
                                                            : "ok");
        chs_result_add_string(result, error->message);
        if (status != CHSINK_OK && checks[i].is_prerequisite) break;
    }
    return chs_result_get_status(result, error);
}

chsink_status chsink_check(chsink *sink, const chsink_stream_options *options,
                           chsink_result **result, chsink_error *error) {
    *result = NULL;
    chs_table *table = NULL;
    CHS_TRY(chs_runtime_get_table(&sink->runtime, options, &table, error));
    chsink_result *checks = chs_result_new(3);
    if (checks == NULL) return chs_fail_no_memory(error);
    chsink_status status = run_checks(&sink->runtime, table, checks, error);
    if (status == CHSINK_OK)
        *result = checks;
    else
        chsink_result_free(checks);
    return status;
}
