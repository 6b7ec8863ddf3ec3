/* Finds the columns that a sorting, partition or sharding key reads, and its non-determinism. */
#pragma once

#include "metadata/definition/table_definition.h"
#include "types/sql.h"
#include "types/sql_lexer.h"

/* Zero-initialize it before use. */
typedef struct chs_key_analysis {
    chs_string_list columns; /* read by the key, directly or through default expressions */
    /* Why the same row can get another key value in a retry; empty if it cannot. */
    chs_buffer nondeterminism_reason;
} chs_key_analysis;

/* `expression` is SQL, or the unquoted name of one column of `table`. */
void chs_key_analysis_add_expression(chs_key_analysis *key, const chs_definition *table,
                                     const char *expression);
chsink_status chs_key_analysis_get_status(const chs_key_analysis *key, chsink_error *error);
void chs_key_analysis_free(chs_key_analysis *key);

/* Adds the columns of `table` that `expression` names itself, not through default expressions. */
void chs_add_named_columns(const chs_definition *table, const char *expression,
                           chs_string_list *columns);

/* Adds the list items that are plain column names: a and c for "a, f(b), c". */
void chs_add_plain_key_columns(const char *expressions, chs_string_list *columns);

/* Whether a token in one of the expressions of `table` may be a non-deterministic call. */
bool chs_is_nondeterministic_call(chs_sql_token_kind kind, const char *name,
                                  const chs_definition *table);

/*
 * Adds to `columns` those whose default expression (DEFAULT, MATERIALIZED and so on) makes a non-
 * deterministic call, or reads a column that is already in `columns`.
 */
void chs_add_nondeterministic_columns(const chs_definition *table, chs_string_list *columns);
