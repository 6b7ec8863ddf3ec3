#include "write/writer/changes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/arrow/abi.h"
#include "metadata/endpoint_checks.h"
#include "metadata/table_schema.h"
#include "types/sql.h"
#include "write/writer/change_checks.h"

/*
 * Versions increase by one per row. Each start is this far above the last known version, for the
 * rows that an earlier attempt sent or staged and that are not in the table yet. In nanoseconds, it
 * is 69 seconds.
 */
#define VERSION_GAP (UINT64_C(1) << 36)

/* Tolerated after a restore: a checkpoint can separate UPDATE_AFTER from its UPDATE_BEFORE. */
enum { MAX_UNPAIRED_UPDATES = 1024 };

static chsink_status accept_changes(chsink_stream *stream, chs_session *session, unsigned changes,
                                    chsink_error *error) {
    chs_typed_stream *typed = &stream->typed;
    CHS_TRY(chs_check_changes(stream, changes, error));
    if (changes != 1U << CHSINK_INSERT) {
        stream->table->requires_shared_storage = true;
        CHS_TRY(chs_table_check_endpoints(stream->table, session, error));
    }
    typed->accepted_changes = changes;
    return CHSINK_OK;
}

/*
 * Runs "<prefix><column><suffix> FROM <table><clauses>" for the version column, or without one for
 * the is_deleted column. `purpose` starts the message of a missing grant.
 */
static chsink_status query_version_column(const chsink_stream *stream, chs_session *session,
                                          const char *prefix, const char *suffix,
                                          const char *clauses, const char *purpose,
                                          chsink_result **result, chsink_error *error) {
    const chs_changelog *changelog = &stream->typed.changelog;
    const char *column =
        changelog->version_column != NULL ? changelog->version_column : changelog->deleted_column;
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, prefix);
    chs_sql_append_identifier(&sql, column);
    chs_buffer_printf(&sql, "%s FROM ", suffix);
    chs_sql_append_table(&sql, stream->table->database, stream->table->name);
    chs_buffer_append_string(&sql, clauses);
    chs_query query = {chs_buffer_get_string(&sql), .settings = CHS_ALL_SHARDS};
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_session_query(session, query, result, error);
    if (status == CHSINK_ERR_SERVER && error->server_code == CHS_CODE_ACCESS_DENIED)
        chs_error_prepend(error, "%s, so the sink needs GRANT SELECT(%s) on %s. ", purpose, column,
                          stream->table->qualified_name);
    chs_buffer_free(&sql);
    return status;
}

/* Reads only the version column, which the sink's own versions need a grant for anyway. */
static chsink_status query_has_rows(chsink_stream *stream, chs_session *session, bool *has_rows,
                                    chsink_error *error) {
    chsink_result *result = NULL;
    CHS_TRY(query_version_column(stream, session, "SELECT ", "", " FINAL LIMIT 1",
                                 "A new changelog needs an empty table", &result, error));
    *has_rows = chsink_result_rows(result) > 0;
    chsink_result_free(result);
    return CHSINK_OK;
}

/*
 * A row whose sorting key or shard changes must be deleted under its old values. The caller knows
 * those only for rows that it wrote itself, so a new changelog needs an empty table.
 */
static chsink_status check_relocating_rows(chsink_stream *stream, chs_session *session,
                                           chsink_error *error) {
    const chsink_config *config = stream->runtime->config;
    chs_changelog *changelog = &stream->typed.changelog;
    if (changelog->engine != CHS_ENGINE_REPLACING || changelog->relocating_column.size == 0 ||
        chs_string_list_get_count(&config->primary_key) == 0 || config->has_immutable_key_columns)
        return CHSINK_OK;
    const char *column = chs_buffer_get_string(&changelog->relocating_column);
    const char *reason = "it has no is_deleted column";
    if (changelog->unsupported_reason.size > 0) {
        reason = chs_buffer_get_string(&changelog->unsupported_reason);
    } else if (config->should_ignore_deletes) {
        reason = "sink.ignore-delete is set";
    } else if (changelog->deleted_column != NULL) {
        bool has_rows = false;
        CHS_TRY(query_has_rows(stream, session, &has_rows, error));
        if (!has_rows) return CHSINK_OK;
        reason = "it already has rows that this job did not write. Restore the job that wrote "
                 "them, or truncate the table";
    }
    return chs_fail(
        error, CHSINK_ERR_SCHEMA,
        "%s sorts or shards by %s, which is not in the primary key. The sink could not "
        "delete the old row when that value changes, because %s. If it never changes "
        "for a primary key, set sink.immutable-key-columns=true. Otherwise use this "
        "table: %s",
        stream->table->qualified_name, column, reason,
        chs_buffer_get_string(&changelog->suggested_ddl[CHS_CONSTRAIN_SORTING_AND_SHARDING]));
}

