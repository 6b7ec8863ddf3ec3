#include "metadata/ddl/new_fields.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "metadata/ddl/arrow_columns.h"
#include "metadata/ddl/create_table.h"
#include "metadata/definition/column_list.h"
#include "types/name_matching.h"
#include "types/values/json.h"

enum { MAX_NAME_BYTES = 200, MAX_PREDICTED_KEYS = 256 };

/* Whether `name` matches the Nested that has the column n.x. */
static bool matches_nested(const chs_schema *schema, const char *name) {
    for (size_t i = 0; i < chs_schema_get_column_count(schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(schema, i);
        if (chs_schema_get_nested_head(schema, column) != column) continue;
        char prefix[MAX_NAME_BYTES + 1] = {0};
        size_t size = strcspn(column->name, ".");
        memcpy(prefix, column->name, size < MAX_NAME_BYTES ? size : MAX_NAME_BYTES);
        if (chs_compare_normalized_names(prefix, name) == 0) return true;
    }
    return false;
}

/* Whether the field `version`, for example, would be stored in the sink's own `_version`. */
static bool resembles_generated_column(const chs_schema *schema, const char *name) {
    const chs_schema_column *column = chs_schema_match_field(schema, name);
    return column != NULL && strcmp(column->name, name) != 0 &&
           chs_find_generated_column(column->name) != NULL;
}

static bool is_new_field(const chs_schema *schema, const char *name) {
    const chs_schema_column *const *similar_columns = NULL;
    return chs_schema_find_similar_columns(schema, name, &similar_columns) > 0
               ? resembles_generated_column(schema, name)
               : !matches_nested(schema, name);
}

static bool is_valid_column_name(const char *name) {
    static const char *const reserved_names[] = {"", "_row_exists", "_block_number",
                                                 "_block_offset"};
    for (size_t i = 0; i < sizeof reserved_names / sizeof *reserved_names; i++)
        if (strcmp(name, reserved_names[i]) == 0) return false;
    return strlen(name) <= MAX_NAME_BYTES && chs_utf8_is_valid(chs_string_to_bytes(name));
}

/* Returns NULL if the field can get no column, or when out of memory. */
static chs_new_field *find_or_add_field(chs_new_fields *fields, const char *name) {
    size_t count = chs_vector_get_count(&fields->fields);
    for (size_t i = 0; i < count; i++)
        if (strcmp(fields->fields.items[i].name, name) == 0) return &fields->fields.items[i];
    int64_t max_count = fields->config->max_table_columns;
    bool is_full = chs_schema_get_column_count(fields->schema) + count >= (size_t)max_count;
    if (is_full || !is_valid_column_name(name)) {
        if (fields->rejection->status != CHSINK_OK) return NULL;
        chs_error_set(fields->rejection, CHSINK_ERR_SCHEMA,
                      "%s: sink.add-columns cannot add a column for the field \"%.200s\": ",
                      chs_schema_get_table_name(fields->schema), name);
        if (is_full)
            chs_error_append(fields->rejection,
                             "the table would have more than %" PRId64
                             " columns. Raise sink.add-columns-limit",
                             max_count);
        else
            chs_error_append(fields->rejection,
                             "the name is empty, reserved, not UTF-8 or longer than %d bytes. "
                             "Rename the field",
                             MAX_NAME_BYTES);
        chs_error_append(fields->rejection, ", or set sink.ignore-unknown-columns.");
        return NULL;
    }
    const char *copy = chs_arena_copy_string(&fields->arena, chs_string_to_bytes(name));
    fields->fields.buffer.has_failed |= copy == NULL;
    chs_vector_push(&fields->fields, (chs_new_field){.name = copy});
    return chs_vector_has_failed(&fields->fields) ? NULL : &fields->fields.items[count];
}

/* `name` must be a new field. An allocation failure is sticky. */
static void add_value(chs_new_fields *fields, const char *name, const chsink_value *value,
                      bool can_skip_null) {
    if (chs_kind_is_absent(value->kind) && can_skip_null &&
        !resembles_generated_column(fields->schema, name))
        return;
    chs_new_field *field = find_or_add_field(fields, name);
    if (field != NULL &&
        !chs_value_summary_add(&field->values, value, &fields->arena, &fields->scratch_arena))
        fields->fields.buffer.has_failed = true;
}

/* Returns the column of the field `name` if `fields` collects its values, or else NULL. */
static const chs_schema_column *find_widenable_column(const chs_new_fields *fields,
                                                      const char *name) {
    if (fields->summaries == NULL) return NULL;
    const chs_schema_column *column = chs_schema_match_field(fields->schema, name);
    return column != NULL && column->is_widenable ? column : NULL;
}

chsink_status chs_new_fields_add_row(chs_new_fields *fields, const char *const *names,
                                     const chsink_value *values, size_t count,
                                     chsink_error *error) {
    for (size_t i = 0; values != NULL && i < count; i++) {
        const chs_schema_column *column = find_widenable_column(fields, names[i]);
        if (column != NULL)
            chs_column_summaries_add_value(fields->summaries, column, &values[i]);
        else if (is_new_field(fields->schema, names[i]))
            add_value(fields, names[i], &values[i], true);
    }
    return chs_vector_get_status(&fields->fields, error);
}

/*
 * Returns the part of `field` that declares the type of all its values, or NULL if only the values
 * tell. In a union, the width of a scalar says nothing about later batches.
 */
static const struct ArrowSchema *find_declaration(const struct ArrowSchema *field) {
    if (!chs_has_prefix(field->format, "+u")) return strcmp(field->format, "n") != 0 ? field : NULL;
    const struct ArrowSchema *member = NULL;
    for (int64_t i = 0; i < field->n_children; i++) {
        if (strcmp(field->children[i]->format, "n") == 0) continue;
        if (member != NULL || *field->children[i]->format != '+') return NULL;
        member = field->children[i];
    }
    return member;
}

/* Returns false, and adds nothing, unless `field` has a static type that a column can store. */
static bool add_declared_field(chs_new_fields *fields, const struct ArrowSchema *field) {
    const struct ArrowSchema *declaration = find_declaration(field);
    if (declaration == NULL) return false;
    /* The table's existing rows have no value for the field. */
    struct ArrowSchema nullable = *declaration;
    nullable.flags |= ARROW_FLAG_NULLABLE;
    chs_buffer type = {0};
    bool is_declared = chs_append_arrow_type(&nullable, &type) &&
                       (declaration == field || !chs_arrow_has_union(declaration));
    chs_new_field *added = is_declared ? find_or_add_field(fields, field->name) : NULL;
    if (added != NULL)
        added->declared_type = chs_arena_copy_string(&fields->arena, chs_buffer_get_bytes(&type));
    fields->fields.buffer.has_failed |=
        type.has_failed || (added != NULL && added->declared_type == NULL);
    chs_buffer_free(&type);
    return is_declared;
}

static void add_arrow_values(chs_new_fields *fields, const char *name, const chs_arrow_view *view) {
    const chs_schema_column *column = find_widenable_column(fields, name);
    for (size_t row = 0; row < view->length && !chs_vector_has_failed(&fields->fields); row++) {
        chsink_value value;
        if (!chs_arrow_get_value(view, row, &fields->scratch_arena, &value))
            fields->fields.buffer.has_failed = true;
        else if (column != NULL)
            chs_column_summaries_add_value(fields->summaries, column, &value);
        else
            add_value(fields, name, &value, true);
        chs_arena_clear(&fields->scratch_arena);
    }
}

static bool has_new_or_widenable_field(const chs_new_fields *fields,
                                       const struct ArrowSchema *batch) {
    for (int64_t i = 0; batch->children != NULL && i < batch->n_children; i++) {
        const struct ArrowSchema *field = batch->children[i];
        if (field == NULL) continue;
        const char *name = field->name != NULL ? field->name : "";
        if (is_new_field(fields->schema, name) || find_widenable_column(fields, name) != NULL)
            return true;
    }
    return false;
}

chsink_status chs_new_fields_add_arrow(chs_new_fields *fields, const struct ArrowSchema *schema,
                                       const struct ArrowArray *array, chsink_error *error) {
    if (!has_new_or_widenable_field(fields, schema)) return CHSINK_OK;
    chs_buffer signature = {0};
    chs_arrow_view batch;
    chsink_status status =
        chs_arrow_import(schema, array, &fields->arena, &signature, &batch, error);
    chs_buffer_free(&signature);
    CHS_TRY(status);
    for (size_t i = 0; i < batch.child_count; i++) {
        const char *name = batch.names[i];
        if (find_widenable_column(fields, name) != NULL &&
            batch.children[i].layout != CHS_LAYOUT_UNSUPPORTED)
            add_arrow_values(fields, name, &batch.children[i]);
        if (!is_new_field(fields->schema, name)) continue;
        if (batch.children[i].layout == CHS_LAYOUT_UNSUPPORTED)
            return chs_fail(error, CHSINK_ERR_SCHEMA,
                            "No ClickHouse type can store the field %.200s (Arrow format "
                            "\"%.40s\"). Convert or remove the field.",
                            name, batch.children[i].format);
        if (*name == '\0' || !add_declared_field(fields, schema->children[i]))
            add_arrow_values(fields, name, &batch.children[i]);
    }
    return chs_vector_get_status(&fields->fields, error);
}

/* `*known_column` is the column of the previous row's key at this index, or NULL. */
static void add_json_member(chs_new_fields *fields, const chsink_value member[2],
                            const chs_schema_column **known_column) {
    chsink_bytes key = member[0].as.bytes;
    if (member[0].kind != CHSINK_STRING || memchr(key.data, '\0', key.size) != NULL) return;
    const chs_schema_column *column = *known_column;
    if (column == NULL || strncmp(column->name, key.data, key.size) != 0 ||
        column->name[key.size] != '\0') {
        const char *name = chs_arena_copy_string(&fields->scratch_arena, key);
        fields->fields.buffer.has_failed |= name == NULL;
        if (name == NULL) return;
        column = chs_schema_match_field(fields->schema, name);
        *known_column = column != NULL && strcmp(column->name, name) == 0 ? column : NULL;
        /* The server's parser does not skip an unknown key whose value is null. */
        if (*known_column == NULL && is_new_field(fields->schema, name))
            add_value(fields, name, &member[1], fields->config->should_parse_text);
    }
    if (column != NULL && column->is_widenable && fields->summaries != NULL)
        chs_column_summaries_add_value(fields->summaries, column, &member[1]);
}

chsink_status chs_new_fields_add_json_rows(chs_new_fields *fields, const uint8_t *body,
                                           const uint32_t *row_ends, size_t row_count,
                                           chsink_error *error) {
    const chs_schema_column *known_columns[MAX_PREDICTED_KEYS] = {0};
    for (size_t row = 0; row < row_count; row++) {
        size_t start = row > 0 ? row_ends[row - 1] : 0;
        chsink_value object = {CHSINK_JSON, .as.bytes = {body + start, row_ends[row] - start}};
        chs_arena_clear(&fields->scratch_arena);
        if (!chs_json_split(&object, &fields->scratch_arena)) return chs_fail_no_memory(error);
        for (size_t i = 0; object.kind == CHSINK_MAP && i < object.as.items.count; i++)
            add_json_member(fields, &object.as.items.values[2 * i],
                            &known_columns[i % MAX_PREDICTED_KEYS]);
    }
    return chs_vector_get_status(&fields->fields, error);
}

chsink_status chs_new_fields_define_columns(const chs_new_fields *fields,
                                            const chs_column_definitions *declared_columns,
                                            chs_column_definitions *columns, chsink_error *error) {
    chs_buffer type = {0};
    for (size_t i = 0; i < chs_vector_get_count(&fields->fields); i++) {
        const chs_new_field *field = &fields->fields.items[i];
        const chs_column_definition *declared =
            chs_column_definitions_find(declared_columns, field->name);
        bool is_widenable = false;
        type.size = 0;
        if (declared != NULL || field->declared_type != NULL) {
            chs_buffer_append_string(&type,
                                     declared != NULL ? declared->type : field->declared_type);
        } else {
            chs_value_summary_append_type(&field->values, &type);
            is_widenable = !field->values.has_inexact_integer &&
                           strstr(chs_buffer_get_string(&type), CHS_INFERRED_INTEGER_TYPE) != NULL;
            chs_append_tuple_default(&type);
        }
        chs_column_definitions_add(
            columns,
            (chs_column_definition){.name = field->name,
                                    .type = chs_buffer_get_string(&type),
                                    .comment = is_widenable ? CHS_WIDENABLE_COMMENT : NULL});
    }
    chsink_status status = chs_buffer_get_status(&type, error);
    chs_buffer_free(&type);
    CHS_TRY(status);
    return chs_column_definitions_apply_option(columns, fields->config->table_columns, false,
                                               error);
}

void chs_new_fields_free(chs_new_fields *fields) {
    chs_vector_free(&fields->fields);
    chs_arena_free(&fields->arena);
    chs_arena_free(&fields->scratch_arena);
}
