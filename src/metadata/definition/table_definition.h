/* A table's engine, keys and columns, as read from system.tables and system.columns. */
#pragma once

#include "metadata/definition/column_list.h"

/* An expression over system.tables that changes when a table forwards its rows elsewhere. */
#define CHS_ROUTING_HASH                                                                           \
    "toString(cityHash64(database, name, engine, "                                                 \
    "toString(arraySort(arrayZip(dependencies_database, dependencies_table))), "                   \
    "if(engine IN ('MaterializedView', 'Distributed'), create_table_query, '')))"

/* The fields of chs_definition.tables. */
enum {
    CHS_TABLES_ENGINE,
    CHS_TABLES_PARTITION_KEY,
    CHS_TABLES_SORTING_KEY,
    CHS_TABLES_SELECT_QUERY,
    CHS_TABLES_ENGINE_FULL,
    CHS_TABLES_CREATE_QUERY,
    CHS_TABLES_UUID,
    CHS_TABLES_ROUTING_HASH,
    CHS_TABLES_HAS_VIEWS
};

/* Owns all of its strings except those of `ref`. */
typedef struct chs_definition {
    chs_table_ref ref;
    const char *engine;
    const char *engine_full;
    const char *partition_key;
    const char *sorting_key;
    const char *create_query;
    const char *select_query;
    const char *uuid;
    bool has_views;
    /* A single name or string is unquoted; any other argument is SQL. */
    chs_string_list engine_arguments;
    chsink_result *columns;   /* from chs_query_columns */
    chsink_result *tables;    /* each distinct row of system.tables among the shards */
    chsink_result *functions; /* for chs_is_deterministic_function */
} chs_definition;

/*
 * One attempt. Returns CHSINK_ERR_SCHEMA if the user cannot see the table, or if it differs between
 * shards. Free `definition` after a failure too.
 */
chsink_status chs_definition_load(chs_session *session, chs_table_ref ref,
                                  chs_definition *definition, chsink_error *error);
void chs_definition_free(chs_definition *definition);

/* The step of chs_definition_load that derives the engine, keys and queries from `tables`. */
chsink_status chs_definition_parse_tables(chs_definition *definition, chsink_error *error);

/*
 * Matches the end of the engine's name, which includes the Replicated and Shared variants.
 * "MergeTree" matches the whole family.
 */
bool chs_engine_is(const chs_definition *definition, const char *engine_suffix);
bool chs_engine_is_shared(const chs_definition *definition);
/* True for the Shared engines too. */
bool chs_engine_is_replicated(const chs_definition *definition);

/* A numeric value from the table's SETTINGS clause, the minimum over all shards; or CHS_UNSET. */
int64_t chs_definition_get_setting(const chs_definition *definition, const char *name);

/* For a Distributed table. The results point into `definition`. */
chs_table_ref chs_definition_get_shard_table(const chs_definition *definition);
const char *chs_definition_get_sharding_key(const chs_definition *definition);

/* For a materialized view: adds the database and the name of the table that it writes to. */
void chs_definition_get_view_target(const chs_definition *definition, chs_string_list *target);

/* For a MergeTree engine: adds the columns that its arguments name. */
void chs_definition_get_argument_columns(const chs_definition *definition,
                                         chs_string_list *columns);
