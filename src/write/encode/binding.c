#include "write/encode/binding.h"

#include "format/native/append.h"
#include "types/name_matching.h"
#include "types/server_version.h"

/* Leaves space in a chsink_error for the text that callers add. */
enum { MAX_ERROR_TEXT_SIZE = 3500 };

typedef struct bind_context {
    chs_binding *binding;
    const chs_schema *schema;
    const chs_input_fields *fields;
    chs_binding_target **target_by_column; /* indexed by schema column */
    chs_buffer error_text;
    size_t omitted_error_count;
    bool has_unknown_field;
    chs_buffer reason;
    bool is_out_of_memory;
} bind_context;

static void *allocate_array(bind_context *context, size_t column_count, size_t size) {
    void *memory = chs_arena_alloc(&context->binding->arena, column_count, size);
    context->is_out_of_memory |= memory == NULL;
    return memory;
}

/* Moves the sentence in `context->reason` to the error text, for the field or column `name`. */
static void report_error(bind_context *context, const char *name) {
    const char *reason = chs_buffer_get_string(&context->reason);
    if (context->error_text.size + context->reason.size > MAX_ERROR_TEXT_SIZE)
        context->omitted_error_count++;
    else
        chs_buffer_printf(&context->error_text, "%s%s.%.200s: %s",
                          context->error_text.size > 0 ? " " : "",
                          chs_schema_get_table_name(context->schema), name, reason);
    context->is_out_of_memory |= context->reason.has_failed;
    chs_buffer_clear(&context->reason);
}

/* The absent kinds for which only the server can supply the column's value. */
static unsigned get_omitted_kinds(const bind_context *context, const chs_schema_column *column) {
    if (!chs_schema_column_has_default(column))
        return chs_schema_get_nested_head(context->schema, column) != NULL ? CHS_KIND(DEFAULT) : 0;
    if (chs_schema_get_null_as_default_type(context->schema, column) != NULL) return 0;
    return chs_type_is_nullable(column->type) ? CHS_KIND(DEFAULT) : CHS_ABSENT_KINDS;
}

static chs_binding_target **get_target_slot(const bind_context *context,
                                            const chs_schema_column *column) {
    return &context->target_by_column[chs_schema_get_column_index(context->schema, column)];
}

static chs_binding_target *add_target(bind_context *context, chs_target_kind kind,
                                      size_t field_index, const chs_schema_column **columns,
                                      size_t column_count) {
    chs_binding_target *target = &context->binding->targets[context->binding->target_count++];
    *target = (chs_binding_target){.kind = kind,
                                   .field_index = field_index,
                                   .columns = columns,
                                   .column_count = column_count,
                                   .type = columns[0]->type};
    for (size_t i = 0; i < column_count; i++) {
        const chs_binding_target *previous_target = *get_target_slot(context, columns[i]);
        *get_target_slot(context, columns[i]) = target;
        target->omitted_kinds |= get_omitted_kinds(context, columns[i]);
        if (previous_target == NULL) continue;
        chs_buffer_printf(&context->reason,
                          "the fields %.200s and %.200s both match this column. Remove one.",
                          context->fields->names[previous_target->field_index],
                          context->fields->names[field_index]);
        report_error(context, columns[i]->name);
    }
    return target;
}

static chs_binding_target *add_column_target(bind_context *context, chs_target_kind kind,
                                             size_t field_index, const chs_schema_column *column) {
    const chs_schema_column **columns =
        (const chs_schema_column **)allocate_array(context, 1, sizeof *columns);
    if (columns == NULL) return NULL;
    *columns = column;
    return add_target(context, kind, field_index, columns, 1);
}

