#include "write/dead_letter/json_tree.h"

#include "types/name_matching.h"

static bool equals_bytes(const chsink_value *value, chsink_bytes expected) {
    return (value->kind == CHSINK_STRING || value->kind == CHSINK_JSON) &&
           value->as.bytes.size == expected.size &&
           (expected.size == 0 || memcmp(value->as.bytes.data, expected.data, expected.size) == 0);
}

bool chs_json_parse_object(chsink_bytes text, chs_arena *arena, chsink_value *object) {
    *object = (chsink_value){CHSINK_JSON, .as.bytes = text};
    return chs_json_split(object, arena) && object->kind == CHSINK_MAP &&
           chs_has_string_keys(object);
}

chsink_value chs_json_find_member(const chsink_value *object, chsink_bytes key,
                                  size_t first_index) {
    size_t member_count = object->kind == CHSINK_MAP ? object->as.items.count : 0;
    for (size_t i = 0; i < member_count; i++) {
        const chsink_value *pair = &object->as.items.values[2 * ((first_index + i) % member_count)];
        if (equals_bytes(pair, key)) return pair[1];
    }
    return (chsink_value){.kind = CHSINK_NULL};
}

bool chs_json_equals(const chsink_value *value, const char *text) {
    return equals_bytes(value, chs_string_to_bytes(text));
}

const char *chs_json_copy_string(const chsink_value *value, chs_arena *arena) {
    if (value->kind != CHSINK_STRING) return NULL;
    const char *text = chs_arena_copy_string(arena, value->as.bytes);
    return text != NULL && strlen(text) == value->as.bytes.size ? text : NULL;
}
