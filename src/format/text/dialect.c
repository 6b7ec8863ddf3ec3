#include "format/text/dialect.h"

#include <stdlib.h>
#include <string.h>

#include "types/type.h"

static void read_csv_settings(chs_dialect *dialect, chs_settings_view settings) {
    dialect->delimiter = (uint8_t)*chs_get_setting_text(settings, "format_csv_delimiter", ",");
    dialect->allows_double_quotes =
        chs_is_setting_enabled(settings, "format_csv_allow_double_quotes", true);
    dialect->allows_single_quotes =
        chs_is_setting_enabled(settings, "format_csv_allow_single_quotes", false);
    dialect->skips_blanks = !chs_is_setting_enabled(
        settings, "input_format_csv_allow_whitespace_or_tab_as_delimiter", false);
    dialect->trims_strings =
        chs_is_setting_enabled(settings, "input_format_csv_trim_whitespaces", true);
    dialect->allows_cr_line_end =
        chs_is_setting_enabled(settings, "input_format_csv_allow_cr_end_of_line", false);
    dialect->allows_variable_field_count = chs_is_setting_enabled(
        settings, "input_format_csv_allow_variable_number_of_columns", false);
}

static void read_tsv_settings(chs_dialect *dialect, chs_settings_view settings) {
    dialect->delimiter = '\t';
    dialect->allows_cr_line_end =
        chs_is_setting_enabled(settings, "input_format_tsv_crlf_end_of_line", false);
    dialect->allows_variable_field_count = chs_is_setting_enabled(
        settings, "input_format_tsv_allow_variable_number_of_columns", false);
}

chsink_status chs_dialect_init(chs_dialect *dialect, const char *format, chs_schema *schema,
                               const char *const *columns, size_t column_count,
                               chs_settings_view settings, chsink_error *error) {
    *dialect = (chs_dialect){
        .format = chs_format_find(format),
        .schema = chs_schema_retain(schema),
        .delimiter = ',',
        .reads_json_as_string =
            chs_is_setting_enabled(settings, "input_format_binary_read_json_as_string", false),
    };
    chs_syntax syntax = dialect->format.syntax;
    if (syntax == CHS_SYNTAX_CSV) read_csv_settings(dialect, settings);
    if (syntax == CHS_SYNTAX_JSON_ARRAYS)
        dialect->allows_variable_field_count = chs_is_setting_enabled(
            settings, "input_format_json_compact_allow_variable_number_of_columns", false);
    if (syntax == CHS_SYNTAX_TSV || syntax == CHS_SYNTAX_TSV_RAW)
        read_tsv_settings(dialect, settings);

    size_t count = column_count > 0 ? column_count : chs_schema_get_column_count(schema);
    dialect->columns = (const chs_schema_column **)calloc(count + 1, sizeof(void *));
    dialect->is_container = calloc(count + 1, sizeof *dialect->is_container);
    if (dialect->columns == NULL || dialect->is_container == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        const chs_schema_column *column = column_count > 0
                                              ? chs_schema_find_column(schema, columns[i])
                                              : chs_schema_get_column(schema, i);
        if (column == NULL && !chs_schema_get_rules(schema)->should_ignore_unknown_fields)
            return chs_fail(error, CHSINK_ERR_SCHEMA,
                            "The table has no column %s. Add it, or correct sink.columns.",
                            columns[i]);
        if (column_count == 0 && column != NULL && chs_schema_column_is_computed(column)) continue;
        dialect->is_container[dialect->column_count] =
            column != NULL && column->type != NULL &&
            chs_type_is_container(chs_type_unwrap(column->type));
        dialect->columns[dialect->column_count++] = column;
    }
    return CHSINK_OK;
}

void chs_dialect_free(chs_dialect *dialect) {
    chs_schema_release(dialect->schema);
    free((void *)dialect->columns);
    free(dialect->is_container);
}
