#include "format/native/schema.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/result.h"
#include "types/name_matching.h"
#include "types/server_version.h"
#include "types/values/zone.h"

enum { CODE_BAD_ARGUMENTS = 36 };

typedef struct column_properties {
    const chs_type *null_as_default_type;
    const chs_schema_column *nested_head;
} column_properties;

struct chs_schema {
    atomic_size_t reference_count;
    chs_arena arena;
    const char *table_name;
    chs_value_rules rules;
    size_t column_count;
    chs_schema_column *columns;
    column_properties *properties;
    const chs_schema_column **sorted_columns; /* by chs_compare_normalized_names */
};

typedef struct cached_zone {
    const char *name;
    const chs_zone *zone;
    struct cached_zone *next;
} cached_zone;

typedef struct schema_loader {
    chs_schema *schema;
    chs_zone_query zone_query;
    void *context;
    chsink_error *error;
    cached_zone *zones;
    bool has_loaded_ranges;
    bool has_extended_datetime_range;
    bool has_extended_date_range;
} schema_loader;

static chsink_status load_zone(schema_loader *loader, const char *name, const chs_zone **zone) {
    if (chs_zone_is_utc(name)) return CHSINK_OK;
    cached_zone *cached = loader->zones;
    while (cached != NULL && strcmp(cached->name, name) != 0) cached = cached->next;
    if (cached == NULL) {
        if (loader->zone_query == NULL)
            return chs_fail(loader->error, CHSINK_ERR_CONFIG,
                            "Cannot load the time zone %s without a server connection.", name);
        const chsink_result *result = NULL;
        chsink_status status =
            loader->zone_query(loader->context, chs_zone_rules_query, name, &result, loader->error);
        if (status == CHSINK_ERR_SERVER && loader->error->server_code == CODE_BAD_ARGUMENTS)
            return chs_fail(loader->error, CHSINK_ERR_CONFIG,
                            "The server does not know the time zone '%.100s'. Set sink.timezone to "
                            "a name such as Asia/Shanghai or an offset such as GMT+08:00.",
                            name);
        CHS_TRY(status);
        cached = chs_arena_alloc(&loader->schema->arena, 1, sizeof *cached);
        if (cached == NULL) return chs_fail_no_memory(loader->error);
        *cached = (cached_zone){name, NULL, loader->zones};
        CHS_TRY(chs_zone_parse_rules(result, &loader->schema->arena, &cached->zone, loader->error));
        loader->zones = cached;
    }
    *zone = cached->zone;
    return CHSINK_OK;
}

/* Older servers clamp a DateTime64 or a Date32 to the years 1900 to 2299. */
static chsink_status load_ranges(schema_loader *loader) {
    if (loader->has_loaded_ranges || loader->zone_query == NULL) return CHSINK_OK;
    const chsink_result *result = NULL;
    CHS_TRY(loader->zone_query(
        loader->context,
        "SELECT toString(toDateTime64(253402300799, 0, {p0:String})) LIKE '9999-%', "
        "toString(toDate32OrZero('9999-12-31')) LIKE '9999-%'",
        "UTC", &result, loader->error));
    loader->has_loaded_ranges = true;
    loader->has_extended_datetime_range = chs_result_get_int(result, 0, 0) == 1;
    loader->has_extended_date_range = chs_result_get_int(result, 0, 1) == 1;
    return CHSINK_OK;
}

static chsink_status load_server_rules(schema_loader *loader, chs_type *type) {
    for (size_t i = 0; i < type->child_count; i++)
        CHS_TRY(load_server_rules(loader, &type->children[i]));
    for (size_t i = 0; i < type->path_count; i++)
        CHS_TRY(load_server_rules(loader, &type->path_types[i]));
    bool is_dynamic = type->id == CHS_TYPE_DYNAMIC;
    if (type->id != CHS_TYPE_DATE && type->id != CHS_TYPE_DATETIME && !is_dynamic) return CHSINK_OK;
    const chs_value_rules *rules = &loader->schema->rules;
    /* The sorted layout relies on chs_has_stable_sort_order, which covers versions up to 26.7. */
    type->is_flattened = is_dynamic && !chs_version_is_before(rules->server_version, 26, 8);
    const char *column_timezone = type->timezone != NULL ? type->timezone : rules->server_timezone;
    CHS_TRY(load_zone(loader, rules->timezone != NULL ? rules->timezone : column_timezone,
                      &type->zone));
    size_t extended_width = type->id == CHS_TYPE_DATE ? sizeof(int32_t) : sizeof(int64_t);
    if (type->width != extended_width && !is_dynamic) return CHSINK_OK;
    CHS_TRY(load_ranges(loader));
    if (loader->has_extended_datetime_range) chs_type_extend_datetime_range(type);
    if (loader->has_extended_date_range) chs_type_extend_date_range(type);
    return CHSINK_OK;
}

