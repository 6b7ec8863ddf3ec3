/*
 * Fails over from a read-only replica within seconds, although the server retries for minutes.
 *
 * insert_keeper_max_retries=0 would do that too. But a replica that loses Keeper in mid-commit then
 * publishes its part without the token, and shows the retried rows twice for five minutes. So the
 * server keeps retrying, and the sink abandons the request and resends it under the same token.
 */
#pragma once

#include "metadata/catalog.h"

/* For one attempt at one insert. */
typedef struct chs_replica_monitor {
    chs_session *session;
    const chs_table *table;
    chs_replica_probe probe;
    bool has_shards;
    bool has_seen_read_only;
} chs_replica_monitor;

/*
 * Before the insert. Fails with CHSINK_ERR_UNAVAILABLE if the endpoint is still read-only, and may
 * add to the path's traits.
 */
chsink_status chs_replica_monitor_start(chs_replica_monitor *monitor, chs_session *session,
                                        const chs_table *table, chs_insert_path *path,
                                        chsink_error *error);

/* The request's `should_abandon` callback, with the monitor as its context. */
bool chs_replica_monitor_should_abandon(void *context);
