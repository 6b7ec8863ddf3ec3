#include "write/insert/verify/conversion_sql.h"

#include <stdio.h>

#include "types/sql.h"
#include "write/insert/verify/type_pairs.h"

typedef enum cast_kind { NO_CAST, DIRECT_CAST, CAST_THROUGH_TEXT } cast_kind;

static bool is_temporal(const chs_type *type) {
    return type->id == CHS_TYPE_DATE || type->id == CHS_TYPE_DATETIME;
}

static cast_kind select_cast(const chs_format_traits *traits, const chs_type *source,
                             const chs_type *target) {
    source = chs_type_unwrap(source);
    target = chs_type_unwrap(target);
    if (strcmp(source->name, target->name) == 0) return NO_CAST;
    /* Native matches enum values by number, but the sink matches them by label. */
    if ((traits->flags & CHS_REQUIRES_EQUAL_TYPES) != 0)
        return source->id == CHS_TYPE_ENUM && target->id == CHS_TYPE_ENUM ? CAST_THROUGH_TEXT
                                                                          : NO_CAST;
    /* A direct cast would turn 0.29 into 0.28. */
    if (source->id == CHS_TYPE_FLOAT && target->id == CHS_TYPE_DECIMAL) return CAST_THROUGH_TEXT;
    if (target->id == CHS_TYPE_DECIMAL && (traits->flags & CHS_READS_RAW_INTEGERS) != 0)
        return source->id == CHS_TYPE_INT || source->id == CHS_TYPE_DECIMAL ? DIRECT_CAST : NO_CAST;
    if (!is_temporal(source) || !is_temporal(target)) return NO_CAST;
    /* Some readers treat days as seconds, or microseconds as milliseconds. */
    bool are_ticks = source->width == sizeof(int64_t) && target->width == sizeof(int64_t);
    bool has_same_unit = source->id == target->id && source->scale == target->scale;
    return has_same_unit || (are_ticks && (traits->flags & CHS_RESCALES_TIMESTAMPS) != 0)
               ? NO_CAST
               : DIRECT_CAST;
}

static bool needs_conversion(const chs_format_traits *traits, const chs_type *source,
                             const chs_type *target) {
    if (!chs_are_matching_containers(source, target))
        return select_cast(traits, source, target) != NO_CAST;
    if (chs_type_is_nullable(target)) return false;
    source = chs_type_unwrap(source);
    if (source->child_count != target->child_count || chs_has_renamed_member(source, target))
        return true;
    for (size_t i = 0; i < source->child_count; i++)
        if (chs_find_target_child(source, target, i) != (ptrdiff_t)i ||
            needs_conversion(traits, &source->children[i], &target->children[i]))
            return true;
    return false;
}

bool chs_needs_conversion(const chs_format_traits *traits, const chs_mapped_field *field) {
    return chs_declares_types(traits) && field->type != NULL &&
           needs_conversion(traits, field->type, field->column->type);
}

/*
 * Appends a type with the structure and names of `source`, and with the types of `target` wherever
 * the reader converts correctly.
 */
static void append_read_type(const chs_format_traits *traits, const chs_type *source,
                             const chs_type *target, chs_buffer *sql) {
    if (!needs_conversion(traits, source, target)) {
        chs_buffer_append_string(sql, target->name);
        return;
    }
    if (!chs_are_matching_containers(source, target)) {
        chs_buffer_append_string(sql, source->name);
        return;
    }
    source = chs_type_unwrap(source);
    for (size_t i = 0; i < source->child_count; i++) {
        ptrdiff_t child = chs_find_target_child(source, target, i);
        chs_append_child_prefix(source, i, sql);
        if (child == CHS_UNMATCHED)
            chs_buffer_append_string(sql, source->children[i].name);
        else
            append_read_type(traits, &source->children[i], &target->children[child], sql);
    }
    chs_buffer_append_byte(sql, ')');
}

void chs_append_zero_value(const char *type_name, chs_buffer *sql) {
    chs_buffer_append_string(sql, "defaultValueOfTypeName(");
    chs_sql_append_literal(sql, type_name);
    chs_buffer_append_byte(sql, ')');
}

