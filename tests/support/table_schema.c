#include "support/table_schema.h"

#include "base/result.h"
#include "support/server.h"

enum { MAX_COLUMN_COUNT = 128 };

/* A chs_zone_query. `context` holds the previous result, which this call frees. */
static chsink_status query_zone(void *context, const char *query, const char *zone,
                                const chsink_result **result, chsink_error *error) {
    (void)error;
    chsink_result **last_result = context;
    const char *parameter = NULL;
    chs_buffer text = {0};
    for (; (parameter = strstr(query, "{p0:String}")) != NULL; query = strchr(parameter, '}') + 1)
        chs_buffer_printf(&text, "%.*s'%s'", (int)(parameter - query), query, zone);
    chs_buffer_append_string(&text, query);
    chsink_result_free(*last_result);
    *result = *last_result = server_query_rows(chs_buffer_get_string(&text));
    chs_buffer_free(&text);
    return CHSINK_OK;
}

chs_schema *load_schema(const chs_value_rules *rules) {
    /* The array is in the order of chs_column_default_kind. */
    chsink_result *rows = server_query_rows(
        "SELECT name, type, indexOf(['DEFAULT', 'EPHEMERAL', 'MATERIALIZED', 'ALIAS'], "
        "default_kind), default_expression, timezone() FROM system.columns "
        "WHERE database = currentDatabase() AND table = 't' ORDER BY position");
    size_t column_count = chsink_result_rows(rows);
    assert_in_range(column_count, 1, MAX_COLUMN_COUNT);
    chs_schema_column columns[MAX_COLUMN_COUNT];
    for (size_t i = 0; i < column_count; i++)
        columns[i] = (chs_schema_column){
            .name = chs_result_get_string(rows, i, 0),
            .type_name = chs_result_get_string(rows, i, 1),
            .default_kind = (chs_column_default_kind)chs_result_get_int(rows, i, 2),
            .default_expression = chs_result_get_string(rows, i, 3)};
    chs_value_rules effective_rules =
        rules != NULL ? *rules : (chs_value_rules){.should_accept_json_strings = true};
    effective_rules.server_timezone = chs_result_get_string(rows, 0, 4);
    effective_rules.server_version = server_get_version();
    chsink_error error;
    chsink_result *last_result = NULL;
    chs_schema *schema = NULL;
    assert_ok(chs_schema_new("t", columns, column_count, &effective_rules, query_zone,
                             (void *)&last_result, &schema, &error));
    chsink_result_free(last_result);
    chsink_result_free(rows);
    return schema;
}
