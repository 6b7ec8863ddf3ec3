#include "types/values/escapes.h"
#include "types/values/json.h"
#include "types/values/number.h"
#include "types/values/value.h"

/* The nesting limit of ClickHouse's JSON parser. */
enum { MAX_JSON_DEPTH = 1024 };

typedef struct json_scanner {
    const uint8_t *cursor;
    const uint8_t *end;
} json_scanner;

static inline bool accept_symbol(json_scanner *scanner, uint8_t symbol) {
    if (scanner->cursor == scanner->end || *scanner->cursor != symbol) return false;
    scanner->cursor++;
    return true;
}

/* Skips whitespace, and returns the next byte, or NUL at the end. */
static inline uint8_t peek_token(json_scanner *scanner) {
    for (; scanner->cursor < scanner->end; scanner->cursor++) {
        uint8_t byte = *scanner->cursor;
        if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t') return byte;
    }
    return 0;
}

static inline bool accept_token(json_scanner *scanner, uint8_t symbol) {
    return peek_token(scanner) == symbol && accept_symbol(scanner, symbol);
}

static bool accept_one_of(json_scanner *scanner, const char *symbols) {
    return scanner->cursor < scanner->end && *scanner->cursor != 0 &&
           strchr(symbols, *scanner->cursor++) != NULL;
}

static bool accept_escape(json_scanner *scanner) {
    if (!accept_symbol(scanner, 'u')) return accept_one_of(scanner, "\"\\/bfnrt");
    for (int i = 0; i < 4; i++)
        if (!accept_one_of(scanner, "0123456789abcdefABCDEF")) return false;
    return true;
}

static bool accept_string(json_scanner *scanner) {
    if (!accept_token(scanner, '"')) return false;
    while (scanner->cursor < scanner->end) {
        uint8_t byte = *scanner->cursor++;
        if (byte == '"') return true;
        if (byte < ' ' || (byte == '\\' && !accept_escape(scanner))) return false;
    }
    return false;
}

static bool accept_digits(json_scanner *scanner) {
    const uint8_t *start = scanner->cursor;
    while (scanner->cursor < scanner->end && *scanner->cursor >= '0' && *scanner->cursor <= '9')
        scanner->cursor++;
    return scanner->cursor > start;
}

static bool accept_number(json_scanner *scanner) {
    (void)accept_symbol(scanner, '-');
    if (!accept_symbol(scanner, '0') && !accept_digits(scanner)) return false;
    if (accept_symbol(scanner, '.') && !accept_digits(scanner)) return false;
    if (!accept_symbol(scanner, 'e') && !accept_symbol(scanner, 'E')) return true;
    if (!accept_symbol(scanner, '-')) (void)accept_symbol(scanner, '+');
    return accept_digits(scanner);
}

static bool accept_word(json_scanner *scanner, const char *word) {
    while (*word != 0 && accept_symbol(scanner, (uint8_t)*word)) word++;
    return *word == 0;
}

static bool accept_value(json_scanner *scanner, unsigned depth);

static bool accept_container(json_scanner *scanner, uint8_t closing_bracket, unsigned depth) {
    scanner->cursor++;
    if (depth >= MAX_JSON_DEPTH) return false;
    if (accept_token(scanner, closing_bracket)) return true;
    do {
        if (closing_bracket == '}' && !(accept_string(scanner) && accept_token(scanner, ':')))
            return false;
        if (!accept_value(scanner, depth + 1)) return false;
    } while (accept_token(scanner, ','));
    return accept_token(scanner, closing_bracket);
}

static bool accept_value(json_scanner *scanner, unsigned depth) {
    switch (peek_token(scanner)) {
    case '{': return accept_container(scanner, '}', depth);
    case '[': return accept_container(scanner, ']', depth);
    case '"': return accept_string(scanner);
    case 't': return accept_word(scanner, "true");
    case 'f': return accept_word(scanner, "false");
    case 'n': return accept_word(scanner, "null");
    default: return accept_number(scanner);
    }
}

static bool is_document(chsink_bytes text, bool is_object_required) {
    if (text.size == 0) return false;
    json_scanner scanner = {text.data, (const uint8_t *)text.data + text.size};
    if (is_object_required && peek_token(&scanner) != '{') return false;
    return accept_value(&scanner, 0) && peek_token(&scanner) == 0 && scanner.cursor == scanner.end;
}

bool chs_json_is_valid(chsink_bytes text) { return is_document(text, false); }

bool chs_json_is_object(chsink_bytes text) { return is_document(text, true); }

/* The decode_* functions require well-formed text, and return false when out of memory. */

static bool decode_string(chsink_bytes quoted, chs_arena *arena, chsink_value *value) {
    chsink_bytes content = {(const uint8_t *)quoted.data + 1, quoted.size - 2};
    if (memchr(content.data, '\\', content.size) == NULL) {
        *value = (chsink_value){CHSINK_STRING, .as.bytes = content};
        return true;
    }
    uint8_t *text = chs_arena_alloc(arena, quoted.size, 1);
    if (text == NULL) return false;
    const uint8_t *end = chs_unescape_json(content, text);
    if (end != NULL)
        *value = (chsink_value){CHSINK_STRING, .as.bytes = {text, (size_t)(end - text)}};
    return true;
}

