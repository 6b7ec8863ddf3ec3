#include "write/writer/preflight.h"

#include "metadata/endpoint_checks.h"
#include "metadata/path_report.h"
#include "metadata/table_schema.h"
#include "write/insert/statement.h"

/* <staging>/verified/<hash> records that exactly-once once held for the table. */
static const char *get_marker_path(const chsink_stream *stream, chs_table *table,
                                   chs_buffer *path) {
    chs_token hash = chs_token_derive(&(chs_token){0}, chs_string_to_bytes(table->qualified_name));
    return chs_format_path(path, stream->runtime->config->staging_dir, "verified/%s", hash.text);
}

static chsink_status read_marker(const chsink_stream *stream, chs_table *table,
                                 chsink_error *error) {
    chs_buffer path = {0};
    chs_buffer content = {0};
    chsink_status status = chs_files_read(stream->runtime->files,
                                          get_marker_path(stream, table, &path), &content, error);
    chs_buffer_free(&path);
    chs_buffer_free(&content);
    return status;
}

/* Parallel writers race for the one name, and one success is enough, so errors are ignored. */
static void write_marker(const chsink_stream *stream, chs_table *table) {
    chsink_error error;
    if (read_marker(stream, table, &error) != CHSINK_ERR_NOT_FOUND) return;
    chs_buffer path = {0};
    chsink_bytes content = chs_string_to_bytes(table->qualified_name);
    (void)chs_files_write(stream->runtime->files, get_marker_path(stream, table, &path), &content,
                          1, &error);
    chs_buffer_free(&path);
}

/* A table that was altered under a running job must not put the job into a restart loop. */
static chsink_status check_exactly_once(const chsink_stream *stream, chs_table *table,
                                        chs_session *session, bool is_resumed,
                                        chsink_error *error) {
    chsink_status status = chs_table_check_exactly_once(table, session, error);
    if (status == CHSINK_OK) write_marker(stream, table);
    chsink_error marker_error;
    if (status != CHSINK_ERR_SCHEMA || !is_resumed ||
        read_marker(stream, table, &marker_error) != CHSINK_OK)
        return status;
    return chs_table_check_endpoints(table, session, error);
}

static chsink_status check_shard_tokens(chs_table *table, const chs_insert_path *path,
                                        const chsink_stream_options *options, chsink_error *error) {
    if (!table->is_exactly_once || options->resumed || path->routing.shard_count == 0)
        return CHSINK_OK;
    chs_schema *schema = chs_table_acquire_schema(table);
    bool is_supported = chs_input_keeps_defaults(schema, options->format);
    chs_schema_release(schema);
    if (is_supported) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "Exactly-once cannot hold for %s: " CHS_RAW_RESHARDING_HAZARD ".",
                    table->qualified_name);
}

chsink_status chs_preflight_check(const chsink_stream *stream, chs_table *table,
                                  chs_session *session, const chsink_stream_options *options,
                                  chsink_error *error) {
    CHS_TRY(table->is_exactly_once
                ? check_exactly_once(stream, table, session, options->resumed, error)
                : chs_table_check_endpoints(table, session, error));
    chs_insert_path path;
    const chs_settings *settings = NULL;
    CHS_TRY(chs_table_get_path(table, session, CHS_PATH_CACHED, &path, &settings, error));
    if (chs_insert_path_has_replica_duplication(&path) && !options->resumed)
        return chs_fail(error, CHSINK_ERR_SCHEMA, CHS_REPLICA_DUPLICATION_MESSAGE,
                        table->qualified_name, path.cluster, path.exactly_once_errors);
    CHS_TRY(check_shard_tokens(table, &path, options, error));
    CHS_TRY(chs_settings_check_traits(
        settings, path.traits | (stream->kind == CHS_STREAM_RAW ? CHS_INSERT_RAW : 0U), error));
    if (options->resumed) table->has_previous_sink = true;
    chs_table_report_path(table, session, &path);
    return CHSINK_OK;
}