static void set_encoder_options(chsink_stream *stream) {
    chs_changelog *changelog = &stream->typed.changelog;
    chs_encoder_options *options = &stream->typed.options;
    bool is_additive = chs_engine_kind_is_additive(changelog->engine);
    /* Another program may cancel plain appends by the version that their DEFAULT gives them. */
    bool keeps_default_version = is_additive && changelog->has_version_default &&
                                 stream->typed.accepted_changes == 1U << CHSINK_INSERT;
    options->version_column =
        changelog->has_wide_version && !keeps_default_version ? changelog->version_column : NULL;
    options->deleted_column = changelog->deleted_column;
    options->sign_column = changelog->sign_column;
    options->summed_columns = is_additive ? &changelog->sums.negated : NULL;
    options->should_skip_deletes = stream->runtime->config->should_ignore_deletes;
    options->key_columns = chs_string_list_get_items(&changelog->key_columns);
    options->key_count = chs_string_list_get_count(&changelog->key_columns);
}

static chsink_status reject_unpaired_update(chsink_stream *stream, chsink_error *error) {
    chs_changelog *changelog = &stream->typed.changelog;
    if (chs_engine_kind_is_additive(changelog->engine))
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "%s cancels a row with its old values, so each UPDATE_AFTER must follow an "
                        "UPDATE_BEFORE. Send those, or send a row without an old one as an INSERT.",
                        stream->table->qualified_name);
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "%s sorts, partitions or shards by %s, which is not in the primary key. "
                    "An update that changes it would leave the old row behind, unless "
                    "UPDATE_BEFORE comes first. Send that, or set "
                    "sink.immutable-key-columns=true if it never changes, or use this table: %s",
                    stream->table->qualified_name,
                    chs_buffer_get_string(&changelog->non_primary_key_column),
                    chs_buffer_get_string(&changelog->suggested_ddl[CHS_CONSTRAIN_ALL_KEYS]));
}

chsink_status chs_changes_open(chsink_stream *stream, chs_session *session,
                               const chsink_stream_options *options, chsink_error *error) {
    if (options->changes == 0) return CHSINK_OK;
    chs_typed_stream *typed = &stream->typed;
    CHS_TRY(chs_changelog_load(session, stream->table, &typed->changelog, error));
    unsigned updates = options->changes & (1U << CHSINK_UPDATE_BEFORE | 1U << CHSINK_UPDATE_AFTER);
    if (chs_engine_kind_is_additive(typed->changelog.engine) &&
        updates == 1U << CHSINK_UPDATE_AFTER)
        return reject_unpaired_update(stream, error);
    CHS_TRY(accept_changes(stream, session, options->changes | 1U << CHSINK_INSERT, error));
    if (!options->resumed) CHS_TRY(check_relocating_rows(stream, session, error));
    typed->pairing.remaining_unpaired_count = options->resumed ? MAX_UNPAIRED_UPDATES : 0;
    set_encoder_options(stream);
    return CHSINK_OK;
}

/* Keeps the current analysis after a failure, because the encoder borrows from it. */
static chsink_status attempt_reload(chs_session *session, void *context, chsink_error *error) {
    chsink_stream *stream = context;
    chs_changelog loaded = {0};
    chsink_status status = chs_changelog_load(session, stream->table, &loaded, error);
    if (status == CHSINK_OK) {
        chs_changelog previous = stream->typed.changelog;
        stream->typed.changelog = loaded;
        loaded = previous;
        set_encoder_options(stream);
    }
    chs_changelog_free(&loaded);
    return status == CHSINK_OK ? chs_check_changes(stream, stream->typed.accepted_changes, error)
                               : status;
}

