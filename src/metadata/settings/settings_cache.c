#include "metadata/settings/settings_cache.h"

#include <stdlib.h>

#include "base/vector.h"
#include "metadata/settings/settings_loader.h"

enum {
    /* Exclusions survive a reload this long: a load balancer may alternate between releases. */
    EXCLUSIONS_LIFETIME_MS = 600000,
    MIN_RELOAD_INTERVAL_MS = 5000
};

typedef struct endpoint_entry {
    const chs_settings *settings; /* NULL if they must be read again */
    chs_setting_exclusions exclusions;
    uint64_t server_hash;
    int64_t loaded_ms;
    int64_t expires_ms;
} endpoint_entry;

/* `lock` guards every other field, and is never held during a request. */
struct chs_settings_cache {
    pthread_mutex_t lock;
    /* All distinct settings so far. Parsers keep pointers to them. */
    CHS_VECTOR(chs_settings *) retained;
    endpoint_entry entries[];
};

chs_settings_cache *chs_settings_cache_new(size_t endpoint_count) {
    chs_settings_cache *cache = calloc(1, sizeof *cache + endpoint_count * sizeof(endpoint_entry));
    if (cache != NULL) pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void chs_settings_cache_free(chs_settings_cache *cache) {
    if (cache == NULL) return;
    for (size_t i = 0; i < chs_vector_get_count(&cache->retained); i++)
        chs_settings_free(cache->retained.items[i]);
    chs_vector_free(&cache->retained);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static bool are_exclusions_equal(chs_setting_exclusions a, chs_setting_exclusions b) {
    return a.unknown == b.unknown && a.locked == b.locked;
}

static void add_exclusions(endpoint_entry *entry, chs_setting_exclusions exclusions) {
    entry->exclusions.unknown |= exclusions.unknown;
    entry->exclusions.locked |= exclusions.locked;
}

/* Takes ownership of `loaded`, and returns it or an equal object; NULL when out of memory. */
static const chs_settings *retain_settings(chs_settings_cache *cache, chs_settings *loaded) {
    for (size_t i = 0; i < chs_vector_get_count(&cache->retained); i++) {
        if (are_exclusions_equal(cache->retained.items[i]->exclusions, loaded->exclusions) &&
            chs_result_equals(cache->retained.items[i]->values, loaded->values)) {
            chs_settings_free(loaded);
            return cache->retained.items[i];
        }
    }
    chs_vector_push(&cache->retained, loaded);
    if (!chs_vector_has_failed(&cache->retained)) return loaded;
    chs_settings_free(loaded);
    return NULL;
}

chsink_status chs_settings_cache_get(chs_settings_cache *cache, chs_session *session,
                                     const chs_settings **settings, chsink_error *error) {
    endpoint_entry *entry = &cache->entries[chs_session_get_endpoint_index(session)];
    int64_t now_ms = chs_get_monotonic_ms();
    pthread_mutex_lock(&cache->lock);
    if (now_ms >= entry->expires_ms)
        *entry = (endpoint_entry){.server_hash = entry->server_hash,
                                  .expires_ms = now_ms + EXCLUSIONS_LIFETIME_MS};
    *settings = entry->settings;
    chs_setting_exclusions exclusions = entry->exclusions;
    pthread_mutex_unlock(&cache->lock);
    if (*settings != NULL) return CHSINK_OK;

    chs_settings *loaded = NULL;
    CHS_TRY(chs_settings_load(session, exclusions, &loaded, error));
    pthread_mutex_lock(&cache->lock);
    add_exclusions(entry, loaded->exclusions);
    *settings = entry->settings = retain_settings(cache, loaded);
    entry->loaded_ms = now_ms;
    pthread_mutex_unlock(&cache->lock);
    return *settings != NULL ? CHSINK_OK : chs_fail_no_memory(error);
}

void chs_settings_cache_set_server(chs_settings_cache *cache, size_t endpoint_index,
                                   uint64_t server_hash) {
    endpoint_entry *entry = &cache->entries[endpoint_index];
    pthread_mutex_lock(&cache->lock);
    if (entry->server_hash == 0) {
        entry->server_hash = server_hash;
    } else if (entry->server_hash != server_hash &&
               chs_get_monotonic_ms() - entry->loaded_ms >= MIN_RELOAD_INTERVAL_MS) {
        entry->server_hash = server_hash;
        entry->settings = NULL;
    }
    pthread_mutex_unlock(&cache->lock);
}

bool chs_settings_cache_exclude(chs_settings_cache *cache, size_t endpoint_index,
                                const chs_settings *settings, const chs_failure *failure) {
    chs_setting_exclusions exclusions = settings->exclusions;
    if (!chs_exclude_rejected_setting(&exclusions, failure) ||
        are_exclusions_equal(exclusions, settings->exclusions))
        return false;
    pthread_mutex_lock(&cache->lock);
    add_exclusions(&cache->entries[endpoint_index], exclusions);
    cache->entries[endpoint_index].settings = NULL;
    pthread_mutex_unlock(&cache->lock);
    return true;
}
