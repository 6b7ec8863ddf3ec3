#include "infer/field_set.h"

#include <stdlib.h>

#include "base/result.h"
#include "types/type.h"

enum { MAX_FIELD_COUNT = 4096 };

void chs_field_set_free(chs_field_set *set) {
    for (size_t i = 0; i < chs_vector_get_count(&set->fields); i++) {
        chs_inferred_field *field = set->fields.items[i];
        chs_value_summary_free(&field->values);
        chs_buffer_free(&field->declared_type);
        free(field->name);
        free(field);
    }
    chs_vector_free(&set->fields);
}

static chsink_status add_field(chs_field_set *set, chsink_bytes name, chs_inferred_field **field,
                               chsink_error *error) {
    if (chs_vector_get_count(&set->fields) >= MAX_FIELD_COUNT)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "The input has more than %d distinct field names. If they are data, load "
                        "the records as JSONAsString instead.",
                        MAX_FIELD_COUNT);
    chs_inferred_field *added = calloc(1, sizeof *added);
    char *copy = chs_copy_to_string(name);
    if (added != NULL && copy != NULL) chs_vector_push(&set->fields, added);
    if (added == NULL || copy == NULL || chs_vector_has_failed(&set->fields)) {
        free(added);
        free(copy);
        return chs_fail_no_memory(error);
    }
    added->name = copy;
    *field = added;
    return CHSINK_OK;
}

chsink_status chs_field_set_get_field(chs_field_set *set, chsink_bytes name,
                                      chs_inferred_field **field, chsink_error *error) {
    if (name.size == 0 || memchr(name.data, '\0', name.size) != NULL)
        return chs_fail(error, CHSINK_ERR_BAD_ROW,
                        "A field's name is empty or has a NUL, so it cannot name a column.");
    size_t count = chs_vector_get_count(&set->fields);
    /* Rows mostly have their fields in one order, so the first candidate usually matches. */
    for (size_t i = 0; i < count; i++) {
        size_t index = (set->next_index + i) % count;
        *field = set->fields.items[index];
        if (strncmp((*field)->name, name.data, name.size) == 0 &&
            (*field)->name[name.size] == '\0') {
            set->next_index = index + 1;
            return CHSINK_OK;
        }
    }
    return add_field(set, name, field, error);
}

/* Whether `wide` stores every value of `narrow`, apart from NULL. */
static bool can_store_type(const chs_type *wide, const chs_type *narrow) {
    bool is_number = wide->id == CHS_TYPE_INT || wide->id == CHS_TYPE_FLOAT;
    if (!is_number || wide->id != narrow->id) return strcmp(wide->name, narrow->name) == 0;
    return wide->is_signed == narrow->is_signed ? wide->width >= narrow->width
                                                : wide->is_signed && wide->width > narrow->width;
}

/*
 * Replaces `type` by one that also stores the values of `other_name`, and NULL if `needs_null`.
 * A type that the sink cannot parse only matches itself.
 */
static chsink_status widen_type(const char *field_name, chs_buffer *type, const char *other_name,
                                bool needs_null, chsink_error *error) {
    chs_arena arena = {0};
    chs_type *current = NULL;
    chs_type *other = NULL;
    const char *current_name = chs_buffer_get_string(type);
    chsink_status status = chs_type_parse(chs_buffer_get_bytes(type), &arena, &current, error);
    if (status == CHSINK_OK)
        status = chs_type_parse(chs_string_to_bytes(other_name), &arena, &other, error);
    const chs_type *widest = NULL;
    if (status == CHSINK_OK) {
        const chs_type *first = chs_type_unwrap(current);
        const chs_type *second = chs_type_unwrap(other);
        widest = can_store_type(first, second)   ? first
                 : can_store_type(second, first) ? second
                                                 : NULL;
        needs_null |= chs_type_is_nullable(current) || chs_type_is_nullable(other);
    }
    bool is_equal = strcmp(current_name, other_name) == 0;
    if (status != CHSINK_ERR_NO_MEMORY)
        status = widest != NULL || is_equal
                     ? CHSINK_OK
                     : chs_fail(error, CHSINK_ERR_SCHEMA,
                                "The field %.200s is both %.500s and %.500s. Create the table "
                                "first, with a type that stores both.",
                                field_name, current_name, other_name);
    if (widest != NULL && (!is_equal || needs_null != chs_type_is_nullable(current))) {
        bool is_nullable = needs_null && chs_type_is_scalar(widest);
        chs_buffer widened = {0};
        chs_buffer_printf(&widened, "%s%s%s", is_nullable ? "Nullable(" : "", widest->name,
                          is_nullable ? ")" : "");
        chs_buffer_free(type);
        *type = widened;
    }
    chs_arena_free(&arena);
    return status == CHSINK_OK ? chs_buffer_get_status(type, error) : status;
}

chsink_status chs_field_set_add_description(chs_field_set *set, const chsink_result *description,
                                            chsink_error *error) {
    set->row_count++;
    for (size_t row = 0; row < chsink_result_rows(description); row++) {
        chs_inferred_field *field = NULL;
        CHS_TRY(
            chs_field_set_get_field(set, chsink_result_cell(description, row, 0), &field, error));
        chs_field_set_mark_present(set, field);
        const char *type = chs_result_get_string(description, row, 1);
        if (strcmp(type, "Nullable(Nothing)") == 0)
            field->values.has_null = true;
        else if (field->declared_type.size > 0)
            CHS_TRY(widen_type(field->name, &field->declared_type, type, false, error));
        else
            chs_buffer_append_string(&field->declared_type, type);
        CHS_TRY(chs_buffer_get_status(&field->declared_type, error));
    }
    return CHSINK_OK;
}

static chsink_status choose_type(const chs_field_set *set, chs_inferred_field *field,
                                 chs_buffer *type, chsink_error *error) {
    bool has_missing_values = field->row_count < set->row_count;
    const char *declared_type = chs_buffer_get_string(&field->declared_type);
    CHS_TRY(chs_buffer_get_status(&field->declared_type, error));
    if (*declared_type != '\0' && field->values.kinds == 0)
        chs_buffer_append_string(type, declared_type);
    else
        chs_append_inferred_type(&field->values, set->config, has_missing_values, type);
    (void)chs_buffer_get_string(type);
    CHS_TRY(chs_buffer_get_status(type, error));
    if (*declared_type == '\0') return CHSINK_OK;
    return widen_type(field->name, type, declared_type,
                      has_missing_values || field->values.has_null || field->values.has_empty_field,
                      error);
}

chsink_status chs_field_set_list_columns(const chs_field_set *set, chsink_result *columns,
                                         chsink_error *error) {
    for (size_t i = 0; i < chs_vector_get_count(&set->fields); i++) {
        chs_inferred_field *field = set->fields.items[i];
        chs_buffer type = {0};
        chsink_status status = choose_type(set, field, &type, error);
        chs_result_add_string(columns, field->name);
        chs_result_add_cell(columns, chs_buffer_get_bytes(&type));
        chs_buffer_free(&type);
        CHS_TRY(status);
    }
    return chs_result_get_status(columns, error);
}
