/*
 * Infers a chsink_value from text, and stores it in a Dynamic column by the rules for typed values.
 */
#include "format/text/parse/dynamic.h"

#include <stdlib.h>

#include "format/native/codecs/int64_batch.h"
#include "format/native/codecs/variant.h"
#include "format/text/parse/tokens.h"
#include "types/values/calendar.h"
#include "types/values/json.h"
#include "types/values/number.h"

#define MAX_EXACT_DOUBLE (INT64_C(1) << DBL_MANT_DIG)

static void *allocate_array(chs_value_parser *value_parser, size_t count, size_t size) {
    void *memory = chs_arena_alloc(&value_parser->append.arena, count, size);
    return chs_append_check_allocation(&value_parser->append, memory != NULL) ? memory : NULL;
}

/* Parses a number, a boolean or NULL. Text with a leading zero or a plus sign is not a number. */
static bool read_word(chs_value_parser *value_parser, chsink_bytes text, chsink_value *value) {
    double number = 0;
    *value = (chsink_value){CHSINK_JSON, .as.bytes = text};
    if (chs_equals_text(text, "NULL")) {
        value->kind = CHSINK_NULL;
    } else if (text.size > 0 && (((const uint8_t *)text.data)[text.size - 1] | 0x20) >= 'a' &&
               chs_value_to_float(&(chsink_value){CHSINK_STRING, .as.bytes = text}, false,
                                  &number)) {
        *value = (chsink_value){CHSINK_DOUBLE, .as.float64 = number}; /* nan or inf */
    } else if (!chs_append_check_allocation(&value_parser->append,
                                            chs_json_decode(value, &value_parser->append.arena))) {
        return false;
    }
    return chs_kind_is_in(value->kind, CHS_NUMBER_KINDS | CHS_KIND(BOOL) | CHS_KIND(NULL));
}

static bool parse_time_point(const chs_text_settings *settings, chsink_bytes text,
                             chsink_value *value) {
    if (!chs_parse_datetime(text, value)) return false;
    bool is_date = value->kind == CHSINK_DATE;
    int64_t seconds = is_date ? value->as.int64 * CHS_SECONDS_PER_DAY : value->as.time.seconds;
    return (is_date ? settings->infers_dates : settings->infers_timestamps) &&
           seconds >= CHS_EPOCH_SECOND_1900 && seconds < CHS_EPOCH_SECOND_2300;
}

/*
 * Converts strings to dates or timestamps if all of them parse, and integers to floats if any item
 * is a float.
 */
static void unify_item_types(const chs_text_settings *settings, chsink_value *items, size_t count,
                             size_t stride) {
    bool has_float = false;
    bool are_time_points = true;
    chsink_value parsed;
    for (size_t i = 0; i < count * stride; i += stride) {
        has_float |= items[i].kind == CHSINK_DOUBLE;
        if (items[i].kind == CHSINK_STRING && are_time_points)
            are_time_points = parse_time_point(settings, items[i].as.bytes, &parsed);
    }
    for (size_t i = 0; i < count * stride; i += stride) {
        chsink_value *item = &items[i];
        int64_t integer = 0;
        if (item->kind == CHSINK_STRING && are_time_points)
            (void)parse_time_point(settings, item->as.bytes, item);
        else if (has_float && chs_kind_is_in(item->kind, CHS_INTEGER_KINDS) &&
                 chs_value_get_int64(item, &integer) && integer <= MAX_EXACT_DOUBLE &&
                 integer >= -MAX_EXACT_DOUBLE)
            *item = (chsink_value){CHSINK_DOUBLE, .as.float64 = (double)integer};
    }
}

static int compare_keys(const void *left, const void *right) {
    return strcmp(((const chsink_value *)left)->as.bytes.data,
                  ((const chsink_value *)right)->as.bytes.data);
}

/* Like the server, converts an object to a named tuple with sorted names, and {} to a string. */
static bool convert_object(chs_value_parser *value_parser, chsink_value *pairs, size_t count,
                           chsink_value *value) {
    *value = (chsink_value){CHSINK_STRING, .as.bytes = chs_string_to_bytes("{}")};
    if (count == 0) return true;
    const char **names = (const char **)allocate_array(value_parser, count, sizeof *names);
    if (names == NULL) return false;
    for (size_t i = 0; i < count; i++)
        if (pairs[2 * i].kind != CHSINK_STRING) return false;
    qsort(pairs, count, 2 * sizeof *pairs, compare_keys);
    for (size_t i = 0; i < count; i++) {
        chsink_bytes key = pairs[2 * i].as.bytes;
        names[i] = key.data;
        if (key.size == 0 || strlen(names[i]) != key.size ||
            (i > 0 && strcmp(names[i - 1], names[i]) == 0))
            return false;
        pairs[i] = pairs[2 * i + 1];
        unify_item_types(&value_parser->settings, &pairs[i], 1, 1);
    }
    *value = (chsink_value){CHSINK_STRUCT, .as.items = {pairs, names, count}};
    return true;
}

