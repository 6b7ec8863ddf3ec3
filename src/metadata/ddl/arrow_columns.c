#include "metadata/ddl/arrow_columns.h"

#include <stdlib.h>

#include "format/arrow/format.h"
#include "types/sql.h"

enum { MAX_DECIMAL_DIGITS = 76, NANOSECOND_SCALE = 9 };

/* The server rejects a longer FixedString by default. */
enum { MAX_FIXED_STRING_BYTES = 256 };

static bool append_type(const struct ArrowSchema *field, bool allows_null, unsigned depth,
                        chs_buffer *type);

static bool parse_field(const struct ArrowSchema *field, chs_arrow_view *view) {
    *view = (chs_arrow_view){0};
    if (field == NULL || field->format == NULL || field->n_children < 0 ||
        (field->n_children > 0 && field->children == NULL))
        return false;
    for (int64_t i = 0; i < field->n_children; i++)
        if (field->children[i] == NULL) return false;
    chs_arrow_parse_format(field, chs_arrow_get_extension_name(field), view);
    return view->layout != CHS_LAYOUT_UNSUPPORTED;
}

static bool has_name(const struct ArrowSchema *field) {
    return field->name != NULL && *field->name != '\0';
}

static bool append_decimal(const chs_arrow_view *view, chs_buffer *type) {
    /* chsink.decimal has a scale for each value. This is Flink's type for a BigDecimal. */
    int64_t precision = 38;
    int64_t scale = 18;
    if (view->layout == CHS_LAYOUT_DECIMAL) {
        scale = view->scale > 0 ? view->scale : 0;
        precision = strtol(view->format + strlen("d:"), NULL, 10) + scale - view->scale;
        if (precision < scale) precision = scale;
    }
    chs_buffer_printf(type, "Decimal(%d, %d)", (int)precision, (int)scale);
    return precision > 0 && precision <= MAX_DECIMAL_DIGITS;
}

/*
 * A date-time has the zone UTC: the server's zone would move a local date-time in a daylight saving
 * gap. Date32 and DateTime64 also hold the years before 1970.
 */
bool chs_append_scalar_type(const chs_arrow_view *view, chs_buffer *type) {
    int scale = view->layout == CHS_LAYOUT_SECONDS_NANOS ? NANOSECOND_SCALE : view->scale;
    switch (view->kind) {
    case CHSINK_DECIMAL: return append_decimal(view, type);
    case CHSINK_INT: chs_buffer_printf(type, "Int%zu", 8 * view->width); break;
    case CHSINK_UINT: chs_buffer_printf(type, "UInt%zu", 8 * view->width); break;
    case CHSINK_INSTANT:
    case CHSINK_DATETIME: chs_buffer_printf(type, "DateTime64(%d, 'UTC')", scale); break;
    case CHSINK_TIME: chs_buffer_printf(type, "Time64(%d)", scale); break;
    case CHSINK_BOOL: chs_buffer_append_string(type, "Bool"); break;
    case CHSINK_FLOAT: chs_buffer_append_string(type, "Float32"); break;
    case CHSINK_DOUBLE: chs_buffer_append_string(type, "Float64"); break;
    case CHSINK_UUID: chs_buffer_append_string(type, "UUID"); break;
    case CHSINK_IP: chs_buffer_append_string(type, "IPv6"); break;
    case CHSINK_DATE: chs_buffer_append_string(type, "Date32"); break;
    default:
        if (view->layout == CHS_LAYOUT_FIXED_BYTES && view->width > 0 &&
            view->width <= MAX_FIXED_STRING_BYTES)
            chs_buffer_printf(type, "FixedString(%zu)", view->width);
        else
            chs_buffer_append_string(type, "String");
    }
    return true;
}

static bool append_tuple(const struct ArrowSchema *field, unsigned depth, chs_buffer *type) {
    bool has_names = true;
    for (int64_t i = 0; i < field->n_children; i++) has_names &= has_name(field->children[i]);
    chs_buffer_append_string(type, "Tuple(");
    for (int64_t i = 0; i < field->n_children; i++) {
        if (i > 0) chs_buffer_append_string(type, ", ");
        if (has_names) {
            chs_sql_append_identifier(type, field->children[i]->name);
            chs_buffer_append_byte(type, ' ');
        }
        if (!append_type(field->children[i], true, depth, type)) return false;
    }
    return field->n_children > 0;
}

static bool append_map(const struct ArrowSchema *entries, unsigned depth, chs_buffer *type) {
    chs_arrow_view view;
    if (!parse_field(entries, &view) || entries->n_children != 2) return false;
    chs_buffer_append_string(type, "Map(");
    /* A key cannot be Dynamic, and String accepts every scalar. */
    if (parse_field(entries->children[0], &view) && view.layout == CHS_LAYOUT_UNION)
        chs_buffer_append_string(type, "String");
    else if (!append_type(entries->children[0], false, depth, type))
        return false;
    chs_buffer_append_string(type, ", ");
    return append_type(entries->children[1], true, depth, type);
}

