#include "write/writer/column_types.h"

#include <stdlib.h>

#include "types/sql_lexer.h"
#include "types/type.h"

bool chs_column_types_parse(const char *text, chs_column_types *list) {
    chs_sql_lexer lexer = chs_make_sql_lexer(text);
    do {
        if (!chs_sql_lexer_next(&lexer) || lexer.token.kind != CHS_SQL_NAME) return false;
        chs_sql_token_add_to_list(lexer.token, &list->names);
        chsink_bytes type = chs_sql_lexer_read_list_item(&lexer);
        chs_string_list_add_bytes(&list->types, type);
        if (type.size == 0 || lexer.depth != 0) return false;
    } while (chs_sql_lexer_accept_symbol(&lexer, ','));
    return chs_sql_lexer_is_at_end(&lexer);
}

chsink_status chs_column_types_get_status(const chs_column_types *list, chsink_error *error) {
    CHS_TRY(chs_string_list_get_status(&list->names, error));
    return chs_string_list_get_status(&list->types, error);
}

const char *chs_column_types_find(const chs_column_types *list, const char *name) {
    for (size_t i = 0; i < chs_string_list_get_count(&list->names); i++)
        if (strcmp(chs_string_list_get(&list->names, i), name) == 0)
            return chs_string_list_get(&list->types, i);
    return NULL;
}

void chs_column_types_free(chs_column_types *list) {
    chs_string_list_free(&list->names);
    chs_string_list_free(&list->types);
}

static bool has_all_labels(const chs_type *written, const chs_type *current) {
    for (size_t i = 0; i < written->label_count; i++) {
        const chs_enum_label *label = chs_enum_find_by_label(current, written->labels[i].text);
        if (label == NULL || label->number != written->labels[i].number) return false;
    }
    return true;
}

static bool has_same_field_name(const chs_type *written, const chs_type *current, size_t index) {
    return written->field_names == NULL || current->field_names == NULL ||
           strcmp(written->field_names[index], current->field_names[index]) == 0;
}

/* RowBinary does not encode LowCardinality, a time zone or an enum's unused labels. */
static bool is_type_compatible(const chs_type *written, const chs_type *current) {
    if (written->id == CHS_TYPE_LOW_CARDINALITY) written = written->children;
    if (current->id == CHS_TYPE_LOW_CARDINALITY) current = current->children;
    if (written->id != current->id || written->width != current->width ||
        written->is_signed != current->is_signed || written->scale != current->scale ||
        written->precision > current->precision || written->child_count != current->child_count)
        return false;
    if (written->id == CHS_TYPE_JSON) return strcmp(written->name, current->name) == 0;
    for (size_t i = 0; i < written->child_count; i++)
        if (!has_same_field_name(written, current, i) ||
            !is_type_compatible(&written->children[i], &current->children[i]))
            return false;
    return has_all_labels(written, current);
}

chsink_status chs_check_binary_compatibility(const char *type_name, const chs_schema_column *column,
                                             bool *is_compatible, chsink_error *error) {
    *is_compatible = strcmp(type_name, column->type_name) == 0;
    if (*is_compatible || column->type == NULL) return CHSINK_OK;
    chs_arena arena = {0};
    chs_type *written = NULL;
    chsink_status status = chs_type_parse(chs_string_to_bytes(type_name), &arena, &written, error);
    *is_compatible = status == CHSINK_OK && is_type_compatible(written, column->type);
    chs_arena_free(&arena);
    return status == CHSINK_ERR_NO_MEMORY ? status : CHSINK_OK;
}

typedef struct zone_loader {
    chs_session *session;
    chsink_result *latest_result;
} zone_loader;

static chsink_status load_zone(void *context, const char *sql, const char *zone,
                               const chsink_result **result, chsink_error *error) {
    zone_loader *loader = context;
    chsink_result_free(loader->latest_result);
    loader->latest_result = NULL;
    CHS_TRY(chs_session_query(loader->session, (chs_query){sql, CHS_PARAMETERS(zone)},
                              &loader->latest_result, error));
    *result = loader->latest_result;
    return CHSINK_OK;
}

chsink_status chs_schema_override_types(chs_schema *schema, const chs_string_list *names,
                                        const chs_string_list *types, chs_session *session,
                                        chs_schema **result, chsink_error *error) {
    size_t column_count = chs_schema_get_column_count(schema);
    chs_schema_column *columns = calloc(column_count, sizeof *columns);
    if (columns == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < column_count; i++) columns[i] = *chs_schema_get_column(schema, i);
    bool is_changed = false;
    for (size_t i = 0; i < chs_string_list_get_count(types); i++) {
        chs_schema_column *column = &columns[chs_schema_get_column_index(
            schema, chs_schema_find_column(schema, chs_string_list_get(names, i)))];
        is_changed |= strcmp(column->type_name, chs_string_list_get(types, i)) != 0;
        column->type_name = chs_string_list_get(types, i);
    }
    zone_loader loader = {session, NULL};
    chsink_status status = CHSINK_OK;
    if (is_changed)
        status = chs_schema_new(chs_schema_get_table_name(schema), columns, column_count,
                                chs_schema_get_rules(schema), load_zone, &loader, result, error);
    else
        *result = chs_schema_retain(schema);
    chsink_result_free(loader.latest_result);
    free(columns);
    return status;
}
