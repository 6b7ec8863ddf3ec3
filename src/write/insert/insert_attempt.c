#include "write/insert/insert_attempt.h"

#include "metadata/insert_path/token_policy.h"
#include "metadata/path_report.h"
#include "metadata/settings/user_settings.h"
#include "metadata/table_schema.h"
#include "write/insert/type_check.h"

/*
 * Fails an in-doubt batch over only if the new endpoint shares the deduplication log, or the
 * original endpoint does not deduplicate.
 */
static chsink_status choose_endpoint(chs_insert_operation *operation, chs_session *session,
                                     chsink_error *error) {
    chs_retry_state *retry = operation->retry;
    /* Only once: if that server is unreachable, the next attempt may go elsewhere. */
    if (retry->last_attempt.may_be_running)
        chs_session_set_endpoint_index(session, retry->last_attempt.endpoint_index);
    retry->last_attempt.may_be_running = false;
    if (!retry->last_attempt.requires_same_identity ||
        retry->last_attempt.endpoint_index == chs_session_get_endpoint_index(session))
        return CHSINK_OK;
    CHS_TRY(chs_table_get_path(operation->table, session, CHS_PATH_CACHED, &operation->path,
                               &operation->plan.settings, error));
    if (chs_get_path_identity(&operation->path) != retry->last_attempt.path_identity)
        chs_session_set_endpoint_index(session, retry->last_attempt.endpoint_index);
    return CHSINK_OK;
}

static void replace_schema(chs_insert_operation *operation) {
    chs_schema_release(operation->plan.schema);
    operation->plan.schema = chs_table_acquire_schema(operation->table);
}

/* Returns why this batch's tokens could drop rows although the path allows them, or NULL. */
static const char *find_token_hazard(const chs_insert_operation *operation) {
    if ((operation->path.traits & CHS_INSERT_DEDUPLICATED) == 0) return NULL;
    if (operation->has_hidden_shards || (operation->path.has_unreadable_shards &&
                                         operation->table->has_resharding_unreadable_shards))
        return "the rows reach a Distributed table that the system tables do not show";
    if (operation->path.routing.shard_count == 0) return NULL;
    if (operation->table->is_input_function_denied)
        return CHS_RESHARDING_HAZARD "input(): GRANT CREATE TEMPORARY TABLE ON *.*";
    return chs_input_keeps_defaults(operation->plan.schema, operation->batch->format)
               ? NULL
               : CHS_RAW_RESHARDING_HAZARD;
}

chsink_status chs_load_attempt_metadata(chs_insert_operation *operation, chs_session *session,
                                        chsink_error *error) {
    chs_table *table = operation->table;
    chs_retry_state *retry = operation->retry;
    chs_path_source source = CHS_PATH_CACHED;
    if (chs_retry_is_in_doubt(retry)) {
        CHS_TRY(choose_endpoint(operation, session, error));
        source = retry->has_sampled_servers ? CHS_PATH_RELOADED : CHS_PATH_SAMPLED;
    }
    CHS_TRY(chs_retry_is_in_doubt(retry) ? chs_table_refresh_schema(table, session, error)
                                         : chs_table_refresh_expired_schema(table, session, error));
    CHS_TRY(chs_table_get_path(table, session, source, &operation->path, &operation->plan.settings,
                               error));
    retry->has_sampled_servers |= chs_retry_is_in_doubt(retry);
    /* Rows that consist only of defaults all have the same sharding key. */
    if (chs_has_no_columns(operation->batch)) operation->path.routing.shard_count = 0;
    replace_schema(operation);
    const char *hazard = find_token_hazard(operation);
    if (hazard != NULL) chs_insert_path_set_token_hazard(&operation->path, hazard);
    if (retry->is_from_0_1_0 && operation->path.routing.shard_count == 0)
        operation->path.routing.layout_hash = 0;
    chs_table_report_path(table, session, &operation->path);
    return CHSINK_OK;
}

/*
 * Only the server can evaluate a partition key, so it counts a batch's partitions for the sink. The
 * insert carries a limit, which doubles whenever the server rejects a batch for exceeding it. That
 * happens before anything is written.
 */
static bool should_count_partitions(const chs_insert_operation *operation) {
    return operation->table->is_exactly_once && operation->path.has_partition_key &&
           operation->path.exactly_once_errors[0] == '\0' &&
           operation->plan.settings->locked_max_partitions == CHS_UNSET &&
           operation->table->max_partitions != CHS_UNLIMITED_PARTITIONS;
}

