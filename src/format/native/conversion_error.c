/* Type compatibility checks, and the messages for input that a column rejects. */
#include "format/native/codec.h"
#include "types/values/json.h"

enum { MAX_VALUE_TEXT_SIZE = 100 };

bool chs_type_is_compatible(const chs_type *type, const chs_arrow_view *view,
                            const chs_value_rules *rules, chs_buffer *message) {
    while (view->layout == CHS_LAYOUT_DICTIONARY && !view->is_polymorphic) view = view->children;
    if (view->is_polymorphic || view->layout == CHS_LAYOUT_ABSENT) return true;
    if (view->layout == CHS_LAYOUT_UNSUPPORTED) {
        chs_buffer_printf(message, "the sink cannot read the Arrow type \"%.40s\". Cast the field.",
                          view->format);
        return false;
    }
    if (view->kind == CHSINK_JSON) return true; /* A document can hold any value. */
    const chs_column_codec *codec = chs_get_column_codec(type);
    if (chs_type_accepts_kind(type, view->kind))
        return codec->append.is_compatible == NULL ||
               codec->append.is_compatible(type, view, rules, message);
    return chs_report_incompatible_type(type, view, "", message);
}

bool chs_report_incompatible_type(const chs_type *type, const chs_arrow_view *view,
                                  const char *reason, chs_buffer *message) {
    chs_buffer_printf(message, "%s cannot go into %.200s.%s%s", chs_kind_get_name(view->kind),
                      type->name, *reason != '\0' ? " " : "", reason);
    return false;
}

bool chs_is_inner_type_compatible(const chs_type *type, const chs_arrow_view *view,
                                  const chs_value_rules *rules, chs_buffer *message) {
    return chs_type_is_compatible(type->children, view, rules, message);
}

/* Truncates the text to MAX_VALUE_TEXT_SIZE bytes, at a UTF-8 character boundary. */
static void format_value(chs_buffer *text, chsink_value value) {
    if (chs_kind_is_absent(value.kind)) {
        chs_buffer_append_string(text, chs_kind_get_name(value.kind));
    } else if (!chs_value_is_valid(&value)) {
        chs_buffer_printf(text, "%s that is malformed or too long", chs_kind_get_name(value.kind));
    } else if (value.kind == CHSINK_BINARY) {
        const uint8_t *bytes = value.as.bytes.data;
        chs_buffer_append_string(text, "0x");
        for (size_t i = 0; i < value.as.bytes.size && i < MAX_VALUE_TEXT_SIZE; i++)
            chs_buffer_printf(text, "%02x", bytes[i]);
    } else {
        if (chs_kind_is_in(value.kind, CHS_BYTES_KINDS) &&
            value.as.bytes.size > MAX_VALUE_TEXT_SIZE)
            value.as.bytes.size = MAX_VALUE_TEXT_SIZE;
        (void)chs_json_write_value(text, &value);
    }
    if (text->size <= MAX_VALUE_TEXT_SIZE) return;
    text->size = MAX_VALUE_TEXT_SIZE;
    while (text->size > 0 && (text->data[text->size] & 0xc0) == 0x80) text->size--;
    chs_buffer_append_string(text, "...");
}

chsink_status chs_append_format_error(chs_append_context *context, const char *table_name,
                                      const char *column_name, chsink_status status,
                                      chsink_error *error) {
    if (context->status == CHS_APPEND_NO_MEMORY) return chs_fail_no_memory(error);
    if (context->status == CHS_APPEND_NESTED_LENGTH_MISMATCH)
        return chs_fail(error, status,
                        "%s.%s: its length differs from that of the other arrays of its Nested.",
                        table_name, column_name);
    if (context->status != CHS_APPEND_CONVERSION_ERROR)
        return chs_fail(
            error, status,
            "%s.%s: the row has more types than one block of a Dynamic holds (254), or type names "
            "whose sort order depends on the server version. Use fewer types in one row.",
            table_name, column_name);
    chs_buffer_clear(&context->scratch_text);
    format_value(&context->scratch_text, context->rejected_value);
    const char *value_text = chs_buffer_get_string(&context->scratch_text);
    CHS_TRY(chs_buffer_get_status(&context->scratch_text, error));
    return chs_fail(error, status, "%s.%s: %s does not fit %.200s.%s%s", table_name, column_name,
                    value_text, context->rejecting_type->name, context->reason != NULL ? " " : "",
                    context->reason != NULL ? context->reason : "");
}
