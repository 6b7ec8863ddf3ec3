#include "write/insert/retry_loop.h"

#include <stdio.h>

#include "metadata/table_schema.h"
#include "write/insert/insert_attempt.h"
#include "write/insert/type_check.h"

enum { MIN_SCHEMA_REFRESH_INTERVAL_MS = 100, MAX_TRUNCATED_BODY_RESENDS = 2 };

/* Whether the server parsed raw records whose meaning does not depend on the planned types. */
static bool has_sent_self_describing_records(const chs_insert_operation *operation) {
    return operation->sender->has_sent_raw_records &&
           !chs_depends_on_types(&operation->plan, operation->batch);
}

/* Sets `*has_changed` if the schema differs from the plan's. Preserves `error` on success. */
static chsink_status detect_schema_change(chs_insert_operation *operation, chs_session *session,
                                          chs_rejection_kind rejection_kind, bool *has_changed,
                                          chsink_error *error) {
    /* The server used the current schema for such records, and bad rows tend to come in bursts. */
    if (rejection_kind == CHS_REJECTION_ROW_SYNTAX && has_sent_self_describing_records(operation) &&
        chs_get_monotonic_ms() - operation->table->schema_refreshed_ms <
            MIN_SCHEMA_REFRESH_INTERVAL_MS)
        return CHSINK_OK;
    chsink_error insert_error = *error;
    CHS_TRY(chs_table_refresh_schema(operation->table, session, error));
    chs_schema *latest = chs_table_acquire_schema(operation->table);
    *has_changed = latest != operation->plan.schema;
    chs_schema_release(latest);
    *error = insert_error;
    return CHSINK_OK;
}

/*
 * Updates the table's limits, flags or settings so that the next statement avoids the server's
 * error. Returns true if the batch should be sent again.
 */
static bool adapt_statement(const chs_insert_operation *operation, const chs_session *session,
                            int32_t server_code) {
    const chs_failure *failure = chs_session_get_failure(session);
    const chs_insert_plan *plan = &operation->plan;
    chs_table *table = operation->table;
    if (failure->cause == CHS_CAUSE_TOO_MANY_PARTITIONS && plan->max_partitions > 0) {
        chs_raise_max_partitions(operation);
        return true;
    }
    if (failure->cause == CHS_CAUSE_MISSED_DEADLINE) return chs_deadline_extend(table);
    /* The type header made it RowBinaryWithNamesAndTypesAndDefaults, which older servers lack. */
    if (server_code == CHS_CODE_UNKNOWN_FORMAT && (plan->traits & CHS_INSERT_TYPE_HEADER) != 0 &&
        strcmp(operation->batch->format, "RowBinary") != 0) {
        table->lacks_defaults_header_format = true;
        return true;
    }
    if (failure->cause == CHS_CAUSE_INPUT_FUNCTION_DENIED) {
        table->is_input_function_denied = true;
        return plan->mode == CHS_MODE_STORE && !operation->was_input_function_denied;
    }
    return chs_settings_cache_exclude(chs_catalog_get_settings_cache(table->catalog),
                                      chs_session_get_endpoint_index(session), plan->settings,
                                      failure);
}

/*
 * Fills `rejection` from the session's failure, after CHSINK_ERR_SERVER. Fails if the batch is too
 * large, but splitting it would break exactly-once.
 */
static chsink_status classify_rejection(const chs_insert_operation *operation,
                                        const chs_session *session, chs_rejection *rejection,
                                        chsink_error *error) {
    const chs_failure *failure = chs_session_get_failure(session);
    rejection->row_number = failure->row_number;
    if (failure->scope == CHS_SCOPE_ROW_SYNTAX) rejection->kind = CHS_REJECTION_ROW_SYNTAX;
    if (failure->scope == CHS_SCOPE_ROW_CONSTRAINT) rejection->kind = CHS_REJECTION_ROW_CONSTRAINT;
    switch (failure->cause) {
    case CHS_CAUSE_REQUEST_TOO_LARGE:
        chs_client_lower_max_batch_bytes(chs_session_get_client(session),
                                         operation->batch->size / 2);
        break;
    case CHS_CAUSE_TOO_MANY_PARTITIONS:
        if (failure->wrote_nothing || !operation->table->is_exactly_once) break;
        chs_error_prepend(error,
                          "%s: a view or a shard exceeds the locked "
                          "max_partitions_per_insert_block, and splitting the batch would "
                          "duplicate rows. Lift that constraint. ",
                          operation->table->qualified_name);
        return error->status = CHSINK_ERR_CONFIG;
    case CHS_CAUSE_BLOCK_TOO_LARGE: break;
    default: return CHSINK_OK;
    }
    rejection->kind = CHS_REJECTION_TOO_LARGE;
    return CHSINK_OK;
}

