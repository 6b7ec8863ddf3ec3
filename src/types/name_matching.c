#include "types/name_matching.h"

static int read_normalized_letter(const char **text) {
    while (**text == '_' || **text == ' ') ++*text;
    int letter = (unsigned char)*(*text)++;
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

int chs_compare_normalized_names(const char *a, const char *b) {
    for (;;) {
        int left = read_normalized_letter(&a);
        int right = read_normalized_letter(&b);
        if (left != right || left == 0) return left - right;
    }
}

static ptrdiff_t find_name(const char *const *names, size_t name_count, const char *name) {
    ptrdiff_t found_index = CHS_FIELD_NOT_FOUND;
    for (size_t i = 0; i < name_count; i++) {
        if (chs_compare_normalized_names(names[i], name) != 0) continue;
        if (strcmp(names[i], name) == 0) return (ptrdiff_t)i;
        found_index = found_index == CHS_FIELD_NOT_FOUND ? (ptrdiff_t)i : CHS_FIELD_AMBIGUOUS;
    }
    return found_index;
}

ptrdiff_t chsink_find_column(const char *const *column_names, size_t column_count,
                             const char *field_name) {
    ptrdiff_t index = find_name(column_names, column_count, field_name);
    return index < 0 ? -1 : index;
}

ptrdiff_t chs_find_tuple_field(const chs_type *tuple, const char *name, size_t index_hint) {
    if (index_hint < tuple->child_count && strcmp(tuple->field_names[index_hint], name) == 0)
        return (ptrdiff_t)index_hint;
    return find_name((const char *const *)tuple->field_names, tuple->child_count, name);
}

static bool is_generated_name(const char *name) {
    if (strncmp(name, "EXPR$", 5) == 0)
        name += 5;
    else if ((*name == 'f' || *name == '_') && name[1] != '\0')
        name++;
    return name[strspn(name, "0123456789")] == '\0';
}

bool chs_should_match_by_name(const chs_type *tuple, const char *const *names, size_t name_count) {
    if (tuple->field_names == NULL || names == NULL) return false;
    for (size_t i = 0; i < name_count; i++)
        if (!is_generated_name(names[i]) ||
            chs_find_tuple_field(tuple, names[i], i) != CHS_FIELD_NOT_FOUND)
            return true;
    return name_count == 0;
}

bool chs_has_string_keys(const chsink_value *map) {
    for (size_t i = 0; i < map->as.items.count; i++) {
        const chsink_value *key = &map->as.items.values[2 * i];
        if (key->kind != CHSINK_STRING ||
            (key->as.bytes.size > 0 && memchr(key->as.bytes.data, 0, key->as.bytes.size) != NULL))
            return false;
    }
    return true;
}

bool chs_convert_map_to_struct(const chsink_value *map, chs_arena *arena, chsink_value *value) {
    size_t entry_count = map->as.items.count;
    const chsink_value *pairs = map->as.items.values;
    chsink_value *values = chs_arena_alloc(arena, entry_count, sizeof *values);
    const char **names = (const char **)chs_arena_alloc(arena, entry_count, sizeof *names);
    if (values == NULL || names == NULL) return false;
    for (size_t i = 0; i < entry_count; i++) {
        names[i] = chs_arena_copy_string(arena, pairs[2 * i].as.bytes);
        values[i] = pairs[2 * i + 1];
        if (names[i] == NULL) return false;
    }
    *value = (chsink_value){CHSINK_STRUCT, .as.items = {values, names, entry_count}};
    return true;
}
