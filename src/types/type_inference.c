#include "types/type_inference.h"

#include "types/sql.h"
#include "types/values/calendar.h"
#include "types/values/number.h"
#include "types/values/variant_tag.h"

/* One level of a value can need two levels of its type, as in Array(Nullable(T)). */
enum { MAX_VALUE_DEPTH = CHS_MAX_NESTING_DEPTH - 2, MAX_DECIMAL_DIGITS = 76 };

static bool infer_type(const chsink_value *value, chs_buffer *name, unsigned depth);

static bool infer_decimal(const chsink_value *value, chs_buffer *name) {
    int32_t value_scale = value->as.decimal.scale;
    unsigned scale = value_scale < 0 ? 0 : (unsigned)value_scale;
    chs_int256 number;
    bool is_truncated = false;
    uint8_t cell[32];
    if (scale > MAX_DECIMAL_DIGITS || !chs_value_to_scaled(value, scale, &number, &is_truncated))
        return false;
    if (scale > 0) {
        bool fits_decimal128 = scale <= 38 && chs_int256_fits_precision(&number, 38);
        chs_buffer_printf(name, "Decimal(%d, %u)", fits_decimal128 ? 38 : MAX_DECIMAL_DIGITS,
                          scale);
        return true;
    }
    chs_buffer_append_string(name, chs_int256_store(&number, 8, true, cell)    ? "Int64"
                                   : chs_int256_store(&number, 16, true, cell) ? "Int128"
                                   : chs_int256_store(&number, 32, true, cell) ? "Int256"
                                                                               : "UInt256");
    return true;
}

static const char *get_scalar_type_name(const chsink_value *value) {
    /* DateTime64(9) ends in 2262. */
    const int64_t max_seconds = INT64_MAX / CHS_NANOS_PER_SECOND - CHS_SECONDS_PER_DAY;
    switch (value->kind) {
    case CHSINK_BOOL: return "Bool";
    case CHSINK_INT: return "Int64";
    case CHSINK_UINT: return value->as.uint64 > INT64_MAX ? "UInt64" : "Int64";
    case CHSINK_FLOAT: return "Float32";
    case CHSINK_DOUBLE: return "Float64";
    case CHSINK_JSON: return "JSON";
    case CHSINK_UUID: return "UUID";
    case CHSINK_IP: return value->as.bytes.size == 4 ? "IPv4" : "IPv6";
    case CHSINK_DATE:
        return value->as.int64 >= 0 && value->as.int64 <= UINT16_MAX ? "Date" : "Date32";
    case CHSINK_TIME: return "Time64(9)";
    case CHSINK_INSTANT:
    case CHSINK_DATETIME:
        return value->as.time.seconds > -max_seconds && value->as.time.seconds < max_seconds
                   ? "DateTime64(9)"
                   : "DateTime64(6)";
    default: return "String";
    }
}

/*
 * Appends the type shared by the `count` items that are `stride` apart: Dynamic if their types
 * differ, and String if all are absent.
 */
static bool infer_common_type(const chsink_value *items, size_t count, size_t stride,
                              chs_buffer *name, unsigned depth, bool *is_dynamic) {
    size_t start = name->size;
    bool has_null = false;
    bool is_all_scalar = true;
    *is_dynamic = false;
    for (size_t i = 0; i < count && !name->has_failed; i++) {
        const chsink_value *item = chs_value_untag(&items[i * stride]);
        has_null |= chs_kind_is_absent(item->kind);
        if (chs_kind_is_absent(item->kind)) continue;
        is_all_scalar &= !chs_kind_is_in(item->kind, CHS_CONTAINER_KINDS | CHS_KIND(JSON));
        size_t first_name_size = name->size - start;
        if (!infer_type(item, name, depth)) return false;
        if (first_name_size == 0 || name->has_failed) continue;
        *is_dynamic |=
            name->size - start != 2 * first_name_size ||
            memcmp(name->data + start, name->data + start + first_name_size, first_name_size) != 0;
        name->size = start + first_name_size;
    }
    *is_dynamic |= has_null && !is_all_scalar;
    if (*is_dynamic) name->size = start;
    if (name->size == start) chs_buffer_append_string(name, *is_dynamic ? "Dynamic" : "String");
    const size_t prefix_size = strlen("Nullable(");
    if (has_null && !*is_dynamic && chs_buffer_reserve(name, prefix_size)) {
        memmove(name->data + start + prefix_size, name->data + start, name->size - start);
        memcpy(name->data + start, "Nullable(", prefix_size);
        name->size += prefix_size;
        chs_buffer_append_byte(name, ')');
    }
    return true;
}

