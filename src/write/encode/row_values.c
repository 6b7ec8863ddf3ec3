/* Converts an input row to values under its columns' names, for its dead letter. */
#include "format/native/normalize.h"
#include "types/name_matching.h"
#include "write/encode/bound_input.h"

/* Whether a normalized value is a list of structs that have only the Nested's fields. */
static bool can_split_into_columns(const chs_type *tuple_type, const chsink_value *list) {
    if (list->kind != CHSINK_LIST) return false;
    for (size_t i = 0; i < list->as.items.count; i++) {
        const chsink_value *item = &list->as.items.values[i];
        if (item->kind != CHSINK_STRUCT || item->as.items.names == NULL) return false;
        for (size_t member_index = 0; member_index < item->as.items.count; member_index++)
            if (item->as.items.values[member_index].kind != CHSINK_DEFAULT &&
                chs_find_tuple_field(tuple_type, item->as.items.names[member_index], member_index) <
                    0)
                return false;
    }
    return true;
}

typedef struct field_list {
    const char **names;
    chsink_value *values;
    size_t count;
} field_list;

static void add_field(field_list *fields, const char *name, chsink_value value) {
    fields->names[fields->count] = name;
    fields->values[fields->count++] = value;
}

/* Transposes a list of structs into one list for each column of the Nested. */
static bool add_nested_fields(const chs_binding_target *target, const chsink_value *list,
                              chs_arena *arena, field_list *fields) {
    const chs_type *tuple_type = target->type->children;
    size_t element_count = list->as.items.count;
    chsink_value *cells =
        chs_arena_alloc(arena, element_count, tuple_type->child_count * sizeof *cells);
    if (cells == NULL) return false;
    for (size_t i = 0; i < element_count * tuple_type->child_count; i++)
        cells[i].kind = CHSINK_DEFAULT;
    for (size_t i = 0; i < element_count; i++) {
        const chsink_value *item = &list->as.items.values[i];
        for (size_t member_index = 0; member_index < item->as.items.count; member_index++) {
            ptrdiff_t field_index =
                chs_find_tuple_field(tuple_type, item->as.items.names[member_index], member_index);
            if (field_index >= 0)
                cells[(size_t)field_index * element_count + i] =
                    item->as.items.values[member_index];
        }
    }
    for (size_t field_index = 0; field_index < tuple_type->child_count; field_index++)
        add_field(fields, target->columns[field_index]->name,
                  (chsink_value){CHSINK_LIST, .as.items = {cells + field_index * element_count,
                                                           NULL, element_count}});
    return true;
}

static bool get_normalized_value(chs_bound_input *input, const chs_binding_target *target,
                                 size_t row, chsink_value *value) {
    const chs_input_fields *fields = &input->fields;
    chs_arena *arena = &input->context.arena;
    if (chs_bound_input_is_generated(input, target, row))
        *value = chs_bound_input_generate_value(input, target, row);
    else if (!chs_input_fields_get_value(fields, target->field_index, row, arena, value))
        return false;
    return chs_normalize_value(target->type, &input->context.rules, arena, value);
}

bool chs_bound_input_get_normalized_value(chs_bound_input *input, const chs_binding_target *target,
                                          size_t row, chsink_value *value) {
    chs_arena_clear(&input->context.arena);
    return get_normalized_value(input, target, row, value);
}

static bool add_target_fields(chs_bound_input *input, const chs_binding_target *target, size_t row,
                              field_list *fields) {
    /* A replay derives the sign and the row's hash again, from the change and the values. */
    if (target->kind == CHS_TARGET_GENERATED && input->binding.has_negated_deletes) return true;
    bool is_nested = target->kind == CHS_TARGET_NESTED;
    chsink_value value;
    if (!get_normalized_value(input, target, row, &value)) return false;
    if (is_nested && value.kind == CHSINK_NULL) return true;
    if (is_nested && can_split_into_columns(target->type->children, &value))
        return add_nested_fields(target, &value, &input->context.arena, fields);
    add_field(fields, chs_binding_target_get_name(target, &input->fields), value);
    return true;
}

static bool add_input_fields(chs_bound_input *input, size_t row, field_list *fields) {
    const chs_input_fields *input_fields = &input->fields;
    for (size_t i = 0; i < input_fields->count; i++) {
        chsink_value value;
        if (!chs_input_fields_get_value(input_fields, i, row, &input->context.arena, &value))
            return false;
        if (value.kind != CHSINK_DEFAULT) add_field(fields, input_fields->names[i], value);
    }
    return true;
}

chsink_status chs_bound_input_get_row(chs_bound_input *input, size_t row, chsink_value *values,
                                      chsink_error *error) {
    chs_arena *arena = &input->context.arena;
    chs_arena_clear(arena);
    size_t capacity = input->fields.count;
    for (size_t i = 0; i < input->binding.target_count; i++)
        capacity += input->binding.targets[i].column_count;
    field_list fields = {(const char **)chs_arena_alloc(arena, capacity, sizeof *fields.names),
                         chs_arena_alloc(arena, capacity, sizeof *fields.values), 0};
    if (fields.names == NULL || fields.values == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < input->binding.target_count; i++)
        if (!add_target_fields(input, &input->binding.targets[i], row, &fields))
            return chs_fail_no_memory(error);
    /* Ignored fields are normally omitted, but here they are the reason for the rejection. */
    if (chs_bound_input_has_only_ignored_fields(input, row) &&
        !add_input_fields(input, row, &fields))
        return chs_fail_no_memory(error);
    *values =
        (chsink_value){CHSINK_STRUCT, .as.items = {fields.values, fields.names, fields.count}};
    return CHSINK_OK;
}
