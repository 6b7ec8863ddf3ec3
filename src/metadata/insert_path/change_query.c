#include "metadata/insert_path/change_query.h"

#include "types/sql.h"

static chs_buffer *start_item(chs_buffer *list) {
    if (list->size > 0) chs_buffer_append_string(list, ",");
    return list;
}

void chs_table_set_add(chs_table_set *set, const chs_definition *table) {
    chs_sql_append_literal(start_item(&set->databases), table->ref.database);
    chs_sql_append_literal(start_item(&set->names), table->ref.table);
    chs_buffer_append_string(start_item(&set->qualified_names), "(");
    chs_sql_append_literal(&set->qualified_names, table->ref.database);
    chs_sql_append_literal(start_item(&set->qualified_names), table->ref.table);
    chs_buffer_append_string(&set->qualified_names, ")");
    for (size_t row = 0; row < chsink_result_rows(table->tables); row++)
        chs_sql_append_literal(start_item(&set->routing_hashes),
                               chs_result_get_string(table->tables, row, CHS_TABLES_ROUTING_HASH));
}

void chs_table_set_free(chs_table_set *set) {
    chs_buffer_free(&set->databases);
    chs_buffer_free(&set->names);
    chs_buffer_free(&set->qualified_names);
    chs_buffer_free(&set->routing_hashes);
}

/* The first two conditions keep the server from reading the definitions of other tables. */
void chs_table_set_append_change_query(chs_table_set *set, const char *cluster, chs_buffer *sql) {
    chs_buffer_append_string(sql, "SELECT 1 FROM ");
    chs_append_system_table(&(chs_table_ref){.cluster = cluster}, "tables", sql);
    chs_buffer_printf(sql,
                      " WHERE database IN (%s) AND name IN (%s) AND has([%s], (database, name)) "
                      "AND " CHS_ROUTING_HASH " NOT IN (%s)",
                      chs_buffer_get_string(&set->databases), chs_buffer_get_string(&set->names),
                      chs_buffer_get_string(&set->qualified_names),
                      chs_buffer_get_string(&set->routing_hashes));
    sql->has_failed |= set->databases.has_failed || set->names.has_failed ||
                       set->qualified_names.has_failed || set->routing_hashes.has_failed;
}
