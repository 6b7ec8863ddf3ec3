/* Builds a query that returns a row if any table of an insert path now routes rows differently. */
#pragma once

#include "metadata/definition/table_definition.h"

/* The visited tables of one server, or of a cluster's shards. Zero-initialize it before use. */
typedef struct chs_table_set {
    /* Comma-separated lists of SQL literals. */
    chs_buffer databases;
    chs_buffer names;
    chs_buffer qualified_names; /* (database, name) tuples */
    chs_buffer routing_hashes;
} chs_table_set;

void chs_table_set_add(chs_table_set *set, const chs_definition *table);
void chs_table_set_free(chs_table_set *set);

/* Appends the SELECT for a set that is not empty. `cluster` is NULL for the local server. */
void chs_table_set_append_change_query(chs_table_set *set, const char *cluster, chs_buffer *sql);
