/*
 * Checks that a table's delivery guarantee holds at all endpoints. Each check makes at most one
 * attempt at each endpoint.
 */
#pragma once

#include "metadata/table.h"

/*
 * With `is_exactly_once` or `requires_shared_storage`, fails unless all endpoints share the table.
 * An endpoint that is down is checked when it is first used.
 */
chsink_status chs_table_check_endpoints(chs_table *table, chs_session *session,
                                        chsink_error *error);

/* Fails if exactly-once cannot hold at any endpoint that is up. */
chsink_status chs_table_check_exactly_once(chs_table *table, chs_session *session,
                                           chsink_error *error);

/*
 * Like chs_table_check_endpoints, but makes no request: compares `path`, from the session's
 * endpoint, with the cached paths of the others.
 */
chsink_status chs_table_check_identity(chs_table *table, const chs_session *session,
                                       const chs_insert_path *path, chsink_error *error);
