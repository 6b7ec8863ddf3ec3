#include "read/export/field.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/string_list.h"
#include "types/name_matching.h"
#include "types/values/calendar.h"

enum { MAX_INT128_DIGITS = 38, MAX_INT256_DIGITS = 76, FORMAT_CAPACITY = 32 };

#define TYPE(id) (1U << CHS_TYPE_##id)

typedef struct field_planner {
    const char *column_name;
    chs_arena *arena;
    chsink_error *error;
} field_planner;

static chsink_status plan_field(const field_planner *planner, const char *name,
                                const chs_type *type, const struct ArrowSchema *requested,
                                chs_field *field);

static const char *get_default_integer_format(const chs_type *type) {
    switch (type->width) {
    case 1: return type->is_signed ? "c" : "C";
    case 2: return type->is_signed ? "s" : "S";
    case 4: return type->is_signed ? "i" : "I";
    case 8: return type->is_signed ? "l" : "L";
    case 16: return "d:39,0,256";
    default: return "u"; /* 256 bits exceed the 76 digits of a decimal */
    }
}

/* The result may be in `storage`, which has FORMAT_CAPACITY bytes. */
static const char *get_default_format(const chs_type *type, char *storage) {
    static const char *const timestamps[] = {"tss:UTC", "tsm:UTC", "tsu:UTC", "tsn:UTC"};
    static const char *const durations[] = {"tDs", "tDm", "tDu", "tDn"};
    switch (type->id) {
    case CHS_TYPE_INT: return get_default_integer_format(type);
    case CHS_TYPE_FLOAT: return type->width == sizeof(double) ? "g" : "f";
    case CHS_TYPE_BOOL: return "b";
    case CHS_TYPE_DECIMAL:
        (void)snprintf(storage, FORMAT_CAPACITY, "d:%u,%u%s", type->precision, type->scale,
                       type->precision > MAX_INT128_DIGITS ? ",256" : "");
        return storage;
    case CHS_TYPE_FIXED_STRING:
    case CHS_TYPE_UUID:
        (void)snprintf(storage, FORMAT_CAPACITY, "w:%zu", type->width);
        return storage;
    case CHS_TYPE_DATE: return "tdD";
    case CHS_TYPE_DATETIME: return timestamps[(type->scale + 2) / 3];
    case CHS_TYPE_TIME: return durations[(type->scale + 2) / 3];
    case CHS_TYPE_ARRAY: return "+l";
    case CHS_TYPE_MAP: return "+m";
    case CHS_TYPE_TUPLE: return chs_type_is_nothing(type) ? "n" : "+s";
    default: return "u";
    }
}

static bool is_polymorphic(const chs_type *type) {
    return type->id == CHS_TYPE_VARIANT || type->id == CHS_TYPE_DYNAMIC;
}

static const char *get_default_extension(const chs_type *type) {
    if (type->id == CHS_TYPE_UUID) return "arrow.uuid";
    return type->id == CHS_TYPE_JSON || is_polymorphic(type) ? "arrow.json" : "";
}

/* The set of type ids that convert to the field's Arrow type. */
static unsigned get_convertible_types(const chs_field *field) {
    bool has_offsets = field->layout == CHS_LAYOUT_BYTES || field->layout == CHS_LAYOUT_LIST;
    if (has_offsets && field->width != sizeof(int32_t)) return 0;
    switch (field->layout) {
    case CHS_LAYOUT_UNSUPPORTED:
    case CHS_LAYOUT_DAY_MILLIS:
    case CHS_LAYOUT_BYTES_VIEW:
    case CHS_LAYOUT_DICTIONARY:
    case CHS_LAYOUT_SCALED_BYTES:
    case CHS_LAYOUT_FIXED_LIST:
    case CHS_LAYOUT_UNION: return 0;
    default: break;
    }
    unsigned numbers = TYPE(INT) | TYPE(DECIMAL) | TYPE(FLOAT);
    switch (field->kind) {
    case CHSINK_BOOL: return TYPE(BOOL) | TYPE(INT);
    case CHSINK_INT:
    case CHSINK_UINT:
        return TYPE(INT) | TYPE(BOOL) | TYPE(ENUM) | (field->type->scale == 0 ? TYPE(DECIMAL) : 0);
    case CHSINK_FLOAT:
    case CHSINK_DOUBLE: return field->width >= sizeof(float) ? numbers : 0;
    case CHSINK_DECIMAL:
        return field->precision <= MAX_INT256_DIGITS && field->scale <= field->precision ? numbers
                                                                                         : 0;
    case CHSINK_STRING: return ~0U;
    case CHSINK_JSON: return has_offsets ? ~0U : 0;
    case CHSINK_BINARY: return TYPE(STRING) | TYPE(FIXED_STRING);
    case CHSINK_UUID: return TYPE(UUID);
    case CHSINK_IP: return has_offsets ? TYPE(IP) : 0;
    case CHSINK_DATE: return TYPE(DATE);
    case CHSINK_INSTANT: return TYPE(DATETIME);
    case CHSINK_DATETIME: return TYPE(DATETIME) | TYPE(DATE);
    case CHSINK_TIME: return TYPE(TIME);
    case CHSINK_LIST: return TYPE(ARRAY);
    case CHSINK_MAP: return TYPE(MAP);
    case CHSINK_STRUCT: return TYPE(TUPLE);
    case CHSINK_NULL: return chs_type_is_nothing(field->type) ? TYPE(TUPLE) : 0;
    default: return 0;
    }
}

