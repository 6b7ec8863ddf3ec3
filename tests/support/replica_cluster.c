#include "support/replica_cluster.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

enum { STATE_TIMEOUT_MS = 30000 };

replica_cluster cluster;

static const char users_xml[] = "<clickhouse><users><inserter><password/>"
                                "<networks><ip>127.0.0.1</ip></networks>"
                                "<grants><query>GRANT INSERT ON *.*</query></grants>"
                                "</inserter><scanner><password/>"
                                "<networks><ip>127.0.0.1</ip></networks>"
                                "<grants><query>GRANT SELECT ON chsink_test_*.*</query></grants>"
                                "</scanner></users></clickhouse>";

static void append_cluster_definition(chs_buffer *xml, const char *name, size_t replicas_per_shard,
                                      bool has_internal_replication) {
    chs_buffer_printf(xml, "<%s>", name);
    for (size_t i = 0; i < cluster.replica_count; i++) {
        if (i % replicas_per_shard == 0)
            chs_buffer_printf(xml, "<shard><internal_replication>%d</internal_replication>",
                              has_internal_replication);
        chs_buffer_printf(xml, "<replica><host>127.0.0.1</host><port>%d</port></replica>",
                          cluster.replicas[i].tcp_port);
        if ((i + 1) % replicas_per_shard == 0) chs_buffer_append_string(xml, "</shard>");
    }
    chs_buffer_printf(xml, "</%s>", name);
}

static void configure_replica(size_t replica_index) {
    chs_buffer xml = {0};
    chs_buffer_printf(&xml, "<clickhouse><macros><shard>%zu</shard></macros><remote_servers>",
                      replica_index / 2);
    append_cluster_definition(&xml, "shards", 2, true);
    append_cluster_definition(&xml, "each_replica", 2, false);
    append_cluster_definition(&xml, "all_replicas", 1, true);
    chs_buffer_append_string(&xml, "</remote_servers></clickhouse>");
    private_server_write_file(&cluster.replicas[replica_index], "config.d/cluster.xml",
                              chs_buffer_get_string(&xml));
    private_server_write_file(&cluster.replicas[replica_index], "users.d/inserter.xml", users_xml);
    chs_buffer_free(&xml);
    cluster.keeper_relays[replica_index] = tcp_relay_start(cluster.keeper.port);
    cluster.replicas[replica_index].keeper_port =
        tcp_relay_get_port(cluster.keeper_relays[replica_index]);
}

static void start_stopped_processes(void) {
    if (cluster.keeper.process == 0) zookeeper_start(&cluster.keeper);
    for (size_t i = 0; i < cluster.replica_count; i++) {
        tcp_relay_set_connected(cluster.keeper_relays[i], true);
        if (cluster.replicas[i].process == 0) private_server_launch(&cluster.replicas[i]);
        kill(cluster.replicas[i].process, SIGCONT);
    }
    for (size_t i = 0; i < cluster.replica_count; i++)
        private_server_wait_until_ready(&cluster.replicas[i]);
}

void replica_cluster_start(size_t replica_count) {
    cluster.replica_count = replica_count;
    zookeeper_init(&cluster.keeper);
    for (size_t i = 0; i < replica_count; i++) private_server_init(&cluster.replicas[i]);
    for (size_t i = 0; i < replica_count; i++) configure_replica(i);
    start_stopped_processes();
}

int replica_cluster_stop(void **state) {
    (void)state;
    for (size_t i = 0; i < cluster.replica_count; i++) {
        private_server_remove(&cluster.replicas[i]);
        tcp_relay_stop(cluster.keeper_relays[i]);
    }
    zookeeper_remove(&cluster.keeper);
    return 0;
}

long query_replica(size_t replica_index, const char *query) {
    server_switch_to(cluster.replicas[replica_index].url);
    return strtol(run_sql("%s", query), NULL, 10);
}

bool has_uncommitted_part(size_t replica_index) {
    return query_replica(replica_index,
                         "SELECT count() FROM system.parts WHERE _state = 'PreActive'") > 0;
}

static void wait_for_result(size_t replica_index, const char *query, long expected) {
    int64_t deadline_ms = chs_get_monotonic_ms() + STATE_TIMEOUT_MS;
    while (query_replica(replica_index, query) != expected) {
        if (chs_get_monotonic_ms() > deadline_ms)
            fail_msg("On replica %zu, %s did not return %ld within %d ms.", replica_index, query,
                     expected, STATE_TIMEOUT_MS);
        usleep(50000);
    }
}

void set_failpoint(size_t replica_index, const char *name, bool is_enabled) {
    server_switch_to(cluster.replicas[replica_index].url);
    run_sql("SYSTEM %s FAILPOINT %s", is_enabled ? "ENABLE" : "DISABLE", name);
}

void replica_cluster_recover(void) {
    start_stopped_processes();
    for (size_t i = 0; i < cluster.replica_count; i++) {
        set_failpoint(i, DELAY_BEFORE_COMMIT, false);
        set_failpoint(i, LOSE_COMMIT_RESPONSE, false);
        set_failpoint(i, FAIL_COMMIT_RECOVERY, false);
    }
    for (size_t i = cluster.replica_count; i-- > 0;) {
        wait_for_result(i, "SELECT countIf(is_readonly OR is_session_expired) FROM system.replicas",
                        0);
        wait_for_result(i, "SELECT countIf(query_kind = 'Insert') FROM system.processes", 0);
    }
}

int replica_cluster_teardown_test(void **state) {
    close_sink();
    replica_cluster_recover();
    /* Fewer tables restart faster. */
    for (size_t i = 0; i < cluster.replica_count; i++) {
        server_switch_to(cluster.replicas[i].url);
        run_sql("DROP DATABASE %s SYNC", server_get_database());
    }
    return fixture_teardown(state);
}

void run_on_all_replicas(const char *statement) {
    for (size_t i = cluster.replica_count; i-- > 0;) {
        server_switch_to(cluster.replicas[i].url);
        run_sql("%s", statement);
    }
}

void create_replicated_table(const char *name) {
    char statement[256];
    (void)snprintf(statement, sizeof statement,
                   "CREATE TABLE %s (n Int64) ENGINE = ReplicatedMergeTree("
                   "'/{database}/{shard}/{table}', '{replica}') ORDER BY n",
                   name);
    run_on_all_replicas(statement);
}

void make_replica_read_only(size_t replica_index) {
    tcp_relay_set_connected(cluster.keeper_relays[replica_index], false);
    wait_for_result(replica_index, "SELECT min(is_readonly) FROM system.replicas", 1);
}

void assert_replicated_rows(const char *name, long row_count) {
    char source[128];
    (void)snprintf(source, sizeof source, "cluster(all_replicas, currentDatabase(), %s)", name);
    replica_cluster_recover();
    assert_numbers(source, row_count);
}
