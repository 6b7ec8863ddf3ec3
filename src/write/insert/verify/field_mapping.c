#include "write/insert/verify/field_mapping.h"

#include <strings.h>

#include "base/result.h"
#include "types/sql.h"
#include "write/insert/verify/type_pairs.h"
#include "write/insert/verify/widening.h"

static bool is_insertable(const chs_field_mapping *mapping, const chs_schema_column *column) {
    const chs_string_list *names = &mapping->batch->column_names;
    return column != NULL && !chs_schema_column_is_computed(column) &&
           (chs_string_list_get_count(names) == 0 || chs_string_list_contains(names, column->name));
}

static const chs_mapped_field *find_field(const chs_field_mapping *mapping,
                                          const chs_schema_column *column) {
    for (size_t i = 0; i < mapping->field_count; i++)
        if (mapping->fields[i].column == column) return &mapping->fields[i];
    return NULL;
}

static chsink_status handle_unknown_field(const chs_field_mapping *mapping, const char *name,
                                          const char *member, chsink_error *error) {
    if (chs_schema_get_rules(mapping->schema)->should_ignore_unknown_fields) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "The %s field %.200s%s%.200s has no %s that an insert can fill. Add it, or set "
                    "sink.ignore-unknown-columns=true to leave the field out.",
                    mapping->traits->name, name, member != NULL ? "." : "",
                    member != NULL ? member : "", member != NULL ? "tuple member" : "column");
}

static chsink_status add_field(chs_field_mapping *mapping, chs_mapped_field field,
                               chsink_error *error) {
    const chs_schema_column *column = field.column;
    const chs_mapped_field *duplicate = find_field(mapping, column);
    if (duplicate != NULL)
        return chs_fail(error, CHSINK_ERR_BAD_ROW,
                        "The fields %.200s and %.200s both match the column %s. Remove one.",
                        duplicate->name, field.name, column->name);
    if (column->type == NULL) field.type = NULL;
    mapping->fields[mapping->field_count++] = field;
    mapping->has_renamed_field |= strcmp(field.name, column->name) != 0;
    if (field.type == NULL) return CHSINK_OK;
    mapping->has_renamed_field |= chs_has_renamed_member(field.type, column->type);
    const char *member = chs_find_unknown_member(field.type, column->type);
    return member != NULL ? handle_unknown_field(mapping, field.name, member, error) : CHSINK_OK;
}

/* Sets `*type` to NULL if the sink does not support the type. Frees `name`. */
static chsink_status parse_type(chs_field_mapping *mapping, chs_buffer *name, const chs_type **type,
                                chsink_error *error) {
    chs_type *parsed = NULL;
    bool is_out_of_memory =
        name->has_failed || chs_type_parse(chs_buffer_get_bytes(name), &mapping->arena, &parsed,
                                           error) == CHSINK_ERR_NO_MEMORY;
    chs_buffer_free(name);
    *type = parsed;
    return is_out_of_memory ? chs_fail_no_memory(error) : CHSINK_OK;
}

/* Returns NULL when out of memory. */
static const char *join_names(chs_field_mapping *mapping, const char *parent, const char *member) {
    chs_buffer name = {0};
    chs_buffer_printf(&name, "%s.%s", parent, member);
    const char *copy = name.has_failed
                           ? NULL
                           : chs_arena_copy_string(&mapping->arena, chs_buffer_get_bytes(&name));
    chs_buffer_free(&name);
    return copy;
}

/* The server reads member x of a struct n, or of a list of structs, as the field n.x. */
static chsink_status add_flattened_members(chs_field_mapping *mapping, const char *name,
                                           const chs_type *type, chsink_error *error) {
    bool is_list = type != NULL && type->id == CHS_TYPE_ARRAY;
    const chs_type *tuple = type != NULL ? chs_type_unwrap(is_list ? type->children : type) : NULL;
    size_t initial_field_count = mapping->field_count;
    const char *unknown_name = name;
    for (size_t i = 0; tuple != NULL && tuple->field_names != NULL && i < tuple->child_count; i++) {
        chs_mapped_field field = {.name = join_names(mapping, name, tuple->field_names[i])};
        if (field.name == NULL) return chs_fail_no_memory(error);
        field.column = chs_schema_match_field(mapping->schema, field.name);
        if (!is_insertable(mapping, field.column)) {
            unknown_name = field.name;
            continue;
        }
        chs_buffer type_name = {0};
        chs_buffer_printf(&type_name, is_list ? "Array(%s)" : "%s", tuple->children[i].name);
        CHS_TRY(parse_type(mapping, &type_name, &field.type, error));
        CHS_TRY(add_field(mapping, field, error));
    }
    if (mapping->field_count == initial_field_count)
        return handle_unknown_field(mapping, name, NULL, error);
    return unknown_name == name ? CHSINK_OK
                                : handle_unknown_field(mapping, unknown_name, NULL, error);
}

static chsink_status add_declared_field(chs_field_mapping *mapping, const char *name,
                                        const char *type_name, chsink_error *error) {
    chs_mapped_field field = {name, NULL, chs_schema_match_field(mapping->schema, name)};
    chs_buffer text = {0};
    chs_buffer_append_string(&text, type_name);
    CHS_TRY(parse_type(mapping, &text, &field.type, error));
    return is_insertable(mapping, field.column)
               ? add_field(mapping, field, error)
               : add_flattened_members(mapping, name, field.type, error);
}