void chs_raise_max_partitions(const chs_insert_operation *operation) {
    int64_t rejected_limit = operation->plan.max_partitions;
    int64_t window_parts = operation->path.window_parts;
    int64_t raised_limit = 2 * rejected_limit < window_parts ? 2 * rejected_limit : window_parts;
    (void)atomic_compare_exchange_strong(&operation->table->max_partitions, &rejected_limit,
                                         raised_limit > rejected_limit ? raised_limit
                                                                       : CHS_UNLIMITED_PARTITIONS);
}

/* A late attempt that nothing deduplicates would overwrite the batches that follow it. */
static bool is_late_attempt_harmful(const chs_insert_operation *operation) {
    return operation->plan.mode == CHS_MODE_STORE &&
           chs_table_requires_ordered_inserts(operation->table) &&
           (!operation->path.deduplicates_everywhere || !operation->path.has_deterministic_routing);
}

chsink_status chs_wait_for_late_attempts(chs_insert_operation *operation, chs_session *session,
                                         chsink_error *error) {
    chs_table *table = operation->table;
    chs_retry_state *retry = operation->retry;
    bool is_restored = retry->token_state == CHS_TOKEN_RESTORED;
    /* A replay has new tokens, so no deduplication window recognizes the earlier attempts. */
    bool is_replay = table->has_previous_sink && operation->plan.mode == CHS_MODE_STORE &&
                     chs_session_get_config(session)->guarantee == CHS_AT_LEAST_ONCE &&
                     chs_table_requires_ordered_inserts(table);
    int64_t deadline_ms = retry->last_attempt.deadline_ms;
    if (deadline_ms == 0 && (is_replay || (is_restored && is_late_attempt_harmful(operation))))
        deadline_ms = chs_get_previous_sink_deadline_ms(table);
    if (deadline_ms == 0) return CHSINK_OK;
    chsink_status status = chs_wait_for_abandoned_inserts(table, session, deadline_ms,
                                                          &operation->plan.first_token, error);
    retry->last_attempt.may_be_running =
        status != CHSINK_OK && retry->last_attempt.deadline_ms != 0 &&
        retry->last_attempt.endpoint_index == chs_session_get_endpoint_index(session) &&
        error->server_code == CHS_CODE_QUERY_ID_IS_RUNNING;
    CHS_TRY(status);
    retry->last_attempt.deadline_ms = 0;
    table->has_previous_sink = false;
    return CHSINK_OK;
}

static chs_type_protection choose_type_protection(const chs_insert_plan *plan,
                                                  const chs_batch *batch) {
    if (!chs_depends_on_types(plan, batch)) /* raw text may still be sent as columns */
        return chs_columns_depend_on_types(plan, batch) && !chs_can_select_columns(plan)
                   ? CHS_PROTECTED_BY_SCHEMA_QUERIES
                   : CHS_PROTECTED_BY_STATEMENT;
    if (chs_can_add_conditions(plan, batch)) return CHS_PROTECTED_BY_STATEMENT;
    return chs_can_add_type_header(plan, batch) ? CHS_PROTECTED_BY_HEADER
                                                : CHS_PROTECTED_BY_SCHEMA_QUERIES;
}

static chsink_status plan_insert(chs_insert_operation *operation, chs_session *session,
                                 chs_replica_monitor *monitor, chsink_error *error) {
    chs_insert_plan *plan = &operation->plan;
    int64_t locked_max_partitions = plan->settings->locked_max_partitions;
    /* Where the server does not count them, a batch may fill the whole window. */
    if (locked_max_partitions != CHS_UNSET)
        operation->table->max_partitions =
            locked_max_partitions > 0 ? locked_max_partitions : operation->path.window_parts;
    CHS_TRY(chs_replica_monitor_start(monitor, session, operation->table, &operation->path, error));
    plan->traits = operation->path.traits;
    plan->max_partitions =
        should_count_partitions(operation) ? operation->table->max_partitions : 0;
    plan->should_reuse_query_id = is_late_attempt_harmful(operation);
    plan->routing = &operation->path.routing;
    operation->protection = choose_type_protection(plan, operation->batch);
    if (operation->protection == CHS_PROTECTED_BY_HEADER && plan->mode == CHS_MODE_STORE)
        plan->traits |= CHS_INSERT_TYPE_HEADER;
    if (operation->protection != CHS_PROTECTED_BY_SCHEMA_QUERIES) return CHSINK_OK;
    CHS_TRY(chs_table_refresh_schema(operation->table, session, error));
    replace_schema(operation);
    return CHSINK_OK;
}

static bool exceeds_block_limits(const chs_insert_operation *operation) {
    const chs_batch *batch = operation->batch;
    const chs_settings *settings = operation->plan.settings;
    return chs_batch_is_raw(batch) && batch->row_count > 1 &&
           operation->plan.mode == CHS_MODE_STORE &&
           (batch->row_count > settings->max_raw_rows || batch->size > settings->max_raw_bytes);
}

