/*
 * The table that an overwrite replaces rows of, and the scope of those rows. Loading it rejects
 * every table and scope for which replacing whole partitions would give a wrong result.
 */
#pragma once

#include "metadata/definition/table_definition.h"

typedef struct chs_overwrite_target {
    chs_definition table;
    /* SQL from sink.overwrite.partition. Each is empty if the option has no such column. */
    chs_buffer static_condition; /* the columns that have a value equal it */
    chs_buffer dynamic_columns;  /* a list of those that have none */
    /* The option omits part of the key, so the scope can span partitions without staged rows. */
    bool is_coarser_than_key;
    bool is_unpartitioned;
} chs_overwrite_target;

/* One attempt, for the table of the session's options. Free `target` after a failure too. */
chsink_status chs_overwrite_target_load(chs_session *session, chs_overwrite_target *target,
                                        chsink_error *error);
void chs_overwrite_target_free(chs_overwrite_target *target);

/* Fails if the session's URL balances over several servers. A staging table is on only one. */
chsink_status chs_overwrite_check_single_server(chs_session *session, chsink_error *error);
