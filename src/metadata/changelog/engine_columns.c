#include "metadata/changelog/engine_columns.h"

#include "metadata/definition/key_analysis.h"

static chs_schema_column get_column(const chs_definition *table, const char *name) {
    return chs_column_list_get(table->columns, chs_column_list_find(table->columns, name));
}

/* Sets `*role_column` to a copy of `name`, unless the sink cannot write that column. */
static void assign_column(const chs_definition *table, const char *name, char **role_column,
                          chs_changelog *changelog) {
    size_t index = chs_column_list_find(table->columns, name);
    if (index == SIZE_MAX || chs_column_list_is_computed(table->columns, index)) return;
    *role_column = chs_copy_to_string(chs_string_to_bytes(name));
    changelog->unsupported_reason.has_failed |= *role_column == NULL;
}

/* Whether `expression` reads the server's clock and no column, as now() does. */
static bool is_clock_expression(const chs_definition *table, const char *expression) {
    bool reads_clock = false;
    chs_sql_lexer lexer = chs_make_sql_lexer(expression);
    while (chs_sql_lexer_next(&lexer)) {
        if (lexer.token.kind != CHS_SQL_FUNCTION && lexer.token.kind != CHS_SQL_NAME) continue;
        reads_clock |= chs_has_prefix_ignoring_case(lexer.token.text, "now") ||
                       chs_has_prefix_ignoring_case(lexer.token.text, "today") ||
                       chs_has_prefix_ignoring_case(lexer.token.text, "current_timestamp");
    }
    chs_string_list columns = {0};
    chs_add_named_columns(table, expression, &columns);
    bool is_clock =
        reads_clock && chs_string_list_get_count(&columns) == 0 && !columns.pointers.has_failed;
    chs_string_list_free(&columns);
    return is_clock;
}

static void assign_version(const chs_definition *table, const char *name,
                           chs_changelog *changelog) {
    chs_schema_column column = get_column(table, name);
    const char *type = column.type_name;
    assign_column(table, name, &changelog->version_column, changelog);
    changelog->has_wide_version =
        changelog->version_column != NULL &&
        (strstr(type, "Int64") != NULL || strstr(type, "Int128") != NULL ||
         strstr(type, "Int256") != NULL || strstr(type, "DateTime64(9") != NULL);
    changelog->has_version_default = *column.default_expression != '\0';
    changelog->has_clock_version = changelog->engine == CHS_ENGINE_REPLACING &&
                                   is_clock_expression(table, column.default_expression);
    if (changelog->version_column == NULL && !changelog->has_clock_version)
        chs_buffer_printf(&changelog->unsupported_reason,
                          "its version column %s cannot be written, so a change may not replace "
                          "its row",
                          name);
}

static void check_coalesced_columns(const chs_definition *table, const chs_string_list *listed,
                                    chs_changelog *changelog) {
    chs_string_list key_columns = {0};
    chs_add_named_columns(table, table->sorting_key, &key_columns);
    chs_add_named_columns(table, table->partition_key, &key_columns);
    for (size_t i = 0;
         chs_string_list_get_count(listed) > 0 && i < chsink_result_rows(table->columns); i++) {
        chs_schema_column column = chs_column_list_get(table->columns, i);
        if (column.default_kind <= CHS_COLUMN_DEFAULT &&
            !chs_string_list_contains(listed, column.name) &&
            !chs_string_list_contains(&key_columns, column.name))
            chs_string_list_add(&changelog->sums.unsummed, column.name);
    }
    changelog->unsupported_reason.has_failed |= key_columns.pointers.has_failed;
    chs_string_list_free(&key_columns);
}

static void find_sums(const chs_definition *table, const chs_string_list *listed,
                      chs_changelog *changelog) {
    chs_summed_columns_find(&changelog->sums, table, listed);
    const chs_string_list *negated = &changelog->sums.negated;
    if (chs_string_list_get_count(negated) == 0)
        chs_buffer_append_string(&changelog->unsupported_reason,
                                 "it sums no column that a retraction could negate");
    for (size_t i = 0;
         changelog->unsupported_reason.size == 0 && i < chs_string_list_get_count(negated); i++)
        if (get_column(table, chs_string_list_get(negated, i)).default_kind ==
            CHS_COLUMN_MATERIALIZED)
            chs_buffer_printf(
                &changelog->unsupported_reason,
                "it sums the MATERIALIZED column %s, which a retraction cannot negate",
                chs_string_list_get(negated, i));
}

static void assign_delete_column(const chs_definition *table, const char *name,
                                 chs_changelog *changelog) {
    chs_buffer *reason = &changelog->unsupported_reason;
    if (chs_engine_kind_is_additive(changelog->engine)) {
        chs_buffer_printf(reason, "sink.delete-column does not apply to a %s", table->engine);
    } else if (changelog->deleted_column != NULL) {
        if (strcmp(changelog->deleted_column, name) != 0)
            chs_buffer_printf(reason, "sink.delete-column is %s, but its is_deleted column is %s",
                              name, changelog->deleted_column);
    } else {
        assign_column(table, name, &changelog->deleted_column, changelog);
        if (changelog->deleted_column == NULL)
            chs_buffer_printf(reason,
                              "sink.delete-column is %s, but it has no such writable column", name);
    }
}

void chs_find_engine_columns(const chs_definition *table, const char *delete_column,
                             chs_changelog *changelog) {
    chs_buffer *reason = &changelog->unsupported_reason;
    changelog->engine = chs_get_engine_kind(table);
    if (changelog->engine == CHS_ENGINE_OTHER) {
        chs_buffer_printf(reason, "its engine is %s, which replaces no rows", table->engine);
        return;
    }
    chs_string_list arguments = {0};
    chs_definition_get_argument_columns(table, &arguments);
    size_t count = chs_string_list_get_count(&arguments);
    const char *first = count > 0 ? chs_string_list_get(&arguments, 0) : "";
    const char *second = count > 1 ? chs_string_list_get(&arguments, 1) : "";
    if (changelog->engine == CHS_ENGINE_REPLACING) {
        if (count > 0) assign_version(table, first, changelog);
        assign_column(table, second, &changelog->deleted_column, changelog);
    } else if (changelog->engine == CHS_ENGINE_COALESCING) {
        check_coalesced_columns(table, &arguments, changelog);
    } else if (changelog->engine == CHS_ENGINE_SUMMING) {
        find_sums(table, &arguments, changelog);
    } else {
        if (count > 1) assign_version(table, second, changelog);
        assign_column(table, first, &changelog->sign_column, changelog);
        if (changelog->sign_column == NULL && reason->size == 0)
            chs_buffer_printf(reason, "its sign column %s cannot be written", first);
    }
    if (delete_column != NULL && reason->size == 0)
        assign_delete_column(table, delete_column, changelog);
    reason->has_failed |= arguments.pointers.has_failed;
    chs_string_list_free(&arguments);
}
