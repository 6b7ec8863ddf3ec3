#include "metadata/changelog/changelog.h"

#include <stdlib.h>

#include "metadata/changelog/engine_columns.h"
#include "metadata/definition/key_analysis.h"
#include "metadata/table_schema.h"
#include "types/sql.h"

static bool is_column_named(const char *column_or_null, const char *name) {
    return column_or_null != NULL && strcmp(column_or_null, name) == 0;
}

bool chs_changelog_is_engine_column(const chs_changelog *changelog, const char *column) {
    return is_column_named(changelog->version_column, column) ||
           is_column_named(changelog->deleted_column, column) ||
           is_column_named(changelog->sign_column, column);
}

/* A VersionedCollapsingMergeTree appends its version to its sorting key. */
static bool is_collapsing_version(const chs_changelog *changelog, const char *column) {
    return changelog->engine == CHS_ENGINE_VERSIONED_COLLAPSING &&
           is_column_named(changelog->version_column, column);
}

/* Returns the role of a column whose value differs between a row and its next change, or NULL. */
static const char *get_changing_role(const chs_changelog *changelog, const char *column) {
    if (is_column_named(changelog->deleted_column, column)) return "is_deleted";
    if (is_column_named(changelog->sign_column, column)) return "sign";
    if (chs_string_list_contains(&changelog->sums.negated, column)) return "summed";
    return is_column_named(changelog->version_column, column) &&
                   !is_collapsing_version(changelog, column)
               ? "version"
               : NULL;
}

static void check_engine_columns(const chs_key_analysis *key, chs_changelog *changelog) {
    for (size_t i = 0; i < chs_string_list_get_count(&key->columns); i++) {
        const char *name = chs_string_list_get(&key->columns, i);
        const char *role = get_changing_role(changelog, name);
        changelog->is_version_in_key |= is_column_named(changelog->version_column, name);
        if (changelog->unsupported_reason.size == 0 && role != NULL)
            chs_buffer_printf(&changelog->unsupported_reason,
                              "its %s column %s is part of its sorting, partition or sharding key, "
                              "so merges would not replace a row with its next version",
                              role, name);
    }
}

/* Whether the sorting key has toDate(x), and the partition key is a calendar unit of that x. */
static bool is_partitioned_by_sorted_date(const chs_definition *table) {
    static const char *const functions[] = {"toDate(",   "toYYYYMMDD(",     "toMonday(",
                                            "toYYYYMM(", "toStartOfMonth(", "toYear("};
    const char *arguments = NULL;
    for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++)
        if (chs_has_prefix(table->partition_key, functions[i]))
            arguments = table->partition_key + strlen(functions[i]);
    for (const char *date = table->sorting_key;
         arguments != NULL && (date = strstr(date, functions[0])) != NULL; date++)
        if (chs_has_prefix(date + strlen(functions[0]), arguments)) return true;
    return false;
}

static void find_moving_partition_column(const chs_definition *table,
                                         const chs_string_list *primary_key,
                                         const chs_string_list *sorting_columns,
                                         chs_changelog *changelog) {
    if (is_partitioned_by_sorted_date(table)) return;
    chs_string_list columns = {0};
    chs_add_named_columns(table, table->partition_key, &columns);
    chs_buffer *result = &changelog->moving_partition_column;
    for (size_t i = 0; result->size == 0 && i < chs_string_list_get_count(&columns); i++) {
        const char *name = chs_string_list_get(&columns, i);
        size_t column = chs_column_list_find(table->columns, name);
        if (chs_string_list_contains(primary_key, name) ||
            chs_string_list_contains(sorting_columns, name))
            continue;
        if (chs_column_list_is_computed(table->columns, column))
            chs_add_named_columns(
                table, chs_column_list_get(table->columns, column).default_expression, &columns);
        else
            chs_buffer_append_string(result, name);
    }
    result->has_failed |= columns.pointers.has_failed;
    chs_string_list_free(&columns);
}

