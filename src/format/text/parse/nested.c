#include "format/text/parse/nested.h"

#include "format/text/parse/convert.h"
#include "format/text/parse/tokens.h"
#include "types/name_matching.h"

CHS_SPECIALIZED const uint8_t *push_element(chs_value_parser *value_parser, bool is_json,
                                            chs_column *column, const uint8_t *cursor,
                                            const uint8_t *end) {
    if (cursor == NULL) return NULL;
    return is_json ? chs_push_json(value_parser, column, cursor, end)
                   : chs_push_literal(value_parser, column, cursor, end);
}

/* Parses an array, or a map in braces. */
CHS_SPECIALIZED const uint8_t *push_elements(chs_value_parser *value_parser, bool is_json,
                                             chs_column *column, const uint8_t *cursor,
                                             const uint8_t *end) {
    bool is_map = column->type->id == CHS_TYPE_MAP;
    uint8_t closing_bracket = is_map ? '}' : ']';
    for (cursor = chs_skip_spaces(cursor + 1, end); cursor < end && *cursor != closing_bracket;) {
        cursor = push_element(value_parser, is_json, &column->children[0], cursor, end);
        if (is_map)
            cursor = push_element(value_parser, is_json, &column->children[1],
                                  chs_skip_symbol(cursor, end, ':'), end);
        if ((cursor = chs_skip_separator(cursor, end, closing_bracket)) == NULL) return NULL;
    }
    chs_column_push_array_offset(column);
    return cursor < end ? cursor + 1 : NULL;
}

/* Parses one value for each child, in brackets or parentheses. */
static const uint8_t *push_by_position(chs_value_parser *value_parser, bool is_json,
                                       chs_column *column, const uint8_t *cursor,
                                       const uint8_t *end) {
    uint8_t closing_bracket = *cursor == '(' ? ')' : ']';
    cursor = chs_skip_spaces(cursor + 1, end);
    for (size_t i = 0; cursor != NULL && i < column->child_count; i++)
        cursor = chs_skip_separator(
            push_element(value_parser, is_json, &column->children[i], cursor, end), end,
            closing_bracket);
    return cursor != NULL && cursor < end && *cursor == closing_bracket ? cursor + 1 : NULL;
}

/* The columns that a JSON object fills: a tuple's elements, or a map entry's key and value. */
typedef struct object_target {
    const chs_type *type; /* supplies the member names */
    chs_column *children;
    size_t row_index; /* the row being filled; a child with more rows already has its value */
} object_target;

static const uint8_t *reject_key(chs_value_parser *value_parser, const object_target *target,
                                 const char *key, const char *reason) {
    (void)chs_reject_text(value_parser, target->type, chs_string_to_bytes(key), reason);
    return NULL;
}

/* Parses the members that belong to `phase`. Sets `*has_inexact_keys` if a second is needed. */
static const uint8_t *push_members(chs_value_parser *value_parser, const object_target *target,
                                   chs_key_phase phase, const uint8_t *cursor, const uint8_t *end,
                                   bool *has_inexact_keys) {
    bool is_first_pass = phase == CHS_PHASE_EXACT_KEYS;
    cursor = chs_skip_spaces(cursor + 1, end);
    for (size_t position = 0; cursor < end && *cursor != '}'; position++) {
        const char *key = NULL;
        cursor = chs_skip_symbol(chs_read_key(value_parser, "", cursor, end, &key), end, ':');
        if (cursor == NULL || cursor >= end) return NULL;
        ptrdiff_t index = chs_find_tuple_field(target->type, key, position);
        bool is_exact = index >= 0 && strcmp(target->type->field_names[index], key) == 0;
        bool is_unset = index >= 0 && target->children[index].row_count == target->row_index;
        *has_inexact_keys |= !is_exact;
        if (is_exact == is_first_pass && is_unset)
            cursor = chs_push_json(value_parser, &target->children[index], cursor, end);
        else if (is_exact && is_first_pass)
            return reject_key(value_parser, target, key, "That key occurs twice.");
        else if (is_exact || is_first_pass || value_parser->settings.ignores_unknown_tuple_keys)
            cursor = chs_skip_value(cursor, end);
        else
            return reject_key(value_parser, target, key,
                              "That key matches no field. Add the field, or set "
                              "sink.ignore-unknown-columns.");
        if ((cursor = chs_skip_separator(cursor, end, '}')) == NULL) return NULL;
    }
    return cursor < end ? cursor + 1 : NULL;
}

static const uint8_t *push_by_name(chs_value_parser *value_parser, const chs_type *type,
                                   chs_column *children, const uint8_t *cursor,
                                   const uint8_t *end) {
    object_target target = {type, children, children->row_count};
    bool has_inexact_keys = false;
    const uint8_t *stop =
        push_members(value_parser, &target, CHS_PHASE_EXACT_KEYS, cursor, end, &has_inexact_keys);
    if (stop != NULL && has_inexact_keys)
        stop = push_members(value_parser, &target, CHS_PHASE_INEXACT_KEYS, cursor, end,
                            &has_inexact_keys);
    for (size_t i = 0; stop != NULL && i < type->child_count; i++)
        if (children[i].row_count == target.row_index && !chs_push_zero(value_parser, &children[i]))
            return NULL;
    return stop;
}

