#include "format/native/json_paths.h"

#include "format/native/codec.h"
#include "types/values/json.h"

typedef struct path_checker {
    const chs_type *type;
    chs_append_context *context; /* the caller's, which receives the error */
    chs_append_context trial_context;
    chs_buffer path;
} path_checker;

/*
 * Whether the failed conversion is left to the server, which converts more kinds than typed rows
 * do, such as a fraction into a DateTime64.
 */
static bool is_left_to_server(const chs_append_context *trial_context) {
    if (trial_context->status != CHS_APPEND_CONVERSION_ERROR)
        return trial_context->status != CHS_APPEND_NO_MEMORY;

    return !chs_type_accepts_kind(trial_context->rejecting_type,
                                  trial_context->rejected_value.kind);
}

/* `value` may point into scratch memory that the error message reuses, so it is copied. */
static bool report_conversion_error(path_checker *checker, size_t path_index, chsink_value value) {
    chs_append_context *context = checker->context;
    chs_buffer *reason = &checker->trial_context.scratch_text;
    value.as.bytes.data = chs_arena_copy_string(&context->arena, value.as.bytes);
    chs_buffer_clear(reason);
    chs_buffer_printf(reason, "It is the value of the JSON path %.200s.",
                      checker->type->path_names[path_index]);
    const char *reason_copy = chs_arena_copy_string(&context->arena, chs_buffer_get_bytes(reason));
    return chs_append_check_allocation(
               context, value.as.bytes.data != NULL && reason_copy != NULL && !reason->has_failed &&
                            checker->trial_context.status != CHS_APPEND_NO_MEMORY) &&
           chs_append_reject_value(context, &checker->type->path_types[path_index], &value,
                                   reason_copy);
}

static bool check_value(path_checker *checker, size_t path_index, const chsink_value *value) {
    const chs_type *type = &checker->type->path_types[path_index];
    chs_type_id type_id = chs_type_unwrap(type)->id;
    if (value->kind == CHSINK_NULL || type_id == CHS_TYPE_STRING || type_id == CHS_TYPE_DYNAMIC)
        return true;
    chs_column column;
    checker->trial_context.status = CHS_APPEND_OK;
    bool is_appended =
        chs_append_check_allocation(&checker->trial_context, chs_column_init(&column, type)) &&
        chs_column_append(&column, value, &checker->trial_context);
    chs_column_free(&column);
    return is_appended || is_left_to_server(&checker->trial_context) ||
           report_conversion_error(checker, path_index, *value);
}

static bool check_object(path_checker *checker, chsink_value object);

/*
 * Checks the value at `checker->path`. A key that contains dots names the same path as nested
 * objects do.
 */
static bool check_member(path_checker *checker, const chsink_value *value) {
    const chs_type *type = checker->type;
    chs_buffer *path = &checker->path;
    bool has_typed_descendant = false;
    for (size_t i = 0; i < type->path_count; i++) {
        const char *name = type->path_names[i];
        if (strlen(name) < path->size ||
            (path->size > 0 && memcmp(name, path->data, path->size) != 0))
            continue;
        if (name[path->size] == '\0') return check_value(checker, i, value);
        has_typed_descendant |= name[path->size] == '.';
    }
    if (!has_typed_descendant || value->kind != CHSINK_JSON) return true;
    chs_buffer_append_byte(path, '.');
    return check_object(checker, *value);
}

static bool check_object(path_checker *checker, chsink_value object) {
    if (!chs_append_check_allocation(checker->context,
                                     chs_json_split(&object, &checker->trial_context.arena)))
        return false;
    size_t prefix_size = checker->path.size;
    for (size_t i = 0; object.kind == CHSINK_MAP && i < object.as.items.count; i++) {
        const chsink_value *key = &object.as.items.values[2 * i];
        checker->path.size = prefix_size;
        chs_buffer_append(&checker->path, key->as.bytes.data, key->as.bytes.size);
        if (!chs_append_check_allocation(checker->context, !checker->path.has_failed) ||
            !check_member(checker, key + 1))
            return false;
    }
    return true;
}

bool chs_check_typed_paths(const chs_type *type, chsink_bytes document,
                           chs_append_context *context) {
    if (type->path_count == 0) return true;
    /* The server parses the text itself, so the sink's text format options do not apply. */
    chs_value_rules rules = {.server_version = context->rules.server_version,
                             .should_store_null_as_zero = true,
                             .should_accept_json_strings = true,
                             .should_ignore_unknown_fields =
                                 context->rules.should_ignore_unknown_fields};
    path_checker checker = {type, context,
                            .trial_context = {.rules = rules, .remaining_bytes = SIZE_MAX}};
    bool is_appended = check_object(&checker, (chsink_value){CHSINK_JSON, .as.bytes = document});
    chs_append_context_free(&checker.trial_context);
    chs_buffer_free(&checker.path);
    return is_appended;
}