static __int128_t get_power_of_ten(unsigned exponent) {
    __int128_t power = 1;
    for (unsigned i = 0; i < exponent && i < MAX_INT128_DIGITS; i++) power *= 10;
    return power;
}

/* `width` is at most 16, and a 16-byte integer is signed. */
static void get_storage_range(size_t width, bool is_signed, __int128_t *min, __int128_t *max) {
    *max = (__int128_t)(~(__uint128_t)0 >> (128 - 8 * width + is_signed));
    *min = is_signed ? -*max - 1 : 0;
}

/* The range of the field's cells, within 128 bits. */
static void get_field_range(const chs_field *field, __int128_t *min, __int128_t *max) {
    get_storage_range(field->width < sizeof *max ? field->width : sizeof *max, field->is_signed,
                      min, max);
    if (field->kind == CHSINK_BOOL) {
        *min = 0;
        *max = 1;
    } else if (chs_has_prefix(field->format, "tt")) {
        *min = 0;
        *max = CHS_SECONDS_PER_DAY * get_power_of_ten(field->scale) - 1;
    } else if (field->kind == CHSINK_DECIMAL && get_power_of_ten(field->precision) <= *max) {
        *max = get_power_of_ten(field->precision) - 1;
        *min = -*max;
    }
}

static void plan_cell_conversion(chs_field *field) {
    const chs_type *type = field->type;
    bool has_same_width = field->width == type->width;
    if (field->layout == CHS_LAYOUT_FLOAT || field->layout == CHS_LAYOUT_FIXED_BYTES)
        field->has_same_cells = has_same_width && type->id == (field->layout == CHS_LAYOUT_FLOAT
                                                                   ? CHS_TYPE_FLOAT
                                                                   : CHS_TYPE_FIXED_STRING);
    bool is_integer_layout = field->layout == CHS_LAYOUT_INTEGER ||
                             field->layout == CHS_LAYOUT_BITS ||
                             field->layout == CHS_LAYOUT_DECIMAL;
    bool fits_int128 = type->width + !type->is_signed <= sizeof(__int128_t);
    bool needs_calendar =
        field->kind == CHSINK_DATETIME && (type->zone != NULL || type->id == CHS_TYPE_DATE);
    if (!is_integer_layout || !fits_int128 || needs_calendar || !chs_type_is_scalar(type) ||
        type->id == CHS_TYPE_FLOAT || field->scale < type->scale ||
        field->scale - type->scale > MAX_INT128_DIGITS)
        return;
    chs_integer_conversion *conversion = &field->integer_conversion;
    conversion->is_applicable = true;
    conversion->factor = get_power_of_ten(field->scale - type->scale);
    get_field_range(field, &conversion->min, &conversion->max);
    conversion->min /= conversion->factor;
    conversion->max /= conversion->factor;
    __int128_t cell_min = 0;
    __int128_t cell_max = 0;
    get_storage_range(type->width, type->is_signed, &cell_min, &cell_max);
    field->has_same_cells = has_same_width && conversion->factor == 1 &&
                            conversion->min <= cell_min && cell_max <= conversion->max;
}

static chsink_status fail_conversion(const field_planner *planner, const chs_field *field,
                                     const char *reason) {
    return chs_fail(planner->error, CHSINK_ERR_SCHEMA,
                    "Column %.200s: cannot read %.200s as %s (Arrow format \"%.40s\"). %s",
                    planner->column_name, field->type->name, chs_kind_get_name(field->kind),
                    field->format, reason);
}

