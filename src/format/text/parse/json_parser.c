/* The row parsers for JSONEachRow, JSONCompactEachRow, their Strings variants, and JSONAsObject. */
#include "format/text/parse/keys.h"
#include "format/text/parse/nested.h"
#include "format/text/parse/tokens.h"

static const uint8_t *reject_syntax(chs_row_builder *row_builder, const uint8_t *cursor,
                                    const uint8_t *end) {
    enum { MAX_EXCERPT_SIZE = 40 };
    ptrdiff_t size = cursor < end ? end - 1 - cursor : 0;
    return chs_row_builder_reject_row(row_builder, "The JSON is malformed near '%.*s'.",
                                      (int)(size < MAX_EXCERPT_SIZE ? size : MAX_EXCERPT_SIZE),
                                      (const char *)cursor);
}

static const uint8_t *skip_value(chs_row_builder *row_builder, const uint8_t *cursor,
                                 const uint8_t *end) {
    const uint8_t *stop = chs_skip_value(cursor, end);
    return stop != NULL ? stop : reject_syntax(row_builder, cursor, end);
}

static const uint8_t *reject_value(chs_row_builder *row_builder, const chs_target_column *target,
                                   const uint8_t *cursor, const uint8_t *end) {
    const uint8_t *stop = chs_skip_value(cursor, end);
    return chs_row_builder_reject_value(row_builder, target,
                                        chs_make_span(cursor, stop != NULL ? stop : end - 1));
}

/* For the Strings formats, in which a JSON string holds the text of a value of any type. */
static const uint8_t *push_string_content(chs_row_builder *row_builder, chs_target_column *target,
                                          const uint8_t *cursor, const uint8_t *end) {
    chsink_bytes text;
    const uint8_t *stop =
        chs_read_string_token(&row_builder->value_parser.field_buffer, '"', cursor, end, &text);
    if (stop == NULL) return reject_value(row_builder, target, cursor, end);
    const chs_type *type = target->column->type;
    bool is_plain_string =
        type != NULL && target->accepts_empty_string && !chs_type_accepts_null(type);
    bool is_null =
        chs_equals_text(text, "ᴺᵁᴸᴸ") || (!is_plain_string && chs_equals_text(text, "NULL"));
    bool is_stored = is_null ? chs_row_builder_push_null(row_builder, target)
                             : chs_row_builder_push_text(row_builder, target, text, CHS_TEXT_FIELD);
    return is_stored ? stop : NULL;
}

static inline const uint8_t *push_value(chs_row_builder *row_builder, chs_target_column *target,
                                        const uint8_t *cursor, const uint8_t *end) {
    if (target->is_skipped) return skip_value(row_builder, cursor, end);
    if (memcmp(cursor, "null", 4) == 0)
        return chs_row_builder_push_null(row_builder, target) ? cursor + 4 : NULL;
    if (memcmp(cursor, "\"\"", 2) == 0)
        return chs_row_builder_push_empty(row_builder, target, false) ? cursor + 2 : NULL;
    if (row_builder->value_parser.settings.is_string_format && *cursor == '"')
        return push_string_content(row_builder, target, cursor, end);
    if (!chs_row_builder_require_column(row_builder, target)) return NULL;
    const uint8_t *stop = chs_push_json(&row_builder->value_parser, target->builder, cursor, end);
    return stop != NULL ? stop : reject_value(row_builder, target, cursor, end);
}

/* Whether the quoted key at `cursor` is exactly the name of `target`. */
static inline bool is_key_of(const chs_target_column *target, const uint8_t *cursor,
                             const uint8_t *end) {
    size_t size = target->name_size;
    if (size == 0 || (size_t)(end - cursor) <= size + 2 || cursor[0] != '"' ||
        cursor[size + 1] != '"')
        return false;
    if (size > CHS_VEC16_SIZE) return memcmp(cursor + 1, target->column->name, size) == 0;
    uint64_t equal_bits = chs_vec16_get_mask(
        (chs_vec16)(chs_vec16_load(cursor + 1) == chs_vec16_load(target->short_name)));
    return chs_find_lowest_bit(~equal_bits) >= size;
}

static const uint8_t *push_members(chs_row_builder *row_builder, chs_key_pass *pass,
                                   const char *prefix, const uint8_t *cursor, const uint8_t *end);

/* Returns "key." if a column name starts with it, for input_format_import_nested_json. */
static const char *find_nested_prefix(chs_row_builder *row_builder, const char *key) {
    const char *name = chs_find_nested_column(row_builder->value_parser.dialect->schema, key);
    if (name == NULL) return NULL;
    char *prefix = chs_arena_copy_string(&row_builder->value_parser.append.arena,
                                         (chsink_bytes){name, strlen(key) + 1});
    return chs_append_check_allocation(&row_builder->value_parser.append, prefix != NULL) ? prefix
                                                                                          : NULL;
}