/* `key` holds the sharding and sorting keys, and not yet the partition key. */
static void find_relocating_column(const chs_definition *table, const chs_key_analysis *key,
                                   const chs_string_list *primary_key, chs_changelog *changelog) {
    for (size_t i = 0;
         changelog->relocating_column.size == 0 && i < chs_string_list_get_count(&key->columns);
         i++) {
        const char *name = chs_string_list_get(&key->columns, i);
        size_t column = chs_column_list_find(table->columns, name);
        if (!chs_string_list_contains(primary_key, name) &&
            !is_column_named(changelog->deleted_column, name) &&
            !is_collapsing_version(changelog, name) &&
            (column == SIZE_MAX || !chs_column_list_is_computed(table->columns, column)))
            chs_buffer_append_string(&changelog->relocating_column, name);
    }
}

static void analyze_keys(const chs_definition *table, const chs_key_analysis *key,
                         const chs_string_list *primary_key, const chs_string_list *sorting_columns,
                         chs_changelog *changelog) {
    for (size_t i = 0; i < chs_string_list_get_count(&key->columns); i++) {
        const char *name = chs_string_list_get(&key->columns, i);
        size_t column = chs_column_list_find(table->columns, name);
        if (column != SIZE_MAX && chs_column_list_is_computed(table->columns, column)) continue;
        if (is_collapsing_version(changelog, name)) continue;
        chs_string_list_add(&changelog->key_columns, name);
        if (changelog->non_primary_key_column.size == 0 &&
            !chs_string_list_contains(primary_key, name))
            chs_buffer_append_string(&changelog->non_primary_key_column, name);
    }
    if (changelog->unsupported_reason.size == 0 && key->nondeterminism_reason.size > 0)
        chs_buffer_printf(
            &changelog->unsupported_reason, "one of its keys is not deterministic: %.*s",
            (int)key->nondeterminism_reason.size, (const char *)key->nondeterminism_reason.data);
    for (size_t i = 0;
         changelog->unsupported_reason.size == 0 && i < chs_string_list_get_count(primary_key); i++)
        if (!chs_string_list_contains(sorting_columns, chs_string_list_get(primary_key, i)))
            chs_buffer_printf(&changelog->unsupported_reason,
                              "its ORDER BY lacks the primary key's column %s, so different rows "
                              "would replace each other",
                              chs_string_list_get(primary_key, i));
}

/* Maps `declared` to the table's column names, which may differ in case and underscores. */
static chsink_status find_primary_key(chs_table *table, const chs_string_list *declared,
                                      chs_string_list *columns, chsink_error *error) {
    chs_schema *schema = chs_table_acquire_schema(table);
    const char *missing_name = NULL;
    for (size_t i = 0; missing_name == NULL && i < chs_string_list_get_count(declared); i++) {
        const chs_schema_column *column =
            chs_schema_match_field(schema, chs_string_list_get(declared, i));
        if (column != NULL)
            chs_string_list_add(columns, column->name);
        else
            missing_name = chs_string_list_get(declared, i);
    }
    chs_schema_release(schema);
    if (missing_name == NULL) return chs_string_list_get_status(columns, error);
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "The primary key names %s, but %s has no such column.", missing_name,
                    table->qualified_name);
}

/* ORDER BY (toDate(ts), id) has no table key: it can store an id once for each day. */
static void find_table_key(const chs_definition *table, const chs_string_list *sorting_columns,
                           chs_changelog *changelog) {
    chs_key_analysis sorting = {0};
    chs_key_analysis_add_expression(&sorting, table, table->sorting_key);
    bool has_only_plain_columns = true;
    for (size_t i = 0; has_only_plain_columns && i < chs_string_list_get_count(&sorting.columns);
         i++)
        has_only_plain_columns =
            chs_string_list_contains(sorting_columns, chs_string_list_get(&sorting.columns, i)) ||
            is_collapsing_version(changelog, chs_string_list_get(&sorting.columns, i));
    chs_string_list_add_all(
        has_only_plain_columns ? &changelog->table_key : &changelog->inferred_key, sorting_columns);
    changelog->table_key.pointers.has_failed |=
        sorting.columns.pointers.has_failed || sorting.nondeterminism_reason.has_failed;
    chs_key_analysis_free(&sorting);
}

