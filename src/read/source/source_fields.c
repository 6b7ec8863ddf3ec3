#include "read/source/source_fields.h"

#include "types/sql.h"

static chsink_status copy_sql(chsink_source *source, chs_buffer *sql, const char **copy,
                              chsink_error *error) {
    *copy =
        sql->has_failed ? NULL : chs_arena_copy_string(&source->arena, chs_buffer_get_bytes(sql));
    chs_buffer_free(sql);
    return *copy != NULL ? CHSINK_OK : chs_fail_no_memory(error);
}

/*
 * The server skips partitions and granules before FINAL. A condition outside the sorting key could
 * then skip a row's current version and reveal an old one, so this hides the column from every
 * index. Partition pruning sees through any function that has only one variable argument.
 */
static void append_unindexed(const char *expression, chs_buffer *sql) {
    chs_buffer_printf(sql, "tupleElement(identity(tuple(%s,%s)),1)", expression, expression);
}

static chsink_status set_expression(chsink_source *source, chs_buffer *sql, chs_source_field *field,
                                    chsink_error *error) {
    CHS_TRY(copy_sql(source, sql, &field->expression, error));
    field->comparand = field->expression;
    if (!chs_relation_is_final(&source->relation) ||
        chs_string_list_contains(&source->relation.sorting_key, field->expression))
        return CHSINK_OK;
    append_unindexed(field->expression, sql);
    return copy_sql(source, sql, &field->comparand, error);
}

static chsink_status bind_column(chsink_source *source, const chs_schema_column *column,
                                 const struct ArrowSchema *requested, chs_source_field *field,
                                 chsink_error *error) {
    /* An EPHEMERAL column stores nothing. */
    bool is_ephemeral = column->default_kind == CHS_COLUMN_EPHEMERAL;
    const chs_type *type = column->type;
    if (type == NULL || is_ephemeral) {
        chs_type *parsed = NULL;
        const char *type_name = is_ephemeral ? "Nullable(Nothing)" : column->type_name;
        chsink_status status =
            chs_type_parse_result(chs_string_to_bytes(type_name), &source->arena, &parsed, error);
        if (status == CHSINK_ERR_SCHEMA) {
            chs_error_prepend(error, "Column %.200s: ", column->name);
            chs_error_append(error, " Leave it out, or convert it in a view or in scan.query.");
        }
        CHS_TRY(status);
        type = parsed;
    }
    CHS_TRY(chs_field_init(&field->field, column->name, type, requested, &source->arena, error));
    field->type_name = column->type_name;
    chs_buffer sql = {0};
    if (is_ephemeral)
        chs_buffer_append_string(&sql, "NULL");
    else
        chs_sql_append_identifier(&sql, column->name);
    return set_expression(source, &sql, field, error);
}

static const struct ArrowSchema *get_struct_element(const struct ArrowSchema *list) {
    if (list->format == NULL || strcmp(list->format, "+l") != 0 || list->n_children != 1 ||
        list->children == NULL)
        return NULL;
    const struct ArrowSchema *element = list->children[0];
    bool is_struct = element != NULL && element->format != NULL &&
                     strcmp(element->format, "+s") == 0 && element->children != NULL;
    return is_struct && element->n_children > 0 ? element : NULL;
}

/* Returns the array column `name`.`part`, or NULL. */
static const chs_schema_column *find_nested_part(const chsink_source *source, const char *name,
                                                 const struct ArrowSchema *part,
                                                 chs_buffer *scratch) {
    if (part == NULL || part->name == NULL) return NULL;
    scratch->size = 0;
    chs_buffer_printf(scratch, "%s.%s", name, part->name);
    const chs_schema_column *column =
        chs_schema_match_field(source->relation.schema, chs_buffer_get_string(scratch));
    return column != NULL && column->type != NULL && column->type->id == CHS_TYPE_ARRAY ? column
                                                                                        : NULL;
}

/* Reads the columns n.x, n.y and so on as the list of structs `n`, as the sink writes them. */
static chsink_status bind_nested(chsink_source *source, const char *name,
                                 const struct ArrowSchema *requested, chs_source_field *field,
                                 chsink_error *error) {
    const struct ArrowSchema *element = get_struct_element(requested);
    size_t part_count = element != NULL ? (size_t)element->n_children : 0;
    chs_type *types = chs_arena_alloc(&source->arena, 2 + part_count, sizeof *types);
    if (types == NULL) return chs_fail_no_memory(error);
    types[0] = (chs_type){CHS_TYPE_ARRAY, "Nested", .children = &types[1], .child_count = 1};
    types[1] =
        (chs_type){CHS_TYPE_TUPLE, "Tuple", .children = &types[2], .child_count = part_count};
    chs_buffer sql = {0};
    chs_buffer part_name = {0};
    size_t found_count = 0;
    for (; found_count < part_count; found_count++) {
        const chs_schema_column *column =
            find_nested_part(source, name, element->children[found_count], &part_name);
        if (column == NULL) break;
        types[2 + found_count] = *column->type->children;
        chs_buffer_append_string(&sql, found_count == 0 ? "arrayZip(" : ",");
        chs_sql_append_identifier(&sql, column->name);
    }
    chs_buffer_append_byte(&sql, ')');
    chsink_status status = chs_buffer_get_status(&part_name, error);
    chs_buffer_free(&part_name);
    if (status == CHSINK_OK && (part_count == 0 || found_count < part_count))
        status =
            chs_fail(error, CHSINK_ERR_SCHEMA, "No single column of %s matches the field %.200s.",
                     chs_schema_get_table_name(source->relation.schema), name);
    field->type_name = types->name;
    if (status == CHSINK_OK)
        status = chs_field_init(&field->field, name, types, requested, &source->arena, error);
    if (status == CHSINK_OK) return set_expression(source, &sql, field, error);
    chs_buffer_free(&sql);
    return status;
}

