/*
 * A route is a snapshot of how a Distributed table assigns rows to shards, with a verified client
 * for each shard's local table. It is immutable, so threads may share it.
 */
#pragma once

#include "format/expression/key_expression.h"
#include "metadata/shards/shard_client.h"
#include "metadata/shards/topology.h"

/* A local table at a set of endpoints, any one of which may take an insert. */
typedef struct chs_local_table {
    chs_client *client;
    chs_table *table;
} chs_local_table;

/* Where the batches of one shard go. */
typedef struct chs_destination {
    const struct chs_route *route;
    /* Each gets every batch. There is one, unless the sink must write each replica itself. */
    chs_local_table *copies;
    size_t copy_count;
    /*
     * What a staged batch stores to find its shard again: the position, such as "2/3" for the
     * second of three shards, and then "database@host:port" for each replica.
     */
    chs_string_list identity;
} chs_destination;

typedef struct chs_route {
    struct chs_route *next;        /* for the cache */
    chs_schema *schema;            /* of the Distributed table */
    uint64_t hash;                 /* of its definition and the topology */
    chs_topology topology;         /* has no shards if the table is not a Distributed table */
    chs_destination *destinations; /* one for each shard */
    chs_key_expression *key;       /* NULL if any shard may take a row, as with rand() */
    /* Why writing to the local tables would differ from writing to this one; else "". */
    char unsupported_reason[800];
} chs_route;

static inline bool chs_route_is_supported(const chs_route *route) {
    return route->unsupported_reason[0] == '\0';
}

/*
 * One attempt. Reads the definition and the topology of `table`. Sets `*route` to an equal one
 * from the list `known_routes`, or else to a new one, which the caller owns. Unless a supported
 * route is still current, this needs a reachable replica of each shard.
 */
chsink_status chs_route_load(chs_table *table, chs_session *session, chs_shard_clients *clients,
                             chs_route *known_routes, chs_route **route, bool *is_new,
                             chsink_error *error);
void chs_route_free(chs_route *route); /* accepts NULL */

/*
 * Writes the index of each row's shard. Requires a supported route with a key. The indexes are
 * valid only if `*inexact_source`, as in chs_key_expression_evaluate, is NULL.
 */
chsink_status chs_route_select_shards(const chs_route *route, chs_row_range rows,
                                      uint32_t *shard_indexes, const char **inexact_source,
                                      chsink_error *error);

/* Whether two identities have a replica in common. */
bool chs_is_same_shard(const chs_string_list *first, const chs_string_list *second);

/*
 * The destination that shares a replica with `identity`, or else has its position. Returns NULL if
 * the shard has left the cluster.
 */
const chs_destination *chs_route_find_destination(const chs_route *route,
                                                  const chs_string_list *identity);

/* False while all endpoints of one of its copies are in their backoff. */
bool chs_destination_is_available(const chs_destination *destination);

/* Passes what the sink knows about the rows of the Distributed `table` to the local tables. */
void chs_destination_inherit_flags(const chs_destination *destination, const chs_table *table);
