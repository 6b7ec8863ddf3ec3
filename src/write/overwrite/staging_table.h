/*
 * Staging tables: non-replicated tables with the structure of an overwrite's target, in its
 * database. The name _chsink_overwrite_JOB_RANDOM_TTL has all that a cleanup needs: a hash of the
 * job's id, and the idle time in seconds after which the table counts as abandoned.
 *
 * Each function that takes a session makes one attempt.
 */
#pragma once

#include "metadata/definition/table_definition.h"

typedef struct chs_staging_name {
    char text[80];
} chs_staging_name;

chsink_status chs_staging_name_generate(const chsink_config *config, const char *job_id,
                                        chs_staging_name *name, chsink_error *error);
/* Generates another name for the job of the staging table `sibling`. */
chsink_status chs_staging_name_generate_sibling(const chsink_config *config, const char *sibling,
                                                chs_staging_name *name, chsink_error *error);
/* Fails unless `name` has the form of a staging table's, so that no other table is dropped. */
chsink_status chs_staging_name_validate(const char *name, chsink_error *error);

/* Both are idempotent. */
chsink_status chs_staging_table_create(chs_session *session, const chs_definition *target,
                                       const char *name, chsink_error *error);
chsink_status chs_staging_table_drop(chs_session *session, const char *name, chsink_error *error);

/* These two only log their failures, because a later overwrite repeats the cleanup. */

/* Drops the database's staging tables that have been idle for their TTL. */
void chs_drop_expired_staging_tables(chs_session *session);
/* Drops the staging tables of the job of `kept_names[0]`, except for `kept_names`. */
void chs_drop_other_staging_tables(chs_session *session, const chs_string_list *kept_names);

/* Runs the statement in `sql`, which has no result, and frees `sql`. */
chsink_status chs_run_and_free_statement(chs_session *session, chs_buffer *sql,
                                         chsink_error *error);
