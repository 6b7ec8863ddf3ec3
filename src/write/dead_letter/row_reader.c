/*
 * Restores typed values from a record and its annotations; see row_codec.h.
 *
 * Users edit records without updating the annotations. A value whose JSON type no longer matches
 * its annotation therefore keeps its JSON type, but a string that does not parse as the annotated
 * kind is an error.
 */
#include "base/base64.h"
#include "types/name_matching.h"
#include "types/values/calendar.h"
#include "types/values/decimal_digits.h"
#include "types/values/uuid_ip.h"
#include "types/values/variant_tag.h"
#include "write/dead_letter/json_tree.h"
#include "write/dead_letter/row_codec.h"

enum { MAX_PREVIEW_BYTES = 60 };

typedef struct row_reader {
    chs_arena *arena;
    chsink_error *error;
} row_reader;

static const chsink_value NO_ANNOTATION = {.kind = CHSINK_NULL};

static chsink_status reject_text(const row_reader *reader, chsink_bytes text, const char *problem) {
    int size = text.size < MAX_PREVIEW_BYTES ? (int)text.size : MAX_PREVIEW_BYTES;
    return chs_fail(reader->error, CHSINK_ERR_BAD_ROW, "%.*s %s.", size,
                    size > 0 ? (const char *)text.data : "", problem);
}

static chsink_status split_json(const row_reader *reader, chsink_value *value) {
    return chs_json_split(value, reader->arena) ? CHSINK_OK : chs_fail_no_memory(reader->error);
}

/* Preserves every digit and the scale. `unscaled` must be `size` zeroed bytes. */
static bool parse_decimal(chsink_bytes text, uint8_t *unscaled, size_t size, chsink_value *value) {
    chs_decimal_digits digits;
    if (!chs_decimal_digits_parse(text, &digits)) return false;
    int64_t scale = (int64_t)digits.fraction.size - digits.exponent;
    if (scale != (int32_t)scale ||
        chs_decimal_digits_get_count(&digits) > sizeof(chs_digit_storage))
        return false;
    int sign = digits.is_negative ? -1 : 1;
    for (size_t i = 0; i < chs_decimal_digits_get_count(&digits); i++) {
        int carry = sign * (int)chs_decimal_digits_get(&digits, i);
        for (size_t byte_index = 0; byte_index < size; byte_index++) {
            carry += unscaled[byte_index] * 10;
            unscaled[byte_index] = (uint8_t)carry;
            carry = (carry - unscaled[byte_index]) / 256;
        }
    }
    while (size > 1 && unscaled[size - 1] == (unscaled[size - 2] < 0x80 ? 0 : 0xff)) size--;
    *value = (chsink_value){CHSINK_DECIMAL, .as.decimal = {{unscaled, size}, (int32_t)scale}};
    return true;
}

static bool parse_integer(chsink_bytes text, chsink_value *value) {
    chs_decimal_digits digits;
    chs_int256 number;
    bool is_truncated = false;
    if (!chs_decimal_digits_parse(text, &digits) ||
        digits.integer.size + digits.is_negative != text.size ||
        !chs_parse_scaled(text, 0, &number, &is_truncated))
        return false;
    *value = (chsink_value){.kind = CHSINK_INT};
    if (chs_int256_store(&number, sizeof(int64_t), true, &value->as.int64)) return true;
    value->kind = CHSINK_UINT;
    return chs_int256_store(&number, sizeof(uint64_t), false, &value->as.uint64);
}

static bool parse_float(chsink_bytes text, chsink_kind kind, chsink_value *value) {
    double number = 0;
    bool is_single = kind == CHSINK_FLOAT;
    if (!chs_value_to_float(&(chsink_value){CHSINK_STRING, .as.bytes = text}, is_single, &number))
        return false;
    *value = is_single ? (chsink_value){kind, .as.float32 = (float)number}
                       : (chsink_value){kind, .as.float64 = number};
    return true;
}

static size_t get_storage_size(chsink_bytes text) { return text.size + 16; }

/* `storage` must be get_storage_size(json->as.bytes) zeroed bytes. */
static bool parse_scalar(const chsink_value *json, chsink_kind kind, uint8_t *storage,
                         chsink_value *value) {
    chsink_bytes text = json->as.bytes;
    *value = (chsink_value){kind, .as.bytes = {storage, 16}};
    switch (kind) {
    case CHSINK_BOOL:
        value->as.boolean = chs_json_equals(json, "true");
        return value->as.boolean || chs_json_equals(json, "false");
    case CHSINK_INT: return parse_integer(text, value);
    case CHSINK_FLOAT:
    case CHSINK_DOUBLE: return parse_float(text, kind, value);
    case CHSINK_DECIMAL: return parse_decimal(text, storage, text.size / 2 + 2, value);
    case CHSINK_UUID: return chs_parse_uuid(text, storage);
    case CHSINK_IP:
        value->as.bytes.size = chs_parse_ip(text, storage);
        return value->as.bytes.size > 0;
    case CHSINK_TIME: return json->kind == CHSINK_STRING && chs_parse_time(text, value);
    case CHSINK_DATE:
    case CHSINK_INSTANT:
    case CHSINK_DATETIME: return json->kind == CHSINK_STRING && chs_parse_datetime(text, value);
    default: return false;
    }
}

