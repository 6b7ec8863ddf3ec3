#include "support/server_pair.h"

#include <stdio.h>

#include "support/fixture.h"

private_server servers[2];

#define LOOPBACK_ONLY "<networks><ip>127.0.0.1</ip></networks>"
#define REPLICA "<replica><host>127.0.0.1</host><port>%d</port></replica>"
#define LOCK(setting) "<" #setting "><readonly/></" #setting ">"
/* A user with the profile of the same name. */
#define USER(name) "<" #name "><password/><profile>" #name "</profile>" LOOPBACK_ONLY "</" #name ">"

// clang-format off
static const char users_xml[] =
    "<clickhouse><quotas><default/></quotas><profiles><default/>"
    "<old><compatibility>23.3</compatibility><async_insert>1</async_insert>"
    "<wait_for_async_insert>0</wait_for_async_insert><insert_deduplicate>0</insert_deduplicate>"
    "<input_format_allow_errors_num>9</input_format_allow_errors_num>"
    "<max_insert_block_size>2</max_insert_block_size><limit>2</limit></old>"
    "<strict><input_format_allow_errors_num>9</input_format_allow_errors_num><constraints>"
    LOCK(input_format_allow_errors_num) "</constraints></strict>"
    "<locked><max_insert_block_size>50</max_insert_block_size><constraints>"
    LOCK(max_partitions_per_insert_block) LOCK(max_insert_block_size) LOCK(async_insert)
    LOCK(min_insert_block_size_rows) LOCK(distributed_foreground_insert)
    LOCK(input_format_parallel_parsing) LOCK(input_format_null_as_default)
    "<min_insert_block_size_bytes><max>1000000000</max></min_insert_block_size_bytes>"
    "</constraints></locked>"
    "<converting><constraints>" LOCK(input_format_native_allow_types_conversion)
    "</constraints></converting>"
    "<unlimited><constraints>" LOCK(insert_shard_id) LOCK(max_distributed_depth)
    "</constraints></unlimited>"
    "<fireandforget><async_insert>1</async_insert><wait_for_async_insert>0</wait_for_async_insert>"
    "<constraints>" LOCK(async_insert) LOCK(wait_for_async_insert) LOCK(async_insert_max_data_size)
    "</constraints></fireandforget>"
    "<readonly><readonly>1</readonly></readonly><limited><limit>2</limit></limited>"
    "<partial><readonly>1</readonly><timeout_overflow_mode>break</timeout_overflow_mode></partial>"
    "</profiles><users>"
    "<default><password/>" LOOPBACK_ONLY "</default>"
    "<inserter><password> p:ä&amp;%0A\"\\ </password><profile>old</profile>" LOOPBACK_ONLY
    "<grants><query>GRANT INSERT ON *.*</query></grants></inserter>"
    "<reader><password/>" LOOPBACK_ONLY "<grants><query>GRANT SELECT ON *.*</query></grants></reader>"
    USER(strict) USER(locked) USER(converting) USER(unlimited) USER(fireandforget)
    USER(readonly) USER(limited) USER(partial)
    "</users></clickhouse>";
// clang-format on

static const char function_config_xml[] =
    "<clickhouse><user_defined_executable_functions_config>functions.xml"
    "</user_defined_executable_functions_config></clickhouse>";

/* pickShard(n) returns a random number. */
static const char functions_xml[] =
    "<functions><function><type>executable</type><name>pickShard</name>"
    "<return_type>UInt8</return_type><argument><type>Int64</type></argument>"
    "<format>TabSeparated</format><execute_direct>0</execute_direct>"
    "<command>awk '{ print int(rand() * 2) }'</command></function></functions>";

int start_servers(void **state) {
    (void)state;
    char cluster_xml[1024];
    private_server_init(&servers[0]);
    private_server_init(&servers[1]);
    (void)snprintf(cluster_xml, sizeof cluster_xml,
                   "<clickhouse><macros><cluster>weighted</cluster></macros><remote_servers><pair>"
                   "<shard>" REPLICA "</shard><shard>" REPLICA "</shard>"
                   "</pair><weighted>"
                   "<shard><weight>3</weight>" REPLICA "</shard>"
                   "<shard><weight>4</weight>" REPLICA "</shard>"
                   "</weighted></remote_servers></clickhouse>",
                   servers[0].tcp_port, servers[1].tcp_port, servers[0].tcp_port,
                   servers[1].tcp_port);
    server_setup(state);
    for (size_t i = 0; i < 2; i++) {
        private_server_write_file(&servers[i], "users.xml", users_xml);
        private_server_write_file(&servers[i], "config.d/cluster.xml", cluster_xml);
        private_server_write_file(&servers[i], "config.d/functions.xml", function_config_xml);
        private_server_write_file(&servers[i], "functions.xml", functions_xml);
        private_server_start(&servers[i]);
    }
    return server_teardown(state);
}

int stop_servers(void **state) {
    (void)state;
    private_server_remove(&servers[0]);
    private_server_remove(&servers[1]);
    return 0;
}

void create_table_on_both_servers(const char *name, const char *definition) {
    for (size_t i = 2; i-- > 0;) {
        server_switch_to(servers[i].url);
        run_sql("CREATE OR REPLACE TABLE %s %s", name, definition);
    }
}

void create_sharded_table(const char *sharding_key) {
    char definition[200];
    (void)snprintf(definition, sizeof definition,
                   "(n Int64) ENGINE = Distributed(pair, currentDatabase(), shard, %s)",
                   sharding_key);
    create_table_on_both_servers(
        "shard", "(n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    create_table_on_both_servers("t", definition);
}
