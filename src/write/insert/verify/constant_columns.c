#include "write/insert/verify/constant_columns.h"

#include "metadata/constant_value.h"
#include "types/column_values.h"
#include "types/sql.h"

#define OPTION "sink.constant-columns"

static chsink_status find_column(const chs_schema *schema, const chs_column_values *constants,
                                 size_t index, const chs_schema_column **column,
                                 chsink_error *error) {
    const char *name = chs_string_list_get(&constants->names, index);
    if (chs_column_values_get_value(constants, index) == NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG, OPTION " has no value for %.200s.", name);
    *column = chs_schema_match_field(schema, name);
    if (*column != NULL && !chs_schema_column_is_computed(*column)) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    OPTION " names %.200s, but %s has no such column that an insert can fill.",
                    name, chs_schema_get_table_name(schema));
}

chsink_status chs_check_constant_columns(chs_session *session, const chs_schema *schema,
                                         const char *format, chsink_error *error) {
    const chsink_config *config = chs_session_get_config(session);
    if (config->constant_columns == NULL) return CHSINK_OK;
    if (format == NULL || !chs_declares_types(chs_format_find(format).traits) ||
        !config->should_parse_text)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        OPTION " needs Parquet, ORC, Arrow, Avro or Native records, and "
                               "sink.parse-text=true.");
    chs_column_values constants = {0};
    chsink_status status =
        chs_column_values_parse(OPTION, config->constant_columns, &constants, error);
    for (size_t i = 0; status == CHSINK_OK && i < chs_column_values_get_count(&constants); i++) {
        const chs_schema_column *column = NULL;
        status = find_column(schema, &constants, i, &column, error);
        if (status == CHSINK_OK)
            status = chs_check_constant(session, column->name, column->type_name,
                                        chs_column_values_get_value(&constants, i), error);
    }
    chs_column_values_free(&constants);
    return status;
}

chsink_status chs_add_constant_columns(const chsink_config *config,
                                       const chs_field_mapping *mapping, chs_string_list *columns,
                                       chs_buffer *expressions, chsink_error *error) {
    chs_column_values constants = {0};
    chsink_status status =
        chs_column_values_parse(OPTION, config->constant_columns, &constants, error);
    for (size_t i = 0; status == CHSINK_OK && i < chs_column_values_get_count(&constants); i++) {
        const chs_schema_column *column = NULL;
        status = find_column(mapping->schema, &constants, i, &column, error);
        if (status != CHSINK_OK || chs_string_list_contains(columns, column->name)) continue;
        chs_string_list_add(columns, column->name);
        chs_buffer_append_byte(expressions, ',');
        chs_append_constant(expressions, chs_column_values_get_value(&constants, i),
                            column->type_name);
        chs_buffer_append_string(expressions, " AS ");
        chs_sql_append_identifier(expressions, column->name);
    }
    chs_column_values_free(&constants);
    return status;
}