/* Parses an unquoted literal. A decimal preserves all digits, but not the sign of zero. */
static bool parse_literal(const chsink_value *json, uint8_t *storage, chsink_value *value) {
    if (chs_json_equals(json, "-0.0")) return parse_scalar(json, CHSINK_DOUBLE, storage, value);
    return parse_scalar(json, CHSINK_BOOL, storage, value) ||
           parse_scalar(json, CHSINK_INT, storage, value) ||
           parse_scalar(json, CHSINK_DECIMAL, storage, value);
}

/* Returns the kind that `annotation` names, or CHSINK_NULL if it names none. */
static chsink_kind parse_annotated_kind(chsink_value annotation, bool *is_base64) {
    if (annotation.kind != CHSINK_STRING) return CHSINK_NULL;
    chsink_bytes *name = &annotation.as.bytes;
    size_t suffix_size = strlen(CHS_BASE64_SUFFIX);
    *is_base64 =
        name->size > suffix_size && memcmp((const char *)name->data + name->size - suffix_size,
                                           CHS_BASE64_SUFFIX, suffix_size) == 0;
    if (*is_base64) name->size -= suffix_size;
    for (unsigned kind = 0; kind <= CHS_UNKNOWN_KIND; kind++)
        if (chs_json_equals(&annotation, chs_annotation_names[kind])) return (chsink_kind)kind;
    return CHSINK_NULL;
}

static chsink_status read_scalar(const row_reader *reader, chsink_value *value, chsink_kind kind,
                                 bool is_base64) {
    const chsink_value json = *value;
    chsink_bytes text = json.as.bytes;
    bool is_string = json.kind == CHSINK_STRING;
    if (is_string && !is_base64 && chs_kind_is_in(kind, CHS_BYTES_KINDS)) value->kind = kind;
    if (is_string && !is_base64 &&
        (kind == CHS_UNKNOWN_KIND || chs_kind_is_in(kind, CHS_BYTES_KINDS | CHS_ABSENT_KINDS)))
        return CHSINK_OK;
    uint8_t *storage = chs_arena_alloc(reader->arena, get_storage_size(text), 1);
    if (storage == NULL) return chs_fail_no_memory(reader->error);
    if (is_string && is_base64) {
        if (!chs_kind_is_in(kind, CHS_BYTES_KINDS) || !chs_base64_is_valid(text))
            return reject_text(reader, text, "is not Base64");
        *value = (chsink_value){kind, .as.bytes = {storage, chs_base64_decode(text, storage)}};
        return CHSINK_OK;
    }
    if (parse_scalar(&json, kind, storage, value)) return CHSINK_OK;
    if (!is_string && parse_literal(&json, storage, value)) return CHSINK_OK;
    return reject_text(reader, text, "does not match its type annotation in replay_metadata");
}

static chsink_status read_value(const row_reader *reader, chsink_value *value,
                                chsink_value annotation, unsigned depth);

/* Returns the annotation of item `index`. The last `stride` annotations repeat. */
static chsink_value get_item_annotation(const chsink_value *annotations, size_t index,
                                        size_t stride) {
    size_t count = annotations->kind == CHSINK_LIST ? annotations->as.items.count : 0;
    if (count < stride) return NO_ANNOTATION;
    return annotations->as.items.values[index < count ? index : count - stride + index % stride];
}

/* Converts a list of [key,value] arrays to a map, in place. */
static chsink_status convert_pairs_to_map(const row_reader *reader, chsink_value *list) {
    size_t count = list->as.items.count;
    chsink_value *items = chs_arena_alloc(reader->arena, count, 2 * sizeof *items);
    if (items == NULL) return chs_fail_no_memory(reader->error);
    for (size_t i = 0; i < count; i++) {
        chsink_value pair = list->as.items.values[i];
        CHS_TRY(split_json(reader, &pair));
        if (pair.kind != CHSINK_LIST || pair.as.items.count != 2)
            return chs_fail(reader->error, CHSINK_ERR_BAD_ROW,
                            "entry %zu of a map is not a [key,value] array.", i + 1);
        memcpy(items + 2 * i, pair.as.items.values, 2 * sizeof *items);
    }
    *list = (chsink_value){CHSINK_MAP, .as.items = {items, NULL, count}};
    return CHSINK_OK;
}

