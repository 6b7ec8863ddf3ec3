/*
 * Deduplication tokens for a sharded insert path. A shard drops any block whose token it knows, so
 * the token depends on the cluster's layout.
 *
 * Where shards forward rows to a second Distributed table (resharding), each shard gets its own
 * token and its own insert, whose WHERE selects that shard's rows. The server still evaluates the
 * sharding key and routes the rows.
 */
#pragma once

#include "base/token.h"
#include "format/native/schema.h"
#include "metadata/definition/table_definition.h"

enum { CHS_MAX_ROUTED_SHARDS = 128 };

typedef struct chs_shard_routing {
    uint64_t layout_hash; /* of the weights and all sharding keys; 0 sends the batch's own token */
    bool writes_each_replica; /* a shard has several replicas, and no internal_replication */

    size_t shard_count; /* 0: one insert and one token serve all shards */
    uint32_t weights[CHS_MAX_ROUTED_SHARDS];
    char key[500];         /* as SQL */
    char key_columns[300]; /* quoted, and separated by commas */
    uint64_t hash;         /* differs if a row could go to another shard */
} chs_shard_routing;

/* One attempt. Adds the Distributed table `table` to `layout_hash` and `writes_each_replica`. */
chsink_status chs_shard_routing_add_layout(chs_session *session, const chs_definition *table,
                                           chs_shard_routing *routing, chsink_error *error);

/*
 * One attempt. If the rows of the Distributed table `table` cannot be selected by shard, leaves
 * `shard_count` at 0 and sets `*unsupported_reason` to a static string that completes
 * CHS_RESHARDING_HAZARD.
 */
chsink_status chs_shard_routing_load(chs_session *session, const chs_definition *table,
                                     chs_shard_routing *routing, const char **unsupported_reason,
                                     chsink_error *error);

/* Appends a SELECT that returns a row if the cluster no longer has the weights of `routing`. */
void chs_shard_routing_append_change_query(const chs_shard_routing *routing, const char *cluster,
                                           chs_buffer *sql);

/* Appends a condition over the input columns `names` that holds for the rows of one shard. */
void chs_shard_routing_append_condition(const chs_shard_routing *routing, size_t shard_index,
                                        const chs_schema *schema, const chs_string_list *names,
                                        chs_buffer *sql);

/* The token that is sent for a batch with `token`. `shard_index` is 0 if `shard_count` is. */
chs_token chs_shard_routing_get_token(const chs_shard_routing *routing, size_t shard_index,
                                      const chs_token *token);
