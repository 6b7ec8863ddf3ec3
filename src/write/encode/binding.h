/* Binds the fields of an input to the columns of a table. */
#pragma once

#include "format/arrow/view.h"
#include "format/native/column.h"
#include "write/encode/encoder.h"

/* The fields of a chs_encoder_input. */
typedef struct chs_input_fields {
    chs_input_kind kind;
    const char *const *names;
    size_t count;
    const chs_arrow_view *arrays; /* CHS_INPUT_ARROW */
    const chsink_value *values;   /* CHS_INPUT_ROW */
} chs_input_fields;

static inline chsink_kind chs_input_fields_get_kind(const chs_input_fields *fields,
                                                    size_t field_index, size_t row) {
    return fields->kind == CHS_INPUT_ARROW ? chs_arrow_get_kind(&fields->arrays[field_index], row)
                                           : fields->values[field_index].kind;
}

static inline bool chs_input_fields_can_be_absent(const chs_input_fields *fields,
                                                  size_t field_index) {
    return fields->kind == CHS_INPUT_ARROW
               ? chs_arrow_can_have_absent_rows(&fields->arrays[field_index])
               : chs_kind_is_absent(fields->values[field_index].kind);
}

/* `*value` may point into `arena`. Returns false when out of memory. */
static inline bool chs_input_fields_get_value(const chs_input_fields *fields, size_t field_index,
                                              size_t row, chs_arena *arena, chsink_value *value) {
    if (fields->kind == CHS_INPUT_ARROW)
        return chs_arrow_get_value(&fields->arrays[field_index], row, arena, value);
    *value = fields->values[field_index];
    return true;
}

/* The role of a column in a changelog. */
typedef enum chs_changelog_role {
    CHS_CHANGELOG_ROLE_NONE,
    CHS_CHANGELOG_ROLE_KEY,
    CHS_CHANGELOG_ROLE_VERSION,
    CHS_CHANGELOG_ROLE_DELETED,
    CHS_CHANGELOG_ROLE_SIGN
} chs_changelog_role;

typedef enum chs_target_kind {
    CHS_TARGET_COLUMN,   /* one column, filled from one field */
    CHS_TARGET_NESTED,   /* the columns of a flattened Nested, filled from one list of structs */
    CHS_TARGET_GENERATED /* a changelog column that the input has no field for */
} chs_target_kind;

typedef struct chs_binding_target {
    chs_target_kind kind;
    size_t field_index; /* unused for CHS_TARGET_GENERATED */
    const chs_schema_column **columns;
    size_t column_count;
    /* The type that values are converted to. For a Nested, its columns as Array(Tuple(...)). */
    const chs_type *type;
    chs_column *nested_elements; /* CHS_TARGET_NESTED: scratch space for the tuple's children */
    chs_changelog_role changelog_role;
    /*
     * The value kinds for which a row must go into a block without these columns, so that the
     * server supplies their DEFAULT.
     */
    unsigned omitted_kinds;
} chs_binding_target;

/* The target's name in errors and dead letters: that of its column, or of a Nested's field. */
static inline const char *chs_binding_target_get_name(const chs_binding_target *target,
                                                      const chs_input_fields *fields) {
    return target->kind == CHS_TARGET_NESTED ? fields->names[target->field_index]
                                             : target->columns[0]->name;
}

typedef struct chs_binding {
    chs_arena arena;
    chs_binding_target *targets;
    size_t target_count;
    /* Whether sink.ignore-unknown-columns left a field without a target. */
    bool has_ignored_fields;
    /* Whether a delete is the whole old row, with `negated_columns` negated. */
    bool has_negated_deletes;
    const chs_schema_column **negated_columns;
    size_t negated_count;
} chs_binding;

/* Replaces `*binding`. A CHSINK_ERR_SCHEMA names every field that the table cannot accept. */
chsink_status chs_bind_fields(chs_binding *binding, const chs_schema *schema,
                              const chs_encoder_options *options, const chs_input_fields *fields,
                              chsink_error *error);
