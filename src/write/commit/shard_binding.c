#include "write/commit/shard_binding.h"

static bool was_bound(const chs_job *job) {
    return chs_string_list_get_count(&job->batch.shard_identity) > 0;
}

static bool has_original_shard(const chs_job *job) {
    return job->destination != NULL &&
           chs_is_same_shard(&job->destination->identity, &job->batch.shard_identity);
}

chsink_status chs_bind_staged_job(chs_runtime *runtime, chs_job *job, chsink_error *error) {
    if (!was_bound(job) || runtime->config->routing_mode != CHS_ROUTING_CLIENT) return CHSINK_OK;
    CHS_TRY(chs_route_cache_get(runtime->routes, job->table, &job->routes, error));
    const chs_route *route = chs_table_routes_get_current(job->routes);
    if (route != NULL)
        job->destination = chs_route_find_destination(route, &job->batch.shard_identity);
    if (has_original_shard(job)) return CHSINK_OK;
    /* The writer may have known a newer topology than this sink. */
    CHS_TRY(chs_runtime_load_route(runtime, job->routes, error));
    job->destination = chs_route_find_destination(chs_table_routes_get_current(job->routes),
                                                  &job->batch.shard_identity);
    return CHSINK_OK;
}

void chs_report_moved_job(chs_runtime *runtime, chs_job *job) {
    if (!was_bound(job) || has_original_shard(job)) return;
    const char *reason = job->routes == NULL        ? "sink.shard-routing is server"
                         : job->destination == NULL ? "its shard has left the cluster"
                                                    : "its shard has other replicas now";
    if (job->destination == NULL && chs_table_claim_warning(job->table, CHS_WARNING_UNBOUND_BATCH))
        chs_log_warning(&runtime->report,
                        "%s: a batch that was staged for shard %s goes through the Distributed "
                        "table, because %s.",
                        job->table->qualified_name,
                        chs_string_list_get(&job->batch.shard_identity, 0), reason);
    if (chs_retry_is_in_doubt(&job->retry))
        chs_report_possible_duplicate(&runtime->report, job->table, &job->batch, &job->retry,
                                      reason);
}
