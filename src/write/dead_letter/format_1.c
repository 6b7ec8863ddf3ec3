#include "write/dead_letter/format_1.h"

#include "base/base64.h"
#include "format/native/codec.h"
#include "types/name_matching.h"
#include "types/values/calendar.h"
#include "types/values/uuid_ip.h"
#include "types/values/variant_tag.h"
#include "write/dead_letter/json_tree.h"
#include "write/dead_letter/row_codec.h"

static chsink_status read_unannotated(const chs_format_1_reader *reader, chsink_value *value,
                                      chsink_error *error) {
    return chs_read_annotated_value(value, (chsink_value){.kind = CHSINK_NULL}, reader->arena,
                                    error);
}

static bool is_number(const chsink_value *value) {
    char first_byte = chs_json_peek(value);
    return first_byte == '-' || (first_byte >= '0' && first_byte <= '9');
}

/* A float is always written with a point or an exponent. */
static bool is_integer(const chsink_value *value) {
    chsink_bytes text = value->as.bytes;
    return is_number(value) && memchr(text.data, '.', text.size) == NULL &&
           memchr(text.data, 'e', text.size) == NULL && memchr(text.data, 'E', text.size) == NULL;
}

static bool is_boolean(const chsink_value *value) {
    return chs_json_peek(value) == 't' || chs_json_peek(value) == 'f';
}

/* Returns the non-string kind whose text form matches `value`, or CHSINK_STRING if none does. */
static chsink_kind classify_string(const chsink_value *value) {
    chsink_bytes text = value->as.bytes;
    chsink_value time;
    uint8_t address[16];
    if (chs_parse_datetime(text, &time) || chs_parse_time(text, &time)) return time.kind;
    if (text.size == 36 && chs_parse_uuid(text, address)) return CHSINK_UUID;
    if (chs_parse_ip(text, address) > 0) return CHSINK_IP;
    bool is_non_finite = chs_json_equals(value, "nan") || chs_json_equals(value, "inf") ||
                         chs_json_equals(value, "-inf");
    return is_non_finite ? CHSINK_DOUBLE : CHSINK_STRING;
}

/* Whether a value of the Variant member `type` could have been written as `value`. */
static bool can_be_member(const chs_type *type, const chsink_value *value) {
    bool is_string = value->kind == CHSINK_STRING;
    char first_byte = chs_json_peek(value);
    if (is_string && chs_type_is_natural_kind(type, classify_string(value))) return true;
    switch (type->id) {
    case CHS_TYPE_INT: return is_integer(value);
    case CHS_TYPE_FLOAT: return is_number(value) && !is_integer(value);
    case CHS_TYPE_DECIMAL: return is_number(value) && is_integer(value) == (type->scale == 0);
    case CHS_TYPE_BOOL: return is_boolean(value);
    case CHS_TYPE_FIXED_STRING: return is_string && value->as.bytes.size <= type->width;
    case CHS_TYPE_ENUM: return is_string && chs_enum_find_by_label(type, value->as.bytes) != NULL;
    case CHS_TYPE_ARRAY: return first_byte == '[';
    case CHS_TYPE_TUPLE: return first_byte == (type->field_names != NULL ? '{' : '[');
    case CHS_TYPE_MAP:
    case CHS_TYPE_JSON: return first_byte == '{';
    default: return is_string && type->id == CHS_TYPE_STRING;
    }
}

static chsink_status read_variant(const chs_format_1_reader *reader, const chs_type *type,
                                  chsink_value *value, chsink_error *error) {
    const chs_type *matched_member = NULL;
    for (size_t i = 0; i < type->child_count; i++) {
        const chs_type *member = &type->children[i];
        if (!can_be_member(chs_type_unwrap(member), value)) continue;
        /* Several integer members are not ambiguous: the column picks the narrowest again. */
        if (matched_member != NULL && !reader->allows_inexact &&
            !(matched_member->id == CHS_TYPE_INT && member->id == CHS_TYPE_INT))
            return chs_fail(error, CHSINK_ERR_BAD_ROW,
                            "format 1 does not record whether the value was a %.100s or a %.100s.",
                            matched_member->name, member->name);
        if (matched_member != NULL) return read_unannotated(reader, value, error);
        matched_member = member;
    }
    CHS_TRY(chs_format_1_read_value(reader, matched_member, value, error));
    return matched_member == NULL ||
                   chs_value_set_variant_tag(value, matched_member->name, reader->arena)
               ? CHSINK_OK
               : chs_fail_no_memory(error);
}