/* Whether the rows reached more nested Distributed tables than the statement allowed. */
static bool exceeds_depth_limit(const chs_insert_operation *operation, int32_t server_code) {
    return (operation->plan.traits & CHS_INSERT_DEPTH_LIMITS) != 0 &&
           (server_code == CHS_CODE_INVALID_SHARD_ID ||
            server_code == CHS_CODE_TOO_LARGE_DISTRIBUTED_DEPTH);
}

static chsink_status reload_path(const chs_insert_operation *operation, chs_session *session,
                                 chs_insert_path *path, chsink_error *error) {
    const chs_settings *settings = NULL;
    return chs_table_get_path(operation->table, session, CHS_PATH_RELOADED, path, &settings, error);
}

/* Reloads the path, because the rows reach a Distributed table that `operation->path` lacks. */
static chsink_status adapt_to_deeper_path(chs_insert_operation *operation, chs_session *session,
                                          chsink_error *error) {
    if (chs_retry_is_in_doubt(operation->retry))
        chs_report_possible_duplicate(chs_session_get_report(session), operation->table,
                                      operation->batch, operation->retry,
                                      "some shards rejected it for a new view that reshards");
    chs_insert_path latest;
    CHS_TRY(reload_path(operation, session, &latest, error));
    /* If the path is unchanged, the system tables do not show that Distributed table. */
    operation->has_hidden_shards = latest.change_query_hash == operation->path.change_query_hash;
    if (latest.has_unreadable_shards) operation->table->has_resharding_unreadable_shards = true;
    return CHSINK_OK;
}

/* Returns to CHS_INSERT_PHASE_SEND if a change of the path may have made the token drop rows. */
static chsink_status verify_path(chs_insert_operation *operation, chs_session *session,
                                 chsink_error *error) {
    const chs_insert_path *path = &operation->path;
    bool has_changed = false;
    CHS_TRY(chs_table_detect_path_change(operation->table, session, path, &has_changed, error));
    if (!has_changed) return CHSINK_OK;
    chs_insert_path latest;
    CHS_TRY(reload_path(operation, session, &latest, error));
    /* For unreadable shards, the only evidence is the depth limit that this insert passed. */
    bool has_passed_depth_limit = (latest.traits & path->traits & CHS_INSERT_DEPTH_1) != 0;
    if ((latest.token_hazard[0] == '\0' || has_passed_depth_limit) &&
        (latest.routing.shard_count == 0 || latest.routing.hash == path->routing.hash))
        return CHSINK_OK;
    chs_report_possible_duplicate(
        chs_session_get_report(session), operation->table, operation->batch, operation->retry,
        "its views or shards changed, so its token may have dropped rows");
    operation->phase = CHS_INSERT_PHASE_SEND;
    return CHSINK_OK;
}

/* Detects lost or altered rows in an insert that the server acknowledged without an error. */
static chsink_status verify_insert(chs_insert_operation *operation, chs_session *session,
                                   chsink_error *error) {
    CHS_TRY(verify_path(operation, session, error));
    if (operation->protection != CHS_PROTECTED_BY_SCHEMA_QUERIES ||
        has_sent_self_describing_records(operation))
        return CHSINK_OK;
    CHS_TRY(chs_table_refresh_schema(operation->table, session, error));
    chs_schema *latest = chs_table_acquire_schema(operation->table);
    chsink_status status =
        chs_check_stored_types(&operation->plan, operation->batch, latest, error);
    chs_schema_release(latest);
    return status;
}

/*
 * Handles the CHSINK_ERR_SERVER or CHSINK_ERR_SCHEMA in `error`. Returns CHSINK_OK if the batch
 * should be sent again at once, which does not count as a retry.
 */
static chsink_status handle_rejected_attempt(chs_insert_operation *operation, chs_session *session,
                                             int *truncation_count, chsink_error *error) {
    bool is_server_error = error->status == CHSINK_ERR_SERVER;
    int32_t code = is_server_error ? error->server_code : 0;
    chs_rejection rejection = {0};
    if (is_server_error) {
        if (adapt_statement(operation, session, code)) return CHSINK_OK;
        if (exceeds_depth_limit(operation, code))
            return adapt_to_deeper_path(operation, session, error);
        CHS_TRY(classify_rejection(operation, session, &rejection, error));
    } else if (operation->sender->unsent_result != NULL) {
        rejection.kind = CHS_REJECTION_UNPARSED;
    }

    bool has_changed = false;
    if (rejection.kind != CHS_REJECTION_TOO_LARGE)
        CHS_TRY(detect_schema_change(operation, session, rejection.kind, &has_changed, error));
    if (has_changed) return CHSINK_OK;
    /* A body that was truncated in transit gives the same error as a short record. */
    if (code == CHS_CODE_CANNOT_READ_ALL_DATA && (*truncation_count)++ < MAX_TRUNCATED_BODY_RESENDS)
        return CHSINK_OK;
    if (code == CHS_CODE_UNKNOWN_TABLE || code == CHS_CODE_UNKNOWN_DATABASE)
        return error->status = CHSINK_ERR_UNAVAILABLE;
    if (is_server_error) chs_error_prepend(error, "%s: ", operation->table->qualified_name);
    operation->rejection = rejection;
    return error->status;
}