static void check_field_type(bind_context *context, size_t field_index, const chs_type *type,
                             const char *name) {
    const chs_value_rules *rules = chs_schema_get_rules(context->schema);
    const char *reason = chs_version_check_type(rules->server_version, type);
    if (reason != NULL) {
        chs_buffer_printf(&context->reason,
                          "the server is version %.40s. %s Upgrade it, or drop the field.",
                          rules->server_version, reason);
        report_error(context, name);
    } else if (context->fields->kind == CHS_INPUT_ARROW &&
               !chs_type_is_compatible(type, &context->fields->arrays[field_index], rules,
                                       &context->reason)) {
        report_error(context, name);
    }
}

static const char *get_nested_field_name(const chs_schema_column *column) {
    return strchr(column->name, '.') + 1;
}

/*
 * Finds the Nested whose name equals `name`, exactly or else after normalization. Returns NULL if
 * there is none, or several.
 */
static const chs_schema_column *find_nested_head(bind_context *context, const char *name) {
    const chs_schema_column *similar_head = NULL;
    size_t similar_count = 0;
    for (size_t i = 0; i < chs_schema_get_column_count(context->schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(context->schema, i);
        if (chs_schema_get_nested_head(context->schema, column) != column) continue;
        chs_buffer_append(&context->reason, column->name,
                          (size_t)(get_nested_field_name(column) - 1 - column->name));
        const char *prefix = chs_buffer_get_string(&context->reason);
        bool is_exact = strcmp(prefix, name) == 0;
        bool is_similar = chs_compare_normalized_names(prefix, name) == 0;
        context->is_out_of_memory |= context->reason.has_failed;
        chs_buffer_clear(&context->reason);
        if (is_exact) return column;
        if (is_similar) similar_head = column;
        similar_count += is_similar;
    }
    return similar_count == 1 ? similar_head : NULL;
}

/*
 * Removes the columns that the Arrow struct has no member for, so that they get their DEFAULT.
 * Returns the new count.
 */
static size_t keep_named_columns(const chs_arrow_view *list, const chs_schema_column **columns,
                                 size_t column_count) {
    if (list->is_polymorphic || list->kind != CHSINK_LIST || list->children->is_polymorphic ||
        list->children->kind != CHSINK_STRUCT)
        return column_count;
    const chs_arrow_view *members = list->children;
    size_t kept_count = 0;
    for (size_t i = 0; i < column_count; i++) {
        bool is_named = false;
        for (size_t member_index = 0; member_index < members->child_count && !is_named;
             member_index++)
            is_named = chs_compare_normalized_names(members->names[member_index],
                                                    get_nested_field_name(columns[i])) == 0;
        if (is_named) columns[kept_count++] = columns[i];
    }
    return kept_count > 0 ? kept_count : column_count;
}

static void bind_nested(bind_context *context, size_t field_index, const chs_schema_column *head) {
    size_t column_count = 0;
    const chs_schema_column **columns = (const chs_schema_column **)allocate_array(
        context, chs_schema_get_column_count(context->schema), sizeof *columns);
    for (size_t i = 0; columns != NULL && i < chs_schema_get_column_count(context->schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(context->schema, i);
        if (chs_schema_get_nested_head(context->schema, column) == head &&
            !chs_schema_column_is_computed(column))
            columns[column_count++] = column;
    }
    if (column_count > 0 && context->fields->kind == CHS_INPUT_ARROW)
        column_count =
            keep_named_columns(&context->fields->arrays[field_index], columns, column_count);
    chs_type *types = allocate_array(context, 2 + column_count, sizeof *types);
    const char **names = (const char **)allocate_array(context, column_count, sizeof *names);
    chs_column *elements = allocate_array(context, column_count, sizeof *elements);
    if (context->is_out_of_memory) return;
    if (column_count == 0) {
        chs_buffer_append_string(&context->reason,
                                 "the server computes this Nested. Drop the field.");
        report_error(context, context->fields->names[field_index]);
        return;
    }
    types[0] = (chs_type){CHS_TYPE_ARRAY, "Nested", .children = &types[1], .child_count = 1};
    types[1] = (chs_type){CHS_TYPE_TUPLE, "Nested", .children = &types[2],
                          .child_count = column_count, .field_names = names};
    for (size_t i = 0; i < column_count; i++) {
        types[2 + i] = *columns[i]->type->children;
        names[i] = get_nested_field_name(columns[i]);
    }
    chs_binding_target *target =
        add_target(context, CHS_TARGET_NESTED, field_index, columns, column_count);
    target->type = types;
    target->nested_elements = elements;
    check_field_type(context, field_index, types, context->fields->names[field_index]);
}

static void bind_column(bind_context *context, size_t field_index,
                        const chs_schema_column *column) {
    if (chs_schema_column_is_computed(column)) {
        if (chs_schema_get_rules(context->schema)->should_ignore_unknown_fields) return;
        chs_buffer_printf(&context->reason, "the column is %s, so the server computes it.",
                          column->default_kind == CHS_COLUMN_ALIAS ? "an ALIAS" : "MATERIALIZED");
        context->has_unknown_field = true;
        report_error(context, column->name);
    } else if (column->type == NULL) {
        chs_buffer_printf(&context->reason,
                          "the sink cannot write the type %.200s. Drop the field.",
                          column->type_name);
        report_error(context, column->name);
    } else {
        (void)add_column_target(context, CHS_TARGET_COLUMN, field_index, column);
        check_field_type(context, field_index, column->type, column->name);
    }
}

static void bind_field(bind_context *context, size_t field_index) {
    const char *name = context->fields->names[field_index];
    const chs_schema_column *exact_column = chs_schema_find_column(context->schema, name);
    const chs_schema_column *const *similar_columns = NULL;
    size_t similar_count = chs_schema_find_similar_columns(context->schema, name, &similar_columns);
    const chs_schema_column *nested_head =
        exact_column == NULL ? find_nested_head(context, name) : NULL;
    if (nested_head != NULL &&
        (similar_count == 0 || strncmp(nested_head->name, name, strlen(name)) == 0)) {
        bind_nested(context, field_index, nested_head);
    } else if (exact_column != NULL || similar_count == 1) {
        bind_column(context, field_index, exact_column != NULL ? exact_column : similar_columns[0]);
    } else if (similar_count > 1) {
        chs_buffer_printf(
            &context->reason,
            "the field matches both the columns %.200s and %.200s. Use one's exact name.",
            similar_columns[0]->name, similar_columns[1]->name);
        report_error(context, name);
    } else if (!chs_schema_get_rules(context->schema)->should_ignore_unknown_fields &&
               !chs_schema_get_rules(context->schema)->are_columns_added) {
        chs_buffer_append_string(&context->reason, "the table has no such column.");
        context->has_unknown_field = true;
        report_error(context, name);
    }
}

static void assign_changelog_role(bind_context *context, const char *name,
                                  chs_changelog_role role) {
    const chs_schema_column *column =
        name != NULL ? chs_schema_find_column(context->schema, name) : NULL;
    chs_binding_target *target = column != NULL ? *get_target_slot(context, column) : NULL;
    if (target == NULL && name != NULL && role != CHS_CHANGELOG_ROLE_KEY) {
        if (column != NULL && column->type != NULL && !chs_schema_column_is_computed(column)) {
            target = add_column_target(context, CHS_TARGET_GENERATED, 0, column);
        } else {
            chs_buffer_append_string(&context->reason,
                                     "the sink generates this changelog column, but it is missing, "
                                     "computed or of an unsupported type.");
            report_error(context, name);
        }
    }
    if (target == NULL) return;
    target->changelog_role = role;
    if (target->kind == CHS_TARGET_GENERATED || role == CHS_CHANGELOG_ROLE_DELETED)
        target->omitted_kinds = 0;
}

static void add_negated_column(bind_context *context, const char *name) {
    const chs_schema_column *column =
        name != NULL ? chs_schema_find_column(context->schema, name) : NULL;
    if (column != NULL && *get_target_slot(context, column) != NULL)
        context->binding->negated_columns[context->binding->negated_count++] = column;
}

static void find_negated_columns(bind_context *context, const chs_encoder_options *options) {
    chs_binding *binding = context->binding;
    binding->has_negated_deletes = options->summed_columns != NULL;
    binding->negated_count = 0;
    if (options->summed_columns == NULL) return;
    size_t count = chs_string_list_get_count(options->summed_columns);
    binding->negated_columns = (const chs_schema_column **)allocate_array(
        context, count + 1, sizeof *binding->negated_columns);
    if (binding->negated_columns == NULL) return;
    add_negated_column(context, options->sign_column);
    for (size_t i = 0; i < count; i++)
        add_negated_column(context, chs_string_list_get(options->summed_columns, i));
}

/*
 * A polymorphic field may be absent in some rows, so it is left to
 * chs_bound_input_count_matching_rows.
 */
static void check_any_field_matches(bind_context *context) {
    if (context->binding->target_count > 0 || context->error_text.size > 0) return;
    for (size_t field_index = 0; field_index < context->fields->count; field_index++) {
        if (context->fields->kind == CHS_INPUT_ARROW &&
            context->fields->arrays[field_index].is_polymorphic)
            continue;
        chs_buffer_append_string(&context->reason,
                                 "the table has no writable column for this field or for any other "
                                 "field of the input. Check the table's name and its columns.");
        report_error(context, context->fields->names[field_index]);
        return;
    }
}

static chsink_status finish_binding(bind_context *context, chsink_error *error) {
    if (context->omitted_error_count > 0)
        chs_buffer_printf(&context->error_text, " %zu more fields are incompatible.",
                          context->omitted_error_count);
    if (context->has_unknown_field)
        chs_buffer_append_string(&context->error_text,
                                 " Add the missing columns, remove the fields, or set "
                                 "sink.ignore-unknown-columns.");
    const char *error_text =
        context->error_text.size > 0 ? chs_buffer_get_string(&context->error_text) : NULL;
    if (context->is_out_of_memory || context->error_text.has_failed)
        return chs_fail_no_memory(error);
    return error_text != NULL ? chs_fail(error, CHSINK_ERR_SCHEMA, "%s", error_text) : CHSINK_OK;
}

chsink_status chs_bind_fields(chs_binding *binding, const chs_schema *schema,
                              const chs_encoder_options *options, const chs_input_fields *fields,
                              chsink_error *error) {
    bind_context context = {.binding = binding, .schema = schema, .fields = fields};
    chs_arena_clear(&binding->arena);
    binding->target_count = 0;
    binding->targets = allocate_array(&context, fields->count + 3, sizeof *binding->targets);
    context.target_by_column = (chs_binding_target **)allocate_array(
        &context, chs_schema_get_column_count(schema), sizeof *context.target_by_column);
    if (context.is_out_of_memory) return chs_fail_no_memory(error);
    for (size_t field_index = 0; field_index < fields->count; field_index++)
        bind_field(&context, field_index);
    binding->has_ignored_fields = binding->target_count < fields->count;
    check_any_field_matches(&context);
    for (size_t i = 0; i < options->key_count; i++)
        assign_changelog_role(&context, options->key_columns[i], CHS_CHANGELOG_ROLE_KEY);
    assign_changelog_role(&context, options->version_column, CHS_CHANGELOG_ROLE_VERSION);
    assign_changelog_role(&context, options->deleted_column, CHS_CHANGELOG_ROLE_DELETED);
    assign_changelog_role(&context, options->sign_column, CHS_CHANGELOG_ROLE_SIGN);
    find_negated_columns(&context, options);
    chsink_status status = finish_binding(&context, error);
    chs_buffer_free(&context.error_text);
    chs_buffer_free(&context.reason);
    return status;
}