/* Pops the items from byte `stack_offset` on, into a list, a map or a struct. */
static bool pop_items(chs_value_parser *value_parser, bool is_json, uint8_t opening_bracket,
                      size_t stack_offset, chsink_value *value) {
    size_t count = (value_parser->item_stack.size - stack_offset) / sizeof *value;
    chsink_value *items = allocate_array(value_parser, count + 1, sizeof *items);
    if (items == NULL || value_parser->item_stack.has_failed) return false;
    if (count > 0)
        memcpy(items, value_parser->item_stack.data + stack_offset, count * sizeof *items);
    value_parser->item_stack.size = stack_offset;
    if (opening_bracket == '{' && is_json)
        return convert_object(value_parser, items, count / 2, value);
    if (opening_bracket == '{') {
        unify_item_types(&value_parser->settings, items + 1, count / 2, 2);
        *value = (chsink_value){CHSINK_MAP, .as.items = {items, NULL, count / 2}};
        return true;
    }
    if (opening_bracket == '[') unify_item_types(&value_parser->settings, items, count, 1);
    for (size_t i = 0; opening_bracket == '(' && i < count; i++)
        unify_item_types(&value_parser->settings, items + i, 1, 1);
    *value = (chsink_value){opening_bracket == '[' ? CHSINK_LIST : CHSINK_STRUCT,
                            .as.items = {items, NULL, count}};
    return opening_bracket == '[' || count > 1;
}

static const uint8_t *read_value(chs_value_parser *value_parser, bool is_json, unsigned depth,
                                 const uint8_t *cursor, const uint8_t *end, chsink_value *value);

static const uint8_t *push_item(chs_value_parser *value_parser, bool is_json, unsigned depth,
                                const uint8_t *cursor, const uint8_t *end) {
    chsink_value item;
    if (cursor != NULL) cursor = read_value(value_parser, is_json, depth + 1, cursor, end, &item);
    if (cursor != NULL) chs_buffer_append(&value_parser->item_stack, &item, sizeof item);
    return cursor;
}

static const uint8_t *read_value(chs_value_parser *value_parser, bool is_json, unsigned depth,
                                 const uint8_t *cursor, const uint8_t *end, chsink_value *value) {
    if (cursor >= end || depth > CHS_MAX_NESTING_DEPTH) return NULL;
    uint8_t first_byte = *cursor;
    chsink_bytes text;
    if (first_byte == (is_json ? '"' : '\'')) {
        if ((cursor = chs_read_string_token(&value_parser->string_buffer, first_byte, cursor, end,
                                            &text)) == NULL)
            return NULL;
        char *copy = chs_arena_copy_string(&value_parser->append.arena, text);
        *value = (chsink_value){CHSINK_STRING, .as.bytes = {copy, text.size}};
        return chs_append_check_allocation(&value_parser->append, copy != NULL) ? cursor : NULL;
    }
    if (!chs_is_opening_bracket(first_byte)) {
        text = chs_make_span(cursor, chs_find_word_end(cursor, end));
        return read_word(value_parser, text, value) ? cursor + text.size : NULL;
    }
    uint8_t closing_bracket = first_byte == '(' ? ')' : first_byte == '[' ? ']' : '}';
    size_t stack_offset = value_parser->item_stack.size;
    for (cursor = chs_skip_spaces(cursor + 1, end); cursor < end && *cursor != closing_bracket;) {
        cursor = push_item(value_parser, is_json, depth, cursor, end);
        if (first_byte == '{')
            cursor =
                push_item(value_parser, is_json, depth, chs_skip_symbol(cursor, end, ':'), end);
        if ((cursor = chs_skip_separator(cursor, end, closing_bracket)) == NULL) return NULL;
    }
    return cursor < end && pop_items(value_parser, is_json, first_byte, stack_offset, value)
               ? cursor + 1
               : NULL;
}

/* Whether a field, which is a string by default, may hold a value of another type. */
static bool may_be_non_string(const chs_value_parser *value_parser, chsink_bytes text,
                              chs_text_kind kind) {
    if (text.size == 0 || kind == CHS_TEXT_STRING) return false;
    uint8_t first_byte = *(const uint8_t *)text.data;
    if (chs_is_opening_bracket(first_byte))
        return first_byte != '(' || value_parser->dialect->format.syntax != CHS_SYNTAX_CSV;
    if (kind == CHS_TEXT_QUOTED_FIELD || first_byte == '\'' || chs_equals_ignore_case(text, "null"))
        return false;
    /* An identifier such as 12e3 is not a number. */
    return first_byte > '9' ||
           (memchr(text.data, 'e', text.size) == NULL && memchr(text.data, 'E', text.size) == NULL);
}

bool chs_push_dynamic(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                      chs_text_kind kind) {
    const uint8_t *end = (const uint8_t *)text.data + text.size;
    bool is_text = (kind & CHS_TEXT_FIELD_OR_STRING) != 0;
    bool is_json = (kind & (CHS_TEXT_JSON_WORD | CHS_TEXT_JSON_COMPOUND)) != 0;
    chsink_value value;
    value_parser->item_stack.size = 0;
    if ((is_text && !may_be_non_string(value_parser, text, kind)) ||
        read_value(value_parser, is_json, 0, text.data, end, &value) != end) {
        if (!is_text || value_parser->append.status != CHS_APPEND_OK)
            return chs_reject_text(value_parser, column->type, text,
                                   "It is malformed, nested too deeply, or has an empty or "
                                   "repeated key.");
        value = (chsink_value){CHSINK_STRING, .as.bytes = text};
    }
    unify_item_types(&value_parser->settings, &value, 1, 1);
    bool is_whole_second = chs_kind_is_in(value.kind, CHS_TIME_KINDS) &&
                           memchr(text.data, '.', text.size) == NULL &&
                           value.as.time.seconds > CHS_SECONDS_PER_DAY &&
                           value.as.time.seconds < UINT32_MAX - CHS_SECONDS_PER_DAY;
    return is_whole_second
               ? chs_dynamic_append_as(column, "DateTime", &value, &value_parser->append)
               : chs_column_append(column, &value, &value_parser->append);
}