static const uint8_t *push_tuple(chs_value_parser *value_parser, bool is_json, chs_column *column,
                                 const uint8_t *cursor, const uint8_t *end) {
    if (*cursor == '{' && column->type->field_names == NULL) return NULL;
    cursor = *cursor == '{'
                 ? push_by_name(value_parser, column->type, column->children, cursor, end)
                 : push_by_position(value_parser, is_json, column, cursor, end);
    if (column->child_count == 0)
        chs_column_push_zeros(column, 1);
    else
        chs_column_push_tuple(column);
    return cursor;
}

/* Parses a map written as an array of [key, value] or {"key": ..., "value": ...}. */
static const uint8_t *push_map_entries(chs_value_parser *value_parser, bool is_json,
                                       chs_column *column, const uint8_t *cursor,
                                       const uint8_t *end) {
    chs_type entry_type = *column->type;
    entry_type.field_names = (const char *[]){"key", "value"};
    for (cursor = chs_skip_spaces(cursor + 1, end); cursor < end && *cursor != ']';) {
        if (!chs_is_opening_bracket(*cursor)) return NULL;
        cursor = *cursor == '{'
                     ? push_by_name(value_parser, &entry_type, column->children, cursor, end)
                     : push_by_position(value_parser, is_json, column, cursor, end);
        if (value_parser->append.rejecting_type == &entry_type)
            value_parser->append.rejecting_type = column->type;
        if ((cursor = chs_skip_separator(cursor, end, ']')) == NULL) return NULL;
    }
    chs_column_push_array_offset(column);
    return cursor < end ? cursor + 1 : NULL;
}

/* Parses a bracketed value other than a plain array or map. */
static const uint8_t *push_compound(chs_value_parser *value_parser, bool is_json,
                                    chs_column *column, const uint8_t *cursor, const uint8_t *end) {
    chs_type_id id = column->type->id;
    if (id == CHS_TYPE_TUPLE) return push_tuple(value_parser, is_json, column, cursor, end);
    if (id == CHS_TYPE_MAP && *cursor == '[')
        return push_map_entries(value_parser, is_json, column, cursor, end);
    const uint8_t *stop = chs_skip_value(cursor, end);
    if (stop == NULL) return NULL;
    chsink_bytes text = chs_make_span(cursor, stop);
    bool is_stored = id == CHS_TYPE_ARRAY || id == CHS_TYPE_MAP
                         ? chs_reject_text(value_parser, column->type, text, NULL)
                         : chs_push_text(value_parser, column, text,
                                         is_json ? CHS_TEXT_JSON_COMPOUND : CHS_TEXT_COMPOUND);
    return is_stored ? stop : NULL;
}

static const uint8_t *reject_string(chs_value_parser *value_parser, const chs_column *column,
                                    const uint8_t *cursor, const uint8_t *end) {
    const uint8_t *stop = chs_skip_value(cursor, end);
    (void)chs_reject_text(value_parser, column->type,
                          chs_make_span(cursor, stop != NULL ? stop : end),
                          "It has an invalid escape, half a surrogate pair or no closing quote.");
    return NULL;
}

CHS_SPECIALIZED const uint8_t *push_string(chs_value_parser *value_parser, uint8_t quote,
                                           chs_column *column, const uint8_t *cursor,
                                           const uint8_t *end) {
    chsink_bytes text;
    const uint8_t *stop =
        chs_read_string_token(&value_parser->string_buffer, quote, cursor, end, &text);
    if (stop == NULL) return reject_string(value_parser, column, cursor, end);
    if (text.size == 0 && !chs_accepts_empty_string(column->type))
        return chs_push_zero(value_parser, column) ? stop : NULL;
    return chs_push_text(value_parser, column, text, CHS_TEXT_STRING) ? stop : NULL;
}

CHS_SPECIALIZED const uint8_t *push_value(chs_value_parser *value_parser, bool is_json,
                                          chs_column *column, const uint8_t *cursor,
                                          const uint8_t *end) {
    if (cursor >= end) return NULL;
    if (*cursor == '"')
        return is_json ? push_string(value_parser, '"', column, cursor, end)
                       : chs_push_json(value_parser, column, cursor, end);
    if (!is_json && *cursor == '\'') return push_string(value_parser, '\'', column, cursor, end);
    if (chs_is_opening_bracket(*cursor)) {
        chs_type_id id = column->type->id;
        bool is_plain =
            *cursor == '[' ? id == CHS_TYPE_ARRAY : *cursor == '{' && id == CHS_TYPE_MAP;
        return is_plain ? push_elements(value_parser, is_json, column, cursor, end)
                        : push_compound(value_parser, is_json, column, cursor, end);
    }
    chsink_bytes text = chs_make_span(cursor, chs_find_word_end(cursor, end));
    bool is_null =
        text.size == 4 && (memcmp(cursor, "null", 4) == 0 || memcmp(cursor, "NULL", 4) == 0);
    bool is_stored =
        is_null ? chs_push_zero(value_parser, column)
                : text.size > 0 && chs_push_text(value_parser, column, text,
                                                 is_json ? CHS_TEXT_JSON_WORD : CHS_TEXT_WORD);
    return is_stored ? cursor + text.size : NULL;
}

const uint8_t *chs_push_json(chs_value_parser *value_parser, chs_column *column,
                             const uint8_t *cursor, const uint8_t *end) {
    return push_value(value_parser, true, column, cursor, end);
}

const uint8_t *chs_push_literal(chs_value_parser *value_parser, chs_column *column,
                                const uint8_t *cursor, const uint8_t *end) {
    return push_value(value_parser, false, column, cursor, end);
}
