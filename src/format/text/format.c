#include "format/text/format.h"

#include "format/text/ascii.h"

enum {
    NAMED = CHS_HAS_FIELD_NAMES,
    HEADERS = CHS_HAS_HEADER_VARIANTS,
    AVRO = NAMED | CHS_READS_RAW_INTEGERS | CHS_LACKS_UNSIGNED
};

#define VERIFIED(source, types) .field_source = CHS_FIELDS_##source, .widening = CHS_WIDEN_##types
#define LAYOUT(layout) .json_layout = CHS_JSON_LAYOUT_##layout

static const chs_format_traits formats[] = {
    /* Text rows. */
    {"CSV", CHS_SYNTAX_CSV, .flags = HEADERS},
    {"TSV", CHS_SYNTAX_TSV, .flags = HEADERS},
    {"TabSeparated", CHS_SYNTAX_TSV, .flags = HEADERS},
    {"TSVRaw", CHS_SYNTAX_TSV_RAW, .flags = HEADERS},
    {"TabSeparatedRaw", CHS_SYNTAX_TSV_RAW, .flags = HEADERS},
    {"Raw", CHS_SYNTAX_TSV_RAW, .flags = HEADERS},
    {"TSKV", CHS_SYNTAX_TSKV, .flags = NAMED},
    {"LineAsString", .syntax = CHS_SYNTAX_LINES},
    {"Regexp", CHS_SYNTAX_LINES, VERIFIED(POSITIONAL, TEXT)},
    {"JSONEachRow", CHS_SYNTAX_JSON_OBJECTS, .flags = NAMED},
    {"JSONLines", CHS_SYNTAX_JSON_OBJECTS, .flags = NAMED, .alias_of = "JSONEachRow"},
    {"JSONL", CHS_SYNTAX_JSON_OBJECTS, .flags = NAMED, .alias_of = "JSONEachRow"},
    {"NDJSON", CHS_SYNTAX_JSON_OBJECTS, .flags = NAMED, .alias_of = "JSONEachRow"},
    {"JSONStringsEachRow", CHS_SYNTAX_JSON_OBJECTS, .flags = NAMED | CHS_QUOTES_ALL_VALUES},
    {"JSONAsString", .syntax = CHS_SYNTAX_JSON_OBJECTS},
    {"JSONAsObject", CHS_SYNTAX_JSON_OBJECTS, .flags = CHS_ROW_IS_JSON_VALUE},
    {"JSONCompactEachRow", CHS_SYNTAX_JSON_ARRAYS, .flags = HEADERS},
    {"JSONCompactStringsEachRow", CHS_SYNTAX_JSON_ARRAYS, .flags = HEADERS | CHS_QUOTES_ALL_VALUES},
    {"Values", CHS_SYNTAX_VALUES, VERIFIED(POSITIONAL, SQL)},

    /* Binary rows. */
    {"RowBinary", CHS_SYNTAX_ROW_BINARY, .flags = HEADERS},
    {"RowBinaryWithDefaults", .syntax = CHS_SYNTAX_ROW_BINARY_DEFAULTS},
    {"BSONEachRow", CHS_SYNTAX_BSON, .flags = NAMED},
    {"Protobuf", CHS_SYNTAX_PROTOBUF, .flags = NAMED, VERIFIED(EXTERNAL, NONE)},
    {"MsgPack", CHS_SYNTAX_MSGPACK, .flags = CHS_READS_RAW_INTEGERS, VERIFIED(POSITIONAL, MSGPACK)},

    /* JSON documents. */
    {"JSON", .flags = NAMED, LAYOUT(ROWS)},
    {"JSONCompact", LAYOUT(COMPACT_ROWS)},
    {"JSONObjectEachRow", .flags = NAMED, LAYOUT(KEYED_ROWS)},
    {"JSONColumns", .flags = NAMED, LAYOUT(COLUMNS)},
    {"JSONCompactColumns", LAYOUT(COMPACT_COLUMNS)},
    {"JSONColumnsWithMetadata", .flags = NAMED, LAYOUT(COLUMNS_WITH_METADATA)},

    /* Other documents. They keep their headers, so each variant has its own entry. */
    {"Parquet", .flags = NAMED | CHS_RESCALES_TIMESTAMPS, VERIFIED(IN_FOOTER, NONE)},
    {"ORC", .flags = NAMED | CHS_LACKS_UNSIGNED, VERIFIED(IN_FOOTER, NONE)},
    {"Arrow", .flags = NAMED | CHS_RESCALES_TIMESTAMPS, VERIFIED(IN_HEADER, NONE)},
    {"ArrowStream", .flags = NAMED | CHS_RESCALES_TIMESTAMPS, VERIFIED(IN_HEADER, NONE)},
    {"Avro", .flags = AVRO, VERIFIED(IN_HEADER, NONE)},
    {"AvroConfluent", .flags = AVRO, VERIFIED(IN_HEADER, NONE)},
    {"Native", .flags = NAMED | CHS_REQUIRES_EQUAL_TYPES, VERIFIED(IN_HEADER, NONE)},
    {"CapnProto", .flags = NAMED},
    {"ProtobufSingle", .flags = NAMED, VERIFIED(EXTERNAL, NONE)},
    {"ProtobufList", .flags = NAMED, VERIFIED(EXTERNAL, NONE)},
    {"Form", .flags = NAMED, VERIFIED(SAMPLED, TEXT)},
    {"CustomSeparated", VERIFIED(POSITIONAL, TEXT)},
    {"CustomSeparatedWithNames", VERIFIED(POSITIONAL, TEXT)},
    {"CustomSeparatedIgnoreSpaces", VERIFIED(POSITIONAL, TEXT)},
    {"CustomSeparatedIgnoreSpacesWithNames", VERIFIED(POSITIONAL, TEXT)},
    {"Template", VERIFIED(POSITIONAL, TEXT)},
    {"TemplateIgnoreSpaces", VERIFIED(POSITIONAL, TEXT)},
};