chsink_status chs_changes_reload(chsink_stream *stream, chsink_error *error) {
    stream->typed.checked_binding_id = 0;
    if (stream->typed.changelog.engine != CHS_ENGINE_SUMMING) return CHSINK_OK;
    return chs_runtime_retry(stream->runtime, "Checking the table", attempt_reload, stream, error);
}

typedef struct accept_request {
    chsink_stream *stream;
    unsigned changes;
} accept_request;

static chsink_status attempt_accept(chs_session *session, void *context, chsink_error *error) {
    return accept_changes(((accept_request *)context)->stream, session,
                          ((accept_request *)context)->changes, error);
}

/* FINAL merges across partitions, so a table that cannot delete may keep the old row in another. */
static bool needs_update_before(const chsink_stream *stream) {
    const chs_changelog *changelog = &stream->typed.changelog;
    const chsink_config *config = stream->runtime->config;
    if (chs_engine_kind_is_additive(changelog->engine)) return true;
    bool can_delete = changelog->deleted_column != NULL && !config->should_ignore_deletes;
    return !config->has_immutable_key_columns &&
           (can_delete ? changelog->non_primary_key_column : changelog->relocating_column).size > 0;
}

static chsink_status check_update_pairing(chsink_stream *stream, const uint8_t *changes,
                                          size_t row_count, chsink_error *error) {
    chs_typed_stream *typed = &stream->typed;
    for (size_t i = 0; i < row_count && !typed->pairing.has_seen_update_before; i++) {
        typed->pairing.has_seen_update_before = changes[i] == CHSINK_UPDATE_BEFORE;
        if (changes[i] == CHSINK_UPDATE_AFTER && typed->pairing.remaining_unpaired_count-- == 0)
            return reject_unpaired_update(stream, error);
    }
    return CHSINK_OK;
}

static size_t count_fields(const chs_encoder_input *input) {
    return input->arrow_schema != NULL ? (size_t)input->arrow_schema->n_children
                                       : input->field_count;
}

chsink_status chs_changes_validate(chsink_stream *stream, const chs_encoder_input *input,
                                   size_t row_count, chsink_error *error) {
    const uint8_t *changes = input->changes;
    chs_typed_stream *typed = &stream->typed;
    unsigned seen_changes = 0;
    for (size_t i = 0; changes != NULL && i < row_count; i++) {
        if (changes[i] > CHSINK_DELETE)
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "changes[%zu] is %d, which is not a chsink_change (0 to 3).", i,
                            changes[i]);
        seen_changes |= 1U << changes[i];
    }
    if (((seen_changes | typed->accepted_changes) & ~(1U << CHSINK_INSERT)) == 0) return CHSINK_OK;
    if (typed->accepted_changes == 0)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "%s got an update or a delete, but its stream was opened for appends only.",
                        stream->table->qualified_name);
    if ((seen_changes & ~typed->accepted_changes) != 0)
        CHS_TRY(chs_runtime_retry(stream->runtime, "Checking the table", attempt_accept,
                                  &(accept_request){stream, seen_changes | typed->accepted_changes},
                                  error));
    uint64_t binding_id = chs_encoder_get_binding_id(typed->encoder);
    if (binding_id != typed->checked_binding_id && count_fields(input) > 0)
        CHS_TRY(chs_check_changed_columns(stream, error));
    typed->checked_binding_id = binding_id;
    if (changes == NULL || !needs_update_before(stream)) return CHSINK_OK;
    return check_update_pairing(stream, changes, row_count, error);
}

static chsink_status query_max_version(chs_session *session, void *context, chsink_error *error) {
    chsink_stream *stream = context;
    chsink_result *result = NULL;
    /* Reinterpreting a DateTime64(9) yields its nanoseconds. */
    CHS_TRY(query_version_column(
        stream, session, "WITH max(",
        ") AS chsink_max_version SELECT multiIf(toFloat64(chsink_max_version) < 0, 0, "
        "toFloat64(chsink_max_version) > 9e18, 9000000000000000000, "
        "reinterpretAsUInt64(reinterpretAsFixedString(chsink_max_version)))",
        "", "New versions must start above those in the table", &result, error));
    stream->typed.next_version = (uint64_t)chs_result_get_int(result, 0, 0);
    chsink_result_free(result);
    return CHSINK_OK;
}