/* A primary key that defaults to the ORDER BY may include the version or is_deleted column. */
static void build_suggested_ddl(const chs_definition *table, const chs_definition *distributed,
                                const chs_string_list *primary_key, chs_changelog *changelog) {
    chs_string_list row_key = {0};
    for (size_t i = 0; i < chs_string_list_get_count(primary_key); i++) {
        const char *name = chs_string_list_get(primary_key, i);
        if (!chs_changelog_is_engine_column(changelog, name)) chs_string_list_add(&row_key, name);
    }
    chs_changelog_tables tables = {
        table, distributed, &row_key,
        changelog->engine == CHS_ENGINE_REPLACING ? changelog->version_column : NULL,
        changelog->deleted_column};
    for (chs_key_constraint i = 0; i < CHS_KEY_CONSTRAINT_COUNT; i++) {
        chs_append_changelog_ddl(&tables, i, &changelog->suggested_ddl[i]);
        changelog->unsupported_reason.has_failed |=
            row_key.pointers.has_failed || changelog->suggested_ddl[i].has_failed;
    }
    tables.version_column = NULL;
    chs_append_changelog_ddl(&tables, CHS_CONSTRAIN_NO_KEY, &changelog->wide_version_ddl);
    changelog->unsupported_reason.has_failed |= changelog->wide_version_ddl.has_failed;
    chs_string_list_free(&row_key);
}

static void find_sorting_columns(const chs_definition *table, const chs_changelog *changelog,
                                 chs_string_list *columns) {
    chs_string_list plain_columns = {0};
    chs_add_plain_key_columns(table->sorting_key, &plain_columns);
    for (size_t i = 0; i < chs_string_list_get_count(&plain_columns); i++)
        if (!is_collapsing_version(changelog, chs_string_list_get(&plain_columns, i)))
            chs_string_list_add(columns, chs_string_list_get(&plain_columns, i));
    columns->pointers.has_failed |= plain_columns.pointers.has_failed;
    chs_string_list_free(&plain_columns);
}

/* `key` already holds the sharding key, if there is one. */
static chsink_status analyze_storage_table(const chs_definition *table,
                                           const chs_definition *distributed,
                                           chs_string_list *primary_key, chs_key_analysis *key,
                                           chs_changelog *changelog, chsink_error *error) {
    chs_string_list sorting_columns = {0};
    find_sorting_columns(table, changelog, &sorting_columns);
    chs_key_analysis_add_expression(key, table, table->sorting_key);
    if (chs_string_list_get_count(primary_key) == 0)
        chs_string_list_add_all(primary_key, &sorting_columns);
    if (changelog->engine != CHS_ENGINE_OTHER) {
        find_relocating_column(table, key, primary_key, changelog);
        find_moving_partition_column(table, primary_key, &sorting_columns, changelog);
        chs_key_analysis_add_expression(key, table, table->partition_key);
        check_engine_columns(key, changelog);
        analyze_keys(table, key, primary_key, &sorting_columns, changelog);
        if (key->nondeterminism_reason.size == 0)
            find_table_key(table, &sorting_columns, changelog);
    }
    build_suggested_ddl(table, distributed, primary_key, changelog);
    chsink_status status = chs_key_analysis_get_status(key, error);
    if (status == CHSINK_OK) status = chs_summed_columns_get_status(&changelog->sums, error);
    if (sorting_columns.pointers.has_failed || primary_key->pointers.has_failed ||
        changelog->key_columns.pointers.has_failed || changelog->table_key.pointers.has_failed ||
        changelog->non_primary_key_column.has_failed || changelog->relocating_column.has_failed ||
        changelog->inferred_key.pointers.has_failed ||
        changelog->moving_partition_column.has_failed || changelog->unsupported_reason.has_failed)
        status = chs_fail_no_memory(error);
    chs_string_list_free(&sorting_columns);
    return status;
}