static bool decode_number(chsink_bytes text, chs_arena *arena, chsink_value *value) {
    enum { INT256_BYTES = 32 };
    json_scanner scanner = {text.data, (const uint8_t *)text.data + text.size};
    (void)accept_symbol(&scanner, '-');
    bool is_integer = accept_digits(&scanner) && scanner.cursor == scanner.end;
    chs_int256 number;
    bool is_truncated = false;
    double float_value = 0;
    if (!is_integer) {
        if (chs_value_to_float(&(chsink_value){CHSINK_STRING, .as.bytes = text}, false,
                               &float_value))
            *value = (chsink_value){CHSINK_DOUBLE, .as.float64 = float_value};
        return true;
    }
    uint8_t *cell = chs_arena_alloc(arena, INT256_BYTES, 1);
    if (cell == NULL || !chs_parse_scaled(text, 0, &number, &is_truncated)) return cell != NULL;
    if (chs_int256_store(&number, sizeof(int64_t), number.is_negative, &value->as.int64))
        value->kind = number.is_negative ? CHSINK_INT : CHSINK_UINT;
    else if (chs_int256_store(&number, INT256_BYTES, true, cell))
        *value = (chsink_value){CHSINK_DECIMAL, .as.decimal = {{cell, INT256_BYTES}, 0}};
    return true;
}

static bool decode_value(json_scanner *scanner, unsigned depth, chs_arena *arena,
                         chsink_value *value);

static bool decode_array(json_scanner scanner, unsigned depth, chs_arena *arena,
                         chsink_value *value) {
    size_t count = 0;
    scanner.cursor++;
    for (json_scanner lookahead = scanner;
         peek_token(&lookahead) != ']' && accept_value(&lookahead, 0); count++)
        (void)accept_token(&lookahead, ',');
    chsink_value *items = chs_arena_alloc(arena, count, sizeof *items);
    *value = (chsink_value){CHSINK_LIST, .as.items = {items, NULL, count}};
    for (size_t i = 0; items != NULL && i < count; i++) {
        if (!decode_value(&scanner, depth + 1, arena, &items[i])) return false;
        (void)accept_token(&scanner, ',');
    }
    return items != NULL;
}

static bool decode_value(json_scanner *scanner, unsigned depth, chs_arena *arena,
                         chsink_value *value) {
    uint8_t first_byte = peek_token(scanner);
    json_scanner start = *scanner;
    (void)accept_value(scanner, 0);
    chsink_bytes text = {start.cursor, (size_t)(scanner->cursor - start.cursor)};
    *value = (chsink_value){CHSINK_JSON, .as.bytes = text};
    switch (first_byte) {
    case '{': return true;
    case '[': return depth >= CHS_MAX_NESTING_DEPTH || decode_array(start, depth, arena, value);
    case '"': return decode_string(text, arena, value);
    case 'n': value->kind = CHSINK_NULL; return true;
    case 't':
    case 'f': *value = (chsink_value){CHSINK_BOOL, .as.boolean = first_byte == 't'}; return true;
    default: return decode_number(text, arena, value);
    }
}

bool chs_json_decode(chsink_value *value, chs_arena *arena) {
    if (value->kind != CHSINK_JSON || !chs_json_is_valid(value->as.bytes)) return true;
    json_scanner scanner = {value->as.bytes.data,
                            (const uint8_t *)value->as.bytes.data + value->as.bytes.size};
    return decode_value(&scanner, 0, arena, value);
}

/*
 * Ensures capacity for one more item. The capacity is implicit: `count`, rounded up to a power of
 * two of at least MIN_CAPACITY.
 */
static bool reserve_item(chsink_value **items, size_t count, chs_arena *arena) {
    enum { MIN_CAPACITY = 4 };
    if (count > 0 && (count < MIN_CAPACITY || (count & (count - 1)) != 0)) return true;
    chsink_value *new_items =
        chs_arena_alloc(arena, count > 0 ? 2 * count : MIN_CAPACITY, sizeof *new_items);
    if (new_items != NULL && count > 0) memcpy(new_items, *items, count * sizeof *new_items);
    *items = new_items;
    return new_items != NULL;
}

bool chs_json_split(chsink_value *value, chs_arena *arena) {
    if (value->kind != CHSINK_JSON || value->as.bytes.size == 0) return true;
    json_scanner scanner = {value->as.bytes.data,
                            (const uint8_t *)value->as.bytes.data + value->as.bytes.size};
    bool is_object = accept_token(&scanner, '{');
    if (!is_object && !accept_symbol(&scanner, '[')) return chs_json_decode(value, arena);
    uint8_t closing_bracket = is_object ? '}' : ']';
    chsink_value *items = NULL;
    size_t count = 0;
    /* One pass validates and splits. An object's keys and values alternate in `items`. */
    for (bool has_next = peek_token(&scanner) != closing_bracket; has_next; count++) {
        bool is_key = is_object && count % 2 == 0;
        uint8_t first_byte = peek_token(&scanner);
        const uint8_t *start = scanner.cursor;
        if (!(is_key ? accept_string(&scanner) : accept_value(&scanner, 1))) return true;
        if (!reserve_item(&items, count, arena)) return false;
        chsink_bytes text = {start, (size_t)(scanner.cursor - start)};
        items[count] =
            (chsink_value){first_byte == 'n' ? CHSINK_NULL : CHSINK_JSON, .as.bytes = text};
        if (first_byte == '"' && !decode_string(text, arena, &items[count])) return false;
        has_next = accept_token(&scanner, is_key ? ':' : ',');
        if (is_key && !has_next) return true;
    }
    if (accept_token(&scanner, closing_bracket) && peek_token(&scanner) == 0 &&
        scanner.cursor == scanner.end)
        *value = (chsink_value){is_object ? CHSINK_MAP : CHSINK_LIST,
                                .as.items = {items, NULL, is_object ? count / 2 : count}};
    return true;
}