/* Sets `*type` to NULL, without an error, for a type that the sink cannot write. */
static chsink_status load_type(schema_loader *loader, chsink_bytes name, const chs_type **type) {
    chs_type *parsed = NULL;
    chsink_error parse_error;
    if (chs_type_parse(name, &loader->schema->arena, &parsed, &parse_error) == CHSINK_ERR_NO_MEMORY)
        return chs_fail_no_memory(loader->error);
    *type = parsed;
    return parsed != NULL ? load_server_rules(loader, parsed) : CHSINK_OK;
}

static chsink_status load_null_as_default_type(schema_loader *loader,
                                               const chs_schema_column *column,
                                               const chs_type **type) {
    if (!chs_schema_column_has_default(column) || column->type == NULL ||
        chs_type_is_nullable(column->type))
        return CHSINK_OK;
    const chs_type *inner = chs_type_unwrap(column->type);
    if (!chs_type_is_scalar(inner)) return CHSINK_OK;
    chs_buffer name = {0};
    chs_buffer_printf(&name,
                      inner == column->type ? "Nullable(%s)" : "LowCardinality(Nullable(%s))",
                      inner->name);
    chsink_status status = chs_buffer_get_status(&name, loader->error);
    if (status == CHSINK_OK) status = load_type(loader, chs_buffer_get_bytes(&name), type);
    chs_buffer_free(&name);
    return status;
}

static bool copy_to_arena(chs_schema *schema, const char **text) {
    if (*text == NULL) return true;
    *text = chs_arena_copy_string(&schema->arena, chs_string_to_bytes(*text));
    return *text != NULL;
}

static const char *get_column_name(const void *element) {
    return (*(const chs_schema_column *const *)element)->name;
}

static int compare_exact_names(const void *a, const void *b) {
    return strcmp(get_column_name(a), get_column_name(b));
}

static int compare_normalized_names(const void *a, const void *b) {
    return chs_compare_normalized_names(get_column_name(a), get_column_name(b));
}

/* Requires `sorted_columns` in exact name order, in which columns with one prefix are adjacent. */
static void group_nested_columns(chs_schema *schema) {
    const chs_schema_column *head = NULL;
    for (size_t i = 0; i < schema->column_count; i++) {
        const chs_schema_column *column = schema->sorted_columns[i];
        const char *dot = strchr(column->name, '.');
        if (dot == NULL || dot == column->name || dot[1] == '\0' || column->type == NULL ||
            column->type->id != CHS_TYPE_ARRAY)
            continue;
        if (head == NULL ||
            strncmp(head->name, column->name, (size_t)(dot - column->name) + 1) != 0)
            head = column;
        schema->properties[chs_schema_get_column_index(schema, column)].nested_head = head;
    }
}

static chsink_status load_columns(schema_loader *loader, const chs_schema_column *columns) {
    chs_schema *schema = loader->schema;
    size_t column_count = schema->column_count;
    schema->columns = chs_arena_alloc(&schema->arena, column_count, sizeof *schema->columns);
    schema->properties = chs_arena_alloc(&schema->arena, column_count, sizeof *schema->properties);
    schema->sorted_columns = (const chs_schema_column **)chs_arena_alloc(
        &schema->arena, column_count, sizeof *schema->sorted_columns);
    if (schema->columns == NULL || schema->properties == NULL || schema->sorted_columns == NULL ||
        !copy_to_arena(schema, &schema->table_name) ||
        !copy_to_arena(schema, &schema->rules.timezone) ||
        !copy_to_arena(schema, &schema->rules.server_timezone) ||
        !copy_to_arena(schema, &schema->rules.server_version))
        return chs_fail_no_memory(loader->error);
    for (size_t i = 0; i < column_count; i++) {
        chs_schema_column *column = &schema->columns[i];
        *column = columns[i];
        schema->sorted_columns[i] = column;
        if (!copy_to_arena(schema, &column->name) || !copy_to_arena(schema, &column->type_name) ||
            !copy_to_arena(schema, &column->default_expression))
            return chs_fail_no_memory(loader->error);
        CHS_TRY(load_type(loader, chs_string_to_bytes(column->type_name), &column->type));
        CHS_TRY(
            load_null_as_default_type(loader, column, &schema->properties[i].null_as_default_type));
    }
    qsort((void *)schema->sorted_columns, column_count, sizeof *schema->sorted_columns,
          compare_exact_names);
    group_nested_columns(schema);
    qsort((void *)schema->sorted_columns, column_count, sizeof *schema->sorted_columns,
          compare_normalized_names);
    return CHSINK_OK;
}

