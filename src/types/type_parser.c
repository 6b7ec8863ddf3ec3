#include <string.h>

#include "base/vector.h"
#include "types/sql_lexer.h"
#include "types/type.h"
#include "types/values/calendar.h"

enum { MAX_FIXED_STRING_BYTES = 0xffffff, MAX_VARIANT_MEMBERS = 255, MAX_ENUM_LABELS = 65536 };

typedef struct type_parser {
    chs_sql_lexer lexer;
    chs_arena *arena;
    unsigned depth;
    bool accepts_nothing;
    bool is_too_deep;
    bool is_out_of_memory;
} type_parser;

static bool parse_type(type_parser *parser, chs_type *type);

static bool check_allocation(type_parser *parser, const void *memory) {
    if (memory == NULL) parser->is_out_of_memory = true;
    return memory != NULL;
}

/* Copies `list` into the arena and frees it. Returns NULL when out of memory. */
static void *move_to_arena(type_parser *parser, chs_buffer *list) {
    void *copy =
        list->has_failed ? NULL : chs_arena_copy_string(parser->arena, chs_buffer_get_bytes(list));
    chs_buffer_free(list);
    return check_allocation(parser, copy) ? copy : NULL;
}

/* Consumes the next token, and copies its decoded text into the arena with a NUL terminator. */
static bool read_token_text(type_parser *parser, chsink_bytes *text) {
    (void)chs_sql_lexer_next(&parser->lexer);
    char *decoded = chs_arena_alloc(parser->arena, parser->lexer.token.text.size + 1, 1);
    if (!check_allocation(parser, decoded)) return false;
    *text = (chsink_bytes){decoded, chs_sql_token_decode(parser->lexer.token, decoded)};
    return true;
}

static bool parse_string(type_parser *parser, chsink_bytes *text) {
    return chs_sql_lexer_peek(&parser->lexer).kind == CHS_SQL_STRING &&
           read_token_text(parser, text);
}

static bool is_unquoted_word(chs_sql_token token) {
    return !token.is_quoted && token.kind != CHS_SQL_END && token.kind != CHS_SQL_SYMBOL;
}

static bool parse_unsigned(type_parser *parser, unsigned min, unsigned max, unsigned *value) {
    int64_t number = 0;
    if (!chs_sql_lexer_read_integer(&parser->lexer, min, max, &number)) return false;
    *value = (unsigned)number;
    return true;
}

static bool parse_fixed_string(type_parser *parser, chs_type *type) {
    unsigned width = 0;
    if (!parse_unsigned(parser, 1, MAX_FIXED_STRING_BYTES, &width)) return false;
    type->width = width;
    return true;
}

static bool parse_decimal(type_parser *parser, chs_type *type) {
    if (type->precision == 0 && !(parse_unsigned(parser, 1, 76, &type->precision) &&
                                  chs_sql_lexer_accept_symbol(&parser->lexer, ',')))
        return false;
    type->width = 4;
    if (type->precision > 9) type->width = 8;
    if (type->precision > 18) type->width = 16;
    if (type->precision > 38) type->width = 32;
    return parse_unsigned(parser, 0, type->precision, &type->scale);
}

static bool parse_timezone(type_parser *parser, chs_type *type) {
    chsink_bytes zone;
    if (!parse_string(parser, &zone)) return false;
    type->timezone = zone.size > 0 ? zone.data : NULL;
    return true;
}

static bool parse_scale_and_timezone(type_parser *parser, chs_type *type) {
    if (!parse_unsigned(parser, 0, 9, &type->scale)) return false;
    chs_scale_range_to_ticks(type->scale, &type->min, &type->max);
    return !chs_sql_lexer_accept_symbol(&parser->lexer, ',') || parse_timezone(parser, type);
}

