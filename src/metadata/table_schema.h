/* Loads a table's schema, and detects changes to its columns and definition. */
#pragma once

#include "metadata/table_snapshot.h"

/* One attempt. Reloads the columns. If a table that existed is now missing, fails with
 * CHSINK_ERR_UNAVAILABLE.
 */
chsink_status chs_table_refresh_schema(chs_table *table, chs_session *session, chsink_error *error);

/* Like chs_table_refresh_schema, but reads the snapshot of `scope` if it has one. */
chsink_status chs_table_load_schema(chs_table *table, chs_session *session,
                                    const chs_snapshot_scope *scope, chsink_error *error);

/* A new DEFAULT causes no error, so inserts reload a schema that is older than the TTL. */
chsink_status chs_table_refresh_expired_schema(chs_table *table, chs_session *session,
                                               chsink_error *error);

/* Expires the schema, and the server's clock offset with it. */
void chs_table_invalidate_schema(chs_table *table);

/* The latest schema, for the caller to release; NULL before the first refresh. */
chs_schema *chs_table_acquire_schema(chs_table *table);
