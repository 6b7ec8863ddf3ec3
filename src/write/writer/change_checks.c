#include "write/writer/change_checks.h"

#include "metadata/table_schema.h"
#include "write/encode/negation.h"

#define IMMUTABLE_ADVICE                                                                           \
    "If it never changes for a primary key, set sink.immutable-key-columns=true."

/* A dead letter's replay is deliberate, and an explicit at-least-once accepts the risk. */
static chsink_status check_guarantee(chsink_stream *stream, chsink_error *error) {
    const chsink_config *config = stream->runtime->config;
    if (config->guarantee == CHS_EXACTLY_ONCE || stream->tracking.replay.current_id != NULL)
        return CHSINK_OK;
    chs_error_set(error, CHSINK_ERR_CONFIG,
                  "%s counts each row and each retraction, so a change that is repeated after a "
                  "failure would count twice. Set sink.delivery-guarantee=exactly-once, which in a "
                  "streaming Flink job needs checkpoints.",
                  stream->table->qualified_name);
    if (config->guarantee != CHS_AT_LEAST_ONCE ||
        chs_pairs_find_value(&config->explicit_options, "sink.delivery-guarantee") == NULL)
        return CHSINK_ERR_CONFIG;
    if (stream->typed.accepted_changes <= 1U << CHSINK_INSERT)
        chs_log_warning(&stream->runtime->report, "%s", error->message);
    return CHSINK_OK;
}

static chsink_status check_additive_changes(chsink_stream *stream, chsink_error *error) {
    const char *table_name = stream->table->qualified_name;
    if (stream->runtime->config->should_ignore_deletes)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "sink.ignore-delete does not apply to %s: its engine replaces no row, so a "
                        "key that is inserted again would count twice.",
                        table_name);
    CHS_TRY(check_guarantee(stream, error));
    if (stream->typed.changelog.sums.keeps_zero_rows &&
        stream->typed.accepted_changes <= 1U << CHSINK_INSERT)
        chs_log_warning(&stream->runtime->report,
                        "%s sums a Nullable, a map or an aggregate function column, so a deleted "
                        "key keeps a row of zeros. Filter those rows in queries.",
                        table_name);
    return CHSINK_OK;
}

/* Among equal versions, FINAL prefers the last partition to the last row that arrived. */
static chsink_status check_partition_key(chsink_stream *stream, chsink_error *error) {
    chs_changelog *changelog = &stream->typed.changelog;
    if (changelog->moving_partition_column.size == 0 ||
        stream->runtime->config->has_immutable_key_columns)
        return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "%s is partitioned by %s, which is in neither the primary key nor the ORDER "
                    "BY. Its engine orders a key's rows only within a partition, so FINAL could "
                    "return the old row after that value changes. " IMMUTABLE_ADVICE
                    " Otherwise use this table: %s",
                    stream->table->qualified_name,
                    chs_buffer_get_string(&changelog->moving_partition_column),
                    chs_buffer_get_string(&changelog->wide_version_ddl));
}

/* `reason` says why the sink cannot replace a row whose sorting key or shard changes. */
static chsink_status check_fixed_location(chsink_stream *stream, const char *reason,
                                          chsink_error *error) {
    chs_buffer *column = &stream->typed.changelog.relocating_column;
    if (column->size == 0 || stream->runtime->config->has_immutable_key_columns) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "%s sorts or shards by %s, which is not in the primary key. When that value "
                    "changes, %s. " IMMUTABLE_ADVICE,
                    stream->table->qualified_name, chs_buffer_get_string(column), reason);
}

