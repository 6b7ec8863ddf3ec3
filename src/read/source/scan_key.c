#include "read/source/scan_key.h"

#include "read/export/column_serializer.h"
#include "read/source/cell_literal.h"

/* NaN and -0 make the order of floats differ between sorting, comparing and the index. */
static bool is_usable_key_type(const chs_type *type) {
    type = chs_type_unwrap(type);
    return chs_type_is_scalar(type) && type->id != CHS_TYPE_FLOAT;
}

static chsink_status parse_key_types(chsink_source *source, const chsink_result *columns,
                                     chsink_error *error) {
    chs_scan_key *key = &source->key;
    size_t count = chs_string_list_get_count(&source->relation.sorting_key);
    key->count = 0;
    key->types = (const chs_type **)chs_arena_alloc(&source->arena, count, sizeof(chs_type *));
    if (key->types == NULL) return chs_fail_no_memory(error);
    while (key->count < count) {
        chs_type *type = NULL;
        chsink_bytes name = chs_string_to_bytes(chs_result_get_string(columns, key->count, 1));
        if (chs_type_parse(name, &source->arena, &type, error) == CHSINK_ERR_NO_MEMORY)
            return CHSINK_ERR_NO_MEMORY;
        if (type == NULL || !is_usable_key_type(type)) break;
        key->types[key->count++] = type;
    }
    return CHSINK_OK;
}

static chsink_status describe_key(chs_session *session, void *context, chsink_error *error) {
    chsink_source *source = context;
    const chs_string_list *expressions = &source->relation.sorting_key;
    chs_buffer sql = {0};
    for (size_t i = 0; i < chs_string_list_get_count(expressions); i++)
        chs_buffer_printf(&sql, "%s%s", i == 0 ? "SELECT " : ",",
                          chs_string_list_get(expressions, i));
    chs_buffer_printf(&sql, " FROM %s", chs_buffer_get_string(&source->relation.from_clause));
    chs_query query = {.sql = chs_buffer_get_string(&sql)};
    chsink_result *columns = NULL;
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_buffer_get_status(&source->relation.from_clause, error);
    if (status == CHSINK_OK) status = chs_describe_query(session, query, &columns, error);
    chs_buffer_free(&sql);
    /* The key has a column that the user may not read, or that a Distributed table lacks. */
    enum { CODE_UNKNOWN_IDENTIFIER = 47 };
    if (status == CHSINK_ERR_SERVER && (error->server_code == CHS_CODE_ACCESS_DENIED ||
                                        error->server_code == CODE_UNKNOWN_IDENTIFIER))
        return CHSINK_OK;
    if (status == CHSINK_OK) status = parse_key_types(source, columns, error);
    chsink_result_free(columns);
    return status;
}

chsink_status chs_source_load_key(chsink_source *source, chsink_error *error) {
    if (!source->key.is_loaded && chs_string_list_get_count(&source->relation.sorting_key) > 0)
        CHS_TRY(chs_session_retry(source->session, "Reading the sorting key", describe_key, source,
                                  error));
    source->key.is_loaded = true;
    return CHSINK_OK;
}

static bool has_polymorphic_part(const chs_type *type) {
    for (size_t i = 0; i < type->child_count; i++)
        if (has_polymorphic_part(&type->children[i])) return true;
    return type->id == CHS_TYPE_JSON || type->id == CHS_TYPE_DYNAMIC;
}

/* Appends ",dynamicType(...)" for each Dynamic in `expression`, since its text omits the type. */
static void append_dynamic_types(const chs_type *type, const char *expression, unsigned depth,
                                 chs_buffer *sql) {
    type = chs_type_unwrap(type);
    if (type->id == CHS_TYPE_DYNAMIC) chs_buffer_printf(sql, ",dynamicType(%s)", expression);
    for (size_t i = 0; chs_type_is_container(type) && i < type->child_count; i++) {
        if (!has_polymorphic_part(&type->children[i])) continue;
        chs_buffer child = {0};
        if (type->id == CHS_TYPE_TUPLE) {
            chs_buffer_printf(&child, "tupleElement(%s,%zu)", expression, i + 1);
            append_dynamic_types(&type->children[i], chs_buffer_get_string(&child), depth, sql);
        } else {
            const char *function = type->id == CHS_TYPE_ARRAY ? ""
                                   : i == 0                   ? "mapKeys"
                                                              : "mapValues";
            chs_buffer_printf(&child, "_element%u", depth);
            chs_buffer_printf(sql, ",arrayMap(%s->tuple(0", chs_buffer_get_string(&child));
            append_dynamic_types(&type->children[i], chs_buffer_get_string(&child), depth + 1, sql);
            chs_buffer_printf(sql, "),%s(%s))", function, expression);
        }
        sql->has_failed |= child.has_failed;
        chs_buffer_free(&child);
    }
}