static bool parse_enum(type_parser *parser, chs_type *type) {
    int64_t max = type->width == 1 ? INT8_MAX : INT16_MAX;
    CHS_VECTOR(chs_enum_label) labels = {0};
    bool is_parsed = true;
    do {
        chs_enum_label label = {0};
        int64_t number = 0;
        is_parsed = parse_string(parser, &label.text) &&
                    chs_sql_lexer_accept_symbol(&parser->lexer, '=') &&
                    chs_sql_lexer_read_integer(&parser->lexer, -max - 1, max, &number) &&
                    ++type->label_count <= MAX_ENUM_LABELS;
        label.number = (int16_t)number;
        chs_vector_push(&labels, label);
    } while (is_parsed && chs_sql_lexer_accept_symbol(&parser->lexer, ','));
    type->labels = move_to_arena(parser, &labels.buffer);
    if (!is_parsed || type->labels == NULL) return false;
    parser->is_out_of_memory = !chs_enum_build_index(type, parser->arena);
    return !parser->is_out_of_memory;
}

/* Parses an optional field name. If the type comes first, consumes nothing and leaves `*name`. */
static bool parse_field_name(type_parser *parser, const char **name) {
    chs_sql_lexer lookahead = parser->lexer;
    (void)chs_sql_lexer_next(&lookahead);
    chs_sql_token token = lookahead.token;
    bool is_name = token.is_quoted ? token.kind == CHS_SQL_NAME
                                   : is_unquoted_word(token) &&
                                         is_unquoted_word(chs_sql_lexer_peek(&lookahead));
    if (!is_name) return true;
    chsink_bytes text;
    if (!read_token_text(parser, &text)) return false;
    *name = text.data;
    return true;
}

static bool parse_children(type_parser *parser, chs_type *type) {
    CHS_VECTOR(chs_type) children = {0};
    CHS_VECTOR(const char *) names = {0};
    size_t named_count = 0;
    bool is_parsed = true;
    do {
        const char *name = NULL;
        chs_type child = {0};
        is_parsed = (type->id != CHS_TYPE_TUPLE || parse_field_name(parser, &name)) &&
                    parse_type(parser, &child);
        chs_vector_push(&children, child);
        if (name != NULL) chs_vector_push(&names, name);
        named_count += name != NULL;
        type->child_count++;
    } while (is_parsed && chs_sql_lexer_accept_symbol(&parser->lexer, ','));
    type->children = move_to_arena(parser, &children.buffer);
    if (named_count > 0) type->field_names = (const char **)move_to_arena(parser, &names.buffer);
    return is_parsed && !parser->is_out_of_memory &&
           (named_count == 0 || named_count == type->child_count);
}

static bool parse_array(type_parser *parser, chs_type *type) {
    return parse_children(parser, type) && type->child_count == 1;
}

static bool parse_nullable(type_parser *parser, chs_type *type) {
    if (!parse_array(parser, type)) return false;
    chs_type_id id = type->children->id;
    return chs_type_is_scalar(type->children) || id == CHS_TYPE_JSON || id == CHS_TYPE_TUPLE;
}

static bool parse_low_cardinality(type_parser *parser, chs_type *type) {
    return parse_array(parser, type) && chs_type_is_scalar(chs_type_unwrap(type));
}

static bool parse_map(type_parser *parser, chs_type *type) {
    return parse_children(parser, type) && type->child_count == 2;
}

static bool parse_tuple(type_parser *parser, chs_type *type) {
    if (!chs_sql_token_is_symbol(chs_sql_lexer_peek(&parser->lexer), ')'))
        return parse_children(parser, type);
    type->width = 1; /* Native has a filler byte for each empty tuple. */
    return true;
}

static bool parse_nested(type_parser *parser, chs_type *type) {
    type->children = chs_arena_alloc(parser->arena, 1, sizeof *type);
    if (!check_allocation(parser, type->children)) return false;
    type->child_count = 1;
    *type->children = (chs_type){.id = CHS_TYPE_TUPLE, .name = "Tuple"};
    return parse_children(parser, type->children);
}

static bool parse_variant(type_parser *parser, chs_type *type) {
    return parse_children(parser, type) && type->child_count <= MAX_VARIANT_MEMBERS;
}

static bool parse_simple_aggregate(type_parser *parser, chs_type *type) {
    (void)chs_sql_lexer_read_list_item(&parser->lexer); /* the function */
    return chs_sql_lexer_accept_symbol(&parser->lexer, ',') && parse_type(parser, type);
}

