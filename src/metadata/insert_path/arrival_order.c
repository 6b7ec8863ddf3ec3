#include "metadata/insert_path/arrival_order.h"

#include <stdio.h>

#include "metadata/definition/key_analysis.h"
#include "types/sql.h"

static bool depends_on_arrival_order(const chs_definition *table) {
    static const char *const engines[] = {"ReplacingMergeTree",
                                          "CollapsingMergeTree",
                                          "CoalescingMergeTree",
                                          "GraphiteMergeTree",
                                          "EmbeddedRocksDB",
                                          "KeeperMap",
                                          "Redis",
                                          "Join"};
    if (chs_engine_is(table, "VersionedCollapsingMergeTree")) return false;
    for (size_t i = 0; i < sizeof engines / sizeof engines[0]; i++)
        if (chs_engine_is(table, engines[i])) return true;
    /* AggregateFunction(any, ...), SimpleAggregateFunction(anyLast, ...) and the like. */
    for (size_t row = 0; row < chsink_result_rows(table->columns); row++)
        if (strstr(chs_column_list_get(table->columns, row).type_name, "AggregateFunction(any") !=
            NULL)
            return chs_engine_is(table, "MergeTree");
    return false;
}

chsink_status chs_insert_path_add_order(chs_insert_path *path, const chs_definition *table,
                                        bool is_behind_view, chsink_error *error) {
    if (!depends_on_arrival_order(table)) return CHSINK_OK;
    bool has_key = path->order_scope == CHS_ORDER_NEVER && !is_behind_view;
    path->order_scope = has_key && chs_engine_is(table, "ReplacingMergeTree")
                            ? CHS_ORDER_UNLESS_VERSIONED
                            : CHS_ORDER_ALWAYS;
    chs_string_list columns = {0};
    chs_buffer list = {0};
    if (has_key) chs_add_plain_key_columns(table->sorting_key, &columns);
    chs_sql_append_identifiers(&list, &columns);
    (void)snprintf(path->order_key, sizeof path->order_key, "%s",
                   list.size < sizeof path->order_key ? chs_buffer_get_string(&list) : "");
    bool has_failed = columns.pointers.has_failed || list.has_failed;
    chs_string_list_free(&columns);
    chs_buffer_free(&list);
    return has_failed ? chs_fail_no_memory(error) : CHSINK_OK;
}
