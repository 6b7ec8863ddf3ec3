/* Builds the INSERT statement for a batch. */
#pragma once

#include "metadata/catalog.h"
#include "write/batch/batch.h"

typedef enum chs_insert_mode {
    CHS_MODE_STORE,
    CHS_MODE_DRY_RUN /* stores nothing, and succeeds if the server can parse every row */
} chs_insert_mode;

/* Replaces the statement's own input(), where the records' fields differ from the columns. */
typedef struct chs_input_source {
    const char *subquery;  /* reads input(), and names its results as the batch's columns */
    const char *structure; /* of that input() */
} chs_input_source;

/* How one attempt sends its batch. */
typedef struct chs_insert_plan {
    const chs_table *table;
    chs_schema *schema;
    const chs_settings *settings;
    chs_insert_mode mode;
    unsigned traits;            /* of the path */
    int64_t max_partitions;     /* 0 for no limit */
    bool should_reuse_query_id; /* so that the server rejects concurrent attempts */
    chs_token first_token;      /* of the batch, which a reused query id keeps */
    int64_t deadline_seconds;   /* the server's Unix time from which it rejects the insert, or 0 */
    const chs_shard_routing *routing; /* may be NULL */
    size_t shard_index;
    const chs_input_source *source; /* or NULL */
} chs_insert_plan;

/* Whether the insert stores only the rows of the shard `shard_index`. */
static inline bool chs_selects_one_shard(const chs_insert_plan *plan) {
    return plan->mode == CHS_MODE_STORE && plan->routing != NULL && plan->routing->shard_count > 0;
}

/* Typed rows that leave every column to its DEFAULT. input() cannot have such a structure. */
static inline bool chs_has_no_columns(const chs_batch *batch) {
    return !chs_batch_is_raw(batch) && chs_string_list_get_count(&batch->column_names) == 0;
}

/* Raw records without a column list may hold any column. */
bool chs_is_sent_column(const chs_batch *batch, const chs_schema_column *column);

/* Whether the server would misread the batch, without an error, after a change of a type. */
bool chs_depends_on_types(const chs_insert_plan *plan, const chs_batch *batch);

/* The same, if the batch is sent as Native columns. */
bool chs_columns_depend_on_types(const chs_insert_plan *plan, const chs_batch *batch);

/* input() applies no DEFAULT, which most raw formats can request. `format` is NULL for Native. */
bool chs_input_keeps_defaults(const chs_schema *schema, const char *format);

/* Whether Native columns can pass through input(). */
bool chs_can_select_columns(const chs_insert_plan *plan);

/* Whether the statement can check the types, have a deadline and select a shard's rows. */
bool chs_can_add_conditions(const chs_insert_plan *plan, const chs_batch *batch);

/* Before ClickHouse 26.5 it needs CREATE TEMPORARY TABLE, and a profile may lock its settings. */
bool chs_can_use_input_function(const chs_insert_plan *plan);

chsink_status chs_statement_build(const chs_insert_plan *plan, const chs_batch *batch,
                                  chs_buffer *sql, chsink_error *error);
