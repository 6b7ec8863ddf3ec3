#include "format/native/null_element.h"

#include "types/values/json.h"

enum { MAX_KEY_TEXT_SIZE = 100 };

bool chs_explain_null_element(const chs_column *column, size_t child_index, const chsink_value *key,
                              chs_append_context *context) {
    if (context->status != CHS_APPEND_CONVERSION_ERROR ||
        context->rejected_value.kind != CHSINK_NULL ||
        context->rejecting_type != column->children[child_index].type)
        return false;
    if (column->type->id == CHS_TYPE_MAP && child_index == 0) {
        context->reason = "A map's key cannot be NULL. Remove that entry.";
        return false;
    }
    chs_buffer reason = {0};
    if (key != NULL) {
        chs_buffer key_text = {0};
        (void)chs_json_write_value(&key_text, key);
        chs_buffer_printf(&reason, "It is the value of the key %.*s. ", MAX_KEY_TEXT_SIZE,
                          chs_buffer_get_string(&key_text));
        chs_buffer_free(&key_text);
    }
    chs_buffer_printf(&reason,
                      "Make the %s of %.200s Nullable, or set sink.support-default to store the "
                      "type's zero.",
                      key != NULL ? "values" : "elements", column->type->name);
    context->reason = reason.has_failed
                          ? NULL
                          : chs_arena_copy_string(&context->arena, chs_buffer_get_bytes(&reason));
    chs_buffer_free(&reason);
    (void)chs_append_check_allocation(context, context->reason != NULL);
    return false;
}
