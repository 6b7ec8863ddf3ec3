/* The shards behind a Distributed table: their weights, local tables and HTTP endpoints. */
#pragma once

#include "base/arena.h"
#include "metadata/definition/table_definition.h"

typedef struct chs_shard {
    uint64_t end_slot;    /* the sum of the weights up to and including this shard's */
    const char *database; /* of the local table */
    bool has_internal_replication;
    chs_string_list addresses; /* each replica's native host:port, from system.clusters */
    chs_string_list urls;      /* from sink.shard-urls, or else derived from `url` */
} chs_shard;

/* Owns all of its strings. */
typedef struct chs_topology {
    const char *cluster; /* with its macro expanded */
    const char *table;   /* the name of the local table */
    chs_shard *shards;   /* in the order of shard_num */
    size_t shard_count;
    uint64_t hash; /* changes with any of the above */
    chs_arena arena;
} chs_topology;

/*
 * One attempt. `table` is a Distributed table. Returns CHSINK_ERR_CONFIG if the user cannot read
 * the cluster, or if its shards have no distinct endpoints. Free `topology` after a failure too.
 */
chsink_status chs_topology_load(chs_session *session, const chs_definition *table,
                                chs_topology *topology, chsink_error *error);
void chs_topology_free(chs_topology *topology);

static inline uint64_t chs_topology_get_total_weight(const chs_topology *topology) {
    return topology->shards[topology->shard_count - 1].end_slot;
}

/* The index of the shard that owns `slot`. Each owns as many consecutive slots as its weight. */
static inline size_t chs_topology_find_slot_owner(const chs_topology *topology, uint64_t slot) {
    size_t first = 0;
    /* The comparison is unpredictable, so the search has no branch on it. */
    for (size_t count = topology->shard_count; count > 1; count -= count / 2)
        first += topology->shards[first + count / 2 - 1].end_slot <= slot ? count / 2 : 0;
    return first;
}

/*
 * The index of the shard for a sign-extended `key` of `key_width` bytes. The server extends a
 * narrow key to 32 bits, and takes the bits as unsigned. The total weight must not be 0.
 */
static inline size_t chs_topology_select_shard(const chs_topology *topology, uint64_t key,
                                               size_t key_width) {
    uint64_t bits = key_width == sizeof key ? key : (uint32_t)key;
    return chs_topology_find_slot_owner(topology, bits % chs_topology_get_total_weight(topology));
}

/*
 * One attempt. Returns CHSINK_ERR_CONFIG if the server at the session's endpoint knows itself as a
 * member of `cluster`, but not of the shard `shard_index`.
 */
chsink_status chs_check_shard_membership(chs_session *session, const char *cluster,
                                         size_t shard_index, chsink_error *error);

/* Appends an expression for the name in system.clusters. `cluster` may be a macro. */
void chs_append_cluster_name(const char *cluster, chs_buffer *sql);

/* Appends a Distributed table's sharding key as SQL; nothing if it has none. */
void chs_append_sharding_key(const chs_definition *table, chs_buffer *sql);