static const chs_format_traits unknown_format = {"", .syntax = CHS_SYNTAX_DOCUMENT};

static const chs_format_traits *find_traits(chsink_bytes name) {
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (chs_equals_ignore_case(name, formats[i].name)) return &formats[i];
    return &unknown_format;
}

static bool strip_suffix(chsink_bytes *name, const char *suffix) {
    size_t size = strlen(suffix);
    if (name->size <= size ||
        !chs_equals_ignore_case((chsink_bytes){(const char *)name->data + name->size - size, size},
                                suffix))
        return false;
    name->size -= size;
    return true;
}

static chs_format make_format(const chs_format_traits *traits, bool has_names_header,
                              bool has_types_header) {
    const char *name = traits->alias_of != NULL ? traits->alias_of : traits->name;
    return (chs_format){.traits = traits,
                        .insert_name = traits->syntax != CHS_SYNTAX_DOCUMENT ? name : NULL,
                        .syntax = traits->syntax,
                        .has_field_names = (traits->flags & CHS_HAS_FIELD_NAMES) != 0,
                        .has_names_header = has_names_header,
                        .has_types_header = has_types_header};
}

chs_format chs_format_find(const char *name) {
    chsink_bytes full_name = chs_string_to_bytes(name);
    /* The only name whose header is not a suffix. */
    if (chs_equals_ignore_case(full_name, "RowBinaryWithNamesAndTypesAndDefaults"))
        return make_format(find_traits(chs_string_to_bytes("RowBinaryWithDefaults")), true, true);
    chsink_bytes base_name = full_name;
    bool has_types_header = strip_suffix(&base_name, "WithNamesAndTypes");
    if (has_types_header || strip_suffix(&base_name, "WithNames")) {
        const chs_format_traits *traits = find_traits(base_name);
        if ((traits->flags & CHS_HAS_HEADER_VARIANTS) != 0)
            return make_format(traits, true, has_types_header);
    }
    return make_format(find_traits(full_name), false, false);
}

chsink_syntax chsink_get_format_syntax(const char *format, size_t *header_row_count) {
    chs_format found = chs_format_find(format);
    if (header_row_count != NULL)
        *header_row_count = (size_t)found.has_names_header + found.has_types_header;
    switch (found.syntax) {
    case CHS_SYNTAX_DOCUMENT:
        return found.traits->json_layout != CHS_JSON_LAYOUT_NONE ? CHSINK_SYNTAX_JSON_DOCUMENT
                                                                 : CHSINK_SYNTAX_DOCUMENT;
    case CHS_SYNTAX_CSV: return CHSINK_SYNTAX_CSV;
    case CHS_SYNTAX_TSV: return CHSINK_SYNTAX_TSV;
    case CHS_SYNTAX_TSV_RAW: return CHSINK_SYNTAX_TSV_RAW;
    case CHS_SYNTAX_TSKV: return CHSINK_SYNTAX_TSKV;
    case CHS_SYNTAX_LINES: return CHSINK_SYNTAX_LINES;
    case CHS_SYNTAX_JSON_OBJECTS: return CHSINK_SYNTAX_JSON_OBJECTS;
    case CHS_SYNTAX_JSON_ARRAYS: return CHSINK_SYNTAX_JSON_ARRAYS;
    case CHS_SYNTAX_VALUES: return CHSINK_SYNTAX_VALUES;
    default: return CHSINK_SYNTAX_BINARY_ROWS;
    }
}