chsink_status chs_schema_new(const char *table_name, const chs_schema_column *columns,
                             size_t column_count, const chs_value_rules *rules,
                             chs_zone_query zone_query, void *context, chs_schema **schema,
                             chsink_error *error) {
    *schema = NULL;
    chs_schema *new_schema = calloc(1, sizeof *new_schema);
    if (new_schema == NULL) return chs_fail_no_memory(error);
    atomic_init(&new_schema->reference_count, 1);
    new_schema->table_name = table_name;
    new_schema->rules = *rules;
    new_schema->column_count = column_count;
    schema_loader loader = {
        .schema = new_schema, .zone_query = zone_query, .context = context, .error = error};
    chsink_status status = load_columns(&loader, columns);
    if (status == CHSINK_OK)
        *schema = new_schema;
    else
        chs_schema_release(new_schema);
    return status;
}

chs_schema *chs_schema_retain(chs_schema *schema) {
    atomic_fetch_add(&schema->reference_count, 1);
    return schema;
}

void chs_schema_release(chs_schema *schema) {
    if (schema == NULL || atomic_fetch_sub(&schema->reference_count, 1) > 1) return;
    chs_arena_free(&schema->arena);
    free(schema);
}

size_t chs_schema_get_column_count(const chs_schema *schema) { return schema->column_count; }

const chs_schema_column *chs_schema_get_column(const chs_schema *schema, size_t column_index) {
    return &schema->columns[column_index];
}

size_t chs_schema_find_similar_columns(const chs_schema *schema, const char *name,
                                       const chs_schema_column *const **columns) {
    size_t first = 0;
    for (size_t upper_bound = schema->column_count; first < upper_bound;) {
        size_t middle = first + (upper_bound - first) / 2;
        if (chs_compare_normalized_names(schema->sorted_columns[middle]->name, name) < 0)
            first = middle + 1;
        else
            upper_bound = middle;
    }
    size_t end = first;
    while (end < schema->column_count &&
           chs_compare_normalized_names(schema->sorted_columns[end]->name, name) == 0)
        end++;
    *columns = schema->sorted_columns + first;
    return end - first;
}

const chs_schema_column *chs_schema_find_column(const chs_schema *schema, const char *name) {
    const chs_schema_column *const *similar_columns = NULL;
    size_t similar_count = chs_schema_find_similar_columns(schema, name, &similar_columns);
    for (size_t i = 0; i < similar_count; i++)
        if (strcmp(similar_columns[i]->name, name) == 0) return similar_columns[i];
    return NULL;
}

size_t chs_schema_get_column_index(const chs_schema *schema, const chs_schema_column *column) {
    return (size_t)(column - schema->columns);
}

const chs_type *chs_schema_get_null_as_default_type(const chs_schema *schema,
                                                    const chs_schema_column *column) {
    return schema->properties[chs_schema_get_column_index(schema, column)].null_as_default_type;
}

const chs_schema_column *chs_schema_get_nested_head(const chs_schema *schema,
                                                    const chs_schema_column *column) {
    return schema->properties[chs_schema_get_column_index(schema, column)].nested_head;
}

const char *chs_schema_get_table_name(const chs_schema *schema) { return schema->table_name; }

const chs_value_rules *chs_schema_get_rules(const chs_schema *schema) { return &schema->rules; }

const chs_schema_column *chs_schema_match_field(const chs_schema *schema, const char *field_name) {
    const chs_schema_column *exact = chs_schema_find_column(schema, field_name);
    const chs_schema_column *const *similar = NULL;
    return exact == NULL && chs_schema_find_similar_columns(schema, field_name, &similar) == 1
               ? similar[0]
               : exact;
}

void chs_schema_list_stored_columns(const chs_schema *schema, chs_string_list *names) {
    for (size_t i = 0; i < chs_schema_get_column_count(schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(schema, i);
        if (column->default_kind == CHS_COLUMN_ORDINARY ||
            column->default_kind == CHS_COLUMN_DEFAULT)
            chs_string_list_add(names, column->name);
    }
}
