/* Two private servers, which are the shards of the cluster `pair` and have restricted users. */
#pragma once

#include "support/private_server.h"

extern private_server servers[2];

/* The options of a user with only GRANT INSERT, and an old, unsafe profile. */
#define INSERT_ONLY_USER "username=inserter", "password= p:ä&%0A\"\\ "

/* cmocka's group setup and teardown. */
int start_servers(void **state);
int stop_servers(void **state);

/* Creates `name` on both servers, and leaves run_sql pointed at the first. */
void create_table_on_both_servers(const char *name, const char *definition);

/* Creates the Distributed table `t` over the tables `shard`, with the column `n`. */
void create_sharded_table(const char *sharding_key);
