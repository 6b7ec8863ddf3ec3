#include "metadata/definition/merge_tree_settings.h"

#include <stdio.h>

const char *chs_get_window_setting_name(const chs_definition *table) {
    return chs_engine_is_replicated(table) ? "replicated_deduplication_window"
                                           : "non_replicated_deduplication_window";
}

chsink_status chs_merge_tree_settings_load(chs_session *session, const chs_definition *table,
                                           chs_merge_tree_settings *settings, chsink_error *error) {
    char columns[256];
    (void)snprintf(columns, sizeof columns,
                   "minIf(toInt64OrZero(value), name = '%s'), minIf(toInt64OrZero(value), name = "
                   "'replicated_deduplication_window_seconds'), "
                   "maxIf(toInt64OrZero(value), name = 'async_insert')",
                   chs_get_window_setting_name(table));
    chsink_result *defaults = NULL;
    CHS_TRY(chs_query_system_table_if_granted(
        session, &table->ref, columns,
        chs_engine_is_replicated(table) ? "replicated_merge_tree_settings" : "merge_tree_settings",
        "", &defaults, error));
    const char *names[] = {chs_get_window_setting_name(table),
                           "replicated_deduplication_window_seconds", "async_insert"};
    int64_t *values[] = {&settings->window_parts, &settings->window_seconds,
                         &settings->async_insert};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        *values[i] = chs_definition_get_setting(table, names[i]);
        if (*values[i] == CHS_UNSET && defaults != NULL)
            *values[i] = chs_result_get_int(defaults, 0, i);
    }
    chsink_result_free(defaults);
    return CHSINK_OK;
}
