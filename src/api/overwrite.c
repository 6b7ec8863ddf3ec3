#include "api/overwrite.h"

#include <inttypes.h>

#include "write/overwrite/replacement.h"
#include "write/overwrite/target.h"

static chsink_status require_overwrite_mode(const chsink *sink, chsink_error *error) {
    if (sink->runtime.config->overwrite_mode != CHS_OVERWRITE_NONE) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG, "Set sink.overwrite to table or partitions.");
}

static chsink_status attempt_begin(chs_session *session, void *context, chsink_error *error) {
    const chs_staging_name *name = context;
    chs_overwrite_target target;
    chsink_status status = chs_overwrite_target_load(session, &target, error);
    if (status == CHSINK_OK) status = chs_overwrite_check_single_server(session, error);
    if (status == CHSINK_OK) {
        chs_drop_expired_staging_tables(session);
        status = chs_staging_table_create(session, &target.table, name->text, error);
    }
    chs_overwrite_target_free(&target);
    return status;
}

chsink_status chsink_begin_overwrite(chsink *sink, const char *job_id, const char **staging_table,
                                     chsink_error *error) {
    *staging_table = NULL;
    CHS_TRY(require_overwrite_mode(sink, error));
    if (sink->staging_table.text[0] != '\0')
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "chsink_begin_overwrite: the sink already has a staging table. Open a new "
                        "sink for each attempt.");
    if (sink->runtime.config->should_add_columns)
        return chs_fail(
            error, CHSINK_ERR_CONFIG,
            "An overwrite cannot add columns. Add them first, and remove sink.add-columns.");
    if (sink->runtime.config->should_create_overwritten_table)
        CHS_TRY(chsink_run_ddl(sink, CHSINK_CREATE_TABLE, NULL, error));
    chs_staging_name name;
    CHS_TRY(chs_staging_name_generate(sink->runtime.config, job_id, &name, error));
    CHS_TRY(chs_runtime_retry(&sink->runtime, "Creating the staging table", attempt_begin, &name,
                              error));
    sink->staging_table = name;
    *staging_table = sink->staging_table.text;
    return CHSINK_OK;
}

chsink_status chs_redirect_to_staging_table(const chsink *sink, chsink_stream_options *options,
                                            chsink_error *error) {
    const chsink_config *config = sink->runtime.config;
    if (config->overwrite_mode == CHS_OVERWRITE_NONE) return CHSINK_OK;
    if ((options->database != NULL && strcmp(options->database, config->database) != 0) ||
        (options->table != NULL && strcmp(options->table, config->table) != 0))
        return chs_fail(
            error, CHSINK_ERR_CONFIG,
            "With sink.overwrite, a sink writes only to %s.%s, the table of its options.",
            config->database, config->table);
    options->table =
        sink->staging_table.text[0] != '\0' ? sink->staging_table.text : config->staging_table;
    if (options->table != NULL) return chs_staging_name_validate(options->table, error);
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "With sink.overwrite, call chsink_begin_overwrite before opening a stream.");
}

chsink_status chs_check_staged_rows(const chsink *sink, chsink_error *error) {
    int64_t row_count = chsink_metric_value(sink, CHSINK_POSSIBLE_DUPLICATES);
    if (sink->runtime.config->overwrite_mode == CHS_OVERWRITE_NONE || row_count == 0)
        return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_UNAVAILABLE,
                    "%" PRId64 " rows were resent where the server may not deduplicate them, so "
                    "the staging table may have them twice. Write the rows to a new one.",
                    row_count);
}

/* Runs `attempt` with the names as a chs_string_list. */
static chsink_status retry_for_tables(chsink *sink, const char *operation,
                                      chs_attempt_function attempt, const char *const *names,
                                      size_t count, chsink_error *error) {
    chs_string_list tables = {0};
    chsink_status status = require_overwrite_mode(sink, error);
    for (size_t i = 0; status == CHSINK_OK && i < count; i++) {
        status = chs_staging_name_validate(names[i], error);
        if (status == CHSINK_OK && !chs_string_list_contains(&tables, names[i]))
            chs_string_list_add(&tables, names[i]);
    }
    if (status == CHSINK_OK) status = chs_string_list_get_status(&tables, error);
    if (status == CHSINK_OK)
        status = chs_runtime_retry(&sink->runtime, operation, attempt, &tables, error);
    chs_string_list_free(&tables);
    return status;
}

static chsink_status attempt_commit(chs_session *session, void *context, chsink_error *error) {
    return chs_replace_partitions(session, context, error);
}

chsink_status chsink_commit_overwrite(chsink *sink, const char *const *staging_tables, size_t count,
                                      chsink_error *error) {
    if (count == 0)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "chsink_commit_overwrite: count must be at least 1.");
    CHS_TRY(chsink_flush(sink, error));
    return retry_for_tables(sink, "Replacing the partitions", attempt_commit, staging_tables, count,
                            error);
}

static chsink_status attempt_drop(chs_session *session, void *context, chsink_error *error) {
    const chs_string_list *tables = context;
    for (size_t i = 0; i < chs_string_list_get_count(tables); i++)
        CHS_TRY(chs_staging_table_drop(session, chs_string_list_get(tables, i), error));
    return CHSINK_OK;
}

chsink_status chsink_drop_staging_tables(chsink *sink, const char *const *staging_tables,
                                         size_t count, chsink_error *error) {
    return retry_for_tables(sink, "Dropping the staging tables", attempt_drop, staging_tables,
                            count, error);
}
