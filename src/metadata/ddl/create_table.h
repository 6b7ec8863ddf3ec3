/* Builds a CREATE TABLE statement from an input's columns and the table.* options. */
#pragma once

#include "config/config.h"
#include "metadata/ddl/column_definitions.h"

/* Where a statement applies. */
typedef struct chs_ddl_target {
    const char *database;
    const char *table;
    const char *cluster; /* for ON CLUSTER, or NULL */
    bool is_replicated;  /* the default engine is a Replicated one */
} chs_ddl_target;

/* Appends " ON CLUSTER '...'", or nothing if the target has no cluster. */
void chs_append_on_cluster(chs_buffer *sql, const chs_ddl_target *target);

chsink_status chs_append_create_table(const chsink_config *config, const chs_ddl_target *target,
                                      const chs_column_definitions *input, chs_buffer *sql,
                                      chsink_error *error);

/* Returns the definition if `name` is a column that the sink creates and fills, else NULL. */
const chs_column_definition *chs_find_generated_column(const char *name);
