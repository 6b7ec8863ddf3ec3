/*
 * An insert path is the set of tables that an insert reaches at one endpoint: the target table, a
 * Distributed table's shards, and materialized views with their targets. This module traverses it,
 * and derives its properties for deduplication and for the order of batches.
 */
#pragma once

#include "metadata/definition/table_definition.h"
#include "metadata/insert_path/part_layout.h"
#include "metadata/insert_path/shard_routing.h"
#include "metadata/settings/settings.h"

/* When the arrival order of batches decides which row a table keeps. Strictest first. */
typedef enum chs_order_scope {
    CHS_ORDER_ALWAYS,           /* also while nothing is known about the table */
    CHS_ORDER_UNLESS_VERSIONED, /* unless the sink fills the version column */
    CHS_ORDER_NEVER
} chs_order_scope;

/* How the sink detects that the endpoint's replica is read-only. */
typedef enum chs_replica_probe {
    CHS_PROBE_NONE,
    CHS_PROBE_SYSTEM_REPLICAS,
    CHS_PROBE_KEEPER_SESSION /* needs no grant */
} chs_replica_probe;

/*
 * Which definitions to check for changes after an insert, because a new view there could make the
 * token drop rows.
 */
typedef enum chs_recheck_scope {
    CHS_RECHECK_NOTHING, /* the insert has no token, or the server rejects it on such a path */
    CHS_RECHECK_SERVER,
    CHS_RECHECK_CLUSTER
} chs_recheck_scope;

typedef struct chs_insert_path {
    /* Equal at endpoints that share the deduplication log of the table, and of its views. */
    uint64_t table_identity;
    uint64_t view_identity;
    bool has_unverified_replicas; /* the user may not read system.replicas */
    bool has_mixed_servers;       /* a load balancer alternates between different identities */
    chs_replica_probe replica_probe;

    unsigned traits;                /* CHS_INSERT_* bits */
    bool has_deterministic_routing; /* a retry puts each row into the same shard and partition */
    bool deduplicates;              /* at least one table does */
    bool deduplicates_everywhere;
    bool can_lose_part_on_crash; /* a non-replicated server can keep a token but lose its part */
    bool has_partition_key;
    bool has_async_table; /* with async_insert in its own SETTINGS */
    bool has_buffer_table;
    int64_t window_parts;   /* the smallest deduplication window, or INT32_MAX */
    int64_t window_seconds; /* the smallest window in seconds, or INT32_MAX */

    chs_part_layout part_layout;

    chs_order_scope order_scope;
    char order_key[512]; /* rows that differ in these columns never replace each other; or "" */

    int shard_depth; /* the maximum number of Distributed tables that a row passes */
    /* A view reads another table. If that is a Distributed table, it adds to the depth. */
    bool has_table_reading_view;
    bool has_replicated_shards;
    bool has_unreadable_shards; /* the known path is only the Distributed table */
    chs_shard_routing routing;
    chs_recheck_scope recheck_scope;
    uint64_t change_query_hash;
    size_t server_query_size; /* the prefix of the change query that serves CHS_RECHECK_SERVER */

    char cluster[256];              /* the shards whose restarts count too, or "" */
    char table_names[600];          /* of all tables on the path, for messages */
    char token_hazard[1000];        /* why deduplication could drop rows, or "" */
    char exactly_once_errors[3000]; /* why exactly-once cannot hold, with the fixes, or "" */
} chs_insert_path;

/*
 * One attempt, at the session's endpoint. Tables that the user may not see count as unsafe.
 * `should_sample_servers` opens additional connections to detect a load balancer. Appends to
 * `change_query` a SELECT that returns a row once the path has changed.
 */
chsink_status chs_insert_path_load(chs_session *session, const char *database, const char *table,
                                   bool should_sample_servers, chs_insert_path *path,
                                   chs_buffer *change_query, chsink_error *error);

/* Whether each replica of a shard stores its own copy of a row, and then replicates that. */
static inline bool chs_insert_path_has_replica_duplication(const chs_insert_path *path) {
    return path->has_replicated_shards && path->routing.writes_each_replica &&
           (path->traits & CHS_INSERT_NOT_DEDUPLICATED) != 0;
}

#define CHS_REPLICA_DUPLICATION_MESSAGE                                                            \
    "%s is written without deduplication, and its cluster sends rows to each replica of a "        \
    "Replicated table, which stores them once for each. Set internal_replication to true in the "  \
    "cluster %s.%s"

/* The prefix of a `token_hazard`. The unmet requirement follows it. */
#define CHS_RESHARDING_HAZARD                                                                      \
    "each shard forwards rows to another Distributed table under the same token. A token for "     \
    "each shard needs "
#define CHS_RAW_RESHARDING_HAZARD                                                                  \
    CHS_RESHARDING_HAZARD "RowBinary, typed rows and no EPHEMERAL default that reads columns, or " \
                          "a Distributed table without DEFAULT columns"
