#include "format/text/parse/convert.h"

#include "format/native/scalar_text.h"
#include "format/text/parse/dynamic.h"
#include "format/text/parse/nested.h"
#include "types/values/decimal_digits.h"

static bool append_value(chs_value_parser *value_parser, chs_column *column, chsink_value value) {
    return chs_column_append(column, &value, &value_parser->append);
}

bool chs_accepts_empty_string(const chs_type *type) {
    type = chs_type_unwrap(type);
    for (size_t i = 0; type->id == CHS_TYPE_VARIANT && i < type->child_count; i++)
        if (chs_accepts_empty_string(&type->children[i])) return true;
    if (type->id == CHS_TYPE_ENUM)
        return chs_enum_find_by_label(type, chs_string_to_bytes("")) != NULL;
    return type->id == CHS_TYPE_STRING || type->id == CHS_TYPE_FIXED_STRING ||
           type->id == CHS_TYPE_DYNAMIC;
}

bool chs_has_ambiguous_zero(const chs_type *type) {
    bool has_children = type->id == CHS_TYPE_TUPLE || type->id == CHS_TYPE_LOW_CARDINALITY;
    for (size_t i = 0; has_children && i < type->child_count; i++)
        if (chs_has_ambiguous_zero(&type->children[i])) return true;
    return type->id == CHS_TYPE_ENUM || (type->id == CHS_TYPE_DATE && type->width > 2);
}

static bool push_enum_zero(chs_value_parser *value_parser, chs_column *column,
                           const chs_type *type) {
    const chs_enum_label *label = chs_enum_find_by_number(type, 0);
    if (label == NULL) label = chs_enum_find_by_label(type, chs_string_to_bytes(""));
    if (label == NULL && value_parser->append.rules.should_store_null_as_zero) label = type->labels;
    if (label != NULL)
        return append_value(value_parser, column,
                            (chsink_value){CHSINK_INT, .as.int64 = label->number});
    return chs_append_reject_value(
        &value_parser->append, type, &(chsink_value){.kind = CHSINK_NULL},
        "The value is empty or missing, and no label has the number 0. Give the "
        "column a DEFAULT, or set sink.support-default to store the first label.");
}

bool chs_push_zero(chs_value_parser *value_parser, chs_column *column) {
    const chs_type *type = column->type;
    if (!chs_type_accepts_null(type)) {
        if (value_parser->is_strict) return false;
        if (chs_type_unwrap(type)->id == CHS_TYPE_ENUM)
            return push_enum_zero(value_parser, column, chs_type_unwrap(type));
    }
    if (type->id != CHS_TYPE_TUPLE || column->child_count == 0) {
        chs_column_push_zeros(column, 1);
        return true;
    }
    for (size_t i = 0; i < column->child_count; i++)
        if (!chs_push_zero(value_parser, &column->children[i])) return false;
    chs_column_push_tuple(column);
    return true;
}

static bool parse_integer(chsink_bytes text, int64_t *integer) {
    chs_int256 number;
    bool is_truncated = false;
    return chs_parse_scaled(text, 0, &number, &is_truncated) && !is_truncated &&
           chs_int256_store(&number, sizeof *integer, true, integer);
}

static bool is_bool_word(chsink_bytes text) {
    return chs_equals_text(text, "true") || chs_equals_text(text, "false");
}

/* A String column accepts the text of any JSON value, if the settings allow it. */
static bool push_as_string(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                           chs_text_kind kind) {
    const chs_text_settings *settings = &value_parser->settings;
    chs_decimal_digits number;
    bool is_allowed = (kind & CHS_TEXT_FIELD_OR_STRING) != 0;
    if (kind == CHS_TEXT_JSON_COMPOUND)
        is_allowed = *(const char *)text.data == '[' ? settings->reads_arrays_as_strings
                                                     : settings->reads_objects_as_strings;
    else if (kind == CHS_TEXT_JSON_WORD)
        is_allowed = is_bool_word(text) ? settings->reads_bools_as_strings
                                        : settings->reads_numbers_as_strings &&
                                              chs_decimal_digits_parse(text, &number);
    if (!is_allowed)
        return chs_reject_text(value_parser, column->type, text, "It is not in quotes.");
    return append_value(value_parser, column, (chsink_value){CHSINK_STRING, .as.bytes = text});
}

