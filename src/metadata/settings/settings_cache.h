/*
 * A thread-safe cache of each endpoint's settings. An entry is reloaded when another server or
 * release responds there, when an insert's settings are rejected, and after ten minutes.
 */
#pragma once

#include "metadata/settings/settings.h"

typedef struct chs_settings_cache chs_settings_cache;

/* Returns NULL when out of memory. */
chs_settings_cache *chs_settings_cache_new(size_t endpoint_count);
void chs_settings_cache_free(chs_settings_cache *cache); /* accepts NULL */

/* One attempt, at the session's endpoint. The settings stay valid as long as the cache. */
chsink_status chs_settings_cache_get(chs_settings_cache *cache, chs_session *session,
                                     const chs_settings **settings, chsink_error *error);

/* Records which server responded. `server_hash` covers its host name and release. */
void chs_settings_cache_set_server(chs_settings_cache *cache, size_t endpoint_index,
                                   uint64_t server_hash);

/*
 * Returns true if `failure` rejects a required setting that an insert sent from `settings`. Later
 * inserts at the endpoint then omit it.
 */
bool chs_settings_cache_exclude(chs_settings_cache *cache, size_t endpoint_index,
                                const chs_settings *settings, const chs_failure *failure);