static bool infer_map(const chsink_value *value, chs_buffer *name, unsigned depth) {
    const chsink_value *pairs = value->as.items.values;
    size_t count = value->as.items.count;
    bool is_dynamic = false;
    for (size_t i = 0; i < count; i++)
        if (chs_kind_is_absent(pairs[2 * i].kind)) return false;
    chs_buffer_append_string(name, "Map(");
    if (!infer_common_type(pairs, count, 2, name, depth, &is_dynamic) || is_dynamic) return false;
    chs_buffer_append_string(name, ", ");
    return infer_common_type(count > 0 ? pairs + 1 : NULL, count, 2, name, depth, &is_dynamic);
}

/* The server rejects the whole block if a tuple has an empty or duplicate field name. */
static bool has_distinct_names(const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (*names[i] == '\0') return false;
        for (size_t j = 0; j < i; j++)
            if (strcmp(names[j], names[i]) == 0) return false;
    }
    return true;
}

static const char IDENTIFIER_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

/* Whether `text` starts with a word that some server version quotes as a field name. */
static bool is_keyword(const char *text) {
    static const char *const keywords[] = {"all",    "distinct", "from",  "null",
                                           "select", "table",    "values"};
    char word[sizeof "distinct"] = {0};
    size_t length = strspn(text, IDENTIFIER_CHARACTERS);
    for (size_t i = 0; i < length && length < sizeof word; i++) word[i] = (char)(text[i] | 0x20);
    for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++)
        if (strcmp(word, keywords[i]) == 0) return true;
    return false;
}

bool chs_has_stable_sort_order(const char *a, const char *b) {
    size_t offset = 0;
    while (a[offset] == b[offset] && a[offset] != '\0') offset++;
    while (offset > 0 && strchr(IDENTIFIER_CHARACTERS, a[offset - 1]) != NULL) offset--;
    return !is_keyword(a + offset + (a[offset] == '`')) &&
           !is_keyword(b + offset + (b[offset] == '`'));
}

static void append_field_name(chs_buffer *out, const char *name) {
    bool is_bare =
        name[strspn(name, IDENTIFIER_CHARACTERS)] == '\0' && *name > '9' && !is_keyword(name);
    if (is_bare)
        chs_buffer_append_string(out, name);
    else
        chs_sql_append_identifier(out, name);
    chs_buffer_append_byte(out, ' ');
}

static bool infer_struct(const chsink_value *value, chs_buffer *name, unsigned depth) {
    const char *const *names = value->as.items.names;
    if (names != NULL && !has_distinct_names(names, value->as.items.count)) names = NULL;
    chs_buffer_append_string(name, "Tuple(");
    for (size_t i = 0; i < value->as.items.count; i++) {
        if (i > 0) chs_buffer_append_string(name, ", ");
        /* The server reserves this name. */
        if (names != NULL && strcmp(names[i], "null") == 0) return false;
        if (names != NULL) append_field_name(name, names[i]);
        bool is_dynamic = false;
        if (!infer_common_type(&value->as.items.values[i], 1, 1, name, depth, &is_dynamic))
            return false;
    }
    return true;
}

static bool infer_type(const chsink_value *value, chs_buffer *name, unsigned depth) {
    if (!chs_value_is_valid(value) || depth > MAX_VALUE_DEPTH) return false;
    if (value->kind == CHSINK_DECIMAL) return infer_decimal(value, name);
    bool is_dynamic = false;
    bool is_inferred = true;
    if (value->kind == CHSINK_LIST) {
        chs_buffer_append_string(name, "Array(");
        is_inferred = infer_common_type(value->as.items.values, value->as.items.count, 1, name,
                                        depth + 1, &is_dynamic);
    } else if (chs_kind_is_in(value->kind, CHS_CONTAINER_KINDS)) {
        is_inferred =
            (value->kind == CHSINK_MAP ? infer_map : infer_struct)(value, name, depth + 1);
    } else {
        chs_buffer_append_string(name, get_scalar_type_name(value));
        return true;
    }
    chs_buffer_append_byte(name, ')');
    return is_inferred;
}

bool chs_infer_type(const chsink_value *value, chs_buffer *name) {
    return infer_type(value, name, 0);
}