/* Parses a member whose key was not predicted. `*target` is NULL if the member is skipped. */
static const uint8_t *push_unpredicted_member(chs_row_builder *row_builder, chs_key_pass *pass,
                                              const char *prefix, const uint8_t *cursor,
                                              const uint8_t *end, chs_target_column **target) {
    const char *key = NULL;
    const uint8_t *value = chs_read_key(&row_builder->value_parser, prefix, cursor, end, &key);
    value = chs_skip_symbol(value, end, ':');
    *target = NULL;
    if (value == NULL || value >= end) return reject_syntax(row_builder, cursor, end);
    if (row_builder->value_parser.settings.imports_nested && *value == '{') {
        const char *nested_prefix = find_nested_prefix(row_builder, key);
        if (nested_prefix != NULL)
            return push_members(row_builder, pass, nested_prefix, value, end);
        if (row_builder->value_parser.append.status != CHS_APPEND_OK) return NULL;
    }
    if (row_builder->value_parser.append.rules.are_columns_added && memcmp(value, "null", 4) == 0 &&
        chs_schema_match_field(row_builder->value_parser.dialect->schema, key) == NULL) {
        pass->has_unknown_keys = true;
        return value + 4;
    }
    if (!chs_match_key(row_builder, pass, key, target)) return NULL;
    return *target != NULL ? push_value(row_builder, *target, value, end)
                           : skip_value(row_builder, value, end);
}

/* Rows usually share one key order, so each key is first compared with the previous row's. */
static const uint8_t *push_members(chs_row_builder *row_builder, chs_key_pass *pass,
                                   const char *prefix, const uint8_t *cursor, const uint8_t *end) {
    bool can_predict = pass->phase == CHS_PHASE_EXACT_KEYS && *prefix == '\0';
    chs_target_column **prediction = &row_builder->predicted_first;
    size_t remaining_count = row_builder->selected_column_count;
    for (cursor = chs_skip_spaces(cursor + 1, end); cursor < end && *cursor != '}';) {
        chs_target_column *target = *prediction;
        const uint8_t *stop = NULL;
        if (can_predict && is_key_of(target, cursor, end) && target->is_writable) {
            stop = chs_skip_symbol(cursor + target->name_size + 2, end, ':');
            if (stop == NULL || stop >= end) return reject_syntax(row_builder, cursor, end);
            stop = chs_mark_column_present(row_builder, target)
                       ? push_value(row_builder, target, stop, end)
                       : NULL;
        } else {
            stop = push_unpredicted_member(row_builder, pass, prefix, cursor, end, &target);
        }
        if (stop == NULL) return NULL;
        if (target != NULL && can_predict) {
            *prediction = target;
            prediction = &target->predicted_next;
            if (!target->is_skipped && --remaining_count == 0) return end - 1;
        }
        if ((cursor = chs_skip_separator(stop, end, '}')) == NULL)
            return reject_syntax(row_builder, stop, end);
    }
    return cursor < end ? cursor + 1 : reject_syntax(row_builder, cursor, end);
}

static bool check_row_end(chs_row_builder *row_builder, const uint8_t *cursor, const uint8_t *end) {
    return cursor != NULL && (cursor + 1 == end || reject_syntax(row_builder, cursor, end) != NULL);
}

bool chs_parse_json_object_row(chs_row_builder *row_builder, const uint8_t *cursor,
                               const uint8_t *end) {
    if (*cursor != '{') return reject_syntax(row_builder, cursor, end) != NULL;
    chs_key_pass pass = {.phase = CHS_PHASE_EXACT_KEYS};
    if (!check_row_end(row_builder, push_members(row_builder, &pass, "", cursor, end), end))
        return false;
    pass.phase = CHS_PHASE_INEXACT_KEYS;
    if (pass.has_inexact_keys && push_members(row_builder, &pass, "", cursor, end) == NULL)
        return false;
    return chs_finish_keyed_row(row_builder, &pass);
}

bool chs_parse_json_array_row(chs_row_builder *row_builder, const uint8_t *cursor,
                              const uint8_t *end) {
    if (*cursor != '[') return reject_syntax(row_builder, cursor, end) != NULL;
    size_t column_count = row_builder->value_parser.dialect->column_count;
    size_t field_count = 0;
    for (cursor = chs_skip_spaces(cursor + 1, end); cursor < end && *cursor != ']'; field_count++) {
        if (field_count == column_count && !chs_row_builder_accept_long_row(row_builder))
            return false;
        chs_target_column *target =
            field_count < column_count ? row_builder->targets_by_position[field_count] : NULL;
        const uint8_t *stop = target != NULL ? push_value(row_builder, target, cursor, end)
                                             : skip_value(row_builder, cursor, end);
        if (stop == NULL) return false;
        if ((cursor = chs_skip_separator(stop, end, ']')) == NULL)
            return reject_syntax(row_builder, stop, end) != NULL;
    }
    return check_row_end(row_builder, cursor + 1, end) &&
           (field_count >= column_count ||
            chs_row_builder_finish_short_row(row_builder, field_count));
}

bool chs_parse_json_document_row(chs_row_builder *row_builder, const uint8_t *cursor,
                                 const uint8_t *end) {
    return chs_row_builder_push_text(row_builder, row_builder->targets_by_position[0],
                                     chs_make_span(cursor, end - 1), CHS_TEXT_JSON_COMPOUND);
}
