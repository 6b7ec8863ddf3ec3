#include "format/arrow/format.h"

typedef struct format_entry {
    const char *text; /* a prefix if it ends in a colon; parameters follow */
    chs_arrow_layout layout;
    chsink_kind kind;
    uint8_t width;
    uint8_t scale;
} format_entry;

static const format_entry FORMATS[] = {
    {"l", CHS_LAYOUT_INTEGER, CHSINK_INT, 8, 0},
    {"i", CHS_LAYOUT_INTEGER, CHSINK_INT, 4, 0},
    {"u", CHS_LAYOUT_BYTES, CHSINK_STRING, 4, 0},
    {"g", CHS_LAYOUT_FLOAT, CHSINK_DOUBLE, 8, 0},
    {"s", CHS_LAYOUT_INTEGER, CHSINK_INT, 2, 0},
    {"c", CHS_LAYOUT_INTEGER, CHSINK_INT, 1, 0},
    {"L", CHS_LAYOUT_INTEGER, CHSINK_UINT, 8, 0},
    {"I", CHS_LAYOUT_INTEGER, CHSINK_UINT, 4, 0},
    {"S", CHS_LAYOUT_INTEGER, CHSINK_UINT, 2, 0},
    {"C", CHS_LAYOUT_INTEGER, CHSINK_UINT, 1, 0},
    {"f", CHS_LAYOUT_FLOAT, CHSINK_FLOAT, 4, 0},
    {"e", CHS_LAYOUT_FLOAT, CHSINK_FLOAT, 2, 0},
    {"n", CHS_LAYOUT_ABSENT, CHSINK_NULL, 0, 0},
    {"b", CHS_LAYOUT_BITS, CHSINK_BOOL, 0, 0},
    {"U", CHS_LAYOUT_BYTES, CHSINK_STRING, 8, 0},
    {"z", CHS_LAYOUT_BYTES, CHSINK_BINARY, 4, 0},
    {"Z", CHS_LAYOUT_BYTES, CHSINK_BINARY, 8, 0},
    {"vu", CHS_LAYOUT_BYTES_VIEW, CHSINK_STRING, 16, 0},
    {"vz", CHS_LAYOUT_BYTES_VIEW, CHSINK_BINARY, 16, 0},
    {"w:", CHS_LAYOUT_FIXED_BYTES, CHSINK_BINARY, 0, 0},
    {"d:", CHS_LAYOUT_DECIMAL, CHSINK_DECIMAL, 16, 0},
    {"tdD", CHS_LAYOUT_INTEGER, CHSINK_DATE, 4, 0},
    {"tdm", CHS_LAYOUT_DAY_MILLIS, CHSINK_DATE, 8, 0},
    {"tts", CHS_LAYOUT_INTEGER, CHSINK_TIME, 4, 0},
    {"ttm", CHS_LAYOUT_INTEGER, CHSINK_TIME, 4, 3},
    {"ttu", CHS_LAYOUT_INTEGER, CHSINK_TIME, 8, 6},
    {"ttn", CHS_LAYOUT_INTEGER, CHSINK_TIME, 8, 9},
    {"tDs", CHS_LAYOUT_INTEGER, CHSINK_TIME, 8, 0},
    {"tDm", CHS_LAYOUT_INTEGER, CHSINK_TIME, 8, 3},
    {"tDu", CHS_LAYOUT_INTEGER, CHSINK_TIME, 8, 6},
    {"tDn", CHS_LAYOUT_INTEGER, CHSINK_TIME, 8, 9},
    {"tss:", CHS_LAYOUT_INTEGER, CHSINK_DATETIME, 8, 0},
    {"tsm:", CHS_LAYOUT_INTEGER, CHSINK_DATETIME, 8, 3},
    {"tsu:", CHS_LAYOUT_INTEGER, CHSINK_DATETIME, 8, 6},
    {"tsn:", CHS_LAYOUT_INTEGER, CHSINK_DATETIME, 8, 9},
    {"+l", CHS_LAYOUT_LIST, CHSINK_LIST, 4, 0},
    {"+L", CHS_LAYOUT_LIST, CHSINK_LIST, 8, 0},
    {"+w:", CHS_LAYOUT_FIXED_LIST, CHSINK_LIST, 0, 0},
    {"+m", CHS_LAYOUT_LIST, CHSINK_MAP, 4, 0},
    {"+s", CHS_LAYOUT_STRUCT, CHSINK_STRUCT, 0, 0},
    {"+ud:", CHS_LAYOUT_UNION, CHSINK_NULL, 4, 0},
    {"+us:", CHS_LAYOUT_UNION, CHSINK_NULL, 0, 0},
};

typedef struct extension_type {
    const char *name;
    const char *storage_format; /* NULL accepts any string or binary layout, and keeps it */
    chs_arrow_layout layout;
    chsink_kind kind;
} extension_type;

static const extension_type EXTENSIONS[] = {
    {"chsink.instant", "w:16", CHS_LAYOUT_SECONDS_NANOS, CHSINK_INSTANT},
    {"chsink.datetime", "w:16", CHS_LAYOUT_SECONDS_NANOS, CHSINK_DATETIME},
    {"chsink.decimal", "z", CHS_LAYOUT_SCALED_BYTES, CHSINK_DECIMAL},
    {"chsink.value", "u", CHS_LAYOUT_SERIALIZED, CHS_UNKNOWN_KIND},
    {"chsink.default", "n", CHS_LAYOUT_ABSENT, CHSINK_DEFAULT},
    {"chsink.ip", NULL, .kind = CHSINK_IP},
    {"arrow.uuid", "w:16", CHS_LAYOUT_FIXED_BYTES, CHSINK_UUID},
    {"arrow.bool8", "c", CHS_LAYOUT_INTEGER, CHSINK_BOOL},
    {"arrow.json", NULL, .kind = CHSINK_JSON},
};

