#include "metadata/ddl/column_definitions.h"

#include "types/name_matching.h"
#include "types/sql.h"
#include "types/sql_fragment.h"

static const char *copy_string(chs_column_definitions *definitions, const char *text) {
    if (text == NULL) return NULL;
    const char *copy = chs_arena_copy_string(&definitions->strings, chs_string_to_bytes(text));
    definitions->columns.buffer.has_failed |= copy == NULL;
    return copy != NULL ? copy : "";
}

void chs_column_definitions_add(chs_column_definitions *definitions, chs_column_definition column) {
    column.name = copy_string(definitions, column.name);
    column.type = copy_string(definitions, column.type);
    column.comment = copy_string(definitions, column.comment);
    chs_vector_push(&definitions->columns, column);
}

void chs_column_definitions_free(chs_column_definitions *definitions) {
    chs_vector_free(&definitions->columns);
    chs_arena_free(&definitions->strings);
    *definitions = (chs_column_definitions){0};
}

chs_column_definition *chs_column_definitions_find(const chs_column_definitions *definitions,
                                                   const char *name) {
    chs_column_definition *similar_column = NULL;
    size_t similar_count = 0;
    for (size_t i = 0; i < chs_column_definitions_get_count(definitions); i++) {
        chs_column_definition *column = &definitions->columns.items[i];
        if (chs_compare_normalized_names(column->name, name) != 0) continue;
        if (strcmp(column->name, name) == 0) return column;
        similar_column = column;
        similar_count++;
    }
    return similar_count == 1 ? similar_column : NULL;
}

static chsink_status validate_type(const char *type, chsink_error *error) {
    CHS_TRY(chs_validate_sql_fragment(type, error));
    chs_sql_lexer lexer = chs_make_sql_lexer(type);
    if (chs_sql_lexer_read_list_item(&lexer).size > 0 && chs_sql_lexer_is_at_end(&lexer))
        return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG, "expected one ClickHouse type, but got '%.200s'.",
                    type);
}

chsink_status chs_column_definitions_validate(const chs_column_definitions *definitions,
                                              chsink_error *error) {
    CHS_TRY(chs_vector_get_status(&definitions->columns, error));
    size_t column_count = chs_column_definitions_get_count(definitions);
    if (column_count > CHS_MAX_DEFINED_COLUMNS)
        return chs_fail(error, CHSINK_ERR_CONFIG, "%zu columns are defined, but the maximum is %d.",
                        column_count, CHS_MAX_DEFINED_COLUMNS);
    for (size_t i = 0; i < column_count; i++) {
        const chs_column_definition *column = &definitions->columns.items[i];
        if (*column->name == '\0')
            return chs_fail(error, CHSINK_ERR_CONFIG, "Column %zu has no name.", i + 1);
        if (validate_type(column->type, error) == CHSINK_OK) continue;
        chs_error_prepend(error, "The column %.200s: ", column->name);
        return CHSINK_ERR_CONFIG;
    }
    return CHSINK_OK;
}

static chsink_status apply_definition(chs_column_definitions *definitions, const char *definition,
                                      bool should_append, chs_buffer *name_storage,
                                      chsink_error *error) {
    chs_sql_lexer lexer = chs_make_sql_lexer(definition);
    if (!chs_sql_lexer_next(&lexer) || lexer.token.kind != CHS_SQL_NAME ||
        chs_sql_lexer_peek(&lexer).kind == CHS_SQL_SYMBOL || chs_sql_lexer_is_at_end(&lexer))
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "Option table.columns: expected a name and a type, such as `unit price` "
                        "Float64, but got '%.200s'.",
                        definition);
    const char *name = chs_sql_token_to_string(lexer.token, name_storage);
    CHS_TRY(chs_buffer_get_status(name_storage, error));
    const char *type = lexer.cursor + strspn(lexer.cursor, " \t\r\n");
    chs_column_definition *column = chs_column_definitions_find(definitions, name);
    if (column != NULL)
        *column = (chs_column_definition){copy_string(definitions, name),
                                          copy_string(definitions, type), NULL, true};
    else if (should_append)
        chs_column_definitions_add(definitions, (chs_column_definition){name, type, NULL, true});
    return CHSINK_OK;
}

chsink_status chs_column_definitions_apply_option(chs_column_definitions *definitions,
                                                  const char *table_columns, bool should_append,
                                                  chsink_error *error) {
    chs_string_list items = {0};
    chs_buffer name_storage = {0};
    chs_sql_lexer lexer = chs_make_sql_lexer(table_columns != NULL ? table_columns : "");
    chs_sql_lexer_read_list(&lexer, &items);
    chsink_status status = chs_string_list_get_status(&items, error);
    for (size_t i = 0; status == CHSINK_OK && i < chs_string_list_get_count(&items) &&
                       chs_column_definitions_get_count(definitions) <= CHS_MAX_DEFINED_COLUMNS;
         i++)
        status = apply_definition(definitions, chs_string_list_get(&items, i), should_append,
                                  &name_storage, error);
    chs_buffer_free(&name_storage);
    chs_string_list_free(&items);
    return status == CHSINK_OK ? chs_column_definitions_validate(definitions, error) : status;
}

void chs_append_column_definition(chs_buffer *sql, const chs_column_definition *column) {
    chs_sql_append_identifier(sql, column->name);
    chs_buffer_printf(sql, " %s", column->type);
    if (column->comment == NULL || *column->comment == '\0') return;
    chs_buffer_append_string(sql, " COMMENT ");
    chs_sql_append_literal(sql, column->comment);
}
