#include "metadata/path_report.h"

#include <inttypes.h>

static void report_degradation(chs_table *table, const chs_session *session,
                               const chs_insert_path *path) {
    bool exceeds_window = table->max_partitions == CHS_UNLIMITED_PARTITIONS;
    bool is_degraded = path->exactly_once_errors[0] != '\0' || exceeds_window;
    chs_path_entry *entry = &table->paths[chs_session_get_endpoint_index(session)];
    pthread_mutex_lock(&table->path_lock);
    bool was_degraded = table->degraded_endpoint_count > 0;
    table->degraded_endpoint_count += (int)is_degraded - (int)entry->is_degraded;
    entry->is_degraded = is_degraded;
    bool has_changed = was_degraded != (table->degraded_endpoint_count > 0);
    pthread_mutex_unlock(&table->path_lock);
    if (!has_changed) return;

    chs_report *report = chs_session_get_report(session);
    report->metrics[CHSINK_DEGRADED_TABLES] += is_degraded ? 1 : -1;
    if (!is_degraded)
        chs_log_info(report, "Exactly-once holds again for %s.", table->qualified_name);
    else if (exceeds_window)
        chs_log_warning(
            report,
            "Exactly-once no longer holds for %s: a batch spans more partitions than the "
            "deduplication window of %" PRId64 " parts, so a retry may duplicate rows. Raise "
            "the window, or use a coarser partition key.",
            table->qualified_name, path->window_parts);
    else
        chs_log_warning(
            report,
            "Exactly-once no longer holds for %s. Rows are still written, but a retry may "
            "duplicate them.%s",
            table->qualified_name, path->exactly_once_errors);
}

void chs_table_report_path(chs_table *table, const chs_session *session,
                           const chs_insert_path *path) {
    chs_report *report = chs_session_get_report(session);
    if (chs_insert_path_has_replica_duplication(path) &&
        chs_table_claim_warning(table, CHS_WARNING_REPLICA_DUPLICATION))
        chs_log_warning(report, CHS_REPLICA_DUPLICATION_MESSAGE, table->qualified_name,
                        path->cluster, path->exactly_once_errors);
    if (table->is_exactly_once) {
        report_degradation(table, session, path);
        return;
    }
    if (path->token_hazard[0] != '\0' && chs_table_claim_warning(table, CHS_WARNING_TOKEN_HAZARD))
        chs_log_warning(report,
                        "%s is written without deduplication, so a retry may duplicate rows. "
                        "Deduplication could drop rows: %s",
                        table->qualified_name, path->token_hazard);
    if (path->has_buffer_table && chs_table_claim_warning(table, CHS_WARNING_BUFFER_TABLE))
        chs_log_warning(
            report,
            "%s reaches a Buffer table, which acknowledges rows that are only in the server's "
            "memory. Write to its destination table instead.",
            table->qualified_name);
}