static bool is_equal_to_string(chsink_bytes bytes, const char *text) {
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static chsink_bytes read_metadata_string(const char **cursor) {
    int32_t size = CHS_LOAD(int32_t, *cursor);
    chsink_bytes text = {*cursor + sizeof size, size > 0 ? (size_t)size : 0};
    *cursor += sizeof size + text.size;
    return text;
}

chsink_bytes chs_arrow_get_metadata(const struct ArrowSchema *schema, const char *key_name) {
    if (schema->metadata == NULL) return (chsink_bytes){"", 0};
    const char *cursor = schema->metadata + sizeof(int32_t);
    for (int32_t pair_count = CHS_LOAD(int32_t, schema->metadata); pair_count > 0; pair_count--) {
        chsink_bytes key = read_metadata_string(&cursor);
        chsink_bytes value = read_metadata_string(&cursor);
        if (is_equal_to_string(key, key_name)) return value;
    }
    return (chsink_bytes){"", 0};
}

chsink_bytes chs_arrow_get_extension_name(const struct ArrowSchema *schema) {
    return chs_arrow_get_metadata(schema, "ARROW:extension:name");
}

bool chs_arrow_has_extension(const struct ArrowSchema *schema, const char *name) {
    return is_equal_to_string(chs_arrow_get_extension_name(schema), name);
}

/* Parses up to `max_count` comma-separated integers. Returns their count, or -1 if malformed. */
static int parse_parameters(const char *text, int32_t *numbers, int max_count) {
    int count = 0;
    while (*text != '\0') {
        if (count == max_count || (count > 0 && *text++ != ',')) return -1;
        bool is_negative = *text == '-';
        text += is_negative;
        int32_t number = 0;
        do {
            if (*text < '0' || *text > '9' || number >= INT32_MAX / 10) return -1;
            number = number * 10 + (*text++ - '0');
        } while (*text != ',' && *text != '\0');
        numbers[count++] = is_negative ? -number : number;
    }
    return count;
}

static bool apply_parameters(const char *text, chs_arrow_view *view) {
    int32_t numbers[3] = {0, 0, 128}; /* for a decimal: precision, scale and bit width */
    /* A timestamp's parameter is its time zone. */
    if (view->kind == CHSINK_DATETIME && *text != '\0') view->kind = CHSINK_INSTANT;
    if (view->layout == CHS_LAYOUT_DECIMAL) {
        if (parse_parameters(text, numbers, 3) < 2) return false;
        view->scale = numbers[1];
        view->width = (size_t)numbers[2] / 8;
        return numbers[2] == 32 || numbers[2] == 64 || numbers[2] == 128 || numbers[2] == 256;
    }
    if (view->layout != CHS_LAYOUT_FIXED_BYTES && view->layout != CHS_LAYOUT_FIXED_LIST)
        return true;
    if (parse_parameters(text, numbers, 1) != 1) return false;
    view->width = (size_t)numbers[0];
    return numbers[0] >= 0;
}

static bool apply_format(chs_arrow_view *view) {
    for (const format_entry *entry = FORMATS; entry < FORMATS + sizeof FORMATS / sizeof *FORMATS;
         entry++) {
        if (entry->text[0] != view->format[0]) continue;
        size_t prefix_size = strlen(entry->text);
        if (strncmp(entry->text, view->format,
                    prefix_size + (entry->text[prefix_size - 1] != ':')) != 0)
            continue;
        view->layout = entry->layout;
        view->kind = entry->kind;
        view->is_signed = entry->kind != CHSINK_UINT;
        view->width = entry->width;
        view->scale = entry->scale;
        return apply_parameters(view->format + prefix_size, view);
    }
    return false;
}

/* An unknown extension is read as its storage type, as Arrow specifies. */
static bool apply_extension(chsink_bytes name, chs_arrow_view *view) {
    for (size_t i = 0; name.size > 0 && i < sizeof EXTENSIONS / sizeof *EXTENSIONS; i++) {
        const extension_type *type = &EXTENSIONS[i];
        if (!is_equal_to_string(name, type->name)) continue;
        bool has_byte_storage = chs_kind_is_in(view->kind, CHS_BYTES_KINDS);
        view->kind = type->kind;
        if (type->storage_format == NULL) return has_byte_storage;
        view->layout = type->layout;
        view->is_polymorphic = type->layout == CHS_LAYOUT_SERIALIZED;
        return strcmp(type->storage_format, view->format) == 0;
    }
    return true;
}

void chs_arrow_parse_format(const struct ArrowSchema *schema, chsink_bytes extension,
                            chs_arrow_view *view) {
    view->format = schema->format;
    bool is_supported = apply_format(view);
    if (schema->dictionary != NULL) {
        is_supported = is_supported && chs_kind_is_in(view->kind, CHS_INTEGER_KINDS);
        view->layout = CHS_LAYOUT_DICTIONARY;
    } else {
        is_supported = is_supported && apply_extension(extension, view);
    }
    if (is_supported) return;
    view->layout = CHS_LAYOUT_UNSUPPORTED;
    view->kind = CHS_UNKNOWN_KIND;
}

bool chs_arrow_parse_type_ids(chs_arrow_view *view) {
    int32_t type_ids[INT8_MAX + 1];
    int count = parse_parameters(view->format + strlen("+ud:"), type_ids, INT8_MAX + 1);
    for (int i = 0; i < count; i++) {
        if (type_ids[i] < 0 || type_ids[i] > INT8_MAX) return false;
        view->type_id_to_child[type_ids[i]] = (uint8_t)(i + 1);
    }
    return count >= 0 && (size_t)count == view->child_count;
}
