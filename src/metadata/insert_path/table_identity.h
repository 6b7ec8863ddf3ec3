/* Detects whether two endpoints, or two connections to one, share a table's deduplication log. */
#pragma once

#include "metadata/definition/table_definition.h"

/* These samples miss a load balancer that picks one of two servers at random 1 time in 128. */
enum { CHS_BALANCER_SAMPLE_COUNT = 8 };

typedef struct chs_table_identity {
    uint64_t hash;              /* equal where the log is shared */
    bool is_unverified_replica; /* system.replicas is unreadable, so `hash` differs by replica */
    bool has_mixed_servers;     /* the samples differed */
} chs_table_identity;

/*
 * One attempt, for a MergeTree table. With `should_sample_servers`, it repeats the query on several
 * new connections.
 */
chsink_status chs_table_identity_load(chs_session *session, const chs_definition *table,
                                      bool should_sample_servers, chs_table_identity *identity,
                                      chsink_error *error);