static chsink_status allocate_children(const field_planner *planner, size_t count,
                                       chs_field *field) {
    field->child_count = count;
    field->children = chs_arena_alloc(planner->arena, count, sizeof *field->children);
    return field->children != NULL ? CHSINK_OK : chs_fail_no_memory(planner->error);
}

/* Every part of a Nothing is Nothing too, so that it converts to any type. */
static const chs_type *get_child_type(const chs_type *type, size_t index) {
    return chs_type_is_nothing(type) ? type : &type->children[index];
}

static chsink_status plan_map(const field_planner *planner, const struct ArrowSchema *requested,
                              chs_field *field) {
    const struct ArrowSchema *entries = requested != NULL ? requested->children[0] : NULL;
    if (entries != NULL && entries->n_children != 2)
        return fail_conversion(planner, field, "A map's entries must have two children.");
    CHS_TRY(allocate_children(planner, 1, field));
    chs_field *entry = field->children;
    *entry = chs_make_batch_field(NULL, 0);
    entry->name = "entries";
    entry->type = field->type;
    CHS_TRY(allocate_children(planner, 2, entry));
    for (size_t i = 0; i < 2; i++) {
        CHS_TRY(plan_field(planner, i == 0 ? "key" : "value", get_child_type(field->type, i),
                           entries != NULL ? entries->children[i] : NULL, &entry->children[i]));
        entry->children[i].source_index = i;
    }
    entry->children[0].is_nullable = false;
    return CHSINK_OK;
}

static chsink_status plan_default_struct(const field_planner *planner, chs_field *field) {
    const chs_type *tuple = field->type;
    CHS_TRY(allocate_children(planner, tuple->child_count, field));
    for (size_t i = 0; i < tuple->child_count; i++) {
        char position[FORMAT_CAPACITY];
        (void)snprintf(position, sizeof position, "%zu", i + 1);
        CHS_TRY(plan_field(planner, tuple->field_names != NULL ? tuple->field_names[i] : position,
                           &tuple->children[i], NULL, &field->children[i]));
        field->children[i].source_index = i;
    }
    return CHSINK_OK;
}

static chsink_status plan_struct(const field_planner *planner, const struct ArrowSchema *requested,
                                 chs_field *field) {
    const chs_type *tuple = field->type;
    size_t count = (size_t)requested->n_children;
    CHS_TRY(allocate_children(planner, count, field));
    const char **names = (const char **)chs_arena_alloc(planner->arena, count, sizeof *names);
    if (names == NULL) return chs_fail_no_memory(planner->error);
    for (size_t i = 0; i < count; i++)
        names[i] = requested->children[i]->name != NULL ? requested->children[i]->name : "";
    bool is_by_name = chs_should_match_by_name(tuple, names, count);
    if (!is_by_name && count != tuple->child_count && !chs_type_is_nothing(tuple))
        return fail_conversion(planner, field, "The field counts differ.");
    for (size_t i = 0; i < count; i++) {
        ptrdiff_t index = is_by_name ? chs_find_tuple_field(tuple, names[i], i) : (ptrdiff_t)i;
        if (index < 0) {
            (void)fail_conversion(planner, field, "No single element matches the field ");
            chs_error_append(planner->error, "%.200s.", names[i]);
            return CHSINK_ERR_SCHEMA;
        }
        CHS_TRY(plan_field(planner, names[i], get_child_type(tuple, (size_t)index),
                           requested->children[i], &field->children[i]));
        field->children[i].source_index = (size_t)index;
    }
    return CHSINK_OK;
}

static chsink_status set_arrow_type(const field_planner *planner, const char *name,
                                    const struct ArrowSchema *schema, chsink_bytes extension,
                                    chs_field *field) {
    chs_arrow_view view = {0};
    chs_arrow_parse_format(schema, extension, &view);
    field->is_serialized = view.layout == CHS_LAYOUT_SERIALIZED;
    if (field->is_serialized) chs_arrow_parse_format(schema, chs_string_to_bytes(""), &view);
    field->name = chs_arena_copy_string(planner->arena, chs_string_to_bytes(name));
    field->format = chs_arena_copy_string(planner->arena, chs_string_to_bytes(schema->format));
    field->extension = chs_arena_copy_string(planner->arena, extension);
    field->is_nullable = (schema->flags & ARROW_FLAG_NULLABLE) != 0;
    field->layout = view.layout;
    field->kind = view.kind;
    field->width = view.layout == CHS_LAYOUT_BITS ? 1 : view.width;
    field->is_signed = view.is_signed;
    field->scale = (unsigned)view.scale;
    if (view.layout == CHS_LAYOUT_DECIMAL)
        field->precision = (unsigned)strtoul(schema->format + strlen("d:"), NULL, 10);
    if (field->name != NULL && field->format != NULL && field->extension != NULL) return CHSINK_OK;
    return chs_fail_no_memory(planner->error);
}

