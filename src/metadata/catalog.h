/* One sink's thread-safe cache of server metadata: settings, time zones and tables. */
#pragma once

#include "metadata/query_cache.h"
#include "metadata/settings/settings_cache.h"
#include "metadata/table.h"

/* Borrows `config`. Returns NULL when out of memory. */
chs_catalog *chs_catalog_new(const chsink_config *config);
void chs_catalog_free(chs_catalog *catalog); /* accepts NULL */

/* Finds or adds the table, without a request. */
chsink_status chs_catalog_get_table(chs_catalog *catalog, const char *database, const char *name,
                                    chs_table **table, chsink_error *error);

size_t chs_catalog_get_table_count(const chs_catalog *catalog);

/* Makes the next insert into each table reload its schema. */
void chs_catalog_invalidate_schemas(chs_catalog *catalog);
/* The monotonic time of the latest such call, or of the catalog's creation. */
int64_t chs_catalog_get_invalidated_ns(const chs_catalog *catalog);

chs_settings_cache *chs_catalog_get_settings_cache(const chs_catalog *catalog);
chs_query_cache *chs_catalog_get_query_cache(const chs_catalog *catalog);

/* At most one attempt, at the session's endpoint. */
chsink_status chs_catalog_get_settings(chs_catalog *catalog, chs_session *session,
                                       const chs_settings **settings, chsink_error *error);