static bool skip_arguments(type_parser *parser, chs_type *type) {
    (void)type;
    do {
        (void)chs_sql_lexer_read_list_item(&parser->lexer);
    } while (chs_sql_lexer_accept_symbol(&parser->lexer, ','));
    return true;
}

/* Parses a JSON argument of the form `path Type`. Backtracks for any other, or an unknown type. */
static bool parse_typed_path(type_parser *parser, const char **name, chs_type *type) {
    type_parser saved_state = *parser;
    bool is_quoted = chs_sql_lexer_peek(&parser->lexer).is_quoted;
    bool is_path = parse_field_name(parser, name) && *name != NULL &&
                   (is_quoted || strcmp(*name, "SKIP") != 0) && parse_type(parser, type);
    saved_state.is_out_of_memory = parser->is_out_of_memory;
    if (!is_path) *parser = saved_state;
    return is_path;
}

static bool parse_json(type_parser *parser, chs_type *type) {
    CHS_VECTOR(chs_type) types = {0};
    CHS_VECTOR(const char *) names = {0};
    do {
        const char *name = NULL;
        chs_type path_type = {0};
        if (parse_typed_path(parser, &name, &path_type)) {
            chs_vector_push(&types, path_type);
            chs_vector_push(&names, name);
            type->path_count++;
        } else {
            (void)chs_sql_lexer_read_list_item(&parser->lexer);
        }
    } while (chs_sql_lexer_accept_symbol(&parser->lexer, ','));
    type->path_types = move_to_arena(parser, &types.buffer);
    type->path_names = (const char **)move_to_arena(parser, &names.buffer);
    return !parser->is_out_of_memory;
}

typedef struct type_family {
    const char *name;
    chs_type type;
    bool (*parse_arguments)(type_parser *parser, chs_type *type);
    bool has_optional_arguments;
    const char *alias_of;
} type_family;

#define DECIMAL(name, digit_count)                                                                 \
    {                                                                                              \
        name, {CHS_TYPE_DECIMAL, .is_signed = true, .precision = (digit_count)},                   \
            .parse_arguments = parse_decimal                                                       \
    }
#define INTEGER_TYPE(id, cell_width, min_value, max_value)                                         \
    {                                                                                              \
        id, .width = (cell_width), .is_signed = (min_value) < 0, .min = (min_value),               \
            .max = (max_value)                                                                     \
    }
#define INTERVAL(unit)                                                                             \
    { "Interval" unit, .alias_of = "Int64" }

