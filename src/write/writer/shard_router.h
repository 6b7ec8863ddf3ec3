/*
 * sink.shard-routing=client: binds each batch of a stream to the shard that the server would pick.
 * Rows are assigned while they are grouped (grouping.h), or else when their raw batch is sealed
 * (raw_shards.h).
 */
#pragma once

#include "write/insert/job.h"

/* A zero-initialized one leaves the routing to the server. */
typedef struct chs_shard_router {
    chs_table_routes *routes;
    const chs_route *route; /* the one in use; NULL while rows go through the Distributed table */

    /*
     * Indexed by the id that open rows carry. A shard keeps its id when the route changes, so its
     * rows keep their order. The id 0 is the Distributed table.
     */
    CHS_VECTOR(const chs_destination *) destinations;
    chs_u32_vector ids_by_shard; /* for `route` */

    /* Without a key, rows get this id until a batch with it is sealed. 0 selects the next. */
    uint32_t random_id;
    uint64_t random_phase;

    bool has_logged_fallback;
} chs_shard_router;

/*
 * One attempt. Loads the route, and refuses a table that the sink cannot route exactly. Leaves
 * `routes` NULL if the stream writes to its own table.
 */
chsink_status chs_shard_router_open(chsink_stream *stream, chs_session *session,
                                    const chsink_stream_options *options, chsink_error *error);
/* Call it once the stream is open. Checks each shard's local table, and starts routing. */
chsink_status chs_shard_router_start(chsink_stream *stream, const chsink_stream_options *options,
                                     chsink_error *error);
void chs_shard_router_free(chs_shard_router *router);

/* Switches to the table's latest route. Call it before assigning rows. */
chsink_status chs_shard_router_update(chsink_stream *stream, chsink_error *error);

/* The id of the shard at `position` / 2^64 of the total weight. Requires a route. */
uint32_t chs_shard_router_get_id_at(const chs_shard_router *router, uint64_t position);

/* Writes the destination id of each row of `rows`. Without a key, `rows.block` may be NULL. */
chsink_status chs_shard_router_assign_rows(chsink_stream *stream, chs_row_range rows, uint32_t *ids,
                                           chsink_error *error);

/* Warns, once for each route, that rows go through the Distributed table. */
void chs_shard_router_log_fallback(chsink_stream *stream, const char *reason);
/* The same beside rows that go to shards. Fails if that could reorder them. */
chsink_status chs_shard_router_fall_back(chsink_stream *stream, const char *reason,
                                         chsink_error *error);

void chs_shard_router_bind_job(chs_shard_router *router, chs_job *job, uint32_t id);
