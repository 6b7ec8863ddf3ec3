#include "support/text_table.h"

#include "base/result.h"
#include "support/table_schema.h"
#include "types/values/escapes.h"

chs_buffer text_table_export(const char *query, const char *format) {
    const char *hex = run_sql("SELECT hex(formatRow('%s', *)) FROM (%s)", format, query);
    const uint8_t *end = (const uint8_t *)hex + strlen(hex);
    chs_buffer bytes = {0};
    for (const uint8_t *cursor = (const uint8_t *)hex; cursor < end;
         cursor += *cursor == '\n' ? 1 : 2)
        if (*cursor != '\n') chs_buffer_append_byte(&bytes, (uint8_t)chs_read_hex(cursor, end, 2));
    return bytes;
}

text_table text_table_create(const char *columns, const char *settings) {
    text_table table = {0};
    create_table("t", columns);
    chs_buffer_printf(&table.settings_clause,
                      "SETTINGS async_insert = 0, input_format_parallel_parsing = 0, "
                      "input_format_csv_detect_header = 0, input_format_tsv_detect_header = 0, "
                      "input_format_native_allow_types_conversion = 0%s%s",
                      *settings != '\0' ? ", " : "", settings);
    chs_buffer query = {0};
    chs_buffer_printf(&query, "SELECT name, value FROM system.settings %s",
                      chs_buffer_get_string(&table.settings_clause));
    table.settings = server_query_rows(chs_buffer_get_string(&query));
    chs_buffer_free(&query);
    table.schema = load_schema(&(chs_value_rules){
        .should_accept_json_strings = true,
        .should_ignore_unknown_fields = strstr(settings, "skip_unknown_fields = 1") != NULL});
    for (size_t i = 0; i < chs_schema_get_column_count(table.schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(table.schema, i);
        if (column->default_kind <= CHS_COLUMN_DEFAULT)
            table.column_names[table.column_count++] = column->name;
    }
    return table;
}

void text_table_free(text_table *table) {
    chs_schema_release(table->schema);
    chsink_result_free(table->settings);
    chs_buffer_free(&table->settings_clause);
}

static const char *get_setting_value(const void *settings, const char *name) {
    size_t row = chsink_result_rows(settings);
    while (row > 0 && strcmp(chs_result_get_string(settings, row - 1, 0), name) != 0) row--;
    return row > 0 ? chs_result_get_string(settings, row - 1, 1) : NULL;
}

chs_settings_view text_table_get_settings(const text_table *table) {
    return (chs_settings_view){get_setting_value, table->settings, NULL};
}

chs_framer *text_table_create_framer(const text_table *table, const char *format) {
    chsink_error error;
    chs_framer *framer = NULL;
    assert_ok(chs_framer_new(format, table->schema, table->column_names, table->column_count,
                             text_table_get_settings(table), &framer, &error));
    return framer;
}

const char *text_table_load(text_table *table, const char *target, const char *format,
                            chsink_bytes data) {
    run_sql("TRUNCATE TABLE t");
    chs_buffer statement = {0};
    chs_buffer_printf(&statement, "INSERT INTO %s %s FORMAT %s", target,
                      chs_buffer_get_string(&table->settings_clause), format);
    const char *server_error = server_insert(chs_buffer_get_string(&statement), data);
    chs_buffer_free(&statement);
    return server_error;
}

uint64_t generate_random_below(uint64_t *state, uint64_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*state ^ *state >> 32) * 0xd6e8feb86659fd93U;
    return (mixed ^ mixed >> 32) % limit;
}