static bool append_container(const struct ArrowSchema *field, chsink_kind kind, unsigned depth,
                             chs_buffer *type) {
    if (kind == CHSINK_STRUCT) return append_tuple(field, depth, type);
    if (field->n_children != 1) return false;
    if (kind == CHSINK_MAP) return append_map(field->children[0], depth, type);
    chs_buffer_append_string(type, "Array(");
    return append_type(field->children[0], true, depth, type);
}

/* Returns false if `field` is malformed, or if no ClickHouse type holds its values. */
static bool append_type(const struct ArrowSchema *field, bool allows_null, unsigned depth,
                        chs_buffer *type) {
    chs_arrow_view view;
    if (++depth >= CHS_MAX_NESTING_DEPTH || !parse_field(field, &view)) return false;
    bool is_nullable = allows_null && ((field->flags & ARROW_FLAG_NULLABLE) != 0 ||
                                       view.layout == CHS_LAYOUT_ABSENT);
    bool is_dictionary = view.layout == CHS_LAYOUT_DICTIONARY;
    if (is_dictionary) {
        field = field->dictionary;
        if (!parse_field(field, &view) || view.layout == CHS_LAYOUT_DICTIONARY) return false;
    }
    if (view.layout == CHS_LAYOUT_UNION) {
        chs_buffer_append_string(type, "Dynamic");
        return true;
    }
    if (chs_kind_is_in(view.kind, CHS_CONTAINER_KINDS)) {
        bool is_valid = append_container(field, view.kind, depth, type);
        chs_buffer_append_byte(type, ')');
        return is_valid;
    }
    bool is_low_cardinality = is_dictionary && view.kind == CHSINK_STRING;
    if (is_low_cardinality) chs_buffer_append_string(type, "LowCardinality(");
    if (is_nullable) chs_buffer_append_string(type, "Nullable(");
    bool is_valid = chs_append_scalar_type(&view, type);
    chs_buffer_append(type, "))", (size_t)is_nullable + is_low_cardinality);
    return is_valid;
}

void chs_append_tuple_default(chs_buffer *type) {
    if (!chs_has_prefix(chs_buffer_get_string(type), "Tuple(")) return;
    chs_buffer literal = {0};
    chs_sql_append_literal(&literal, chs_buffer_get_string(type));
    chs_buffer_printf(type, " DEFAULT defaultValueOfTypeName(%s)", chs_buffer_get_string(&literal));
    type->has_failed |= literal.has_failed;
    chs_buffer_free(&literal);
}

bool chs_append_arrow_type(const struct ArrowSchema *field, chs_buffer *type) {
    bool is_valid = append_type(field, true, 1, type);
    if ((field->flags & ARROW_FLAG_NULLABLE) != 0) chs_append_tuple_default(type);
    return is_valid;
}

bool chs_arrow_has_union(const struct ArrowSchema *field) {
    bool has_union = chs_has_prefix(field->format, "+u");
    for (int64_t i = 0; !has_union && *field->format == '+' && i < field->n_children; i++)
        has_union = chs_arrow_has_union(field->children[i]);
    return has_union;
}

static chsink_status add_column(const struct ArrowSchema *field, const char *name,
                                chs_column_definitions *definitions, chsink_error *error) {
    chs_buffer type = {0};
    chs_buffer comment = {0};
    bool is_valid = chs_append_arrow_type(field, &type);
    chsink_bytes comment_text = chs_arrow_get_metadata(field, "comment");
    chs_buffer_append(&comment, comment_text.data, comment_text.size);
    chs_column_definitions_add(definitions,
                               (chs_column_definition){name, chs_buffer_get_string(&type),
                                                       chs_buffer_get_string(&comment), false});
    bool has_failed = type.has_failed || comment.has_failed;
    chs_buffer_free(&type);
    chs_buffer_free(&comment);
    if (has_failed) return chs_fail_no_memory(error);
    if (is_valid) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "No ClickHouse type can store the field %.200s (Arrow format \"%.40s\"), or "
                    "one of its children. Convert or remove the field.",
                    name, field->format != NULL ? field->format : "");
}

chsink_status chs_add_arrow_columns(const struct ArrowSchema *schema,
                                    const chs_string_list *positional_names,
                                    chs_column_definitions *definitions, chsink_error *error) {
    chs_arrow_view view;
    if (!parse_field(schema, &view) || view.layout != CHS_LAYOUT_STRUCT)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "Expected the schema of an Arrow struct array (a record batch).");
    for (size_t i = 0; i < (size_t)schema->n_children; i++) {
        const struct ArrowSchema *field = schema->children[i];
        if (!has_name(field) && i >= chs_string_list_get_count(positional_names))
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "Field %zu of the input has no name for its column. List the names in "
                            "sink.columns.",
                            i + 1);
        const char *name = has_name(field) ? field->name : chs_string_list_get(positional_names, i);
        CHS_TRY(add_column(field, name, definitions, error));
    }
    return chs_column_definitions_validate(definitions, error);
}
