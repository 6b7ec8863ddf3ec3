#include "metadata/definition/key_elements.h"

#include "types/sql_lexer.h"

void chs_split_key(const char *key, chs_string_list *elements) {
    chs_sql_lexer inside = chs_make_sql_lexer(key);
    if (chs_has_prefix(key, "tuple(")) (void)chs_sql_lexer_next(&inside);
    bool has_parenthesis = chs_sql_lexer_accept_symbol(&inside, '(');
    chs_sql_lexer after = inside;
    while (after.depth > 0 && chs_sql_lexer_next(&after)) continue;
    chs_sql_lexer lexer =
        has_parenthesis && chs_sql_lexer_is_at_end(&after) ? inside : chs_make_sql_lexer(key);
    chs_sql_lexer_read_list(&lexer, elements);
}

/* Consumes the next token if it is `name`. A longer name than the buffer matches nothing. */
static bool accept_name(chs_sql_lexer *lexer, const char *name) {
    char decoded[1024];
    chs_sql_token token = chs_sql_lexer_peek(lexer);
    bool is_name = token.kind == CHS_SQL_NAME || token.kind == CHS_SQL_FUNCTION;
    if (!is_name || token.text.size >= sizeof decoded) return false;
    decoded[chs_sql_token_decode(token, decoded)] = '\0';
    return strcmp(decoded, name) == 0 && chs_sql_lexer_next(lexer);
}

static bool is_injective_in(const char *element, chs_schema_column column) {
    chs_sql_lexer lexer = chs_make_sql_lexer(element);
    bool is_date =
        strstr(column.type_name, "Date") != NULL && strstr(column.type_name, "DateTime") == NULL;
    bool is_call = is_date &&
                   (accept_name(&lexer, "toYYYYMMDD") || accept_name(&lexer, "toDate")) &&
                   chs_sql_lexer_accept_symbol(&lexer, '(');
    return accept_name(&lexer, column.name) &&
           (!is_call || chs_sql_lexer_accept_symbol(&lexer, ')')) &&
           chs_sql_lexer_is_at_end(&lexer);
}

size_t chs_find_partition_element(const chs_string_list *elements, chs_schema_column column) {
    for (size_t i = 0; i < chs_string_list_get_count(elements); i++)
        if (is_injective_in(chs_string_list_get(elements, i), column)) return i;
    return SIZE_MAX;
}