static const type_family type_families[] = {
    {"Int8", .type = INTEGER_TYPE(CHS_TYPE_INT, 1, INT8_MIN, INT8_MAX)},
    {"UInt8", .type = INTEGER_TYPE(CHS_TYPE_INT, 1, 0, UINT8_MAX)},
    {"Int16", .type = INTEGER_TYPE(CHS_TYPE_INT, 2, INT16_MIN, INT16_MAX)},
    {"UInt16", .type = INTEGER_TYPE(CHS_TYPE_INT, 2, 0, UINT16_MAX)},
    {"Int32", .type = INTEGER_TYPE(CHS_TYPE_INT, 4, INT32_MIN, INT32_MAX)},
    {"UInt32", .type = INTEGER_TYPE(CHS_TYPE_INT, 4, 0, UINT32_MAX)},
    {"Int64", .type = INTEGER_TYPE(CHS_TYPE_INT, 8, INT64_MIN, INT64_MAX)},
    {"UInt64", .type = INTEGER_TYPE(CHS_TYPE_INT, 8, 0, INT64_MAX)},
    {"Int128", .type = INTEGER_TYPE(CHS_TYPE_INT, 16, INT64_MIN, INT64_MAX)},
    {"UInt128", .type = INTEGER_TYPE(CHS_TYPE_INT, 16, 0, INT64_MAX)},
    {"Int256", .type = INTEGER_TYPE(CHS_TYPE_INT, 32, INT64_MIN, INT64_MAX)},
    {"UInt256", .type = INTEGER_TYPE(CHS_TYPE_INT, 32, 0, INT64_MAX)},
    {"String", .type = {.id = CHS_TYPE_STRING}},
    {"BFloat16", .type = {CHS_TYPE_FLOAT, .width = 2}},
    {"Float32", .type = {CHS_TYPE_FLOAT, .width = 4}},
    {"Float64", .type = {CHS_TYPE_FLOAT, .width = 8}},
    {"Bool", .type = INTEGER_TYPE(CHS_TYPE_BOOL, 1, 0, 1)},
    DECIMAL("Decimal", 0),
    DECIMAL("Decimal32", 9),
    DECIMAL("Decimal64", 18),
    DECIMAL("Decimal128", 38),
    DECIMAL("Decimal256", 76),
    {"FixedString", {.id = CHS_TYPE_FIXED_STRING}, .parse_arguments = parse_fixed_string},
    {"Date", .type = INTEGER_TYPE(CHS_TYPE_DATE, 2, 0, UINT16_MAX)},
    {"Date32", .type = INTEGER_TYPE(CHS_TYPE_DATE, 4, CHS_EPOCH_DAY_1900, CHS_EPOCH_DAY_2300 - 1)},
    {"DateTime", INTEGER_TYPE(CHS_TYPE_DATETIME, 4, 0, UINT32_MAX), parse_timezone,
     .has_optional_arguments = true},
    {"DateTime64",
     INTEGER_TYPE(CHS_TYPE_DATETIME, 8, CHS_EPOCH_SECOND_1900, CHS_EPOCH_SECOND_2300 - 1),
     .parse_arguments = parse_scale_and_timezone},
    {"Time", .type = INTEGER_TYPE(CHS_TYPE_TIME, 4, -CHS_MAX_TIME_SECONDS, CHS_MAX_TIME_SECONDS)},
    {"Time64", INTEGER_TYPE(CHS_TYPE_TIME, 8, -CHS_MAX_TIME_SECONDS, CHS_MAX_TIME_SECONDS),
     .parse_arguments = parse_scale_and_timezone},
    {"Enum8", {CHS_TYPE_ENUM, .width = 1, .is_signed = true}, .parse_arguments = parse_enum},
    {"Enum16", {CHS_TYPE_ENUM, .width = 2, .is_signed = true}, .parse_arguments = parse_enum},
    {"UUID", .type = {CHS_TYPE_UUID, .width = 16}},
    {"IPv4", .type = {CHS_TYPE_IP, .width = 4}},
    {"IPv6", .type = {CHS_TYPE_IP, .width = 16}},
    {"JSON", {.id = CHS_TYPE_JSON}, parse_json, .has_optional_arguments = true},
    {"Nullable", {.id = CHS_TYPE_NULLABLE}, .parse_arguments = parse_nullable},
    {"LowCardinality", {.id = CHS_TYPE_LOW_CARDINALITY}, .parse_arguments = parse_low_cardinality},
    {"Array", {.id = CHS_TYPE_ARRAY}, .parse_arguments = parse_array},
    {"Nested", {.id = CHS_TYPE_ARRAY}, .parse_arguments = parse_nested},
    {"Map", {.id = CHS_TYPE_MAP}, .parse_arguments = parse_map},
    {"Tuple", {.id = CHS_TYPE_TUPLE}, .parse_arguments = parse_tuple},
    {"Variant", {.id = CHS_TYPE_VARIANT}, .parse_arguments = parse_variant},
    {"Dynamic", {.id = CHS_TYPE_DYNAMIC}, skip_arguments, .has_optional_arguments = true},
    {"SimpleAggregateFunction", .parse_arguments = parse_simple_aggregate},
    {"Point", .alias_of = "Tuple(Float64, Float64)"},
    {"Ring", .alias_of = "Array(Point)"},
    {"LineString", .alias_of = "Array(Point)"},
    {"MultiPoint", .alias_of = "Array(Point)"},
    {"MultiLineString", .alias_of = "Array(LineString)"},
    {"Polygon", .alias_of = "Array(Ring)"},
    {"MultiPolygon", .alias_of = "Array(Polygon)"},
    {"Geometry",
     .alias_of = "Variant(LineString, MultiLineString, MultiPolygon, Point, Polygon, Ring)"},
    INTERVAL("Nanosecond"),
    INTERVAL("Microsecond"),
    INTERVAL("Millisecond"),
    INTERVAL("Second"),
    INTERVAL("Minute"),
    INTERVAL("Hour"),
    INTERVAL("Day"),
    INTERVAL("Week"),
    INTERVAL("Month"),
    INTERVAL("Quarter"),
    INTERVAL("Year"),
};

