/*
 * A client whose endpoints are the replicas of one shard. Failover, endpoint health and cached
 * metadata then work as for a sink whose `url` lists those replicas.
 */
#pragma once

#include "metadata/catalog.h"

/* Constant after its creation, and thread-safe. */
typedef struct chs_shard_client {
    struct chs_shard_client *next; /* in a chs_shard_clients */
    chsink_config config;          /* owns `urls`, and borrows everything else */
    chs_client *client;
    chs_catalog *catalog;
} chs_shard_client;

/*
 * Opens no connection. Borrows the options and the report of `parent`, and copies `urls`. Returns
 * NULL when out of memory.
 */
chs_shard_client *chs_shard_client_new(const chs_client *parent, const chs_string_list *urls);
void chs_shard_client_free(chs_shard_client *shard); /* accepts NULL */

/* A thread-safe set of clients, which the tables of one sink share. */
typedef struct chs_shard_clients {
    pthread_mutex_t lock;
    chs_shard_client *first;
} chs_shard_clients;

/* Finds or adds the client for `urls`. Returns NULL when out of memory. */
chs_shard_client *chs_shard_clients_get(chs_shard_clients *clients, const chs_client *parent,
                                        const chs_string_list *urls);
void chs_shard_clients_free(chs_shard_clients *clients);
