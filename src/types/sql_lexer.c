#include "types/sql_lexer.h"

#include "base/backslash.h"

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

static bool is_word_byte(char byte) {
    return is_digit(byte) || byte == '_' || (byte >= 'a' && byte <= 'z') ||
           (byte >= 'A' && byte <= 'Z');
}

static const char *skip_whitespace(const chs_sql_lexer *lexer) {
    const char *cursor = lexer->cursor;
    while (cursor < lexer->end &&
           (*cursor == ' ' || *cursor == '\t' || *cursor == '\r' || *cursor == '\n'))
        cursor++;
    return cursor;
}

/* `start` is the opening quote. */
static chs_sql_token scan_quoted(const char *start, size_t remaining_bytes) {
    chs_sql_token_kind kind = *start == '`' ? CHS_SQL_NAME : CHS_SQL_STRING;
    for (size_t i = 1; i < remaining_bytes; i += start[i] == '\\' ? 2 : 1)
        if (start[i] == *start) return (chs_sql_token){kind, true, {start + 1, i - 1}};
    return (chs_sql_token){CHS_SQL_END, false, {start, 0}};
}

static chs_sql_token scan_word(const char *start, size_t remaining_bytes) {
    size_t size = 1;
    while (size < remaining_bytes && is_word_byte(start[size])) size++;
    chs_sql_token token = {CHS_SQL_NAME, false, {start, size}};
    if (is_digit(*start))
        token.kind = CHS_SQL_NUMBER;
    else if (size < remaining_bytes && start[size] == '(')
        token.kind = CHS_SQL_FUNCTION;
    return token;
}

chs_sql_token chs_sql_lexer_peek(const chs_sql_lexer *lexer) {
    const char *start = skip_whitespace(lexer);
    size_t remaining_bytes = (size_t)(lexer->end - start);
    if (remaining_bytes == 0) return (chs_sql_token){CHS_SQL_END, false, {start, 0}};
    if (*start == '`' || *start == '\'') return scan_quoted(start, remaining_bytes);
    if (is_word_byte(*start)) return scan_word(start, remaining_bytes);
    return (chs_sql_token){CHS_SQL_SYMBOL, false, {start, 1}};
}

static int get_depth_change(chs_sql_token token) {
    if (chs_sql_token_is_symbol(token, '(') || chs_sql_token_is_symbol(token, '[')) return 1;
    if (chs_sql_token_is_symbol(token, ')') || chs_sql_token_is_symbol(token, ']')) return -1;
    return 0;
}

/* `token` is the result of chs_sql_lexer_peek. */
static void consume_token(chs_sql_lexer *lexer, chs_sql_token token) {
    lexer->token = token;
    lexer->cursor = (const char *)token.text.data + token.text.size + token.is_quoted;
    lexer->depth += get_depth_change(token);
}

bool chs_sql_lexer_next(chs_sql_lexer *lexer) {
    consume_token(lexer, chs_sql_lexer_peek(lexer));
    return lexer->token.kind != CHS_SQL_END;
}

bool chs_sql_lexer_is_at_end(const chs_sql_lexer *lexer) {
    return skip_whitespace(lexer) == lexer->end;
}

bool chs_sql_lexer_accept_symbol(chs_sql_lexer *lexer, char symbol) {
    chs_sql_token token = chs_sql_lexer_peek(lexer);
    if (!chs_sql_token_is_symbol(token, symbol)) return false;
    consume_token(lexer, token);
    return true;
}

bool chs_sql_lexer_find_keyword(chs_sql_lexer *lexer, const char *keyword) {
    while (chs_sql_lexer_next(lexer))
        if (chs_sql_token_is_keyword(lexer->token, keyword)) return true;
    return false;
}

bool chs_sql_lexer_read_integer(chs_sql_lexer *lexer, int64_t min, int64_t max, int64_t *value) {
    bool is_negative = chs_sql_lexer_accept_symbol(lexer, '-');
    if (!chs_sql_lexer_next(lexer) || lexer->token.kind != CHS_SQL_NUMBER) return false;
    int64_t magnitude = 0;
    for (const char *digit = lexer->token.text.data; digit < lexer->cursor; digit++) {
        if (!is_digit(*digit)) return false;
        magnitude = magnitude * 10 + (*digit - '0');
        if (magnitude > INT32_MAX) return false;
    }
    *value = is_negative ? -magnitude : magnitude;
    return *value >= min && *value <= max;
}

chsink_bytes chs_sql_lexer_read_list_item(chs_sql_lexer *lexer) {
    const char *start = lexer->cursor = skip_whitespace(lexer);
    for (int list_depth = lexer->depth;;) {
        chs_sql_token token = chs_sql_lexer_peek(lexer);
        bool is_delimiter = lexer->depth == list_depth &&
                            (chs_sql_token_is_symbol(token, ',') || get_depth_change(token) < 0);
        if (is_delimiter || token.kind == CHS_SQL_END) break;
        consume_token(lexer, token);
    }
    return (chsink_bytes){start, (size_t)(lexer->cursor - start)};
}

void chs_sql_lexer_read_list(chs_sql_lexer *lexer, chs_string_list *items) {
    do {
        chsink_bytes item = chs_sql_lexer_read_list_item(lexer);
        if (item.size > 0) chs_string_list_add_bytes(items, item);
    } while (chs_sql_lexer_accept_symbol(lexer, ','));
}

bool chs_sql_token_is_keyword(chs_sql_token token, const char *keyword) {
    return token.kind == CHS_SQL_NAME && !token.is_quoted && token.text.size == strlen(keyword) &&
           memcmp(token.text.data, keyword, token.text.size) == 0;
}

size_t chs_sql_token_decode(chs_sql_token token, char *output) {
    const uint8_t *input = token.text.data;
    size_t size = 0;
    for (size_t i = 0; i < token.text.size; i++) {
        bool is_escape = token.is_quoted && input[i] == '\\';
        output[size++] = (char)(is_escape ? chs_decode_escape_letter(input[++i]) : input[i]);
    }
    return size;
}

const char *chs_sql_token_to_string(chs_sql_token token, chs_buffer *storage) {
    storage->size = 0;
    if (chs_buffer_reserve(storage, token.text.size + 1))
        storage->size = chs_sql_token_decode(token, (char *)storage->data);
    return chs_buffer_get_string(storage);
}

void chs_sql_token_add_to_list(chs_sql_token token, chs_string_list *list) {
    chs_buffer text = {0};
    chs_string_list_add(list, chs_sql_token_to_string(token, &text));
    list->pointers.has_failed |= text.has_failed;
    chs_buffer_free(&text);
}
