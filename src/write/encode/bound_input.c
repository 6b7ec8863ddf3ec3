#include "write/encode/bound_input.h"

#include "write/encode/row_hash.h"

typedef enum row_action {
    ACTION_APPEND,
    ACTION_GENERATE,
    ACTION_APPEND_NULL_AS_ZERO,     /* a delete needs only its key */
    ACTION_REJECT_INCOMPLETE_DELETE /* a delete without its key or its version would delete nothing
                                     */
} row_action;

bool chs_bound_input_is_generated(const chs_bound_input *input, const chs_binding_target *target,
                                  size_t row) {
    return target->kind == CHS_TARGET_GENERATED ||
           (target->changelog_role == CHS_CHANGELOG_ROLE_DELETED &&
            chs_bound_input_is_delete(input, row));
}

static uint64_t generate_number(const chs_bound_input *input, const chs_binding_target *target,
                                size_t row) {
    if (target->changelog_role == CHS_CHANGELOG_ROLE_SIGN) return 1;
    if (target->changelog_role != CHS_CHANGELOG_ROLE_VERSION)
        return chs_bound_input_is_delete(input, row);
    return input->binding.has_negated_deletes ? CHS_ROW_HASH_PLACEHOLDER
                                              : input->first_version + row;
}

/* Debezium's __deleted field is the text true or false. */
static bool is_text_flag(const chs_binding_target *target) {
    return chs_type_unwrap(target->type)->id == CHS_TYPE_STRING;
}

chsink_value chs_bound_input_generate_value(const chs_bound_input *input,
                                            const chs_binding_target *target, size_t row) {
    uint64_t number = generate_number(input, target, row);
    if (!is_text_flag(target)) return (chsink_value){CHSINK_UINT, .as.uint64 = number};
    return (chsink_value){CHSINK_STRING,
                          .as.bytes = chs_string_to_bytes(number != 0 ? "true" : "false")};
}

size_t chs_bound_input_count_similar_changes(const chs_bound_input *input, size_t first_row,
                                             size_t row_count) {
    bool is_delete = chs_bound_input_is_delete(input, first_row);
    for (size_t i = 1; i < row_count; i++)
        if (chs_bound_input_is_delete(input, first_row + i) != is_delete) return i;
    return row_count;
}

static row_action get_row_action(const chs_bound_input *input, const chs_binding_target *target,
                                 size_t row) {
    if (chs_bound_input_is_generated(input, target, row)) return ACTION_GENERATE;
    if (!chs_bound_input_is_delete(input, row) || input->binding.has_negated_deletes)
        return ACTION_APPEND;
    if (target->changelog_role == CHS_CHANGELOG_ROLE_NONE) return ACTION_APPEND_NULL_AS_ZERO;
    chsink_kind kind = chs_input_fields_get_kind(&input->fields, target->field_index, row);
    const chs_schema_column *column = target->columns[0];
    if (kind == CHSINK_NULL)
        return chs_type_accepts_null(column->type) ? ACTION_APPEND
                                                   : ACTION_REJECT_INCOMPLETE_DELETE;
    return kind == CHSINK_DEFAULT && target->changelog_role == CHS_CHANGELOG_ROLE_VERSION &&
                   !chs_schema_column_has_default(column)
               ? ACTION_REJECT_INCOMPLETE_DELETE
               : ACTION_APPEND;
}

bool chs_bound_input_is_omitted(const chs_bound_input *input, const chs_binding_target *target,
                                size_t row) {
    return target->omitted_kinds != 0 &&
           chs_kind_is_in(chs_input_fields_get_kind(&input->fields, target->field_index, row),
                          target->omitted_kinds) &&
           get_row_action(input, target, row) != ACTION_REJECT_INCOMPLETE_DELETE;
}

bool chs_bound_input_has_only_ignored_fields(const chs_bound_input *input, size_t row) {
    for (size_t i = 0; i < input->binding.target_count; i++) {
        const chs_binding_target *target = &input->binding.targets[i];
        if (target->kind != CHS_TARGET_GENERATED &&
            chs_input_fields_get_kind(&input->fields, target->field_index, row) != CHSINK_DEFAULT)
            return false;
    }
    for (size_t field_index = 0; field_index < input->fields.count; field_index++)
        if (chs_input_fields_get_kind(&input->fields, field_index, row) != CHSINK_DEFAULT)
            return true;
    return false;
}