static chsink_status check_string_ambiguity(const chs_format_1_reader *reader,
                                            const chsink_value *value, chsink_error *error) {
    if (!reader->is_from_java || reader->allows_inexact || value->kind != CHSINK_STRING)
        return CHSINK_OK;
    if (chs_json_equals(value, "..."))
        return chs_fail(error, CHSINK_ERR_BAD_ROW, "\"...\" may replace a value that was omitted.");
    if (value->as.bytes.size == 0 || !chs_base64_is_valid(value->as.bytes)) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "format 1 does not record whether the value is text or a byte[] in Base64.");
}

static chsink_status read_dynamic(const chs_format_1_reader *reader, chsink_value *value,
                                  chsink_error *error) {
    bool is_unambiguous = value->kind == CHSINK_STRING ? classify_string(value) == CHSINK_STRING
                                                       : is_boolean(value) || is_integer(value);
    if (!is_unambiguous && !reader->allows_inexact)
        return chs_fail(error, CHSINK_ERR_BAD_ROW,
                        "format 1 does not record the type of this Dynamic value.");
    CHS_TRY(check_string_ambiguity(reader, value, error));
    bool is_fraction = is_number(value) && !is_integer(value);
    if (chs_json_peek(value) != '{' && !is_fraction) return read_unannotated(reader, value, error);
    return CHSINK_OK; /* the Dynamic column parses the CHSINK_JSON value */
}

/* Returns the type of item `index` of the list or map `value`, or NULL if `type` has none. */
static const chs_type *find_item_type(const chs_type *type, const chsink_value *value, size_t index,
                                      chs_arena *arena) {
    bool is_map = value->kind == CHSINK_MAP;
    if (type->id == (is_map ? CHS_TYPE_MAP : CHS_TYPE_ARRAY))
        return &type->children[index % type->child_count];
    if (type->id != CHS_TYPE_TUPLE) return NULL;
    if (!is_map) return index < type->child_count ? &type->children[index] : NULL;
    if (index % 2 == 0 || type->field_names == NULL) return NULL;
    const char *name = chs_json_copy_string(&value->as.items.values[index - 1], arena);
    ptrdiff_t field_index =
        name != NULL ? chs_find_tuple_field(type, name, index / 2) : CHS_FIELD_NOT_FOUND;
    return field_index >= 0 ? &type->children[field_index] : NULL;
}

static chsink_status read_items(const chs_format_1_reader *reader, const chs_type *type,
                                chsink_value *value, chsink_error *error) {
    if (!chs_json_split(value, reader->arena)) return chs_fail_no_memory(error);
    chsink_value *items = (chsink_value *)value->as.items.values;
    size_t count = value->as.items.count * (value->kind == CHSINK_MAP ? 2 : 1);
    for (size_t i = 0; i < count; i++)
        CHS_TRY(chs_format_1_read_value(reader, find_item_type(type, value, i, reader->arena),
                                        &items[i], error));
    return CHSINK_OK;
}

chsink_status chs_format_1_read_value(const chs_format_1_reader *reader, const chs_type *type,
                                      chsink_value *value, chsink_error *error) {
    char first_byte = chs_json_peek(value);
    if (type == NULL || value->kind == CHSINK_NULL || first_byte == '"')
        return read_unannotated(reader, value, error);
    type = chs_type_unwrap(type);
    switch (type->id) {
    case CHS_TYPE_VARIANT: return read_variant(reader, type, value, error);
    case CHS_TYPE_DYNAMIC: return read_dynamic(reader, value, error);
    case CHS_TYPE_JSON: return CHSINK_OK;
    case CHS_TYPE_STRING:
    case CHS_TYPE_FIXED_STRING:
        CHS_TRY(check_string_ambiguity(reader, value, error));
        /* A String column stores a number as its literal text. */
        if (type->id == CHS_TYPE_STRING && is_number(value)) value->kind = CHSINK_STRING;
        break;
    default:
        if (first_byte == '[' || first_byte == '{') return read_items(reader, type, value, error);
    }
    return read_unannotated(reader, value, error);
}

void chs_format_1_quote_keys(chs_buffer *out, chsink_bytes record) {
    const char *text = record.data;
    bool is_in_string = false;
    for (size_t offset = 0, size = 0; offset < record.size; offset += size) {
        size_t key_size = text[offset] == 't' ? strlen("true") : strlen("false");
        bool is_key =
            !is_in_string && key_size < record.size - offset &&
            memcmp(text + offset, text[offset] == 't' ? "true:" : "false:", key_size + 1) == 0;
        size = is_key ? key_size : text[offset] == '\\' && offset + 1 < record.size ? 2 : 1;
        is_in_string ^= text[offset] == '"';
        if (is_key)
            chs_json_write_string(out, (chsink_bytes){text + offset, size});
        else
            chs_buffer_append(out, text + offset, size);
    }
}