static chsink_status read_struct(const row_reader *reader, chsink_value *value,
                                 chsink_value annotations, unsigned depth) {
    CHS_TRY(split_json(reader, &annotations));
    chsink_value *pairs = (chsink_value *)value->as.items.values;
    for (size_t i = 0; i < value->as.items.count; i++) {
        chsink_value *key = &pairs[2 * i];
        CHS_TRY(read_value(reader, key, NO_ANNOTATION, depth));
        CHS_TRY(read_value(reader, key + 1, chs_json_find_member(&annotations, key->as.bytes, i),
                           depth));
    }
    return chs_convert_map_to_struct(value, reader->arena, value)
               ? CHSINK_OK
               : chs_fail_no_memory(reader->error);
}

static chsink_status read_items(const row_reader *reader, chsink_value *value,
                                const chsink_value *annotation, unsigned depth) {
    if (depth > CHS_MAX_NESTING_DEPTH)
        return chs_fail(reader->error, CHSINK_ERR_BAD_ROW,
                        "the value is nested more than %d levels deep.", CHS_MAX_NESTING_DEPTH);
    CHS_TRY(split_json(reader, value));
    chsink_value fields = chs_json_get_member(annotation, "struct");
    if (value->kind == CHSINK_MAP && fields.kind != CHSINK_NULL)
        return read_struct(reader, value, fields, depth);
    chsink_value annotations = chs_json_get_member(annotation, "map");
    if (value->kind == CHSINK_LIST && annotations.kind != CHSINK_NULL) {
        CHS_TRY(convert_pairs_to_map(reader, value));
    } else if (value->kind == CHSINK_LIST) {
        annotations = chs_json_get_member(annotation, "tuple");
        if (annotations.kind != CHSINK_NULL)
            value->kind = CHSINK_STRUCT;
        else
            annotations = chs_json_get_member(annotation, "list");
    }
    CHS_TRY(split_json(reader, &annotations));
    size_t stride = value->kind == CHSINK_MAP ? 2 : 1;
    chsink_value *items = (chsink_value *)value->as.items.values;
    for (size_t i = 0; i < stride * value->as.items.count; i++)
        CHS_TRY(read_value(reader, &items[i], get_item_annotation(&annotations, i, stride), depth));
    return CHSINK_OK;
}

static chsink_status read_member(const row_reader *reader, chsink_value *value, chsink_value member,
                                 unsigned depth) {
    CHS_TRY(split_json(reader, &member));
    const char *type_name = member.kind == CHSINK_LIST && member.as.items.count == 2
                                ? chs_json_copy_string(member.as.items.values, reader->arena)
                                : NULL;
    if (type_name == NULL)
        return chs_fail(
            reader->error, CHSINK_ERR_BAD_ROW,
            "the \"member\" annotation must be an array of a type name and an annotation.");
    CHS_TRY(read_value(reader, value, member.as.items.values[1], depth));
    return chs_kind_is_absent(value->kind) ||
                   chs_value_set_variant_tag(value, type_name, reader->arena)
               ? CHSINK_OK
               : chs_fail_no_memory(reader->error);
}

static chsink_status read_value(const row_reader *reader, chsink_value *value,
                                chsink_value annotation, unsigned depth) {
    CHS_TRY(split_json(reader, &annotation));
    chsink_value member = chs_json_get_member(&annotation, "member");
    if (member.kind != CHSINK_NULL) return read_member(reader, value, member, depth);
    bool is_base64 = false;
    chsink_kind kind = parse_annotated_kind(annotation, &is_base64);
    if (annotation.kind == CHSINK_STRING && kind == CHSINK_NULL)
        return reject_text(reader, annotation.as.bytes, "is not a type annotation");
    if (value->kind == CHSINK_NULL && kind == CHS_UNKNOWN_KIND)
        return chs_fail(reader->error, CHSINK_ERR_BAD_ROW,
                        "the value was malformed or nested too deeply, and was not recorded.");
    if (value->kind == CHSINK_NULL) {
        *value = (chsink_value){.kind = kind == CHSINK_DEFAULT ? kind : CHSINK_NULL};
        return CHSINK_OK;
    }
    char first_byte = chs_json_peek(value);
    if (first_byte == '"')
        return reject_text(reader, value->as.bytes,
                           "has half a surrogate pair, which UTF-8 cannot hold");
    if (kind == CHSINK_JSON && value->kind == CHSINK_JSON) return CHSINK_OK;
    if (first_byte == '[' || first_byte == '{')
        return read_items(reader, value, &annotation, depth + 1);
    return read_scalar(reader, value, kind, is_base64);
}

chsink_status chs_read_annotated_value(chsink_value *value, chsink_value annotation,
                                       chs_arena *arena, chsink_error *error) {
    return read_value(&(row_reader){arena, error}, value, annotation, 0);
}
