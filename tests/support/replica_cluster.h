/*
 * ZooKeeper and shards of two replicas, shared by the tests of one program. Replicas 0 and 1 are
 * the first shard, 2 and 3 the second. The ClickHouse cluster `shards` has that layout. Besides
 * `default` there are the users `inserter` and `scanner`, with only INSERT or SELECT on the tests'
 * tables.
 */
#pragma once

#include "support/delivery.h"
#include "support/private_server.h"
#include "support/tcp_relay.h"
#include "support/zookeeper.h"

enum { MAX_REPLICA_COUNT = 4 };

typedef struct replica_cluster {
    zookeeper keeper;
    size_t replica_count;
    private_server replicas[MAX_REPLICA_COUNT];
    tcp_relay *keeper_relays[MAX_REPLICA_COUNT]; /* each replica's connection to ZooKeeper */
} replica_cluster;

extern replica_cluster cluster;

/* For cmocka's group setup and teardown. */
void replica_cluster_start(size_t replica_count);
int replica_cluster_stop(void **state);

/* Used instead of fixture_teardown: first reverts the test's faults. */
int replica_cluster_teardown_test(void **state);

#define REPLICA_TEST(test)                                                                         \
    cmocka_unit_test_setup_teardown(test, fixture_setup, replica_cluster_teardown_test)
#define REPLICA_TEST_BOTH_GUARANTEES(test) TEST_BOTH_GUARANTEES(test, replica_cluster_teardown_test)

/* Restarts what was killed, resumes what was paused, reconnects ZooKeeper, disables the failpoints,
 * and waits until every replica is writable and no insert runs. */
void replica_cluster_recover(void);

/* Runs a statement on each replica, and leaves run_sql pointed at replica 0. */
void run_on_all_replicas(const char *statement);
/* Creates `name (n Int64)` as a ReplicatedMergeTree on each replica. */
void create_replicated_table(const char *name);

/* Disconnects a replica from ZooKeeper, and waits until its tables are read-only. */
void make_replica_read_only(size_t replica_index);

/* Sleeps for COMMIT_DELAY_MS after the part is on disk and before it is committed to ZooKeeper. */
#define DELAY_BEFORE_COMMIT "rmt_delay_commit_part"
enum { COMMIT_DELAY_MS = 5000 };
/* Loses ZooKeeper's response to one commit. */
#define LOSE_COMMIT_RESPONSE "replicated_merge_tree_commit_zk_fail_after_op"
/* Fails each attempt to find out whether such a commit was applied. */
#define FAIL_COMMIT_RECOVERY "replicated_merge_tree_commit_zk_fail_when_recovering_from_hw_fault"
void set_failpoint(size_t replica_index, const char *name, bool is_enabled);

/* Whether an insert has renamed its part and has not yet made it visible. */
bool has_uncommitted_part(size_t replica_index);

/* Runs a query that returns one number on a replica. */
long query_replica(size_t replica_index, const char *query);

/* Recovers the cluster, and checks that the union of the replicas' table `name` holds each of 0 to
 * row_count - 1 once. The replicas never fetch each other's parts. */
void assert_replicated_rows(const char *name, long row_count);