/* Each argument must tell all distinct values apart, and must never be NULL. */
static void append_hash_argument(const chs_field *field, const char *expression, chs_buffer *sql) {
    const chs_type *type = field->type;
    bool is_hashable = type->id == CHS_TYPE_INT || type->id == CHS_TYPE_STRING ||
                       type->id == CHS_TYPE_DATETIME || type->id == CHS_TYPE_DATE ||
                       type->id == CHS_TYPE_DECIMAL || type->id == CHS_TYPE_UUID ||
                       (type->id == CHS_TYPE_FLOAT && type->width >= sizeof(float));
    if (chs_has_serialized_part(field)) append_dynamic_types(type, expression, 0, sql);
    /* The binary form of a JSON value depends on how its part stores the paths. */
    if (has_polymorphic_part(type))
        chs_buffer_printf(sql, ",toString(tuple(%s))", expression);
    else if (is_hashable && !field->has_nullable_source)
        chs_buffer_printf(sql, ",%s", expression);
    else if (!chs_type_is_nothing(type))
        chs_buffer_printf(sql, ",formatRow('RowBinary',tuple(%s))", expression);
}

void chs_list_order_expressions(const chsink_source *source, chs_string_list *expressions) {
    for (size_t i = 0; i < source->key.count; i++)
        chs_string_list_add(expressions, chs_string_list_get(&source->relation.sorting_key, i));
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, "cityHash64(materialize(0)");
    for (size_t i = 0; i < source->batch_field.child_count; i++) {
        const chs_field *field = &source->batch_field.children[i];
        append_hash_argument(field, chs_string_list_get(&source->select_list, field->source_index),
                             &sql);
    }
    chs_buffer_append_byte(&sql, ')');
    chs_string_list_add_bytes(expressions, chs_buffer_get_bytes(&sql));
    expressions->pointers.has_failed |= sql.has_failed;
    chs_buffer_free(&sql);
}

void chs_append_row_to_bound(const chs_decoded_block *block, const size_t *indexes,
                             size_t index_count, size_t row, chs_buffer *bound) {
    chs_buffer literal = {0};
    for (size_t i = 0; i < index_count; i++) {
        const chs_column *column = &block->columns[indexes[i]];
        chsink_bytes cell;
        literal.size = 0;
        if (chs_get_scalar_cell(column, row, &cell))
            chs_append_range_literal(chs_type_unwrap(column->type), cell, &literal);
        chs_write_string(bound, chs_buffer_get_bytes(&literal));
    }
    bound->has_failed |= literal.has_failed;
    chs_buffer_free(&literal);
}

size_t chs_count_bound_literals(chsink_bytes bound) {
    size_t count = 0;
    for (chs_reader reader = chs_make_reader(bound);
         reader.remaining_bytes > 0 && !reader.has_failed; count++)
        (void)chs_read_string(&reader);
    return count;
}

static void append_comparison(const char *expression, const char *symbol, chsink_bytes literal,
                              chs_buffer *sql) {
    chs_buffer_printf(sql, "(%s) %s ", expression, symbol);
    chs_buffer_append(sql, literal.data, literal.size);
}

static void append_inequality(const char *expression, bool is_nullable, chsink_bytes literal,
                              chs_bound_kind kind, chs_buffer *sql) {
    if (literal.size == 0 && kind == CHS_BEFORE_BOUND) {
        chs_buffer_printf(sql, "isNotNull(%s)", expression);
    } else if (literal.size == 0) {
        chs_buffer_append_byte(sql, '0');
    } else {
        append_comparison(expression, kind == CHS_BEFORE_BOUND ? "<" : ">", literal, sql);
        if (is_nullable && kind != CHS_BEFORE_BOUND)
            chs_buffer_printf(sql, " OR isNull(%s)", expression);
    }
}

/* The index cannot use a comparison of tuples, so this writes a > 1 OR a = 1 AND (b > 2 ...). */
void chs_append_bound_condition(const chsink_source *source, const chs_string_list *expressions,
                                chsink_bytes bound, chs_bound_kind kind, chs_buffer *sql) {
    size_t count = chs_count_bound_literals(bound);
    chs_reader reader = chs_make_reader(bound);
    for (size_t i = 0; i < count; i++) {
        const char *expression = chs_string_list_get(expressions, i);
        chsink_bytes literal = chs_read_string(&reader);
        bool is_nullable = i < source->key.count && chs_type_is_nullable(source->key.types[i]);
        chs_buffer_append_string(sql, " AND (");
        append_inequality(expression, is_nullable, literal, kind, sql);
        if (i + 1 == count && kind != CHS_FROM_BOUND) break;
        chs_buffer_append_string(sql, " OR ");
        if (literal.size == 0)
            chs_buffer_printf(sql, "isNull(%s)", expression);
        else
            append_comparison(expression, "=", literal, sql);
    }
    for (size_t i = 0; i < count; i++) chs_buffer_append_byte(sql, ')');
}