static const type_family nothing_family = {"Nothing", .alias_of = "Tuple()"};

bool chs_type_is_nothing(const chs_type *type) { return type->name == nothing_family.name; }

static const type_family *find_family(const type_parser *parser, chsink_bytes word) {
    if (parser->accepts_nothing && word.size == strlen(nothing_family.name) &&
        memcmp(word.data, nothing_family.name, word.size) == 0)
        return &nothing_family;
    for (size_t i = 0; i < sizeof type_families / sizeof *type_families; i++) {
        const char *name = type_families[i].name;
        if (strncmp(name, word.data, word.size) == 0 && name[word.size] == '\0')
            return &type_families[i];
    }
    return NULL;
}

static bool parse_family(type_parser *parser, const type_family *family, chs_type *type) {
    if (family->alias_of != NULL) {
        chs_sql_lexer outer_lexer = parser->lexer;
        parser->lexer = chs_make_sql_lexer(family->alias_of);
        bool is_parsed = parse_type(parser, type);
        parser->lexer = outer_lexer;
        type->name = family->name;
        return is_parsed;
    }
    *type = family->type;
    if (family->parse_arguments != NULL && chs_sql_lexer_accept_symbol(&parser->lexer, '('))
        return family->parse_arguments(parser, type) &&
               chs_sql_lexer_accept_symbol(&parser->lexer, ')');
    type->name = family->name;
    return family->parse_arguments == NULL || family->has_optional_arguments;
}

static bool parse_type(type_parser *parser, chs_type *type) {
    (void)chs_sql_lexer_next(&parser->lexer);
    chsink_bytes word = parser->lexer.token.text;
    const type_family *family =
        is_unquoted_word(parser->lexer.token) ? find_family(parser, word) : NULL;
    parser->is_too_deep = ++parser->depth > CHS_MAX_NESTING_DEPTH;
    if (family == NULL || parser->is_too_deep || !parse_family(parser, family, type)) return false;
    parser->depth--;
    if (type->name != NULL) return true;
    word.size = (size_t)(parser->lexer.cursor - (const char *)word.data);
    type->name = chs_arena_copy_string(parser->arena, word);
    return check_allocation(parser, type->name);
}

static chsink_status parse_type_name(chsink_bytes name, bool accepts_nothing, chs_arena *arena,
                                     chs_type **type, chsink_error *error) {
    const char *text = name.size > 0 ? name.data : "";
    type_parser parser = {.lexer = {.cursor = text, .end = text + name.size},
                          .arena = arena,
                          .accepts_nothing = accepts_nothing};
    chs_type *root = chs_arena_alloc(arena, 1, sizeof *root);
    *type = NULL;
    if (check_allocation(&parser, root) && memchr(text, 0, name.size) == NULL &&
        parse_type(&parser, root) && chs_sql_lexer_is_at_end(&parser.lexer)) {
        *type = root;
        return CHSINK_OK;
    }
    if (parser.is_out_of_memory) return chs_fail_no_memory(error);
    if (parser.is_too_deep)
        return chs_fail(error, CHSINK_ERR_SCHEMA, "A type is nested more than %d levels deep.",
                        CHS_MAX_NESTING_DEPTH);
    return chs_fail(error, CHSINK_ERR_SCHEMA, "%s the type %.*s.",
                    accepts_nothing ? "chsink cannot read" : "The sink cannot write",
                    name.size < 200 ? (int)name.size : 200, text);
}

chsink_status chs_type_parse(chsink_bytes name, chs_arena *arena, chs_type **type,
                             chsink_error *error) {
    return parse_type_name(name, false, arena, type, error);
}

chsink_status chs_type_parse_result(chsink_bytes name, chs_arena *arena, chs_type **type,
                                    chsink_error *error) {
    return parse_type_name(name, true, arena, type, error);
}
