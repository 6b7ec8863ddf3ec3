/* Queries about one table, on the system tables of a server or of a cluster's shards. */
#pragma once

#include "metadata/definition/snapshot.h"

typedef struct chs_table_ref {
    const char *cluster; /* NULL for the session's own server */
    const char *database;
    const char *table;
} chs_table_ref;

/* Appends the FROM expression for `system_table`: local, or one replica of each shard. */
void chs_append_system_table(const chs_table_ref *ref, const char *system_table, chs_buffer *sql);

/*
 * Runs "SELECT DISTINCT `select_list` FROM `system_table` `clauses`" once, without retries.
 * `clauses` may use {p0:String} and {p1:String} for the database and the table of `ref`.
 */
chsink_status chs_query_system_table(chs_session *session, const chs_table_ref *ref,
                                     const char *select_list, const char *system_table,
                                     const char *clauses, chsink_result **result,
                                     chsink_error *error);

/* Like chs_query_system_table, but a server error succeeds with `*result` set to NULL. */
chsink_status chs_query_system_table_if_granted(chs_session *session, const chs_table_ref *ref,
                                                const char *select_list, const char *system_table,
                                                const char *clauses, chsink_result **result,
                                                chsink_error *error);

/*
 * Selects the rows of the table `ref` from `system_table`, sorted by `order_by`, or by all fields
 * if that is NULL. The session's snapshot serves them if it has any.
 */
chsink_status chs_query_table_rows(chs_session *session, const chs_table_ref *ref,
                                   const char *select_list, const char *system_table,
                                   const char *order_by, chsink_result **result,
                                   chsink_error *error);

/* The snapshot's part of chs_query_table_rows. Sets `*result` to NULL if it has no rows. */
chsink_status chs_find_snapshot_rows(chs_snapshot *snapshot, chs_session *session,
                                     const char *table, const char *select_list,
                                     const char *system_table, const char *order_by,
                                     chsink_result **result, chsink_error *error);

/* Runs a SELECT that depends on no table, unless the session's snapshot has its rows. */
chsink_status chs_query_server_rows(chs_session *session, const char *sql, chsink_result **result,
                                    chsink_error *error);
