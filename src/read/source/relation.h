/* What a source reads from: a table's or a query's columns, and how its engine must be read. */
#pragma once

#include "format/native/schema.h"
#include "metadata/catalog.h"
#include "read/query/read_settings.h"

/* Zero-initialize it before use. */
typedef struct chs_relation {
    chs_buffer name;        /* for messages */
    chs_buffer from_clause; /* without FINAL */
    const char *database;   /* for a query's unqualified names; NULL for a table */
    chs_schema *schema;

    bool has_final_modifier;
    bool has_final_setting; /* for the tables inside a view or a query */
    bool is_summing;        /* the engine is a SummingMergeTree */
    /* A merge removes a row in which all of these are zero. Empty if FINAL does that too. */
    chs_string_list summed_columns;

    /* Only a MergeTree, or a Distributed table over one, has these. */
    bool has_parts;
    bool has_shards;
    chs_string_list sorting_key; /* SQL expressions; a plain column is in backquotes */

    /* The database and name of the ReplicatedMergeTree that an endpoint reads locally, or empty. */
    chs_string_list replicated_table;
} chs_relation;

static inline bool chs_relation_is_final(const chs_relation *relation) {
    return relation->has_final_modifier || relation->has_final_setting;
}

typedef struct chs_relation_request {
    const char *database;
    const char *table; /* NULL: the scan.query option */
    chs_query_cache *query_cache;
    const chs_read_settings *settings; /* of the session's endpoint */
} chs_relation_request;

/* One attempt. Free `relation` after a failure too. */
chsink_status chs_relation_load(chs_session *session, const chs_relation_request *request,
                                chs_relation *relation, chsink_error *error);
/* Leaves it zeroed. */
void chs_relation_free(chs_relation *relation);
