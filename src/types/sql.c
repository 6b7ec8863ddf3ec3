#include "types/sql.h"

#include "base/result.h"

void chs_sql_append_identifier(chs_buffer *sql, const char *name) {
    chs_buffer_append_byte(sql, '`');
    chs_append_escaped(sql, chs_string_to_bytes(name), "`\\\b\f\n\r\t");
    chs_buffer_append_byte(sql, '`');
}

void chs_sql_append_literal(chs_buffer *sql, const char *text) {
    chs_buffer_append_byte(sql, '\'');
    chs_append_escaped(sql, chs_string_to_bytes(text), "'\\");
    chs_buffer_append_byte(sql, '\'');
}

void chs_sql_append_identifiers(chs_buffer *sql, const chs_string_list *names) {
    for (size_t i = 0; i < chs_string_list_get_count(names); i++) {
        if (i > 0) chs_buffer_append_byte(sql, ',');
        chs_sql_append_identifier(sql, chs_string_list_get(names, i));
    }
}

void chs_sql_append_table(chs_buffer *sql, const char *database, const char *table) {
    chs_sql_append_identifier(sql, database);
    chs_buffer_append_byte(sql, '.');
    chs_sql_append_identifier(sql, table);
}

static const char WHITESPACE[] = " \t\r\n";

/* Decodes one identifier into `name`. Returns its end, or NULL at an unterminated quote. */
static const char *read_identifier(const char *cursor, char separator, chs_buffer *name) {
    cursor += strspn(cursor, WHITESPACE);
    if (*cursor == '`') {
        chs_sql_lexer lexer = chs_make_sql_lexer(cursor);
        if (!chs_sql_lexer_next(&lexer)) return NULL;
        (void)chs_sql_token_to_string(lexer.token, name);
        return lexer.cursor + strspn(lexer.cursor, WHITESPACE);
    }
    size_t size = strcspn(cursor, (char[]){separator, '\0'});
    size_t trimmed_size = size;
    while (trimmed_size > 0 && strchr(WHITESPACE, cursor[trimmed_size - 1]) != NULL) trimmed_size--;
    chs_buffer_append(name, cursor, trimmed_size);
    return cursor + size;
}

bool chs_parse_identifier_list(const char *text, char separator, chs_string_list *names) {
    chs_buffer name = {0};
    const char *cursor = text;
    do {
        chs_buffer_clear(&name);
        bool is_quoted = cursor[strspn(cursor, WHITESPACE)] == '`';
        cursor = read_identifier(cursor, separator, &name);
        if (name.has_failed) names->pointers.has_failed = true;
        if (name.size == 0 && !is_quoted) cursor = NULL;
        chs_string_list_add_bytes(names, chs_buffer_get_bytes(&name));
    } while (cursor != NULL && *cursor == separator && *cursor++ != '\0');
    chs_buffer_free(&name);
    return cursor != NULL && *cursor == '\0';
}

static chsink_status make_name_result(const chs_string_list *list, chsink_result **names,
                                      chsink_error *error) {
    chsink_result *result = chs_result_new(1);
    if (result == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < chs_string_list_get_count(list); i++)
        chs_result_add_string(result, chs_string_list_get(list, i));
    chsink_status status = chs_result_get_status(result, error);
    if (status == CHSINK_OK)
        *names = result;
    else
        chsink_result_free(result);
    return status;
}

chsink_status chsink_parse_names(const char *text, char separator, chsink_result **names,
                                 chsink_error *error) {
    chs_string_list list = {0};
    bool is_valid = chs_parse_identifier_list(text, separator, &list);
    chsink_status status = chs_string_list_get_status(&list, error);
    if (status == CHSINK_OK && !is_valid)
        status = chs_fail(error, CHSINK_ERR_CONFIG,
                          "Expected names separated by '%c', in backquotes where needed, but got "
                          "'%.200s'.",
                          separator, text);
    if (status == CHSINK_OK) status = make_name_result(&list, names, error);
    chs_string_list_free(&list);
    return status;
}
