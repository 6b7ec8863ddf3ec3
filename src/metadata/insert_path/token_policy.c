#include "metadata/insert_path/token_policy.h"

#include <stdio.h>

/* With a token for each shard, the batch is uploaded and parsed once for each. */
enum { MAX_AT_LEAST_ONCE_ROUTED_SHARDS = 8 };

/* `reason` is prepended, because `exactly_once_errors` may already be full. */
static void disable_deduplication(chs_insert_path *path, const char *prefix, const char *reason) {
    char errors[sizeof path->exactly_once_errors];
    size_t size = strlen(reason);
    (void)snprintf(errors, sizeof errors, " %.100s%.1000s%s%.1800s", prefix, reason,
                   size > 0 && reason[size - 1] == '.' ? "" : ".", path->exactly_once_errors);
    memcpy(path->exactly_once_errors, errors, sizeof errors);
    path->traits &= ~(unsigned)(CHS_INSERT_DEDUPLICATED | CHS_INSERT_DEPTH_LIMITS);
    path->traits |= CHS_INSERT_NOT_DEDUPLICATED;
    path->deduplicates = path->deduplicates_everywhere = path->can_lose_part_on_crash = false;
    path->routing = (chs_shard_routing){.writes_each_replica = path->routing.writes_each_replica};
    path->recheck_scope = CHS_RECHECK_NOTHING;
}

void chs_insert_path_set_token_hazard(chs_insert_path *path, const char *hazard) {
    if (hazard != path->token_hazard)
        (void)snprintf(path->token_hazard, sizeof path->token_hazard, "%s", hazard);
    disable_deduplication(path, "Deduplication could drop rows: ", hazard);
}

/*
 * A view can be added at any moment. The server rejects the insert, before it writes there, if that
 * makes rows pass more Distributed tables. Only a query finds a second path to the same shards.
 */
static void guard_against_new_views(chs_insert_path *path, const chs_settings *settings) {
    unsigned depth_limit_trait = (unsigned)CHS_INSERT_DEPTH_0 << path->shard_depth;
    bool has_limit = chs_settings_supports_trait(settings, depth_limit_trait) &&
                     (path->shard_depth == 0 || !path->has_table_reading_view);
    if (has_limit) path->traits |= depth_limit_trait;
    if (has_limit && path->shard_depth == 0)
        path->recheck_scope = CHS_RECHECK_NOTHING;
    else if (has_limit && path->shard_depth == 1)
        path->recheck_scope = CHS_RECHECK_SERVER;
    else
        path->recheck_scope = CHS_RECHECK_CLUSTER;
}

/* Returns why a path that needs a token for each shard cannot use them, or NULL. */
static const char *find_routing_hazard(const chs_insert_path *path, const chs_settings *settings,
                                       bool is_exactly_once) {
    chsink_error error;
    if (path->routing.shard_count == 0) return NULL;
    if (!path->deduplicates) return CHS_RESHARDING_HAZARD "a deduplication window";
    if (!path->has_deterministic_routing) return CHS_RESHARDING_HAZARD "deterministic keys";
    if (!is_exactly_once && path->routing.shard_count > MAX_AT_LEAST_ONCE_ROUTED_SHARDS)
        return CHS_RESHARDING_HAZARD "exactly-once, or a cluster of at most 8 shards";
    unsigned traits = path->traits | CHS_INSERT_DEDUPLICATED | CHS_INSERT_SELECT;
    return chs_settings_check_traits(settings, traits, &error) == CHSINK_OK ? NULL
                                                                            : CHS_RESHARDING_HAZARD
               "settings for INSERT SELECT that the user's profile locks";
}

/*
 * Without internal_replication, only a token keeps replicas from storing a copy each. It cannot
 * drop rows if each retry has a new one, and the server rejects shards that reshard.
 */
static void use_single_use_tokens(chs_insert_path *path, const chs_settings *settings) {
    unsigned traits = (path->traits & ~(unsigned)CHS_INSERT_NOT_DEDUPLICATED) |
                      CHS_INSERT_DEDUPLICATED | CHS_INSERT_DEPTH_1;
    chsink_error error;
    if (path->has_table_reading_view || (traits & CHS_INSERT_QUEUED) != 0 ||
        !chs_settings_supports_trait(settings, CHS_INSERT_DEPTH_1) ||
        chs_settings_check_traits(settings, traits, &error) != CHSINK_OK)
        return;
    path->traits = traits;
    path->recheck_scope = CHS_RECHECK_SERVER;
}

void chs_insert_path_apply_settings(chs_insert_path *path, const chs_settings *settings,
                                    bool is_exactly_once) {
    /* async_insert_max_data_size does not keep a shard from queueing the block it receives. */
    if ((settings->requests_async_inserts || path->has_async_table) &&
        (!settings->bypasses_async_queue || (path->traits & CHS_INSERT_SHARDS) != 0))
        path->traits |= CHS_INSERT_QUEUED;
    const char *hazard = path->token_hazard[0] != '\0'
                             ? path->token_hazard
                             : find_routing_hazard(path, settings, is_exactly_once);
    chsink_error error;
    if (hazard != NULL) {
        chs_insert_path_set_token_hazard(path, hazard);
        if (path->has_unreadable_shards) use_single_use_tokens(path, settings);
    } else if ((path->traits & CHS_INSERT_QUEUED) != 0) {
        disable_deduplication(path, "",
                              "Its inserts are asynchronous. Set async_insert = 0 in the user's "
                              "profile and in the table's SETTINGS.");
    } else if (chs_settings_check_traits(settings, path->traits | CHS_INSERT_DEDUPLICATED,
                                         &error) != CHSINK_OK) {
        disable_deduplication(path, "", error.message);
    } else {
        path->traits |= CHS_INSERT_DEDUPLICATED;
        guard_against_new_views(path, settings);
    }
}