/* A chs_attempt_function. In CHS_INSERT_PHASE_VERIFY, a retry repeats only the verification. */
static chsink_status attempt_insert(chs_session *session, void *context, chsink_error *error) {
    chs_insert_operation *operation = context;
    chs_table *table = operation->table;
    if (operation->has_attempted && operation->sender->role == CHS_SENDS_USER_ROWS)
        chs_add_metric(chs_session_get_report(session), CHSINK_RETRIES, 1);
    operation->has_attempted = true;
    for (int truncation_count = 0;;) {
        if (operation->phase == CHS_INSERT_PHASE_VERIFY) {
            CHS_TRY(verify_insert(operation, session, error));
            if (operation->phase == CHS_INSERT_PHASE_VERIFY) return CHSINK_OK;
        }
        operation->was_input_function_denied = table->is_input_function_denied;
        CHS_TRY(chs_load_attempt_metadata(operation, session, error));
        CHS_TRY(chs_wait_for_late_attempts(operation, session, error));
        bool is_stored = false;
        if (chs_retry_is_in_doubt(operation->retry))
            CHS_TRY(chs_review_retry(session, table, &operation->path, operation->batch,
                                     operation->retry, &is_stored, error));
        if (is_stored) return CHSINK_OK;

        chsink_status status = chs_send_attempt(operation, session, error);
        if (status == CHSINK_OK && operation->plan.mode == CHS_MODE_STORE) {
            table->confirmed_max_partitions = table->max_partitions;
            chs_deadline_record_success(table, &operation->deadline);
            operation->phase = CHS_INSERT_PHASE_VERIFY;
        } else if (status == CHSINK_ERR_SERVER || status == CHSINK_ERR_SCHEMA) {
            error->status = status;
            CHS_TRY(handle_rejected_attempt(operation, session, &truncation_count, error));
        } else {
            if (status == CHSINK_ERR_UNAVAILABLE && error->server_code == CHS_CODE_TOO_MANY_PARTS)
                table->too_many_parts_ms = chs_get_monotonic_ms();
            return status;
        }
    }
}

static void count_stored_batch(const chs_insert_operation *operation, chs_report *report) {
    const chs_batch *batch = operation->batch;
    if (operation->retry->may_duplicate)
        chs_add_metric(report, CHSINK_POSSIBLE_DUPLICATES, batch->row_count);
    if (operation->sender->is_sending_copy) return;
    chs_add_metric(report, CHSINK_BYTES_SENT, batch->size);
    chs_add_metric(report, CHSINK_RECORDS_SENT, batch->row_count);
}

chsink_status chs_insert_with_retries(chs_sender *sender, chs_table *table, chs_batch *batch,
                                      chs_insert_mode mode, chs_retry_state *retry,
                                      chs_rejection *rejection, chsink_error *error) {
    char description[600];
    (void)snprintf(description, sizeof description, "The insert of %zu rows into %s",
                   batch->row_count, table->qualified_name);
    chs_retry_state dry_run_retry = {0};
    chs_insert_operation operation = {
        .sender = sender,
        .table = table,
        .batch = batch,
        .retry = mode == CHS_MODE_STORE ? retry : &dry_run_retry,
        .plan = {.table = table, .mode = mode, .first_token = batch->token}};
    chs_session *session = sender->session;
    chsink_status status =
        chs_session_retry(session, description, attempt_insert, &operation, error);
    /* The batch is stored, but could not be verified. */
    if (status != CHSINK_OK && operation.phase == CHS_INSERT_PHASE_VERIFY)
        chs_retry_mark_in_doubt(retry, session, &operation.path, chs_get_monotonic_ms());
    if (status == CHSINK_OK && mode == CHS_MODE_STORE && sender->role == CHS_SENDS_USER_ROWS)
        count_stored_batch(&operation, chs_session_get_report(session));
    chs_schema_release(operation.plan.schema);
    *rejection = operation.rejection;
    return status;
}