/*
 * Whether `path` equals `prefix` or is nested in it. This is the rule of the server's Protobuf
 * reader, not the sink's name matching: it ignores case, and treats . and _ as equal.
 */
static bool starts_with_path(const char *path, const char *prefix) {
    for (; *prefix != '\0'; path++, prefix++)
        if (strncasecmp(path, prefix, 1) != 0 &&
            (*path == '\0' || strchr("._", *path) == NULL || strchr("._", *prefix) == NULL))
            return false;
    return strchr("._", *path) != NULL;
}

/* DESCRIBE flattens a message n to n_x and n_y. The reader also fills a Tuple n, or n.x and n.y. */
static bool is_protobuf_field_read_into(const char *name, const char *type_name,
                                        const chs_schema_column *column) {
    bool is_tuple = strstr(column->type_name, "Tuple(") != NULL;
    if (starts_with_path(name, column->name))
        return is_tuple || strlen(name) == strlen(column->name);
    return strstr(type_name, "Tuple(") != NULL && starts_with_path(column->name, name);
}

static chsink_status add_protobuf_field(chs_field_mapping *mapping, const char *name,
                                        const char *type_name, chsink_error *error) {
    bool is_known = false;
    for (size_t i = 0; i < chs_schema_get_column_count(mapping->schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(mapping->schema, i);
        if (!is_insertable(mapping, column) ||
            !is_protobuf_field_read_into(name, type_name, column))
            continue;
        is_known = true;
        if (find_field(mapping, column) == NULL)
            CHS_TRY(add_field(mapping, (chs_mapped_field){column->name, NULL, column}, error));
    }
    if (is_known) return CHSINK_OK;
    const chs_schema_column *column = chs_schema_match_field(mapping->schema, name);
    return is_insertable(mapping, column)
               ? add_field(mapping, (chs_mapped_field){name, NULL, column}, error)
               : handle_unknown_field(mapping, name, NULL, error);
}

static chsink_status add_widened_field(chs_field_mapping *mapping, const char *name,
                                       const chs_schema_column *column, chsink_error *error) {
    chs_mapped_field field = {name, NULL, column};
    if (column->type != NULL && mapping->traits->widening != CHS_WIDEN_NONE) {
        chs_buffer type_name = {0};
        chs_append_widened_type(mapping->traits->widening, column->type, &type_name);
        CHS_TRY(parse_type(mapping, &type_name, &field.type, error));
    }
    return add_field(mapping, field, error);
}

/* A sample only reveals inexact names. The server itself rejects a row with an unknown field. */
static chsink_status add_sampled_field(chs_field_mapping *mapping, const char *name,
                                       chsink_error *error) {
    const chs_schema_column *column = chs_schema_match_field(mapping->schema, name);
    if (!is_insertable(mapping, column) || find_field(mapping, column) != NULL) return CHSINK_OK;
    return add_widened_field(mapping, name, column, error);
}

static chsink_status add_remaining_columns(chs_field_mapping *mapping, chsink_error *error) {
    const chs_schema *schema = mapping->schema;
    const chs_string_list *names = &mapping->batch->column_names;
    bool is_listed = chs_string_list_get_count(names) > 0;
    for (size_t i = 0;
         i < (is_listed ? chs_string_list_get_count(names) : chs_schema_get_column_count(schema));
         i++) {
        const chs_schema_column *column =
            is_listed ? chs_schema_find_column(schema, chs_string_list_get(names, i))
                      : chs_schema_get_column(schema, i);
        if (!is_insertable(mapping, column) || find_field(mapping, column) != NULL) continue;
        /* Read through input(), this column would lose its DEFAULT in every row. */
        if (mapping->has_renamed_field && chs_schema_column_has_default(column) &&
            chs_schema_get_null_as_default_type(schema, column) == NULL)
            continue;
        CHS_TRY(add_widened_field(mapping, column->name, column, error));
    }
    return CHSINK_OK;
}

chsink_status chs_map_fields(chs_field_mapping *mapping, const chsink_result *description,
                             chsink_error *error) {
    chs_field_source source = mapping->traits->field_source;
    mapping->fields = chs_arena_alloc(&mapping->arena, chs_schema_get_column_count(mapping->schema),
                                      sizeof *mapping->fields);
    if (mapping->fields == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; description != NULL && i < chsink_result_rows(description); i++) {
        const char *name = chs_result_get_string(description, i, 0);
        const char *type_name = chs_result_get_string(description, i, 1);
        if (source == CHS_FIELDS_SAMPLED)
            CHS_TRY(add_sampled_field(mapping, name, error));
        else if (source == CHS_FIELDS_EXTERNAL)
            CHS_TRY(add_protobuf_field(mapping, name, type_name, error));
        else
            CHS_TRY(add_declared_field(mapping, name, type_name, error));
    }
    if (description == NULL || source == CHS_FIELDS_SAMPLED)
        return add_remaining_columns(mapping, error);
    if (mapping->field_count > 0) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "None of the %s fields, such as %.200s, matches a column.",
                    mapping->traits->name, chs_result_get_string(description, 0, 0));
}

void chs_append_field_name(const chs_mapped_field *field, chs_buffer *structure) {
    if (structure->size > 0) chs_buffer_append_byte(structure, ',');
    chs_sql_append_identifier(structure, field->name);
    chs_buffer_append_byte(structure, ' ');
}