size_t chs_bound_input_count_matching_rows(const chs_bound_input *input, size_t first_row,
                                           size_t row_count) {
    for (size_t i = 0; input->binding.has_ignored_fields && i < row_count; i++)
        if (chs_bound_input_has_only_ignored_fields(input, first_row + i)) return i;
    return row_count;
}

static bool append_text_flags(chs_bound_input *input, const chs_binding_target *target,
                              chs_column *column, size_t first_row, size_t row_count) {
    input->context.max_row_bytes = sizeof "false" + 1;
    for (size_t row = first_row; row < first_row + row_count; row++) {
        chsink_value value = chs_bound_input_generate_value(input, target, row);
        if (!chs_column_append(column, &value, &input->context)) return false;
    }
    return true;
}

static bool append_generated(chs_bound_input *input, const chs_binding_target *target,
                             chs_column *column, size_t first_row, size_t row_count) {
    if (is_text_flag(target)) return append_text_flags(input, target, column, first_row, row_count);
    enum { BATCH_ROW_COUNT = 256 };
    uint64_t numbers[BATCH_ROW_COUNT];
    chs_arrow_view view = {.layout = CHS_LAYOUT_INTEGER,
                           .kind = CHSINK_UINT,
                           .width = sizeof *numbers,
                           .values = (const uint8_t *)numbers};
    for (size_t done_count = 0; done_count < row_count; done_count += view.length) {
        view.length =
            row_count - done_count < BATCH_ROW_COUNT ? row_count - done_count : BATCH_ROW_COUNT;
        for (size_t i = 0; i < view.length; i++)
            numbers[i] = generate_number(input, target, first_row + done_count + i);
        if (!chs_column_append_arrow(column, &view, 0, view.length, &input->context)) return false;
    }
    return true;
}

static bool append_run(chs_bound_input *input, const chs_binding_target *target, row_action action,
                       chs_column *column, size_t first_row, size_t row_count) {
    chs_append_context *context = &input->context;
    const chs_input_fields *fields = &input->fields;
    if (action == ACTION_GENERATE)
        return append_generated(input, target, column, first_row, row_count);
    if (action == ACTION_REJECT_INCOMPLETE_DELETE)
        return chs_append_reject_value(
            context, target->columns[0]->type, &(chsink_value){.kind = CHSINK_NULL},
            "A delete must carry its whole key, and its version if the input has one.");
    bool saved_null_as_zero = context->rules.should_store_null_as_zero;
    context->rules.should_store_null_as_zero |= action == ACTION_APPEND_NULL_AS_ZERO;
    bool is_appended =
        fields->kind == CHS_INPUT_ARROW
            ? chs_column_append_arrow(column, &fields->arrays[target->field_index], first_row,
                                      row_count, context)
            : chs_column_append(column, &fields->values[target->field_index], context);
    context->rules.should_store_null_as_zero = saved_null_as_zero;
    return is_appended;
}

/* Whether the change kind can affect the action for any row. */
static bool is_affected_by_change_kind(const chs_bound_input *input,
                                       const chs_binding_target *target) {
    if (input->changes == NULL || target->kind == CHS_TARGET_GENERATED ||
        input->binding.has_negated_deletes)
        return false;
    return target->changelog_role == CHS_CHANGELOG_ROLE_DELETED ||
           (chs_input_fields_can_be_absent(&input->fields, target->field_index) &&
            !chs_type_accepts_null(target->columns[0]->type));
}

bool chs_bound_input_append_rows(chs_bound_input *input, const chs_binding_target *target,
                                 chs_column *column, size_t first_row, size_t row_count) {
    if (!is_affected_by_change_kind(input, target))
        return append_run(input, target,
                          target->kind == CHS_TARGET_GENERATED ? ACTION_GENERATE : ACTION_APPEND,
                          column, first_row, row_count);
    size_t max_row_bytes = 0;
    for (size_t done_count = 0, run_length = 0; done_count < row_count; done_count += run_length) {
        row_action action = get_row_action(input, target, first_row + done_count);
        run_length = 1;
        while (done_count + run_length < row_count &&
               get_row_action(input, target, first_row + done_count + run_length) == action)
            run_length++;
        if (!append_run(input, target, action, column, first_row + done_count, run_length))
            return false;
        if (input->context.max_row_bytes > max_row_bytes)
            max_row_bytes = input->context.max_row_bytes;
    }
    input->context.max_row_bytes = max_row_bytes;
    return true;
}
