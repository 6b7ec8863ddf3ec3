#include "metadata/definition/table_definition.h"

#include <stdlib.h>

#include "metadata/definition/function_determinism.h"
#include "types/sql_lexer.h"

/*
 * Splits "Engine(a, 'b', f(c)) ..." into a, b and f(c). An expression keeps the whitespace before
 * it: a sharding key's text is hashed into deduplication tokens, so it must not be normalized.
 */
static void split_arguments(const char *engine_full, chs_string_list *arguments) {
    chs_sql_lexer lexer = chs_make_sql_lexer(engine_full);
    if (!chs_sql_lexer_next(&lexer) || lexer.token.kind != CHS_SQL_FUNCTION) return;
    (void)chs_sql_lexer_accept_symbol(&lexer, '(');
    do {
        const char *start = lexer.cursor;
        chs_sql_token first = chs_sql_lexer_peek(&lexer);
        if (chs_sql_lexer_read_list_item(&lexer).size == 0) continue;
        bool is_single_token = lexer.token.text.data == first.text.data;
        if (is_single_token)
            chs_sql_token_add_to_list(first, arguments);
        else
            chs_string_list_add_bytes(arguments,
                                      (chsink_bytes){start, (size_t)(lexer.cursor - start)});
    } while (chs_sql_lexer_accept_symbol(&lexer, ','));
}

static chsink_status validate_table_rows(const chs_definition *definition, chsink_error *error) {
    const chs_table_ref *ref = &definition->ref;
    if (chsink_result_rows(definition->tables) == 0)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "The table %s.%s does not exist, or the user may not see it. To grant "
                        "access, run: GRANT SHOW ON `%s`.`%s` TO the sink's user.",
                        ref->database, ref->table, ref->database, ref->table);
    /* Engine arguments may differ, since they can name the shard. */
    for (size_t row = 1; row < chsink_result_rows(definition->tables); row++)
        for (size_t column = 0; column < CHS_TABLES_ENGINE_FULL; column++)
            if (strcmp(chs_result_get_string(definition->tables, row, column),
                       chs_result_get_string(definition->tables, 0, column)) != 0)
                return chs_fail(error, CHSINK_ERR_SCHEMA,
                                "The shards of the cluster %s differ in the engine or keys of "
                                "%s.%s. Use the same definition on each shard.",
                                ref->cluster, ref->database, ref->table);
    return CHSINK_OK;
}

chsink_status chs_definition_parse_tables(chs_definition *definition, chsink_error *error) {
    CHS_TRY(validate_table_rows(definition, error));
    const char **fields[] = {&definition->engine,      &definition->partition_key,
                             &definition->sorting_key, &definition->select_query,
                             &definition->engine_full, &definition->create_query,
                             &definition->uuid};
    for (size_t i = 0; i < sizeof fields / sizeof fields[0]; i++)
        *fields[i] = chs_result_get_string(definition->tables, 0, i);
    definition->has_views = chs_result_get_int(definition->tables, 0, CHS_TABLES_HAS_VIEWS) != 0;
    split_arguments(definition->engine_full, &definition->engine_arguments);
    return chs_string_list_get_status(&definition->engine_arguments, error);
}

static bool needs_function_list(const chs_definition *definition) {
    bool is_needed = chs_needs_function_list(definition->partition_key) ||
                     chs_needs_function_list(definition->sorting_key) ||
                     chs_needs_function_list(definition->select_query) ||
                     chs_needs_function_list(chs_definition_get_sharding_key(definition));
    for (size_t row = 0; !is_needed && row < chsink_result_rows(definition->columns); row++)
        is_needed = chs_needs_function_list(
            chs_column_list_get(definition->columns, row).default_expression);
    return is_needed;
}

chsink_status chs_definition_load(chs_session *session, chs_table_ref ref,
                                  chs_definition *definition, chsink_error *error) {
    *definition = (chs_definition){.ref = ref};
    if (*ref.database == '\0' && ref.cluster != NULL)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "The Distributed table's engine has no database argument for its shard "
                        "table %s. Set that argument.",
                        ref.table);
    CHS_TRY(chs_query_table_rows(session, &ref,
                                 "engine, partition_key, sorting_key, as_select, engine_full, "
                                 "create_table_query, uuid, " CHS_ROUTING_HASH
                                 ", notEmpty(dependencies_table)",
                                 "tables", NULL, &definition->tables, error));
    CHS_TRY(chs_definition_parse_tables(definition, error));
    CHS_TRY(chs_query_columns(session, &ref, NULL, &definition->columns, error));
    if (!needs_function_list(definition)) return CHSINK_OK;
    return chs_load_function_list(session, &definition->functions, error);
}

