#include "types/sql_fragment.h"

#include "types/sql_lexer.h"

static const char *find_invalid_syntax(const char *sql) {
    chs_sql_lexer lexer = chs_make_sql_lexer(sql);
    while (chs_sql_lexer_next(&lexer) && lexer.depth >= 0) {
        if (lexer.token.kind != CHS_SQL_SYMBOL) continue;
        const char *symbol = lexer.token.text.data;
        if (*symbol == ';') return "a semicolon";
        if (*symbol == '"' || *symbol == '$' || (uint8_t)*symbol >= 0x80)
            return "a name that must be in backquotes";
        if (*symbol == '#' || chs_has_prefix(symbol, "--") || chs_has_prefix(symbol, "/*") ||
            chs_has_prefix(symbol, "//"))
            return "a comment";
    }
    if (lexer.depth != 0) return "unbalanced parentheses";
    return chs_sql_lexer_is_at_end(&lexer) ? NULL : "an unterminated quote";
}

chsink_status chs_validate_sql_fragment(const char *sql, chsink_error *error) {
    const char *reason = find_invalid_syntax(sql);
    if (reason == NULL) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG, "the SQL '%.200s' contains %s.", sql, reason);
}
