#include "metadata/definition/column_list.h"

enum { NAME, TYPE, DEFAULT_KIND, DEFAULT_EXPRESSION, IS_WIDENABLE, POSITION };
_Static_assert(POSITION + 1 == CHS_FIRST_EXTRA_FIELD, "the extra fields follow the common ones");

chsink_status chs_query_columns(chs_session *session, const chs_table_ref *ref,
                                const char *extra_fields, chsink_result **columns,
                                chsink_error *error) {
    chs_buffer fields = {0};
    chs_buffer_append_string(&fields, "name, type, default_kind, default_expression, "
                                      "comment = '" CHS_WIDENABLE_COMMENT "', position");
    if (extra_fields != NULL) chs_buffer_printf(&fields, ", %s", extra_fields);
    const char *select_list = chs_buffer_get_string(&fields);
    chsink_status status = chs_buffer_get_status(&fields, error);
    if (status == CHSINK_OK)
        status =
            chs_query_table_rows(session, ref, select_list, "columns", "position", columns, error);
    chs_buffer_free(&fields);
    return status;
}

const char *chs_column_list_get_default_kind_name(const chsink_result *columns, size_t index) {
    return chs_result_get_string(columns, index, DEFAULT_KIND);
}

static chs_column_default_kind parse_default_kind(const char *default_kind) {
    static const char *const names[] = {[CHS_COLUMN_ORDINARY] = "",
                                        [CHS_COLUMN_DEFAULT] = "DEFAULT",
                                        [CHS_COLUMN_EPHEMERAL] = "EPHEMERAL",
                                        [CHS_COLUMN_MATERIALIZED] = "MATERIALIZED",
                                        [CHS_COLUMN_ALIAS] = "ALIAS"};
    for (chs_column_default_kind kind = CHS_COLUMN_ORDINARY; kind <= CHS_COLUMN_ALIAS; kind++)
        if (strcmp(names[kind], default_kind) == 0) return kind;
    return CHS_COLUMN_DEFAULT;
}

chs_schema_column chs_column_list_get(const chsink_result *columns, size_t index) {
    return (chs_schema_column){
        .name = chs_result_get_string(columns, index, NAME),
        .type_name = chs_result_get_string(columns, index, TYPE),
        .default_kind = parse_default_kind(chs_column_list_get_default_kind_name(columns, index)),
        .default_expression = chs_result_get_string(columns, index, DEFAULT_EXPRESSION),
        .is_widenable = chs_result_get_int(columns, index, IS_WIDENABLE) == 1};
}

size_t chs_column_list_find(const chsink_result *columns, const char *name) {
    for (size_t row = 0; row < chsink_result_rows(columns); row++)
        if (strcmp(chs_result_get_string(columns, row, NAME), name) == 0) return row;
    return SIZE_MAX;
}

bool chs_column_list_is_computed(const chsink_result *columns, size_t index) {
    chs_schema_column column = chs_column_list_get(columns, index);
    return chs_schema_column_is_computed(&column);
}