void chs_definition_free(chs_definition *definition) {
    chs_string_list_free(&definition->engine_arguments);
    chsink_result_free(definition->columns);
    chsink_result_free(definition->tables);
    chsink_result_free(definition->functions);
}

bool chs_engine_is(const chs_definition *definition, const char *engine_suffix) {
    size_t size = strlen(definition->engine);
    return size >= strlen(engine_suffix) &&
           strcmp(definition->engine + size - strlen(engine_suffix), engine_suffix) == 0;
}

bool chs_engine_is_shared(const chs_definition *definition) {
    return chs_has_prefix(definition->engine, "Shared");
}

bool chs_engine_is_replicated(const chs_definition *definition) {
    return chs_has_prefix(definition->engine, "Replicated") || chs_engine_is_shared(definition);
}

static int64_t find_setting(const char *engine_full, const char *name) {
    chs_sql_lexer lexer = chs_make_sql_lexer(engine_full);
    if (!chs_sql_lexer_find_keyword(&lexer, "SETTINGS") ||
        !chs_sql_lexer_find_keyword(&lexer, name) || !chs_sql_lexer_accept_symbol(&lexer, '=') ||
        !chs_sql_lexer_next(&lexer))
        return CHS_UNSET;
    /* The value may be quoted. strtoll stops at the end of the token either way. */
    chsink_bytes value = lexer.token.text;
    return chs_has_prefix_ignoring_case(value, "true") ? 1 : strtoll(value.data, NULL, 10);
}

int64_t chs_definition_get_setting(const chs_definition *definition, const char *name) {
    int64_t min_value = INT64_MAX;
    for (size_t shard = 0; shard < chsink_result_rows(definition->tables); shard++) {
        int64_t value = find_setting(
            chs_result_get_string(definition->tables, shard, CHS_TABLES_ENGINE_FULL), name);
        if (value < min_value) min_value = value;
    }
    return min_value;
}

static const char *get_engine_argument(const chs_definition *definition, size_t index) {
    const chs_string_list *arguments = &definition->engine_arguments;
    return index < chs_string_list_get_count(arguments) ? chs_string_list_get(arguments, index)
                                                        : "";
}

chs_table_ref chs_definition_get_shard_table(const chs_definition *definition) {
    return (chs_table_ref){get_engine_argument(definition, 0), get_engine_argument(definition, 1),
                           get_engine_argument(definition, 2)};
}

const char *chs_definition_get_sharding_key(const chs_definition *definition) {
    return get_engine_argument(definition, 3);
}

static void add_inner_table(const chs_definition *view, chs_string_list *target) {
    bool has_uuid = strspn(view->uuid, "0-") != strlen(view->uuid);
    chs_buffer name = {0};
    chs_buffer_printf(&name, has_uuid ? ".inner_id.%s" : ".inner.%s",
                      has_uuid ? view->uuid : view->ref.table);
    chs_string_list_add(target, view->ref.database);
    chs_string_list_add_bytes(target, chs_buffer_get_bytes(&name));
    target->pointers.has_failed |= name.has_failed;
    chs_buffer_free(&name);
}

void chs_definition_get_view_target(const chs_definition *definition, chs_string_list *target) {
    /*
     * Parses "CREATE MATERIALIZED VIEW db.view [TO db.table] (columns) ...", because system.tables
     * of older servers has no column for the target.
     */
    chs_sql_lexer lexer = chs_make_sql_lexer(definition->create_query);
    bool is_after_to = false;
    while (chs_string_list_get_count(target) < 2 && chs_sql_lexer_next(&lexer) &&
           lexer.depth == 0) {
        if (is_after_to && lexer.token.kind != CHS_SQL_SYMBOL)
            chs_sql_token_add_to_list(lexer.token, target);
        is_after_to |= chs_sql_token_is_keyword(lexer.token, "TO");
    }
    if (!is_after_to) add_inner_table(definition, target);
    target->pointers.has_failed |= chs_string_list_get_count(target) != 2;
}

/* A replicated engine's path and replica are strings, so each name is a column. */
void chs_definition_get_argument_columns(const chs_definition *definition,
                                         chs_string_list *columns) {
    chs_sql_lexer lexer = chs_make_sql_lexer(definition->engine_full);
    if (!chs_sql_lexer_next(&lexer) || lexer.token.kind != CHS_SQL_FUNCTION) return;
    while (chs_sql_lexer_next(&lexer) && lexer.depth > 0)
        if (lexer.token.kind == CHS_SQL_NAME) chs_sql_token_add_to_list(lexer.token, columns);
}
