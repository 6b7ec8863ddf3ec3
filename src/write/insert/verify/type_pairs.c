#include "write/insert/verify/type_pairs.h"

#include "types/name_matching.h"
#include "types/sql.h"

static bool matches_by_name(const chs_type *source, const chs_type *target) {
    return chs_should_match_by_name(target, source->field_names, source->child_count);
}

bool chs_are_matching_containers(const chs_type *source, const chs_type *target) {
    source = chs_type_unwrap(source);
    target = chs_type_unwrap(target);
    if (source->id != target->id || source->child_count == 0) return false;
    if (source->id != CHS_TYPE_TUPLE)
        return source->id == CHS_TYPE_ARRAY || source->id == CHS_TYPE_MAP;
    return source->child_count == target->child_count || matches_by_name(source, target);
}

ptrdiff_t chs_find_target_child(const chs_type *source, const chs_type *target, size_t index) {
    if (!matches_by_name(source, target)) return (ptrdiff_t)index;
    ptrdiff_t member = chs_find_tuple_field(target, source->field_names[index], index);
    if (member < 0) return CHS_UNMATCHED;
    /* If two source names match one member, the exact name wins. */
    for (size_t i = 0; i < source->child_count; i++)
        if (i != index && strcmp(source->field_names[i], target->field_names[member]) == 0)
            return CHS_UNMATCHED;
    return member;
}

const char *chs_find_unknown_member(const chs_type *source, const chs_type *target) {
    if (!chs_are_matching_containers(source, target)) return NULL;
    source = chs_type_unwrap(source);
    target = chs_type_unwrap(target);
    const char *name = NULL;
    for (size_t i = 0; name == NULL && i < source->child_count; i++) {
        ptrdiff_t child = chs_find_target_child(source, target, i);
        name = child == CHS_UNMATCHED
                   ? source->field_names[i]
                   : chs_find_unknown_member(&source->children[i], &target->children[child]);
    }
    return name;
}

bool chs_has_renamed_member(const chs_type *source, const chs_type *target) {
    if (!chs_are_matching_containers(source, target)) return false;
    source = chs_type_unwrap(source);
    target = chs_type_unwrap(target);
    for (size_t i = 0; i < source->child_count; i++) {
        ptrdiff_t child = chs_find_target_child(source, target, i);
        if (child == CHS_UNMATCHED) continue;
        if ((matches_by_name(source, target) &&
             strcmp(source->field_names[i], target->field_names[child]) != 0) ||
            chs_has_renamed_member(&source->children[i], &target->children[child]))
            return true;
    }
    return false;
}

void chs_append_child_prefix(const chs_type *type, size_t index, chs_buffer *sql) {
    const char *family = type->id == CHS_TYPE_ARRAY ? "Array("
                         : type->id == CHS_TYPE_MAP ? "Map("
                                                    : "Tuple(";
    chs_buffer_append_string(sql, index == 0 ? family : ", ");
    if (type->field_names == NULL) return;
    chs_sql_append_identifier(sql, type->field_names[index]);
    chs_buffer_append_byte(sql, ' ');
}
