#include "runtime/runtime.h"

#include "metadata/settings/user_settings.h"
#include "metadata/table_schema.h"

void chs_runtime_dispatch_events(chs_runtime *runtime) {
    chs_report_dispatch_events(&runtime->report, &runtime->host);
}

static bool should_keep_waiting(void *context) {
    chs_runtime *runtime = context;
    chs_runtime_dispatch_events(runtime);
    return runtime->host.keep_waiting == NULL || runtime->host.keep_waiting(runtime->host.context);
}

chsink_status chs_runtime_init(chs_runtime *runtime, const chsink_config *config,
                               const chsink_host *host, chsink_error *error) {
    *runtime = (chs_runtime){0};
    if (host != NULL) runtime->host = *host;
    runtime->files = chs_files_from_host(&runtime->host);
    chs_report_init(&runtime->report);
    chs_event_init(&runtime->job_finished);
    CHS_TRY(chs_config_resolve(config, &runtime->config, error));
    CHS_TRY(chs_validate_user_settings(runtime->config, error));
    chs_memory_budget_init(&runtime->budget, runtime->config);
    runtime->catalog = chs_catalog_new(runtime->config);
    runtime->routes = chs_route_cache_new();
    runtime->client = chs_client_new(runtime->config, &runtime->report);
    runtime->session = chs_session_new(runtime->client, (chs_waiter){should_keep_waiting, runtime});
    if (runtime->catalog == NULL || runtime->routes == NULL || runtime->client == NULL ||
        runtime->session == NULL)
        return chs_fail_no_memory(error);
    return CHSINK_OK;
}

void chs_runtime_free(chs_runtime *runtime) {
    chs_runtime_dispatch_events(runtime);
    chs_memory_budget_leave_group(&runtime->budget);
    chs_column_definitions_free(&runtime->input_columns);
    chs_session_free(runtime->session);
    chs_route_cache_free(runtime->routes);
    chs_client_free(runtime->client);
    chs_catalog_free(runtime->catalog);
    chs_event_free(&runtime->job_finished);
    chs_report_free(&runtime->report);
    chsink_config_free(runtime->config);
}

chsink_status chs_runtime_finish_call(chs_runtime *runtime, chsink_status status,
                                      chsink_error *error) {
    chs_runtime_dispatch_events(runtime);
    if (status != CHSINK_OK) {
        error->status = status;
        runtime->failure = *error;
    } else if (runtime->failure.status != CHSINK_OK) {
        *error = runtime->failure;
    }
    return runtime->failure.status;
}

chsink_status chs_runtime_wait_for_job(chs_runtime *runtime, chsink_error *error) {
    CHS_TRY(chs_check_cancellation(chs_session_get_waiter(runtime->session), error));
    chs_event_wait(&runtime->job_finished);
    return CHSINK_OK;
}

chsink_status chs_runtime_retry(chs_runtime *runtime, const char *operation,
                                chs_attempt_function attempt, void *context, chsink_error *error) {
    chsink_status status = chs_session_retry(runtime->session, operation, attempt, context, error);
    chs_runtime_dispatch_events(runtime);
    return status;
}

chsink_status chs_runtime_load_route(chs_runtime *runtime, chs_table_routes *routes,
                                     chsink_error *error) {
    return chs_runtime_retry(runtime, "Reading the table's shards", chs_attempt_route_load, routes,
                             error);
}

typedef struct table_visit {
    chs_table *table;
    chs_table_attempt attempt;
    void *context;
} table_visit;

static chsink_status attempt_visit(chs_session *session, void *context, chsink_error *error) {
    const table_visit *visit = context;
    CHS_TRY(chs_table_refresh_schema(visit->table, session, error));
    return visit->attempt(visit->table, session, visit->context, error);
}

chsink_status chs_runtime_visit_local_tables(chs_runtime *runtime, const chs_route *route,
                                             chs_table_attempt attempt, void *context,
                                             chsink_error *error) {
    chsink_status status = CHSINK_OK;
    for (size_t shard = 0; status == CHSINK_OK && shard < route->topology.shard_count; shard++) {
        const chs_destination *destination = &route->destinations[shard];
        for (size_t i = 0; status == CHSINK_OK && i < destination->copy_count; i++) {
            chs_session_set_client(runtime->session, destination->copies[i].client);
            status = chs_runtime_retry(
                runtime, "Checking a shard's table", attempt_visit,
                &(table_visit){destination->copies[i].table, attempt, context}, error);
        }
    }
    chs_session_set_client(runtime->session, runtime->client);
    return status;
}

chsink_status chs_runtime_get_table(chs_runtime *runtime, const chsink_stream_options *options,
                                    chs_table **table, chsink_error *error) {
    const chsink_config *config = runtime->config;
    const char *database = options != NULL ? options->database : NULL;
    const char *name = options != NULL ? options->table : NULL;
    if (database == NULL) database = config->database;
    if (name == NULL) name = config->table;
    if (name == NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG, "No table is given. Set the table option.");
    return chs_catalog_get_table(runtime->catalog, database, name, table, error);
}

static chsink_status attempt_schema_refresh(chs_session *session, void *table,
                                            chsink_error *error) {
    return chs_table_refresh_schema(table, session, error);
}

chsink_status chs_runtime_refresh_schema(chs_runtime *runtime, chs_table *table,
                                         chsink_error *error) {
    return chs_runtime_retry(runtime, "Reading the table's schema", attempt_schema_refresh, table,
                             error);
}