static chsink_status send_request(chs_insert_operation *operation, chs_session *session,
                                  chs_replica_monitor *monitor, chsink_error *error) {
    chs_insert_plan *plan = &operation->plan;
    operation->deadline = (chs_deadline){0};
    if (plan->mode == CHS_MODE_STORE && chs_table_requires_ordered_inserts(operation->table))
        CHS_TRY(chs_deadline_start(operation->table, session, &operation->deadline, error));
    plan->deadline_seconds = operation->deadline.server_seconds;
    if ((plan->traits & CHS_INSERT_TYPE_HEADER) == 0)
        return chs_sender_send(operation->sender, plan, monitor, operation->batch, error);
    chs_batch copy = {0};
    chsink_status status = chs_add_type_header(operation->batch, &copy, error);
    if (status == CHSINK_OK)
        status = chs_sender_send(operation->sender, plan, monitor, &copy, error);
    chs_batch_free(&copy);
    return status;
}

/* After a failure, `plan->shard_index` is the number of inserts that succeeded. */
static chsink_status send_to_shards(chs_insert_operation *operation, chs_session *session,
                                    chs_replica_monitor *monitor, chsink_error *error) {
    chs_insert_plan *plan = &operation->plan;
    size_t insert_count = chs_selects_one_shard(plan) ? plan->routing->shard_count : 1;
    for (plan->shard_index = 0; plan->shard_index < insert_count; plan->shard_index++)
        CHS_TRY(send_request(operation, session, monitor, error));
    return CHSINK_OK;
}

static void report_missing_deadline(const chs_insert_operation *operation,
                                    const chs_session *session) {
    const chs_insert_plan *plan = &operation->plan;
    bool has_deadline =
        !chs_config_uses_async_inserts(chs_session_get_config(session)) &&
        (operation->sender->has_sent_raw_records ? chs_can_add_conditions(plan, operation->batch)
                                                 : chs_can_select_columns(plan));
    if (!has_deadline && chs_table_claim_warning(operation->table, CHS_WARNING_MISSING_DEADLINE))
        chs_log_warning(
            chs_session_get_report(session),
            "%s: an insert got no response, and could not carry a deadline. If a proxy still "
            "delivers it, it overwrites later rows. Give the table a deduplication window%s.",
            operation->table->qualified_name,
            operation->table->is_input_function_denied
                ? ", or run GRANT CREATE TEMPORARY TABLE ON *.* for the sink's user"
                : "");
}

chsink_status chs_send_attempt(chs_insert_operation *operation, chs_session *session,
                               chsink_error *error) {
    chs_sender *sender = operation->sender;
    chs_replica_monitor monitor;
    sender->unsent_result = NULL;
    CHS_TRY(plan_insert(operation, session, &monitor, error));
    if (exceeds_block_limits(operation)) {
        chs_session_set_failure(
            session, (chs_failure){.wrote_nothing = true, .cause = CHS_CAUSE_BLOCK_TOO_LARGE});
        return chs_fail(error, CHSINK_ERR_SERVER,
                        "The batch exceeds the block size that the user's profile locks.");
    }
    int64_t started_ms = chs_get_monotonic_ms();
    uint64_t request_count = sender->request_count;
    chsink_status status = send_to_shards(operation, session, &monitor, error);
    if (status == CHSINK_OK || sender->request_count == request_count ||
        operation->plan.mode != CHS_MODE_STORE)
        return status;
    const chs_failure *failure = chs_session_get_failure(session);
    bool wrote_nothing = failure->wrote_nothing;
    if (wrote_nothing && operation->plan.shard_index == 0) return status;
    chs_retry_mark_in_doubt(operation->retry, session, &operation->path, started_ms);
    operation->retry->should_skip_log_flush = monitor.has_seen_read_only;
    operation->retry->last_attempt.may_be_running =
        operation->plan.should_reuse_query_id && !wrote_nothing &&
        (error->server_code == 0 || error->server_code == CHS_CODE_QUERY_ID_IS_RUNNING);
    if (operation->retry->last_attempt.may_be_running) {
        operation->retry->last_attempt.deadline_ms = operation->deadline.local_ms;
        report_missing_deadline(operation, session);
    }
    if (failure->cause == CHS_CAUSE_UNKNOWN_COMMIT_STATUS)
        chs_report_possible_duplicate(chs_session_get_report(session), operation->table,
                                      operation->batch, operation->retry,
                                      "the replica lost Keeper during the commit, and shows its "
                                      "part until it has checked it");
    return status;
}