/*
 * Another writer may still be committing rows that an earlier attempt staged. So each start is
 * recorded as the name of an empty file, which the next start exceeds and removes.
 */
static chsink_status start_above_staged(const chs_writer *writer, uint64_t *start,
                                        chsink_error *error) {
    chs_files files = writer->runtime->files;
    const char *directory = writer->runtime->config->staging_dir;
    chs_buffer path = {0};
    chs_string_list starts = {0};
    chsink_status status =
        chs_files_list(files, chs_format_path(&path, directory, "versions"), &starts, error);
    for (size_t i = 0; i < chs_string_list_get_count(&starts); i++) {
        uint64_t earlier_start = strtoull(chs_string_list_get(&starts, i), NULL, 10);
        if (earlier_start + VERSION_GAP > *start) *start = earlier_start + VERSION_GAP;
    }
    /* Parallel writers can compute the same start, and some object stores limit writes per name. */
    const char *attempt = chs_stager_get_attempt(writer->stager)->text;
    if (status == CHSINK_OK)
        status = chs_files_write(
            files, chs_format_path(&path, directory, "versions/%" PRIu64 "-%s", *start, attempt),
            &(chsink_bytes){"", 0}, 1, error);
    for (size_t i = 0; status == CHSINK_OK && i < chs_string_list_get_count(&starts); i++)
        status = chs_files_remove(
            files,
            chs_format_path(&path, directory, "versions/%s", chs_string_list_get(&starts, i)),
            error);
    chs_string_list_free(&starts);
    chs_buffer_free(&path);
    return status;
}

chsink_status chs_changes_start_versions(chsink_stream *stream, const chs_encoder_input *input,
                                         chsink_error *error) {
    chs_typed_stream *typed = &stream->typed;
    chs_changelog *changelog = &typed->changelog;
    /* An input without fields is one whose rows name their own fields. */
    if (typed->next_version != 0 || changelog->engine != CHS_ENGINE_REPLACING ||
        changelog->version_column == NULL || count_fields(input) == 0 ||
        chs_encoder_has_field_for(typed->encoder, changelog->version_column))
        return CHSINK_OK;
    if (!changelog->has_wide_version &&
        (changelog->has_clock_version || typed->accepted_changes == 1U << CHSINK_INSERT))
        return CHSINK_OK;
    if (!changelog->has_wide_version)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "The version column %s.%s is too narrow for the sink's versions, and the "
                        "input has none of its own. Use this table instead: %s",
                        stream->table->qualified_name, changelog->version_column,
                        chs_buffer_get_string(&changelog->wide_version_ddl));
    if (changelog->is_version_in_key)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "The version column %s.%s is part of the sorting, partition or sharding "
                        "key, so the sink's versions would keep rows from being replaced. Use this "
                        "table instead: %s",
                        stream->table->qualified_name, changelog->version_column,
                        chs_buffer_get_string(&changelog->suggested_ddl[CHS_CONSTRAIN_NO_KEY]));

    CHS_TRY(chs_runtime_retry(stream->runtime, "Reading the highest version", query_max_version,
                              stream, error));
    if (typed->next_version >= UINT64_C(9000000000000000000))
        return chs_fail(
            error, CHSINK_ERR_SCHEMA,
            "%s.%s holds a version of 9e18 or more, so the sink cannot generate higher ones.",
            stream->table->qualified_name, changelog->version_column);
    uint64_t now_ns = (uint64_t)chs_read_clock_ns(CLOCK_REALTIME);
    typed->next_version += VERSION_GAP;
    if (typed->next_version < now_ns) typed->next_version = now_ns;
    if (!chs_config_is_staged(stream->runtime->config)) return CHSINK_OK;
    return start_above_staged(stream->writer, &typed->next_version, error);
}