static void append_cast(const chs_format_traits *traits, const chs_type *source,
                        const chs_type *target, const char *value, bool keeps_null,
                        chs_buffer *sql) {
    bool is_nullable = chs_type_is_nullable(source);
    bool replaces_null = is_nullable && !keeps_null && !chs_type_is_nullable(target);
    chs_buffer type = {0};
    chs_buffer_printf(&type, is_nullable ? "Nullable(%s)" : "%s", chs_type_unwrap(target)->name);
    chs_buffer_printf(sql, "%sCAST(%s(%s), ", replaces_null ? "ifNull(" : "",
                      select_cast(traits, source, target) == CAST_THROUGH_TEXT ? "toString" : "",
                      value);
    chs_sql_append_literal(sql, chs_buffer_get_string(&type));
    chs_buffer_append_string(sql, replaces_null ? "), " : ")");
    if (replaces_null) {
        chs_append_zero_value(chs_type_unwrap(target)->name, sql);
        chs_buffer_append_byte(sql, ')');
    }
    sql->has_failed |= type.has_failed;
    chs_buffer_free(&type);
}

static void append_expression(const chs_format_traits *traits, const chs_type *source,
                              const chs_type *target, const char *value, unsigned depth,
                              chs_buffer *sql);

static void append_tuple(const chs_format_traits *traits, const chs_type *source,
                         const chs_type *target, const char *value, unsigned depth,
                         chs_buffer *sql) {
    for (size_t member = 0; member < target->child_count; member++) {
        chs_buffer_append_string(sql, member == 0 ? "tuple(" : ", ");
        size_t i = 0;
        while (i < source->child_count &&
               chs_find_target_child(source, target, i) != (ptrdiff_t)member)
            i++;
        if (i == source->child_count) {
            chs_append_zero_value(target->children[member].name, sql);
            continue;
        }
        chs_buffer element = {0};
        chs_buffer_printf(&element, "tupleElement(%s, %zu)", value, i + 1);
        append_expression(traits, &source->children[i], &target->children[member],
                          chs_buffer_get_string(&element), depth, sql);
        sql->has_failed |= element.has_failed;
        chs_buffer_free(&element);
    }
    chs_buffer_append_byte(sql, ')');
}

static void append_expression(const chs_format_traits *traits, const chs_type *source,
                              const chs_type *target, const char *value, unsigned depth,
                              chs_buffer *sql) {
    if (!needs_conversion(traits, source, target)) {
        chs_buffer_append_string(sql, value);
        return;
    }
    if (!chs_are_matching_containers(source, target)) {
        append_cast(traits, source, target, value, false, sql);
        return;
    }
    source = chs_type_unwrap(source);
    if (source->id == CHS_TYPE_TUPLE) {
        append_tuple(traits, source, target, value, depth, sql);
        return;
    }
    bool is_map = source->id == CHS_TYPE_MAP;
    char element[32];
    (void)snprintf(element, sizeof element, "_chsink_%u", depth);
    chs_buffer_append_string(sql, is_map ? "mapFromArrays(" : "(");
    for (size_t i = 0; i < source->child_count; i++) {
        chs_buffer_printf(sql, "%sarrayMap(%s -> ", i > 0 ? ", " : "", element);
        append_expression(traits, &source->children[i], &target->children[i], element, depth + 1,
                          sql);
        chs_buffer_printf(sql, ", %s(%s))", !is_map ? "" : i == 0 ? "mapKeys" : "mapValues", value);
    }
    chs_buffer_append_byte(sql, ')');
}

/* input() has no DEFAULTs, but INSERT ... SELECT replaces a NULL with the column's DEFAULT. */
static const char *get_unconverted_type(const chs_field_mapping *mapping,
                                        const chs_mapped_field *field) {
    const chs_type *null_as_default_type =
        chs_schema_get_null_as_default_type(mapping->schema, field->column);
    bool can_be_null = mapping->traits->field_source == CHS_FIELDS_SAMPLED ||
                       (field->type != NULL && chs_type_is_nullable(field->type));
    return null_as_default_type != NULL && can_be_null ? null_as_default_type->name
                                                       : field->column->type_name;
}

void chs_append_conversion(const chs_field_mapping *mapping, const chs_mapped_field *field,
                           chs_buffer *read_type, chs_buffer *expression) {
    const chs_format_traits *traits = mapping->traits;
    if (!chs_needs_conversion(traits, field)) {
        chs_buffer_append_string(read_type, get_unconverted_type(mapping, field));
        chs_sql_append_identifier(expression, field->name);
        return;
    }
    const chs_type *target = field->column->type;
    chs_buffer name = {0};
    chs_sql_append_identifier(&name, field->name);
    append_read_type(traits, field->type, target, read_type);
    if (chs_are_matching_containers(field->type, target))
        append_expression(traits, field->type, target, chs_buffer_get_string(&name), 0, expression);
    else
        append_cast(traits, field->type, target, chs_buffer_get_string(&name),
                    chs_schema_column_has_default(field->column), expression);
    expression->has_failed |= name.has_failed;
    chs_buffer_free(&name);
}