/* Replaces `*value` where the format settings, or the absence of quotes, determine its meaning. */
static void apply_format_settings(const chs_text_settings *settings, const chs_type *type,
                                  chs_text_kind kind, chsink_value *value) {
    enum { SHORT_TIMESTAMP_SIZE = 8 };
    chsink_bytes text = value->as.bytes;
    bool is_unquoted = (kind & CHS_TEXT_ANY_WORD) != 0;
    chsink_value integer = {.kind = CHSINK_INT};
    bool is_integer = parse_integer(text, &integer.as.int64);
    chsink_value timestamp;
    switch (type->id) {
    case CHS_TYPE_BOOL:
        if (chs_equals_text(text, settings->true_text) ||
            chs_equals_text(text, settings->false_text))
            *value = (chsink_value){CHSINK_BOOL,
                                    .as.boolean = chs_equals_text(text, settings->true_text)};
        break;
    case CHS_TYPE_INT:
    case CHS_TYPE_FLOAT:
    case CHS_TYPE_DECIMAL:
        if ((kind & CHS_TEXT_ANY_FIELD) == 0 && settings->reads_bools_as_numbers &&
            is_bool_word(text))
            *value = (chsink_value){CHSINK_INT, .as.int64 = chs_equals_text(text, "true")};
        break;
    case CHS_TYPE_DATETIME:
        if (is_integer && is_unquoted && settings->reads_raw_ticks)
            *value = integer;
        else if (is_unquoted && chs_parse_timestamp(type, text, true, &timestamp))
            *value = timestamp;
        else if (is_integer && settings->reads_short_timestamps &&
                 text.size <= SHORT_TIMESTAMP_SIZE)
            *value = (chsink_value){CHSINK_INSTANT, .as.time = {integer.as.int64, 0}};
        break;
    case CHS_TYPE_DATE: /* A day number is always shorter than yyyyMMdd. */
        if (is_integer && is_unquoted && text.size < strlen("yyyyMMdd")) *value = integer;
        break;
    case CHS_TYPE_TIME:
        if (is_integer && is_unquoted) *value = integer;
        break;
    case CHS_TYPE_ENUM:
        if (is_integer && (is_unquoted || settings->reads_enum_as_number ||
                           chs_enum_find_by_label(type, text) == NULL))
            *value = integer;
        break;
    default: break;
    }
}

static chsink_bytes trim_spaces(chsink_bytes text) {
    const uint8_t *cursor = text.data;
    const uint8_t *end = cursor + text.size;
    while (cursor < end && *cursor == ' ') cursor++;
    while (cursor < end && end[-1] == ' ') end--;
    return chs_make_span(cursor, end);
}

/* For example 25.000, which could mean 25 or 25000. */
static bool may_have_thousands_separator(chsink_bytes text) {
    enum { GROUP_SIZE = 3 };
    chs_decimal_digits number;
    return chs_decimal_digits_parse(text, &number) && number.fraction.size == GROUP_SIZE &&
           number.exponent == 0 && number.integer.size > 0 && number.integer.size <= GROUP_SIZE &&
           chs_decimal_digits_get(&number, 0) != 0;
}