chsink_status chs_check_changes(chsink_stream *stream, unsigned changes, chsink_error *error) {
    chs_changelog *changelog = &stream->typed.changelog;
    bool should_ignore_deletes = stream->runtime->config->should_ignore_deletes;
    if (changes == 1U << CHSINK_INSERT) return CHSINK_OK;
    CHS_TRY(chs_changelog_check_changes(
        changelog, stream->table->qualified_name,
        should_ignore_deletes ? changes & ~CHS_RETRACTION_CHANGES : changes, error));
    if (chs_engine_kind_is_additive(changelog->engine))
        CHS_TRY(check_additive_changes(stream, error));
    if (should_ignore_deletes && changelog->engine != CHS_ENGINE_OTHER)
        CHS_TRY(check_fixed_location(stream, "sink.ignore-delete would keep the old row", error));
    if (changelog->engine == CHS_ENGINE_COALESCING)
        CHS_TRY(check_fixed_location(stream, "a partial update would start a second row", error));
    bool is_ordered_by_arrival =
        changelog->version_column == NULL && changelog->engine != CHS_ENGINE_SUMMING;
    return is_ordered_by_arrival ? check_partition_key(stream, error) : CHSINK_OK;
}

static const char *find_written_column(const chsink_stream *stream,
                                       const chs_string_list *columns) {
    for (size_t i = 0; i < chs_string_list_get_count(columns); i++)
        if (chs_encoder_has_field_for(stream->typed.encoder, chs_string_list_get(columns, i)))
            return chs_string_list_get(columns, i);
    return NULL;
}

static chsink_status check_summed_defaults(chsink_stream *stream, chsink_error *error) {
    const chs_string_list *columns = &stream->typed.changelog.sums.negated;
    chs_schema *schema = chs_table_acquire_schema(stream->table);
    chsink_status status = CHSINK_OK;
    for (size_t i = 0; status == CHSINK_OK && i < chs_string_list_get_count(columns); i++) {
        const chs_schema_column *column =
            chs_schema_find_column(schema, chs_string_list_get(columns, i));
        if (column != NULL && chs_has_nonzero_default(column) &&
            !chs_encoder_has_field_for(stream->typed.encoder, column->name))
            status = chs_fail(error, CHSINK_ERR_SCHEMA,
                              "%s sums the column %s, whose DEFAULT a retraction cannot negate. "
                              "Add that column to the input.",
                              stream->table->qualified_name, column->name);
    }
    chs_schema_release(schema);
    return status;
}

static chsink_status check_merged_columns(chsink_stream *stream, chsink_error *error) {
    const chs_summed_columns *sums = &stream->typed.changelog.sums;
    const char *column = find_written_column(stream, &sums->irreversible);
    if (column != NULL)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "%s aggregates the column %s in a way that a retraction cannot undo. "
                        "Remove it from the input, or make it a plain number.",
                        stream->table->qualified_name, column);
    column = stream->runtime->config->has_immutable_key_columns
                 ? NULL
                 : find_written_column(stream, &sums->unsummed);
    if (column != NULL)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "%s neither sorts by the column %s nor merges its values, so an update "
                        "would keep the old value. " IMMUTABLE_ADVICE
                        " Otherwise add it to the ORDER BY.",
                        stream->table->qualified_name, column);
    return check_summed_defaults(stream, error);
}

/* An old and a new row with the same version would cancel each other. */
static chsink_status check_collapsing_version(chsink_stream *stream, chsink_error *error) {
    const chs_changelog *changelog = &stream->typed.changelog;
    if (stream->typed.options.version_column != NULL ||
        chs_encoder_has_field_for(stream->typed.encoder, changelog->version_column))
        return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "%s needs a different version for each state of a row, but the input has no "
                    "field for %s, and the sink %s.",
                    stream->table->qualified_name, changelog->version_column,
                    changelog->has_wide_version
                        ? "has left it to its DEFAULT. Declare the expected row kinds"
                        : "can generate versions only in 64 bits. Add the field, or recreate the "
                          "table with that column as UInt64");
}

chsink_status chs_check_changed_columns(chsink_stream *stream, chsink_error *error) {
    const chs_changelog *changelog = &stream->typed.changelog;
    if (changelog->engine == CHS_ENGINE_VERSIONED_COLLAPSING)
        return check_collapsing_version(stream, error);
    if (changelog->engine != CHS_ENGINE_REPLACING) return check_merged_columns(stream, error);
    bool has_server_versions =
        changelog->has_clock_version && changelog->version_column != NULL &&
        !changelog->has_wide_version &&
        !chs_encoder_has_field_for(stream->typed.encoder, changelog->version_column);
    return has_server_versions ? check_partition_key(stream, error) : CHSINK_OK;
}
