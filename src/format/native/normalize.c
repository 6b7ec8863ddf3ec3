#include "format/native/normalize.h"

#include "format/native/codec.h"
#include "format/native/json_input.h"
#include "types/name_matching.h"
#include "types/values/json.h"

static bool normalize_cell(const chs_type *type, chs_arena *arena, chsink_value *value) {
    const chs_column_codec *codec = chs_get_column_codec(type);
    uint8_t *cell = chs_arena_alloc(arena, type->width + CHS_CELL_VALUE_STORAGE_SIZE, 1);
    if (cell == NULL) return false;
    if (chs_convert_to_cell(type, value, cell))
        *value = codec->access.load_cell(type, cell, cell + type->width);
    return true;
}

/* Points `value` at a mutable copy of its items, and returns the copy. */
static chsink_value *copy_items(chsink_value *value, size_t item_count, chs_arena *arena) {
    chsink_value *items = chs_arena_alloc(arena, item_count, sizeof *items);
    if (items == NULL) return NULL;
    if (item_count > 0) memcpy(items, value->as.items.values, item_count * sizeof *items);
    value->as.items.values = items;
    return items;
}

static bool normalize_elements(const chs_type *type, const chs_value_rules *rules, chs_arena *arena,
                               chsink_value *value) {
    size_t item_count = value->as.items.count * type->child_count;
    chsink_value *items = copy_items(value, item_count, arena);
    for (size_t i = 0; items != NULL && i < item_count; i++)
        if (!chs_normalize_value(&type->children[i % type->child_count], rules, arena, &items[i]))
            return false;
    return items != NULL;
}

static bool normalize_tuple(const chs_type *type, const chs_value_rules *rules, chs_arena *arena,
                            chsink_value *value) {
    bool is_map = value->kind == CHSINK_MAP;
    if (is_map && (type->field_names == NULL || !chs_has_string_keys(value))) return true;
    if (is_map && !chs_convert_map_to_struct(value, arena, value)) return false;
    size_t item_count = value->as.items.count;
    const char *const *input_names = value->kind == CHSINK_STRUCT ? value->as.items.names : NULL;
    bool is_matched_by_name =
        input_names != NULL && (is_map || chs_should_match_by_name(type, input_names, item_count));
    if (!is_matched_by_name && item_count != type->child_count) return true;
    chsink_value *items = copy_items(value, item_count, arena);
    const char **names = (const char **)chs_arena_alloc(arena, item_count, sizeof *names);
    if (items == NULL || names == NULL) return false;
    for (size_t i = 0; i < item_count; i++) {
        ptrdiff_t field_index =
            is_matched_by_name ? chs_find_tuple_field(type, input_names[i], i) : (ptrdiff_t)i;
        if (is_matched_by_name) names[i] = input_names[i];
        if (field_index >= 0 && type->field_names != NULL)
            names[i] = type->field_names[field_index];
        if (field_index == CHS_FIELD_NOT_FOUND && rules->should_ignore_unknown_fields)
            items[i].kind = CHSINK_DEFAULT;
        if (field_index >= 0 &&
            !chs_normalize_value(&type->children[field_index], rules, arena, &items[i]))
            return false;
    }
    value->kind = CHSINK_STRUCT;
    value->as.items.names = type->field_names != NULL ? names : NULL;
    return true;
}

static bool normalize_json(const chs_type *type, const chs_value_rules *rules, chs_arena *arena,
                           chsink_value *value) {
    /* For these types, the document also determines the member type. */
    if (type->id == CHS_TYPE_VARIANT || type->id == CHS_TYPE_DYNAMIC) return true;
    chsink_value converted = *value;
    if (!chs_json_convert_for_type(type, &converted, arena)) return false;
    if (converted.kind == CHSINK_JSON) return true;
    if (!chs_normalize_value(type, rules, arena, &converted)) return false;
    /* A number that does not fit is still a string here, and must not be quoted. */
    if (converted.kind != CHSINK_STRING) *value = converted;
    return true;
}

bool chs_normalize_value(const chs_type *type, const chs_value_rules *rules, chs_arena *arena,
                         chsink_value *value) {
    type = chs_type_unwrap(type);
    const chs_column_codec *codec = chs_get_column_codec(type);
    if (value->kind == CHSINK_JSON) return normalize_json(type, rules, arena, value);
    if (!chs_type_accepts_kind(type, value->kind) || !chs_value_is_valid(value)) return true;
    switch (type->id) {
    case CHS_TYPE_ARRAY:
    case CHS_TYPE_MAP: return normalize_elements(type, rules, arena, value);
    case CHS_TYPE_TUPLE: return normalize_tuple(type, rules, arena, value);
    case CHS_TYPE_JSON:
        if (value->kind == CHSINK_STRING && chs_json_is_object(value->as.bytes))
            value->kind = CHSINK_JSON;
        return true;
    default: return codec->codec_class == CHS_GENERAL_CODEC || normalize_cell(type, arena, value);
    }
}
