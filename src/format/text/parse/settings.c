#include "format/text/parse/settings.h"

#include "config/config.h"

#define ANY_SYNTAX CHS_SYNTAX_DOCUMENT

const char *chs_find_server_only_setting(chs_syntax syntax, chs_settings_view settings) {
    static const struct {
        chs_syntax syntax;
        const char *name;
        const char *value;
    } entries[] = {
        {CHS_SYNTAX_CSV, "input_format_csv_use_default_on_bad_values", "1"},
        {CHS_SYNTAX_CSV, "input_format_csv_arrays_as_nested_csv", "1"},
        {CHS_SYNTAX_JSON_OBJECTS, "input_format_skip_duplicated_fields", "1"},
        {ANY_SYNTAX, "date_time_overflow_behavior", "saturate"},
        {ANY_SYNTAX, "aggregate_function_input_format", "value"},
        {ANY_SYNTAX, "aggregate_function_input_format", "array"},
    };
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
        if ((entries[i].syntax == syntax || entries[i].syntax == ANY_SYNTAX) &&
            strcmp(chs_get_setting_text(settings, entries[i].name, ""), entries[i].value) == 0)
            return entries[i].name;
    return NULL;
}

/*
 * Some defaults vary by release, or are not followed by the sink. Those settings apply only if the
 * user sets them.
 */
static bool is_set_by_user(chs_settings_view settings, const char *name) {
    return settings.user_settings != NULL &&
           chs_pairs_find_value(settings.user_settings, name) != NULL;
}

static void read_empty_field_settings(chs_syntax syntax, chs_settings_view settings,
                                      chs_text_settings *result) {
    bool is_csv = syntax == CHS_SYNTAX_CSV;
    bool is_json = syntax == CHS_SYNTAX_JSON_OBJECTS || syntax == CHS_SYNTAX_JSON_ARRAYS;
    const char *name = is_csv    ? "input_format_csv_empty_as_default"
                       : is_json ? "input_format_json_empty_as_default"
                                 : "input_format_tsv_empty_as_default";
    result->is_empty_string_missing = chs_is_setting_enabled(settings, name, is_csv);
    result->is_empty_nullable_string_missing =
        result->is_empty_string_missing &&
        !(is_csv && chs_is_setting_enabled(
                        settings, "input_format_csv_missing_nullable_as_empty_string", false));
    name = is_csv ? "format_csv_null_representation" : "format_tsv_null_representation";
    result->null_text = chs_string_to_bytes(chs_get_setting_text(settings, name, "\\N"));
    name = is_csv ? "input_format_csv_enum_as_number" : "input_format_tsv_enum_as_number";
    result->reads_enum_as_number = !is_json && chs_is_setting_enabled(settings, name, false);
}

chs_text_settings chs_read_text_settings(const chs_dialect *dialect, chs_settings_view settings) {
    static const char date_setting[] = "date_time_input_format";
    static const char tuple_setting[] = "input_format_json_ignore_unknown_keys_in_named_tuple";
    const chs_value_rules *value_rules = chs_schema_get_rules(dialect->schema);
    const char *date_format = chs_get_setting_text(settings, date_setting, "");
    bool is_month_first = value_rules->date_order == CHS_DATE_ORDER_UNSET &&
                          strcmp(date_format, "best_effort_us") == 0;
#define IS_ENABLED(name, default_value) chs_is_setting_enabled(settings, name, default_value)
    chs_text_settings result = {
        .true_text = chs_get_setting_text(settings, "bool_true_representation", "true"),
        .false_text = chs_get_setting_text(settings, "bool_false_representation", "false"),
        .date_order = is_month_first ? CHS_DATE_ORDER_MDY : value_rules->date_order,
        .is_string_format = (dialect->format.traits->flags & CHS_QUOTES_ALL_VALUES) != 0,
        .flattens_tuples =
            IS_ENABLED("input_format_csv_deserialize_separate_columns_into_tuple", true),
        .imports_nested = IS_ENABLED("input_format_import_nested_json", false),
        .ignores_unknown_tuple_keys = is_set_by_user(settings, tuple_setting)
                                          ? IS_ENABLED(tuple_setting, true)
                                          : value_rules->should_ignore_unknown_fields,
        .allows_materialized = IS_ENABLED("insert_allow_materialized_columns", false),
        .reads_short_timestamps =
            is_set_by_user(settings, date_setting) && strcmp(date_format, "basic") == 0,
        .reads_raw_ticks = IS_ENABLED("input_format_read_datetime_number_as_raw_value", false),
        .defaults_invalid_ipv4 = IS_ENABLED("input_format_ipv4_default_on_conversion_error", false),
        .defaults_invalid_ipv6 = IS_ENABLED("input_format_ipv6_default_on_conversion_error", false),
        .reads_bools_as_numbers = IS_ENABLED("input_format_json_read_bools_as_numbers", true),
        .reads_bools_as_strings = IS_ENABLED("input_format_json_read_bools_as_strings", true),
        .reads_numbers_as_strings = IS_ENABLED("input_format_json_read_numbers_as_strings", true),
        .reads_arrays_as_strings = IS_ENABLED("input_format_json_read_arrays_as_strings", true),
        .reads_objects_as_strings = IS_ENABLED("input_format_json_read_objects_as_strings", true),
        .infers_dates = IS_ENABLED("input_format_try_infer_dates", true),
        .infers_timestamps = IS_ENABLED("input_format_try_infer_datetimes", true),
    };
#undef IS_ENABLED
    read_empty_field_settings(dialect->format.syntax, settings, &result);
    return result;
}
