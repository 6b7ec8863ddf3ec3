/*
 * The lexer for SQL as ClickHouse prints it: type names, table definitions, keys and view queries.
 * Such text has no comments, and only backquotes and single quotes with backslash escapes.
 *
 * The lexer does not allocate, and its tokens point into the input. Copy it to look ahead or to
 * backtrack.
 */
#pragma once

#include "base/string_list.h"

typedef enum chs_sql_token_kind {
    CHS_SQL_END,      /* also at an unterminated quote; see chs_sql_lexer_is_at_end */
    CHS_SQL_NAME,     /* an identifier or a keyword */
    CHS_SQL_FUNCTION, /* an unquoted name that is directly followed by '(' */
    CHS_SQL_STRING,
    CHS_SQL_NUMBER, /* a word that starts with a digit; a sign or a point is a separate symbol */
    CHS_SQL_SYMBOL  /* any other byte */
} chs_sql_token_kind;

typedef struct chs_sql_token {
    chs_sql_token_kind kind;
    bool is_quoted;
    chsink_bytes text; /* without the quotes; escapes are not decoded */
} chs_sql_token;

typedef struct chs_sql_lexer {
    const char *cursor; /* directly after `token` */
    const char *end;
    chs_sql_token token; /* the last one consumed */
    int depth;           /* parentheses and brackets that are open at `cursor` */
} chs_sql_lexer;

static inline chs_sql_lexer chs_make_sql_lexer(const char *sql) {
    return (chs_sql_lexer){.cursor = sql, .end = sql + strlen(sql)};
}

/* Consumes the next token into `lexer->token`. Returns false if its kind is CHS_SQL_END. */
bool chs_sql_lexer_next(chs_sql_lexer *lexer);

/* Returns the next token without consuming it. */
chs_sql_token chs_sql_lexer_peek(const chs_sql_lexer *lexer);

/* Whether only whitespace remains. False at an unterminated quote. */
bool chs_sql_lexer_is_at_end(const chs_sql_lexer *lexer);

/* Consumes the next token only if it is `symbol`. */
bool chs_sql_lexer_accept_symbol(chs_sql_lexer *lexer, char symbol);

/* Consumes tokens up to and including `keyword`, at any depth. Returns false if it is absent. */
bool chs_sql_lexer_find_keyword(chs_sql_lexer *lexer, const char *keyword);

/* Reads an optional '-' and digits. Fails outside [min, max], and for a magnitude > INT32_MAX. */
bool chs_sql_lexer_read_integer(chs_sql_lexer *lexer, int64_t min, int64_t max, int64_t *value);

/*
 * Consumes one item of a comma-separated list, and returns its SQL without surrounding whitespace.
 * Stops before the comma, the list's closing parenthesis or the end of the input.
 */
chsink_bytes chs_sql_lexer_read_list_item(chs_sql_lexer *lexer);

/* Adds the SQL of each non-empty item of such a list to `items`. */
void chs_sql_lexer_read_list(chs_sql_lexer *lexer, chs_string_list *items);

static inline bool chs_sql_token_is_symbol(chs_sql_token token, char symbol) {
    return token.kind == CHS_SQL_SYMBOL && *(const char *)token.text.data == symbol;
}

/* Case-sensitive, because the server prints keywords in upper case. A quoted name is no keyword. */
bool chs_sql_token_is_keyword(chs_sql_token token, const char *keyword);

/* Writes the text with its escapes decoded, at most token.text.size bytes, and returns its size. */
size_t chs_sql_token_decode(chs_sql_token token, char *output);

/* Returns the decoded text, which replaces the content of `storage`; "" when out of memory. */
const char *chs_sql_token_to_string(chs_sql_token token, chs_buffer *storage);

/* Adds the decoded text to `list`. */
void chs_sql_token_add_to_list(chs_sql_token token, chs_string_list *list);