chsink_status chs_changelog_load(chs_session *session, chs_table *table, chs_changelog *changelog,
                                 chsink_error *error) {
    chs_changelog_free(changelog);
    chs_definition target = {0};
    chs_definition shard = {0};
    const chs_definition *storage = &target;
    chs_key_analysis key = {0};
    chs_string_list primary_key = {0};
    chs_table_ref ref = {NULL, table->database, table->name};
    chsink_status status =
        find_primary_key(table, &chs_session_get_config(session)->primary_key, &primary_key, error);
    if (status == CHSINK_OK) status = chs_definition_load(session, ref, &target, error);
    if (status == CHSINK_OK && chs_engine_is(&target, "Distributed")) {
        chs_key_analysis_add_expression(&key, &target, chs_definition_get_sharding_key(&target));
        status =
            chs_definition_load(session, chs_definition_get_shard_table(&target), &shard, error);
        storage = &shard;
    }
    if (status == CHSINK_OK) {
        chs_find_engine_columns(storage, chs_session_get_config(session)->delete_column, changelog);
        status = analyze_storage_table(storage, storage == &shard ? &target : NULL, &primary_key,
                                       &key, changelog, error);
    } else if (storage == &shard && (status == CHSINK_ERR_SERVER || status == CHSINK_ERR_SCHEMA)) {
        chs_buffer_printf(&changelog->unsupported_reason,
                          "the sink cannot read its shards' definition. %s", error->message);
        status = chs_buffer_get_status(&changelog->unsupported_reason, error);
    }
    chs_string_list_free(&primary_key);
    chs_key_analysis_free(&key);
    chs_definition_free(&shard);
    chs_definition_free(&target);
    return status;
}

void chs_changelog_free(chs_changelog *changelog) {
    free(changelog->version_column);
    free(changelog->deleted_column);
    free(changelog->sign_column);
    chs_summed_columns_free(&changelog->sums);
    chs_string_list_free(&changelog->inferred_key);
    chs_buffer_free(&changelog->moving_partition_column);
    chs_string_list_free(&changelog->key_columns);
    chs_string_list_free(&changelog->table_key);
    chs_buffer_free(&changelog->non_primary_key_column);
    chs_buffer_free(&changelog->relocating_column);
    chs_buffer_free(&changelog->unsupported_reason);
    for (size_t i = 0; i < CHS_KEY_CONSTRAINT_COUNT; i++)
        chs_buffer_free(&changelog->suggested_ddl[i]);
    chs_buffer_free(&changelog->wide_version_ddl);
    *changelog = (chs_changelog){0};
}

chsink_status chs_changelog_check_changes(chs_changelog *changelog, const char *table_name,
                                          unsigned changes, chsink_error *error) {
    bool has_deletes = (changes & CHS_RETRACTION_CHANGES) != 0;
    const char *reason = chs_buffer_get_string(&changelog->unsupported_reason);
    if (*reason == '\0' && has_deletes && changelog->deleted_column == NULL &&
        !chs_engine_kind_is_additive(changelog->engine))
        reason = "it has no is_deleted column. Set sink.delete-column to a column that flags "
                 "deletes, or sink.ignore-delete=true to discard them";
    if (*reason == '\0' || (changes & ~(1U << CHSINK_INSERT)) == 0) return CHSINK_OK;
    const char *ddl = chs_buffer_get_string(&changelog->suggested_ddl[CHS_CONSTRAIN_NO_KEY]);
    return chs_fail(error, CHSINK_ERR_SCHEMA, "%s cannot take %s, because %s.%s%s", table_name,
                    has_deletes ? "updates and deletes" : "updates", reason,
                    *ddl != '\0' ? " This table definition can take them: " : "", ddl);
}