static chsink_status bind_requested_field(chsink_source *source,
                                          const struct ArrowSchema *requested,
                                          chs_source_field *field, chsink_error *error) {
    if (requested == NULL || requested->name == NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG, "Each field of a source's schema needs a name.");
    const chs_schema_column *column =
        chs_schema_match_field(source->relation.schema, requested->name);
    if (column != NULL) return bind_column(source, column, requested, field, error);
    const char *name = chs_arena_copy_string(&source->arena, chs_string_to_bytes(requested->name));
    if (name == NULL) return chs_fail_no_memory(error);
    return bind_nested(source, name, requested, field, error);
}

static bool is_projected(const chsink_source_options *options, size_t field_index) {
    for (size_t i = 0; options->projection != NULL && i < options->projection_count; i++)
        if (options->projection[i] == field_index) return true;
    return options->projection == NULL;
}

static chsink_status bind_all_fields(chsink_source *source, const chsink_source_options *options,
                                     chsink_error *error) {
    const struct ArrowSchema *requested = options->schema;
    const chs_schema *schema = source->relation.schema;
    if (requested != NULL &&
        (requested->format == NULL || strcmp(requested->format, "+s") != 0 ||
         requested->n_children < 0 || (requested->n_children > 0 && requested->children == NULL)))
        return chs_fail(error, CHSINK_ERR_CONFIG, "A source's schema must be an Arrow struct.");
    size_t count =
        requested != NULL ? (size_t)requested->n_children : chs_schema_get_column_count(schema);
    source->fields = chs_arena_alloc(&source->arena, count, sizeof *source->fields);
    if (source->fields == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        const chs_schema_column *column =
            requested == NULL ? chs_schema_get_column(schema, i) : NULL;
        if (requested == NULL &&
            (chs_schema_column_is_computed(column) || column->default_kind == CHS_COLUMN_EPHEMERAL))
            continue;
        size_t index = source->field_count++;
        chsink_status status =
            requested != NULL ? bind_requested_field(source, requested->children[i],
                                                     &source->fields[index], error)
                              : bind_column(source, column, NULL, &source->fields[index], error);
        if (status != CHSINK_ERR_SCHEMA || is_projected(options, index)) CHS_TRY(status);
    }
    return CHSINK_OK;
}

static chsink_status bind_projection(chsink_source *source, const chsink_source_options *options,
                                     chsink_error *error) {
    size_t count = options->projection != NULL ? options->projection_count : source->field_count;
    chs_field *fields = chs_arena_alloc(&source->arena, count, sizeof *fields);
    source->type_names = (const char **)chs_arena_alloc(&source->arena, count, sizeof(char *));
    if (fields == NULL || source->type_names == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        size_t index = options->projection != NULL ? options->projection[i] : i;
        if (index >= source->field_count)
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "projection[%zu] is %zu, but the source has %zu fields.", i, index,
                            source->field_count);
        fields[i] = source->fields[index].field;
        fields[i].source_index =
            chs_add_select_expression(&source->select_list, source->fields[index].expression);
        source->type_names[i] = source->fields[index].type_name;
    }
    source->batch_field = chs_make_batch_field(fields, count);
    return chs_string_list_get_status(&source->select_list, error);
}

/* FINAL itself drops the rows that a ReplacingMergeTree's is_deleted column flags. */
static chsink_status exclude_deleted_rows(chsink_source *source, chsink_error *error) {
    const char *name = source->runtime->config->delete_column;
    if (name == NULL || !chs_relation_is_final(&source->relation)) return CHSINK_OK;
    const chs_schema_column *column = chs_schema_match_field(source->relation.schema, name);
    if (column == NULL)
        return chs_fail(error, CHSINK_ERR_SCHEMA, "sink.delete-column is %.200s, which %s lacks.",
                        name, chs_schema_get_table_name(source->relation.schema));
    chs_buffer sql = {0};
    const char *identifier = NULL;
    chs_sql_append_identifier(&sql, column->name);
    CHS_TRY(copy_sql(source, &sql, &identifier, error));
    chs_buffer_append_string(&source->conditions, " AND (ifNull(");
    append_unindexed(identifier, &source->conditions);
    chs_buffer_append_string(&source->conditions, ",0)=0)");
    return chs_buffer_get_status(&source->conditions, error);
}

chsink_status chs_source_bind_fields(chsink_source *source, const chsink_source_options *options,
                                     chsink_error *error) {
    CHS_TRY(bind_all_fields(source, options, error));
    CHS_TRY(bind_projection(source, options, error));
    return exclude_deleted_rows(source, error);
}
