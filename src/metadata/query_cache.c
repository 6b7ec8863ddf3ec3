#include "metadata/query_cache.h"

#include <pthread.h>
#include <stdlib.h>

/* Immutable once it is in the list. */
typedef struct cached_result {
    struct cached_result *next;
    chsink_result *result;
    char name[];
} cached_result;

struct chs_query_cache {
    pthread_mutex_t lock; /* guards `entries`; never held during a request */
    cached_result *entries;
};

chs_query_cache *chs_query_cache_new(void) {
    chs_query_cache *cache = calloc(1, sizeof *cache);
    if (cache != NULL) pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void chs_query_cache_free(chs_query_cache *cache) {
    if (cache == NULL) return;
    for (cached_result *entry = cache->entries, *next = NULL; entry != NULL; entry = next) {
        next = entry->next;
        chsink_result_free(entry->result);
        free(entry);
    }
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

chsink_status chs_run_cached_query(void *context, const char *sql, const char *name,
                                   const chsink_result **result, chsink_error *error) {
    const chs_cached_query_context *query = context;
    chs_query_cache *cache = query->cache;
    chs_session *session = query->session;
    pthread_mutex_lock(&cache->lock);
    cached_result *entry = cache->entries;
    pthread_mutex_unlock(&cache->lock);
    while (entry != NULL && strcmp(entry->name, name) != 0) entry = entry->next;
    if (entry == NULL) {
        chsink_result *loaded = NULL;
        CHS_TRY(chs_session_query(session, (chs_query){sql, CHS_PARAMETERS(name)}, &loaded, error));
        entry = malloc(sizeof *entry + strlen(name) + 1);
        if (entry == NULL) {
            chsink_result_free(loaded);
            return chs_fail_no_memory(error);
        }
        entry->result = loaded;
        memcpy(entry->name, name, strlen(name) + 1);
        pthread_mutex_lock(&cache->lock);
        entry->next = cache->entries;
        cache->entries = entry;
        pthread_mutex_unlock(&cache->lock);
    }
    *result = entry->result;
    return CHSINK_OK;
}
