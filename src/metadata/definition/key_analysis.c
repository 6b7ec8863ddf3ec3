#include "metadata/definition/key_analysis.h"

#include "metadata/definition/function_determinism.h"
#include "types/sql.h"

bool chs_is_nondeterministic_call(chs_sql_token_kind kind, const char *name,
                                  const chs_definition *table) {
    if (kind == CHS_SQL_FUNCTION) return !chs_is_deterministic_function(table->functions, name);
    return kind == CHS_SQL_NAME && chs_is_nondeterministic_keyword(name) &&
           chs_column_list_find(table->columns, name) == SIZE_MAX;
}

static void add_column(chs_key_analysis *key, const chs_definition *table, const char *name) {
    if (chs_column_list_find(table->columns, name) != SIZE_MAX &&
        !chs_string_list_contains(&key->columns, name))
        chs_string_list_add(&key->columns, name);
}

/* `column` is the column whose default is `expression`, or NULL for the key's own expression. */
static void analyze_expression(chs_key_analysis *key, const chs_definition *table,
                               const char *expression, const char *column) {
    chs_sql_lexer lexer = chs_make_sql_lexer(expression);
    chs_buffer storage = {0};
    while (chs_sql_lexer_next(&lexer)) {
        const char *text = chs_sql_token_to_string(lexer.token, &storage);
        if (lexer.token.kind == CHS_SQL_NAME) add_column(key, table, text);
        if (key->nondeterminism_reason.size > 0 ||
            !chs_is_nondeterministic_call(lexer.token.kind, text, table))
            continue;
        if (column == NULL)
            chs_buffer_printf(&key->nondeterminism_reason, "it calls %s()", text);
        else
            chs_buffer_printf(&key->nondeterminism_reason, "its column %s is filled by %s()",
                              column, text);
    }
    key->nondeterminism_reason.has_failed |= storage.has_failed;
    chs_buffer_free(&storage);
}

void chs_key_analysis_add_expression(chs_key_analysis *key, const chs_definition *table,
                                     const char *expression) {
    size_t index = chs_string_list_get_count(&key->columns);
    if (chs_column_list_find(table->columns, expression) != SIZE_MAX)
        add_column(key, table, expression);
    else
        analyze_expression(key, table, expression, NULL);
    for (; index < chs_string_list_get_count(&key->columns); index++) {
        const char *column = chs_string_list_get(&key->columns, index);
        size_t row = chs_column_list_find(table->columns, column);
        analyze_expression(key, table, chs_column_list_get(table->columns, row).default_expression,
                           column);
    }
}

chsink_status chs_key_analysis_get_status(const chs_key_analysis *key, chsink_error *error) {
    CHS_TRY(chs_string_list_get_status(&key->columns, error));
    return chs_buffer_get_status(&key->nondeterminism_reason, error);
}

void chs_key_analysis_free(chs_key_analysis *key) {
    chs_string_list_free(&key->columns);
    chs_buffer_free(&key->nondeterminism_reason);
}

void chs_add_named_columns(const chs_definition *table, const char *expression,
                           chs_string_list *columns) {
    chs_key_analysis key = {.columns = *columns};
    analyze_expression(&key, table, expression, NULL);
    key.columns.pointers.has_failed |= key.nondeterminism_reason.has_failed;
    *columns = key.columns;
    chs_buffer_free(&key.nondeterminism_reason);
}

/* Whether only closing parentheses and a sort direction follow in the current list item. */
static bool is_at_item_end(chs_sql_lexer lookahead) {
    while (chs_sql_lexer_accept_symbol(&lookahead, ')')) continue;
    chs_sql_token next = chs_sql_lexer_peek(&lookahead);
    return next.kind == CHS_SQL_END || chs_sql_token_is_symbol(next, ',') ||
           chs_sql_token_is_keyword(next, "DESC");
}

void chs_add_plain_key_columns(const char *expressions, chs_string_list *columns) {
    chs_sql_lexer lexer = chs_make_sql_lexer(expressions);
    int call_depth = 0; /* of the outermost open function call; grouping parentheses do not count */
    for (bool is_at_item_start = true; chs_sql_lexer_next(&lexer);) {
        chs_sql_token token = lexer.token;
        if (token.kind == CHS_SQL_FUNCTION && call_depth == 0)
            call_depth = lexer.depth + 1;
        else if (lexer.depth < call_depth)
            call_depth = 0;
        if (is_at_item_start && token.kind == CHS_SQL_NAME && is_at_item_end(lexer))
            chs_sql_token_add_to_list(token, columns);
        is_at_item_start =
            call_depth == 0 && (chs_sql_token_is_symbol(token, ',') ||
                                (is_at_item_start && chs_sql_token_is_symbol(token, '(')));
    }
}

void chs_add_nondeterministic_columns(const chs_definition *table, chs_string_list *columns) {
    for (size_t row = 0; row < chsink_result_rows(table->columns); row++) {
        if (*chs_column_list_get(table->columns, row).default_expression == '\0') continue;
        const char *name = chs_column_list_get(table->columns, row).name;
        chs_key_analysis key = {0};
        chs_key_analysis_add_expression(&key, table, name);
        bool is_nondeterministic = key.nondeterminism_reason.size > 0;
        for (size_t i = 0; i < chs_string_list_get_count(&key.columns); i++)
            is_nondeterministic |=
                chs_string_list_contains(columns, chs_string_list_get(&key.columns, i));
        if (is_nondeterministic) chs_string_list_add(columns, name);
        columns->pointers.has_failed |=
            key.nondeterminism_reason.has_failed || key.columns.pointers.has_failed;
        chs_key_analysis_free(&key);
    }
}