static chsink_status plan_field(const field_planner *planner, const char *name,
                                const chs_type *type, const struct ArrowSchema *requested,
                                chs_field *field) {
    const chs_type *inner = chs_type_unwrap(type);
    *field = (chs_field){.column_name = planner->column_name,
                         .type = inner,
                         .has_nullable_source = chs_type_is_nullable(type)};
    if (requested != NULL && requested->name != NULL) name = requested->name;
    if (requested != NULL && strcmp(requested->format, "n") == 0) requested = NULL;
    if (requested != NULL) {
        CHS_TRY(set_arrow_type(planner, name, requested, chs_arrow_get_extension_name(requested),
                               field));
    } else {
        char storage[FORMAT_CAPACITY];
        bool is_nullable =
            chs_type_is_nullable(type) || is_polymorphic(inner) || chs_type_is_nothing(inner);
        struct ArrowSchema schema = {.format = get_default_format(inner, storage),
                                     .flags = is_nullable ? ARROW_FLAG_NULLABLE : 0};
        CHS_TRY(set_arrow_type(planner, name, &schema,
                               chs_string_to_bytes(get_default_extension(inner)), field));
    }
    unsigned types = get_convertible_types(field);
    if (types == 0 || (field->kind == CHSINK_STRING && field->layout != CHS_LAYOUT_BYTES) ||
        ((types >> inner->id & 1) == 0 && !chs_type_is_nothing(inner)))
        return fail_conversion(planner, field, "Declare a matching type, or a string.");
    if (field->layout == CHS_LAYOUT_LIST && requested != NULL && requested->n_children != 1)
        return fail_conversion(planner, field, "A list or a map must have one child.");
    switch (field->kind) {
    case CHSINK_MAP: return plan_map(planner, requested, field);
    case CHSINK_STRUCT:
        return requested != NULL ? plan_struct(planner, requested, field)
                                 : plan_default_struct(planner, field);
    case CHSINK_LIST:
        CHS_TRY(allocate_children(planner, 1, field));
        return plan_field(planner, "item", get_child_type(inner, 0),
                          requested != NULL ? requested->children[0] : NULL, field->children);
    default: plan_cell_conversion(field); return CHSINK_OK;
    }
}

static bool is_well_formed(const struct ArrowSchema *schema, unsigned depth) {
    if (schema == NULL || schema->format == NULL || schema->n_children < 0 ||
        (schema->n_children > 0 && schema->children == NULL) || depth > CHS_MAX_NESTING_DEPTH)
        return false;
    for (int64_t i = 0; i < schema->n_children; i++)
        if (!is_well_formed(schema->children[i], depth + 1)) return false;
    return true;
}

chsink_status chs_field_init(chs_field *field, const char *name, const chs_type *type,
                             const struct ArrowSchema *requested, chs_arena *arena,
                             chsink_error *error) {
    if (requested != NULL && !is_well_formed(requested, 1))
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "The Arrow schema for the column %.200s has a NULL format or child, or is "
                        "nested more than %d levels deep.",
                        name, CHS_MAX_NESTING_DEPTH);
    return plan_field(&(field_planner){name, arena, error}, name, type, requested, field);
}

chs_field chs_make_batch_field(chs_field *fields, size_t field_count) {
    return (chs_field){.name = "",
                       .format = "+s",
                       .extension = "",
                       .layout = CHS_LAYOUT_STRUCT,
                       .kind = CHSINK_STRUCT,
                       .children = fields,
                       .child_count = field_count};
}

bool chs_has_same_storage(const chs_type *expected, const chs_type *actual) {
    expected = chs_type_unwrap(expected);
    actual = chs_type_unwrap(actual);
    if (expected->id != actual->id || expected->width != actual->width ||
        expected->is_signed != actual->is_signed || expected->scale != actual->scale ||
        expected->child_count != actual->child_count)
        return false;
    bool has_names = expected->field_names != NULL && actual->field_names != NULL;
    for (size_t i = 0; i < expected->child_count; i++)
        if (!chs_has_same_storage(&expected->children[i], &actual->children[i]) ||
            (has_names && strcmp(expected->field_names[i], actual->field_names[i]) != 0))
            return false;
    return true;
}
