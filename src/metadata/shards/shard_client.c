#include "metadata/shards/shard_client.h"

#include <stdlib.h>

chs_shard_client *chs_shard_client_new(const chs_client *parent, const chs_string_list *urls) {
    chs_shard_client *shard = calloc(1, sizeof *shard);
    if (shard == NULL) return NULL;
    shard->config = *chs_client_get_config(parent);
    shard->config.urls = (chs_string_list){0};
    chs_string_list_add_all(&shard->config.urls, urls);
    if (!shard->config.urls.pointers.has_failed) {
        shard->client = chs_client_new(&shard->config, chs_client_get_report(parent));
        shard->catalog = chs_catalog_new(&shard->config);
    }
    if (shard->client != NULL && shard->catalog != NULL) return shard;
    chs_shard_client_free(shard);
    return NULL;
}

void chs_shard_client_free(chs_shard_client *shard) {
    if (shard == NULL) return;
    chs_catalog_free(shard->catalog);
    chs_client_free(shard->client);
    chs_string_list_free(&shard->config.urls);
    free(shard);
}

chs_shard_client *chs_shard_clients_get(chs_shard_clients *clients, const chs_client *parent,
                                        const chs_string_list *urls) {
    if (urls->pointers.has_failed) return NULL;
    pthread_mutex_lock(&clients->lock);
    chs_shard_client *shard = clients->first;
    while (shard != NULL && !chs_string_list_equals(&shard->config.urls, urls)) shard = shard->next;
    if (shard == NULL && (shard = chs_shard_client_new(parent, urls)) != NULL) {
        shard->next = clients->first;
        clients->first = shard;
    }
    pthread_mutex_unlock(&clients->lock);
    return shard;
}

void chs_shard_clients_free(chs_shard_clients *clients) {
    for (chs_shard_client *shard = clients->first, *next = NULL; shard != NULL; shard = next) {
        next = shard->next;
        chs_shard_client_free(shard);
    }
    pthread_mutex_destroy(&clients->lock);
}
