#include "metadata/ddl/widening.h"

#include "metadata/ddl/ddl.h"
#include "types/sql.h"

/* Whether `value` is certainly NULL, or an integer that a Float64 represents exactly. */
static bool needs_no_change(const chsink_value *value) {
    enum { MAX_EXACT_DIGITS = 15 };
    if (chs_kind_is_in(value->kind, CHS_ABSENT_KINDS | CHS_INTEGER_KINDS))
        return !chs_value_is_inexact_integer(value);
    if (value->kind != CHSINK_JSON || !chs_value_is_valid(value) ||
        value->as.bytes.size > MAX_EXACT_DIGITS)
        return false;
    const char *text = value->as.bytes.data;
    for (size_t i = 0; i < value->as.bytes.size; i++)
        if ((text[i] < '0' || text[i] > '9') && text[i] != '-') return false;
    return true;
}

void chs_column_summaries_add_value(chs_column_summaries *summaries,
                                    const chs_schema_column *column, const chsink_value *value) {
    if (needs_no_change(value) || column->type == NULL ||
        strstr(column->type_name, CHS_INFERRED_INTEGER_TYPE) == NULL)
        return;
    size_t count = chs_vector_get_count(&summaries->columns);
    size_t index = 0;
    while (index < count && summaries->columns.items[index].column != column) index++;
    if (index == count)
        chs_vector_push(&summaries->columns, (chs_column_summary){.column = column});
    if (chs_vector_has_failed(&summaries->columns)) return;
    if (!chs_value_summary_add(&summaries->columns.items[index].values, value, &summaries->arena,
                               &summaries->scratch_arena))
        summaries->columns.buffer.has_failed = true;
    chs_arena_clear(&summaries->scratch_arena);
}

chsink_status chs_column_summaries_list_changes(const chs_column_summaries *summaries,
                                                chs_column_definitions *changes,
                                                chsink_error *error) {
    CHS_TRY(chs_vector_get_status(&summaries->columns, error));
    chs_buffer type = {0};
    for (size_t i = 0; i < chs_vector_get_count(&summaries->columns); i++) {
        const chs_column_summary *summary = &summaries->columns.items[i];
        chs_column_definition change = {.name = summary->column->name};
        type.size = 0;
        if (!summary->values.has_inexact_integer) {
            if (!chs_value_summary_append_widened_type(&summary->values, summary->column->type,
                                                       &type))
                continue;
            change.type = chs_buffer_get_string(&type);
        }
        chs_column_definitions_add(changes, change);
    }
    chsink_status status = chs_buffer_get_status(&type, error);
    chs_buffer_free(&type);
    CHS_TRY(status);
    return chs_vector_get_status(&changes->columns, error);
}

void chs_column_summaries_free(chs_column_summaries *summaries) {
    chs_vector_free(&summaries->columns);
    chs_arena_free(&summaries->arena);
    chs_arena_free(&summaries->scratch_arena);
}

/*
 * Sets `*is_unsafe` if the change could alter a value: a view's target would truncate fractions,
 * the row hashes of a VersionedCollapsingMergeTree depend on the types, and another client may have
 * stored an integer that the new type rounds.
 */
static chsink_status query_is_unsafe(chs_session *session, const chs_table *table,
                                     const chs_column_definition *change, bool *is_unsafe,
                                     chsink_error *error) {
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, "WITH ");
    chs_sql_append_identifier(&sql, change->name);
    chs_buffer_append_string(
        &sql,
        " AS chsink_value SELECT (SELECT count() FROM system.tables WHERE "
        "(database = {p0:String} AND name = {p1:String} AND "
        "position(engine, 'VersionedCollapsing') > 0) OR ((database, name) IN "
        "(SELECT arrayJoin(arrayZip(dependencies_database, dependencies_table)) FROM "
        "system.tables WHERE database = {p0:String} AND name = {p1:String}) AND "
        "match(as_select, '[*]|(^|\\\\W)' || regexpQuoteMeta({p2:String}) || '(\\\\W|$)'))) + "
        "countIf(toString(chsink_value) != "
        "toString(CAST(CAST(chsink_value, {p3:String}), toTypeName(chsink_value)))) FROM ");
    chs_sql_append_table(&sql, table->database, table->name);
    chs_query query = {chs_buffer_get_string(&sql),
                       CHS_PARAMETERS(table->database, table->name, change->name, change->type)};
    chsink_result *result = NULL;
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_session_query(session, query, &result, error);
    if (status == CHSINK_OK) *is_unsafe = chs_result_get_int(result, 0, 0) != 0;
    chsink_result_free(result);
    chs_buffer_free(&sql);
    return status;
}

chsink_status chs_apply_column_change(chs_session *session, const chs_table *table,
                                      const chs_column_definition *change, chsink_error *error) {
    bool keeps_type = change->type == NULL;
    if (!keeps_type) CHS_TRY(query_is_unsafe(session, table, change, &keeps_type, error));
    chs_buffer command = {0};
    chs_buffer_append_string(&command, keeps_type ? "COMMENT COLUMN " : "MODIFY COLUMN ");
    chs_sql_append_identifier(&command, change->name);
    chs_buffer_printf(&command, " %s", keeps_type ? "'chsink inferred this type'" : change->type);
    chs_ddl_request request = {CHSINK_ADD_COLUMNS, table->database, table->name,
                               .alter_command = chs_buffer_get_string(&command)};
    chsink_status status = chs_buffer_get_status(&command, error);
    if (status == CHSINK_OK) status = chs_attempt_ddl(session, &request, error);
    chs_buffer_free(&command);
    return status;
}