static bool push_scalar(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                        chs_text_kind kind) {
    const chs_type *type = chs_type_unwrap(column->type);
    if (type->id == CHS_TYPE_STRING || type->id == CHS_TYPE_FIXED_STRING)
        return push_as_string(value_parser, column, text, kind);
    chsink_value value = {CHSINK_STRING, .as.bytes = text};
    if (type->id != CHS_TYPE_ENUM) value.as.bytes = trim_spaces(text);
    if (type->id == CHS_TYPE_INT && (kind & CHS_TEXT_ANY_WORD) == 0 &&
        may_have_thousands_separator(value.as.bytes))
        return chs_reject_text(value_parser, type, text,
                               "Its point may separate thousands. Remove it, or the fraction.");
    const chs_text_settings *settings = &value_parser->settings;
    apply_format_settings(settings, type, kind, &value);

    chs_append_context *append = &value_parser->append;
    bool has_decimal_comma = append->rules.has_decimal_comma;
    append->rules.has_decimal_comma &= (kind & CHS_TEXT_ANY_WORD) == 0;
    uint8_t cell[sizeof(uint64_t[2])];
    if (type->id == CHS_TYPE_IP &&
        (type->width == 4 ? settings->defaults_invalid_ipv4 : settings->defaults_invalid_ipv6) &&
        !chs_convert_text(type, &value, cell, append)) {
        append->status = CHS_APPEND_OK;
        value.as.bytes = chs_string_to_bytes(type->width == 4 ? "0.0.0.0" : "::");
    }
    bool is_stored = append_value(value_parser, column, value);
    append->rules.has_decimal_comma = has_decimal_comma;
    /* Show the original text in the error message, not the converted value. */
    if (!is_stored) append->rejected_value = (chsink_value){CHSINK_STRING, .as.bytes = text};
    return is_stored;
}

/*
 * Returns a copy of `text` in brackets, which CSV may omit around an array; NULL if out of memory.
 */
static const uint8_t *add_brackets(chs_value_parser *value_parser, chsink_bytes text) {
    uint8_t *copy =
        chs_arena_alloc(&value_parser->append.arena, text.size + 2 + CHS_TEXT_PADDING_SIZE, 1);
    if (!chs_append_check_allocation(&value_parser->append, copy != NULL)) return NULL;
    copy[0] = '[';
    memcpy(copy + 1, text.data, text.size);
    copy[text.size + 1] = ']';
    return copy;
}

static bool push_container(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                           chs_text_kind kind) {
    chsink_bytes literal = trim_spaces(text);
    const uint8_t *cursor = literal.data;
    if ((kind & (CHS_TEXT_STRING | CHS_TEXT_ANY_WORD)) != 0 || literal.size == 0)
        return chs_reject_text(value_parser, column->type, text, NULL);
    if (column->type->id == CHS_TYPE_ARRAY && *cursor != '[' && (kind & CHS_TEXT_ANY_FIELD) != 0 &&
        value_parser->dialect->format.syntax == CHS_SYNTAX_CSV && !value_parser->is_strict) {
        cursor = add_brackets(value_parser, literal);
        literal.size += 2;
        if (cursor == NULL) return false;
    }
    const uint8_t *end = cursor + literal.size;
    const uint8_t *stop = kind == CHS_TEXT_JSON_COMPOUND
                              ? chs_push_json(value_parser, column, cursor, end)
                              : chs_push_literal(value_parser, column, cursor, end);
    return stop == end || chs_reject_text(value_parser, column->type, text, "It is malformed.");
}

static bool push_json_document(chs_value_parser *value_parser, chs_column *column,
                               chsink_bytes text, chs_text_kind kind) {
    if (kind == CHS_TEXT_STRING && value_parser->is_strict) return false;
    return append_value(value_parser, column, (chsink_value){CHSINK_JSON, .as.bytes = text});
}

bool chs_push_converted(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                        chs_text_kind kind) {
    switch (column->type->id) {
    case CHS_TYPE_ARRAY:
    case CHS_TYPE_MAP:
    case CHS_TYPE_TUPLE: return push_container(value_parser, column, text, kind);
    case CHS_TYPE_JSON: return push_json_document(value_parser, column, text, kind);
    case CHS_TYPE_VARIANT: return chs_push_variant(value_parser, column, text, kind);
    case CHS_TYPE_DYNAMIC: return chs_push_dynamic(value_parser, column, text, kind);
    default: return !value_parser->is_strict && push_scalar(value_parser, column, text, kind);
    }
}
